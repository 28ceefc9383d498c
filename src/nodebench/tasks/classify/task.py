"""The classify task."""

import numpy as np
from scipy.special import expit

from nodebench.errors import NodebenchError
from nodebench.graph import Dataset
from nodebench.methods import Fitted
from nodebench.tables import Columns, id_columns
from nodebench.tasks.classify.logistic import Classifier, fit_classifier
from nodebench.tasks.classify.protocol import Classify
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.task import Arrays, Design, Query, Served, Task


class ClassifyTask(Task):
    name = "classify"
    protocol = Classify
    asks = ("vectors",)
    question = "label"
    splits_cap = "classify_splits"

    title = "Node classification"
    explanation = "How well does logistic regression read the labels from a method's vectors?"
    cases = "nodes"
    metric_titles = {"micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}

    def protocols(self, dataset: Dataset, design: Design) -> list[Protocol]:
        return [
            Classify(train_share=share, repeats=design.splits, paper=design.paper, max_nodes=design.sample)
            for share in design.train_shares
        ]

    def refit(self, dataset: Dataset, fitted: Fitted) -> Arrays:
        if dataset.labels is None or fitted.vectors is None:
            return {}
        known = dataset.labels.labelled
        return vars(fit_classifier(fitted.vectors[known], dataset.labels.members[known].toarray() > 0))

    def answer(self, served: Served, query: Query) -> Columns:
        """The likeliest label; where nodes have several, also the others that are more likely than not."""
        vectors, labels = served.fitted.vectors, served.dataset.labels
        if not served.learnt or vectors is None or labels is None:
            raise NodebenchError("This model cannot label nodes. Ask the dataset's classify model.")
        chances = expit(Classifier(**served.learnt).scores(vectors[query.nodes]))
        order = np.argsort(-chances, axis=1, kind="stable")
        chances = np.take_along_axis(chances, order, axis=1)
        multi_label = labels.members.nnz > len(labels.labelled)
        likely = (chances >= 0.5) & (multi_label and not query.top)
        rows, ranks = np.nonzero((np.arange(order.shape[1]) < (query.top or 1)) | likely)
        names = np.array(labels.names, dtype=object)[order[rows, ranks]]
        found = {"rank": ranks + 1, "label": names, "score": chances[rows, ranks]}
        return id_columns(served.dataset.graph, query.nodes[rows]) | found

    def protocol_title(self, protocol_name: str) -> str:
        return f"{self.training_share(protocol_name):g}% training"

    def training_share(self, protocol_name: str) -> float:
        return float(protocol_name.removeprefix("train-"))


TASK = ClassifyTask()
