"""Which results of a run took the place of an attempt that ended in an error or was skipped."""

from collections import Counter, defaultdict

from runs.formats.result import CACHED_REPEAT, NO_RESULT, NO_TOKENS, SKIPPED
from runs.ledger import Ledger

FREE = frozenset({NO_RESULT, NO_TOKENS, SKIPPED})


def lost_tries(ledger: Ledger) -> dict[int, list[float | None]]:
    """By a counted result's position, what each of the tries before it cost; None where that is not known."""
    # A file of one stage may list the tasks of all the others as having no result.
    no_tries = {CACHED_REPEAT, NO_RESULT} if ledger.stages else {CACHED_REPEAT}
    errors = Counter(result for result in ledger.uncounted if result.error not in no_tries)
    waiting: dict[str, list[float | None]] = defaultdict(list)
    counted: dict[str, list[int]] = defaultdict(list)
    lost: dict[int, list[float | None]] = defaultdict(list)
    for at, result in enumerate(ledger.results):
        if result.score is not None:
            counted[result.task].append(at)
            if waiting[result.task]:
                lost[at].append(waiting[result.task].pop(0))
        elif errors[result]:
            errors[result] -= 1
            waiting[result.task].append(result.cost_usd or (0.0 if result.error in FREE else None))
    for task, costs in waiting.items():  # A file need not list an error before its retry.
        for cost in costs if counted[task] else ():
            lost[min(reversed(counted[task]), key=lambda at: len(lost[at]))].append(cost)
    return lost
