"""Finding a model and reading its config. It needs no PyTorch, so a mistake is refused at once."""

import hashlib
import json
import os
import re
import tempfile
import zipfile
import zlib
from pathlib import Path

from pydantic import ValidationError

from otfcbm.base.errors import InputError
from otfcbm.base.paths import asset, cache_folder
from otfcbm.encoders.hub import fetch
from otfcbm.model.config import FORMAT_VERSION, Config
from otfcbm.model.migration import migrated

WEIGHTS, CONFIG, CARD = "model.safetensors", "config.json", "README.md"
MAX_ZIP_ENTRIES, MAX_UNPACKED_BYTES = 1000, 4_000_000_000


def bundled_models() -> list[str]:
    return sorted(path.parent.name for path in asset("models").glob(f"*/{CONFIG}"))


def locate_model(source: str | os.PathLike[str]) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A model is given by its name or folder, not as {type(source).__name__}.")
    folder = Path(source)
    if (folder / CONFIG).exists():
        return folder
    if folder.is_file() and folder.suffix.lower() == ".zip":
        return _unpacked(folder)
    if source in bundled_models():
        return asset("models", str(source))
    # "runs/typo" is a mistaken path when "runs" exists, and must not be sent to the Hub.
    looks_like_hub_id = isinstance(source, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source)
    if looks_like_hub_id and not folder.parent.exists():
        return fetch(str(source))
    raise InputError(
        f"There is no model at '{source}'. Give a folder that holds {CONFIG}, a zip of one, a "
        f"Hub id, or one of: {', '.join(bundled_models())}."
    )


def read_config(folder: Path) -> Config:
    try:
        content = json.loads((folder / CONFIG).read_bytes())
    except (OSError, ValueError) as error:
        raise damaged(folder, f"{CONFIG}: {error}") from error
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise InputError(f"'{folder}' is not an otfcbm model: its {CONFIG} has no format version.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"The model in '{folder}' has the newer format {version}, and this otfcbm reads up to "
            f"{FORMAT_VERSION}. Upgrade otfcbm."
        )
    try:
        return Config.model_validate(migrated(content))
    except (KeyError, TypeError, AttributeError) as error:
        raise damaged(folder, f"{CONFIG} lacks or mistypes {error}") from error
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(folder, f"{CONFIG}, {first['loc']}: {first['msg']}") from error


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(
        f"The model in '{folder}' is damaged ({' '.join(cause.split())[:200]}). "
        f"Copy it again, or train it again."
    )


def _unpacked(path: Path) -> Path:
    """The model folder in a zip, unpacked once into the cache."""
    try:
        with path.open("rb") as file:
            target = cache_folder("models") / hashlib.file_digest(file, "sha256").hexdigest()[:32]
        if not target.exists():
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                _unpack(path, Path(scratch, "content")).rename(target)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError) as error:
        raise damaged(path, str(error)) from error
    return target


def _unpack(path: Path, folder: Path) -> Path:
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        size = sum(entry.file_size for entry in entries)
        if len(entries) > MAX_ZIP_ENTRIES or size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"'{path}' is too large for a model: the limits are {MAX_ZIP_ENTRIES:,} files and "
                f"{MAX_UNPACKED_BYTES // 10**9} GB."
            )
        # It keeps every entry inside the folder and to its declared size, and makes no links.
        archive.extractall(folder)
    for config in (*folder.glob(CONFIG), *folder.glob(f"*/{CONFIG}")):
        return config.parent
    raise InputError(f"'{path}' holds no model: it has no {CONFIG}.")
