"""Loading pretrained models: from the local cache when they are there, else by download."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
QUIET = {"disable": True}
# What these names mean without a revision, so that a file saved again upstream changes no model.
PINNED = {
    "facebook/dinov2-with-registers-base": "a1d738ccfa7ae170945f210395d99dde8adb1805",
    "facebook/dinov2-with-registers-small": "0d9846e56b43a21fa46d7f3f5070f0506a5795a9",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}

_LOADING = threading.RLock()


@contextmanager
def loading() -> Iterator[None]:
    """One model at a time, as transformers changes process-wide state while it builds one.

    Its progress bars and remarks on each model's config are kept off the terminal meanwhile.
    """
    with _LOADING:
        from transformers.utils import logging

        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()
        hook = logging.set_tqdm_hook(lambda make, args, kwargs: make(*args, **kwargs | QUIET))
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            logging.set_tqdm_hook(hook)


def once(build: Callable[[K], V]) -> Callable[[K], V]:
    """Like `functools.cache`, but threads that ask for the same thing wait for a single build."""
    cached, locks = cache(build), defaultdict[K, threading.Lock](threading.Lock)

    @wraps(build)
    def shared(key: K) -> V:
        with locks[key]:
            return cached(key)

    return shared


def fetch(model_id: str) -> Path:
    """The folder that holds a model, given the folder itself, a Hub id, or "id@revision".

    A model that is wholly cached is used without contacting the Hub.
    """
    if Path(model_id).is_dir():
        return Path(model_id)
    from otfcbm.encoders.download import snapshot

    name, _, revision = model_id.partition("@")
    return snapshot(name, revision or PINNED.get(name, "main"))


def revision_of(model_id: str) -> str:
    """The commit that `fetch` gives for a Hub id, or "" for a folder."""
    return "" if Path(model_id).is_dir() else fetch(model_id).name


def fingerprint(folder: Path) -> str:
    """A short digest of a model's weights, from evenly spaced samples so that it is instant."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.safetensors")):
        size = path.stat().st_size
        digest.update(str(size).encode())
        with path.open("rb") as file:
            for sample in range(256):
                file.seek(size * sample // 256)
                digest.update(file.read(1024))
    return digest.hexdigest()[:16]


def full_fingerprint(folder: Path) -> str:
    """A short digest of all that shapes a model's output: weights, configs and tokenizer."""
    digest = hashlib.sha256(fingerprint(folder).encode())
    for path in sorted(folder.iterdir()):
        if path.suffix in (".json", ".model", ".txt"):
            digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:16]
