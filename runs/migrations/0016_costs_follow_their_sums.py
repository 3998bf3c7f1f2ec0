"""Release 0.1.0 stored a change of cost that ignored uneven repetitions.

A finding that points against the change of the two sums becomes unresolved, with a warning that keeps what was stored.
"""

from typing import Any

from django.db import migrations


def correct(apps: Any, schema_editor: Any) -> None:
    comparisons = apps.get_model("runs", "Comparison").objects
    for id, cost, warnings in comparisons.values_list("id", "cost", "warnings").iterator():
        if (right := corrected(cost)) != cost:
            comparisons.filter(pk=id).update(cost=right, warnings=warnings + warnings_about(cost, right))
    baselines = apps.get_model("runs", "Baseline").objects
    for field in ("drift", "withdrawn_drift"):
        for id, drift in baselines.exclude(**{f"{field}__isnull": True}).values_list("id", field).iterator(100):
            if drift and (right := corrected(drift["cost"])) != drift["cost"]:
                drift["warnings"] = drift.get("warnings", []) + warnings_about(drift["cost"], right)
                drift |= {"cost": right, "cost_drifted": False, "significant": drift["score_drifted"]}
                baselines.filter(pk=id).update(**{field: drift})


def corrected(cost: dict[str, Any]) -> dict[str, Any]:
    if not (cost.get("baseline_usd") and cost.get("candidate_usd")):
        return cost
    change = cost["candidate_usd"] / cost["baseline_usd"] - 1
    is_contradicted = cost["finding"] == ("cheaper" if change >= 0 else "costlier")
    return cost | {"change": change, "finding": "unresolved"} if is_contradicted else cost


def warnings_about(stored: dict[str, Any], right: dict[str, Any]) -> list[dict[str, str]]:
    detail = (
        f"This verdict was stored as {stored['finding']} by a sum that ignored uneven repetitions, but the cost of one "
        f"run changed by {right['change']:+.1%}. Its decision may be wrong: compare the runs again."
    )
    return [{"code": "cost_contradicted", "detail": detail}]


class Migration(migrations.Migration):
    dependencies = [("runs", "0015_baselines_follow_their_runs")]
    operations = [migrations.RunPython(correct, migrations.RunPython.noop)]
