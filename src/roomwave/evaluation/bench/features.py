"""Each feature's time through Python and as a whole command, beside Sionna RT where it does the same job."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from roomwave.errors import InputError
from roomwave.evaluation.bench.inputs import FREQUENCY_HZ, SIZES, Site, installed, seconds, site, site_in
from roomwave.export.report import report_html
from roomwave.planning.calibration import calibrate
from roomwave.planning.placement import place
from roomwave.planning.workspace import GivenWorkspace
from roomwave.predictor import Predictor
from roomwave.scene.generate import generate_room
from roomwave.scene.readers import load_scene
from roomwave.scene.writers import save_scene
from roomwave.tables import write_table

_LINKS, _SIONNA_LINKS, _SURVEY_POINTS = 1000, 16, 200


class Feature(NamedTuple):
    name: str
    python: Callable[[], Any]
    command: str | None = None  # run in the folder that holds the inputs
    sionna_s: Callable[[], float] | None = None


def rows() -> Iterator[dict[str, Any]]:
    inputs: dict[str, Callable[[Path], Iterator[Feature]]] = {size: partial(_in_building, site(size)) for size in SIZES}
    for size, features in (inputs | {"room": _learned}).items():
        with tempfile.TemporaryDirectory() as folder:
            for name, python, command, sionna_s in features(Path(folder)):
                yield {
                    "input": size,
                    "feature": name,
                    "python_s": seconds(python),
                    "command_s": seconds(partial(_run, command, folder)) if command else None,
                    "sionna_s": sionna_s() if sionna_s and installed("sionna") else None,
                }


def _run(command: str, folder: str) -> None:
    # The second run of `place` and `calibrate` must not find the first one's project.
    Path(folder, "new.yaml").unlink(missing_ok=True)
    done = subprocess.run(
        [sys.executable, "-m", "roomwave", *command.split()], cwd=folder, capture_output=True, text=True
    )
    if "Error:" in done.stderr or "Traceback" in done.stderr:
        raise InputError(f"`roomwave {command}` failed: {done.stderr.splitlines()[-1]}")


def _written(where: Site, folder: Path, name: str) -> str:
    """Write a site's files, and return the words that name its scene, first transmitter and frequency."""
    save_scene(where.scene, folder / f"{name}.glb")
    write_table(folder / f"{name}.csv", ["x", "y", "z"], where.rx_m[:_LINKS].tolist())
    return f"{name}.glb {_tx_words(where.tx_m[:1])}"


def _tx_words(tx_m: np.ndarray) -> str:
    return " ".join(f"--tx={x},{y},{z}" for x, y, z in tx_m.tolist())


def _in_building(where: Site, folder: Path) -> Iterator[Feature]:
    (scene, tx_m, rx_m), links_m = where, where.rx_m[:_LINKS]
    predictor, one = Predictor(scene, FREQUENCY_HZ), f"{_written(where, folder, 'site')} -f {FREQUENCY_HZ}"

    def sionna_map_s() -> float:
        return seconds(partial(Predictor(scene, FREQUENCY_HZ, "sionna").radio_map, tx_m[0]))

    def sionna_paths_s() -> float:
        ask = partial(Predictor(scene, FREQUENCY_HZ, "sionna").paths, tx_m[0], rx_m[:_SIONNA_LINKS], max_depth=3)
        return seconds(ask) * _LINKS / _SIONNA_LINKS

    yield Feature("load", partial(load_scene, folder / "site.glb"), "inspect site.glb")
    yield Feature("convert", partial(save_scene, scene, folder / "site.xml"), "convert site.glb -o site.xml")
    yield Feature("first map", lambda: Predictor(scene.translated((0, 0, 0)), FREQUENCY_HZ).radio_map(tx_m[0]))
    yield Feature("map", partial(predictor.radio_map, tx_m[0]), f"map {one} -o map.png", sionna_map_s)
    yield Feature("16 maps", partial(predictor.radio_maps, tx_m), f"map {one} {_tx_words(tx_m[1:])} -o map.npz")
    yield Feature("gain at 10,000 points", partial(predictor.gain_db_at, tx_m[0], rx_m))
    bending = Predictor(scene, FREQUENCY_HZ, diffraction=True)
    yield Feature("map with diffraction", partial(bending.radio_map, tx_m[0]), f"map {one} --diffraction -o map.npz")
    paths = f"paths {one} --rx site.csv"
    ask = partial(predictor.paths, tx_m[0], links_m)
    yield Feature("1,000 links to depth 3", partial(ask, max_depth=3), f"{paths} --max-depth 3", sionna_paths_s)
    yield Feature("1,000 links", ask, paths)
    yield Feature("taps of 1,000 links", partial(predictor.taps, tx_m[0], links_m), f"{paths} --taps taps.npz")
    yield Feature("1,000 responses of 256 tones", partial(ask().frequency_response, np.arange(256) * 312.5e3))
    yield Feature("place 3", partial(place, predictor, 3), "place site.glb -n 3 -o new.yaml")

    points_m, rng = rx_m[:_SURVEY_POINTS], np.random.default_rng(0)
    rss_dbm = np.transpose([15 + predictor.gain_db_at(source_m, points_m) for source_m in tx_m[:3]])
    rss_dbm = np.maximum(rss_dbm + rng.normal(0, 3, rss_dbm.shape), -100)
    names = ["AP1", "AP2", "AP3"]
    write_table(folder / "survey.csv", ["x", "y", *names], np.column_stack([points_m[:, :2], rss_dbm]).tolist())
    write_table(
        folder / "aps.csv",
        ["name", "x", "y", "z"],
        [[name, *at] for name, at in zip(names, tx_m.tolist(), strict=False)],
    )
    given = "--access-points aps.csv --band 5"
    fit = partial(calibrate, predictor, tx_m[:3], points_m, rss_dbm)
    yield Feature("calibrate to 200 points", fit, f"calibrate site.glb survey.csv {given} -o new.yaml")
    project = place(predictor, 3).project
    yield Feature("report", lambda: report_html(project, GivenWorkspace(predictor)), f"report site.glb {given}")


def _learned(folder: Path) -> Iterator[Feature]:
    """The papers' engines, in the rooms and at the frequency of their shipped weights."""
    if not installed("torch"):
        return
    room = site_in(generate_room(5_000_000))
    wiser, one = Predictor(room.scene, 5.5e9, "wiser"), f"{_written(room, folder, 'room')} -f 5.5GHz --engine wiser"
    yield Feature("wiser map", partial(wiser.radio_map, room.tx_m[0]), f"map {one} -o map.npz")
    taps = partial(wiser.taps, room.tx_m[0], room.rx_m[:_LINKS])
    yield Feature("wiser taps of 1,000 links", taps, f"paths {one} --rx room.csv --taps taps.npz")
    rooms = site_in(load_scene("example:three-rooms"))
    _written(rooms, folder, "rooms")
    yield Feature(
        "sandwich paths of 1,000 links",
        partial(Predictor(rooms.scene, 3.5e9, "sandwich").paths, rooms.tx_m[0], rooms.rx_m[:_LINKS]),
        f"paths example:three-rooms {_tx_words(rooms.tx_m[:1])} -f 3.5GHz --engine sandwich --rx rooms.csv",
    )
