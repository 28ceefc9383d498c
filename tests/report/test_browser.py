from dataclasses import replace
from pathlib import Path

import pytest
from browser import browser_page  # noqa: F401
from report.sample import HOSTILE, duel, everything

from nodebench import report

SIDEWAYS = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
CLIPPED = "[...document.querySelectorAll('.chart')].filter(chart => chart.scrollWidth > chart.clientWidth + 1).length"
CUT_TABLES = "[...document.querySelectorAll('table')].filter(table => table.offsetWidth > innerWidth).length"
# As MLflow shows an HTML artifact.
FRAME = """html => document.body.append(Object.assign(document.createElement("iframe"), {
    sandbox: "allow-scripts", width: 900, height: 700, src: URL.createObjectURL(new Blob([html], {type: "text/html"}))
}))"""


@pytest.fixture
def page(browser_page):  # noqa: F811
    browser_page.set_default_timeout(120_000)
    yield browser_page
    assert browser_page.errors == []
    assert [url for url in browser_page.requested if not url.startswith(("file:", "blob:"))] == []


def visit(page, path, html):
    path.write_text(html, encoding="utf-8")
    page.goto(path.as_uri())


def assert_drawn(frame):
    frame.wait_for_selector("body[data-drawn]")
    charts = frame.locator(".chart")
    marks = charts.evaluate_all(
        "charts => charts.map(chart => chart.querySelectorAll('.role-mark path').length)"
    )
    assert marks and min(marks) > 0


def test_a_hostile_report_draws_offline_stays_text_downloads_and_fits_paper_and_a_phone(page, tmp_path):
    visit(page, tmp_path / "report.html", report.render(everything(hostile=True), everything()))
    assert_drawn(page)
    assert page.locator("h1").inner_text() == HOSTILE[0]
    assert page.locator(".key").last.inner_text().startswith("Adam")
    assert page.locator("#embeddings .key span").all_text_contents() == HOSTILE
    assert HOSTILE[0] in page.locator(".chart text").all_text_contents()
    page.locator("#embeddings .role-mark path").last.hover(force=True)
    assert any(name in page.locator("#vg-tooltip-element").inner_text() for name in HOSTILE)
    assert page.locator("img").count() == 0

    by_label = page.locator(".table", has=page.locator("h3", has_text="By label"))
    assert sorted(by_label.locator("td:first-child").all_text_contents()) == sorted(HOSTILE)
    for button, name, safe in (("CSV", "by-label.csv", "\n'=1+1,"), ("LaTeX", "by-label.tex", r"5\% \& \_")):
        with page.expect_download() as download:
            by_label.get_by_role("button", name=button).click()
        assert download.value.suggested_filename == name
        assert safe in Path(download.value.path()).read_text(encoding="utf-8")

    page.evaluate("document.querySelectorAll('details').forEach(table => table.open = true)")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    assert page.evaluate(CUT_TABLES) == 0
    assert page.locator(".key").first.evaluate("key => getComputedStyle(key).printColorAdjust") == "exact"

    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 380, "height": 700})
    for _ in range(100):
        if page.evaluate(CLIPPED) == 0:
            break
        page.wait_for_timeout(200)
    assert (page.evaluate(SIDEWAYS), page.evaluate(CLIPPED)) == (0, 0)


def test_in_a_sandboxed_frame_charts_draw_and_blocked_downloads_and_links_can_be_copied(page, tmp_path):
    visit(page, tmp_path / "outer.html", "<!doctype html><body>")
    study = duel(a=0.2, b=0.9)
    page.evaluate(FRAME, report.render(replace(study, experiment_id="7")))
    frame = page.frame_locator("iframe")
    frame.locator("body[data-drawn]").wait_for()
    assert_drawn(page.frames[1])
    frame.get_by_role("link", name="Embeddings").click()
    assert page.frames[1].evaluate("scrollY") > 0
    assert page.errors == []

    frame.get_by_role("button", name="CSV").first.click()
    assert frame.locator("textarea").input_value().startswith("Method,Precision,Low,High")
    frame.get_by_role("link", name="runs in MLflow").click()
    assert "/#/experiments/7/runs?searchFilter=tags.study" in frame.locator("textarea").input_value()
    page.errors[:] = [error for error in page.errors if "sandboxed" not in error]
