"""Whether two sets of results measure the same thing."""

from collections import defaultdict
from collections.abc import Iterable

from evalsvc.contract.result import Result

TESTS = "share of tests"
REWARD = "reward"


def scoring_of(result: Result) -> str | None:
    """None where nothing is known: a plain `score`, or a zero that holds on any scoring, such as an empty patch's."""
    if result.score is None:
        return None
    return result.scoring or (TESTS if result.total else REWARD if result.reward_only else None)


def scorings_by_task(results: Iterable[Result]) -> dict[str, set[str]]:
    by_task = defaultdict(set)
    for result in results:
        if scoring := scoring_of(result):
            by_task[result.task].add(scoring)
    return dict(by_task)


def scored_differently(first: Iterable[Result], second: Iterable[Result]) -> dict[str, tuple[list[str], list[str]]]:
    """The tasks whose scorings are known on both sides and differ, with each side's."""
    ours, theirs = scorings_by_task(first), scorings_by_task(second)
    differing = (task for task in ours if task in theirs and ours[task] != theirs[task])
    return {task: (sorted(ours[task]), sorted(theirs[task])) for task in differing}
