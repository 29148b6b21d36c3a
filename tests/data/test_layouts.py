import unicodedata

import pytest

from otfcbm import InputError
from otfcbm.data.description import describe
from otfcbm.data.readers import read_dataset
from tests.data.builders import photos_in, splits, write

CLASSES = ("cup", "panda")


@pytest.mark.parametrize(
    "patterns",
    [
        ("train/{}", "valid/{}", "test/{}"),
        ("training_set/{}", "validation_set/{}", "test_set/{}"),
        ("Train Images/{}", "ValData/{}", "TESTING/{}"),
        ("1-train/{}", "2-dev/{}", "3-hold-out/{}"),
        ("train2017/{}", "val2017/{}", "testset/{}"),
        ("pets_train/{}", "pets_val/{}", "pets_test/{}"),
        ("seg_train/seg_train/{}", "seg_val/seg_val/{}", "seg_test/seg_test/{}"),
        ("archive/pets/train/images/{}", "archive/pets/val/images/{}", "archive/pets/test/{}"),
        ("train/{}/day 1", "val/{}/day 2", "test/{}"),
        ("{}/train", "{}/val", "{}/test"),
        ("all/{}/Training", "all/{}/Validation", "all/{}/Testing"),
    ],
)
def test_splits_are_found_however_they_are_named_or_nested(tmp_path, patterns):
    for pattern, count in zip(patterns, (3, 2, 1), strict=True):
        photos_in(tmp_path, map(pattern.format, CLASSES), count)
    dataset = read_dataset(str(tmp_path))
    expected = {"train": 3, "validation": 2, "test": 1}
    assert splits(dataset) == {(c, split): n for c in CLASSES for split, n in expected.items()}
    assert not dataset.notes


@pytest.mark.parametrize(
    "classes",
    [("bullet train", "test tube", "cup"), ("bus", "train"), ("A", "a"), ("test", "exam")],
)
def test_classes_that_look_like_splits_or_each_other_stay_classes(tmp_path, classes):
    dataset = read_dataset(photos_in(tmp_path, classes))
    assert set(dataset.class_keys) == {path.name for path in tmp_path.iterdir()}


def test_class_names_match_across_splits(tmp_path):
    other = unicodedata.normalize("NFD", "MÖWE")
    folders = ["train/Möwe", "train/red_fox", f"test/{other}", "test/Red Fox"]
    dataset = read_dataset(photos_in(tmp_path, folders))
    assert dataset.class_keys == ("Möwe", "red_fox")
    assert set(splits(dataset).values()) == {2}


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        (["train", "test"], "no class folders"),
        (["set/Training", "set/Validation"], "no class folders"),
        (["train/images", "val/images"], "no class folders"),
        (["train", "test/cup"], "no class folders"),
        (["."], "no class folders"),
        (["train", "test", "bus"], "two ways: as the classes 'bus'.* or as the splits"),
        (["train/steam", "train/diesel", "bus"], "two ways: .*'bus'.* or .*'diesel'"),
        (["cup", "panda", "test/cup", "test/panda"], "two ways"),
        (["lernen/cup", "lernen/panda", "prüfen/cup", "prüfen/panda"], "'lernen'.* or .*'cup'"),
        ([f"{a}/{s}/{c}" for a in "ab" for s in ("train", "test") for c in CLASSES], "two ways"),
    ],
)
def test_unclear_layouts_are_refused(tmp_path, folders, message):
    with pytest.raises(InputError, match=message):
        read_dataset(photos_in(tmp_path, folders))


def test_every_image_is_used_or_named(tmp_path):
    photos_in(tmp_path, [f"{s}/{c}" for s in ("train", "val") for c in CLASSES])
    photos_in(tmp_path, ["test"], 12)
    strays = ["loose.jpg", "train/stray.png", "extra/a.jpg", "train/cup/b.cr2", "train/cup/.c.jpg"]
    write(tmp_path, dict.fromkeys(strays) | {"train/lamp/notes.txt": ""})
    description = describe(read_dataset(tmp_path))
    assert "2 classes; 4 train, 4 test (split as given)" in description
    assert "  panda: 2 train, 2 test" in description
    for name in (*strays, "train/lamp", "test/ (12 images)"):
        assert f"'{name}'" in description


def test_links_are_followed_but_not_in_circles(tmp_path):
    photos_in(tmp_path, ["data/cup", "data/panda", "more"])
    (tmp_path / "data/cup/more").symlink_to(tmp_path / "more")
    (tmp_path / "data/panda/back").symlink_to(tmp_path / "data")
    assert len(read_dataset(tmp_path / "data").records) == 6


@pytest.mark.parametrize("wrong", [None, 3, ["a"], b"a", "", "a\0"])
def test_wrong_types_are_input_errors(class_folders, wrong):
    with pytest.raises(InputError, match="as a path"):
        read_dataset(wrong)
    with pytest.raises(InputError, match="The concepts must be given as a path"):
        read_dataset(class_folders, [wrong])
