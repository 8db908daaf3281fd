"""Labelling a scene's splits with a path engine, and keeping the labels in a dataset store."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from roomwave.data.runner import fill
from roomwave.data.sandwich.splits import receivers_m, sample_m, transmitters_m
from roomwave.data.store import Shard, Store
from roomwave.errors import InputError, unknown
from roomwave.models.sandwich.links import DEPTH, MAX_PATHS, Links
from roomwave.predictor import Predictor
from roomwave.scene.scene import Scene

KIND = "sandwich"
# Most of a Sionna call's time is a fixed cost, which its receivers share.
ENGINE_OPTIONS: dict[str, dict[str, Any]] = {"hybrid": {}, "sionna": {"ray_count": 100_000, "links_per_call": 24}}


class Dataset(Protocol):
    """One scene, and its links by split."""

    @property
    def scene(self) -> Scene: ...
    @property
    def frequency_hz(self) -> float: ...
    @property
    def labeller(self) -> str: ...
    def links(self, split: str) -> Links: ...


@dataclass(frozen=True)
class Labels:
    """A store of labels. Its shards are named SPLIT or SPLIT-NUMBER."""

    store: Store
    scene: Scene

    @classmethod
    def open(cls, folder: str | Path, scene: Scene) -> Self:
        store = Store.open(folder, KIND)
        if store.settings.get("scene_hash") != scene.content_hash:
            raise InputError(f"The labels in {folder} are for another scene. Give the scene that they were made from.")
        return cls(store, scene)

    @property
    def frequency_hz(self) -> float:
        return self.store.settings["frequency_hz"]

    @property
    def labeller(self) -> str:
        return self.store.settings["labeller"]

    def links(self, split: str) -> Links:
        names = [name for name in self.store.names() if name.partition("-")[0] == split]
        if not names:
            raise InputError(f"{self.store.folder} holds no {split} links. Run `roomwave train sandwich` on it again.")
        return Links.joined([from_shard(self.store.read(name)) for name in names])


def to_shard(links: Links) -> Shard:
    # Points are kept from the transmitter, so that float32 serves in a building far from its origin.
    offsets_m = np.where(links.kinds[..., None] > 0, links.points_m - links.tx_m[:, None, None], 0).astype(np.float32)
    arrays = {"tx_m": links.tx_m, "rx_m": links.rx_m, "gain_db": links.gain_db, "kinds": links.kinds}
    return Shard(arrays | {"offsets_m": offsets_m})


def from_shard(shard: Shard) -> Links:
    arrays = dict(shard.arrays)
    return Links(points_m=arrays.pop("offsets_m") + arrays["tx_m"][:, None, None], **arrays)


def label(
    scene: Scene,
    frequency_hz: float,
    folder: Path,
    receivers: Mapping[str, int],  # for each split to label, how many receivers a transmitter
    *,
    engine: str = "hybrid",
    transmitters: int | None = None,  # of the training split; 10 by default
    depth: int = DEPTH,
    threads: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Labels:
    """Label what the folder lacks: each link's 30 strongest paths, diffracted ones included."""
    if engine not in ENGINE_OPTIONS:
        raise unknown("labeller", engine, ENGINE_OPTIONS)
    predictor = Predictor(scene, frequency_hz, engine, diffraction=True, threads=threads)
    settings = {"scene_hash": scene.content_hash, "frequency_hz": frequency_hz, "labeller": engine, "depth": depth}
    jobs = {
        f"{split}-{index:04}": {"split": split, "index": index, "tx_m": tx_m.round(3).tolist(), "receivers": count}
        for split, count in receivers.items()
        for index, tx_m in enumerate(transmitters_m(scene, split, transmitters if split == "train" else None))
    }
    points_m = {split: receivers_m(scene, split) for split in receivers}
    store = Store.create(folder, KIND, settings | ENGINE_OPTIONS[engine])
    outcome = fill(store, partial(_labelled, predictor, points_m, depth), jobs, progress=progress)
    for name, reason in outcome.failed.items():
        raise InputError(f"Labelling failed at transmitter {name}: {reason}")
    return Labels(store, scene)


def _labelled(predictor: Predictor, points_m: Mapping[str, np.ndarray], depth: int, job: Mapping[str, Any]) -> Shard:
    rx_m = sample_m(points_m[job["split"]], job["receivers"], job["split"], job["index"])
    paths = predictor.paths(job["tx_m"], rx_m, depth, depth, MAX_PATHS, **ENGINE_OPTIONS[predictor.engine])
    return to_shard(Links.from_paths(paths, depth))
