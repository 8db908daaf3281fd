"""`roomwave bench`."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from roomwave.cli.common import Json, finish, progress
from roomwave.errors import unknown

PARTS = ("accuracy", "features", "scaling")


def command(
    parts: Annotated[
        list[str] | None, typer.Argument(help="accuracy, features or scaling.", show_default="all")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture of error against time.")] = Path(
        "bench.png"
    ),
    as_json: Json = False,
) -> None:
    """Time every feature on this computer, beside Sionna RT if it is installed. Takes some minutes."""
    from roomwave.export.figures import check_picture, save_figure
    from roomwave.kernel import default_threads

    for part in parts or ():
        if part not in PARTS:
            raise unknown("part", part, PARTS)
    check_picture(output)
    results: dict[str, list[dict[str, Any]]] = {}
    for part in parts or PARTS:
        module = import_module(f"roomwave.evaluation.bench.{part}")
        with progress(f"Timing {part}"):
            results[part] = list(module.rows())
        if part == "accuracy":
            save_figure(module.plot(results[part]), output)
    tables = [_table(rows) for rows in results.values()] + [f"Wrote {output}."] * ("accuracy" in results)
    finish(as_json, {"cores": default_threads(), **results}, "\n\n".join(tables))


def _table(rows: Sequence[dict[str, Any]]) -> str:
    lines = [list(rows[0]), *([_cell(row.get(name)) for name in rows[0]] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)


def _cell(value: Any) -> str:
    return "" if value is None else f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)
