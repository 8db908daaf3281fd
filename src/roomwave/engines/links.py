"""What an engine must offer to give paths or taps."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Protocol

import numpy as np

from roomwave.engines import Setup
from roomwave.errors import InputError
from roomwave.results.rays import Rays
from roomwave.results.taps import Taps

MAX_REFLECTIONS = 10
MAX_DEPTH = 64


def check_count(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} is {value!r}. Give a whole number from {low} to {high}.")


def check_positive(name: str, value: object) -> None:
    if not isinstance(value, Real) or not float(value) > 0:
        raise InputError(f"{name} is {value!r}. Give a number above 0.")


@dataclass(frozen=True, kw_only=True)
class PathLimits:
    """Which paths a caller wants. The Predictor applies `max_paths` itself, after the antennas."""

    max_reflections: int = 3
    max_depth: int | None = None  # reflections, crossings and diffraction together; None for any number of crossings
    max_paths: int | None = None

    def __post_init__(self) -> None:
        check_count("max_reflections", self.max_reflections, 0, MAX_REFLECTIONS)
        if self.max_depth is not None:
            check_count("max_depth", self.max_depth, 0, MAX_DEPTH)
        if self.max_paths is not None:
            check_count("max_paths", self.max_paths, 1, 10**9)


class PathEngine(Protocol):
    def __init__(self, setup: Setup) -> None: ...

    def rays(self, tx_m: np.ndarray, rx_m: np.ndarray, limits: PathLimits) -> Iterator[tuple[int, Rays]]:
        """Yield (links done so far, their new rays) for one batch of consecutive receivers after another.

        `tx_m` is [3] and `rx_m` [links, 3], with one link at least; `Rays.link` indexes the whole of `rx_m`.
        An engine's own options are further keyword-only arguments, which `Predictor.paths` and `taps` pass on.
        """
        ...


class TapEngine(Protocol):
    def __init__(self, setup: Setup) -> None: ...

    def taps(self, tx_m: np.ndarray, rx_m: np.ndarray) -> Taps:  # [3], [links, 3] -> [link, slot], in any order
        ...
