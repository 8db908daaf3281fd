"""Antennas as people type them: 'dipole', 'panel.msi,tilt=90' or 'tr38901,azimuth=90,polarisation=H,array=4x4'."""

import re
from pathlib import Path
from typing import Any

from roomwave.errors import InputError, unknown
from roomwave.physics.antennas.antenna import Antenna, pattern_name
from roomwave.physics.antennas.patterns import PATTERNS

_FIELDS = {
    "azimuth": "azimuth_deg",
    "tilt": "tilt_deg",
    "roll": "roll_deg",
    "polarisation": "polarisation",
    "array": "array",
    "spacing": "spacing_wavelengths",
    "weights": "weights",
}
_ALIASES = {"polarization": "polarisation", "pol": "polarisation"} | {field: key for key, field in _FIELDS.items()}


def as_antenna(antenna: Antenna | str | Path) -> Antenna:
    """An antenna as given, or from a pattern's name or an MSI file, followed by any settings."""
    if isinstance(antenna, Antenna):
        return antenna
    if isinstance(antenna, Path):
        return Antenna.from_msi(antenna)
    if not isinstance(antenna, str):
        raise InputError(f"An antenna cannot be a {type(antenna).__name__}. Give an Antenna, a name or an MSI file.")
    first, *words = split_antenna(antenna)
    settings = dict(map(_setting, words[::2], words[1::2], strict=True))
    if len(settings) < len(words) // 2:
        raise InputError(f"The antenna {antenna!r} gives a setting twice. Give each once.")
    if name := pattern_name(first or "isotropic"):
        return Antenna(name, **settings)
    path = Path(first).expanduser()
    if path.suffix.lower() in (".msi", ".pln") or path.is_file():
        return Antenna.from_msi(path, **settings)
    raise unknown("antenna", first, PATTERNS, "Or give an MSI file. Settings follow it: dipole,tilt=90")


def split_antenna(text: str) -> list[str]:
    """The pattern or file, and then each setting's key and value."""
    return re.split(r"(?:^|[,;\s]+)(\w+)\s*=", text.strip(" ,;"))


def _setting(key: str, text: str) -> tuple[str, Any]:
    key, text = _ALIASES.get(key.lower(), key.lower()), text.strip()
    if key not in _FIELDS:
        raise unknown("antenna setting", key, _FIELDS)
    if key in ("array", "spacing"):
        return _FIELDS[key], re.split(r"\s*[x*\N{MULTIPLICATION SIGN}]\s*", text.lower())
    return _FIELDS[key], re.split(r"[,;\s]+", text) if key == "weights" else text
