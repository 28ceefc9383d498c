"""Commands that start, stop and use Airflow and MLflow."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from nodebench import settings
from nodebench.cli import output
from nodebench.cli.options import AcceptChangesOption, DryRunOption, NameOption, Studying
from nodebench.cli.reading import Reading
from nodebench.errors import NodebenchError

if TYPE_CHECKING:
    from nodebench.servers.backfill import Result

AirflowPort = Annotated[
    int | None, Option(min=1, max=65535, help="Default: NODEBENCH_AIRFLOW_PORT, or 8080.")
]
MlflowPort = Annotated[int | None, Option(min=1, max=65535, help="Default: NODEBENCH_MLFLOW_PORT, or 5000.")]

INTERRUPTED = 130


def _addresses() -> str:
    from nodebench.servers.client import ui_url

    if settings.setting("AIRFLOW_API"):
        return f"Airflow: {ui_url()}\nMLflow:  {settings.mlflow_url()}"
    kept = "NODEBENCH_AIRFLOW_PASSWORD" if settings.setting("AIRFLOW_PASSWORD") else settings.password_file()
    login = f"log in as {settings.AIRFLOW_USER}; the password is in {kept}"
    return f"Airflow: {settings.airflow_url()}  ({login})\nMLflow:  {settings.mlflow_url()}"


def up(
    airflow_port: AirflowPort = None,
    mlflow_port: MlflowPort = None,
    schedule: Annotated[
        str | None, Option(metavar="CRON", help="When to read the sources again, or `off`. Default: @weekly.")
    ] = None,
    budget: Annotated[
        str | None,
        Option(metavar="TIME", help="For each scheduled study, such as 10m. Default: the main study's."),
    ] = None,
    slots: Annotated[int | None, Option(min=1, help="Trials at a time. Default: one per core.")] = None,
) -> None:
    """Start Airflow and MLflow in the background, on loopback."""
    from nodebench.servers import embedded

    chosen = {"AIRFLOW_PORT": airflow_port, "MLFLOW_PORT": mlflow_port, "SCHEDULE": schedule, "SLOTS": slots}
    embedded.up(chosen | {"SCHEDULE_BUDGET": budget}, output.say)
    print(_addresses())


def down() -> None:
    """Stop Airflow and MLflow, and cancel their unfinished runs."""
    from nodebench.servers import embedded

    embedded.down(output.say)
    output.say("The servers are stopped.")


def status() -> None:
    """Show the servers and their active runs. Exits with 1 unless all are running."""
    from nodebench.servers import client, embedded

    pids = embedded.status()
    if not any(pids.values()):
        print("The servers are not running. `nodebench up` starts them.")
        raise Exit(1)
    rows = [(name, str(pid or "stopped"), str(embedded.service(name).log)) for name, pid in pids.items()]
    print(output.table(("server", "process", "log"), rows))
    if not all(pids.values()):
        print("`nodebench up` starts those that stopped.")
        raise Exit(1)
    print(_addresses())
    with embedded.client() as airflow:
        for run in airflow.runs(state=client.ACTIVE):
            print(
                f"{run['state']}: {run['dag_id']} {run['partition_key'] or ''}".rstrip(), client.run_url(run)
            )


def add_dags(
    dags: Annotated[Path, Argument(metavar="DAGS_FOLDER", help="Where your Airflow looks for DAGs.")],
    plugins: Annotated[Path, Argument(metavar="PLUGINS_FOLDER", help="Where it looks for plugins.")],
) -> None:
    """Copy nodebench's DAGs and its Reports page into an Airflow of your own."""
    from nodebench.servers import copy_to_airflow

    print(*copy_to_airflow(dags, plugins), sep="\n")
    output.say("Restart Airflow's API server and scheduler, so that they load the plugin.")


def backfill(
    studying: Studying,
    reading: Reading,
    datasets: Annotated[
        list[str] | None,
        Argument(metavar="[GRAPH]...", help="Names, files or URLs. Default: every registered dataset."),
    ] = None,
    name: NameOption = None,
    accept_changes: AcceptChangesOption = False,
    dry_run: DryRunOption = False,
    airflow_port: AirflowPort = None,
    mlflow_port: MlflowPort = None,
) -> None:
    """Validate and register datasets, and run their missing trials through Airflow."""
    from nodebench.datasets import versions
    from nodebench.servers import backfill
    from nodebench.servers.client import ui_url

    if (name or reading.given()) and len(datasets or []) != 1:
        raise NodebenchError("--name, --labels and the other reading options need exactly one dataset.")
    if not (graphs := list(dict.fromkeys(datasets or versions.registered()))):
        raise NodebenchError("No dataset is registered yet. Name one, as in `nodebench backfill demo`.")
    options = studying.options()
    if dry_run:
        from nodebench.datasets import load
        from nodebench.pipeline import steps

        for graph in graphs:
            output.show_plan(steps.preview(load(graph, name=name, **reading.given()), options, name))
        return
    from nodebench.servers.submission import submission_of

    submissions = {
        name or graph: submission_of(graph, reading.given(), options, name, accept_changes)
        for graph in graphs
    }
    failed = False
    try:
        for result in backfill.run(
            submissions, {"AIRFLOW_PORT": airflow_port, "MLFLOW_PORT": mlflow_port}, output.say
        ):
            _show(result)
            failed |= bool(result.problems)
    except backfill.LeftRunning:
        output.say(
            f"\nThe work goes on in Airflow, at {ui_url()}. To stop it, mark its run as failed there"
            " or run `nodebench down`. Finished trials are kept."
        )
        raise Exit(INTERRUPTED) from None
    print(_addresses())
    raise Exit(1 if failed else 0)


def _show(result: Result) -> None:
    from nodebench.servers.backfill import report_addresses

    if result.report:
        print(f"\n{result.name}", *result.report["verdict"], *result.report["published"], sep="\n")
        print("Report: ", "\n         ".join(report_addresses(result.report)), flush=True)
    for problem in result.problems:
        output.say(f"Error: {problem}")
    if result.problems:
        output.say(f"The run of {result.name} failed. Its logs: {result.run_url}")
