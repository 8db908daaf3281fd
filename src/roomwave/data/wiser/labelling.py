"""Labelling one scene (section V of the paper)."""

from collections.abc import Callable
from importlib.metadata import version

import numpy as np

from roomwave.data.store import Shard
from roomwave.data.wiser.positions import OpenAir
from roomwave.data.wiser.settings import LABELLERS, Settings
from roomwave.engines import open_engine
from roomwave.models.wiser.frame import scene_voxels
from roomwave.physics.taps import consolidate, limited
from roomwave.predictor import Predictor
from roomwave.results.grid import Grid
from roomwave.results.paths import Paths
from roomwave.results.taps import Taps
from roomwave.scene.indoors import indoor_mask
from roomwave.scene.packing import packed
from roomwave.scene.scene import Scene
from roomwave.units import NO_SIGNAL_DB, to_db

TX_LOWEST_M, TX_BELOW_CEILING_M, SHORTEST_M = 0.8, 0.15, 0.2
TX_PLANE_GAP_M = 0.12  # Sionna scores hardly any rays on a plane that is nearer to its source


def label_scene(scene: Scene, settings: Settings, threads: int | None = None) -> Shard:
    """The same scene and settings always give the same positions, whatever the labeller."""
    voxels = scene_voxels(scene, settings.frequency_hz, settings.voxel_m)
    rng = np.random.default_rng([settings.seed, int(scene.content_hash, 16)])
    tx_m, planes, rx_m, rx_planes, floors_m = _positions(OpenAir(scene, voxels, rng), settings)
    map_z_m = floors_m[:, None] + np.array(settings.heights_m)[planes]
    predictor = Predictor(scene, settings.frequency_hz, LABELLERS[settings.labeller], threads=threads)
    low_m, high_m = scene.bounds_m[:, :2]
    cell_m = float((high_m - low_m).max()) / settings.map_cells
    (x0_m, y0_m), side = low_m, settings.map_cells
    grids = [[Grid(x0_m, y0_m, z_m, cell_m, side, side) for z_m in row] for row in map_z_m]
    trace = _map_tracer(predictor, settings.map_quality)
    gain_db = np.array([[trace(tx, grid) for grid in row] for tx, row in zip(tx_m, grids, strict=True)], np.float32)
    indoors = indoor_mask(scene, [[grid.centres_m() for grid in row] for row in grids])
    raw, taps = [], []
    for tx, receivers_m in zip(tx_m, rx_m, strict=True):
        paths = predictor.paths(tx, receivers_m, settings.max_depth, settings.max_depth)
        taps.append(protocol_taps(paths, voxels.origin_m, settings))
        if settings.raw_paths:
            raw.append({"counts": paths.counts[None], **paths.flat._asdict()})
    scene_arrays, scene_fields = packed(scene)
    arrays = {
        **{f"scene_{name}": array for name, array in scene_arrays.items()},
        **{f"voxel_{name}": getattr(voxels, name) for name in ("origin_m", "index", "area_m2", "offset_m", "values")},
        "tx_m": tx_m,
        "map_corner_m": low_m,
        "map_cell_m": np.array(cell_m),
        "map_z_m": map_z_m,
        "map_height_ids": planes,
        "map_gain_db": gain_db,
        "map_valid": indoors & (gain_db > settings.map_floor_db),
        "rx_m": rx_m,
        "rx_height_ids": rx_planes,
        **{f"tap_{name}": np.stack([getattr(t, name) for t in taps]) for name in ("delay_ns", "gain_db", "valid")},
        **{f"path_{name}": np.concatenate([part[name] for part in raw]) for name in (raw[0] if raw else ())},
    }
    package = "sionna-rt" if settings.labeller == "sionna" else "roomwave"
    details = {"hash": scene.content_hash, "labeller": f"{package} {version(package)}", "scene": scene_fields}
    return Shard(arrays, details)


def _map_tracer(predictor: Predictor, quality: str) -> Callable[[np.ndarray, Grid], np.ndarray]:
    if predictor.engine != "sionna":
        return lambda tx_m, grid: predictor.radio_map(tx_m, grid.z_m, grid.cell_m, grid.bounds_m, quality).gain_db
    # A Predictor would fill in the cells that no ray reached. Labels mask them.
    engine = open_engine("sionna", "maps", predictor.setup)
    return lambda tx_m, grid: to_db(engine.traced_gain(tx_m, grid, *engine.effort(quality, grid.cell_m)))


def protocol_taps(paths: Paths, origin_m: np.ndarray, settings: Settings) -> Taps:  # [links, max_taps]
    """Paths consolidated by voxel, and cut to the strongest and earliest."""
    taps = consolidate(paths, settings.voxel_m, origin_m)
    taps = limited(taps, settings.max_taps, settings.taps_within_db, settings.taps_within_ns)
    spare = (0, 0), (0, settings.max_taps - taps.valid.shape[1])
    return Taps(
        np.pad(taps.delay_ns, spare).astype(np.float32),
        np.pad(taps.gain_db, spare, constant_values=NO_SIGNAL_DB).astype(np.float32),
        np.pad(taps.valid, spare),
    )


def _positions(air: OpenAir, settings: Settings) -> tuple[np.ndarray, ...]:
    """Transmitters [tx, 3], their maps' heights [tx, maps], receivers [tx, links, 3], their heights, and floors."""
    rng, count, heights_m = air.rng, settings.transmitters, np.array(settings.heights_m)
    storeys = np.array([(storey.floor_m, storey.ceiling_m) for storey in air.scene.storeys])
    floors_m, ceilings_m = storeys[rng.integers(len(storeys), size=count)].T
    turns = np.arange(count * settings.maps_per_tx).reshape(count, -1)
    planes = np.sort(rng.permutation(len(heights_m))[turns % len(heights_m)], axis=1)

    def tx_heights_m(which: np.ndarray, plan_m: np.ndarray) -> np.ndarray:
        tall_m = ceilings_m[which] - floors_m[which]
        over_m = TX_LOWEST_M + rng.random(len(which)) * (tall_m - TX_BELOW_CEILING_M - TX_LOWEST_M)
        clear = (np.abs(over_m[:, None] - heights_m[planes[which]]) > TX_PLANE_GAP_M).all(axis=1)
        return np.where(clear, floors_m[which] + over_m, np.nan)

    tx_m, rx_planes = air.draw(count, tx_heights_m), np.empty(count * settings.links_per_tx, np.int64)

    def rx_heights_m(which: np.ndarray, plan_m: np.ndarray) -> np.ndarray:
        rx_planes[which], tx = rng.integers(len(heights_m), size=len(which)), which // settings.links_per_tx
        z_m = floors_m[tx] + heights_m[rx_planes[which]]
        return np.where(np.linalg.norm(np.column_stack([plan_m, z_m]) - tx_m[tx], axis=1) > SHORTEST_M, z_m, np.nan)

    rx_m = air.draw(len(rx_planes), rx_heights_m)
    return tx_m, planes, rx_m.reshape(count, -1, 3), rx_planes.reshape(count, -1), floors_m
