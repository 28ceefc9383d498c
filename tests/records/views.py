"""What each view shows, read the way a user would."""

import io
import json
import re

import pandas as pd
from typer.testing import CliRunner

from nodebench.cli import app
from nodebench.tracking import Experiment


def cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def best_runs(dataset="clubs"):
    """By task and method. No pair may come twice."""
    runs = list(Experiment(dataset).runs(best="true"))
    found = {(run.data.tags["task"], run.data.tags["method"]): run.data for run in runs}
    assert len(found) == len(runs)
    return found


def tables(html, title):
    found = re.findall(rf"(?s)<summary><h3>{re.escape(title)}</h3>.*?application/json\">(.*?)</script>", html)
    return [
        pd.read_csv(io.StringIO(json.loads(each)["csv"]), index_col=0, dtype={"Study": str}) for each in found
    ]


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
