import hashlib
import io
import json
import pickle
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
import torchvision
from scipy.io import savemat

from otfcbm import InputError
from otfcbm.data import archives
from otfcbm.data.readers import read_dataset
from tests.data.builders import splits, write


def md5(path):
    return hashlib.md5(path.read_bytes()).hexdigest()


def test_class_folders_get_a_stratified_split_and_hidden_files_are_ignored(class_folders):
    write(class_folders, {".git/a.jpg": None, "red_thing/._0.png": "", "red_thing/Thumbs.db": ""})
    dataset = read_dataset(class_folders)
    assert dataset.classes == ("green thing", "red thing", "синий")
    assert sorted(splits(dataset).values()) == [1, 1, 1, 5, 5, 5]
    assert dataset.notes == ()
    assert [r.split for r in dataset.records] == [
        r.split for r in read_dataset(class_folders).records
    ]


def test_a_given_split_is_kept_and_a_class_may_be_called_train(tmp_path):
    write(
        tmp_path,
        dict.fromkeys(["a/train/x/1.JPG", "a/val/x/2.jpg", "b/train/1.jpg", "b/bus/1.jpg"]),
    )
    assert splits(read_dataset(tmp_path / "a")) == {("x", "train"): 1, ("x", "test"): 1}
    assert read_dataset(tmp_path / "b").classes == ("bus", "train")


def test_a_listing_of_images_and_text(tmp_path):
    write(
        tmp_path,
        {"d.csv": 'Image;Text;Label;Split\na\\1.jpg;"one; two";Cat;train\nb.jpg;x;cat;test'},
    )
    first, second = read_dataset(tmp_path / "d.csv").records
    assert (first.image, first.text) == (tmp_path / "a/1.jpg", "one; two")
    assert (second.label, second.split) == (0, "test")


def test_the_shared_birds(shared):
    dataset = read_dataset(shared / "birds")
    assert (len(dataset.part("train")), len(dataset.part("test"))) == (3809, 2146)
    assert (len(dataset.classes), len(set(dataset.concepts.names))) == (127, 186)
    wing = dataset.concepts.keys.index("has_wing_color::blue")
    assert dataset.concepts.names[wing] == "blue wing"
    assert np.flatnonzero(dataset.concepts.parts[wing]).tolist() == [8, 12]
    partless = {
        g
        for g, parts in zip(dataset.concepts.groups, dataset.concepts.parts, strict=True)
        if not parts.any()
    }
    assert partless == {"size", "shape", "primary colour"}


def test_the_official_cub_download(tmp_path):
    write(
        tmp_path, {"attributes.txt": "1 has_wing_color::red\n2 has_bill_color::red\n3 has_size::x"}
    )
    files = {
        "classes.txt": "1 001.Big_Bird",
        "images.txt": "5 001.Big_Bird/a.jpg",
        "images/001.Big_Bird/a.jpg": None,
        "image_class_labels.txt": "5 1",
        "train_test_split.txt": "5 0",
        "bounding_boxes.txt": "5 2 1 10 20",
        "parts/parts.txt": "1 beak\n2 left wing",
        "parts/part_locs.txt": "5 1 10 5 1\n5 2 0 0 0",
        "attributes/class_attribute_labels_continuous.txt": "75 50 49",
        "attributes/image_attribute_labels.txt": "5 1 0 4 2.5\n5  2 0 1 0  9.1\n5 3 1 3 1",
    }
    write(tmp_path / "CUB_200_2011", files)
    for folder in (tmp_path, tmp_path / "CUB_200_2011"):
        dataset = read_dataset(folder)
        (record,) = dataset.records
        assert (dataset.classes, dataset.concepts.names) == (
            ("Big Bird",),
            ("red wing", "red bill"),
        )
        assert record.box == pytest.approx((0.1, 0.1, 0.6, 1))
        assert record.points.tolist() == [[0, 0.5, 0.5]]
        np.testing.assert_equal(dataset.own_labels([record]), [[0, np.nan]])
        assert dataset.concept_labels([record]).tolist() == [[0.75, 0.5]]
        np.testing.assert_allclose(dataset.training_labels([record]), [[0.35 * 0.75, 0.5]], 1e-6)


