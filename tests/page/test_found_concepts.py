"""Found concepts are marked everywhere, and the switch for named ones reaches everything."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
import torch

import otfcbm
from otfcbm.analysis.description import describe, percent
from otfcbm.model.explanation import Explanation
from tests.page.driver import Caller
from visualization.dashboard.views.dataset import surveyed


def test_found_concepts_are_marked_and_bury_no_named_one(tab, birds, mallard):
    rows = tab.page.locator(".concept .name")
    is_found = rows.evaluate_all("all => all.map(x => x.matches('.found'))")
    names = rows.all_text_contents()
    assert is_found == [not birds.named[birds.concept_index(name)] for name in names]
    assert sum(is_found[: birds.named.sum()]) <= 3
    assert "claims only a likeness" in tab.text("#panel-concepts")
    named, found, _ = mallard.lead()
    assert describe(mallard).carried in tab.text("#panel-prediction")

    name = birds.concepts[-1]
    tab.pick(name)
    assert tab.text("#panel-photo .mapped.found") == name
    tab.press("Plan", "#panel-photo")
    assert "no mass" in tab.text("#panel-photo")
    tab.view("Transport plan")
    assert "has no column" in tab.text("#panel-plan")
    assert " like a" not in tab.page.locator("#plot-suppressed").text_content()
    tab.view("Velocity alignment")
    assert f"◇ {name}" in tab.text("#panel-heatmaps")
    tab.view("Why")
    assert f"named {named:+.2f}, found {found:+.2f}" in tab.text("#panel-why")
    assert "other found concepts" in tab.page.locator("#plot-waterfall").text_content()
    assert tab.numbers()["found_concepts"] == birds.concepts[birds.named.sum() :]
    table = csv.DictReader(io.StringIO(tab.download("(CSV)").decode("utf-8-sig")))
    assert [row["kind"] == "named" for row in table] == birds.named.tolist()


def test_the_switch_reaches_the_drag_undo_reload_and_exports(tab, birds, mallard, tmp_path):
    expected, switch = mallard.named_only(), tab.page.get_by_label("Named concepts only")
    tab.named_only()
    assert tab.text("#panel-prediction .changes") == "named concepts only"
    assert tab.count("#panel-prediction .found") == 0
    assert tab.slider(birds.concepts[-1]).is_disabled()
    tab.pick(birds.concepts[-1])
    tab.view("Response curves")
    heights = "plot => plot.data.slice(1).flatMap(line => line.y)"
    assert set(tab.page.locator("#plot-curves").evaluate(heights)) == {0}

    tab.reload()
    assert switch.is_checked()
    numbers = tab.numbers()
    shares = [numbers["probabilities"][c] for c in birds.classes]
    assert shares == pytest.approx(expected.probabilities, abs=1e-3)
    assert (numbers["named_only"], numbers["lead"]["found"]) == (True, 0)
    (tmp_path / "edits.json").write_bytes(tab.download("Save edits"))
    tab.press("Undo")
    assert (switch.is_checked(), tab.numbers()["named_only"]) == (False, False)
    tab.upload(tmp_path / "edits.json", "edits")
    assert (switch.is_checked(), tab.numbers()) == (True, numbers)

    slider = tab.slider("blue wing")
    slider.hover()
    tab.settle()
    tab.page.route("**/component_server/", lambda route: route.abort())  # No server mid-drag.
    tab.page.mouse.down()
    dragged = expected.edit({"blue wing": float(slider.input_value())})
    shown = tab.page.locator(".class .now").all_inner_texts()
    assert shown == [percent(dragged.probabilities[c]) for c in dragged.ranking[:5]]


def test_the_dataset_view_follows_the_switch(server, bird_data, birds, monkeypatch):
    monkeypatch.setattr(server[1].resources, "dataset", bird_data)
    caller = Caller(server[1])
    seen = caller.see(("use_named_only", True), ("edit", 0, 1), panels=("dataset", "fix"))
    assert "named concepts only" in seen["dataset"]
    assert "in the saved model" in seen["fix"]
    survey = surveyed(caller.visit)
    logits = birds.named_head(torch.from_numpy(survey.activations))
    assert survey.predicted.tolist() == logits.argmax(1).tolist()


def test_a_model_without_found_concepts_has_no_switch(server, monkeypatch):
    old = otfcbm.load(Path(__file__).parents[1] / "fixtures" / "format-1")
    detected = np.ones(len(old.concepts), np.float32)
    monkeypatch.setattr(
        old, "explain", lambda *_, **__: Explanation(old, None, None, None, detected, False)
    )
    monkeypatch.setattr(server[1].resources, "models", [old])
    seen = Caller(server[1]).see(("use_named_only", True), panels=("prediction", "concepts", "why"))
    assert "Why" in seen["prediction"]
    assert not re.search("concepts only|found concept|◇", "".join(seen.values()))
