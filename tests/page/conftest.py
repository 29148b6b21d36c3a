import pytest
from playwright.sync_api import sync_playwright

from tests.page.driver import Tab
from visualization.dashboard.options import Options
from visualization.dashboard.server import running


@pytest.fixture(scope="package")
def server(birds):
    """The address of a running dashboard, and its visits."""
    with running(Options()) as started:
        yield started


@pytest.fixture(scope="package")
def browser(chromium_path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path)


@pytest.fixture
def open_tab(browser):
    tabs = []

    def open_(url, **options):
        tabs.append(Tab(browser, url, **options))
        return tabs[-1]

    yield open_
    for tab in tabs:
        tab.page.context.close()
        assert not tab.errors
        assert not tab.foreign_requests


@pytest.fixture
def tab(open_tab, server):
    return open_tab(server[0])
