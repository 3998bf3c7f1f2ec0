"""The one validation of a result, which every reader and the JSON API share, and the types of its errors."""

import re
from collections.abc import Mapping
from typing import Any

from evalsvc.contract.result import FIELDS, Result
from evalsvc.limits import Limits
from evalsvc.readers.results import details
from evalsvc.readers.tables import values
from evalsvc.readers.tables.scale import Scale
from evalsvc.readers.tables.values import BadValue
from evalsvc.refusal import Refusal, did_you_mean

UNKNOWN_ERROR = "Error"
UNSCORED = "Unscored"
CRASHED_VERIFIER = "VerifierCrashError"
NO_RESULT = "NoResult"  # a file lists the task, and has no attempt at it
NO_TOKENS = "NoTokensUsed"  # the agent never ran
SKIPPED = "Skipped"
CACHED_REPEAT = "CachedRepeat"  # another attempt's answer, replayed
REPLACED = "Replaced"  # by a later try at the same attempt
MOST_ALIASES = 4

# The agent used up an allowance or declined. That is its own doing, so the verifier's score stands.
EXHAUSTIONS = frozenset(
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
SCORED_ERRORS = EXHAUSTIONS | {"NonZeroAgentExitCodeError"}

_EXCEPTION_CLASS = re.compile(r"(?:\w+\.)*([A-Z][A-Za-z0-9]{0,60}(?:Error|Exception))(?:$|[:(\s])", re.ASCII)
# Words in one case, or in camel case: the random letters and digits of a key are neither.
_WORDS = r"[a-z]{2,16}(?:_[a-z]{2,16}){0,3}|[A-Z]{2,16}(?:_[A-Z]{2,16}){0,3}|(?:[A-Z]{1,5}[a-z]{2,15}){1,6}"
_LABEL = re.compile(rf"(?:{_WORDS})(?:_?[0-9]{{1,3}})?")  # perhaps with a status, as in exit_137


_KNOWN = frozenset(FIELDS)


def exception_class(text: str) -> str | None:
    """The class that opens a message, as in `httpx.ReadError: …`."""
    found = _EXCEPTION_CLASS.match(text[:200])
    return found[1] if found else None


def error_type(text: str) -> str:
    """The exception's class or a short label. Anything else may hold a prompt, a path or a key, and becomes `Error`."""
    text = text.strip()
    is_label = text in (NO_RESULT, NO_TOKENS) or _LABEL.fullmatch(text)
    return exception_class(text) or (text if is_label else UNKNOWN_ERROR)


def checked_result(given: Mapping[str, Any], limits: Limits) -> Result:
    """Raises `BadValue`. Counts win over a score."""
    get = given.get
    task = values.required_name(get("task"), "task", limits)
    score = values.fraction(get("score"), "score")
    passed, total = values.count(get("passed"), "passed"), values.count(get("total"), "total")
    error, reward_only = get("error"), get("reward_only")
    if not isinstance(error, str | None):
        raise BadValue("error", "must be text: the type of the exception")
    for flag in ("reward_only", "cached"):
        if not isinstance(get(flag), bool | None):
            raise BadValue(flag, "must be true or false")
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
        scoring=values.name(get("scoring"), "scoring", limits),
        withheld_score=values.fraction(get("withheld_score"), "withheld_score") if score is None else None,
        cached=get("cached") or None,
        finished_at=details.timestamp(get("finished_at"), "finished_at"),
        url=details.url(get("url"), "url"),
        metrics=details.metrics(get("metrics")),
        scale=_scale(get("scale")),
        aliases=_aliases(get("aliases"), limits),
    )


def _scale(given: object) -> str | None:
    if not isinstance(given, str | None):
        raise BadValue("scale", "must be text")
    try:
        return str(Scale.parse(given)) if given else None
    except Refusal:
        raise BadValue("scale", "must be a scale such as 1..5") from None


def _aliases(given: object, limits: Limits) -> list[str] | None:
    if given is not None and not (isinstance(given, list) and len(given) <= MOST_ALIASES):
        raise BadValue("aliases", f"must be a list of at most {MOST_ALIASES} names")
    return [values.required_name(name, "aliases", limits) for name in given] if given else None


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
