from dataclasses import replace

import numpy as np
import torch

from otfcbm.base.progress import untracked
from otfcbm.base.settings import Settings
from otfcbm.data.checks import concept_notes
from otfcbm.data.concept_files import with_concept_list
from otfcbm.data.readers import read_dataset
from otfcbm.encoders.finder import FINDER
from otfcbm.features.augmentation import altered
from otfcbm.features.concept_scores import Scores
from otfcbm.features.crops import Crop, crop_of
from otfcbm.features.encoding import cached_encoder
from otfcbm.features.locator import fit_locator
from otfcbm.features.model_labels import image_margins
from otfcbm.method.regions import find_regions
from otfcbm.workflows.preparation import prepared

SETTINGS = Settings(image_encoder=FINDER)


def a_few(dataset, keys, each):
    labels = [dataset.class_keys.index(key) for key in keys]
    records = [
        replace(record, label=labels.index(label))
        for label in labels
        for record in [r for r in dataset.part("train") if r.label == label][:each]
    ]
    return replace(dataset, records=records, class_keys=keys, classes=keys, class_concepts=None)


def test_real_photos_get_the_concepts_that_they_have_and_no_others(shared):
    photos = a_few(read_dataset(shared / "objects"), ("Motorbikes", "laptop", "sunflower"), 4)
    words = "wheels\nkeyboard\npetals\ntentacles\nmelted cheese"
    dataset = prepared(with_concept_list(photos, words, "the list"), SETTINGS)
    assert (dataset.class_concepts >= 0.5).tolist() == np.eye(3, 5, dtype=bool).tolist()
    assert tuple(concept_notes(dataset)) == (
        "Never seen: no training example has 'tentacles'.",
        "Never seen: no training example has 'melted cheese'.",
    )


def test_a_concept_that_one_class_has_strongly_is_not_lent_to_the_next():
    relative = np.array([[9.0], [2.0], [0.0], [0.0], [0.0], [0.0]])
    margins = image_margins(Scores(relative, np.full((6, 1), 9.0)), np.arange(6), prevalence=0.5)
    assert (margins > 0).ravel().tolist() == [True] + [False] * 5


def test_guessed_locations_hit_keypoints_that_they_never_saw(shared):
    birds = read_dataset(shared / "birds")
    birds = a_few(birds, birds.class_keys[14:50:3], 2)
    names = ["black bill", "grey leg", "black upper tail", "black eye"]
    parts = torch.tensor(birds.concepts.parts[[birds.concepts.names.index(n) for n in names]])
    settings = SETTINGS.changed({"subject": "a bird"})
    locator = fit_locator(
        with_concept_list(birds, "\n".join(names), ""),
        settings,
        cached_encoder(settings),
        untracked,
    )

    views = [crop_of(record, 224) for record in birds.records]
    pixels = np.stack([view.pixels for view in views])
    patches = cached_encoder(settings)(pixels)
    regions = find_regions(torch.from_numpy(pixels), patches.tokens, patches.attention, 16, 1.5)
    chosen = regions.labels[..., None] == locator(patches, regions).argmax(1, keepdim=True)
    keypoints = torch.tensor(np.stack([view.marks(16, 15) for view in views]))
    on_part = keypoints.float() @ parts.float().T > 0
    assert (chosen & on_part).any(1)[on_part.any(1)].float().mean() > 0.35  # Five times chance.


def test_a_copy_keeps_the_subject_and_its_keypoints_in_the_mirror():
    saliency, points = np.zeros((16, 16)), np.array([[0, 3.5 / 16, 12.5 / 16]])
    saliency[2:8, 2:8] = 1
    scenery, shares = [np.zeros((40, 40, 3), np.uint8)], Settings(swapped_share=1, occluded_share=0)
    crops = (Crop(np.full((224, 224, 3), value, np.uint8), points) for value in range(90, 110))
    copies = (altered(crop, saliency, np.zeros((16, 16), int), scenery, shares) for crop in crops)
    swapped = next(copy for copy in copies if copy.true_colours)
    kept = swapped.pixels.any(2)
    assert kept[42:98, 126:182].all()
    assert not kept[:, :100].any()
    assert np.transpose(swapped.cells(16)).tolist() == [[12, 12, 0]]
    assert kept[12 * 14 + 7, 12 * 14 + 7]


def test_a_covered_part_is_no_longer_marked():
    regions, points = (
        np.arange(256).reshape(16, 16) // 128,
        np.array([[0, 0.5, 0.2], [1, 0.5, 0.8]]),
    )
    shares = Settings(swapped_share=0, occluded_share=1)
    for value in range(90, 96):
        crop = Crop(np.full((224, 224, 3), value, np.uint8), points)
        copy = altered(crop, np.ones((16, 16)), regions, [], shares)
        assert len(copy.covered) >= 1
        assert sorted([*copy.covered, *copy.points[:, 0]]) == [0, 1]
