"""The checks that every file of a scene passes, and the record of them that keeps the cache fresh."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO

from roomwave.errors import InputError

MAX_FILE_BYTES = 2 << 30
MAX_TRIANGLES = 10_000_000
MAX_POINTS = 30_000_000
MAX_NODES = 500_000  # placed objects, copies included

_seen: ContextVar[set[Path] | None] = ContextVar("files of the scene being read", default=None)


@contextmanager
def recording() -> Iterator[set[Path]]:
    """Collect the files that readers ask for inside the block, also for any enclosing block."""
    files: set[Path] = set()
    token = _seen.set(files)
    try:
        yield files
    finally:
        _seen.reset(token)
        if (outer := _seen.get()) is not None:
            outer |= files


def optional_file(path: str | Path) -> Path | None:
    """A file that a scene can do without. The cache notices when it appears, changes or goes."""
    path = Path(path)
    if (files := _seen.get()) is not None:
        files.add(path.absolute())
    if not path.is_file():
        return None
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(
            f"{path} has {size / 2**30:.1f} GB, over the limit of {MAX_FILE_BYTES >> 30} GB. Export a part of it."
        )
    return path


def input_file(path: str | Path) -> Path:
    """A file that a scene needs. Readers get every file that their own file names through this."""
    found = optional_file(path)
    if found is None:
        raise InputError(f"There is no file {path}. Check the name and the folder.")
    if not found.stat().st_size:
        raise InputError(f"{path} is empty. Save or copy it again.")
    return found


def check_triangle_count(path: Path, count: int) -> None:
    if count > MAX_TRIANGLES:
        raise InputError(
            f"{path} has {count:,} triangles or more, over the limit of {MAX_TRIANGLES:,}. "
            "Simplify the mesh, or export a part of the building."
        )


def check_node_count(path: Path, count: int) -> None:
    if count > MAX_NODES:
        raise InputError(f"{path} places over {MAX_NODES:,} objects, the limit. Export a part of the building.")


def check_point_count(path: Path, count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"{path} has {count:,} points, over the limit of {MAX_POINTS:,}. Thin it to one every 2 cm.")


@contextmanager
def zipped_member(path: Path, suffix: str) -> Iterator[IO[bytes]]:
    """The one file of a kind in an archive. It is read in memory, and yields no more than its stated size."""
    with zipfile.ZipFile(path) as archive:
        found = [entry for entry in archive.infolist() if entry.filename.lower().endswith(suffix)]
        found = [entry for entry in found or archive.infolist() if "__MACOSX" not in entry.filename]
        if len(found) != 1:
            raise InputError(f"{path} holds {len(found)} files, not one {suffix} file. Unzip it and name one.")
        if found[0].file_size > MAX_FILE_BYTES:
            raise InputError(f"{path} unzips to over {MAX_FILE_BYTES >> 30} GB, the limit. Export a part of it.")
        with archive.open(found[0]) as file:
            yield file


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a format's parser raises on a damaged file into one line."""
    try:
        yield
    except InputError, MemoryError, PermissionError:
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:120]
        raise InputError(
            f"Cannot read {path} as {kind} ({cause}). It is cut off, damaged or has the wrong suffix: "
            "export it again, or rename it."
        ) from error
