"""Where the package's own files and its caches live."""

import os
import tempfile
from importlib.resources import files
from pathlib import Path

from otfcbm.base.files import writing_in


def asset(*parts: str) -> Path:
    """A bundled file or folder: a model, a concept list, an example photo or a style."""
    package = Path(str(files("otfcbm")))
    # A wheel carries the assets inside the package; in a clone they lie beside it.
    root = package / "assets" if (package / "assets").is_dir() else package.parent / "assets"
    return root.joinpath(*parts)


def cache_root() -> Path:
    """Where results that can be computed again are kept, so it is always safe to delete."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("OTFCBM_CACHE") or home / "otfcbm")


def cache_folder(name: str) -> Path:
    """A folder in the cache that is ready to be written in, or else an `InputError`."""
    folder = cache_root() / name
    with writing_in(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    return folder
