"""Records on their own: which study is the main one, and what Changes say of an earlier one."""

import json
from functools import cache

import pytest
from report.sample import clubs, duel, text_of

from nodebench import report
from nodebench.errors import NodebenchError
from nodebench.pipeline import history
from nodebench.report.results import as_record, verdicts_of
from nodebench.store import open_store
from nodebench.study.plan.request import Options, prepare
from nodebench.study.records import archive, scope

MINE, EDITED = "store:attachments/11/mine.py", "store:attachments/22/mine.py"


@cache
def judged():
    return as_record(duel(a=0.2, b=0.9))


def record(study_id="a1", fields=None, **options):
    whole = prepare(Options(suite=options.pop("suite", "quick"))).model_dump(mode="json") | options
    suite = whole["suite"]
    about = {"suite": suite["name"], "shipped_suite": True, "paper": suite["paper"]}
    place = {"id": study_id, "folder": f"reports/clubs/{study_id}"}
    return judged().model_copy(update={"request": {"options": whole}} | about | place | (fields or {}))


@pytest.mark.parametrize(
    ("main", "later", "reason"),
    [
        ({}, {}, ""),
        ({}, {"seed": 3, "force": True, "time_limit": 0.5}, ""),
        ({}, {"methods": ["+simrank"]}, ""),
        ({}, {"tasks": ["similarity"]}, ""),
        ({}, {"tasks": ["links"]}, "it leaves out similarity"),
        ({}, {"tasks": ["links"], "main": True}, ""),
        ({}, {"params": {"dim": 16}}, "it fixes dim"),
        ({}, {"fields": {"cut_short": True}}, "it was cut short"),
        ({}, {"suite": "paper"}, "its suite selects on the reported data"),
        ({"suite": "paper"}, {}, ""),
        ({"methods": ["ra", "degree"]}, {"methods": ["degree"]}, "it leaves out ra"),
        ({"methods": ["ra", "degree"]}, {"methods": ["degree", "cn", "ra"]}, ""),
        ({"methods": ["degree"]}, {}, ""),
        ({"methods": [f"+{MINE}"]}, {"methods": [f"+{EDITED}"]}, ""),
        ({"methods": [f"+{MINE}"]}, {}, "it leaves out mine.py"),
        ({"params": {"dim": 16}}, {"params": {"dim": [8, 16]}}, ""),
        ({"params": {"dim": [8, 16]}}, {"params": {"dim": 16}}, "it fixes dim"),
        ({"params": {"dim": 16}}, {}, ""),
    ],
)
def test_a_study_replaces_the_main_one_unless_it_covers_less(main, later, reason):
    assert scope.side_reason(record(**later), record(**main)) == reason
    assert scope.side_reason(record(**later), None) == ""


def test_a_study_that_lost_every_result_of_a_task_stays_aside():
    empty = [verdict.model_copy(update={"entries": []}) for verdict in judged().verdicts]
    assert (
        scope.side_reason(record(fields={"verdicts": empty}), record()) == "it has no result for similarity"
    )


def test_tighter_limits_narrow_a_study_only_if_they_cost_it_a_result():
    (verdict,) = judged().verdicts
    stopped = verdict.entries[0].model_copy(update={"status": "over_time", "test": {}})
    fields = {"verdicts": [verdict.model_copy(update={"entries": [verdict.entries[1], stopped]})]}
    assert scope.side_reason(record(fields=fields, time_limit=1), record()) == "its limits stopped a"
    assert scope.side_reason(record(fields=fields, time_limit=1), record(time_limit=1)) == ""
    assert scope.side_reason(record(fields=fields, budget=5), record()) == ""


def test_refresh_repeats_the_options_but_not_force():
    archive.save(record(force=True, methods=["ra"], seed=4), {})
    assert history.standing_options("clubs") == Options(methods=["ra"], seed=4)
    assert history.standing_options("other") == Options()


def test_a_record_is_plain_json_and_a_damaged_one_hides_no_other():
    first, second = record("a1"), record("b2")
    for each in (first, second):
        archive.save(each, {})
    archive.set_main(second)
    stored = json.loads(open_store().read("reports/clubs/a1/record.json"), parse_constant=pytest.fail)
    assert archive.main("clubs").content == second.content
    assert json.loads(json.dumps(first.winners(), allow_nan=False))["similarity"]["method"] == "a"

    open_store().write("reports/clubs/b2/record.json", b'{"format": 2, "data')
    assert archive.main("clubs").id == "a1"
    open_store().write("reports/clubs/b2/record.json", json.dumps(stored | {"format": 99}).encode())
    with pytest.raises(NodebenchError, match="newer nodebench"):
        archive.studies("clubs")


def changes(study, earlier):
    verdicts = verdicts_of(study)
    return text_of(report.render_record(study, verdicts, as_record(study, verdicts), earlier, None))


def test_changes_name_the_earlier_winner_even_if_it_did_not_run_now():
    score = judged().winners()["similarity"]["value"]
    text = changes(duel(dataset=clubs(seed=2), b=0.9), judged())
    assert (
        f"a had won, and has no result in this study, where b ranks first (Precision {score:.3f} before"
        in text
    )


@pytest.mark.parametrize(
    "difference", [{"protocol_version": 0}, {"protocol_name": "other"}, {"metric": "map"}]
)
def test_changes_never_compare_figures_that_were_measured_differently(difference):
    verdicts = [verdict.model_copy(update=difference) for verdict in judged().verdicts]
    text = changes(duel(a=0.9, b=0.2), judged().model_copy(update={"verdicts": verdicts}))
    assert "the winner changed from a to b (the figures were measured in another way" in text
    assert ("before and now" in text) == ("metric" in difference)
