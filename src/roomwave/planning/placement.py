"""Placing access points: the best positions for a count, or the fewest that meet the requirements."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from roomwave.errors import InputError
from roomwave.planning import wifi
from roomwave.planning.calibration import Fit
from roomwave.planning.channels import assign_channels
from roomwave.planning.floors import Floor, fitting_cell_m
from roomwave.planning.layers import Verdict
from roomwave.planning.mounts import Mounts
from roomwave.planning.project import MIN_DBM, POWER_DBM, SHARE, Project, Radio, Requirement
from roomwave.planning.project_file import as_project
from roomwave.planning.search import AROUND, Demand, Search, worth
from roomwave.planning.workspace import GivenWorkspace, Progress, Workspace
from roomwave.predictor import Predictor
from roomwave.predictor.base import checked_points_m
from roomwave.units import NO_SIGNAL_DB

MAX_COUNT = 500
CANDIDATES = 240
_REFINEMENTS, _NEW_CANDIDATES, _FINE_M = 2, 60, 1.0
SEARCH_CELLS = 8_000  # of a storey's map while searching
DENSEST_M2 = 15.0  # the least area for each access point, when we choose how many
_LEAST_GAIN = 0.002  # of the score, for one more access point to be worth adding to a plan that must miss


@dataclass(frozen=True)
class Placement:
    project: Project  # its access points are the fixed ones, then the new ones
    verdicts: list[Verdict]

    @property
    def tx_m(self) -> np.ndarray:  # [count, 3]: the new positions
        return np.reshape([point.position_m for point in self.project.access_points if not point.fixed], (-1, 3))

    @property
    def channels(self) -> list[int]:
        """Of each new access point's first radio."""
        return [point.radios[0].channel for point in self.project.access_points if not point.fixed]

    @property
    def share(self) -> float:
        """The part of the area that meets the first requirement."""
        return self.verdicts[0].share

    @property
    def met(self) -> bool:
        return not self.missed

    @property
    def missed(self) -> list[str]:
        return [str(verdict) for verdict in self.verdicts if not verdict.met]


def place(
    predictor: Predictor | Fit,
    count: int | None = None,
    *,
    min_dbm: float = MIN_DBM,
    share: float = SHARE,
    power_dbm: float = POWER_DBM,
    fixed_m: ArrayLike = (),
    forbidden_m: Sequence[ArrayLike] = (),
    height_m: float | Sequence[float] = 2.5,
    client_height_m: float = 1.2,
    channels: Sequence[int] = (),
    progress: Progress | None = None,
) -> Placement:
    """The best positions for `count` new access points or, without it, the fewest that cover `share` at `min_dbm`.

    `predictor` may be the result of `calibrate`. `fixed_m`, [n, 3], are access points that stay. Each of
    `forbidden_m` is a polygon, [corners, 2], or a box (x0, y0, x1, y1). Heights count from each storey's floor.
    """
    band = wifi.band_at(predictor.frequency_hz) or "5"
    whole = {"name": "Whole building", "requirements": [{"band": band, "at_least": min_dbm, "share": share}]}
    forbidden = [{"name": "Forbidden", "polygon_m": polygon_m(shape), "forbidden": True} for shape in forbidden_m]
    settings = {
        "radios": [{"band": band, "power_dbm": power_dbm}],
        "mount_heights_m": np.ravel(height_m).tolist(),
        "client_height_m": client_height_m,
        "channels": {band: channels},
    }
    fields = {"roomwave_project": 1, "scene": "", "settings": settings, "zones": [whole, *forbidden]}
    project = as_project(fields, "place")
    if np.size(fixed_m):
        project = project.with_access_points(checked_points_m(fixed_m, "fixed_m").tolist())
    return place_in(project, GivenWorkspace(predictor), count, progress, keep_channels=False)


def polygon_m(shape: ArrayLike) -> Any:
    """A box's corners, or a polygon as it is."""
    if np.shape(shape) != (4,):
        return np.asarray(shape).tolist()
    return np.asarray(shape)[[[0, 1], [2, 1], [2, 3], [0, 3]]].tolist()


