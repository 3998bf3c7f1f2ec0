"""A screen under way: what is to be run next, the early look, and the end."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from evalsvc.contract.screen import MOST_CHANGES, Effect
from evalsvc.refusal import Refusal
from planner.method.common import Floats
from planner.method.measure import Measure
from planner.method.screen.analysis import effects_of, is_ruinous, is_ruinous_by_errors, may_be_ruinous
from planner.method.screen.design import PAIRS_PER_CHANGE, Pair, attempts_of, deal, signs_of
from planner.method.select.listed import seeded_place


@dataclass(slots=True)
class Slot:
    """One run of a pair. It stays open until it has a score, and its cost includes that of its errors."""

    pair: int
    task: str
    tries: int = 0
    score: float = math.nan
    cost_usd: float = 0.0

    @property
    def is_open(self) -> bool:
        return math.isnan(self.score)

    def take(self, score: float | None, cost_usd: float | None) -> None:
        self.tries += 1
        self.cost_usd += cost_usd or (0.0 if score is None else math.nan)
        self.score = math.nan if score is None else score


@dataclass(kw_only=True)
class Progress:
    """The pairs before `start` were set aside with a broken change."""

    measure: Measure
    names: Sequence[str]
    seed: int
    pairs: list[Pair]
    start: int = 0
    step: int = 1
    is_early: bool = True
    broken: list[int] = field(default_factory=list)
    effects: list[Effect] | None = None  # at the end
    slots: list[tuple[Slot, Slot]] = field(default_factory=list)

    @classmethod
    def begin(cls, measure: Measure, names: Sequence[str], repeat: int = 1, seed: int = 0) -> Self:
        pairs = deal(attempts_of(measure, len(names), repeat, seed), range(len(names)), seed)
        return cls(measure=measure, names=names, seed=seed, pairs=pairs)

    def __post_init__(self) -> None:
        self._add_slots()

    @property
    def changes(self) -> list[int]:
        """Those that are still in."""
        return [at for at in range(len(self.names)) if at not in self.broken]

    def slot(self, pair: int, combination: int) -> Slot:
        return self.slots[pair][combination == self.pairs[pair].second]

    def open_slots(self, *, of_all_steps: bool = False) -> dict[int, list[Slot]]:
        """By combination, in a seeded order. Each is followed by its opposite, so that both meet the same provider."""
        found, everything = defaultdict(list), sum(1 << at for at in self.changes)
        for at in self._in_play(of_all_steps) if self.effects is None else ():
            for combination, slot in zip(self.pairs[at][1:3], self.slots[at], strict=True):
                if slot.is_open:
                    found[combination].append(slot)

        def place(combination: int) -> list[bytes]:
            row = min(combination, everything ^ combination)
            return [seeded_place(f"{self.step} {each}", self.seed) for each in (f"row {row}", combination)]

        return {combination: found[combination] for combination in sorted(found, key=place)}

    def advance(self, *, without_the_rest: bool = False) -> None:
        """Goes on as far as the results allow. `without_the_rest` gives up the open slots of this step."""
        tries = [slot.tries for each in self.open_slots().values() for slot in each]
        if self.effects is not None or (0 in tries and not without_the_rest):
            return
        if self.is_early and self._look(is_retried=without_the_rest or 1 not in tries):
            return
        if tries and not without_the_rest:
            return
        if not self.is_early:
            self._finish()
            return
        whole = [self.pairs[at] for at in self.whole_pairs()]
        if not whole or np.linalg.matrix_rank(signs_of(whole, self.changes)) < len(self.changes):
            raise self._too_few(len(whole))  # The same combinations would fail in the next step too.
        self.is_early, self.step = False, self.step + 1
        self.advance()

    def whole_pairs(self) -> list[int]:
        return [at for at in self._in_play(True) if not any(slot.is_open for slot in self.slots[at])]

    def _in_play(self, of_all_steps: bool = False) -> list[int]:
        later = of_all_steps or not self.is_early
        return [at for at in range(self.start, len(self.pairs)) if later or self.pairs[at].is_early]

    def _add_slots(self) -> None:
        new = list(enumerate(self.pairs))[len(self.slots) :]
        self.slots += [(Slot(at, pair.task), Slot(at, pair.task)) for at, pair in new]

    def _columns(self, pairs: Sequence[int], name: str) -> Floats:
        return np.array([[getattr(slot, name) for slot in self.slots[at]] for at in pairs]).reshape(-1, 2)

    def _look(self, *, is_retried: bool) -> bool:
        """Whether it has dropped a change, or asks for more pairs first, which waits until errors are run again."""
        early = self._in_play()
        scores, tries = self._columns(early, "score"), self._columns(early, "tries")
        pairs = [self.pairs[at] for at in early]
        signs = dict(zip(self.changes, signs_of(pairs, self.changes).T, strict=True))
        rows = [pair.first for pair in pairs]
        ruinous = [
            change
            for change, column in signs.items()
            if is_ruinous(column, scores) or is_ruinous_by_errors(column, scores, tries, rows)
        ]
        if ruinous:
            self._drop(ruinous)
            return True
        further = [at for at in self._in_play(True) if not self.pairs[at].is_early][:MOST_CHANGES]  # whole blocks
        if not (further and is_retried and any(may_be_ruinous(column, scores) for column in signs.values())):
            return False
        self.pairs = [pair._replace(is_early=True) if at in further else pair for at, pair in enumerate(self.pairs)]
        self.step += 1
        return True

    def _too_few(self, whole: int) -> Refusal:
        detail = f"The {whole} pairs that are whole cannot tell the changes apart. Leave out the changes that fail."
        return Refusal.conflict("too_few_pairs", detail)

    def _drop(self, ruinous: Sequence[int]) -> None:
        """The rest is dealt anew. Tasks that were set aside come back only to make up half of the pairs."""
        current = self.pairs[self.start :]
        self.broken, self.start, self.step = [*self.broken, *ruinous], len(self.pairs), self.step + 1
        if not self.changes:
            self.effects = self._with_the_broken([])
            return
        fewest = max(PAIRS_PER_CHANGE * len(self.changes), len(current) // 2)
        lacking = max(0, fewest - sum(not pair.is_early for pair in current))
        again = [at for at, pair in enumerate(current) if pair.is_early][:lacking]
        attempts = [pair.task for at, pair in enumerate(current) if not pair.is_early or at in again]
        self.pairs = [*self.pairs, *deal(attempts, self.changes, self.seed)]
        self._add_slots()

    def _finish(self) -> None:
        whole = self.whole_pairs()
        pairs, names = [self.pairs[at] for at in whole], [self.names[at] for at in self.changes]
        outcomes = self._columns(whole, "score"), self._columns(whole, "cost_usd")
        effects = effects_of(
            self.measure, names, [pair.task for pair in pairs], signs_of(pairs, self.changes), *outcomes
        )
        if effects is None:
            raise self._too_few(len(whole))
        self.effects = self._with_the_broken(effects)

    def _with_the_broken(self, effects: Sequence[Effect]) -> list[Effect]:
        found = {each.name: each for each in effects}
        return [found.get(name) or Effect(name=name, finding="broken") for name in self.names]
