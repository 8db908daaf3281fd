"""`roomwave place`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from roomwave.cli import common
from roomwave.cli import project_options as options
from roomwave.cli.scene_options import SceneFile, takes_scene


@takes_scene
def command(
    scene: SceneFile,
    count: Annotated[
        int | None, typer.Option("--count", "-n", help="How many to add.", show_default="the fewest that will do")
    ] = None,
    output: options.ProjectOutput = None,
    min_signal: options.MinSignal = None,
    share: options.Share = None,
    band: options.Bands = None,
    power: options.Power = None,
    width: Annotated[
        int | None, typer.Option("--width", metavar="MHZ", help="Of new radios.", show_default="20")
    ] = None,
    tx_antenna: common.TxAntenna = None,
    channels: Annotated[
        str | None, typer.Option("--channels", metavar="LIST", help="Those that may be used, such as 36,40,44,48.")
    ] = None,
    height: Annotated[
        list[float] | None,
        typer.Option("--height", metavar="METRES", help="A mounting height. May be repeated.", show_default="2.5"),
    ] = None,
    forbid: Annotated[
        list[str] | None, typer.Option("--forbid", metavar="X0,Y0,X1,Y1", help="Mount none here. May be repeated.")
    ] = None,
    tx: options.Tx = None,
    access_points: options.AccessPoints = None,
    keep: Annotated[
        Literal["fixed", "all", "none"], typer.Option("--keep", help="Which of the project's access points stay.")
    ] = "fixed",
    csv: Annotated[Path | None, typer.Option("--csv", help="Also write the list of access points here.")] = None,
    threads: common.Threads = None,
    as_json: common.Json = False,
) -> None:
    """Place access points in a building or a project, and give them channels."""
    from roomwave.planning.access_points import check_list, write_access_points
    from roomwave.planning.placement import place_in, polygon_m
    from roomwave.planning.project import Zone

    if csv:
        check_list(csv)
    opened = options.open_project(scene, output, threads)
    project = options.with_radios(opened.project, band, power_dbm=power, width_mhz=width, antenna=tx_antenna)
    project = options.with_requirement(project, band, min_signal, share)
    with options.in_one_line():
        settings = project.settings.changed(mount_heights_m=height or project.settings.mount_heights_m)
        if channels is not None:
            settings = settings.with_channels(channels.replace(",", " ").replace(";", " ").split())
        boxes = (polygon_m(common.numbers(text, "--forbid", "0,0,5,4")) for text in forbid or ())
        zones = dict.fromkeys(
            [*project.zones, *(Zone(name="Forbidden", polygon_m=box, forbidden=True) for box in boxes)]
        )
    staying = [p.changed(fixed=True) for p in project.access_points if keep == "all" or (keep == "fixed" and p.fixed)]
    project = project.changed(settings=settings, zones=list(zones), access_points=staying)
    project = options.with_given_points(project, opened.workspace, tx, access_points)
    with common.progress("Placing") as advance:
        placement = place_in(project, opened.workspace, count, advance)

    points = placement.project.access_points
    lines = [
        f"Placed {len(placement.tx_m)}"
        + f" beside {len(project.access_points)} fixed" * bool(project.access_points)
        + ":"
    ]
    for point in points:
        radios = ", ".join(f"{radio.band} GHz channel {radio.channel}" for radio in point.radios)
        x_m, y_m, z_m = point.position_m
        lines.append(f"  {point.name:<8} {x_m:7.2f} {y_m:7.2f} {z_m:6.2f} m  {radios}{'  (fixed)' * point.fixed}")
    lines += [*map(str, placement.verdicts), opened.save(placement.project)]
    if csv:
        write_access_points(placement.project, csv)
        lines.append(f"Wrote {csv}.")
    result = {
        "tx_m": placement.tx_m,
        "access_points": [point.model_dump() for point in points],
        "requirements": [verdict.to_json() for verdict in placement.verdicts],
        "met": placement.met,
        "project": opened.file and opened.file.path,
    }
    common.finish(as_json, result, "\n".join(lines))
