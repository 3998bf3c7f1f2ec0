"""Runs every plan of a fold on the held-out model's runs, and tallies what each test would have said."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from planner.method.backtest.arms import Arms, HeldOut
from planner.method.backtest.folds import Fold, passes
from planner.method.backtest.plans import Buyer
from planner.method.backtest.request import NEEDS, TESTS, Method
from planner.method.backtest.summary import Tally
from planner.method.backtest.verdicts import Comparisons
from planner.method.common import TOLERANCE
from planner.method.measure import Rules, TestName

MARGIN = Rules().margin


@dataclass(frozen=True)
class Effort:
    """How much is simulated for each configuration or pair."""

    random_plans: int
    simulations: int  # a multiple of `random_plans`

    @classmethod
    def for_size(cls, tasks: int, scenarios: int) -> Self:
        """Less on a large snapshot, where the averages are over more tasks or configurations anyway."""
        random_plans = min(10, max(1, 150_000 // (tasks * scenarios)))
        return cls(random_plans, 20 * random_plans)


@dataclass
class Simulation:
    task_places: dict[str, int]
    methods: Sequence[Method]
    budget_shares: Sequence[float]
    effort: Effort
    seed: int
    tallies: dict[tuple[Method, float, TestName], Tally] = field(default_factory=lambda: defaultdict(Tally))

    def compare(self, model: int, buyer: Buyer, baseline: HeldOut, candidate: HeldOut) -> Iterator[None]:
        """Plans for the baseline, as a team would. Yields after each plan's work, for the caller to report progress."""
        fold = buyer.fold
        complete = {task for task, cell in candidate.cells.items() if cell.runs >= fold.min_runs}
        cells = {task: cell for task, cell in baseline.cells.items() if task in complete}
        one_pass = sum(cell.mean_cost or 0.0 for cell in baseline.cells.values())
        budgets = [share * one_pass for share in self.budget_shares]
        for method in self.methods:
            tests = [test for test in TESTS[method] if NEEDS[test].for_one_arm <= fold.min_runs]
            for repetitions in sorted({NEEDS[test].repetitions for test in tests}):
                # Every method and budget meets the same runs, so that luck moves them together.
                draws, orders = (
                    np.random.default_rng([self.seed, baseline.index, candidate.index, use]) for use in (0, 1)
                )
                arms = self._arms(method, fold, baseline, candidate, repetitions, draws)
                plans = buyer.plans(method, cells, budgets, repetitions, self.effort.random_plans, orders)
                for share, measures in zip(self.budget_shares, plans, strict=True):
                    comparisons = []
                    for number, measure in enumerate(measures):
                        tasks = np.array([self.task_places[task.name] for task in measure.tasks])
                        comparisons.append(
                            Comparisons.of(measure, arms.part(slice(number, None, len(measures)), tasks))
                        )
                    for test in tests:
                        if comparisons and NEEDS[test].repetitions == repetitions:
                            tally = self.tallies[method, share, test]
                            if baseline is candidate:
                                _tally_configuration(tally, model, test, comparisons, baseline, fold.min_runs)
                            else:
                                _tally_pair(tally, model, test, comparisons, candidate.full_score - baseline.full_score)
                    yield

    def _arms(
        self, method: Method, fold: Fold, baseline: HeldOut, candidate: HeldOut, times: int, rng: np.random.Generator
    ) -> Arms:
        if method == "random" and fold.pass_or_fail:
            same = baseline is candidate
            baseline = replace(baseline, scores=passes(baseline.scores))
            candidate = baseline if same else replace(candidate, scores=passes(candidate.scores))
        return Arms.draw(baseline, candidate, times, self.effort.simulations, rng)


def _tally_configuration(
    tally: Tally, model: int, test: TestName, plans: Sequence[Comparisons], held_out: HeldOut, min_runs: int
) -> None:
    estimates = np.concatenate([plan.baseline_estimate() for plan in plans])
    tally.error.add(model, float(np.abs(estimates - held_out.full_score).mean()))
    tally.tasks.add(model, sum(len(plan.weights) for plan in plans) / len(plans))
    if NEEDS[test].for_both_arms <= min_runs:
        tally.null.add(model, np.concatenate([plan.p_values(test) for plan in plans]))


def _tally_pair(tally: Tally, model: int, test: TestName, plans: Sequence[Comparisons], truth: float) -> None:
    p_values = [plan.p_values(test) for plan in plans]
    towards_truth = np.concatenate([plan.difference for plan in plans]) * np.sign(truth)
    tally.pairs.add(model, np.where(towards_truth > 0, np.concatenate(p_values), np.inf))
    tally.difference.add(model, float(towards_truth.mean()), per=abs(truth))
    if truth < -MARGIN - TOLERANCE:
        reassured = [plan.reassures(test, p, MARGIN) for plan, p in zip(plans, p_values, strict=True)]
        tally.false_no_worse.add(model, float(np.concatenate(reassured).mean()))
