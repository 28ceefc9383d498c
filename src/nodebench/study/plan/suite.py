"""Suites: YAML files that say which methods, grids and protocols a study has."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from nodebench import tasks
from nodebench.errors import NodebenchError
from nodebench.graph import Graph

TaskName = Annotated[str, AfterValidator(lambda name: tasks.find(name).name)]
Repeats = Annotated[int, Field(ge=1, le=1000)]
ALWAYS = 1e9
MOST_BYTES = 1 << 20
SHIPPED = Path(__file__).parent / "suites"


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Entry(Strict):
    """A method in a suite. Without `grid` it is swept over its own; `params` are fixed."""

    method: str
    label: str | None = None
    params: dict[str, Any] = {}
    params_on: dict[str, dict[str, Any]] = {}
    """Further fixed parameters, by dataset name."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] | None = None
    tasks: list[TaskName] | None = None
    only: Literal["directed", "undirected", "user-item", "one-kind", "features"] | None = None
    worth: Annotated[float, BeforeValidator(lambda value: ALWAYS if value == "any" else value)] = Field(
        0, ge=0
    )
    """The estimated seconds that it may take beside the suite's allowance. `any` assures its first setting."""
    above_nodes: int = 0
    max_nodes: int | None = None
    max_edges: int | None = None

    def on(self, dataset_name: str) -> Entry:
        return self.model_copy(update={"params": self.params | self.params_on.get(dataset_name, {})})

    def without_rules(self) -> Entry:
        return Entry(method=self.method, label=self.label, params=self.params, grid=self.grid, worth=ALWAYS)

    def suits(self, graph: Graph) -> bool:
        direction = "directed" if graph.directed else "undirected"
        sides = "one-kind" if graph.is_item is None else "user-item"
        return (
            self.only in (None, direction, sides, "features" if graph.features else None)
            and graph.node_count > self.above_nodes
        )

    def too_large(self, graph: Graph) -> str | None:
        if self.max_nodes is not None and graph.node_count > self.max_nodes:
            return f"above {self.max_nodes:,} nodes"
        if self.max_edges is not None and graph.edge_count > self.max_edges:
            return f"above {self.max_edges:,} edges"
        return None


Entries = list[
    Annotated[Entry, BeforeValidator(lambda value: {"method": value} if isinstance(value, str) else value)]
]


class TaskPlan(Strict):
    methods: Entries | None = None
    metric: str | None = None
    seeds: Repeats | None = None
    splits: Repeats = 5
    kinds: list[str] | None = None
    train_shares: list[Annotated[float, Field(gt=0, lt=1)]] = [0.8]
    sample: PositiveInt | None = None
    datasets: list[str] = []
    """A dataset that some task lists enters only the tasks that list it."""


def _every_task() -> dict[str, TaskPlan]:
    return {name: TaskPlan() for name in tasks.names()}


class Shrink(Strict):
    """Caps for graphs above a number of edges."""

    above_edges: int
    seeds: Repeats
    link_splits: PositiveInt
    classify_splits: PositiveInt
    sample: PositiveInt
    grids: bool = True
    """False keeps only the first value of each grid, and `direction=both`."""


class Suite(Strict):
    name: str = Field(pattern=r"^\w[\w .-]*$")
    paper: bool = False
    seeds: Repeats = 1
    allowance: PositiveFloat | None = None
    """The estimated seconds of one core that each task may take. Without it, all is run."""
    extend_dim: bool = False
    methods: Entries = []
    tasks: dict[TaskName, TaskPlan] = Field(default_factory=_every_task)
    large: list[Shrink] = []

    def shrink_for(self, graph: Graph) -> Shrink | None:
        rules = [rule for rule in self.large if graph.edge_count > rule.above_edges]
        return max(rules, key=lambda rule: rule.above_edges, default=None)


def shipped() -> list[str]:
    return sorted(file.stem for file in SHIPPED.glob("*.yaml"))


def load(reference: str) -> Suite:
    """A shipped suite by name, or a user's file."""
    path = SHIPPED / f"{reference}.yaml" if reference in shipped() else Path(reference).expanduser()
    if not path.is_file():
        raise NodebenchError(
            f"There is no suite {reference!r}. Name one of {', '.join(shipped())}, or a YAML file."
        )
    if path.stat().st_size > MOST_BYTES:
        raise NodebenchError(f"{path} is larger than {MOST_BYTES >> 20} MB, which is the most for a suite.")
    try:
        fields = yaml.safe_load(path.read_bytes())
        return Suite.model_validate({"name": path.stem} | fields if isinstance(fields, dict) else fields)
    except yaml.YAMLError as error:
        raise NodebenchError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        raise NodebenchError(f"{path}: {first_problem(error)}") from None


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc'])) or 'the top level'}: {problem['msg'].removeprefix('Value error, ')}."
