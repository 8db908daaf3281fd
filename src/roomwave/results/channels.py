"""From ray paths to channels: responses, Doppler shifts, and the statistics of a link."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from roomwave.errors import InputError
from roomwave.results.rays import padded, starts
from roomwave.units import SPEED_OF_LIGHT_M_PER_S, from_db, parse_hz

if TYPE_CHECKING:
    from roomwave.results.paths import Paths

MAX_VALUES = 500_000_000  # in one result: 4 GB
MIN_BANDWIDTH_HZ = 1e3
TAIL_SAMPLES = 8  # after the last path, for its pulse to die down
_VALUES_PER_BLOCK = 1 << 20

type Pulse = Callable[[np.ndarray], np.ndarray]  # delays in seconds, [paths, 1] -> [paths, width]


def unit_vectors(angles_rad: np.ndarray) -> np.ndarray:  # [..., 2]: zenith, azimuth -> [..., 3]
    zenith_rad, azimuth_rad = np.moveaxis(angles_rad.astype(float), -1, 0)
    level = np.sin(zenith_rad)
    return np.stack([level * np.cos(azimuth_rad), level * np.sin(azimuth_rad), np.cos(zenith_rad)], axis=-1)


def link_of_path(paths: Paths) -> np.ndarray:  # [paths]: an index into paths.counts.ravel()
    return np.repeat(np.arange(paths.counts.size), paths.counts.ravel())


def baseband(paths: Paths, all_ports: bool = True) -> np.ndarray:  # [paths, rx port, tx port]
    """The coefficients of `paths.flat`, with the carrier's phase: of all ports, or of the first at each end."""
    coefficients = paths.flat.coefficients if all_ports else paths.flat.coefficients[:, :1, :1]
    return coefficients * _phasors(-1e-9 * paths.frequency_hz * paths.flat.delay_ns)[:, None, None]


def frequency_response(paths: Paths, offsets_hz: ArrayLike, all_ports: bool = False) -> np.ndarray:
    offsets_hz = finite_array(offsets_hz, "offsets_hz", "a list of offsets from the carrier, in hertz")
    if offsets_hz.ndim > 1:
        raise InputError(f"offsets_hz has shape {offsets_hz.shape}. Give a list of offsets from the carrier.")
    if (widest_hz := np.abs(offsets_hz).max(initial=0)) > paths.frequency_hz / 2:
        raise InputError(
            f"offsets_hz reaches {widest_hz:g} Hz, over half of the carrier's {paths.frequency_hz:g} Hz. "
            "Give offsets from the carrier, not frequencies."
        )
    return _response(paths, lambda delay_s: _phasors(-delay_s * offsets_hz), offsets_hz.size, all_ports)


def impulse_response(
    paths: Paths, bandwidth_hz: float | str, first_sample: int = 0, samples: int | None = None, all_ports: bool = False
) -> np.ndarray:
    bandwidth_hz = checked_bandwidth_hz(bandwidth_hz, paths.frequency_hz)
    if not isinstance(first_sample, Integral):
        raise InputError(f"first_sample is {first_sample!r}. Give a whole number, such as 0 or -6.")
    if samples is None:
        last_sample = math.ceil(paths.flat.delay_ns.max(initial=0) * 1e-9 * bandwidth_hz) + TAIL_SAMPLES
        samples = max(1, last_sample + 1 - first_sample)
    if not isinstance(samples, Integral) or samples < 1:
        raise InputError(f"samples is {samples!r}. Give a whole number of 1 or more.")
    check_size(paths.counts.size * samples)
    numbers = first_sample + np.arange(samples)
    return _response(
        paths, lambda delay_s: np.sinc((numbers - delay_s * bandwidth_hz).astype(np.float32)), samples, all_ports
    )


def power_delay_profile(paths: Paths, bandwidth_hz: float | str, delays_ns: ArrayLike) -> np.ndarray:
    bandwidth_hz = checked_bandwidth_hz(bandwidth_hz, paths.frequency_hz)
    times_s = 1e-9 * finite_array(delays_ns, "delays_ns", "a list of delays in nanoseconds").ravel()
    power = from_db(paths.flat.gain_db)[:, None]
    return _summed(paths, power, lambda delay_s: np.sinc((times_s - delay_s) * bandwidth_hz) ** 2, times_s.size)[
        ..., 0, :
    ]


def doppler_hz(paths: Paths, rx_velocity_m_per_s: ArrayLike, tx_velocity_m_per_s: ArrayLike) -> np.ndarray:  # [paths]
    """The shift of each of `paths.flat`: positive where the path is getting shorter."""
    tx, rx = np.divmod(link_of_path(paths), len(paths.rx_m))
    closing_m_per_s = np.zeros(len(rx))
    for name, velocity, ends_m, end, angles_rad in (
        ("rx_velocity_m_per_s", rx_velocity_m_per_s, paths.rx_m, rx, paths.flat.arrival_rad),
        ("tx_velocity_m_per_s", tx_velocity_m_per_s, paths.tx_m.reshape(-1, 3), tx, paths.flat.departure_rad),
    ):
        velocity = finite_array(velocity, name, "(x, y, z) in metres per second")
        if velocity.shape not in ((3,), ends_m.shape):
            raise InputError(f"{name} has shape {velocity.shape}. Give (x, y, z), or one each: {ends_m.shape}.")
        closing_m_per_s += np.einsum("px,px->p", np.broadcast_to(velocity, ends_m.shape)[end], unit_vectors(angles_rad))
    return closing_m_per_s * paths.frequency_hz / SPEED_OF_LIGHT_M_PER_S


