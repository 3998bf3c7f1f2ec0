"""A plan before it is frozen. A preview and the real thing come from the same code."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from django.conf import settings

from evalsvc.core.acting import Actor, digest
from evalsvc.refusal import Refusal, listing
from planner.defects import defective_tasks
from planner.method.compare import Noise, Power, plan_power
from planner.method.compare.reach import wrong_scale
from planner.method.measure import Measure, Rules, TestName
from planner.method.published import Ranges, mean_raw_score, published_score, resampled_ranges
from planner.method.trials import TaskTrials
from planner.models import Plan
from planner.models.plans import stored_tasks
from planner.plans.notices import plan_notices
from planner.plans.sources import Choice, choose
from planner.pricing import run_cost
from planner.snapshots.reading import load_tasks

DEFAULT_EFFECT = 0.05


@dataclass(frozen=True)
class Draft:
    plan: Plan  # not saved, and without a version
    choice: Choice
    trials: dict[str, TaskTrials]  # the published runs of its tasks, if it has a published configuration

    @cached_property
    def ranges(self) -> Ranges | None:
        if not (published := self.choice.published):
            return None
        return resampled_ranges(
            self.plan.measure, self.trials, published.configuration.position, prices=self.plan.prices
        )

    def power(self, effect: float = DEFAULT_EFFECT) -> Power:
        """By the closed form, which is quick enough for a moving budget."""
        plan, published = self.plan, self.choice.published
        noise = Noise(published.scores_in(self.trials) if published else {}, searched=plan.method == "search")
        cost = plan.estimated_cost_usd
        return plan_power(
            plan.measure, plan.rules, noise, effect=effect, run_cost_usd=cost, simulate=False, limits=settings.LIMITS
        )


def draft_plan(
    actor: Actor,
    *,
    name: str = "",
    not_covered: str = "",
    test: TestName | None = None,
    margin: float = Rules.margin,
    rounds: int = Rules.rounds,
    **source: Any,
) -> Draft:
    """`source` is one of those in `planner.plans.sources`, with its fields."""
    choice = choose(actor, source)
    measure, published = choice.measure, choice.published
    rules = Rules(test or ("moderated" if measure.scale == "rank" else "exact"), margin + 0.0, rounds)
    _check(measure, rules)
    refuse_defective(actor, measure)
    fingerprint = measure.fingerprint()
    plan = Plan(
        **actor.stamp,
        **choice.fields,
        **asdict(rules),
        name=name,
        not_covered=not_covered,
        fingerprint=fingerprint,
        protocol=digest(fingerprint, rules.test, rules.margin, rules.rounds),
        scale=measure.scale,
        tasks=stored_tasks(measure, choice.prices),
        shrinkage=measure.shrinkage and asdict(measure.shrinkage),
        task_count=len(measure.tasks),
        results_per_run=sum(task.repetitions for task in measure.tasks),
    )
    plan.estimated_cost_usd = run_cost(plan.repetitions, choice.prices)
    if choice.prices_from:
        plan.prices_from = choice.prices_from.baseline_id
    trials, raw_score = {}, None
    if published:
        trials = choice.trials or load_tasks(published.snapshot, plan.repetitions)
        position = published.configuration.position
        plan.published_score = published_score(measure, trials, position)
        listed, ratio = (
            published.configuration.full_suite_usd,
            choice.prices_from and choice.prices_from.real.cost_ratio,
        )
        plan.full_suite_usd = listed and listed * (ratio or 1.0)
        raw_score = mean_raw_score(measure, trials, position)
    plan.warnings = [asdict(notice) for notice in plan_notices(plan, choice, raw_score)]
    return Draft(plan, choice, trials)


def refuse_defective(actor: Actor, measure: Measure) -> None:
    if tasks := sorted(defective_tasks(actor).intersection(task.name for task in measure.tasks)):
        detail = f"A new plan cannot hold tasks on the defect list: {listing(tasks)}. Choose again without them."
        raise Refusal.impossible("defective_tasks", detail, tasks=tasks)


def _check(measure: Measure, rules: Rules) -> None:
    repetitions = [task.repetitions for task in measure.tasks]
    settings.LIMITS.check("plan_repetitions", max(repetitions), "repetitions of a task")
    limit = "plan_results" if rules.rounds == 1 else "plan_results_with_rounds"
    settings.LIMITS.check(limit, sum(repetitions), "results in one run of a plan", "Take fewer tasks or repetitions.")
    if reason := wrong_scale(rules.test, measure.scale):
        raise Refusal.impossible("test_not_applicable", f"{reason} Leave `test` out, or choose exact.")
