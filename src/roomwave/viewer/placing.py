"""Placement, which takes long enough for the page to ask how far it is, and to stop it."""

import threading

from roomwave.planning.placement import Placement, place_in
from roomwave.planning.project import Project
from roomwave.planning.workspace import Workspace


class _StoppedError(Exception):
    pass


class Placing:
    def __init__(self) -> None:
        self.share: float | None = None
        self._stopping = threading.Event()

    def run(self, project: Project, workspace: Workspace, count: int | None) -> Placement | None:
        """The placement, or None if it was stopped."""
        self.share = None
        self._stopping.clear()
        try:
            return place_in(project, workspace, count, self._advance)
        except _StoppedError:
            return None

    def stop(self) -> None:
        self._stopping.set()

    def _advance(self, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise _StoppedError
        self.share = done / max(total, 1)
