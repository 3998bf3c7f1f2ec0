"""Which count of tokens a key or a header holds, however its provider or tool spells it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from operator import add
from typing import Any

from evalsvc.readers.tables.column_hints import words
from evalsvc.readers.tables.usage import Counts

_TOKENS = frozenset({"token", "tokens", "tok", "toks"})
_FILLER = _TOKENS | {"n", "num", "count", "used", "usage", "total", "sum", "agent", "llm", "accumulated", "content"}
_INPUT = frozenset({"input", "prompt", "in", "sent", "request"})
_OUTPUT = frozenset({"output", "completion", "out", "received", "response", "generated", "candidates", "candidate"})
_CACHE = frozenset({"cache", "cached", "read", "reads", "hit", "hits"})
_WRITES = frozenset({"write", "writes", "written", "creation", "created", "create"})
_LIFETIME = frozenset({"ephemeral", "5", "m", "1", "h"})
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


@dataclass(frozen=True, slots=True, eq=False)
class Meaning:
    kind: str  # a field of `Counts`, or a part of one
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
    is_about_a_cache = "cache" in said and said & {"read", "reads", *_WRITES}  # A bare `cache_hit` is a flag.
    if not (said & _TOKENS or is_held or is_about_a_cache) or any(map(_SOMEONE_ELSES.search, path)):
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
    if "cache" in said and said & _WRITES and said & _LIFETIME and said <= _INPUT | _CACHE | _WRITES | _LIFETIME:
        return "writes_by_lifetime"
    if not (said <= _INPUT | _CACHE | _WRITES | _FRESH and said & {"cache", "cached", "uncached", "fresh"}):
        return None
    return "fresh" if said & _FRESH else "writes" if said & _WRITES else "reads"


def counts_of(stated: Iterable[tuple[Meaning, float]]) -> Counts:
    """Where several objects have counts, the outermost is the whole. Equally deep ones may be parts, and give none."""
    pairs = list(stated)
    inner, rivals, conventions = _arrangement(tuple(meaning for meaning, _ in pairs))
    if len({tuple(sorted(count for each, count in pairs if each.holder == holder)) for holder in rivals}) > 1:
        return Counts()
    counts: dict[str, Any] = {}
    for meaning, count in pairs:
        if meaning.holder not in inner:
            combine = add if meaning.kind == "writes_by_lifetime" else max  # LiteLLM leaves one of two spellings at 0.
            counts[meaning.kind] = combine(count, counts.get(meaning.kind, 0))
    if (writes := counts.pop("writes_by_lifetime", None)) is not None:
        counts.setdefault("writes", writes)
    if (fresh := counts.pop("fresh", None)) is not None and "input" not in counts:
        counts.update(input=fresh, cache_apart=True, is_proven=True)
    return Counts(**conventions | counts)


@lru_cache(maxsize=64)
def _arrangement(meanings: tuple[Meaning, ...]) -> tuple[list[str], list[str], dict[str, Any]]:
    """The objects inside the whole, those that vie to be it, and what the names say of the conventions."""
    kinds = defaultdict(set)
    for meaning in meanings:
        kinds[meaning.holder].add(meaning.kind)
    whole = [holder for holder in kinds if {"input", "output"} <= kinds[holder]]
    whole.sort(key=lambda holder: (len(holder.split(".")) if holder else 0, holder))
    rivals = [holder for holder in whole if whole[0] and holder.count(".") == whole[0].count(".")]
    used = [meaning for meaning in meanings if meaning.holder not in whole[1:]]
    is_prompt = any(meaning.kind == "input" and "prompt" in meaning.name for meaning in used)
    conventions = {
        "cache_apart": not is_prompt and any(_APART.fullmatch(meaning.name) for meaning in used),
        "reasoning_apart": any("thought" in meaning.name or "candidate" in meaning.name for meaning in used),
    }
    return whole[1:], rivals if len(rivals) > 1 else [], conventions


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
