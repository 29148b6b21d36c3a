import csv
import io
import json
import re
import shutil
import sys

from PIL import Image

import otfcbm
from otfcbm.base.paths import asset
from otfcbm.data.images import read_image
from otfcbm.data.readers import read_dataset
from otfcbm.model.model import Model
from otfcbm.workflows.train import train
from tests.data.test_images import BAD_FILES, turned
from tests.page.driver import PATIENCE, VIEWS
from tests.training.test_commands import STORIES
from visualization.dashboard import training_job
from visualization.dashboard.options import Options
from visualization.dashboard.server import running
from visualization.figures.templates import percent

PELICAN = asset("examples", "pelican.png")


def test_it_opens_explained_and_every_view_draws(tab):
    assert tab.prediction == "Mallard"
    assert tab.page.locator("[data-concept]").count() >= 100
    for name in VIEWS:
        tab.view(name)
    assert tab.page.locator(".problem").count() == 0


def test_upload_a_photo_and_see_where_its_concepts_are(tab, birds):
    tab.upload(PELICAN)
    assert tab.prediction == "White Pelican"
    heatmaps = set()
    for concept in ("bill longer than head", "white belly"):
        tab.slider(concept)
        tab.press(concept)
        heatmaps.add(tab.picture("photo"))
    assert len(heatmaps) == 2

    e = birds.explain(PELICAN)
    region = e.alignment[:, birds.concept_index("bill longer than head")].argmax() + 1
    tab.page.locator("#panel-regions").get_by_role(
        "button", name=f"Region {region}", exact=True
    ).first.click()
    tab.settle()
    listed = tab.page.locator("#panel-regions .rows .name").all_inner_texts()
    assert tab.text("#panel-regions .rows .number") == f"{e.evidence[region - 1].max():.2f}"
    assert set(listed) <= set(birds.concepts)
    tab.click_at("photo", 0.8, 0.15)
    assert "background" in tab.text("#panel-regions h3")


def test_swap_the_background_and_every_view_follows(tab, monkeypatch, tmp_path):
    tab.press("Replaced")
    after = {panel: tab.picture(panel) for panel in ("photo", "regions")}
    tab.press("Original")
    before = {panel: tab.picture(panel) for panel in after}
    assert all(after[panel] != before[panel] for panel in before)
    assert tab.prediction == "Mallard"
    with monkeypatch.context() as patch:
        patch.setattr(Model, "explain", None)  # A repeated toggle recomputes nothing.
        for button, expected in (("Replaced", after), ("Original", before), ("Replaced", after)):
            tab.press(button)
            assert tab.picture("photo") == expected["photo"]

    tab.view("Background", "#panel-swap table")
    assert "concepts that moved most" in tab.text("#panel-swap")
    swaps = {tab.picture("swap")}
    for fill in ("Colour", "Blur"):
        tab.page.locator("#panel-backdrop").get_by_role("button", name=fill).click()
        tab.settle()
        swaps.add(tab.picture("swap"))
    tab.page.locator("#panel-backdrop").get_by_role("button", name="Picture").click()
    tab.upload(asset("examples", "cup.jpg"), "picture")
    swaps.add(tab.picture("swap"))
    assert len(swaps) == 4

    mask = tab.picture("cutout")
    tab.press("Click cuts")
    tab.click_at("cutout", 0.72, 0.2)
    assert tab.picture("cutout") != mask
    tab.press("Undo")
    assert tab.picture("cutout") == mask


