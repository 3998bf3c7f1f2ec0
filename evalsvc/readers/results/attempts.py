"""The one rule for what an attempt is, in any format.

One name in two benchmarks is two tasks. A retry, a resumed row or a critic's pass replaces an attempt, and is no
repetition. What it replaced stays as an error, so that trying until a task passes cannot go unseen.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, partial
from itertools import pairwise

from evalsvc.contract.result import Result
from evalsvc.readers.results.freshness import uncounted
from evalsvc.readers.results.result import REPLACED
from evalsvc.readers.tables.column_hints import words
from evalsvc.readers.tables.columns import FILE, FOLDER, PREFIX, places_of
from evalsvc.readers.tables.row_filter import ANY, FIRST, LAST, TRIES, flag
from evalsvc.refusal import Refusal, listing

LONGEST_PAUSE = timedelta(days=3)  # between the repetitions in one file; a weekend is shorter
BY_CHANCE = 0.01

_EARLIER = re.compile(r"(?<![a-z])(critic_attempt|backup|bak|old|previous|partial|checkpoint)(?![a-z])")
_LATER = re.compile(r"(?<![a-z])(retry|retries|retried|re_?runs?|resumed?|redo|refill)(?![a-z])")
_NUMBERED = re.compile(r"(q|question|task|problem|item|sample|example|case|doc|test|id)[ _-]?\d+", re.IGNORECASE)
_SERIAL = re.compile(r"\b(?=[a-f]*\d)[0-9a-f]{4,}\b|\d+|\b[a-z]\b|[\W_]+")


@dataclass(frozen=True, slots=True)
class Attempt:
    result: Result
    conditions: Mapping[str, str]
    source: str | None  # its file, log or job; None where a column says that it is a repetition


def replaced(result: Result, number: int) -> Result:
    """The number keeps the tries at one trial from passing for copies of each other."""
    identity = result.trial or result.repetition
    trial = None if identity is None else f"{str(identity)[:100]}, try {number}"
    return replace(uncounted(result, REPLACED), trial=trial, repetition=None)


def told_apart(attempts: Sequence[Attempt]) -> list[Attempt]:
    """For attempts that are all their own, though they share the name of a trial or the number of a repetition."""
    seen: Counter[tuple[object, ...]] = Counter()
    distinct = []
    for attempt in attempts:
        r = attempt.result
        seen[identity := (r.task, r.trial, r.repetition)] += r.is_identified and not r.id and r.score is not None
        if seen[identity] > 1 and r.score is not None:
            name = f"{str(r.trial or r.repetition)[:100]}, attempt {seen[identity]}"
            attempt = replace(attempt, result=replace(r, trial=name, repetition=None))
        distinct.append(attempt)
    return distinct


def is_a_critics_pass(member: str) -> bool:
    """OpenHands writes a file for each pass beside the file of the final ones."""
    return bool(re.search(r"critic_attempt_\d+\.jsonl", member))


def retried_note(tasks: Iterable[str]) -> list[tuple[str, str]]:
    detail = f"The last try counts, and the earlier ones are the error {REPLACED}"
    return [("retried", f"{detail}: {listing(names)}.")] if (names := list(dict.fromkeys(tasks))) else []


def refuse_namesakes(tasks: Iterable[tuple[str, str, Hashable]], where: Mapping[str, str]) -> None:
    """Takes each task with its file and a digest of its text, or None.

    Many benchmarks number their tasks. `run1.csv` and `run2.csv` repeat one, but `sums.csv` and `riddles.csv` do not.
    """
    listed = list(tasks) if where.get(FILE) != ANY else []
    names: dict[str, set[str]] = defaultdict(set)
    first: dict[str, tuple[str, Hashable]] = {}
    for task, member, content in listed:
        names[member].add(task)
        first.setdefault(task, (member, content))
    may_repeat = cache(partial(_may_repeat, names))
    for task, member, content in listed:
        other, its_content = first[task]
        if other == member or (content == its_content if content and its_content else may_repeat(member, other)):
            continue
        place = FILE if places_of(member)[FILE] != places_of(other)[FILE] else FOLDER
        detail = (
            f"{other} and {member} both have a task {task}, but seem to hold different benchmarks. To keep them apart,"
            f" put the {place}'s name before each task's ({flag('column', PREFIX, place)})."
            f" If they do repeat the same tasks, say so with {flag('where', FILE, ANY)}."
        )
        raise Refusal.impossible("several_conditions", detail, column=FILE, values=[other, member])


def _may_repeat(names: Mapping[str, set[str]], *members: str) -> bool:
    """A second run has the first one's tasks, or a part of them."""
    paths = [re.sub(r"(\.[a-z]+)+$", "", member.lower()).replace("_", " ") for member in members]
    if len(set(map(_standing, members))) > 1 or len({_SERIAL.sub("", path) for path in paths}) == 1:
        return True
    fewer, more = sorted((names[member] for member in members), key=len)
    is_numbered = all(map(str.isdigit, fewer)) or (fewer != more and all(map(_NUMBERED.fullmatch, fewer)))
    return fewer <= more and not is_numbered


