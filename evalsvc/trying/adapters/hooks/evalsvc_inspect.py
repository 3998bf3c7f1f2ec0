"""Inspect's own command line, with the samples chosen here. Its --sample-id splits at commas and reads globs."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import Any

from evalsvc_job import ATTEMPTS, OUTPUT, answer, checksum, leave_no_bytecode, name_of, source_of
from inspect_ai import eval
from inspect_ai._cli.main import main
from inspect_ai.scorer._scorer import as_scorer_spec

command_line: Any = import_module("inspect_ai._cli.eval")
evaluation: Any = import_module("inspect_ai._eval.eval")
run_tasks = evaluation.eval_run


def samples_of(task: Any, limit: int | tuple[int, int] | None) -> dict[str, Any]:
    """Inspect numbers those that have no id by their place."""
    for place, sample in enumerate(task.dataset, 1):
        sample.id = place if sample.id is None else sample.id
    samples = list(task.dataset)[slice(*limit) if isinstance(limit, tuple) else slice(limit)]
    return {name_of(sample.id): sample for sample in samples}


def content_of(sample: Any) -> list[Any]:
    """The choices may be shuffled at each start, and their letters with them."""
    letters = {chr(ord("A") + at): choice for at, choice in enumerate(sample.choices or ())}
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    asked = sample.input if isinstance(sample.input, str) else [(each.role, each.text) for each in sample.input]
    return [asked, {letters.get(each, each) for each in targets}, set(letters.values()), sample.metadata, sample.files]


def grader_of(scorer: Any) -> list[Any]:
    """A library's scorer counts by its name and arguments, so that an upgrade is no change of the tasks."""
    spec, file = as_scorer_spec(scorer), getattr(getattr(scorer, "__code__", None), "co_filename", "")
    return [spec.scorer.rpartition("/")[2], spec.args, None if "-packages" in file else source_of(scorer)]


def list_tasks(**options: Any) -> None:
    """Stops Inspect once it has built the tasks, with a model that needs no key."""
    limit, models = options.get("limit"), options.get("model") or ""

    async def describe(*, tasks: list[Any], **_: Any) -> None:
        task = tasks[0].task
        if len(tasks) > 1:
            names = ", ".join(each.task.name for each in tasks)
            answer(problem=f"It holds the tasks {names}. Name one, as in FILE.py@{task.name}.")
        elif "," in (models if isinstance(models, str) else ",".join(models)):
            answer(problem="It names several models. Give one.")
        elif not task.scorer:
            answer(problem="It has no scorer.")
        else:
            graders = list(map(grader_of, task.scorer))
            samples, judge = samples_of(task, limit).items(), str((tasks[0].model_roles or {}).get("grader"))
            checksums = {name: checksum(content_of(sample), graders, judge) for name, sample in samples}
            answer(checksums=checksums, scorers=[grader[0] for grader in graders])
        os._exit(0)

    evaluation.eval_run = describe
    eval(**options | {"model": "mockllm/model", "model_args": {}, "log_dir": str(OUTPUT)})


def run_attempts(**options: Any) -> None:
    """Epochs hold for a whole evaluation, so there is one for each number of attempts."""
    assert ATTEMPTS
    limit = options.pop("limit", None)
    options |= {"log_dir": str(OUTPUT), "log_samples": True, "log_buffer": 1, "fail_on_error": False}
    for epochs in sorted(set(ATTEMPTS.values())):

        async def run_some(*, tasks: list[Any], epochs: int = epochs, **rest: Any) -> Any:
            task = tasks[0].task
            wanted = {each.id for name, each in samples_of(task, limit).items() if ATTEMPTS.get(name) == epochs}
            task.dataset, task.epochs_reducer = task.dataset.filter(lambda sample: sample.id in wanted), None
            return await run_tasks(tasks=tasks, **rest)

        evaluation.eval_run = run_some
        eval(**options | {"epochs": epochs})


if __name__ == "__main__":
    del sys.path[0]
    leave_no_bytecode()
    command_line.eval = list_tasks if ATTEMPTS is None else run_attempts
    main()
