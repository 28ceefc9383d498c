"""`remove` and `gc`: what can go is worked out and shown first, and deleted after."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from nodebench import tasks
from nodebench.datasets import registry, stored, versions
from nodebench.errors import NodebenchError
from nodebench.pipeline import history
from nodebench.pipeline.steps import dataset_lock
from nodebench.store import open_store
from nodebench.study.records import archive, fits
from nodebench.study.records.record import StudyRecord
from nodebench.tracking import Experiment, client, models


@dataclass(frozen=True)
class Item:
    what: str
    count: int
    size: int
    """Bytes."""
    delete: Callable[[], object]


@dataclass(frozen=True)
class Cleanup:
    items: list[Item]
    notes: list[str]

    @property
    def size(self) -> int:
        return sum(item.size for item in self.items)

    def lines(self) -> list[str]:
        listed = [f"{megabytes(item.size):>10}  {item.what} ({item.count:,})" for item in self.items]
        return [*listed, *self.notes]

    def run(self) -> None:
        for item in self.items:
            item.delete()
        history.overview()


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


@contextmanager
def removal(name: str, *, with_models: bool = False) -> Iterator[Cleanup]:
    """All that is kept of a dataset. Its source files are never touched, and its models only if asked."""
    published = _model_names(name) if registry.is_name(name) else []
    if name not in _datasets() and not published:
        raise NodebenchError(f"There is no dataset {name!r}. There are: {', '.join(_datasets()) or 'none'}.")
    with _idle([name]):
        experiment, others = Experiment(name), [other for other in _datasets() if other != name]
        own_versions = _version_keys([name]) - _version_keys(others)
        listed = [
            key for folder in ("datasets", "data-docs") for key in open_store().keys(f"{folder}/{name}")
        ]
        registration = _stored("the registration and dataset versions", {*listed, *own_versions})
        runs = [run for run in experiment.runs() if run.data.tags.get("kind") not in (None, "model")]
        model_versions = [one for model in published for one in _versions_of(model)] if with_models else []
        items = [
            _logged("runs in MLflow", experiment, runs),
            _models(
                "published model versions", experiment, model_versions, whole=published if with_models else []
            ),
            _stored("report files", open_store().keys(f"{archive.ROOT}/{name}")),
            _stored("fits", _fit_keys(archive.studies(name)) - _fit_keys(_studies(others))),
            _stored("uploaded files", _uploads([name]) - _uploads(others)),
            _stored(
                "Airflow's plans and settings",
                [*open_store().keys(f"airflow/{name}"), f"airflow-turns/{name}.json"],
            ),
            # Last, so that a removal that was interrupted can be repeated.
            Item(registration.what, registration.count, registration.size, partial(versions.remove, name)),
        ]
        stay = f"The published models stay, and go on answering: {', '.join(published)}. --models deletes them too."
        yield Cleanup([item for item in items if item.count], [stay] if published and not with_models else [])


@contextmanager
def garbage(*, with_history: bool = False) -> Iterator[Cleanup]:
    """What belongs to earlier dataset versions: by default only what can be made again."""
    names = _datasets()
    with _idle(names):
        in_use = {name: _versions_in_use(name) for name in names}
        current = [record for record in _studies(names) if record.digest in in_use[record.dataset]]
        items = [
            _stored("fits that no current study lists", set(open_store().keys("fits")) - _fit_keys(current)),
            *(_earlier_trials(name, in_use[name]) for name in names),
        ]
        if with_history:
            for name in names:
                items += _history(name, in_use[name])
            kept = {stored.key_of(digest) for digests in in_use.values() for digest in digests}
            items += [
                _stored("earlier dataset versions", _version_keys(names) - kept),
                _stored(
                    "uploads that no dataset is read from",
                    set(open_store().keys("uploads")) - _uploads(names),
                ),
            ]
        yield Cleanup([item for item in items if item.count], [])


@contextmanager
def _idle(names: Iterable[str]) -> Iterator[None]:
    """No study of these datasets starts meanwhile on this machine."""
    with ExitStack() as locks:
        for name in names:
            try:
                locks.enter_context(dataset_lock(name).acquire(blocking=False))
            except TimeoutError:
                raise NodebenchError(f"{name} is being benchmarked. Try again when that has ended.") from None
        yield


def _datasets() -> list[str]:
    """Those that this store has. In a shared MLflow, others' datasets are not ours to clean."""
    return sorted({*versions.names(), *archive.datasets()})


def _studies(names: Iterable[str]) -> list[StudyRecord]:
    return [record for name in names for record in archive.studies(name)]


