import pytest
import torch

from otfcbm.features.colour_words import colour_phrase
from otfcbm.method.colour_names import NAMES, level_of, name_table
from otfcbm.method.colour_reader import LEAST_DOUBT, doubt_gap
from otfcbm.method.matte import matte
from otfcbm.method.part_readings import read_parts
from otfcbm.method.subject import main_subject
from otfcbm.method.whereabouts import NAMED_IN_SIGHT, elsewhere_gap, hidden_gap


@pytest.mark.parametrize(
    ("rgb", "name"),
    [
        ((0, 0, 255), "blue"),
        ((135, 206, 235), "blue"),
        ((220, 20, 60), "red"),
        ((255, 215, 0), "yellow"),
        ((34, 139, 34), "green"),
        ((139, 69, 19), "brown"),
        ((255, 182, 193), "pink"),
        ((35, 33, 38), "black"),
        ((128, 128, 128), "grey"),
        ((245, 245, 245), "white"),
    ],
)
def test_web_colours_get_their_everyday_names(rgb, name):
    assert NAMES[name_table()[level_of(torch.tensor(rgb))].argmax()] == name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Gray upper tail", ("grey", "upper tail")),
        ("mainly red", ("red", "")),
        ("has_wing_color::blue", ("blue", "wing")),
        ("black and white stripes", None),
        ("light blue cytoplasm", None),
        ("reddish fur", None),
        ("whiskers", None),
    ],
)
def test_only_plain_colour_words_are_read_from_pixels(name, expected):
    assert colour_phrase(name) == expected


def test_doubt_never_raises_a_colour_and_cannot_remove_a_clear_one():
    logits = torch.linspace(-6, 6, 49)
    gaps = doubt_gap(torch.ones(49), logits)
    assert gaps.min() > 0
    assert (logits - gaps)[logits > LEAST_DOUBT].min() > 0


def black_bird_on_white():
    """Its saliency spills a whole patch past its outline, as real saliency does."""
    image, saliency = torch.full((1, 224, 224, 3), 255, dtype=torch.uint8), torch.zeros(1, 16, 16)
    image[:, 70:154, 70:154], saliency[:, 4:12, 4:12] = 20, 1
    return image, saliency.flatten(1)


def test_the_matte_leaves_out_the_background_inside_the_saliency():
    image, saliency = black_bird_on_white()
    weights = matte(image.float(), saliency)[0]
    assert weights[70:154, 70:154].min() > 0.95
    assert weights[58:62, 70:154].max() < 0.1


def test_the_subjects_colour_is_its_own_and_not_its_surroundings():
    image, saliency = black_bird_on_white()
    read = read_parts(
        None, image, torch.ones(1, 256, 4), saliency + 1e-3, saliency, torch.ones(1, 4)
    )
    shares = read.shades[0, 0, 1, : len(NAMES)]
    assert shares.sum() == pytest.approx(1, abs=1e-4)
    assert shares[NAMES.index("black")] > 0.85


def test_a_salient_corner_is_not_the_subject():
    _, saliency = black_bird_on_white()
    marked = saliency.clone()
    marked[0, -2:] = 1
    assert torch.equal(main_subject(marked, torch.ones(1, 256)), saliency > 0)


def test_only_the_region_with_the_best_claim_loses_nothing():
    gaps = elsewhere_gap(torch.tensor([[[0.7, 0.3, 0.0]]]))[0, :, 0]
    assert gaps[0] == 0 < gaps[1] < gaps[2]


def test_a_hidden_parts_concepts_are_absent_however_sure_the_reading():
    logits = torch.tensor([9.0, 1.0, -5.0])
    assert not hidden_gap(logits, torch.tensor(0.95), NAMED_IN_SIGHT).any()
    after = logits - hidden_gap(logits, torch.tensor(0.1), NAMED_IN_SIGHT)
    assert after.max() < -1.9 and after[2] == -5
