"""`roomwave calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from roomwave.cli import common
from roomwave.cli import project_options as options
from roomwave.cli.scene_options import SceneFile, takes_scene
from roomwave.errors import InputError


@takes_scene
def command(
    scene: SceneFile,
    survey: Annotated[Path, typer.Argument(help="A CSV file of positions and levels in dBm.")],
    output: options.ProjectOutput = None,
    access_points: options.AccessPoints = None,
    tx: options.Tx = None,
    band: Annotated[
        str | None, typer.Option("--band", "--frequency", "-f", metavar="GHZ", help="The survey's band: 2.4, 5 or 6.")
    ] = None,
    power: options.Power = None,
    survey_units: Annotated[
        str | None, typer.Option("--survey-units", metavar="UNIT", help="m, cm, mm, ft, in or px.", show_default="m")
    ] = None,
    survey_height: Annotated[
        float | None,
        typer.Option("--survey-height", metavar="METRES", help="Above the floor.", show_default="the client's, 1.2"),
    ] = None,
    storey: Annotated[int | None, typer.Option("--storey", help="The survey's storey, from 0.")] = None,
    csv: Annotated[
        Path | None, typer.Option("--csv", help="Also write each reading with its fitted level and uncertainty.")
    ] = None,
    threads: common.Threads = None,
    as_json: common.Json = False,
) -> None:
    """Fit a building or a project to a walk survey."""
    from roomwave.planning import wifi
    from roomwave.planning.access_points import states_bands
    from roomwave.planning.project import Project
    from roomwave.planning.survey import read_survey
    from roomwave.planning.surveyed import calibrate_project, check_fitted, survey_sources, write_fitted

    if csv:
        check_fitted(csv)
    opened, own_band = options.open_project(scene, output, threads), wifi.as_band(band) if band else None
    workspace, is_new = opened.workspace, not opened.project.access_points

    def with_points(bands: list[str] | None) -> Project:
        project = options.with_radios(opened.project, bands, power_dbm=power)
        project = options.with_requirement(project, bands if is_new else None, None, None)
        return options.with_given_points(project, workspace, tx, access_points, storey)

    project = with_points([band] if band and is_new else None)
    if not project.access_points:
        raise InputError("Say where the surveyed access points stand, with --access-points FILE.csv or --tx X,Y,Z.")
    height_m = project.settings.client_height_m if survey_height is None else survey_height
    readings = read_survey(survey, project.access_points, workspace.scene(project), height_m, survey_units, storey)
    if is_new and not band and not (access_points and states_bands(access_points)):
        if not (bands := sorted(set(readings.bands.tolist()) - {""})):
            raise InputError("Neither the survey nor the access points name a band. Give --band 2.4, 5 or 6.")
        project = with_points(bands)
    sources = survey_sources(project, workspace.folder, readings, own_band)
    with common.progress("Fitting") as advance:
        project = calibrate_project(project, workspace, sources, advance)

    fits = {name: project.calibrations[name] for name in sources}
    skipped = {
        "of other networks": sum(readings.others.values()),
        "without a position": readings.unplaced,
        "in other bands or outside the building": len(readings.rss_dbm) - sum(fit.readings for fit in fits.values()),
    }
    lines = [f"{name} GHz: {fit.summary()}" for name, fit in fits.items()]
    lines += [f"Skipped {number:,} readings {why}." for why, number in skipped.items() if number]
    if readings.others:
        lines.append(f"Other networks ({len(readings.others)}): {', '.join(map(repr, list(readings.others)[:5]))}")
    heard = {source.name for own in sources.values() for source in own}
    if unheard := [point.name for point in project.access_points if point.name not in heard]:
        lines.append(f"Not in the survey: {', '.join(unheard)}")
    lines.append(opened.save(project))
    if csv:
        write_fitted(project, workspace, sources, csv)
        lines.append(f"Wrote {csv}.")
    shown = {"readings", "error_db", "offset_error_db", "tuning", "trend"}
    result = {
        "bands": {name: fit.model_dump(include=shown) for name, fit in fits.items()},
        "other_networks": readings.others,
        "skipped_readings": sum(skipped.values()),
        "not_heard": unheard,
        "project": opened.file and opened.file.path,
    }
    common.finish(as_json, result, "\n".join(lines))
