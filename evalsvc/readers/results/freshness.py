"""Results that look like attempts and are none: the agent never ran, or a cache replayed another attempt."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from evalsvc.contract.result import Result
from evalsvc.readers.results.result import CACHED_REPEAT, EXHAUSTIONS, NO_TOKENS
from evalsvc.readers.tables.usage import TOKEN_METRICS

SHORTEST_WORK = 1.0  # seconds; a harness takes a moment even to find that the agent cannot start
LONGEST_START = 10.0  # seconds; an agent that crashes sooner, without a pass, never got going
_SCRIPTED = ("oracle", "nop", "none", "null", "scripted", "mockllm", "echo")


def is_scripted(name: str | None) -> bool:
    """Whether an agent or a model of this name needs no tokens."""
    return (name or "").lower().replace("/", "-").replace("_", "-").partition("-")[0] in _SCRIPTED


def reports_no_tokens(metrics: Mapping[str, float] | None) -> bool:
    counts = [count for name, count in (metrics or {}).items() if name in TOKEN_METRICS]
    return bool(counts) and not any(counts)


def with_tokens(result: Result, tokens: Mapping[str, float]) -> Result:
    others = {name: value for name, value in (result.metrics or {}).items() if name not in TOKEN_METRICS}
    return replace(result, metrics={**tokens, **others} or None)


def uncounted(result: Result, error: str, withheld_score: float | None = None) -> Result:
    blank = replace(result, score=None, passed=None, total=None, broken=None, reward_only=False, scoring=None)
    return replace(blank, error=error, withheld_score=withheld_score)


def without_idle(results: Sequence[Result]) -> list[Result]:
    """Zero tokens mean that none were reported, unless the attempt shows no work at all. Then it never ran.

    A pass that left no other trace shows that failures leave none either. Leaving those out would keep only the passes.
    """
    silent = {at: result for at, result in enumerate(results) if reports_no_tokens(result.metrics)}
    traceless = {at: result for at, result in silent.items() if result.score is not None and not _worked(result)}
    idle = () if any(result.score for result in traceless.values()) else traceless
    return [
        uncounted(result, NO_TOKENS) if at in idle else with_tokens(result, {}) if at in silent else result
        for at, result in enumerate(results)
    ]


def _worked(result: Result) -> bool:
    metrics = result.metrics or {}
    took_time = metrics.get("duration_s", 0) >= SHORTEST_WORK or result.error in EXHAUSTIONS
    is_exempt = result.cached or is_scripted(result.agent) or is_scripted(result.model)
    return bool(took_time or metrics.get("steps") or result.cost_usd or is_exempt)


def without_cached_repeats(answered: Iterable[tuple[Result, str]]) -> list[Result]:
    """Takes each result with a digest of its answer. An answer counts once, unless it was given afresh again."""
    pairs = list(answered)
    counted = {(result.task, answer) for result, answer in pairs if result.score is not None and not result.cached}
    results, firsts = [], set()
    for result, answer in pairs:
        is_replay = result.cached and result.score is not None and not (result.id and result in firsts)
        if is_replay and (result.task, answer) in counted:
            result = replace(uncounted(result, CACHED_REPEAT), cost_usd=None)
        elif is_replay:
            counted.add((result.task, answer))
            firsts.add(result)
        results.append(result)
    return results
