"""Which of a row's fields give its score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalsvc.readers.tables import values
from evalsvc.readers.tables.cells import UNSCORED
from evalsvc.readers.tables.columns import SCORE_FIELDS, VERDICT
from evalsvc.readers.tables.values import BadValue


@dataclass(slots=True)
class Score:
    value: float | None = None
    passed: int | None = None
    total: int | None = None
    reward_only: bool = False
    crashed: bool = False  # the verifier did
    unscored: bool = False  # the row says so


def score_of(row: Mapping[str, Any]) -> Score:
    """Counts win over a score, and a score over a reward or a verdict."""
    passed, total = row.get("passed"), row.get("total")
    if total == UNSCORED:
        total = None
    if row.get("reward") == -1:
        return Score(crashed=True)
    if passed is not None and total is not None and passed != UNSCORED:
        passed, total = values.count(passed, "passed"), values.count(total, "total")
        if passed or total:
            return Score(values.share_passed(passed, total), passed, total)
        if not row.keys() & {"score", "reward", "error"}:  # no test ran
            return Score(unscored=True)
    elif passed is not None and "score" not in row:
        if passed != UNSCORED and not isinstance(passed, bool):
            values.share_passed(values.count(passed, "passed"), None)
        row = {VERDICT: passed, **row}
    for field in SCORE_FIELDS[1:]:
        if (value := row.get(field)) is None:
            continue
        if value == UNSCORED:
            return Score(unscored=True)
        if field == VERDICT and value not in (0, 1):
            raise BadValue("passed", "must be pass or fail (1 or 0) when there is no `total`. Add a `total` column")
        return Score(fraction_of(value, field), reward_only=field != "score")
    return Score()


def fraction_of(value: object, field: str) -> float | None:
    """For a score in a file, whose scale the sender can state."""
    way_out = "State its `scale` (--scale WORST..BEST), such as 1..5, 0..100, or 0..HEADER for a column of maxima"
    return float(value) if isinstance(value, bool) else values.fraction(value, field, way_out)
