from math import inf, nan

import pytest
from report.sample import Builder, clubs, duel

from nodebench.report.sections import ablations, optimisers
from nodebench.study.judge.results import Status
from nodebench.study.judge.verdict import decide


def drawn(builder):
    """Each line's losses, over the figures of the total loss."""
    lines = {}
    for block in optimisers.section(builder.study()).blocks:
        if block.kind == "figure" and not block.small:
            for point in block.charts[0].spec["data"]["values"]:
                lines.setdefault(point["name"], []).append(point["y"])
    return lines


def diverge(builder, *losses, **params):
    builder.lose("mtgae (fast)", Status.DIVERGED, "It blew up.", curves={"loss": losses}, **params)


def test_every_diverged_run_is_drawn_up_to_where_it_blew_up():
    builder = Builder(clubs())
    builder.add("mtgae", "autoencoder", 0.2, curves={"loss": (90, 9)}, optimizer="adam", rate=0.001, gamma=2)
    diverge(builder, 90, nan, optimizer="adam", rate=5, gamma=2)
    diverge(builder, *[90] * 401, 1e9, optimizer="sgd", rate=0.001, gamma=2)
    diverge(builder, 50, inf, optimizer="sgd", rate=0.001, gamma=5)
    diverge(builder, 40, 30, 1e7, optimizer="sgd", rate=0.001, gamma=20)
    assert {name: (losses[0], losses[-1]) for name, losses in drawn(builder).items()} == {
        "Adam, 0.001": (90, 9),
        "Adam, 5 (diverged)": (90, 900),
        "SGD, 0.001 (diverged)": (90, 900),
        "Run 1: SGD, 0.001 (diverged)": (50, 5e13),
        "Run 2: SGD, 0.001 (diverged)": (40, 1e7),
    }


def test_a_diverged_run_is_drawn_with_nothing_to_compare_it_with():
    builder = Builder(clubs())
    diverge(builder, 50, nan, optimizer="sgd", rate=1)
    assert drawn(builder) == {"Run 1: SGD, 1 (diverged)": [50, 5e13]}


def test_a_method_is_credited_only_with_its_gain_over_its_ablation():
    noises = {"dwns": 0.2, "dwns (ablation)": 0.9, "mtgae": 0.9, "mtgae (ablation)": 0.2, "line": 0.5}
    study = duel(**noises, graphgan=0.01, **{"graphgan (ablation)": 0.01})
    rows = {row[0]: row for row in ablations.table(decide(study.contests[0])).rows}
    effects = {label: row[-1] for label, row in rows.items()}
    assert effects == {"dwns": "helps", "mtgae": "harms", "graphgan": "adds nothing clear"}
    _, whole, without, gain, *_ = rows["dwns"]
    assert gain.number == pytest.approx(whole.number - without.number)
    assert ablations.table(decide(duel(line=0.5).contests[0])) is None
