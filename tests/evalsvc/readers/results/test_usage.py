"""One usage, as each provider and tool spells it, must come out the same."""

import random

import pytest

from evalsvc.readers.tables.usage import Usage
from planner.rates import usage_in
from tests.evalsvc.readers import harness_files as files
from tests.evalsvc.readers import more_harness_files as more
from tests.evalsvc.readers.harness_files import note_codes, results, upload
from tests.evalsvc.readers.tables.packing import zip_of
from tests.evalsvc.readers.tables.rows import table
from tests.planner.formats import trial_files


def openai(u):
    return {
        "prompt_tokens": u.all_input,
        "completion_tokens": u.all_output,
        "prompt_tokens_details": {"cached_tokens": u.cache_reads, "audio_tokens": 0},
        "completion_tokens_details": {"reasoning_tokens": u.reasoning, "accepted_prediction_tokens": 0},
    }


def responses(u):
    return {
        "input_tokens": u.all_input,
        "output_tokens": u.all_output,
        "input_tokens_details": {"cached_tokens": u.cache_reads},
        "output_tokens_details": {"reasoning_tokens": u.reasoning},
    }


def gemini(u):
    return {
        "promptTokenCount": u.all_input - 1,
        "toolUsePromptTokenCount": 1,
        "cachedContentTokenCount": u.cache_reads,
        "candidatesTokenCount": u.output,
        "thoughtsTokenCount": u.reasoning,
    }


def deepseek(u):
    cache = {"prompt_cache_hit_tokens": u.cache_reads, "prompt_cache_miss_tokens": u.fresh_input}
    return {"prompt_tokens": u.all_input, "completion_tokens": u.all_output, **cache}


def anthropic(u):
    cache = {"cache_read_input_tokens": u.cache_reads, "cache_creation_input_tokens": u.cache_writes}
    by_lifetime = {"ephemeral_5m_input_tokens": u.cache_writes}
    return {"input_tokens": u.fresh_input, "output_tokens": u.all_output, **cache, "cache_creation": by_lifetime}


def bedrock(u):
    cache = {"cacheReadInputTokens": u.cache_reads, "cacheWriteInputTokens": u.cache_writes}
    return {"inputTokens": u.fresh_input, "outputTokens": u.all_output, **cache}


def litellm(u):
    return openai(u) | {"cache_read_input_tokens": u.cache_reads, "cache_creation_input_tokens": u.cache_writes}


def langchain(u):
    cache = {"cache_read": u.cache_reads, "cache_creation": u.cache_writes}
    return {"input_tokens": u.all_input, "output_tokens": u.all_output, "input_token_details": cache}


def inspect(u):
    cache = {"input_tokens_cache_read": u.cache_reads, "input_tokens_cache_write": u.cache_writes}
    return {"input_tokens": u.fresh_input, "output_tokens": u.all_output, "reasoning_tokens": u.reasoning, **cache}


def by_lifetime(u):
    writes = {"cache_write_5m_tokens": u.cache_writes - 1, "cache_write_1h_tokens": 1}
    return {"input_tokens": u.all_input, "output_tokens": u.all_output, "cache_read": u.cache_reads, **writes}


def all_apart(u):
    """Only its total tells it from one in which the input and the output include the rest."""
    parts = {"cached_tokens": u.cache_reads, "cache_write_tokens": u.cache_writes, "reasoning_tokens": u.reasoning}
    return {"input_tokens": u.fresh_input, "output_tokens": u.output, **parts, **total(u)}


WITHOUT_WRITES = [openai, responses, gemini, deepseek]
SPELLINGS = [*WITHOUT_WRITES, anthropic, bedrock, litellm, langchain, inspect, by_lifetime, all_apart]


def total(u):
    return {"total_tokens": u.all_input + u.all_output}


def some_usage(rng, writes=True):
    fresh, reads, written, output, reasoning = (rng.randint(2, 10 ** rng.randint(1, 6)) for _ in range(5))
    return Usage(fresh, reads, written * writes, output, reasoning)


def bill(u):
    return u and u.fresh_input + 0.1 * u.cache_reads + 1.25 * u.cache_writes + 10 * u.all_output


def bills(content, **options):
    return [bill(usage_in(result.metrics)) for result in results(content, **options)]


def rows(*usages, holder="usage"):
    return [{"task": f"t{at}", "model": "m", "score": 1, holder: usage} for at, usage in enumerate(usages)]


@pytest.mark.parametrize("spell", SPELLINGS)
@pytest.mark.parametrize("has_total", [False, True])
def test_two_spellings_of_one_usage_cost_the_same(spell, has_total):
    rng = random.Random(spell.__name__)
    usages = [some_usage(rng, spell not in WITHOUT_WRITES) for _ in range(50)]
    spelt, right = [spell(u) | (total(u) if has_total else {}) for u in usages], list(map(bill, usages))
    assert bills(rows(*spelt)) == bills(rows(*({"usageMetadata": each} for each in spelt), holder="response")) == right
    prices = []
    trial_files.imported(rows(*spelt), price=lambda model, tokens: prices.append(bill(usage_in(tokens))))
    assert prices == right


