"""Each feature through the command line, Python, Airflow and the served model, on a small and a large generated input.

The studies have few methods, so that the times show what surrounds them. The first size also compiles the kernels.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import nodebench
from benchmarks.harness import print_table, scratch_home, timed
from benchmarks.interfaces import NODEBENCH, free_port, seconds
from benchmarks.large import write_graph
from benchmarks.latency import served

REQUESTS = 20
METHODS = "random,majority,degree,recent,ra,rp3beta,labelprop,linear"
READINGS = {
    "people": {"labels": "labels.csv", "features": "nodes.csv"},
    "shop": {"bipartite": True},
}
FLAGS = {"people": "--labels labels.csv --features nodes.csv", "shop": "--bipartite"}


def write_files(edges: int) -> None:
    """People with dated links, attributes and some labels; and the same rows read as users and items."""
    nodes, rng = edges // 10, np.random.default_rng(1)
    write_graph(Path(), nodes, edges)
    links = pd.read_csv("edges.csv")
    links["time"] = pd.to_datetime(1.7e9 + rng.integers(10**7, size=edges), unit="s")
    links.to_csv("people.csv", index=False)
    links.set_axis(["user", "item", "time"], axis=1).to_csv("shop.csv", index=False)
    links[["source", "target"]][::10].to_csv("pairs.csv", index=False)
    traits = {"age": rng.integers(18, 80, nodes), "city": rng.choice(["Oslo", "Lima", "Pune"], nodes)}
    pd.DataFrame(traits).to_csv("nodes.csv", index_label="node")


def command(line: str) -> float:
    return seconds(Path(), *NODEBENCH, *line.split())


def questions() -> Iterator[list[object]]:
    people, flags = READINGS["people"], FLAGS["people"]
    asked: dict[str, Callable[[], object]] = {
        f"inspect people.csv {flags}": lambda: nodebench.inspect("people.csv", **people),
        "similar people.csv --method ra": lambda: nodebench.similar("people.csv", "ra"),
        "similar shop.csv --bipartite --method rp3beta --new-links --side source": lambda: nodebench.similar(
            "shop.csv", "rp3beta", new_links=True, side="source", bipartite=True
        ),
        "score people.csv --method ra --pairs pairs.csv": lambda: nodebench.score(
            "people.csv", "ra", "pairs.csv"
        ),
        f"classify people.csv {flags}": lambda: nodebench.classify("people.csv", **people),
        "embed people.csv --method netmf --param window=1 --out vectors.parquet": lambda: nodebench.embed(
            "people.csv", "netmf", params={"window": 1}, out="vectors.parquet"
        ),
    }
    for line, in_python in asked.items():
        yield [f"`{line}`", command(line), timed(in_python)[0], ""]


def studies() -> Iterator[list[object]]:
    """Each interface has its own name for the dataset, and so runs every trial."""
    for name, reading in READINGS.items():
        options = f"{name}.csv {FLAGS[name]} --methods {METHODS}"

        def in_python(name: str = name, reading: dict = reading) -> object:
            return nodebench.run(f"{name}.csv", name=f"{name}-python", methods=METHODS.split(","), **reading)

        for remark in ("", ", again"):
            by_command, by_python = command(f"run {options} --name {name}"), timed(in_python)[0]
            yield [
                f"a study of {name}{remark}",
                by_command,
                by_python,
                command(f"backfill {options} --name {name}-dag"),
            ]


def housekeeping() -> Iterator[list[object]]:
    yield ["`report people`", command("report people"), timed(lambda: nodebench.studies("people"))[0], ""]
    for line in (
        "export shop-links --out lists",
        "export people-classify --out labels",
        "remove shop-dag --yes",
        "gc --yes",
    ):
        yield [f"`{line}`", command(line), "", ""]


def requests() -> Iterator[list[object]]:
    newcomer = {"node": ["new"], "neighbors": [["1", "2", "3"]]}
    asked = {
        "people-similarity": {"a known node": {"node": ["5"]}, "a new node": newcomer},
        "people-classify": {"a known node": {"node": ["5"]}, "a new node": newcomer | {"age": [40]}},
        "shop-links": {
            "a known user": {"node": ["5"], "side": ["source"]},
            "1,000 users": {"node": list(map(str, range(1000))), "side": ["source"] * 1000},
            "a new user": newcomer,
            "a pair": {"source": ["5"], "target": ["7"]},
        },
    }
    for name, cases in asked.items():
        loading, model = timed(lambda name=name: nodebench.load_model(name))
        command(f"export {name} --model --out {name}")
        yield [name, "loading", 1000 * loading, ""]
        with served(Path(name).absolute()) as server:
            for case, inputs in cases.items():
                frame = pd.DataFrame(inputs)
                direct, _ = timed(lambda model=model, frame=frame: model.predict(frame), REQUESTS)
                over_http = min(server.send(inputs) for _ in range(REQUESTS))
                yield [name, case, 1000 * direct, 1000 * over_http]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, nargs="+", default=[10_000, 1_000_000])
    for edges in parser.parse_args().edges:
        with scratch_home() as home, chdir(home):
            os.environ.update(NODEBENCH_AIRFLOW_PORT=free_port(), NODEBENCH_MLFLOW_PORT=free_port())
            write_files(edges)
            header = [f"{edges:,} edges", "command, s", "Python, s", "Airflow, s"]
            print_table(header, questions())
            try:
                command("up")
                print_table(header, studies())
            finally:
                command("down")
            print_table(["model", "request", "Python, ms", "HTTP, ms"], requests())
            print_table(header, housekeeping())


if __name__ == "__main__":
    main()
