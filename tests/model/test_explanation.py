import csv
import dataclasses
import io
import json

import numpy as np
import pytest
from scipy.special import softmax

import visualization
from otfcbm import InputError
from otfcbm.analysis.deletion import blank_region, control_region, switch_off
from otfcbm.analysis.export import concepts_csv, edits_json, read_edits, summary
from otfcbm.analysis.fixes import fixed_model
from otfcbm.analysis.flow_path import flow_path
from otfcbm.analysis.probe import probe
from otfcbm.analysis.stability import disagreements, stability
from otfcbm.base.paths import asset
from otfcbm.data.boxes import grid_to_pixels
from visualization.figures.decisions import concept_state

# Places in the mallard example, as (x, y) fractions.
HEAD, BILL, FEET = (0.72, 0.2), (0.84, 0.235), (0.5, 0.82)


def region_at(e, point):
    height, width = e.image.shape[:2]
    regions = grid_to_pixels(e.regions, e.box, e.image.shape, -1)
    return int(regions[int(point[1] * height), int(point[0] * width)])


def best_region(e, concept):
    return int(e.alignment[:, e.model.concept_index(concept)].argmax())


def test_the_fields_fit_together(birds, mallard):
    e = mallard
    assert (e.prediction, e.unfamiliar) == ("Mallard", False)
    assert birds.class_keys[birds.classes.index("Cardinal")] == "017.Cardinal"
    assert birds.concept_keys[birds.concepts.index("blue wing")] == "has_wing_color::blue"
    assert np.unique(e.regions).tolist() == list(range(16))
    assert e.plan.shape == e.alignment.shape == (16, len(birds.concepts))
    assert np.flatnonzero(birds.named).tolist() == list(range(186))
    np.testing.assert_allclose(e.evidence.max(0), e.activations, atol=1e-6)
    assert 0 <= e.activations.min() < e.activations.max() <= 1
    np.testing.assert_allclose(e.contributions.sum(0) + e.bias, e.logits, atol=1e-4)
    np.testing.assert_allclose(e.probabilities, softmax(e.logits))


def test_concepts_are_grounded_on_their_parts(mallard):
    # The eye lies on the border between these two regions.
    assert best_region(mallard, "black eye") in (region_at(mallard, HEAD), region_at(mallard, BILL))
    assert best_region(mallard, "spatulate bill") == region_at(mallard, BILL)
    assert best_region(mallard, "orange leg") == region_at(mallard, FEET)
    assert mallard.evidence[:, mallard.model.concept_index("red breast")].max() < 0.1


def test_a_weak_concept_that_counts_as_present_is_not_called_absent(birds, mallard):
    j = birds.concept_index("blue wing")
    states = [concept_state(mallard.edit({j: value}), j) for value in (0, 0.35, 0.5)]
    assert states == ["not blue wing", "faint blue wing", "blue wing"]


def test_an_explanation_cannot_be_changed(mallard):
    with pytest.raises(dataclasses.FrozenInstanceError):
        mallard.unfamiliar = True
    for array in (mallard.activations, mallard.image, mallard.plan, mallard.logits):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_an_edit_moves_only_its_own_concepts_and_needs_no_encoder(birds, mallard, monkeypatch):
    monkeypatch.setattr(birds, "encode_pixels", None)
    edited = mallard.edit({"blue wing": 1.0, 17: 0.5})
    moved = sorted([17, birds.concept_index("blue wing")])
    assert np.flatnonzero(edited.activations != mallard.activations).tolist() == moved
    assert np.flatnonzero((edited.contributions != mallard.contributions).any(1)).tolist() == moved
    assert edited.reset("Blue Wing").edits == {17: 0.5}
    assert np.array_equal(edited.reset().logits, mallard.logits)


def test_setting_every_concept_to_its_usual_value_in_a_species_names_it(birds, mallard):
    for label, medians in enumerate(birds.statistics.typical[:, 1].tolist()):
        assert mallard.edit(dict(enumerate(medians))).ranking[0] == label


def test_a_group_edit_clears_the_parts_other_colours(birds, mallard):
    edits = {birds.concept_keys[j]: x for j, x in mallard.edit_group("blue wing").edits.items()}
    assert edits.pop("has_wing_color::blue") == 1
    assert edits == {k: 0 for k in birds.concept_keys if "wing_color" in k and "blue" not in k}


def test_a_sweep_is_what_editing_would_give(mallard):
    edited = mallard.edit({3: 1})
    expected = [edited.edit({"black eye": x}).probabilities for x in (0, 0.37, 1)]
    np.testing.assert_allclose(
        edited.sweep("black eye", np.array([0, 0.37, 1])), expected, atol=1e-6
    )


def test_a_margin_sums_exactly(birds, mallard):
    parts, start = mallard.margin("Mallard", "Gadwall")
    lead = (
        mallard.logits[birds.class_index("Mallard")] - mallard.logits[birds.class_index("Gadwall")]
    )
    assert parts.sum() + start == pytest.approx(lead, abs=1e-9)