def place_in(
    project: Project,
    workspace: Workspace,
    count: int | None = None,
    progress: Progress | None = None,
    keep_channels: bool = True,
) -> Placement:
    """Replace the project's access points that are not fixed, and give them channels.

    If the requirements cannot be met, the result is the best plan found, and its verdicts say what is missed.
    """
    if count is not None and not (isinstance(count, int | np.integer) and 1 <= count <= MAX_COUNT):
        raise InputError(f"Cannot place {count} access points. Give a whole number from 1 to {MAX_COUNT}.")
    if not any(zone.requirements for zone in project.zones):
        raise InputError("The project has no requirement to place for. Give a zone one, such as a signal of -67 dBm.")
    project = project.changed(access_points=[point for point in project.access_points if point.fixed])
    project = project.changed(settings=project.settings.changed(radios=_radios_needed(project)))

    def judged(positions_m: np.ndarray) -> Placement:
        plan = project.with_access_points(positions_m.tolist(), fixed=False)
        plan = assign_channels(plan, workspace, [point.name for point in project.access_points if keep_channels])
        return Placement(plan, workspace.verdicts(plan))

    if (unchanged := judged(np.empty((0, 3)))).met and count is None:
        return unchanged
    site = _Site(project, workspace, count or 1, progress or (lambda done, total: None))
    if count is not None:
        return judged(site.best_m(count))
    tried = []
    for positions_m in site.ever_more_m():
        tried.append(judged(positions_m))
        if tried[-1].met:
            break
    return min(tried, key=_shortfall)


def _radios_needed(project: Project) -> list[Radio]:
    """The radios of a new access point: the default ones, and one for each other band that a requirement names."""
    radios = project.settings.radios
    bands = {wanted.band for zone in project.zones for wanted in zone.requirements} - {radio.band for radio in radios}
    return [*radios, *(Radio(band=band, power_dbm=radios[0].power_dbm) for band in sorted(bands))]


def _shortfall(placement: Placement) -> float:
    return sum(max(verdict.requirement.share - verdict.share, 0) for verdict in placement.verdicts)


