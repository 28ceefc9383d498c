"""From a fit to calibrated chances and chosen labels. Evaluation and serving both go through here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from nodebench.errors import NodebenchError
from nodebench.graph import Labels
from nodebench.methods import Diverged, Fitted
from nodebench.methods.supervised import Examples, HeldOut
from nodebench.methods.supervised._weighing import as_chances, log_loss
from nodebench.tasks.classify.logistic import Classifier, fit_classifier
from nodebench.tasks.sampling import generator, sample

MAX_EXAMPLES = 50_000
"""The classifier on vectors learns from a sample of this many nodes."""

MAX_CELLS = 500_000
SURE = 25
"""Log-odds stop here, so that a chance of exactly 0 or 1 can still be scaled."""


def gives_chances(fitted: Fitted) -> bool:
    return type(fitted).chances is not Fitted.chances


def log_odds(fitted: Fitted, classifier: Classifier | None, nodes: np.ndarray) -> np.ndarray:
    if classifier is None:
        chances = fitted.chances(nodes).astype(np.float64)
        if not np.isfinite(chances).all():
            raise Diverged("Some chances are not finite.", fitted.curves)
        return special.logit(chances.clip(0, 1))
    return classifier.scores(_vectors(fitted, nodes))


def _vectors(fitted: Fitted, nodes: np.ndarray) -> np.ndarray:
    if fitted.vectors is None:
        raise NodebenchError("Cannot classify: the method gives no vectors.")
    vectors = fitted.vectors[nodes]
    if not np.isfinite(vectors).all():
        raise Diverged("Some vectors are not finite.", fitted.curves)
    return vectors


def classifier_for(fitted: Fitted, labels: Labels, train: np.ndarray) -> Classifier | None:
    """None for a method that learnt the labels itself."""
    if gives_chances(fitted):
        return None
    train = sample(train, MAX_EXAMPLES, generator("classify", "examples"))
    return fit_classifier(_vectors(fitted, train), (labels.members[train] > 0).toarray())


@dataclass(frozen=True)
class Rule:
    """A node gets its likeliest label, and any other whose chance reaches `threshold`."""

    classifier: Classifier | None
    shares: np.ndarray
    """Each label's share of the training nodes."""

    exclusive: bool
    threshold: float
    calibration: tuple[float, float] = (1.0, 0.0)
    """The weights of the method's own log-odds, and of those of `shares`."""

    @classmethod
    def learn(cls, fitted: Fitted, labels: Labels, train: np.ndarray) -> Self:
        """Calibration and threshold are chosen on training nodes that were held out of a fit."""
        examples = Examples.among(labels, sample(train, MAX_EXAMPLES, generator("classify", "examples")))
        shares = (examples.truth.sum(axis=0, dtype=np.float64) + 0.01) / (len(examples) + 0.02)
        classifier = classifier_for(fitted, labels, train)
        rule = cls(classifier, shares, examples.exclusive, np.inf if examples.exclusive else 0.5)
        held = _held_out(fitted, labels, examples)
        if held is None:
            return rule
        step = -(-held.chances.size // MAX_CELLS)
        scores = special.logit(held.chances[::step].astype(np.float64).clip(0, 1))
        truth = (labels.members[held.nodes[::step]] > 0).toarray()
        rule = replace(rule, calibration=rule._best_calibration(scores, truth))
        return (
            rule
            if rule.exclusive
            else replace(rule, threshold=_best_threshold(rule.calibrated(scores), truth))
        )

    def chances(self, fitted: Fitted, nodes: np.ndarray) -> np.ndarray:
        return self.calibrated(log_odds(fitted, self.classifier, nodes))

    def chosen(self, chances: np.ndarray) -> np.ndarray:
        return _likeliest(chances) | (chances >= self.threshold)

    def calibrated(self, scores: np.ndarray) -> np.ndarray:
        own, prior = self._terms(scores)
        return as_chances(self.calibration[0] * own + self.calibration[1] * prior, self.exclusive)

    def _terms(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = scores.clip(-SURE, SURE)
        if self.exclusive:
            return special.log_expit(scores), np.log(self.shares)
        return scores, special.logit(self.shares)

    def _best_calibration(self, scores: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
        from scipy.optimize import minimize

        (own, prior), start = self._terms(scores), np.array(self.calibration)

        def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
            """With a penalty on any change, so that a handful of nodes changes little."""
            chances, change = (
                as_chances(weights[0] * own + weights[1] * prior, self.exclusive),
                weights - start,
            )
            errors = chances - truth
            gradient = np.array([np.vdot(errors, own), errors.sum(axis=0) @ prior]) + 2 * change
            return (log_loss(chances, truth, self.exclusive) + change @ change) / len(truth), gradient / len(
                truth
            )

        found = minimize(
            loss_and_gradient, start, jac=True, bounds=[(0.01, 20), (-5, 5)], options={"ftol": 1e-6}
        )
        return float(found.x[0]), float(found.x[1])

    def arrays(self) -> dict[str, np.ndarray]:
        own = {name: np.asarray(value) for name, value in vars(self).items() if name != "classifier"}
        return own | (vars(self.classifier) if self.classifier else {})

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray], labels: Labels) -> Self:
        classifier = None
        if "weights" in arrays:
            classifier = Classifier(arrays["mean"], arrays["weights"], arrays["intercepts"])
        if "calibration" not in arrays:
            # A model of format 1 holds the classifier alone, and answers as it did then.
            threshold = 0.5 if has_several(labels) else np.inf
            return cls(classifier, np.full(len(labels.names), 0.5), False, threshold)
        own, prior = arrays["calibration"].tolist()
        return cls(
            classifier, arrays["shares"], bool(arrays["exclusive"]), float(arrays["threshold"]), (own, prior)
        )


def has_several(labels: Labels) -> bool:
    """Whether some node has more than one label."""
    return labels.members.nnz > len(labels.labelled)


def _held_out(fitted: Fitted, labels: Labels, examples: Examples) -> HeldOut | None:
    if gives_chances(fitted):
        return getattr(fitted, "held_out", None)

    def predict(known: np.ndarray, asked: np.ndarray) -> np.ndarray:
        return special.expit(log_odds(fitted, classifier_for(fitted, labels, examples.nodes[known]), asked))

    return examples.held_out(predict)


def _likeliest(chances: np.ndarray) -> np.ndarray:
    return np.arange(chances.shape[1]) == chances.argmax(axis=1)[:, None]


def _best_threshold(chances: np.ndarray, truth: np.ndarray) -> float:
    """The one that gives the highest micro-F1."""
    first = _likeliest(chances)
    order = np.argsort(-chances[~first], kind="stable")
    levels = np.concatenate([[1], chances[~first][order], [0]])
    right = truth[first].sum() + np.concatenate([[0], np.cumsum(truth[~first][order])])
    f1 = right / (truth.sum() + len(truth) + np.arange(len(right)))
    # No threshold can part equal chances.
    best = np.argmax(np.where(levels[:-1] > levels[1:], f1, -1))
    return float(levels[best : best + 2].mean())
