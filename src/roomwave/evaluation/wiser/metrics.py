"""The paper's metrics (section VI-A)."""

from typing import NamedTuple

import numpy as np

from roomwave.models.wiser.matching import NS_PER_DB, hungarian
from roomwave.results.taps import Taps

DYNAMIC_RANGE_DB = 120.0


def map_scores(error_db: np.ndarray) -> dict[str, float]:  # of the valid cells
    rmse_db = float(np.sqrt(np.mean(np.square(error_db, dtype=float))))
    return {
        "map_mae_db": float(np.abs(error_db).mean(dtype=float)),
        "map_rmse_db": rmse_db,
        "map_psnr_db": float(20 * np.log10(DYNAMIC_RANGE_DB / max(rmse_db, 1e-6))),
    }


def paired_slots(predicted: Taps, true: Taps) -> np.ndarray:  # [links, true taps]
    """The predicted tap that each true one is compared with.

    They are matched one to one. Where too few were predicted, each true tap left over takes the nearest; where
    none were, the nearest empty slot. So leaving a hard tap out never hides its error.
    """
    cost = np.abs(predicted.delay_ns[:, None] - true.delay_ns[..., None])
    cost = cost + NS_PER_DB * np.abs(predicted.gain_db[:, None] - true.gain_db[..., None])
    slots = hungarian(cost, true.valid, predicted.valid)
    return np.where(slots >= 0, slots, (cost + 1e6 * ~predicted.valid[:, None]).argmin(axis=2))


class TapErrors(NamedTuple):
    """Each is [links]."""

    gain_db: np.ndarray  # summed over the link's true taps
    delay_ns: np.ndarray
    counts: np.ndarray  # of true taps
    count_is_right: np.ndarray


def tap_errors(predicted: Taps, true: Taps) -> TapErrors:  # each [links, slots]
    slots, count = paired_slots(predicted, true), true.valid.sum(axis=1)
    gain_db, delay_ns = (
        np.abs(np.take_along_axis(ours, slots, axis=1) - theirs).sum(axis=1, where=true.valid, dtype=float)
        for ours, theirs in ((predicted.gain_db, true.gain_db), (predicted.delay_ns, true.delay_ns))
    )
    return TapErrors(gain_db, delay_ns, count, predicted.valid.sum(axis=1) == count)


def tap_scores(parts: list[TapErrors]) -> dict[str, float]:
    errors = TapErrors(*map(np.concatenate, zip(*parts, strict=True)))
    taps = max(errors.counts.sum(), 1)
    return {
        "tap_gain_mae_db": float(errors.gain_db.sum() / taps),
        "tap_delay_mae_ns": float(errors.delay_ns.sum() / taps),
        "tap_count_accuracy": float(errors.count_is_right.mean()),
    }
