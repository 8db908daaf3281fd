"""`roomwave report`."""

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
    output: Annotated[Path, typer.Option("--output", "-o", help="An .html file.")] = Path("report.html"),
    title: Annotated[str | None, typer.Option("--title", show_default="the project's name")] = None,
    tx: options.Tx = None,
    access_points: options.AccessPoints = None,
    band: options.Bands = None,
    power: options.Power = None,
    min_signal: options.MinSignal = None,
    share: options.Share = None,
    csv: Annotated[Path | None, typer.Option("--csv", help="Also write the list of access points here.")] = None,
    quality: common.Quality = "standard",
    threads: common.Threads = None,
    as_json: common.Json = False,
) -> None:
    """Write one HTML file with a project's maps, requirements, access points and assumptions."""
    from roomwave.export.report import report_html
    from roomwave.files import check_writable, written_whole
    from roomwave.planning.access_points import check_list, write_access_points

    if check_writable(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write a report to {output}. End its name in .html; a browser prints that to PDF.")
    if csv:
        check_list(csv)
    opened = options.open_project(scene, None, threads)
    project = options.with_radios(opened.project, band, power_dbm=power).changed(name=title or opened.project.name)
    project = options.with_requirement(project, band, min_signal, share)
    project = options.with_given_points(project, opened.workspace, tx, access_points)
    if not project.access_points:
        raise InputError("There are no access points to report on. Run `roomwave place`, or give --tx X,Y,Z.")
    with common.progress("Maps") as advance:
        page = report_html(project, opened.workspace, quality, advance)
    with written_whole(output) as draft:
        draft.write_text(page, encoding="utf-8")
    if csv:
        write_access_points(project, csv)

    verdicts, written = opened.workspace.verdicts(project, quality), [output, *filter(None, [csv])]
    result = {
        "files": written,
        "requirements": [verdict.to_json() for verdict in verdicts],
        "met": all(verdict.met for verdict in verdicts),
    }
    common.finish(as_json, result, "\n".join([*map(str, verdicts), f"Wrote {', '.join(map(str, written))}."]))
