"""Intervals and paired tests that allow for sampled test cases, overlapping splits and varying seeds.

A figure's variance is a sum of three parts, joined in one t distribution by Satterthwaite's rule:

    cases    v (f + (1 - f) / R)                  v: one split's sampling variance; R splits, sharing a part f
    splits   (s^2 - (1 - f) v)+ (1 / R + f / (1 - f))    what varies between splits beyond that, as in Nadeau and Bengio
    seeds    the variance between seeds / their number    where one fit serves every split

The first never falls below f v, so more repeats cannot make a small graph look like a large one. A few
seeds can agree by luck and one shows no spread at all, so a seed's variance is never taken below the protocol's
`seed_allowance`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from nodebench.tasks.protocol import Protocol

ALPHA = 0.05
SMALLEST_STRATUM = 10
"""The members of a smaller one mirror each other too closely to show their own spread."""

Component = tuple[float, float]
"""A variance and its degrees of freedom."""


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Estimate):
    p_value: float
    """Two-sided, before any correction for multiple comparisons."""


@dataclass(frozen=True, eq=False)
class Sample:
    """One entry's test rows: the protocol's table with a `seed` column."""

    rows: pd.DataFrame
    protocol: Protocol
    stochastic: bool

    @cached_property
    def units(self) -> pd.DataFrame:
        """Each split's independent units, averaged over seeds. A unit has a row in each of its strata."""
        return self._means([key for key in ("repeat", self.protocol.unit, self.protocol.stratum) if key])

    @cached_property
    def cases(self) -> int:
        """About how many different queries, hidden edges or nodes were tested."""
        if "cases" not in self.rows:
            return self.rows[self.protocol.unit].nunique()
        per_split = self.rows.groupby(["repeat", "seed"])["cases"].sum().mean()
        return round(per_split / _kept(self.protocol.overlap, self.rows["repeat"].nunique()))

    def by_seed(self, metric: str) -> pd.Series | None:
        """Each seed's figure; None if each split has a seed of its own."""
        figures = self._by_seed_and_split[metric]
        return None if figures.isna().any(axis=None) else figures.mean(axis=1)

    @cached_property
    def _by_seed_and_split(self) -> pd.DataFrame:
        return self._means(["seed", "repeat"]).unstack()

    def _means(self, keys: list[str]) -> pd.DataFrame:
        metrics, weight = list(self.protocol.metrics), self.rows["weight"]
        weighted = self.rows[metrics].astype(float).mul(weight, axis=0).assign(weight=weight)
        sums = weighted.groupby([self.rows[key] for key in keys]).sum()
        return sums[metrics].div(sums["weight"], axis=0).assign(weight=sums["weight"])


def estimate(sample: Sample, metric: str) -> Estimate:
    value, error, freedom = _mean_with_error(sample.units[metric], [sample], metric)
    margin = error * special.stdtrit(freedom, 1 - ALPHA / 2)
    low, value, high = np.clip([value - margin, value, value + margin], 0, 1).tolist()
    return Estimate(value, low, high)


def difference(first: Sample, second: Sample, metric: str) -> Difference:
    """First minus second, paired on the queries or splits that both have."""
    gaps = (first.units[metric] - second.units[metric]).dropna()
    if gaps.empty:
        return Difference(estimate(first, metric).value - estimate(second, metric).value, -1.0, 1.0, 1.0)
    value, error, freedom = _mean_with_error(gaps, [first, second], metric)
    margin = error * special.stdtrit(freedom, 1 - ALPHA / 2)
    low, high = np.clip([value - margin, value + margin], -1, 1).tolist()
    return Difference(value, low, high, float(2 * special.stdtr(freedom, -abs(value) / error)))


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values corrected so that the chance of any false finding among them all is at most their level."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)].tolist()


def _kept(overlap: float, splits: int) -> float:
    """The share of one split's sampling variance that remains in the mean of these splits."""
    return overlap + (1 - overlap) / splits


def _splits(values: pd.Series, sample: Sample) -> tuple[np.ndarray, float, float]:
    """Each split's mean, the sampling variance of one such mean, and its degrees of freedom."""

    def numbered(level: str) -> np.ndarray:
        return pd.factorize(values.index.get_level_values(level))[0]

    def spread_within(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each group's mean, and each row's distance from it with Bessel's correction."""
        size, centres = np.bincount(group), np.bincount(group, shares * scores) / np.bincount(group, shares)
        return centres, (scores - centres[group]) * np.sqrt(size / np.maximum(size - 1, 1))[group]

    split, scores = numbered("repeat"), values.to_numpy()
    weights = sample.units["weight"].reindex(values.index).to_numpy()
    shares = weights / np.bincount(split, weights)[split]
    means, residuals = spread_within(split)
    if sample.protocol.stratum:
        stratum = numbered(sample.protocol.stratum)
        large = np.bincount(stratum)[stratum] >= SMALLEST_STRATUM
        residuals = np.where(large, spread_within(stratum)[1], residuals)

    # A unit's rows in several strata move together.
    units = numbered(sample.protocol.unit) * len(means) + split
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    split, pulls, shares = split[first], np.bincount(unit, shares * residuals), np.bincount(unit, shares)
    if np.bincount(split).min() < 2:
        return means, np.inf, 1.0
    # Where a few queries of rare labels carry most of the weight, they alone inform the variance.
    effective_units = np.mean(np.bincount(split, shares**2) ** 2 / np.bincount(split, shares**4))
    return means, float(np.mean(np.bincount(split, pulls**2))), max(effective_units - 1, 1)


def _seed_figures(samples: list[Sample], metric: str) -> list[tuple[pd.Series | None, int]]:
    """What varies with the seed, and how many fits each such figure has in it.

    Two methods under the same seeds are paired on them, since they may start from the same random weights.
    """
    figures = [sample.by_seed(metric) for sample in samples if sample.stochastic]
    match figures:
        case [pd.Series() as first, pd.Series() as second] if first.index.equals(second.index):
            return [(first - second, 2)]
    return [(by_seed, 1) for by_seed in figures]


def _mean_with_error(values: pd.Series, samples: list[Sample], metric: str) -> tuple[float, float, float]:
    """The mean of the units' values, its standard error, and the degrees of freedom."""
    means, within, freedom = _splits(values, samples[0])
    if np.isinf(within):
        return float(means.mean()), np.inf, freedom

    overlap, allowance, splits = samples[0].protocol.overlap, samples[0].protocol.seed_allowance, len(means)
    of_cases, freedom = within * _kept(overlap, splits), freedom / _kept(overlap, splits)
    components: list[Component] = [(of_cases, freedom)]
    explained = (1 - overlap) * within
    for by_seed, fits in _seed_figures(samples, metric):
        if by_seed is None:
            components.append((allowance * within / splits, np.inf))
            explained += allowance * within
        else:
            seeds, floor = len(by_seed), fits * allowance * of_cases
            components.append((floor / seeds, np.inf))
            if seeds > 1:
                components.append((max(by_seed.var() - floor, 0) / seeds, seeds - 1))
    if splits > 1:
        excess = max(means.var(ddof=1) - explained, 0)
        components.append((excess * (1 / splits + overlap / (1 - overlap)), splits - 1))

    variances, freedoms = np.array(components).T
    if variances.sum() < 1e-20:
        # No spread at all among n cases still leaves room for about 3 in n to differ.
        return float(means.mean()), 1.5 / samples[0].cases, freedom
    shares_of_variance = variances / variances.sum()
    return float(means.mean()), float(np.sqrt(variances.sum())), 1 / np.sum(shares_of_variance**2 / freedoms)
