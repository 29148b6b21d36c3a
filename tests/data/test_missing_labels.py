import pytest

from otfcbm import InputError
from otfcbm.data.checks import check_classes
from otfcbm.data.readers import read_dataset
from tests.data.builders import photos_in, write


def read(root, cup, panda, panda_split="train"):
    photos_in(root / "data", [f"{s}/{c}" for s in ("train", "test") for c in ("cup", "panda")], 4)
    rows = [f"train/cup/{i}.jpg,{cup}" for i in range(4)]
    rows += [f"{panda_split}/panda/{i}.jpg,{panda}" for i in range(4) if panda]
    write(root, {"c.csv": "\n".join(["image,handle,fur", *rows])})
    return read_dataset(root / "data", root / "c.csv")


@pytest.mark.parametrize(
    ("cup", "panda"), [("1,0", None), ("1,0", ","), ("1,0", "NA,?"), ("x,x", ","), ("1,1", "?,?")]
)
def test_a_class_without_labels_is_refused_by_name(tmp_path, cup, panda):
    with pytest.raises(InputError, match="class 'panda'"):
        read(tmp_path, cup, panda)


def test_labels_on_test_photos_alone_serve_to_evaluate_but_not_to_train(tmp_path):
    dataset = read(tmp_path, "1,0", "0,1", panda_split="test")
    with pytest.raises(InputError, match="No training example of the class 'panda'"):
        check_classes(dataset)


def test_a_concept_unknown_in_one_class_is_named_and_is_no_zero(tmp_path):
    dataset = read(tmp_path, "1,0", ",1")
    assert dataset.class_concepts.tolist() == [[1, 0], [1, 1]]
    assert dataset.notes == (
        "Unknown for the class 'panda', so given the other classes' mean: 'handle'.",
    )


def test_among_ticks_a_blank_is_no_and_a_question_mark_is_unknown(tmp_path):
    dataset = read(tmp_path, "x,", "?,x")
    assert dataset.class_concepts[0].tolist() == [1, 0]
    assert "'handle'" in dataset.notes[0]
