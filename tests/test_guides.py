"""Each guide's commands, as written. Its downloads come from the mirror, and its server takes a free port."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pandas as pd
import pytest
from studies import write_graph

DOCS = Path(__file__).parents[1] / "docs"
GUIDES = sorted((DOCS / "guides").glob("*.md"))


def write_edges_and_nodes(folder):
    """The files that a guide tells the reader to bring."""
    _, labels = write_graph(folder, "edges")
    nodes = pd.read_csv(labels, dtype=str, keep_default_na=False).rename(columns={"label": "topic"})
    nodes["age"] = [20 + number % 7 for number in nodes.index]
    nodes.loc[::5, "topic"] = ""
    nodes.to_csv(folder / "nodes.csv", index=False)


def serve(command, port, exits, **options):
    server = subprocess.Popen(
        f"{command.strip()} --port {port}", shell=True, start_new_session=True, **options
    )
    exits.callback(server.wait)
    exits.callback(os.killpg, server.pid, signal.SIGKILL)
    while server.poll() is None:
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/ping", trust_env=False)
        time.sleep(0.5)
    pytest.fail("the server stopped")


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_goes_from_a_file_to_a_served_model(guide, mirror, tmp_path):
    write_edges_and_nodes(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path, "no_proxy": "localhost"}}
    answers = []
    with ExitStack() as exits:
        for block in re.findall(r"(?s)```sh\n(.*?)```", guide.read_text()):
            if block.startswith("nodebench serve"):
                serve(block, port, exits, **options)
                continue
            script = block.replace("https://raw.githubusercontent.com", mirror.resolve().as_uri())
            script = script.replace(":5001", f":{port}")
            done = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True, **options
            )
            assert done.returncode == 0, f"{block}\n{done.stderr}"
            if "/invocations" in block:
                answers += json.loads(done.stdout)["predictions"]
    assert len(answers) >= 2 and all(row["score"] is not None for row in answers)
    assert any(len(pd.read_parquet(file)) for file in tmp_path.glob("*/*.parquet"))


@pytest.mark.parametrize(
    "page", [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))], ids=lambda page: page.stem
)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
