"""Indoor radio propagation from a building's geometry: coverage maps, multipath taps and ray paths."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roomwave.errors import InputError as InputError
    from roomwave.physics.antennas import Antenna as Antenna
    from roomwave.planning.calibration import calibrate as calibrate
    from roomwave.planning.placement import place as place
    from roomwave.predictor import Predictor as Predictor
    from roomwave.results.paths import Paths as Paths
    from roomwave.results.radio_map import RadioMap as RadioMap
    from roomwave.results.taps import Taps as Taps
    from roomwave.scene.materials import Material as Material
    from roomwave.scene.readers import load_scene as load_scene
    from roomwave.scene.scene import Scene as Scene

# Loaded on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "Antenna": "physics.antennas",
    "InputError": "errors",
    "Material": "scene.materials",
    "Paths": "results.paths",
    "Predictor": "predictor",
    "RadioMap": "results.radio_map",
    "Scene": "scene.scene",
    "Taps": "results.taps",
    "calibrate": "planning.calibration",
    "load_scene": "scene.readers",
    "place": "planning.placement",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'roomwave' has no attribute {name!r}")
    return getattr(import_module(f"roomwave.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
