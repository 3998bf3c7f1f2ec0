"""A table's cell, as people and spreadsheets write it, turned into a plain value. Ranges are checked in `values`."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from evalsvc.readers.tables.values import BadValue

UNSCORED = "unscored"

_BLANKS = frozenset({"", "-", "–", "—", "n/a", "na", "#n/a", "<na>", "\\n", "null", "none", "nan"})
# What people and harnesses write in place of a score that an attempt never got.
_NOT_GRADED = re.compile(
    r"[(\[<]?(?:unscored|ungraded|(?:did[ _]not|didn['’]t|failed[ _]to)[ _](?:run|start|finish)"
    r"|not[ _-]?(?:yet[ _-])?(?:run|scored|graded|evaluated|attempted|started|finished|available|applicable|tested)"
    r"(?: yet)?|no[ _](?:run|result|score|data)|skip(?:ped)?|pending|running|queued|missing|unknown|todo|tbd|\?"
    r"|in[ _-]progress|null|nil|undefined|blank|n\.a|[+-]nan|--+"
    r"|err(?:or(?:ed)?)?|crash(?:ed)?|time[d _-]*out|cancell?ed|aborted|invalid)[)\]>.]?"
).fullmatch
_VERDICTS = {
    **dict.fromkeys(("pass", "passed", "yes", "y", "✓", "✔", "✔️", "✅"), True),
    **dict.fromkeys(("fail", "failed", "no", "n", "✗", "✘", "❌"), False),
    **dict.fromkeys(("resolved", "solved", "correct", "success"), True),
    **dict.fromkeys(("unresolved", "not resolved", "unsolved", "not solved", "incorrect", "failure"), False),
    # A spreadsheet saves TRUE and FALSE in its own language.
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), True),
    **dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), False),
}
# The minus sign, then the no-break space and the dash of Windows code pages, which spreadsheets put into numbers.
_TYPOGRAPHY = str.maketrans("−\udca0\udc96", "- -")
_PLAIN = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan|inf|infinity)", re.ASCII)
_ORDINARY = re.compile(r"(?![1-9]\d{0,2}\.\d{3}$)\d{1,20}(?:\.\d{1,20})?", re.ASCII).fullmatch  # in any notation
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ '’.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?", re.ASCII)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_DECIMAL = re.compile(r"[^.,]*\d([.,])\d+[^.,]*", re.ASCII)
_OUT_OF = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?/ ?(\d{1,9})", re.ASCII)
_DOLLARS = re.compile(r"^([+-]?)(?:us ?\$|\$|usd) ?| ?(?:us ?\$|\$|usd)$")
_LONGEST_NUMBER = 100
_NO_SCORE = (
    "must be a number, a percentage, or pass or fail. State what other words are worth with `scale`"
    " (--scale WORD=SCORE), such as partial=0.5, down=error, or *=0 for all the rest"
)


def is_blank(cell: object) -> bool:
    """True for the ways of writing that there is no value. pandas writes NaN."""
    if isinstance(cell, str):
        return _folded(cell) in _BLANKS
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def is_ungraded(cell: object) -> bool:
    """True for a blank, and for words such as "not run"."""
    return is_blank(cell) or (isinstance(cell, str) and bool(_NOT_GRADED(_folded(cell))))


def text(cell: object, field: str) -> object:
    """In JSON, a name or an id may be written as a whole number."""
    if isinstance(cell, str):
        return cell.strip() or None
    if type(cell) is int or (type(cell) is float and cell.is_integer() and abs(cell) < 2**53):
        return str(int(cell))
    return cell


def optional_text(cell: object, field: str) -> object:
    return None if is_blank(cell) else text(cell, field)


def raw(cell: object, field: str) -> object:
    return None if is_blank(cell) else cell


def flag(cell: object) -> bool | None:
    """None for a cell that says neither yes nor no."""
    word = _folded(str(cell))
    return {"1": True, "1.0": True, "0": False, "0.0": False}.get(word, _VERDICTS.get(word))


@dataclass(frozen=True)
class Notation:
    """How one table writes numbers. Only the likes of 1,234 depend on it."""

    decimal_mark: str = "."

    @classmethod
    def of(cls, cells: Iterable[str], delimiter: str) -> Self:
        """From cells that can be read only one way. Spreadsheets use semicolons where the comma is taken."""
        marks = {
            found[1]
            for cell in cells
            if (found := _DECIMAL.fullmatch(cell[:_LONGEST_NUMBER]))
            and not _THOUSANDS_OR_DECIMALS.fullmatch(_DOLLARS.sub("", cell.strip().lower()))
        }
        return cls(marks.pop() if len(marks) == 1 else "," if delimiter == ";" and not marks else ".")

    def score(self, cell: object, field: str, percent: bool = False) -> object:
        """A number, a verdict as a bool, `UNSCORED` or None."""
        if isinstance(cell, str) and _ORDINARY(cell):
            cell = float(cell)
        elif isinstance(cell, str):
            word = _folded(cell)
            if word in _BLANKS or word in _VERDICTS:
                return _VERDICTS.get(word)
            if _NOT_GRADED(word):
                return UNSCORED
            if (points := _OUT_OF.fullmatch(word)) and int(points[2]):
                return float(points[1]) / int(points[2])
            percent = percent or word.endswith("%")
            # No score reaches a thousand, so a comma is a decimal mark.
            cell = _plain(word.removesuffix("%").rstrip().replace(",", "."), field, _NO_SCORE)
        elif is_blank(cell):
            return None
        if percent and isinstance(cell, int | float) and not isinstance(cell, bool) and abs(cell) < 1e9:
            return float(Decimal(repr(cell)) / 100)  # 57.7% is then the very same number as 0.577
        return cell

    def percentage(self, cell: object, field: str) -> object:
        return self.score(cell, field, percent=True)

    def count(self, cell: object, field: str) -> object:
        if not isinstance(cell, str):
            return raw(cell, field)
        if _ORDINARY(cell):
            return float(cell)
        word = _folded(cell)
        if word in _BLANKS or word in _VERDICTS or _NOT_GRADED(word):
            return self.score(word, field)
        if (found := _THOUSANDS_OR_DECIMALS.fullmatch(word)) and found[1] != self.decimal_mark:
            return float(word.replace(found[1], ""))
        return _ungrouped(word, field)

    def cost(self, cell: object, field: str) -> object:
        if not isinstance(cell, str):
            return raw(cell, field)
        if _ORDINARY(cell):
            return float(cell)
        word = _DOLLARS.sub(r"\1", _folded(cell)).strip()
        if word in _BLANKS or _NOT_GRADED(word):
            return None
        if (found := _THOUSANDS_OR_DECIMALS.fullmatch(word)) and found[1] != self.decimal_mark:
            whole, part = word.split(found[1])
            raise BadValue(field, f"is {word}, which is ambiguous here. Write {whole}{part}.00 or {whole}.{part}0")
        return _ungrouped(word, field, "must be a number of US dollars")

    def metric(self, cell: object, field: str) -> object:
        """Any number. NaN is passed on, since the caller may want to refuse it."""
        if not isinstance(cell, str):
            return float(cell) if isinstance(cell, bool) else cell
        word = _folded(cell)
        if word.endswith("%"):
            return self.score(word, field)
        amount = math.nan if word == "nan" else self.count(_DOLLARS.sub(r"\1", word), field)
        return None if amount == UNSCORED else float(amount) if isinstance(amount, bool) else amount

    def is_score(self, cell: object) -> bool:
        """True for a verdict, or a number from 0 to 1."""
        try:
            value = self.score(cell, "")
        except BadValue:
            return False
        return isinstance(value, int | float) and 0 <= value <= 1


def _folded(cell: str) -> str:
    cell = cell.strip()[: _LONGEST_NUMBER + 1]
    if not cell.isascii():  # no-break spaces, full-width digits
        cell = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY).strip()
    return cell.lower()


def _ungrouped(word: str, field: str, problem: str = "must be a number") -> float:
    if (grouped := _GROUPED.fullmatch(word)) and not _THOUSANDS_OR_DECIMALS.fullmatch(word.lstrip("+-")):
        word = word.replace(grouped[1], "")
    return _plain(word.replace(",", "."), field, problem)


def _plain(word: str, field: str, problem: str) -> float:
    if len(word) > _LONGEST_NUMBER or not _PLAIN.fullmatch(word):
        raise BadValue(field, problem)
    return float(word)
