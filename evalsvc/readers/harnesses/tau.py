"""tau-bench's list of trials, and tau2's `simulations`. The simulated user's cost is not the agent's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from evalsvc.contract.result import Result
from evalsvc.readers.harnesses import totals
from evalsvc.readers.harnesses.reader import Found, Reader, digest, folder_of, price, section
from evalsvc.readers.results import optional
from evalsvc.readers.results.result import UNKNOWN_ERROR, UNSCORED, error_type, exception_class
from evalsvc.readers.tables import values
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.text import unreadable
from evalsvc.readers.tables.token_names import counts_in
from evalsvc.readers.tables.usage import added

_ROLES = frozenset({"system", "developer", "user", "assistant", "tool", "function"})
_ORDINARY_ENDS = (None, "user_stop", "agent_stop")
_NEVER_RAN = "infrastructure_error"  # the one ending that tau2 leaves out of its score
_KNOWN_ERRORS = {"timeout": "AgentTimeoutError", "context_window_exceeded": "ContextWindowExceededError"}
_AGENTS_OWN = {"max_steps", "too_many_errors", "agent_error", *_KNOWN_ERRORS.values()}


def _turns(messages: list[Any]) -> list[Any]:
    """The agent's messages. None at all if one has an unknown role, since a part would pass for the whole."""
    roles = [str(optional.at(message, "role")).strip().lower() for message in messages]
    if not _ROLES.issuperset(roles):
        return []
    return [message for message, role in zip(messages, roles, strict=True) if role == "assistant"]


class TauBenchReader(Reader[None]):
    name = "tau-bench"
    numbers_tasks = True

    def recognises(self, record: Record) -> bool:
        return record.fields.keys() >= {"task_id", "reward", "info", "traj"}

    def read(self, record: Record) -> Iterator[Found[None]]:
        """An exception leaves a reward of 0, and says so only in `info`."""
        trial = record.fields
        info = optional.mapping(trial, "info")
        reward, error = self.grade(trial.get("reward"), "reward", trial), None
        message = info.get("error") or trial.get("error")
        if message or info.get("traceback"):
            last_line = str(info.get("traceback")).strip().rpartition("\n")[2]
            error = exception_class(last_line) or error_type(str(message or UNKNOWN_ERROR))
        cost = self.options.columns.get("cost_usd") or next((key for key in ("cost_usd", "cost") if key in trial), "")
        names = {key: self.text(trial.get(key), key) for key in ("agent", "model")}
        result = self.result(
            task=self.task(trial.get("task_id"), "task_id"),
            trial=self.text(trial.get("trial"), "trial"),
            checksum=digest(goal) if (goal := optional.at(info, "task", "instruction")) else None,
            score=None if error else reward,
            withheld_score=reward,
            reward_only=True,
            error=error or (UNSCORED if reward is None else None),
            cost_usd=price(optional.at(trial, *cost.split(".")), cost),
            metrics=optional.metrics(steps=len(_turns(optional.items(trial, "traj"))) or None),
            **names,
        )
        yield Found(record.member, result, None).under(names)


@dataclass(frozen=True, slots=True)
class Run:
    conditions: dict[str, str | None]
    tasks: list[str]
    indexed: int | None  # the number of simulations, where they lie in files of their own
    trials: int  # at each task; 0 if the run does not say


def _is_run(record: Record) -> bool:
    keys = record.fields.keys()
    is_marked = optional.mapping(record.fields, "info").keys() >= {"agent_info", "environment_info"}
    return record.row is None and keys >= {"info", "tasks"} and (keys <= _RUN_KEYS or is_marked)


_RUN_KEYS = {"timestamp", "info", "tasks", "simulations", "simulation_index", "format_version"}


