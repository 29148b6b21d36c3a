"""What the page and its exports say is what was computed."""

import csv
import html
import io
import re

import pytest
from scipy.special import softmax

from otfcbm.analysis.description import percent
from otfcbm.analysis.fixes import fixed_model
from otfcbm.base.paths import asset

CUP = asset("examples", "cup.jpg")


def test_every_export_says_what_the_page_says(tab, tmp_path):
    tab.draw_box(0.05, 0.05, 0.95, 0.95)
    tab.press("Replaced")
    tab.view("Why")
    tab.page.get_by_label("Second class").select_option(label="Indigo Bunting")
    tab.settle()
    concept = tab.page.locator("#panel-prediction .rows .name").first
    concept.click()
    tab.settle()
    name = tab.text(".concept.chosen .name")
    tab.edit(name, 0.73)
    heading = f"{tab.prediction}, {tab.text('.class .now')}"
    assert tab.text("#panel-prediction .changes").startswith(
        "1 concept edited; background replaced"
    )

    numbers = tab.numbers()
    assert (numbers["background_replaced"], numbers["edits"]) == ("noise", {name: 0.73})
    assert numbers["compared"] == [tab.prediction, "Indigo Bunting"]
    report = html.unescape(tab.download("(HTML)").decode())
    for said in (f"<h1>{heading}", "background replaced with noise", "Adds to Indigo Bunting"):
        assert said in report
    row = next(csv.DictReader(io.StringIO(tab.download("(CSV)").decode("utf-8-sig"))))
    assert ("adds to Indigo Bunting" in row, row["background"]) == (True, "noise")
    figure = html.unescape(tab.download("(SVG)").decode())
    assert all(said in figure for said in (heading, "Indigo Bunting"))

    (tmp_path / "edits.json").write_bytes(tab.download("Save edits"))
    for button in ("Reset all", "Reset the box", "Original"):
        tab.press(button)
    tab.upload(tmp_path / "edits.json", "edits")
    assert tab.numbers() == numbers


def test_an_unfamiliar_photo_gets_no_percentages_anywhere(tab):
    tab.press("Cup", "#panel-header")
    tab.edit("blue wing", 1)
    for view, panel in (("Background", "swap"), ("Checks", "deletion")):
        tab.view(view)
        assert "%" not in tab.text(f"#panel-{panel}")
    assert "%" not in tab.page.locator("#panel-prediction").text_content()
    tab.view("Export")
    report = re.sub(r"<style>.*</style>|<img.*?>", "", tab.download("(HTML)").decode(), flags=re.S)
    assert ("<h1>Unfamiliar</h1>" in report, "%" in report) == (True, False)


def test_edits_and_removals_reach_every_panel(data_tab, server, birds, mallard, monkeypatch):
    tab = data_tab
    tab.view("Why")
    tab.press("to the sliders")
    flipped = (tab.prediction, tab.text(".class .now"))
    tab.view("Checks")
    cells = tab.page.locator("#panel-deletion tr:has(b) td").all_inner_texts()
    assert tuple(cells[:2]) == flipped
    tab.view("Dataset")
    tab.press("Pin this one")
    assert "edited. The model's own answer: Mallard" in tab.text(".pin")

    tab.press("Reset all")
    name = tab.text(".concept.chosen .name")
    tab.press(f"Remove “{name}”")
    logits = mallard.logits - mallard.contributions[birds.concept_index(name)]
    assert tab.text("#panel-prediction .changes") == "1 concept removed"
    assert tab.page.get_by_role("slider", name=name, exact=True).is_disabled()
    shares = tab.numbers()["probabilities"]
    assert [shares[c] for c in birds.classes] == pytest.approx(softmax(logits), abs=1e-3)
    assert tab.text(".class .now") == percent(max(shares.values()))

    saved = fixed_model(birds, {"blue wing": 1})
    monkeypatch.setattr(server[1].resources, "models", [*server[1].resources.models, saved])
    tab.reload()
    tab.pick_model("birds-fixed")
    assert tab.slider("blue wing").is_disabled()
    assert "fixed" in tab.text(".concept.ignored")
    assert tab.slider("red bill").is_enabled()


def test_a_control_shows_the_value_that_is_in_use(tab, mallard):
    name = tab.text(".concept.chosen .name")
    tab.click_at("photo", 0.5, 0.6)
    assert (tab.text("#panel-photo .mapped"), tab.count("#panel-photo .chip")) == (name, 1)

    tab.view("Transport plan")
    box = tab.page.get_by_label("λ_bg")
    for typed in ("50", "-1", ""):
        box.fill(typed)
        box.press("Enter")
        tab.settle()
        assert (box.input_value(), tab.count(".notice")) == ("50", typed != "50")
    tab.reload()
    tab.view("Transport plan")
    assert tab.page.get_by_label("Slider for lambda_bg").input_value() == "50"
    plan = mallard.solve_plan(lambda_bg=50)
    assert f"{abs(plan.dropped_mass):.3f} was" in tab.text(".solved")

    tab.view("Why")
    first, second = (tab.page.get_by_label(f"{side} class") for side in ("First", "Second"))
    pair = first.input_value(), second.input_value()
    second.select_option(pair[0])
    tab.settle()
    assert (second.input_value(), first.input_value()) == pair

    tab.view("Background")
    tab.press("Picture", "#panel-backdrop")
    tab.press("Replaced")
    assert tab.button("Replaced").get_attribute("aria-pressed") == "false"
    assert "not replaced" in tab.text(".notice")
    tab.upload(CUP, "picture")
    assert (tab.button("Replaced").get_attribute("aria-pressed"), tab.count(".notice")) == (
        "true",
        0,
    )


def test_the_dataset_view_says_what_it_used(data_tab):
    tab = data_tab
    said = tab.text("#panel-dataset")
    for part in ("33.3% of 3 examples", "only the test split of “pond”: 4 of its 6", "torn.jpg"):
        assert part in said
    assert re.search("Gadwall → (unfamiliar|nothing recognised)", said)
    tab.press("Use all 6")
    assert "of 5 examples" in tab.text("#panel-dataset")
