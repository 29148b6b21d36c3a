"""The bundled models, measured on a sample: do their concepts report the photo?"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell

import otfcbm
from otfcbm import InputError
from otfcbm.base.paths import asset
from otfcbm.data.paint import greyed
from otfcbm.data.readers import read_dataset
from otfcbm.method.colour_names import VIVID


@pytest.fixture(scope="module")
def measured(birds, shared):
    data = read_dataset(shared / "birds")
    # Whole species, so that classmates can be compared, and few with whole photos, which are slow.
    kept = [r for r in data.part("test") if r.label in (16, 54, 67, 80, 93, 106, 119)]
    report = otfcbm.evaluate(
        birds, replace(data, records=kept), sample=12, scenes=shared / "scenes"
    )
    assert report.per_photo and not report.skipped
    return {key: metric.value for key, metric in report.metrics.items()}


def test_birds_are_named_and_their_parts_found(measured):
    assert measured["top1"] >= 85 and measured["top1_whole"] >= 80
    assert measured["top1_named"] >= 75
    assert 35 < measured["named_share"] < 75
    assert measured["pointing"] >= 85 and measured["plan_pointing"] >= 75
    assert measured["flip_success"] == 100 and measured["flip_edits"] <= 8
    assert measured["flip_named"] > 50


def test_colours_tell_classmates_apart(measured):
    assert measured["same_class_colours"] > 0.62
    assert measured["same_class_described"] > 0.75
    assert measured["photo_auroc_colours"] > 0.8


def test_concepts_follow_changes_to_the_photo(measured):
    assert measured["repaint_new_vivid"] >= 60 and measured["repaint_gone_vivid"] >= 60
    assert measured["repaint_distant"] > 95
    assert measured["grey_vivid"] == 0
    for kind in ("deletion", "found_deletion"):
        assert measured[kind] > max(0.2, 4 * measured[f"{kind}_control"])
    assert max(measured["background_drop"], measured["scene_drop"]) < 25


def test_a_black_bird_on_white_has_no_white_part(birds):
    e = birds.explain(asset("examples", "crow.png"))
    present = {birds.config.wiring.colours[j] for j in np.flatnonzero(e.activations[:186] >= 0.5)}
    assert "black" in present and "white" not in present


def test_named_only_silences_found_concepts_everywhere(birds, mallard):
    named = mallard.named_only()
    assert not named.contributions[~birds.named].any()
    np.testing.assert_allclose(
        named.logits, mallard.contributions[birds.named].sum(0) + mallard.bias, atol=1e-4
    )
    assert mallard.lead()[1] > 1 and named.lead()[1] == 0
    found = int(np.argmax(~birds.named))
    np.testing.assert_allclose(*named.sweep(found, np.array([0, 1])))
    edits = named.counterfactual("Gadwall")
    assert named.edit(edits).prediction == "Gadwall"
    assert all(birds.named[birds.concept_index(name)] for name in edits)


def test_the_likenesses_that_a_mallard_has_are_to_a_mallard(birds, mallard):
    present = np.flatnonzero(~birds.named & (mallard.activations >= 0.5))
    assert {birds.concepts[j].partition(" like ")[2] for j in present} == {"a Mallard's"}


def test_objects_reads_colours_from_pixels_and_names_no_blank_image():
    objects = otfcbm.load("objects")
    cat = objects.explain(asset("examples", "cat.jpg"))
    assert cat.activations[objects.concept_index("black nose")] < 0.5
    vivid = [j for j, colour in enumerate(objects.config.wiring.colours) if colour in VIVID]
    cup = objects.explain(asset("examples", "cup.jpg"))
    assert objects.explain(greyed(cup.image)).activations[vivid].max() < 0.5
    red = objects.explain(np.full((90, 120, 3), (255, 0, 0), np.uint8))
    assert (red.unfamiliar, red.prediction) == (True, "nothing recognised")


def test_an_explanation_with_every_concept_absent_names_no_class(birds, mallard):
    emptied = mallard.edit(dict.fromkeys(range(len(birds.concepts)), 0))
    assert (emptied.prediction, repr(emptied)) == (
        "nothing recognised",
        "<Explanation: nothing recognised>",
    )


def test_a_table_has_a_row_for_every_photo_even_a_bad_one(birds, mallard, tmp_path):
    (tmp_path / "bad.jpg").write_text("text")
    table = birds.table([mallard.image, str(tmp_path / "bad.jpg")])
    assert table["prediction"][0] == "Mallard"
    np.testing.assert_allclose(
        table.loc[0, birds.concepts].astype(float), mallard.activations, atol=1e-3
    )
    assert "not an image" in table["error"][1]
    assert table.loc[1, birds.concepts].isna().all()


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.table(3),
        lambda model: model.segment(np.zeros((9, 9, 3), np.uint8), clicks=[None]),
        lambda model: model.response("blue wing", "high"),
        lambda model: model.explain_batch(["photo.jpg"]),
        lambda model: otfcbm.load(None),
        lambda model: otfcbm.save("birds", "folder"),
        lambda model: otfcbm.train(None, "out"),
        lambda model: otfcbm.train("photos", 3),
        lambda model: otfcbm.evaluate(model, "photos", sample="many"),
    ],
)
def test_wrong_types_raise_input_errors(birds, call):
    with pytest.raises(InputError):
        call(birds)


def test_the_example_notebook_runs_and_shows_what_it_says(birds):
    notebook = json.loads((Path(__file__).parents[2] / "docs" / "example.ipynb").read_text())
    shell = InteractiveShell()
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            shell.run_cell("".join(cell["source"])).raise_error()
    e, painted, blue, table = (shell.user_ns[name] for name in ("e", "painted", "blue", "table"))
    assert e.activations[blue] < 0.5 < painted.activations[blue]
    assert table["black wing"][0] > 0.5 > table["white wing"][0]
