"""Running the denoiser on ONNX Runtime, which imports in a fiftieth of PyTorch's time and brings no CUDA."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime

from roomwave.models.hybrid.features import features
from roomwave.models.weights import read_card, read_file
from roomwave.physics.maps.tracer import Traced

MODEL, GRAPH = "hybrid", "network.onnx"
BLOCK_CELLS = 8  # the network's coarsest cell: a grid's sides are multiples of it
REACH_CELLS = 40  # how far the network sees
_CELLS_PER_BAND = 1 << 18  # bounds the memory of the network's layers


class Runtime:
    def __init__(self, folder: Path, threads: int) -> None:
        self._session = _session(read_file(folder, read_card(folder, MODEL), GRAPH), threads)

    def reflected_gain(self, traced: Traced, tx_m: np.ndarray) -> np.ndarray:  # [rows, columns]
        channels, gain = features(traced, tx_m)
        rows, columns = gain.shape
        band = max(_CELLS_PER_BAND // columns // BLOCK_CELLS * BLOCK_CELLS, 4 * REACH_CELLS)
        for start in range(0, rows, band):
            first = max(start - REACH_CELLS, 0)
            inputs = np.ascontiguousarray(channels[None, :, first : start + band + REACH_CELLS])
            correction = self._session.run(None, {"channels": inputs})[0][0, 0, start - first :][:band]
            gain[start : start + band] *= np.exp(correction.clip(-20, 20))
        return gain


@lru_cache(maxsize=4)
def _session(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_mem_pattern, options.log_severity_level = threads, False, 3
    # Threads that went on spinning after a map would take a core from the next map's rays.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
