"""A test figure never counts what the model was trained on."""

import uuid
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from otfcbm import InputError
from otfcbm.data import checks
from otfcbm.data.checks import check_classes, checked, unseen
from otfcbm.data.digests import DigestIndex, image_digest
from otfcbm.data.readers import read_dataset
from otfcbm.data.records import Record
from otfcbm.data.splits import stable_test_indices, with_seeded_split
from tests.data.builders import photos_in, scene, write


def names(dataset, split):
    return {f"{one.image.parent.name}/{one.image.name}" for one in dataset.part(split)}


def put(root, files):
    for name, image in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(root / name)
    return root


@pytest.mark.parametrize(
    "name", ["IMG_{:04}".format, lambda i: uuid.uuid5(uuid.NAMESPACE_URL, str(i)).hex]
)
def test_a_growing_class_never_tests_on_what_it_trained_on(name):
    identities = [name(i) for i in np.random.default_rng(0).permutation(200)]
    trained = set()
    for size in range(5, 201):
        tested = stable_test_indices([Record(0)] * size, identities[:size])
        assert 0 < len(tested) < size - 1
        assert not tested & trained
        trained |= set(range(size)) - tested
    assert 30 <= len(tested) <= 50


def test_the_split_survives_moving_the_folder_and_adding_a_photo(tmp_path):
    before = read_dataset(photos_in(tmp_path / "before", ["cup", "panda"], 20))
    write(photos_in(tmp_path / "after", ["cup", "panda"], 20), {"cup/a.jpg": None})
    assert len(names(before, "test")) == 8
    assert names(read_dataset(tmp_path / "after"), "test") - {"cup/a.jpg"} == names(before, "test")


def test_five_photos_a_class_are_enough_and_four_are_not(tmp_path):
    write(tmp_path, {f"{c}/{c}{letter}.jpg": None for c in range(30) for letter in "abcde"})
    check_classes(read_dataset(tmp_path))
    (tmp_path / "7/7a.jpg").unlink()
    with pytest.raises(InputError, match=r"learn '7' \(\d\)\. "):
        check_classes(read_dataset(tmp_path))


def test_released_models_keep_their_split(tmp_path):
    dataset = read_dataset(photos_in(tmp_path / "a", ["cup", "panda"], 10))
    assert names(with_seeded_split(dataset), "test") == {
        "cup/4.jpg",
        "cup/6.jpg",
        "panda/3.jpg",
        "panda/9.jpg",
    }
    given = read_dataset(photos_in(tmp_path / "b", ["train/cup", "test/cup"]))
    assert with_seeded_split(given) is given


def test_copies_are_named_and_leave_the_held_out_splits(tmp_path):
    files = {f"train/a/{i}.png": scene(i) for i in range(4)}
    files |= {
        "val/a/resaved.bmp": scene(0),
        "val/a/own.png": scene(10),
        "test/a/recompressed.jpg": scene(1),
        "test/b/halved.png": scene(2).resize((80, 60)),
        "test/a/of validation.png": scene(10),
        "test/a/new.png": scene(11),
    }
    write(put(tmp_path, files), {"train/a/broken.jpg": "no image"})
    dataset = checked(read_dataset(tmp_path))
    assert [len(names(dataset, "train")), names(dataset, "validation")] == [4, {"a/own.png"}]
    assert names(dataset, "test") == {"a/new.png"}
    notes = " ".join(dataset.notes)
    assert "'test/b/halved.png' = 'train/a/2.png'" in notes
    assert all(name in notes for name in ("resaved", "recompressed", "of validation", "broken"))


def test_pictures_that_are_only_alike_are_no_copies(class_folders):
    assert len(checked(read_dataset(class_folders)).records) == 18
    pictures = [Image.new("RGB", (64, 64), (grey,) * 3) for grey in (100, 101)]
    for shift in range(0, 24, 3):
        for colour in ("red", "lime"):
            pictures.append(Image.new("RGB", (96, 96)))
            ImageDraw.Draw(pictures[-1]).circle((35 + shift, 40), 20, colour)
    digests = [image_digest(np.asarray(picture)) for picture in pictures]
    assert list(map(DigestIndex(digests).find, digests)) == list(range(len(digests)))
    assert all(DigestIndex(digests[:i]).find(digest) is None for i, digest in enumerate(digests))


def test_a_fixed_cameras_photos_are_copies_only_if_they_are_identical():
    frames = np.stack([np.asarray(scene(0))] * 9)
    for number, frame in enumerate(frames):
        frame[60:62, 15 * number : 15 * number + 2] = 0
    *earlier, last = map(image_digest, frames)
    index = DigestIndex(earlier)
    assert (index.find(last), index.find(earlier[3])) == (None, 3)


def test_a_model_is_not_tested_on_its_training_photos_under_new_names(tmp_path, monkeypatch):
    old = checked(
        read_dataset(put(tmp_path / "old", {f"train/a/{i}.png": scene(i) for i in range(9)}))
    )
    digests = [record.digest for record in old.records]
    files = {"test/a/x.jpg": scene(3), "test/a/y.jpg": scene(30), "train/a/z.jpg": scene(4)}
    decoded, read_image = [], checks.read_image
    monkeypatch.setattr(checks, "read_image", lambda path: decoded.append(path) or read_image(path))
    dataset = unseen(read_dataset(put(tmp_path / "new", files)), digests)
    assert (names(dataset, "test"), len(decoded)) == ({"a/y.jpg"}, 2)
    assert "test/a/x.jpg" in dataset.notes[-1]
    assert len(checked(dataset).records) == 2
    assert len(decoded) == 3
    assert unseen(replace(old, records=[]), digests).records == []


def test_stored_digests_keep_their_form():
    ramp = (np.indices((40, 50, 3)) ** 2).prod(0) % 251
    assert image_digest(ramp.astype(np.uint8)).startswith(
        "b07c62fa97837623:AHJxNkpISklTUFFOUEtMSUxP"
    )


def test_copies_of_texts(tmp_path):
    rows = "a,One story,train\nb,Another,train\na,one  STORY,test\nb,A third,test"
    write(tmp_path, {"d.csv": f"label,text,split\n{rows}"})
    assert [one.text for one in checked(read_dataset(tmp_path / "d.csv")).part("test")] == [
        "A third"
    ]