def test_the_prediction_follows_a_drag_and_ends_on_the_last_value(tab, mallard):
    tab.view("Response curves")
    tab.view("Why")
    tab.press("to the sliders")
    flip = mallard.counterfactual(mallard.ranking[1])
    edited, concept = mallard.edit(flip), next(iter(flip))
    assert tab.prediction == edited.prediction != "Mallard"
    assert tab.page.locator(".concept.edited").count() == len(flip)

    tab.view("Response curves")
    slider, mouse = tab.slider(concept), tab.page.mouse
    place = slider.bounding_box()
    mouse.move(place["x"] + place["width"] / 2, place["y"] + 10)
    mouse.down()
    tab.settle()
    shown, markers = set(), set()
    tab.page.route("**/component_server/", lambda route: route.abort())  # No server mid-drag.
    for share in (0.02, 0.98, 0.3, 0.7):
        mouse.move(place["x"] + place["width"] * share, place["y"] + 10)
        expected = edited.edit({concept: float(slider.input_value())})
        assert (tab.prediction, tab.text(".class .now")) == (
            expected.prediction,
            percent(expected.probabilities.max()),
        )
        shown.add(tab.text(".classes"))
        markers.add(tab.page.locator(".shapelayer path").first.bounding_box()["x"])
    assert len(shown) > 1
    assert len(markers) == 4
    tab.page.unroute("**/component_server/")
    mouse.up()
    tab.settle()
    slider.press("ArrowLeft")
    tab.settle()
    tab.view("Export")
    assert json.loads(tab.download("Numbers (JSON)"))["edits"][concept] == float(
        slider.input_value()
    )

    tab.press(f"Reset {concept}")
    assert tab.page.locator(".concept.edited").count() == 0
    tab.press("Reset all")
    assert (tab.prediction, tab.page.locator(".changed").count()) == ("Mallard", 0)


def test_the_plan_is_solved_again_as_its_controls_move(tab, mallard):
    tab.view("Transport plan")
    tab.page.get_by_label("Slider for lambda_bg").fill("4")
    mass = mallard.solve_plan(lambda_bg=4).mass[mallard.background].sum()
    tab.page.wait_for_selector(f".solved:has-text('regions send {mass:.3f}')")
    assert "no part in the prediction" in tab.text("#panel-plan")


def test_a_drawn_box_replaces_the_found_one(tab):
    before = tab.picture("photo")
    tab.draw_box(0.1, 0.1, 0.6, 0.7)
    assert tab.picture("photo") != before
    tab.press("Reset the box")
    assert tab.picture("photo") == before


def test_bad_files_get_a_message_and_lose_nothing(tab, tmp_path):
    tab.slider("blue wing").fill("1")
    tab.settle()
    before = tab.text("#panel-prediction")
    for cause, content in (BAD_FILES | {"50 MB": bytes(50_000_001)}).items():
        (tmp_path / "bad.jpg").write_bytes(content)
        tab.upload(tmp_path / "bad.jpg")
        assert cause in tab.text(".notice")
        assert tab.text("#panel-prediction") == before


def test_a_phones_photo_is_upright(tab, tmp_path):
    for kind in ("HEIF", "TIFF", "JPEG"):
        path = tmp_path / f"снимок {kind}.HEIC"
        path.write_bytes(turned(Image.fromarray(read_image(PELICAN)), 6, kind))
        tab.upload(path)
        place = tab.page.locator("#panel-photo .stage").bounding_box()
        assert (tab.text("#panel-photo .caption"), tab.prediction) == (path.name, "White Pelican")
        assert place["width"] > place["height"]


def test_no_subject_asks_for_a_click(tab, tmp_path):
    Image.new("RGB", (80, 60), "teal").save(tmp_path / "flat.png")
    tab.upload(tmp_path / "flat.png")
    assert "Nothing recognised" in tab.text("#panel-prediction")
    tab.press("Replaced")
    assert "found no subject" in tab.text(".notice")


