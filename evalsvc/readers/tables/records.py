"""JSON of any size as a stream of objects: one document, an array, JSON Lines, or rows in an envelope.

The standard decoder reads whatever fits a window, bare NaN included. A larger object is walked key by key, and its
bulky parts (transcripts, token ids, images) are passed over, so memory does not depend on the file.
"""

import json
import re
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

from evalsvc.limits import Limits
from evalsvc.readers.tables.archives import CHUNK, Member
from evalsvc.readers.tables.columns import LIST
from evalsvc.readers.tables.text import Text, open_text, unreadable, weight
from evalsvc.refusal import Refusal

WINDOW = 1 << 19
OVERHEAD = 64  # what any kept value weighs
SLIGHT = 1024
ROW_LISTS = ("rows", "results", "trials", "data", "samples", "trial_results", "simulations")
LISTS_BY_TASK = "eval"  # EvalPlus has a list for each task under this key, after a `date`
INNER_ENVELOPE = "results"  # promptfoo has its rows under this key twice

_SPACE = re.compile(r"[ \t\r\n]*")
# Before Python 3.11.5, a possessive group keeps what a failed last branch consumed. `(?!)` consumes nothing.
_INSIDE_STRING = re.compile(r'(?:[^"\\]++|\\.|(?!))*+', re.DOTALL)
_decode = json.JSONDecoder().raw_decode


def _balanced(depth: int) -> str:
    """A pattern for text with whole strings, and whole containers nested up to `depth`."""
    container = rf"|[\[{{]{_balanced(depth - 1)}[\]}}]" if depth else ""
    return rf'(?:[^"\[\]{{}}]++|"{_INSIDE_STRING.pattern}"{container}|(?!))*+'


_UP_TO_BRACKET = re.compile(_balanced(8), re.DOTALL)


class Omitted:
    """Stands for a value too large to keep. It is of no JSON type, so a reader that needs the value refuses it."""


@dataclass(slots=True)
class Record:
    member: str
    fields: dict[str, Any]  # empty for a row that is not an object
    row: int | None = None  # None for a whole document. An envelope comes after its rows, and without them
    under: str | None = None  # the envelope's key for the list that holds this row


def records(text: Text, limits: Limits) -> Iterator[Record]:
    scanner = _Scanner(text, limits)
    row = 0
    if scanner.peek() == "{":
        first = scanner.small_value()
        if first is Omitted:
            first = yield from _walk_envelope(scanner, text.name)
        elif not scanner.peek():
            yield from _take_rows(first, text.name)
        row = 1
        yield Record(text.name, first, row if scanner.peek() else None)
    while mark := scanner.peek():
        for _ in scanner.items("]") if mark == "[" else [None]:
            row += 1
            yield _row(text.name, scanner.record(), row, None)


def records_at(text: Text, limits: Limits, path: str) -> Iterator[Record]:
    """Only what lies at a dotted path of each document: the rows of a list, or an object as a document of its own.

    A `*` stands for any key. It reaches only lists, whose rows get the keys as their `LIST`.
    """
    scanner, rows = _Scanner(text, limits), count(1)
    while scanner.peek():
        for keys in _descend(scanner, path, depth=1):
            if scanner.peek() == "[":
                for _ in scanner.items("]"):
                    row = scanner.record()
                    if isinstance(row, dict) or not keys:
                        yield _row(text.name, {LIST: "/".join(keys), **row} if keys else row, next(rows), None)
            elif keys:
                scanner.part(depth=1)
            elif isinstance(document := scanner.record(), dict):
                yield Record(text.name, document)


def is_whole_json(path: Path, limits: Limits) -> bool:
    """Found out in the memory that reading it would take."""
    with path.open("rb") as file:
        try:
            text = open_text(Member(path.name, iter(partial(file.read, CHUNK), b"")))
            deque(records(text, limits) if text else (), maxlen=0)
        except Refusal as refusal:
            return refusal.code != "malformed_file"
    return text is not None


