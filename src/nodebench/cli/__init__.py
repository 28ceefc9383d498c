"""The `nodebench` command. Each command imports what it needs when it runs, so that the others start quickly."""

import atexit
import gc
import os
import signal
import sys

from typer import Typer

from nodebench.cli import classify, graphs, home, methods, models, servers, studies
from nodebench.cli.options import with_option_groups
from nodebench.errors import NodebenchError

app = Typer(
    help="Find the best method for similar nodes, link prediction and node classification on your graph.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

for command in (
    *(studies.run, graphs.inspect, graphs.similar, graphs.score, classify.classify, graphs.embed),
    *(servers.up, servers.down, servers.status, servers.backfill, servers.add_dags, studies.add),
    *(home.report, home.remove, home.gc, methods.methods),
    *(models.serve, models.export, studies.split, methods.check),
):
    app.command()(with_option_groups(command))


def _root_cause(error: BaseException) -> BaseException:
    return _root_cause(error.__cause__) if error.__cause__ else error


def main() -> None:
    # Collecting garbage during the imports and at exit would take a third of a quick command's time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # or it searches every installed package
    # `kill` gets the same clean ending as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="nodebench")
    except (NodebenchError, OSError) as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        from mlflow.exceptions import MlflowException

        if not isinstance(error, MlflowException):
            raise
        sys.exit(f"Error: MLflow: {_root_cause(error)}")
