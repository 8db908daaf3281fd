"""Label, train and score SANDWICH and its ablations on several layouts, and print the tables of docs/sandwich.md.

    python tools/sandwich_study.py WORK [--layouts 3] [--ship]

Finished steps are kept in WORK. `--ship` then copies the first layout's weights and labels into the package.
"""

import argparse
import contextlib
import io
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from roomwave.cli.main import main as roomwave
from roomwave.data.sandwich.labels import KIND, Labels, to_shard
from roomwave.data.sandwich.splits import SPLITS, TEST_SPLITS
from roomwave.data.store import Store
from roomwave.evaluation.sandwich.report import report_text
from roomwave.evaluation.sandwich.tables import angle_scores, evaluate, seeded_rays
from roomwave.models.sandwich.policy import Policy
from roomwave.models.weights import CARD, SHIPPED, TENSORS
from roomwave.scene.three_rooms import three_rooms
from roomwave.training.sandwich import LABELS

ABLATIONS = ("typed", "vanilla")
HEADLINES = ("seeded_angle_mae_rad", "blind_power_found", "random_power_found", "gain_gap_db", "estimator_lead_db")


def trained(folder: Path, layout: int, preset: str, threads: int) -> Path:
    output = folder / preset
    if not (output / CARD).exists():
        scene = f"example:three-rooms-{layout}" if layout else "example:three-rooms"
        labels = ["--labeller", "sionna"] if preset == "guided" else ["--labels", folder / "guided" / LABELS]
        words = ["train", "sandwich", scene, "-o", output, "--preset", preset, *labels, "--threads", threads]
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.redirect_stdout(io.StringIO()):
            if status := roomwave([str(word) for word in words]):
                raise SystemExit(status)
    return output


def scored(folder: Path, layout: int, threads: int) -> dict[str, Any]:
    if not (path := folder / "scores.json").exists():
        weights, plain = (trained(folder, layout, preset, threads) for preset in ("guided", "plain"))
        labels = Labels.open(weights / LABELS, three_rooms(layout))
        path.write_text(json.dumps(evaluate(labels, weights, {"plain": plain}, threads=threads)))
    return json.loads(path.read_text())


def with_ablations(scores: dict[str, Any], folder: Path, layout: int, threads: int) -> dict[str, Any]:
    labels = Labels.open(folder / "guided" / LABELS, three_rooms(layout))
    for preset in ABLATIONS:
        policy = Policy.load(trained(folder, layout, preset, threads), labels.scene)
        for split in TEST_SPLITS:
            links = labels.links(split)
            scores[split]["table_3"][preset] = angle_scores(seeded_rays(policy, links), links)
    return json.loads(json.dumps(scores))  # so that every key is text


def pooled(values: list[Any]) -> Any:
    """The mean of each score over the layouts, and the sum of each count."""
    match values[0]:
        case dict():
            return {key: pooled([value[key] for value in values]) for key in values[0] if key != "settings"}
        case float():
            return float(np.mean(values))
        case int():
            return sum(values)
    return values[0]


def ship(folder: Path) -> None:
    for preset, name in (("guided", "sandwich"), ("plain", "sandwich-plain")):
        shutil.rmtree(SHIPPED / name, ignore_errors=True)
        (SHIPPED / name).mkdir(parents=True)
        for file in (CARD, TENSORS):
            shutil.copy(folder / preset / file, SHIPPED / name)
    labels = Labels.open(folder / "guided" / LABELS, three_rooms())
    store = Store.create(SHIPPED / "sandwich" / LABELS, KIND, labels.store.settings)
    for split in SPLITS:
        store.write(split, to_shard(labels.links(split)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--layouts", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--ship", action="store_true")
    options = parser.parse_args()
    runs = [(options.work / f"layout-{layout}", layout, options.threads) for layout in range(options.layouts)]
    scores = [with_ablations(scored(*run), *run) for run in runs]
    for layout, score in enumerate(scores):
        for name in HEADLINES:
            print(f"Layout {layout}, {name}:", " / ".join(f"{score[split][name]:.3g}" for split in TEST_SPLITS))
    print("\nThe mean of the layouts.", report_text(pooled(scores)))
    if options.ship:
        ship(options.work / "layout-0")
