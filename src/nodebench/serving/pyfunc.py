"""The MLflow model. Models of the first format name this module as their loader."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.exceptions import MlflowException

from nodebench import tables, vector_files
from nodebench.errors import NodebenchError
from nodebench.serving import winner
from nodebench.serving.answers import Answerer


@contextmanager
def _as_bad_request() -> Iterator[None]:
    try:
        yield
    except NodebenchError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from None


class Model:
    """Later versions of nodebench call these methods on the copy that a model carries, so they must not change."""

    def __init__(self, loaded: winner.Winner) -> None:
        self.winner, self.answerer = loaded, Answerer(loaded)
        self.answerer.warm_up()

    def get_raw_model(self) -> winner.Winner:
        return self.winner

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        with _as_bad_request():
            return self.answerer(model_input, params)

    def exports(self, top: int) -> dict[str, bytes]:
        """The answers for all nodes, and any vectors, as Parquet files by name."""
        task, vectors = self.answerer.task, self.winner.fitted.vectors
        with _as_bad_request():
            answers = task.exports(self.winner.served(task), top)
        files = {f"{stem}.parquet": tables.parquet_bytes(columns) for stem, columns in answers.items()}
        if vectors is not None:
            files["vectors.parquet"] = vector_files.encode(self.answerer.graph, vectors, "vectors.parquet")
        return files


@cache
def _pass_requests_unchecked(loader: str) -> None:
    """Let the models of this loader read their requests themselves.

    MLflow drops inputs and parameters that a signature lacks, and answers with status 200. It has no setting for
    that, nor for ids that may be text or numbers. Other models in the process are checked as before.
    """
    checked = mlflow.pyfunc._validate_prediction_input

    def validate(data: Any, params: Any, input_schema: Any, params_schema: Any, flavor: Any = None) -> Any:
        return (
            (data, params) if flavor == loader else checked(data, params, input_schema, params_schema, flavor)
        )

    mlflow.pyfunc._validate_prediction_input = validate


def _load_pyfunc(path: str, loader: str = __name__) -> Model:
    """MLflow calls this by name."""
    _pass_requests_unchecked(loader)
    with _as_bad_request():
        return Model(winner.load(Path(path)))
