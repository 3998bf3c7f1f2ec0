from collections import Counter
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest

from evalsvc.refusal import Refusal
from planner.method.select.bank import Request
from planner.method.select.selection import select
from planner.method.stages import Stage
from tests.planner.method.snapshots import bank_of, curved_trials, ragged_trials, task_of, trials_of

pytestmark = pytest.mark.filterwarnings("error")

UNPRICED = bank_of(curved_trials(0)[0])
PRICED = bank_of(curved_trials(0, runs=2, priced=True)[0], 20)
METHODS = ("targeted", "random", "correlation", "information")


def plan(bank=UNPRICED, **fields):
    return select(bank, Request(**{"method": "targeted", "level": 0.6} | fields))


def attempts(selection):
    return {task.name: task.repetitions for task in selection.measure.tasks}


@pytest.mark.parametrize("seed", range(3))
def test_at_equal_costs_no_other_purchase_has_more_precision(seed, monkeypatch):
    for module in ("attempts", "weights"):  # Breakage has tests of its own.
        monkeypatch.setattr(f"planner.method.select.{module}.BREAKAGE_FLOOR", 0)
    bank = bank_of(curved_trials(seed, tasks=6)[0])
    curves = bank.curves.standing
    at, between = curves.at(0.4), curves.between_share

    def precisions(counts):
        return np.array([n and 1 / (between + (1 - between) / n) for n in counts]) * at.slope**2 / at.variance

    best = max(
        (each for each in product(range(4), repeat=6) if sum(each) == 6), key=lambda each: precisions(each).sum()
    )
    selection = plan(bank, level=0.4, budget_share=1, max_repetitions=3)

    assert tuple(attempts(selection).get(task, 0) for task in curves.tasks) == best
    weights = [selection.measure.weights.get(task, 0) for task in curves.tasks]
    assert weights == pytest.approx(precisions(best) / precisions(best).sum())


def test_an_agent_that_follows_the_curves_scores_its_own_level():
    measure, curves = plan(budget_share=0.4).measure, UNPRICED.curves.standing

    def expected_score(level):
        chances = curves.of_tasks(measure.weights).at(level).centre
        return sum(t.weight * t.scale.apply([0, 1]) @ (1 - p, p) for t, p in zip(measure.tasks, chances, strict=True))

    assert (expected_score(0.6), expected_score(0.62), measure.sensitivity) == pytest.approx((0.6, 0.62, 1), abs=1e-3)
    assert measure.predicted_full_score(expected_score(0.25)) == pytest.approx(0.25, abs=1e-3)


def test_a_higher_level_takes_harder_tasks():
    _, easiness, _ = curved_trials(0)
    low, high = ([int(task[1:]) for task in attempts(plan(level=level, max_tasks=10))] for level in (0.2, 0.8))

    assert easiness[high].mean() < easiness[low].mean() - 2


@pytest.mark.parametrize("method", METHODS)
def test_a_share_of_a_pass_buys_what_its_dollars_do(method):
    whole_pass = sum(cell.mean_cost for cell in PRICED.cells.values())
    by_share, by_dollars = (
        plan(PRICED, method=method, budget_share=0.3),
        plan(PRICED, method=method, budget_usd=0.3 * whole_pass),
    )

    assert by_share.measure.fingerprint() == by_dollars.measure.fingerprint()
    assert 0.28 < by_share.share_of_pass <= 0.3
    assert by_share.walk.estimated_cost_usd == pytest.approx(by_share.share_of_pass * whole_pass)
    assert {step.task: step.repetitions for step in by_share.walk.steps if step.taken} == attempts(by_share)
    assert len(by_share.walk.steps) == 60


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({"max_tasks": 7}, [1] * 7),
        ({"max_tasks": 7, "repetitions": 3}, [3] * 7),
        ({"budget_share": 9}, [2] * 60),
        ({"budget_share": 9, "max_tasks": 4, "max_repetitions": 5}, [5] * 4),
        ({"method": "random", "budget_share": 1.5}, [2] * 30 + [1] * 30),
        ({"method": "random", "budget_share": 0.1}, [1] * 6),
    ],
)
def test_repetitions_follow_the_request(fields, counts):
    assert list(attempts(plan(**fields)).values()) == counts


def test_random_tasks_depend_on_the_seed_alone():
    first = list(attempts(plan(method="random", max_tasks=10)))

    assert list(attempts(plan(method="random", level=0.1, max_tasks=9, exclude=first[:1]))) == first[1:]
    assert list(attempts(plan(method="random", max_tasks=10, seed=1))) != first