def test_exports_and_saved_edits(tab, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8825)[27] = b"my-secret-place"
    Image.open(asset("examples", "nuthatch.jpg")).save(tmp_path / "tagged.jpg", exif=exif)
    tab.upload(tmp_path / "tagged.jpg")
    tab.slider("blue wing").fill("0.5")
    tab.view("Export")
    starts = {"(HTML)": b"<!doctype", "(PNG)": b"\x89PNG", "(SVG)": b"<?xml", "(PDF)": b"%PDF"}
    for name, start in starts.items():
        content = tab.download(name)
        assert content.lstrip().startswith(start)
        assert b"my-secret-place" not in content
    (tmp_path / "edits.json").write_bytes(tab.download("Save edits"))
    tab.press("Reset all")
    tab.upload(tmp_path / "edits.json", "edits")
    assert tab.slider("blue wing").input_value() == "0.5"


def test_checks_and_the_probe(tab):
    tab.view("Checks")
    tab.press("Test stability")
    assert re.search(r"stayed Mallard in \d+ of 11", tab.text("#panel-stability"))
    tab.view("Velocity alignment")
    tab.page.get_by_label("A phrase to probe").fill("webbed feet")
    tab.page.keyboard.press("Enter")
    tab.page.wait_for_selector("#panel-phrase img", timeout=PATIENCE)
    assert "does not feed the prediction" in tab.text("#panel-phrase")
    on_the_mallard = tab.picture("phrase")
    tab.drop(PELICAN, "#panel-photo")  # The box keeps the focus, and its text.
    tab.page.keyboard.press("Enter")
    tab.settle()
    assert tab.picture("phrase") != on_the_mallard


def test_a_text_model_gets_a_text_box_and_no_region_views(open_tab, tmp_path):
    rows = [f"{label},{story}" for label, stories in STORIES.items() for story in stories * 2]
    (tmp_path / "news.csv").write_text("\n".join(["label,text", *rows]))
    (tmp_path / "topics.txt").write_text("ball games\nfinance")
    train(
        read_dataset(tmp_path / "news.csv", tmp_path / "topics.txt"),
        tmp_path / "news",
        epochs=10,
        min_steps=150,
    )
    with running(Options(models=[str(tmp_path / "news")])) as (url, _):
        tab = open_tab(url)
        box = tab.page.locator("#panel-photo textarea")
        for label, stories in STORIES.items():
            box.fill(stories[0])
            box.press("Enter")
            tab.settle()
            assert (tab.prediction, tab.page.locator(".edited").count()) == (label, 0)
            tab.slider("finance").fill("0.5")
            tab.settle()
        tab.page.wait_for_selector(VIEWS["Response curves"])
        assert tab.page.get_by_role("tab", name="Regions").count() == 0
        tab.page.get_by_label("Model", exact=True).select_option("1")
        tab.view("Regions", "#panel-regions img")
        assert tab.prediction == "Mallard"


def test_an_unfamiliar_photo_leads_to_the_model_that_knows_it(tab):
    tab.upload(asset("examples", "cup.jpg"))
    assert re.search("Unfamiliar|Nothing recognised", tab.text("#panel-prediction"))
    tab.press("Try “objects”")
    assert (tab.prediction, tab.page.locator("#panel-prediction .warning").count()) == ("cup", 0)
    assert "Model-labelled" in tab.text(".concept.heading")


def test_the_keyboard_alone_can_edit_and_leave_the_list(tab):
    keys = tab.page.keyboard
    tab.page.get_by_label("Search the concepts").focus()
    rows = tab.page.locator(".concept:not(.heading)")
    below = rows.nth(rows.evaluate_all("r => r.findIndex(x => x.matches('.chosen'))") + 1)
    for key in ("Tab", "Tab", "Tab", "ArrowDown", "Home", "ArrowRight"):
        keys.press(key)
    tab.settle()
    assert below.locator(".value").inner_text() == "0.01"
    for key in ("Tab", "Tab", "Enter"):
        keys.press(key)
    tab.settle()
    assert tab.page.locator(".concept.edited").count() == 0


