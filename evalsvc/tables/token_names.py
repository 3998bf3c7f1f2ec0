"""Which count of tokens a key or a header holds, however its provider or tool spells it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from evalsvc.tables.signs import words
from evalsvc.tables.usage import Counts

_TOKENS = frozenset({"token", "tokens", "tok", "toks"})
_FILLER = _TOKENS | {"n", "num", "count", "used", "usage", "total", "sum", "agent", "llm", "accumulated", "content"}
_INPUT = frozenset({"input", "prompt", "in", "sent", "request"})
_OUTPUT = frozenset({"output", "completion", "out", "received", "response", "generated", "candidates", "candidate"})
_CACHE = frozenset({"cache", "cached", "read", "reads", "hit", "hits"})
_WRITES = frozenset({"write", "writes", "written", "creation", "created", "create"})
_FRESH = frozenset({"uncached", "fresh", "miss", "non", "no"})
_REASONING = frozenset({"reasoning", "thinking", "thought", "thoughts"})
_HOLDS_TOKENS = re.compile(r"((.*_)?(token|model|llm|api|agent|total)_)?usage(_metadata)?|tokens|token_counts?")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,14}")
_BREAKDOWN = re.compile(r"(.*_tokens?|completion)_details|cache")
_SOMEONE_ELSES = re.compile(
    r"(^|_)(judge|judging|grader|grading|scorer|verifier|evaluator|assertions?|user|costs?)(_|$)"
)
# Anthropic's, Bedrock's and Inspect's names, beside which the input leaves the cache out. LiteLLM repeats the first
# two beside a `prompt_tokens` that includes it.
_APART = re.compile(r"(.*_)?(cache_(read|creation|write)_input_tokens?(_count)?|input_tokens_cache_(read|write))")


@dataclass(frozen=True, slots=True)
class Meaning:
    kind: str  # a field of `Counts`
    holder: str  # the path of the object that holds this count with its fellows
    name: str


@lru_cache(maxsize=4096)
def meaning_of(header: str) -> Meaning | None:
    """None for what is no count of the agent's tokens."""
    *path, name = map(words, header[:300].split("."))
    said = set(name.split("_"))
    if path and path[-1] == "cache":
        said.add("cache")
    is_held = any(_HOLDS_TOKENS.fullmatch(part) or (_BREAKDOWN.fullmatch(part) and part != "cache") for part in path)
    if not (said & _TOKENS or is_held) or any(map(_SOMEONE_ELSES.search, path)):
        return None
    while path and _BREAKDOWN.fullmatch(path[-1]):
        path.pop()
    kind = _kind(said - _FILLER) if said - _FILLER else "total" if said & {"total", "tokens"} else None
    return Meaning(kind, ".".join(path), name) if kind else None


def _kind(said: set[str]) -> str | None:
    if said <= _INPUT:
        return "input"
    if said <= _OUTPUT:
        return "output"
    if said <= _REASONING | _OUTPUT:
        return "reasoning"
    if said == {"tool", "use", "prompt"}:
        return "tool_input"
    if not (said <= _INPUT | _CACHE | _WRITES | _FRESH and said & {"cache", "cached", "uncached", "fresh"}):
        return None
    return "fresh" if said & _FRESH else "writes" if said & _WRITES else "reads"


def counts_of(stated: Iterable[tuple[Meaning, float]]) -> Counts:
    """Where several objects have counts, the outermost is the whole. Equally deep ones may be parts, and give none."""
    by_holder: dict[str, list[tuple[Meaning, float]]] = defaultdict(list)
    for meaning, count in stated:
        by_holder[meaning.holder].append((meaning, count))
    whole = [holder for holder, own in by_holder.items() if {"input", "output"} <= {each.kind for each, _ in own}]
    whole.sort(key=lambda holder: (len(holder.split(".")) if holder else 0, holder))
    found = [pair for holder, own in by_holder.items() if holder not in whole[1:] for pair in own]
    rivals = [holder for holder in whole if whole[0] and holder.count(".") == whole[0].count(".")]
    if len({tuple(sorted(count for _, count in by_holder[holder])) for holder in rivals}) > 1:
        return Counts()
    counts: dict[str, Any] = {}
    for meaning, count in found:
        counts[meaning.kind] = max(count, counts.get(meaning.kind, 0))  # LiteLLM leaves one of two spellings at 0.
    names = [meaning.name for meaning, _ in found]
    is_prompt = any(meaning.kind == "input" and "prompt" in meaning.name for meaning, _ in found)
    counts["cache_apart"] = not is_prompt and any(map(_APART.fullmatch, names))
    counts["reasoning_apart"] = any("thought" in name or "candidate" in name for name in names)
    if (fresh := counts.pop("fresh", None)) is not None and "input" not in counts:
        counts.update(input=fresh, cache_apart=True, is_proven=True)
    return Counts(**counts)


def counts_in(usage: Mapping[str, Any]) -> Counts:
    """From a provider's `usage` object, or from a result's metrics, whose names then say `tokens`."""
    return counts_of((meaning, count) for name, count in _numbers(usage) if (meaning := meaning_of(name)))


def _numbers(usage: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in usage.items():
        if isinstance(value, dict) and not prefix:
            yield from _numbers(value, f"{key}.")
        elif isinstance(value, str) and _WHOLE_NUMBER.fullmatch(value):  # as protobuf's JSON has large integers
            yield prefix + key, int(value)
        elif type(value) in (int, float) and 0 <= value < 1e14:
            yield prefix + key, value
