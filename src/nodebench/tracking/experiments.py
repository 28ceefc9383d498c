"""One MLflow experiment per dataset name, and runs that count only once they are whole."""

import logging
import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.tracking import MlflowClient

from nodebench import settings
from nodebench.addresses import mlflow_runs
from nodebench.digests import digest
from nodebench.errors import NodebenchError
from nodebench.tracking import database
from nodebench.tracking.artifacts import Artifacts, local_folder

PAGE = 1000
_CREATING = threading.Lock()

logging.getLogger("mlflow").setLevel(logging.WARNING)
logging.getLogger("mlflow.store.db.utils").disabled = True  # it prints each error that it goes on to raise
os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"  # standard output is for data
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
# Otherwise a server sends clients on to its own S3, which they may have no way to reach.
os.environ.setdefault("MLFLOW_ENABLE_PROXY_MULTIPART_DOWNLOAD", "false")

Steps = Sequence[float] | Mapping[int, float]
"""A metric's values at steps 1, 2, ..., or by step."""


def client() -> MlflowClient:
    return _client(settings.tracking_uri())


@cache
def _client(uri: str) -> MlflowClient:
    database.prepare(uri)
    return MlflowClient(tracking_uri=uri, registry_uri=uri)


def prepare() -> None:
    """Create the schema, before a server or several processes use it."""
    client()


@cache
def code_version() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return f"{settings.VERSION}+{digest(*(file.read_bytes() for file in sources))[:8]}"


