"""Which entries a task has: the suite's, as the options replace or add to them."""

from collections.abc import Iterator
from functools import cache

from nodebench.methods import Method, registry
from nodebench.study.plan import grids
from nodebench.study.plan.request import ADD, EVERY_METHOD, Options
from nodebench.study.plan.suite import Entry, TaskPlan


def named(options: Options) -> list[str]:
    return [name.removeprefix(ADD) for name in options.methods]


def listed(options: Options, plan: TaskPlan, task: str, dataset_name: str) -> list[Entry]:
    of_suite = [
        entry.on(dataset_name).model_copy(update={"method": name})
        for entry in (options.loaded_suite().methods if plan.methods is None else plan.methods)
        for name in (registry.names() if entry.method == EVERY_METHOD else [entry.method])
    ]

    if options.loaded_suite().allowance is None:
        of_suite = [_with_usual_worth(entry, task) for entry in of_suite]

    def distance(entry: Entry) -> tuple[bool, bool]:
        return entry.label is not None, task not in (entry.tasks or [task])

    asked = {}
    for name in named(options):
        # A named method takes its settings from the suite's plain entry, but runs whatever the rules say.
        own = (entry for entry in of_suite if entry.method == name)
        plain = min(own, key=distance, default=Entry(method=name))
        asked[name, plain.label] = plain.without_rules()
    adding = all(name.startswith(ADD) for name in options.methods)
    kept = [entry for entry in of_suite if adding and (entry.method, entry.label) not in asked]
    return [*kept, *asked.values()]


def _with_usual_worth(entry: Entry, task: str) -> Entry:
    """In a suite that runs everything, worth only says what goes first. The default suite knows what often wins."""
    alike = (
        usual.worth
        for usual in _default_entries()
        if (usual.method, usual.label) == (entry.method, entry.label) and task in (usual.tasks or [task])
    )
    return entry.model_copy(update={"worth": entry.worth or max(alike, default=0)})


@cache
def _default_entries() -> list[Entry]:
    return Options().loaded_suite().methods


def with_ablation(entry: Entry, kind: type[Method], options: Options) -> Iterator[Entry]:
    """The entry and, for a method's plain one, the same with the method's own contribution switched off."""
    yield entry
    fixed = {*entry.params, *grids.overrides_for(kind, options.params)}
    if kind.ablation and entry.label is None and fixed.isdisjoint(kind.ablation):
        changed = {
            "label": f"{kind.name} (ablation)",
            "params": entry.params | dict(kind.ablation),
            "worth": 0,
        }
        yield entry.model_copy(update=changed)
