"""The page claims no more for a model than its config and its concepts support."""

import re

from PIL import Image

from otfcbm.model.config import Reliability, Report
from tests.page.driver import Caller
from visualization.dashboard.registry import PANELS


def test_a_column_of_words_is_one_choice_and_the_credit_is_shown(tab_with, birds, mallard):
    credit, values = "For research, not for diagnosis.", birds.group_of("spatulate bill")
    report = Report(skipped={"Repaint": "No concept names a colour."})
    tab = tab_with(exclusive_groups=("bill shape",), credit=credit, report=report)
    assert credit in tab.text("#panel-header")
    tab.pick("cone-shaped bill")
    assert tab.text("#panel-photo .mapped") == "cone-shaped bill"
    assert (tab.text(".choice b"), tab.count("[data-concept]")) == ("bill shape", 0)
    shown = tab.page.locator(".option .value").all_inner_texts()
    assert shown == [f"{value:.2f}" for value in mallard.detected[values]]
    chosen = tab.page.locator(".option:has(.pick[aria-pressed=true]) .name")
    own = birds.concepts[max(values, key=mallard.detected.__getitem__)]
    assert chosen.inner_text() == own

    tab.press("Choose needle-shaped bill")
    assert chosen.inner_text() == "needle-shaped bill"
    expected = mallard.edit_group("needle-shaped bill").edits
    assert tab.numbers()["edits"] == {birds.concepts[j]: value for j, value in expected.items()}
    tab.press("Reset cone-shaped bill")
    assert (tab.count(".concept.edited"), chosen.inner_text()) == (0, own)
    tab.view("Model")
    assert tab.text("#panel-card .skipped") == "Repaint: No concept names a colour."
    assert credit in tab.text("#panel-card")


def test_the_figure_beside_a_slider_says_what_it_was_measured_against(tab_with, birds):
    figures = {birds.concept_keys[birds.concept_index("blue wing")]: Reliability(auroc=0.77)}
    for per_photo, guessed, label in (
        (True, False, "per photo"),
        (False, False, "by class"),
        (True, True, None),
    ):
        tab = tab_with(report=Report(concepts=figures, per_photo=per_photo), model_labelled=guessed)
        heading, row = (
            tab.text(".concept.heading"),
            tab.page.locator(".concept", has_text="blue wing"),
        )
        assert re.findall("per photo|by class", heading) == [label] * (not guessed)
        assert row.locator("> :nth-child(5)").all_text_contents() == ["0.77"] * (not guessed)


def test_a_blank_photo_gets_no_class_in_any_view(tab, server, birds, tmp_path):
    Image.new("RGB", (80, 60), "red").save(tmp_path / "red.png")
    tab.upload(tmp_path / "red.png")
    assert "Nothing recognised" in tab.text("#panel-prediction")
    caller = Caller(server[1])
    caller.key = tab.key
    caller.see(("pin",), ("paint_concept", 0), panels=PANELS)
    panels = caller.send(panels=PANELS.keys() - {"header", "sweep", "card"})["panels"]
    text = re.sub(r"base64,[\w+/=]+|like an? [\w ]+", "", str(panels))
    assert "went wrong" not in text
    assert [name for name in birds.classes if name in text] == []

    tab.edit("blue wing", 1)  # Now a concept is present, on the user's word.
    assert tab.count(".class") == 5
    tab.edit("blue wing", 0)
    assert tab.count(".class") == 0
