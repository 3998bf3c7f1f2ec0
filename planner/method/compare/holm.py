"""Holm's adjustment, for the candidates tried against one baseline."""

from collections.abc import Sequence


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """In the order given. None stays None and is no member of the family: a test that was not made cannot err."""
    family = sorted((p_value, at) for at, p_value in enumerate(p_values) if p_value is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p_value, at) in enumerate(family):
        highest = max(highest, min(1.0, (len(family) - rank) * p_value))
        adjusted[at] = highest
    return adjusted
