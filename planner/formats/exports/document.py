"""The `json` export: the whole plan, with where it came from and what it assumes."""

from dataclasses import asdict

from evalsvc.contract.verdict import ALPHA
from planner.formats.exports.stable_json import stable_json
from planner.formats.plan import PlanDocument

SCHEMA, SCHEMA_VERSION = "evalsvc-plan", 1

_TASK_VALUES = {
    "calibrated": "intercept + slope * score",
    "rank": "(u - a) / b, where u is the share of the reference runs below the score, plus half the share equal to it",
    "equal": "its score",
}


def write(plan: PlanDocument) -> bytes:
    measure = plan.measure
    return stable_json(
        {
            "schema": SCHEMA,
            "schema_version": SCHEMA_VERSION,
            "name": plan.name,
            "version": plan.version,
            "fingerprint": measure.fingerprint(),
            "scope": plan.scope,
            "not_covered": plan.not_covered,
            "scale": measure.scale,
            "shrinkage": measure.shrinkage and asdict(measure.shrinkage),
            **asdict(plan.rules),
            "alpha": ALPHA,
            "configuration": plan.configuration,
            "budget_usd": plan.budget_usd,
            "estimated_cost_usd": plan.estimated_cost_usd,
            "published_score": plan.published_score,
            "source_url": plan.source_url,
            "source_sha256": plan.source_sha256,
            "excluded": sorted(set(plan.excluded)),
            "provenance": plan.provenance,
            "assumptions": _assumptions(plan),
            **({"stage": plan.part.stage} if plan.part else {}),
            **({"stages": [stage.stored() for stage in measure.stages]} if measure.stages and not plan.part else {}),
            "tasks": [
                {
                    "task": task.name,
                    "repetitions": task.repetitions,
                    **plan.numbering(task),
                    "weight": task.weight,
                    "price_usd": plan.prices.get(task.name),
                    **asdict(task.scale),
                }
                for task in plan.tasks_to_run
            ],
        }
    )


def _assumptions(plan: PlanDocument) -> list[str]:
    assumptions = [
        "A run's score is the weighted sum of its tasks' mean values, and is not clipped."
        f" A result's value is {_TASK_VALUES[plan.measure.scale]}.",
        "Baseline and candidate run in the same harness, and each repetition is a fresh attempt.",
    ]
    if plan.measure.scale != "equal":
        assumptions.append("Weights and scales were fitted to published trials, and are taken to hold in your harness.")
    if plan.rules.test in ("transferred", "moderated"):
        assumptions.append(f"The {plan.rules.test} test takes your runs to vary as much as the published ones.")
    if plan.published_score is not None:
        assumptions.append("The published score comes from another harness, so it is not a baseline.")
    if plan.estimated_cost_usd is not None:
        whole = "these attempts" if plan.part else "one run of the plan"
        assumptions.append(f"The cost is an estimate for {whole}, not a cap.")
    if plan.part:
        assumptions.append(
            "These are only some of the plan's attempts, to be added to a run that has the earlier ones."
        )
    return assumptions
