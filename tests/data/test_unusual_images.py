"""Good pictures with bad metadata, and pictures of more than 8 bits."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from otfcbm import InputError
from otfcbm.data.images import read_image, upright_size
from tests.data.builders import saved, scene

PHOTO = scene(0)
COLOUR = np.asarray(PHOTO)
GREY = np.asarray(PHOTO.convert("L"))


def chunk(kind, data, damage=0):
    check = zlib.crc32(kind + data) ^ damage
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", check)


def segment(marker, data):
    return bytes([0xFF, marker]) + struct.pack(">H", len(data) + 2) + data


def quarter_turn():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif.tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "exif", [b"II*\0", b"junk", b"MM\0*\xff\xff\xff\xff", b"II*\0\x08\0\0\0\x09"]
)
def test_damaged_exif(tmp_path, kind, exif):
    (tmp_path / "a").write_bytes(saved(PHOTO, kind, exif=b"Exif\0\0" + exif, dpi=(72, 72)))
    assert np.array_equal(read_image(tmp_path / "a"), read_image(saved(PHOTO, kind)))
    assert upright_size(str(tmp_path / "a")) == PHOTO.size


@pytest.mark.parametrize("at", [33, -12], ids=["before", "after"])
@pytest.mark.parametrize(
    "extra",
    [
        chunk(b"zTXt", b"workflow\0\0" + zlib.compress(bytes(3_000_000))),
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(b" " * 3_000_000)),
        chunk(b"iCCP", b"big\0\0" + zlib.compress(bytes(3_000_000))),
        chunk(b"tEXt", b"a\0b", damage=1),
        chunk(b"pHYs", b"\0"),
    ],
    ids=lambda extra: extra[4:8].decode(),
)
def test_a_png_with_large_or_damaged_chunks_is_read_and_still_turned(tmp_path, extra, at):
    clean = saved(PHOTO, exif=quarter_turn())
    (tmp_path / "a").write_bytes(clean[:at] + extra + clean[at:])
    assert np.array_equal(read_image(tmp_path / "a"), np.rot90(COLOUR, -1))
    assert upright_size(tmp_path / "a") == PHOTO.size[::-1]


@pytest.mark.parametrize(
    "extra",
    [
        segment(0xE0, b"JFIF\0"),
        segment(0xE2, b"ICC_PROFILE\0"),
        segment(0xE2, b"ICC_PROFILE\0\1\1junk"),
        segment(0xE2, b"MPF\0II*\0"),
        segment(0xED, b"Photoshop 3.0\08BIM\x03\xed"),
    ],
)
def test_a_jpeg_with_damaged_segments_is_read_and_still_turned(extra):
    clean = saved(PHOTO, "JPEG", exif=quarter_turn())
    assert np.array_equal(read_image(clean[:2] + extra + clean[2:]), read_image(clean))


def test_damaged_pixels_are_still_refused():
    with pytest.raises(InputError, match="cut short"):
        read_image(saved(PHOTO, dpi=(72, 72))[:2000])


@pytest.mark.parametrize("ending", [".png", ".tif"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("picture", [GREY[..., None], COLOUR], ids=["grey", "colour"])
def test_fewer_bits_in_sixteen(picture, bits, ending):
    deep = picture.astype(np.uint16) << bits - 8
    assert (read_image(cv2.imencode(ending, deep[..., ::-1])[1].tobytes()) == picture).all()
    assert (read_image(deep) == picture).all()


def test_a_hot_pixel_does_not_darken_the_rest():
    deep = GREY.astype(np.uint16) << 4
    deep[0, 0] = 65535
    assert np.array_equal(read_image(saved(Image.fromarray(deep)))[1:, :, 0], GREY[1:])


@pytest.mark.parametrize(
    "values",
    [
        GREY.astype(np.float32) / 255,
        GREY.astype(np.float32) * 16,
        GREY.astype(np.int32) << 12,
        GREY.astype(np.int32) * 8 - 1000,
        GREY.astype(np.uint16) + 30_000,
    ],
    ids=["fractions", "float counts", "20 bits", "signed", "offset"],
)
def test_other_ranges_look_like_the_photo(values):
    shown = read_image(saved(Image.fromarray(values), "TIFF"))[..., 0]
    assert np.corrcoef(shown.ravel(), GREY.ravel())[0, 1] > 0.999
    assert shown.std() > 0.95 * GREY.std()
