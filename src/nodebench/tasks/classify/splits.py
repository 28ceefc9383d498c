"""Which labelled nodes are learnt from, validated on and tested on. No draw depends on a method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nodebench.graph import Labels, NodeSplit
from nodebench.tasks.sampling import generator, places, sample, strata

FOLDS = 5
ENOUGH_TESTED = 500
"""With fewer test nodes than this, a second test fold is set aside."""


@dataclass(frozen=True, eq=False)
class Round:
    """One training, and the nodes that are then asked about, by part."""

    number: int
    train: np.ndarray
    asked: dict[str, np.ndarray]


def _spread_out(labels: Labels, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An order in which each label's members lie evenly, so that any stretch of it is stratified."""
    members = labels.members[nodes]
    groups = strata(members)
    place, size = places(groups, rng)
    return nodes[np.argsort((place + rng.random(members.shape[1])[groups]) / size, kind="stable")]


def published(labels: Labels, share: float, repeats: int, limit: int | None) -> list[Round]:
    """As the papers do: independent draws, with no validation."""
    nodes, rounds = sample(labels.labelled, limit, generator("classify", "sample")), []
    for repeat in range(repeats):
        rng = generator("classify", repeat)
        train, test = np.split(_spread_out(labels, nodes, rng), [round(share * len(nodes))])
        rounds.append(Round(repeat, train, {"test": rng.permutation(test)}))
    return rounds


def folds_to_test(labelled: int, share: float) -> int:
    return 2 if (1 - share) * labelled < ENOUGH_TESTED and share >= 0.75 else 1


def drawn(labels: Labels, share: float, repeats: int, limit: int | None, folds: int) -> list[Round]:
    """The test nodes are set aside once. Validation folds are then drawn among the rest."""
    rng = generator("classify", "test")
    order = _spread_out(labels, labels.labelled, rng)
    size = len(order) - round(share * len(order))
    tests = []
    for fold in range(folds):
        span = slice(fold * size, (fold + 1) * size)
        tests.append(
            Round(fold, np.sort(np.delete(order, span)), {"test": rng.permutation(order[span])[:limit]})
        )
    rest = np.sort(order[folds * size :])
    return [*(_validation(labels, rest, repeat, limit) for repeat in range(repeats)), *tests]


def _validation(labels: Labels, nodes: np.ndarray, repeat: int, limit: int | None) -> Round:
    """Consecutive repeats are the folds of one shuffle, and so validate on different nodes."""
    folds = min(FOLDS, len(nodes))
    shuffle, fold = divmod(repeat, folds)
    rng = generator("classify", "validation", shuffle)
    held = np.array_split(_spread_out(labels, nodes, rng), folds)[fold]
    return Round(repeat, np.setdiff1d(nodes, held), {"validation": sample(held, limit, rng)})


def labelled_parts(labels: Labels, split: NodeSplit) -> list[np.ndarray]:
    has_label = np.diff(labels.members.indptr) > 0
    return [nodes[has_label[nodes]] for nodes in (split.train, split.validation, split.test)]


def given(labels: Labels, splits: Sequence[NodeSplit]) -> list[Round]:
    """A split without validation nodes lends a fold of its training nodes, and is tested after training on all."""
    parts, rounds = [labelled_parts(labels, split) for split in splits], []
    all_validate = all(len(validation) for _, validation, _ in parts)
    for number, (train, validation, test) in enumerate(parts):
        tested = {"test": generator("classify", "given", number).permutation(test)}
        if all_validate:
            rounds.append(Round(number, train, {"validation": validation} | tested))
        elif len(validation):
            rounds += [Round(number, train, {"validation": validation}), Round(number, train, tested)]
        else:
            rounds += [_validation(labels, train, number, None), Round(number, train, tested)]
    return rounds


def overlap(tests: Sequence[np.ndarray]) -> float:
    """The share of one split's test nodes that another split tests too, on average. It stays below 1."""
    times = np.bincount(np.concatenate(tests))
    shared, most = int(times @ (times - 1)), int(times.sum()) * (len(tests) - 1)
    return min(round(shared / most, 3), 0.9) if most else 0.0
