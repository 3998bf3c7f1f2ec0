"""Charts as SVG. Positions are percentages, so a chart fills any width while its text keeps its size."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Self

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

Point = tuple[float, float]

SHAPES = {
    "circle": '<circle r="4.5"/>',
    "speck": '<circle r="2.25"/>',
    "square": '<rect x="-4" y="-4" width="8" height="8" rx="1"/>',
    "diamond": '<path d="M0-6 6 0 0 6-6 0z"/>',
    "up": '<path d="M0-6 6 5H-6z"/>',
    "down": '<path d="M0 6 6-5H-6z"/>',
}
STRETCHED = 'viewBox="0 0 100 100" preserveAspectRatio="none"'


@dataclass(frozen=True)
class Axis:
    low: float = 0.0
    high: float = 1.0
    ticks: Sequence[tuple[float, str]] = ()
    title: str = ""
    log: bool = False

    @classmethod
    def around(cls, values: Iterable[float], label: Callable[[float], str], title: str = "", steps: int = 4) -> Self:
        """With round ticks, the outermost of which are its ends."""
        known = list(values) or [0.0]
        low, high = min(known), max(known)
        rough = max(high - low, abs(high) * 0.05, 1e-3) / steps
        unit = 10 ** math.floor(math.log10(rough))
        step = unit * next(factor for factor in (1, 2, 5, 10) if factor * unit >= rough * 0.8)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        ticks = [(at * step, label(round(at * step, 10) + 0.0)) for at in range(first, last + 1)]
        return cls(first * step, last * step, ticks, title)

    def place(self, value: float) -> float:
        """From 0 to 100. What lies beyond an end is drawn at it."""
        scale = math.log if self.log else float
        share = (scale(min(max(value, self.low), self.high)) - scale(self.low)) / (scale(self.high) - scale(self.low))
        return round(100 * share, 2)


def as_percent(share: float) -> str:
    return f"{100 * share:g}%".replace("-", "−")


def as_change(share: float) -> str:
    return ("+" if share > 0 else "") + as_percent(share)


def as_points(score: float) -> str:
    return f"{100 * score:+g}".replace("-", "−") if score else "0"


def as_dollars(amount: float) -> str:
    return f"${amount:,.0f}" if amount == round(amount) else f"${amount:,.4f}".removesuffix("00")


class Plot:
    """Marks are drawn in the order of the calls. Without `y` it is a strip, and marks go on its middle."""

    def __init__(self, x: Axis, y: Axis | None = None) -> None:
        self.x, self.y = x, y or Axis()
        self._marks: list[str] = []
        self._keys: dict[str, tuple[str, str]] = {}

    def line(self, points: Sequence[Point], css: str) -> None:
        self._marks.append(f'<svg {STRETCHED}><polyline class="line {css}" points="{self._path(points)}"/></svg>')

    def area(self, outline: Sequence[Point], css: str) -> None:
        self._marks.append(f'<svg {STRETCHED}><polygon class="area {css}" points="{self._path(outline)}"/></svg>')

    def segment(self, start: Point, end: Point, css: str) -> None:
        (x1, y1), (x2, y2) = self._place(start), self._place(end)
        self._marks.append(f'<line class="line {css}" x1="{x1}%" y1="{y1}%" x2="{x2}%" y2="{y2}%"/>')

    def across(self, low: float, high: float, css: str) -> None:
        self.segment((low, 0.5), (high, 0.5), css)

    def upright(self, x: float, css: str) -> None:
        self.segment((x, self.y.low), (x, self.y.high), css)

    def block(self, low: float, high: float, css: str, tip: str = "") -> None:
        left, right = self.x.place(low), self.x.place(high)
        size = f'x="{left}%" width="{right - left:.2f}%" height="100%"'
        self._marks.append(f'<rect class="block {css}" {size}>{_tip(tip)}</rect>')

    def dot(self, point: Point, css: str, shape: str = "circle", tip: str = "") -> None:
        x, y = self._place(point)
        self._marks.append(f'<svg class="dot {css}" x="{x}%" y="{y}%">{_tip(tip)}{SHAPES[shape]}</svg>')

    def text(self, point: Point, words: str, anchor: str = "middle", dx: int = 0, dy: int = 0, css: str = "") -> None:
        x, y = self._place(point)
        place = f'x="{x}%" y="{y}%" dx="{dx}" dy="{dy}" text-anchor="{anchor}"'
        self._marks.append(f'<text class="{css}" {place}>{escape(words)}</text>')

    def key(self, words: str, css: str, shape: str = "", line: bool = False) -> None:
        stroke = f'<line class="line {css}" x1="0" x2="24" y1="7" y2="7"/>' if line else ""
        self._keys[words] = (stroke, f'<svg class="dot {css}" x="12" y="7">{SHAPES[shape]}</svg>' if shape else "")

    def strip(self) -> SafeString:
        """For a row of a table that gives the same numbers."""
        return mark_safe(f'<svg class="strip" aria-hidden="true">{"".join(self._marks)}</svg>')

    def ruler(self) -> SafeString:
        """The axis of a column of strips."""
        self._marks = []
        for value, label in self.x.ticks:
            self.text((value, 0.5), label, dy=4)
        return self.strip()

    def chart(self, description: str, css: str = "") -> SafeString:
        marks, self._marks = self._marks, []
        for value, label in self.y.ticks:
            self.segment((self.x.low, value), (self.x.high, value), "grid")
            self.text((self.x.low, value), label, "end", dx=-8, dy=4)
        self.segment((self.x.low, self.y.low), (self.x.high, self.y.low), "axis")
        for value, label in self.x.ticks:
            self.text((value, self.y.low), label, dy=18)
        self._marks += marks
        sample = '<li><svg aria-hidden="true">{}</svg>{}</li>'
        keys = format_html_join("", sample, ((mark_safe("".join(svg)), words) for words, svg in self._keys.items()))
        return format_html(
            '<div class="chart {}"><p class="y-title">{}</p><div class="canvas"><svg role="img" aria-label="{}">{}'
            '</svg></div><p class="x-title">{}</p><ul class="keys">{}</ul></div>',
            *(css, self.y.title, description, mark_safe("".join(self._marks)), self.x.title, keys),
        )

    def _place(self, point: Point) -> Point:
        return self.x.place(point[0]), round(100 - self.y.place(point[1]), 2)

    def _path(self, points: Sequence[Point]) -> str:
        return " ".join("{},{}".format(*self._place(point)) for point in points)


def _tip(words: str) -> str:
    return f"<title>{escape(words)}</title>" if words else ""
