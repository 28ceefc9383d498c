"""Commands that hand over a published winner."""

from typing import Annotated

from typer import Argument, Option

from nodebench.cli import output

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
