"""Placement against an even grid and k-means, and its channels against round-robin.

python benchmarks/placement.py PATH/willowgarage_visual.dae
"""

import argparse
import math
import time

import numpy as np
from scipy.cluster.vq import kmeans

import roomwave
from roomwave.planning.channels import assign_channels
from roomwave.planning.floors import Floor, floor_of
from roomwave.planning.project import MIN_DBM, POWER_DBM, Project
from roomwave.planning.wifi import BANDS
from roomwave.planning.workspace import GivenWorkspace

HEIGHT_M = 2.5


def even_grid_m(indoors_m: np.ndarray, count: int) -> np.ndarray:
    """The middles of equal boxes over the indoor area, each moved indoors if it is not."""
    rows = max(rows for rows in range(1, math.isqrt(count) + 1) if count % rows == 0)
    low_m, size_m = indoors_m.min(axis=0), np.ptp(indoors_m, axis=0)
    shape = (count // rows, rows) if size_m[0] > size_m[1] else (rows, count // rows)
    return nearest_m(indoors_m, low_m + size_m * (np.array(list(np.ndindex(shape))) + 0.5) / shape)


def nearest_m(indoors_m: np.ndarray, places_m: np.ndarray) -> np.ndarray:
    return np.array([indoors_m[np.linalg.norm(indoors_m - place_m, axis=1).argmin()] for place_m in places_m])


def uncovered(predictor: roomwave.Predictor, floor: Floor, tx_m: np.ndarray, quality: str) -> float:
    grid = floor.grid
    maps = predictor.radio_maps(tx_m, grid.z_m, grid.cell_m, grid.bounds_m, quality)
    return float(np.mean(maps.best_gain_db[floor.indoors] + POWER_DBM < MIN_DBM))


def compare_channels(project: Project, workspace: GivenWorkspace, channels: list[int]) -> str:
    project = project.changed(settings=project.settings.with_channels(channels))
    in_turn = [
        point.changed(radios=[point.radios[0].changed(channel=channels[index % len(channels)])])
        for index, point in enumerate(project.access_points)
    ]
    means_db = []
    for plan in (assign_channels(project, workspace), project.changed(access_points=in_turn)):
        layers = workspace.layers(plan, 0, "5")
        means_db.append(layers.sinr_db[layers.floor.indoors].mean())
    return f"Mean SINR on {len(channels)} channels: {means_db[0]:.1f} dB; round-robin {means_db[1]:.1f} dB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene")
    parser.add_argument("--count", type=int, default=4)
    parser.add_argument("--quality", default="reference", help="of the maps that judge the plans")
    options = parser.parse_args()
    scene = roomwave.load_scene(options.scene)
    predictor = roomwave.Predictor(scene, 5.5e9)
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    placement = roomwave.place(predictor, options.count, height_m=HEIGHT_M)
    print(f"Placed in {time.perf_counter() - start_s:.1f} s ({time.process_time() - start_cpu_s:.1f} s of CPU)")
    print(placement.tx_m.tolist())

    floor = floor_of(scene, 0, 1.2)
    indoors_m, z_m = floor.grid.centres_m()[floor.indoors, :2], scene.storeys[0].floor_m + HEIGHT_M
    plans_m = {
        "place": placement.tx_m,
        "Even grid": np.insert(even_grid_m(indoors_m, options.count), 2, z_m, axis=1),
        "k-means": np.insert(nearest_m(indoors_m, kmeans(indoors_m, options.count, rng=0)[0]), 2, z_m, axis=1),
    }
    print(f"Indoors: {len(indoors_m) * floor.grid.cell_m**2:.0f} m2")
    for name, tx_m in plans_m.items():
        print(f"{name}: {uncovered(predictor, floor, tx_m, options.quality):.2%} uncovered", flush=True)
    workspace = GivenWorkspace(predictor)
    for channels in ([36, 40], [36, 40, 44], list(BANDS["5"].usual)):
        print(compare_channels(placement.project, workspace, channels))


if __name__ == "__main__":
    main()
