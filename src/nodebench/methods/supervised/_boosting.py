"""The last level of `stack`: boosted trees that correct the weighed opinions.

A row is a node with one candidate label. All labels share the trees, so their cost does not grow with the number
of labels, and a rare label gains from what the common ones teach.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from nodebench.methods.combined._trees import Trees
from nodebench.methods.supervised._supervised import Chances, Examples, HeldOut, in_blocks
from nodebench.methods.supervised._trees import LEAST_EXAMPLES, MANY_ROWS, boosted, change

CANDIDATES = 12
MANY_NODES, FEW_CANDIDATES = 100_000, 3
"""Above this many nodes with one label each, only the likeliest few labels are corrected."""

LEAST_CHANCE = 0.003
"""A label that is less likely than this is left as it is."""

MAX_EXAMPLES = 100_000


@dataclass(frozen=True)
class Booster:
    chances: np.ndarray
    opinions: Sequence[np.ndarray]
    traits: np.ndarray
    """What is known of each node, whatever the label."""

    examples: Examples

    @property
    def _candidates(self) -> int:
        return FEW_CANDIDATES if self.examples.exclusive and len(self.chances) > MANY_NODES else CANDIDATES

    def _rows(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's place in `nodes`, its label, and its inputs. The first input is the log-odds so far."""
        chances = self.chances[nodes]
        if self.examples.binary:
            places, labels = np.arange(len(nodes)), np.ones(len(nodes), dtype=np.intp)
        else:
            likeliest = np.argsort(-chances, axis=1, kind="stable")[:, : self._candidates]
            places, ranks = np.nonzero(np.take_along_axis(chances, likeliest, axis=1) > LEAST_CHANCE)
            labels = likeliest[places, ranks]
        log_odds = special.logit(chances[places, labels].clip(1e-6, 1 - 1e-6))
        columns = [log_odds, labels, self.examples.shares[labels], chances.max(axis=1)[places]]
        columns += [scores[nodes[places], labels] for scores in self.opinions]
        return places, labels, np.hstack([np.array(columns, np.float32).T, self.traits[nodes[places]]])

    def corrected(self, rounds: int, learning_rate: float, leaves: int, seed: int) -> Chances:
        nodes, settings = (
            self.examples.nodes,
            {"learning_rate": learning_rate, "num_leaves": leaves, "seed": seed},
        )
        trained = self._trained(rounds, settings) if len(nodes) >= LEAST_EXAMPLES and rounds else []
        if not trained:
            return Chances(self.chances, HeldOut(nodes, self.chances[nodes]))
        models = [model for model, _ in trained]
        table = np.vstack([self._answers(block, models) for block in in_blocks(len(self.chances))])
        unseen = [self._answers(held, [model]) for model, held in trained]
        return Chances(table, HeldOut(np.concatenate([held for _, held in trained]), np.vstack(unseen)))

    def _answers(self, nodes: np.ndarray, models: list[Trees]) -> np.ndarray:
        chances, (places, labels, rows) = self.chances[nodes], self._rows(nodes)
        chances[places, labels] = special.expit(rows[:, 0] + change(models, rows))
        if self.examples.binary:
            chances[:, 0] = 1 - chances[:, 1]
        return chances / chances.sum(axis=1, keepdims=True) if self.examples.exclusive else chances

    def _trained(self, rounds: int, chosen: dict[str, Any]) -> list[tuple[Trees, np.ndarray]]:
        """Each model, with the nodes that it did not learn from. With many rows there is one, else four."""
        used = self.examples.sample(MAX_EXAMPLES)
        places, labels, rows = self._rows(self.examples.nodes[used])
        if len(rows) < LEAST_EXAMPLES:
            return []
        parts = self.examples.parts(4) if len(rows) <= MANY_ROWS else self.examples.folds[:1]
        truth, held = self.examples.truth[used[places], labels], [part[used[places]] for part in parts]
        settings = chosen | {"extra_trees": True, "feature_fraction": 0.3, "lambda_l2": 10}
        models = boosted(rows, truth, rows[:, 0], held, rounds, **settings)
        return [
            (model, self.examples.nodes[used[part[used]]]) for model, part in zip(models, parts, strict=True)
        ]


def strengths(values: np.ndarray, examples: Examples) -> np.ndarray:
    """How much each column correlates with the labels."""
    step = -(-len(examples) // MAX_EXAMPLES)
    rows, targets = values[examples.nodes[::step]], (examples.truth - examples.shares)[::step]
    rows -= rows.mean(axis=0)
    return np.square(rows.T @ targets).sum(axis=1) / (rows.var(axis=0) + 1e-9)


def telling_columns(values: np.ndarray, examples: Examples, count: int) -> np.ndarray:
    """The `count` strongest columns."""
    if values.shape[1] <= count:
        return values
    return values[:, np.sort(np.argsort(-strengths(values, examples), kind="stable")[:count])]
