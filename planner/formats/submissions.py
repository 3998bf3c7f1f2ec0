"""Published trials as a folder of submissions, each in any format of results."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from evalsvc.contract.result import Result
from evalsvc.contract.task_names import without_prefix
from evalsvc.limits import Limits
from evalsvc.readers.harnesses.selecting import Conditions, several_conditions
from evalsvc.readers.readings import Reading
from evalsvc.readers.results.options import ReadOptions
from evalsvc.readers.results.result import UNSCORED
from evalsvc.readers.results.scorings import scoring_of
from evalsvc.readers.tables import values
from evalsvc.readers.tables.archives import Member
from evalsvc.readers.tables.columns import FILE, places_of
from evalsvc.readers.tables.values import BadValue
from evalsvc.readers.upload import Upload, UploadReader
from evalsvc.refusal import Refusal, listing
from planner.formats.gathering import KEPT, NO_OUTCOME, TrialCollector
from planner.formats.table import named_configuration

NAMING = ("model", "agent", "effort")
NOT_AGENTS = ("filter", "task", "suite", "dataset", "domain")  # another scoring or another benchmark


def by_submission(names: Sequence[str]) -> dict[str, str]:
    """For each member, the path of the subfolder or file at the top that holds it."""
    levels = zip(*(name.split("/")[:-1] for name in names), strict=False)
    depth = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return {name: "/".join(name.split("/")[: depth + 1]) for name in names}


def title_of(submission: str) -> str:
    return places_of(submission)[FILE] or submission


class Submissions:
    """`members` gives the members afresh each time that it is called."""

    def __init__(self, members: Callable[[], Iterable[Member]], options: ReadOptions, limits: Limits) -> None:
        self.uploads: dict[str, Upload] = {}
        self.skipped: dict[str, Refusal] = {}  # those that hold no results, and why
        self._members = members
        self._options = options
        self._limits = limits

    def read(self, submission_of: Mapping[str, str]) -> None:
        """Subfolders or files that each hold one task are the trials of a single submission."""
        parts = self._readings(submission_of)
        with_results = {name: readings for name, (_, readings) in parts.items() if _tasks(readings)}
        folders = {name: readings for name, readings in with_results.items() if name not in submission_of}
        if len(parts) > 1 and all(len(_tasks(readings)) == 1 for readings in (folders or with_results).values()):
            whole = next(iter(parts)).rpartition("/")[0]
            parts = self._readings(dict.fromkeys(submission_of, whole))
        for name, (upload_reader, readings) in parts.items():
            try:
                upload_reader.add_readings(name, readings)
                self.uploads[name] = upload_reader.finish()
            except Refusal as refusal:
                if any(reading.bears_results for reading in readings) and refusal.code != "no_rows_selected":
                    raise
                self.skipped[name] = refusal

    def _readings(self, submission_of: Mapping[str, str]) -> dict[str, tuple[UploadReader, list[Reading]]]:
        parts: dict[str, tuple[UploadReader, list[Reading]]] = {}
        held = 0
        for member in self._members():
            if (name := submission_of.get(member.name)) is not None:
                upload_reader, readings = parts.get(name) or parts.setdefault(
                    name, (UploadReader(self._options, self._limits), [])
                )
                readings.append(upload_reader.read(member))
                held += len(readings[-1].found)
                self._limits.check("snapshot_submitted_results", held, "results in submissions", "Send one table.")
        return parts

    def gather(self, gathering: TrialCollector) -> list[tuple[str, str]]:
        """Returns the notes."""
        notes = []
        # One harness writes `benchmark/task` where another writes `task`.
        tasks = {result.task for upload in self.uploads.values() for result in upload.results}
        prefixed = Counter(without_prefix(task) for task in tasks if without_prefix(task) != task)
        bare = {task: name for task in tasks if (name := without_prefix(task)) in tasks and prefixed[name] == 1}
        for name, upload in self.uploads.items():
            gathering.start(name, title_of(name))
            try:
                for result, (configuration, agent) in zip(upload.results, self._named(name, upload), strict=True):
                    _add(gathering, result, bare.get(result.task, result.task), configuration, agent)
            except BadValue as bad:
                raise bad.refusal("invalid_trial", name, member=name) from None
            notes += [(code, f"{title_of(name)}: {detail}") for code, detail in upload.notes]
        ways = Counter(way for upload in self.uploads.values() for way in set(map(scoring_of, upload.results)) if way)
        if len(ways) > 1 and len(self.uploads) > 1:
            counts = listing(f"{way} ({count})" for way, count in ways.most_common())
            notes.append(
                ("several_scorings", f"The submissions were scored in different ways: {counts}. See `scorer`.")
            )
        return notes

    def _named(self, name: str, upload: Upload) -> Iterator[tuple[str, str | None]]:
        """The configuration and agent of each result."""
        title = values.required_name(title_of(name), "model", self._limits)
        stated = _completed(list(map(_stated, upload.results, upload.conditions)))
        has_several_agents = len({each.get("agent") for each in stated}) > 1
        variants = _variants(upload.results, stated, self._options)
        for conditions in stated:
            model, agent = conditions.get("model"), conditions.get("agent")
            if not model and has_several_agents:
                model, agent = agent, None
            agent = "/".join(filter(None, (agent, *map(conditions.get, variants)))) or None
            yield named_configuration(model or title, conditions.get("effort")), agent


def _tasks(readings: Iterable[Reading]) -> set[str]:
    return {item.result.task for reading in readings for item in reading.found if item.result}


def _stated(result: Result, conditions: Conditions) -> dict[str, str]:
    own = {"model": result.model, "agent": result.agent, "effort": conditions.get("reasoning_effort")}
    return {column: value for column, value in (*own.items(), *conditions.items()) if value}


def _completed(stated: list[dict[str, str]]) -> list[dict[str, str]]:
    """A trial that failed early names no model. Where the others agree on one, it is that trial's too."""
    seen = {column: {each[column] for each in stated if column in each} for column in ("model", "agent")}
    agreed = {column: next(iter(known)) for column, known in seen.items() if len(known) == 1}
    return [agreed | each for each in stated]


def _variants(results: Sequence[Result], stated: Sequence[Conditions], options: ReadOptions) -> list[str]:
    """The other conditions, such as a prompt, that differ between one configuration's attempts at one task."""
    seen: dict[tuple[object, ...], set[str]] = defaultdict(set)
    for result, conditions in zip(results, stated, strict=True):
        for column in conditions.keys() - {*NAMING, *options.where}:
            seen[column, result.task, *map(conditions.get, NAMING)].add(conditions[column])
    varying = {str(key[0]): sorted(found) for key, found in seen.items() if len(found) > 1}
    for column in varying.keys() & NOT_AGENTS:
        raise several_conditions(column, varying[column], "they are neither repetitions nor agents")
    return sorted(varying)


def _add(gathering: TrialCollector, result: Result, task: str, configuration: str, agent: str | None) -> None:
    """A leaderboard's full score counts whole solutions, so a share of tests enters it as solved or not."""
    outcome = float(result.score == 1 and not result.broken) if result.total else result.score
    gathering.add(
        row=None,
        task=task,
        configuration=configuration,
        agent=agent,
        trial=None,  # The reader has already left out the copies.
        score=result.score,
        cost=result.cost_usd,
        tokens=result.metrics,
        outcome=NO_OUTCOME if outcome is None else (0, outcome),
        reason=KEPT if outcome is not None else "unscored" if result.error == UNSCORED else "errored",
    )
