"""From a file's triangles to a scene: its frame, its sheets, their materials, and any missing floor or ceiling."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from roomwave.errors import InputError
from roomwave.scene.completion import missing_levels
from roomwave.scene.frame import Frame, decide_frame, unit_name
from roomwave.scene.labels import Guess, beneath_finish, layered, material_for
from roomwave.scene.overrides import Overrides
from roomwave.scene.scene import Part, Scene
from roomwave.scene.sheets import sheets_of_model
from roomwave.scene.sheets.panels import members
from roomwave.scene.sheets.topology import Topology
from roomwave.scene.soup import Group, Sheets, Soup, normals_and_areas
from roomwave.scene.storeys import Storey, storeys_of
from roomwave.scene.strays import is_attached, is_matter, is_near

MAX_SPAN_M = 20_000.0
_MAX_GLASS_M = 0.105  # two panes further apart than this lie in the two faces of a wall, with air between them


def scene_of_soup(
    soup: Soup,
    path: Path,
    materials: Overrides,
    units: str | float | None,
    up: str | None,
    ceiling: bool,
    stated: tuple[float | None, str | None] = (None, None),  # the file's metres per unit and up axis
    *,
    trusted: bool = False,
) -> Scene:
    if not (finite := np.isfinite(soup.triangles).all(axis=(1, 2))).all():
        raise InputError(f"{path} has NaN or infinite coordinates in {(~finite).sum()} triangles. Export it again.")
    origin = local_origin(soup.triangles.reshape(-1, 3))
    soup = replace(soup, triangles=soup.triangles - origin)
    size = float(np.abs(soup.triangles).max(initial=0))
    if size > 1e12 or not (solid := soup.areas > (1e-9 * size) ** 2).any():
        raise InputError(f"{path} has no surfaces of a usable size. Export the building's walls and floors as faces.")
    notes: list[str] = []
    soup = soup if solid.all() else soup.keeping(solid)
    soup = _keeping(soup, is_matter(soup), "that are named as a sky, a collision hull or a volume of air", notes)
    soup = _keeping(soup, is_near(soup), "far from the building", notes)
    frame = decide_frame(soup, origin, path.name, units, up, stated, trusted=trusted)
    check_span(path, float(np.abs(soup.triangles).max()) * frame.metres_per_unit)
    # Rounded, so that the same building gives the same sheets wherever it stands.
    topology = Topology(replace(soup, triangles=frame.applied(soup.triangles).round(7)))
    if repeats := int((~solid).sum()) + len(soup) - len(topology.soup):
        notes.append(f"Dropped {repeats:,} repeated or empty triangles.")
    if not len(soup := topology.soup):
        raise InputError(f"{path} has no surfaces over 0.1 mm across. Check its unit.")
    if (is_scan := topology.is_scan) and not (attached := is_attached(topology)).all():
        topology = Topology(_keeping(soup, attached, "that float outside the scan", notes))
        soup = topology.soup
    storeys = storeys_of(soup.triangles, soup.normals, soup.areas)
    if is_scan:
        from roomwave.scene.scans.meshes import sheets_of_scan

        sheets = sheets_of_scan(topology, storeys)
        notes.append("Read as a scan: planes were fitted to its floors, ceilings and walls.")
    else:
        sheets = sheets_of_model(topology, storeys)
    return scene_of_sheets(sheets, soup.groups, storeys, frame, origin, materials, ceiling, notes)


def _keeping(soup: Soup, faces: np.ndarray, the_others: str, notes: list[str]) -> Soup:
    if faces.all():
        return soup
    notes.append(f"Dropped {(~faces).sum():,} triangles {the_others}.")
    return soup.keeping(faces)


def local_origin(points: np.ndarray) -> np.ndarray:
    """A vertex's coordinates amid the rest. Work is done around it, since models sit far from their own origin."""
    return (
        np.quantile(points[:: len(points) // 100_000 + 1], 0.5, axis=0, method="lower") if len(points) else np.zeros(3)
    )


def check_span(path: Path, span_m: float) -> None:
    if span_m > MAX_SPAN_M:
        raise InputError(
            f"{path} has parts {span_m / 1000:,.0f} km from its middle; the limit is {MAX_SPAN_M / 1000:.0f} km. "
            "Remove them, or give the right unit with --units."
        )


def scene_of_sheets(
    sheets: Sheets,  # in metres, around `origin`
    groups: Sequence[Group],
    storeys: Sequence[Storey],
    frame: Frame,
    origin: np.ndarray,  # in the file's frame
    materials: Overrides,
    ceiling: bool,  # whether to add a missing floor and ceiling
    notes: list[str],
) -> Scene:
    origin_m = frame.applied(origin)
    parts, guesses = _parts(sheets, groups, materials)
    areas_m2 = normals_and_areas(sheets.triangles_m)[1]
    if (solid_m2 := areas_m2[sheets.thickness_m > 0].sum()) > 1:
        notes.append(f"{solid_m2:,.0f} m2 of solid or two-faced surfaces became sheets of their measured thickness.")
    if ceiling and parts:
        for label, triangles_m in missing_levels(Scene.from_parts(parts, known_storeys=tuple(storeys))):
            guess, area_m2 = material_for("", materials, label), float(normals_and_areas(triangles_m)[1].sum())
            parts.append(Part(triangles_m, guess.material, guess.thickness_m, label))
            guesses.append(_row(f"added {label}", guess, guess.thickness_m, area_m2))
            notes.append(
                f"Added a {label} of {area_m2:,.0f} m2 at z = {triangles_m[0, 0, 2] + origin_m[2]:.2f} m, "
                "where the file has none. ceiling=false leaves it out."
            )
    return Scene.from_parts(
        [part._replace(triangles_m=part.triangles_m + origin_m) for part in parts],
        notes=(*frame.notes, *notes),
        known_storeys=tuple(Storey(*(round(z_m + float(origin_m[2]), 6) + 0.0 for z_m in each)) for each in storeys),
        source={"units": unit_name(frame.metres_per_unit), "up": frame.up, "guesses": guesses},
    )


def _parts(sheets: Sheets, groups: Sequence[Group], materials: Overrides) -> tuple[list[Part], list[dict[str, Any]]]:
    """The sheets with their materials, and a row for each name that a material was guessed from."""
    labels = {label: index for index, label in enumerate(sorted(set(sheets.labels)))}
    label_ids = np.fromiter(map(labels.__getitem__, sheets.labels), np.int64, len(sheets.labels))
    areas_m2 = normals_and_areas(sheets.triangles_m)[1]
    parts = []
    totals: dict[tuple[str, Guess], np.ndarray] = {}
    for _, faces in members(sheets.group_ids * len(labels) + label_ids, np.arange(len(label_ids))):
        group, label = groups[sheets.group_ids[faces[0]]], sheets.labels[faces[0]]
        measured_m = sheets.thickness_m[faces]
        if group.layers and materials.get(group.object_name, label):
            group = group._replace(layers=())
        name, guess = _guess(group, label, float(measured_m[areas_m2[faces].argmax()]), materials)
        thickness_m = _thickness_m(guess, measured_m, group.layers)
        parts.append(Part(sheets.triangles_m[faces], guess.material, thickness_m, label, sheets.colours[faces]))
        key = name, guess._replace(thickness_m=0)
        totals[key] = totals.get(key, 0) + np.array([areas_m2[faces].sum(), areas_m2[faces] @ thickness_m])
    return parts, [_row(name, guess, m3 / m2, m2) for (name, guess), (m2, m3) in totals.items() if m2 > 0]


def _thickness_m(guess: Guess, measured_m: np.ndarray, layers: Sequence[tuple[str, float]]) -> np.ndarray:
    if layers:  # some exporters give each layer a solid of its own, and each must not stand for them all
        shares = measured_m / sum(thickness_m for _, thickness_m in layers)
        return guess.thickness_m * np.where((shares > 0) & (shares < 0.95), shares, 1)
    if guess.material.name == "glass":
        measured_m = np.where(measured_m > _MAX_GLASS_M, 2 * guess.thickness_m, measured_m)
    return np.where((measured_m > 0) & (not guess.fixed_thickness), measured_m, guess.thickness_m)


def _guess(group: Group, label: str, measured_m: float, materials: Overrides) -> tuple[str, Guess]:
    if group.layers:
        return " + ".join(name for name, _ in group.layers), layered(group.layers, materials, label)
    guess = material_for(group.name, materials, label, group.object_name, group.material_name)
    guess = beneath_finish(guess, group.name, materials, label, measured_m)
    if group.thickness_m and not guess.fixed_thickness:
        guess = guess._replace(thickness_m=group.thickness_m)
    if guess.basis == "substance":
        return group.name, guess
    return f"{label} ({group.material_name})" if group.material_name.lower() not in ("", label) else label, guess


def _row(name: str, guess: Guess, thickness_m: float, area_m2: float) -> dict[str, Any]:
    sizes = {"thickness_m": round(float(thickness_m), 4), "area_m2": round(float(area_m2), 2)}
    return {"name": name, "material": guess.material.name, **sizes, "basis": guess.basis}
