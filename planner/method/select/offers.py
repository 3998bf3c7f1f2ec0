"""The `targeted` plan to offer when a comparison stays open, as a rival to more runs of the same tasks."""

import math
from bisect import bisect_left
from functools import cache

from evalsvc.refusal import Refusal
from planner.method.common import TOLERANCE
from planner.method.compare.arms import Offer
from planner.method.measure import Measure, Rules
from planner.method.select.advice import least_change, share_of_pass
from planner.method.select.bank import Request, TaskBank
from planner.method.select.selection import select

SHARES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.75, 1.0, 1.25, 1.5, 2.0)


def targeted_offer(
    bank: TaskBank, present: Measure, level: float, effect: float, most_runs: float | None
) -> Offer | None:
    """The cheapest that is larger than the present plan and sees `effect` points of full score four times in five.

    Failing that, the largest that costs less than `most_runs` of the present plan; without that limit, one pass.
    """
    own = share_of_pass(present, bank)
    if not (shares := [share for share in SHARES if own + TOLERANCE < share < own * (most_runs or math.inf)]):
        return None

    @cache
    def offer_at(share: float) -> Offer | None:
        try:
            selection = select(bank, Request(method="targeted", level=level, budget_share=share))
        except Refusal:
            return None
        if (sees := least_change(selection.measure, Rules(), bank)) is None:
            return None
        return Offer(level, share, len(selection.measure.tasks), sees, share / own)

    def is_enough(share: float) -> bool:
        offer = offer_at(share)
        return (offer.effect if offer else math.inf) <= effect

    at = bisect_left(shares, True, key=is_enough)
    if at < len(shares):
        return offer_at(shares[at])
    return offer_at(shares[-1] if most_runs or 1.0 not in shares else 1.0)
