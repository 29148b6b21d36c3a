"""The feature cache: one file for each input that an encoder has seen."""

import functools
import hashlib
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from otfcbm.base.cache_limit import limit_in_bytes, mark_used, trim_cache
from otfcbm.base.errors import InputError
from otfcbm.base.files import atomic_file
from otfcbm.base.paths import cache_folder, cache_root
from otfcbm.encoders.hub import fetch, full_fingerprint
from otfcbm.encoders.image import ImageEncoder, Patches
from otfcbm.encoders.precision import precision_name
from otfcbm.encoders.siglip_vision import PictureEncoder

Features = dict[str, Tensor]
Input = TypeVar("Input", str, np.ndarray)


class FeatureCache(Generic[Input]):
    """Calls an encoder only on images or texts that it has not seen before.

    A file is named by the encoder's key and its exact input, so the name covers an image's content
    and every step of preprocessing. Features are in half precision, whether stored or not.
    """

    def __init__(self, encoder_key: str, encode: Callable[[list[Input]], Features]) -> None:
        limit_in_bytes()  # A mistyped limit is refused before any work.
        self.encoder_key = encoder_key
        self.encode: Callable[[list[Input]], Features] = encode
        self._room = 0.0
        self._can_store = True

    def __call__(self, inputs: Iterable[Input]) -> Features:
        """The features of B inputs, each with a leading axis of B."""
        named = [(_file_name(one), one) for one in inputs]
        known = {name: features for name in dict(named) if (features := self._read(name))}
        if missing := {name: one for name, one in named if name not in known}:
            fresh = self.encode(list(missing.values()))
            for row, name in enumerate(missing):
                known[name] = {
                    kind: batch[row].half().contiguous() for kind, batch in fresh.items()
                }
            self._store({name: known[name] for name in missing})
        rows = [known[name] for name, _ in named]
        return {kind: torch.stack([row[kind] for row in rows]).float() for kind in rows[0]}

    def _read(self, name: str) -> Features | None:
        """None for a file that is missing or damaged."""
        path = cache_root() / "features" / self.encoder_key / name
        try:
            features = load(path.read_bytes())
        except (OSError, SafetensorError):
            return None
        mark_used(path)
        return features if all(map(_is_intact, features.values())) else None

    def _store(self, files: dict[str, Features]) -> None:
        if not self._can_store:
            return
        try:
            folder = cache_folder(f"features/{self.encoder_key}")
            for name, features in files.items():
                with atomic_file(folder / name) as scratch:
                    self._room -= scratch.write_bytes(save(features))
        except InputError as error:  # Only the next run's time is at stake.
            self._can_store = False
            logging.getLogger(__name__).warning("Going on without keeping features. %s", error)
        if self._room < 0:
            self._room = trim_cache()


def _file_name(one: str | np.ndarray) -> str:
    content = one.encode() if isinstance(one, str) else repr(one.shape).encode() + one.tobytes()
    return f"{hashlib.sha256(content).hexdigest()[:32]}.safetensors"


def _is_intact(vectors: Tensor) -> bool:
    """A crash can leave a file of the right length whose last blocks are zeros."""
    lengths = vectors.float().norm(dim=-1)
    return bool((lengths.isfinite() & (lengths > 0)).all())


class CachedEncoder:
    """An image encoder that only runs on images that it has not seen before."""

    def __init__(self, encoder: ImageEncoder) -> None:
        self.key, self.load, self.settle = encoder.key, encoder.load, encoder.settle

        def encode(images: list[np.ndarray]) -> Features:
            encoder.settle()
            self._cache.encoder_key = encoder.key  # Settling may have changed its precision.
            return vars(encoder(np.stack(images)))

        self._cache: FeatureCache[np.ndarray] = FeatureCache(encoder.key, encode)

    def __call__(self, images: np.ndarray) -> Patches:
        return Patches(**self._cache(images))


def cached_texts(
    model_id: str, build: Callable[[str], Callable[[Sequence[str]], Tensor]]
) -> Callable[[Sequence[str]], Tensor]:
    """A text encoder that is only built if some text is new. All of them run in float32."""
    encoder = functools.cache(lambda: build(model_id))

    def encode(texts: list[str]) -> Features:
        return {"embedding": encoder()(texts)}

    cache = FeatureCache(f"text-{full_fingerprint(fetch(model_id))}", encode)
    return lambda texts: cache(texts)["embedding"]


def cached_pictures(model_id: str) -> Callable[[np.ndarray], Features]:
    encoder = functools.cache(lambda: PictureEncoder(model_id))

    def encode(images: list[np.ndarray]) -> Features:
        return encoder()(images)

    key = f"picture-{full_fingerprint(fetch(model_id))}-{precision_name(eight_bit=False)}"
    return FeatureCache(key, encode)
