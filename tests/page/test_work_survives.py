"""Whatever a user does in the browser, their work is still there or one Undo away."""

import threading

from otfcbm.base.paths import asset
from otfcbm.model.model import Model
from visualization.dashboard import explaining
from visualization.dashboard.visits import Visits

PELICAN, CUP = asset("examples", "pelican.png"), asset("examples", "cup.jpg")


def on_show(tab):
    return (
        tab.text("#panel-photo .caption"),
        tab.page.input_value("#field-model"),
        tab.edited,
        tab.text("#panel-prediction"),
        tab.button("Reset the box").count(),
    )


def test_a_reload_back_or_undo_brings_everything_back(tab, tmp_path):
    tab.upload(PELICAN)
    tab.draw_box(0.05, 0.05, 0.95, 0.95)
    tab.view("Background")
    tab.click_at("cutout", 0.5, 0.6)
    tab.edit("blue wing", 1)
    tab.view("Dataset")
    tab.press("Pin this one")
    work = on_show(tab)
    assert work[2] == {"blue wing": 1}

    tab.pick_model("objects")
    assert (tab.edited, tab.button("Reset the box").count(), tab.count(".pin")) == ({}, 1, 1)
    with_objects = on_show(tab)
    tab.reload()
    assert on_show(tab) == with_objects
    tab.pick_model("birds")
    assert on_show(tab) == work
    tab.page.goto("about:blank")
    tab.page.go_back()
    tab.loaded()
    assert on_show(tab) == work
    tab.view("Dataset", ".pin")
    tab.view("Background")
    assert tab.count("#panel-cutout .mark") == 1

    tab.press("Picture", "#panel-backdrop")
    tab.drop(CUP, "#panel-backdrop label.button")
    assert ("cup.jpg" in tab.text("#panel-backdrop"), on_show(tab)) == (True, work)

    tab.press("Mallard", "#panel-header")
    assert "1 edit, 1 mask click, the box" in tab.text(".notice")
    tab.press("Undo", ".notice")
    assert (on_show(tab), tab.count("#panel-cutout .mark")) == (work, 1)
    tab.press("Redo")
    tab.edit("red bill", 1)
    tab.press("Mallard", "#panel-header")  # It is open already.
    assert tab.edited == {"red bill": 1}

    (tmp_path / "old.json").write_text('{"format_version": 1, "edits": {"blue back": 0.5}}')
    tab.view("Export")
    tab.upload(tmp_path / "old.json", "edits")
    assert tab.edited == {"blue back": 0.5}
    tab.page.locator("h1").click()
    tab.page.keyboard.press("Control+z")
    tab.settle()
    assert tab.edited == {"red bill": 1}


def test_training_outlives_a_reload_and_keeps_every_model(tab, photos_zip, finish_training):
    tab.view("Train")
    tab.upload(photos_zip, "archive")
    tab.button("Start training").dblclick(delay=150)
    tab.page.wait_for_selector("#panel-header :text('Training: 40%')")
    tab.reload()
    tab.view("Train")
    tab.press("Cancel")
    assert "Cancelled" in tab.text("#panel-train")

    tab.page.get_by_label("Name of the model to train").fill("first")
    tab.press("Start training")
    tab.view("Regions")
    tab.edit("blue wing", 1)
    finish_training()
    tab.page.wait_for_selector(".notice:has-text('“first” is trained')")
    assert tab.edited == {"blue wing": 1}
    tab.edit("blue back", 1)  # The announcement outlasts it.
    tab.press("Open it")
    tab.edit("red bill", 1)

    tab.view("Train")
    tab.press("Start training")
    finish_training()
    tab.page.wait_for_selector(".notice:has-text('“first 2” is trained')")
    assert tab.page.locator(".trained .name").all_inner_texts() == ["first 2", "first"]
    assert tab.text("#field-model option:checked").startswith("first,")
    assert (tab.edited, tab.count(".problem")) == ({"red bill": 1}, 0)


def test_an_impatient_hand_does_each_thing_once(tab, mallard, monkeypatch):
    tab.view("Why")
    rival = mallard.model.classes[mallard.ranking[1]]
    place, mouse = tab.button("to the sliders").bounding_box(), tab.page.mouse
    mouse.move(place["x"] + 20, place["y"] + 10)
    for count in (1, 2):  # The page is redrawn between the two clicks.
        mouse.down(click_count=count)
        mouse.up(click_count=count)
        tab.settle()
    assert tab.prediction == rival
    tab.view("Dataset")
    tab.button("Pin this one").dblclick()
    tab.press("Pin this one")
    assert tab.count(".pin") == 1

    tab.view("Background")
    release, mask = threading.Event(), explaining.Cutout.mask
    monkeypatch.setattr(explaining.Cutout, "mask", lambda *a: release.wait(300) and mask(*a))
    stage = tab.page.locator("#panel-cutout .stage")
    stage.scroll_into_view_if_needed()
    place = stage.bounding_box()
    for share in (0.4, 0.5, 0.6):
        mouse.click(place["x"] + share * place["width"], place["y"] + 0.4 * place["height"])
        tab.page.wait_for_selector("#panel-cutout [aria-busy=true]")
    release.set()
    tab.settle()
    assert tab.count("#panel-cutout .mark") == 3
    tab.press("Clear clicks")
    assert tab.count("#panel-cutout .mark") == 0


def test_a_slider_moved_during_a_change_of_model_edits_nothing(tab, monkeypatch):
    tab.draw_box(0.1, 0.1, 0.9, 0.9)  # So that the other model has no answer ready.
    release, explain = threading.Event(), Model.explain
    monkeypatch.setattr(Model, "explain", lambda *a, **k: release.wait(300) and explain(*a, **k))
    tab.page.locator("[data-concept]").first.focus()
    tab.page.evaluate("otfcbm.act('pick_model', 1)")
    tab.page.wait_for_selector("#panel-concepts [aria-busy=true]")
    for key in ("Home", "ArrowRight"):
        tab.page.keyboard.press(key)
    release.set()
    tab.settle()
    assert tab.text("#field-model option:checked").startswith("objects")
    assert tab.edited == {}
    assert tab.numbers()["edits"] == {}


def test_a_page_is_told_of_a_restart_and_only_until_it_moves_on(tab, server):
    tab.edit("blue wing", 1)
    vars(server[1]).update(vars(Visits(server[1].resources)))
    tab.page.wait_for_selector(".notice:has-text('The server was restarted')")
    tab.settle()
    assert tab.edited == {}
    tab.upload(PELICAN)
    assert (tab.prediction, tab.count(".notice")) == ("White Pelican", 0)
