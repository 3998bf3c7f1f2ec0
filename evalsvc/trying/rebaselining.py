"""From a due re-baseline to a remeasured baseline."""

import os
import secrets
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from evalsvc.contract.answer import Json
from evalsvc.contract.runs import NO_BASELINE, UNNAMED, Baseline, Rebaseline, Run
from evalsvc.contract.wording import counted
from evalsvc.refusal import Refusal
from evalsvc.trying.agents import Agent
from evalsvc.trying.calling import NOT_ABOUT_THE_RESULTS
from evalsvc.trying.claim import Claim
from evalsvc.trying.code.work_tree import named_code
from evalsvc.trying.digests import digest
from evalsvc.trying.measuring import Measurement
from evalsvc.trying.options import for_the_client
from evalsvc.trying.project import Project, opened
from evalsvc.trying.request import Request
from evalsvc.trying.service import Service
from evalsvc.trying.setting import Setting
from evalsvc.trying.spending import Spending

TAKEN = ("already_claimed", "rebaseline_closed")


@dataclass(kw_only=True)
class Runner:
    client: Service
    request: Request
    max_attempts: int
    retry_after: int

    def title(self, rebaseline: Rebaseline) -> str:
        configuration = f" with {rebaseline.configuration}" if rebaseline.configuration else ""
        setting = f"{self.client.get_plan(rebaseline.plan).title} in {rebaseline.harness}{configuration}"
        return f"The re-baseline of {setting} for {rebaseline.month:%B %Y}"

    def obstacle(self, due: Rebaseline) -> str | None:
        """Why nothing may be done for it now. The calls' folders are the count, so a restart does not reset it."""
        measurement, _ = self._measurement(due)
        calls = measurement.batches()
        is_unsent = any(each.exit_code == 0 and each.files and not each.settled for each in calls)
        if not calls or is_unsent or not measurement.lacks(due.stage or 1):
            return None
        tried = f"{counted(len(calls), 'attempt')} with this command did not finish it"
        if len(calls) >= self.max_attempts:
            return f"{tried}, so no more is spent. Mend the cause, then raise --max-attempts."
        ready_at = max(each.changed_at for each in calls) + self.retry_after * 2 ** min(len(calls) - 1, 10)
        if self.retry_after and time.time() < ready_at:
            when = datetime.fromtimestamp(ready_at)
            return f"{tried}. The next comes after {when:%Y-%m-%d %H:%M}, or at once with --retry-after 0."
        return None

    def carry_out(self, due: Rebaseline) -> Iterator[Run | Baseline]:
        """Gives the run and, if that is whole, the baseline. Gives nothing if another runner has the re-baseline."""
        runner = f"{socket.gethostname()[:100]}-{os.getpid()}-{secrets.token_hex(8)}"  # Containers share the first two.
        claim = Claim(self.client.api, f"rebaselines/{due.id}/claim/", f"rebaselines/{due.id}/release/", runner=runner)
        try:
            rebaseline = Rebaseline.parse(claim.renew())
        except Refusal as refusal:
            if refusal.code in TAKEN:
                return
            raise
        with claim:
            (measurement, before), stage = self._measurement(rebaseline), rebaseline.stage or 1
            self.client.api.listener.note(f"{self.title(rebaseline)} is claimed. Its files go to {measurement.folder}")
            try:
                measurement.recover()
                if measurement.lacks(stage):
                    # Outside a repository, only a baseline that knows its code needs the folder to be read.
                    name = "" if before and before.code and not _is_named(before) else "HEAD"
                    with opened(measurement.setting, self.request, name=name) as project:
                        measurement.measure(stage, _agent_for(before, project, measurement.setting), check=claim.check)
            except Refusal as refusal:
                if refusal.status < 500 and refusal.status not in NOT_ABOUT_THE_RESULTS:
                    measurement.give_up_unsent()  # Nobody is there to mend them.
                raise
            assert measurement.run
            yield measurement.run
            if not measurement.lacks(stage):
                claim.renew()
                current = before.id if before else NO_BASELINE
                with self.client.api.keyed(digest(measurement.run.id, current)):
                    made = self.client.set_baseline(measurement.run, reason="remeasured", if_current=current)
                yield made

    def _measurement(self, rebaseline: Rebaseline) -> tuple[Measurement, Baseline | None]:
        """With the baseline that it measures again. Another baseline or a corrected command is other work."""
        client, plan = self.client, self.client.get_plan(rebaseline.plan)
        where: Json = {"plan": plan, "harness": rebaseline.harness, "configuration": rebaseline.configuration}
        setting = Setting(client=client, **where, **for_the_client(self.request.options, "runner"))
        serving = client.default_baseline(plan, harness=setting.harness, configuration=setting.configuration or UNNAMED)
        key = digest(setting.key, rebaseline.id, serving.baseline, self.request.command.identity, setting.exporting)
        measurement = Measurement(
            setting=setting,
            spending=Spending(setting=setting, candidate=key),
            role="baseline",
            key=key,
            label=f"rebaseline-{rebaseline.month:%Y-%m}",
            metadata={"rebaseline": rebaseline.id},
        )
        measurement.refresh()
        return measurement, client.get_baseline(serving.baseline) if serving.baseline else None


def _is_named(baseline: Baseline) -> bool:
    return baseline.code == named_code(baseline.commit or "")


def _agent_for(baseline: Baseline | None, project: Project, setting: Setting) -> Agent:
    """The baseline's own commit, so that no merge since can pass for drift."""
    here, git = project.candidate, project.tree.git
    unknown = Agent(command=here.command, exporting=here.exporting, here=here.here, subfolder=here.subfolder)
    if not baseline:
        project.take_unpushed_commits_for_the_change(setting, None)
        return project.base_for(None) or unknown
    commit = git.commit(baseline.commit) if git and baseline.commit else None
    own = project.checkouts.agent_at(commit, baseline.code, baseline.command) if project.checkouts and commit else None
    if baseline.command not in (None, (own or here).identity):
        raise Refusal.conflict("code_changed", f"The baseline was not measured again. {project.obstacle(baseline)}")
    if own:
        return own
    if not baseline.code or _is_named(baseline):
        return replace(unknown, code=baseline.code or "", commit=baseline.commit or "")
    if agent := project.agent_for(baseline) or (here if here.code == baseline.code else None):
        return agent
    detail = (
        "The baseline was not measured again, since its code is not here. Start the runner in a clone that has its "
        f"commit {baseline.commit or '(none is recorded)'}, or set a run of today's code as the baseline."
    )
    raise Refusal.conflict("code_changed", detail)
