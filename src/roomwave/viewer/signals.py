"""What the page draws of the network: maps, verdicts, and the rays of one link."""

from dataclasses import asdict
from typing import Any

import numpy as np

from roomwave.errors import InputError
from roomwave.planning.layers import LAYERS, percent
from roomwave.planning.project import Project
from roomwave.planning.wifi import BandName
from roomwave.planning.workspace import Workspace
from roomwave.results.rays import Interaction

MAX_RAYS = 40  # more hide the plan


def layers(workspace: Workspace, project: Project, storey: int, band: BandName, hurry: bool) -> dict[str, Any] | None:
    """Every layer at once, so that the page can switch between them and read them all under the cursor."""
    if not project.radios(band) or not len(workspace.scene(project)):
        return None
    found = workspace.layers(project, storey, band, hurry=hurry)
    return {
        "grid": asdict(found.floor.grid),
        "indoors": found.floor.indoors.astype(np.uint8),
        "layers": {name: found[name].astype(np.float32) for name in LAYERS},
    }


def verdicts(workspace: Workspace, project: Project, hurry: bool) -> dict[str, Any]:
    """For each zone, the outcome of each requirement. A zone that cannot be judged must not keep the map away."""
    if not len(workspace.scene(project)):
        return {}
    try:
        found = workspace.verdicts(project, hurry=hurry)
    except InputError as error:
        return {"problem": str(error)}
    outcomes = ({"met": verdict.met, "share": verdict.share, "percent": percent(verdict.share)} for verdict in found)
    return {"zones": [[next(outcomes) for _ in zone.requirements] for zone in project.zones]}


def link(
    workspace: Workspace, project: Project, storey: int, band: BandName, point: int, at_m: tuple[float, float]
) -> dict[str, Any]:
    """The rays from an access point to a client, the strongest first."""
    radio = next((radio for index, radio in project.radios(band) if index == point), None)
    if radio is None:
        raise InputError(f"Access point no. {point + 1} has no {band} GHz radio. Choose another.")
    tx_m = project.access_points[point].position_m
    rx_m = (*at_m, workspace.floor(project, storey).grid.z_m)
    paths = workspace.predictor(project, band, radio.antenna).paths(tx_m, [rx_m])
    shown = range(min(int(paths.counts[0]), MAX_RAYS))
    reflections, crossings = (
        (paths.interactions[0, shown] == kind).sum(axis=-1)
        for kind in (Interaction.REFLECTION, Interaction.TRANSMISSION)
    )
    return {
        "lines_m": [[tx_m, *paths.points_m[0, slot, : paths.depth[0, slot]].tolist(), rx_m] for slot in shown],
        "delay_ns": paths.delay_ns[0, shown].tolist(),
        "received_dbm": (paths.gain_db[0, shown] + radio.power_dbm).tolist(),
        "reflections": reflections.tolist(),
        "crossings": crossings.tolist(),
        "total_dbm": paths.total_gain_db[0] + radio.power_dbm,
        "delay_spread_ns": np.nan_to_num(paths.delay_spread_ns[0]),
        "distance_m": np.linalg.norm(np.subtract(rx_m, tx_m)),
        "line_of_sight": paths.line_of_sight[0],
    }
