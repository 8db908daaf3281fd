"""The checks that every file of a scene passes, and the record of them that keeps the cache fresh."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from roomwave.errors import InputError

MAX_FILE_BYTES = 2 << 30
MAX_TRIANGLES = 10_000_000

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
