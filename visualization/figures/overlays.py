"""Regions, heatmaps and masks, laid over the photo."""

import base64
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from otfcbm.data.boxes import (
    WHOLE,
    Box,
    clipped,
    crop,
    from_window,
    grid_to_pixels,
    grown,
    pixel_bounds,
    to_window,
)
from otfcbm.data.paint import greyed
from otfcbm.model.explanation import Explanation
from visualization.figures.heat import lit, salient_subject, stray_patches, veiled
from visualization.figures.palette import HEAT_TABLE, region_rgb

ZOOM_MARGIN = 0.12
SUBPIXELS = 10  # for each patch, when smoothing
SPATIAL_SIGMA = 0.45  # in patches
COLOUR_SIGMA = 22.0  # in OpenCV's 8-bit Lab


@dataclass(frozen=True, eq=False)
class Frame:
    """A window on an explained photo, at display size. Pictures are RGB bytes."""

    photo: np.ndarray
    window: Box  # in fractions of the whole image
    box: Box  # what the model saw, in fractions of this frame
    regions: np.ndarray  # [rows, columns], spanning `box`
    background: np.ndarray
    saliency: np.ndarray  # [rows, columns]
    mask: np.ndarray | None  # the subject in the whole image, if SAM has found it

    @classmethod
    def of(
        cls, e: Explanation, side: int, zoom: bool = True, mask: np.ndarray | None = None
    ) -> "Frame":
        layout = e.spatial
        assert e.image is not None
        window = grown(layout.box, ZOOM_MARGIN) if zoom else WHOLE
        box = clipped(to_window(layout.box, window).ravel())
        grids = (layout.regions, layout.background, layout.saliency)
        return cls(scaled(e.image, side, window), window, box, *grids, mask)

    @cached_property
    def region_map(self) -> np.ndarray:
        """Each pixel's region; -1 outside the box."""
        return grid_to_pixels(self.regions, self.box, self.photo.shape, -1).astype(np.int16)

    @property
    def size(self) -> tuple[int, int]:
        return self.photo.shape[1], self.photo.shape[0]

    def region_at(self, x: float, y: float) -> int | None:
        """The region under a point given as fractions of the frame; None outside the box."""
        rows, columns = pixel_bounds(clipped((x, y, x, y)), self.photo.shape)
        region = int(self.region_map[rows.start, columns.start])
        return None if region < 0 else region

    @cached_property
    def anchors(self) -> list[tuple[float, float]]:
        """A point well inside each region, as fractions of the frame, for its number."""
        points = []
        for region in range(len(self.background)):
            inside = (self.regions == region).astype(np.float32)
            depth = cv2.GaussianBlur(inside, (0, 0), 1.2, borderType=cv2.BORDER_CONSTANT) * inside
            row, column = divmod(int(depth.argmax()), len(depth))
            x, y = (column + 0.5) / len(depth), (row + 0.5) / len(depth)
            points.append(from_window((x, y, x, y), self.box)[:2])
        return points

    @cached_property
    def region_picture(self) -> np.ndarray:
        """Foreground regions in their colours; background ones dark and hatched."""
        colours = np.array([region_rgb(k) for k in range(len(self.background))] + [(0, 0, 0)])
        tinted = cv2.addWeighted(
            self.photo, 0.55, colours.astype(np.uint8)[self.region_map], 0.45, 0
        )
        rows, columns = np.ogrid[: self.size[1], : self.size[0]]
        hatched = np.append(self.background, False)[self.region_map]
        tinted[hatched] = cv2.convertScaleAbs(tinted, alpha=0.6)[hatched]
        tinted[hatched & ((rows + columns) % 9 == 0)] = 25
        tinted[_edges(self.region_map, 2)] = 255
        return self._only_in_box(tinted)

    def with_heat(self, values: np.ndarray, smooth: bool = True) -> np.ndarray:
        """Evidence [K] on the fixed 0..1 scale. Smoothing also stops it at the subject's edge."""
        grid = values.astype(np.float32)[self.regions]
        heat = self._over_box(grid, smooth)
        if smooth:
            stray = grid * stray_patches(self._subject, self.regions, self.background)
            heat = heat * self._subject + self._over_box(stray) * (1 - self._subject)
        bounds = pixel_bounds(self.box, self.photo.shape)
        picture = cv2.convertScaleAbs(veiled(self.photo), alpha=0.6)
        picture[bounds] = lit(self.photo[bounds], heat)
        return picture

    def with_mass(self, values: np.ndarray, smooth: bool = True) -> np.ndarray:
        """Regions' mass [K] in 0..1, in the colours of the plan's matrices."""
        bounds = pixel_bounds(self.box, self.photo.shape)
        heat = self._over_box(values.astype(np.float32)[self.regions], smooth).clip(0, 1)
        picture = cv2.addWeighted(greyed(self.photo), 0.45, self.photo, 0.3, 8)
        colours = cv2.applyColorMap((heat * 255).astype(np.uint8), HEAT_TABLE[:, None])
        opacity = 0.72 * np.minimum(1, 2.5 * heat)
        picture[bounds] = cv2.blendLinear(colours, picture[bounds], opacity, 1 - opacity)
        return self._only_in_box(picture)

    def outlined(self, picture: np.ndarray, region: int) -> np.ndarray:
        picture, inside = picture.copy(), (self.region_map == region).astype(np.uint8)
        picture[_edges(inside, 6)] = 20
        picture[_edges(inside, 3)] = region_rgb(region)
        return picture

    def plain(self) -> np.ndarray:
        return self._only_in_box(self.photo)

    def _only_in_box(self, picture: np.ndarray) -> np.ndarray:
        """Outside the box the photo is dimmed: the model did not see it."""
        bounds = pixel_bounds(self.box, self.photo.shape)
        result = cv2.convertScaleAbs(self.photo, alpha=0.5)
        result[bounds] = picture[bounds]
        return result

    def _over_box(self, grid: np.ndarray, smooth: bool = True) -> np.ndarray:
        """Values on the patches, for each pixel of the box."""
        if smooth:
            neighbours, weights = self._upsampler
            grid = (grid.ravel()[neighbours] * weights).sum(0)
        size = self.photo[pixel_bounds(self.box, self.photo.shape)].shape[1::-1]
        method = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST_EXACT
        return cv2.resize(grid, size, interpolation=method)

    @cached_property
    def _subject(self) -> np.ndarray:
        """For each pixel of the box, 1 on the subject and 0 off it."""
        bounds = pixel_bounds(self.box, self.photo.shape)
        if self.mask is None:
            return salient_subject(self.photo[bounds], self.saliency)
        inside = crop(self.mask.astype(np.uint8) * 255, self.window, self.size)
        return inside[bounds].astype(np.float32) / 255

    @cached_property
    def _upsampler(self) -> tuple[np.ndarray, np.ndarray]:
        """Joint bilateral upsampling: a pixel follows the nearby patches of its own colour."""
        count = len(self.regions)
        side = count * SUBPIXELS
        fine = cv2.cvtColor(crop(self.photo, self.box, (side, side)), cv2.COLOR_RGB2Lab)
        fine = cv2.GaussianBlur(fine, (3, 3), 0).astype(np.float32)
        coarse = cv2.resize(fine, (count, count), interpolation=cv2.INTER_AREA).reshape(-1, 3)
        place = (np.arange(side, dtype=np.float32) + 0.5) / SUBPIXELS
        near = (place.astype(int) + np.array([[-1], [0], [1]])).clip(0, count - 1)
        gaps = ((near + 0.5 - place) / SPATIAL_SIGMA).astype(np.float32) ** 2
        neighbours = (near[:, None, :, None] * count + near[None, :, None]).reshape(9, side, side)
        spatial = (gaps[:, None, :, None] + gaps[None, :, None]).reshape(9, side, side)
        difference = (coarse.take(neighbours, axis=0) - fine) / COLOUR_SIGMA
        colour = np.einsum("...i,...i", difference, difference).clip(max=8)
        weights = np.exp(-0.5 * (spatial + colour))
        return neighbours, weights / weights.sum(0)


def scaled(image: np.ndarray, side: int, window: Box = WHOLE) -> np.ndarray:
    """A window of an image, with its longer edge at `side` pixels."""
    size = np.subtract(window[2:], window[:2]) * image.shape[1::-1]
    width, height = np.maximum(1, np.rint(size * side / size.max())).astype(int).tolist()
    return crop(image, window, (width, height))


def with_mask(photo: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The subject bright and outlined. The mask may be at another scale."""
    inside = cv2.resize(mask.astype(np.uint8), photo.shape[1::-1], interpolation=cv2.INTER_AREA)
    picture = cv2.copyTo(photo, inside, cv2.convertScaleAbs(photo, alpha=0.35))
    picture[_edges(inside, 2)] = HEAT_TABLE[-1]
    return picture


def data_uri(picture: np.ndarray) -> str:
    """A JPEG with no metadata, to put inside a page rather than in a file that could be fetched."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 88]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()


def _edges(labels: np.ndarray, width: int) -> np.ndarray:
    return cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((width, width), np.uint8)) > 0
