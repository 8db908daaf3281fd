"""A scene as named arrays and JSON values, for files that hold one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from roomwave.scene.materials import Material
from roomwave.scene.scene import Scene
from roomwave.scene.storeys import Storey

ARRAYS = ("triangles_m", "material_ids", "thickness_m", "label_ids", "colours")


def pack(scene: Scene) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    fields = {
        "materials": [material.to_json() for material in scene.materials],
        "labels": scene.labels,
        "notes": scene.notes,
        "storeys": scene.known_storeys,
        "source": dict(scene.source),
    }
    return {name: getattr(scene, name) for name in ARRAYS}, fields


def unpack(arrays: Mapping[str, np.ndarray], fields: Mapping[str, Any]) -> Scene:
    return Scene(
        materials=tuple(map(Material.from_json, fields["materials"])),
        labels=tuple(fields["labels"]),
        notes=tuple(fields["notes"]),
        known_storeys=tuple(Storey(*storey) for storey in fields["storeys"]),
        source=fields["source"],
        **{name: arrays[name] for name in ARRAYS},
    )
