"""Noticing a survey whose coordinates are not the building's."""

from collections.abc import Iterator, Sequence

import numpy as np

from roomwave.errors import InputError
from roomwave.planning.fitting import Source
from roomwave.planning.floors import extent
from roomwave.scene.scene import Scene

_MOST_OUTSIDE = 0.1
_LEAST_PLACES, _MOST_READINGS = 10, 500
_UNITS = {"feet": 0.3048, "inches": 0.0254, "centimetres": 0.01, "millimetres": 0.001}


def in_frame(scene: Scene, sources: Sequence[Source]) -> list[Source]:
    """The sources without their few stray points. A survey that as a whole does not fit the building is refused."""
    if not len(scene):
        return list(sources)
    points_m = np.vstack([source.points_m for source in sources])
    both = (
        f"The survey spans {extent(points_m)} at z {points_m[:, 2].min():.1f} to {points_m[:, 2].max():.1f}; "
        f"the building spans {extent(scene.bounds_m)} at z {scene.bounds_m[0, 2]:.1f} to {scene.bounds_m[1, 2]:.1f}."
    )
    way_out = "Give the survey in the building's own coordinates, or name its unit."
    if (outside := 1 - _within(scene, points_m).mean()) > _MOST_OUTSIDE:
        raise InputError(f"{both} {outside:.0%} of its readings lie outside. {way_out}")
    kept = [(source, _within(scene, source.points_m)) for source in sources]
    sources = [s._replace(points_m=s.points_m[own], rss_dbm=s.rss_dbm[own]) for s, own in kept if own.any()]

    # A mirrored or shrunken survey can lie inside, but its levels then do not fall with distance.
    own = _agreement(sources, np.eye(2), np.zeros(2))
    if (places := len(np.unique(points_m, axis=0))) >= _LEAST_PLACES and own < 0.6:
        for words, turn, shift_m in _other_frames(scene, points_m):
            other = _agreement(sources, turn, shift_m)
            clear = np.arctanh(other) - np.arctanh(own) > max(0.4, 4 / np.sqrt(places))
            if clear and other > 0.55 and _within(scene, _moved(points_m, turn, shift_m)).mean() > 1 - _MOST_OUTSIDE:
                raise InputError(f"{both} Its levels fit the access points far better {words}. {way_out}")
    return list(sources)


def _within(scene: Scene, points_m: np.ndarray) -> np.ndarray:
    low_m, high_m = scene.bounds_m
    margin_m = np.maximum(0.1 * (high_m - low_m), (2.0, 2.0, 0.5))
    if (high_m - low_m).min() < 1:  # a lone wall or a ground plane bounds nothing
        margin_m = np.full(3, 100.0)
    return ((points_m > low_m - margin_m) & (points_m < high_m + margin_m)).all(axis=1)


def _other_frames(scene: Scene, points_m: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    (low_m, high_m), still = scene.bounds_m[:, :2], np.zeros(2)
    yield "with y counted from the top", np.diag([1, -1]), (low_m + high_m) * (0, 1)
    yield "with x counted from the right", np.diag([-1, 1]), (low_m + high_m) * (1, 0)
    yield "with x and y exchanged", np.eye(2)[::-1], still
    for name, unit_m in _UNITS.items():
        yield f"if its numbers are {name}", unit_m * np.eye(2), still
        yield f"when {1 / unit_m:.4g} times as large", np.eye(2) / unit_m, still
    stretch = (high_m - low_m) / np.ptp(points_m[:, :2], axis=0).clip(1e-9)
    if stretch.min() > 10:
        yield "when stretched over the building", np.diag(stretch), low_m - stretch * points_m[:, :2].min(axis=0)


def _moved(points_m: np.ndarray, turn: np.ndarray, shift_m: np.ndarray) -> np.ndarray:
    return np.column_stack([points_m[:, :2] @ turn + shift_m, points_m[:, 2]])


def _agreement(sources: Sequence[Source], turn: np.ndarray, shift_m: np.ndarray) -> float:
    """The correlation of level with nearness, each about its transmitter's own mean."""
    pairs = []
    for source in sources:
        some = slice(None, None, len(source.rss_dbm) // _MOST_READINGS + 1)
        distances_m = np.linalg.norm(_moved(source.points_m[some], turn, shift_m) - source.position_m, axis=1)
        pair = np.array([source.rss_dbm[some], -np.log(distances_m + 0.5)])
        pairs.append(pair - pair.mean(axis=1, keepdims=True))
    levels, nearness = np.hstack(pairs)
    return float(0.999 * levels @ nearness / max(np.linalg.norm(levels) * np.linalg.norm(nearness), 1e-12))
