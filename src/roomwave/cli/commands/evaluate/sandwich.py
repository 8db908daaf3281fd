from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli.common import Json, Threads, Weights, finish, progress
from roomwave.cli.scene_options import SceneFile, takes_scene
from roomwave.errors import InputError, require


@takes_scene
def command(
    scene: SceneFile | None = None,
    weights: Weights = None,
    compare: Annotated[list[Path] | None, typer.Option(help="Further weights to score. May be repeated.")] = None,
    labels: Annotated[Path | None, typer.Option(help="A folder of labels; by default the weights' own.")] = None,
    floor: Annotated[
        int | None, typer.Option(help="Take SCENE as a folder of WiNeRT files, and score this floor.")
    ] = None,
    links: Annotated[int | None, typer.Option(min=1, help="The most links of each test set; all by default.")] = None,
    speed: Annotated[bool, typer.Option("--speed", help="Only time sandwich, hybrid and Sionna RT.")] = False,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Score SANDWICH as its paper does, and from positions alone. By default: the shipped weights on their layout."""
    require("torch", "learn")
    from roomwave.data.sandwich.labels import Dataset, Labels
    from roomwave.data.sandwich.winert import WinertFloor
    from roomwave.engines.sandwich.paths import SHIPPED
    from roomwave.evaluation.sandwich.report import report_text
    from roomwave.evaluation.sandwich.tables import evaluate, links_per_second
    from roomwave.models.weights import read_card, weights_folder
    from roomwave.scene.three_rooms import three_rooms
    from roomwave.training.sandwich import LABELS

    folder = weights_folder(weights, SHIPPED)
    card = read_card(folder, "sandwich")
    dataset: Dataset
    if floor is None:
        dataset = Labels.open(labels or folder / LABELS, scene.load() if scene else three_rooms())
    elif scene is None:
        raise InputError("--floor needs the folder of WiNeRT files: roomwave evaluate sandwich FOLDER --floor ID.")
    else:
        dataset = WinertFloor.open(scene.path, floor, card.data["frequency_hz"])
    if speed:
        engines = ["sandwich", "hybrid", *(["sionna"] if find_spec("sionna") else [])]
        rates = links_per_second(dataset, folder, engines, threads)
        summary = "\n".join(f"{engine}: {rate:,.1f} links a second" for engine, rate in rates.items())
        finish(as_json, {"links_per_second": rates}, summary)
        return
    others = {str(path): path for path in compare or ()}
    if weights is None:
        others["plain"] = weights_folder(None, f"{SHIPPED}-plain")
    with progress("Scoring") as report:
        result = evaluate(dataset, folder, others, max_links=links, threads=threads, progress=report)
    finish(as_json, result, report_text(result))