class _Site:
    """A project's requirements as the cells of coarse maps, and the search over them."""

    def __init__(self, project: Project, workspace: Workspace, count: int, progress: Progress) -> None:
        scene = workspace.scene(project)
        self.project, self.workspace, self.progress = project, workspace, progress
        coarse = project.changed(
            settings=project.settings.changed(cell_m=max(fitting_cell_m(scene, SEARCH_CELLS), 0.3))
        )
        # For each demand, on each storey: the map, its cells and the level that they need.
        self.pieces: list[tuple[tuple[wifi.BandName, int], np.ndarray, float]] = []
        self.floors: list[Floor] = [workspace.floor(coarse, storey) for storey in range(len(scene.storeys))]
        demands, start = [], 0
        for zone in (zone for zone in project.zones if zone.requirements):
            cells = [self._coarse_cells(fine, storey) for storey, fine in enumerate(workspace.cells(project, zone))]
            for wanted in zone.requirements:
                level_dbm = self._level_dbm(wanted)
                self.pieces += [((wanted.band, storey), own, level_dbm) for storey, own in enumerate(cells) if len(own)]
                end = start + sum(map(len, cells))
                demands.append(Demand(slice(start, end), wanted.share, wanted.layer == "second"))
                start = end
        self.width = start
        self.mounts = Mounts(scene, project.settings.mount_heights_m, project.zones)
        self.candidates_m, self.spacing_m = self.mounts.candidates(self.floors, max(CANDIDATES, 4 * count))
        if count > len(self.candidates_m):
            raise InputError(f"The building has room for {len(self.candidates_m)} access points, not {count}.")
        self.done, self.total = 0, len(self.candidates_m)
        fixed = [self._worth(np.array([point.position_m]), point.radios, "standard") for point in project.access_points]
        self.search = Search(demands, np.reshape(fixed, (-1, self.width)), self._tracer("draft")(self.candidates_m))

    def best_m(self, count: int) -> np.ndarray:
        while len(self.search.chosen) < count:
            self.search.add()
        steps_m = self.spacing_m * np.array([0.25, 0.12] if count <= 12 else [0.3])
        self.total = self.done + _REFINEMENTS * _NEW_CANDIDATES + count * (1 + 8 * len(steps_m))
        for refinement in range(_REFINEMENTS + 1):
            if refinement and self.spacing_m > _FINE_M:
                self._refine()
            self.search.exchange()
            self.search.restart(min(30, 120 // count))
        chosen_m = self.candidates_m[self.search.chosen]
        return self.search.nudged(chosen_m, steps_m.tolist(), self.mounts.near, self._tracer("standard"))

    def ever_more_m(self) -> Iterator[np.ndarray]:
        """Plans of growing size that may meet the requirements; the last is the best that we can do."""
        search = self.search
        wanted = np.array([demand.share for demand in search.demands])
        reachable = search.shares(slice(None))
        area_m2 = sum(floor.indoors.sum() * floor.grid.cell_m**2 for floor in self.floors)
        most = int(min(max(area_m2 / DENSEST_M2, 4), len(self.candidates_m), MAX_COUNT))
        score, offers = -np.inf, 0
        while offers < 5:
            search.add()
            if len(search.chosen) <= 20 or len(search.chosen) % 5 == 0:
                search.exchange()
            count, shares = len(search.chosen), search.shares(search.chosen)
            before, score = score, search.score(search.chosen)
            hopeless = (reachable < wanted).any() and score - before < _LEAST_GAIN
            if count == most or hopeless:
                yield self.best_m(count)
                return
            # Nudging gains a little, so a plan that nearly does it gets its chance.
            if (shares >= wanted - min(0.03, 0.15 / count)).all():
                offers += bool((shares >= wanted).all())
                yield self.best_m(count)

    def _refine(self) -> None:
        """Add candidates between those of the best plans, since a doorway can decide a position."""
        known = len(self.candidates_m)
        for position_m in self.candidates_m[np.argsort(-self.search.promise)[:_NEW_CANDIDATES]]:
            near_m = self.mounts.near(position_m, position_m[:2] + self.spacing_m / 2 * AROUND)
            fresh = cdist(near_m, self.candidates_m).min(axis=1) > self.spacing_m / 3
            self.candidates_m = np.vstack([self.candidates_m, near_m[fresh]])
            if len(self.candidates_m) - known >= _NEW_CANDIDATES:
                break
        self.search.extend(self._tracer("draft")(self.candidates_m[known:]))

    def _coarse_cells(self, fine: np.ndarray, storey: int) -> np.ndarray:
        """A sample of a zone's cells, as indices into the coarse map."""
        grid, coarse = self.workspace.floor(self.project, storey).grid, self.floors[storey].grid
        rows, columns = ((index + 0.5) * grid.cell_m // coarse.cell_m for index in np.nonzero(fine))
        cells = np.sort(np.ravel_multi_index((rows.astype(int), columns.astype(int)), coarse.shape, mode="clip"))
        return cells[:: max(1, round((coarse.cell_m / grid.cell_m) ** 2))]

    def _level_dbm(self, wanted: Requirement) -> float:
        """The signal that a requirement needs, if channels keep interference under the noise."""
        if wanted.layer in ("signal", "second"):
            return wanted.at_least
        settings, sinr_db = self.project.settings, wanted.at_least
        width_mhz = max(radio.width_mhz for radio in settings.radios if radio.band == wanted.band)
        if wanted.layer == "rate":
            sinr_db = wifi.least_sinr_db(wanted.at_least, width_mhz, settings.rate_table)
        return float(wifi.noise_dbm(width_mhz, settings.noise_figure_db)) + sinr_db

    def _tracer(self, quality: str) -> Callable[[np.ndarray], np.ndarray]:
        def trace(positions_m: np.ndarray) -> np.ndarray:
            rows = np.empty((len(positions_m), self.width), np.float32)
            for batch in map(list, batched(range(len(positions_m)), 16, strict=False)):
                rows[batch] = self._worth(positions_m[batch], self.project.settings.radios, quality)
                self.done += len(batch)
                self.progress(self.done, max(self.total, self.done))
            return rows

        return trace

    def _worth(self, positions_m: np.ndarray, radios: Sequence[Radio], quality: str) -> np.ndarray:  # [n, cells]
        rss_dbm = {}
        for band, storey in {key for key, _, _ in self.pieces}:
            grid = self.floors[storey].grid
            best_dbm = np.full((len(positions_m), *grid.shape), NO_SIGNAL_DB)
            for radio in (radio for radio in radios if radio.band == band):
                gains_db = self.workspace.trace_db(self.project, radio, positions_m, grid, quality)
                best_dbm = np.maximum(best_dbm, gains_db + radio.power_dbm)
            rss_dbm[band, storey] = best_dbm.reshape(len(positions_m), -1)
        return worth(np.hstack([rss_dbm[key][:, cells] - level_dbm for key, cells, level_dbm in self.pieces]))
