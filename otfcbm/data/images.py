"""The one path from a user's image to upright sRGB pixels."""

import io
import os
import warnings
from pathlib import Path

import numpy as np
import pillow_heif
import torch
from PIL import Image, ImageCms, UnidentifiedImageError
from torch.nn.functional import interpolate

from otfcbm.base.errors import InputError

ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_BYTES = 50_000_000
MAX_PIXELS = 120_000_000
WORKING_SIDE = 1280
ORIENTATION_TAG = 0x0112
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
BACKDROP = (255, 255, 255)
# EPS and the like are left out: Pillow would hand them to an outside interpreter.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "PPM", "JPEG2000")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff"}
    | {".gif", ".bmp", ".ppm", ".pgm", ".jp2"}
)

pillow_heif.register_heif_opener()
# Pillow warns from 89 megapixels; our own limit is checked before anything is decoded.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_image(source: ImageSource, file_name: str = "") -> np.ndarray:
    """Upright sRGB bytes [height, width, 3], no longer than `WORKING_SIDE` on either side."""
    if isinstance(source, str | os.PathLike):
        file_name = Path(source).name
    name = f"'{file_name}'" if file_name else "The image"
    try:
        image = _open(source, name)
        _check_size(*image.size, name)
        if not isinstance(source, Image.Image):  # A draft would shrink the caller's own object.
            image.draft(None, _working_size(*image.size))
        image = _upright_srgb(image)
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(
            f"{name} is not an image. Use JPEG, PNG, HEIC, AVIF, WebP, TIFF, GIF or BMP."
        ) from error
    except Image.DecompressionBombError as error:
        raise InputError(_too_many_pixels(name)) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Save it again.") from error
    return _shrunk(np.array(image))


def read_bytes(path: Path) -> bytes:
    """An image file's content, refused unread when it is over the limit."""
    try:
        _check_length(path.stat().st_size, f"'{path.name}'")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}. Check the path.") from error


def upright_size(path: Path) -> tuple[int, int]:
    """Width and height from a file's header, for annotations that are given in pixels."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            width, height = image.size
            # Pillow reports a TIFF's size already turned.
            turned = image.format != "TIFF" and image.getexif().get(ORIENTATION_TAG, 1) > 4
            return (height, width) if turned else (width, height)
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"'{path}' is missing or is not an image.") from error


def _open(source: ImageSource, name: str) -> Image.Image:
    if isinstance(source, Image.Image):
        return source
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, str | os.PathLike):
        source = read_bytes(Path(source))
    if not isinstance(source, bytes):
        raise InputError(
            f"An image must be a path, bytes, a PIL image or an array, not {type(source).__name__}."
        )
    _check_length(len(source), name)
    return Image.open(io.BytesIO(source), formats=FORMATS)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] not in (1, 3, 4)):
        raise InputError(
            f"An image array must be [height, width] or [height, width, 1, 3 or 4 channels], "
            f"not {list(array.shape)}."
        )
    _check_size(array.shape[1], array.shape[0], "The image")
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    return Image.fromarray(_to_bytes(array))


def _to_bytes(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        return (array >> 8).astype(np.uint8)
    top = 1 if array.dtype.kind in "fb" else 255
    if array.dtype.kind not in "fbiu" or not (array.min() >= 0 and array.max() <= top):
        raise InputError(
            f"An image of {array.dtype} values must lie between 0 and {top}, with no NaN. "
            f"Rescale it, or convert it to 8 or 16 bits."
        )
    return np.rint(array * (255 / top)).astype(np.uint8)


def _upright_srgb(image: Image.Image) -> Image.Image:
    """Not `ImageOps.exif_transpose`, which rewrites the other tags and fails on mistyped ones."""
    image.load()  # This turns a TIFF, and clears its tag.
    turn = TURNS.get(image.getexif().get(ORIENTATION_TAG, 1))
    return _to_srgb(image if turn is None else image.transpose(turn))


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    alpha = None
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips these at 255, which turns a 16-bit photo white.
        values = np.asarray(image)
        if "transparency" in image.info:
            alpha = Image.fromarray(values != image.info["transparency"])
        if image.mode == "I" and values.min() >= 0 and 255 < values.max() < 2**16:
            values = values.astype(np.uint16)
        image = Image.fromarray(_to_bytes(values))
    elif image.has_transparency_data:
        grey = image.mode in ("1", "L", "LA", "La")
        image = image.convert("LA" if grey else "RGBA")
        alpha = image.getchannel("A")
    if image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("L" if image.mode in ("1", "LA") else "RGB")
    if profile:
        image = _apply_profile(image, profile)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if alpha is None:
        return image
    return Image.composite(image, Image.new("RGB", image.size, BACKDROP), alpha)


def _apply_profile(image: Image.Image, profile: bytes) -> Image.Image:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if image.mode == "RGB" and ImageCms.getProfileDescription(source).startswith("sRGB"):
            return image
        target = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, source, target, outputMode="RGB") or image
    except (ImageCms.PyCMSError, OSError):
        return image  # Viewers ignore a profile that does not fit its pixels, so we do too.


def _working_size(width: int, height: int) -> tuple[int, int]:
    scale = min(1.0, WORKING_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _shrunk(pixels: np.ndarray) -> np.ndarray:
    """PyTorch has Pillow's bilinear filter, vectorised and five times as fast."""
    size = _working_size(*pixels.shape[1::-1])[::-1]
    if size == pixels.shape[:2]:
        return pixels
    batch = torch.from_numpy(pixels)[None].permute(0, 3, 1, 2)
    shrunk = interpolate(batch, size, mode="bilinear", antialias=True)
    return shrunk[0].permute(1, 2, 0).contiguous().numpy()


def _check_length(length: int, name: str) -> None:
    if length == 0:
        raise InputError(f"{name} is empty. Save or copy it again.")
    if length > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES // 10**6} MB. Save it smaller.")


def _check_size(width: int, height: int, name: str) -> None:
    if width * height == 0:
        raise InputError(f"{name} has no pixels.")
    if width * height > MAX_PIXELS:
        raise InputError(_too_many_pixels(name))


def _too_many_pixels(name: str) -> str:
    return f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
