"""The settings of the network and of its training data, and their presets."""

from dataclasses import dataclass, replace

from roomwave.errors import unknown


@dataclass(frozen=True, kw_only=True)
class Config:
    width: int = 64
    layers: int = 2
    heads: int = 2
    feedforward: int = 128
    dropout: float = 0.0
    # With aims, the network chooses among straight on, the mirror direction and an aim, and proposes launches.
    # Without, it regresses every direction from positions alone, as in the paper.
    max_aims: int = 4096
    reciprocal: bool = True  # also learn each link backwards
    type_supervision: bool = True  # without it, the network learns only when to stop
    copies: int = 1  # Fibonacci copies of each true path
    sigma_rad: tuple[float, float] = (0.01, 0.01)  # their spread in zenith and azimuth
    alpha: float = 1.0  # the weight of the angles in the loss
    steps: int = 2000
    batch: int = 128
    learning_rate: float = 4e-3

    @property
    def guided(self) -> bool:
        return self.max_aims > 0


_PLAIN = Config(max_aims=0, reciprocal=False, copies=4)
PRESETS = {
    "guided": Config(),
    "plain": _PLAIN,  # the paper's method, at the size and the training length of `guided`
    "typed": replace(_PLAIN, copies=0),
    "vanilla": replace(_PLAIN, copies=0, type_supervision=False),
    # The size, batch and rate of the released code. It needs a GPU.
    "paper": replace(
        _PLAIN,
        width=128,
        layers=4,
        heads=1,
        feedforward=512,
        dropout=0.1,
        steps=150_000,
        batch=9000,
        learning_rate=1e-4,
    ),
}


def preset_named(name: str) -> Config:
    if name.lower() not in PRESETS:
        raise unknown("preset", name, PRESETS)
    return PRESETS[name.lower()]