def _version_keys(names: Iterable[str]) -> set[str]:
    return {stored.key_of(version.digest) for name in names for version in versions.history(name)}


def _fit_keys(records: Iterable[StudyRecord]) -> set[str]:
    return {fits.store_key(key) for record in records for key in record.fit_keys}


def _uploads(names: Iterable[str]) -> set[str]:
    """The uploaded files that these datasets are read from."""
    registered = versions.registered()
    named = " ".join(str(registered[name].given()) for name in names if name in registered)
    return {key for key in open_store().keys("uploads") if f"uploads/{key.split('/')[1]}/" in named}


def _versions_in_use(name: str) -> set[str]:
    """The latest version, the main study's, and those that the champions answer for."""
    digests = {holder.digest for holder in (versions.latest(name), history.main(name)) if holder}
    for champion in filter(None, map(models.champion, _model_names(name))):
        digests.add(champion.tags.get("dataset_digest", ""))
    return digests - {""}


def _earlier_versions(name: str, in_use: set[str]) -> set[str]:
    return {version.digest for version in versions.history(name)} - in_use


def _earlier_trials(name: str, in_use: set[str]) -> Item:
    """A trial outlives its version for as long as the graph is the same, since only the labels may have changed."""
    graphs = set()
    earlier, experiment = _earlier_versions(name, in_use), Experiment(name)
    for digest in in_use if earlier else ():
        with suppress(NodebenchError):  # it is in another's store
            graphs.add(versions.open_dataset(digest).graph.digest)
    runs = [run for digest in earlier for run in experiment.runs(kind="trial", dataset_digest=digest)]
    unused = [run for run in runs if run.data.tags["graph"] not in graphs]
    return _logged(f"{name}: trials on earlier versions", experiment, unused)


def _history(name: str, in_use: set[str]) -> list[Item]:
    earlier, experiment = _earlier_versions(name, in_use), Experiment(name)
    records = [record for record in archive.studies(name) if record.digest in earlier]
    runs = [
        run
        for digest in earlier
        for kind in ("report", "result", "ingest")
        for run in experiment.runs(kind=kind, dataset_digest=digest)
    ]
    retired = []
    for model in _model_names(name):
        aliased = set(map(str, client().get_registered_model(model).aliases.values()))
        retired += [
            one
            for one in _versions_of(model)
            if one.tags.get("dataset_digest") in earlier
            and str(one.version) not in aliased
            and one.current_stage in (None, "None", "Archived")
        ]
    files = [key for record in records for key in open_store().keys(record.folder)]
    return [
        _logged(f"{name}: earlier studies' runs in MLflow", experiment, runs),
        _stored(f"{name}: earlier studies' report files", files),
        _models(f"{name}: earlier model versions without an alias", experiment, retired),
    ]


def _model_names(dataset: str) -> list[str]:
    names = (models.model_name(dataset, task) for task in tasks.names())
    return [name for name in names if client().search_registered_models(f"name = '{name}'")]


def _versions_of(model: str) -> list[ModelVersion]:
    return list(client().search_model_versions(f"name = '{model}'"))


def _stored(what: str, keys: Iterable[str]) -> Item:
    store, wanted = open_store(), set(keys)
    folders = {key.partition("/")[0] for key in wanted}
    sizes = {key: size for folder in folders for key, size in store.sizes(folder).items() if key in wanted}

    def delete() -> None:
        for key in sizes:
            store.delete(key)

    return Item(what, len(sizes), sum(sizes.values()), delete)


def _logged(what: str, experiment: Experiment, runs: list[Run]) -> Item:
    def delete() -> None:
        for run in runs:
            experiment.delete_run(run)

    return Item(what, len(runs), sum(map(experiment.artifact_bytes, runs)), delete)


def _models(what: str, experiment: Experiment, doomed: list[ModelVersion], whole: Iterable[str] = ()) -> Item:
    """Versions and their files. A version that was promoted to another model's name keeps those."""
    places = {(one.name, str(one.version)) for one in doomed}

    def is_unshared(run: Run) -> bool:
        users = client().search_model_versions(f"run_id = '{run.info.run_id}'")
        return bool(users) and all((one.name, str(one.version)) in places for one in users)

    files = _logged(
        what, experiment, list(filter(is_unshared, experiment.runs(kind="model"))) if doomed else []
    )

    def delete() -> None:
        for name, version in places:
            client().delete_model_version(name, version)
        for name in whole:
            client().delete_registered_model(name)
        files.delete()

    return Item(what, len(doomed), files.size, delete)
