"""The plan that an open comparison can offer in place of its own."""

from evalsvc.core.acting import Actor
from planner.method.compare.arms import Offer
from planner.method.measure import Measure
from planner.method.select.offers import targeted_offer
from planner.models import Plan, Ranking
from planner.plans.sources import bank_of
from planner.snapshots.reading import Published


def offer_for(
    actor: Actor,
    plan: Plan,
    configuration: str | None,
    present: Measure,
    level: float,
    effect: float,
    most_runs: float | None,
) -> Offer | None:
    """None without a ranking, since a plan could then not be frozen as offered."""
    ranking = plan.ranking or (plan.snapshot and plan.snapshot.rankings.filter(status=Ranking.Status.DONE).first())
    if not ranking:
        return None
    published = Published.if_any(plan.snapshot, configuration or plan.configuration)
    return targeted_offer(bank_of(actor, ranking, published, None), present, level, effect, most_runs)