def test_awa2(tmp_path, shared):
    shutil.copytree(shared / "awa2-tables", tmp_path / "awa", copy_function=shutil.copyfile)
    (tmp_path / "awa").chmod(0o755)
    write(tmp_path / "awa/JPEGImages", dict.fromkeys(["zebra/1.jpg", "killer+whale/1.jpg"]))
    dataset = read_dataset(tmp_path / "awa")
    assert dataset.classes == ("killer whale", "zebra")
    assert dataset.class_concepts[:, dataset.concepts.names.index("stripes")].tolist() == [0, 1]


def test_cifar100_opens_only_with_the_expected_checksums(tmp_path, monkeypatch):
    folder, cifar = tmp_path / "cifar-100-python", torchvision.datasets.CIFAR100
    folder.mkdir()
    batch = {"data": np.full((2, 3072), 7, np.uint8), "fine_labels": [1, 0]}
    for name, content in (
        ("train", batch),
        ("test", batch),
        ("meta", {"fine_label_names": ["ant", "oak_tree"]}),
    ):
        (folder / name).write_bytes(pickle.dumps(content))
    with pytest.raises(InputError, match="not the official"):
        read_dataset(tmp_path)
    for name in ("train", "test"):
        monkeypatch.setattr(cifar, f"{name}_list", [[name, md5(folder / name)]])
    monkeypatch.setitem(cifar.meta, "md5", md5(folder / "meta"))
    dataset = read_dataset(folder)
    assert [dataset.classes[record.label] for record in dataset.part("test")] == ["oak tree", "ant"]
    assert dataset.records[0].image.shape == (32, 32, 3)


@pytest.mark.parametrize("validation", ["n02/ILSVRC2012_val_00000002", "ILSVRC2012_val_00000002"])
def test_imagenet(tmp_path, monkeypatch, validation):
    data = tmp_path / "ILSVRC2012_devkit_t12/data"
    write(data, {"ILSVRC2012_validation_ground_truth.txt": "1\n2\n"})
    fields = ["ILSVRC2012_ID", "WNID", "words", "gloss", "num_children"]
    synsets = [(1, "n01", "crane, Grus", "-", 0), (2, "n02", "crane", "-", 0)]
    savemat(data / "meta.mat", {"synsets": np.array(synsets, [(name, object) for name in fields])})
    devkit = tmp_path / "ILSVRC2012_devkit_t12.tar.gz"
    with tarfile.open(devkit, "w:gz") as archive:
        archive.add(data.parent, data.parent.name)
    monkeypatch.setitem(
        torchvision.datasets.imagenet.ARCHIVE_META, "devkit", (devkit.name, md5(devkit))
    )
    write(
        tmp_path, dict.fromkeys(["train/n01/1.JPEG", "train/n02/1.JPEG", f"val/{validation}.JPEG"])
    )
    dataset = read_dataset(tmp_path)
    assert dataset.classes == ("crane (n01)", "crane (n02)")
    assert [record.label for record in dataset.part("test")] == [1]


@pytest.mark.parametrize("training", ["data_256", "data_large", "data_256_standard"])
def test_places365(tmp_path, training):
    files = {
        "categories_places365.txt": "/a/abbey 0\n/b/bus_station/indoor 1\n",
        "places365_train_standard.txt": "/a/abbey/1.jpg 0\n/b/bus_station/indoor/1.jpg 1\n",
        "places365_val.txt": "v.jpg 1\n",
        f"{training}/a/abbey/1.jpg": None,
        f"{training}/b/bus_station/indoor/1.jpg": None,
        f"val_{training.split('_')[1]}/v.jpg": None,
    }
    write(tmp_path, files)
    dataset = read_dataset(tmp_path)
    assert splits(dataset)["bus station, indoor", "test"] == 1
    assert all(record.image.exists() for record in dataset.records)


