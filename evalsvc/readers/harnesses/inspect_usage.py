"""What the agent of an Inspect sample used. Inspect's own figures add the grader's to it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from evalsvc.readers.harnesses.reader import price, section
from evalsvc.readers.results import optional
from evalsvc.readers.tables.token_names import counts_in
from evalsvc.readers.tables.usage import Counts, added, of_several_models

_GRADING_ROLE = re.compile(r"grad|judg|scor|evaluat|verif", re.IGNORECASE)
_COUNTS = (
    *("total_tokens", "input_tokens", "output_tokens"),
    *("input_tokens_cache_read", "input_tokens_cache_write", "reasoning_tokens"),
)
_COST = "total_cost"

Usage = dict[str, float]  # by Inspect's own keys, where known


@dataclass(frozen=True, slots=True)
class Graders:
    """What a log's header says of who graded."""

    agent_model: str | None
    by_role: dict[str, str]  # a grading role's model
    models: frozenset[str]  # those that did nothing but grade

    @classmethod
    def of(cls, evaluation: dict[str, Any]) -> "Graders":
        roles = {role: _models(config) for role, config in optional.mapping(evaluation, "model_roles").items()}
        grading = {role: models for role, models in roles.items() if _GRADING_ROLE.search(role)}
        named = [_models(optional.at(scorer, "options", "model")) for scorer in optional.items(evaluation, "scorers")]
        agent_model = next(iter(_models(evaluation)), None)
        working = {agent_model, *(model for role in roles.keys() - grading.keys() for model in roles[role])}
        only_grading = {model for models in (*grading.values(), *named) for model in models} - working
        by_role = {role: models[0] for role, models in grading.items() if len(models) == 1}
        return cls(agent_model, by_role, frozenset(only_grading))


class SampleUsage:
    def __init__(self, sample: dict[str, Any]) -> None:
        """Raises `BadValue`."""
        used, by_role = section(sample, "model_usage"), optional.mapping(sample, "role_usage")
        self._by_model = {model: _usage(section(used, model)) for model in used}
        self._by_role = {
            role: _usage(optional.mapping(by_role, role)) for role in by_role if _GRADING_ROLE.search(role)
        }
        self._while_scoring: dict[str, Counter[str]] = defaultdict(Counter)
        self.calls = self.cached_calls = 0
        for call, is_scoring in _model_calls(sample):
            is_cached = call.get("cache") == "read"
            if not is_scoring:
                self.calls += 1
                self.cached_calls += is_cached
            elif not is_cached:
                self._while_scoring[str(call.get("model"))].update(_usage(optional.mapping(call, "output", "usage")))
        choices = optional.items(sample, "output", "choices")
        self._has_an_answer = any(optional.at(choice, "message", "content") for choice in choices)
        is_empty = sample.get("model_usage") == {}
        if is_empty and not self.calls and not sample.get("error") and optional.at(sample, "output", "usage"):
            # The transcript was too long to keep, and an answer from the cache leaves turns and no usage.
            self.calls = self.cached_calls = int(optional.amount(sample.get("turn_count")) or 0)
        # Older logs have calls and no usage for each sample.
        self._is_counted = bool(used) or (is_empty and not self.calls and not optional.at(sample, "output", "usage"))

    def of_agent(self, graders: Graders) -> dict[str, Usage]:
        """By model. The transcript tells best what the scorers used, and else the roles do."""
        grading: Mapping[str, Usage | Counter[str]] = self._while_scoring or self._graded_by_role(graders)
        remaining = {}
        for model, usage in self._by_model.items():
            theirs = grading.get(model, {})
            rest = usage | {key: max(0, round(usage[key] - theirs[key], 12)) for key in usage if key in theirs}
            if theirs and _COST not in theirs:
                rest.pop(_COST, None)
            if model not in graders.models and (not theirs or any(rest.values())):
                remaining[model] = rest
        return remaining

    def _graded_by_role(self, graders: Graders) -> dict[str, Counter[str]]:
        grading: dict[str, Counter[str]] = defaultdict(Counter)
        for role, usage in self._by_role.items():
            alike = (model for model, used in self._by_model.items() if used == usage and model != graders.agent_model)
            model = graders.by_role.get(role) or next(alike, graders.agent_model)
            grading[str(model)].update(usage)
        return grading

    def cost(self, agent: dict[str, Usage]) -> float | None:
        """Unknown if a model that used tokens has no price, or a cache spared some of the calls."""
        if self.cached_calls or any(_COST not in usage and any(usage.values()) for usage in agent.values()):
            return None
        return sum(usage.get(_COST, 0) for usage in agent.values())

    def tokens(self, agent: dict[str, Usage], *, is_priced: bool) -> dict[str, float]:
        if self.cached_calls or not self._is_counted:
            return {}
        used = [counts_in(usage) for usage in agent.values() if any(usage.get(key) for key in _COUNTS)]
        counts = added(used) if used else Counts(input=0, output=0)
        if len(used) > 1 and not is_priced:
            counts = of_several_models(counts)
        return counts.metrics(worked=self._has_an_answer)


def _usage(given: dict[str, Any]) -> Usage:
    usage = {key: optional.amount(given.get(key)) for key in _COUNTS} | {_COST: price(given.get(_COST), _COST)}
    return {key: amount for key, amount in usage.items() if amount is not None}


def _models(config: object) -> list[str]:
    names = (each.get("model") if isinstance(each, dict) else each for each in optional.items(config) or [config])
    return [name for name in names if isinstance(name, str)]


def _model_calls(sample: dict[str, Any]) -> Iterator[tuple[dict[str, Any], bool]]:
    """Each with whether a scorer made it. Scoring comes last, in spans or, in older logs, in steps."""
    is_scoring = False
    for event in map(
        optional.mapping, optional.items(sample, "events") or optional.items(sample, "transcript", "events")
    ):
        if event.get("event") == "model":
            yield event, is_scoring or bool(_GRADING_ROLE.search(str(event.get("role"))))
        elif event.get("event") in ("span_begin", "step") and event.get("type") in ("scorers", "scorer"):
            is_scoring = True
