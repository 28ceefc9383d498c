"""Commands about methods."""

import inspect
import json
from typing import Annotated

from typer import Argument, Exit, Option

from nodebench.cli import output


def methods(
    name: Annotated[str | None, Argument(help="Describe this method in full.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the methods, or describe one."""
    from nodebench import method_list
    from nodebench.methods import registry

    rows = method_list.describe(name)
    if as_json:
        print(json.dumps(rows, indent=2))
    elif name:
        for kind, row in zip(registry.variants(name), rows, strict=True):
            print(inspect.cleandoc(kind.__doc__ or ""), row["citation"], sep="\n\n", end="\n\n")
            swept = {key: ", ".join(map(str, values)) for key, values in row["grid"].items()}
            params = [(key, json.dumps(value), swept.get(key, "")) for key, value in row["params"].items()]
            print(output.table(("parameter", "default", "grid"), params), end="\n\n")
    else:
        lines = [(row["name"], row["family"], ",".join(row["tasks"]), row["summary"]) for row in rows]
        print(output.table(("method", "family", "tasks", ""), lines))


def check(method: Annotated[str, Argument(help="A method's file or name.")]) -> None:
    """Run the contract tests on a method."""
    from nodebench.methods import checks, registry

    kind, failed = registry.find(method), False
    for name, build in checks.AWKWARD_GRAPHS.items():
        try:
            checks.check_directions(kind, build())
            print(f"ok      {name}")
        except Exception as error:
            failed = True
            print(f"FAILED  {name}: {type(error).__name__}: {error}")
    raise Exit(int(failed))
