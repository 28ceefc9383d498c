"""Commands that hand over a published winner."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nodebench import settings
from nodebench.cli import output

ModelArgument = Annotated[str, Argument(help="A published model: DATASET-TASK, such as demo-links.")]


def serve(model: ModelArgument, port: Annotated[int, Option(min=1, max=65535)] = 5001) -> None:
    """Serve a champion on loopback, with `mlflow models serve`."""
    from nodebench.tracking import models

    models.require_champion(model)
    output.say(f"Serving {model} at http://127.0.0.1:{port}/invocations")
    # MLflow starts its server through the shell, which must find this environment's programs.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    address = [
        "--model-uri",
        f"models:/{model}@{models.CHAMPION}",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    command = [sys.executable, "-P", "-m", "mlflow", "models", "serve", "--env-manager", "local", *address]
    os.execve(
        sys.executable, command, os.environ | {"PATH": path, "MLFLOW_TRACKING_URI": settings.tracking_uri()}
    )


def export(
    model: ModelArgument,
    out: Annotated[str, Option(metavar="DIR", help="A folder, or s3://bucket/prefix.")],
    top: Annotated[int, Option(min=1, help="Neighbours per node.")] = 10,
) -> None:
    """Write a champion's top-k lists, and its vectors if it has any, as Parquet."""
    from nodebench import tables, tasks, vector_files
    from nodebench.tracking import models

    winner = models.load_champion(model).get_raw_model()
    graph, task = winner.dataset.graph, tasks.find(winner.task)
    answers = task.exports(winner.served(task), top)
    files = {f"{stem}.parquet": tables.parquet_bytes(columns) for stem, columns in answers.items()}
    if winner.fitted.vectors is not None:
        files["vectors.parquet"] = vector_files.encode(graph, winner.fitted.vectors, "vectors.parquet")
    for name, data in files.items():
        tables.save(f"{out.rstrip('/')}/{name}", data)
        print(f"{out.rstrip('/')}/{name}")
