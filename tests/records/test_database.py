import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic import command
from mlflow.store.db import utils
from mlflow.store.tracking.dbmodels.initial_models import Base as FirstSchema
from mlflow.tracking import MlflowClient

from nodebench.errors import NodebenchError
from nodebench.tracking import Experiment, database


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_an_interrupted_creation_leaves_no_database_and_a_half_made_one_is_replaced(home, monkeypatch):
    path, uri = home / "mlflow.db", f"sqlite:///{home}/mlflow.db"

    def interrupt(engine):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(utils, "_upgrade_db", interrupt)
        with pytest.raises(KeyboardInterrupt):
            database.prepare(uri)
    assert [file.name for file in home.iterdir() if file.suffix != ".lock"] == []

    FirstSchema.metadata.create_all(utils.create_sqlalchemy_engine(uri))
    sql(path, "CREATE TABLE datasets (name TEXT)")
    database.prepare(uri)
    assert MlflowClient(uri).create_experiment("mine")


def test_an_older_schema_is_upgraded_after_a_backup(home, tracked):
    path, uri = home / "mlflow.db", f"sqlite:///{home}/mlflow.db"
    sql(path, "UPDATE experiments SET name = 'kept'")
    command.downgrade(utils._get_alembic_config(uri), "-1")
    [(older,)] = sql(path, "SELECT * FROM alembic_version")
    assert older != utils._get_latest_schema_revision()

    database.prepare(uri)
    assert MlflowClient(uri).get_experiment_by_name("kept")
    assert sql(home / f"mlflow.db.backup-{older}", "SELECT * FROM alembic_version") == [(older,)]


def test_a_newer_or_unreadable_database_is_refused_and_left_alone(home, tracked):
    path, uri = home / "mlflow.db", f"sqlite:///{home}/mlflow.db"
    sql(path, "UPDATE alembic_version SET version_num = 'future'")
    before = path.read_bytes()
    with pytest.raises(NodebenchError, match="a newer one"):
        database.prepare(uri)
    assert path.read_bytes() == before

    path.write_bytes(b"no database" * 100)
    with pytest.raises(NodebenchError, match="cannot be read"):
        database.prepare(uri)
    assert path.read_bytes() == b"no database" * 100


@pytest.mark.parametrize("relocate", [shutil.copytree, shutil.move])
def test_a_relocated_home_reads_and_writes_its_own_artifacts(home, tracked, monkeypatch, relocate):
    first = Experiment("clubs").log("first", {}, artifacts={"note": b"kept"})
    new_home = home.with_name("new 100% home")
    relocate(home, new_home)
    monkeypatch.setenv("NODEBENCH_HOME", str(new_home))
    database.prepare(f"sqlite:///{new_home}/mlflow.db")

    experiment = Experiment("clubs")
    second = experiment.log("second", {}, artifacts={"note": b"new"})
    assert experiment.read_artifact(first, "note") == b"kept"
    assert experiment.client.get_run(first).info.artifact_uri.startswith(new_home.as_uri())
    assert list(new_home.rglob(second))
    assert not list(home.rglob(second))
