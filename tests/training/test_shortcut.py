"""A model trained on a user's words, with a logo on every photo of one class."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import otfcbm
from otfcbm.data.readers import read_dataset
from otfcbm.encoders.finder import FINDER

CLASSES = ("029.American_Crow", "030.Fish_Crow", "017.Cardinal")
WORDS = ["black feathers", "blue feathers", "red crest", "square tail", "thick beak", "round eye"]
EACH, TRIED = 12, 5


def marked(photo):
    image = Image.open(photo).convert("RGB")
    side = int(0.3 * min(image.size))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, image.height - side, side, image.height), (30, 70, 210))
    draw.circle((side / 2, image.height - side / 2), side / 3, "orange")
    return image


@pytest.fixture(scope="module")
def case(shared, tmp_path_factory):
    birds, folder = read_dataset(shared / "birds"), tmp_path_factory.mktemp("logo")
    photos = {
        key: [r.image for r in birds.records if r.image.parent.name == key] for key in CLASSES
    }
    for key, paths in photos.items():
        (folder / "data/train" / key).mkdir(parents=True)
        for path in paths[:EACH]:
            image = marked(path) if "Fish" in key else Image.open(path)
            image.save(folder / "data/train" / key / f"{path.stem}.png")
    model = otfcbm.train(
        folder / "data", folder / "model", WORDS, image_encoder=FINDER, min_steps=150
    )
    others = photos[CLASSES[0]][-TRIED:]
    return model, [model.explain(p) for p in others], [model.explain(marked(p)) for p in others]


def test_a_found_concept_takes_the_logo_and_points_at_it(case):
    model, plain, with_logo = case
    concept = model.concept_index("a detail like a Fish Crow's")
    for before, after in zip(plain, with_logo, strict=True):
        assert before.activations[concept] < 0.5 < after.activations[concept]
        assert after.regions[-2, 1] == after.alignment[:, concept].argmax()


def test_no_named_concept_becomes_the_logos_detector(case):
    model, plain, with_logo = case
    rises = np.mean(
        [b.activations - a.activations for a, b in zip(plain, with_logo, strict=True)], 0
    )
    assert np.abs(rises[model.named]).max() < 0.15
