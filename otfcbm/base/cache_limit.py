"""Keeping the cache within its size, by deleting what was used longest ago."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.base.paths import cache_root

DEFAULT_GIGABYTES = 25
ENTRIES = ("features/*/*.safetensors", "onnx/*.onnx")
DIGEST = re.compile("[0-9a-f]{16}")  # In every name of ours, so that nobody else's file is deleted.
HEADROOM = 0.05  # The share of the limit that may be written before the cache is measured again.


def limit_in_bytes() -> float:
    chosen = os.environ.get("OTFCBM_CACHE_GB") or DEFAULT_GIGABYTES
    with suppress(ValueError):
        if 0 <= float(chosen) <= math.inf:
            return float(chosen) * 1e9
    raise InputError(f"OTFCBM_CACHE_GB is '{chosen}'. Set it to a number of gigabytes, such as 50.")


def mark_used(path: Path) -> None:
    with suppress(OSError):  # A read-only cache is still worth reading.
        os.utime(path)


def trim_cache() -> float:
    """Make room, and return how many bytes may be written before this is called again."""
    limit, entries = limit_in_bytes(), []
    for path in (path for pattern in ENTRIES for path in cache_root().glob(pattern)):
        with suppress(OSError):  # Another process may be trimming too.
            if DIGEST.search(path.name):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
    total = sum(size for _, size, _ in entries)
    for _, size, path in sorted(entries):
        if total <= limit * (1 - HEADROOM):
            break
        with suppress(OSError):
            path.unlink()
            total -= size
    return limit * HEADROOM
