"""Commands that hand over a published winner."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nodebench.cli import output
from nodebench.errors import NodebenchError
from nodebench.store import Store, open_store

ModelArgument = Annotated[str, Argument(help="A published model: DATASET-TASK, such as demo-links.")]


def serve(
    model: ModelArgument,
    port: Annotated[int, Option(min=1, max=65535)] = 5001,
    host: Annotated[
        str, Option(help="The address to listen on. Whoever can reach it may ask: there is no login.")
    ] = "127.0.0.1",
) -> None:
    """Serve a champion with MLflow's scoring server."""
    import uvicorn
    from mlflow.pyfunc import scoring_server

    from nodebench.tracking import models

    app = scoring_server.init(models.load_champion(model))
    output.say(f"Serving {model} at http://{host}:{port}/invocations")
    uvicorn.run(app, host=host, port=port, log_level="warning")


def export(
    model: ModelArgument,
    out: Annotated[str, Option(metavar="DIR", help="A folder, or s3://bucket/prefix.")],
    top: Annotated[int, Option(min=1, help="Neighbours per node.")] = 10,
    whole_model: Annotated[
        bool, Option("--model", help="Write the MLflow model itself, which runs without nodebench.")
    ] = False,
) -> None:
    """Write a champion's answers for all nodes, and its vectors if it has any, as Parquet."""
    from nodebench.tracking import models

    destination, out = open_store(out), out.rstrip("/")
    if whole_model:
        folder = models.champion_folder(model)
        _replace_model(destination, folder, out)
        print(out)
        return
    for name, data in models.load_champion(model)._model_impl.exports(top).items():
        destination.write(name, data)
        print(f"{out}/{name}")


def _replace_model(destination: Store, folder: Path, shown: str) -> None:
    """It may replace an earlier model, whose files must then go, but nothing else."""
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    names = [name for name in sorted(files) if "__pycache__" not in name]
    if not destination.exists("MLmodel") and (taken := next(filter(destination.exists, names), None)):
        raise NodebenchError(f"{shown} has a file {taken} already. Choose an empty folder.")
    earlier_code = [key for key in destination.keys("code") if key.startswith("code/nodebench_model_")]
    earlier = {*earlier_code, *destination.keys("data/winner")}
    for name in names:
        destination.write_file(name, files[name])
    for name in earlier - set(names):
        destination.delete(name)
