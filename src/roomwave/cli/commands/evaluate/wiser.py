from pathlib import Path
from typing import Annotated, Any

import typer

from roomwave.cli.common import Json, Threads, finish, progress
from roomwave.errors import InputError, require

_WEIGHTS = "A folder from `roomwave train wiser`, or 'shipped'. Repeat it to compare ablations or training schemes."


def command(
    dataset: Annotated[Path | None, typer.Argument(help="A dataset; the ten frozen test rooms by default.")] = None,
    weights: Annotated[list[str] | None, typer.Option(help=_WEIGHTS)] = None,
    predictions: Annotated[Path | None, typer.Option(help="An .npz of your own model's maps, taps or both.")] = None,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Fit the five learned baselines to each room.")
    ] = False,
    effort: Annotated[float, typer.Option(help="Multiplies the baselines' training steps.")] = 1.0,
    part: Annotated[str | None, typer.Option(help="all, train or test; test if a split is given.")] = None,
    hold_out: Annotated[str | None, typer.Option(help="The split: rooms, transmitters or heights.")] = None,
    share: Annotated[float | None, typer.Option(help="The share that it holds out.")] = None,
    figures: Annotated[Path | None, typer.Option(help="A folder for the paper's Figures 4 and 5.")] = None,
    device: Annotated[str, typer.Option(help="Of the wiser network: cpu or cuda.")] = "cpu",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Score WiSER, hybrid, baselines and your own predictions with the paper's metrics.

    Without --hold-out and --share, --part splits a DATASET as the first --weights were trained.
    """
    require("torch", "learn")
    from dataclasses import replace

    from roomwave.data.wiser.dataset import Split, WiserDataset
    from roomwave.evaluation.wiser.baselines import Baselines
    from roomwave.evaluation.wiser.tables import TEST_ROOMS, evaluate, tables_text
    from roomwave.models.weights import read_card
    from roomwave.models.wiser.network import MODEL, network_folder

    if figures is not None and figures.is_file():
        raise InputError(f"--figures is the file {figures}. Give a folder.")
    given: dict[str, Any] = {
        name: value for name, value in (("hold_out", hold_out), ("share", share)) if value is not None
    }
    trained = read_card(network_folder(weights[0]), MODEL).data.get("split", {}) if weights else {}
    chosen = WiserDataset(
        dataset or TEST_ROOMS, part or ("test" if given else "all"), replace(Split(**trained), **given)
    )
    if not len(chosen):
        raise InputError(f"The split leaves no {chosen.part} part in {chosen.store.folder}. Use --part all.")
    with progress("Scoring") as report:
        result = evaluate(
            chosen,
            weights=weights or (),
            predictions=predictions,
            baselines=Baselines(effort, threads) if baselines else None,
            figures=figures,
            device=device,
            threads=threads,
            progress=report,
        )
    finish(as_json, result, tables_text(result))
