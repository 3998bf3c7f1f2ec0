"""What a name, score, count or cost may be. Trials and results, from a file or from JSON, all pass through here."""

import math
import re
import unicodedata
from typing import Any

from evalsvc.limits import Limits, setting_name
from evalsvc.refusal import Refusal

LARGEST_COUNT = 2**31 - 1  # fits an integer column
SMALLEST_COST, LARGEST_COST = 1e-12, 1e9  # sums and ratios of costs stay finite
ROUNDING = 1e-9
NOT_UNICODE = "is not valid Unicode. Save the file as UTF-8 (in Excel, as CSV UTF-8)"

WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class BadValue(Exception):
    """A field's value is impossible. The caller knows the file and row, and makes the refusal."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def refusal(self, code: str, place: str, **facts: Any) -> Refusal:
        field = printable(self.field)
        return Refusal.impossible(code, f"{place}: `{field}` {self.problem}.", field=field, **facts)


def printable(text: str, most: int = 300) -> str:
    """A header or a file's name, fit for a message and for the database."""
    text = _SURROGATE.sub("?", _CONTROL.sub(" ", text))
    return text if len(text) <= most else "…" + text[-most:]


def name(value: object, field: str, limits: Limits) -> str | None:
    """Text without its padding, or None when there is none."""
    if value is None:
        return None
    if not isinstance(value, str):
        raise BadValue(field, "must be text")
    text = value.strip()
    if len(text) > limits.name_length:
        raise BadValue(field, f"is longer than {limits.name_length} characters ({setting_name('name_length')})")
    if not text.isprintable():
        if _SURROGATE.search(text):
            raise BadValue(field, NOT_UNICODE)
        if _CONTROL.search(text):
            raise BadValue(field, "holds a line break or another control character. Remove it")
    return tidy(text) or None


def tidy(text: str) -> str:
    """What looks the same is the same: macOS stores accents apart, and pasted text brings no-break spaces."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def required_name(value: object, field: str, limits: Limits) -> str:
    text = name(value, field, limits)
    if text is None:
        raise BadValue(field, "is missing")
    return text


def number(value: object, field: str) -> float:
    if type(value) is float and math.isfinite(value):  # nearly every call
        return value
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise BadValue(field, "must be a number")
    try:
        if math.isfinite(value):
            return float(value)
    except OverflowError:
        raise BadValue(field, "is too large") from None
    raise BadValue(field, "must be a finite number, not NaN or infinity. Leave it empty if it is unknown")


def fraction(value: object, field: str, way_out: str = "Divide it by the best score that is possible") -> float | None:
    if value is None:
        return None
    share = number(value, field)
    if 0 < share <= 1:
        return share
    if not -ROUNDING <= share <= 1 + ROUNDING:
        raise BadValue(field, f"is {share:g}, but a score lies between 0 and 1. {way_out}")
    return min(1.0, max(0.0, share))


def count(value: object, field: str) -> int | None:
    if value is None:
        return None
    amount = number(value, field)
    if not (amount.is_integer() and 0 <= amount <= LARGEST_COUNT):
        raise BadValue(field, f"is {amount:g}, but must be a whole number from 0 to {LARGEST_COUNT:,}")
    return int(amount)


def cost(value: object, field: str) -> float | None:
    """Dollars, or None when unpriced. Harnesses write 0 for a model whose price they do not know."""
    if value is None:
        return None
    dollars = number(value, field)
    if dollars < 0:
        raise BadValue(field, f"is {dollars:g}, but a cost cannot be negative. Leave it empty if it is unknown")
    if dollars > LARGEST_COST:
        raise BadValue(field, f"is {dollars:g}, too large for the dollars that one attempt cost")
    return dollars if dollars >= SMALLEST_COST else None


def share_passed(passed: int | None, total: int | None) -> float:
    if passed is None:
        raise BadValue("passed", "is missing, though `total` is given")
    if total is None:
        raise BadValue("total", "is missing, though `passed` is given")
    if total == 0:
        raise BadValue("total", "is 0, so there is no share of tests that passed. Give a `score` instead")
    if passed > total:
        raise BadValue("passed", f"is {passed}, above the `total` of {total}")
    return passed / total
