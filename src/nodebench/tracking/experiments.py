"""One MLflow experiment per dataset name, and runs that count only once they are whole."""

import logging
import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from filelock import FileLock
from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.tracking import MlflowClient

from nodebench import settings
from nodebench.addresses import mlflow_runs
from nodebench.digests import digest
from nodebench.store import Store, open_store

PAGE = 1000
_CREATING = threading.Lock()

logging.getLogger("mlflow").setLevel(logging.WARNING)
logging.getLogger("mlflow.store.db.utils").disabled = True  # it prints each error that it goes on to raise
os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"  # standard output is for data


def client() -> MlflowClient:
    return _client(settings.tracking_uri())


@cache
def _client(uri: str) -> MlflowClient:
    # The first use of an SQLite file creates its schema, and two first uses would race.
    with FileLock(settings.home() / "mlflow.lock"):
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
                artifact_location=f"{settings.artifact_root()}/{digest(self.name)[:12]}",
                # Without this MLflow's UI opens on its pages for language models.
                tags={"mlflow.experimentKind": "custom_model_development"},
            )
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        return self.client.get_experiment_by_name(self.name)

    @cached_property
    def _artifacts(self) -> Store:
        """Read and written through the store: atomic, and much quicker than a download per run."""
        root = self._record().artifact_location
        address = urlparse(root)
        return open_store(url2pathname(address.path) if address.scheme == "file" else root)

    def artifact_uri(self, run_id: str, name: str) -> str:
        return f"{self._record().artifact_location}/{run_id}/artifacts/{name}"

    def read_artifact(self, run_id: str, name: str) -> bytes:
        return self._artifacts.read(f"{run_id}/artifacts/{name}")

    def log(
        self,
        name: str,
        tags: Mapping[str, str],
        *,
        dataset_digest: str = "",
        params: Mapping[str, object] = {},
        metrics: Mapping[str, Sequence[float]] = {},
        artifacts: Mapping[str, bytes] = {},
        seconds: float = 0.0,
        failed: bool = False,
    ) -> str:
        """Write a whole run; a metric's values are its steps 1, 2, ... Readers ignore it until it has ended."""
        now = int(1000 * time.time())
        every_tag = {**tags, "dataset_digest": dataset_digest, "code_version": code_version()}
        run_id: str = self.client.create_run(self.id, now - int(1000 * seconds), every_tag, name).info.run_id
        try:
            points = [
                Metric(key, value, now, step)
                for key, values in metrics.items()
                for step, value in enumerate(
                    values, start=int(len(values) > 1)
                )  # step 0 alone is drawn as a bar
            ]
            self.client.log_batch(run_id, points, [Param(key, str(value)) for key, value in params.items()])
            if dataset_digest:
                source = Dataset(self.name, dataset_digest, "code", "{}")
                self.client.log_inputs(run_id, [DatasetInput(source)])
            for path, data in artifacts.items():
                self._artifacts.write(f"{run_id}/artifacts/{path}", data)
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


def _conditions(tags: Mapping[str, str]) -> list[str]:
    # MLflow's filters have no escapes, so only digests and our own words may go in.
    assert all(
        value.replace("-", "").replace("_", "").replace(".", "").isalnum() for value in tags.values()
    ), tags
    return [f"tags.{key} = '{value}'" for key, value in tags.items()]
