import numpy as np
import pytest

from otfcbm import InputError
from otfcbm.data.checks import check_classes, checked
from otfcbm.data.readers import read_dataset
from tests.data.builders import photos_in, splits, write

HEADER = "img_name,label,nucleus_shape,vacuole,remarks,age,path"
KEYS = ("nucleus_shape::irregular", "nucleus_shape::round", "vacuole::no", "vacuole::yes")


def cell_rows(numbers):
    return [
        f"{i}.jpg,{c},{('round', 'irregular')[i % 2]},{('no', 'yes')[c == 'B']},"
        f"seen {i},{20 + i},all/{c}/{i}.jpg"
        for c in "AB"
        for i in numbers
    ]


@pytest.fixture
def cells(tmp_path):
    photos_in(tmp_path, ["all/A", "all/B"], 8)
    for name, numbers in (("v1_train", range(4)), ("v1_val", [4]), ("v1_test", [5, 6])):
        write(tmp_path, {f"{name}.csv": "\n".join([HEADER, *cell_rows(numbers)])})
    return tmp_path


def test_a_table_for_each_split_with_columns_of_words(cells):
    dataset = read_dataset(cells)
    concepts = dataset.concepts
    assert [splits(dataset)["A", split] for split in ("train", "validation", "test")] == [4, 1, 2]
    assert concepts.keys == KEYS
    assert concepts.names == (
        "irregular nucleus shape",
        "round nucleus shape",
        "no vacuole",
        "vacuole",
    )
    assert concepts.groups == ("nucleus shape", "nucleus shape", "vacuole", "vacuole")
    assert concepts.exclusive == (True,) * 4
    assert dataset.with_concepts([3, 2]).concepts.exclusive == (True, True)
    assert dataset.concept_labels(dataset.part("test"))[[0, 3]].tolist() == [
        [1, 0, 1, 0],
        [0, 1, 0, 1],
    ]
    assert all(record.image.exists() for record in dataset.records)
    notes = " ".join(dataset.notes)
    assert all(f"'{name}'" in notes for name in ("img_name", "remarks", "age", "all/B/7.jpg"))


def test_such_a_table_as_a_listing_or_as_concepts(cells):
    table = cells / "v1_train.csv"
    for dataset in (read_dataset(table), read_dataset(str(cells / "all"), str(table))):
        assert dataset.concepts.keys == KEYS
        assert dataset.class_concepts[:, 2:].tolist() == [[1, 0], [0, 1]]


def test_tables_may_differ_in_order_and_spelling_and_a_blank_is_unknown(cells):
    rows = "path;VACUOLE;Nucleus Shape;label\nall/A/5.jpg;Y;Round ;a\nall/B/5.jpg;;n/a;B"
    write(cells, {"v1_test.csv": rows})
    dataset = read_dataset(cells)
    first, second = (record.concepts for record in dataset.part("test"))
    assert (dataset.concepts.keys, first.tolist()) == (KEYS, [0, 1, 0, 1])
    assert np.isnan(second).all()


def test_words_for_each_class_beside_numbers(class_folders):
    rows = "class,colour,furry\nred_thing,red,1\ngreen thing,green,0\nсиний,none,0.5"
    write(class_folders.parent, {"c.csv": rows})
    dataset = read_dataset(class_folders, class_folders.parent / "c.csv")
    assert dataset.concepts.names == ("green colour", "no colour", "red colour", "furry")
    assert dataset.concepts.exclusive == (True, True, True, False)
    assert dataset.class_concepts.tolist() == [[1, 0, 0, 0], [0, 0, 1, 1], [0, 1, 0, 0.5]]


def test_free_text_and_slips_are_named(tmp_path):
    shapes = ["round", "irregular"] * 5 + ["irregualr"]
    rows = [
        f"{'ab'[i % 2]},text {i},{shape},seen by {chr(97 + i)}" for i, shape in enumerate(shapes)
    ]
    write(tmp_path, {"d.csv": "\n".join(["label,text,shape,observation", *rows])})
    assert read_dataset(tmp_path / "d.csv").notes == (
        "Only one row has 'irregualr' under 'shape'. Is it a slip for 'irregular'?",
        "Left out, the column 'observation' is no concept: it is free text.",
    )


def test_tables_inside_split_folders_or_alone_in_a_folder(tmp_path):
    rows = "image,label\n0.jpg,a\n1.jpg,b"
    write(photos_in(tmp_path, ["train", "test"]), {"train/l.csv": rows, "test/l.csv": rows})
    assert splits(read_dataset(tmp_path)) == {(c, s): 1 for c in "ab" for s in ("train", "test")}
    assert read_dataset(tmp_path / "train").classes == ("a", "b")


def test_a_table_that_disagrees_with_the_folders_is_refused(tmp_path):
    write(photos_in(tmp_path, ["mon", "tue"]), {"l.csv": "image,label\nmon/0.jpg,a\ntue/0.jpg,b"})
    with pytest.raises(InputError, match=r"two ways.*'mon'.*'a', 'b'"):
        read_dataset(tmp_path)


def test_the_shared_cells(shared):
    dataset = read_dataset(shared / "cells")
    assert [len(dataset.part(s)) for s in ("train", "validation", "test")] == [2000, 300, 700]
    assert (len(dataset.concepts), len(set(dataset.concepts.groups))) == (31, 11)
    assert (dataset.concept_labels(dataset.records).sum(1) == 11).all()


@pytest.mark.parametrize("heading", ["split", "Set", "which"])
def test_a_listings_own_splits(tmp_path, heading):
    write(tmp_path, {"d.csv": f"label,text,{heading}\na,1,Training\na,2,dev\na,3,TEST"})
    records = read_dataset(tmp_path / "d.csv").records
    assert [record.split for record in records] == ["train", "validation", "test"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({10: '"open'}, "line 12: a quote opens"),
        ({10: '"open', 20: '"again'}, "line 12: a quote opens"),
        ({10: '"open', 20: 'a nail of 5"'}, "line 12: a quote opens"),
        ({10: '"open', 11: "long " * 15_000, 12: "long " * 15_000}, "line 12: .*a quote opens"),
        ({3: "a" * 100_001}, "line 5: .*100,000 characters"),
        ({3: "a" * 200_000}, "line 5: .*100,000 characters"),
    ],
)
def test_rows_never_vanish(tmp_path, texts, message):
    rows = [f"{'xy'[i % 2]},{texts.get(i, i)}\n" for i in range(40)]
    write(tmp_path, {"d.csv": "".join(["label,text\n", *rows])})
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path / "d.csv")


def test_quotes_that_swallow_nothing_are_fine(tmp_path):
    write(tmp_path, {"d.csv": 'label,text\nx,"Dear all,\nwell, hello"\ny,5" nail\nx,"quoted" '})
    texts = [record.text for record in read_dataset(tmp_path / "d.csv").records]
    assert texts == ["Dear all,\nwell, hello", '5" nail', "quoted"]


@pytest.mark.parametrize("present", [[], ["a"]])
def test_missing_files_are_the_cause_and_not_small_classes(tmp_path, present):
    rows = [f"{c}/{i}.jpg,{c}" for c in "ab" for i in range(6)]
    write(photos_in(tmp_path, present, 6), {"d.csv": "\n".join(["image,label", *rows])})
    dataset = read_dataset(tmp_path / "d.csv")
    assert dataset.notes[0].startswith(f"Missing files, {12 - 6 * len(present)} in all")
    with pytest.raises(InputError, match=r"files .*are missing"):
        check_classes(checked(dataset))
