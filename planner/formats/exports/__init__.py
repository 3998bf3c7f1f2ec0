"""A frozen plan as a file: for people, for a spreadsheet, or for the tool that will run it."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from evalsvc.readers.tables.values import printable
from evalsvc.refusal import Refusal, did_you_mean
from planner.formats.exports import al, document, harbor, sheet
from planner.formats.exports.parts import part_of
from planner.formats.plan import Done, PlanDocument

LONGEST_STEM = 80


@dataclass(frozen=True)
class Export:
    content: bytes
    media_type: str
    filename: str


@dataclass(frozen=True)
class _Format:
    write: Callable[..., bytes]
    media_type: str
    suffix: str
    options: tuple[str, ...] = ()


_FORMATS = {
    "json": _Format(document.write, "application/json", ".json"),
    "csv": _Format(sheet.write, "text/csv; charset=utf-8", ".csv"),
    "al": _Format(al.write, "application/json", ".al.json", al.OPTIONS),
    "harbor": _Format(harbor.write, "application/json", ".harbor.json", harbor.OPTIONS),
}
FORMATS = tuple(_FORMATS)


def export_plan(
    plan: PlanDocument,
    format: str,
    *,
    stage: int | None = None,
    done: Done | None = None,
    max_attempts: int | None = None,
    **options: str | None,
) -> Export:
    """The same plan and options always give the same bytes. A blank option is one that was not given.

    With `stage`, the file holds only the attempts that it adds. With `done`, only those that a run lacks.
    """
    if format not in _FORMATS:
        detail = f"There is no export named `{printable(format)}`. Choose one of {', '.join(FORMATS)}."
        raise Refusal.malformed("unknown_format", detail + did_you_mean(format, FORMATS), field="as")
    chosen = _FORMATS[format]
    given = {name: text.strip() for name, text in options.items() if text and text.strip()}
    for name, text in sorted(given.items()):
        if name not in chosen.options:
            field, takes = printable(name), ", ".join(chosen.options) or "no options"
            detail = f"The {format} export does not take `{field}`. It takes {takes}."
            raise Refusal.malformed("invalid_option", detail, field=field)
        if not text.isprintable():
            detail = f"`{name}` holds a line break or another character that cannot be printed. Remove it."
            raise Refusal.malformed("invalid_option", detail, field=name)
    if stage is not None or done is not None or max_attempts:
        plan = part_of(plan, stage, done, max_attempts)
    part = (f"-stage{stage}" if stage else "") + ("" if done is None else "-missing")
    filename = f"{_stem(plan.name)}-v{plan.version}{part}{chosen.suffix}"
    return Export(chosen.write(plan, **given), chosen.media_type, filename)


def _stem(name: str) -> str:
    """ASCII words joined by hyphens need no quoting in a header or a shell, and never look like a flag."""
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"\w+", unaccented))[:LONGEST_STEM].rstrip("-") or "plan"
