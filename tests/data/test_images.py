import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from otfcbm import InputError, swap_background
from otfcbm.data.boxes import checked_box
from otfcbm.data.images import read_image, upright_size
from tests.data.builders import saved

QUADRANTS = np.array([[(200, 40, 40), (40, 200, 40)], [(40, 40, 200), (220, 220, 220)]], np.uint8)
CLEAN = QUADRANTS.repeat(32, 0).repeat(48, 1)
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def turned(image, orientation, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = image.transpose(STORED_AS[orientation]) if orientation > 1 else image
    return saved(image, kind, exif=exif.tobytes())


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(orientation, kind, tmp_path):
    path = tmp_path / "фото.GIF"
    path.write_bytes(turned(Image.fromarray(CLEAN), orientation, kind))
    assert difference(read_image(path), CLEAN) < 5
    assert upright_size(path) == (96, 64)


@pytest.mark.parametrize(
    ("mode", "kind"), [("P", "GIF"), ("CMYK", "JPEG"), ("RGBA", "PNG"), ("RGB", "BMP")]
)
def test_colour_modes(mode, kind):
    image = Image.fromarray(CLEAN).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert difference(read_image(saved(image, kind)), CLEAN) < 4


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_sixteen_bit_grey_keeps_its_tones(kind):
    grey = CLEAN[..., 0]
    image = Image.fromarray(grey.astype(np.uint16) * 257)
    assert np.array_equal(read_image(saved(image, kind)), np.dstack([grey] * 3))


def test_a_colour_profile_is_applied():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "xBGR".encode("utf-16-be"))
    image = Image.fromarray(CLEAN[..., ::-1])
    assert difference(read_image(saved(image, icc_profile=swapped)), CLEAN) < 1.5


def test_hidden_pixels_never_count():
    alpha = np.full(CLEAN.shape[:2], 255, np.uint8)
    alpha[:32] = 0
    expected = np.where(alpha[..., None], CLEAN, 255)
    assert np.array_equal(read_image(saved(Image.fromarray(np.dstack([CLEAN, alpha])))), expected)


def test_paths_bytes_images_and_arrays_agree(tmp_path):
    image, path = Image.fromarray(CLEAN), tmp_path / "a.png"
    image.save(path)
    for source in (
        path,
        str(path),
        path.read_bytes(),
        image,
        CLEAN,
        CLEAN / 255,
        CLEAN.astype(int),
    ):
        assert np.array_equal(read_image(source), CLEAN)


@pytest.mark.parametrize(
    ("size", "expected"), [((8000, 6000), (960, 1280)), ((12800, 40), (4, 1280)), ((1, 1), (1, 1))]
)
def test_large_photos_are_reduced_and_keep_their_shape(size, expected):
    assert read_image(saved(Image.new("L", size), "JPEG")).shape == (*expected, 3)


def test_real_files_all_open_and_rotations_show_one_scene(shared):
    images = {path.name: read_image(path) for path in (shared / "formats").iterdir()}
    deep = images["16bit.cropped.tif"]
    assert (deep.min(), deep.max()) == (72, 173)  # 291 to 694, of ten bits
    assert all(image.std() > 3 for image in images.values())
    for number in (3, 5, 6, 8):
        assert difference(images[f"Landscape_{number}.jpg"], images["Landscape_1.jpg"]) < 6


def png_claiming(side):
    content = bytearray(saved(Image.new("RGB", (4, 4))))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


BAD_FILES = {
    "is empty": b"",
    "not an image": b"<html>hello</html>",
    "cut short": saved(Image.effect_noise((200, 200), 60), "JPEG")[:3000],
    "120 megapixels": png_claiming(11_000),
}


@pytest.mark.parametrize(
    ("cause", "source"),
    [
        *BAD_FILES.items(),
        ("120 megapixels", png_claiming(90_000)),
        ("No such file", "missing.jpg"),
        ("no NaN", np.full((4, 4), np.nan)),
        ("array must be", np.zeros((3, 8, 8))),
        ("no pixels", np.zeros((0, 8, 3), np.uint8)),
        ("not int", 7),
        ("not NoneType", None),
        ("not list", [[0]]),
        ("is a folder", "."),
        ("not a path", "a\0b"),
        ("must lie between", np.full((4, 4), "a")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(cause, source):
    with pytest.raises(InputError, match=cause):
        read_image(source)


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limit on a process's memory")
def test_oversized_files_are_refused_without_the_memory_to_decode_them(tmp_path):
    (tmp_path / "wide.png").write_bytes(png_claiming(11_000))
    with (tmp_path / "heavy.png").open("wb") as file:
        file.truncate(3_000_000_000)
    script = """if True:
        import resource, sys, psutil
        from otfcbm.data.images import InputError, read_image
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**8, -1))
        for path in sys.argv[1:]:
            try: read_image(path)
            except InputError as error: print(error)
    """
    command = [sys.executable, "-c", script, tmp_path / "wide.png", tmp_path / "heavy.png"]
    first, second = subprocess.check_output(command, text=True).splitlines()
    assert "120 megapixels" in first
    assert "50 MB" in second


@pytest.mark.parametrize("fill", ["noise", "colour", "blur", "picture"])
def test_a_swap_changes_only_the_background(fill):
    mask = np.zeros(CLEAN.shape[:2], bool)
    mask[:32, :48] = True
    swapped = swap_background(CLEAN, mask, fill, picture=np.zeros((5, 9, 3), np.uint8))
    assert np.array_equal(swapped[mask], CLEAN[mask])
    assert difference(swapped[~mask], CLEAN[~mask]) > 1


MASK = np.ones(CLEAN.shape[:2], bool)


@pytest.mark.parametrize(
    "wrong",
    [
        {"image": None},
        {"image": np.zeros(3)},
        {"mask": None},
        {"mask": "mask.png"},
        {"mask": MASK * 0.7},
        {"mask": MASK[1:]},
        {"fill": MASK},
        {"fill": "picture"},
        {"fill": "picture", "picture": 3},
        {"fill": "colour", "colour": (1, 2, 3)},
        {"fill": "colour", "colour": None},
        {"seed": "a"},
        {"seed": -1},
    ],
)
def test_a_swap_refuses_wrong_types(wrong):
    with pytest.raises(InputError):
        swap_background(**{"image": CLEAN, "mask": MASK} | wrong)


def test_a_swap_takes_any_image_and_a_mask_of_numbers(tmp_path):
    Image.fromarray(CLEAN).save(tmp_path / "a.png")
    for image in (str(tmp_path / "a.png"), Image.fromarray(CLEAN), CLEAN / 255):
        assert np.array_equal(swap_background(image, MASK * 256), CLEAN)


@pytest.mark.parametrize(
    "box", ["0011", b"\0\0\1\1", {0, 0.1, 0.5, 1}, 3, None, (0, 0, 1), (0, 0, 1, 10**400)]
)
def test_a_box_is_four_numbers_in_order(box):
    with pytest.raises(InputError, match="four numbers"):
        checked_box(box)


def test_a_size_is_not_read_past_the_limits(tmp_path):
    (tmp_path / "wide.png").write_bytes(png_claiming(11_000))
    with pytest.raises(InputError, match="120 megapixels"):
        upright_size(tmp_path / "wide.png")
