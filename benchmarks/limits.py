"""Time and peak memory on the largest inputs, and the time to load files. Linux only.

python benchmarks/limits.py [FILE_OR_FOLDER...]
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import trimesh

import roomwave
from roomwave.evaluation.bench.inputs import FREQUENCY_HZ, site
from roomwave.evaluation.bench.scaling import peak_mb, side_by_side
from roomwave.scene.generate.flaws import scanned


def timed(call) -> str:
    start = time.perf_counter()
    call()
    return f"{time.perf_counter() - start:.2f} s"


def wide_floor() -> str:
    building, tx_m, _ = site("large")
    scene = side_by_side(building, *np.ceil(200 / np.ptp(building.bounds_m[:, :2], axis=0)).astype(int))
    bounds_m = (*scene.bounds_m[0, :2], *(scene.bounds_m[0, :2] + 200))
    took = timed(lambda: roomwave.Predictor(scene, FREQUENCY_HZ).radio_map(tx_m[0], bounds_m=bounds_m))
    return f"A floor of 200 x 200 m at 0.2 m: {took}, {peak_mb():.0f} MB"


def write_scan(path: Path) -> str:
    building = site("small").scene
    edge_m = float(np.sqrt(5 * building.areas_m2.sum() / 1e6))
    scan = scanned(building, np.random.default_rng(0), edge_m, edge_m / 100, 0)
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(scan.triangles_m)).export(path)
    return f"A scan of {len(scan):,} triangles:"


def scan_map(path: Path) -> str:
    tx_m = site("small").tx_m[0]
    took = timed(lambda: roomwave.Predictor(roomwave.load_scene(path), FREQUENCY_HZ).radio_map(tx_m))
    return f"  loading it and a first map: {took}, {peak_mb():.0f} MB"


def loads(path: Path) -> str:
    first, second = (timed(lambda: roomwave.load_scene(path)) for _ in range(2))
    return f"Loading {path.name}: {first}, then {second}, {peak_mb():.0f} MB"


def many_scenes() -> str:
    peaks_mb = []
    for count in (100, 900):
        for _ in range(count):
            roomwave.Predictor(roomwave.load_scene("example:house"), FREQUENCY_HZ).radio_map((3, 3, 2), quality="draft")
        peaks_mb.append(peak_mb())
    return "A load and a map, 100 times: {:.0f} MB; 1,000 times: {:.0f} MB".format(*peaks_mb)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    files = parser.parse_args().files
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ROOMWAVE_CACHE"] = folder
        scan = Path(folder, "scan.ply")
        jobs = [(wide_floor,), (many_scenes,), (write_scan, scan), (loads, scan), (scan_map, scan)]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            for job in jobs + [(loads, file) for file in files]:
                print(pool.submit(*job).result(), flush=True)
