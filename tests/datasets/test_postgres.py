"""A real PostgreSQL server as the source."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from datasets.views import drawn, edges, labels

from nodebench.datasets import load, versions
from nodebench.errors import NodebenchError

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
PASSWORD = "hush@7#x"

pytestmark = [pytest.mark.cluster, pytest.mark.skipif(not PROGRAMS, reason="needs PostgreSQL")]


@pytest.fixture
def port():
    # PostgreSQL refuses to run as root, and its user cannot enter pytest's folders.
    user = "postgres" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            subprocess.run([PROGRAMS / program, "-D", "data", *arguments], user=user, cwd=folder, check=True)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        run("initdb", "--username=me", "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "-N")
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start")
        yield port
        run("pg_ctl", "-m", "immediate", "stop")


def test_a_table_and_a_query_are_read_again_and_the_password_is_not_kept(port, home, monkeypatch):
    import psycopg

    url = f"postgresql://me:{PASSWORD}@127.0.0.1:{port}/postgres"
    with psycopg.connect(
        host="127.0.0.1", port=port, user="me", password=PASSWORD, dbname="postgres"
    ) as server:
        server.execute(
            """CREATE SCHEMA firm;
            CREATE TABLE firm."Calls" (caller bigint, callee numeric, weight numeric(4, 2), created_at timestamptz);
            INSERT INTO firm."Calls" VALUES (1, 2, 0.5, '2024-01-31 01:00+01'), (2, 9007199254740993, 2, now());
            CREATE TABLE staff (id int, pay numeric, badge uuid, joined date, team text);
            INSERT INTO staff VALUES (1, 10.5, gen_random_uuid(), '2020-01-31', 'x'), (2, NULL, NULL, NULL, 'y');"""
        )
        server.commit()
        source = versions.source_of(url, table="firm.Calls", features=f"{url}#staff", label_column="team")
        assert versions.register(source, versions.ingest(source).name) == "Calls"
        server.execute("""INSERT INTO firm."Calls" VALUES (2, 3, 4, now())""")

    with pytest.raises(NodebenchError, match="set NODEBENCH_SECRET_127_0_0_1__PASSWORD"):
        versions.ingest("Calls")
    monkeypatch.setenv("NODEBENCH_SECRET_127_0_0_1__PASSWORD", PASSWORD)
    loaded = load("Calls")
    assert versions.ingest("Calls").digest == loaded.dataset.digest and labels(loaded) == ["1:x", "2:y"]
    assert edges(loaded) == drawn("1-2=0.5 2-9007199254740993=2 2-3=4")
    assert loaded.dataset.graph.times.min() == 1_706_659_200
    assert loaded.summary["feature_kinds"] == {"number": ["pay"], "text": ["badge"], "date": ["joined"]}
    assert (
        load(url, query="""SELECT caller, callee FROM firm."Calls" WHERE caller % 2 = 1""").summary["edges"]
        == 1
    )

    for address, query in (
        (url, "DELETE FROM staff RETURNING *"),
        (url.replace("7#x", "wrong"), "SELECT 1, 2"),
    ):
        with pytest.raises(NodebenchError, match="Could not read postgresql://127") as refusal:
            load(address, query=query)
        assert "hush" not in str(refusal.value)
    assert not any(b"hush" in path.read_bytes() for path in home.rglob("*") if path.is_file())
