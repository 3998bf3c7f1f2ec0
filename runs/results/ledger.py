"""A run's results: which are counted, which slots are empty, and what a new submission may add."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from shlex import quote
from typing import Any

from evalsvc.contract.notice import Notice
from evalsvc.contract.result import Result
from evalsvc.contract.task_names import name_among
from evalsvc.readers.results import copies
from evalsvc.readers.results.freshness import uncounted
from evalsvc.readers.results.result import CACHED_REPEAT, NO_RESULT, NO_TOKENS
from evalsvc.refusal import Refusal, listing, near_spellings
from planner.method.common import TOLERANCE
from planner.rates import counts_tokens

IDENTITIES = ("id", "repetition", "trial")  # the strongest first
COMPARED = ("task", "score", "total", "cost_usd", "checksum", "broken")  # where both results give them
NO_ATTEMPTS = frozenset({NO_TOKENS, CACHED_REPEAT})  # The agent did nothing that could count as a zero.


@dataclass
class Addition:
    """What a submission changed."""

    results: list[Result] = field(default_factory=list)
    late_costs: list[tuple[int, float]] = field(default_factory=list)
    rate_costs: list[tuple[int, float]] = field(default_factory=list)
    notes: list[Notice] = field(default_factory=list)


class Ledger:
    def __init__(self, repetitions: Mapping[str, int], stages: Sequence[Mapping[str, int]] = ()) -> None:
        self.repetitions = repetitions
        self.stages = stages  # the repetitions of each
        self.results: list[Result] = []
        self.uploads: list[range] = []  # the positions in `results` of each stored submission
        self.priced_by_rate: set[int] = set()  # positions in `results`
        self._counted_at: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        self._identified_errors: set[Result] = set()

    def replay(
        self, results: Sequence[Result], late_costs: Iterable[Sequence[Any]], rate_costs: Iterable[Sequence[Any]] = ()
    ) -> None:
        """Takes a stored submission as it is: what was accepted once is never judged again."""
        self.uploads.append(range(len(self.results), len(self.results) + len(results)))
        for result in results:
            self._append(result)
        for at, cost in late_costs:
            self._set_cost(at, cost)
        for at, cost in rate_costs:
            self._set_cost(at, cost, by_rate=True)

    @property
    def counted(self) -> dict[str, list[Result]]:
        return counted_by_task(self.results)

    @property
    def scale(self) -> str:
        """The one that was stated for the counted results."""
        return next((result.scale or "" for result in self.results if result.score is not None), "")

    @property
    def scores(self) -> dict[str, list[float]]:
        return scores_by_task(self.results)

    @property
    def uncounted(self) -> list[Result]:
        """The errors, but for those that were later sent again to count."""
        counted = Counter(
            replace(r, score=None) for r in self.results if r.error and r.score == (r.withheld_score or 0.0)
        )
        errors = Counter(r for r in self.results if r.score is None and ("id", r.id) not in self._counted_at)
        return list((errors - counted).elements())

    @property
    def missing(self) -> dict[str, int]:
        counted = self.counted
        slots = {task: wanted - len(counted.get(task, ())) for task, wanted in self.repetitions.items()}
        return {task: empty for task, empty in slots.items() if empty > 0}

    def add(self, results: Sequence[Result], *, errors_as_zero: Collection[str], ignore_other_tasks: bool) -> Addition:
        """After a refusal, the ledger must be thrown away."""
        addition, repeats = Addition(), 0
        zeros = set(errors_as_zero) - NO_ATTEMPTS
        results = [
            replace(r, score=r.withheld_score or 0.0) if r.score is None and r.error in zeros else r
            for r in self._in_plan(results, ignore_other_tasks, addition.notes)
        ]
        self._refuse_another_scale(results)
        resent = self._resent(results)
        for position, result in enumerate(results):
            at = resent[position] if position in resent else self._counted_twin(result)
            if at is None and result not in self._identified_errors:
                self._append(result)
                addition.results.append(result)
            elif at is not None and (cost := self._late_cost(self._as_sent(at), result)):
                self._set_cost(at, cost)
                addition.late_costs.append((at, cost))
            else:
                repeats += 1
        self._count_copies_once(addition)
        self._refuse_surplus()
        if repeats:
            addition.notes.append(Notice("repeats_dropped", f"Results that were sent again and count once: {repeats}."))
        return addition

    def price(self, cost_of: Callable[[Result], float | None]) -> list[tuple[int, float]]:
        """Gives a cost from a rate to the results that have none. Returns their positions and costs."""
        costs = [(at, cost) for at, r in enumerate(self.results) if r.cost_usd is None and (cost := cost_of(r))]
        for at, cost in costs:
            self._set_cost(at, cost, by_rate=True)
        return costs

    def _set_cost(self, at: int, cost: float, *, by_rate: bool = False) -> None:
        self.results[at] = replace(self.results[at], cost_usd=cost)
        (self.priced_by_rate.add if by_rate else self.priced_by_rate.discard)(at)

    def _as_sent(self, at: int) -> Result:
        """Without a cost from a rate, which a real one may replace."""
        return replace(self.results[at], cost_usd=None) if at in self.priced_by_rate else self.results[at]

    def _append(self, result: Result) -> None:
        keys = list(_keys(result))
        if result.score is not None:
            for key in keys:
                self._counted_at[key].append(len(self.results))
        elif keys:
            self._identified_errors.add(result)
        self.results.append(result)

    def _in_plan(self, results: Sequence[Result], ignore_others: bool, notes: list[Notice]) -> list[Result]:
        kept, others = [], Counter[str]()
        renamed: dict[str, str] = {}
        for result in results:
            name = name_among(result.task, self.repetitions, result.aliases)
            if name == result.task and name in self.repetitions and not result.aliases:
                kept.append(result)
            elif name in self.repetitions:
                if name != result.task and renamed.setdefault(name, result.task) != result.task:
                    raise _namesakes(name, renamed[name], result.task)
                kept.append(replace(result, task=name, aliases=None))
            elif result.error != NO_RESULT:  # a harness may list its whole data set, of which only the plan was run
                others[result.task] += 1
        if others and not (ignore_others and kept):
            raise self._not_in_plan(sorted(others), some_are=bool(kept))
        if others:
            detail = f"{others.total()} results of tasks outside the plan were ignored: {listing(sorted(others))}."
            notes.append(Notice("other_tasks_ignored", detail))
        return kept

    def _refuse_another_scale(self, results: Sequence[Result]) -> None:
        scales = list(dict.fromkeys(r.scale for r in (*self.results, *results) if r.score is not None))
        if len(scales) > 1:
            way_out = f"with --scale {quote(scales[0])}" if scales[0] else "with no --scale"
            detail = (
                f"The results of one run have one scale, and these have {scales[1] or 'none'}. Send them {way_out}."
            )
            raise Refusal.conflict("scored_differently", detail, scales=[scale or "" for scale in scales])

    def _not_in_plan(self, tasks: list[str], *, some_are: bool) -> Refusal:
        near = {task: near_spellings(task.rpartition("/")[2], self.repetitions) for task in tasks[:10]}
        named = [f"{task} (did you mean {near[task][0]}?)" if near.get(task) else task for task in tasks]
        way_out = "Correct the names, or set ignore_other_tasks." if some_are else "No result is; is it the right plan?"
        detail = f"These tasks are not in the plan: {listing(named)}. {way_out}"
        return Refusal.impossible("task_not_in_plan", detail, tasks=tasks, near_spellings=near)

    def _resent(self, results: Sequence[Result]) -> dict[int, int]:
        """Positions in `results` → in the ledger, for results without an identity that the run already has.

        They come again in a completed copy of their table, or for their costs in a task that has no empty slot.
        """
        if not self.results:
            return {}
        anonymous = [at for at, known in enumerate(self.results) if not any(_keys(known))]
        twins = self._twins(results, anonymous)
        if self._completes_a_table(results, twins, anonymous):
            return twins
        if not self._repeats_a_stage(results, twins):
            missing = self.missing
            twins = self._twins(results, [at for at in anonymous if self.results[at].task not in missing])
        brings_costs = any(results[new].cost_usd != self._as_sent(old).cost_usd for new, old in twins.items())
        unpriced = (self.results[at] for at in twins.values() if self.results[at].cost_usd is None)
        seeks_a_rate = len(twins) == len(results) and any(counts_tokens(result.metrics or {}) for result in unpriced)
        return twins if brings_costs or seeks_a_rate else {}

    def _repeats_a_stage(self, results: Sequence[Result], twins: Mapping[int, int]) -> bool:
        """The slots of later stages are empty by design, so room in them does not make a result a further attempt."""
        if not self.stages or len(twins) < len(results):
            return False
        if any(results[new].metrics not in (None, self.results[old].metrics) for new, old in twins.items()):
            return False
        together = Counter(result.task for result in (*self.results, *results) if result.score is not None)
        return together not in map(Counter, self.stages)

    def _twins(self, results: Sequence[Result], positions: Iterable[int]) -> dict[int, int]:
        """Pairs each result with one at those positions that has its outcome, and its cost or none."""
        twins: dict[int, int] = {}
        known: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        for at in positions:
            sent = self._as_sent(at)
            known[sent.task, sent.score, sent.error, sent.cost_usd].append(at)
        for is_priced_alike in (True, False):  # the priced ones first, lest they give their cost to another
            for position, result in enumerate(results):
                key = (result.task, result.score, result.error, result.cost_usd if is_priced_alike else None)
                if position not in twins and known.get(key):
                    twins[position] = known[key].pop()
        return twins

    def _completes_a_table(self, results: Sequence[Result], twins: Mapping[int, int], anonymous: Sequence[int]) -> bool:
        """Whether `results` hold all that was sent without an identity, and more, and cannot be further attempts."""
        earlier = {at for at in anonymous if self.results[at].score is not None}
        if not earlier or not earlier <= set(twins.values()) or len(twins) == len(results):
            return False
        room, arriving = self.missing, Counter(result.task for result in results if result.score is not None)
        if any(count > room.get(task, 0) for task, count in arriving.items()):
            return True
        return copies.is_sent_again([self.results[at] for at in earlier], results)

    def _count_copies_once(self, addition: Addition) -> None:
        """A copy is kept as an error, so its slot stays empty."""
        first = len(self.results) - len(addition.results)
        if first and copies.is_sent_again(addition.results, self.results[:first]):
            detail = "The run already has these results, down to what they used: one file, sent twice."
            raise Refusal.conflict("same_run", f"{detail} Send the results of another attempt.")
        for at in copies.copies_in(self.results):
            if at >= first:
                for key in _keys(self.results[at]):
                    self._counted_at[key].remove(at)
                    if not self._counted_at[key]:
                        del self._counted_at[key]
                copy = replace(uncounted(self.results[at], CACHED_REPEAT), cost_usd=None, metrics=None)
                self.results[at] = addition.results[at - first] = copy

    def _counted_twin(self, result: Result) -> int | None:
        """Where the same attempt is already counted. The strongest identity that both results have decides."""
        for key in _keys(result):
            if result.score is None and key[0] != "id":
                break  # an error and its retry share a repetition, in either order
            for at in self._counted_at.get(key, ()):
                other = self.results[at]
                deciding = next(
                    name for name in IDENTITIES if None not in (getattr(result, name), getattr(other, name))
                )
                if deciding == key[0]:
                    return at
        return None

    @staticmethod
    def _late_cost(counted: Result, again: Result) -> float | None:
        if counted.score is None:  # an error that came again with the rest of its file
            return None
        for name in COMPARED:
            first, second = getattr(counted, name), getattr(again, name)
            if (name == "score" and second is None) or not _agree(first, second):
                which, value = next(((key[0], key[-1]) for key in _keys(again)), ("score", again.score))
                detail = (
                    f"The result of {counted.task} with the {which} {value} is already counted with the {name} "
                    f"{first}, and now comes with {second}. A counted result never changes: submit a new run."
                )
                raise Refusal.conflict("result_conflict", detail, task=counted.task, field=name)
        return again.cost_usd if counted.cost_usd is None else None

    def _refuse_surplus(self) -> None:
        surplus = {
            task: len(results) for task, results in self.counted.items() if len(results) > self.repetitions[task]
        }
        if surplus:
            named = listing(f"{task} has {count} for {self.repetitions[task]}" for task, count in surplus.items())
            detail = (
                f"More counted results than the plan has repetitions: {named}. Submit further attempts as another "
                "run. To send a result again, give it its `id` or `repetition`."
            )
            raise Refusal.impossible("too_many_results", detail, tasks=surplus)


def _namesakes(name: str, *tasks: str) -> Refusal:
    detail = (
        f"{' and '.join(tasks)} would both count as the plan's task {name}, and they are no repetitions. "
        "Send only one of them, or make a plan that has their whole names (--tasks-from)."
    )
    return Refusal.impossible("task_not_in_plan", detail, tasks=sorted(tasks), near_spellings={})


def counted_by_task(results: Iterable[Result]) -> dict[str, list[Result]]:
    by_task = defaultdict(list)
    for result in results:
        if result.score is not None:
            by_task[result.task].append(result)
    return dict(by_task)


def scores_by_task(results: Iterable[Result]) -> dict[str, list[float]]:
    return {task: [r.score for r in own if r.score is not None] for task, own in counted_by_task(results).items()}


def _keys(result: Result) -> Iterator[tuple[Any, ...]]:
    if result.id is not None:
        yield "id", result.id
    if result.repetition is not None:
        yield "repetition", result.task, result.repetition
    if result.trial is not None:
        yield "trial", result.task, result.trial


def _agree(first: Any, second: Any) -> bool:
    if first is None or second is None:
        return True
    return math.isclose(first, second, abs_tol=TOLERANCE) if isinstance(first, float) else first == second
