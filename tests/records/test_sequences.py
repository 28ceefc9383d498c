"""After any sequence of what users do, every view agrees with the records, and those with what was done."""

import io
import random

import pandas as pd
import pytest
from records.views import best_runs, cli, tables
from studies import write_graph

import nodebench
from nodebench.datasets import versions
from nodebench.errors import NodebenchError
from nodebench.pipeline import history, local, steps
from nodebench.study.plan.request import prepare
from nodebench.study.run.progress import Progress
from nodebench.tracking import models

pytestmark = pytest.mark.usefixtures("tracked")

TASKS = ["similarity", "links"]
SUITE = "methods: [degree, cn, ra]\ntasks: {similarity: {}, links: {splits: 1}}\n"
STEPS = ["run", "narrow_run", "change_file", "break_file", "tight_budget", "refresh", "gc"]


class User:
    """Acts, and keeps its own account of what each view must then show."""

    def __init__(self, folder, rng):
        self.folder, self.rng, self.out = folder, rng, folder / "out"
        (folder / "tiny.yaml").write_text(SUITE)
        self.version, self.refused = 0, False
        self.main = None
        self.latest = {}
        self.champions = {}
        self.nodes_of = {}
        self.change_file()
        cli("add", self.edges, "--labels", self.labels)

    def change_file(self):
        self.version += 1
        self.edges, self.labels = write_graph(self.folder, seed=self.version)
        with self.edges.open("a") as file:
            file.writelines(f"new{self.version},n{node}\n" for node in (10, 11, 12))
        self.broken = False

    def break_file(self):
        self.edges.write_text("source,target\n007,7\n7,NA\n")
        self.broken = True

    def run(self, *options, narrow=False):
        arguments = ("run", "clubs", "--suite", self.folder / "tiny.yaml", "--out", self.out, "--threads", 1)
        if self.is_refused(lambda: cli(*arguments, *options)):
            return
        result = cli(*arguments, *options)
        written = (self.out / "report.html").read_bytes()
        (record,) = [
            one for one in history.studies("clubs") if history.read_file(one, "report.html") == written
        ]
        assert result.stdout.splitlines() == record.verdict
        assert set(record.published) <= set(result.stderr.splitlines())
        check_results((self.out / "results.csv").read_text(), record)
        stopped = any(entry.status == "over_time" for verdict in record.verdicts for entry in verdict.entries)
        self.note(record, narrow or stopped)

    def narrow_run(self):
        self.run(
            *self.rng.choice([("--methods", "degree"), ("--methods", "cn"), ("--task", "links")]), narrow=True
        )

    def tight_budget(self):
        self.run(*self.rng.choice([("--time-limit", 1e-6), ("--budget", "1s")]))

    def refresh(self):
        """The calls of the DAG's tasks."""
        if self.is_refused(lambda: steps.ingest("clubs")):
            return
        version, main = steps.ingest("clubs"), history.main("clubs")
        if main.digest != version.digest or not main.complete:
            options = prepare(history.standing_options("clubs"))
            assert (options.methods, options.tasks) == ([], [])
            request = steps.Request(dataset="clubs", digest=version.digest, options=options)
            self.note(local.run(request, Progress(), workers=1, out=None, publish=True).record)

    def gc(self):
        cli("gc", *self.rng.choice([(), ("--history",)]))
        kept = {record.id for record in history.studies("clubs")}
        self.latest = {task: record for task, record in self.latest.items() if record.id in kept}

    def is_refused(self, action):
        self.refused = self.broken
        if self.broken:
            with pytest.raises(NodebenchError):
                action()
        return self.broken

    def note(self, record, narrow=False):
        assert record.digest == versions.latest("clubs").digest
        self.nodes_of[record.digest] = f"new{self.version}"
        if not narrow and list(record.decisive) == TASKS:
            self.main = record
        self.latest |= dict.fromkeys(record.decisive, record)
        self.champions |= {each.task: each for each in record.publications if each.champion_version}

    def check(self):
        assert history.main("clubs").id == self.main.id
        assert cli("report", "clubs", "--out", self.out).stdout.splitlines() == self.main.verdict
        check_results((self.out / "results.csv").read_text(), self.main)
        self.check_overview()
        self.check_best_runs()
        self.check_champions()

    def check_overview(self):
        cli("report", "--out", self.out)
        page = (self.out / "overview.html").read_text()
        listed = tables(page, "Main studies")[0].loc["clubs"]
        is_stale = self.refused or versions.latest("clubs").digest != self.main.digest
        assert (listed.Study, listed.State.startswith("Stale")) == (self.main.id, is_stale)
        shown = [tuple(table.loc["clubs", ["Winner", "Value"]]) for table in tables(page, "Winners")]
        assert shown == [(one["method"], pytest.approx(one["value"])) for one in self.main.winners().values()]

    def check_best_runs(self):
        best = best_runs()
        for task, record in self.latest.items():
            verdict = record.decisive[task]
            of_task = {method: run for (its_task, method), run in best.items() if its_task == task}
            logged = {
                method: (run.tags["study"], run.metrics[verdict.metric]) for method, run in of_task.items()
            }
            assert logged == {
                one.label: (record.id, one.test[verdict.metric].value) for one in verdict.finished
            }
            assert [method for method, run in of_task.items() if "winner" in run.tags] == [
                verdict.winner.label
            ]

    def check_champions(self):
        for publication in self.champions.values():
            champion = models.champion(publication.model)
            assert (champion.version, champion.reference) == (
                publication.champion_version,
                publication.champion_method,
            )
            node = self.nodes_of[publication.champion_digest]
            answer = nodebench.load_model(publication.model).predict(pd.DataFrame({"node": [node]}))
            assert answer["neighbor"].notna().all()
        assert self.champions["similarity"].champion_method != "degree"


def check_results(text, record):
    rows = pd.read_csv(io.StringIO(text), converters={"value": lambda cell: float(cell or "nan")}).dropna(
        subset="value"
    )
    assert {(row.task, row.method, row.metric): row.value for row in rows.itertuples()} == {
        (verdict.task, entry.label, metric): figure.value
        for verdict in record.verdicts
        for entry in verdict.finished
        for metric, figure in entry.test.items()
    }


@pytest.mark.parametrize(
    ("seed", "rounds"), [(4, 1), *(pytest.param(seed, 3, marks=pytest.mark.slow) for seed in (1, 2))]
)
def test_every_view_agrees_with_the_records_after_each_step(tmp_path, seed, rounds):
    rng = random.Random(seed)
    user = User(tmp_path, rng)
    for step in ["run", *rng.sample(STEPS * rounds, len(STEPS) * rounds)]:
        print(step)
        getattr(user, step)()
        user.check()
