"""A project's scene, maps and verdicts, kept so that a changed project costs only what has changed."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import zoom

from roomwave.errors import InputError
from roomwave.planning import wifi
from roomwave.planning.floors import Floor, extent, floor_of
from roomwave.planning.layers import Layers, Verdict, combine
from roomwave.planning.project import AccessPoint, Project, Radio, Zone, antenna_in, scene_of
from roomwave.predictor import Predictor
from roomwave.results.grid import Grid
from roomwave.scene.scene import Scene

type Progress = Callable[[int, int], None]
MAP_BYTES = 1 << 30
_MANY_CELLS = 20_000  # from here on, a cell is only a few pixels on the screen
_SCENE_FIELDS = {"scene", "scene_options", "materials", "edits", "plan"}


class _Recent:
    """The values last used, up to a total size."""

    def __init__(self, limit: int, size: Callable[[Any], int] = lambda value: 1) -> None:
        self._limit, self._size, self._total = limit, size, 0
        self._values: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get[T](self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
        value = make()
        with self._lock:
            self._total += 0 if key in self._values else self._size(value)
            value = self._values.setdefault(key, value)
            while self._total > self._limit:
                self._total -= self._size(self._values.popitem(last=False)[1])
        return value


class Workspace:
    """Answers questions on any version of a project whose file lies in `folder`. Threads may share it.

    With `hurry`, a map that is not yet kept at `quality` is traced as a coarse draft.
    """

    def __init__(self, folder: str | Path = ".", threads: int | None = None) -> None:
        self.folder, self.threads = Path(folder).absolute(), threads
        self._scenes, self._predictors, self._floors = _Recent(4), _Recent(32), _Recent(256)
        self._maps = _Recent(MAP_BYTES, lambda gain_db: gain_db.nbytes)

    def scene(self, project: Project) -> Scene:
        return self._scenes.get(project.model_dump_json(include=_SCENE_FIELDS), lambda: scene_of(project, self.folder))

    def floor(self, project: Project, storey: int) -> Floor:
        scene, options = self.scene(project), (storey, project.settings.client_height_m, project.settings.cell_m)
        return self._floors.get((scene.content_hash, scene.storeys, *options), lambda: floor_of(scene, *options))

    def cells(self, project: Project, zone: Zone) -> list[np.ndarray]:  # [rows, columns], bool, for each storey
        """The zone's indoor cells."""
        scene = self.scene(project)
        floors = (self.floor(project, storey) for storey in range(len(scene.storeys)))
        cells = [floor.indoors & zone.holds(floor.grid.centres_m(), floor.storey) for floor in floors]
        if not np.any(cells):
            raise InputError(
                f"The zone {zone.name!r} holds no indoor area. The building spans {extent(scene.bounds_m)}, with "
                f"storeys 0 to {len(scene.storeys) - 1}. Mend the zone, or close the outer walls."
            )
        return cells

    def predictor(self, project: Project, band: wifi.BandName, antenna: str | None = None) -> Predictor:
        """With the project's settings and fitted materials. The rest of a calibration applies only to maps."""
        scene, tuning = self.scene(project), project.tuning(band)

        def make() -> Predictor:
            bare = Predictor(scene, wifi.BANDS[band].frequency_hz, threads=self.threads)
            return tuning.applied_to(bare, antenna_in(self.folder, antenna))

        return self._predictors.get((scene.content_hash, band, antenna, repr(tuning)), make)

    def trace_db(
        self, project: Project, radio: Radio, tx_m: ArrayLike, grid: Grid, quality: str, name: str | None = None
    ) -> np.ndarray:  # [tx, rows, columns]
        """New maps of a radio at several positions, which are not kept. `name` is that of its access point."""
        predictor, fitted = self.predictor(project, radio.band, radio.antenna), project.calibrations.get(radio.band)
        maps = predictor.radio_maps(tx_m, z_m=grid.z_m, cell_m=grid.cell_m, bounds_m=grid.bounds_m, quality=quality)
        return (fitted.corrected_map(predictor.scene, maps, name) if fitted else maps).gain_db

    def gains_db(
        self, project: Project, storey: int, band: wifi.BandName, quality: str = "standard", hurry: bool = False
    ) -> list[np.ndarray]:  # [rows, columns] for each of project.radios(band)
        grid, fitted, gains_db = self.floor(project, storey).grid, project.calibrations.get(band), []
        setting = self.scene(project).content_hash, grid, band, repr(project.tuning(band))
        for index, radio in project.radios(band):
            point = project.access_points[index]
            key = *setting, point.position_m, radio.antenna, fitted and (fitted.trend, fitted.fading_db, point.name)
            hurried = hurry and (key, quality) not in self._maps
            trace = partial(self._gain_db, project, point, radio, grid, None if hurried else quality)
            gains_db.append(self._maps.get((key, None if hurried else quality), trace))
        return gains_db

    def _gain_db(
        self, project: Project, point: AccessPoint, radio: Radio, grid: Grid, quality: str | None
    ) -> np.ndarray:
        """Without a quality, a draft on larger cells."""
        if quality is not None:
            return self.trace_db(project, radio, [point.position_m], grid, quality, point.name)[0]
        times = 3 if grid.rows * grid.columns > _MANY_CELLS else 2
        coarse = Grid.covering(grid.bounds_m, grid.z_m, times * grid.cell_m)
        gain_db = self._gain_db(project, point, radio, coarse, "draft")
        return zoom(gain_db, times, order=1, mode="nearest", grid_mode=True)[: grid.rows, : grid.columns]

    def layers(
        self, project: Project, storey: int, band: wifi.BandName, quality: str = "standard", hurry: bool = False
    ) -> Layers:
        gains_db = self.gains_db(project, storey, band, quality, hurry)
        return combine(self.floor(project, storey), project.radios(band), gains_db, project.settings)

    def verdicts(self, project: Project, quality: str = "standard", hurry: bool = False) -> list[Verdict]:
        """Each requirement of each zone, in order."""
        layers = cache(lambda storey, band: self.layers(project, storey, band, quality, hurry))
        verdicts = []
        for zone in (zone for zone in project.zones if zone.requirements):
            cells = {storey: own for storey, own in enumerate(self.cells(project, zone)) if own.any()}
            for wanted in zone.requirements:
                values = np.hstack([layers(storey, wanted.band)[wanted.layer][own] for storey, own in cells.items()])
                area_m2 = len(values) * self.floor(project, 0).grid.cell_m ** 2
                carrier_hz = self.predictor(project, wanted.band).frequency_hz
                ghz = wifi.band_at(carrier_hz) or f"{carrier_hz / 1e9:g}"
                verdicts.append(Verdict(zone.name, wanted, float(np.mean(values >= wanted.at_least)), area_m2, ghz))
        return verdicts


class GivenWorkspace(Workspace):
    """Uses one Predictor or Fit and its scene, whatever the project names."""

    def __init__(self, predictor: Any) -> None:
        super().__init__()
        self._given = predictor

    def scene(self, project: Project) -> Scene:
        return self._given.scene

    def predictor(self, project: Project, band: wifi.BandName, antenna: str | None = None) -> Predictor:
        return self._given
