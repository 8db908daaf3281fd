"""Drawings for the page: the project's own, and uploaded ones, which reach its folder only when it is saved."""

import hashlib
import io
import re
import shutil
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from roomwave.errors import InputError
from roomwave.files import written_whole
from roomwave.scene.plan import Drawing
from roomwave.scene.readers.drawing import trace
from roomwave.scene.readers.pictures import DRAWING_SUFFIXES, Picture, read_picture

MAX_UPLOAD_BYTES = 200_000_000
MAX_SHOWN_PIXELS = 4096  # along a side


class Drawings:
    """Knows each drawing that the page may see, by the path that a project gives it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sources: dict[str, Path] = {}
        self._uploads = TemporaryDirectory(prefix="roomwave-")

    def __contains__(self, path: str) -> bool:
        return path in self._sources

    def allow(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._sources.setdefault(path, self._folder / path)

    def upload(self, name: str, content: bytes) -> dict[str, Any]:
        given = PureWindowsPath(name)  # drops folders with either separator
        if given.suffix.lower() not in DRAWING_SUFFIXES:
            raise InputError(f"{given.name} is no drawing. Choose a file that ends in {', '.join(DRAWING_SUFFIXES)}.")
        # With the content's hash in its name, the copy can replace no other file.
        stem, digest = re.sub(r"[^\w-]+", "-", given.stem)[:40], hashlib.sha256(content).hexdigest()[:12]
        source = Path(self._uploads.name, f"{stem}-{digest}{given.suffix.lower()}")
        source.write_bytes(content)
        try:
            width = read_picture(source).width
        except InputError as error:
            source.unlink()
            raise InputError(str(error).replace(str(source), given.name).replace(source.name, given.name)) from error
        path = str(self._folder / source.name)
        self._sources[path] = source
        return {"path": path, "name": given.stem, "width": width}

    def keep(self, paths: Iterable[str]) -> None:
        """Copy those that were uploaded to where the project expects them."""
        for path in paths:
            if (source := self._sources[path]).parent == Path(self._uploads.name) and not Path(path).exists():
                with written_whole(path) as draft:
                    shutil.copyfile(source, draft)

    def shown(self, path: str, page: int) -> dict[str, Any]:
        picture, png = self._picture(path, page), io.BytesIO()
        picture.image.thumbnail((MAX_SHOWN_PIXELS, MAX_SHOWN_PIXELS))
        picture.image.save(png, "PNG", compress_level=1)
        return {"png": np.frombuffer(png.getvalue(), np.uint8), "width": picture.width, "height": picture.height}

    def traced_walls(self, drawing: Drawing) -> list[dict[str, Any]]:
        """The drawing's walls, where the drawing lies."""
        walls = trace(self._picture(drawing.path, drawing.page), drawing.metres_per_pixel).storeys[0].walls
        if not walls:
            raise InputError("No walls were found in the drawing. Check its scale, or draw the walls over it.")

        def placed(point_m: tuple[float, float]) -> tuple[float, float]:
            return round(point_m[0] + drawing.origin_m[0], 3), round(point_m[1] + drawing.origin_m[1], 3)

        for wall in walls:
            wall.points_m = list(map(placed, wall.points_m))
            for opening in (*wall.doors, *wall.windows):
                opening.at_m = placed(opening.at_m) if isinstance(opening.at_m, tuple) else opening.at_m
        return [wall.model_dump(mode="json") for wall in walls]

    def close(self) -> None:
        self._uploads.cleanup()

    def _picture(self, path: str, page: int) -> Picture:
        if path not in self:
            raise ForeignFileError(path)
        return read_picture(self._sources[path], page)


class ForeignFileError(InputError):
    def __init__(self, name: object) -> None:
        super().__init__(
            f"{name} is not among this project's files. To use it, name it in the project file and reload."
        )