def _descend(scanner: "_Scanner", path: str, depth: int) -> Iterator[tuple[str, ...]]:
    """Stops before each value at `path` for the caller to read it, and gives the keys that a `*` stood for."""
    mark = scanner.peek()
    if mark not in ("{", "["):
        scanner.part(depth)
        return
    for key in scanner.object_keys() if mark == "{" else (str(at) for at, _ in enumerate(scanner.items("]"))):
        step, own = ("*", (key,)) if path.partition(".")[0] == "*" else (key, ())
        if step == path:
            yield own
        elif path.startswith(f"{step}."):
            yield from (own + keys for keys in _descend(scanner, path[len(step) + 1 :], depth + 1))
        else:
            scanner.part(depth)


def _row(member: str, value: object, row: int, under: str | None) -> Record:
    return Record(member, value if isinstance(value, dict) else {}, row, under)


def _take_rows(envelope: dict[str, Any], member: str) -> Iterator[Record]:
    for key in [key for key in envelope if key in ROW_LISTS]:
        holder, under = envelope, key
        if key == INNER_ENVELOPE and isinstance(envelope[key], dict):
            holder, under = envelope[key], f"{key}.{key}"
        if isinstance(holder.get(key), list):
            yield from (_row(member, item, at, under) for at, item in enumerate(holder.pop(key), 1))
    lists = envelope.get(LISTS_BY_TASK)
    if "date" in envelope and isinstance(lists, dict) and all(isinstance(rows, list) for rows in lists.values()):
        items = chain.from_iterable(envelope.pop(LISTS_BY_TASK).values())
        yield from (_row(member, item, at, LISTS_BY_TASK) for at, item in enumerate(items, 1))


def _walk_envelope(scanner: "_Scanner", member: str, outer: str = "") -> Generator[Record, None, dict[str, Any]]:
    envelope, size = {}, 0
    for key in scanner.object_keys():
        if key in ((INNER_ENVELOPE,) if outer else ROW_LISTS) and scanner.peek() == "[":
            for row, _ in enumerate(scanner.items("]"), 1):
                yield _row(member, scanner.record(), row, outer + key)
            size += SLIGHT
        elif key == LISTS_BY_TASK and "date" in envelope and scanner.peek() == "{":
            rows = count(1)
            for _ in scanner.object_keys():
                for _ in scanner.items("]") if scanner.peek() == "[" else [None]:
                    yield _row(member, scanner.record(), next(rows), key)
        elif key == INNER_ENVELOPE and not outer and scanner.peek() == "{":
            envelope[key] = yield from _walk_envelope(scanner, member, f"{key}.")
        else:
            envelope[key], kept = scanner.part(depth=1)
            size += len(key) + kept
        scanner.check_size(size)
    return envelope


