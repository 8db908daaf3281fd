"""Scoring methods on a dataset: Tables I to VI."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from roomwave.data.wiser.dataset import WiserDataset
from roomwave.evaluation.wiser import methods
from roomwave.evaluation.wiser.baselines import Baselines
from roomwave.evaluation.wiser.cases import Case, Method, Prediction, cases_of
from roomwave.evaluation.wiser.metrics import TapErrors, map_scores, tap_errors, tap_scores
from roomwave.models.weights import read_card
from roomwave.models.wiser.network import MODEL, network_folder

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


class _Errors(NamedTuple):
    """Of one method in one room."""

    map_db: np.ndarray | None  # of the valid cells
    taps: TapErrors | None

    @classmethod
    def of(cls, case: Case, prediction: Prediction) -> Self:
        gain_db, taps = prediction
        return cls(
            (gain_db - case.map_gain_db)[case.map_valid] if gain_db is not None and case.map_valid.any() else None,
            tap_errors(taps, case.taps) if taps is not None and len(taps.valid) else None,
        )


class _Scored(NamedTuple):
    """One room."""

    trained_on: bool
    maps: int
    tap_counts: np.ndarray  # [links]
    errors: dict[str, _Errors]


def _summary(rooms: Sequence[_Scored]) -> dict[str, Any]:
    """Every valid cell and every true tap of these rooms counts alike."""
    tally = np.bincount(np.concatenate([room.tap_counts for room in rooms]), minlength=1)
    summary: dict[str, Any] = {"rooms": len(rooms), "maps": sum(room.maps for room in rooms), "links": int(tally.sum())}
    for name in rooms[0].errors:
        maps_db = [error_db for room in rooms if (error_db := room.errors[name].map_db) is not None]
        taps = [errors for room in rooms if (errors := room.errors[name].taps) is not None]
        summary[name] = (map_scores(np.concatenate(maps_db)) if maps_db else {}) | (tap_scores(taps) if taps else {})
    constant = {"tap_count_accuracy": int(tally.max()) / max(int(tally.sum()), 1), "taps": int(tally.argmax())}
    return summary | {"constant_count": constant}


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
    """Each row's metrics; and under `unseen_rooms`, the same for the rooms that none of the weights were trained on."""
    dataset = frozen_rooms() if dataset is None else dataset
    rows: dict[str, Method] = {"predictions": methods.from_file(predictions, dataset)} if predictions else {}
    trained_on: tuple[str, ...] = ()
    for given in weights or ["shipped"]:
        name, folder = f"wiser:{given}" if len(weights) > 1 else "wiser", network_folder(given)
        data = read_card(folder, MODEL).data
        options = {"weights": folder, "device": device, "threads": threads}
        rows[name] = methods.engine_method("wiser", data.get("views", ("maps", "taps")), **options)
        trained_on += tuple(data.get("scenes", "").split())
    rows["hybrid"] = methods.engine_method("hybrid", threads=threads)
    rows |= baselines.methods() if baselines else {}
    rows |= {"log_distance": methods.log_distance, "free_space": methods.free_space}
    rooms: list[_Scored] = []
    shown: list[tuple[Case, dict[str, Prediction]]] = []
    for case in cases_of(dataset):
        progress(len(rooms), len(dataset.names))
        answers = {name: method(case) for name, method in rows.items()}
        errors = {name: _Errors.of(case, prediction) for name, prediction in answers.items()}
        seen = case.labels.scene_hash.startswith(trained_on)
        rooms.append(_Scored(seen, len(case.maps), case.taps.valid.sum(axis=1), errors))
        if figures and len(shown) < FIGURE_CASES:
            shown.append((case, answers))
    if figures:
        from roomwave.evaluation.wiser.figures import save_figures

        save_figures(figures, shown)
    unseen = [room for room in rooms if not room.trained_on]
    return {
        "labeller": dataset.store.read(dataset.names[0], ()).details["labeller"],
        "part": dataset.part,
        **_summary(rooms),
        UNSEEN: _summary(unseen) if unseen else None,
    }


def tables_text(result: Mapping[str, Any]) -> str:
    unseen = result[UNSEEN]
    seen = result["rooms"] - (unseen["rooms"] if unseen else 0)
    lines = [
        "{rooms} rooms, {maps} maps and {links} links (part: {part}), labelled by {labeller}.".format_map(result),
        f"The wiser weights were trained on {seen} of these rooms.",
        *_tables(result),
    ]
    if unseen and seen:
        lines += ["", f"On the other {unseen['rooms']} alone:", *_tables(unseen)]
    return "\n".join(lines)


def _tables(summary: Mapping[str, Any]) -> Iterator[str]:
    rows = {name: scores for name, scores in summary.items() if isinstance(scores, dict)}
    width = max(map(len, (*rows, *_COLUMNS)))
    for title, columns in _COLUMNS.items():
        yield f"\n{title:<{width}}" + "".join(f"{heading:>16}" for heading in columns.values())
        for name, scores in rows.items():
            if scores.keys() & columns:
                cells = (f"{scores[key]:16.3f}" if key in scores else " " * 16 for key in columns)
                yield f"{name:<{width}}" + "".join(cells)
