"""From paths to taps: WiSER's consolidation (its equations 29 to 33), and the limits of a measurement."""

import numpy as np
from numpy.typing import ArrayLike

from roomwave.physics.mirrors import scrambled_each
from roomwave.results.paths import Paths
from roomwave.results.rays import padded, spans, starts
from roomwave.results.taps import Taps
from roomwave.units import NO_SIGNAL_DB, from_db

VOXEL_M = 0.1
# Walls often lie exactly between two voxels, where rounding would choose one at random.
_NUDGE_M = 1e-4


def consolidate(paths: Paths, voxel_m: float = VOXEL_M, origin_m: ArrayLike = (0, 0, 0)) -> Taps:
    """Merge a link's paths that have the same interactions in the same voxels. Their powers add."""
    flat, counts = paths.flat, paths.counts
    links = np.repeat(np.arange(counts.size), counts.ravel())
    sources_m = np.atleast_2d(paths.tx_m) - origin_m + _NUDGE_M
    points_m = flat.offsets_m + sources_m[np.repeat(links // max(counts.shape[-1], 1), flat.depth)]
    # A path's key is a 64-bit hash of each vertex's place in the path, interaction and voxel.
    hashes = spans(np.zeros(len(links), np.int64), flat.depth).astype(np.uint64)
    for column in (flat.interactions, *np.floor(points_m / voxel_m).astype(np.int64).T):
        hashes = scrambled_each(hashes * np.uint64(0x9E3779B97F4A7C15) + column.astype(np.uint64))
    sums, first = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)]), starts(flat.depth)
    keys = sums[first + flat.depth] - sums[first]
    order = np.lexsort((keys, links))
    opens = (np.diff(links[order], prepend=-1) != 0) | (keys[order] != np.roll(keys[order], 1))
    groups, power = np.cumsum(opens) - 1, from_db(flat.gain_db[order].astype(float))
    tap_power = np.bincount(groups, power)
    delay_ns = np.bincount(groups, power * flat.delay_ns[order]) / tap_power
    return _strongest_first(links[order][opens], delay_ns, 10 * np.log10(tap_power), counts.shape)


def limited(
    taps: Taps, max_taps: int | None = None, within_db: float | None = None, within_ns: float | None = None
) -> Taps:
    """Keep the taps within `within_db` of a link's strongest and `within_ns` of its first, then the strongest few."""
    kept = taps.valid.copy()
    if within_db is not None:
        kept &= taps.gain_db >= taps.gain_db.max(-1, keepdims=True, where=taps.valid, initial=-np.inf) - within_db
    if within_ns is not None:
        kept &= taps.delay_ns <= taps.delay_ns.min(-1, keepdims=True, where=taps.valid, initial=np.inf) + within_ns
    links = np.flatnonzero(kept) // max(kept.shape[-1], 1)
    taps = _strongest_first(links, taps.delay_ns[kept], taps.gain_db[kept], kept.shape[:-1])
    return Taps(*(np.ascontiguousarray(part[..., :max_taps]) for part in (taps.delay_ns, taps.gain_db, taps.valid)))


def joined(parts: list[Taps], shape: tuple[int, ...]) -> Taps:
    """The links of each part in turn, arranged in `shape`."""
    counts = np.concatenate([np.empty(0, int), *(part.valid.sum(axis=-1) for part in parts)]).reshape(shape)
    delay_ns = np.concatenate([np.empty(0), *(part.delay_ns[part.valid] for part in parts)])
    gain_db = np.concatenate([np.empty(0, np.float32), *(part.gain_db[part.valid] for part in parts)])
    return _padded(delay_ns, gain_db, counts)


def _strongest_first(links: np.ndarray, delay_ns: np.ndarray, gain_db: np.ndarray, shape: tuple[int, ...]) -> Taps:
    order = np.lexsort((delay_ns, -gain_db, links))
    return _padded(delay_ns[order], gain_db[order], np.bincount(links, minlength=np.prod(shape)).reshape(shape))


def _padded(delay_ns: np.ndarray, gain_db: np.ndarray, counts: np.ndarray) -> Taps:
    return Taps(
        padded(delay_ns.astype(float), counts),
        padded(gain_db.astype(np.float32), counts, NO_SIGNAL_DB),
        padded(np.ones(len(delay_ns), bool), counts),
    )
