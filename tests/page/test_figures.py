"""The printed figure says what its explanation says."""

import html
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import visualization
from otfcbm import InputError
from otfcbm.analysis.description import describe, verdict
from otfcbm.analysis.export import concepts_csv, summary
from otfcbm.data.boxes import WHOLE
from visualization.figures.decisions import margin_steps
from visualization.figures.overlays import Frame
from visualization.figures.printed import figure_bytes, training_curves
from visualization.figures.report import html_report


def words_in(figure):
    """The heatmaps' titles, the waterfall's steps, and what the waterfall compares."""
    titles = [axes.get_title().replace("\n", " ") for axes in figure.axes if axes.images]
    waterfalls = [axes for axes in figure.axes if axes.get_xlabel().startswith("lead")]
    steps = [label.get_text() for label in waterfalls[0].get_yticklabels()]
    return titles[1:], steps, [axes.get_xlabel().replace("\n", " ") for axes in waterfalls]


def test_the_figure_pictures_its_waterfalls_concepts_and_marks_the_found_ones(mallard):
    found = mallard.model.concepts[-1]
    for e in (mallard, mallard.named_only()):
        figure = visualization.show(e).figure
        titles, steps, _ = words_in(figure)
        assert len(titles) == 4
        assert all(any(title[:-5].lstrip("◇ ")[:30] in step for step in steps) for title in titles)
        assert figure.subfigs[0].get_suptitle().startswith(verdict(e))
        assert any(step.startswith("◇") for step in steps) == e.uses_found
    assert "named concepts only" in figure.subfigs[0].get_suptitle()
    assert words_in(visualization.show(mallard, found).figure)[0][0].startswith(f"◇ {found}")


def test_the_steps_sum_to_the_lead_and_the_sentence_follows_its_parts(mallard, monkeypatch):
    for e in (mallard, mallard.named_only()):
        steps = margin_steps(describe(e), describe(e).reasons(10))
        assert sum(step.size for step in steps) == pytest.approx(sum(e.lead()), abs=1e-4)
        assert sum(s.size for s in steps if s.is_found) == pytest.approx(e.lead()[1], abs=1e-4)
    first, second = (mallard.model.classes[c] for c in mallard.ranking[:2])
    for parts, said in {
        (3, 1, -2): "Named concepts carry 75% of what concepts add, found ones 25%.",
        (-1, 4, 0): f"Named concepts favour {second}; found ones favour {first}.",
        (2, 0, 1): f"Named concepts favour {first}; found ones favour neither.",
    }.items():
        monkeypatch.setattr(type(mallard), "lead", lambda *_, parts=parts: parts)
        assert describe(mallard).carried == said


def test_with_no_concept_present_no_export_names_a_class(mallard):
    e, model = replace(mallard, detected=np.zeros_like(mallard.detected)), mallard.model
    svg = figure_bytes(visualization.show(e).figure, "svg", dpi=20).decode()
    report = html.unescape(re.sub("<img.*?>", "", html_report(e)))
    for text in (svg, report, concepts_csv(e), json.dumps(summary(e))):
        text = re.sub(r"like an? .*?'s", "", text)  # Found concepts are still listed.
        assert not [name for name in model.classes if name in text]
    assert "Nothing recognised" in svg
    assert (summary(e)["prediction"], summary(e)["class_key"]) == ("nothing recognised", None)


@pytest.mark.parametrize("has_mask", [True, False])
def test_a_heatmap_keeps_colours_and_stops_at_the_subject_but_hides_nothing(has_mask):
    """Region 0 is a red square and the spill around it, and region 2 a logo in a corner."""
    photo, mask = np.full((160, 160, 3), 230, np.uint8), np.zeros((160, 160), bool)
    photo[42:118, 42:118], photo[:20, :20], mask[42:118, 42:118] = (200, 30, 30), (0, 0, 255), True
    regions, saliency = np.ones((16, 16), int), np.zeros((16, 16))
    regions[3:13, 3:13], regions[:2, :2], saliency[4:12, 4:12] = 0, 2, 1
    background = np.array([False, True, False])
    frame = Frame(photo, WHOLE, WHOLE, regions, background, saliency, mask if has_mask else None)
    subject, spill, logo = (80, 80), (80, 35), (8, 8)

    def unveiled(*evidence):
        picture = frame.with_heat(np.array(evidence))
        return [p for p in (subject, spill, logo) if (picture[p] == photo[p]).all()]

    assert unveiled(0.9, 0, 0) == [subject]
    assert unveiled(0, 0, 0.9) == [logo]
    assert unveiled(0.3, 0, 0) == []  # A map's best region is not stretched to look present.


@pytest.mark.parametrize("losses", [["concept"], ["concept", "flow"]])
def test_training_curves_plot_the_losses_that_a_log_has(losses):
    columns = {"epoch": [1, 2], "stage": "joint", "leakage": np.nan}
    figure = training_curves(pd.DataFrame(columns | dict.fromkeys(losses, (2, 1))))
    assert [axes.get_title() for axes in figure.axes] == [f"{name} loss" for name in losses]


def test_show_takes_concepts_a_rival_and_several_photos(mallard):
    edited = mallard.edit({"blue wing": 0.98})
    picture = visualization.show([edited, mallard], ["blue wing", "red bill"], rival="Blue Jay")
    titles, steps, compared = words_in(picture.figure)
    assert titles[0].startswith("blue wing 0.98 (edited from ")
    assert "edited: blue wing" in steps
    assert compared == [
        f"lead of {e.prediction} over Blue Jay, in logits" for e in (edited, mallard)
    ]
    assert picture._repr_png_().startswith(b"\x89PNG")
    for bad in ({"explanations": []}, {"concepts": ["gills"]}, {"rival": "Dodo"}):
        with pytest.raises(InputError):
            visualization.show(**{"explanations": mallard} | bad)
