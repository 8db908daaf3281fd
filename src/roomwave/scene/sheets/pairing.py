"""Finding the two faces of each wall or slab, and putting one sheet midway between them."""

from collections.abc import Sequence

import numpy as np
import shapely

from roomwave.scene.labels import FITTINGS, SHELL, names_substance
from roomwave.scene.sheets.panels import SLIVER_M, Panel, Stack, axes_for, polygonal, width_m
from roomwave.scene.sheets.topology import Face
from roomwave.scene.soup import Group
from roomwave.scene.storeys import Storey

MIN_GAP_M = 0.0008
MAX_BOARD_M = 0.125  # thicker furniture is hollow
MAX_UNNAMED_M = 0.62
MAX_STRUCTURE_M = 1.05
_MAX_SINGLE_M = 0.32
_MAX_ANGLE_DEG = 8.0


def paired(
    faces: Sequence[Face], groups: Sequence[Group], storeys: Sequence[Storey]
) -> tuple[list[Panel], list[Panel]]:
    """The mid-plane sheets, and what is left of the faces."""
    panels = [face.panel for face in faces]
    widths_m = np.array([max(face.patch_width_m, width_m(face.panel.shape)) for face in faces])
    limits_m = np.array([_limit_m(panel.label) for panel in panels])
    stack = Stack(panels)
    first, second, gaps_m = stack.facing_pairs(limits_m / 2, _MAX_ANGLE_DEG, SLIVER_M)

    def both(values: Sequence[object] | np.ndarray) -> np.ndarray:  # [2, pairs]
        return np.asarray(values)[np.stack([first, second])]

    sizes_m, families = np.abs(gaps_m).round(4), both([_family(panel.label) for panel in panels])
    bodies, patches, sides = (
        both([p.body for p in panels]),
        both([f.patch for f in faces]),
        both([f.side for f in faces]),
    )
    sides[1] *= np.sign(np.einsum("ij,ij->i", *both(stack.normals))).astype(int)
    outward = (sides[0] * gaps_m <= 0) & (sides[1] * gaps_m >= 0)
    one_body = bodies[0] == bodies[1]
    narrower_m, wider_m = np.sort(both(widths_m), axis=0)
    allowed = (
        (sizes_m >= MIN_GAP_M)
        & (sizes_m <= both(limits_m).min(axis=0))
        & ((families[0] == families[1]) | ((families == "").any(axis=0) & (families == "shell").any(axis=0)))
        & ((patches[0] != patches[1]) | (patches[0] < 0))  # not across a round column
        & (one_body | ~both([face.boxed for face in faces]).any(axis=0))
        & (one_body | (both(limits_m)[0] > MAX_BOARD_M))
        & (one_body | (sizes_m > 0.02))  # closer faces are copies, or a picture on a wall
    )
    broad = narrower_m > 1.2 * sizes_m
    # Where most walls are single sheets, two of them far apart have a cupboard or a shaft between them.
    wall_areas_m2 = shapely.area(stack.shapes) * (np.abs(stack.normals[:, 2]) < 0.3) * (limits_m > _MAX_SINGLE_M)
    if wall_areas_m2[np.union1d(first[allowed & broad], second[allowed & broad])].sum() < 0.6 * wall_areas_m2.sum():
        allowed &= (sizes_m <= _MAX_SINGLE_M) | (
            one_body & outward & sides.all(axis=0) & both([f.closed for f in faces])[0]
        )
    allowed_slab = allowed & (broad | (outward & one_body & (wider_m > 1.2 * sizes_m) & (narrower_m > 0.45 * sizes_m)))
    # Where normals are known, they tell matter from a narrow space between two solids.
    rank = np.where(outward & sides.all(axis=0), 0, np.where(outward, 1, 2)) + ~one_body
    order = np.lexsort((sizes_m, rank, ~broad))
    slabs = []
    for pair in order[allowed_slab[order]]:
        one, other = panels[first[pair]], panels[second[pair]]
        unnamed = one.label is None and other.label is None
        if (slab := _slab(one, other, groups, storeys if unnamed else None)) is not None:
            slabs.append(slab)
    # A column stays a tube of faces, any two of which add up to its width.
    posts = allowed & one_body & outward & (wider_m <= 1.2 * sizes_m) & (narrower_m > 0.3 * sizes_m)
    for pair in order[posts[order]]:
        for panel in (panels[first[pair]], panels[second[pair]]):
            panel.thickness_m = panel.thickness_m or float(sizes_m[pair]) / 2
    return slabs, panels


def _family(label: str | None) -> str:
    return "" if label is None else "shell" if label in SHELL else label


def _limit_m(label: str | None) -> float:
    if label is None:
        return MAX_UNNAMED_M
    return MAX_STRUCTURE_M if label in (*SHELL, "column", "stairs") else 0.3 if label in FITTINGS else MAX_BOARD_M


def _slab(one: Panel, other: Panel, groups: Sequence[Group], storeys: Sequence[Storey] | None) -> Panel | None:
    """The sheet where two faces overlap, which they then lose. With `storeys`, it must also look like structure."""
    if one.shape.is_empty or other.shape.is_empty:
        return None
    overlap = polygonal(one.shape & other.seen_from(one))
    if width_m(overlap) < 4 * SLIVER_M:
        return None
    gap_m = other.height_over(one, overlap)
    middle_m = one.lifted(np.reshape(overlap.bounds, (2, 2)).mean(axis=0)) + gap_m / 2 * one.normal
    if abs(gap_m) < MIN_GAP_M or (storeys and not _is_structure(one, overlap, abs(gap_m), middle_m[2], storeys)):
        return None
    axes = one.axes
    if not np.array_equal(one.axes, other.axes):
        normal = one.normal + np.sign(one.normal @ other.normal) * other.normal
        axes = axes_for(normal / np.linalg.norm(normal))
    named = max((one, other), key=lambda panel: (names_substance(groups[panel.group].name), panel.label is not None))
    depth_m = round(abs(gap_m), 4)
    slab = named.having(overlap, axes=axes, offset_m=float(middle_m @ axes[2]), depth_m=depth_m, thickness_m=depth_m)
    midway = one.having(overlap, offset_m=one.offset_m + gap_m / 2)
    slab.shape = midway.seen_from(slab)
    one.shape = polygonal(one.shape - overlap)
    other.shape = polygonal(other.shape - one.having(overlap, offset_m=one.offset_m + gap_m).seen_from(other))
    return slab


def _is_structure(face: Panel, overlap: shapely.Geometry, gap_m: float, z_m: float, storeys: Sequence[Storey]) -> bool:
    """Whether two unnamed faces are those of a board, a wall or a slab, and not of a bed or a cupboard."""
    if gap_m <= MAX_BOARD_M:
        return True
    if abs(face.normal[2]) > 0.9:
        return not any(storey.floor_m < z_m < storey.floor_m + 1.5 for storey in storeys)
    z = face.lifted(shapely.get_coordinates(face.shape | overlap))[:, 2]
    storey = max((each for each in storeys if each.floor_m <= z_m), default=storeys[0])
    return gap_m <= _MAX_SINGLE_M or not storey.floor_m + 0.2 < z.max() < min(
        storey.floor_m + 2.2, storey.ceiling_m - 0.1
    )
