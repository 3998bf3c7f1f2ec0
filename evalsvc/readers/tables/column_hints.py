"""What the name of a column suggests, for the columns that hold no known field."""

import re
from enum import Enum, auto
from functools import lru_cache


class Sign(Enum):
    ERROR = auto()  # `error_message`, `info.exception`
    STATUS = auto()  # `exit_status`, `termination_reason`
    VALID = auto()  # a flag that is false for an attempt that must not count
    INVALID = auto()  # the reverse
    COMPLETED = auto()  # a flag that is false for an attempt, or a task, that was not finished
    RESULT = auto()  # holds a status or an answer
    CONDITION = auto()  # `temperature`: rows that differ in it are not repetitions
    ATTEMPT = auto()  # numbers either repetitions or retries
    RETRY = auto()  # numbers or flags retries and regrades
    SOURCE = auto()  # `retry_of`: names the trial that this row repeats
    CACHED = auto()
    REMARK = auto()  # `notes`, `machine`: may line up with the repetitions, and yet be no condition
    SERIAL = auto()  # `seed`, `run_id`: differs between true repetitions

    @property
    def marks_failure(self) -> bool:
        return self in (Sign.ERROR, Sign.STATUS, Sign.VALID, Sign.INVALID, Sign.COMPLETED, Sign.RESULT)

    @property
    def marks_repeat(self) -> bool:
        return self in (Sign.ATTEMPT, Sign.RETRY, Sign.SOURCE, Sign.CACHED)


_CONDITIONS = (
    "agent|model|llm|config(uration)?|condition|arm|variant|filter|harness|scaffold|treatment|ablation|"
    "experiment|setting|setup|strategy|policy|method|mode|system|effort|reasoning_effort|temperature|top_p|"
    "(num_|n_)?(few_?)?shots?|prompt_(version|variant|name|id|style|template)|(task_|app_|code_|cli_)?version|branch|commit|checkpoint|"
    "scorer|grader|judge|metric|dataset|benchmark|suite|split|subset|(agent|llm|base|judge|grader|user)_model|"
    "model_name_or_path"
)
# The first pattern that matches a header's words, joined by underscores, decides.
_PATTERNS = {
    Sign.VALID: r"(is_|(reward|score|trial|result|run)_)?valid|included?(_in_score)?|(is_)?(scored|graded)"
    r"|(did|was|has)_run",
    Sign.INVALID: r"(is_)?(invalid(ated)?|skip(ped)?|excluded?|void(ed)?|discarded|cancell?ed|aborted)|invalidation",
    Sign.ERROR: r"(.*_)?(err|errors?|errored|exceptions?|exc|traceback|crash(ed)?|failure|timed_out|infra)(_.*)?"
    r"|failures|fail_(reason|type|mode)|rate_?limited"
    r"|(run|job|setup|env|environment|install|api|harness|eval|grader|grading|judge|verifier)_failed"
    r"|(is_)?timeout|(exit|return)_?code|oom(_killed)?",
    Sign.STATUS: r"(?!cache_)(.*_)?(status|state|outcome|termination)|status_.*"
    r"|(termination|stop|finish|exit|end|skip)_reason",
    Sign.COMPLETED: r"((is|has|was|did|run|job|trial|agent|eval)_)?(completed?|finish(ed)?|done|ran|started|executed)",
    Sign.RESULT: r"((run|job|trial|eval|test)_)?result|conclusion",
    Sign.SOURCE: r"(retry|regrade|rerun|rescore|copy|duplicate)d?_(of|from)|(source|original|parent)_trial(_id|_name)?",
    Sign.RETRY: r"(is_)?(retry|retried|rerun|regraded?|rescored?|superseded)(_(n|no|num|number|index|id))?"
    r"|grading_round",
    Sign.ATTEMPT: r"(attempt|try)(_(n|no|num|number|index|idx))?",
    Sign.CACHED: r"(is_|from_|was_)?(cached?(_hit|_response|_result)?|replayed)|cache_status",
    Sign.CONDITION: rf"({_CONDITIONS})(_(name|id|version|type))?",
    Sign.REMARK: r"notes?|comments?|remarks?|verdict|machine|hostname|runner|user|author|(run|job)_(name|id)"
    r"|(.*_)?(logs?|path|file|dir)",
    Sign.SERIAL: r"(.*_)?(run|rep|repeat|repetition|replicate|seed|epoch|sample|trial|attempt|rollout|iteration|round"
    r"|job|batch|shard|worker|host|date|day|time|timestamp|at|id|uuid|index)(_(n|no|num|number|idx|name))?",
}
_COMPILED = {sign: re.compile(pattern) for sign, pattern in _PATTERNS.items()}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def words(text: str) -> str:
    """`exitStatus` and `Exit status` both give `exit_status`."""
    return "_".join(_WORD.findall(text[:200])).lower()


@lru_cache(maxsize=1024)
def _sign_of_words(name: str) -> Sign | None:
    return next((sign for sign, pattern in _COMPILED.items() if pattern.fullmatch(name)), None)


def sign_of(header: str) -> Sign | None:
    """A dotted name is judged by its last part, and `error.message` or `agent.name` by the last two."""
    parts = header.rsplit(".", 2)
    sign = _sign_of_words(words(parts[-1]))
    if sign is Sign.CACHED and len(parts) > 1 and words(parts[-2]).endswith(("usage", "tokens")):
        return Sign.SERIAL  # a count of tokens
    if sign in (None, Sign.REMARK, Sign.SERIAL) and parts[-1] in ("name", "id", "type", "message", "code", "reason"):
        return _sign_of_words(words("_".join(parts[-2:]))) or sign
    return sign