class _Scanner:
    def __init__(self, text: Text, limits: Limits) -> None:
        self._text = text
        self._limits = limits
        self._buffer = ""
        self._at = 0
        self._lines_dropped = 0
        self._exhausted = False

    def peek(self) -> str:
        """The next character that is not white space, with a window of text behind it; empty at the end."""
        while True:
            self._advance(_SPACE)
            if not self._fill():
                return self._buffer[self._at : self._at + 1]

    def small_value(self) -> Any:
        """The next value, or `Omitted` with nothing consumed when it is longer than the window."""
        mark = self.peek()
        try:
            value, end = _decode(self._buffer, self._at)
        except json.JSONDecodeError as error:
            if len(self._buffer) - self._at > WINDOW and mark in '{["':
                return Omitted
            raise self._malformed(error.pos, cut_off=error.msg.startswith("Unterminated")) from None
        except ValueError:  # an integer of thousands of digits
            raise self._malformed(self._at) from None
        except RecursionError:
            raise self._too_deep() from None
        if end - self._at > WINDOW:
            return Omitted
        self._at = end
        return value

    def record(self) -> Any:
        value = self.small_value()
        if value is not Omitted:
            return value
        if self.peek() != "{":
            self._skip(depth=0)
            return Omitted
        fields, size = {}, 0
        for key in self.object_keys():
            fields[key], kept = self.part(depth=1)
            size += len(key) + kept
            self.check_size(size)
        return fields

    def part(self, depth: int, room: int = 4 * WINDOW) -> tuple[Any, int]:
        """A value inside a large record, and the size of what is kept of it."""
        if depth > self._limits.json_depth:
            raise self._too_deep()
        mark = self.peek()
        buffer, start = self._buffer, self._at
        value = self.small_value()
        if value is not Omitted:
            return value, OVERHEAD + weight(buffer[start : self._at], ",[{")
        del buffer
        if mark != "{":
            self._skip(depth)
            return Omitted, OVERHEAD
        fields, size = {}, 0
        for key in self.object_keys():
            value, kept = self.part(depth + 1, room // 2)
            if kept > SLIGHT and size + kept > room // 2:  # leave room for the small values that follow
                value, kept = Omitted, OVERHEAD
            fields[key] = value
            size += len(key) + kept
            if size > room:
                self._skip(depth, unclosed=1)
                return Omitted, OVERHEAD
        return fields, size

    def items(self, closer: str) -> Iterator[None]:
        """Stops before each item of the array or object that starts here, for the caller to read it."""
        self._at += 1
        if self.peek() == closer:
            self._at += 1
            return
        yield
        while self._expect("," + closer) == ",":
            yield

    def object_keys(self) -> Iterator[str]:
        for _ in self.items("}"):
            key = self.small_value()
            if not isinstance(key, str):
                raise self._malformed(self._at)
            self._expect(":")
            yield key

    def check_size(self, size: int) -> None:
        self._limits.check("json_bytes", size, f"bytes in one JSON value of {self._text.name}", "Split it into rows.")

    def _expect(self, marks: str) -> str:
        mark = self.peek()
        if not mark or mark not in marks:
            raise self._malformed(self._at)
        self._at += 1
        return mark

    def _skip(self, depth: int, unclosed: int = 0) -> None:
        """Pass over a string or container by its quotes and brackets alone."""
        while True:
            mark = self.peek()
            if mark == '"':
                self._skip_string()
            elif mark and mark in "[]{}":
                self._at += 1
                unclosed += 1 if mark in "[{" else -1
                if depth + unclosed > self._limits.json_depth:
                    raise self._too_deep()
            elif not mark or not unclosed:
                raise self._malformed(self._at)
            if not unclosed:
                return
            self._advance(_UP_TO_BRACKET)

    def _skip_string(self) -> None:
        self._at += 1
        size = 0
        while True:
            size += self._advance(_INSIDE_STRING)
            self.check_size(size)
            if self._buffer.startswith('"', self._at):
                self._at += 1
                return
            if not self._fill():
                raise self._malformed(self._at, cut_off=True)

    def _advance(self, pattern: re.Pattern[str]) -> int:
        start = self._at
        if found := pattern.match(self._buffer, start):
            self._at = found.end()
        return self._at - start

    def _fill(self) -> bool:
        """Keeps more than a window of text ahead. True if it had to read."""
        size = len(self._buffer) - self._at
        if self._exhausted or size > WINDOW:
            return False
        self._lines_dropped += self._buffer.count("\n", 0, self._at)
        pieces = [self._buffer[self._at :]]
        for chunk in self._text.chunks:
            if "\0" * 8 in chunk:
                problem = "the JSON is cut off, and zeros follow, as after a crash. Send the whole file"
                raise unreadable("malformed_file", self._text.name, problem)
            pieces.append(chunk)
            size += len(chunk)
            if size > 2 * WINDOW:
                break
        else:
            self._exhausted = True
        self._buffer, self._at = "".join(pieces), 0
        return True

    def _malformed(self, at: int, cut_off: bool = False) -> Refusal:
        if self._exhausted and (cut_off or not self._buffer[at:].strip()):
            return unreadable("malformed_file", self._text.name, "the JSON is cut off. Send the whole file")
        line = self._lines_dropped + self._buffer.count("\n", 0, at) + 1
        problem = f"the JSON is malformed or cut off on line {line}. Correct it, or send the file as it was written"
        return unreadable("malformed_file", self._text.name, problem, line=line)

    def _too_deep(self) -> Refusal:
        depth = self._limits.json_depth
        detail = f"{self._text.name}: the JSON is nested more than {depth} deep. Leave out the nested values."
        return Refusal(413, "too_large", detail, limit="json_depth", maximum=depth, member=self._text.name)
