"""A team's prices per token, which give a cost to results and published trials that have only tokens."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from uuid import UUID

from evalsvc.core.acting import Actor, digest
from evalsvc.core.events import record
from evalsvc.readers.tables.token_names import counts_in
from evalsvc.readers.tables.usage import Usage
from planner.models import Rate

MILLION = 1_000_000

# As in `openrouter/openai/gpt-5`, `openai:chat:gpt-5` and `us.anthropic.claude-opus-4`.
_PROVIDER = re.compile(r"[^/]*/|[A-Za-z_-]+:|[A-Za-z]+\.(?=[A-Za-z])")


def set_rate(
    actor: Actor,
    *,
    model: str,
    input: float,
    output: float,
    cached: float | None = None,
    cache_write: float | None = None,
) -> tuple[Rate, bool]:
    """Adds or replaces a model's rate, and says whether it is new. What was priced earlier keeps its price."""
    prices = {
        "input": input,
        "cached": input if cached is None else cached,
        "cache_write": cache_write,
        "output": output,
    }
    with actor.writing(lock_team=True):
        rate, is_new = Rate.objects.update_or_create(
            team_id=actor.team_id, model=model, defaults=prices, create_defaults=prices | actor.stamp
        )
        written = "" if cache_write is None else f", ${cache_write:g} written to the cache"
        detail = (
            f"A million tokens of {model} cost ${input:g} in, ${rate.cached:g} cached{written} and ${output:g} out."
        )
        record("rate.set", rate, detail, by=actor, plan_name="", model=model, **prices)
    return rate, is_new


def change_rate(
    actor: Actor,
    rate: Rate,
    *,
    input: float | None = None,
    cached: float | None = None,
    cache_write: float | None = None,
    output: float | None = None,
) -> Rate:
    """Changes the prices that are given."""
    with actor.writing(lock_team=True):
        rate = actor.get(Rate, rate.pk)
        return set_rate(
            actor,
            model=rate.model,
            input=rate.input if input is None else input,
            cached=rate.cached if cached is None else cached,
            cache_write=rate.cache_write if cache_write is None else cache_write,
            output=rate.output if output is None else output,
        )[0]


def delete_rate(actor: Actor, rate: Rate) -> None:
    with actor.writing():
        record("rate.deleted", rate, f"The rate of {rate.model} was deleted.", by=actor, model=rate.model)
        rate.delete()


class PriceList:
    """A team's rates, which are loaded when the first price is asked for."""

    def __init__(self, team_id: UUID) -> None:
        self._team_id = team_id
        self._rate_of = cache(self._find_rate)

    @cached_property
    def _rates(self) -> dict[str, Rate]:
        return {rate.model: rate for rate in Rate.objects.filter(team_id=self._team_id)}

    @property
    def digest(self) -> str:
        """Changes with any price, and is empty without rates."""
        prices = {model: _prices(rate) for model, rate in self._rates.items()}
        return digest(prices) if prices else ""

    def cost(self, model: str | None, tokens: Mapping[str, float] | None) -> float | None:
        """None unless every token that was used has a price: a part would pass for the whole cost."""
        rate = self._rate_of(model) if model and tokens else None
        if rate is None or (usage := usage_in(tokens)) is None or (usage.cache_writes and rate.cache_write is None):
            return None
        reading = usage.fresh_input * rate.input + usage.cache_reads * rate.cached
        return (
            reading + usage.cache_writes * (rate.cache_write or 0) + usage.all_output * rate.output
        ) / MILLION or None

    def _find_rate(self, model: str) -> Rate | None:
        """The fullest name wins. A bare name takes a provider's rate only if no other provider has one for it."""
        if name := next((name for name in _without_providers(model) if name in self._rates), None):
            return self._rates[name]
        offers = [rate for name, rate in self._rates.items() if model in _without_providers(name)]
        return offers[0] if len(offers) == 1 else None


def usage_in(metrics: Mapping[str, float] | None) -> Usage | None:
    return counts_in(metrics).usage() if metrics else None


def counts_tokens(metrics: Mapping[str, float]) -> bool:
    return usage_in(metrics) is not None


def _prices(rate: Rate) -> tuple[float, ...]:
    return rate.input, rate.cached, rate.output, *([] if rate.cache_write is None else [rate.cache_write])


def _without_providers(model: str) -> Iterator[str]:
    """The name, and then the name without each provider in turn."""
    yield model
    while provider := _PROVIDER.match(model):
        yield (model := model[provider.end() :])
