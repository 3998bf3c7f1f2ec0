"""Every bound on input and work. `EVALSVC_MAX_<NAME>` overrides the field `name`."""

import os
from dataclasses import dataclass, fields

from evalsvc.refusal import Misuse, Refusal

MB = 1_000_000


@dataclass(frozen=True)
class Limits:
    snapshot_bytes: int = 1000 * MB
    snapshot_trials: int = 2_000_000
    snapshot_tasks: int = 20_000
    snapshot_configurations: int = 2_000
    snapshot_submitted_results: int = 500_000
    upload_bytes: int = 500 * MB
    upload_members: int = 50_000
    upload_results: int = 100_000
    workbook_elements: int = 6_000_000
    json_bytes: int = 10 * MB
    json_depth: int = 64
    xml_bytes: int = 50 * MB
    metadata_bytes: int = 16_384
    name_length: int = 200
    ranking_draws: int = 1_000_000
    ranking_work: int = 10**11
    search_states: int = 5_000_000
    search_repetitions: int = 8
    search_chance_checks: int = 200
    search_work: int = 20_000_000
    plan_repetitions: int = 100
    plan_results: int = 10_000
    plan_results_with_rounds: int = 2_500
    arm_runs: int = 100
    arm_results: int = 10_000
    experiment_candidates: int = 20
    experiment_results: int = 30_000
    backtest_budgets: int = 10
    backtest_work: int = 10_000_000
    job_seconds: int = 50 * 60
    page_size: int = 200
    requests_per_minute: int = 30_000
    queued_jobs: int = 20
    failed_logins: int = 10

    def check(self, name: str, amount: float, what: str, way_out: str = "") -> None:
        """Refuse an `amount` past the limit `name`. `what` is a plural, such as "trials in a snapshot"."""
        limit = getattr(self, name)
        if amount > limit:
            detail = f"Too many {what}: the limit is {limit:,} ({setting_name(name)}). {way_out}"
            raise Refusal(413, "too_large", detail.strip(), limit=name, maximum=limit)


def setting_name(limit: str) -> str:
    return f"EVALSVC_MAX_{limit.upper()}"


def local_limits() -> Limits:
    """The service's defaults, which the same variables change here."""
    changed = {field.name: whole_number(setting_name(field.name)) for field in fields(Limits)}
    return Limits(**{name: limit for name, limit in changed.items() if limit})


def whole_number(variable: str) -> int | None:
    if (text := os.environ.get(variable, "").strip()) and not text.isdecimal():
        raise Misuse(f"{variable} must be a whole number.")
    return int(text) if text else None
