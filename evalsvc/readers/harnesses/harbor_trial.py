"""One trial's `result.json`, as Harbor and Pier write it."""

import math
import re
from typing import Any

from evalsvc.contract.result import Result
from evalsvc.readers.harnesses.reader import Reader, digest, entries, section, total_cost
from evalsvc.readers.results import optional
from evalsvc.readers.results.freshness import LONGEST_START, SHORTEST_WORK, uncounted
from evalsvc.readers.results.result import CRASHED_VERIFIER, EXHAUSTIONS, SCORED_ERRORS, UNKNOWN_ERROR, UNSCORED
from evalsvc.readers.results.scorings import REWARD, TESTS
from evalsvc.readers.tables import cells, values
from evalsvc.readers.tables.outages import is_outage
from evalsvc.readers.tables.scores import Score, score_of
from evalsvc.readers.tables.usage import Counts, added, of_several_models
from evalsvc.readers.tables.values import BadValue

_REWARDS = {"f2p_passed": "passed", "f2p_total": "total", "f2p": "score", "reward": "reward"}
_TOKENS = ("n_input_tokens", "n_cache_tokens", "n_output_tokens")
_SETTINGS = ("import_path", "skills", "mcp_servers", "override_timeout_sec", "max_timeout_sec")
_MULTIPLIERS = ("timeout_multiplier", "agent_timeout_multiplier", "verifier_timeout_multiplier")
_ALLOWANCES = {
    "environment": ("override_cpus", "override_memory_mb", "override_storage_mb", "override_gpus"),
    "verifier": ("override_timeout_sec", "max_timeout_sec"),
}
BEFORE_THE_AGENT = frozenset(
    {"EnvironmentStartTimeoutError", "SandboxBuildFailedError", "AgentSetupTimeoutError", "HealthcheckError"}
)
_NOT_THE_AGENTS = frozenset(
    """
    AddTestsDirError BadRequestError BudgetExceededError DspyImportError GKEExecStreamClosedError GKEPodNotFoundError
    MemoryLimitExceededError MissingExtraError ModelNotFoundError NotFoundError PermissionDeniedError RegradeError
    RewardFileEmptyError RewardFileNotFoundError RuntimeRequestError SSHAccessError Timeout UnprocessableEntityError
    UnsupportedModelParametersError UnsupportedParamsError VercelScopeError
    """.split()  # noqa: SIM905
)
_PLAIN_SETTING = re.compile(r"[\d.]{0,12}|[A-Za-z_-]{1,16}\d{0,2}")  # anything else may be a prompt or a key


