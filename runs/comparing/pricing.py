"""Whether two arms got their costs in the same way."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from evalsvc.contract.notice import Notice
from evalsvc.contract.result import Result
from evalsvc.contract.wording import counted
from planner.method.trials import split_configuration
from planner.rates import usage_in
from runs.results.pools import Pool
from runs.results.stages import within


def pricing_notices(baseline: Pool, candidate: Pool) -> Iterator[Notice]:
    pools = (baseline, candidate)
    if not any(run.rate_priced_count for pool in pools for run in pool.runs):
        return
    plan, stage = candidate.plan, max(1, min(pool.stage or 0 for pool in pools))
    slots = plan.repetitions_at(stage if plan.stage_count else None)
    costed = [list(_costed(pool, slots)) for pool in pools]
    rated = [[result for result, is_by_rate in arm if is_by_rate] for arm in costed]
    by_rate, priced = list(map(len, rated)), list(map(len, costed))
    if not (any(by_rate) and all(priced)):
        return
    if not math.isclose(by_rate[0] / priced[0], by_rate[1] / priced[1]):
        detail = (
            f"The team's rates priced {by_rate[0]} of the baseline's {counted(priced[0], 'cost')} and {by_rate[1]} of "
            f"the candidate's {priced[1]}, and the rest are as reported. That alone can move the cost."
        )
        yield Notice("priced_differently", detail)
    elif _rates_changed(zip(pools, rated, strict=True)):
        detail = "The arms were priced from different rates for one model, so the cost includes the change of price."
        yield Notice("priced_differently", detail)


def _costed(pool: Pool, slots: Mapping[str, int]) -> Iterator[tuple[Result, bool]]:
    """The judged results that have a cost, each with whether a rate gave it."""
    for ledger in pool.ledgers:
        for at, result in enumerate(within(slots, ledger.results)):
            if result.score is not None and result.cost_usd:
                yield result, at in ledger.priced_by_rate


def _rates_changed(arms: Iterable[tuple[Pool, list[Result]]]) -> bool:
    """Whether no single rate for each model explains the costs of both arms."""
    by_model = defaultdict(list)
    for pool, results in arms:
        own_model, _ = split_configuration(pool.configuration)
        for result in results:
            if usage := usage_in(result.metrics):
                tokens = (usage.fresh_input, usage.cache_reads, usage.cache_writes, usage.all_output)
                by_model[result.model or own_model].append([*tokens, result.cost_usd])
    for rows in by_model.values():
        table = np.array(rows, np.float64)
        tokens_used, costs = table[:, :-1], table[:, -1]
        if not np.allclose(tokens_used @ np.linalg.lstsq(tokens_used, costs)[0], costs, rtol=1e-6, atol=0):
            return True
    return False
