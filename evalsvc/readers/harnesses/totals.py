"""The counts and scores that a harness states, held against what was read."""

from collections.abc import Iterable

from evalsvc.readers.results import optional
from evalsvc.refusal import Refusal

_WAY_OUT = "Send the files as the harness wrote them, or a table of the results."


def check_count(member: str, what: str, stated: object, found: int, *also_right: int) -> None:
    """`also_right` are the counts by the harness's other rules."""
    if (count := optional.amount(stated)) is not None and count not in (found, *also_right):
        raise mismatch(member, what, count, found)


def check_score(member: str, what: str, stated: object, *ways: Iterable[float]) -> None:
    """The stated score, which may be rounded, must be the mean of the scores in one of the `ways`."""
    score = optional.amount(stated)
    means = [sum(scores) / len(scores) for scores in map(list, ways) if scores]
    if score is None or not means:
        return
    digits = next((digits for digits in range(2, 6) if round(score, digits) == score), 6)
    if all(abs(score - mean) > 0.51 * 10**-digits for mean in means):
        raise mismatch(member, what, score, means[0])


def mismatch(member: str, what: str, stated: float, found: float) -> Refusal:
    detail = f"{member} gives {stated:g} for {what}, but the results that were read give {found:g}. {_WAY_OUT}"
    return Refusal.impossible("summary_mismatch", detail, member=member, stated=stated, read=found)
