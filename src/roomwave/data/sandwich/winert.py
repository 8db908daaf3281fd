"""The WiNeRT (Wi3Rooms) files: HDF5 splits of many floors, with each floor's layout in `objs/`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from roomwave.data.sandwich.winert_layouts import read_layout
from roomwave.errors import InputError, require
from roomwave.models.sandwich.links import Links, unit
from roomwave.physics.world import geometry_of
from roomwave.results.rays import Interaction
from roomwave.scene.scene import Scene
from roomwave.units import NO_SIGNAL_DB

# By the files' type code: an end, diffraction, reflection, penetration, and reflection off the floor and the ceiling.
_KINDS = np.array([0, Interaction.DIFFRACTION, 1, Interaction.TRANSMISSION, 1, 1], np.int8)
_SHAPES = {"floor_idx": "F", "tx": "FT3", "rx": "FT1R3", "channels": "FT1R8K", "interactions": "FT1RKI4"}
_GAIN, _VALIDITY = 0, 7
_FILE_SPLITS = {"checkerboard": ("checkerboard", "test")}
_ON_SURFACE_M, _MIN_ON_SURFACE_SHARE = 0.03, 0.9


@dataclass(frozen=True)
class WinertFloor:
    """One floor of a folder of WiNeRT files."""

    folder: Path
    floor: int
    scene: Scene
    frequency_hz: float  # the files do not state it
    labeller: str = "WiNeRT"

    @classmethod
    def open(cls, folder: str | Path, floor: int, frequency_hz: float) -> Self:
        """`floor` is a layout's id, as in `floor_idx` and in the layout's file name."""
        folder = Path(folder)
        for suffix in (".lay", ".obj"):
            for path in sorted(folder.rglob(f"{floor}{suffix}")):
                return cls(folder, floor, read_layout(path), frequency_hz)
        raise InputError(
            f"{folder} holds no {floor}.lay or {floor}.obj. Give the folder that holds the files and objs/."
        )

    def links(self, split: str) -> Links:
        names = _FILE_SPLITS.get(split, (split,))
        paths = sorted(path for name in names for path in self.folder.rglob(f"*{name}-dataset_*.h5"))
        if not paths:
            raise InputError(f"{self.folder} holds no file named *{split}-dataset_N.h5. Download that split into it.")
        for path in paths:
            with _opened(path) as file:
                for row in np.flatnonzero(file["floor_idx"][()] == self.floor):
                    links = _links(path, *(file[name][row] for name in ("tx", "rx", "channels", "interactions")))
                    _check_layout(links, self.scene, f"The layout of floor {self.floor} does not match {path.name}")
                    return links
        raise InputError(f"No {split} file in {self.folder} has floor {self.floor} in its floor_idx. Choose another.")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """A file whose datasets are all there, and agree in shape."""
    h5py = require("h5py", "learn")
    try:
        with h5py.File(path, "r") as file:
            sizes: dict[str, int] = {}
            for name, letters in _SHAPES.items():
                if not isinstance(file.get(name), h5py.Dataset):
                    raise InputError(f"{path} has no dataset {name!r}. A WiNeRT file has {', '.join(_SHAPES)}.")
                shape = file[name].shape or ()
                sizes = dict(zip(letters, shape, strict=False)) | sizes if len(shape) == len(letters) else sizes
                wanted = [int(letter) if letter.isdigit() else sizes.get(letter, letter) for letter in letters]
                if list(shape) != wanted or 0 in shape or file[name].dtype.kind not in "fiu":
                    raise InputError(
                        f"{path}: the dataset {name!r} has shape {list(shape)} of {file[name].dtype}, and should have "
                        f"[{', '.join(map(str, wanted))}] of numbers. Download the file again."
                    )
            yield file
    except OSError as error:
        raise InputError(f"{path} is not a whole HDF5 file. Download it again.") from error


def _links(path: Path, tx_m: np.ndarray, rx_m: np.ndarray, channels: np.ndarray, nodes: np.ndarray) -> Links:
    channels, nodes = channels.reshape(-1, *channels.shape[-2:]), nodes.reshape(-1, *nodes.shape[-3:])
    valid = channels[:, _VALIDITY] == 1
    used = valid[..., None] & ~(nodes == -1).all(axis=3) & nodes[..., 1:].any(axis=3)
    # The first node is the transmitter, and the last one in use the receiver.
    inner = used[..., 1:-1] & used[..., 2:]
    codes = np.where(inner, np.abs(nodes[..., 1:-1, 0]), 0)
    numbers = (tx_m, rx_m, channels[:, _GAIN][valid], nodes[used])
    if not all(np.isfinite(part).all() for part in numbers):
        raise InputError(f"{path} holds NaN or infinite positions or gains in valid paths. Download the file again.")
    if not (known := np.isin(codes[inner], range(1, len(_KINDS)))).all():
        raise InputError(f"{path} has an interaction of type {codes[inner][~known][0]:g}. We know types 1 to 5.")
    gain_db = np.where(valid, channels[:, _GAIN].clip(NO_SIGNAL_DB + 1), NO_SIGNAL_DB).astype(np.float32)
    order = np.arange(len(valid))[:, None], np.argsort(-gain_db, axis=1, kind="stable")
    return Links(
        np.repeat(tx_m, rx_m.shape[2], axis=0).astype(float),
        rx_m.reshape(-1, 3).astype(float),
        gain_db[order],
        _KINDS[codes.astype(int)][order],
        np.where(inner[..., None], nodes[..., 1:-1, 1:], 0).astype(float)[order],
    )


def _check_layout(links: Links, scene: Scene, complaint: str) -> None:
    """Paths must reflect and pass where the layout has a surface. Floors share a hull, so crossings tell the most."""
    for kind, name in ((Interaction.TRANSMISSION, "penetrations"), (Interaction.REFLECTION, "reflections")):
        link, slot, step = np.nonzero(links.kinds == kind)
        points_m = links.points_m[link, slot, step]
        arriving = unit(points_m - links.nodes_m[link, slot, step])
        distances_m, _ = geometry_of(scene).first_hits(points_m - _ON_SURFACE_M * arriving, arriving)
        if len(link) and (share := np.mean(distances_m < 2 * _ON_SURFACE_M)) < _MIN_ON_SURFACE_SHARE:
            raise InputError(
                f"{complaint}: {1 - share:.0%} of the {name} lie on none of its surfaces. "
                "Check that the layouts and the HDF5 files come from one download."
            )
