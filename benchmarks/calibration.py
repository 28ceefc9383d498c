"""How often one method, under different seeds, is called different from itself; and a better one is noticed."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd

from benchmarks.harness import print_table
from nodebench import tasks
from nodebench.datasets import load
from nodebench.graph import Dataset
from nodebench.kernels import threads
from nodebench.methods import Method
from nodebench.methods.registry import create
from nodebench.study.judge.statistics import ALPHA, Sample, difference
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.task import Design

POOL = 30
RIVALS_IN_A_CONTEST = 12
# In links each test fold has a seed of its own.
SEEDS = {"similarity": (1, 3, 10), "links": (1,), "classify": (1, 3)}
GRAPHS = {"similarity": ("europe", "usa"), "links": ("usair",), "classify": ("europe",)}
# The protocols' seed allowances were set on the graphs above with node2vec, and never on these with LINE.
UNSEEN_GRAPHS = {"similarity": ("brazil",), "links": ("ns",), "classify": ("usa",)}


def small_node2vec() -> Method:
    """A short training leaves more to the seed than a full one."""
    return create("node2vec", dim=16, walks=5, length=30, window=5, subsample=0)


def protocols(task: str, dataset: Dataset) -> list[Protocol]:
    """Those that give a study's test figures."""
    (first,) = tasks.find(task).protocols(dataset, Design(splits=1))
    return first.retests() or [first]


def runs(dataset: Dataset, of_splits: Sequence[Protocol], method: Method, count: int) -> list[pd.DataFrame]:
    """The test rows of independent runs. No two fits share a seed."""
    tables: list[list[pd.DataFrame]] = [[] for _ in range(count)]
    for (split, protocol), run in product(enumerate(of_splits), range(count)):
        seed = split * count + run
        table = protocol.evaluate(dataset, method.fit(protocol.training_graph(dataset), seed))
        tables[run].append(table[table["part"] == "test"].assign(seed=seed))
    return [pd.concat(parts, ignore_index=True) for parts in tables]


def sides(pool: list[pd.DataFrame], protocol: Protocol, seeds: int, stochastic: bool) -> list[Sample]:
    """The pool cut into disjoint groups of seeds."""
    groups = (pd.concat(pool[start : start + seeds]) for start in range(0, len(pool) - seeds + 1, seeds))
    return [Sample(rows.reset_index(), protocol, stochastic) for rows in groups]


def false_alarms(pool: list[pd.DataFrame], protocol: Protocol, seeds: int) -> tuple[float, int]:
    """The share of comparisons between disjoint groups of seeds that come out significant, and their number."""
    rng, p_values = np.random.default_rng(0), []
    for _ in range(seeds**2):
        groups = sides([pool[run] for run in rng.permutation(len(pool))], protocol, seeds, True)
        p_values += [difference(*pair, protocol.metrics[0]).p_value for pair in combinations(groups, 2)]
    return float(np.mean(np.array(p_values) < ALPHA)), len(p_values)


def _rows(task: str, graph: str, method: Method) -> Iterator[Sequence[object]]:
    dataset = load(graph).dataset
    of_splits = protocols(task, dataset)
    protocol, rival = (
        of_splits[0],
        create({"similarity": "random", "links": "ra", "classify": "degree"}[task]),
    )
    pool = runs(dataset, of_splits, method, POOL)
    rival_pool = runs(dataset, of_splits, rival, POOL if rival.stochastic else 1)
    for seeds in SEEDS[task]:
        share, count = false_alarms(pool, protocol, seeds)
        theirs = sides(rival_pool, protocol, seeds if rival.stochastic else 1, rival.stochastic)[0]
        gaps = [difference(ours, theirs, protocol.metrics[0]) for ours in sides(pool, protocol, seeds, True)]
        noticed = np.mean([gap.p_value < ALPHA / RIVALS_IN_A_CONTEST for gap in gaps])
        mean_gap = f"{np.mean([gap.value for gap in gaps]):+.3f} on {rival.name}"
        yield method.name, task, graph, seeds, f"{share:.1%} of {count}", mean_gap, f"{noticed:.0%}"


def main() -> None:
    print(
        f"A method against itself, from {POOL} runs; a gap counts as noticed at p < 0.05 / {RIVALS_IN_A_CONTEST}."
    )
    studies = [
        (task, graph, method)
        for method, by_task in ((small_node2vec(), GRAPHS), (create("line", dim=16), UNSEEN_GRAPHS))
        for task, graphs in by_task.items()
        for graph in graphs
    ]
    header = (
        "method",
        "task",
        "graph",
        "seeds",
        "called different from itself",
        "gap",
        "gap noticed",
    )
    with threads.limit(1):
        print_table(header, (row for study in studies for row in _rows(*study)))


if __name__ == "__main__":
    main()
