"""From a command to a decision, a stage at a time. A round of a plan with rounds counts as a stage."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from evalsvc.client import Refusal
from evalsvc.contract.answer import Json
from evalsvc.contract.comparison import Comparison
from evalsvc.contract.notice import Notice
from evalsvc.contract.plans import Plan
from evalsvc.contract.runs import Run, RunResult
from evalsvc.contract.wording import counted, dollars
from evalsvc.refusal import listing
from evalsvc.trying.command import Command
from evalsvc.trying.measuring import KEY, Measurement, Setting, digest
from evalsvc.trying.prices import Prices


@dataclass(kw_only=True)
class Evaluation:
    """`comparison` is the last that was made, also after `decide` has raised."""

    setting: Setting
    key: str
    label: str
    metadata: Json
    command: Command
    baseline_command: Command | None
    against: Sequence[str]  # the runs that were named as the baseline
    accept: Sequence[str]
    max_usd: float | None
    max_retries: int
    comparison: Comparison | None = None
    candidate: list[Measurement] = field(default_factory=list)
    baseline: list[Measurement] = field(default_factory=list)
    _baseline_usd: dict[str, float] = field(default_factory=dict)  # what this evaluation paid, by batch
    _has_baseline: bool = False  # whether any of the runs in `baseline` are the baseline already
    _is_set: bool = False  # whether the runs in `baseline` are the baseline yet
    _locks: list[int] = field(default_factory=list)

    @property
    def stages(self) -> int:
        return len(self.setting.plan.stages) or self.setting.plan.rounds

    def decide(self) -> Comparison:
        self._check_before_spending()
        with self.setting.locked(self.key, "the same command, which is still running") as lock:
            self._locks = [lock]
            self._load_candidate()
            # An earlier round would be judged anew, against baseline runs that it did not meet at the time.
            stage = max(1, sum(not each.lacks(1) for each in self.candidate))
            for _ in range(2 * self.stages):  # A stage is taken again if the baseline was replaced during it.
                self._cover_baseline(stage)
                comparison = self._cover_candidate(stage) or self._compare(stage)
                if comparison.decision != "continue":
                    return comparison
                self.setting.note(comparison.headline)
                stage = min((comparison.look.number if comparison.look else stage) + 1, self.stages)
        raise Refusal.conflict("baseline_changed", "The baseline kept changing. Give the same command again.")

    def notices(self) -> list[Notice]:
        """The candidate's own warnings."""
        return [notice for run in _runs(self.candidate) for notice in run.warnings]

    def spent_on_baseline(self) -> float:
        return sum(self._baseline_usd.values())

    def spent(self) -> float:
        """On the candidate, and on the baseline's attempts that this evaluation ran. An unpriced one is estimated."""
        total = self.spent_on_baseline()
        for each in self.candidate:
            stored = _cost_of(_results([each]), self._prices()[1])
            total += max(stored, sum(batch.usd for batch in each.batches()))  # Some may have been left out.
        return total

    def _check_before_spending(self) -> None:
        """These would otherwise be refused only after a stage was paid for."""
        setting, client = self.setting, self.setting.client
        for stage in setting.plan.stages if setting.exporting["format"] == "al" else ():
            client.export(setting.plan, stage=stage.stage, **setting.exporting)
        for run in map(client.get_run, self.against):
            if run.status == "void":
                raise Refusal.conflict("run_void", f"The baseline's run {run.id} is void. Name another.")
            if _protocol(theirs := client.get_plan(run.plan)) != _protocol(setting.plan):
                detail = f"The baseline's run {run.id} is of {theirs.title}, which differs from {setting.plan.title}."
                raise Refusal.conflict("plan_changed", f"{detail} Name a run of this plan.")
            if run.harness != setting.harness and "harness_mismatch" not in self.accept:
                detail = (
                    f"The baseline's run {run.id} is from the harness {run.harness}, which alone can move the score."
                )
                raise Refusal.conflict("harness_mismatch", f"{detail} Name another, or list this code in `accept`.")

    def _load_candidate(self) -> None:
        """One run that grows by stage, or a run for each round."""
        for number in range(1, self.setting.plan.rounds + 1):
            each = Measurement(
                setting=self.setting, key=digest(self.key, number), label=self.label, metadata=self.metadata
            )
            each.refresh()
            each.recover()
            self.candidate.append(each)
        if done := len(_results(self.candidate)):
            self.setting.note(f"Going on from {counted(done, 'stored result')}. To start afresh, give another --label.")

    def _load_baseline(self, stage: int) -> None:
        """Anew at each stage, since somebody may have set, grown or voided it."""
        setting, ids = self.setting, self.against
        if not ids:
            serving = setting.client.default_baseline(
                setting.plan, harness=setting.harness, configuration=setting.configuration
            )
            ids = serving.runs
        runs = [setting.client.get_run(id) for id in ids]
        self.baseline = [Measurement(setting=setting, key=run.metadata.get(KEY) or run.id, run=run) for run in runs]
        line = self.baseline_command and self.baseline_command.line
        for _ in range(len(runs), 1 if setting.plan.stages else stage):
            key = digest(setting.key, line, [each.key for each in self.baseline])
            self.baseline.append(
                each := Measurement(setting=setting, key=key, label=runs[0].label if runs else "baseline")
            )
            each.refresh()
        self._has_baseline, self._is_set = bool(runs), len(runs) == len(self.baseline)

    def _cover_baseline(self, stage: int) -> None:
        self._load_baseline(stage)
        if not self._is_set or self._lacking(self.baseline, stage):
            if not self.baseline_command:
                raise self._no_baseline(stage)
            with self.setting.locked(self.setting.key, "another `try`, which measures the baseline") as lock:
                self._load_baseline(stage)
                for each in self.baseline:
                    each.recover()
                self._fill("baseline", self.baseline, stage, self.baseline_command, [*self._locks, lock])
                self._set_baseline(stage)
        self._count_baseline()

    def _set_baseline(self, stage: int) -> None:
        if self._is_set:
            return
        runs = _runs(self.baseline)
        if self.against:
            self.against = [run.id for run in runs]
            return
        self._load_baseline(stage)  # Another `try` may have set one meanwhile.
        if not self._is_set and [run.id for run in _runs(self.baseline)] == [run.id for run in runs]:
            reason = "remeasured" if self._has_baseline else "adopted"
            with self.setting.client.api.keyed(digest("baseline", [run.id for run in runs])):
                self.setting.note(f"Set the baseline {self.setting.client.set_baseline(runs, reason=reason).id}.")

    def _cover_candidate(self, stage: int) -> Comparison | None:
        """With `run_incomplete` accepted, gives the verdict on a stage that could not be filled, if it decides."""
        try:
            self._fill("candidate", self._candidate_at(stage), stage, self.command, self._locks)
        except Refusal as refusal:
            if refusal.code != "attempts_missing" or "run_incomplete" not in self.accept:
                raise
            if (comparison := self._compare(stage)).decision == "continue":
                raise
            return comparison
        return None

    def _fill(self, side: str, runs: Sequence[Measurement], stage: int, command: Command, locks: list[int]) -> None:
        for each in runs:
            for retry in range(self.max_retries + 1):
                if not (lacking := each.lacks(stage)):
                    break
                self._check_budget(stage)
                price = self._prices()[side == "candidate"].total(lacking)
                attempts = f"{counted(sum(lacking.values()), 'attempt')}{' again' if retry else ''}"
                about = f", about {dollars(price)}" if price else ""
                so_far = f" {dollars(spent)} spent so far." if (spent := self.spent()) else ""
                self.setting.note(f"{self._title(stage)}, {side}: {attempts}{about}.{so_far}")
                try:
                    each.measure(stage, command, payer=self.key, locks=locks)
                finally:
                    self._count_baseline()
            if lacking := each.lacks(stage):
                errors = Counter(result.error for result in _results([each]) if result.score is None)
                cause = (
                    f" Its errors: {listing(f'{name} ({count})' for name, count in errors.items())}." if errors else ""
                )
                detail = (
                    f"After {counted(self.max_retries + 1, 'call')} of the command, the {side} still lacks results for "
                    f"{listing(lacking)}.{cause} Mend the cause and give the same command, which runs only those."
                )
                raise Refusal.conflict("attempts_missing", detail, missing=lacking)

    def _compare(self, stage: int) -> Comparison:
        """Under a key, so that going on after a stop does not record a verdict again."""
        client, runs = self.setting.client, _runs(self._candidate_at(stage))
        # The runs that the baseline gained for later rounds must not give this round a second chance.
        met = self.baseline[:stage] if self.setting.plan.rounds > 1 else self.baseline
        sides = [(run.id, run.unpriced_count) for run in (*runs, *_runs(met))]
        gaps = self._lacking(self._candidate_at(stage), stage)
        covered = [
            not self._lacking([*self.baseline, *self.candidate], each.stage) for each in self.setting.plan.stages
        ]
        with client.api.keyed(digest(sides, covered, gaps, self.accept, self.against)):
            self.comparison = client.compare(runs, baseline=self.against, accept=self.accept)
        return self.comparison

    def _check_budget(self, stage: int) -> None:
        """All that both sides lack of the stage must fit, since half of it would decide nothing."""
        if self.max_usd is None:
            return
        self._count_baseline()
        needs = (self._lacking(self.baseline, stage), self._lacking(self._candidate_at(stage), stage))
        costs, spent = [prices.total(need) for prices, need in zip(self._prices(), needs, strict=True)], self.spent()
        if None in costs:
            if not _results(self.candidate) and not self._baseline_usd:
                return  # The first call will show what an attempt costs.
            detail = (
                "The results have no costs, so --max-usd cannot be kept. Report costs, set a rate, or leave it out."
            )
            raise Refusal.conflict("over_budget", detail)
        if spent + (price := sum(filter(None, costs))) > self.max_usd + 1e-9:
            detail = (
                f"{self._title(stage)} needs about {dollars(price)} more, after {dollars(spent)} spent. That would "
                f"pass the cap of {dollars(self.max_usd)}. With a higher --max-usd, the same command goes on."
            )
            raise Refusal.conflict("over_budget", detail, spent_usd=spent, needed_usd=price)

    def _count_baseline(self) -> None:
        for each in self.baseline:
            for batch in each.batches():
                if batch.payer == self.key and batch.stored:
                    stored = [result for result in _results([each]) if result.id in batch.ids]
                    self._baseline_usd[batch.folder.name] = max(batch.usd, _cost_of(stored, self._prices()[0]))

    def _prices(self) -> tuple[Prices, Prices]:
        """The baseline's, and the candidate's."""
        baseline = Prices.of(self.setting.plan).seeing(_results(self.baseline))
        candidate = baseline.seeing(_results(self.candidate))
        return baseline if baseline.by_task else candidate, candidate

    def _candidate_at(self, stage: int) -> list[Measurement]:
        return self.candidate[:stage]

    def _lacking(self, runs: Iterable[Measurement], stage: int) -> Counter[str]:
        return sum((Counter(each.lacks(stage)) for each in runs), Counter[str]())

    def _title(self, stage: int) -> str:
        if self.stages == 1:
            return "The run"
        return f"{'Stage' if self.setting.plan.stages else 'Round'} {stage} of {self.stages}"

    def _no_baseline(self, stage: int) -> Refusal:
        setting, way_out = self.setting, "Give --baseline-command, which runs your unchanged agent"
        if not _runs(self.baseline) or (stage == 1 and not self._is_set):
            detail = f"{setting.plan.title} has no baseline in {setting.harness}, so nothing was run."
            return Refusal.conflict("no_baseline", f"{detail} {way_out}, or submit a run with --set-baseline.")
        lacking = self._lacking(self.baseline, stage)
        by_hand = f"fill its run {_runs(self.baseline)[0].id}" if setting.plan.stages else "set a baseline of more runs"
        detail = (
            f"{self._title(stage)} was not begun: the baseline lacks {counted(lacking.total(), 'attempt')} of it, "
            f"at {listing(lacking)}. {way_out}, or {by_hand}."
        )
        return Refusal.conflict("baseline_lacks_stage", detail, stage=stage, missing=dict(lacking))


def _protocol(plan: Plan) -> tuple[object, ...]:
    return plan.fingerprint, plan.test, plan.margin, plan.rounds


def _runs(side: Iterable[Measurement]) -> list[Run]:
    return [each.run for each in side if each.run]


def _results(side: Iterable[Measurement]) -> list[RunResult]:
    return [result for run in _runs(side) for result in run.results]


def _cost_of(results: Sequence[RunResult], prices: Prices) -> float:
    """An error without a cost is taken to have been free."""
    unpriced = Counter(result.task for result in results if not result.cost_usd and result.score is not None)
    return sum(result.cost_usd or 0.0 for result in results) + (prices.total(unpriced) or 0.0)
