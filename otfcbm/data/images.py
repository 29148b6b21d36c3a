"""The one path from a user's image to upright sRGB pixels."""

import io
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, UnidentifiedImageError

from otfcbm.base.errors import InputError
from otfcbm.data.depth import deep_to_bytes, has_deep_colour, with_deep_colour
from otfcbm.data.metadata import stripped_versions

ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray
Colour = tuple[int, int, int]
T = TypeVar("T")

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
# Its remarks on damaged tags name no file, and the pixels are read all the same.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


def read_image(
    source: ImageSource, file_name: str = "", *, backdrop: Colour = BACKDROP
) -> np.ndarray:
    """Upright sRGB bytes [height, width, 3], no longer than `WORKING_SIDE` on either side."""
    if isinstance(source, str | os.PathLike):
        file_name, source = Path(source).name, read_bytes(Path(source))
    name = f"'{file_name}'" if file_name else "The image"
    if not isinstance(source, bytes | Image.Image | np.ndarray):
        raise InputError(
            f"An image must be a path, bytes, a PIL image or an array, not {type(source).__name__}."
        )
    try:
        if isinstance(source, bytes):
            _check_length(len(source), name)
            image = _despite_metadata(lambda content: _decoded(content, name), source)
        else:
            image = _from_array(source) if isinstance(source, np.ndarray) else source
            check_size(*image.size, name)
            image = _upright(image)
        pixels = np.array(_to_srgb(image, backdrop))
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(
            f"{name} is not an image. Use JPEG, PNG, HEIC, AVIF, WebP, TIFF, GIF or BMP."
        ) from error
    except Image.DecompressionBombError as error:
        raise InputError(_too_many_pixels(name)) from error
    except Exception as error:  # Decoders meet damage with errors of every type.
        raise InputError(f"{name} is damaged or cut short ({error}). Save it again.") from error
    return _shrunk(pixels)


def read_bytes(path: Path) -> bytes:
    """An image file's content, refused unread when it is over the limit."""
    if "\0" in str(path):
        raise InputError(f"{str(path)[:40]!r} is not a path. Give an image's content as bytes.")
    try:
        if path.is_dir():
            raise InputError(f"'{path}' is a folder. Give one image.")
        _check_length(path.stat().st_size, f"'{path.name}'")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}. Check the path.") from error


def upright_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """Width and height from a file's header, for annotations that are given in pixels."""
    name = f"'{Path(path).name}'"

    def size_of(content: bytes) -> tuple[int, int]:
        image = _opened(content, name)
        width, height = image.size
        # Pillow reports a TIFF's size already turned.
        turned = image.format != "TIFF" and _orientation(image) > 4
        return (height, width) if turned else (width, height)

    try:
        return _despite_metadata(size_of, read_bytes(Path(path)))
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(_too_many_pixels(name)) from error
    except Exception as error:
        raise InputError(f"'{path}' is damaged or is not an image.") from error


def _despite_metadata(read: Callable[[bytes], T], content: bytes) -> T:
    try:
        return read(content)
    except (InputError, Image.DecompressionBombError):
        raise
    except Exception:
        for stripped in stripped_versions(content):
            try:
                return read(stripped)
            except InputError:
                raise
            except Exception:
                continue
        raise


def _opened(content: bytes, name: str) -> Image.Image:
    image = Image.open(io.BytesIO(content), formats=FORMATS)
    check_size(*image.size, name)
    return image


def _decoded(content: bytes, name: str) -> Image.Image:
    image = _opened(content, name)
    image.draft(None, _working_size(*image.size))
    return _upright(with_deep_colour(image, content) if has_deep_colour(image) else image)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] not in (1, 3, 4)):
        raise InputError(
            f"An image array must be [height, width] or [height, width, 1, 3 or 4 channels], "
            f"not {list(array.shape)}."
        )
    check_size(array.shape[1], array.shape[0], "The image")
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    return Image.fromarray(_to_bytes(array))


def _to_bytes(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        if array.ndim == 3 and array.shape[2] == 4:  # Opacity has a range of its own.
            return np.dstack([deep_to_bytes(array[..., :3]), deep_to_bytes(array[..., 3])])
        return deep_to_bytes(array)
    top = 1 if array.dtype.kind in "fb" else 255
    if array.dtype.kind not in "fbiu" or not (array.min() >= 0 and array.max() <= top):
        raise InputError(
            f"An image of {array.dtype} values must lie between 0 and {top}, with no NaN. "
            f"Rescale it, or convert it to 8 or 16 bits."
        )
    return np.rint(array * (255 / top)).astype(np.uint8)


def _upright(image: Image.Image) -> Image.Image:
    """Not `ImageOps.exif_transpose`, which rewrites the other tags and fails on mistyped ones."""
    image.load()  # This turns a TIFF, and clears its tag.
    turn = TURNS.get(_orientation(image))
    return image if turn is None else image.transpose(turn)


def _orientation(image: Image.Image) -> int:
    try:
        value = image.getexif().get(ORIENTATION_TAG)
        return int(value) if value is not None and value in TURNS else 1
    except Exception:  # Viewers show a photo with damaged tags as it is stored.
        return 1


def _to_srgb(image: Image.Image, backdrop: Colour) -> Image.Image:
    profile = image.info.get("icc_profile")
    alpha = None
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips these at 255, which turns a 16-bit photo white.
        values = np.asarray(image)
        if "transparency" in image.info:
            alpha = Image.fromarray(values != image.info["transparency"])
        image = Image.fromarray(deep_to_bytes(values))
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
    return Image.composite(image, Image.new("RGB", image.size, backdrop), alpha)


def _apply_profile(image: Image.Image, profile: bytes) -> Image.Image:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if image.mode == "RGB" and ImageCms.getProfileDescription(source).startswith("sRGB"):
            return image
        target = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, source, target, outputMode="RGB") or image
    except (ImageCms.PyCMSError, OSError, TypeError, ValueError):
        return image  # Viewers ignore a profile that does not fit its pixels, so we do too.


def _working_size(width: int, height: int) -> tuple[int, int]:
    scale = min(1.0, WORKING_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _shrunk(pixels: np.ndarray) -> np.ndarray:
    """PyTorch has Pillow's bilinear filter, vectorised and five times as fast."""
    size = _working_size(*pixels.shape[1::-1])[::-1]
    if size == pixels.shape[:2]:
        return pixels
    import torch  # Here, so that reading a data set does not wait for it.
    from torch.nn.functional import interpolate

    batch = torch.from_numpy(pixels)[None].permute(0, 3, 1, 2)
    shrunk = interpolate(batch, size, mode="bilinear", antialias=True)
    return shrunk[0].permute(1, 2, 0).contiguous().numpy()


def _check_length(length: int, name: str) -> None:
    if length == 0:
        raise InputError(f"{name} is empty. Save or copy it again.")
    if length > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES // 10**6} MB. Save it smaller.")


def check_size(width: int, height: int, name: str) -> None:
    if width * height == 0:
        raise InputError(f"{name} has no pixels.")
    if width * height > MAX_PIXELS:
        raise InputError(_too_many_pixels(name))


def _too_many_pixels(name: str) -> str:
    return f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
