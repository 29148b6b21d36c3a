import shutil
import sys
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from otfcbm.analysis.deletion import other_regions
from otfcbm.base.paths import asset
from otfcbm.data.readers import read_dataset
from tests.page.driver import Tab
from visualization.dashboard import training_job
from visualization.dashboard.options import Options
from visualization.dashboard.resources import Resources
from visualization.dashboard.server import running
from visualization.dashboard.views import checks


@pytest.fixture(scope="package", autouse=True)
def less_encoding():
    """Spares work that few tests look at: SAM's warm-up, and all but one control region."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Resources, "preload_sam", lambda _: None)
        patch.setattr(checks, "other_regions", lambda e, region: other_regions(e, region)[:1])
        yield


@pytest.fixture(scope="package")
def server(birds):
    """The address of a running dashboard, and its visits."""
    with running(Options()) as started:
        yield started


@pytest.fixture(scope="package")
def browser(chromium_path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path)


@pytest.fixture(scope="package")
def window(browser):
    """Tabs share its cache of Gradio's scripts. Each tab is still a visit of its own."""
    return browser.new_context(viewport={"width": 1440, "height": 900})


@pytest.fixture
def open_tab(browser, window):
    tabs = []

    def open_(url, **options):
        tabs.append(Tab(browser.new_context(**options) if options else window, url))
        return tabs[-1]

    yield open_
    for tab in tabs:
        (tab.page if tab.page.context is window else tab.page.context).close()
        assert not tab.errors
        assert not tab.foreign_requests


@pytest.fixture
def tab(open_tab, server):
    return open_tab(server[0])


@pytest.fixture
def tab_with(open_tab, server, birds, monkeypatch):
    """Opens the page on a copy of `birds` with another config."""

    def open_(**changes):
        model = replace(birds, config=birds.config.model_copy(update=changes))
        monkeypatch.setattr(server[1].resources, "models", [model])
        return open_tab(server[0])

    return open_


@pytest.fixture(autouse=True)
def free_places(request):
    """Or the shared server would count earlier tests' pages as still open."""
    yield
    if "server" in request.fixturenames:
        request.getfixturevalue("server")[1].expire(idle_seconds=0)


@pytest.fixture(scope="package")
def bird_data(tmp_path_factory):
    """Of its four test files, one is right, one wrong, one unfamiliar and one unreadable."""
    root = tmp_path_factory.mktemp("page") / "pond"
    layout = {
        "train/Mallard": ["nuthatch.jpg"],
        "train/Gadwall": ["crow.png"],
        "test/Mallard": ["mallard.png"],
        "test/Gadwall": ["pelican.png", "cup.jpg"],
    }
    for folder, names in layout.items():
        (root / folder).mkdir(parents=True)
        for name in names:
            shutil.copy(asset("examples", name), root / folder)
    (root / "test/Gadwall/torn.jpg").write_bytes(b"not a photo")
    return read_dataset(root)


@pytest.fixture
def data_tab(open_tab, server, bird_data, monkeypatch):
    monkeypatch.setattr(server[1].resources, "dataset", bird_data)
    tab = open_tab(server[0])
    tab.view("Dataset", "#panel-dataset .card")
    return tab


STAND_IN_WORKER = """
import pathlib, shutil, sys, time
signal, model, *_, out = sys.argv[1:]
print("progress: Training: 40%", flush=True)
while not pathlib.Path(signal).exists():
    time.sleep(0.05)
pathlib.Path(signal).unlink()
shutil.copytree(model, out)
"""


@pytest.fixture
def finish_training(monkeypatch, tmp_path):
    """Training runs until this is called, and then gives a copy of `birds`."""
    signal = tmp_path / "finish"
    command = (sys.executable, "-c", STAND_IN_WORKER, signal, asset("models", "birds"))
    monkeypatch.setattr(training_job, "WORKER", command)
    return signal.touch


@pytest.fixture
def photos_zip(class_folders, tmp_path):
    return tmp_path / shutil.make_archive(tmp_path / "garden", "zip", class_folders)
