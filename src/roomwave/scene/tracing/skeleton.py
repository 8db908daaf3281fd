"""From the pixels of walls to straight strokes along their middles."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import shapely
from scipy.spatial import KDTree

from roomwave.errors import InputError, require
from roomwave.scene.plan.strokes import Stroke
from roomwave.scene.tracing.masks import grown

MAX_SKELETON_PIXELS = 500_000

type _Fit = tuple[complex, complex, float]  # a point of a line, its unit normal, and the weight of its evidence


def skeleton_of(mask: np.ndarray) -> np.ndarray:
    return require("skimage.morphology", "plans").skeletonize(mask)


def middle_strokes(mask: np.ndarray, pixel_m: float, tolerance_m: float) -> list[Stroke]:
    """Strokes that meet wherever the mask does, with its width. The mask's lower left corner is the origin."""
    mask = np.pad(mask[::-1].T, 1)  # indexed by x, then y
    skeleton = skeleton_of(mask)
    if not (count := skeleton.sum()):
        return []
    if count > MAX_SKELETON_PIXELS:
        raise InputError("The picture has too much fine detail to be a floor plan. Crop it, or check its scale.")
    edge = KDTree(np.argwhere(grown(mask, 1) & ~mask))
    lines = _without_spurs(_pixel_lines(skeleton), edge)
    free = Counter(end for line in lines for end in _ends(line))
    pieces: list[tuple[complex, complex, float]] = []
    fits: dict[complex, list[_Fit]] = defaultdict(list)
    for line in lines:
        widths = 2 * edge.query(line)[0] - 0.5
        points = line @ (1, 1j)
        simple = shapely.simplify(shapely.linestrings(line), max(tolerance_m / pixel_m, 0.3 * np.median(widths), 1.2))
        corners = np.flatnonzero(np.isin(points, shapely.get_coordinates(simple) @ (1, 1j)))
        for first, last in pairwise(corners):
            width = float(np.median(widths[first : last + 1]))
            pieces.append((points[first], points[last], width))
            for corner in (first, last):
                fits[points[corner]].append(_fit(points[first : last + 1], width))
    moved = {corner: _meeting(corner, own) for corner, own in fits.items()}
    strokes = []
    for start, end, width in pieces:
        # A skeleton stops half a width short of a free end.
        beyond = (end - start) / max(abs(end - start), 1) * (width - 1) / 2
        ends = moved[start] - beyond * (free[start] == 1), moved[end] + beyond * (free[end] == 1)
        if abs(ends[1] - ends[0]) > 1e-3:
            start, end = (complex(point - 0.5 - 0.5j) * pixel_m for point in ends)
            strokes.append(Stroke(start, end, width * pixel_m))
    return strokes


def _pixel_lines(skeleton: np.ndarray) -> list[np.ndarray]:  # each [points, 2], from one end or fork to the next
    pixels, links = np.argwhere(skeleton), []
    x, y = pixels.T
    for step_x, step_y in ((1, 0), (0, 1), (1, 1), (1, -1)):
        linked = skeleton[x + step_x, y + step_y]
        if step_x and step_y:  # not where two square steps lead there already
            linked &= ~skeleton[x + step_x, y] & ~skeleton[x, y + step_y]
        links.append(np.stack([pixels[linked], pixels[linked] + (step_x, step_y)], axis=1))
    return _merged(shapely.linestrings(np.concatenate(links).astype(float)))


def _merged(lines: np.ndarray | list) -> list[np.ndarray]:
    merged = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines))) if len(lines) else []
    return [shapely.get_coordinates(line) for line in merged]


def _ends(line: np.ndarray) -> tuple[complex, complex]:
    return complex(*line[0]), complex(*line[-1])


def _without_spurs(lines: list[np.ndarray], edge: KDTree) -> list[np.ndarray]:
    """Corners and bumps of a wall's edge sprout branches that reach little past that edge."""
    for _ in range(2):
        degrees = Counter(end for line in lines for end in _ends(line))
        kept = []
        for line in lines:
            is_spur = sorted(degrees[end] > 1 for end in _ends(line)) == [False, True]
            if not is_spur or len(line) > 2 * edge.query(line[[0, -1]])[0].max() + 2:
                kept.append(shapely.linestrings(line))
        lines = _merged(kept)
    return lines


def _fit(points: np.ndarray, width: float) -> _Fit:
    """The line through a piece's pixels, without those near its ends, where a skeleton bends."""
    trim = min(round(width / 2), len(points) // 4)
    inner = points[trim : len(points) - trim]
    normal = 1j * np.exp(0.5j * np.angle(((inner - inner.mean()) ** 2).sum()))
    return inner.mean(), normal, min(len(points) / width, 10) ** 2


def _meeting(corner: complex, fits: list[_Fit]) -> complex:
    """The point nearest to all the lines, and held near the corner where they are nearly parallel."""
    normals = np.array([(normal.real, normal.imag) for _, normal, _ in fits])
    weights = np.array([weight for *_, weight in fits])
    offsets = np.array([((point - corner) / normal).real for point, normal, _ in fits])
    stiffness = (normals.T * weights) @ normals + 0.02 * weights.max() * np.eye(2)
    return corner + complex(*np.linalg.solve(stiffness, normals.T @ (weights * offsets)))
