"""Where the package's own files and its caches live."""

import os
from importlib.resources import files
from pathlib import Path


def asset(*parts: str) -> Path:
    """A bundled file or folder: a model, a concept list, an example photo or a style."""
    package = Path(str(files("otfcbm")))
    # A wheel carries the assets inside the package; in a clone they lie beside it.
    root = package / "assets" if (package / "assets").is_dir() else package.parent / "assets"
    return root.joinpath(*parts)


def cache_folder(name: str) -> Path:
    """A folder of results that can be computed again, so it is always safe to delete."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("OTFCBM_CACHE") or home / "otfcbm") / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
