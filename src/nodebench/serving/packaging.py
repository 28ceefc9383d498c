"""Making an MLflow model of a winner, and registering it."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from nodebench.graph import Dataset
from nodebench.serving import pyfunc, winner
from nodebench.study.plan.trial import Trial
from nodebench.tracking import Experiment, models

FORMAT = 2


def register(
    experiment: Experiment,
    name: str,
    trial: Trial,
    dataset: Dataset,
    *,
    key: str,
    dataset_digest: str,
    tags: Mapping[str, str] = {},
    description: str = "",
) -> models.Published:
    """Fit a trial's method on the whole dataset, and make that a new version of the model `name`."""
    with tempfile.TemporaryDirectory() as scratch:
        data, folder = Path(scratch, "winner"), Path(scratch, "model")
        for path, content in winner.files_of(trial, dataset).items():
            (data / path).parent.mkdir(parents=True, exist_ok=True)
            (data / path).write_bytes(content)
        pyfunc.save(data, folder)
        return models.register(
            experiment,
            name,
            folder,
            key=key,
            method=trial.method,
            reference=trial.reference,
            params=trial.params,
            dataset_digest=dataset_digest,
            tags=tags,
            description=description,
        )
