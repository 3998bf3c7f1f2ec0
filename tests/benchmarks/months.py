"""A team's month of pull requests, decided by the product's own functions. The agent is drawn from published curves."""

import math
from collections import Counter

import numpy as np
from scipy.special import expit, logit

from planner.method.compare import Arm, Context, Result, compare_arms
from planner.method.compare.confirming import survives_holm, withheld
from planner.method.compare.control import compare_with_control, findings_to_attribute
from planner.method.compare.verdict import confirm_arms
from planner.method.measure import Rules
from planner.method.select.bank import Request
from planner.method.select.selection import select
from tests.planner.method.snapshots import bank_of

REFERENCE_ERROR = 0.028  # of one side, for which the sizes of the changes are stated
COST_SPREAD = 0.3


class World:
    """The default plan, in stages up to one pass, for an agent at `level`."""

    def __init__(self, trials, level):
        bank = bank_of(trials)
        selection = select(bank, Request(method="targeted", level=level, budget_share=1, stages=4))
        self.measure, self.level, self.shares = selection.measure, level, [0, *selection.stage_shares]
        curves = self.measure.response.curves
        self.curves = {task: (curves.intercept[at], curves.steepness[at]) for task, at in curves.places.items()}
        rng = np.random.default_rng(0)
        scores = [[self._score(level + change, rng) for _ in range(400)] for change in (-0.1, 0)]
        self.error = np.std(scores[1]) * 0.1 / (np.mean(scores[1]) - np.mean(scores[0]))
        self.scale = self.error / REFERENCE_ERROR

    def attempt(self, task, level, rng):
        intercept, steepness = self.curves[task]
        passes = rng.random() < expit(intercept + steepness * logit(level))
        return Result(float(passes), math.exp(COST_SPREAD * rng.standard_normal()))

    def _score(self, level, rng):
        slots = self.measure.stages[-1].repetitions.items()
        return self.measure.score({task: [self.attempt(task, level, rng).score for _ in range(n)] for task, n in slots})


class Side:
    """A run of some code, which grows by stage. Its later stages meet the provider as it is by then."""

    def __init__(self, code):
        self.code, self.stage, self.results = code, 0, {}

    def arm(self):
        return Arm(1, {task: list(results) for task, results in self.results.items()})


class Team:
    """With `stays`, it works as `try` does. Otherwise it sets a new baseline at each merge, and runs no control."""

    def __init__(self, world, seed, *, stays):
        self.world, self.rng, self.stays = world, np.random.default_rng(seed), stays
        self.main = self.provider = self.passes = 0.0
        self.baseline, self.rivals, self.moves, self.has_blamed = Side(0.0), [], [], False

    def cover(self, side, stage):
        world = self.world
        had = Counter({task: len(results) for task, results in side.results.items()})
        for task in (Counter(world.measure.stages[stage - 1].repetitions) - had).elements():
            level = world.level + world.scale * (side.code + self.provider)
            side.results.setdefault(task, []).append(world.attempt(task, level, self.rng))
        self.passes += max(0, world.shares[stage] - world.shares[side.stage])
        side.stage = max(side.stage, stage)
        return side.arm()

    def passes_gate(self, change=0.0):
        """A pull request that passes is merged."""
        verdict = self._decide(Side(self.main + change))
        self.has_blamed = verdict.decision == "reject" or verdict.score.finding == "worse"
        if self.has_blamed or verdict.score.suspected_loss:
            return False
        self.main += change
        if verdict.decision == "adopt" or not self.stays:
            self.baseline, self.rivals = Side(self.main), []
        return True

    def _decide(self, candidate):
        measure, control, is_fresh = self.world.measure, Side(self.main), not self.baseline.stage
        for stage in range(1, len(measure.stages) + 1):
            before, after = self.cover(self.baseline, stage), self.cover(candidate, stage)
            verdict = compare_arms(measure, Rules(), before, after, Context())
            if self.stays and not is_fresh and findings_to_attribute(verdict):
                verdict = compare_with_control(measure, Rules(), before, self.cover(control, stage), after, Context())
                if verdict.control.outcome == "moved":
                    if verdict.control.shows_a_loss:
                        self.cover(Side(self.baseline.code), stage)  # This is the recheck, which seeks the cause.
                    self.moves.append(verdict.control.shows_a_loss)
                    self.baseline, self.rivals, is_fresh, control = control, [], True, Side(self.main)
            if verdict.decision != "continue":
                break
        is_doubtful = verdict.decision == "adopt" and not survives_holm(verdict, self.rivals)
        self.rivals.append((verdict.score.evidence.p_value, verdict.cost.p_value))
        if not is_doubtful:
            return verdict
        arms = self.cover(control, stage), self.cover(Side(candidate.code), stage)
        return confirm_arms(measure, Rules(), *arms, Context(), withheld(verdict, "several_candidates"))
