"""Files of published trials for tests."""

import io

import pytest

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal
from planner.formats.published import read_trials
from planner.method.common import no_progress
from tests.evalsvc.readers.tables.packing import as_bytes


def imported(content, columns=None, limits=None, progress=no_progress, **options):
    file = io.BytesIO(as_bytes(content))
    return read_trials(file, "trials", columns=columns, limits=limits or Limits(), progress=progress, **options)


def refusal(content, **options):
    with pytest.raises(Refusal) as caught:
        imported(content, **options)
    return caught.value


def plain(trials):
    """Everything in a snapshot, in a form that `==` compares. An unpriced trial costs None."""
    runs = [
        (task.name, trials.configurations[configuration], score, cost if cost > 0 else None)
        for task in trials.tasks
        for configuration, score, cost in zip(
            task.configuration.tolist(), task.score.tolist(), task.cost.tolist(), strict=True
        )
    ]
    return runs, dict(zip(trials.configurations, trials.full_scores.tolist(), strict=True))


def deepswe_row(number=1, **more):
    return {
        "trial_name": f"alpha__{number}",
        "task_name": "alpha",
        "source": "deep-swe",
        "eval_scope": "full",
        "model": "large",
        "reasoning_effort": "high",
        "passed": False,
        "errored": False,
        "included_in_score": True,
        "score_value": 0,
        "f2p_total": 4,
        "f2p_passed": 3,
        "partial": 0.98,
        "error_category": None,
        "cost_usd": 1.5,
        **more,
    }


def deepswe_file(rows):
    return {"scope": "all", "n_trials": len(rows), "rows": rows}
