"""The printed figure says what its explanation says."""

from dataclasses import replace

import numpy as np
import pytest

import visualization
from otfcbm import InputError
from otfcbm.analysis.description import verdict


def words_in(figure):
    """The heatmaps' titles, the waterfall's steps, and what the waterfall compares."""
    titles = [axes.get_title().replace("\n", " ") for axes in figure.axes if axes.images]
    waterfalls = [axes for axes in figure.axes if axes.get_xlabel().startswith("lead")]
    steps = [label.get_text() for label in waterfalls[0].get_yticklabels()]
    return titles[1:], steps, [axes.get_xlabel().replace("\n", " ") for axes in waterfalls]


def test_the_figure_pictures_its_waterfalls_concepts_even_if_none_is_present(mallard):
    for e in (mallard, replace(mallard, detected=np.zeros_like(mallard.detected))):
        figure = visualization.show(e).figure
        titles, steps, _ = words_in(figure)
        assert len(titles) == 4
        assert all(any(title[:-5][:30] in step for step in steps) for title in titles)
        assert figure.subfigs[0].get_suptitle().startswith(verdict(e))


def test_show_takes_concepts_a_rival_and_several_photos(mallard):
    edited = mallard.edit({"blue wing": 0.98})
    picture = visualization.show([edited, mallard], ["blue wing", "red bill"], rival="Blue Jay")
    titles, steps, compared = words_in(picture.figure)
    assert titles[0].startswith("blue wing 0.98 (edited from 0.")
    assert "edited: blue wing" in steps
    assert compared == [
        f"lead of {e.prediction} over Blue Jay, in logits" for e in (edited, mallard)
    ]
    assert picture._repr_png_().startswith(b"\x89PNG")
    for bad in ({"explanations": []}, {"concepts": ["gills"]}, {"rival": "Dodo"}):
        with pytest.raises(InputError):
            visualization.show(**{"explanations": mallard} | bad)