class Trial:
    def __init__(self, fields: dict[str, Any], reader: Reader[Any]) -> None:
        self._fields = fields
        self._reader = reader
        self._steps = [section({"step_results": step}, "step_results") for step in entries(fields, "step_results")]
        self._exceptions = [error for part in (fields, *self._steps) if (error := section(part, "exception_info"))]
        self.rewards = section(section(fields, "verifier_result"), "rewards")
        self.source = optional.mapping(fields, "config", "source_trial")  # the trial that this one graded again

    def result(self) -> Result:
        """Raises `BadValue`."""
        trial, reader = self._fields, self._reader
        task = values.required_name(trial.get("task_name"), "task_name", reader.limits)
        is_valid, error = self.validity()
        score, scoring = self._score() if is_valid is not False else (Score(), None)
        if score.crashed and (is_valid or not error):
            error = CRASHED_VERIFIER
        agent = section(trial, "agent_info")
        parts = [part for step in self._steps if (part := section(step, "agent_result"))]
        parts = parts or [section(trial, "agent_result")]
        identity = self.source.get("trial_id") or trial.get("id")
        result = reader.result(
            task=task,
            score=score.value,
            passed=score.passed,
            total=score.total,
            reward_only=score.reward_only,
            scoring=scoring,
            error=error or (UNSCORED if score.value is None else None),
            cost_usd=total_cost(parts, "cost_usd", _TOKENS),
            id=identity,
            trial=None if identity else trial.get("trial_name"),
            checksum=trial.get("task_checksum"),
            broken=None if score.value is None else self._broken(),
            agent=agent.get("name"),
            model=section(agent, "model_info").get("name"),
            finished_at=reader.moment(trial.get("finished_at")),
            url=optional.url(trial.get("trial_uri")),
            metrics=self._metrics(parts),
        )
        if (is_valid is None or self._never_got_going(result)) and result.error:
            return uncounted(result, result.error, withheld_score=result.score)
        return result

    def validity(self) -> tuple[bool | None, str | None]:
        """Whether the reward stands, and the error that decides it. None where it is withheld."""
        rulings = []
        for exception in self._exceptions:
            error = values.name(exception.get("exception_type"), "exception_type", self._reader.limits)
            policy = optional.at(exception, "policy", "has_valid_reward")
            ruling = policy if isinstance(policy, bool) else _stands_beside(error or UNKNOWN_ERROR) or None
            rulings.append((ruling, error or UNKNOWN_ERROR))
        is_valid, decisive = min(rulings, key=lambda pair: (False, None, True).index(pair[0]), default=(True, None))
        stated = self._fields.get("reward_valid")
        if stated is False and self.rewards and is_valid:
            return False, decisive or "InvalidReward"
        return (stated if isinstance(stated, bool) and is_valid is not False else is_valid), decisive

    def _never_got_going(self, result: Result) -> bool:
        """Older files give an agent that could not start, as with a wrong key, only an exception and a 0."""
        is_ruled = "reward_valid" in self._fields or any("policy" in exception for exception in self._exceptions)
        if is_ruled or result.error in EXHAUSTIONS:
            return False
        if (seconds := (result.metrics or {}).get("duration_s")) is None:
            return result.error not in SCORED_ERRORS
        return seconds < LONGEST_START and result.score == 0

    def conditions(self) -> dict[str, str]:
        """The agent's settings beside its name and model, and the time and hardware that it was allowed."""
        agent = optional.mapping(self._fields, "config", "agent")
        settings = {key: _setting(agent[key]) for key in _SETTINGS if agent.get(key)}
        for key, value in optional.mapping(agent, "kwargs").items():
            settings["effort" if key == "reasoning_effort" else f"kwargs.{values.printable(key, 60)}"] = _setting(value)
        if variables := optional.mapping(agent, "env"):
            settings["env"] = digest(sorted(variables.items()))[:8]
        config = optional.mapping(self._fields, "config")
        general = optional.amount(config.get("timeout_multiplier")) or 1
        for key in _MULTIPLIERS:
            default = 1 if key == "timeout_multiplier" else general
            if (factor := optional.amount(config.get(key))) and factor != default:
                settings[key] = f"{factor:g}"
        for part, keys in _ALLOWANCES.items():
            amounts = {key: optional.amount(optional.at(config, part, key)) for key in keys}
            settings |= {f"{part}.{key}": f"{amount:g}" for key, amount in amounts.items() if amount is not None}
        if instructions := config.get("extra_instruction_paths"):
            settings["extra_instruction_paths"] = _setting(instructions)
        return settings

    def _score(self) -> tuple[Score, str | None]:
        is_absent = cells.is_blank if self._reader.scale else cells.is_ungraded  # A scale may give any word a worth.
        given = {key: value for key, value in self.rewards.items() if not is_absent(value)}
        scorer = self._reader.scorer
        scale, beside = self._reader.scale, (self.rewards, self._fields)
        is_on_scale = scale and (scale.names(-1) or (scale.worst is not None and scale.worst < 0))
        if given.get("reward") == -1 and not is_on_scale:
            return Score(crashed=True), None
        if not given or (scorer and scorer not in given):
            return Score(), None
        if scorer:
            return Score(self._reader.grade(given[scorer], scorer, *beside), reward_only=scorer == "reward"), _scoring(
                scorer
            )
        if self.rewards.keys().isdisjoint(_REWARDS) or self._reader.options.names_only:
            key = (
                next(iter(given)) if len(self.rewards) == 1 else self._reader.ambiguous_scorer(self.rewards, "rewards")
            )
            return Score(self._reader.grade(given.get(key), "reward", *beside), reward_only=True), _scoring(key)
        known = {field: given[key] for key, field in _REWARDS.items() if key in given}
        if scale and "reward" in known:
            return Score(self._reader.grade(known["reward"], "reward", *beside), reward_only=True), REWARD
        if len(self._steps) > 1 and (share := _mean_share(known)) is not None:
            known = {"score": share}
        score = score_of(known)
        return score, None if score.value is None else REWARD if score.reward_only else TESTS

    def _broken(self) -> int | None:
        """Rounded up, where it is a mean over steps."""
        fields = ("p2p_passed", "p2p_total")
        if any(cells.is_ungraded(self.rewards.get(field)) for field in fields):
            return None
        check = values.number if self._steps else values.count
        passed, total = (check(self.rewards[field], field) or 0 for field in fields)
        if not 0 <= passed <= total:
            raise BadValue(
                "p2p_passed", f"is {passed:g}, {'above the' if passed > 0 else 'of a'} `p2p_total` of {total:g}"
            )
        return math.ceil(total - passed)

    def _metrics(self, parts: list[dict[str, Any]]) -> dict[str, float]:
        spans = (optional.mapping(part, "agent_execution") for part in self._steps or [self._fields])
        duration = optional.total(optional.seconds(span.get("started_at"), span.get("finished_at")) for span in spans)
        calls = [[optional.amount(part.get(key)) for key in _TOKENS] for part in parts]
        counts = added(Counts(input=input, reads=reads, output=output) for input, reads, output in calls)
        models = {model for part in parts for model in optional.mapping(part, "model_usage")}
        if len(models) > 1 and not any(part.get("cost_usd") for part in parts):
            counts = of_several_models(counts)
        whole = optional.seconds(self._fields.get("started_at"), self._fields.get("finished_at")) or 0
        has_episodes = any(optional.at(part, "metadata", "n_episodes") for part in parts)
        return optional.metrics(
            **counts.metrics(worked=has_episodes or (duration is None and whole >= SHORTEST_WORK)),
            duration_s=duration,
            steps=self._fields.get("n_agent_steps") or optional.total(part.get("n_agent_steps") for part in parts),
        )


def _stands_beside(error: str) -> bool:
    """By Harbor's present policy, for files that state none. An outage that it does not know is judged by its name."""
    return error in SCORED_ERRORS or not (error in BEFORE_THE_AGENT or error in _NOT_THE_AGENTS or is_outage(error))


def _mean_share(known: dict[str, Any]) -> object:
    """Harbor averages every reward over the steps, counts too. None where the counts give the score all the same."""
    passed, total = (optional.amount(known.get(field)) for field in ("passed", "total"))
    if passed is None or not total:
        return None
    share = known.get("score", passed / total)
    return None if passed % 1 == total % 1 == 0 and share == passed / total else share


def _scoring(key: str) -> str:
    return TESTS if key == "f2p" else values.printable(key, 60)


def _setting(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
    return text if _PLAIN_SETTING.fullmatch(text) else digest(text)[:8]
