"""Writing files so that a crash never leaves half of one, and a full disk gives one line."""

import errno
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from otfcbm.base.errors import InputError


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Turns a failure to write into an `InputError`."""
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        cure = "Free some space there" if is_full else "Make it writable"
        raise InputError(
            f"Cannot write in '{folder}' ({error.strerror or error}). {cure}, or choose another "
            f"folder. OTFCBM_CACHE sets the cache's."
        ) from error


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` if the block ends without an error."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        with writing_in(path.parent):
            yield scratch
            scratch.replace(path)
    finally:
        with suppress(OSError):  # A read-only disk refuses this even when there is no such file.
            scratch.unlink()
