"""Turning solids and two-faced walls into mid-plane sheets of their true thickness, which meet without gaps."""

from collections.abc import Sequence

import numpy as np

from roomwave.scene.labels import FITTINGS, STRUCTURE
from roomwave.scene.sheets.junctions import buried, join, without_rims
from roomwave.scene.sheets.overlaps import bridges, frames_of, with_fittings_in_walls, without_overlaps
from roomwave.scene.sheets.pairing import paired
from roomwave.scene.sheets.panels import TOUCH_M, Panel, Stack, tidied
from roomwave.scene.sheets.roles import give_roles
from roomwave.scene.sheets.topology import Face, Topology
from roomwave.scene.soup import OPENING, Group, Sheets
from roomwave.scene.storeys import Storey


def sheets_of_model(topology: Topology, storeys: Sequence[Storey]) -> Sheets:
    """The sheets of a mesh that was modelled, not scanned."""
    soup = topology.soup
    faces, small = topology.flat_faces()
    panels = joined_panels(faces, soup.groups, storeys)
    small = small[buried(soup.triangles[small], [panel for panel in panels if panel.depth_m]) < 1]
    trim = small[soup.labelled(*FITTINGS)[small]]
    small = np.setdiff1d(small, trim[buried(soup.triangles[trim], frames_of(panels)) > 0])
    labels = np.array([group.label or "furniture" for group in soup.groups], object)[soup.group_ids[small]]
    details = Sheets(soup.triangles[small], soup.group_ids[small], labels, np.zeros(len(small)), soup.colours[small])
    return Sheets.joined(triangulated(panels), details)


def joined_panels(
    faces: Sequence[Face], groups: Sequence[Group], storeys: Sequence[Storey], touch_m: float = TOUCH_M
) -> list[Panel]:
    if not faces:
        return []
    slabs, rest = paired(faces, groups, storeys)
    slabs, rest = tidied(slabs), tidied(rest)
    inlaid = [panel for panel in rest if panel.label in (*FITTINGS, OPENING)]
    rest = without_rims([panel for panel in rest if panel.label not in (*FITTINGS, OPENING)], slabs)
    panels = with_fittings_in_walls([*slabs, *rest, *inlaid])
    slabs = without_overlaps([panel for panel in panels if panel.depth_m], groups)
    rest = [panel for panel in panels if not panel.depth_m]
    join(_building(slabs), touch_m)
    slabs = tidied(slabs)
    panels = without_overlaps([*slabs, *without_rims(rest, slabs)], groups)
    for _ in range(2):
        join(_building(panels), touch_m)
        panels = tidied(panels)
    give_roles(panels, storeys)
    return without_overlaps([*panels, *bridges(panels, touch_m)], groups)


def _building(panels: Sequence[Panel]) -> list[Panel]:
    """Without what is known to be furniture, where a slit does no harm."""
    return [panel for panel in panels if panel.label in (*STRUCTURE, "column", None)]


def triangulated(panels: Sequence[Panel]) -> Sheets:
    triangles_m, owners = Stack(panels).triangles()
    return Sheets(
        triangles_m,
        np.array([panel.group for panel in panels], int)[owners],
        np.array([panel.label for panel in panels], object)[owners],
        np.array([panel.thickness_m for panel in panels])[owners],
        np.array([panel.colour for panel in panels], np.uint8).reshape(-1, 3)[owners],
    )
