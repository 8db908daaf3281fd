"""Generated rays as paths, just where they are."""

import numpy as np

from roomwave.engines.hybrid.paths import Engine
from roomwave.engines.links import PathLimits
from roomwave.models.sandwich.episodes import RECEIVER_REACH_M, Episodes
from roomwave.models.sandwich.links import unit
from roomwave.physics.images import Courses
from roomwave.physics.mirrors import sequence_keys
from roomwave.physics.transfer import with_fields
from roomwave.results.rays import Interaction, Rays, first_of_each


def as_generated(exact: Engine, episodes: Episodes, link: np.ndarray, limits: PathLimits) -> Rays:
    """The rays that arrive, with the fields of the faces that they meet. Of those off the same planes, the nearest."""
    kinds, geometry = episodes.kinds[:, 1:-1], exact.geometry
    used, reflects = kinds != Interaction.NONE, kinds == Interaction.REFLECTION
    wanted = (episodes.last_miss_m < RECEIVER_REACH_M) & (reflects.sum(axis=1) <= limits.max_reflections)
    wanted &= used.sum(axis=1) <= (episodes.depth if limits.max_depth is None else limits.max_depth)
    # A diffracted field exists only on Keller's cone, so such a path has to be snapped.
    wanted &= ~(used & ((episodes.faces[:, 1:-1] < 0) | (kinds == Interaction.DIFFRACTION))).any(axis=1)

    in_geometry = np.zeros(len(exact.setup.scene), np.int64)
    in_geometry[geometry.faces] = np.arange(len(geometry.faces))
    faces = in_geometry[episodes.faces[:, 1:-1]]
    planes = np.where(reflects, exact.mirrors.of_face[faces], -1).astype(np.int32)
    keys = sequence_keys(
        exact.mirrors, np.take_along_axis(planes, np.argsort(~reflects, axis=1, kind="stable"), axis=1)
    )
    rays = np.flatnonzero(wanted)[np.argsort(episodes.last_miss_m[wanted], kind="stable")]
    rays = rays[first_of_each(link[rays], keys[rays])]

    used, points_m, rx_m = used[rays], episodes.points_m[rays], episodes.rx_m[rays, None]
    nodes_m = np.concatenate([points_m[:, :1], np.where(used[..., None], points_m[:, 1:-1], rx_m), rx_m], axis=1)
    spans_m, depth = np.diff(nodes_m, axis=1), used.sum(axis=1)
    length_m, departure = np.linalg.norm(spans_m, axis=2).sum(axis=1), unit(spans_m[:, 0])
    vertices = kinds[rays][used], points_m[:, 1:-1][used] - geometry.origin_m, faces[rays][used]
    found = with_fields(
        exact.world, exact.mirrors, Courses(link[rays], rays, length_m, departure, depth, *vertices), keys
    )
    return found._replace(
        arrival=-unit(spans_m[np.arange(len(rays)), depth]),
        transfer=found.transfer * (exact.world.wavelength_m / (4 * np.pi * length_m))[:, None, None],
    )
