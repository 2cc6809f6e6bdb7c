import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import rebalance
from tests.service.servers import running_server

PATIENCE_MILLISECONDS = 60_000
NO_BACKGROUND_TRAFFIC = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DRAWS = "new Promise(done => { requestAnimationFrame(() => done(true)); setTimeout(() => done(false), 15000) })"


def pytest_collection_modifyitems(items):
    """A tab that stops drawing stalls every click. A fault of ours fails an assertion, or stalls the new tab too."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=1, only_rerun="TimeoutError"))


@pytest.fixture(scope="session")
def keyed_server(tmp_path_factory):
    """Its keys are "first" and "second". No other test's jobs are on it, so its jobs can be counted."""
    folder = tmp_path_factory.mktemp("keyed")
    lake = folder / "lake"
    lake.mkdir()
    with running_server(folder, api_keys="first,second", allowed_sources=lake, allowed_destinations=lake) as running:
        yield running


@pytest.fixture
def client(shared_server):
    with rebalance.Client(shared_server.url) as made:
        yield made


# Not for the whole session, since Playwright holds this thread's event loop while it is open.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("There is no chromium on the PATH.")
    with sync_playwright() as playwright:
        launches = (playwright.chromium.launch(executable_path=chromium, args=NO_BACKGROUND_TRAFFIC) for _ in range(3))
        yield next(filter(_draws, launches))


def _draws(browser):
    """Chromium can come up without ever drawing a frame, and Playwright clicks only between frames."""
    with browser.new_page() as tab:
        return tab.evaluate(DRAWS)


@pytest.fixture
def page(browser):
    """A tab in which any script error, and anything that the page's own policy blocks, fails the test."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(PATIENCE_MILLISECONDS)
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    tab, complaints = context.new_page(), []
    tab.on("pageerror", lambda error: complaints.append(str(error)))
    tab.on("console", lambda note: "Content Security Policy" in note.text and complaints.append(note.text))
    yield tab
    context.close()
    assert complaints == []
