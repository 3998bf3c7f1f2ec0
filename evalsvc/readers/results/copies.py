"""Tells copies of an attempt from fresh attempts that merely agree.

Scores can be equal by chance, so they never decide. What an attempt used, and when it ran, give a copy away.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from evalsvc.contract.result import Result

TELLING_VALUES = 3  # Fewer different values could be a flat price.
TELLING_SECONDS = 1
TELLING_OUTPUT_TOKENS = 50  # Shorter answers often have the same length.
TELLING_PASSES = 20  # Fewer passes and failures often agree throughout.
LEAST_SHARE_OF_REPEATS = 0.25
BEYOND_CHANCE = 10  # times as many equal results as chance explains


def usage_of(result: Result) -> Hashable | None:
    """Its tokens, or else its cost or its seconds; None where a fresh attempt could well use the same."""
    metrics = result.metrics or {}
    if output := metrics.get("output_tokens"):
        return (metrics.get("input_tokens"), output) if output >= TELLING_OUTPUT_TOKENS else None
    seconds = metrics.get("duration_s", 0)
    return result.cost_usd or (seconds if seconds > TELLING_SECONDS else None)


def copies_in(results: Sequence[Result]) -> list[int]:
    """The positions of counted results that repeat an earlier one's task, score and usage, as a cache's do.

    They add no evidence, whatever their ids and dates. A few among many are put down to chance.
    """
    alike: dict[tuple[str, Hashable, float], list[int]] = defaultdict(list)
    for at, result in enumerate(results):
        if result.score is not None and (usage := usage_of(result)):
            alike[result.task, usage, result.score].append(at)
    if len({usage for (_, usage, _), places in alike.items() if len(places) > 1}) < TELLING_VALUES:
        return []
    copies = sorted(at for places in alike.values() for at in places[1:])
    attempts = Counter(results[at].task for places in alike.values() for at in places)
    usages = Counter(usage for _, usage in {(task, usage) for task, usage, _ in alike})
    by_chance = _pairs(attempts.values()) * _pairs(usages.values()) / _pairs([usages.total()])
    is_beyond_chance = _pairs(map(len, alike.values())) > BEYOND_CHANCE * by_chance
    is_common = len(copies) >= LEAST_SHARE_OF_REPEATS * (attempts.total() - len(attempts))
    return copies if is_common and is_beyond_chance and BEYOND_CHANCE * _fixed_prices(results) < len(copies) else []


def is_sent_again(upload: Sequence[Result], earlier: Sequence[Result], others: Sequence[Result] = ()) -> bool:
    """Whether every counted result of the upload is among the earlier ones, down to each detail that both give.

    `others` are further results of the same tasks, which may show that each task simply has a fixed price.
    """
    distinct = Counter(name for name, _ in common_details(upload, earlier) or ())
    telling = {name for name, count in distinct.items() if count >= TELLING_VALUES}
    if telling == {"usage"} and _could_agree_by_chance(upload):
        return not _fixed_prices([*upload, *earlier, *others])
    return bool(telling)


def is_traceable(results: Sequence[Result]) -> bool:
    """Whether a copy of these results could be known for one."""
    return is_sent_again(results, results)


def trace(result: Result) -> str:
    """All by which a copy is known, for whoever can keep only a digest."""
    return repr((result.task, result.score, _details(result)))


def common_details(upload: Iterable[Result], earlier: Iterable[Result]) -> set[tuple[str, Hashable]] | None:
    """What its counted results share with their twins among the earlier ones; None if one can have no twin there."""
    candidates = defaultdict(list)
    for result in earlier:
        candidates[result.task, result.score].append(result)
    common: set[tuple[str, Hashable]] = set()
    for result in (result for result in upload if result.score is not None):
        twins = (_shared_details(result, other) for other in candidates[result.task, result.score])
        if (details := next((each for each in twins if each is not None), None)) is None:
            return None
        common.update(details.items())
    return common


def _shared_details(one: Result, other: Result) -> dict[str, Hashable] | None:
    """What two results with one task and score have in common, or None if it shows that they are two attempts."""
    mine, theirs = _details(one), _details(other)
    shared = {name: value for name, value in mine.items() if name in theirs}
    if "output_tokens" in shared:  # Their costs may have come from rates, which change.
        shared.pop("cost_usd", None)
    if any(theirs[name] != value for name, value in shared.items()):
        return None
    usage = usage_of(one) if "output_tokens" in shared else shared.get("cost_usd")
    # Ids that differ prove nothing, since whoever sends a file again may number it anew.
    found = {"usage": usage, "id": one.id if one.id == other.id else None}
    found |= {name: shared.get(name) for name in ("finished_at", "duration_s")}
    return {name: value for name, value in found.items() if value}


def _details(result: Result) -> dict[str, Hashable]:
    metrics = result.metrics or {}
    known = {name: metrics.get(name) for name in ("input_tokens", "output_tokens", "duration_s")}
    details = {**known, "cost_usd": result.cost_usd, "finished_at": result.finished_at}
    return {name: value for name, value in details.items() if value}


def _could_agree_by_chance(results: Sequence[Result]) -> bool:
    partial_scores = {result.score for result in results} - {None, 0, 1}
    return len(results) < TELLING_PASSES and len(partial_scores) < TELLING_VALUES


def _fixed_prices(results: Iterable[Result]) -> int:
    """How often one task has the same usage with another score, which no copy has."""
    outcomes = {(r.task, usage, r.score) for r in results if r.score is not None and (usage := usage_of(r))}
    return len(outcomes) - len({(task, usage) for task, usage, _ in outcomes})


def _pairs(counts: Iterable[int]) -> int:
    return sum(math.comb(count, 2) for count in counts)
