"""A PNG or JPEG without the metadata that makes Pillow refuse a good picture."""

import zlib
from collections.abc import Iterator

PNG_SIGNATURE, JPEG_SIGNATURE = b"\x89PNG\r\n\x1a\n", b"\xff\xd8"
PNG_PICTURE = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
PNG_APPEARANCE = (b"eXIf", b"iCCP")
JPEG_METADATA = {*range(0xE0, 0xF0), 0xFE}
START_OF_SCAN = 0xDA


def stripped_versions(content: bytes) -> Iterator[bytes]:
    """With only the rotation and colour profile left, then only the rotation, then neither."""
    for count in (2, 1, 0):
        if content.startswith(PNG_SIGNATURE):
            stripped = _png_with(content, PNG_APPEARANCE[:count])
        elif content.startswith(JPEG_SIGNATURE):
            stripped = _jpeg_with(content, (b"Adobe", *(b"Exif", b"ICC_PROFILE")[:count]))
        else:
            return
        if stripped != content:
            yield (content := stripped)


def _png_with(content: bytes, extras: tuple[bytes, ...]) -> bytes:
    kept, start = [PNG_SIGNATURE], len(PNG_SIGNATURE)
    while start + 12 <= len(content):
        end = start + 12 + int.from_bytes(content[start : start + 4])
        chunk, kind = content[start:end], content[start + 4 : start + 8]
        if kind in PNG_PICTURE or (
            kind in extras and zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
        ):
            kept.append(chunk)
        elif not kind.isalpha():
            break
        start = end
    return b"".join(kept)


def _jpeg_with(content: bytes, labels: tuple[bytes, ...]) -> bytes:
    kept, start = [JPEG_SIGNATURE], len(JPEG_SIGNATURE)
    while start + 4 <= len(content) and content[start] == 0xFF:
        marker, end = content[start + 1], start + 2 + int.from_bytes(content[start + 2 : start + 4])
        if marker == START_OF_SCAN:
            break
        if marker not in JPEG_METADATA or content[start + 4 : end].startswith(labels):
            kept.append(content[start:end])
        start = end
    return b"".join([*kept, content[start:]])
