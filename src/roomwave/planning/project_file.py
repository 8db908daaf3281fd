"""Reading and saving a project, so that no version of it is ever lost."""

import hashlib
import json
import os
import re
import threading
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from roomwave.errors import InputError
from roomwave.files import check_writable, written_whole
from roomwave.planning.project import VERSION, Project, antenna_in, is_example
from roomwave.scene.plan.file import read_yaml

SUFFIXES = (".yaml", ".yml", ".json")
MAX_BYTES = 50_000_000
_MARK = re.compile(rb"""(?m)^\W*roomwave_project["']?\s*:|[{,]\s*"roomwave_project"\s*:""")
_saving = threading.Lock()


class ConflictError(InputError):
    """The file is not as it was when it was read."""


class ProjectFile:
    """A project's place on disk. Every version that is saved or replaced stays in the folder `history`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        self.folder = self.path.parent
        self.history = self.folder / f"{self.path.name}.history"
        self._seen: bytes | None = None

    def read(self) -> Project:
        if (size := self.path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{self.path.name} has {size / 1e6:.0f} MB; a project may have {MAX_BYTES / 1e6:.0f}.")
        content = self.path.read_bytes()
        try:
            fields = json.loads(content) if self._is_json else read_yaml(self.path)
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"Cannot read {self.path.name} as JSON: {error}.") from error
        project = _with_drawings(as_project(fields, self.path.name), lambda path: str((self.folder / path).resolve()))
        self._seen = content
        return project

    def check(self) -> None:
        """Refuse, before long work, a name that cannot be saved to. An earlier project there may be replaced."""
        check_writable(self.path)
        if self.path.suffix.lower() not in SUFFIXES:
            raise InputError(f"A project cannot be saved as {self.path.name}. End its name in .yaml or .json.")
        if self._seen is None and self.path.exists():
            if not is_project(self.path):
                raise InputError(f"{self.path.name} exists and is no project. Choose another name.")
            self._seen = self.path.read_bytes()

    def save(self, project: Project) -> None:
        """Write the project, unless that would replace content that neither `read` nor `check` has seen."""
        fields = project.model_dump(mode="json", exclude_none=True, exclude={"plan"})
        if plan := _with_drawings(project, lambda path: _relative(self.folder / path, self.folder)).plan:
            fields["plan"] = {"roomwave_plan": plan.roomwave_plan} | plan.model_dump(mode="json", exclude_defaults=True)
        content = (json.dumps(fields, indent=1) if self._is_json else _as_yaml(fields)).encode()
        with _saving:
            if not self.path.exists():
                self.check()
            # Ours is kept first, so that it survives a save by another process at the same moment.
            kept = self._keep(content)
            with written_whole(self.path) as draft:
                draft.write_bytes(content)
                if self.path.exists():
                    if (present := self.path.read_bytes()) not in (self._seen, content):
                        raise ConflictError(
                            f"{self.path.name} was changed elsewhere, so it stays as it is. "
                            f"This version is kept as {kept}; open the file again, or save under another name."
                        )
                    self._keep(present)
            self._seen = content

    @property
    def _is_json(self) -> bool:
        return self.path.suffix.lower() == ".json"

    def _keep(self, content: bytes) -> Path:
        ending = f"-{hashlib.sha256(content).hexdigest()[:12]}{self.path.suffix}"
        self.history.mkdir(exist_ok=True)
        if kept := next(self.history.glob(f"[!.]*{ending}"), None):
            return kept
        kept = self.history / f"{datetime.now():%Y%m%d-%H%M%S}{ending}"
        with written_whole(kept) as draft:
            draft.write_bytes(content)
        return kept


def is_project(path: str | Path) -> bool:
    """Whether a file is a project, as opposed to a plan or another scene."""
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK.search(file.read(MAX_BYTES)) is not None


def as_project(fields: Any, source: str = "The project") -> Project:
    """Check a project's fields, and word the first fault in one line."""
    if not isinstance(fields, dict) or "roomwave_project" not in fields:
        raise InputError(f"{source} is no project: it lacks the line 'roomwave_project: {VERSION}'.")
    if str(version := fields["roomwave_project"]) != str(VERSION):
        raise InputError(f"{source} has version {version}; this release reads version {VERSION}. Update roomwave.")
    try:
        return Project.model_validate(fields | {"roomwave_project": VERSION})
    except ValidationError as error:
        raise InputError(f"{source}: {first_fault(error)}") from error


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    if fault["type"] == "extra_forbidden":
        return f"{place} is not a known field. Check its spelling."
    if fault["type"] in ("value_error", "missing"):
        return f"{place}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}.".removeprefix(": ")
    return f"{place} is {str(fault['input'])[:40]}. {fault['msg']}."


def moved(project: Project, old_folder: Path, new_folder: Path) -> Project:
    """The project as a file in another folder must state it."""
    if old_folder.resolve() == new_folder.resolve():
        return project
    fields = project.model_dump(include={"scene", "access_points", "settings"})
    if project.scene and not is_example(project.scene) and not Path(project.scene).is_absolute():
        fields["scene"] = _relative(old_folder / project.scene, new_folder)
    for owner in (fields["settings"], *fields["access_points"]):
        for radio in owner["radios"]:
            radio["antenna"] = antenna_in(Path(_relative(old_folder, new_folder)), radio["antenna"])
    return project.changed(**fields)


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    return (Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path).as_posix()


def _with_drawings(project: Project, new_path: Callable[[str], str]) -> Project:
    if project.plan is None:
        return project
    plan = project.plan.model_copy(deep=True)
    for drawing in filter(None, (storey.drawing for storey in plan.storeys)):
        drawing.path = new_path(drawing.path)
    return project.changed(plan=plan)


def _as_yaml(fields: dict[str, Any]) -> str:
    filled = {name: value for name, value in fields.items() if value or name == "zones"}
    return yaml.dump(
        filled, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120
    )
