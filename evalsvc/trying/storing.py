"""Which of a call's results its run takes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalsvc.contract.result import Result
from evalsvc.contract.runs import Run
from evalsvc.contract.task_names import name_among
from evalsvc.contract.wording import counted
from evalsvc.readers.results.result import SKIPPED
from evalsvc.trying.batches import Batch
from evalsvc.trying.setting import Setting
from evalsvc.trying.spending import attempts_in, still_to_run


def to_store(
    setting: Setting, batch: Batch, results: Sequence[Result], run: Run | None, lacking: dict[str, int]
) -> list[Result]:
    """Those that the run has not yet and needs, with an error for each attempt that a finished call passed over."""
    known = {(each.id, each.score is None) for each in run.results} if run else set()
    fresh = [result for result in results if not known & {(result.id, False), (result.id, result.score is None)}]
    in_order = sorted(fresh, key=lambda each: each.finished_at or "")
    scored = attempts_in(batch.asked, (each for each in fresh if each.score is not None))
    has_old_rows = any(scored[task] > count for task, count in batch.asked.items())
    chosen = {each.id for each in _wanted(setting, in_order[::-1], run, lacking, has_old_rows=has_old_rows)}
    wanted = [result for result in fresh if result.id in chosen]
    if len(fresh) < len(results):
        setting.note(f"The run has their ids already: {counted(len(results) - len(fresh), 'result')}.")
    if spare := len(fresh) - len(wanted):
        setting.note(f"Left out, since the run does not need them at this stage: {counted(spare, 'result')}.")
    if not wanted or batch.exit_code != 0 or len(fresh) < len(results):
        return wanted
    # Running them again must leave a trace.
    skipped = (still_to_run(batch.asked, results) & still_to_run(lacking, wanted)).elements()
    return [
        *wanted,
        *(Result(task, error=SKIPPED, id=f"{batch.folder.name}-skipped-{at}") for at, task in enumerate(skipped)),
    ]


def _wanted(
    setting: Setting, newest_first: Sequence[Result], run: Run | None, lacking: dict[str, int], *, has_old_rows: bool
) -> Iterator[Result]:
    """The newest fill the empty slots, since a log's older rows are of earlier calls. The service judges the rest."""
    tasks = {task.task for task in setting.plan.tasks}
    zeros = {*setting.counting.get("errors_as_zero", ()), *(run.errors_as_zero if run else ())}
    room, retried = Counter(lacking), set[str]()
    for result in newest_first:
        task = name_among(result.task, tasks, result.aliases)
        if task not in tasks or (task in lacking and result.score is None and result.error not in zeros):
            # An error that the harness did not make good keeps its slot empty, or an old row would move up.
            if room[task] and (has_old_rows or task not in retried):
                room[task] -= 1
            yield result
        elif room[task]:
            room[task] -= 1
            retried.add(task)
            yield result
