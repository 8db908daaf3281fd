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
from roomwave.data.sandwich.splits import SPLITS
from roomwave.data.store import Store
from roomwave.evaluation.sandwich.report import report_text
from roomwave.evaluation.sandwich.tables import evaluate
from roomwave.models.weights import CARD, SHIPPED, TENSORS
from roomwave.scene.three_rooms import three_rooms
from roomwave.training.sandwich import LABELS

ABLATIONS = ("plain", "typed", "vanilla")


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
        weights = trained(folder, layout, "guided", threads)
        others = {preset: trained(folder, layout, preset, threads) for preset in ABLATIONS}
        labels = Labels.open(weights / LABELS, three_rooms(layout))
        path.write_text(json.dumps(evaluate(labels, weights, others, threads=threads)))
    return json.loads(path.read_text())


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
    scores = [scored(options.work / f"layout-{n}", n, options.threads) for n in range(options.layouts)]
    print(report_text(pooled(scores)))
    if options.ship:
        ship(options.work / "layout-0")
