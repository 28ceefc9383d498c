"""Published models in MLflow's registry."""

import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

from nodebench.errors import NodebenchError
from nodebench.tracking.experiments import Experiment, client

CHAMPION = "champion"


@dataclass(frozen=True)
class Published:
    version: str
    key: str
    reference: str
    params: dict[str, Any]
    source: str


def model_name(dataset: str, task: str) -> str:
    return f"{dataset}-{task}"


def _published(version: Any) -> Published:
    tags = version.tags
    return Published(
        str(version.version), tags["key"], tags["reference"], json.loads(tags["params"]), version.source
    )


def champion(name: str) -> Published | None:
    try:
        number = client().get_registered_model(name).aliases.get(CHAMPION)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise
    return _published(client().get_model_version(name, str(number))) if number else None


def require_champion(name: str) -> Published:
    if found := champion(name):
        return found
    known = ", ".join(model.name for model in client().search_registered_models()) or "none"
    raise NodebenchError(
        f"There is no published model {name!r}. `nodebench run` publishes; published so far: {known}."
    )


def find(name: str, key: str) -> Published | None:
    versions = client().search_model_versions(f"tags.key = '{key}'")
    return next((_published(version) for version in versions if version.name == name), None)


def register(
    experiment: Experiment,
    name: str,
    files: Mapping[str, bytes],
    save: Callable[[Path, Path], None],
    *,
    key: str,
    method: str,
    reference: str,
    params: Mapping[str, Any],
    dataset_digest: str,
) -> Published:
    """Log a winner's files as a pyfunc model, and make it a new version of `name`."""
    with tempfile.TemporaryDirectory() as scratch:
        data, model = Path(scratch, "winner"), Path(scratch, "model")
        for path, content in files.items():
            (data / path).parent.mkdir(parents=True, exist_ok=True)
            (data / path).write_bytes(content)
        save(data, model)
        saved = [file for file in model.rglob("*") if file.is_file()]
        run_id = experiment.log(
            f"model | {name}",
            {"kind": "model"},
            dataset_digest=dataset_digest,
            params={"method": method, **params},
            artifacts={file.relative_to(scratch).as_posix(): file.read_bytes() for file in saved},
        )
    try:
        client().create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    tags = {"key": key, "method": method, "reference": reference, "params": json.dumps(params)}
    source = experiment.artifact_uri(run_id, "model")
    return _published(
        client().create_model_version(name, source, run_id, tags | {"dataset_digest": dataset_digest})
    )


def crown(name: str, published: Published) -> None:
    client().set_registered_model_alias(name, CHAMPION, published.version)


def load_champion(name: str) -> Any:
    import mlflow.pyfunc

    return mlflow.pyfunc.load_model(require_champion(name).source)
