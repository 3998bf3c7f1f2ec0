"""What the published runs say about a pair of configurations, task by task, before any search."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from evalsvc.contract.notice import Notice
from planner.method.search.pair import Pair
from planner.method.search.request import SearchRequest
from planner.method.trials import Cell, Trials

REASONS = {
    "excluded": "It is listed in exclude.",
    "defect": "It is on the defect list.",
    "too_few_runs": "It has fewer than 2 published runs of the reference or of the contrast.",
    "unpriced": "None of the reference's runs of it has a price.",
    "no_variance": "Its score never varies within a configuration, so its noise is unknown.",
    "no_headroom": "The reference's mean score is closer to 0 or 1 than headroom allows.",
}


@dataclass(frozen=True)
class TaskEvidence:
    task: str
    reference: Cell | None  # None without a run
    contrast: Cell | None
    price_usd: float | None  # of one run of the reference
    difference: float | None  # the contrast's mean minus the reference's
    variance: float | None  # of that difference with one run a side; None without 2 runs in each cell
    pooled_variance: bool  # neither cell varies, so `variance` comes from the task's other cells
    required: bool
    ineligible: Notice | None  # its code is a key of `REASONS`


def pair_evidence(
    trials: Trials,
    reference: str,
    contrast: str,
    *,
    headroom: float = SearchRequest.headroom,
    require: Collection[str] = (),
    exclude: Collection[str] = (),
    defects: Collection[str] = (),
    prices: Mapping[str, float] | None = None,
) -> tuple[TaskEvidence, ...]:
    """Every task of the snapshot, by name. A task that `prices` lacks keeps its published price."""
    pair = Pair.of(
        trials, reference, contrast, headroom=headroom, require=require, exclude=exclude, defects=defects, prices=prices
    )
    reference_index, contrast_index = trials.configurations.index(reference), trials.configurations.index(contrast)
    return tuple(
        TaskEvidence(
            task=task.name,
            reference=task.cell(reference_index),
            contrast=task.cell(contrast_index),
            price_usd=None if np.isnan(pair.price[at]) else float(pair.price[at]),
            difference=float(pair.difference[at]) if pair.runs[at].all() else None,
            variance=float(pair.variance[at]) if pair.has_runs[at] else None,
            pooled_variance=bool(pair.pooled[at]),
            required=bool(pair.required[at]),
            ineligible=Notice(code, REASONS[code]) if (code := pair.obstacle(at)) else None,
        )
        for at, task in enumerate(trials.tasks)
    )
