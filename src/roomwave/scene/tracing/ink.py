"""Telling a drawing's ink from its paper."""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

FINEST_M, COARSEST_M = 0.0125, 0.02  # the pixels that tracing works in
MAX_WORKING_PIXELS = 8_000_000
_PAPER_WITHIN_M = 1.5  # wider than any wall, so that there is paper within this distance
_INK_UNDER = 0.68  # of the paper's brightness; creases and shadows are lighter


def ink_cover(image: Image.Image, pixel_m: float) -> tuple[np.ndarray, float]:
    """The share of each working pixel that ink covers, and that pixel's size in metres."""
    grey = image.convert("L")
    if np.median(np.asarray(grey)[::8, ::8]) < 100:  # light lines on a dark screen, or a blueprint
        grey = grey.point(lambda value: 255 - value)
    area_m2 = grey.width * grey.height * pixel_m**2
    working_m = max(
        min(max(pixel_m, FINEST_M, math.sqrt(area_m2 / 2e6)), COARSEST_M), math.sqrt(area_m2 / MAX_WORKING_PIXELS)
    )
    size = (max(round(grey.width * pixel_m / working_m), 1), max(round(grey.height * pixel_m / working_m), 1))
    if working_m < pixel_m:
        grey, pixel_m = grey.resize(size, Image.Resampling.BICUBIC), working_m
    # The paper's brightness follows shadows and the colours that fill rooms.
    step = max(round(0.1 / pixel_m), 1)
    coarse = np.asarray(grey.reduce(step))
    paper = ndimage.grey_closing(coarse, max(round(_PAPER_WITHIN_M / (step * pixel_m)), 3))
    limit = Image.fromarray((paper * _INK_UNDER).astype(np.uint8)).resize(grey.size, Image.Resampling.BILINEAR)
    ink = Image.fromarray((np.asarray(grey) < np.asarray(limit)) * np.uint8(255))
    return np.asarray(ink.resize(size, Image.Resampling.BOX), np.float32) / 255, grey.width * pixel_m / size[0]
