"""What a scene holds and what was guessed in reading it, as JSON values and as text."""

from typing import Any

import numpy as np

from roomwave.errors import InputError
from roomwave.scene.indoors import footprints
from roomwave.scene.materials import Material
from roomwave.scene.scene import Scene

_BASES = {"user": "your choice", "substance": "its name", "label": "what it is", "default": "nothing known"}


def summary_of(scene: Scene, frequency_hz: float | None = None) -> dict[str, Any]:
    raster, storey_footprints = footprints(scene)
    return {
        "format": scene.source.get("format"),
        "triangles": len(scene),
        "bounds_m": scene.bounds_m.tolist(),
        "size_m": np.ptp(scene.bounds_m, axis=0).tolist(),
        "units": scene.source.get("units"),
        "up": scene.source.get("up"),
        "storeys": [
            {**storey._asdict(), "indoor_area_m2": round(float(footprint.indoors.sum()) * raster.cell_m**2, 1)}
            for storey, footprint in zip(scene.storeys, storey_footprints, strict=True)
        ],
        "materials": _largest_first([_material(scene, index, frequency_hz) for index in range(len(scene.materials))]),
        "labels": dict(zip(scene.labels, np.bincount(scene.label_ids, scene.areas_m2).round(2).tolist(), strict=True)),
        "guesses": _largest_first(scene.source.get("guesses", [])),
        "notes": [*scene.notes, *(note for each in scene.materials for note in _range_notes(each, frequency_hz))],
        "content_hash": scene.content_hash,
    }


def _largest_first(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(rows, key=lambda row: -row["area_m2"])


def _material(scene: Scene, index: int, frequency_hz: float | None) -> dict[str, Any]:
    material, faces = scene.materials[index], scene.material_ids == index
    return {
        "name": material.name,
        "area_m2": round(float(scene.areas_m2[faces].sum()), 2),
        "thickness_m": [float(scene.thickness_m[faces].min()), float(scene.thickness_m[faces].max())],
        "extended": bool(frequency_hz and material.is_extended(frequency_hz)),
    }


def _range_notes(material: Material, frequency_hz: float | None) -> list[str]:
    if frequency_hz is None:
        return []
    try:
        material.properties(frequency_hz)
    except InputError as error:
        return [str(error)]
    if not material.is_extended(frequency_hz):
        return []
    start_ghz = material.bands[0].low_ghz
    return [
        f"{material.name} is defined from {start_ghz:g} GHz, so its formula is extended to {frequency_hz / 1e9:g} GHz."
    ]


def summary_text(summary: dict[str, Any]) -> str:
    spans = zip("xyz", *summary["bounds_m"], strict=True)
    lines = [
        f"{' x '.join(f'{side_m:.1f}' for side_m in summary['size_m'])} m, {summary['triangles']:,} triangles",
        ", ".join(f"{axis} {low_m:z.2f} to {high_m:z.2f}" for axis, low_m, high_m in spans) + " m",
    ]
    lines += _table(
        ("Storey", "floor (m)", "ceiling (m)", "indoors (m2)"),
        [
            (str(number), f"{each['floor_m']:z.2f}", f"{each['ceiling_m']:z.2f}", f"{each['indoor_area_m2']:,.0f}")
            for number, each in enumerate(summary["storeys"], 1)
        ],
    )
    lines += _table(
        ("Material", "area (m2)", "thickness (mm)"),
        [
            (
                each["name"],
                f"{each['area_m2']:,.1f}",
                " to ".join(dict.fromkeys(map(_millimetres, each["thickness_m"]))),
            )
            for each in summary["materials"]
        ],
    )
    lines += _table(
        ("Taken as", "area (m2)", "mean (mm)", "from", "name in the file"),
        [
            (
                g["material"],
                f"{g['area_m2']:,.1f}",
                _millimetres(g["thickness_m"]),
                _BASES.get(g["basis"], g["basis"]),
                g["name"],
            )
            for g in summary["guesses"]
        ],
    )
    if summary["guesses"]:
        lines.append("Change one with --material NAME=MATERIAL[:THICKNESS].")
    lines += ["", *summary["notes"]] if summary["notes"] else []
    # A name from a file must not steer the terminal.
    return "\n".join("".join(letter if letter.isprintable() else " " for letter in line) for line in lines)


def _millimetres(length_m: float) -> str:
    return f"{round(length_m * 1000, 1 if length_m < 0.01 else 0):g}"


def _table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in (header, *rows)]
    return ["", *lines] if rows else []
