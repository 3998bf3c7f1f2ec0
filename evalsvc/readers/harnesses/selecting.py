"""From all that a reader found to the results of one agent under one condition."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalsvc.contract.result import Result
from evalsvc.readers.harnesses.reader import Found, Reader
from evalsvc.readers.results.attempts import Attempt, refuse_namesakes
from evalsvc.readers.results.freshness import without_idle
from evalsvc.readers.results.result import CACHED_REPEAT, NO_RESULT, NO_TOKENS
from evalsvc.readers.results.scorings import scoring_of
from evalsvc.readers.results.table_details import UNEXPLAINED
from evalsvc.readers.tables.columns import PREFIX, places_of
from evalsvc.readers.tables.row_filter import ANY, flag, is_about_attempts, shown
from evalsvc.readers.tables.shared_names import apart_by
from evalsvc.readers.tables.values import BadValue, printable
from evalsvc.refusal import Refusal, listing

Conditions = Mapping[str, str]

_CAUSES = {
    NO_TOKENS: (
        "no_tokens",
        "No tokens, time, steps or answer, so the agent never ran",
        "Check its key, model and installation.",
    ),
    CACHED_REPEAT: ("cached_repeats", "A cache replayed another attempt, which counts once", ""),
    NO_RESULT: ("results_absent", "Listed in the files, but without a result", ""),
}


def settle(reader: Reader[Any], found: Sequence[Found[Any]]) -> list[Attempt]:
    """Only a pooled reading may have several conditions, and only it gives them."""
    found = _prefixed(reader, _selected(reader, reader.join(found)))
    settled: list[tuple[Result, Conditions]]
    if reader.options.names_only:
        settled = [(result, {}) for result in _fullest(reader, found)]
    elif reader.options.pooled:
        groups = _by_conditions(reader, found)
        settled = [(result, conditions) for conditions, group in groups for result in _finished(reader, group)]
    else:
        settled = [(result, {}) for result in _finished(reader, found)]
        _check_conditions(reader, found)
        if reader.numbers_tasks:
            tasks = ((item.result.task, item.member, item.result.checksum) for item in found if item.result)
            refuse_namesakes(tasks, reader.options.where)
    _note_causes(reader, [result for result, _ in settled])
    sources = {_identity(item.result): reader.source_of(item) for item in found if item.result}
    return [Attempt(result, conditions, sources.get(_identity(result))) for result, conditions in settled]


def _identity(result: Result) -> tuple[object, ...]:
    return result.task, result.id, result.trial, result.repetition, result.score, result.cost_usd


def _prefixed(reader: Reader[Any], found: Sequence[Found[Any]]) -> Sequence[Found[Any]]:
    if not (names := [name.strip() for name in reader.options.columns.get(PREFIX, "").split(",") if name.strip()]):
        return found
    prefixed = []
    for item in found:
        known = {**places_of(item.member), **item.conditions}
        try:
            if item.result and (unknown := [name for name in names if not known.get(name)]):
                choices = listing(name for name in known if known[name])
                raise BadValue(unknown[0], f"is missing, though `columns` gives it for `{PREFIX}`. There are {choices}")
            task = item.result and reader.task("/".join([*(known[name] for name in names), item.result.task]), "task")
        except BadValue as bad:
            raise bad.refusal("invalid_result", item.member, member=item.member) from None
        prefixed.append(item.changed(task=task, aliases=None))
    return prefixed


def _finished(reader: Reader[Any], found: Sequence[Found[Any]]) -> list[Result]:
    return without_idle(reader.finish(found))


def several_conditions(column: str, values: Sequence[str], why: str) -> Refusal:
    labels = shown(values)
    example = next((label for label in labels if label in values), "VALUE")
    choice = flag("where", column, example)
    detail = f"`{column}` has the values {listing(labels)}, and {why}. Choose one with `where` ({choice})."
    return Refusal.impossible("several_conditions", detail, column=column, values=labels)


def _selected(reader: Reader[Any], found: Sequence[Found[Any]]) -> Sequence[Found[Any]]:
    for column, wanted in reader.options.where.items():
        attempts = [item for item in found if item.result]
        known = sorted({name for item in attempts for name in item.conditions})
        name = next((name for name in known if name.casefold() == column.strip().casefold()), None)
        if not attempts or (name and wanted == ANY) or is_about_attempts(column, wanted):
            continue
        if name is None:
            choices = f"They have {listing(known)}." if known else "They have nothing to select by."
            detail = f"`where` names `{printable(column, 60)}`, which these {reader.name} results lack. {choices}"
            raise Refusal.impossible("no_rows_selected", detail, column=printable(column, 60), columns=known[:100])
        values = sorted({item.conditions[name] for item in attempts if name in item.conditions})
        if wanted.strip() not in values:
            detail = f"No result has `{printable(wanted, 60)}` for `{name}`. The values are {listing(shown(values))}."
            raise Refusal.impossible("no_rows_selected", detail, column=name, values=shown(values))
        unknown = (item.member for item in attempts if name not in item.conditions)
        reader.note("files_skipped", f"Left out, since their `{name}` is not known", unknown)
        found = [item for item in found if not item.result or item.conditions.get(name) == wanted.strip()]
    return found


def _by_conditions(reader: Reader[Any], found: Sequence[Found[Any]]) -> Iterator[tuple[Conditions, list[Found[Any]]]]:
    facts = [item for item in found if not item.result]
    groups: dict[tuple[tuple[str, str], ...], list[Found[Any]]] = defaultdict(list)
    for item in found:
        if item.result:
            known = (pair for pair in item.conditions.items() if pair[0] not in reader.labels and pair[1])
            groups[tuple(sorted(known))].append(item)
    for conditions, group in groups.items() or [((), [])]:
        yield dict(conditions), facts + group


def _fullest(reader: Reader[Any], found: Sequence[Found[Any]]) -> list[Result]:
    """For each task, the attempts under the one condition that has most, so that conditions add no repetitions."""
    fullest: dict[str, list[Result]] = {}
    for _, group in _by_conditions(reader, found):
        by_task = defaultdict(list)
        for result in reader.finish(group):
            by_task[result.task].append(result)
        fullest |= {task: results for task, results in by_task.items() if len(results) > len(fullest.get(task, ()))}
    return [result for results in fullest.values() for result in results]


def _check_conditions(reader: Reader[Any], found: Sequence[Found[Any]]) -> None:
    """Conditions that share no task are no false repetitions, so a note will do for them."""
    chosen = {column.strip().casefold() for column in reader.options.where}
    tasks: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for item in found:
        for column, value in item.conditions.items():
            if item.result and column not in reader.labels and column.casefold() not in chosen:
                tasks[column][value].add(item.result.task)
    for column, by_value in tasks.items():
        values = sorted(by_value)
        if sum(map(len, by_value.values())) > len(set().union(*by_value.values())):
            refusal = several_conditions(column, values, "attempts under different conditions are not repetitions")
            if column in reader.scopes:
                refusal.detail += f" {apart_by(column)}"
            refusal.detail += f" If they do repeat one and the same thing, say so with {flag('where', column, ANY)}."
            raise refusal
        if len(values) > 1 and column not in ("model", *reader.groupings, *reader.scopes):
            detail = f"The tasks differ in `{column}` ({listing(shown(values))}), and one run pools them."
            reader.notes.append(("several_conditions", detail))


def _note_causes(reader: Reader[Any], results: Sequence[Result]) -> None:
    for error, (code, what, advice) in _CAUSES.items():
        reader.note(code, what, (result.task for result in results if result.error == error), advice)
    unpriceable = (
        r.task for r in results if not r.cost_usd and "total_tokens" in (r.metrics or ()) and r.score is not None
    )
    reader.note("tokens_unexplained", UNEXPLAINED[0], unpriceable, UNEXPLAINED[1])
    reader.note(
        "grades_withheld",
        "Graded, but not counted because of an error",
        (result.task for result in results if result.withheld_score),
        "If the fault was the agent's, list its type in errors_as_zero, and they count with their grades.",
    )
    reader.note(
        "cached_answers",
        "Answered from a cache, and so no fresh evidence",
        (result.task for result in results if result.cached and result.score is not None),
        "Turn the cache off for a run that is to be compared.",
    )
    if len(scorings := Counter(filter(None, map(scoring_of, results)))) > 1:
        ways = listing(f"{scoring} ({count})" for scoring, count in scorings.most_common())
        detail = f"The results were scored in different ways: {ways}. To score all alike, name a `scorer`."
        reader.notes.append(("several_scorings", detail))
