"""`roomwave paths`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from roomwave.cli import common
from roomwave.cli.option_groups import Keywords, takes_engine
from roomwave.cli.scene_options import SceneFile, takes_scene
from roomwave.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from roomwave.results.paths import Paths
    from roomwave.scene.scene import Scene

_POINTS = "X,Y,Z|FILE"


def _option(flag: str, metavar: str, summary: str, panel: str | None = None) -> Any:
    return typer.Option(*flag.split(), metavar=metavar, help=summary, rich_help_panel=panel)


@takes_scene
@takes_engine
def command(
    *,
    scene: SceneFile,
    tx: Annotated[list[str], _option("--tx", _POINTS, "A transmitter in metres, or a CSV list. May be repeated.")],
    rx: Annotated[list[str], _option("--rx", _POINTS, "A receiver in metres, or a CSV list. May be repeated.")],
    frequency: common.Frequency,
    z: Annotated[float | None, _option("--z", "METRES", "The receivers' z, for a list that has only x and y.")] = None,
    output: Annotated[
        list[Path] | None,
        _option(
            "--output -o",
            "FILE",
            "Paths as .npz or .csv, or a picture of one link. May be repeated. With no output named: paths.npz.",
            "Output",
        ),
    ] = None,
    statistics: Annotated[
        Path | None, _option("--statistics", "FILE", "A .csv with each link's gain, spreads and K-factor.", "Output")
    ] = None,
    taps: Annotated[Path | None, _option("--taps", "FILE", "Multipath taps, as .npz or .csv.", "Output")] = None,
    deepmimo: Annotated[Path | None, _option("--deepmimo", "FOLDER", "A new DeepMIMO v4 scenario.", "Output")] = None,
    link: Annotated[int, _option("--link", "N", "The receiver that a picture shows, from 0.", "Output")] = 0,
    bandwidth: Annotated[
        str | None,
        _option(
            "--bandwidth",
            "HZ",
            "Such as 80MHz: adds impulse responses to an .npz, and the band-limited profile to a picture.",
            "Output",
        ),
    ] = None,
    speed: Annotated[
        float | None,
        _option("--speed", "M/S", "Take the receivers as a route at this speed: adds Doppler shifts.", "Output"),
    ] = None,
    max_reflections: Annotated[int, _option("--max-reflections", "N", "Reflections on one path.")] = 3,
    max_depth: Annotated[
        int | None, _option("--max-depth", "N", "Reflections and crossings together, as in Sionna.")
    ] = None,
    max_paths: Annotated[int | None, _option("--max-paths", "N", "Keep only each link's strongest.")] = None,
    engine: Keywords,
    as_json: common.Json = False,
) -> None:
    """Trace the ray paths of links, and write their channels."""
    from roomwave.engines.links import check_count
    from roomwave.export import paths as export
    from roomwave.export.deepmimo import check_folder
    from roomwave.predictor import Predictor
    from roomwave.results.channels import checked_bandwidth_hz
    from roomwave.units import checked_frequency_hz

    if engine["scattering"] and engine["engine"] != "sionna":
        raise InputError(
            f"The {engine['engine']} engine traces no diffuse paths. Add --engine sionna, or leave --scattering out."
        )
    outputs = output or ([] if statistics or taps or deepmimo else [Path("paths.npz")])
    _check_outputs(outputs, statistics, taps, [scene.path, *tx, *rx])
    if deepmimo:
        check_folder(deepmimo)
    bandwidth_hz = None if bandwidth is None else checked_bandwidth_hz(bandwidth, checked_frequency_hz(frequency))
    tx_m, rx_m = _points_m(tx, "--tx", None), _points_m(rx, "--rx", z)
    tx_m = tx_m[0] if len(tx_m) == 1 else tx_m
    check_count("--link", link, 0, len(rx_m) - 1)
    velocity_m_per_s = None if speed is None else _route_velocity_m_per_s(rx_m, speed)
    predictor = Predictor(scene.load(), frequency, **engine)

    result: dict[str, Any] = {"engine": predictor.engine, "frequency_hz": predictor.frequency_hz}
    result["links"] = len(rx_m) * (tx_m.size // 3)
    lines, paths, start = [], None, time.perf_counter()
    if outputs or statistics or deepmimo:
        with common.progress("Paths") as advance:
            paths = predictor.paths(tx_m, rx_m, max_reflections, max_depth, max_paths, progress=advance)
    if taps:
        with common.progress("Taps") as advance:
            found = predictor.taps(tx_m, rx_m, max_reflections, max_depth, progress=advance)
    result["seconds"] = time.perf_counter() - start

    if paths is not None:
        with common.progress("Writing"):
            if deepmimo:  # first, since it alone can still refuse
                paths.save_deepmimo(deepmimo)
            for path in outputs:
                _write(paths, predictor.scene, path, link, bandwidth_hz, velocity_m_per_s)
            if statistics:
                export.save_statistics(paths, statistics)
        result |= _figures(paths)
        lines.append(_summary(result))
    if taps:
        export.save_taps(found, rx_m, taps)
        result["taps"] = int(found.valid.sum())
        lines.append(f"{result['taps']:,} taps on {result['links']:,} link(s).")
    result["files"] = [path for path in (*outputs, statistics, taps, deepmimo) if path]
    common.finish(as_json, result, "\n".join([*lines, f"Wrote {', '.join(map(str, result['files']))}."]))


def _check_outputs(outputs: list[Path], statistics: Path | None, taps: Path | None, inputs: list[str]) -> None:
    from roomwave.export import maps
    from roomwave.export.paths import SUFFIXES
    from roomwave.files import checked_suffix

    for path in outputs:
        checked_suffix(path, "paths", maps.SUFFIXES)
    if statistics:
        checked_suffix(statistics, "statistics", (".csv",))
    if taps:
        checked_suffix(taps, "taps", SUFFIXES)
    taken = {Path(word).resolve() for word in inputs}
    for path in filter(None, (*outputs, statistics, taps)):
        if path.resolve() in taken:
            raise InputError(f"{path} is named twice, and would be overwritten. Give each output a name of its own.")
        taken.add(path.resolve())


def _points_m(words: list[str], option: str, z_m: float | None) -> np.ndarray:  # [points, 3]
    """Each word is a point, or a file of them."""
    import numpy as np

    from roomwave.tables import read_lengths_m

    lists_m = []
    for word in words:
        if not (Path(word).is_file() or Path(word).suffix[1:].isalpha()):
            lists_m.append(np.array([common.numbers(word, option, "3,4,1.5")]))
            continue
        points_m = read_lengths_m(word, ("x", "y", "z"), optional=int(option == "--rx"))
        if (points_m.shape[1] == 2) == (z_m is None):
            raise InputError(
                f"{word} has no z column. Add one, or give every receiver's z with --z."
                if z_m is None
                else f"{word} has a z column, and --z is given too. Leave one of them out."
            )
        lists_m.append(points_m if z_m is None else np.insert(points_m, 2, z_m, axis=1))
    return np.concatenate(lists_m)


def _route_velocity_m_per_s(rx_m: np.ndarray, speed_m_per_s: float) -> np.ndarray:  # [links, 3]
    import numpy as np

    steps_m = np.linalg.norm(np.diff(rx_m, axis=0), axis=1)
    if not 0 < speed_m_per_s < np.inf or not steps_m.size or not steps_m.all():
        raise InputError(
            f"--speed is {speed_m_per_s:g}, on a route of {len(rx_m)} point(s). "
            "Give a speed above 0, and two or more receivers, each apart from the one before."
        )
    return np.gradient(rx_m, np.append(0, np.cumsum(steps_m)) / speed_m_per_s, axis=0)


def _write(
    paths: Paths, scene: Scene, path: Path, link: int, bandwidth_hz: float | None, velocity_m_per_s: np.ndarray | None
) -> None:
    from roomwave.export.paths import SUFFIXES, save_paths
    from roomwave.results.channels import doppler_hz

    if path.suffix.lower() not in SUFFIXES:
        from roomwave.export.figures import save_figure

        shown = paths[int(paths.total_gain_db[:, link].argmax())] if paths.counts.ndim == 2 else paths
        save_figure(shown.plot(scene, link, bandwidth_hz=bandwidth_hz), path)
        return
    arrays = {}
    if bandwidth_hz and path.suffix.lower() == ".npz":
        arrays = {
            "bandwidth_hz": bandwidth_hz,
            "impulse_response": paths.impulse_response(bandwidth_hz, all_ports=True),
        }
    save_paths(
        paths, path, None if velocity_m_per_s is None else doppler_hz(paths, velocity_m_per_s, (0, 0, 0)), **arrays
    )


def _figures(paths: Paths) -> dict[str, Any]:
    import numpy as np

    reached = paths.counts > 0
    medians = {"median_gain_db": paths.total_gain_db, "median_delay_spread_ns": paths.delay_spread_ns}
    return {
        "paths": int(paths.counts.sum()),
        "links_in_line_of_sight": int(paths.line_of_sight.sum()),
        "links_without_paths": int((~reached).sum()),
        **{name: float(np.median(values[reached])) if reached.any() else None for name, values in medians.items()},
    }


def _summary(result: dict[str, Any]) -> str:
    text = (
        f"{result['paths']:,} paths on {result['links']:,} link(s): {result['links_in_line_of_sight']:,} in line of "
        f"sight, and {result['links_without_paths']:,} without any path."
    )
    if result["paths"]:
        text += "\nMedian gain {median_gain_db:.1f} dB, delay spread {median_delay_spread_ns:.1f} ns.".format(**result)
    return text
