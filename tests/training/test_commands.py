import json
import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import otfcbm
from otfcbm import InputError
from otfcbm.base.paths import asset
from otfcbm.cli.main import app
from otfcbm.data.readers import read_dataset
from otfcbm.encoders.finder import FINDER
from otfcbm.features.cache import FeatureCache

BRIEF = ["--set", f"image_encoder={FINDER}", "--set", "epochs=2", "--set", "min_steps=60"]
STORIES = {
    "sport": ["a late goal won the match", "the striker scored twice", "tennis final tonight"],
    "money": ["shares fell on the stock market", "the bank raised rates", "profits beat forecasts"],
}


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_a_folder_and_a_list_of_words_give_a_grounded_model(class_folders, tmp_path):
    (class_folders / "red_thing/broken.jpg").write_text("not a photo")
    (tmp_path / "words.txt").write_text("red colour\ngreen colour\nblue colour\nred things")
    out = tmp_path / "out"
    result = run("train", class_folders, "--concepts", tmp_path / "words.txt", "--out", out, *BRIEF)
    assert "'broken.jpg' is not an image" in result.stderr
    assert "Class name in disguise: 'red things'" in result.stderr
    assert "model-labelled" in (out / "README.md").read_text()
    assert str(tmp_path) not in (out / "config.json").read_text()
    assert {"training_log.csv", "training_curves.png"} <= {path.name for path in out.iterdir()}
    assert not out.with_name("out.partial").exists()

    e = otfcbm.load(out).explain(class_folders / "синий/0.png")
    assert e.prediction == "синий"
    assert e.model.concepts[e.activations[e.model.named].argmax()] == "blue colour"
    assert e.alignment[:, e.model.named].shape == (16, 4)
    assert "3 classes" in result.stderr.splitlines()[0]
    assert not e.model.config.report.concepts  # Agreement with the labelling model says nothing.
    with pytest.raises(InputError, match="already exists"):
        run("train", class_folders, "--out", out)


def test_python_trains_on_a_convolutional_encoder(class_folders, tmp_path):
    table = tmp_path / "c.json"
    table.write_text('{"red_thing": ["red"], "green thing": ["green"], "синий": ["blue"]}', "utf-8")
    settings = {"image_encoder": "timm/resnet18.a1_in1k", "locations": "none", "min_steps": 30}
    model = otfcbm.train(str(class_folders), str(tmp_path / "out"), table, **settings)
    rows = model.table(class_folders)
    assert (rows["prediction"] == rows["label"]).all()
    assert ((rows["blue"] > 0.5) == (rows["label"] == "синий")).all()
    assert otfcbm.evaluate(model, class_folders, quick=True).metrics["top1"].value == 100


