"""What the server keeps for each page, for how long, and what may change it."""

import copy
import gc
import weakref
from pathlib import Path

import pytest
from PIL import Image

from tests.data.test_images import saved
from tests.page.driver import Caller
from visualization.dashboard import presence
from visualization.dashboard.history import MAX_PHOTOS
from visualization.dashboard.registry import PANELS
from visualization.dashboard.visits import MAX_VISITS, Visits

SPECK = saved(Image.new("RGB", (8, 8)))


@pytest.fixture
def visits(server):
    own = Visits(server[1].resources)
    yield own
    own.expire(idle_seconds=0)


def close(caller):
    caller.visit.presence._seen -= presence.SILENT_SECONDS


def editing(visits):
    caller = Caller(visits)
    caller.send(("edit", 0, 1), panels=())
    return caller


def test_closed_pages_give_up_their_places_and_an_open_one_never_does(visits):
    live, first = editing(visits), editing(visits)
    close(first)
    for _ in range(2 * MAX_VISITS):
        close(editing(visits))
    assert live.visit.state.edits == ((0, 1),)
    assert "filled up while this page was closed" in first.see()["notice"]

    others = [editing(visits) for _ in range(MAX_VISITS - 1)]
    newcomer = Caller(visits)
    assert "full" in newcomer.send()["refusal"]
    assert all(caller.visit.state.edits for caller in (live, *others))
    close(others[0])
    assert "Mallard" in newcomer.see()["prediction"]


def test_only_a_page_that_had_work_is_told_that_it_expired(visits):
    busy, idle = editing(visits), Caller(visits)
    idle.see()
    scene = busy.send(("pick_example", 1), panels=())["scene"]
    visits.expire(idle_seconds=0)
    message = {"visit": busy.key, "had_work": True, "scene": scene}
    assert busy.channel.download(message | {"kind": "exported", "values": ["edits.json"]}) is None
    busy.channel.exchange(message | {"actions": [("edit", [1, 1], scene)]})
    assert not busy.visit.state.edits
    assert "closed or out of reach for an hour" in busy.see()["notice"]
    assert not idle.see()["notice"].strip()


def test_many_uploads_leave_a_bounded_number_of_photos(visits):
    photos = []
    for _ in range(2 * MAX_VISITS):
        caller = Caller(visits)
        for _ in range(2 * MAX_PHOTOS):
            caller.upload("a.png", SPECK)
            photos.append(weakref.ref(caller.visit.state.source))
        close(caller)
    gc.collect()
    assert sum(photo() is not None for photo in photos) <= MAX_VISITS * MAX_PHOTOS
    assert not list(visits.resources.scratch.rglob("a.png"))


def test_browsing_the_examples_is_one_step_back_to_an_upload(visits):
    caller = Caller(visits)
    caller.upload("mine.png", SPECK)
    caller.send(*[("pick_example", n % 6) for n in range(300)], ("undo",), panels=())
    assert caller.visit.state.source.caption == "mine.png"


def test_a_change_of_model_mid_computation_shows_only_the_new_one(visits):
    caller = editing(visits)
    caller.upload("a.png", SPECK)
    caller.send()
    caller.see(("pick_model", 1))
    assert caller.visit.shown.model is visits.resources.models[1]


def test_drawing_changes_nothing(visits, photos_zip, finish_training):
    caller = editing(visits)
    caller.upload("garden.zip", photos_zip.read_bytes(), "archive")
    caller.send(("start_training",), ("pick_fill", "picture"), ("replace_background", True))
    finish_training()
    caller.visit.training.job._watcher.join()
    caller.send(panels=())
    visit = caller.visit
    before = (visit.state, copy.copy(visit.choices), copy.copy(visit.selection), visit.notice)
    assert not any("went wrong" in html for html in caller.see(panels=PANELS).values())
    assert (visit.state, visit.choices, visit.selection, visit.notice) == before
    assert (visit.model.name, visit.models[-1].name) == ("birds", "garden")


def test_a_closed_pages_training_gives_way(visits, photos_zip, finish_training, monkeypatch):
    def refuse_links(*_, **__):
        raise OSError("A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse_links)  # As Windows does for most users.
    monkeypatch.setenv("OTFCBM_CACHE", str(photos_zip.parent / "cache"))
    first, second = Caller(visits), Caller(visits)
    for caller in (first, second):
        caller.upload("garden.zip", photos_zip.read_bytes(), "archive")
        seen = caller.see(("start_training",), panels=("notice",))
    assert "Another page is training" in seen["notice"]
    close(first)
    second.send(("start_training",), panels=())
    assert second.visit.training.is_running
    assert "this page was closed" in first.see(panels=("notice",))["notice"]