class Tries:
    """Settles which of an upload's graded attempts count."""

    def __init__(self, attempts: Sequence[Attempt], where: Mapping[str, str]) -> None:
        self._attempts = dict(enumerate(attempts))
        self._choice = where.get(TRIES)
        self._sizes = Counter(attempt.source for attempt in attempts)
        self._retried: list[str] = []
        self._dropped = 0

    def settled(self) -> tuple[list[Attempt], list[tuple[str, str]]]:
        if self._choice != ANY:
            self._replace_resumed()
            self._choose_among_tries()
        dropped = [("retries_dropped", f"Results that `where` ruled out as other tries: {self._dropped}.")]
        return list(self._attempts.values()), retried_note(self._retried) + dropped * bool(self._dropped)

    def _groups(self, *, by_trial: bool) -> list[list[int]]:
        groups = defaultdict(list)
        for at, attempt in self._attempts.items():
            r = attempt.result
            if (
                r.score is not None
                and attempt.source is not None
                and (not by_trial or r.trial or r.repetition is not None)
            ):
                trial = (attempt.source, r.trial) if by_trial else None
                groups[r.task, r.repetition, r.agent, r.model, trial, *attempt.conditions.values()].append(at)
        return [self._in_order(group) if len(group) > 1 else group for group in groups.values()]

    def _in_order(self, group: list[int]) -> list[int]:
        """Where neither the files' names nor the times tell, a retry's file is the smaller."""
        is_timed = all(self._attempts[at].result.finished_at for at in group)

        def order(at: int) -> tuple[object, ...]:
            source, time = self._attempts[at].source, self._attempts[at].result.finished_at
            return _standing(source or ""), is_timed and time, -self._sizes[source], at

        return sorted(group, key=order)

    def _replace_resumed(self) -> None:
        """One file has the same repetition of a task twice."""
        for group in self._groups(by_trial=True):
            self._keep([[at] for at in group], FIRST if self._choice == FIRST else LAST)

    def _choose_among_tries(self) -> None:
        groups = [group for group in self._groups(by_trial=False) if not self._are_repetitions(group)]
        if not (repeated := [group for group in groups if len(group) > 1]):
            return
        sources = {self._attempts[at].source or "" for group in repeated for at in group[:-1]}
        if self._choice in (FIRST, LAST) or all(map(is_a_critics_pass, sources)):
            # An older run that passed as well as failed was not retried. It was only left in the file.
            older = [at for group in repeated if self._pauses(group) for at in group[:-1]]
            is_another_run = any(self._attempts[at].result.score == 1 for at in older)
            for group in repeated:
                self._keep(self._rounds(group), self._choice or LAST, drop=is_another_run)
        elif why := self._sign_of_retries(groups):
            first, last, every = (flag("where", TRIES, choice) for choice in (FIRST, LAST, ANY))
            detail = (
                f"{why}, and a retry is not a fresh repetition. Say which try counts, with {last} or {first}."
                f" If each is an attempt of its own, say so with {every}."
            )
            raise Refusal.impossible("retried_attempts", detail, column=TRIES, values=[FIRST, LAST])

    def _are_repetitions(self, group: list[int]) -> bool:
        """A file or job that names two attempts at a task has made both on purpose."""
        sources = [self._attempts[at].source for at in group if self._attempts[at].result.is_identified]
        return len(set(sources)) < len(sources)

    def _sign_of_retries(self, groups: list[list[int]]) -> str | None:
        """A task that has an error is left out, since a further attempt may only fill its slot."""
        failed = {attempt.result.task for attempt in self._attempts.values() if attempt.result.score is None}
        groups = [group for group in groups if self._attempts[group[0]].result.task not in failed]
        repeated = [group for group in groups if len(group) > 1]
        for group in repeated:
            first, last = self._attempts[group[0]], self._attempts[group[-1]]
            is_a_whole_new_run = len(repeated) == len(groups) and first.result.id and last.result.id
            if _standing(first.source or "") != _standing(last.source or "") and not is_a_whole_new_run:
                return f"By its name, {last.source} tries tasks of {first.source} again"
            is_one_trial = first.result.is_identified and first.result.trial == last.result.trial
            if is_one_trial and not (first.result.id or last.result.id) and first.result.score != last.result.score:
                return f"{first.source} and {last.source} give one attempt at {first.result.task} different scores"
            if self._pauses(group):
                days = f"{first.result.finished_at:.10} and of {last.result.finished_at:.10}"
                return (
                    f"{first.source} has {first.result.task} of {days}, as when a run is added to an older one's file"
                )
        is_one_file = len({self._attempts[at].source for group in groups for at in group}) == 1
        passes = [[self._attempts[at].result.score == 1 for at in group] for group in groups]
        if repeated and _stop_at_a_pass(passes, fewest=2 if is_one_file else 1):
            return "Only tasks that failed were tried again"
        if is_one_file and _starts_over(groups):
            return "The file starts over after its first tasks, as when a run is resumed"
        return None

    def _pauses(self, group: list[int]) -> list[int]:
        """The attempts that one file has long after the one before."""
        later = []
        for before, after in pairwise(group):
            pair = self._attempts[before], self._attempts[after]
            times = [datetime.fromisoformat(time) for each in pair if (time := each.result.finished_at)]
            if pair[0].source == pair[1].source and times and times[-1] - times[0] > LONGEST_PAUSE:
                later.append(after)
        return later

    def _rounds(self, group: list[int]) -> list[list[int]]:
        """The repetitions of one file or one day stay together, unless they are all that there is."""
        rounds, pauses = [group[:1]], self._pauses(group)
        for before, at in pairwise(group):
            if at in pauses or self._attempts[at].source != self._attempts[before].source:
                rounds.append([])
            rounds[-1].append(at)
        return rounds if len(rounds) > 1 else [[at] for at in group]

    def _keep(self, rounds: list[list[int]], choice: str, *, drop: bool = False) -> None:
        kept = self._attempts[rounds.pop(0 if choice == FIRST else -1)[0]]
        others = [at for each in rounds for at in each]
        for number, at in enumerate(others, 1):
            attempt = self._attempts[at]
            is_the_final_ones_copy = (
                at == others[-1] and attempt.result == kept.result and not _standing(kept.source or "")
            )
            if is_the_final_ones_copy and is_a_critics_pass(attempt.source or ""):
                del self._attempts[at]
            elif drop or choice == FIRST or (attempt.result.id and attempt.result.id == kept.result.id):
                del self._attempts[at]
                self._dropped += 1
            else:
                self._attempts[at] = replace(attempt, result=replaced(attempt.result, number))
                self._retried.append(attempt.result.task)


