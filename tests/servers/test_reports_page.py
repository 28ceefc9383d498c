"""The Reports page in a real browser, which can reach no outside host."""

import httpx
import pytest
from deployments import write_graph, write_suite

from nodebench import settings
from nodebench.airflow import jobs
from nodebench.datasets import versions
from nodebench.pipeline import history

pytestmark = [pytest.mark.xdist_group("servers"), pytest.mark.timeout(1800)]

OURS = {"X-Requested-With": "nodebench"}


def inside(page):
    return page.frame_locator("iframe[title=Reports]")


def upload(page, name, **files):
    for field, file in files.items():
        inside(page).locator(f"input[name={field}]").set_input_files(file)
    inside(page).locator("input[name=name]").fill(name)
    inside(page).get_by_role("button", name="Read the files").click()


def outside_hosts(page):
    return [url for url in page.requested if url.startswith("http") and "//127.0.0.1:" not in url]


@pytest.fixture
def http(servers):
    """Signed in by cookie, as a browser is."""
    with httpx.Client(base_url=settings.airflow_url() + jobs.PAGES, trust_env=False, timeout=120) as client:
        login = {"username": settings.AIRFLOW_USER, "password": settings.airflow_password()}
        token = client.post(f"{settings.airflow_url()}/auth/token", json=login).json()["access_token"]
        client.cookies.set("_token", token)
        yield client


def test_from_upload_to_verdict_and_from_a_bad_row_to_its_validation_page(visit, tmp_path):
    edges, labels = write_graph(tmp_path, "<i>my graph")
    page = visit("/plugin/reports")
    inside(page).get_by_role("link", name="Upload a graph").click()
    inside(page).get_by_text("up to 4 GB").wait_for()
    upload(page, "uploaded", source=edges, labels=labels)
    inside(page).get_by_role("heading", name="What was read").wait_for()
    assert "90" in inside(page).locator("#summary").inner_text()
    assert versions.latest("uploaded") is None

    inside(page).get_by_text("Choose tasks and methods").click()
    for ticked in ("similarity", "cn", "degree"):
        inside(page).get_by_label(ticked, exact=True).check()
    inside(page).get_by_role("button", name="Start the benchmark").click()
    inside(page).get_by_role("link", name="The run in Airflow").wait_for()
    page.reload()
    inside(page).get_by_role("heading", name="Verdict").wait_for()
    record = history.main("uploaded")
    assert record.verdict[1].strip() in inside(page).locator("#verdict").inner_text()
    inside(page).get_by_role("link", name="Report", exact=True).click()
    page.get_by_role("heading", name="uploaded", level=1).wait_for()
    assert page.url.endswith(record.report_key)
    assert page.evaluate("() => window.origin") == "null"

    edges.write_text("source,target,weight\na,b,1\n<b>bold</b>,c,-2\nc,a,1\n")
    page.goto(f"{settings.airflow_url()}/plugin/reports/upload")
    upload(page, "uploaded", source=edges)
    inside(page).get_by_role("link", name="Validation page").wait_for()
    assert "-2" in inside(page).get_by_role("alert").inner_text()
    inside(page).get_by_role("link", name="All reports").click()
    entry = inside(page).locator("article", has_text="uploaded")
    assert "Stale. A newer file was refused" in entry.inner_text()
    entry.get_by_role("link", name="Validation page").click()
    page.wait_for_url(lambda url: "/validation?" in url)
    assert "-2" in page.locator("body").inner_text()
    assert page.locator("b", has_text="bold").count() == 0
    assert outside_hosts(page) == []


def test_a_reports_address_survives_a_login_and_a_side_study_can_become_the_main_one(
    servers, backfilled, visit, tmp_path
):
    main = history.main("south")
    servers.run("run", "south", "--suite", write_suite(tmp_path, "cn", "degree"), "--methods", "degree")
    side = history.studies("south")[0]
    page = visit(f"{jobs.PAGES}/{main.report_key}")
    page.get_by_role("heading", name="south", level=1).wait_for()

    page.goto(f"{settings.airflow_url()}/plugin/reports")
    south = inside(page).locator("article", has_text="south")
    assert "south-similarity" in south.inner_text()
    with page.context.expect_page() as opened:
        south.get_by_role("link", name="Open in MLflow").click()
    opened.value.frame_locator("iframe").get_by_role("heading", name="south", level=1).wait_for()
    opened.value.close()

    south.get_by_role("link", name="History").click()
    page.wait_for_url("**/plugin/reports/datasets/south")
    inside(page).locator("article", has_text="Side study").get_by_role("button").click()
    inside(page).get_by_role("heading", name=f"Main study {side.id}").wait_for()
    assert history.main("south").id == side.id
    history.make_main("south", main.id)


def test_the_pages_need_a_login_and_serve_nothing_else(backfilled, http):
    record = history.main("north")
    paths = ["/", "/upload", "/static/frame.js", "/datasets/north", "/reports/overview.html"]
    paths += [
        f"/{record.report_key}",
        f"/{record.results_key}",
        f"/validation?of={versions.latest('north').docs_key}",
    ]
    assert {http.get(path).status_code for path in paths} == {200}
    others = [f"/{record.folder}/record.json", "/reports/north/none/report.html", "/datasets/nowhere"]
    others += ["/validation?of=datasets/north/source.json", "/static/absent.js"]
    assert {http.get(path).status_code for path in others} == {404}
    http.cookies.clear()
    assert {http.get(path).status_code for path in paths} == {401}
    assert http.put("/uploads?name=a.csv", content="a,b", headers=OURS).status_code == 401


def test_uploads_are_keyed_by_content_and_only_our_own_page_can_send_one(backfilled, http):
    def put(name, content):
        return http.put("/uploads", params={"name": name}, content=content, headers=OURS)

    first, second = (put("../edges.csv", content).json()["location"] for content in ("a,b", "c,d"))
    assert first != second
    assert first.startswith(f"{settings.store_location()}/uploads/")
    assert "/../" not in first
    assert put("method.py", "print()").status_code == 415
    assert http.put("/uploads?name=a.csv", content="a,b").status_code == 403
    assert http.post(f"/datasets/north/main/{history.main('north').id}").status_code == 403
