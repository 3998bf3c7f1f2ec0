"""Submitting runs, and judging them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

from evalsvc.client import lookup, sending
from evalsvc.client.base import BaseClient, Named, name_of, name_or_none, names_of
from evalsvc.contract.answer import Json, Page
from evalsvc.contract.comparison import Comparison
from evalsvc.contract.explanation import Direction, TaskAttempts
from evalsvc.contract.result import ReadingOptions
from evalsvc.contract.runs import LONGEST_NOTE, MOST_NOTES, Baseline, DefaultBaseline, Run
from evalsvc.refusal import Misuse

if TYPE_CHECKING:
    from evalsvc.readers.upload import Upload

Results: TypeAlias = "sending.Paths | Iterable[Mapping[str, Any]] | Upload"

FIRST_TASKS = 10


class RunFields(TypedDict, total=False):
    """Those that a run gets when it is made, and that filling cannot change."""

    harness: str | None
    label: str
    configuration: str | None
    metadata: Json
    ran_at: date | str | None
    code: str | None
    commit: str | None
    base: str | None
    command: str | None


class RunMethods(BaseClient):
    """A run's name is its id or its label. `plan` and `harness` narrow a label that several runs have."""

    def read(self, paths: sending.Paths, **options: Unpack[ReadingOptions]) -> "Upload":
        """The results in files, archives or job folders, with the reader's notes. Nothing is sent."""
        return sending.read(self.api, paths, options)

    def submit(
        self,
        results: Results,
        *,
        plan: Named | None = None,
        into: Named | None = None,
        columns: Mapping[str, str] | None = None,
        scorer: str | None = None,
        where: Mapping[str, str] | None = None,
        metrics: Mapping[str, str] | None = None,
        scale: str | None = None,
        errors_as_zero: Sequence[str] = (),
        ignore_other_tasks: bool = False,
        idempotency_key: str | None = None,
        **fields: Unpack[RunFields],
    ) -> Run:
        """Stores a new run of `plan` in `harness`, or fills the run `into`.

        `results` is a path, several paths, a list of dicts, or what `read` gave. Files are read here, and only
        their results are sent. The reader's notes on them are kept among the run's `warnings`.
        """
        if into is None and not (plan and fields.get("harness")):
            raise Misuse("Give `plan` and `harness` for a new run, or `into` to fill one.")
        rows, notes = self._rows(
            results, ReadingOptions(columns=columns, scorer=scorer, where=where, metrics=metrics, scale=scale)
        )
        counting: Json = {"errors_as_zero": errors_as_zero, "ignore_other_tasks": ignore_other_tasks}
        with self.api.keyed(idempotency_key):
            if into is None:
                plan_id = lookup.plan(self.api, name_or_none(plan) or "")["id"]
                answer = sending.send(self.api, rows, plan_id, counting, notes=notes, **fields)
            else:
                # The service holds these two against the run's own.
                counting |= {"code": fields.pop("code", None), "command": fields.pop("command", None)}
                run = self._to_fill(name_of(into), name_or_none(plan), fields)
                answer = sending.send(self.api, rows, run["plan"], counting, notes=notes, into=run["id"])
        return Run.parse(answer)

    def set_baseline(
        self,
        runs: Named | Sequence[Named],
        *,
        reason: str | None = None,
        replaces: Named | None = None,
        ran_at: date | str | None = None,
        if_current: Named | None = None,
        comparison: Named | None = None,
        recheck: Sequence[Named] = (),
        commits: Sequence[Mapping[str, Any]] = (),
        plan: Named | None = None,
        harness: str | None = None,
    ) -> Baseline:
        """Makes the runs the baseline. For an upgrade, `replaces` names the old one, as `get_baseline` takes it.

        With `if_current`, a baseline's id or "none", it is refused once another is current. The reason "moved" needs
        the `comparison` whose control the runs are, and takes a `recheck` of the old commit and the `commits` between.
        """
        ids, replaced = self._arm(runs, plan, harness), None
        if replaces and ids:
            run = self.api.get(f"runs/{ids[0]}/")
            replaced = self.baseline_near(replaces, plan=run["plan"], harness=run["harness"])
        fields = {"reason": reason, "replaces": replaced, "ran_at": ran_at, "if_current": name_or_none(if_current)}
        move = {
            "comparison": comparison and self.get_comparison(comparison, harness=harness).id,
            "recheck": self._arm(recheck, plan, harness) if recheck else None,
            "commits": commits,
        }
        return Baseline.parse(self.api.post("baselines/", runs=ids, **fields, **move))

    def baseline_near(self, name: Named, *, plan: Named, harness: str | None) -> str:
        """The id of the baseline that `name` means in a plan and harness. A configuration means its current one."""
        scopes = lookup.around(lookup.plan(self.api, name_of(plan)), harness)
        of_configuration = self.api.first("baselines/", **scopes[1], configuration=name_of(name), current=True)
        return (of_configuration or lookup.baseline(self.api, name_of(name), *scopes))["id"]

    def compare(
        self,
        candidate: Named | Sequence[Named],
        *,
        baseline: Named | Sequence[Named] = (),
        accept: Sequence[str] = (),
        confirms: Named | None = None,
        control: Named | Sequence[Named] = (),
        await_control: bool = False,
        plan: Named | None = None,
        harness: str | None = None,
    ) -> Comparison:
        """Judges a run, or several pooled, against the current baseline or against the runs of `baseline`.

        `confirms` is a comparison whose next step is `confirm`, and which these fresh runs put to the test.
        `control` is a fresh run of the candidate's base. With `await_control`, a finding waits for one as `continue`.
        """
        after, others = self._arm(candidate, plan, harness), {}
        for arm, names in {"baseline": names_of(baseline), "control": names_of(control)}.items():
            if after and names:
                first = self.api.get(f"runs/{after[0]}/")
                others[arm] = self.runs_near(names, plan=first["plan"], harness=first["harness"])
        fields: Json = {"accept": accept, "confirms": confirms and self.get_comparison(confirms, harness=harness).id}
        fields["await_control"] = await_control or None
        return Comparison.parse(self.api.post("comparisons/", candidate=after, **others, **fields))

    def runs_near(self, names: Sequence[str], *, plan: Named, harness: str | None) -> list[str]:
        """The ids of the runs that `names` mean in a plan and harness. A label that none has there is sought beyond."""
        return lookup.arm(self.api, names, *lookup.around(lookup.plan(self.api, name_of(plan)), harness))

    def void(self, run: Named, *, reason: str, plan: Named | None = None, harness: str | None = None) -> Run:
        """Stops a run from counting, and with it every baseline and comparison that holds it."""
        found = lookup.run(self.api, name_of(run), self._scope(plan, harness))
        return Run.parse(self.api.post(f"runs/{found['id']}/void/", reason=reason))

    def get_run(self, name: Named, *, plan: Named | None = None, harness: str | None = None) -> Run:
        """A run with its results, by its id or its label."""
        found = lookup.run(self.api, name_of(name), self._scope(plan, harness))
        return Run.parse(found if "results" in found else self._whole("runs", found))

    def get_baseline(self, name: Named, *, plan: Named | None = None, harness: str | None = None) -> Baseline:
        """By its id, by one of its runs, or as the current one of a plan."""
        found = lookup.baseline(self.api, name_of(name), self._scope(plan, harness))
        return Baseline.parse(self._whole("baselines", found))

    def default_baseline(self, plan: Named, *, harness: str, configuration: str | None = None) -> DefaultBaseline:
        """The baseline that a new run would be compared with, if there is one."""
        plan_id = lookup.plan(self.api, plan)["id"] if isinstance(plan, str) else plan.id
        query = {"plan": plan_id, "harness": harness, "configuration": configuration}
        return DefaultBaseline.parse(self.api.get("baselines/default/", **query))

    def get_comparison(self, name: Named, *, harness: str | None = None) -> Comparison:
        """By its id, or as the last verdict of a plan."""
        found = lookup.newest(self.api, "comparisons", name_of(name), harness=harness, void=False)
        return Comparison.parse(self._whole("comparisons", found))

    def attempts(
        self, comparison: Named, *, change: Direction | None = None, harness: str | None = None, every_task: bool = True
    ) -> Page[TaskAttempts]:
        """A comparison's tasks, or those that fell or rose, with each attempt's score, error, metrics and link."""
        found = comparison if isinstance(comparison, Comparison) else self.get_comparison(comparison, harness=harness)
        route = f"comparisons/{found.id}/tasks/"
        if every_task:
            answer: dict[str, Any] = {"results": list(self.api.each(route, change=change)), "next": None}
        else:
            answer = self.api.get(route, change=change, page_size=FIRST_TASKS)
        return Page(list(map(TaskAttempts.parse, answer["results"])), answer["next"], answer)

    def _arm(self, runs: Named | Sequence[Named], plan: Named | None, harness: str | None) -> list[str]:
        return [runs.id] if isinstance(runs, Run) else lookup.arm(self.api, names_of(runs), self._scope(plan, harness))

    def _scope(self, plan: Named | None, harness: str | None) -> Json:
        return lookup.scope_of(self.api, name_or_none(plan), harness)

    def _rows(self, results: Any, reading: ReadingOptions) -> tuple[list[Json], list[Json]]:
        """The results and the reader's notes."""
        if not hasattr(results, "formats"):
            items = [results] if isinstance(results, str | PathLike) else list(results)
            if not items:
                raise Misuse("There are no results to submit.")
            if not all(isinstance(item, str | PathLike) for item in items):
                if any(reading.values()):
                    raise Misuse(
                        "`columns`, `scorer`, `where`, `metrics` and `scale` go with files, not with a list of results."
                    )
                return [sending.row_of(item) for item in items], []
            results = self.read(items, **reading)
        notes = [{"code": code, "detail": detail[:LONGEST_NOTE]} for code, detail in results.notes[:MOST_NOTES]]
        return [result.as_json() for result in results.results], notes

    def _to_fill(self, name: str, plan: str | None, fields: RunFields) -> Json:
        scope = self._scope(plan, fields.get("harness"))
        run = lookup.run(self.api, name, scope)
        others = [f"`{field}`" for field, value in fields.items() if value and not _is_as_stored(value, run, field)]
        if plan and run["plan"] != scope.get("plan") and self.api.get(f"plans/{run['plan']}/")["name"] != plan:
            others.append("`plan`")
        if others:
            raise Misuse(f"The run {name} has another {' and '.join(others)}, and filling cannot change that.")
        return run


def _is_as_stored(value: object, run: Json, field: str) -> bool:
    if field != "ran_at":
        return value == run[field]
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        return False
    return moment.replace(tzinfo=moment.tzinfo or UTC) == datetime.fromisoformat(run[field])
