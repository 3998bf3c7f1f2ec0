"""Tells a clear mark of failed infrastructure from text that only mentions a server, an API or a container.

Taking a real zero for an outage raises the score, so a text is a mark only if it says nothing else.
"""

import re

from evalsvc.readers.tables.column_hints import words

_PART = (
    "api|auth|authentication|connect|connection|container|disk|env|environment|eval|evaluation|grader|grading|harness"
    "|http|install|installation|internal|judge|llm|server|service|setup|verifier"
)
_PLATFORM = "billing|credits?|dns|docker|infra|infrastructure|network|provider|sandbox|ssl"
_ERROR = "err|error|errored|errors|exception"
_FAULT = (
    f"{_ERROR}|closed|died|down|exhausted|fail|failed|failure|full|lost|refused|reset|timed_out|timeout|unreachable"
)
_OUTAGE = (
    "429|50[0234]|529|aborted|bad_gateway|cancell?ed|crash|crashed|econn[a-z]+|fatal|interrupted|killed|no_space"
    "|not_(?:run|started|graded|scored)|oom|out_of_memory|overloaded|pending|queued|quota|rate_?limit(?:ed|s)?|running"
    "|skip|skipped|too_many_requests|unauthorized|unavailable"
)
_FILLER = (
    "agent|build|by|code|daemon|exceeded|had|has|hit|image|insufficient|is|issue|job|peer|pull|reached|run|start"
    "|startup|status|the|to|unexpected|unknown|user|was"
)


def _any_of(*choices: str) -> str:
    return f"(?:{'|'.join(choices)})"


def _holding(*choices: str) -> re.Pattern[str]:
    return re.compile(f"(?:^|_){_any_of(*choices)}(?:_|$)")


_SAYS_NOTHING_ELSE = re.compile(f"(?:{_any_of(_PART, _PLATFORM, _FAULT, _OUTAGE, _FILLER)}(?:_|$))+")
_IS_A_MARK_ALONE = re.compile(f"(?:is_|has_|had_|run_|job_|unknown_|unexpected_)?{_any_of(_ERROR, _PLATFORM)}")
_NAMES_A_PART, _NAMES_A_FAULT, _NAMES_AN_OUTAGE = _holding(_PART, _PLATFORM), _holding(_FAULT), _holding(_OUTAGE)
_EXCEPTION = re.compile(r"(?:\w+\.)*[A-Z][A-Za-z0-9]*(?:Error|Exception)|(?:\w+\.)+(?:errors|exceptions)\.\w+")
_STOCK_MESSAGE = re.compile(
    r"(?:error_)?(?:rate_limit_(?:exceeded|reached)|quota_exceeded|you_(?:have_)?exceeded_your_current_quota"
    r"|no_space_left_on_device|cannot_connect_to_the_docker_daemon|(?:errno_\d+_)?connection_(?:reset|refused)"
    r"|cuda_out_of_memory|(?:invalid|incorrect)_api_key|your_credit_balance_is_too_low)(?:_|$)"
)
_END_OF_CLAUSE = re.compile(r"[:;(\n{]| - |\. ")


def is_outage(text: str) -> bool:
    """Judges the first clause, or the first two, as in `Error code: 429`. What follows them is detail."""
    if _IS_A_MARK_ALONE.fullmatch(words(text)) or _STOCK_MESSAGE.match(words(text)):
        return True
    clauses = _END_OF_CLAUSE.split(text, maxsplit=2)
    if _EXCEPTION.fullmatch(clauses[0].strip()):
        name = words(clauses[0])
        return bool(_NAMES_A_PART.search(name) or _NAMES_AN_OUTAGE.search(name))
    return _is_mark(words(clauses[0])) or _is_mark(words(" ".join(clauses[:2])))


def _is_mark(said: str) -> bool:
    names_a_failed_part = _NAMES_A_PART.search(said) and _NAMES_A_FAULT.search(said)
    return bool((names_a_failed_part or _NAMES_AN_OUTAGE.search(said)) and _SAYS_NOTHING_ELSE.fullmatch(said))
