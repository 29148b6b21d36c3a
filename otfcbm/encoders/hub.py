"""Loading pretrained models: from the local cache when they are there, else by download."""

import hashlib
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import TypeVar

from otfcbm.base.errors import InputError

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
QUIET = {"disable": True}
MODEL_FILES = ["*.json", "*.safetensors", "*.model", "*.txt"]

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
    """The folder that holds a model, given its Hub id or the folder itself.

    A cached model is used without contacting the Hub. Only weights in safetensors are
    downloaded, never pickles or code.
    """
    if Path(model_id).is_dir():
        return Path(model_id)
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        needed = ("config.json", "model.safetensors")
        cached = [try_to_load_from_cache(model_id, name) for name in needed]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        print(f"Downloading {model_id} from huggingface.co (once).", file=sys.stderr)
        # The weights come last, so that their presence means the download finished.
        snapshot_download(model_id, allow_patterns=MODEL_FILES, ignore_patterns="*.safetensors")
        return Path(str(snapshot_download(model_id, allow_patterns=MODEL_FILES)))
    except Exception as error:  # The Hub client and its HTTP library share no base class.
        raise InputError(
            f"Could not download '{model_id}' ({type(error).__name__}). Check the name and your "
            f"connection to huggingface.co, then try again. To work offline, run "
            f"`hf download {model_id}` on another machine and copy its ~/.cache/huggingface here."
        ) from error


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