def _standing(source: str) -> int:
    """Below 0 for a file whose name says that it came earlier, and above for a later one."""
    name = words(source[-200:])
    return len(_LATER.findall(name)) - len(_EARLIER.findall(name))


def _stop_at_a_pass(passes: list[list[bool]], fewest: int) -> bool:
    """Repetitions go on after a pass. Where no further try passed, it makes no difference to the score.

    `fewest` tasks must have stopped, and as many gone on.
    """
    most, retried = max(map(len, passes)), [each for each in passes if len(each) > 1]
    stopped = [each for each in passes if len(each) < most]
    if min(len(stopped), len(retried)) < fewest or any(any(each[:-1]) for each in retried):
        return False
    chance = (1 - sum(each[0] for each in passes) / len(passes)) ** sum(len(each) - 1 for each in retried)
    return any(map(any, retried)) and (all(map(any, stopped)) or chance < BY_CHANCE)


def _starts_over(groups: list[list[int]]) -> bool:
    """Whether the rows run as a, b, a, b, c. Each group holds the positions of one task's rows."""
    tasks = [task for _, task in sorted((at, task) for task, group in enumerate(groups) for at in group)]
    begun = len(tasks) - len(groups)
    return 1 < begun < len(groups) and tasks[:begun] == tasks[begun : 2 * begun] and len(set(tasks[:begun])) == begun
