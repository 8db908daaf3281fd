"""Multipath taps from the geometry-only network."""

import numpy as np
import torch

from roomwave.engines import Setup
from roomwave.engines.wiser.encoded import encoded
from roomwave.physics.taps import joined
from roomwave.results.taps import Taps

_LINKS_PER_CHUNK = 512


class Engine:
    def __init__(self, setup: Setup) -> None:
        self._encoded = encoded(setup, "taps")

    @torch.inference_mode()
    def taps(self, tx_m: np.ndarray, rx_m: np.ndarray) -> Taps:
        network, memory = self._encoded.network, self._encoded.seen_from(tx_m)
        chunks_m = np.split(rx_m, range(_LINKS_PER_CHUNK, len(rx_m), _LINKS_PER_CHUNK))
        return joined([network.taps(memory, chunk_m[None, None]).taps() for chunk_m in chunks_m], (len(rx_m),))
