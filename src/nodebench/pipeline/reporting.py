"""Former names, until their callers have moved to `concluding` and `history`."""

from nodebench.pipeline import history
from nodebench.pipeline.concluding import conclude
from nodebench.pipeline.history import OVERVIEW_KEY, overview
from nodebench.pipeline.state import StudyState
from nodebench.study.records.record import StudyRecord as Finished

__all__ = ["OVERVIEW_KEY", "Finished", "finish", "overview", "reports"]


def reports() -> list[Finished]:
    mains = [record for name in history.datasets() if (record := history.main(name))]
    return sorted(mains, key=lambda record: record.created, reverse=True)


def finish(state: StudyState) -> Finished:
    return conclude(state, publish=False)
