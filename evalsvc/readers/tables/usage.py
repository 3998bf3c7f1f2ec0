"""What an attempt used, in the kinds of token that providers bill, from the counts that a file states.

Providers differ in two things: whether the input includes the cache, and whether the output includes the reasoning.
A stated total decides. Without one, the counts themselves do, and then their names.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from itertools import product

TOKEN_METRICS = (
    *("input_tokens", "cached_tokens", "cache_write_tokens"),  # The first includes the other two.
    *("output_tokens", "reasoning_tokens"),  # The first includes the second.
    "total_tokens",  # It is kept only where the parts are unknown.
)


@dataclass(frozen=True, slots=True)
class Usage:
    """No kind includes another."""

    fresh_input: float
    cache_reads: float
    cache_writes: float
    output: float
    reasoning: float

    @property
    def all_input(self) -> float:
        return self.fresh_input + self.cache_reads + self.cache_writes

    @property
    def all_output(self) -> float:
        return self.output + self.reasoning


@dataclass(frozen=True, slots=True)
class Counts:
    """As a file states them. None is a count that it does not state."""

    input: float | None = None
    reads: float | None = None
    writes: float | None = None
    tool_input: float | None = None  # Gemini counts what its own tools feed the model apart from the input.
    output: float | None = None
    reasoning: float | None = None
    total: float | None = None
    cache_apart: bool = False  # The names of the counts say that the input leaves the cache out.
    reasoning_apart: bool = False
    is_proven: bool = False  # Other rows show that it does, so the opposite is not considered.

    @property
    def is_zero(self) -> bool:
        stated = [count for count in (self.input, self.output, self.total) if count is not None]
        return bool(stated) and not (any(stated) or self.reads or self.writes or self.reasoning)

    def usage(self) -> Usage | None:
        """None if the input or the output is not reported, or if no convention explains the total."""
        if self.input is None or self.output is None:
            return None
        reads, writes, tools, reasoning = (n or 0 for n in (self.reads, self.writes, self.tool_input, self.reasoning))
        if not self.input + reads + writes:
            return None
        fresh = [self.input - reads - writes, self.input - reads, self.input]
        if self.cache_apart:
            fresh = fresh[-1:] if self.is_proven else fresh[::-1]
        plain = [self.output - reasoning, self.output][:: -1 if self.reasoning_apart else 1]
        ways = [
            Usage(new + tools, reads, writes, out, reasoning)
            for new, out in product(fresh, plain)
            if min(new, out) >= 0
        ]
        if not self.total:
            return ways[0]
        whole = (way for way in ways if abs(way.all_input + way.all_output - self.total) < 0.5)
        # Many tools add up the input and the output as they got them, and so leave a separate cache out.
        bare = (way for way in ways if abs(self.input + tools + way.all_output - self.total) < 0.5)
        return next(whole, None) or next(bare, None)

    def metrics(self, *, worked: bool = False) -> dict[str, float]:
        """Where the attempt `worked`, zeros only mean that nothing was reported."""
        if self.is_zero:
            return {} if worked else {"input_tokens": 0, "output_tokens": 0}
        if usage := self.usage():
            parts = {"cache_write_tokens": usage.cache_writes, "reasoning_tokens": usage.reasoning}
            cached = {} if self.reads is None else {"cached_tokens": usage.cache_reads}
            sides = {"input_tokens": usage.all_input, **cached, "output_tokens": usage.all_output}
            return sides | {name: count for name, count in parts.items() if count}
        if self.input and self.output is None:
            known = replace(self, output=0, reasoning=None, total=None).metrics()
            del known["output_tokens"]
        else:
            known = {"output_tokens": self.output} if self.output and not self.input else {}
        return known | {"total_tokens": self.total} if self.total and self.total != known.get("input_tokens") else known

    @property
    def is_unexplained(self) -> bool:
        return bool(self.total and self.input and self.output is not None) and self.usage() is None


def added(calls: Iterable[Counts]) -> Counts:
    """Each call is explained by itself, and one that is not leaves only a total."""
    stated = [call for call in calls if call != Counts()]
    used = [call for call in stated if not call.is_zero]
    if len(used) < 2:
        return next(iter(used or stated), Counts())
    usages = [usage for call in used if (usage := call.usage())]
    if len(usages) < len(used):
        return Counts(total=sum(call.total or (call.input or 0) + (call.output or 0) for call in used) or None)
    whole = Usage(*map(sum, zip(*map(astuple, usages), strict=True)))
    reads = whole.cache_reads if any(call.reads is not None for call in used) else None
    return Counts(whole.all_input, reads, whole.cache_writes, None, whole.all_output, whole.reasoning)


def of_several_models(counts: Counts) -> Counts:
    """Only a total, since one model's rate would misprice the others' tokens."""
    usage = counts.usage()
    return Counts(total=usage.all_input + usage.all_output) if usage else counts


class Conventions:
    """One row with more cache than input, or more reasoning than output, shows how all rows of its model count."""

    def __init__(self) -> None:
        self._shown: dict[Hashable, dict[str, bool]] = defaultdict(dict)
        self._doubtful: list[tuple[int, Hashable, Counts]] = []

    def add(self, position: int, model: Hashable, counts: Counts) -> None:
        if counts.input is None or counts.output is None or not (counts.reads or counts.reasoning):
            return
        if (counts.reads or 0) > counts.input:
            self._shown[model].update(cache_apart=True, is_proven=True)
        if (counts.reasoning or 0) > counts.output:
            self._shown[model].update(reasoning_apart=True)
        self._doubtful.append((position, model, counts))

    def revised(self) -> Iterator[tuple[int, Counts]]:
        """The rows that were misjudged by themselves."""
        for position, model, counts in self._doubtful:
            if (shown := self._shown.get(model)) and (right := replace(counts, **shown)).usage() != counts.usage():
                yield position, right
