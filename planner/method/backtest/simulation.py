"""Runs every plan of a fold on the held-out runs, and tallies what each test would have said."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from evalsvc.contract.verdict import ALPHA, TestName
from planner.method.backtest.arms import HeldOut
from planner.method.backtest.plans import FoldPlanner
from planner.method.backtest.request import NEEDS, Method, usable_tests
from planner.method.backtest.scenario import BREAKAGE, MARGIN, SampleSizes, Scenario
from planner.method.backtest.staged import StagedTally, replay_in_stages
from planner.method.backtest.summary import BreakageTally, Tally
from planner.method.backtest.verdicts import Comparisons
from planner.method.measure import Measure
from planner.method.select.bank import BY_ATTEMPT


@dataclass
class Simulation:
    task_places: dict[str, int]
    methods: Sequence[Method]
    budget_shares: Sequence[float]
    effort: SampleSizes
    seed: int
    tallies: dict[tuple[Method, float, TestName], Tally] = field(default_factory=lambda: defaultdict(Tally))
    staged: dict[Method, StagedTally] = field(default_factory=lambda: defaultdict(StagedTally))
    level_offset: float | None = None

    def compare(self, model: int, buyer: FoldPlanner, baseline: HeldOut, candidate: HeldOut) -> Iterator[None]:
        """Plans for the baseline, as a team would. Yields after each plan's work, for the caller to report progress."""
        scenario = Scenario(
            buyer.fold, baseline, candidate, self.task_places, self.effort, self.seed, self.level_offset
        )
        record = _tally_configuration if scenario.unchanged else _tally_pair
        for method in self.methods:
            tests = usable_tests(method, scenario.fold.min_runs)
            for repetitions in sorted({NEEDS[test].repetitions for test in tests}):
                attempts = scenario.most_attempts if method == "targeted" else repetitions
                arms, broken = scenario.arms(method, attempts), scenario.broken_arms(method, attempts)
                plans = self._plans(method, repetitions, buyer, scenario)
                for share, measures in zip(self.budget_shares, plans, strict=True):
                    if broken or scenario.is_real_loss:
                        measures = [scenario.with_curves(method, each) for each in measures]
                    replays, breakages = (scenario.replays(measures, each) for each in (arms, broken))
                    for test in (test for test in tests if replays and NEEDS[test].repetitions == repetitions):
                        record(self.tallies[method, share, test], model, test, replays, scenario)
                        if breakages and (
                            not scenario.unchanged or NEEDS[test].for_both_arms <= scenario.fold.min_runs
                        ):
                            _tally_breakage(self.tallies[method, share, test].breakage, model, test, breakages)
                    yield
            if method in BY_ATTEMPT:
                replay_in_stages(self.staged[method], model, method, buyer, scenario)

    def _plans(
        self, method: Method, repetitions: int, buyer: FoldPlanner, scenario: Scenario
    ) -> Iterator[list[Measure]]:
        if method == "targeted":
            return buyer.selected(scenario.baseline.cells, scenario.requests(method), self.budget_shares)
        one_pass = scenario.baseline.cost_of_pass
        budgets = [share * one_pass for share in self.budget_shares]
        return buyer.plans(
            method, scenario.cells, budgets, repetitions, scenario.effort.random_plans, scenario.stream(1)
        )


def _tally_configuration(
    tally: Tally, model: int, test: TestName, plans: Sequence[Comparisons], scenario: Scenario
) -> None:
    estimates = np.concatenate([plan.baseline_estimate() for plan in plans])
    tally.error.add(model, float(np.abs(estimates - scenario.baseline.full_score).mean()))
    tally.tasks.add(model, sum(len(plan.weights) for plan in plans) / len(plans))
    if NEEDS[test].for_both_arms <= scenario.fold.min_runs:
        tally.null.add(model, np.concatenate([plan.p_values(test) for plan in plans]))


def _tally_pair(tally: Tally, model: int, test: TestName, plans: Sequence[Comparisons], scenario: Scenario) -> None:
    of_plans = [plan.p_values(test) for plan in plans]
    p_values = np.concatenate(of_plans)
    towards_truth = np.concatenate([plan.difference for plan in plans]) * np.sign(scenario.truth)
    tally.pairs.add(model, np.where(towards_truth > 0, p_values, np.inf))
    tally.wrong_signs.add(model, float(np.mean((towards_truth < 0) & (p_values <= ALPHA))))
    tally.difference.add(model, float(towards_truth.mean()), per=abs(scenario.truth))
    if scenario.is_real_loss:
        reassured = [plan.reassures(test, p, MARGIN) for plan, p in zip(plans, of_plans, strict=True)]
        tally.false_no_worse.add(model, float(np.concatenate(reassured).mean()))


def _tally_breakage(tally: BreakageTally, model: int, test: TestName, plans: Sequence[Comparisons]) -> None:
    of_plans = [plan.p_values(test) for plan in plans]
    reassured = [plan.reassures(test, p, MARGIN) for plan, p in zip(plans, of_plans, strict=True)]
    differences = np.concatenate([plan.difference for plan in plans])
    tally.found.add(model, float(np.mean((differences < 0) & (np.concatenate(of_plans) <= ALPHA))))
    tally.no_worse.add(model, float(np.concatenate(reassured).mean()))
    tally.size.add(model, -float(differences.mean()), per=BREAKAGE)
