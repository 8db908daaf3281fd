"""One open project: its file, the other files that it may name, and saving it.

The page holds the project and sends it whole with each request, so the session keeps no version of its own.
"""

import re
import secrets
from itertools import count
from pathlib import Path
from typing import Any

from roomwave.errors import InputError
from roomwave.physics.antennas.antenna import pattern_name
from roomwave.physics.antennas.text import split_antenna
from roomwave.planning.project import Project
from roomwave.planning.project_file import ConflictError, ProjectFile, as_project, is_project
from roomwave.planning.start import new_project
from roomwave.planning.workspace import Workspace
from roomwave.scene.plan import Plan
from roomwave.scene.readers import scene_file
from roomwave.scene.readers.pictures import DRAWING_SUFFIXES, read_picture
from roomwave.viewer.building import plan_of
from roomwave.viewer.drawings import Drawings, ForeignFileError


class Session:
    def __init__(self, source: str | None, options: dict[str, Any] | None = None, threads: int | None = None) -> None:
        """Open a project, a scene or a drawing, or nothing. A new project will be saved in the current folder."""
        self._new: Project | None = None
        self._unscaled: dict[str, Any] | None = None
        if source and is_project(source):
            if options:
                raise InputError(
                    f"{source} is a project, which says how its scene is read. Leave out: {', '.join(options)}."
                )
            self.path = Path(source).absolute()
        else:
            self._new = self._started(source, options or {})
            self.path = _free_path(Path.cwd(), self._new.name)
        self.workspace, self.drawings = Workspace(self.path.parent, threads), Drawings(self.path.parent)
        self.drawings.allow([self._unscaled["path"]] if self._unscaled else [])
        self._files: dict[str, ProjectFile] = {}  # one for each page, which knows the version that it has seen
        self._scenes: list[tuple[str | None, dict[str, Any]]] = [(None, {})]
        self._antenna_files: set[str] = set()
        self.open()  # so that a file that cannot be read ends the command, before any page is served

    def _started(self, source: str | None, options: dict[str, Any]) -> Project:
        if source is None:
            return Project(plan=Plan())
        if (file := scene_file(source)).suffix.lower() in DRAWING_SUFFIXES and "scale" not in options:
            self._unscaled = {"path": str(file.resolve()), "name": file.stem, "width": read_picture(file).width}
            return Project(name=file.stem, plan=Plan())
        return new_project(source, options)

    def open(self) -> dict[str, Any]:
        """What a page starts from: the project as its file has it now, and a ticket with which to save it."""
        file = ProjectFile(self.path)
        project = self._new or file.read()
        self.drawings.allow(_drawings(plan_of(project, self.workspace.scene(project))))
        self._scenes.append((project.scene, project.scene_options))
        self._antenna_files |= _antenna_files(project)
        return {
            "project": project.model_dump(mode="json"),
            "band": "5" if "5" in project.bands else project.bands[0],
            "picture": self._unscaled,
            **self._issued(file, exists=self._new is None),
        }

    def checked(self, fields: Any) -> Project:
        """A project from the page. It may name only files that the user has opened."""
        project = as_project(fields)
        if (project.scene, project.scene_options) not in self._scenes:
            raise ForeignFileError(f"The scene {project.scene!r}, with these options,")
        foreign = [path for path in _drawings(project.plan) if path not in self.drawings]
        for name in (*foreign, *(_antenna_files(project) - self._antenna_files)):
            raise ForeignFileError(name)
        return project

    def save(self, project: Project, ticket: str, as_copy: bool) -> dict[str, Any]:
        """Raises ConflictError if the file is not as this page last saw it. A copy gets a name that is free."""
        file = ProjectFile(_free_path(self.path.parent, self.path.stem)) if as_copy else self._files.get(ticket)
        if file is None:
            raise ConflictError("This page was opened from an earlier server. Save a copy.")
        self.drawings.keep(_drawings(project.plan))
        file.save(project)
        self.path, self._new, self._unscaled = file.path, None, None
        return self._issued(file, exists=True)

    def _issued(self, file: ProjectFile, exists: bool) -> dict[str, Any]:
        self._files[ticket := secrets.token_hex(8)] = file
        return {"ticket": ticket, "file": {"path": str(file.path), "name": file.path.name, "exists": exists}}


def _free_path(folder: Path, name: str) -> Path:
    stem = re.sub(r"[^\w.]+", "-", name.removesuffix(".project")).strip("-.")[:60].lower() or "untitled"
    paths = (folder / f"{stem}{f'-{number}' * (number > 1)}.project.yaml" for number in count(1))
    return next(path for path in paths if not path.exists())


def _drawings(plan: Plan | None) -> list[str]:
    return [storey.drawing.path for storey in plan.storeys if storey.drawing] if plan else []


def _antenna_files(project: Project) -> set[str]:
    radios = [*project.settings.radios, *(radio for point in project.access_points for radio in point.radios)]
    patterns = {split_antenna(radio.antenna)[0] for radio in radios if radio.antenna}
    return {pattern for pattern in patterns if pattern and not pattern_name(pattern)}