class Experiment:
    """Created when first written to, so that a dry run leaves no trace."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.client = client()
        self._found = self.client.get_experiment_by_name(name)

    @property
    def exists(self) -> bool:
        return self._found is not None and self._found.lifecycle_stage == "active"

    @property
    def id(self) -> str:
        return self._record().experiment_id

    def _record(self) -> Any:
        with _CREATING:
            if not self.exists:
                self._found = self._create()
        return self._found

    def _create(self) -> Any:
        location = _new_location(self.name)
        if deleted := self._found:
            # MLflow keeps a deleted experiment's name taken, so move it aside and start afresh.
            self.client.restore_experiment(deleted.experiment_id)
            self.client.rename_experiment(
                deleted.experiment_id, f"{self.name} (deleted {deleted.experiment_id})"
            )
            self.client.delete_experiment(deleted.experiment_id)
        try:
            self.client.create_experiment(
                self.name,
                artifact_location=location,
                # Without this MLflow's UI opens on its pages for language models.
                tags={"mlflow.experimentKind": "custom_model_development"},
            )
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        created = self.client.get_experiment_by_name(self.name)
        if location is None and _is_out_of_reach(created.artifact_location):
            # An experiment's location never changes, so this one would outlast the remedy.
            self.client.delete_experiment(created.experiment_id)
            raise NodebenchError(
                f"The MLflow server keeps artifacts in a folder of its own, {created.artifact_location}. Start "
                "it with --serve-artifacts, or set NODEBENCH_ARTIFACT_ROOT to a place that both can reach."
            )
        return created

    @cached_property
    def _artifacts(self) -> Artifacts:
        location = self._record().artifact_location
        if _is_out_of_reach(location):
            raise NodebenchError(
                f"The MLflow experiment {self.name!r} keeps its artifacts in {location}, which is not on this "
                "machine. Use another --name, or rename that experiment so that a new one starts."
            )
        return Artifacts(location)

    def artifact_uri(self, run_id: str, name: str) -> str:
        return f"{self._record().artifact_location}/{run_id}/artifacts/{name}"

    def read_artifact(self, run_id: str, name: str) -> bytes:
        """Raises FileNotFoundError for an absent one."""
        return self._artifacts.read(f"{run_id}/artifacts/{name}")

    def write_artifacts(self, run_id: str, files: Mapping[str, bytes | Path]) -> None:
        self._artifacts.write(f"{run_id}/artifacts", files)

    def artifact_bytes(self, run: Run) -> int:
        return sum(self._artifacts.sizes(run.info.run_id).values())

    def delete_run(self, run: Run) -> None:
        """The run goes first, so that no reader finds it without its files."""
        if run.info.lifecycle_stage == "active":
            self.client.delete_run(run.info.run_id)
        if self.artifact_bytes(run):
            self._artifacts.delete(run.info.run_id)

    def log(
        self,
        name: str,
        tags: Mapping[str, str],
        *,
        dataset_digest: str = "",
        params: Mapping[str, object] = {},
        metrics: Mapping[str, Steps] = {},
        artifacts: Mapping[str, bytes | Path] = {},
        seconds: float = 0.0,
        failed: bool = False,
    ) -> str:
        """Write a whole run. Readers ignore it until it has ended."""
        now = int(1000 * time.time())
        every_tag = {**tags, "dataset_digest": dataset_digest, "code_version": code_version()}
        run_id: str = self.client.create_run(self.id, now - int(1000 * seconds), every_tag, name).info.run_id
        try:
            points = [
                Metric(key, value, now, step)
                for key, values in metrics.items()
                for step, value in _by_step(values).items()
            ]
            self.client.log_batch(run_id, points, [Param(key, str(value)) for key, value in params.items()])
            if dataset_digest:
                source = Dataset(self.name, dataset_digest, "code", "{}")
                self.client.log_inputs(run_id, [DatasetInput(source)])
            if artifacts:
                self.write_artifacts(run_id, artifacts)
        except BaseException:
            self.client.set_terminated(run_id, "KILLED")
            raise
        self.client.set_terminated(run_id, "FAILED" if failed else "FINISHED")
        return run_id

    def runs(self, status: str | None = None, **tags: str) -> Iterator[Run]:
        """Runs with these tags, newest first."""
        conditions = [*_conditions(tags), *([f"attributes.status = '{status}'"] if status else [])]
        token = None
        while self.exists:
            page = self.client.search_runs(
                [self.id], " and ".join(conditions), max_results=PAGE, page_token=token
            )
            yield from page
            if not (token := page.token):
                return

    def set_tags(self, run_id: str, tags: Mapping[str, str]) -> None:
        self.client.log_batch(run_id, tags=[RunTag(key, value) for key, value in tags.items()])

    def close_abandoned(self) -> None:
        """End the runs of processes that were killed while logging."""
        for run in list(self.runs("RUNNING")):
            if "kind" in run.data.tags:
                self.client.set_terminated(run.info.run_id, "KILLED")

    def url(self, **tags: str) -> str:
        return mlflow_runs(self.id, searchFilter=" and ".join(_conditions(tags)))


def _new_location(name: str) -> str | None:
    """Where a new experiment keeps artifacts, once that is known to work. None leaves it to the server."""
    if not (root := settings.artifact_root()):
        return None
    if folder := local_folder(root):
        folder = folder.expanduser().absolute()
        folder.mkdir(parents=True, exist_ok=True)
        root = folder.as_uri()
    location = f"{root.rstrip('/')}/{digest(name)[:12]}"
    Artifacts(location).sizes("none")
    return location


def _is_out_of_reach(location: str) -> bool:
    """A server may name a folder on its own disk, or in the home of the user who came first."""
    folder = local_folder(location)
    if folder is None or not settings.tracking_is_remote():
        return False
    return not (folder.is_relative_to(settings.home()) or os.access(folder.parent, os.R_OK))


def _by_step(values: Steps) -> Mapping[int, float]:
    if isinstance(values, Mapping):
        return values
    first = 1 if len(values) > 1 else 0  # step 0 alone is drawn as a bar
    return dict(enumerate(values, first))


def _conditions(tags: Mapping[str, str]) -> list[str]:
    # MLflow's filters have no escapes, so only digests and our own words may go in.
    assert all(
        value.replace("-", "").replace("_", "").replace(".", "").isalnum() for value in tags.values()
    ), tags
    return [f"tags.{key} = '{value}'" for key, value in tags.items()]
