"""Reads MSI/Planet antenna files (.msi, .pln)."""

import re
from pathlib import Path

import numpy as np

from roomwave.errors import InputError
from roomwave.physics.antennas.patterns import Cut, MeasuredPattern

MAX_BYTES = 5_000_000
DIPOLE_DBI = 2.15
MAX_GAIN_DBI = 60.0
MAX_GAP_DEG = 45.0
_NUMBER = r"[+-]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d+)?"
_ROW = re.compile(rf"({_NUMBER})(?:\s*;\s*|\s*,\s*|\s+)({_NUMBER})[;,]*", re.IGNORECASE)
_KEY = re.compile(r"([^\s:=;,]*)[\s:=;,]*(.*?)[;,]*$")


def read_msi(path: Path) -> tuple[MeasuredPattern, str]:
    """The pattern, and what the file says of its polarisation."""
    if not path.is_file():
        raise InputError(f"The antenna file {path} does not exist. Check its path.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for an antenna. Give an MSI/Planet file.")
    header: dict[str, str] = {}
    rows: dict[str, list[tuple[float, float]]] = {"HORIZONTAL": [], "VERTICAL": []}
    cut = None
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        key, value = _KEY.findall(line.strip())[0]
        key = key.upper()
        if key in rows and re.fullmatch(r"\d*", value):
            cut = key
            header[key] = value
        elif cut and re.match(_NUMBER, key):
            if not (row := _ROW.fullmatch(line.strip())):
                raise InputError(f"{path}, line {number}: cannot read {line[:40]!r}. Give an angle and a loss in dB.")
            rows[cut].append((_number(row[1]), _number(row[2])))
        else:
            header.setdefault(key, value)
    horizontal, vertical = (_checked_cut(path, name, header.get(name), rows[name]) for name in rows)
    pattern = MeasuredPattern(header.get("NAME") or path.stem, _peak_dbi(path, header), horizontal, vertical)
    return pattern, header.get("POLARIZATION") or header.get("POLARISATION", "")


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _peak_dbi(path: Path, header: dict[str, str]) -> float:
    text = header.get("GAIN", "").lower()
    if not (gain := re.search(_NUMBER, text)) or abs(_number(gain[0])) > MAX_GAIN_DBI:
        raise InputError(f"{path} states no peak gain within {MAX_GAIN_DBI:g} dB. Add a line like: GAIN 5.0 dBi")
    unit = re.search(r"db[id]", text)
    return _number(gain[0]) + (0 if unit and unit[0] == "dbi" else DIPOLE_DBI)


def _checked_cut(path: Path, name: str, stated_count: str | None, rows: list[tuple[float, float]]) -> Cut:
    if not rows:
        raise InputError(f"{path} has no {name} pattern. Give an MSI/Planet file, saved as plain text (UTF-8).")
    if stated_count and len(rows) < int(stated_count):
        raise InputError(f"{path} has {len(rows)} of its {stated_count} {name} rows. Get the whole file again.")
    angles_deg, losses_db = np.transpose(rows)
    if not np.isfinite(rows).all():
        raise InputError(f"{path} has an infinite number in its {name} pattern. Give angles, and losses in dB.")
    angles_deg, first = np.unique(angles_deg % 360, return_index=True)
    if (gap_deg := np.diff(angles_deg, append=angles_deg[0] + 360).max()) > MAX_GAP_DEG:
        raise InputError(f"{path} has a gap of {gap_deg:g} degrees in its {name} pattern. Give the full circle.")
    # Some makers write the gain relative to the peak, where the format asks for the loss.
    sign = -1 if losses_db.sum() < 0 else 1
    return tuple(zip(angles_deg.tolist(), (sign * losses_db[first]).tolist(), strict=True))