@pytest.mark.parametrize("root", ["sets/paco", "sets/coco", "elsewhere"])
def test_paco(tmp_path, monkeypatch, root):
    polygon = [[10, 0, 20, 0, 20, 10, 10, 10]]
    runs = {"size": [10, 20], "counts": [0, 100, 100]}
    content = {
        "images": [{"id": 1, "file_name": "train2017/a.jpg", "width": 20, "height": 10}],
        "categories": [
            {"id": i, "name": n}
            for i, n in enumerate(["mug", "mug:handle", "mug:rim", "mug:base", "mug:lid"])
        ],
        "annotations": [
            {"id": 7, "obj_ann_id": 7, "image_id": 1, "category_id": 0, "bbox": [0, 0, 20, 10]},
            {"id": 8, "obj_ann_id": 7, "category_id": 1, "segmentation": polygon},
            {"id": 9, "obj_ann_id": 7, "category_id": 2, "segmentation": runs},
            {"id": 10, "obj_ann_id": 7, "category_id": 3, "segmentation": [], "bbox": [0, 0, 4, 2]},
            {"id": 11, "obj_ann_id": 7, "category_id": 3, "segmentation": [[]]},
        ],
    }
    file = "sets/paco/annotations/paco.json"
    write(tmp_path, {file: json.dumps(content), f"{root}/train2017/a.jpg": None})
    monkeypatch.delenv("COCO_IMAGE_ROOT", raising=False)
    if root == "elsewhere":
        with pytest.raises(InputError, match="COCO_IMAGE_ROOT"):
            read_dataset(tmp_path / file)
        monkeypatch.setenv("COCO_IMAGE_ROOT", str(tmp_path / root))
    dataset = read_dataset(tmp_path / file)
    (record,) = dataset.records
    assert dataset.concepts.names == ("mug handle", "mug rim", "mug base", "mug lid")
    assert record.image.exists()
    assert record.concepts.tolist() == [1, 1, 1, 0]
    centres = [record.points[record.points[:, 0] == part, 1].mean() for part in range(3)]
    assert centres == pytest.approx([0.75, 0.25, 0.1])


def zip_of(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_a_zipped_folder_unpacks_to_its_images(tmp_path):
    names = ["set/a/1.jpg", "set\\b\\1.jpg", "set/a/run.sh", "__MACOSX/set/a/._1.jpg"]
    root = archives.unpack_images(zip_of(dict.fromkeys(names, "x")), tmp_path)
    assert root == tmp_path / "set"
    assert sorted(tmp_path.rglob("*.*")) == [root / "a/1.jpg", root / "b/1.jpg"]


def unflagged_zip(name):
    """A zip whose folder has these bytes for a name, and no flag for their encoding."""
    stand_in = "#" * len(name)
    content = zip_of({f"{stand_in}/1.jpg": "x", "b/1.jpg": "x", "empty/": ""})
    return content.replace(f"{stand_in}/".encode(), name + b"/")


def test_a_zip_from_a_mac_keeps_its_names_and_its_empty_class(tmp_path):
    dataset = read_dataset(archives.unpack_images(unflagged_zip("Möwe 猫".encode()), tmp_path))
    assert dataset.classes == ("Möwe 猫", "b")
    assert "'empty'" in dataset.notes[0]
    with pytest.raises(InputError, match="not UTF-8"):
        archives.unpack_images(unflagged_zip("Möwe".encode("cp437")), tmp_path)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a/1.jpg": "", "../1.jpg": ""}, "points outside"),
        ({"a\\..\\..\\1.jpg": ""}, "points outside"),
        ({"C:/1.jpg": ""}, "points outside"),
        ({"a/1.jpg": "0" * 2000}, "Unpacked, the zip is over"),
        ({f"a/{i}.jpg": "" for i in range(6)}, "5 files"),
        ({"a.txt": ""}, "no images"),
        ({"a/1.jpg": "", "a\\1.jpg": ""}, "2 files called"),
    ],
)
def test_a_bad_zip_is_refused_before_anything_is_written(tmp_path, monkeypatch, files, message):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
    monkeypatch.setattr(archives, "MAX_ENTRIES", 5)
    with pytest.raises(InputError, match=message):
        archives.unpack_images(zip_of(files), tmp_path / "out")
    assert not list(tmp_path.iterdir())
