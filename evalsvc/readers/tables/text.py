"""A member's bytes as text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import webencodings

from evalsvc.readers.tables.archives import Member
from evalsvc.readers.tables.values import printable
from evalsvc.refusal import Refusal

_JSON_START = re.compile(r"\s*(?:\{|\[\s*(?:[\[\]{]|$))")


@dataclass(frozen=True)
class Text:
    name: str
    chunks: Iterator[str]
    is_json: bool
    is_binary: bool = False


def open_text(member: Member) -> Text | None:
    """None for an empty file."""
    chunks = _decoded(member)
    first = next((chunk for chunk in chunks if not chunk.isspace()), None)
    if first is None:
        return None
    return Text(member.name, chain([first], chunks), is_json=bool(_JSON_START.match(first)), is_binary="\0" in first)


def _decoded(member: Member) -> Iterator[str]:
    """UTF-8, or the UTF-16 that a byte-order mark announces.

    Other bytes are not guessed at. They do no harm in a title or in notes, and a name that holds one is refused.
    """
    try:
        yield from webencodings.iter_decode(member.chunks, "utf-8", errors="surrogateescape")[0]
    except UnicodeDecodeError:
        raise unreadable("malformed_file", member.name, "the text is damaged or cut off. Save it as UTF-8") from None


def weight(text: str, marks: str) -> int:
    """The size of text once parsed. Each of `marks` starts a value, which costs more memory than its letters."""
    return len(text) + 8 * sum(map(text.count, marks))


def place(member: str, row: int | None) -> str:
    return member if row is None else f"{member}, row {row}"


def unreadable(code: str, member: str, problem: str, row: int | None = None, **facts: object) -> Refusal:
    return Refusal.malformed(code, f"{place(member, row)}: {problem}.", member=member, row=row, **facts)


def nothing_readable(source: str) -> Refusal:
    problem = (
        "it holds no CSV, TSV or JSON file or JUnit report that can be read. Save a workbook as CSV UTF-8 or .xlsx"
    )
    return unreadable("unknown_format", printable(source), problem)
