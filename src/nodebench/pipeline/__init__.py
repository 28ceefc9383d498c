"""ingest -> plan -> run -> judge -> record -> report -> publish, for the command line and the DAGs alike.

DAG files import this module, so it stays light. The steps themselves are in `steps`.
"""

from collections.abc import Callable
from typing import Literal, get_args

Stage = Literal["grid", "extension"]
"""A round of trials. The second depends on the results of the first."""

STAGES: tuple[Stage, ...] = get_args(Stage)


def in_order[Step](run_stage: Callable[[Stage], object], conclude: Callable[[], Step]) -> Step:
    """The order of a study's steps. `nodebench run` passes functions that work, and a DAG ones that add tasks."""
    for stage in STAGES:
        run_stage(stage)
    return conclude()