def sionna_cir(
    paths: Paths, rx_velocity_m_per_s: ArrayLike, tx_velocity_m_per_s: ArrayLike, times_s: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """`a` [link, 1, rx port, tx, tx port, slot, time] and `tau` [link, 1, tx, slot]."""
    times_s = finite_array(times_s, "times_s", "a list of times in seconds").ravel()
    counts = np.atleast_2d(paths.counts)
    check_size(counts.size * int(counts.max(initial=1)) * math.prod(paths.flat.coefficients.shape[1:]) * times_s.size)
    turning = _phasors(doppler_hz(paths, rx_velocity_m_per_s, tx_velocity_m_per_s)[:, None] * times_s)
    a = padded(baseband(paths)[..., None] * turning[:, None, None], counts)  # [tx, link, slot, rx port, tx port, time]
    tau_s = padded((paths.flat.delay_ns * 1e-9).astype(np.float32), counts)
    return np.ascontiguousarray(a.transpose(1, 3, 0, 4, 2, 5)[:, None]), tau_s.transpose(1, 0, 2)[:, None].copy()


def mean_delay_ns(paths: Paths) -> np.ndarray:
    return _power_mean(paths, paths.flat.delay_ns)


def delay_spread_ns(paths: Paths) -> np.ndarray:
    excess_ns = paths.flat.delay_ns - mean_delay_ns(paths).ravel()[link_of_path(paths)]
    return np.sqrt(_power_mean(paths, excess_ns**2))


def k_factor_db(paths: Paths) -> np.ndarray:
    strongest = np.zeros(len(paths.flat.gain_db), bool)
    strongest[starts(paths.counts.ravel())[paths.counts.ravel() > 0]] = True
    with np.errstate(divide="ignore"):
        return 10 * np.log10(_power_mean(paths, strongest) / _power_mean(paths, ~strongest))


def angular_spread_rad(paths: Paths, angles_rad: np.ndarray) -> np.ndarray:  # [paths, 2] -> [link, 2]
    """The circular spread of 3GPP TR 38.901, annex A, which does not depend on where angles wrap."""
    lengths = [
        np.hypot(_power_mean(paths, np.cos(angle_rad)), _power_mean(paths, np.sin(angle_rad)))
        for angle_rad in angles_rad.astype(float).T
    ]
    with np.errstate(divide="ignore"):
        return np.sqrt(np.abs(2 * np.log(np.stack(lengths, axis=-1))))


def checked_bandwidth_hz(bandwidth_hz: float | str, frequency_hz: float) -> float:
    value_hz = parse_hz(bandwidth_hz) if isinstance(bandwidth_hz, str) else float(bandwidth_hz)
    if not MIN_BANDWIDTH_HZ <= value_hz <= frequency_hz:
        raise InputError(
            f"A bandwidth of {value_hz:g} Hz is outside {MIN_BANDWIDTH_HZ:g} Hz to the carrier's {frequency_hz:g} Hz. "
            "A bare number is in hertz: write 80 MHz as 80e6 or as '80MHz'."
        )
    return value_hz


def finite_array(values: ArrayLike, name: str, wanted: str) -> np.ndarray:
    try:
        if np.isfinite(array := np.array(values, dtype=float, ndmin=1)).all():
            return array
    except TypeError, ValueError:
        pass
    raise InputError(f"{name} holds something other than finite numbers. Give {wanted}.")


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"The result would hold {values:.1e} values; the limit is {MAX_VALUES:.0e}. "
            "Take the links in parts, as in paths.links(slice(0, 1000))."
        )


def _phasors(turns: np.ndarray) -> np.ndarray:
    # Whole turns come off in float64. What is left needs only float32, whose sine is several times as fast.
    angle_rad = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    phasors = np.empty(turns.shape, np.complex64)
    phasors.real, phasors.imag = np.cos(angle_rad), np.sin(angle_rad)
    return phasors


def _power_mean(paths: Paths, values: np.ndarray) -> np.ndarray:
    """Each link's mean of one value a path, weighted by power. NaN for a link without paths."""
    power, link, size = from_db(paths.flat.gain_db.astype(float)), link_of_path(paths), paths.counts.size
    with np.errstate(invalid="ignore"):
        return (np.bincount(link, power * values, size) / np.bincount(link, power, size)).reshape(paths.counts.shape)


def _response(paths: Paths, pulse: Pulse, width: int, all_ports: bool) -> np.ndarray:
    ports = paths.flat.coefficients.shape[1:] if all_ports else ()
    coefficients = baseband(paths, all_ports)
    sums = _summed(paths, coefficients.reshape(len(coefficients), math.prod(ports)), pulse, width)
    return sums.reshape(*paths.counts.shape, *ports, width)


def _summed(paths: Paths, weights: np.ndarray, pulse: Pulse, width: int) -> np.ndarray:
    """Each link's sum of weight x pulse(delay): [paths, ports] -> [link, ports, width]."""
    ports, counts = weights.shape[1], paths.counts.ravel()
    check_size(counts.size * ports * width)
    sums = np.zeros((counts.size, ports, width), weights.dtype)
    edges = np.append(0, np.cumsum(counts))
    step = max(1, _VALUES_PER_BLOCK // max(1, int(counts.max(initial=0)) * max(width, ports)))
    for first in range(0, counts.size, step):
        links = slice(first, first + step)
        block = slice(edges[first], edges[min(first + step, counts.size)])
        pulses = padded(pulse(1e-9 * paths.flat.delay_ns[block, None]), counts[links])
        sums[links] = padded(weights[block], counts[links]).swapaxes(1, 2) @ pulses
    return sums.reshape(*paths.counts.shape, ports, width)
