"""Options that several commands share. Only Typer is imported here, so that `--help` is quick."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from nodebench.cli.reading import Reading

if TYPE_CHECKING:
    from nodebench.study.plan.request import Options

GraphArgument = Annotated[
    str,
    Argument(
        metavar="GRAPH", help="A catalogue name, a registered name, a file or a URL.", show_default=False
    ),
]
OutOption = Annotated[str | None, Option(help="A .csv or .parquet file, or s3://. Default: standard output.")]
MethodOption = Annotated[str, Option("--method", "-m", help="A name from `nodebench methods`, or a file.")]
ParamOption = Annotated[
    list[str] | None, Option("--param", "-p", metavar="NAME=VALUE", help="A method's parameter.")
]
SeedOption = Annotated[int | None, Option(min=0, max=2**31 - 1, help="Makes the result repeat exactly.")]
ThreadsOption = Annotated[int | None, Option(min=1, help="Cores to use. Default: all.")]
NameOption = Annotated[str | None, Option(help="The dataset's name. Default: the file's.")]
AcceptChangesOption = Annotated[
    bool, Option("--accept-changes", help="Take a new version even if much of the graph is gone.")
]
DryRunOption = Annotated[
    bool, Option("--dry-run", help="Show the missing trials with their time and memory; run nothing.")
]


@dataclass(frozen=True)
class Studying:
    """What to run."""

    suite: Annotated[str, Option(help="quick, full, paper, or your own YAML file.")] = "quick"
    task: Annotated[
        list[str] | None, Option(help="similarity, links or classify. Default: all that apply.")
    ] = None
    methods: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Names or files, in place of the suite's. +NAME adds to them."),
    ] = None
    param: Annotated[
        list[str] | None,
        Option("--param", "-p", metavar="[METHOD.]NAME=A,B", help="Fix or sweep a parameter."),
    ] = None
    seed: Annotated[int, Option(min=0, help="The first seed.")] = 0
    seeds: Annotated[int | None, Option(min=1, help="How many seeds a stochastic method gets.")] = None
    splits: Annotated[int | None, Option(min=1, help="How many link and classification splits.")] = None
    link_split: Annotated[str | None, Option(help="random, connected, temporal, latest or given.")] = None
    budget: Annotated[
        str | None, Option(metavar="TIME", help="End the study within this time, such as 90s, 10m or 2h.")
    ] = None
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="The most for each trial.")] = None
    memory_limit: Annotated[float | None, Option(metavar="GB", help="The most for each trial.")] = None
    force: Annotated[bool, Option("--force", help="Run finished trials again.")] = False
    main: Annotated[
        bool, Option("--main", help="Make this the dataset's main study, even if it covers less.")
    ] = False

    def options(self) -> Options:
        from nodebench.study.plan.request import checked_options

        plain = {
            name: value for name, value in vars(self).items() if name not in ("task", "methods", "param")
        }
        params = {name: _items([value]) for name, value in parse_params(self.param).items()}
        return checked_options(tasks=_items(self.task), methods=_items(self.methods), params=params, **plain)


def _items(texts: list[str] | None) -> list[str]:
    return [item.strip() for text in texts or [] for item in text.split(",") if item.strip()]


def parse_params(texts: list[str] | None) -> dict[str, str]:
    params = {}
    for text in texts or []:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value.strip(", "):
            raise BadParameter(f"write NAME=VALUE, not {text!r}", param_hint="--param")
        params[name] = value
    return params


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a `Reading` or a `Studying`, whose fields Typer then sees as options."""
    own = list(inspect.signature(command).parameters.values())
    groups = {one.name: one.annotation for one in own if one.annotation in (Reading, Studying)}
    plain = [one for one in own if one.name not in groups]
    added = [one for group in groups.values() for one in inspect.signature(group).parameters.values()]
    flat = [one.replace(kind=one.KEYWORD_ONLY) for one in (*plain, *added)]

    @wraps(command)
    def gather(**values: Any) -> None:
        built = {
            name: group(**{f.name: values.pop(f.name) for f in fields(group)})
            for name, group in groups.items()
        }
        command(**values, **built)

    gather.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    gather.__annotations__ = {one.name: one.annotation for one in flat}
    return gather
