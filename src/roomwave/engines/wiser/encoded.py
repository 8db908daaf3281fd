"""A scene that the network has read once, for both views and every transmitter."""

import math
from functools import lru_cache

import numpy as np
import torch

from roomwave.engines import Setup
from roomwave.errors import InputError
from roomwave.models.wiser.encoder import TxMemory
from roomwave.models.wiser.frame import scene_voxels
from roomwave.models.wiser.network import load_network, network_folder
from roomwave.models.wiser.room import Room

_KEPT_TRANSMITTERS = 8


class Encoded:
    def __init__(self, setup: Setup) -> None:
        for name in ("tx_antenna", "rx_antenna", "diffraction", "scattering"):
            if getattr(setup, name):
                raise InputError(f"The wiser engine was not trained with {name}. Leave it out, or use engine='hybrid'.")
        self.folder = network_folder(setup.weights)
        self.network, self.card = load_network(self.folder)
        if not math.isclose(setup.frequency_hz, trained_hz := self.network.frequency_hz, rel_tol=1e-3):
            raise InputError(
                f"These wiser weights were trained for {trained_hz / 1e9:g} GHz, not {setup.frequency_hz / 1e9:g} GHz. "
                "Use that frequency, engine='hybrid', or weights from `roomwave train wiser`."
            )
        try:
            self.network.to(setup.device)
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"PyTorch cannot use the device {setup.device!r} here. Use device='cpu'.") from error
        config = self.network.config
        room = Room(scene_voxels(setup.scene, setup.frequency_hz, config.voxel_m), config)
        with torch.inference_mode():
            scene = self.network.encode([room])
        network = self.network
        self._conditioned = lru_cache(_KEPT_TRANSMITTERS)(lambda *tx_m: network.condition(scene, np.array([[tx_m]])))

    def seen_from(self, tx_m: np.ndarray) -> TxMemory:
        return self._conditioned(*tx_m.tolist())


def encoded(setup: Setup, view: str) -> Encoded:
    """It is kept on the setup, as its `world` is, so a Predictor's two views share it."""
    if "wiser" not in vars(setup):
        vars(setup)["wiser"] = Encoded(setup)
    found = vars(setup)["wiser"]
    if view not in found.card.data.get("views", [view]):
        raise InputError(f"The weights in {found.folder} were not trained on {view}. Train with --scheme alternating.")
    return found
