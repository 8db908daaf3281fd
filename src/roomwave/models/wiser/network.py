"""The whole network: encode a scene once, condition it once for each transmitter, and ask either decoder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from roomwave.errors import InputError
from roomwave.models.weights import CARD, Card, load_weights, read_card, weights_folder
from roomwave.models.wiser.config import WiserConfig
from roomwave.models.wiser.encoder import SceneEncoder, SceneMemory, TxMemory
from roomwave.models.wiser.map_decoder import MapDecoder
from roomwave.models.wiser.room import Room
from roomwave.models.wiser.tap_decoder import AnchoredTapDecoder, TapDecoder, TapOutput
from roomwave.units import SPEED_OF_LIGHT_M_PER_S

MODEL = "wiser"


class Wiser(nn.Module):
    """Positions are NumPy arrays in the scenes' own coordinates."""

    def __init__(self, config: WiserConfig, frequency_hz: float) -> None:
        super().__init__()
        self.config, self.frequency_hz = config, frequency_hz
        self.encoder, self.map_decoder = SceneEncoder(config), MapDecoder(config)
        self.tap_decoder = AnchoredTapDecoder(config) if config.relative else TapDecoder(config)

    def encode(self, rooms: Sequence[Room], turns: np.ndarray | None = None) -> SceneMemory:
        return self.encoder(rooms, np.tile(np.eye(3), (len(rooms), 1, 1)) if turns is None else turns)

    def condition(self, scene: SceneMemory, tx_m: np.ndarray) -> TxMemory:  # [rooms, tx, 3]
        return self.encoder.condition(scene, tx_m)

    def maps(self, memory: TxMemory, cells_m: np.ndarray) -> Tensor:  # [rooms, tx, y, x, 3] -> dB, [rooms * tx, y, x]
        return self.map_decoder(memory, cells_m, SPEED_OF_LIGHT_M_PER_S / self.frequency_hz)

    def taps(self, memory: TxMemory, rx_m: np.ndarray) -> TapOutput:  # [rooms, tx, links, 3] -> one list of links
        return self.tap_decoder(memory, rx_m, SPEED_OF_LIGHT_M_PER_S / self.frequency_hz)


def network_folder(given: str | Path | None) -> Path:
    """The word "shipped" names the shipped weights, so that they can stand in a list beside a user's own."""
    return weights_folder(None if given == "shipped" else given, MODEL)


def load_network(folder: Path) -> tuple[Wiser, Card]:
    card = read_card(folder, MODEL)
    try:
        network = Wiser(WiserConfig.from_json(card.config), float(card.data["frequency_hz"]))
    except (TypeError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{folder / CARD} describes no network that we can build. Restore it from a copy.") from error
    load_weights(network, folder, card)
    return network.eval(), card
