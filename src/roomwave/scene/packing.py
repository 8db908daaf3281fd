"""A scene as plain arrays and JSON values, for files that hold no pickle."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from roomwave.scene.materials import Material
from roomwave.scene.scene import PER_FACE, Scene
from roomwave.scene.storeys import Storey


def packed(scene: Scene) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    fields = {
        "materials": [material.to_json() for material in scene.materials],
        "labels": scene.labels,
        "notes": scene.notes,
        "storeys": scene.known_storeys,
        "source": dict(scene.source),
    }
    return {name: getattr(scene, name) for name in PER_FACE}, fields


def unpacked(arrays: Mapping[str, np.ndarray], fields: Mapping[str, Any]) -> Scene:
    return Scene(
        materials=tuple(map(Material.from_json, fields["materials"])),
        labels=tuple(fields["labels"]),
        notes=tuple(fields["notes"]),
        known_storeys=tuple(Storey(*storey) for storey in fields["storeys"]),
        source=fields["source"],
        **{name: arrays[name] for name in PER_FACE},
    )
