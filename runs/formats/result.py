"""One attempt at one task, and the one validation that every reader and the JSON API share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal, did_you_mean
from evalsvc.tables import values
from evalsvc.tables.values import BadValue

UNKNOWN_ERROR = "Error"
UNSCORED = "Unscored"
CRASHED_VERIFIER = "VerifierCrashError"

# The agent used up an allowance or declined. That is its own doing, so the verifier's score stands.
SCORED_ERRORS = frozenset(
    {
        "AgentTimeoutError",
        "ContextWindowExceededError",
        "ContextLengthExceededError",
        "OutputTokenExceededError",
        "OutputLengthExceededError",
        "AgentSafetyRefusalError",
        "ContentPolicyViolationError",
    }
)

_EXCEPTION_CLASS = re.compile(r"(?:\w+\.)*([A-Z][A-Za-z0-9]{0,60}(?:Error|Exception))(?:$|[:(\s])", re.ASCII)
# Words in one case, or in camel case: the random letters and digits of a key are neither.
_WORDS = r"[a-z]{2,16}(?:_[a-z]{2,16}){0,3}|[A-Z]{2,16}(?:_[A-Z]{2,16}){0,3}|(?:[A-Z]{1,5}[a-z]{2,15}){1,6}"
_LABEL = re.compile(rf"(?:{_WORDS})(?:_?[0-9]{{1,3}})?")  # perhaps with a status, as in exit_137


@dataclass(frozen=True, slots=True)
class Result:
    """Counted when it has a `score`. A scored timeout has an `error` too.

    `id` means the same attempt wherever it appears. `trial` and `repetition` tell attempts apart only within one task
    of one run, and only when there is no `id`: two logs of one evaluation both have a first repetition.
    """

    task: str
    score: float | None = None
    passed: int | None = None
    total: int | None = None
    cost_usd: float | None = None  # None when unpriced; never 0
    id: str | None = None
    trial: str | None = None
    repetition: int | None = None
    checksum: str | None = None
    error: str | None = None  # a type, never a message
    broken: int | None = None  # tests that passed before the attempt and fail after it
    agent: str | None = None
    model: str | None = None
    reward_only: bool = False  # the score is a bare reward, not a share of tests

    def as_json(self) -> dict[str, Any]:
        """Without the fields that are unknown. `results_from_json` reads it back unchanged."""
        return {field: value for field in FIELDS if (value := getattr(self, field)) is not None}


FIELDS = tuple(field.name for field in fields(Result))
_KNOWN = frozenset(FIELDS)


def exception_class(text: str) -> str | None:
    """The class that opens a message, as in `httpx.ReadError: …`."""
    found = _EXCEPTION_CLASS.match(text[:200])
    return found[1] if found else None


def error_type(text: str) -> str:
    """The exception's class or a short label. Anything else may hold a prompt, a path or a key, and becomes `Error`."""
    text = text.strip()
    return exception_class(text) or (text if _LABEL.fullmatch(text) else UNKNOWN_ERROR)


def checked_result(given: Mapping[str, Any], limits: Limits) -> Result:
    """Raises `BadValue`. Counts win over a score."""
    get = given.get
    task = values.required_name(get("task"), "task", limits)
    score = values.fraction(get("score"), "score")
    passed, total = values.count(get("passed"), "passed"), values.count(get("total"), "total")
    error, reward_only = get("error"), get("reward_only")
    if not isinstance(error, str | None):
        raise BadValue("error", "must be text: the type of the exception")
    if not isinstance(reward_only, bool | None):
        raise BadValue("reward_only", "must be true or false")
    error = error_type(error) if error and error.strip() else None
    if passed is None and (error or score is not None):
        total = None  # the number of tests is known even when none ran
    if passed is not None or total is not None:
        score = values.share_passed(passed, total)
    if score is None and error is None:
        raise BadValue("score", "is missing. Give `score`, or `passed` and `total`, or the type of the `error`")
    return Result(
        task=task,
        score=score,
        passed=passed,
        total=total,
        cost_usd=values.cost(get("cost_usd"), "cost_usd"),
        id=values.name(str(id) if type(id := get("id")) is int else id, "id", limits),
        trial=values.name(get("trial"), "trial", limits),
        repetition=values.count(get("repetition"), "repetition"),
        checksum=values.name(get("checksum"), "checksum", limits),
        error=error,
        broken=values.count(get("broken"), "broken"),
        agent=values.name(get("agent"), "agent", limits),
        model=values.name(get("model"), "model", limits),
        reward_only=bool(reward_only) and score is not None and total is None,
    )


def results_from_json(items: object, *, limits: Limits) -> list[Result]:
    """The `results` of a request."""
    if not isinstance(items, list):
        raise Refusal.malformed("invalid_request", "`results` must be a list of objects.", field="results")
    limits.check("upload_results", len(items), "results in one request")
    results = []
    for index, item in enumerate(items):
        if not isinstance(item, dict):
            raise Refusal.malformed("invalid_request", f"results[{index}] must be an object.", index=index)
        if not _KNOWN.issuperset(item):
            field = values.printable(min(item.keys() - _KNOWN), most=60)
            detail = f"results[{index}] has the unknown field `{field}`.{did_you_mean(field, FIELDS)}"
            raise Refusal.malformed("invalid_request", detail, index=index, field=field)
        try:
            results.append(checked_result(item, limits))
        except BadValue as bad:
            raise bad.refusal("invalid_result", f"results[{index}]", index=index) from None
    return results
