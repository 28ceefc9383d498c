"""Studies for report tests: the real protocols on made-up vectors, whose quality each test can set."""

import io
import json
import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from html import unescape
from math import inf

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from nodebench.digests import digest
from nodebench.graph import Dataset, Graph, Labels, compact
from nodebench.methods import Embedding
from nodebench.methods.ranking import top_neighbors
from nodebench.study.judge.results import Contest, Outcome, Status, Study, TrialResult
from nodebench.tasks.classify.protocol import Classify
from nodebench.tasks.links.protocol import Links
from nodebench.tasks.similarity.protocol import Similarity

HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    "<!--<script>",
    "constructor",
    r"\input{x} 5% & _",
]
PLAIN = ["biology", "physics", "computing", "economics", "history"]
CLUB = 30
SIMILARITY = Similarity()


@cache
def clubs(hostile=False, seed=1):
    """Five communities, labelled. Node i is in club i // CLUB."""
    names = HOSTILE if hostile else PLAIN
    edges = nx.planted_partition_graph(len(names), CLUB, 0.25, 0.01, seed=seed)
    club = np.arange(len(edges)) // CLUB
    ids = np.array([f"{names[club[node]]} {node}" for node in edges], dtype=object)
    graph = Graph(compact(nx.to_scipy_sparse_array(edges)), ids, directed=False)
    members = compact(sparse.csr_array(np.eye(len(names))[club]))
    return Dataset(graph, Labels(members, tuple(names)))


class Builder:
    def __init__(self, dataset):
        self.dataset, self.vectors = dataset, {}
        self.entries = defaultdict(lambda: defaultdict(list))

    def add(self, label, family, noise, protocol=SIMILARITY, *, seconds=1.0, curves=None, **params):
        """A finished trial. A list of `noise` gives a method with iterations; less noise scores better."""
        graph, fit_key = self.dataset.graph, digest(label, params)
        rng = np.random.default_rng(int(fit_key, 16))
        tables, examples = [], []
        for step, level in enumerate(np.atleast_1d(noise), 1):
            signal = np.eye(8)[np.arange(graph.node_count) // CLUB]
            fitted = Embedding(signal + level * rng.normal(size=signal.shape))
            self.vectors[fit_key] = fitted.vectors
            tables.append(protocol.evaluate(self.dataset, fitted).assign(step=step))
            nodes = np.arange(0, graph.node_count, CLUB)
            neighbors, scores = top_neighbors(fitted, graph, nodes, 5)
            found = {"neighbor": neighbors.ravel(), "score": scores.ravel(), "step": step}
            examples.append(pd.DataFrame({"node": nodes.repeat(5), "rank": np.tile(range(1, 6), 5), **found}))
        times = tuple(seconds * step / 2 for step in range(1, len(tables) + 1))
        outcome = Outcome(Status.FINISHED, "", pd.concat(tables), times, times, 20 * seconds, curves or {})
        if protocol.task != "classify":
            outcome = replace(outcome, details={"examples": pd.concat(examples)})
        stepped = {"iterations": len(tables)} if len(tables) > 1 else {}
        self._keep(label, family, protocol, params | stepped, outcome, fit_key)

    def lose(self, label, status, message, protocol=SIMILARITY, *, curves=None, **params):
        self._keep(label, "embedding", protocol, params, Outcome(status, message, curves=curves or {}), "")

    def _keep(self, label, family, protocol, params, outcome, fit_key):
        key, steps = (
            digest(label, params, protocol.model_dump()),
            "iterations" if "iterations" in params else None,
        )
        trial = TrialResult(
            key, key, label.split(" (")[0], family, params, steps, 0, False, protocol, fit_key, outcome
        )
        self.entries[protocol.task, protocol.name, protocol.metrics[0]][label].append(trial)

    def study(self, name="clubs", **fields):
        contests = [Contest(*heading, dict(entries)) for heading, entries in self.entries.items()]
        return Study(name, self.dataset, "sample", contests, vectors=self.vectors.get, **fields)


def duel(name="clubs", dataset=None, **noises):
    """A similarity study with one trial per method."""
    builder = Builder(dataset or clubs())
    for label, noise in noises.items():
        builder.add(label, "embedding", noise)
    return builder.study(name)


@cache
def everything(hostile=False):
    """A study with data for every section."""
    builder = Builder(clubs(hostile))
    builder.add("simrank", "measure", [0.7, 0.25, 0.6], seconds=0.2)
    for dim, noise in {64: 0.6, 128: 0.1, 256: 0.5}.items():
        builder.add("netmf", "embedding", noise, seconds=dim / 64, dim=dim)
    builder.lose("netmf", Status.OVER_MEMORY, "It needs 9 GB.", dim=512)
    builder.add(HOSTILE[0] if hostile else "line", "embedding", 0.8, seconds=9)
    builder.lose(
        HOSTILE[1] if hostile else "atp", Status.FAILED, f"{HOSTILE[0]} broke\n\nTraceback: at line 3"
    )
    for protocol in (SIMILARITY, Links(part="validation"), Links()):
        builder.add("degree", "baseline", 9, protocol, seconds=0.01)
        builder.add("ra", "index", 0.4, protocol, seconds=0.02)

    adam = {"optimizer": "adam", "rate": 0.001}
    sgd = {"optimizer": "sgd", "similarity": "mlnp"}
    for share in (0.3, 0.8, 0.9):
        protocol = Classify(train_share=share, repeats=2, paper=True)
        builder.add("sdne", "autoencoder", 0.9, protocol, **adam)
        builder.add(
            "mtgae", "autoencoder", 0.2, protocol, curves=losses(90, 20, 9), similarity="mlnp", **adam
        )
        builder.add(
            "mtgae (cn)", "autoencoder", 0.9, protocol, curves=losses(80, 30, 8), similarity="cn", **adam
        )
        builder.add("mtgae (slow)", "autoencoder", 1, protocol, curves=losses(90, 80, 70), rate=0.001, **sgd)
        builder.add("mtgae (fast)", "autoencoder", 1, protocol, curves=losses(90, 50, 30), rate=0.01, **sgd)
        builder.lose(
            "mtgae (fast)", Status.DIVERGED, "It blew up.", protocol, curves=losses(90, 5, inf), rate=1, **sgd
        )
    name = HOSTILE[0] if hostile else "clubs"
    summary = {"direction_from": "default", "cleaned": {"repeated_edges": 7, "loops": 0}, "notes": [name]}
    study = builder.study(name, experiment_id="7", summary=summary, notes=("The suite leaves out jacsim.",))
    return replace(study, contests=[replace(each, paper=each.task == "classify") for each in study.contests])


def losses(*values):
    return {"loss": values, "reconstruction": [value / 2 for value in values]}


def text_of(html):
    return " ".join(unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", html)).split())


def downloads(html, title):
    """The CSV and LaTeX of each table with this title."""
    found = re.findall(rf"(?s)<summary><h3>{re.escape(title)}</h3>.*?application/json\">(.*?)</script>", html)
    return [json.loads(each) for each in found]


def table(html, title, index=0):
    """A table as its CSV download has it, indexed by the first column."""
    return pd.read_csv(io.StringIO(downloads(html, title)[index]["csv"]), index_col=0)


def chart_points(html, title):
    """The data of each chart in the first figure with this title."""
    figure = re.search(rf"(?s)<figure>\s*<h3>{re.escape(title)}</h3>.*?</figure>", html)[0]
    data = [json.loads(spec)["data"] for spec in re.findall(r'application/json">(.*?)</script>', figure)]
    return [pd.DataFrame((each[0] if isinstance(each, list) else each)["values"]) for each in data]
