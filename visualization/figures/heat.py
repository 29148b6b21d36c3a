"""A heatmap that can be checked by eye: evidence lifts a veil from the photo's own colours."""

import cv2
import numpy as np

from otfcbm.data.paint import greyed
from otfcbm.data.records import PRESENT
from visualization.figures.palette import OUTLINE, VEIL, rgb

VEIL_OPACITY = 0.64
CLEAR_FROM = 0.8  # the evidence at which no veil is left
OFF_SUBJECT_BELOW = 0.12  # of a region's area
SALIENT_FROM = 0.5
CUT_PIXELS = 7  # for each patch


def veiled(photo: np.ndarray) -> np.ndarray:
    veil = np.full_like(photo, rgb(VEIL))
    return cv2.addWeighted(greyed(photo), 1 - VEIL_OPACITY, veil, VEIL_OPACITY, 0)


def clearness(evidence: np.ndarray) -> np.ndarray:
    share = (evidence / CLEAR_FROM).clip(0, 1).astype(np.float32)
    return share * share * (3 - 2 * share)


def lit(photo: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """The photo under each pixel's evidence, with a line around what counts as present."""
    clear = clearness(evidence)
    picture = cv2.blendLinear(photo, veiled(photo), clear, 1 - clear)
    present = (evidence >= PRESENT).astype(np.uint8)
    width = max(1, round(max(present.shape) / 300))
    for reach, colour in ((width + 1, 20), (width, rgb(OUTLINE))):
        kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
        picture[cv2.dilate(present, kernel) > present] = colour
    return picture


def salient_subject(photo: np.ndarray, saliency: np.ndarray) -> np.ndarray:
    """The subject's pixels as 0..1: the salient patches, cut back to the photo's own edges."""
    size, square = (CUT_PIXELS * len(saliency),) * 2, np.ones((3, 3), np.uint8)
    salient = (saliency > SALIENT_FROM).astype(np.uint8)
    seeds = np.where(cv2.dilate(salient, square), cv2.GC_PR_BGD, cv2.GC_BGD).astype(np.uint8)
    seeds[salient > 0] = cv2.GC_PR_FGD
    seeds[cv2.erode(salient, square, iterations=2, borderValue=(0,)) > 0] = cv2.GC_FGD
    labels = cv2.resize(seeds, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if 0 < salient.mean() < 1:  # GrabCut needs examples of both.
        small, models = cv2.resize(photo, size, interpolation=cv2.INTER_AREA), np.zeros((2, 1, 65))
        cv2.setRNGSeed(0)
        cv2.grabCut(small, labels, (0, 0, *size), models[0], models[1], 2, cv2.GC_INIT_WITH_MASK)
    inside = np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype(np.float32)
    return cv2.resize(cv2.GaussianBlur(inside, (0, 0), 0.6), photo.shape[1::-1])


def stray_patches(subject: np.ndarray, regions: np.ndarray, background: np.ndarray) -> np.ndarray:
    """[rows, columns] bool: patches whose evidence is off the subject, and no mere spill over it.

    Those of a region that lies off the subject, and any that is clear of the subject's edge.
    """
    cover = cv2.resize(subject, regions.shape[::-1], interpolation=cv2.INTER_AREA)
    sizes = np.bincount(regions.ravel(), minlength=len(background))
    covered = np.bincount(regions.ravel(), cover.ravel(), len(background))
    is_off = background | (covered < OFF_SUBJECT_BELOW * sizes)
    is_clear = cv2.dilate(cover, np.ones((3, 3), np.uint8)) < 0.1
    return is_off[regions] | is_clear
