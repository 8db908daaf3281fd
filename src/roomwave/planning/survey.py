"""Walk surveys as tools save them: a column for each access point, or a row for each reading."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomwave.errors import InputError, unknown
from roomwave.planning import wifi
from roomwave.planning.project import AccessPoint
from roomwave.scene.plan import Plan
from roomwave.scene.scene import Scene
from roomwave.tables import LENGTH_UNITS_M, Table, name_and_unit, read_table

_FORMS = ("{}", "pos_{}", "{}_pos", "position_{}", "{}_position", "coord_{}", "{}_coord", "{}_coordinate", "loc_{}")
_PIXEL_FORMS = ("pixel_{}", "px_{}", "image_{}", "p{}")
X, Y, Z = ([form.format(axis) for form in (*_FORMS, "location_{}", "map_{}", *_PIXEL_FORMS)] for axis in "xyz")
STOREY = ("storey", "story", "floor")
ADDRESS = ("bssid", "mac", "mac_address", "address")
NAME = ("ap", "ap_name", "access_point", "ap_id", "tx", "transmitter", "anchor", "beacon", "name", "ssid", "id")
_LEVEL = ("rssi", "rss", "signal", "signal_strength", "signal_level", "level", "rx_power", "rsrp", "dbm", "power")
_PIXELS = ("px", "pixel", "pixels")
_NOT_HEARD_DBM = -125.0  # tools write -127, -128 or -200 for no reading, and also 0 or 100


@dataclass(frozen=True)
class Survey:
    """One entry for each reading of our own access points."""

    points_m: np.ndarray  # [readings, 3]
    sources: np.ndarray  # [readings]: the index of the access point
    rss_dbm: np.ndarray  # [readings]
    bands: np.ndarray  # [readings]: a band's name, or empty where the file does not say
    others: dict[str, int]  # the readings of each other network, which are skipped
    unplaced: int  # readings without a position, which are skipped


def read_survey(
    path: str | Path,
    access_points: Sequence[AccessPoint],
    scene: Scene,
    height_m: float = 1.2,  # above the floor, where the file has no z
    units: str | None = None,  # of x and y, where the header names none
    storey: int | None = None,  # where the file has no such column
) -> Survey:
    table = read_table(path, (*X, *Y, *Z, *ADDRESS, *NAME, *_LEVEL))
    if table.find(*X) is None and table.find("lat", "latitude") is not None:
        raise InputError(f"{table.file} has latitudes and longitudes. Give x and y on the plan, in metres or pixels.")
    points_m = positions_m(table, scene, height_m, units, storey)
    owners = _owners(access_points)
    labels = [column for name in (*ADDRESS, *NAME) if (column := table.find(name)) is not None]
    if labels and (level := table.find(*_LEVEL)) is not None:
        rows, sources, rss_dbm, names = _long(table, labels, level, owners)
    else:
        rows, sources, rss_dbm, names = _wide(table, owners)
    heard, placed = _heard(rss_dbm, table.file), ~np.isnan(points_m).any(axis=1)
    others = dict(Counter(names[heard & (sources < 0)].tolist()).most_common())
    if not (ours := heard & (sources >= 0) & placed[rows]).any():
        found, wanted = (", ".join(list(each)[:5]) for each in (others, (point.name for point in access_points)))
        raise InputError(
            f"{table.file} has no readings of the access points {wanted}; it has {found or 'none at all'}. "
            "Name them alike, or list each one's BSSIDs as its addresses."
        )
    bands = row_bands(table)[rows[ours]]
    return Survey(
        points_m[rows[ours]], sources[ours], rss_dbm[ours], bands, others, int((heard & (sources >= 0) & ~ours).sum())
    )


def positions_m(
    table: Table, scene: Scene, height_m: float, units: str | None, storey: int | None
) -> np.ndarray:  # [rows, 3], NaN for a row without a position
    """`z` is in the scene's frame, and `height` counts from the storey's floor."""
    if units is not None and (units := units.lower()) not in (*LENGTH_UNITS_M, *_PIXELS):
        raise unknown("unit", units, ("m", "cm", "mm", "ft", "in", "px"))
    storeys, columns = _storeys(table, scene, storey), [table.column(*X), table.column(*Y)]
    name, own = name_and_unit(table.titles[columns[0]])
    own = own or ("px" if name in [form.format("x") for form in _PIXEL_FORMS] else "")
    if own and units and LENGTH_UNITS_M.get(own) != LENGTH_UNITS_M.get(units):
        raise InputError(
            f"{table.file} says that x is in {own}, not {units}. Leave the option out, or mend the header."
        )
    unit = own or units or "m"

    def lengths_m(column: int) -> np.ndarray:
        return table.lengths_m(column, gaps=True) * (1 if table.unit(column) else LENGTH_UNITS_M.get(unit, 1))

    if unit not in _PIXELS:
        places_m = np.column_stack([lengths_m(column) for column in columns])
    else:
        pixels = dict.fromkeys(_PIXELS, 1.0)
        places_m = np.column_stack([table.numbers(column, units=pixels, gaps=True) for column in columns])
        for index in np.unique(storeys).tolist():
            places_m[storeys == index] = _from_pixels_m(places_m[storeys == index], scene, index, table.file)
    floors_m = np.array([each.floor_m for each in scene.storeys])[storeys]
    z_m = floors_m + height_m
    if (column := table.find(*Z)) is not None:
        given_m = lengths_m(column)
    else:
        given_m = z_m if (column := table.find("height")) is None else floors_m + lengths_m(column)
    return np.column_stack([places_m, np.where(np.isnan(given_m), z_m, given_m)])


def _from_pixels_m(pixels: np.ndarray, scene: Scene, storey: int, file: str) -> np.ndarray:  # [n, 2], from top left
    from roomwave.scene.readers.pictures import read_picture

    if "plan" not in scene.source or not (drawing := Plan(**scene.source["plan"]).storeys[storey].drawing):
        raise InputError(f"{file} is in pixels, but the building has no drawing. Give x and y in metres.")
    height = read_picture(Path(drawing.path), drawing.page).height
    return drawing.origin_m + drawing.metres_per_pixel * (pixels * (1, -1) + (0, height))


def _storeys(table: Table, scene: Scene, given: int | None) -> np.ndarray:  # [rows]
    count, column = len(scene.storeys), table.find(*STOREY)
    if given is not None and not 0 <= given < count:
        raise InputError(f"There is no storey {given}. The building's storeys are 0 to {count - 1}.")
    if given is not None or (count == 1 and (column is None or len(set(table.texts(column))) == 1)):
        return np.full(len(table.rows), given or 0)
    if column is None:
        if table.find(*Z) is None:
            raise InputError(
                f"The building has {count} storeys, and {table.file} does not say which it is on. "
                "Add a column 'storey', from 0, or give --storey."
            )
        return np.zeros(len(table.rows), int)
    storeys = table.numbers(column)
    if len(bad := np.flatnonzero(~np.isin(storeys, np.arange(count)))):
        raise table.error(int(bad[0]), column, f"there is no storey {storeys[bad[0]]:g}; they are 0 to {count - 1}.")
    return storeys.astype(int)


def row_bands(table: Table) -> np.ndarray:  # [rows]: a band's name, or empty
    """From a column of bands or frequencies, or else of channels."""
    if (column := table.find("band", "frequency", "freq")) is not None:
        texts, rows = np.unique(table.texts(column), return_inverse=True)
        numbers = (re.match(r"\d+(?:[.,]\d+)?", text) for text in texts)
        values = [float(number[0].replace(",", ".")) if number else 0 for number in numbers]
        # No band holds a number in two of GHz, MHz and Hz.
        named = [wifi.band_at(value * 1e9) or wifi.band_at(value * 1e6) or wifi.band_at(value) for value in values]
        return np.array([name or "" for name in named])[rows]
    if (column := table.find("channel", "ch")) is not None and table.is_numeric(column):
        channels = table.numbers(column, gaps=True)
        return np.select(
            [channels <= 14, np.isin(channels, wifi.channels("5")), channels % 4 == 1], ["2.4", "5", "6"], ""
        )
    return np.full(len(table.rows), "")


def _key(text: str) -> str:
    return "".join(re.findall(r"[^\W_]", text.casefold()))


def _bare_key(text: str) -> str:
    """'RSSI AP-01 (dBm)' and 'rssi_1' both as '1'."""
    words = re.sub(r"(?<![a-z])(rssi?|signal|level|dbm|ap|tx|anchor)(?![a-z])", " ", text.casefold())
    return _key(words).lstrip("0") or _key(words)


def _owners(access_points: Sequence[AccessPoint]) -> Callable[[str], int]:
    """A function from a survey's label to the index of its access point, or -1."""
    labels = [(label, index) for index, point in enumerate(access_points) for label in (point.name, *point.addresses)]

    def owner(text: str) -> int:
        for form in (str, _key, _bare_key):
            matches = {index for label, index in labels if form(text) and form(label) == form(text)}
            if len(matches) > 1:
                names = " and ".join(access_points[index].name for index in sorted(matches))
                raise InputError(f"The survey's {text!r} could be {names}. Give them names that differ more.")
            if matches:
                return matches.pop()
        return -1

    return owner


