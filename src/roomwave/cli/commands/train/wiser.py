import shlex
from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli.common import Json, Threads, finish, progress
from roomwave.errors import require

_WEIGHTS = "Weights to fine-tune: a folder, or 'shipped'. Given twice, warm starts: one of maps, one of taps."
_WITHOUT = "Leave out a part: map-self-attention, corridor, tap-cross-attention or tap-self-attention."


def command(
    dataset: Annotated[Path, typer.Argument(help="A folder from `roomwave dataset`.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the weights. Run again to resume.")],
    preset: Annotated[str | None, typer.Option(help="compact (the default), or paper for Appendix A.")] = None,
    steps: Annotated[int, typer.Option(help="Over all phases.")] = 12_000,
    scheme: Annotated[str, typer.Option(help="alternating, joint, or one task alone: maps or taps.")] = "alternating",
    without: Annotated[str | None, typer.Option(help=_WITHOUT)] = None,
    weights: Annotated[list[str] | None, typer.Option(help=_WEIGHTS)] = None,
    hold_out: Annotated[str, typer.Option(help="For validation: rooms, transmitters or heights.")] = "rooms",
    share: Annotated[float, typer.Option(help="The share of them to hold out.")] = 0.05,
    learning_rate: Annotated[float | None, typer.Option(help="The preset's by default.")] = None,
    seed: int = 0,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    bf16: Annotated[bool, typer.Option("--bf16", help="Mixed precision.")] = False,
    processes: Annotated[int, typer.Option(help="For DDP; with cuda, the number of GPUs.")] = 1,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Train or fine-tune WiSER, the geometry-only network."""
    require("torch", "learn")
    from roomwave.data.wiser.dataset import Split
    from roomwave.training.hardware import Hardware
    from roomwave.training.wiser.recipe import Recipe
    from roomwave.training.wiser.run import train_wiser

    chosen = {"preset": preset, "without": without, "scheme": scheme, "steps": steps, "learning_rate": learning_rate}
    # The card names folders without their paths, which are nobody else's business.
    words = ["roomwave", "train", "wiser", dataset.name, "-o", output.name, *["--bf16"] * bf16]
    for name, value in (
        *(chosen | {"seed": seed, "hold_out": hold_out, "share": share, "processes": processes}).items(),
        *(("weights", Path(folder).name) for folder in weights or ()),
    ):
        words += [] if value is None else [f"--{name.replace('_', '-')}", str(value)]
    with progress("Training") as report:
        card = train_wiser(
            dataset,
            output,
            Recipe(preset=preset, without=without, scheme=scheme, steps=steps, learning_rate=learning_rate, seed=seed),
            split=Split(hold_out, share),
            weights=weights or (),
            hardware=Hardware(device=device, bf16=bf16, processes=processes, threads=threads),
            command=shlex.join(words),
            progress=report,
        )
    scores = [f"{name.removeprefix('validation_')} {value:.3f}" for name, value in card.scores.items()]
    held = f"On held-out {hold_out}: {', '.join(scores)}." if scores else "Nothing was held out to score."
    summary = f"Trained preset {card.preset} for {steps} steps. Weights and curves.png are in {output}.\n{held}"
    finish(as_json, {"output": output, "preset": card.preset, "steps": steps, "scores": card.scores}, summary)
