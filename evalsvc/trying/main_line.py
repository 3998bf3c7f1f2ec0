"""The side that a candidate is held against: the baseline, which stays, and fresh runs of the candidate's base."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from evalsvc.contract.comparison import Comparison
from evalsvc.contract.control import SHORT_COMMIT
from evalsvc.contract.runs import KEY, NO_BASELINE, TAKES_IN, Baseline, Role, Run
from evalsvc.contract.trend import Change
from evalsvc.contract.wording import counted
from evalsvc.refusal import Refusal, Unreachable, listing
from evalsvc.trying.agents import Agent
from evalsvc.trying.claim import claimed
from evalsvc.trying.code import history
from evalsvc.trying.digests import digest
from evalsvc.trying.measuring import Measurement, lacking_in, runs_of
from evalsvc.trying.project import Project
from evalsvc.trying.setting import Setting
from evalsvc.trying.spending import Spending

FRESH_FOR = timedelta(days=1)
LONGEST_LABEL = 200


@dataclass(kw_only=True)
class MainLine:
    setting: Setting
    spending: Spending
    project: Project
    named: Sequence[str]  # the runs that the user gave in place of the current baseline
    retries: int
    locks: Sequence[int] = ()
    baseline: Baseline | None = None  # the current one, unless runs were named
    runs: list[Measurement] = field(default_factory=list)
    adopted: Sequence[Change] = ()  # the merged changes for which a new baseline is due
    _merge: str = ""  # the commit that took in the last of them
    _standing: Sequence[Run] = ()  # those of `runs` that are the baseline already
    _first_seen: set[str] | None = None

    def load(self, stage: int) -> None:
        """Anew at each step, since somebody may have set, grown or voided the baseline."""
        setting, client, ids = self.setting, self.setting.client, self.named
        if not ids:
            serving = client.default_baseline(
                setting.plan, harness=setting.harness, configuration=setting.configuration
            )
            if serving.baseline != (self.baseline and self.baseline.id):
                self.baseline = client.get_baseline(serving.baseline) if serving.baseline else None
                self.adopted, self._merge = self._adopted_since(self.baseline) if self.baseline else ((), "")
            ids = () if self.adopted else serving.runs
        if self._first_seen is None:
            self._first_seen = set(ids)
        runs = [client.get_run(id) for id in ids]
        self.runs = [self._measurement("baseline", run.metadata.get(KEY) or run.id, run=run) for run in runs]
        for run in runs:
            self.spending.see(run)
        label = runs[0].label if runs else listing(dict.fromkeys(each.label for each in self.adopted)) or "baseline"
        taken_in = {TAKES_IN: [id for change in self.adopted for id in change.runs]} if self.adopted else {}
        for _ in range(len(runs), setting.runs_at(stage)):
            agent, before = self._agent(runs), self.baseline and self.baseline.id
            key = digest(setting.key, agent and agent.origin, before, [each.key for each in self.runs])
            self.runs.append(each := self._measurement("baseline", key, label=label[:LONGEST_LABEL], metadata=taken_in))
            each.refresh()
        self._standing = runs

    def cover(self, stage: int, candidate: Sequence[Measurement]) -> None:
        """Measures what the baseline lacks of the stage, and sets one where that is due."""
        self._cover(stage, candidate)
        while not self.named and _scores_nothing(runs_of(self.runs)):
            stage = self._next_chance(runs_of(self.runs), stage)
            self._cover(stage, ())

    def _next_chance(self, runs: Sequence[Run], stage: int) -> int:
        """No loss can show against nothing, and that is mostly a broken checkout. A few attempts may be bad luck."""
        if stage < len(self.setting.plan.stages):
            return stage + 1
        for run in runs:
            self.setting.client.void(run, reason="It scored nothing.")
        errors = listing(sorted({each.error for run in runs for each in run.results if each.error}))
        detail = (
            f"The unchanged agent scored nothing in {counted(sum(run.result_count for run in runs), 'attempt')}"
            f"{f' ({errors})' if errors else ''}, so no change can be judged against it. Its run is void. It may "
            "lack a key, or in a checkout a package or an ignored file: see `setup` and `share`. "
            "If the main branch itself is broken, mend that first."
        )
        raise Refusal.conflict("baseline_scores_nothing", detail)

    def _cover(self, stage: int, candidate: Sequence[Measurement]) -> None:
        def is_covered() -> bool:
            self.load(stage)
            return len(self._standing) == len(self.runs) and not lacking_in(self.runs, stage)

        while not is_covered():
            if not self._agent(self._standing):
                raise self._cannot_measure(stage)
            with claimed(self.setting, self.spending.candidate, "baseline", "", is_covered) as is_ours:
                if is_ours and (agent := self._agent(self._standing)):
                    self._fill(self.runs, stage, agent, candidate)
                    self._set_baseline()
        for each in self.runs:
            each.recover(own_only=True)

    @property
    def needs_a_control(self) -> bool:
        """It does not if this candidate has just had all of the baseline measured, and on its base."""
        if self.named or not (agent := self.base_agent):
            return False
        since = datetime.now(UTC) - FRESH_FOR
        return not all(
            self.spending.paid_for_all_of(run, since) and (run.commit or "") == agent.commit
            for run in runs_of(self.runs)
        )

    @property
    def why_no_control(self) -> str:
        """Nothing, if one can be run or the user has named the baseline."""
        if self.named or self.base_agent or not self._standing:
            return ""
        return self.project.obstacle(self._standing[0])

    @property
    def base_agent(self) -> Agent | None:
        """None where the baseline may be of another command, so that `base` would not be the unchanged agent."""
        return self.project.base_for(
            self._standing[0] if self._standing else None, is_known=self._is_known(self._standing)
        )

    def control(
        self, stage: int, *, fresh_for: Comparison | None = None, beside: Sequence[Measurement] = ()
    ) -> list[Run]:
        """Fresh runs of `base`. Candidates on one base share them for a day, unless they are `fresh_for` one."""
        agent = self.base_agent
        assert agent
        owner = fresh_for.id if fresh_for else self.baseline and self.baseline.id
        key = digest(owner, agent.origin, self.project.base)
        while _scores_nothing(runs := self._fresh_runs("control", agent, key, stage, beside)):
            stage = self._next_chance(runs, stage)
        return runs

    def follow(self, comparison: Comparison) -> None:
        """Makes the control the baseline, if it showed a move. The cause of a loss is sought first."""
        control, tree, base = comparison.control, self.project.tree, self.project.base
        self.load(1)
        if not (control and control.outcome == "moved" and (old := self.baseline) and control.baseline == old.id):
            return
        if why := self._why_it_stays(old):
            self.setting.note(f"The baseline stays, since {why}")
            return
        recheck, commits = [], []
        if tree.git and base and old.commit:
            commits = history.commits_between(tree, old.commit, base, self._changes())
        agent = self._agent(self._standing)
        if control.shows_a_loss and agent and agent.commit and agent.code != tree.code_at(base or agent.commit):
            try:
                stage = comparison.look.number if comparison.look else 1
                recheck = self._fresh_runs("recheck", agent, digest(old.id), stage)
            except Unreachable:
                raise
            except Refusal as refusal:
                self.setting.note(f"The cause of the move stays unknown. {refusal.detail}")
        facts = {"comparison": comparison.id, "commits": list(map(asdict, commits))}
        try:
            moved = self._set(control.runs, reason="moved", **facts, recheck=[run.id for run in recheck])
        except Refusal as refusal:
            if not (recheck and refusal.code == "same_run"):
                raise
            moved = self._set(control.runs, reason="moved", **facts)
        if moved and moved.move:
            self.setting.note(f"The main line has moved, and the control is the new baseline. {moved.move.explanation}")

    def last_shift(self) -> Baseline | None:
        """The last that moved or drifted, unless by its commits. Older attempts met another provider."""
        setting = self.setting
        where = {"plan": setting.plan, "harness": setting.harness, "configuration": setting.configuration}
        baselines: list[Baseline] = setting.client.page("baselines", limit=20, **where).results
        shifts = (
            each
            for each in baselines
            if (each.move and each.move.cause != "commits") or (each.drift and each.drift.significant)
        )
        return next((each for each in shifts if not each.void), None)

    def _why_it_stays(self, baseline: Baseline) -> str:
        git, base = self.project.tree.git, self.project.base
        if git and base and baseline.commit and history.is_behind(git, base, baseline.commit):
            return f"{base[:SHORT_COMMIT]} is older than it. Fetch and merge the main branch."
        if base and self._last_that_may_serve(baseline) != base:
            return f"{base[:SHORT_COMMIT]} is not on the main branch, or not pushed."
        return ""

    def _last_that_may_serve(self, baseline: Baseline) -> str | None:
        """A base that is another open change must not become the baseline, unless the team's line is that branch."""
        git, base = self.project.tree.git, self.project.base
        if not (git and base):
            return base
        start = baseline.commit and git.commit(baseline.commit)
        return base if start and history.on_the_main_line(git, start) != start else history.on_the_main_line(git, base)

    def _is_known(self, runs: Sequence[Run]) -> bool:
        """Whether the baseline is the one that the user had in mind, and not one that was adopted since."""
        return not runs or runs[0].id in (self._first_seen or ())

    def _agent(self, runs: Sequence[Run]) -> Agent | None:
        """The one that may add to these runs, or without any make the baseline."""
        if not runs:
            checkouts = self.project.checkouts
            return checkouts.agent_at(self._merge) if checkouts and self.adopted else self.project.base_for(None)
        return self.project.agent_for(runs[0], is_known=self._is_known(runs))

    def _changes(self) -> list[Change]:
        """Those that `try` made of some code, with the command that the main line has."""
        setting, project = self.setting, self.project
        agent = project.checkouts.agent_at(project.base) if project.checkouts and project.base else project.candidate
        changes = setting.client.trend(setting.plan, harness=setting.harness).changes
        return [each for each in changes if each.patch_id and each.command == agent.identity]

    def _adopted_since(self, baseline: Baseline) -> tuple[Sequence[Change], str]:
        """With the commit that is to be the baseline. A later one would forgive what was lost after the merge."""
        project, tree, git = self.project, self.project.tree, self.project.tree.git
        if project.outside or not (git and project.checkouts and (end := self._last_that_may_serve(baseline))):
            return (), ""
        changes = [each for each in self._changes() if each.configuration == self.setting.configuration]
        adopted = [each for each in changes if each.decision == "adopt" and not each.adopted]
        if not baseline.commit:
            later = (each for each in adopted if each.ran_at > baseline.ran_at and git.commit(each.base))
            return [each for each in later if history.merged_between(tree, each.base, end, [each])], end
        if (start := git.commit(baseline.commit)) and (merged := history.merged_between(tree, start, end, adopted)):
            return merged, history.last_merge(tree, start, end, merged)
        return (), ""

    def _fresh_runs(
        self, role: Role, agent: Agent, key: str, stage: int, beside: Sequence[Measurement] = ()
    ) -> list[Run]:
        label = f"{role} {agent.commit[:SHORT_COMMIT]}".strip()
        fields = {"label": label, "not_before": datetime.now(UTC) - FRESH_FOR}
        keys = (digest(self.setting.key, role, key, number) for number in range(self.setting.runs_at(stage)))
        side = [self._measurement(role, each, **fields) for each in keys]

        def is_covered() -> bool:
            for each in side:
                each.refresh()
            return not lacking_in(side, stage)

        while not is_covered():
            with claimed(self.setting, self.spending.candidate, role, key, is_covered) as is_ours:
                if is_ours:
                    self._fill(side, stage, agent, beside)
        for each in side:
            each.recover(own_only=True)
        return runs_of(side)

    def _fill(self, side: Sequence[Measurement], stage: int, agent: Agent, beside: Sequence[Measurement]) -> None:
        with self.setting.locked(digest(side[0].key), "a command that still measures it") as lock:
            for each in side:
                each.recover()
                each.fill(stage, agent, retries=self.retries, beside=[*side, *beside], locks=[*self.locks, lock])

    def _set_baseline(self) -> None:
        if len(self._standing) == len(self.runs):
            return
        ids = [run.id for run in runs_of(self.runs)]
        if self.named:
            self.named = ids
        elif made := self._set(ids, reason="remeasured" if self._standing else "adopted"):
            taken_in = f" It takes in {listing(each.label for each in self.adopted)}." if self.adopted else ""
            self.setting.note(f"Set the baseline {made.id}.{taken_in}")

    def _set(self, runs: Sequence[str], **fields: object) -> Baseline | None:
        """None if somebody has set another meanwhile, which stays."""
        client, current = self.setting.client, self.baseline.id if self.baseline else NO_BASELINE
        try:
            with client.api.keyed(digest("baseline", runs, current, fields)):
                return client.set_baseline(runs, if_current=current, **fields)
        except Refusal as refusal:
            if refusal.code != "baseline_changed":
                raise
            return None

    def _measurement(self, role: Role, key: str, **fields: Any) -> Measurement:
        return Measurement(setting=self.setting, spending=self.spending, role=role, key=key, **fields)

    def _cannot_measure(self, stage: int) -> Refusal:
        setting, runs = self.setting, self._standing
        why = self.project.obstacle(runs[0] if runs else None)
        if not runs:
            detail = f"{setting.plan.title} has no baseline in {setting.harness}, so nothing was run. {why}"
            return Refusal.conflict("no_baseline", f"{detail} Or submit a run with --set-baseline.")
        lacking = lacking_in(self.runs, stage)
        by_hand = f"fill its run {runs[0].id}" if setting.plan.stages else "set a baseline of more runs"
        detail = (
            f"{setting.title(stage)} was not begun: the baseline lacks {counted(lacking.total(), 'attempt')} of it, "
            f"at {listing(lacking)}. {why} Or {by_hand}."
        )
        return Refusal.conflict("baseline_lacks_stage", detail, stage=stage, missing=dict(lacking))


def _scores_nothing(runs: Sequence[Run]) -> bool:
    """Only of runs that `try` made. Whoever submitted one by hand has seen it."""
    return all(KEY in run.metadata and not any(each.score for each in run.results) for run in runs)
