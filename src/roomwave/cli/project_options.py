"""What place, calibrate and report share: they take a project, or start one from a building."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomwave.cli.common import numbers
from roomwave.cli.scene_options import SceneFile
from roomwave.errors import InputError

if TYPE_CHECKING:
    from roomwave.planning.project import Project
    from roomwave.planning.project_file import ProjectFile
    from roomwave.planning.workspace import Workspace

Tx = Annotated[
    list[str] | None, typer.Option("--tx", metavar="X,Y,Z", help="An access point that stays. May be repeated.")
]
AccessPoints = Annotated[
    Path | None, typer.Option("--access-points", metavar="CSV", help="Access points that stay: name, x, y, z and more.")
]
Bands = Annotated[
    list[str] | None,
    typer.Option("--band", "--frequency", "-f", metavar="GHZ", help="2.4, 5 or 6. May be repeated.", show_default="5"),
]
Power = Annotated[float | None, typer.Option("--power", metavar="DBM", help="Of new radios.", show_default="20")]
MinSignal = Annotated[
    float | None, typer.Option("--min-signal", metavar="DBM", help="The signal that is wanted.", show_default="-67")
]
Share = Annotated[
    str | None, typer.Option("--share", metavar="PERCENT", help="Over this much of the area.", show_default="95")
]
ProjectOutput = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="The project to write, .yaml or .json.", show_default="the project given"),
]


@dataclass
class Opened:
    project: Project
    workspace: Workspace
    file: ProjectFile | None  # where to save it, if anywhere

    def save(self, project: Project) -> str:
        """Save the project, and say so."""
        from roomwave.planning.project_file import moved

        if self.file is None:
            return "Nothing was saved: add -o plan.yaml to keep this as a project."
        self.file.save(moved(project, self.workspace.folder, self.file.folder))
        return f"Wrote {self.file.path.name}."


def open_project(scene: SceneFile, output: Path | None, threads: int | None) -> Opened:
    from roomwave.planning.project_file import ProjectFile, is_project
    from roomwave.planning.start import new_project
    from roomwave.planning.workspace import Workspace

    given = ProjectFile(scene.path) if is_project(scene.path) else None
    if given and scene.options:
        raise InputError(f"{scene.path} is a project, which says itself how to read its building. Edit it there.")
    file = given if output is None or (given and output.resolve() == given.path.resolve()) else ProjectFile(output)
    if file and file is not given:
        file.check()
    project = given.read() if given else new_project(scene.path, scene.options)
    return Opened(project, Workspace(given.folder if given else Path(), threads), file)


@contextmanager
def in_one_line() -> Iterator[None]:
    """Word a value that the project refuses as any other bad input."""
    from pydantic import ValidationError

    from roomwave.planning.project_file import first_fault

    try:
        yield
    except ValidationError as error:
        raise InputError(first_fault(error)) from error


def with_radios(project: Project, bands: list[str] | None, **changes: object) -> Project:
    """Change the radios that new access points get. Values of None stay as they are."""
    from roomwave.planning import wifi
    from roomwave.planning.project import Radio

    radios = {radio.band: radio for radio in project.settings.radios}
    changes = {name: value for name, value in changes.items() if value is not None}
    wanted = dict.fromkeys(map(wifi.as_band, bands)) if bands else radios
    with in_one_line():
        new = [radios.get(band, Radio(band=band)).changed(**changes) for band in wanted]
    return project.changed(settings=project.settings.changed(radios=new))


def with_requirement(project: Project, bands: list[str] | None, min_dbm: float | None, share: str | None) -> Project:
    """Set the signal that the whole building needs, in the bands of new radios. Other requirements stay."""
    from roomwave.planning.project import Requirement, Zone

    changes = {name: value for name, value in (("at_least", min_dbm), ("share", share)) if value is not None}
    if not changes and not bands:
        return project
    zones = list(project.zones)
    index = next((i for i, zone in enumerate(zones) if zone.polygon_m is None and zone.storey is None), len(zones))
    whole = zones[index] if index < len(zones) else Zone(name="Whole building")
    signals = {wanted.band: wanted for wanted in whole.requirements if wanted.layer == "signal"}
    usual = next(iter(signals.values()), Requirement())
    with in_one_line():
        new = [signals.get(r.band, usual).changed(band=r.band, **changes) for r in project.settings.radios]
    others = [wanted for wanted in whole.requirements if wanted.layer != "signal"]
    zones[index : index + 1] = [whole.changed(requirements=[*new, *others])]
    return project.changed(zones=zones)


def with_given_points(
    project: Project, workspace: Workspace, tx: list[str] | None, table: Path | None, storey: int | None = None
) -> Project:
    """Add those of --access-points, which replace their namesakes, and those of --tx. Missing channels are chosen."""
    from roomwave.planning.access_points import read_access_points
    from roomwave.planning.channels import assign_channels

    listed = read_access_points(table, project, workspace.scene(project), storey) if table else []
    points = {point.name: point for point in (*project.access_points, *listed)}
    tuned = [
        name
        for name, point in points.items()
        if point not in listed or all("channel" in radio.model_fields_set for radio in point.radios)
    ]
    positions_m = [numbers(text, "--tx", "3,4,2.5") for text in tx or ()]
    taken_m = {point.position_m for point in points.values()}
    with in_one_line():
        project = project.changed(access_points=list(points.values()))
        project = project.with_access_points(position_m for position_m in positions_m if position_m not in taken_m)
    return project if len(tuned) == len(project.access_points) else assign_channels(project, workspace, tuned)
