"""The checks change the photo, and show what the model then says."""

import threading

import numpy as np
import pytest

from otfcbm.analysis.deletion import blank_region, other_regions, region_pixels
from visualization.dashboard.painting import Paint, painted
from visualization.dashboard.views import checks, repaint


def test_a_newcomer_paints_the_wing_blue(tab, server, birds, mallard):
    tab.pick("blue wing")
    tab.press("Paint the wing blue")
    moves = tab.repainted()
    was, now = moves["blue wing"]
    assert (next(iter(moves)), now > was + 0.3) == ("blue wing", True)
    wing = [j for j in birds.group_of("blue wing") if birds.concepts[j] != "blue wing"]
    old = birds.concepts[max(wing, key=mallard.detected.__getitem__)]
    assert moves[old][1] < moves[old][0]
    assert tab.page.locator("#panel-repaint .own").bounding_box()["y"] < 800

    visit = server[1].get(tab.key)
    changed = (repaint.repainted(visit).image != mallard.image).any(2)
    assert changed.any()
    assert not (changed & ~visit.mask.pixels).any()

    regions, picture = visit.selection.paint.regions, tab.picture("repaint")
    other = next(k for k in other_regions(mallard, min(regions)) if k not in regions)
    tab.click_at("repaint", *visit.frame.anchors[other])
    assert visit.selection.paint.regions == regions | {other}
    assert tab.picture("repaint") != picture
    tab.page.get_by_label(f"Paint on region {other + 1}", exact=True).click()
    tab.settle()
    assert tab.picture("repaint") == picture

    tab.page.get_by_label("Part to paint").select_option(label="the breast")
    tab.press("red", "#panel-repaint .toolbar")
    was, now = tab.repainted()["red breast"]
    assert now > was
    tab.press("Wash it off")
    assert (tab.count("#panel-repaint .moves"), tab.edited) == (0, {})


def test_a_region_off_the_subject_can_be_painted_too(mallard):
    region = len(mallard.background) - 1
    pixels = region_pixels(mallard, region)
    result = painted(mallard, Paint(-1, frozenset([region]), "red"), ~pixels)
    assert np.array_equal((result.image != mallard.image).any(2), pixels)


def test_the_covered_region_comes_first_and_every_other_follows(tab, birds, mallard, monkeypatch):
    monkeypatch.setattr(checks, "other_regions", other_regions)
    release, control = threading.Event(), checks._control
    monkeypatch.setattr(checks, "_control", lambda *a: release.wait(300) and control(*a))
    concept = birds.concept_index(tab.text(".concept.chosen .name"))
    region = int(mallard.alignment[:, concept].argmax())
    others = other_regions(mallard, region)
    tab.page.get_by_role("tab", name="Checks").click()
    try:
        assert f"0 of {len(others)}" in tab.text("#panel-deletion .finding")
        shown = float(tab.text("#panel-deletion td:nth-child(3)"))
    finally:
        release.set()
    assert shown == pytest.approx(blank_region(mallard, region).detected[concept], abs=0.011)
    tab.settle()
    rest = [text.split() for text in tab.page.locator(".others > span").all_inner_texts()]
    assert [int(k) - 1 for k, _ in rest] == others
    mean = float(tab.text("#panel-deletion td:nth-child(4)"))
    assert mean == pytest.approx(np.mean([float(value) for _, value in rest]), abs=0.011)
