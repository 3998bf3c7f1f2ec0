"""Has Inspect run its mock model into each kind of log. Run by Inspect's own Python."""

import sys
from pathlib import Path

from inspect_ai import Task, eval, eval_retry, eval_set, score, task
from inspect_ai.dataset import Sample
from inspect_ai.log import ProvenanceData, edit_score, invalidate_samples, read_eval_log, write_eval_log
from inspect_ai.model import CachePolicy, ModelCost, ModelInfo, get_model, set_model_info
from inspect_ai.scorer import Score, ScoreEdit, accuracy, scorer
from inspect_ai.solver import solver

AGENT, JUDGE = "mockllm/agent", "mockllm/judge"
FORMAT = sys.argv[1]


@solver
def scripted(cache=False):
    async def solve(state, generate):
        name = str(state.sample_id)
        tried = Path(f"{name}.tried")  # on disk, since a retry loads this module again
        is_first_try = not tried.exists()
        tried.touch()
        state = await generate(state, cache=cache and CachePolicy(per_epoch=False))
        if name.startswith("crash") or (name.startswith("flaky") and is_first_try):
            raise ConnectionError("scripted")
        while name.startswith("endless"):
            state = await generate(state)
        return state

    return solve


@scorer(metrics=[accuracy()])
def by_name(judge=None, strict=False):
    async def grade(state, target):
        if judge:
            await (get_model(role="grader") if judge == "role" else get_model()).generate("Is it right? " * 200)
        name = str(state.sample_id)
        if "unscored" in name:
            return Score.unscored()
        return Score(value="C" if "pass" in name and not strict else "P" if "half" in name else "I")

    return grade


def quiz(names, cache=False, judge=None, **options):
    samples = [Sample(input=f"Question {name}", id=name) for name in names]
    return Task(samples, solver=scripted(cache), scorer=by_name(judge), **options)


@task
def resumable():
    return quiz(["pass", "flaky-pass-resumed", "fail"])


def run(folder, task, model=AGENT, **options):
    return eval(task, model=model, log_dir=folder, log_format=FORMAT, display="none", **options)


async def count_tokens(model, messages, config=None):
    """In place of the tokenizer, which would be downloaded."""
    return sum(len(message.text.split()) for message in messages)


def main():
    type(get_model(AGENT).api).count_tokens = count_tokens
    for model in (AGENT, JUDGE):
        set_model_info(
            model, ModelInfo(cost=ModelCost(input=1000, output=2000, input_cache_write=0, input_cache_read=0))
        )
    troubled = ["pass", "half", "fail", "crash-pass", "crash-fail", "unscored", "endless-pass", "flaky-pass"]
    run("errors", quiz(troubled), fail_on_error=False, retry_on_error=1, message_limit=6, epochs=2)
    run("scored-errors", quiz(["pass", "fail", "crash-pass", "crash-fail"]), fail_on_error=False, score_on_error=True)
    run("ungraded", quiz(["pass", "fail"]))
    run("graded-by-role", quiz(["pass", "fail"], judge="role"), model_roles={"grader": JUDGE})
    run("graded-by-itself", quiz(["pass", "fail"], judge="itself"))
    run("cached", quiz(["pass", "fail"], cache=True), epochs=3, max_samples=1)
    run("cached-again", quiz(["pass", "fail"], cache=True))
    run("models", quiz(["pass", "fail"]), model=[AGENT, JUDGE])
    [stopped] = run("resumed", resumable(), max_samples=1)
    eval_retry(stopped, log_dir="resumed", log_format=FORMAT, display="none")
    tasks = [quiz(["pass", "flaky-pass-in-set"], name="one"), quiz(["fail"], name="two")]
    eval_set(tasks, model=AGENT, log_dir="set", log_format=FORMAT, display="none", retry_wait=0.01)

    original = str(next(Path("ungraded").iterdir()))
    changes = {"invalidated": invalidated, "edited": edited, "rescored": rescored}
    for folder, change in changes.items():
        Path(folder).mkdir()
        write_eval_log(change(read_eval_log(original)), f"{folder}/log.{FORMAT}")


def invalidated(log):
    passed = [sample.uuid for sample in log.samples if sample.id == "pass"]
    return invalidate_samples(log, passed, ProvenanceData(author="script", reason="It saw the answer."))


def edited(log):
    edit_score(log, "fail", "by_name", ScoreEdit(value="P"))
    return log


def rescored(log):
    return score(log, by_name(strict=True), action="overwrite", display="none")


if __name__ == "__main__":
    main()
