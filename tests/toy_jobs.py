"""Small jobs for the training loop and the dataset runner. Worker processes import them by name."""

import os
import signal
from pathlib import Path

import numpy as np

from roomwave.data.store import Shard


def line_loss(model, step):
    import torch

    x = torch.from_numpy(step.rng.normal(size=(32, 16)).astype("f4"))
    error = (model(x).float()[:, 0] - x[:, 0] + 2 * x[:, 1]).abs().mean()
    return {"loss": error, "twice": 2 * error}


def label_number(job):
    if job == "bad":
        raise ValueError("no such\nscene")
    if isinstance(job, dict) and not (mark := Path(job["die_once"])).exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return Shard({"values": np.arange(500) * (job if isinstance(job, int) else -1)}, {"note": "fine"})
