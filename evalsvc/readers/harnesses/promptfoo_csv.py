"""promptfoo's CSV: a row for each test, with a group of columns for each prompt and provider."""

import re
from collections.abc import Iterator
from typing import Any

from evalsvc.limits import Limits
from evalsvc.readers.tables.archives import Member
from evalsvc.readers.tables.column_hints import words
from evalsvc.readers.tables.columns import Field, Schema, same_header
from evalsvc.readers.tables.delimited import Delimited
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.text import open_text, unreadable

_HEADERS = re.compile(rb"status\W{1,6}score\W{1,6}named.scores", re.IGNORECASE)
_JSON_OR_XML = re.compile(rb"[\x80-\xff]{0,3}\s*(?:[{<]|\[\s*\{)")
_SCHEMA = Schema({"named_scores": Field("raw")}, [("named_scores",)], None)
_PROVIDER = re.compile(r"\[(.*?)\] ")
_REASONS = {"PASS": 0, "FAIL": 1, "ERROR": 2}  # as `failureReason` has them


def recognises(head: bytes) -> bool:
    text = head.replace(b"\0", b"")  # as UTF-16 has them
    return not _JSON_OR_XML.match(text) and bool(_HEADERS.search(text))


def records(member: Member, task_header: str | None, limits: Limits) -> Iterator[Record]:
    """As the rows of promptfoo's JSON, which also has the time, the costs and the assertions."""
    text = open_text(member)
    table = text and Delimited(text, _SCHEMA, limits)
    headers = [header.strip() for header in table.layout.headers] if table else []
    names = list(map(words, headers))
    starts = [at - 1 for at in range(1, len(names)) if names[at : at + 3] == ["status", "score", "named_scores"]]
    if not table or not starts:
        raise unreadable("malformed_file", member.name, "promptfoo's headers are not at the top. Send its JSON output")
    for number, row in table.rows():
        inputs = {header: cell.strip() for header, cell in zip(headers[: starts[0]], row, strict=False) if header}
        naming = (header for header in list(inputs) if same_header(header, task_header or "description"))
        description = next(map(inputs.pop, naming), None)
        for prompt, (start, end) in enumerate(zip(starts, [*starts[1:], len(headers)], strict=True)):
            fields = _outcome(headers[start:end], row[start:end])
            if fields is None:
                problem = "`Status` is not PASS, FAIL or ERROR. Send the file as promptfoo wrote it"
                raise unreadable("malformed_file", member.name, problem, number)
            fields |= {"testCase": {"description": description, "vars": inputs}, "promptIdx": prompt}
            yield Record(member.name, fields, number)


def _outcome(headers: list[str], cells: list[str]) -> dict[str, Any] | None:
    output, status, score = (cell.strip() for cell in cells[:3])
    if status and status.upper() not in _REASONS:
        return None
    reason, provider = _REASONS.get(status.upper()), _PROVIDER.match(headers[0])
    named = zip(headers, cells, strict=True)
    return {
        "provider": provider and provider[1],
        "success": None if reason is None else reason == 0,
        "failureReason": reason,
        "error": output if status.upper() == "ERROR" else None,
        "score": score,
        "namedScores": {
            header.removeprefix("Metric: "): cell for header, cell in named if header.startswith("Metric: ")
        },
    }
