"""What the sender says that scores mean: the range of the numbers, and the worth of words."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from evalsvc.readers.tables import cells, values
from evalsvc.readers.tables.cells import UNSCORED, Notation
from evalsvc.readers.tables.values import BadValue, printable
from evalsvc.refusal import Refusal

ERROR, ANY_WORD = "error", "*"
LONGEST = 1000

_NUMBER = r"-?\d{1,12}(?:\.\d{1,12})?"
_RANGE = re.compile(rf"({_NUMBER}) ?(?:\.\.|-|to ) ?(\S.*)")
_FORM = "A scale is a range such as 1..5 or 0..HEADER, words such as partial=0.5, down=error or *=0, or both"


@dataclass(frozen=True)
class Scale:
    worst: float | None  # None without a range
    best: float | str | None  # a number, or the header of a column of maxima
    words: Mapping[str, float | None]  # None stands for an error

    @classmethod
    def parse(cls, text: str) -> Self:
        """The parts stand between commas."""
        if len(text) > LONGEST or not text.isprintable():
            raise _invalid(f"it is one line of up to {LONGEST} characters")
        ranges: list[tuple[float, float | str]] = []
        words: dict[str, float | None] = {}
        for part in filter(None, map(str.strip, text.split(","))):
            word, _, worth = (each.strip() for each in part.rpartition("="))
            if not word and (found := _RANGE.fullmatch(part)):
                ranges.append((float(found[1]), float(found[2]) if re.fullmatch(_NUMBER, found[2]) else found[2]))
            elif not word or not (worth.lower() == ERROR or (re.fullmatch(_NUMBER, worth) and 0 <= float(worth) <= 1)):
                raise _invalid(f"`{printable(part, 60)}` is neither a range, nor a word with 0 to 1 or `{ERROR}`")
            elif words.setdefault(_key(word), value := None if worth.lower() == ERROR else float(worth)) != value:
                raise _invalid(f"`{printable(word, 60)}` has two meanings")
        if len(ranges) > 1 or not (ranges or words) or any(worst == best for worst, best in ranges):
            raise _invalid("it has one range at most, with two different ends, and is not empty")
        return cls(*ranges[0], words) if ranges else cls(None, None, words)

    def __str__(self) -> str:
        """Two spellings of one scale give one text."""
        ends = [end if isinstance(end, str) else f"{end:.12g}" for end in (self.worst, self.best) if end is not None]
        meanings = (
            f"{word}={ERROR if worth is None else f'{worth:.12g}'}" for word, worth in sorted(self.words.items())
        )
        return ",".join(filter(None, ("..".join(ends), *meanings)))

    @property
    def maxima(self) -> str | None:
        return self.best if isinstance(self.best, str) else None

    def names(self, cell: object) -> bool:
        return isinstance(cell, str | int | float) and _key(cell) in self.words

    def score(
        self, cell: object, field: str, notation: Notation, maximum: object, plain: Callable[[object, str], object]
    ) -> object:
        """As `Notation.score` gives it. `plain` reads what the scale says nothing of, and `maximum` is this row's."""
        is_a_word = isinstance(cell, str) and not cells.is_blank(cell) and not _is_a_number(cell, notation)
        if self.names(cell) or (is_a_word and ANY_WORD in self.words):
            worth = self.words[_key(cell) if self.names(cell) else ANY_WORD]
            return UNSCORED if worth is None else worth
        if self.worst is None or is_a_word or cells.is_blank(cell) or isinstance(cell, bool) or "%" in str(cell):
            return plain(cell, field)
        value = values.number(notation.metric(cell, field), field)
        best = self.best if isinstance(self.best, float) else self._best(maximum, notation)
        share = (value - self.worst) / (best - self.worst)
        if not -values.ROUNDING <= share <= 1 + values.ROUNDING:
            problem = f"is {value:g}, outside the scale of {self.worst:g} to {best:g}. Correct the scale"
            raise BadValue(field, f"{problem}, or add what this value means, as in {value:g}={ERROR}")
        return min(1.0, max(0.0, share))

    def _best(self, maximum: object, notation: Notation) -> float:
        header = str(self.best)
        if cells.is_blank(maximum):
            raise BadValue(header, "is missing, though the scale takes each maximum from it")
        best = values.number(notation.metric(maximum, header), header)
        if best <= (self.worst or 0):
            raise BadValue(header, f"is {best:g}, but a maximum lies above the scale's {self.worst:g}")
        return best


def _is_a_number(cell: str, notation: Notation) -> bool:
    with suppress(BadValue):
        return any(map(str.isdigit, cell)) and notation.metric(cell, "") is not None
    return False


def _key(cell: object) -> str:
    """`Wrong answer` is `WRONG_ANSWER`, and `2.0` is `2`."""
    text = values.tidy(str(cell)[:200]).strip().casefold()
    return f"{float(text):.12g}" if re.fullmatch(_NUMBER, text) else re.sub(r"[\s_]+", "_", text)


def _invalid(problem: str) -> Refusal:
    return Refusal.malformed("invalid_scale", f"`scale` cannot be read: {problem}. {_FORM}.", field="scale")
