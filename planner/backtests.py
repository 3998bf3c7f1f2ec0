"""A backtest as a job."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.conf import settings

from evalsvc.core.acting import Actor
from evalsvc.core.jobs.queueing import queue_job, require_done
from evalsvc.core.jobs.running import Claim
from planner.method.backtest import DEFAULT_BUDGET_SHARES, METHODS, check_backtestable, run_backtest
from planner.method.backtest.pairs import HeldOutModels
from planner.method.backtest.permutations import forget_deals
from planner.method.backtest.request import check_request
from planner.models import Backtest, Snapshot
from planner.snapshots.reading import load_trials


def start_backtest(
    actor: Actor,
    *,
    snapshot: Snapshot,
    methods: Sequence[str] = METHODS,
    budget_shares: Sequence[float] = DEFAULT_BUDGET_SHARES,
    held_out: HeldOutModels | None = None,
    seed: int = 0,
) -> tuple[Backtest, bool]:
    """Queues the backtest. Without `held_out`, each model is held out in turn."""
    settings.LIMITS.check("backtest_budgets", len(budget_shares), "budget shares in a backtest")
    check_request(methods, budget_shares, seed)
    require_done(snapshot)
    assert snapshot.trial_count and snapshot.model_count
    work = snapshot.trial_count * snapshot.model_count
    settings.LIMITS.check("backtest_work", work, "trials × models in a backtest", "Import a part of the trials.")
    check_backtestable(load_trials(snapshot), held_out)
    inputs = {
        "snapshot_id": snapshot.pk,
        "methods": [method for method in METHODS if method in methods],
        "budget_shares": sorted(set(budget_shares)),
        "held_out": held_out if isinstance(held_out, str) else sorted(set(held_out or ())) or None,
        "seed": seed,
    }
    return queue_job(actor, Backtest, inputs)


def perform_backtest(backtest: Backtest, claim: Claim) -> dict[str, Any]:
    start = time.perf_counter()
    try:
        result = run_backtest(
            load_trials(backtest.snapshot),
            methods=backtest.methods,
            budget_shares=backtest.budget_shares,
            held_out=backtest.held_out,
            seed=backtest.seed,
            progress=claim.progress,
        )
    finally:
        forget_deals()
    return {"result": asdict(result), "seconds": time.perf_counter() - start}
