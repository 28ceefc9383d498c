"""Published models in MLflow's registry."""

import atexit
import json
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

from nodebench.errors import NodebenchError
from nodebench.tracking.artifacts import Artifacts, local_folder
from nodebench.tracking.experiments import Experiment, client

CHAMPION = "champion"


@dataclass(frozen=True)
class Published:
    """A model version. One that was registered by hand lacks our tags, and those fields are empty."""

    version: str
    key: str
    reference: str
    params: dict[str, Any]
    source: str
    run_id: str
    tags: dict[str, str]


def model_name(dataset: str, task: str) -> str:
    return f"{dataset}-{task}"


def _published(version: Any) -> Published:
    tags = dict(version.tags)
    # A version that was copied or promoted names another as its source.
    is_indirect = version.source.startswith(("models:", "runs:"))
    return Published(
        version=str(version.version),
        key=tags.get("key", ""),
        reference=tags.get("reference", ""),
        params=json.loads(tags.get("params", "{}")),
        source=client().get_model_version_download_uri(version.name, version.version)
        if is_indirect
        else version.source,
        run_id=version.run_id or "",
        tags=tags,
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
    if not (found := champion(name)):
        known = ", ".join(model.name for model in client().search_registered_models()) or "none"
        raise NodebenchError(
            f"There is no published model {name!r}. `nodebench run` publishes; published so far: {known}."
        )
    if not is_whole(found):
        raise NodebenchError(
            f"The files of {name} version {found.version} are missing from {found.source}. "
            "`nodebench run` publishes it again."
        )
    return found


def is_whole(published: Published) -> bool:
    sizes = Artifacts(published.source).sizes()
    if "bytes" in published.tags:
        return sum(sizes.values()) >= int(published.tags["bytes"])
    return "MLmodel" in sizes


def find(name: str, key: str) -> Published | None:
    """The newest version with this key whose files are all there."""
    versions = [one for one in client().search_model_versions(f"tags.key = '{key}'") if one.name == name]
    newest_first = sorted(versions, key=lambda one: -int(one.version))
    return next(filter(is_whole, map(_published, newest_first)), None)


def register(
    experiment: Experiment,
    name: str,
    folder: Path,
    *,
    key: str,
    method: str,
    reference: str,
    params: Mapping[str, Any],
    dataset_digest: str,
    tags: Mapping[str, str] = {},
    description: str = "",
) -> Published:
    """Log the MLflow model in a folder, and make it a new version of `name`."""
    files = [file for file in folder.rglob("*") if file.is_file()]
    run_id = experiment.log(
        f"model | {name}",
        {"kind": "model"},
        dataset_digest=dataset_digest,
        params={"method": method, **params},
        artifacts={f"model/{file.relative_to(folder).as_posix()}": file for file in files},
    )
    try:
        client().create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    own_tags = {
        "key": key,
        "method": method,
        "reference": reference,
        "params": json.dumps(params),
        "dataset_digest": dataset_digest,
        "bytes": str(sum(file.stat().st_size for file in files)),
    }
    source = experiment.artifact_uri(run_id, "model")
    return _published(
        client().create_model_version(name, source, run_id, {**tags, **own_tags}, description=description)
    )


def crown(name: str, published: Published) -> None:
    client().set_registered_model_alias(name, CHAMPION, published.version)


def champion_folder(name: str) -> Path:
    """The champion's files on this machine. A download lasts as long as the process."""
    source = require_champion(name).source
    if folder := local_folder(source):
        return folder
    folder = Path(tempfile.mkdtemp(prefix="nodebench-model-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    Artifacts(source).download(folder)
    return folder


def load_champion(name: str) -> Any:
    import mlflow.pyfunc

    # The warnings compare package versions, for which MLflow reads every installed package's files.
    return mlflow.pyfunc.load_model(str(champion_folder(name)), suppress_warnings=True)