def test_accelerate_launches_the_whole_command_in_two_processes(class_folders, tmp_path):
    (tmp_path / "c.json").write_text('{"red_thing": ["r"], "green thing": ["g"], "синий": ["b"]}')
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    launch = [
        "-m",
        "accelerate.commands.launch",
        "--cpu",
        "--num_machines",
        2,
        "--num_processes",
        2,
    ]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", port]
    train = ["-m", "otfcbm.cli.main", "train", class_folders, "--concepts", tmp_path / "c.json"]
    train += ["--out", tmp_path / "out", "--set", "scoring=linear", *BRIEF]
    shared = {"WORLD_SIZE": "2", "LOCAL_RANK": "0", "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    machines = [
        subprocess.Popen(
            [sys.executable, *map(str, [*launch, "--machine_rank", rank, *train])],
            env=os.environ | shared | {"RANK": rank, "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    printed = [machine.communicate(timeout=300)[0] for machine in machines]
    assert [machine.returncode for machine in machines] == [0, 0]
    assert ["Saved." in text for text in printed] == [True, False]
    assert (
        otfcbm.load(tmp_path / "out").explain(class_folders / "синий/0.png").prediction == "синий"
    )


def test_a_class_too_small_is_named_before_any_work(class_folders, tmp_path):
    for path in sorted((class_folders / "red_thing").iterdir())[2:]:
        path.unlink()
    with pytest.raises(InputError, match=r"learn 'red_thing' \(1\)"):
        run("train", class_folders, "--out", tmp_path / "out", "--set", "image_encoder=none/such")


@pytest.mark.parametrize("with_images", [False, True])
def test_f_cbm_reads_text_and_fine_tunes_its_encoders(class_folders, tmp_path, with_images):
    rows = ["label,text" + ",image" * with_images]
    for (label, stories), folder in zip(STORIES.items(), ("red_thing", "синий"), strict=True):
        for i in range(6):
            rows.append(
                f"{label},{stories[i % 3]} on day {i}" + f",photos/{folder}/{i}.png" * with_images
            )
    listing, words = tmp_path / "data.csv", tmp_path / "topics.txt"
    listing.write_text("\n".join(rows))
    words.write_text(
        "class,ball games,finance\nsport,1,0\nmoney,0,1" if with_images else "ball games\nfinance"
    )
    words = words.rename(words.with_suffix(".csv"))
    options = ["--concepts", words, "--set", "fine_tune_epochs=1", "--set", "side=112", *BRIEF]
    run("train", listing, "--out", tmp_path / "out", *options)

    moved = (tmp_path / "out").rename(tmp_path / "moved")
    predictions = json.loads(run("predict", moved, listing, "--json").stdout)
    for record, one in zip(read_dataset(listing).records, predictions, strict=True):
        assert record.split == "test" or one["prediction"] == ("money", "sport")[record.label]
    model = otfcbm.load(moved)
    e = model.explain(class_folders / "синий/0.png" if with_images else None, text="interest rates")
    assert (e.regions, e.plan, e.alignment, e.box) == (None,) * 4
    assert e.edit({"ball games": 1, "finance": 0}).prediction == "sport"
    assert model.config.architecture.sentence_encoder == str(moved / "sentence_encoder")


def test_evaluate_prints_what_it_measured_and_why_it_skipped_the_rest(shared, tmp_path):
    birds = read_dataset(shared / "birds")
    for index, name in enumerate(("017.Cardinal", "014.Indigo_Bunting")):
        (tmp_path / "data" / name).mkdir(parents=True)
        for split in ("train", "test"):
            photo = next(r.image for r in birds.part(split) if r.image.parent.name == name)
            shutil.copy(photo, tmp_path / "data" / name / f"{split} {index}.jpg")
    options = ("--json", "--all", "--quick", "--figures", tmp_path / "figures")
    result = run("evaluate", "birds", tmp_path / "data", *options)
    report = json.loads(result.stdout)
    assert (report["metrics"]["top1"]["value"], report["metrics"]["top1"]["count"]) == (100, 2)
    assert "as the model was trained on them (2)" in result.stderr
    assert report["skipped"]["Repaint"] == "No photos were to be altered."
    assert (tmp_path / "figures/calibration.png").stat().st_size > 1000


def test_predict_does_a_folder_and_carries_on_past_a_bad_file(tmp_path, mallard):
    shutil.copy(asset("examples", "mallard.png"), tmp_path / "утка.JPG")
    (tmp_path / "a.png").write_text("text")
    result = CliRunner().invoke(app, ["predict", "birds", str(tmp_path), "--json"])
    (only,) = json.loads(result.stdout)
    assert only["probability"] == pytest.approx(mallard.probabilities.max(), abs=1e-3)
    assert result.exit_code == 1
    assert "'a.png' is not an image" in result.stderr


def test_bad_input_is_one_line_and_a_failing_status(tmp_path):
    command = [sys.executable, "-m", "otfcbm.cli.main", "predict", "birds", tmp_path / "none.jpg"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: Cannot read")
    assert result.stderr.count("\n") == 1


def test_importing_the_package_and_its_commands_loads_nothing_heavy():
    script = "import sys, otfcbm.cli.main, otfcbm.cli.dashboard; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "numpy", "gradio"} & set(loaded)


def test_the_cache_encodes_each_content_once(tmp_path, monkeypatch):
    import torch

    monkeypatch.setenv("OTFCBM_CACHE", str(tmp_path))
    seen = []

    def encode(images):
        seen.extend(int(image.sum()) for image in images)
        return {"sum": torch.tensor([float(image.sum()) for image in images])}

    one, two = np.ones((2, 2), np.uint8), np.full((2, 2), 2, np.uint8)
    assert FeatureCache("a", encode)([one, one.copy()])["sum"].tolist() == [4, 4]
    assert FeatureCache("a", encode)([two, one])["sum"].tolist() == [8, 4]
    FeatureCache("another encoder", encode)([one])
    assert seen == [4, 8, 4]
