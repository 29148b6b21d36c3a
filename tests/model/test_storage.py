import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from gradio_client import Client, handle_file
from safetensors.torch import load_file

import otfcbm
from otfcbm import InputError
from otfcbm.base.paths import asset
from otfcbm.data.readers import read_dataset
from otfcbm.encoders.hub import fetch
from otfcbm.encoders.sam import SAM2
from otfcbm.evaluation.held_out import settings_of
from otfcbm.features.examples import inputs_in
from otfcbm.model import storage
from otfcbm.model.config import FORMAT_VERSION
from otfcbm.model.folder import bundled_models

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
WATCHED_DASHBOARD = """
import os, sys
def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        address = str(arguments[event == "socket.connect"])
        if "127.0.0.1" not in address and "localhost" not in address:
            print("contacted", arguments, flush=True)
            raise OSError("offline")
sys.addaudithook(watch)
from otfcbm.cli import dashboard
assert dashboard.__file__.startswith(os.getcwd())
dashboard.main()
"""


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(asset("models", "birds"), tmp_path / "model"))


def zero_the_tail(folder, count):
    content = (folder / "model.safetensors").read_bytes()
    (folder / "model.safetensors").write_bytes(content[: -count - 4] + bytes(count) + b"\0\0\0\1")


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_of_every_format_loads_with_the_same_predictions(version):
    model = otfcbm.load(FIXTURES / f"format-{version}")
    case = load_file(FIXTURES / f"format-{version}" / "expected.safetensors")
    found = model.network.detect(inputs_in(case))
    torch.testing.assert_close(
        model.network.head(found.activations), case["logits"], atol=1e-4, rtol=0
    )


def test_saving_and_loading_loses_nothing(birds, mallard, tmp_path):
    otfcbm.save(birds, tmp_path / "new")
    again = otfcbm.load(tmp_path / "new")
    assert (again.config, again.trained_on) == (birds.config, birds.trained_on)
    np.testing.assert_allclose(again.explain(mallard.image).logits, mallard.logits, atol=1e-3)


def test_a_failed_save_leaves_nothing_and_a_save_overwrites_nothing(birds, folder, monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(storage, "save_config", full_disk)
    with pytest.raises(InputError, match="No space left"):
        otfcbm.save(birds, folder.parent / "new")
    with pytest.raises(InputError, match="already exists"):
        otfcbm.save(birds, folder)
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no model at"),
        (lambda f: (f / "model.safetensors").unlink(), "damaged"),
        (lambda f: (f / "config.json").write_text("{"), "damaged"),
        (lambda f: torch.save(print, f / "model.safetensors"), "damaged"),
        (lambda f: change_config(f, summary_width=10**9), "damaged"),
        (lambda f: change_config(f, concept_keys=["one"]), "damaged"),
        (lambda f: change_config(f, own_encoders=["../elsewhere"]), "damaged"),
        (lambda f: change_config(f, wiring={"parts": [9], "colours": ["red"]}), "damaged"),
        (lambda f: zero_the_tail(f, 100), "not the file that was saved"),
        (lambda f: change_config(f, format_version=99), "newer format 99"),
    ],
)
def test_a_bad_folder_names_its_cause(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message):
        otfcbm.load(folder)


def test_another_encoder_is_an_error(folder, mallard):
    change_config(folder, fingerprints={"image_encoder": "0"})
    with pytest.raises(InputError, match="not those that the model 'birds' was trained on"):
        otfcbm.load(folder).explain(mallard.image)


def test_a_format_1_model_with_a_zeroed_tail_is_refused(tmp_path):
    path = Path(shutil.copytree(FIXTURES / "format-1", tmp_path / "old")) / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-1000] + bytes(1000))
    with pytest.raises(InputError, match="is zeros"):
        otfcbm.load(path.parent)


def test_a_format_1_model_is_all_named_and_can_be_saved_and_trained_again(tmp_path):
    old = otfcbm.load(FIXTURES / "format-1")
    assert old.named.all() and not old.config.architecture.eight_bit
    otfcbm.save(old, tmp_path / "again")
    again = otfcbm.load(tmp_path / "again")
    torch.testing.assert_close(again.network.state_dict(), old.network.state_dict(), rtol=0, atol=0)
    assert again.trained_on is None
    assert settings_of(again).joint


@pytest.mark.parametrize("name", bundled_models())
def test_the_bundled_models_are_small(name):
    assert sum(path.stat().st_size for path in asset("models", name).iterdir()) < 15e6


def test_the_bundled_objects_name_laptops_and_look_in_the_right_place(shared):
    objects = otfcbm.load("objects")
    records = read_dataset(shared / "objects").part("test")
    laptops = [one.image for one in records if objects.classes[one.label] == "laptop"]
    assert laptops
    for e in map(objects.explain, laptops):
        screen, keypad = (
            np.argwhere(e.regions == e.alignment[:, objects.concept_index(name)].argmax())[:, 0]
            for name in ("screen", "keypad")
        )
        assert (e.prediction, screen.mean() < keypad.mean()) == ("laptop", True)


def test_a_wheel_predicts_and_serves_from_another_folder_without_the_network(tmp_path, birds):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = set(wheel.namelist())
    tracked = [
        p
        for top in ("assets", "visualization")
        for p in (source / top).rglob("*.*")
        if p.suffix != ".pyc"
    ]
    assert {
        p.relative_to(source).as_posix().replace("assets/", "otfcbm/assets/") for p in tracked
    } <= names
    assert "app.py" not in names
    fetch(SAM2)
    photo, site = tmp_path / "site/otfcbm/assets/examples/pelican.png", tmp_path / "site"
    command = [sys.executable, "-m", "otfcbm.cli.main", "predict", "birds", photo]
    assert "White Pelican" in subprocess.check_output(command, cwd=site, text=True)

    command = [sys.executable, "-c", WATCHED_DASHBOARD, "--no-browser"]
    with subprocess.Popen(command, cwd=site, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            result = Client(url, verbose=False).predict(handle_file(photo), api_name="/explain")
        finally:
            server.terminate()
        assert result["prediction"] == "White Pelican"
        assert "contacted" not in server.stdout.read()
