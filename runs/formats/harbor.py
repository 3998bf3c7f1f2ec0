"""Job folders of Harbor and Pier. The job and each of its trials have a file named `result.json`."""

from collections.abc import Iterator, Sequence
from typing import Any

from evalsvc.refusal import Refusal, listing
from evalsvc.tables import values
from evalsvc.tables.columns import Score, score_of
from evalsvc.tables.records import Record
from evalsvc.tables.values import BadValue
from runs.formats.reader import Found, Reader, entries, section, total_cost
from runs.formats.result import CRASHED_VERIFIER, SCORED_ERRORS, UNKNOWN_ERROR, UNSCORED, Result

_TRIAL_SECTIONS = ("verifier_result", "exception_info", "agent_result", "agent_info")
_REWARDS = {"f2p_passed": "passed", "f2p_total": "total", "f2p": "score", "reward": "reward"}
_TOKENS = ("n_input_tokens", "n_cache_tokens", "n_output_tokens")


def _is_trial(fields: dict[str, Any]) -> bool:
    return "task_name" in fields and "trial_name" in fields and not fields.keys().isdisjoint(_TRIAL_SECTIONS)


def _is_job(record: Record) -> bool:
    return record.row is None and record.fields.keys() >= {"n_total_trials", "stats"}


def _is_trial_config(record: Record) -> bool:
    """It is written first, so it marks the folder of a trial that never finished, too."""
    return record.row is None and record.fields.keys() >= {"task", "trial_name", "trials_dir"}


class HarborReader(Reader[int]):
    """The context is the number of trials that a job file announces."""

    name = "harbor"

    def recognises(self, record: Record) -> bool:
        return _is_trial(record.fields) or _is_job(record) or _is_trial_config(record)

    def owns_subfolders(self, record: Record) -> bool:
        return record.row is None and record.member.endswith(("/result.json", "/config.json")) and not _is_job(record)

    def read(self, record: Record) -> Iterator[Found[int]]:
        if _is_job(record):
            yield Found(record.member, None, values.count(record.fields["n_total_trials"], "n_total_trials") or 0)
        elif not _is_trial_config(record):
            yield Found(record.member, self._trial(record.fields), 0)

    def finish(self, found: Sequence[Found[int]]) -> list[Result]:
        results = super().finish(found)
        job = max((item for item in found if not item.result), key=lambda item: item.context, default=None)
        if job:
            detail = (
                f"{job.member} sums up a job: it has no cost for each trial, and counts unscored trials as 0. "
                "Send the whole job folder, with the result.json of each trial."
            )
            self.lack = Refusal.impossible("job_summary_only", detail, member=job.member)
            if job.context > (present := len(set(results))):
                detail = f"{job.member} announces {job.context} trials, and {present} were found. Has the job finished?"
                self.notes.append(("trials_missing", detail))
        return results

    def _trial(self, trial: dict[str, Any]) -> Result:
        exception = section(trial, "exception_info")
        error = values.name(exception.get("exception_type"), "exception_type", self.limits)
        error = error or (UNKNOWN_ERROR if exception else None)
        rewards = section(section(trial, "verifier_result"), "rewards")
        score = self._score(rewards) if error is None or error in SCORED_ERRORS else Score()
        if score.crashed:
            error = CRASHED_VERIFIER
        agent = section(trial, "agent_info")
        steps = [section({"step_results": step}, "step_results") for step in entries(trial, "step_results")]
        parts = [part for step in steps if (part := section(step, "agent_result"))] or [section(trial, "agent_result")]
        return self.result(
            task=values.required_name(trial.get("task_name"), "task_name", self.limits),
            score=score.value,
            passed=score.passed,
            total=score.total,
            reward_only=score.reward_only,
            error=error or (UNSCORED if score.value is None else None),
            cost_usd=total_cost(parts, "cost_usd", _TOKENS),
            id=trial.get("id"),
            trial=None if trial.get("id") else trial.get("trial_name"),
            checksum=trial.get("task_checksum"),
            broken=None if score.value is None else _broken(rewards),
            agent=agent.get("name"),
            model=section(agent, "model_info").get("name"),
        )

    def _score(self, rewards: dict[str, Any]) -> Score:
        given = {key: value for key, value in rewards.items() if value is not None}
        if given.get("reward") == -1:
            return Score(crashed=True)
        if self.scorer in given:
            return score_of({"reward" if self.scorer == "reward" else "score": given[self.scorer]})
        known = {field: given[key] for key, field in _REWARDS.items() if key in given}
        if given and (self.scorer or not known):
            if len(given) > 1 or self.scorer:
                names = listing(values.printable(key, 40) for key in given)
                raise BadValue("rewards", f"has {names}. Name one of them as the `scorer`")
            known = {"reward": next(iter(given.values()))}
        return score_of(known)


def _broken(rewards: dict[str, Any]) -> int | None:
    passed, total = (values.count(rewards.get(field), field) for field in ("p2p_passed", "p2p_total"))
    if passed is None or total is None:
        return None
    if passed > total:
        raise BadValue("p2p_passed", f"is {passed}, above the `p2p_total` of {total}")
    return total - passed
