"""The network's dimensions, its presets, and the paper's ablations."""

from dataclasses import dataclass, replace
from typing import Any, Self

from roomwave.errors import unknown

MAP_CELLS = 36  # along each side of a map


@dataclass(frozen=True, kw_only=True)
class WiserConfig:
    """The defaults are the paper's Appendix A."""

    voxel_m: float = 0.1
    width: int = 512
    heads: int = 8
    ffn_width: int = 2048
    position_bands: int = 8
    # The scene encoder. Each stage ends by doubling the voxels' size.
    merged_voxels: int = 1  # along each side of one of the first tokens
    stage_blocks: tuple[int, ...] = (3, 3, 3)
    scene_window: int = 8  # in tokens along each side
    tx_code_width: int = 128
    tx_blocks: int = 3
    # The map decoder.
    query_bands: int = 6
    corridor_tokens: int = 192  # 0 turns the gather off
    cross_blocks: int = 4
    plane_blocks: int = 2
    plane_window: int = MAP_CELLS  # in cells along each side
    conv_width: int = 256
    conv_blocks: tuple[int, ...] = (4, 4, 4, 3)  # the stem, full size, half size, after the fusion
    conv_groups: int = 32  # of GroupNorm; 0 normalises each cell alone, so that tiles of a map can be trained on
    # The tap decoder. Delays count from the straight line's.
    tap_slots: int = 8
    tap_layers: int = 6
    tap_self_attention: bool = True
    tap_cross_attention: bool = True
    delay_range_ns: tuple[float, ...] = (0.0, 15.0)
    gain_range_db: tuple[float, ...] = (-115.0, -7.5)
    # Ours: materials in the voxels, features relative to the link and the room, outputs relative to free space.
    relative: bool = False

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
        return cls(**values)


PRESETS = {
    "paper": WiserConfig(),
    "compact": WiserConfig(
        width=64,
        heads=2,
        ffn_width=128,
        position_bands=3,
        merged_voxels=4,
        stage_blocks=(0, 1),
        tx_code_width=32,
        tx_blocks=1,
        query_bands=1,
        corridor_tokens=4,
        cross_blocks=1,
        plane_blocks=1,
        plane_window=6,
        conv_width=16,
        conv_blocks=(0, 1, 0, 0),
        conv_groups=0,
        tap_layers=2,
        relative=True,
    ),
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "map-self-attention": {"plane_blocks": 0},
    "corridor": {"corridor_tokens": 0},
    "tap-cross-attention": {"tap_cross_attention": False},
    "tap-self-attention": {"tap_self_attention": False},
}


def configured(preset: str, without: str | None = None) -> WiserConfig:
    """A preset, less one of the parts that Tables III to V leave out."""
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    if without is not None and without not in ABLATIONS:
        raise unknown("part to leave out", without, ABLATIONS)
    return replace(PRESETS[preset], **ABLATIONS.get(without or "", {}))
