"""The rooms of WiSER's datasets. Half have an inner wall, as many scans take in a hall or a second room."""

import numpy as np
import shapely

from roomwave.scene.generate.dice import Dice
from roomwave.scene.generate.rooms import generate_room
from roomwave.scene.labels import STRUCTURE
from roomwave.scene.scene import Part, Scene
from roomwave.scene.shapes import upright

_DOORWAY_M, _LINTEL_M, _NARROWEST_M = 0.9, 2.1, 1.0


def generate_suite(seed: int) -> Scene:
    """`generate_room(seed)`; for an odd seed, with a concrete partition that has an open doorway."""
    room, dice = generate_room(seed), Dice(f"suite {seed}")
    if seed % 2 == 0:
        return room
    size_m = room.bounds_m[1]
    axis = int(size_m[1] > size_m[0])
    furniture_m = room.triangles_m[~np.isin(np.array(room.labels)[room.label_ids], STRUCTURE), :, axis]
    places_m = np.array([[dice.uniform(_NARROWEST_M, size_m[axis] - _NARROWEST_M)] for _ in range(12)])
    clashes = ((furniture_m.min(axis=1) < places_m) & (places_m < furniture_m.max(axis=1))).sum(axis=1)
    at_m = places_m[clashes.argmin(), 0]
    line = shapely.LineString(np.roll([(at_m, -1), (at_m, size_m[1 - axis] + 1)], axis, axis=1))
    span = max(shapely.get_parts(shapely.Polygon(room.source["outline_m"][0]).intersection(line)), key=shapely.length)
    doorway_m = dice.uniform(0, max(span.length - _DOORWAY_M, 0))
    ends_m = shapely.get_coordinates(span.interpolate([0, doorway_m, doorway_m + _DOORWAY_M, span.length]))
    sheets = [upright(ends_m[i], ends_m[i + 1], foot_m, size_m[2]) for i, foot_m in enumerate((0, _LINTEL_M, 0))]
    partition = Part(np.concatenate(sheets), "concrete", 0.1, "partition", (222, 220, 212))
    return Scene.from_parts([*room.parts(), partition], known_storeys=room.known_storeys, source=room.source)
