from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli.common import Frequency, Json, Quality, Threads, finish, progress
from roomwave.cli.scene_options import SceneFile, takes_scene
from roomwave.errors import InputError, require


@takes_scene
def command(
    scenes: list[SceneFile],
    output: Annotated[Path, typer.Option("--output", "-o", help="The dataset's folder. Run again to resume.")],
    frequency: Frequency = "5.5GHz",
    labeller: Annotated[str, typer.Option(help="roomwave, or sionna for Sionna RT.")] = "roomwave",
    transmitters: Annotated[int, typer.Option(help="In each scene.")] = 27,
    maps: Annotated[int | None, typer.Option(help="For each transmitter, at as many heights; 3 by default.")] = None,
    links: Annotated[int, typer.Option(help="Receivers with taps, for each transmitter.")] = 250,
    heights: Annotated[str | None, typer.Option(help="Of receivers over the floor, like 0.8,1.2,1.6.")] = None,
    quality: Quality = "high",
    raw_paths: Annotated[bool, typer.Option(help="Keep the paths that the taps are made of.")] = True,
    seed: Annotated[int, typer.Option(help="Of the positions.")] = 0,
    workers: Annotated[int | None, typer.Option(help="Dask processes: one a core by default, 0 for none.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a running Dask scheduler.")] = None,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Label scenes for WiSER: voxels, maps, paths and taps.

    A scene is a file, a ScanNet++ folder (one scene or many), or seeds: rooms:10-19, buildings:0-4.
    """
    require("h5py", "learn")
    from roomwave.data.wiser.build import build_dataset
    from roomwave.data.wiser.settings import Settings
    from roomwave.kernel import default_threads
    from roomwave.units import checked_frequency_hz

    heights_m = Settings.heights_m if heights is None else _heights_m(heights)
    settings = Settings(
        labeller=labeller.lower(),
        frequency_hz=checked_frequency_hz(frequency),
        seed=seed,
        transmitters=transmitters,
        heights_m=heights_m,
        maps_per_tx=min(Settings.maps_per_tx, len(heights_m)) if maps is None else maps,
        links_per_tx=links,
        map_quality=quality,
        raw_paths=raw_paths,
    )
    with progress("Labelling") as report:
        outcome = build_dataset(
            output,
            [scene.path for scene in scenes],
            settings,
            workers=default_threads() if workers is None else workers,
            scheduler=scheduler,
            threads=threads,
            progress=report,
            **(scenes[0].options if scenes else {}),
        )
    failures = [f"{name}: {reason}" for name, reason in outcome.failed.items()]
    if not outcome.labelled and not outcome.kept and len(failures) == 1:
        raise InputError(failures[0])
    summary = (
        f"{output}: {len(outcome.labelled)} scenes labelled by {settings.labeller}, {len(outcome.kept)} there already"
    )
    summary += "\n  ".join([f", {len(failures)} failed:", *failures]) if failures else "."
    finish(as_json, {"output": output, "labeller": settings.labeller, **outcome._asdict()}, summary)
    if failures:
        raise typer.Exit(1)


def _heights_m(text: str) -> tuple[float, ...]:
    try:
        return tuple(sorted({float(word) for word in text.replace(",", " ").split()}))
    except ValueError as error:
        raise InputError(f"--heights is {text!r}. Give metres, like --heights 0.8,1.2,1.6.") from error
