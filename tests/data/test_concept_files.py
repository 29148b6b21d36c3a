import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from otfcbm import InputError
from otfcbm.data.readers import read_dataset

TABLE = "class,red spot,пятно\ngreen thing,0,0.25\nred_thing,1,0\nсиний,0.5,1\n"
MANY = [f"c{number}" for number in range(10_001)]
SHARES = [[0, 0.25], [1, 0], [0.5, 1]]


def read(folder, name, content, **options):
    path = folder.parent / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset(folder, path, **options)


@pytest.mark.parametrize(
    "text",
    [
        "red spot\nпятно",
        "\ufeffred spot\r\n\r\n  пятно  \r\n",
        "Concepts\nred spot\nпятно\n",
        "My concepts:\n- red spot\n- пятно\n",
        "# mine\n1. red_spot;\n2. пятно;\nRED SPOT\n",
    ],
)
@pytest.mark.parametrize("name", ["concepts.txt", "concepts.csv"])
def test_lists_as_people_type_them(class_folders, name, text):
    assert read(class_folders, name, text).concepts.names == ("red spot", "пятно")


def test_a_repeated_concept_is_reported(class_folders):
    assert read(class_folders, "c.txt", "a\nb\na").notes == ("Duplicate concept, kept once: 'a'.",)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n\r\n"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t"),
        TABLE.replace("thing,1", "thing,1E+00"),
        "sep=;\n" + TABLE.replace(",", ";"),
        "My table\n\n" + TABLE,
        "My table,,\n,,\n" + TABLE.replace("\n", ",\n"),
        TABLE.replace("class", "").replace("red_thing", "Red Thing"),
        TABLE.replace("0.25", "25%").replace("0.5", '"0,5"').replace("thing,1", "thing,yes"),
    ],
)
def test_tables_as_spreadsheets_save_them(class_folders, text):
    dataset = read(class_folders, "labels.csv", text)
    assert dataset.concepts.names == ("red spot", "пятно")
    assert dataset.class_concepts.tolist() == SHARES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", TABLE.replace("0.25", "0,25"), "line 2: there are 4 cells"),
        ("a.csv", TABLE.replace("0.25", "often"), "line 2: 'often' under 'пятно' is not a number"),
        ("a.csv", TABLE.replace("0.25", "25"), "line 2: '25' is not between 0 and 1"),
        ("a.csv", TABLE.replace("red_thing", "red_thin"), "line 3: There is no class 'red_thin'"),
        ("a.csv", TABLE + "red_thing,0,0\n", "line 5: 'red_thing' was given other values"),
        ("a.csv", TABLE.replace("пятно", "Red Spot"), "line 1: each concept's column"),
        ("a.csv", TABLE.replace("red_thing,1,0\n", ""), "says nothing of: red_thing"),
        ("a.csv", "image,a,b\n0.png,1,0", "line 2: 3 images are called '0.png'"),
        ("a.csv", TABLE.replace("0.25", ""), "line 2: 'пятно' has no value"),
        ("a.txt", "fur, wings, tail", "line 1: this looks like several concepts"),
        ("a.txt", "é\nè".encode("cp1252"), "not UTF-8"),
        ("a.txt", "a\n" + "b" * 201, "line 2: .*200 characters"),
        ("a.csv", TABLE.replace("пятно", "b" * 201), "200 characters"),
        ("a.json", json.dumps({"red_thing": ["a", "b" * 201]}), "200 characters"),
        pytest.param("a.txt", "\n".join(MANY), "10001 concepts", id="long list"),
        pytest.param("a.json", json.dumps({"red_thing": MANY}), "10001 concepts", id="long JSON"),
        pytest.param(
            "a.csv",
            f"class,{','.join(MANY)}\nred_thing{',1' * len(MANY)}",
            "over 10,000",
            id="wide",
        ),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep JSON"),
        ("a.txt", "\n", "has 0 concepts"),
        ("a.json", '{"red_thing": ["a",]}', "line 1"),
        ("a.json", '{"red_thing": "a"}', "must give each class a list"),
    ],
)
def test_ambiguous_files_name_the_line_and_the_cause(class_folders, name, content, message):
    with pytest.raises(InputError, match=message):
        read(class_folders, name, content)


def test_class_to_concepts_json(class_folders):
    content = json.dumps({"Red thing": ["spot", "Fur"], "green thing": ["fur."], "синий": []})
    dataset = read(class_folders, "c.json", content)
    assert dataset.concepts.names == ("spot", "Fur")
    assert dataset.class_concepts.tolist() == [[0, 1], [1, 1], [0, 0]]


def test_an_images_own_labels_win_and_its_classmates_fill_the_gaps(class_folders):
    rows = [f"red_thing\\{i}.png,1,{'' if i == 5 else 0}" for i in range(6)]
    rows += ["синий/0.png,0,1", "green thing/0.png,0,0"]
    dataset = read(class_folders, "c.csv", "\n".join(["image,a,b", *rows]))
    labels = dataset.concept_labels(dataset.records)
    assert labels[6:13].tolist() == [[1, 0]] * 6 + [[0, 1]]


def test_keypoints_boxes_and_masks_become_points(class_folders):
    mask = np.zeros((40, 48), np.uint8)
    mask[20:, :24] = 1
    Image.fromarray(mask).save(class_folders.parent / "m.png")
    locations = class_folders.parent / "where.csv"
    locations.write_text(
        "image,part,x,y,width,height,mask\ngreen thing/0.png,wing,12,10,,,\n"
        "green thing/1.png,tail,24,0,24,20,\ngreen thing/2.png,Wing,,,,,m.png\n"
    )
    dataset = read(class_folders, "c.txt", "blue wing\nred wing\nlong tail", locations=locations)
    point, box, masked = (record.points for record in dataset.records[:3])
    assert dataset.concepts.parts.tolist() == [[True, False], [True, False], [False, True]]
    assert point.tolist() == [[0, 0.25, 0.25]]
    np.testing.assert_allclose(box.mean(0), [1, 0.75, 0.25])
    np.testing.assert_allclose(masked.mean(0), [0, 0.25, 0.75], atol=0.03)


@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from(["csv", "txt", "json"]),
    st.integers(0, len(TABLE)),
    st.text(',;"\n\r\t01.a\0{[', max_size=5),
)
def test_a_damaged_table_is_read_or_refused_and_never_crashes(class_folders, suffix, place, noise):
    try:
        dataset = read(class_folders, f"c.{suffix}", TABLE[:place] + noise + TABLE[place:])
    except InputError as error:
        assert f"c.{suffix}" in str(error)
    else:
        assert len(set(dataset.concepts.names)) == len(dataset.concepts) >= 2
