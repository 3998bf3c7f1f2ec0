"""Figures as the verdict's sentences show them."""

import math
from collections.abc import Sequence


def points(score: float, sign: str = "") -> str:
    """To a tenth of a point, unless that would show a difference as none."""
    size = 100 * score
    if abs(size) < 1e-7:
        return "0 points"
    text = (
        f"{size:{sign}.{max(1, -math.floor(math.log10(abs(size))))}f}".rstrip("0").removesuffix(".").replace("-", "−")
    )
    return f"{text} point" if text.lstrip("+−") == "1" else f"{text} points"


def percent(share: float, sign: str = "") -> str:
    return f"{100 * share:{sign},.1f}%".replace("-", "−")


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.005 else f"${max(amount, 0.0001):.4f}"


def probability(value: float) -> str:
    decimals = 2 if value >= 0.1 else 3 if value >= 0.001 else 5
    return f"{value:.{decimals}f}"


def p_value(value: float) -> str:
    return f"p = {probability(value)}" if value >= 0.00001 else "p < 0.00001"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def joined(phrases: Sequence[str]) -> str:
    return " and ".join(phrase for phrase in phrases if phrase)


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."
