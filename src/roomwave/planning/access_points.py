"""Lists of access points as CSV files, with one row for each radio."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from roomwave.errors import InputError
from roomwave.planning.project import AccessPoint, Project
from roomwave.planning.project_file import first_fault
from roomwave.planning.survey import ADDRESS, NAME, X, Y, Z, positions_m, row_bands
from roomwave.scene.scene import Scene
from roomwave.tables import check_replaceable, read_table, write_table

HEADER = ("name", "x_m", "y_m", "z_m", "band", "channel", "width_mhz", "power_dbm", "antenna", "bssid")
_KNOWN = (*HEADER, *X, *Y, *Z, *NAME)
_NUMBERS = {"channel": ("channel", "ch"), "width_mhz": ("width", "bandwidth"), "power_dbm": ("power", "tx_power")}


def read_access_points(
    path: str | Path, project: Project, scene: Scene, storey: int | None = None
) -> list[AccessPoint]:
    """Only x and y must be given; the rest defaults to the project's settings. Rows of one name are one device."""
    table, settings = read_table(path, _KNOWN), project.settings
    points_m, bands = (
        positions_m(table, scene, settings.mount_heights_m[0], None, storey),
        row_bands(table),
    )
    names, addresses, antennas = (
        [""] * len(table.rows) if (column := table.find(*titles)) is None else table.texts(column)
        for titles in (("name", *NAME), ADDRESS, ("antenna",))
    )
    numbers = {
        field: table.numbers(column, units={"dbm": 1.0, "mhz": 1.0}, gaps=True)
        for field, titles in _NUMBERS.items()
        if (column := table.find(*titles)) is not None
    }
    points: dict[str, AccessPoint] = {}
    for row, position_m in enumerate(points_m.tolist()):
        if np.isnan(position_m).any():
            raise InputError(f"{table.file}, line {table.lines[row]}: x or y is missing. Mend or remove the row.")
        name = names[row].removeprefix("'") or addresses[row] or f"AP {row + 1}"
        given: dict[str, Any] = {field: values[row] for field, values in numbers.items() if not np.isnan(values[row])}
        given |= {"antenna": antennas[row]} if antennas[row] else {}
        usual = [radio for radio in settings.radios if bands[row] in ("", radio.band)]
        radios = [radio.model_dump(exclude={"channel"}) | given for radio in usual] or [
            {"band": str(bands[row]), **given}
        ]
        earlier = points.get(name)
        try:
            points[name] = AccessPoint.model_validate({
                "name": name,
                "position_m": position_m,
                "radios": [*(earlier.radios if earlier else ()), *radios],
                "addresses": [*(earlier.addresses if earlier else ()), *addresses[row].split()],
            })  # fmt: skip
        except ValidationError as error:
            raise InputError(f"{table.file}, line {table.lines[row]}: {first_fault(error)}") from error
        if earlier and earlier.position_m != points[name].position_m:
            raise InputError(f"{table.file}, line {table.lines[row]}: {name!r} stands in two places. Rename one.")
    # A device has a row for each of its BSSIDs in some lists, all with the same radio.
    return [
        point.changed(radios=tuple(dict.fromkeys(point.radios)), addresses=tuple(dict.fromkeys(point.addresses)))
        for point in points.values()
    ]


def states_bands(path: str | Path) -> bool:
    return bool((row_bands(read_table(path, _KNOWN)) != "").any())


def check_list(path: Path) -> None:
    check_replaceable(path, HEADER)


def write_access_points(project: Project, path: str | Path) -> None:
    rows = (
        (
            point.name,
            *point.position_m,
            r.band,
            r.channel,
            r.width_mhz,
            r.power_dbm,
            r.antenna,
            " ".join(point.addresses),
        )
        for point in project.access_points
        for r in point.radios
    )
    write_table(path, HEADER, rows)
