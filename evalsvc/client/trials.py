"""Importing published trials, and analysing them."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Literal, NotRequired, TypedDict, Unpack

from evalsvc.client import lookup, sources
from evalsvc.client.base import BaseClient, Named, name_of, name_or_none
from evalsvc.client.http import without_credentials
from evalsvc.client.jobs import DOING, wait_for
from evalsvc.contract.answer import Json
from evalsvc.contract.trials import Backtest, Defect, Evidence, Job, Ranking, Search, Snapshot


class ImportOptions(TypedDict, total=False):
    columns: Mapping[str, str]
    where: Mapping[str, str]
    scorer: str
    scale: str
    source_url: str | None
    source_sha256: str


class RankOptions(TypedDict, total=False):
    draws: int
    seed: int
    threshold: float
    min_runs: int


class BacktestOptions(TypedDict, total=False):
    methods: Sequence[str]
    budget_shares: Sequence[float]
    held_out: Sequence[str] | Literal["strongest"]
    seed: int


class Pair(TypedDict):
    reference: str
    contrast: str
    headroom: NotRequired[float]
    require: NotRequired[Sequence[str]]
    exclude: NotRequired[Sequence[str]]
    prices_from: NotRequired[Named]


class SearchOptions(Pair, total=False):
    min_tasks: int
    max_repetitions: int
    uniform_repetitions: bool
    state_limit: int
    chance_checks: int


class TrialMethods(BaseClient):
    """A method that starts a job waits for it, unless `wait` is false. A team with one snapshot need not name it."""

    def import_trials(
        self,
        file: sources.Source,
        *,
        name: str | None = None,
        tasks_file: sources.Source | None = None,
        wait: bool = True,
        **options: Unpack[ImportOptions],
    ) -> Snapshot:
        """From a file, a folder, an open binary file, or an address, which is downloaded without the token."""
        if (url := sources.address_of(file)) and options.get("source_url") is None:
            options["source_url"] = without_credentials(url)
        with ExitStack() as stack:
            named = {"file": file, "tasks_file": tasks_file}
            files = {
                field: stack.enter_context(sources.opened(self.api, each)) for field, each in named.items() if each
            }
            with self.api.listener.progress("Uploading"):
                job = self.api.upload("snapshots/", files, name=name or sources.stem(files["file"][0]), **options)
        return Snapshot.parse(wait_for(self.api, "snapshots", job, wait))

    def import_runs(self, runs: Sequence[Named], *, name: str, wait: bool = True) -> Snapshot:
        """From the team's own complete runs of a whole benchmark, each named by its label or id."""
        ids = lookup.arm(self.api, [name_of(run) for run in runs], {})
        return Snapshot.parse(wait_for(self.api, "snapshots", self.api.post("snapshots/", name=name, runs=ids), wait))

    def rank(self, snapshot: Named | None = None, *, wait: bool = True, **options: Unpack[RankOptions]) -> Ranking:
        """Orders a snapshot's tasks by how well one run of each tracks the whole benchmark."""
        job = self.api.post("rankings/", snapshot=self._snapshot_id(snapshot), **options)
        return Ranking.parse(wait_for(self.api, "rankings", job, wait))

    def backtest(
        self, snapshot: Named | None = None, *, wait: bool = True, **options: Unpack[BacktestOptions]
    ) -> Backtest:
        """Tries each method, test and budget on models of the snapshot that its fits have not seen."""
        job = self.api.post("backtests/", snapshot=self._snapshot_id(snapshot), **options)
        return Backtest.parse(wait_for(self.api, "backtests", job, wait))

    def search(
        self, snapshot: Named | None = None, *, budget_usd: float, wait: bool = True, **options: Unpack[SearchOptions]
    ) -> Search:
        """Finds the tasks that best tell `reference` from `contrast`, for at most `budget_usd` a run."""
        job = self.api.post("searches/", budget_usd=budget_usd, **self._with_ids(snapshot, options))
        return Search.parse(wait_for(self.api, "searches", job, wait))

    def evidence(self, snapshot: Named | None = None, **pair: Unpack[Pair]) -> Evidence:
        """The published runs of `reference` and `contrast`, side by side for each task."""
        return Evidence.parse(self.api.get("searches/evidence/", **self._with_ids(snapshot, pair)))

    def cancel(self, job: Named) -> Job:
        """Stops an import, a ranking, a search or a backtest that has not ended."""
        for kind in DOING:
            if found := lookup.by_any_id(self.api, kind, name_of(job)):
                return Job.parse(self.api.post(f"{kind}/{found['id']}/cancel/"))
        raise lookup.not_found("job", name_of(job), "|".join(DOING))

    def get_snapshot(self, name: Named) -> Snapshot:
        """By its id, or the newest import of that name."""
        found = lookup.by_any_id(self.api, "snapshots", name_of(name)) or lookup.snapshot(self.api, name_of(name))
        return Snapshot.parse(found)

    def get_ranking(self, name: Named) -> Ranking:
        """By its id, or the newest of a snapshot. It may not be done yet."""
        return Ranking.parse(self._analysis("rankings", name))

    def get_search(self, name: Named) -> Search:
        """By its id, or the newest of a snapshot. It may not be done yet."""
        return Search.parse(self._analysis("searches", name))

    def get_backtest(self, name: Named) -> Backtest:
        """By its id, or the newest of a snapshot. It may not be done yet."""
        return Backtest.parse(self._analysis("backtests", name))

    def report_defect(self, task: str, *, kind: str | None, evidence: str | None) -> Defect:
        """Proposes that a task is faulty. `kind` is "execution" or "evaluation"."""
        return Defect.parse(self.api.post("defects/", task=task, kind=kind, evidence=evidence))

    def confirm_defect(self, task: Named) -> Defect:
        """Makes a task's reported defect count, so that new plans leave the task out. It takes an owner."""
        return Defect.parse(self.api.post(f"defects/{self._defect_id(name_of(task))}/confirm/"))

    def withdraw_defect(self, task: Named) -> Defect:
        """Takes a task off the defect list."""
        return Defect.parse(self.api.post(f"defects/{self._defect_id(name_of(task))}/withdraw/"))

    def _snapshot_id(self, snapshot: Named | None) -> str:
        return lookup.snapshot(self.api, name_or_none(snapshot))["id"]

    def _with_ids(self, snapshot: Named | None, pair: Pair) -> Json:
        prices_from = lookup.prices_from(self.api, name_or_none(pair.get("prices_from")))
        return {**pair, "snapshot": self._snapshot_id(snapshot), "prices_from": prices_from}

    def _analysis(self, kind: str, name: Named) -> Json:
        return self._whole(kind, lookup.analysis(self.api, kind, name_of(name)))

    def _defect_id(self, task: str) -> str:
        standing = (each for each in self.api.each("defects/", task=task) if not each["withdrawn_at"])
        if found := next(standing, None) or lookup.by_any_id(self.api, "defects", task):
            return found["id"]
        raise lookup.not_found("defect of", task, "defects")
