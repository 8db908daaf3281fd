"""`roomwave train hybrid`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli.common import Json, Threads, finish, progress
from roomwave.errors import InputError, require

_HELD_OUT_EVERY = 12


def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the weights. A run in it is resumed.")],
    labels: Annotated[Path, typer.Option(help="A folder for the labelled buildings, which later runs reuse.")],
    buildings: Annotated[int, typer.Option(min=2, max=100_000, help="How many buildings to generate.")] = 900,
    steps: Annotated[int, typer.Option(min=1, help="Training steps.")] = 30_000,
    batch: Annotated[int, typer.Option(min=4096, max=1 << 24, help="Map cells in each step.")] = 32_768,
    workers: Annotated[int, typer.Option(min=0, help="Processes that label and probe; 0 works in this one.")] = 0,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    bf16: Annotated[bool, typer.Option("--bf16", help="Train in mixed precision.")] = False,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Label generated buildings, and train the default engine's denoiser on them."""
    torch = require("torch", "learn")
    from roomwave.data import hybrid as data
    from roomwave.data.runner import fill
    from roomwave.data.store import Store
    from roomwave.models.hybrid.network import Denoiser, DenoiserConfig, to_onnx
    from roomwave.models.hybrid.runtime import GRAPH, MODEL
    from roomwave.models.weights import Card, save_weights
    from roomwave.training import hybrid as training
    from roomwave.training.hardware import Hardware
    from roomwave.training.loop import Watch, train

    hardware = Hardware(device=device, bf16=bf16, threads=threads)
    store = Store.create(labels, data.KIND, {"effort": asdict(data.LABEL_EFFORT)})
    jobs = {f"{seed:06}": seed for seed in range(buildings)}
    with progress("Labelling") as report:
        failed = fill(store, data.label, jobs, workers=workers, progress=report).failed
    names = [name for name in jobs if name not in failed]
    if len(names) < 2:
        raise InputError(f"Only {len(names)} building(s) could be labelled: {next(iter(failed.values()))}")
    held_out_names = names[::_HELD_OUT_EVERY]
    with progress("Probing") as report:
        held_out = training.samples(store, held_out_names, report, workers, "standard")
        samples = training.samples(store, sorted({*names} - {*held_out_names}), report, workers)
    loss = training.Loss(samples, batch, device)
    config = DenoiserConfig()
    torch.manual_seed(0)
    network = Denoiser(config)
    with progress("Training") as report:
        watch = Watch(progress=report, validate=lambda model: training.scores(model, held_out))
        settings = {"model": MODEL, "buildings": buildings, "batch": batch, **asdict(config)}
        train(network, loss, training.schedule(steps), output, settings=settings, hardware=hardware, watch=watch)

    scores = training.scores(network, held_out)
    options = f"--buildings {buildings} --steps {steps} --batch {batch} --device {device}{' --bf16' * bf16}"
    card = Card(
        model=MODEL,
        preset="default",
        config=asdict(config),
        data={
            "source": "generated buildings, labelled by roomwave's own ray probe",
            "training_buildings": len(names) - len(held_out_names),
            "held_out_buildings": len(held_out_names),
            "label_effort": store.settings["effort"],
        },
        command=f"roomwave train hybrid {options} --labels L -o W",
        scores={"held_out_standard": scores},
    )
    save_weights(output, card, network, {GRAPH: to_onnx(network)})
    figures = "".join(f" {name} {value:.3f}" for name, value in scores.items())
    finish(as_json, {"output": output, "failed": failed, **scores}, f"Wrote {output}. On held-out buildings:{figures}")