def in_promptfoo(u):
    """As for Gemini, whose thoughts stand apart."""
    details = {"reasoning": u.reasoning, "cacheCreationInputTokens": u.cache_writes}
    usage = {"prompt": u.all_input, "completion": u.output, "cached": u.cache_reads, "completionDetails": details}
    response = {"tokenUsage": usage | {"total": u.all_input + u.all_output}}
    return more.promptfoo_output([more.promptfoo_row(response=response)])


def in_harbor(u):
    usage = {"n_input_tokens": u.all_input, "n_cache_tokens": u.cache_reads, "n_output_tokens": u.all_output}
    return files.harbor_trial(rewards={"reward": 1}, agent_result=usage)


def in_inspect(u):
    return files.inspect_log([files.inspect_sample(model_usage={"maker/large": inspect(u) | total(u)})])


def in_older_inspect(u):
    usage = inspect(u) | {"input_tokens": u.all_input, "output_tokens": u.output} | total(u)
    return files.inspect_log([files.inspect_sample(model_usage={"maker/large": usage})])


def in_tau2(u):
    turns = [{"role": "assistant", "usage": usage} for usage in (litellm(u), {"prompt_tokens": 0}, None)]
    return more.tau2_run([more.tau2_simulation() | {"messages": turns}])


def in_terminal_bench(u):
    counts = {"total_input_tokens": u.all_input, "total_output_tokens": u.all_output}
    return more.terminal_results([more.terminal_trial() | counts | {"total_cached_tokens": u.cache_reads}])


def in_a_table(u):
    usage = anthropic(u)
    del usage["cache_creation"]
    return table(f"task,score,{','.join(usage)}", f"a,1,{','.join(map(str, usage.values()))}")


@pytest.mark.parametrize(
    "write", [in_promptfoo, in_harbor, in_inspect, in_older_inspect, in_tau2, in_terminal_bench, in_a_table]
)
def test_every_reader_gives_the_usage_that_was_billed(write):
    rng = random.Random(0)
    for usage in (some_usage(rng, write not in (in_harbor, in_terminal_bench)) for _ in range(20)):
        assert bills(write(usage)) == [bill(usage)]


def test_formats_that_know_no_cache_give_their_input_and_output():
    assert bills(zip_of(more.aider_exercise())) == [900 + 10 * 40]  # Its `thinking_tokens` are a budget.
    assert bills(zip_of(more.bfcl_category([True]))) == [300 + 10 * 12]


def test_the_calls_of_one_attempt_add_up():
    calls = [Usage(10, 200, 30, 4, 5), Usage(1, 0, 600, 7, 0)]
    turns = [{"role": "assistant", "usage": spell(u)} for spell, u in zip((litellm, anthropic), calls, strict=True)]
    assert bills(more.tau2_run([more.tau2_simulation() | {"messages": turns}])) == [sum(map(bill, calls))]


def test_a_total_that_cannot_be_explained_leaves_the_cost_unknown():
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 900}
    log = files.inspect_log([files.inspect_sample(model_usage={"maker/large": usage})])
    for found in (upload(rows(usage)), upload(log)):
        assert (found.results[0].metrics, note_codes(found)) == ({"total_tokens": 900}, ["tokens_unexplained"])
    assert usage_in(usage) is None


def test_a_total_may_leave_a_separate_cache_out():
    usage = Usage(800, 32_000, 64_000, 800, 0)
    assert bills(rows(anthropic(usage) | {"total_tokens": 1600})) == [bill(usage)]


def test_one_row_shows_how_all_rows_count():
    content = table("task,model,score,input_tokens,cached_tokens,output_tokens", "a,m,1,500,100,1", "b,m,1,50,900,1")
    right = [500 + 10 + 10, 50 + 90 + 10]
    trials = trial_files.imported(content, price=lambda model, tokens: bill(usage_in(tokens))).trials
    assert bills(content) == [task.cost[0] for task in trials.tasks] == right


def test_other_models_tokens_are_not_priced_as_the_agents():
    one, other = {"input_tokens": 100, "output_tokens": 10}, {"input_tokens": 7, "output_tokens": 1}
    row = {"task": "a", "score": 1}
    assert bills([row | {"usage": one, "judge": {"usage": other}, "judge_input_tokens": 5, "max_tokens": 9}]) == [200]
    assert bills([row | {"planner": {"usage": one}, "coder": {"usage": other}}]) == [None]
    assert bills(files.inspect_log([files.inspect_sample(model_usage={"maker/large": one, "small": other})])) == [None]


def test_the_caches_columns_need_not_say_tokens():
    assert bills(table("task,score,Input tokens,Output tokens,Cache read,Cache write", "a,1,130,1,100,20")) == [55]


def test_a_named_column_takes_the_place_of_its_kind():
    content = table("task,score,input_tokens,sent,output_tokens", "a,1,999,100,10")
    assert bills(content, columns={"input_tokens": "sent"}) == [200]
