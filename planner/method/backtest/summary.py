"""Averages simulated comparisons over configurations, and resamples models for intervals."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from evalsvc.contract.trials import Estimate
from evalsvc.contract.verdict import ALPHA
from planner.method.backtest.request import MIN_MODELS
from planner.method.common import Floats

RESAMPLES = 1_000


def model_weights(models: int, seed: int) -> Floats:
    """How often each model counts: in the first row the snapshot as it is, then its resamples."""
    drawn = np.random.default_rng(seed).multinomial(models, np.full(models, 1 / models), RESAMPLES)
    return np.vstack((np.ones(models), drawn))


@dataclass
class Ratio:
    """A sum over configurations or pairs, divided by another; by default, by their number."""

    sums: dict[int, list[float]] = field(default_factory=lambda: defaultdict(lambda: [0.0, 0.0]))

    def add(self, model: int, value: float, per: float = 1.0) -> None:
        self.sums[model][0] += value
        self.sums[model][1] += per

    @property
    def count(self) -> int:
        return round(sum(per for _, per in self.sums.values()))

    def estimate(self, weights: Floats) -> Estimate | None:
        if not self.sums:
            return None
        value, per = (weights[:, list(self.sums)] @ np.array(list(self.sums.values()))).T
        return _estimate(value[per > 0] / per[per > 0], len(self.sums))


@dataclass
class PValues:
    """The p-values of each simulated configuration or pair, which all count the same however many they are."""

    samples: list[tuple[int, Floats]] = field(default_factory=list)

    def add(self, model: int, p_values: Floats) -> None:
        self.samples.append((model, np.sort(p_values)))

    @property
    def models(self) -> int:
        return len({model for model, _ in self.samples})

    def rates(self, levels: Floats, weights: Floats) -> Floats:
        """For each resample, the share that is significant at each level; NaN for a resample with no sample."""
        shares, counts = np.zeros((weights.shape[1], len(levels))), np.zeros(weights.shape[1])
        for model, p_values in self.samples:
            shares[model] += np.searchsorted(p_values, levels, side="right") / len(p_values)
            counts[model] += 1
        total = weights @ counts
        return weights @ shares / np.where(total > 0, total, np.nan)[:, None]

    def significant(self, weights: Floats) -> Estimate | None:
        return _estimate(self.rates(np.array([ALPHA]), weights)[:, 0], self.models) if self.samples else None


def power_at_true_level(null: PValues, pairs: PValues, weights: Floats) -> Estimate | None:
    """Power at the cut-off that 5% of the null p-values pass. Ties at the cut-off count in proportion."""
    if not null.samples or not pairs.samples:
        return None
    pooled = np.concatenate([p_values for _, p_values in null.samples])
    cuts = np.minimum(np.quantile(pooled, np.linspace(0, 0.25, 101), method="inverted_cdf"), 1.0)
    levels = np.unique(np.concatenate((cuts, np.nextafter(cuts, -1), [-1.0, 1.0])))
    curves = zip(null.rates(levels, weights), pairs.rates(levels, weights), strict=True)
    return _estimate(np.array([np.interp(ALPHA, false, true) for false, true in curves]), pairs.models)


def _estimate(values: Floats, models: int) -> Estimate:
    resampled = values[1:][~np.isnan(values[1:])]
    if models < MIN_MODELS:
        return Estimate(float(values[0]), None)
    low, high = np.quantile(resampled, [ALPHA / 2, 1 - ALPHA / 2]).tolist()
    return Estimate(float(values[0]), (low, high))


@dataclass
class BreakageTally:
    found: Ratio = field(default_factory=Ratio)
    no_worse: Ratio = field(default_factory=Ratio)
    size: Ratio = field(default_factory=Ratio)

    def estimates(self, weights: Floats) -> dict[str, Estimate | None]:
        """The fields of a row."""
        ratios = {"breakage_power": self.found, "breakage_no_worse": self.no_worse, "breakage_ratio": self.size}
        return {name: ratio.estimate(weights) for name, ratio in ratios.items()}


@dataclass
class Tally:
    """All that was simulated for one method, budget and test."""

    tasks: Ratio = field(default_factory=Ratio)
    error: Ratio = field(default_factory=Ratio)
    difference: Ratio = field(default_factory=Ratio)
    wrong_signs: Ratio = field(default_factory=Ratio)
    false_no_worse: Ratio = field(default_factory=Ratio)
    breakage: BreakageTally = field(default_factory=BreakageTally)
    null: PValues = field(default_factory=PValues)
    pairs: PValues = field(default_factory=PValues)  # infinite where the difference has the wrong sign
