"""Scoring methods on a dataset: Tables I to VI."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from roomwave.data.wiser.dataset import WiserDataset
from roomwave.evaluation.wiser import methods
from roomwave.evaluation.wiser.baselines import Baselines
from roomwave.evaluation.wiser.cases import Case, Method, Prediction, cases_of
from roomwave.evaluation.wiser.metrics import TapErrors, map_scores, tap_errors, tap_scores
from roomwave.models.weights import read_card, weights_folder
from roomwave.models.wiser.network import MODEL, SHIPPED_NAME

TEST_ROOMS = Path(__file__).parent / "test_rooms"
FIGURE_CASES = 4
UNSEEN = "unseen_rooms"
_COLUMNS = {
    "Maps (Table I)": {"map_mae_db": "MAE, dB", "map_rmse_db": "RMSE, dB", "map_psnr_db": "PSNR, dB"},
    "Taps (Table II)": {
        "tap_gain_mae_db": "Gain MAE, dB",
        "tap_delay_mae_ns": "Delay MAE, ns",
        "tap_count_accuracy": "Count accuracy",
    },
}


def frozen_rooms() -> WiserDataset:
    """The protocol's ten test rooms, labelled by Sionna RT."""
    return WiserDataset(TEST_ROOMS)


class _Errors:
    def __init__(self) -> None:
        self.maps_db: list[np.ndarray] = []
        self.taps: list[TapErrors] = []

    def add(self, case: Case, prediction: Prediction) -> None:
        if prediction.map_gain_db is not None and case.map_valid.any():
            self.maps_db.append((prediction.map_gain_db - case.map_gain_db)[case.map_valid])
        if prediction.taps is not None and len(prediction.taps.valid):
            self.taps.append(tap_errors(prediction.taps, case.taps))

    def scores(self) -> dict[str, Any]:
        maps = map_scores(np.concatenate(self.maps_db)) if self.maps_db else {}
        return maps | (tap_scores(self.taps) if self.taps else {})


def evaluate(
    dataset: WiserDataset | None = None,  # the frozen test rooms by default
    *,
    weights: Sequence[str | Path] = (),  # a row each; the shipped ones by default
    predictions: Path | None = None,
    baselines: Baselines | None = None,
    figures: Path | None = None,  # a folder for Figures 4 and 5
    device: str = "cpu",
    threads: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Any]:
    """Each row's metrics. A row of wiser also has them for the rooms that its weights were never trained on."""
    dataset = frozen_rooms() if dataset is None else dataset
    rows: dict[str, Method] = {"predictions": methods.from_file(predictions, dataset)} if predictions else {}
    trained_on = {}
    for given in weights or [None]:
        name, folder = f"wiser:{given}" if len(weights) > 1 else "wiser", weights_folder(given, SHIPPED_NAME)
        data = read_card(folder, MODEL).data
        options = {"weights": folder, "device": device, "threads": threads}
        rows[name] = methods.engine_method("wiser", data.get("views", ("maps", "taps")), **options)
        trained_on[name] = tuple(data.get("scenes", "").split())
    rows["hybrid"] = methods.engine_method("hybrid", threads=threads)
    rows |= (baselines.methods() if baselines else {}) | {
        "log_distance": methods.log_distance,
        "free_space": methods.free_space,
    }
    errors, unseen = defaultdict[str, _Errors](_Errors), defaultdict[str, _Errors](_Errors)
    counts, maps, shown = [], 0, []
    for done, case in enumerate(cases_of(dataset)):
        progress(done, len(dataset.names))
        answers = {name: method(case) for name, method in rows.items()}
        for name, prediction in answers.items():
            errors[name].add(case, prediction)
            if name in trained_on and not case.labels.scene_hash.startswith(trained_on[name]):
                unseen[name].add(case, prediction)
        counts.append(case.taps.valid.sum(axis=1))
        maps += len(case.maps)
        if figures and len(shown) < FIGURE_CASES:
            shown.append((case, answers))
    if figures:
        from roomwave.evaluation.wiser.figures import save_figures

        save_figures(figures, shown)
    tally = np.bincount(np.concatenate(counts), minlength=1)
    return {
        "labeller": dataset.store.read(dataset.names[0], ()).details["labeller"],
        "rooms": len(dataset.names), "maps": maps, "links": int(tally.sum()),
        **{name: errors[name].scores() | ({UNSEEN: unseen[name].scores()} if name in unseen else {}) for name in rows},
        "constant_count": {"tap_count_accuracy": float(tally.max() / max(tally.sum(), 1)), "taps": int(tally.argmax())},
    }


def tables_text(result: Mapping[str, Any]) -> str:
    rows = {}
    for name, scores in result.items():
        if isinstance(scores, dict):
            rows |= {name: scores, f"{name}, rooms never trained on": scores.get(UNSEEN, {})}
    lines = ["{rooms} rooms, {maps} maps and {links} links, labelled by {labeller}.".format_map(result)]
    width = max(len(name) for name, scores in rows.items() if scores)
    for title, columns in _COLUMNS.items():
        lines += ["", f"{title:<{width}}" + "".join(f"{heading:>16}" for heading in columns.values())]
        for name, scores in rows.items():
            if scores.keys() & columns:
                cells = (f"{scores[key]:16.3f}" if key in scores else " " * 16 for key in columns)
                lines.append(f"{name:<{width}}" + "".join(cells))
    return "\n".join(lines)
