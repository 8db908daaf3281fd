"""Training or fine-tuning WiSER on a dataset."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from roomwave.data.wiser.dataset import Split, WiserDataset
from roomwave.errors import InputError
from roomwave.evaluation.wiser.metrics import map_scores, tap_errors, tap_scores
from roomwave.models.weights import Card, save_weights
from roomwave.models.wiser.config import configured
from roomwave.models.wiser.losses import TrueTaps, map_loss, tap_loss
from roomwave.models.wiser.network import MODEL, Wiser, load_network, network_folder
from roomwave.training.hardware import Hardware
from roomwave.training.loop import Step, Watch, train
from roomwave.training.wiser.batches import Batches
from roomwave.training.wiser.recipe import MAPS, SIZES, TAPS, Recipe

HASH_DIGITS = 10  # of each scene's, in the card
_VALIDATION_BATCHES = 24


@dataclass(frozen=True)
class Loss:
    """Equation 22 with equal weights, or the one term of a single-task phase."""

    batches: Batches

    def __call__(self, network: Wiser, step: Step) -> dict[str, Tensor]:
        batch, figures = self.batches.draw(step.rng), {}
        memory = network.condition(network.encode(batch.rooms, batch.turns), batch.tx_m)
        tensor = partial(torch.as_tensor, device=step.device)
        if step.phase != TAPS:
            gain_db, true_db, valid = network.maps(memory, batch.cells_m), tensor(batch.gain_db), tensor(batch.valid)
            figures["map_loss"] = map_loss(gain_db, true_db, valid)
        if step.phase != MAPS:
            true = TrueTaps(*map(tensor, (batch.taps.delay_ns, batch.taps.gain_db, batch.taps.valid)))
            figures["tap_loss"] = tap_loss(network.taps(memory, batch.rx_m), true)
        return {"loss": torch.stack(list(figures.values())).sum(), **figures}


def validate(batches: Batches, views: Sequence[str], network: Wiser) -> dict[str, float]:
    """The metrics on one fixed sample of the held-out part."""
    rng, errors_db, errors = np.random.default_rng(0), [np.empty(0)], []
    for batch in (batches.draw(rng) for _ in range(_VALIDATION_BATCHES)):
        memory = network.condition(network.encode(batch.rooms), batch.tx_m)
        if MAPS in views:
            errors_db.append((network.maps(memory, batch.cells_m).cpu().numpy() - batch.gain_db)[batch.valid])
        if TAPS in views:
            errors.append(tap_errors(network.taps(memory, batch.rx_m).taps(), batch.taps))
    error_db = np.concatenate(errors_db)
    return (map_scores(error_db) if len(error_db) else {}) | (tap_scores(errors) if errors else {})


def train_wiser(
    dataset: str | Path,
    output: str | Path,
    recipe: Recipe | None = None,
    *,
    split: Split | None = None,
    weights: Sequence[str | Path] = (),  # to start from: "shipped", one folder, or one of maps and one of taps
    hardware: Hardware | None = None,
    command: str = "",
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Card:
    """Train into the folder `output`, or resume the run that it holds. The card has the held-out part's scores."""
    recipe, split, output = recipe or Recipe(), split or Split(share=0.05), Path(output)
    training, held_out = (WiserDataset(dataset, part, split) for part in ("train", "test"))
    network, preset, starts = _network(recipe, weights, training.settings.frequency_hz)
    if training.settings.voxel_m != network.config.voxel_m:
        raise InputError(f"{dataset} has voxels of {training.settings.voxel_m:g} m, not {network.config.voxel_m:g} m.")
    sizes, views = SIZES[preset], [recipe.scheme] if recipe.scheme in (MAPS, TAPS) else [MAPS, TAPS]
    hashes = {training.store.read(name, ()).details["hash"][:HASH_DIGITS] for name in training.names}
    data = {
        "frequency_hz": network.frequency_hz,
        "views": views,
        "labels": training.store.settings,
        "split": asdict(split),
        "started_from": [card.command for card in starts],
        "scenes": " ".join(sorted(hashes.union(*(card.data.get("scenes", "").split() for card in starts)))),
    }
    checks = Batches(held_out, network.config, *sizes[:3])
    curves = train(
        network,
        Loss(Batches(training, network.config, *sizes[:3])),
        recipe.schedule(sizes, warm=bool(starts)),
        output,
        settings={
            "preset": preset,
            **{name: getattr(recipe, name) for name in ("without", "scheme", "steps")},
            "config": asdict(network.config),
            "weights": [card.sha256 for card in starts],
            **data,
        },
        hardware=hardware,
        watch=Watch(
            progress=progress,
            validate=partial(validate, checks, views) if len(held_out) else None,
            validations=min(10, 1 + recipe.steps // 200),
        ),
    )
    scores = {name: round(float(values[-1]), 4) for name, values in curves.items() if name.startswith("validation_")}
    card = Card(model=MODEL, preset=preset, config=asdict(network.config), data=data, command=command, scores=scores)
    save_weights(output, card, network)
    return card


def _network(recipe: Recipe, weights: Sequence[str | Path], frequency_hz: float) -> tuple[Wiser, str, list[Card]]:
    """A new network, or one of trained parts: of two, the first gives the encoder, and each its own decoder."""
    if len(weights) > 2:
        raise InputError(f"There are {len(weights)} folders of weights. Give one, or one of maps and one of taps.")
    folders = list(map(network_folder, weights))
    loaded = list(map(load_network, folders))
    preset = recipe.preset or (loaded[0][1].preset if loaded else "compact")
    config = configured(preset, recipe.without)
    for folder, (start, card) in zip(folders, loaded, strict=True):
        if card.preset != preset:
            raise InputError(f"{folder} holds weights of preset {card.preset!r}, not {preset!r}. Leave out --preset.")
        if start.config != (config if recipe.without else loaded[0][0].config):
            raise InputError(f"The weights in {folder} were trained with other parts left out. Give their --without.")
    if not loaded:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            return Wiser(config, frequency_hz), preset, []
    network = loaded[0][0]
    network.frequency_hz = frequency_hz
    for other, card in loaded[1:]:
        if card.data.get("views") == [MAPS]:
            network.map_decoder = other.map_decoder
        else:
            network.tap_decoder = other.tap_decoder
    return network, preset, [card for _, card in loaded]
