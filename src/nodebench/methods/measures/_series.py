"""Measures that are a sum of `c[j, m] (Q^T)^j Q^m`, and the choice between that sum and the dense form."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels.measures.panels import Walk, walk_of
from nodebench.methods.contract import Fitted, Rows
from nodebench.methods.measures._dense import CELL_COST, Triangle, dense_memory, triangle_bytes
from nodebench.methods.measures._measure import IteratedMeasure, averaging
from nodebench.methods.measures._queries import NODE_COST, PanelQueries, panel_memory, step_seconds
from nodebench.methods.measures._workspace import Workspace
from nodebench.resources import GB, memory_limit

# Costs count what one edge costs one query in a product. These are measured on x86-64.
_ADDEND_COST = 2
# The dense form is only ever a few times faster, which is not worth more memory than this.
_DENSE_CEILING = 4 * GB


class Series(PanelQueries):
    """Walks out from the queries, then back by Horner's rule."""

    def __init__(self, forward: Walk, backward: Walk, coefficients: np.ndarray) -> None:
        super().__init__(len(forward.nodes), len(coefficients) + 2)
        self.forward, self.backward = forward, backward
        self.terms = []
        for row in coefficients[::-1]:
            used = np.flatnonzero(row)
            first, last = (used[0], used[-1] + 1) if len(used) else (0, 1)
            self.terms.append((int(first), row[first:last].astype(np.float32)))

    def solve(self, space: Workspace) -> int:
        total, spare = self.depth - 2, self.depth - 1
        for length in range(1, total):
            space.step(self.forward, length - 1, length)
        (first, factors), *later = self.terms
        space.scale(first, factors[0], total)
        for first, factors in later:
            space.step(self.backward, total, spare, first, factors)
            total, spare = spare, total
        return total


class SeriesMeasure(IteratedMeasure):
    two_sided: ClassVar[bool]
    """Whether the dense form multiplies from both sides at once."""

    @abstractmethod
    def coefficients(self, iterations: int) -> np.ndarray:
        """c[j, m] for j and m up to `iterations`. The last row has one entry."""

    @abstractmethod
    def dense_degrees(self, ins: sparse.csr_array) -> np.ndarray:
        """The degrees for `Triangle`."""

    @abstractmethod
    def dense_steps(self, ins: sparse.csr_array) -> Iterator[Triangle]:
        """The scores after each iteration."""

    def fit(self, graph: Graph, seed: int) -> Fitted:
        return Cheapest(Forms(self, graph), self.iterations)

    def fit_steps(self, graph: Graph, seed: int) -> Iterator[Fitted]:
        forms = Forms(self, graph)
        return (Cheapest(forms, step) for step in range(1, self.iterations + 1))

    def memory(self, graph: Graph) -> int:
        return Forms(self, graph).memory()

    def row_seconds(self, graph: Graph) -> float:
        ins, _ = self.link_counts(graph)
        return super().row_seconds(graph) / 4 + 2 * self.iterations * step_seconds(ins)


class Forms:
    """Both forms of one fit. Neither computes anything until it is asked."""

    def __init__(self, measure: SeriesMeasure, graph: Graph) -> None:
        self.measure, self.outs = measure, measure.view(graph).adjacency
        self.ins = compact(self.outs.T)
        self.degrees = measure.dense_degrees(self.ins)
        self.series_bytes = panel_memory(graph, measure.iterations + 3)
        self.dense_bytes = dense_memory(self.degrees, two_sided=measure.two_sided)
        self.dense_step = 0
        self._dense_steps = measure.dense_steps(self.ins)
        self._series: tuple[int, Series] | None = None

    def memory(self) -> int:
        return self.series_bytes + self.dense_bytes * self.dense_pays(len(self.degrees), 1)

    def dense_pays(self, queries: int, step: int) -> bool:
        """Whether the dense form fits, and is cheaper for this many queries at this step and each later one."""
        arrays = triangle_bytes(self.degrees, two_sided=self.measure.two_sided)
        if arrays > min(_DENSE_CEILING, memory_limit() // 3):
            return False
        nodes, edges, last = len(self.degrees), self.ins.nnz, self.measure.iterations
        steps = np.arange(step, last + 1)
        addends = _ADDEND_COST * (steps if self.measure.two_sided else steps * steps / 2)
        series = min(queries, nodes) * (2 * steps * (edges + NODE_COST * nodes) + addends * nodes).sum()
        size = int(np.count_nonzero(self.degrees))
        return (last - self.dense_step) * size * (edges + CELL_COST * size) < series

    def dense(self, step: int) -> Triangle:
        self._series = None
        while self.dense_step < step:
            self._triangle = next(self._dense_steps)
            self.dense_step += 1
        return self._triangle

    def series(self, step: int) -> Series:
        if self._series is None or self._series[0] != step:
            self._series = step, Series(*self._walks, self.measure.coefficients(step))
        return self._series[1]

    @cached_property
    def _walks(self) -> tuple[Walk, Walk]:
        backward = averaging(self.ins)
        shares = (1 / np.maximum(np.diff(backward.indptr), 1)).astype(np.float32)
        forward = sparse.csr_array(
            (shares[self.outs.indices], self.outs.indices, self.outs.indptr), backward.shape
        )
        return walk_of(forward, backward), walk_of(backward, forward)


class Cheapest(Fitted):
    """The scores at one step, from the series until enough queries are announced to pay for all pairs."""

    def __init__(self, forms: Forms, step: int) -> None:
        super().__init__(len(forms.degrees))
        self.forms, self.step = forms, step

    @property
    def form(self) -> Fitted:
        return (self.forms.dense if self.forms.dense_step == self.step else self.forms.series)(self.step)

    def expect(self, queries: int) -> None:
        if self.forms.dense_step < self.step and self.forms.dense_pays(queries, self.step):
            self.forms.dense(self.step)

    def batches(self, queries: np.ndarray) -> Iterator[slice]:
        return self.form.batches(queries)

    def rows(self, queries: np.ndarray) -> Rows:
        return self.form.rows(queries)

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        # The scores are symmetric, so a pair is read from the row of its more often named end.
        named = np.bincount(np.concatenate([sources, targets]), minlength=self.node_count)
        swap = named[targets] > named[sources]
        sources, targets = np.where(swap, targets, sources), np.where(swap, sources, targets)
        self.expect(len(np.unique(sources)))
        return self.form.pairs(sources, targets)
