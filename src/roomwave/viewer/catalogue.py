"""The choices and defaults that the page offers, taken from the library so that it holds no copy of them."""

from typing import Any

from roomwave.physics.antennas.patterns import PATTERNS
from roomwave.planning import wifi
from roomwave.planning.layers import LAYERS, layer_colours
from roomwave.planning.project import Project, Radio, Requirement
from roomwave.scene.materials import MATERIALS
from roomwave.scene.plan import Door, Plan, PlanStorey, Wall, Window
from roomwave.scene.readers.pictures import DRAWING_SUFFIXES
from roomwave.viewer.drawings import MAX_UPLOAD_BYTES

_SERVER_COLOURS = 21  # after which `layer_colours` repeats itself


def catalogue() -> dict[str, Any]:
    return {
        "layers": {
            name: style._asdict() | {"colours": layer_colours(name, _SERVER_COLOURS)} for name, style in LAYERS.items()
        },
        "bands": {band: _band(band) for band in wifi.BANDS},
        "rate_tables": list(wifi.RATE_TABLES),
        "materials": [name for name in MATERIALS if _serves_wifi(name)],
        "antennas": list(PATTERNS),
        "drawing_suffixes": DRAWING_SUFFIXES,
        "max_upload_bytes": MAX_UPLOAD_BYTES,
        "project": Project(plan=Plan()).model_dump(mode="json"),
        "requirement": Requirement().model_dump(mode="json"),
        "storey": PlanStorey().model_dump(mode="json"),
        "wall": Wall(points_m=[(0, 0), (1, 0)]).model_dump(mode="json"),
        "openings": {"doors": Door(at_m=0).model_dump(mode="json"), "windows": Window(at_m=0).model_dump(mode="json")},
    }


def _band(band: wifi.BandName) -> dict[str, Any]:
    channels = {
        width_mhz: {"all": wifi.channels(band, width_mhz), "distinct": wifi.distinct_channels(band, width_mhz)}
        for width_mhz in wifi.BANDS[band].widths_mhz
    }
    return {"channels": channels, "radio": Radio(band=band).model_dump(mode="json")}


def _serves_wifi(name: str) -> bool:
    return all(first.low_ghz <= 2.4 for first in MATERIALS[name].bands[:1])
