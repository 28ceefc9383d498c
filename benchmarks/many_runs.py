"""Selection and the report with 5,000 runs in MLflow."""

import argparse

from benchmarks.harness import print_table, scratch_home, timed
from nodebench.pipeline import local, steps
from nodebench.pipeline.state import StudyState
from nodebench.study.plan.request import Options
from nodebench.study.run.execution import Executor
from nodebench.study.run.meter import Meter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    runs = parser.parse_args().runs
    # One study over a wide grid: the worst case, since every run is read.
    options = Options(
        methods=["lp", "degree"], tasks=["similarity"], params={"epsilon": [i / runs for i in range(1, runs)]}
    )
    with scratch_home():
        request = local.submit("demo", {}, options, None, False)
        state = StudyState(request)
        executor = Executor(state.dataset, Meter())
        for entry in state.plan.entries:
            for trial in entry.trials:
                state.trial_log.record(trial, executor.run(trial))
        planning, missing = timed(lambda: steps.plan(request, "grid"))
        reporting, finished = timed(lambda: steps.conclude(StudyState(request), publish=False))
        assert not missing and not finished.failures
    print_table(
        ["runs", "finding what is missing, s", "selection and report, s"], [(runs, planning, reporting)]
    )


if __name__ == "__main__":
    main()
