"""Telling walls, floors and ceilings from furniture by where they are."""

from collections.abc import Sequence

import numpy as np
import shapely

from roomwave.scene.labels import SHELL
from roomwave.scene.sheets.panels import TOUCH_M, Panel, Stack
from roomwave.scene.soup import connected
from roomwave.scene.storeys import MIN_HEADROOM_M, Storey


def level_role(z_m: float, storeys: Sequence[Storey], area_m2: float) -> str:
    """What a level surface at this height is. A slab between two storeys is the upper one's floor."""
    storey = next((storey for storey in storeys if z_m < storey.ceiling_m - 0.35), None)
    if storey is None:
        return "ceiling"
    if z_m <= storey.floor_m + 0.1:
        return "floor" if storey is storeys[0] or z_m > storey.floor_m - 0.35 else "ceiling"
    if z_m > storey.floor_m + 2.1 and area_m2 > 6:
        return "ceiling"
    return "floor" if area_m2 > 25 and z_m < storey.floor_m + 0.7 else "furniture"


def upright_role(foot_m: float, top_m: float, storeys: Sequence[Storey]) -> str:
    """A wall is tall, or reaches the ceiling or below the floor."""
    storey = next((storey for storey in storeys if foot_m < storey.ceiling_m - 0.05), storeys[-1])
    reaches = top_m > storey.ceiling_m - 0.15 or top_m < storey.floor_m + 0.02
    return "wall" if reaches or top_m - foot_m > MIN_HEADROOM_M + 0.15 else "furniture"


def give_roles(panels: Sequence[Panel], storeys: Sequence[Storey]) -> None:
    """Label the unnamed panels. A name such as "Floor 2" or "walls" says only that a panel is structure."""
    stack = Stack(panels)
    # The piece of wall under a window is judged with the pieces beside it.
    first, second, _ = stack.facing_pairs(0.015, 3.0, -TOUCH_M)
    runs = connected(len(panels), first, second)
    feet_m, tops_m = np.full((2, len(panels)), [[np.inf], [-np.inf]])
    np.minimum.at(feet_m, runs, stack.boxes_m[:, 0, 2])
    np.maximum.at(tops_m, runs, stack.boxes_m[:, 1, 2])
    areas_m2 = np.bincount(runs, shapely.area(stack.shapes))
    for panel, run, box_m in zip(panels, runs, stack.boxes_m, strict=True):
        if (
            panel.label == "column"
            and abs(panel.normal[2]) < 0.35
            and min(panel.shape.area, np.ptp(box_m[:, 2]) * 4) > 8
        ):
            panel.label = "wall"
        if panel.label is not None and panel.label not in SHELL:
            continue
        if abs(panel.normal[2]) < 0.35:
            solid = panel.depth_m > 0.07 and areas_m2[run] > 2
            role = "wall" if panel.label or solid else upright_role(feet_m[run], tops_m[run], storeys)
        elif panel.label in ("floor", "ceiling") and panel.depth_m == 0:
            continue
        else:
            role = level_role(float(box_m[:, 2].mean()), storeys, areas_m2[run])
            if panel.label and (role == "furniture" or (panel.label == "ceiling" and panel.depth_m < 0.08)):
                continue
        panel.label = role
