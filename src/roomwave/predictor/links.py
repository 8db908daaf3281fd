"""A Predictor's views of single links: paths and taps."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from roomwave.engines import VIEWS
from roomwave.engines.links import PathLimits, check_count, check_positive
from roomwave.errors import InputError, unknown
from roomwave.physics import taps as tap_rules
from roomwave.physics.antennas import link_coefficients
from roomwave.physics.mounting import off_surfaces
from roomwave.predictor.base import PredictorBase, checked_points_m
from roomwave.results.paths import PathList, Paths
from roomwave.results.rays import Rays, starts
from roomwave.results.taps import Taps
from roomwave.units import SPEED_OF_LIGHT_M_PER_S

MIN_LINK_M = 0.01
MAX_LINK_M = 100e3
MAX_LINKS = 10_000_000

type Progress = Callable[[int, int], None]  # links done, links in all


class LinkViews(PredictorBase):
    def paths(
        self,
        tx_m: ArrayLike,  # [3], or [tx, 3]
        rx_m: ArrayLike,  # [links, 3], or [3] for one link
        max_reflections: int = 3,
        max_depth: int | None = None,
        max_paths: int | None = None,
        *,
        progress: Progress | None = None,
        **engine_options: Any,
    ) -> Paths:
        """The ray paths from each transmitter to each receiver, the strongest first.

        A path may cross any number of walls. `max_depth` caps reflections and crossings together, as Sionna's does,
        and `max_paths` keeps only each link's strongest.
        """
        limits = PathLimits(max_reflections=max_reflections, max_depth=max_depth, max_paths=max_paths)
        sources_m, ends_m = self._link_ends_m(tx_m, rx_m)
        nothing = self._through_antennas(Rays.none(), np.zeros(3), ends_m[:0], 0, None)
        # Growing buffers never hold the result twice, as joining a list of batches would.
        buffers = [bytearray() for _ in range(1 + len(PathList._fields))]
        for batch in self._batches(sources_m, ends_m, limits, progress, engine_options):
            for buffer, part in zip(buffers, (batch.counts, *batch.flat), strict=True):
                buffer += np.ascontiguousarray(part).reshape(-1).view(np.uint8).data
        counts, *flat = (
            np.frombuffer(buffer, part.dtype).reshape(-1, *part.shape[1:])
            for buffer, part in zip(buffers, (nothing.counts, *nothing.flat), strict=True)
        )
        shape = (*sources_m.shape[:-1], len(ends_m))
        return Paths(sources_m, ends_m, self.frequency_hz, counts.reshape(shape), PathList(*flat))

    def taps(
        self,
        tx_m: ArrayLike,
        rx_m: ArrayLike,
        max_reflections: int = 3,
        max_depth: int | None = None,
        *,
        voxel_m: float = tap_rules.VOXEL_M,
        origin_m: ArrayLike | None = None,  # of the voxels; the scene's lowest corner by default
        max_taps: int | None = None,
        within_db: float | None = None,
        within_ns: float | None = None,
        progress: Progress | None = None,
        **engine_options: Any,
    ) -> Taps:
        """Each link's multipath taps: its paths, merged where they pass through the same voxels.

        Their power is that of the paths, unless a limit leaves some out: `within_db` of the strongest tap,
        `within_ns` of the first, or the strongest `max_taps`.
        """
        limits = PathLimits(max_reflections=max_reflections, max_depth=max_depth)
        for name, value in (("voxel_m", voxel_m), ("within_db", within_db), ("within_ns", within_ns)):
            if value is not None:
                check_positive(name, value)
        if max_taps is not None:
            check_count("max_taps", max_taps, 1, 10**9)
        corner_m = self.scene.bounds_m[0] if origin_m is None else checked_points_m(origin_m, "origin_m")[0]
        sources_m, ends_m = self._link_ends_m(tx_m, rx_m)
        if "taps" in VIEWS[self.engine]:
            parts = self._predicted_taps(sources_m, ends_m, progress, engine_options)
        else:
            batches = self._batches(sources_m, ends_m, limits, progress, engine_options)
            parts = (tap_rules.consolidate(batch, voxel_m, corner_m) for batch in batches)
        kept = [tap_rules.limited(part, max_taps, within_db, within_ns) for part in parts]
        return tap_rules.joined(kept, (*sources_m.shape[:-1], len(ends_m)))

    def _link_ends_m(self, tx_m: ArrayLike, rx_m: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Checked positions, moved off any surface. The transmitters keep their shape: [3] or [tx, 3]."""
        sources_m, given_m = self._transmitters_m(tx_m), checked_points_m(rx_m, "rx_m")
        if (count := len(sources_m) * len(given_m)) > MAX_LINKS:
            raise InputError(
                f"That is {count:,} links, over the limit of {MAX_LINKS:,}. Split them over several calls."
            )
        for source_m in sources_m[:1]:
            if (far := np.abs(given_m - source_m).max(axis=1) > MAX_LINK_M).any():
                raise InputError(
                    f"The receiver at {tuple(given_m[far][0].tolist())} is over {MAX_LINK_M / 1e3:g} km from the "
                    "transmitter. Give its position in metres, in the building's own coordinates."
                )
        ends_m = off_surfaces(self.scene, given_m) if len(self.scene) else given_m
        for source_m in sources_m:
            if (near := np.linalg.norm(ends_m - source_m, axis=1) < MIN_LINK_M).any():
                raise InputError(
                    f"The receiver at {tuple(given_m[near][0].tolist())} is on top of a transmitter. "
                    f"Keep them {MIN_LINK_M * 100:g} cm apart or more, or leave that receiver out."
                )
        return sources_m[0] if np.ndim(tx_m) == 1 else sources_m, ends_m

    def _batches(
        self, tx_m: np.ndarray, rx_m: np.ndarray, limits: PathLimits, progress: Progress | None, options: dict[str, Any]
    ) -> Iterator[Paths]:
        """Consecutive links of one transmitter at a time."""
        trace, sources_m = self._engine_call("paths", "rays", options), np.atleast_2d(tx_m)
        for index, source_m in enumerate(sources_m if len(rx_m) else ()):
            first = 0
            for last, rays in trace(source_m, rx_m, limits, **options):
                yield self._through_antennas(rays, source_m, rx_m[first:last], first, limits.max_paths)
                first = last
                if progress:
                    progress(index * len(rx_m) + last, len(sources_m) * len(rx_m))

    def _predicted_taps(
        self, tx_m: np.ndarray, rx_m: np.ndarray, progress: Progress | None, options: dict[str, Any]
    ) -> Iterator[Taps]:
        predict, sources_m = self._engine_call("taps", "taps", options), np.atleast_2d(tx_m)
        for index, source_m in enumerate(sources_m if len(rx_m) else ()):
            yield predict(source_m, rx_m, **options)
            if progress:
                progress((index + 1) * len(rx_m), len(sources_m) * len(rx_m))

    def _engine_call(self, view: str, method: str, options: dict[str, Any]) -> Callable[..., Any]:
        call = getattr(self._view(view), method)
        if options:
            own = [name for name, it in inspect.signature(call).parameters.items() if it.kind is it.KEYWORD_ONLY]
            common = [name for name in inspect.signature(self.paths).parameters if name.startswith("max_")]
            for name in sorted(options.keys() - own):
                raise unknown(f"option of the {self.engine} engine", name, [*common, *own])
        return call

    def _through_antennas(
        self, rays: Rays, tx_m: np.ndarray, rx_m: np.ndarray, first_link: int, max_paths: int | None
    ) -> Paths:
        wavelength_m = SPEED_OF_LIGHT_M_PER_S / self.frequency_hz
        antennas = self.setup.tx_antenna, self.setup.rx_antenna
        coefficients, power = link_coefficients(*antennas, rays.departure, rays.arrival, rays.transfer, wavelength_m)
        # A path in an antenna's null is still a path.
        gain_db = (10 * np.log10(np.maximum(power, 1e-99, dtype=float))).astype(np.float32)
        links = rays.link - first_link
        # One key sorts several times faster than two.
        counts, order = np.bincount(links, minlength=len(rx_m)), np.argsort(links * 2048.0 - gain_db, kind="stable")
        if max_paths is not None:
            order = order[np.arange(len(order)) - np.repeat(starts(counts), counts) < max_paths]
            counts = np.minimum(counts, max_paths)
        vertices = rays.vertices(order)
        flat = PathList(
            rays.length_m[order].astype(float) * (1e9 / SPEED_OF_LIGHT_M_PER_S),
            gain_db[order],
            coefficients.take(order, 0),
            _angles_rad(rays.departure).take(order, 0),
            _angles_rad(rays.arrival).take(order, 0),
            rays.identity[order].astype(np.uint64),
            rays.depth[order].astype(np.uint16),
            rays.interactions[vertices].astype(np.int8),
            (rays.points_m - tx_m).astype(np.float32).take(vertices, axis=0),
        )
        return Paths(tx_m, rx_m, self.frequency_hz, counts, flat)


def _angles_rad(directions: np.ndarray) -> np.ndarray:  # [paths, 2]: zenith, azimuth
    x, y, z = directions.T.astype(np.float32, order="C")
    return np.column_stack([np.arctan2(np.sqrt(x * x + y * y), z), np.arctan2(y, x)])
