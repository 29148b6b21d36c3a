"""Unpacking a zip of class folders, within limits."""

import io
import zipfile
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath

from otfcbm.base.errors import InputError
from otfcbm.data.folders import is_hidden, subfolders
from otfcbm.data.images import MAX_BYTES, SUFFIXES
from otfcbm.data.listing import posix

MAX_ZIP_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_ENTRIES = 10_000


def unpack_images(content: bytes, folder: Path) -> Path:
    """Write a zip's images under `folder`. Returns the folder that holds the class folders."""
    if len(content) > MAX_ZIP_BYTES:
        raise InputError(f"The zip is over the limit of {MAX_ZIP_BYTES // 10**6} MB.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for entry, path in _images(archive):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(entry) as file:  # It yields no more than the declared size.
                    (folder / path).write_bytes(file.read(MAX_BYTES + 1))
    except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError) as error:
        raise InputError(
            "This zip cannot be opened: it is damaged, encrypted or another kind of file."
        ) from error
    # Zipping a folder, rather than its content, adds a level.
    while len(inner := subfolders(folder)) == 1 and subfolders(inner[0]):
        folder = inner[0]
    return folder


def _images(archive: zipfile.ZipFile) -> list[tuple[zipfile.ZipInfo, PurePosixPath]]:
    entries = archive.infolist()
    if len(entries) > MAX_ENTRIES:
        raise InputError(f"The zip is over the limit of {MAX_ENTRIES:,} files.")
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"Unpacked, the zip is over the limit of {MAX_UNPACKED_BYTES // 10**6} MB."
        )
    images = []
    for entry in entries:
        path = PurePosixPath(posix(entry.filename))
        if path.is_absolute() or ".." in path.parts or PureWindowsPath(path).drive:
            raise InputError(f"The zip's entry '{entry.filename}' points outside the zip.")
        if (
            not entry.is_dir()
            and path.suffix.lower() in SUFFIXES
            and not any(map(is_hidden, path.parts))
        ):
            images.append((entry, path))
    if not images:
        raise InputError("The zip holds no images. It needs one folder of photos for each class.")
    return images