class Tau2Reader(Reader[Run | None]):
    name = "tau2"
    scopes = ("domain",)

    def recognises(self, record: Record) -> bool:
        is_simulation = record.fields.keys() >= {"task_id", "termination_reason"}
        return (is_simulation and (record.under == "simulations" or "reward_info" in record.fields)) or _is_run(record)

    def read(self, record: Record) -> Iterator[Found[Run | None]]:
        if _is_run(record):
            yield Found(record.member, None, self._run(record.fields))
        else:
            yield Found(record.member, self._simulation(record.fields), None)

    def _run(self, run: dict[str, Any]) -> Run:
        paths = {
            "domain": ("environment_info", "domain_name"),
            "agent": ("agent_info", "implementation"),
            "model": ("agent_info", "llm"),
            "effort": ("agent_info", "llm_args", "reasoning_effort"),
            "user_model": ("user_info", "llm"),
        }
        conditions = {name: optional.label(optional.at(run, "info", *path)) for name, path in paths.items()}
        tasks = [self.task(optional.at(task, "id"), "tasks.id") for task in optional.items(run, "tasks")]
        trials = int(optional.amount(optional.at(run, "info", "num_trials")) or 0)
        index = optional.items(run, "simulation_index")
        return Run(conditions | {"effort": conditions["effort"] or ""}, tasks, len(index) or None, trials)

    def _simulation(self, simulation: dict[str, Any]) -> Result:
        ending = self.text(simulation.get("termination_reason"), "termination_reason")
        reward = self.grade(section(simulation, "reward_info").get("reward"), "reward", simulation)
        error = None if ending in _ORDINARY_ENDS else _KNOWN_ERRORS.get(ending or "", ending)
        turns = _turns(optional.items(simulation, "messages"))
        return self.result(
            task=self.task(simulation.get("task_id"), "task_id"),
            id=simulation.get("id"),
            repetition=values.count(simulation.get("trial"), "trial"),
            score=None if ending == _NEVER_RAN else reward,
            reward_only=True,
            error=error or (UNSCORED if reward is None else None),
            cost_usd=price(simulation.get("agent_cost"), "agent_cost"),
            finished_at=self.moment(simulation.get("end_time")),
            metrics=optional.metrics(
                **added(counts_in(optional.mapping(turn, "usage")) for turn in turns).metrics(),
                duration_s=simulation.get("duration"),
                steps=len(turns) or None,
            ),
        )

    def join(self, found: Sequence[Found[Run | None]]) -> list[Found[Run | None]]:
        """A run holds its simulations, or has them in the folder `simulations/` beside it."""
        runs = {item.member: item.context for item in found if item.context}
        by_run: dict[str, list[Found[Run | None]]] = {member: [] for member in runs}
        for item in found:
            if item.result:
                home = item.member if item.member in runs else f"{folder_of(item.member, 2)}/results.json"
                by_run.setdefault(home, []).append(item)
        joined = []
        for member, items in by_run.items():
            if not items:
                self.lack = unreadable("no_results", member, "the run has no simulations. Send its whole folder")
            elif run := runs.get(member):
                totals.check_count(member, "the length of `simulation_index`", run.indexed, len(items))
                items += [Found(member, r, None) for r in self.absentees(_empty_slots(member, run, items))]
                names = {name: run.conditions[name] for name in ("agent", "model")}
                items = [item.changed(**names).under(run.conditions) for item in items]
            joined += items
        return joined

    def finish(self, found: Sequence[Found[Run | None]]) -> list[Result]:
        results = super().finish(found)
        doubtful = (r.task for r in results if r.score is not None and r.error and r.error not in _AGENTS_OWN)
        what = "Counted as in tau2, though the simulated user or the harness may be what failed"
        self.note("ambiguous_failures", what, doubtful)
        return results


def _empty_slots(member: str, run: Run, items: list[Found[Run | None]]) -> Iterator[tuple[str, int | None]]:
    """The trials that the run announces and lacks. Refuses a task that has more."""
    by_task: dict[str, list[int | None]] = defaultdict(list, {task: [] for task in run.tasks})
    for item in items:
        if item.result:
            by_task[item.result.task].append(item.result.repetition)
    for task, made in by_task.items():
        if run.trials and len(made) > run.trials:
            raise totals.mismatch(member, f"`num_trials` of task {task}", run.trials, len(made))
        if run.trials:
            taken = set(made)
            yield from islice(((task, n) for n in range(run.trials) if n not in taken), run.trials - len(made))
        elif not made:
            yield task, None
