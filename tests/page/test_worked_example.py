"""The steps in docs/dashboard.md, and what it says that each shows."""

import pytest


def test_from_a_wrong_prediction_to_its_fix(tab):
    tab.pick_model("objects")
    tab.press("Cat", within="#panel-header")
    assert tab.prediction == "cougar face"

    tab.view("Why")
    tab.page.get_by_label("Second class").select_option(label="wild cat")
    tab.settle()
    table = tab.page.locator("#panel-why table").first
    steps = table.locator("tr td:first-child").all_inner_texts()
    assert [step.strip() for step in steps[:2]] == ["human face", "faint beak"]

    tab.pick("human face")
    assert float(tab.slider("human face").input_value()) == pytest.approx(0.8, abs=0.2)
    tab.edit("human face", 0)
    tab.edit("beak", 0)
    assert tab.prediction == "wild cat"
