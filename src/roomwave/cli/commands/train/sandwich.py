import shlex
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli.common import Frequency, Json, Threads, finish, progress
from roomwave.cli.scene_options import SceneFile, takes_scene
from roomwave.errors import InputError, require
from roomwave.units import checked_frequency_hz


@takes_scene
def command(
    scene: SceneFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the weights. A run in it is resumed.")],
    frequency: Frequency = "3.5GHz",
    preset: Annotated[
        str, typer.Option(help="guided, plain (the paper's method), paper, typed or vanilla.")
    ] = "guided",
    labeller: Annotated[str, typer.Option(help="The engine that labels the links: hybrid or sionna.")] = "hybrid",
    labels: Annotated[Path | None, typer.Option(help="Use the labels of an earlier run: its folder `labels`.")] = None,
    floor: Annotated[
        int | None, typer.Option(help="Take SCENE as a folder of WiNeRT files, and fit this floor.")
    ] = None,
    transmitters: Annotated[int, typer.Option(min=1, max=5000, help="Training transmitters.")] = 10,
    receivers: Annotated[int, typer.Option(min=1, max=1800, help="Receivers a training transmitter.")] = 96,
    test_receivers: Annotated[int, typer.Option(min=1, max=1800, help="Receivers a test transmitter.")] = 24,
    max_depth: Annotated[int, typer.Option(min=1, max=8, help="Interactions a path.")] = 4,
    steps: Annotated[int | None, typer.Option(min=1, help="Training steps; the preset's by default.")] = None,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Label one scene's links, and fit SANDWICH's decision transformer to their paths."""
    require("torch", "learn")
    from roomwave.data.sandwich.labels import Dataset, Labels, label
    from roomwave.data.sandwich.splits import SPLITS
    from roomwave.data.sandwich.winert import WinertFloor
    from roomwave.evaluation.sandwich.tables import quick_scores, sampled
    from roomwave.models.sandwich.config import preset_named
    from roomwave.models.weights import Card, save_weights
    from roomwave.training.hardware import Hardware
    from roomwave.training.sandwich import LABELS, RUN, check_output, fit

    started, frequency_hz = time.perf_counter(), checked_frequency_hz(frequency)
    config, hardware = preset_named(preset), Hardware(device=device, threads=threads)
    config = replace(config, steps=steps or config.steps)
    if floor is not None and labels is not None:
        raise InputError("--floor reads its labels from the WiNeRT files. Leave --labels out.")
    check_output(output)
    dataset: Dataset
    if floor is not None:
        dataset = WinertFloor.open(scene.path, floor, frequency_hz)
    elif labels is not None:
        dataset = Labels.open(labels, scene.load())
    else:
        counts = dict.fromkeys(SPLITS, test_receivers) | {"train": receivers}
        with progress("Labelling") as report:
            dataset = label(
                scene.load(), frequency_hz, output / LABELS, counts,
                engine=labeller, transmitters=transmitters, depth=max_depth, threads=threads, progress=report,
            )  # fmt: skip
    links = sampled(dataset.links("train"), None if labels else transmitters * receivers)
    labelled = time.perf_counter()
    with progress("Training") as report:
        policy = fit(dataset.scene, links, config, output / RUN, hardware=hardware, progress=report)
    seconds = {"labelling_s": labelled - started, "training_s": time.perf_counter() - labelled}

    name = Path(scene.path).name
    data = {"scene": name, "labeller": dataset.labeller, "frequency_hz": dataset.frequency_hz, "links": len(links)}
    words = ["--floor", floor] if floor is not None else ["--labeller", dataset.labeller, "--max-depth", links.depth]
    words += ["--frequency", f"{dataset.frequency_hz / 1e9:g}GHz", "--preset", preset, "--steps", config.steps]
    words += ["--transmitters", transmitters, "--receivers", receivers, "-o", "FOLDER"]
    again = shlex.join(["roomwave", "train", "sandwich", name, *map(str, words)])
    card = Card(model="sandwich", preset=preset, config=policy.card_config(), data=data, command=again)
    save_weights(output, card, policy)
    summary = f"Fitted {links.valid.sum()} paths on {len(links)} links in {sum(seconds.values()):.0f} s: {output}"
    scores = {}
    if floor is None:
        scores = quick_scores(dataset, output, dataset.links("validation"), threads)
        save_weights(output, replace(card, scores={"validation": scores}), policy)
        summary += (
            f"\nOn new transmitters it finds {scores['blind_power_found']:.1%} of the indirect power, and follows a "
            f"given launch to {scores['seeded_angle_mae_rad']:.3f} rad."
        )
    finish(as_json, {"output": output, **data, **seconds, **scores}, summary)
