"""The MLflow model: questions and answers as tables, by original id."""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from nodebench import queries, settings, tasks
from nodebench.errors import NodebenchError
from nodebench.serving import winner
from nodebench.tasks.task import Query


def signature() -> ModelSignature:
    columns = [ColSpec("string", name, required=False) for name in ("node", "source", "target")]
    params = [ParamSpec("question", "string", ""), ParamSpec("top", "long", 0)]
    return ModelSignature(inputs=Schema(columns), params=ParamSchema(params))


class Model:
    def __init__(self, loaded: winner.Winner) -> None:
        self.winner, self.graph = loaded, loaded.dataset.graph
        self._answering = threading.Lock()  # a fit may switch its form between batches

    def get_raw_model(self) -> winner.Winner:
        return self.winner

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            with self._answering:
                return self._answer(
                    model_input, (params or {}).get("question"), (params or {}).get("top") or 0
                )
        except NodebenchError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def _answer(self, asked: pd.DataFrame, question: str | None, top: int) -> pd.DataFrame:
        if {"source", "target"} <= set(asked):
            return self._score(asked["source"].fillna(""), asked["target"].fillna(""))
        if "node" not in asked:
            raise NodebenchError("Send a column `node`, or the columns `source` and `target`.")
        by_question = {task.question: task for task in tasks.every()}
        if question and question not in by_question:
            raise NodebenchError(f"`question` is one of {', '.join(by_question)}, not {question!r}.")
        task = by_question[question] if question else tasks.find(self.winner.task)
        ids = [str(name).strip() for name in dict.fromkeys(asked["node"].fillna(""))]
        nodes, unknown = queries.find_nodes(self.graph, ids)
        found = task.answer(self.winner.served(task), Query(nodes, top if top else None))
        # Every id gets a row, so that silence never stands for an answer.
        answers = pd.DataFrame({"node": ids}, dtype=object).merge(
            pd.DataFrame(found, dtype=object), how="left"
        )
        unanswered = np.where(answers["node"].isin(unknown), "unknown id", "no related node")
        return _with_nulls(answers.assign(note=np.where(answers["rank"].isna(), unanswered, "")))

    def _score(self, sources: Iterable[str], targets: Iterable[str]) -> pd.DataFrame:
        answers = pd.DataFrame({"source": list(sources), "target": list(targets), "score": np.nan})
        first, second = queries.find_pairs(self.graph, answers["source"], answers["target"])
        known = (first >= 0) & (second >= 0)
        scored = queries.pair_scores(self.winner.fitted, self.graph, first[known], second[known])
        answers.loc[known, "score"] = scored["score"].astype(float)
        notes = np.select([first < 0, second < 0], ["unknown source id", "unknown target id"], "")
        return _with_nulls(answers.assign(note=notes))


def _with_nulls(table: pd.DataFrame) -> pd.DataFrame:
    """NaN is not JSON."""
    return table.astype(object).where(table.notna(), None)


def _load_pyfunc(path: str) -> Model:
    """MLflow calls this by name."""
    return Model(winner.load(Path(path)))


def save(data: Path, folder: Path) -> None:
    """Make an MLflow model of a winner's files."""
    import mlflow.pyfunc

    mlflow.pyfunc.save_model(
        str(folder),
        loader_module=__name__,
        data_path=str(data),
        signature=signature(),
        pip_requirements=[f"nodebench=={settings.VERSION}"],
    )
