import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import otfcbm
from otfcbm.base.paths import asset
from otfcbm.encoders.finder import FINDER
from otfcbm.encoders.loading import image_encoder

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


def unavailable(reason):
    """Outsiders skip what they cannot run; CI must run everything."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        unavailable("needs the data sets in ../shared/data, which are not part of this repository")
    return SHARED


@pytest.fixture(scope="session")
def chromium_path():
    path = os.environ.get("OTFCBM_CHROMIUM") or shutil.which("chromium")
    if not path:
        unavailable("needs chromium on PATH, or its path in OTFCBM_CHROMIUM")
    return path


@pytest.fixture(scope="session")
def birds():
    model = otfcbm.load("birds")
    for encoder in (model.encode_pixels, image_encoder(FINDER)):
        encoder.settle()  # So that every test gets the same runtime's last decimals.
    return model


@pytest.fixture(scope="session")
def mallard(birds):
    return birds.explain(asset("examples", "mallard.png"))


@pytest.fixture
def class_folders(tmp_path):
    """Three classes of six small images, each class a noisy colour."""
    random = np.random.default_rng(0)
    for channel, name in enumerate(["red_thing", "green thing", "синий"]):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for index in range(6):
            pixels = random.integers(0, 70, (40, 48, 3), dtype=np.uint8)
            pixels[8:32, 8 + index : 32 + index, channel] += 170
            Image.fromarray(pixels).save(tmp_path / "photos" / name / f"{index}.png")
    return tmp_path / "photos"
