"""Whether the change that power promises is found, and how often a plan that is aimed well is called off target."""

import functools
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from planner.method.backtest import METHODS
from planner.method.backtest.arms import Arms, HeldOut
from planner.method.backtest.folds import fit_fold, models_of
from planner.method.backtest.staged import Looks
from planner.method.backtest.verdicts import Comparisons
from planner.method.compare import Noise, plan_power
from planner.method.compare.aim import aim_of
from planner.method.measure import Rules
from planner.method.select.bank import BY_ATTEMPT, Request
from planner.method.select.selection import select
from tests.benchmarks.published_sets import TRIALS, WITH_REPEATS, every_set, held_out
from tests.benchmarks.test_targeted import split_off_one_run

pytestmark = pytest.mark.benchmark

SIMULATIONS = 40
FEWEST_AGENTS = 5  # behind a rate that is asserted
SIZES = {"7%": {"budget_share": 0.07}, "30%": {"budget_share": 0.3}, "in stages": {"budget_share": 1, "stages": 4}}


def folds(name):
    """A third of the models at a time, with the runs of their configurations."""
    trials = TRIALS[name]()
    models = models_of(trials)
    for names in [held_out(name)] if held_out(name) else [list(models)[start::3] for start in range(3)]:
        indexes = [index for model in names for index in models[model]]
        yield fit_fold(trials, indexes, seed=0), [HeldOut.of(trials, index) for index in indexes]


def changed(agent, others, change, attempts, repeated, rng):
    """By kind, arms that differ by exactly that much of full score.

    For ability, the candidate takes a share of its tasks from the nearest agent that is far enough away.
    Without repeated runs, the nearest other agent stands in for a second run.
    """

    def draw(other):
        return Arms.draw(agent, other, attempts, SIMULATIONS, rng)

    def nearest(candidates):
        return min(candidates, key=lambda other: abs(other.full_score - agent.full_score), default=None)

    twin = agent if repeated else nearest(other for other in others if other is not agent)
    if change < (level := (agent.full_score + twin.full_score) / 2):
        yield "breakage", -1, draw(twin).broken(change / level, rng)
    for kind, sign in (("loss", -1), ("gain", 1)):
        if far := nearest(
            other for other in others if other is not twin and sign * (other.full_score - agent.full_score) >= change
        ):
            same = draw(twin)
            share = (agent.full_score + sign * change - twin.full_score) / (far.full_score - twin.full_score or 1)
            taken = rng.random((*same.candidate.shape[:2], 1)) < share
            yield kind, sign, replace(same, candidate=np.where(taken, draw(far).candidate, same.candidate))


def replayed(measure, arms, places):
    return Comparisons.of(measure, arms.part(slice(None), np.array([places[task.name] for task in measure.tasks])))


def signs_found(measure, test, arms, places):
    if measure.stages:
        stages = [replayed(measure.at_stage(stage.number), arms, places) for stage in measure.stages]
        return Looks.of(measure.stages, stages).sign
    replay = replayed(measure, arms, places)
    return np.sign(replay.difference) * (replay.p_values(test) <= 0.05)


def promised(plan):
    rules = Rules(plan.default_test)
    return plan_power(plan.measure, rules, Noise(), effect=0.05, run_cost_usd=None, simulate=False).full_score_effect


@functools.cache
def replays(name):
    """The rates at which each promise was kept, its sizes, and how often a first stage was off target."""
    trials, rng = TRIALS[name](), np.random.default_rng(0)
    places, repeated = {task.name: at for at, task in enumerate(trials.tasks)}, name in WITH_REPEATS
    found, sizes, off_target = defaultdict(list), defaultdict(list), []
    for fold, agents in folds(name):
        for agent, method, size in product(agents, METHODS, SIZES):
            if (method == "information" and not repeated) or (size == "in stages" and method not in BY_ATTEMPT):
                continue
            attempts = 2 if repeated and method in BY_ATTEMPT else 1
            lacking = {task for task in fold.tasks if agent.runs[places[task]] < (4 if repeated else 1)}
            fields = SIZES[size] | ({"max_repetitions": attempts} if method in BY_ATTEMPT else {})
            request = Request(method=method, level=agent.full_score, exclude=lacking, seed=agent.index, **fields)
            plan = select(fold.bank(agent.cells), request)
            if change := promised(plan):
                sizes[method, size].append(change)
                for kind, sign, arms in changed(agent, agents, change, attempts, repeated, rng):
                    signs = signs_found(plan.measure, plan.default_test, arms, places)
                    found[method, size, kind].append(np.mean(signs == sign))
            if (method, size) == ("targeted", "in stages"):
                first = replayed(
                    plan.measure.at_stage(1), Arms.draw(agent, agent, 1 + repeated, SIMULATIONS, rng), places
                )
                off_target.append(aim_of(first.measure, first.baseline.mean(axis=2) @ first.weights).off_target.mean())
    return found, sizes, np.mean(off_target)


@every_set
def test_the_change_that_power_promises_is_found(name):
    found, sizes, _ = replays(name)

    print(f"\n{name}: plans with a figure, its median in points, and the share found (of so many agents)")
    for (method, size), changes in sizes.items():
        rates = {kind: found[method, size, kind] for kind in ("breakage", "loss", "gain")}
        shown = (f"{kind} {np.mean(each):.0%} ({len(each)})" for kind, each in rates.items() if each)
        print(method, size, len(changes), f"{100 * np.median(changes):.1f}", *shown, sep=" | ")
    assert {
        key: np.mean(each) for key, each in found.items() if len(each) >= FEWEST_AGENTS and np.mean(each) < 0.65
    } == {}


@every_set
def test_a_first_stage_that_is_aimed_well_is_seldom_off_target(name):
    print(f"\n{name}: off_target in {(rate := replays(name)[2]):.1%} of first stages")
    assert rate <= 0.05


@pytest.mark.parametrize("name", WITH_REPEATS)
def test_a_plan_from_one_run_of_a_teams_own_keeps_its_promise(name):
    trials, rng, found = TRIALS[name](), np.random.default_rng(0), defaultdict(list)
    for configuration in range(len(trials.configurations)):
        own, fresh = split_off_one_run(trials, configuration, rng)
        places = {task.name: at for at, task in enumerate(own.tasks)}
        shared = replace(trials, tasks=tuple(task for task in trials.tasks if task.name in places))
        others = [HeldOut.of(shared, index) for index in range(len(trials.configurations))]
        bank = fit_fold(own, [], seed=0).bank(None)
        for method, share in (("targeted", 0.3), ("targeted", 0.6), ("random", 1)):
            plan = select(bank, Request(method=method, level=fresh.full_score, budget_share=share, max_repetitions=1))
            for kind, sign, arms in changed(fresh, others, change, 1, True, rng) if (change := promised(plan)) else ():
                found[method, share, kind].append(np.mean(signs_found(plan.measure, "exact", arms, places) == sign))

    print(f"\n{name}, from own runs:", {key: f"{np.mean(each):.0%} ({len(each)})" for key, each in found.items()})
    assert min(np.mean(each) for each in found.values() if len(each) >= FEWEST_AGENTS) >= 0.65