def test_every_class_can_be_made_to_win_with_values_that_it_showed(birds, mallard):
    assert mallard.counterfactual("Mallard") == {}
    for label, name in enumerate(birds.classes):
        edits = mallard.counterfactual(name)
        assert mallard.edit(edits).prediction == name
        seen = birds.statistics.typical[label].T.tolist()
        assert all(value in seen[birds.concept_index(key)] for key, value in edits.items())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"blue wign": 1}, "Did you mean 'blue wing'"),
        ({10_000: 1}, "go from 0 to"),
        ({-1: 1}, "go from 0 to"),
        ({0: float("nan")}, "from 0 to 1"),
        ({0: 1.01}, "from 0 to 1"),
        ({0: "1"}, "from 0 to 1"),
        ([0], "a dict"),
    ],
)
def test_bad_edits(mallard, changes, message):
    with pytest.raises(InputError, match=message):
        mallard.edit(changes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"box": (0.5, 0, 0.5, 1)}, "is empty"),
        ({"box": (10, 10, 90, 90)}, "fractions"),
        ({"box": (0, 0, float("nan"), 1)}, "fractions"),
        ({"box": (0, 1)}, "four numbers"),
        ({"seed": "one"}, "whole number"),
        ({"text": "a duck"}, "cannot read a text"),
    ],
)
def test_bad_arguments(birds, mallard, options, message):
    with pytest.raises(InputError, match=message):
        birds.explain(mallard.image, **options)


@pytest.mark.parametrize("shape", [(1, 1, 3), (60, 80, 3), (60, 80, 4), (3, 900, 3)])
def test_a_blank_image_gives_finite_numbers_and_no_subject(birds, shape):
    e = birds.explain(np.zeros(shape, np.uint8))
    assert np.unique(e.regions).size == 16
    assert all(np.isfinite(x).all() for x in (e.plan, e.alignment, e.probabilities))
    assert (e.unfamiliar, e.prediction) == (True, "nothing recognised")
    assert repr(e) == "<Explanation: nothing recognised>"
    assert not birds.segment(e.image).any()


def test_a_cup_is_unfamiliar(birds):
    assert birds.explain(asset("examples", "cup.jpg")).unfamiliar


def test_a_small_bird_is_found_and_zoomed_in_on(birds):
    e = birds.explain(asset("examples", "nuthatch.jpg"))
    np.testing.assert_allclose(e.box, (0.4, 0.35, 0.54, 0.66), atol=0.04)


def test_suppression_lowers_the_backgrounds_mass(mallard):
    weak, strong = (mallard.solve_plan(lambda_bg=x) for x in (0, 5))
    assert weak.converged and strong.converged
    assert strong.kept[mallard.background].sum() < 0.1 * weak.kept[mallard.background].sum()


@pytest.mark.parametrize("take_away", [switch_off, blank_region])
def test_taking_the_feet_away_lowers_orange_leg_and_the_control_does_not(birds, mallard, take_away):
    concept, feet = birds.concept_index("orange leg"), region_at(mallard, FEET)
    regions = (feet, control_region(mallard, feet))
    falls = [(mallard.activations - take_away(mallard, k).activations)[concept] for k in regions]
    assert falls[0] > 0.1
    assert falls[0] > 3 * falls[1]


def test_stability_tries_backgrounds_a_flip_and_seeds(mallard):
    result = stability(mallard)
    assert result.predictions == ["Mallard"] * 11
    assert result.movement[result.least_stable[0]] == result.movement.max() > 0


def test_disagreements_are_the_present_concepts_with_two_best_regions(mallard):
    aligned, planned = mallard.alignment.argmax(0), mallard.plan.argmax(0)
    present = np.flatnonzero((mallard.activations >= 0.5) & mallard.model.named)
    expected = {(j, aligned[j], planned[j]) for j in present if aligned[j] != planned[j]}
    assert set(disagreements(mallard)) == expected


def test_the_feets_flow_ends_among_leg_concepts(birds, mallard):
    flow = flow_path(mallard, region_at(mallard, FEET))
    assert "leg" in birds.concepts[flow.nearest[0]]


def test_a_probe_for_a_known_name_points_where_that_concept_does(mallard):
    assert probe(mallard, "Orange leg").argmax() == best_region(mallard, "orange leg")


def test_a_fix_built_into_a_model_acts_like_the_edit(birds, mallard):
    fixed = dataclasses.replace(
        mallard, model=fixed_model(birds, {"blue wing": 0.8}, ["orange leg"])
    )
    removed = mallard.contributions[birds.concept_index("orange leg")]
    np.testing.assert_allclose(
        fixed.logits, mallard.edit({"blue wing": 0.8}).logits - removed, atol=1e-5
    )
    assert not fixed.model.config.report.metrics


def test_exports_hold_the_edits_and_load_again(mallard):
    edited = mallard.edit({"blue wing": 0.75})
    for content in (edits_json(edited), json.dumps(summary(edited, spatial=True))):
        assert np.array_equal(mallard.edit(read_edits(content)).logits, edited.logits)
    rows = {row["concept"]: row for row in csv.DictReader(io.StringIO(concepts_csv(edited)))}
    assert (rows["blue wing"]["activation"], rows["blue wing"]["edited"]) == ("0.75", "yes")


def test_edits_of_format_1_still_load(birds, mallard):
    saved = '{"format_version": 1, "model": "birds", "edits": {"has_wing_color::blue": 0.5}}'
    assert mallard.edit(read_edits(saved)).edits == {birds.concept_index("blue wing"): 0.5}
    with pytest.raises(InputError, match="newer format"):
        read_edits(saved.replace(": 1,", ": 2,"))


def test_a_notebook_gets_a_picture(mallard):
    assert visualization.show(mallard)._repr_png_().startswith(b"\x89PNG")
