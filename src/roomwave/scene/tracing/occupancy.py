"""Walls from a robot's map of occupied and free cells."""

import numpy as np

from roomwave.scene.plan.strokes import Stroke
from roomwave.scene.tracing.masks import Blobs, closed, grown, wider_than
from roomwave.scene.tracing.skeleton import middle_strokes

MAX_WALL_M = 0.6
MIN_SPAN_M = 0.5  # legs of chairs and of people are smaller
USUAL_WALL_M = 0.1


def trace_occupancy(occupied: np.ndarray, free: np.ndarray, pixel_m: float) -> list[Stroke]:
    """A laser sees a wall's two faces with unknown cells between them, and these make one wall."""
    solid = closed(occupied, max(0.1 / pixel_m, 2)) | (closed(occupied, MAX_WALL_M / pixel_m) & ~free)
    # Of a mass, such as the black around a drawn map, only the rim is wall.
    mass = wider_than(solid, 1.5 * MAX_WALL_M / pixel_m)
    solid &= ~mass | grown(~solid, max(USUAL_WALL_M / pixel_m, 1))
    blobs = Blobs(solid)
    strokes = middle_strokes(blobs.only(blobs.spans() * pixel_m >= MIN_SPAN_M), pixel_m, 0.06)
    # A face seen from one side says nothing of its thickness.
    return [stroke._replace(thickness_m=max(round(stroke.thickness_m * 20) / 20, USUAL_WALL_M)) for stroke in strokes]
