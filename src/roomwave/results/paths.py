"""The ray paths of many links."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from roomwave.results.rays import padded, spans, starts
from roomwave.units import NO_SIGNAL_DB, from_db, to_db


class PathList(NamedTuple):
    """Paths without padding: link after link, the strongest first. Their vertices lie end to end."""

    delay_ns: np.ndarray  # [paths], float64
    gain_db: np.ndarray  # [paths], float32
    coefficients: np.ndarray  # [paths, rx port, tx port], complex64
    departure_rad: np.ndarray  # [paths, 2], float32
    arrival_rad: np.ndarray  # [paths, 2], float32
    identity: np.ndarray  # [paths], uint64
    depth: np.ndarray  # [paths], uint16
    interactions: np.ndarray  # [vertices], int8
    # From the path's transmitter, so that float32 serves in a building that sits kilometres from its origin.
    offsets_m: np.ndarray  # [vertices, 3], float32


@dataclass(frozen=True, eq=False, repr=False)
class Paths:
    """Each array is [link, slot], or [tx, link, slot] for a list of transmitters, with the strongest path first.

    An empty slot holds zeros, and a gain of -200 dB. An array is padded when it is first read, so a large result
    costs little until then, and `paths[1000:2000]` reads a part of it.
    """

    tx_m: np.ndarray  # [3], or [tx, 3]
    rx_m: np.ndarray  # [link, 3]
    frequency_hz: float
    counts: np.ndarray  # [link], or [tx, link]: how many paths each has
    flat: PathList

    @cached_property
    def valid(self) -> np.ndarray:
        return padded(np.ones(len(self.flat.depth), bool), self.counts)

    @cached_property
    def delay_ns(self) -> np.ndarray:
        return padded(self.flat.delay_ns, self.counts)

    @cached_property
    def gain_db(self) -> np.ndarray:
        """With the antennas' gains. The default receiver sums both polarisations."""
        return padded(self.flat.gain_db, self.counts, NO_SIGNAL_DB)

    @cached_property
    def coefficients(self) -> np.ndarray:  # [link, slot, rx port, tx port]
        """Complex, without the carrier phase. The default receiver has two ports: vertical, then horizontal."""
        return padded(self.flat.coefficients, self.counts)

    @cached_property
    def coefficient(self) -> np.ndarray:
        """`coefficients` between the first port at each end."""
        return padded(self.flat.coefficients[:, 0, 0], self.counts)

    @cached_property
    def departure_rad(self) -> np.ndarray:  # [link, slot, 2]: zenith, azimuth
        return padded(self.flat.departure_rad, self.counts)

    @cached_property
    def arrival_rad(self) -> np.ndarray:  # [link, slot, 2]
        """The zenith and azimuth in which the receiver sees the path."""
        return padded(self.flat.arrival_rad, self.counts)

    @cached_property
    def identity(self) -> np.ndarray:
        """A number that a path keeps while either end moves. The direct path's is 0."""
        return padded(self.flat.identity, self.counts)

    @cached_property
    def depth(self) -> np.ndarray:
        """How many interactions each path has."""
        return padded(self.flat.depth, self.counts)

    @cached_property
    def interactions(self) -> np.ndarray:  # [link, slot, vertex]
        """The values of `Interaction`, from the transmitter on."""
        return padded(self.flat.interactions, self.depth)

    @cached_property
    def points_m(self) -> np.ndarray:  # [link, slot, vertex, 3]
        """Where each interaction happens."""
        points_m = padded(self.flat.offsets_m, self.depth).astype(float)
        return np.add(
            points_m, self.tx_m[..., None, None, None, :], out=points_m, where=self.interactions[..., None] > 0
        )

    @cached_property
    def line_of_sight(self) -> np.ndarray:  # [link]
        """Whether nothing stands between a link's two ends."""
        return self._summed(self.flat.depth == 0) > 0

    @cached_property
    def total_gain_db(self) -> np.ndarray:  # [link]
        """The summed power of each link's paths."""
        return to_db(self._summed(from_db(self.flat.gain_db.astype(float))))

    def _summed(self, values: np.ndarray) -> np.ndarray:
        links = np.repeat(np.arange(self.counts.size), self.counts.ravel())
        return np.bincount(links, values, self.counts.size).reshape(self.counts.shape)

    @cached_property
    def _starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each link's paths begin, and each path's vertices."""
        return starts(self.counts.ravel()).reshape(self.counts.shape), starts(self.flat.depth)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: Any) -> Self:
        """Some transmitters of several, or some links of one transmitter. One link stays a list of one."""
        if self.counts.ndim == 2:
            return self._part(index, self.tx_m[index], self.rx_m)
        return self.links(index)

    def links(self, index: Any) -> Self:
        """Some receivers, with every transmitter."""
        chosen = np.atleast_1d(np.arange(len(self.rx_m))[index])
        return self._part((..., chosen), self.tx_m, self.rx_m[chosen])

    def _part(self, index: Any, tx_m: np.ndarray, rx_m: np.ndarray) -> Self:
        first_path, first_vertex = self._starts
        counts = self.counts[index]
        paths = spans(first_path[index].ravel(), counts.ravel())
        vertices = spans(first_vertex[paths], self.flat.depth[paths])
        flat = PathList(*(part[paths] for part in self.flat[:-2]), *(part[vertices] for part in self.flat[-2:]))
        return type(self)(tx_m, rx_m, self.frequency_hz, counts, flat)

    def __repr__(self) -> str:
        links = " x ".join(map(str, self.counts.shape))
        return f"<Paths: {len(self.flat.depth)} on {links} links at {self.frequency_hz / 1e9:g} GHz>"

    def frequency_response(self, offsets_hz: ArrayLike, **options: Any) -> np.ndarray:  # [link, offset]
        """The channel at these offsets from the carrier, with the carrier's phase."""
        from roomwave.results.channels import frequency_response

        return frequency_response(self, offsets_hz, **options)

    def impulse_response(self, bandwidth_hz: float, **options: Any) -> np.ndarray:  # [link, sample]
        """The band-limited channel, sampled every 1 / bandwidth, with the carrier's phase."""
        from roomwave.results.channels import impulse_response

        return impulse_response(self, bandwidth_hz, **options)

    def save(self, path: str | Path) -> None:
        from roomwave.export.paths import save_paths

        save_paths(self, path)
