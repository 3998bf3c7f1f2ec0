"""Replays plans in stages, look by look, by the rule of a real comparison in which cost is not cheaper."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from planner.method.backtest.arms import Arms
from planner.method.backtest.plans import FoldPlanner
from planner.method.backtest.request import STAGED_CAP, Method
from planner.method.backtest.scenario import BREAKAGE, MARGIN, Scenario
from planner.method.backtest.summary import BreakageTally, Ratio
from planner.method.backtest.verdicts import Comparisons, Flags
from planner.method.common import Floats, Integers
from planner.method.compare.staging import stage_rule
from planner.method.measure import Measure
from planner.method.stages import STAGES, Stage

PAIR_SIMULATIONS = 40  # false positives are rare, so no change keeps all of its own
MOST_PLANS = 2  # for one configuration or pair; plans of a whole pass differ little


@dataclass(frozen=True, eq=False)
class Looks:
    """How each simulated comparison of one plan went."""

    stop: Integers  # the stage at which it stopped, counted from 0
    sign: Floats  # of a significant difference there, or 0
    eventual_sign: Floats  # likewise, for a team that goes on after a futile look
    still_open: Flags  # a row for each stage: that team has come so far

    @classmethod
    def of(cls, stages: Sequence[Stage], replays: Sequence[Comparisons]) -> "Looks":
        signs, stops = [], []
        for stage, replay in zip(stages, replays, strict=True):
            rule, p_values = stage_rule(stages, stage.number), replay.p_values("exact")
            signs.append((p_values <= rule.score.alpha) * np.sign(replay.difference))
            stops.append([rule.decide("inconclusive", p, "unresolved")[0] != "continue" for p in p_values.tolist()])
        sign, stop, each = np.array(signs), np.argmax(stops, axis=0), np.arange(len(signs[0]))
        still_open = np.abs(sign).cumsum(axis=0) == np.abs(sign)
        return cls(stop, sign[stop, each], (sign * still_open).sum(axis=0), still_open)

    def reassured(self, stages: Sequence[Stage], replays: Sequence[Comparisons]) -> Flags:
        """That team saw `better` or `no_worse` at some look, where a saving would have been adopted."""
        found = [
            replay.reassures("exact", replay.p_values("exact"), MARGIN, stage_rule(stages, stage.number).score)
            for stage, replay in zip(stages, replays, strict=True)
        ]
        return np.asarray((self.still_open & found).any(axis=0))


@dataclass
class StagedTally:
    power: Ratio = field(default_factory=Ratio)
    spend: Ratio = field(default_factory=Ratio)
    spend_unchanged: Ratio = field(default_factory=Ratio)
    false_positives: Ratio = field(default_factory=Ratio)
    wrong_signs: Ratio = field(default_factory=Ratio)
    false_no_worse: Ratio = field(default_factory=Ratio)
    breakage: BreakageTally = field(default_factory=BreakageTally)


def replay_in_stages(tally: StagedTally, model: int, method: Method, buyer: FoldPlanner, scenario: Scenario) -> None:
    if scenario.unchanged and scenario.fold.min_runs < 2:
        return
    if not scenario.unchanged:
        fewer = min(scenario.effort.simulations, PAIR_SIMULATIONS)
        scenario = replace(scenario, effort=replace(scenario.effort, simulations=fewer))
    (measures,) = buyer.selected(scenario.baseline.cells, scenario.requests(method, STAGES)[:MOST_PLANS], [STAGED_CAP])
    measures = [scenario.with_curves(method, each) for each in measures]
    if measures and (broken := scenario.broken_arms(method, scenario.most_attempts)):
        _record_breakage(tally.breakage, model, scenario, measures, broken)
    arms, looks, spent, reassured = scenario.arms(method, scenario.most_attempts), [], [], []
    for number, measure in enumerate(measures):
        stages = measure.stages
        replays = _at_each_stage(scenario, measures, number, arms)
        looks.append(Looks.of(stages, replays))
        spent.append(np.array([scenario.candidate.passes_for(stage.repetitions) for stage in stages])[looks[-1].stop])
        if scenario.is_real_loss:
            reassured.append(looks[-1].reassured(stages, replays))
    if reassured:
        tally.false_no_worse.add(model, _mean(reassured))
    if looks:
        _record(tally, model, scenario, looks, _mean(spent))


def _at_each_stage(scenario: Scenario, measures: Sequence[Measure], number: int, arms: Arms) -> list[Comparisons]:
    measure = measures[number]
    return [scenario.replay(measure.at_stage(stage.number), arms, number, measures) for stage in measure.stages]


def _record_breakage(
    tally: BreakageTally, model: int, scenario: Scenario, measures: Sequence[Measure], arms: Arms
) -> None:
    """The size is that of the mean stage, since the one at which a comparison stops tends to overstate it."""
    found, reassured, differences = [], [], []
    for number, measure in enumerate(measures):
        replays = _at_each_stage(scenario, measures, number, arms)
        looks = Looks.of(measure.stages, replays)
        found.append(looks.sign < 0)
        reassured.append(looks.reassured(measure.stages, replays))
        differences += [replay.difference for replay in replays]
    tally.found.add(model, _mean(found))
    tally.no_worse.add(model, _mean(reassured))
    tally.size.add(model, -_mean(differences), per=BREAKAGE)


def _record(tally: StagedTally, model: int, scenario: Scenario, looks: Sequence[Looks], spend: float) -> None:
    if scenario.unchanged:
        tally.false_positives.add(model, _mean([each.eventual_sign != 0 for each in looks]))
        tally.spend_unchanged.add(model, spend)
        return
    tally.spend.add(model, spend)
    tally.power.add(model, _mean([each.sign * scenario.truth > 0 for each in looks]))
    tally.wrong_signs.add(model, _mean([each.eventual_sign * scenario.truth < 0 for each in looks]))


def _mean(parts: Sequence[Floats | Flags]) -> float:
    return float(np.concatenate(parts).mean())
