"""Writing files whole or not at all, and the place of our cache."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from roomwave.errors import InputError


def check_writable(path: str | Path) -> Path:
    """Refuse an output path before long work, not after it."""
    path = Path(path)
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {path.parent} is read-only. Choose another.")
    return path


def checked_suffix(path: str | Path, what: str, suffixes: Sequence[str]) -> str:
    """The suffix, in lower case, of a writable path for `what`."""
    if (suffix := Path(path).suffix.lower()) not in suffixes:
        raise InputError(f"Cannot write {what} to {path}. End its name in {' or '.join(suffixes)}.")
    check_writable(path)
    return suffix


@contextmanager
def written_whole(path: str | Path) -> Iterator[Path]:
    """Yield a path with the same suffix, for a file or a new folder, that becomes `path` if the block succeeds."""
    path = check_writable(path).resolve()
    draft = path.with_name(f".{path.stem}-{secrets.token_hex(4)}{path.suffix}")
    try:
        yield draft
        if path.is_dir() and (not draft.is_dir() or any(path.iterdir())):
            raise InputError(f"Cannot write {path}: a folder of that name exists. Choose another name.")
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def cache_folder() -> Path:
    """Where we keep what can be computed again. It may not exist yet."""
    return Path(os.environ.get("ROOMWAVE_CACHE") or user_cache_path("roomwave"))
