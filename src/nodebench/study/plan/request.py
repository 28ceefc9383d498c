"""What a user asks for, in a form that can be passed to any worker."""

import math
import time
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat, ValidationError

from nodebench import durations, resources
from nodebench.errors import NodebenchError
from nodebench.methods import registry
from nodebench.study.plan import attachments, suite
from nodebench.study.plan.suite import Entry, Repeats, Strict, Suite, TaskName

ADD = "+"
EVERY_METHOD = "*"


def _seconds(budget: object) -> object:
    return durations.parse(budget) if isinstance(budget, str) else budget


class Options(Strict):
    suite: str | Suite = "quick"
    tasks: list[TaskName] = []
    methods: list[str] = []
    """These replace the suite's methods; one written as `+name` joins them."""
    params: dict[str, Any] = {}
    """`name` or `method.name` to a value, or to a list of values to sweep."""
    seed: int = Field(0, ge=0, lt=2**31)
    seeds: Repeats | None = None
    splits: Repeats | None = None
    link_split: str | None = None
    force: bool = False
    main: bool = False
    """Make this the dataset's main study, even if it covers less."""
    budget: Annotated[PositiveFloat, BeforeValidator(_seconds)] | None = None
    """Seconds for the whole study, or text such as `10m`."""
    time_limit: PositiveFloat | None = None
    """Seconds per trial."""
    memory_limit: PositiveFloat | None = None
    """Gigabytes per trial."""

    def loaded_suite(self) -> Suite:
        return suite.load(self.suite) if isinstance(self.suite, str) else self.suite

    def time_budget(self) -> float:
        return self.time_limit or math.inf

    def memory_budget(self) -> float:
        return min(resources.memory_limit(), (self.memory_limit or math.inf) * resources.GB)


class Request(Strict):
    dataset: str
    digest: str
    options: Options = Options()
    started: float = Field(default_factory=time.time)

    @property
    def deadline(self) -> float:
        return self.started + (self.options.budget or math.inf)

    @property
    def not_before(self) -> float:
        """Older results do not count. A time, not a flag, so that a retried task keeps what it has redone."""
        return self.started if self.options.force else 0.0


def checked_options(**fields: Any) -> Options:
    try:
        return Options(**fields)
    except ValidationError as error:
        raise NodebenchError(suite.first_problem(error)) from None


def prepare(options: Options, *, attach: bool = True) -> Options:
    """On the user's machine: read the suite, and move the method files that are named into the store."""
    loaded = options.loaded_suite()
    folder = Path(options.suite).expanduser().parent if isinstance(options.suite, str) else Path()

    def portable(reference: str, beside: Path = Path()) -> str:
        if reference == EVERY_METHOD or reference in registry.names():
            return reference
        located = str(beside / reference) if (beside / reference).exists() else reference
        return attachments.attach(located) if attach else located

    def entries(listed: list[Entry] | None) -> list[Entry] | None:
        return listed and [
            entry.model_copy(update={"method": portable(entry.method, folder)}) for entry in listed
        ]

    tasks = {
        task: plan.model_copy(update={"methods": entries(plan.methods)})
        for task, plan in loaded.tasks.items()
    }
    methods = [
        ADD + portable(name.removeprefix(ADD)) if name.startswith(ADD) else portable(name)
        for name in options.methods
    ]
    whole = loaded.model_copy(update={"methods": entries(loaded.methods), "tasks": tasks})
    return options.model_copy(update={"suite": whole, "methods": methods})
