"""A real browser for tests. Use it with `from browser import browser_page  # noqa: F401`."""

import shutil

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
# Only the loopback address resolves, so no page can reach an outside host.
OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture
def browser_page():
    """A Playwright page in headless Chromium.

    `page.errors` collects console errors and uncaught exceptions, and `page.requested` every URL asked for.
    """
    if CHROMIUM is None:
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE) as browser,
    ):
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.errors, page.requested = [], []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: page.requested.append(request.url))
        yield page
