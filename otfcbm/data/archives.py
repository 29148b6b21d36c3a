"""Unpacking a zip of class folders, within limits."""

import errno
import io
import lzma
import zipfile
import zlib
from collections import Counter
from pathlib import Path, PurePosixPath, PureWindowsPath

from otfcbm.base.errors import InputError
from otfcbm.data.folders import subfolders
from otfcbm.data.images import MAX_BYTES, SUFFIXES
from otfcbm.data.text import posix
from otfcbm.data.tree import is_hidden

MAX_ZIP_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_ENTRIES = 10_000


def unpack_images(content: bytes, folder: Path) -> Path:
    """Write a zip's images under `folder`. Returns the folder that holds the class folders."""
    if len(content) > MAX_ZIP_BYTES:
        raise InputError(f"The zip is over the limit of {MAX_ZIP_BYTES // 10**6} MB.")
    try:
        # macOS and `zip -r` write UTF-8 names without the flag that says so.
        with zipfile.ZipFile(io.BytesIO(content), metadata_encoding="utf-8") as archive:
            for entry, path in _entries(archive):
                # Folders without images are made too, so that an empty class is named.
                (folder / (path if entry.is_dir() else path.parent)).mkdir(
                    parents=True, exist_ok=True
                )
                if _is_image(entry, path):
                    with archive.open(entry) as file:  # It yields no more than the declared size.
                        (folder / path).write_bytes(file.read(MAX_BYTES + 1))
    except UnicodeDecodeError as error:
        raise InputError(
            "The names in this zip are not UTF-8, so their letters would be a guess. Zip it "
            "again with UTF-8 names, or rename its files and folders in plain letters."
        ) from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        RuntimeError,
        OSError,
        EOFError,
    ) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EROFS, errno.EACCES):
            raise InputError(f"Cannot unpack the zip: {error.strerror}.") from error
        raise InputError(
            "This zip cannot be opened: it is damaged, encrypted or another kind of file."
        ) from error
    # Zipping a folder, rather than its content, adds a level.
    while len(inner := list(folder.iterdir())) == 1 and inner[0].is_dir() and subfolders(inner[0]):
        folder = inner[0]
    return folder


def _is_image(entry: zipfile.ZipInfo, path: PurePosixPath) -> bool:
    return not entry.is_dir() and path.suffix.lower() in SUFFIXES


def _entries(archive: zipfile.ZipFile) -> list[tuple[zipfile.ZipInfo, PurePosixPath]]:
    entries = archive.infolist()
    if len(entries) > MAX_ENTRIES:
        raise InputError(f"The zip is over the limit of {MAX_ENTRIES:,} files.")
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"Unpacked, the zip is over the limit of {MAX_UNPACKED_BYTES // 10**6} MB."
        )
    visible = []
    for entry in entries:
        path = PurePosixPath(posix(entry.filename))
        if path.is_absolute() or ".." in path.parts or PureWindowsPath(path).drive:
            raise InputError(f"The zip's entry '{entry.filename}' points outside the zip.")
        if not any(map(is_hidden, path.parts)):
            visible.append((entry, path))
    images = Counter(path for entry, path in visible if _is_image(entry, path))
    if not images:
        raise InputError("The zip holds no images. It needs one folder of photos for each class.")
    [(commonest, count)] = images.most_common(1)
    if count > 1:
        raise InputError(f"The zip has {count} files called '{commonest}'. Zip the folder again.")
    return visible
