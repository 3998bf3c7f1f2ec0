"""Costs that are worked out from tokens."""

import pytest

from tests.api import codes

COST = (600_000 * 3 + 400_000 * 0.3 + 100_000 * 15) / 1e6


@pytest.fixture
def plan(api):
    api.post("rates/", model="wren", input=3, cached=0.3, output=15)
    return api.picked_plan()


def attempts(tasks="abcdefgh", **fields):
    def tokens(at):
        return {"input_tokens": 1_000_000 + at**3, "cached_tokens": 400_000 + at**2, "output_tokens": 100_000 + at}

    return [{"task": t, "score": at / 8, "model": "wren", "metrics": tokens(at)} | fields for at, t in enumerate(tasks)]


def submit(api, plan, results, **fields):
    return api.post("runs/", plan=plan["id"], harness="ci", results=results, **fields)


@pytest.mark.parametrize(
    ("result", "configuration", "cost", "by_rate"),
    [
        ({}, None, COST, True),
        ({"model": "provider/wren"}, None, COST, True),
        ({"model": None}, "wren::high", COST, True),
        ({"model": "plover"}, "wren::high", None, False),
        ({"cost_usd": 9}, None, 9, False),
        ({"metrics": {"output_tokens": 500}}, None, None, False),
    ],
)
def test_only_a_result_with_tokens_and_no_cost_is_priced_and_marked(api, plan, result, configuration, cost, by_rate):
    run = submit(api, plan, attempts("a", **result), configuration=configuration)
    assert (run["cost_usd"], run["rate_priced_count"]) == (pytest.approx(cost), by_rate)
    for row in (api.get(f"runs/{run['id']}/")["results"][0], api.list("results/")[0]):
        assert (row["cost_usd"], row["priced_by_rate"]) == (pytest.approx(cost), by_rate)


@pytest.mark.parametrize("identity", [{"id": "x"}, {"repetition": 1}, {}])
def test_a_price_outlasts_its_rate_and_gives_way_to_a_real_cost(api, plan, identity):
    run = submit(api, plan, attempts("a", **identity))
    rate = api.post("rates/", 200, model="wren", input=30, output=150)
    assert (rate["cached"], len(api.list("rates/"))) == (30, 1)
    route = f"runs/{run['id']}/results/"
    assert api.post(route, 200, results=[{"task": "b", "error": "SetupError"}])["cost_usd"] == pytest.approx(COST)
    api.delete(f"rates/{rate['id']}/")
    real = api.post(route, 200, results=attempts("a", cost_usd=1.25, **identity))
    assert (real["cost_usd"], real["rate_priced_count"], real["result_count"]) == (1.25, 0, 1)
    assert api.get(f"runs/{run['id']}/") == real
    assert [(row["cost_usd"], row["priced_by_rate"]) for row in api.list("results/", task="a")] == [(1.25, False)]


@pytest.mark.parametrize("identity", [{"repetition": 1}, {}])
def test_an_unpriced_run_names_the_rate_that_it_lacks_and_is_priced_when_sent_again(api, plan, identity):
    results = attempts(model="plover", **identity)
    run = submit(api, plan, results)
    assert "set a rate for plover" in run["warnings"][0]["detail"]
    api.post("rates/", model="plover", input=3, cached=0.3, output=15)
    run = api.post(f"runs/{run['id']}/results/", 200, results=results)
    assert (run["cost_usd"], run["result_count"]) == (pytest.approx(8 * COST, rel=1e-3), 8)


def test_a_verdict_warns_when_its_sides_are_priced_in_different_ways(api, plan):
    before = submit(api, plan, attempts())

    def warns(results):
        return "priced_differently" in codes(api.compare(submit(api, plan, results), before))

    assert not warns(attempts("hgfedcba"))
    assert warns(attempts("bcdefgha", cost_usd=2.0))
    api.patch(f"rates/{api.list('rates/')[0]['id']}/", output=14)
    assert warns(attempts("cdefghab"))


def test_another_teams_rate_prices_nothing(api, plan):
    other = type(api)("other", "someone")
    assert submit(other, other.picked_plan(), attempts())["cost_usd"] is None


@pytest.mark.parametrize("price", [-1, float("nan"), "much"])
def test_an_impossible_price_is_refused_by_name(api, price):
    assert "output" in api.post("rates/", 400, model="wren", input=1, output=price)["detail"]


def test_a_budget_works_on_published_trials_that_have_only_tokens(api):
    rows = [f"t{task},wren,{(task + n) % 2},1000000,100000" for task in range(4) for n in range(2)]
    trials = "\n".join(["task,model,score,input_tokens,output_tokens", *rows])
    assert api.snapshot(trials)["trials_priced_by_rate"] == 0
    api.post("rates/", model="wren", input=3, output=15)
    snapshot = api.snapshot(trials)
    plan = api.post("plans/", name="all", tasks="all", snapshot=snapshot["id"], configuration="wren::n/a")
    assert (snapshot["trials_priced_by_rate"], plan["estimated_cost_usd"]) == (8, pytest.approx(4 * 4.5))
    assert api.get(f"plans/{plan['id']}/capacity/", monthly_budget_usd=90)["estimated_comparisons_per_month"] == 4


@pytest.mark.parametrize(
    ("rates", "model", "price"),
    [
        *[({"lark-4.1": 2}, f"{provider}lark-4.1", 2) for provider in ("a/b/", "maker:chat:", "cloud/us.maker.")],
        ({"lark": 2, "maker/lark": 4}, "router/maker/lark", 4),
        ({"maker/lark": 4}, "lark", 4),
        ({"maker/lark": 4, "cloud/lark": 6}, "lark", None),
        ({"maker/lark": 4}, "cloud/lark", None),
        ({"1": 2}, "lark-4.1", None),
    ],
)
def test_a_model_is_found_behind_its_providers(api, plan, rates, model, price):
    for name, each in rates.items():
        api.post("rates/", model=name, input=each, output=0)
    results = attempts("a", model=model, metrics={"input_tokens": 1e6, "output_tokens": 1})
    assert submit(api, plan, results)["cost_usd"] == price


def test_writes_to_a_cache_are_unpriced_until_they_have_a_price(api, plan):
    usage = {"input_tokens": 4e6, "cached_tokens": 1e6, "cache_write_tokens": 2e6, "output_tokens": 1e6}
    run = submit(api, plan, results := attempts("a", id="x", metrics=usage))
    assert run["cost_usd"] is None
    assert api.patch(f"rates/{api.list('rates/')[0]['id']}/", cache_write=3.75)["cache_write"] == 3.75
    assert api.post(f"runs/{run['id']}/results/", 200, results=results)["cost_usd"] == pytest.approx(3 + 0.3 + 7.5 + 15)


def test_metrics_that_are_sent_as_json_are_held_to_their_total(api, plan):
    usage = {"input_tokens": 1e6, "output_tokens": 2e6, "reasoning_tokens": 1e6}
    costs = [submit(api, plan, attempts("a", metrics=usage | {"total_tokens": n}))["cost_usd"] for n in (3e6, 4e6, 5e6)]
    assert costs == [3 + 30, 3 + 45, None]
