"""Hands a stored plan to the exports."""

from planner.formats.plan import PlanDocument
from planner.models import Plan


def document_of(plan: Plan) -> PlanDocument:
    """Only what was frozen goes in, so that an export never changes."""
    provenance = {
        "method": plan.method,
        "options": plan.options,
        "created_at": plan.created_at.isoformat(),
        "created_by": plan.created_by,
        "prices_from_baseline": plan.prices_from and str(plan.prices_from),
        "warnings": plan.warnings,
    }
    if snapshot := plan.snapshot:
        provenance["snapshot"] = {"name": snapshot.name, "sha256": snapshot.sha256}
    if ranking := plan.ranking:
        provenance["ranking"] = {name: getattr(ranking, name) for name in ("draws", "seed", "threshold", "min_runs")}
    if (search := plan.search) and search.result:
        asked = ("reference", "contrast", "min_tasks", "max_repetitions", "headroom", "require", "uniform_repetitions")
        found = ("detectability", "difference", "threshold", "optimal", "ceiling", "gap", "chance_detectability")
        provenance["search"] = {name: getattr(search, name) for name in asked} | {
            name: search.result[name] for name in found
        }
    return PlanDocument(
        name=plan.name,
        version=plan.version,
        measure=plan.measure,
        rules=plan.rules,
        prices=plan.prices,
        not_covered=plan.not_covered,
        configuration=plan.configuration or None,
        budget_usd=plan.budget_usd,
        estimated_cost_usd=plan.estimated_cost_usd,
        published_score=plan.published_score,
        source_url=plan.source_url or None,
        source_sha256=plan.source_sha256 or None,
        excluded=tuple(plan.options.get("exclude", ())),
        provenance=provenance,
    )
