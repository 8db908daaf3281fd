"""The ray paths of many links."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from roomwave.results import channels
from roomwave.results.rays import padded, spans, starts
from roomwave.results.trajectory import Trajectory
from roomwave.units import NO_SIGNAL_DB, from_db, to_db

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from roomwave.scene.scene import Scene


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

    def frequency_response(self, offsets_hz: ArrayLike, *, all_ports: bool = False) -> np.ndarray:  # [link, offset]
        """The channel at these offsets from the carrier, with the carrier's phase.

        It is between the first port at each end, or with `all_ports` [link, rx port, tx port, offset].
        """
        return channels.frequency_response(self, offsets_hz, all_ports)

    def impulse_response(
        self, bandwidth_hz: float | str, *, first_sample: int = 0, samples: int | None = None, all_ports: bool = False
    ) -> np.ndarray:  # [link, sample]
        """The band-limited channel, with the carrier's phase. Sample n is at (first_sample + n) / bandwidth."""
        return channels.impulse_response(self, bandwidth_hz, first_sample, samples, all_ports)

    def power_delay_profile(self, bandwidth_hz: float | str, delays_ns: ArrayLike) -> np.ndarray:  # [link, delay]
        """The band-limited power at these delays, as the local mean: paths add without their phases."""
        return channels.power_delay_profile(self, bandwidth_hz, delays_ns)

    @cached_property
    def mean_delay_ns(self) -> np.ndarray:  # [link]
        """Weighted by power, as the statistics below are. Each is NaN for a link without paths."""
        return channels.mean_delay_ns(self)

    @cached_property
    def delay_spread_ns(self) -> np.ndarray:  # [link]
        """The root mean square about the mean delay."""
        return channels.delay_spread_ns(self)

    @cached_property
    def k_factor_db(self) -> np.ndarray:  # [link]
        """The strongest path's power over that of all others: infinite where it is alone."""
        return channels.k_factor_db(self)

    @cached_property
    def departure_spread_rad(self) -> np.ndarray:  # [link, 2]: zenith, azimuth
        return channels.angular_spread_rad(self, self.flat.departure_rad)

    @cached_property
    def arrival_spread_rad(self) -> np.ndarray:  # [link, 2]: zenith, azimuth
        return channels.angular_spread_rad(self, self.flat.arrival_rad)

    def doppler_hz(
        self, rx_velocity_m_per_s: ArrayLike = (0, 0, 0), tx_velocity_m_per_s: ArrayLike = (0, 0, 0)
    ) -> np.ndarray:
        """Each path's shift, positive where it gets shorter. A velocity is [3], or one for each receiver or source."""
        return padded(channels.doppler_hz(self, rx_velocity_m_per_s, tx_velocity_m_per_s), self.counts)

    def along(self, times_s: ArrayLike) -> Trajectory:
        """Take the links as the steps of one receiver that is at each position at these times."""
        return Trajectory(self, times_s)

    def to_sionna(
        self,
        rx_velocity_m_per_s: ArrayLike = (0, 0, 0),
        tx_velocity_m_per_s: ArrayLike = (0, 0, 0),
        times_s: ArrayLike = (0,),
    ) -> tuple[np.ndarray, np.ndarray]:
        """`a` [link, 1, rx port, tx, tx port, slot, time] and `tau` [link, 1, tx, slot], as Sionna PHY takes them.

        Each link is one item of a batch. `a` has the carrier's phase, and `tau` is the true delay in seconds.
        """
        return channels.sionna_cir(self, rx_velocity_m_per_s, tx_velocity_m_per_s, times_s)

    def save(self, path: str | Path) -> None:
        """Write everything as .npz, or one row for each path as .csv."""
        from roomwave.export.paths import save_paths

        save_paths(self, path)

    @staticmethod
    def load(path: str | Path) -> Paths:
        """Read what `save` wrote as .npz."""
        from roomwave.export.paths import load_paths

        return load_paths(path)

    def save_deepmimo(self, folder: str | Path) -> None:
        """Write a new DeepMIMO v4 scenario folder."""
        from roomwave.export.deepmimo import save_deepmimo

        save_deepmimo(self, folder)

    def plot(self, scene: Scene, link: int = 0, *, bandwidth_hz: float | str | None = None) -> Figure:
        """One link's rays over the plan, beside its power-delay profile."""
        from roomwave.export.path_figures import plot_link

        return plot_link(self, scene, link, bandwidth_hz)
