"""Which results of a run took the place of an attempt that ended in an error or was skipped."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator

from evalsvc.readers.results.result import CACHED_REPEAT, NO_RESULT, NO_TOKENS, SKIPPED
from runs.results.ledger import Ledger

FREE = frozenset({NO_RESULT, NO_TOKENS, SKIPPED})


def lost_tries(ledger: Ledger) -> dict[int, list[float | None]]:
    """By a counted result's position, what each of the tries before it cost; None where that is not known."""
    errors = Counter(result for result in ledger.uncounted if result.error != CACHED_REPEAT)
    waiting: dict[str, list[tuple[int, float | None]]] = defaultdict(list)  # where its upload begins, and its cost
    counted: dict[str, list[int]] = defaultdict(list)
    lost: dict[int, list[float | None]] = defaultdict(list)
    for upload, open_tasks in _with_open_tasks(ledger):
        for at in upload:
            result = ledger.results[at]
            if result.score is not None:
                counted[result.task].append(at)
                if waiting[result.task]:
                    lost[at].append(waiting[result.task].pop(0)[1])
            # A file may list the tasks of other stages, and those done before, as having no result.
            elif errors[result] and (result.error != NO_RESULT or result.task in open_tasks):
                errors[result] -= 1
                waiting[result.task].append((upload.start, result.cost_usd or (0.0 if result.error in FREE else None)))
    # A file need not list an error before its retry. But an error that came later is that of a slot still empty.
    missing = ledger.missing
    for task, tries in waiting.items():
        for since, cost in tries:
            if retries := [at for at in counted[task] if at >= since or task not in missing]:
                lost[min(reversed(retries), key=lambda at: len(lost[at]))].append(cost)
    return lost


def _with_open_tasks(ledger: Ledger) -> Iterator[tuple[range, Container[str]]]:
    """Each upload, with the tasks that it leaves short of the last stage that the run has entered."""
    counts, stages = Counter[str](), [Counter(stage) for stage in (*ledger.stages, ledger.repetitions)]
    for upload in ledger.uploads:
        results = ledger.results[upload.start : upload.stop]
        counts.update(result.task for result in results if result.score is not None)
        yield upload, next((stage for stage in stages if counts <= stage), stages[-1]) - counts
