"""What a training run is made of, and the paper's training schemes (Table VI)."""

from dataclasses import dataclass
from typing import NamedTuple

from roomwave.errors import InputError, unknown
from roomwave.training.loop import Phase, Schedule

SCHEMES = ("alternating", "joint", "maps", "taps")
MAPS, TAPS, JOINT = "maps", "taps", "joint"
_FROZEN = {MAPS: ("tap_decoder",), TAPS: ("map_decoder",), JOINT: ()}
_WARM_START_SHARE, _JOINT_SHARE, _PHASE_STEPS = 0.2, 0.01, {MAPS: 10, TAPS: 20}


class Sizes(NamedTuple):
    """Of one step in one process."""

    rooms: int
    transmitters: int  # in each room, each with one map or tile
    links: int  # of each transmitter
    learning_rate: float
    muon: bool


SIZES = {
    "paper": Sizes(rooms=1, transmitters=1, links=250, learning_rate=1e-4, muon=False),
    "compact": Sizes(rooms=4, transmitters=3, links=28, learning_rate=4e-3, muon=True),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    preset: str | None = None  # compact, or that of the weights to start from
    without: str | None = None  # one of `models.wiser.config.ABLATIONS`
    scheme: str = "alternating"
    steps: int = 12_000
    learning_rate: float | None = None  # the preset's; a quarter of it from trained weights
    seed: int = 0

    def __post_init__(self) -> None:
        if self.scheme not in SCHEMES:
            raise unknown("scheme", self.scheme, SCHEMES)
        if not 1 <= self.steps <= 10_000_000:
            raise InputError(f"steps is {self.steps}. Give a number from 1 to 10,000,000.")
        if self.learning_rate is not None and not 0 < self.learning_rate < 1:
            raise InputError(f"The learning rate is {self.learning_rate:g}. Give a number above 0 and under 1.")
        if self.seed < 0:
            raise InputError(f"seed is {self.seed}. Give 0 or more.")

    def schedule(self, sizes: Sizes, warm: bool) -> Schedule:
        """Weights that are `warm` skip the single-task warm starts."""
        rate = self.learning_rate or sizes.learning_rate / (4 if warm else 1)
        phases = tuple(Phase(name, steps, _FROZEN[name]) for name, steps in self._phases(warm) if steps)
        return Schedule(phases=phases, learning_rate=rate, muon=sizes.muon, seed=self.seed)

    def _phases(self, warm: bool) -> list[tuple[str, int]]:
        if self.scheme != "alternating":
            return [(self.scheme, self.steps)]
        start = 0 if warm else int(_WARM_START_SHARE * self.steps)
        phases = [(MAPS, start // 3), (TAPS, start - start // 3), (JOINT, max(1, int(_JOINT_SHARE * self.steps)))]
        left = self.steps - sum(steps for _, steps in phases)
        # A short run has short phases, so that both decoders have their turns.
        scale = min(1, left / sum(_PHASE_STEPS.values()) / 2)
        while left:
            for name, usual in _PHASE_STEPS.items():
                phases.append((name, steps := min(max(1, round(usual * scale)), left)))
                left -= steps
        return phases
