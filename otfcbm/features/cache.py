"""The feature cache: one file for each input that an encoder has seen."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from otfcbm.base.files import atomic_file
from otfcbm.base.paths import cache_folder
from otfcbm.encoders.hub import fetch, fingerprint
from otfcbm.encoders.image import ImageEncoder, Patches
from otfcbm.encoders.siglip_vision import PictureEncoder

Features = dict[str, Tensor]
Input = TypeVar("Input", str, np.ndarray)


class FeatureCache(Generic[Input]):
    """Calls an encoder only on images or texts that it has not seen before.

    The key is the encoder's weights and its exact input, so it covers an image's content and
    every step of preprocessing. Features are stored in half precision.
    """

    def __init__(self, encoder_key: str, encode: Callable[[list[Input]], Features]) -> None:
        self.folder = cache_folder("features") / encoder_key
        self.folder.mkdir(exist_ok=True)
        self.encode: Callable[[list[Input]], Features] = encode

    def __call__(self, inputs: Iterable[Input]) -> Features:
        """The features of B inputs, each with a leading axis of B."""
        keyed = [(self._path(one), one) for one in inputs]
        missing = {path: one for path, one in keyed if not path.exists()}
        if missing:
            fresh = self.encode(list(missing.values()))
            for row, path in enumerate(missing):
                with atomic_file(path) as scratch:
                    save_file({name: batch[row].half() for name, batch in fresh.items()}, scratch)
        stored = [load_file(path) for path, _ in keyed]
        return {name: torch.stack([one[name] for one in stored]).float() for name in stored[0]}

    def _path(self, one: str | np.ndarray) -> Path:
        content = one.encode() if isinstance(one, str) else repr(one.shape).encode() + one.tobytes()
        return self.folder / f"{hashlib.sha256(content).hexdigest()[:32]}.safetensors"


class CachedEncoder:
    """An image encoder that only runs on images that it has not seen before."""

    def __init__(self, encoder: ImageEncoder) -> None:
        self.key, self.load, self.settle = encoder.key, encoder.load, encoder.settle

        def encode(images: list[np.ndarray]) -> Features:
            encoder.settle()
            return vars(encoder(np.stack(images)))

        self._cache = FeatureCache(encoder.key, encode)

    def __call__(self, images: np.ndarray) -> Patches:
        return Patches(**self._cache(images))


def cached_texts(
    model_id: str, build: Callable[[str], Callable[[Sequence[str]], Tensor]]
) -> Callable[[Sequence[str]], Tensor]:
    """A text encoder that is only built if some text is new."""
    encoder = functools.cache(lambda: build(model_id))

    def encode(texts: list[str]) -> Features:
        return {"embedding": encoder()(texts)}

    cache = FeatureCache(f"text-{fingerprint(fetch(model_id))}", encode)
    return lambda texts: cache(texts)["embedding"]


def cached_pictures(model_id: str) -> Callable[[np.ndarray], Features]:
    encoder = functools.cache(lambda: PictureEncoder(model_id))

    def encode(images: list[np.ndarray]) -> Features:
        return encoder()(images)

    return FeatureCache(f"picture-{fingerprint(fetch(model_id))}", encode)