def test_names_stay_text(tab_with, birds, tmp_path):
    marked = "=<b>${7*7}</b>*a*%{x}$^$"
    changes = {
        key: tuple(f"{marked}{i}" for i in range(len(getattr(birds, key))))
        for key in ("classes", "concepts")
    }
    tab = tab_with(**changes, name=marked, credit=marked)
    tab.upload(shutil.copy(PELICAN, tmp_path / "<i>${7*7}.png"))
    assert tab.text("#panel-photo .caption") == "<i>${7*7}.png"
    assert tab.prediction.startswith(marked)
    assert tab.text(".concept .name").startswith(marked)
    assert tab.text(".credit") == f"{marked}: {marked}"
    tab.view("Response curves")
    assert tab.page.locator(".legendtext").last.text_content().startswith(marked)
    tab.view("Why")
    assert marked in tab.page.locator("#plot-waterfall").text_content()
    tab.view("Export")
    assert b"<b>${" not in tab.download("(HTML)")
    rows = list(csv.reader(io.StringIO(tab.download("(CSV)").decode("utf-8-sig"))))
    assert rows[1][0] == f"'{marked}0"


def test_the_dataset_view_opens_errors_and_replays_a_fix(data_tab, tmp_path):
    tab = data_tab
    tab.press("Pin this one")
    tab.press("Gadwall → White Pelican")
    assert tab.text("#panel-prediction h3") == "Why White Pelican, not Gadwall"
    tab.press("Pin this one")
    assert "Largest differences" in tab.text("#panel-compare")
    tab.view("Why")
    tab.press("to the sliders")
    tab.view("Dataset", ".outcome")
    fixes, breaks = map(int, re.findall(r"\d+", tab.text(".outcome")))
    assert (tab.count("#panel-fix .fixed"), tab.count("#panel-fix .broken")) == (fixes, breaks)
    assert "Gadwall: was White Pelican, now Gadwall" in tab.text("#panel-fix .gallery")

    edits = tab.edited
    tab.press(re.compile("Gadwall → (unfamiliar|nothing recognised)"))
    assert ("cup.jpg" in tab.text("#panel-photo .caption"), tab.edited) == (True, edits)
    tab.page.get_by_label("Name of the new model").fill("pond / fix")
    (tmp_path / "saved.zip").write_bytes(tab.download("Save as a new model"))
    saved = otfcbm.load(tmp_path / "saved.zip")
    assert (saved.name, saved.explain(PELICAN).prediction) == ("pond / fix", "Gadwall")


BRIEF_WORKER = """
import functools, sys
import otfcbm.workflows.train as workflow
from otfcbm.encoders.finder import FINDER
from visualization.dashboard.training_worker import main
brief = dict(image_encoder=FINDER, side=112, epochs=2, min_steps=40, region_seeds=1)
brief |= dict(labelled_per_class=2, altered_share=0, occluded_share=0)
workflow.train = functools.partial(workflow.train, **brief)
main(*sys.argv[1:])
"""


def test_train_on_a_zip_then_open_and_download_the_model(
    tab, class_folders, photos_zip, tmp_path, monkeypatch
):
    monkeypatch.setattr(training_job, "WORKER", (sys.executable, "-c", BRIEF_WORKER))
    tab.view("Train")
    tab.upload(photos_zip, "archive")
    tab.page.locator("#panel-train textarea").fill("red colour\ngreen colour\nblue colour")
    tab.press("Start training")
    assert "3 classes" in tab.text(".understood")
    assert ("синий:" in tab.text(".understood"), tab.count(".trained")) == (True, 0)
    tab.page.wait_for_selector(".notice", timeout=4 * PATIENCE)
    assert "“garden” is trained" in tab.text(".notice")
    tab.press("Open it")
    tab.upload(class_folders / "синий/0.png")
    assert tab.prediction == "синий"
    assert "Model-labelled" in tab.text(".concept.heading")
    (tmp_path / "saved.zip").write_bytes(tab.download("Download"))
    concepts = otfcbm.load(tmp_path / "saved.zip").concepts
    assert concepts[:3] == ["red colour", "green colour", "blue colour"]
