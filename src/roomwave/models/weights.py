"""A folder of weights: `weights.safetensors`, and `card.json`, which says what they are. Loads no torch."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomwave.errors import InputError
from roomwave.files import written_whole
from roomwave.models.stored import document, parse_document

if TYPE_CHECKING:
    from torch import nn

VERSION = 1
CARD, TENSORS = "card.json", "weights.safetensors"
SHIPPED = Path(__file__).parents[1] / "weights"
_KEYS = {"model": str, "preset": str, "config": dict, "data": dict, "command": str, "scores": dict, "sha256": dict}


@dataclass(frozen=True, kw_only=True)
class Card:
    """Every value is plain JSON."""

    model: str  # hybrid, wiser or sandwich
    preset: str
    config: dict[str, Any]  # all that is needed to build the network again
    data: dict[str, Any] = field(default_factory=dict)  # what it was trained on
    command: str = ""  # what trains it again
    scores: dict[str, Any] = field(default_factory=dict)
    sha256: dict[str, str] = field(default_factory=dict)  # of each file beside the card; `save_weights` fills it in


def weights_folder(given: str | Path | None, shipped_name: str) -> Path:
    """The folder that the user gave, or that of a file in it; without one, the shipped weights of this name."""
    if given is None:
        return SHIPPED / shipped_name
    path = Path(given)
    return path.parent if path.name in (CARD, TENSORS) else path


def read_card(folder: Path, model: str) -> Card:
    """The card of a folder that holds weights of this model."""
    path = folder / CARD
    if not path.is_file():
        raise InputError(f"{folder} holds no {CARD}. Give a folder that `roomwave train {model}` has finished.")
    card = Card(**parse_document(path.read_bytes(), path, "weights", VERSION, _KEYS))
    if card.model != model:
        raise InputError(f"{folder} holds weights for {card.model}, not {model}. Use engine={card.model!r} with them.")
    return card


def read_file(folder: Path, card: Card, name: str) -> bytes:
    """One of the folder's files, if it is the one that the card describes."""
    path = folder / name
    if not path.is_file():
        raise InputError(f"{path} is missing. Copy the whole folder of weights.")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != card.sha256.get(name):
        raise InputError(f"{path} is damaged, or does not belong to the {CARD} beside it. Restore it from a copy.")
    return content


def load_weights(network: nn.Module, folder: Path, card: Card) -> None:
    """Fill a network that was built from `card.config`."""
    from safetensors.torch import load

    try:
        network.load_state_dict(load(read_file(folder, card, TENSORS)))
    except RuntimeError as error:
        raise InputError(f"The weights in {folder}, of preset {card.preset!r}, do not fit this network.") from error


def save_weights(folder: Path, card: Card, network: nn.Module, files: Mapping[str, bytes] | None = None) -> None:
    """Write the tensors, any further `files` (an ONNX export, say), and last the card."""
    from safetensors.torch import save

    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in network.state_dict().items()}
    contents = {TENSORS: save(tensors), **(files or {})}
    sha256 = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    contents[CARD] = document("weights", VERSION, asdict(card) | {"sha256": sha256}).encode()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        with written_whole(folder / name) as draft:
            draft.write_bytes(content)
