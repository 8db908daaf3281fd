"""`roomwave evaluate uwb`."""

from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli import common

_MODEL = (
    "{name}: median delay spread {median_delay_spread_ns:.1f} ns, mean error {delay_spread_mae_ns:.1f} ns, "
    "bias {delay_spread_bias_ns:+.1f} ns, rank correlation {delay_spread_rank_correlation:.2f}.\n"
    "  Line of sight is right on {line_of_sight_right} links; blockage has a rank correlation of "
    "{blockage_rank_correlation:.2f}."
)


def command(
    folder: Annotated[Path, typer.Argument(help="The measurements: links.csv, pdp.npz, walls.csv and furniture.json.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A picture of every link.")] = None,
    as_json: common.Json = False,
) -> None:
    """Compare predicted delay spread and first-path blockage with UWB measurements in a flat."""
    from roomwave.evaluation.uwb import evaluate_uwb

    report = evaluate_uwb(folder)
    result = report.figures()
    lines = [
        f"{result['links']} links, with a median delay spread of {result['measured_median_delay_spread_ns']:.1f} ns. "
        f"Its rank correlation with distance alone is {result['distance_rank_correlation']:.2f}."
    ]
    for name, scores in result["models"].items():
        lines.append(_MODEL.format(name=name.capitalize(), **scores))
        for label, row in scores["confusion"].items():
            lines.append(f"  Measured {label}, predicted: {', '.join(f'{count} {as_}' for as_, count in row.items())}.")
    if output:
        from roomwave.export.figures import save_figure

        save_figure(report.plot(), output)
        lines.append(f"Wrote {output}.")
    common.finish(as_json, result, "\n".join(lines))
