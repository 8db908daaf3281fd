"""Three-room layouts in a hull of 10 x 5 x 3 m, as in the paper's data."""

import numpy as np

from roomwave.scene.scene import Part, Scene
from roomwave.scene.shapes import box

SIZE_M = (10.0, 5.0, 3.0)
DOOR_WIDTH_M, DOOR_HEIGHT_M = 0.9, 2.1
WALL_M, FLOOR_M = 0.1, 0.2


def three_rooms(seed: int = 0) -> Scene:
    """Brick walls between concrete slabs. Each of the two partitions has an open doorway.

    The first partition crosses the hull. The second meets it in a T for an even seed, and is parallel for an odd one.
    """
    random = np.random.default_rng(seed)
    length_m, width_m, _ = SIZE_M
    first_m, second_m, across_m = random.uniform((2.8, 6.2, 2.0), (4.4, 7.4, 3.0)).round(2)
    start_m, end_m = ((second_m, 0), (second_m, width_m)) if seed % 2 else ((first_m, across_m), (length_m, across_m))
    # A doorway keeps to one half of its wall, clear of the T.
    shares = random.uniform(0.17, 0.27, 2)
    shares = np.where(random.random(2) < 0.5, shares, 1 - shares)
    hull_m = box((0, 0, 0), SIZE_M)
    return Scene.from_parts([
        Part(hull_m[:2], "concrete", FLOOR_M, "floor"),
        Part(hull_m[2:4], "concrete", FLOOR_M, "ceiling"),
        Part(hull_m[4:], "brick", WALL_M, "wall"),
        Part(_partition((first_m, 0), (first_m, width_m), shares[0]), "brick", WALL_M, "wall"),
        Part(_partition(start_m, end_m, shares[1]), "brick", WALL_M, "wall"),
    ])  # fmt: skip


def _partition(start_m: tuple[float, float], end_m: tuple[float, float], door_share: float) -> np.ndarray:
    """A wall round a doorway. Its triangles share whole sides, so that no seam passes for a diffracting edge."""
    span_m = np.subtract(end_m, start_m)
    length_m = float(np.linalg.norm(span_m))
    left_m = round(door_share * length_m - DOOR_WIDTH_M / 2, 2)
    right_m, top_m = left_m + DOOR_WIDTH_M, SIZE_M[2]
    outer = [(0, 0), (0, top_m), (length_m, top_m), (length_m, 0)]
    inner = [(left_m, 0), (left_m, DOOR_HEIGHT_M), (right_m, DOOR_HEIGHT_M), (right_m, 0)]
    along_m, height_m = np.array(outer + inner).T
    corners_m = np.column_stack([start_m + along_m[:, None] * span_m / length_m, height_m])
    return corners_m[[[0, 1, 5], [0, 5, 4], [1, 2, 6], [1, 6, 5], [2, 3, 7], [2, 7, 6]]]
