"""A toy task: which nodes lie on a triangle? A method answers through the nearest other node's vector."""

import numpy as np
import pandas as pd

from nodebench.tables import id_columns
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.task import Task


def on_triangle(graph):
    return (graph.simple @ graph.simple).multiply(graph.simple).sum(axis=1) > 0


def guesses(vectors, known, truth):
    distances = np.linalg.norm(vectors[:, None] - vectors[known], axis=2)
    return truth[distances.argmin(axis=1)]


class Triangles(Protocol):
    task = "triangles"
    metrics = ("agreement",)
    unit = "node"

    @property
    def name(self):
        return "thirds"

    def evaluate(self, dataset, fitted):
        truth, nodes = on_triangle(dataset.graph), np.arange(dataset.graph.node_count)
        known, asked = nodes[nodes % 3 == 0], nodes[nodes % 3 > 0]
        right = guesses(fitted.vectors, known, truth[known])[asked] == truth[asked]
        part = np.where(asked % 3 == 1, "validation", "test")
        return pd.DataFrame(
            {"part": part, "repeat": 0, "node": asked, "weight": 1.0, "agreement": 1.0 * right}
        )


class TrianglesTask(Task):
    name = "triangles"
    protocol = Triangles
    asks = ("vectors",)
    question = "on_triangle"

    title = "Nodes on triangles"
    explanation = "Do like vectors agree on triangles?"
    cases = "nodes"

    def protocols(self, dataset, design):
        return [Triangles()]

    def refit(self, dataset, fitted):
        return {"on_triangle": on_triangle(dataset.graph)}

    def answer(self, served, query):
        found = {
            "rank": np.ones(len(query.nodes), int),
            "on_triangle": served.learnt["on_triangle"][query.nodes],
        }
        return id_columns(served.dataset.graph, query.nodes) | found


TASK = TrianglesTask()
