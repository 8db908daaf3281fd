"""How time and memory grow with ten times the work, and what a second core gives."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from roomwave.evaluation.bench.inputs import FREQUENCY_HZ, seconds, site
from roomwave.predictor import Predictor
from roomwave.scene.generate.flaws import scanned
from roomwave.scene.scene import Scene


def rows() -> Iterator[dict[str, Any]]:
    for job in (_area, _triangles, _transmitters, _links):
        (usual_s, usual_mb), (tenfold_s, tenfold_mb) = (_in_own_process(job, times) for times in (1, 10))
        change = f"10 x the {job.__name__.strip('_')}"
        yield {
            "change": change,
            "before_s": usual_s,
            "after_s": tenfold_s,
            "before_mb": usual_mb,
            "after_mb": tenfold_mb,
        }
    scene, tx_m, rx_m = site("large")
    one, two = (Predictor(scene, FREQUENCY_HZ, threads=threads) for threads in (1, 2))
    asks: dict[str, Callable[[Predictor], Any]] = {
        "a map": lambda predictor: predictor.radio_map(tx_m[0]),
        "16 maps": lambda predictor: predictor.radio_maps(tx_m),
        "10,000 links": lambda predictor: predictor.paths(tx_m[0], rx_m, max_depth=3),
    }
    for name, ask in asks.items():
        yield {
            "change": f"2 cores, not 1: {name}",
            "before_s": seconds(partial(ask, one)),
            "after_s": seconds(partial(ask, two)),
        }


def _in_own_process(job: Callable[[int], Callable[[], Any]], times: int) -> tuple[float, float | None]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, job, times).result()


def _measured(job: Callable[[int], Callable[[], Any]], times: int) -> tuple[float, float | None]:
    return seconds(job(times)), peak_mb()


def peak_mb() -> float | None:
    """The most memory that this process has held."""
    if sys.platform != "linux":
        return None
    # The kernel's own record starts again with each program; getrusage would carry over the parent's.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def side_by_side(scene: Scene, columns: int, rows: int) -> Scene:
    step_m = np.ptp(scene.bounds_m, axis=0) + 0.5
    copies = (scene.translated(step_m * place) for place in np.ndindex(columns, rows, 1))
    return Scene.from_parts((part for copy in copies for part in copy.parts()), known_storeys=scene.storeys)


def _area(times: int) -> Callable[[], Any]:
    scene, tx_m, _ = site("large")
    campus = side_by_side(scene, times // 2, 2) if times > 1 else scene
    return partial(Predictor(campus, FREQUENCY_HZ).radio_map, tx_m[0])


def _triangles(times: int) -> Callable[[], Any]:
    """The first map of a finely divided scan, with the building of its search tree."""
    scene, tx_m, _ = site("small")
    edge_m = float(np.sqrt(5 * scene.areas_m2.sum() / (100_000 * times)))
    scan = scanned(scene, np.random.default_rng(0), edge_m, edge_m / 100, 0)
    return lambda: Predictor(scan.translated((0, 0, 0)), FREQUENCY_HZ).radio_map(tx_m[0])


def _transmitters(times: int) -> Callable[[], Any]:
    scene, tx_m, _ = site("large")
    return partial(Predictor(scene, FREQUENCY_HZ).radio_maps, np.tile(tx_m[:4], (times, 1)))


def _links(times: int) -> Callable[[], Any]:
    scene, tx_m, rx_m = site("small")
    return partial(Predictor(scene, FREQUENCY_HZ).paths, tx_m[0], np.tile(rx_m, (times, 1)), max_depth=3)