def test_skipped_tasks_say_why():
    falling = task_of("falling", [[1.0]] * 30 + [[0.0]] * 30)
    rising = [task_of(f"rising-{at}", [[0.0]] * 30 + [[1.0]] * 30) for at in range(4)]
    bank = replace(bank_of(trials_of(np.linspace(0.1, 0.9, 60), falling, *rising)), defects={"rising-1"})

    skipped = plan(bank, max_tasks=1, exclude=["rising-0"]).walk.skipped

    assert {step.task: step.reason for step in skipped} == {
        "falling": "not_rising",
        "rising-0": "excluded",
        "rising-1": "defect",
        "rising-3": "max_tasks",
    }


@pytest.mark.parametrize("scores", [[0.0] * 8, [1.0] * 8, [0.0, 1.0] * 4, [0.5] * 8])
@pytest.mark.parametrize("level", [0, 0.5, 1])
def test_one_configuration_gives_a_usable_plan_whatever_it_solved(scores, level):
    trials = trials_of([np.mean(scores)], *(task_of(f"t{at}", [[score]]) for at, score in enumerate(scores)))

    selection = plan(bank_of(trials), level=level, budget_share=1, stages=4)

    failed, passed = (selection.measure.score(dict.fromkeys(attempts(selection), (raw,))) for raw in (0, 1))
    assert -np.inf < failed < passed < np.inf
    side = {1: ["level_above_published"], 0: [], -1: ["level_below_published"]}[np.sign(level - np.mean(scores))]
    assert [notice.code for notice in selection.notices] == side


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"level": 70, "max_tasks": 5}, "0.7 for 70%"),
        ({"level": np.nan, "max_tasks": 5}, "level is a full score"),
        ({}, "needs `budget_usd`, `budget_share` or `max_tasks`"),
        ({"budget_share": 0}, "above 0"),
        ({"budget_share": 1, "budget_usd": 5}, "not both"),
        ({"budget_share": 0.001}, r"least that would do is 1.6667% of a pass"),
        ({"budget_usd": 5}, "60 without a price.*budget_share"),
        ({"max_tasks": 5, "max_repetitions": 2}, "needs a budget"),
        ({"budget_share": 1, "repetitions": 3, "max_repetitions": 2}, "at least repetitions"),
        ({"budget_share": 1, "stages": 3}, "1 or 4"),
        ({"budget_share": 1, "stages": 4, "method": "correlation"}, "targeted and random"),
        ({"budget_share": 1, "method": "information"}, "targeted method"),
        ({"budget_share": 1, "exclude": ["t0000"]}, "snapshot lacks"),
    ],
)
def test_a_refusal_names_the_cause(fields, words):
    with pytest.raises(Refusal, match=words):
        plan(**fields)


@pytest.mark.parametrize("method", ["targeted", "random"])
@pytest.mark.parametrize("seed", range(4))
def test_each_stage_holds_the_one_before_and_keeps_to_its_part_of_the_cap(method, seed):
    selection = plan(bank_of(ragged_trials(seed, tasks=40), 0), method=method, budget_share=1.6, stages=4)
    stages = selection.measure.stages

    assert [stage.number for stage in stages] == [1, 2, 3, 4]
    assert np.less_equal(selection.stage_shares, np.array([0.2, 0.4, 0.8, 1.6]) + 1e-9).all()
    for earlier, later in pairwise(stages):
        assert all(later.repetitions[task] >= count for task, count in earlier.repetitions.items())
        assert (
            (Counter(later.repetitions) - Counter(earlier.repetitions)).total() == later.results - earlier.results > 0
        )
        assert earlier.information_share < later.information_share
        assert earlier.estimated_cost_usd < later.estimated_cost_usd
    first = stages[0]
    assert first.alpha == pytest.approx(0.05 * first.information_share**2, rel=1e-3)
    assert first.cost_alpha == pytest.approx(0.05 * (first.results / stages[-1].results) ** 2, rel=1e-3)
    assert sum(selection.measure.at_stage(1).weights.values()) == pytest.approx(1)
    assert selection.measure.at_stage(4).tasks == selection.measure.tasks
    assert Stage.from_stored(first.stored()) == first


def test_a_stage_that_buys_nothing_new_is_merged():
    stages = plan(budget_share=8, stages=4).measure.stages

    assert [(stage.number, stage.results) for stage in stages] == [(1, 60), (2, 120)]


def test_stages_and_their_thresholds_are_in_the_fingerprint():
    staged = plan(budget_share=1, stages=4).measure
    laxer = (replace(staged.stages[0], alpha=0.05), *staged.stages[1:])

    assert len({replace(staged, stages=stages).fingerprint() for stages in (staged.stages, laxer, ())}) == 3
