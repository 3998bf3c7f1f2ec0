"""From the files of one call to its own, fresh results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalsvc.contract.result import Result
from evalsvc.readers.results import copies
from evalsvc.readers.upload import Upload
from evalsvc.refusal import Refusal
from evalsvc.trying.batches import Batch
from evalsvc.trying.digests import digest
from evalsvc.trying.old_rows import contents_of, set_aside_old_rows
from evalsvc.trying.setting import Setting
from evalsvc.trying.spending import attempts_in

NO_RESULTS = ("no_results", "unknown_format", "empty_file", "job_summary_only")
REPLAYED = (
    "The command gave the results of an earlier call again, so they are no fresh attempts. "
    "Have it run what {plan} holds, without a cache."
)


@dataclass(frozen=True)
class Collected:
    upload: Upload | None = None
    why_not: str = ""


def collect(setting: Setting, batch: Batch, earlier: Sequence[Batch]) -> Collected:
    """`earlier` are the calls for the same run. Each result gets an id, which makes it safe to send twice."""
    batch.set_aside_torn_files()
    if not batch.contents:
        batch.contents = contents_of(batch)
        batch.save()
    found = _read(setting, batch)
    if not _is_what_was_asked(batch, found) and set_aside_old_rows(batch, Batch.all_in(setting.folder, "*/*")):
        found = _read(setting, batch)
        if isinstance(found, Collected) and not found.upload:
            batch.settled = True
            batch.save()
            raise Refusal.conflict("same_run", REPLAYED)
    if isinstance(found, Refusal):
        raise found
    if not (upload := found.upload):
        return found
    scored = attempts_in(batch.asked, (each for each in upload.results if each.score is not None))
    if batch.exit_code != 0 and any(scored[task] > count for task, count in batch.asked.items()):
        detail = (
            "The command did not end well, and wrote more results than it was asked for. The rows of earlier calls "
            "cannot be told from its own. Have it write only this call's results to {output}."
        )
        raise Refusal.conflict("too_many_results", detail)
    if copies.is_traceable(upload.results):
        batch.signature = digest(sorted(map(copies.trace, upload.results)))
        if any(each.settled and each.signature == batch.signature for each in earlier):
            raise Refusal.conflict("same_run", REPLAYED)
    ids = (each.id or f"{batch.folder.name}-{_place(each, at)}" for at, each in enumerate(upload.results))
    return Collected(
        replace(upload, results=[replace(each, id=id) for each, id in zip(upload.results, ids, strict=True)])
    )


def _read(setting: Setting, batch: Batch) -> Collected | Refusal:
    if not any(path.stat().st_size for path in batch.output.rglob("*") if path.is_file()):
        return Collected()
    try:
        return Collected(setting.read([batch.output]))
    except Refusal as refusal:
        # A command that did not finish may have written only its settings, which lack a result's columns.
        if refusal.code in NO_RESULTS or (refusal.code == "missing_column" and batch.exit_code != 0):
            return Collected(why_not=refusal.detail)
        return refusal


def _is_what_was_asked(batch: Batch, found: Collected | Refusal) -> bool:
    """Then equal bytes prove nothing here: an agent may well be deterministic, and the service looks for copies."""
    if isinstance(found, Refusal):
        return False
    return not found.upload or attempts_in(batch.asked, found.upload.results) == Counter(batch.asked)


def _place(result: Result, at: int) -> str:
    """Within one call, two scores for the same repetition stay the same attempt."""
    is_numbered = result.score is not None and (result.trial or result.repetition is not None)
    return digest(result.task, result.trial, result.repetition) if is_numbered else str(at)
