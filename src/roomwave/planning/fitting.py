"""Fitting a survey: which settings and materials to trace with, and whether to trust more than an offset."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from roomwave.physics.world import geometry_of
from roomwave.planning.correction import Calibration, Spread, Surveyed, trend_terms
from roomwave.planning.regression import SHAPES, Regression, Solution, Spots
from roomwave.planning.softening import gains_at
from roomwave.planning.tuning import SCATTERING, Tuning
from roomwave.predictor import Predictor

FOLDS = 5
LEAST_PLACES = 8  # a metre apart, for anything but offsets
_CONVINCING, _OVERWHELMING = 2.0, 10.0  # log odds over offsets alone
_MOST_MATERIALS = 3
_STEPS = ((2, 2), (1, 2), (1, 1 / 2), (1 / 2, 1 / 2))  # on permittivity and conductivity
_DOUBLING_COST = 0.6  # in log odds: a material is thought to be right within a factor of about two
_LIFELIKE_CREDIT = 2.0
_WILDEST_DB = 30.0  # a reading in a cupboard that no ray enters must not steer the fit


class Source(NamedTuple):
    name: str
    position_m: np.ndarray
    power_dbm: float
    antenna: str | None
    points_m: np.ndarray  # [readings, 3], at least one
    rss_dbm: np.ndarray


class _Trace(NamedTuple):
    tuning: Tuning
    columns: list[np.ndarray]  # [spots, 6] for each source, as Regression takes them
    cost: float


def fit_sources(
    predictor: Predictor,
    sources: Sequence[Source],
    start: Tuning,  # the settings of an offset alone
    progress: Callable[[int, int], None] | None = None,
) -> Calibration:
    fitter = _Fitter(predictor, sources, progress or (lambda done, total: None))
    plain = fitter.trace(start)
    trace, solution = _best(Regression(fitter.tx_m, fitter.spots, None), [plain])
    error_db = offset_error_db = fitter.held_out_error_db(None, [plain])
    places = np.unique(np.floor(np.vstack([own.points_m for own in fitter.spots])), axis=0)
    if len(places) >= LEAST_PLACES:
        regressions = [Regression(fitter.tx_m, fitter.spots, shape) for shape in SHAPES]
        traces = fitter.explore(max(regressions, key=lambda each: each.solve(plain.columns).evidence), plain)
        results = {each: _best(each, traces) for each in regressions}
        regression, (rich_trace, rich) = max(results.items(), key=lambda item: item[1][1].evidence)
        rich_error_db = fitter.held_out_error_db(regression.shape, traces)
        predicts = rich_error_db is not None and offset_error_db is not None and rich_error_db < offset_error_db
        if rich.evidence - solution.evidence > (_CONVINCING if predicts else _OVERWHELMING):
            trace, solution, error_db = rich_trace, rich, rich_error_db
    terms = np.vstack(trace.columns)[:, :-1]
    repeats = sum((own.counts - 1).sum() for own in fitter.spots)
    return Calibration.model_validate({
        "frequency_hz": predictor.frequency_hz,
        "readings": sum(len(source.rss_dbm) for source in sources),
        "error_db": error_db,
        "offset_error_db": offset_error_db,
        "fading_db": round(solution.fading_db, 4),
        "scatter_db": round(math.sqrt(sum(own.scatter_db2.sum() for own in fitter.spots) / max(repeats, 1)), 3),
        "tuning": trace.tuning,
        "trend": solution.trend.round(6).tolist(),
        "trend_covariance": solution.trend_covariance.round(9).tolist(),
        "trend_limits": np.round([terms.min(axis=0), terms.max(axis=0)], 4).tolist(),
        "spread": solution.spread,
        "transmitters": [
            _surveyed(*each, solution) for each in zip(sources, fitter.spots, solution.weights, strict=True)
        ],
    })  # fmt: skip


def _surveyed(source: Source, spots: Spots, weights: np.ndarray, solution: Solution) -> Surveyed:
    return Surveyed(
        name=source.name,
        position_m=source.position_m.tolist(),
        offset_db=round(solution.spread.offset**2 * weights.sum(), 3),
        spots=np.column_stack([spots.points_m.round(3), spots.counts, weights.round(5)]).tolist(),
    )


def _best(regression: Regression, traces: Sequence[_Trace]) -> tuple[_Trace, Solution]:
    solutions = (regression.solve(trace.columns) for trace in traces)
    scored = [(t, s._replace(evidence=s.evidence - t.cost)) for t, s in zip(traces, solutions, strict=True)]
    return max(scored, key=lambda pair: pair[1].evidence)


class _Fitter:
    def __init__(self, predictor: Predictor, sources: Sequence[Source], progress: Callable[[int, int], None]) -> None:
        self.predictor, self.sources, self.progress = predictor, sources, progress
        self.tx_m = np.array([source.position_m for source in sources])
        # The work grows as the cube of a transmitter's spots.
        most = int(np.clip(1500 / len(sources) ** (1 / 3), 250, 800))
        self.spots = [Spots.pooled(levelled(s.points_m), s.rss_dbm - s.power_dbm, most) for s in sources]
        self._traced = 0

    def trace(self, tuning: Tuning) -> _Trace:
        predictors = {
            antenna: tuning.applied_to(self.predictor, antenna) for antenna in {s.antenna for s in self.sources}
        }
        columns = []
        for source, spots in zip(self.sources, self.spots, strict=True):
            gains = gains_at(predictors[source.antenna], source.position_m, spots.points_m)
            terms = trend_terms(gains, source.position_m, spots.points_m, self.predictor.frequency_hz)
            residual_db = spots.mean_db - gains.traced_db
            held_db = np.clip(residual_db, *(np.median(residual_db) + np.array([-_WILDEST_DB, _WILDEST_DB])))
            terms[:, 1] += residual_db - held_db
            columns.append(np.column_stack([terms, held_db]))
            self._traced += 1
            self.progress(self._traced, max(10 * len(self.sources), self._traced + 1))
        doublings = np.log2(list(tuning.factors.values()))
        return _Trace(tuning, columns, _DOUBLING_COST * np.sum(doublings**2) - _LIFELIKE_CREDIT * tuning.unpolarised)

    def explore(self, regression: Regression, plain: _Trace) -> list[_Trace]:
        """Try lifelike settings, then make each material denser or lighter for as long as that helps."""
        traces = [plain]
        if self.predictor.engine != "hybrid":
            return traces

        def helps(tuning: Tuning) -> bool:
            if tuning in [trace.tuning for trace in traces]:
                return False
            traces.append(self.trace(tuning))
            return _best(regression, traces)[0] is traces[-1]

        def steps(name: str) -> Iterator[Tuning]:
            tuning = _best(regression, traces)[0].tuning
            for step in _STEPS:
                denser, lossier = np.multiply(tuning.factors.get(name, (1, 1)), step).tolist()
                if 1 / 2 <= denser <= 2 and 1 / 16 <= lossier <= 16 and (denser, lossier) != (1, 1):
                    yield tuning.model_copy(update={"factors": tuning.factors | {name: (denser, lossier)}})

        if plain.tuning == Tuning():
            helps(Tuning(scattering=SCATTERING, unpolarised=True))
        for name in self._crossed_materials():
            while any(map(helps, steps(name))):
                pass
        return traces

    def held_out_error_db(self, shape: Spread | None, traces: Sequence[_Trace]) -> float | None:
        """The RMS error of single readings, with each fifth of the survey's blocks left out in turn."""
        points_m = np.vstack([spots.points_m for spots in self.spots])
        size_m = max(1.5, float(np.ptp(points_m[:, :2], axis=0).prod() ** 0.5 / 8))
        cells = np.floor((points_m - points_m.min(axis=0)) / (size_m, size_m, 2.5))
        blocks = np.unique(cells, axis=0, return_inverse=True)[1]
        if not blocks.any():
            return None
        folds = np.random.default_rng(0).permutation(blocks.max() + 1)[blocks] % FOLDS
        own_folds, total_db2 = np.split(folds, np.cumsum([len(spots.counts) for spots in self.spots])[:-1]), 0.0
        for fold in np.unique(folds):
            kept = [own != fold for own in own_folds]
            known = [spots.only(own) for spots, own in zip(self.spots, kept, strict=True)]
            cut = [t._replace(columns=[c[own] for c, own in zip(t.columns, kept, strict=True)]) for t in traces]
            chosen, solution = _best(Regression(self.tx_m, known, shape), cut)
            whole = next(trace for trace in traces if trace.tuning == chosen.tuning)
            for index, spots in enumerate(self.spots):
                out, columns = spots.only(~kept[index]), whole.columns[index][~kept[index]]
                covariance = solution.spread.covariance(self.tx_m[index], out.points_m, known[index].points_m)
                errors_db = columns @ [*-solution.trend, 1] - covariance @ solution.weights[index]
                total_db2 += out.counts @ errors_db**2 + out.scatter_db2.sum()
        return round(math.sqrt(total_db2 / sum(spots.counts.sum() for spots in self.spots)), 3)

    def _crossed_materials(self) -> list[str]:
        """Those that most often stand next to either end of a link, and through which some power can pass."""
        scene, geometry = self.predictor.scene, geometry_of(self.predictor.scene)
        sources_m = np.repeat(self.tx_m, [len(spots.counts) for spots in self.spots], axis=0)
        points_m = np.vstack([spots.points_m for spots in self.spots])
        starts_m, ends_m = np.vstack([sources_m, points_m]), np.vstack([points_m, sources_m])
        lengths_m = np.linalg.norm(ends_m - starts_m, axis=1).clip(1e-9)
        distances_m, faces = geometry.first_hits(starts_m, (ends_m - starts_m + 1e-12) / lengths_m[:, None])
        crossed = Counter(scene.material_ids[geometry.faces[faces[distances_m < lengths_m]]].tolist())
        materials = (scene.materials[index] for index, count in crossed.most_common() if count > 0.02 * len(faces))
        lossy = (each.name for each in materials if 0 < each.properties(self.predictor.frequency_hz)[1] < 100)
        return list(dict.fromkeys(lossy))[:_MOST_MATERIALS]


def levelled(points_m: np.ndarray) -> np.ndarray:
    """Heights within about half a metre of each other as one, since each height costs a map."""
    heights_m, order = np.unique(points_m[:, 2], return_inverse=True)
    groups, first_m = np.zeros(len(heights_m), int), heights_m[0]
    for index, height_m in enumerate(heights_m[1:].tolist(), 1):
        groups[index] = groups[index - 1] + (height_m > first_m + 0.45)
        first_m = height_m if groups[index] > groups[index - 1] else first_m
    means_m = np.bincount(groups[order], points_m[:, 2]) / np.bincount(groups[order])
    return np.column_stack([points_m[:, :2], means_m[groups[order]]])
