"""What an Inspect log says beside its samples: who ran what, which samples there are, and its own score."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from evalsvc.readers.harnesses import totals
from evalsvc.readers.harnesses.inspect_usage import Graders
from evalsvc.readers.harnesses.reader import Reader, digest
from evalsvc.readers.results import optional

_SETTINGS = ("task_args", "solver", "solver_args", "model_generate_config")
LIMITS = ("message_limit", "turn_limit", "token_limit", "time_limit", "working_limit", "cost_limit")
_NO_CONDITION = {
    "max_connections",
    "max_retries",
    "timeout",
    "attempt_timeout",
    "adaptive_connections",
    "seed",
    "cache",
}


@dataclass(frozen=True, slots=True)
class Grade:
    """A sample's value as Inspect sees it, whether or not it counts here."""

    task: str
    value: float | None
    has_error: bool
    is_edited: bool


class Header:
    def __init__(self, log: dict[str, Any], reader: Reader[Any]) -> None:
        """Raises `BadValue`."""
        evaluation = optional.mapping(log, "eval")
        run, task_id, self.evaluation, self.model = (
            reader.text(evaluation.get(field), field) for field in ("run_id", "task_id", "task", "model")
        )
        self.identity = digest(run, task_id, self.model) if run or task_id else None
        self.finished = log.get("status") == "success"
        self.finished_at = reader.moment(optional.at(log, "stats", "completed_at") or evaluation.get("created"))
        self.graders = Graders.of(evaluation)
        self._config = optional.mapping(evaluation, "config")
        self._results = optional.mapping(log, "results")
        self.scores_errors = self._config.get("score_on_error") is True
        self.epochs = int(optional.amount(self._config.get("epochs")) or 1)
        self.listed = [reader.task(id, "sample_ids") for id in optional.items(evaluation, "dataset", "sample_ids")]
        effort = optional.label(optional.at(evaluation, "model_generate_config", "reasoning_effort"))
        self.conditions = {"task": self.evaluation, "model": self.model, "effort": effort or ""}
        self.conditions["dataset"] = optional.label(optional.at(evaluation, "dataset", "name"))
        self.conditions["task_version"] = optional.label(str(evaluation.get("task_version") or 0))
        self.conditions |= {key: _setting(evaluation.get(key)) for key in _SETTINGS}
        limits = {"message_limit": self._config.get("max_messages"), **self._config}  # its name in old logs
        self.conditions |= {key: _limit(limits.get(key)) for key in LIMITS}

    def check_count(self, log: str, samples: int) -> None:
        """A log that ended well holds every sample, unless it stopped early."""
        is_whole = not self._results.get("early_stopping") and self._config.get("log_samples") is not False
        if self.finished and is_whole:
            stated = self._results.get("logged_samples") or self._results.get("total_samples")
            totals.check_count(log, "`total_samples`", stated, samples)

    def check_score(self, log: str, scorer: str, grades: Sequence[Grade]) -> None:
        """Only a plain mean over the epochs' means can be checked."""
        if not self.finished or any(grade.is_edited for grade in grades):
            return
        reducers = optional.items(self._config, "epochs_reducer") or ["mean"]
        for score in optional.items(self._results, "scores"):
            name, owner = optional.at(score, "name"), optional.at(score, "scorer")
            if scorer not in (name, f"{owner}.{name}") or (optional.at(score, "reducer") or reducers[0]) != "mean":
                continue
            ways = [_means(grades), _means([g for g in grades if not g.has_error]), _means(grades, unscored=0)]
            for metric in ("accuracy", "mean"):
                stated = optional.mapping(score, "metrics", metric)
                if not (stated.get("params") or stated.get("options")):
                    totals.check_score(log, f"`{metric}`", stated.get("value"), *ways)


def _means(grades: Sequence[Grade], unscored: float | None = None) -> list[float]:
    by_task = defaultdict(list)
    for grade in grades:
        if (value := unscored if grade.value is None and not grade.has_error else grade.value) is not None:
            by_task[grade.task].append(value)
    return [fmean(values) for values in by_task.values()]


def _limit(value: object) -> str:
    amount = optional.amount(value)
    return _setting(value) if amount is None else f"{amount:.12g}"


def _setting(value: object) -> str:
    """A digest, since arguments may hold prompts and keys."""
    if isinstance(value, dict):
        value = sorted((key, part) for key, part in value.items() if key not in _NO_CONDITION and part is not None)
    return digest(value)[:8] if value else ""
