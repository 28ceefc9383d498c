"""Numbers on one scale, and wide matrices as a few factors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from nodebench.graph import compact, scaled
from nodebench.kernels.linalg.eigen import singular
from nodebench.kernels.linalg.products import product
from nodebench.methods.contract import Rows

FACTOR_VARIANCE = 16
"""A block of factors weighs as much as this many plain columns."""

LINEAR_SPREADS = 3
"""Numbers stay nearly linear within this many spreads of the median, and grow logarithmically beyond."""


@dataclass(frozen=True)
class Scaled:
    """Columns of mean 0 and variance 1, with long tails drawn in. A gap is 0, and is marked in a column of its own."""

    centres: np.ndarray
    spreads: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    with_gaps: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        known = np.isfinite(values)
        values = np.where(known, values, np.where(known.any(axis=0), np.nan, 0)).astype(np.float64)
        centres = np.nanmedian(values, axis=0)
        distances = np.abs(values - centres)
        # Values at the median are left out, so that a column of mostly zeros has a spread too.
        distances[distances == 0] = np.nan
        distances[0, np.isnan(distances).all(axis=0)] = 1
        spreads = LINEAR_SPREADS * np.nanmedian(distances, axis=0)
        tamed = np.arcsinh((values - centres) / spreads)
        deviations = np.nanstd(tamed, axis=0)
        deviations[deviations == 0] = np.inf
        with_gaps = np.flatnonzero(known.any(axis=0) & ~known.all(axis=0))
        return cls(centres, spreads, np.nanmean(tamed, axis=0), deviations, with_gaps)

    @property
    def origins(self) -> np.ndarray:
        """The input column behind each output column."""
        return np.concatenate([np.arange(len(self.centres)), self.with_gaps])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        gaps = ~np.isfinite(values)
        tamed = np.arcsinh((np.where(gaps, self.centres, values) - self.centres) / self.spreads)
        scaled = np.where(gaps, 0, (tamed - self.means) / self.deviations)
        return np.hstack([scaled, gaps[:, self.with_gaps]], dtype=np.float32)


@dataclass(frozen=True)
class Factors:
    """The leading singular directions, centred. A row of zeros stays zero."""

    loadings: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, matrix: Rows, count: int) -> Self:
        loadings = _leading_directions(matrix, count)
        factors = matrix @ loadings
        filled = factors[factors.any(axis=1)]
        if not len(filled):
            return cls(loadings, np.zeros(loadings.shape[1], dtype=np.float32))
        variance = max(float(filled.var(axis=0).sum()), 1e-6)
        scale = np.float32(np.sqrt(min(FACTOR_VARIANCE, loadings.shape[1]) / variance))
        return cls(loadings * scale, filled.mean(axis=0) * scale)

    def __call__(self, matrix: Rows) -> np.ndarray:
        factors = matrix @ self.loadings
        return factors - self.offsets * factors.any(axis=1, keepdims=True)


def _leading_directions(matrix: Rows, count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    if isinstance(matrix, np.ndarray):
        centred = matrix - matrix.mean(axis=0)
        return singular(lambda table: centred.T @ (centred @ table), matrix.shape[1], count, 4, rng)[1]
    turned = compact(matrix.T)
    return singular(lambda table: product(turned, product(matrix, table)), matrix.shape[1], count, 4, rng)[1]


@dataclass(frozen=True)
class Counts:
    """TF-IDF rows of length 1, as factors."""

    rarities: np.ndarray
    factors: Factors

    @classmethod
    def fit(cls, counts: sparse.csr_array, factors: int) -> Self:
        holders = np.bincount(counts.indices[counts.data > 0], minlength=counts.shape[1])
        rarities = (1 + np.log((1 + counts.shape[0]) / (1 + holders))).astype(np.float32)
        return cls(rarities, Factors.fit(_weighted(counts, rarities), factors))

    def __call__(self, counts: sparse.csr_array) -> np.ndarray:
        return self.factors(_weighted(counts, self.rarities))


def _weighted(counts: sparse.csr_array, rarities: np.ndarray) -> sparse.csr_array:
    weighted = compact(counts.copy())
    weighted.data = np.log1p(np.nan_to_num(weighted.data).clip(0)) * rarities[weighted.indices]
    return unit_sparse_rows(weighted)


def unit_sparse_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return compact(scaled(matrix, 1 / np.where(lengths > 0, lengths, 1), None))
