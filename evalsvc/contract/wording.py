"""Figures as sentences show them."""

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


def bare_points(score: float) -> str:
    """A signed difference for a column whose heading names the unit."""
    return f"{100 * score:+.1f}".replace("-", "−") if round(100 * score, 1) else "0.0"


def percent(share: float, sign: str = "") -> str:
    return f"{100 * share:{sign}z,.1f}%".replace("-", "−")


def confidence(alpha: float) -> str:
    """An interval's level, with the decimals that keep a strict one from reading 100%."""
    decimals = max(1, -math.floor(math.log10(100 * alpha)))
    return f"{100 * (1 - alpha):.{decimals}f}".removesuffix(".0") + "%"


def dollars(amount: float, digits: int = 0) -> str:
    """To the cent, or finer where that would show nothing, or fewer than `digits` significant digits."""
    if amount <= 0:
        return "$0.00"
    digits = digits or (2 if amount < 0.005 else 0)
    decimals = max(2, digits - 1 - math.floor(math.log10(amount)))
    whole, fraction = f"{amount:,.{decimals}f}".split(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def probability(value: float) -> str:
    decimals = 2 if value >= 0.1 else 3 if value >= 0.001 else 5
    return f"{value:.{decimals}f}" if value >= 0.00001 else "< 0.00001"


def p_value(value: float) -> str:
    return f"p = {probability(value)}" if value >= 0.00001 else "p < 0.00001"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def joined(phrases: Sequence[str]) -> str:
    return " and ".join(phrase for phrase in phrases if phrase)


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def spent_in_words(usd: float, max_usd: float | None) -> str:
    return f"{dollars(usd)} spent" if max_usd is None else f"{dollars(usd)} of {dollars(max_usd)} spent"