def _long(table: Table, labels: list[int], level: int, owner: Callable[[str], int]) -> tuple[np.ndarray, ...]:
    sources = np.full(len(table.rows), -1)
    for column in labels:
        # Beside a better label, an id is more likely the row's than the access point's.
        if column == labels[0] or column != table.find("id"):
            texts, rows = np.unique(table.texts(column), return_inverse=True)
            sources = np.where(sources < 0, np.array([owner(str(text)) for text in texts])[rows], sources)
    return np.arange(len(sources)), sources, _levels_dbm(table, level), np.array(table.texts(labels[0]), object)


def _wide(table: Table, owner: Callable[[str], int]) -> tuple[np.ndarray, ...]:
    columns, positions = {}, (table.find(*X), table.find(*Y), table.find(*Z))
    for column, title in enumerate(table.titles):
        if column in positions or not title:
            continue
        if (source := owner(title)) >= 0:
            columns[column] = source, _levels_dbm(table, column)
        elif table.is_numeric(column):
            with suppress(InputError):
                levels_dbm = _levels_dbm(table, column)
                if np.nanmedian(levels_dbm) < -20:  # a heading or a time is no network
                    columns[column] = -1, levels_dbm
    count = len(table.rows)
    sources = np.repeat([source for source, _ in columns.values()], count).astype(int)
    rss_dbm = np.ravel([levels_dbm for _, levels_dbm in columns.values()])
    return (
        np.tile(np.arange(count), len(columns)),
        sources,
        rss_dbm,
        np.repeat(np.array([table.titles[c] for c in columns], object), count),
    )


def _levels_dbm(table: Table, column: int) -> np.ndarray:
    return table.numbers(column, units={"dbm": 1.0, "db": 1.0}, gaps=True)


def _heard(rss_dbm: np.ndarray, file: str) -> np.ndarray:
    """Which entries are readings, and not what a tool writes for none."""
    if len(positive := np.unique(rss_dbm[rss_dbm > 0])) > 1:
        raise InputError(f"{file} has levels from {positive[0]:g} to {positive[-1]:g}. Export them in dBm, like -67.")
    heard = (rss_dbm < 0) & (rss_dbm > _NOT_HEARD_DBM)
    levels_dbm, counts = np.unique_counts(rss_dbm[heard])
    # Real readings thin out towards the weakest, so a heap at a round number there is a filler.
    if len(counts) > 1 and levels_dbm[0] <= -100 and levels_dbm[0] % 5 == 0 and counts[0] > 2 * counts[1]:
        heard &= rss_dbm > levels_dbm[0]
    return heard
