"""The report that a planner hands over: one HTML file that needs nothing else, and prints well."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from html import escape
from importlib.metadata import version
from importlib.resources import files

import numpy as np

from roomwave.export.report.assumptions import assumptions, material_rows
from roomwave.export.report.drawing import PlanDrawer, signed
from roomwave.planning import wifi
from roomwave.planning.floors import storey_index
from roomwave.planning.layers import Verdict, percent
from roomwave.planning.project import Project
from roomwave.planning.workspace import Progress, Workspace
from roomwave.scene.scene import Scene

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class _Markup(str):
    """HTML that we wrote. Every other cell of a table is escaped."""


def report_html(
    project: Project, workspace: Workspace, quality: str = "standard", progress: Progress | None = None
) -> str:
    scene = workspace.scene(project)
    floors = [workspace.floor(project, storey) for storey in range(len(scene.storeys))]
    drawers = [PlanDrawer(project, scene, floor) for floor in floors if floor.indoors.any()]
    pages = [(drawer, band) for drawer in drawers for band in project.bands]
    sections = []
    for done, (drawer, band) in enumerate(pages, 1):
        sections.append(_maps(project, workspace, drawer, band, quality))
        if progress:
            progress(done, len(pages))
    verdicts = workspace.verdicts(project, quality)
    area_m2 = sum(floor.indoors.sum() * floor.grid.cell_m**2 for floor in floors)
    facts = (
        _counted(len(project.access_points), "access point"),
        f"{area_m2:,.0f} m² indoors on {_counted(len(floors), 'storey')}",
        f"{' and '.join(project.bands)} GHz",
    )
    listed = assumptions(project, scene, floors[0].grid.cell_m, quality)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(project.name)}: Wi-Fi plan</title>
<style>{(files(__name__) / "style.css").read_text(encoding="utf-8")}</style>
<svg width="0" height="0" style="position:absolute"><defs>{"".join(each.definitions for each in drawers)}</defs></svg>
<header>
<p>Wi-Fi plan · {date.today().isoformat()}</p>
<h1>{escape(project.name)}</h1>
<p>{" · ".join(facts)}</p>
</header>
{_requirements(verdicts)}
<div class="maps">{"".join(_shortfalls(project, workspace, drawers, quality))}</div>
<h2>Access points</h2>
{_access_points(project, scene)}
{"".join(sections)}
<section class="storey">
<h2>Assumptions</h2>
<dl>{"".join(f"<div><dt>{escape(topic)}</dt><dd>{escape(text)}</dd></div>" for topic, text in listed)}</dl>
<h2>Main materials</h2>
{_table(("Part", "Material", ">Thickness, m", ">Area, m²"), material_rows(scene))}
<p class="aside">Predicted by roomwave {version("roomwave")}.</p>
</section>
</html>
"""


def _requirements(verdicts: Sequence[Verdict]) -> str:
    if not verdicts:
        return '<p class="aside">The project states no requirements.</p>'
    missed, total = sum(not verdict.met for verdict in verdicts), len(verdicts)
    if total == 1:
        summary = f"The requirement is {'missed' if missed else 'met'}."
    else:
        summary = f"{missed} of {total} requirements missed." if missed else f"All {total} requirements are met."
    rows = (
        (
            verdict.zone,
            _typeset(verdict.words),
            f"{verdict.area_m2:,.0f}",
            f"{verdict.requirement.share * 100:g}%",
            percent(verdict.share),
            _Markup('<b class="met">Met</b>' if verdict.met else '<b class="missed">Missed</b>'),
        )
        for verdict in verdicts
    )
    table = _table(("Zone", "Requirement", ">Area, m²", ">Wanted", ">Reached", ">Result"), rows)
    return f'<p class="verdict {"missed" if missed else "met"}">{summary}</p><h2>Requirements</h2>{table}'


def _shortfalls(project: Project, workspace: Workspace, drawers: Sequence[PlanDrawer], quality: str) -> Iterator[str]:
    """Where each missed requirement falls short."""
    zones = [zone for zone in project.zones for _ in zone.requirements]
    for zone, verdict in zip(zones, workspace.verdicts(project, quality), strict=True):
        wanted = verdict.requirement
        for drawer in () if verdict.met else drawers:
            storey = drawer.floor.storey
            enough = workspace.layers(project, storey, wanted.band, quality)[wanted.layer] >= wanted.at_least
            if np.any((cells := workspace.cells(project, zone)[storey]) & ~enough):
                place = zone.name + f", storey {storey}" * (len(drawers) > 1)
                yield drawer.shortfall(f"{place}: {_typeset(verdict.words)}", cells, enough)


def _typeset(words: str) -> str:
    return words.replace(" -", " \N{MINUS SIGN}")


def _access_points(project: Project, scene: Scene) -> str:
    if not project.access_points:
        return '<p class="aside">The project has none yet.</p>'
    rows = []
    for number, point in enumerate(project.access_points, 1):
        (x_m, y_m, z_m), storey = point.position_m, storey_index(scene, point.position_m)
        lengths = (signed(length_m, ".2f") for length_m in (x_m, y_m, z_m - scene.storeys[storey].floor_m))
        place = [_Markup(f"<b>{number}</b>"), point.name, str(storey), *lengths]
        radios = [
            [r.band, str(r.channel), str(r.width_mhz), signed(r.power_dbm), r.antenna or "Isotropic"]
            for r in point.radios
        ]
        for index, radio in enumerate(radios or [[""] * 5]):
            rows.append([*([""] * len(place) if index else place), *radio])
    titles = (">No.", "Name", ">Storey", ">x, m", ">y, m", ">Height, m", ">Band, GHz", ">Channel")
    return _table((*titles, ">Width, MHz", ">Power, dBm", "Antenna"), rows)


def _maps(project: Project, workspace: Workspace, drawer: PlanDrawer, band: wifi.BandName, quality: str) -> str:
    storey = drawer.floor.storey
    layers = workspace.layers(project, storey, band, quality)
    names = ("server", "second", "sinr", "rate") if len(project.radios(band)) > 1 else ("sinr", "rate")
    figures = [drawer.layer(layers, name) for name in names]
    title = f"Storey {storey}, {band} GHz" if len(workspace.scene(project).storeys) > 1 else f"Coverage at {band} GHz"
    return (
        f'<section class="storey"><h2>{title}</h2>{drawer.layer(layers, "signal", large=True)}'
        f'<div class="maps">{"".join(figures)}</div></section>'
    )


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A title that starts with '>' heads a column of numbers."""
    kinds = [' class="number"' * title.startswith(">") for title in titles]

    def line(tag: str, cells: Iterable[str]) -> str:
        texts = (cell if isinstance(cell, _Markup) else escape(cell) for cell in cells)
        return f"<tr>{''.join(f'<{tag}{kind}>{text}</{tag}>' for kind, text in zip(kinds, texts, strict=True))}</tr>"

    head = line("th", (title.removeprefix(">") for title in titles))
    return f'<div class="table"><table><thead>{head}</thead>{"".join(line("td", row) for row in rows)}</table></div>'


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
