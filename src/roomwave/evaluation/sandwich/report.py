"""The scores as Markdown tables, with a value for each test set in each cell."""

from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any

from roomwave.data.sandwich.splits import TEST_SPLITS

_TABLES = {
    "table_2": (
        "Link gain (the paper's Table II)",
        {"mae_db": "MAE to truth, dB", "mae_to_estimator_db": "MAE to estimator, dB", "kl_divergence": "KL divergence"},
    ),
    "table_3": (
        "Angles from a given launch (the paper's Table III)",
        {
            "mae_rad": "MAE, rad",
            "released_metric_rad": "Released code's metric",
            "released_geometric_mean_rad": "Its geometric mean",
        },
    ),
}


def report_text(result: Mapping[str, Any]) -> str:
    def cell(*keys: Any, form: str = ".3g") -> str:
        return " / ".join(format(reduce(getitem, keys, result[split]), form) for split in TEST_SPLITS)

    first = result[TEST_SPLITS[0]]
    parts = [
        f"Labels by {result['labeller']}. Each cell is {' / '.join(TEST_SPLITS)}, on {cell('links', form='d')} links.",
        _table(
            "From positions alone",
            ["Launches", "Indirect power found"],
            [[name, cell("power_found", name, form=".3f")] for name in first["power_found"]],
        ),
    ]
    for key, (title, columns) in _TABLES.items():
        rows = [[name, *(cell(key, name, column) for column in columns)] for name in first[key]]
        parts.append(_table(title, ["Model", *columns.values()], rows))
    lengths = sorted(
        set.intersection(*(set(result[s]["table_3"]["sandwich"]["mae_by_segments_rad"]) for s in TEST_SPLITS))
    )
    rows = [[name, *(cell("table_3", name, "mae_by_segments_rad", n) for n in lengths)] for name in first["table_3"]]
    parts.append(
        _table("MAE in rad by path length (its Figure 5)", ["Model", *(f"{n} segments" for n in lengths)], rows)
    )
    parts.append(f"Blind paths cost the estimator {cell('gain_gap_db', form='.2f')} dB.")
    return "\n\n".join(parts)


def _table(title: str, header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join([title, "", *(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines)])
