"""Messages, concepts and photos are where a user looks for them."""

import itertools
import json

import pytest

from otfcbm.analysis.description import percent

IS_IN_SIGHT = """(node) => {
  const { x, y, width, height } = node.getBoundingClientRect();
  return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""


def wait_until_in_sight(tab, selector):
    tab.page.wait_for_function(f"({IS_IN_SIGHT})(document.querySelector('{selector}'))")


def test_messages_are_in_sight_and_name_the_model_that_fits(data_tab, server, tmp_path):
    tab = data_tab
    tab.press("Mallard", "#panel-dataset table")
    assert tab.page.locator("#panel-dataset .card").all_inner_texts() == ["Mallard → Mallard"]

    objects = server[1].resources.models[1]
    saved = {"format_version": 1, "model": "objects", "edits": {objects.concept_keys[0]: 1}}
    (tmp_path / "edits.json").write_text(json.dumps(saved))
    tab.page.set_viewport_size({"width": 1440, "height": 400})
    tab.view("Export")
    tab.upload(tmp_path / "edits.json", "edits")
    assert tab.page.locator("h1").bounding_box()["y"] < 0
    assert tab.page.locator(".notice").evaluate(IS_IN_SIGHT)
    tab.press("Switch to “objects”")
    tab.upload(tmp_path / "edits.json", "edits")
    assert tab.edited == {objects.concepts[0]: 1}

    tab.view("Dataset")
    assert "“objects” has no class “Gadwall”" in tab.text("#panel-dataset")
    tab.press("Switch to “birds”")
    assert tab.count("#panel-dataset .card") > 0


def test_concepts_are_found_by_any_spelling_by_their_bar_or_by_their_edit(tab):
    search, names = tab.page.get_by_label("Search the concepts"), tab.page.locator(".concept .name")
    for typed, found in (
        ("gray wing", "grey wing"),
        ("wing color", "blue wing"),
        ("red beak", "red bill"),
    ):
        search.fill(typed)
        tab.settle()
        assert found in names.all_text_contents()

    tab.edit("blue wing", 1)
    tab.edit("red bill", 1)
    tab.press("List the 2 changed")
    assert sorted(names.all_text_contents()) == ["blue wing", "red bill"]
    tab.press("Reset all")
    tab.page.get_by_label("Order of the concepts").select_option("name")

    tab.view("Why")
    steps = tab.page.locator("#panel-why .narrow .name").all_inner_texts()
    for place in (3, 8):
        bar = tab.page.locator("#plot-waterfall .point").nth(place + 1).bounding_box()
        tab.page.mouse.click(bar["x"] + bar["width"] / 2, bar["y"] + bar["height"] / 2, delay=100)
        tab.settle()
        assert steps[place].endswith(tab.text(".concept.chosen .name"))
        wait_until_in_sight(tab, ".concept.chosen")


def test_the_plots_can_be_read_at_a_glance(tab, mallard):
    tab.view("Transport plan")
    plans = mallard.solve_plan(lambda_bg=0).mass, mallard.plan
    without, suppressed = (percent(m[mallard.background].sum() / m.sum()) for m in plans)
    assert f"sends {without} of the mass. With it, {suppressed}." in tab.text(".suppression")
    pictures = tab.page.locator("#panel-plan img").evaluate_all("all => all.map(x => x.src)")
    assert len(set(pictures)) == 2

    tab.view("Velocity alignment")
    boxes = [label.bounding_box() for label in tab.page.locator("#plot-flow .textpoint").all()]
    assert len(boxes) == 8
    for upper, lower in itertools.pairwise(sorted(boxes, key=lambda box: box["y"])):
        assert upper["y"] + upper["height"] <= lower["y"]


def test_a_finger_can_draw_a_box_anywhere_on_the_photo(open_tab, server):
    tab = open_tab(server[0], viewport={"width": 390, "height": 844}, has_touch=True)
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 390
    tab.press("Eurasian nuthatch")  # It is small in its photo, so the zoom hides most of that.
    tab.press("Whole photo")
    place = tab.page.locator("#panel-photo .stage").bounding_box()
    screen = tab.page.context.new_cdp_session(tab.page)
    for kind, share in (("touchStart", 0.9), ("touchMove", 0.5), ("touchMove", 0.1)):
        point = {
            "x": place["x"] + share * place["width"],
            "y": place["y"] + share * place["height"],
        }
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    tab.page.wait_for_selector("text=Reset the box")
    assert server[1].get(tab.key).state.box == pytest.approx((0.1, 0.1, 0.9, 0.9), abs=0.02)
    tab.settle()
    tab.press("Paint", "#panel-photo")  # Its view is among those that Gradio folds away.
    assert tab.repainted()
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 390
