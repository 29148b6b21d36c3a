"""The caches of features and of exports: damaged, unwritable, full, and keyed."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save

from otfcbm import InputError
from otfcbm.base.files import atomic_file
from otfcbm.base.paths import cache_folder
from otfcbm.encoders.dino import Dino
from otfcbm.encoders.hub import fingerprint
from otfcbm.encoders.loading import image_encoder
from otfcbm.encoders.sentence import SentenceEncoder
from otfcbm.features.cache import CachedEncoder, FeatureCache, cached_pictures, cached_texts
from tests.encoders.tiny import noise, save_sentence_encoder, save_tiny, use_processor

DAMAGES = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "zeroed tail": lambda content: content[:-4096] + bytes(4096),
    "zeroed middle": lambda content: content[:-12288] + bytes(4096) + content[-8192:],
}


@pytest.fixture
def counted():
    """A cache whose files are 25 kB each, and the texts that it has had to encode."""
    encoded = []

    def encode(texts):
        encoded.extend(texts)
        return {"tokens": torch.stack([torch.full((196, 64), len(text) / 3) for text in texts])}

    return FeatureCache("counted", encode), encoded


def no_space(*arguments, **options):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_damaged_features_are_made_again(damage, counted, cache):
    features, encoded = counted
    expected = features(["a", "a"])["tokens"]
    (path,) = cache.glob("features/counted/*")
    path.write_bytes(damage(path.read_bytes()))
    for _ in range(2):
        assert torch.equal(features(["a", "a"])["tokens"], expected)
    assert encoded == ["a", "a"]


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_export_is_made_again(damage, tmp_path, cache, caplog):
    save_tiny("dinov2", tmp_path)
    Dino(str(tmp_path)).settle()
    (path,) = cache.glob("onnx/*.onnx")
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    Dino(str(tmp_path)).settle()
    assert path.read_bytes() == whole
    assert "Staying on PyTorch" not in caplog.text


@pytest.mark.parametrize("trouble", ["unwritable", "full"])
def test_encoding_goes_on_without_a_cache(trouble, tmp_path, cache, monkeypatch, caplog):
    save_tiny("dinov2", tmp_path)
    if trouble == "full":
        monkeypatch.setattr(Path, "write_bytes", no_space)
    else:  # Permissions would not stop root.
        monkeypatch.setenv("OTFCBM_CACHE", str(tmp_path / "config.json" / "cache"))
    encoder = Dino(str(tmp_path))
    cached, expected = CachedEncoder(encoder), encoder(noise()).tokens.half().float()
    for _ in range(2):
        assert torch.equal(cached(noise()).tokens, expected)
    assert caplog.text.count("Going on without keeping features") == 1
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_work_that_needs_the_disk_stops_with_one_line(tmp_path, monkeypatch):
    (tmp_path / "kept").write_text("old")
    with (
        pytest.raises(InputError, match="No space left"),
        atomic_file(tmp_path / "kept") as scratch,
    ):
        scratch.write_text("half")
        no_space()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    monkeypatch.setenv("OTFCBM_CACHE", str(tmp_path / "kept"))
    with pytest.raises(InputError, match=r"Cannot write in .*OTFCBM_CACHE"):
        cache_folder("tables")


def test_the_least_recently_used_go_when_the_cache_is_over_its_size(counted, cache, monkeypatch):
    features, encoded = counted
    monkeypatch.setenv("OTFCBM_CACHE_GB", "0.0001")
    foreign = cache_folder("features/mine") / "model.safetensors"
    foreign.write_bytes(bytes(200_000))
    for length in range(1, 12):
        for path in cache.glob("features/*/*"):  # Time passes, however coarse the disk's clock.
            os.utime(path, (path.stat().st_mtime - 10,) * 2)
        features(["often", "x" * length])
        assert sum(path.stat().st_size for path in cache.glob("features/counted/*")) <= 100_000
    features(["x"])
    assert (encoded.count("often"), encoded.count("x"), foreign.exists()) == (1, 2, True)
    monkeypatch.setenv("OTFCBM_CACHE_GB", "lots")
    with pytest.raises(InputError, match="OTFCBM_CACHE_GB"):
        FeatureCache("counted", features.encode)


def test_features_that_an_earlier_version_kept_are_found(tmp_path):
    save_tiny("dinov2", tmp_path)
    (tmp_path / "preprocessor_config.json").unlink()
    folder = cache_folder(f"features/dino-{fingerprint(tmp_path)}-int8")
    kept = {"tokens": torch.ones(1, 2), "cls": torch.ones(2), "attention": torch.ones(1)}
    (folder / "2b468006339380eea88b99fbdda5fa99.safetensors").write_bytes(save(kept))
    found = CachedEncoder(Dino(str(tmp_path), eight_bit=True))(np.zeros((1, 14, 14, 3), np.uint8))
    assert found.cls.tolist() == [[1, 1]]


def test_another_tokenizer_does_not_get_the_first_ones_features(tmp_path):
    first = cached_texts(save_sentence_encoder(tmp_path / "a"), SentenceEncoder)
    swapped = cached_texts(save_sentence_encoder(tmp_path / "b", ("blue", "red")), SentenceEncoder)
    assert fingerprint(tmp_path / "a") == fingerprint(tmp_path / "b")
    assert not torch.equal(first(["red"]), swapped(["red"]))


@pytest.mark.parametrize("kind", ["dinov2", "siglip"])
def test_preprocessing_and_precision_are_in_the_key(kind, tmp_path, monkeypatch):
    for name in ("stated", "usual"):
        save_tiny(kind, tmp_path / name)
    (tmp_path / "usual" / "preprocessor_config.json").unlink()
    keys = set()
    for bfloat16 in (False, True):
        use_processor(monkeypatch, bfloat16)
        for folder in map(str, tmp_path.iterdir()):
            keys |= {image_encoder(folder).key, cached_pictures(folder).encoder_key}
    assert len(keys) == 8


def test_a_failed_export_costs_only_speed_and_is_not_filed_as_8_bit(tmp_path, cache, monkeypatch):
    save_tiny("dinov2", tmp_path)
    monkeypatch.setattr(torch.onnx, "export", None)
    assert CachedEncoder(Dino(str(tmp_path), eight_bit=True))(noise()).tokens.shape == (2, 16, 32)
    assert [path.name.split("-")[-1] for path in cache.glob("features/*")] == ["float32"]
