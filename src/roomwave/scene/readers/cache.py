"""Scenes already read, kept on disk under a key of every file, option and line of code that made them."""

import hashlib
import json
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from roomwave.errors import InputError
from roomwave.files import cache_folder, written_whole
from roomwave.scene.packing import packed, unpacked
from roomwave.scene.readers.inputs import optional_file, recording
from roomwave.scene.scene import Scene

VERSION = 1
MAX_CACHE_BYTES = 2 << 30
_WORTH_KEEPING_S = 0.05


def cached(path: Path, options: str, read: Callable[[], Scene]) -> Scene:
    """The scene that `read` gives, from the cache if none of its files has changed."""
    key = f"{VERSION} {_code_digest()} {path.absolute()} {_digest(path)} {options}"
    entry = cache_folder() / "scenes" / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:32]}.npz"
    # A missing or damaged entry, or a cache that cannot be written, only costs time.
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        if (scene := _fetch(entry)) is not None:
            return scene
    began_s, began_ns = time.perf_counter(), time.time_ns()
    with recording() as files:
        scene = read()
    if time.perf_counter() - began_s > _WORTH_KEEPING_S:
        with suppress(OSError, InputError):
            digests = {str(file): _digest(file) for file in files - {path.absolute()}}
            if not any(file.is_file() and file.stat().st_ctime_ns > began_ns for file in {path, *files}):
                _store(entry, scene, digests)
    return scene


def _digest(path: Path) -> str | None:
    if optional_file(path) is None:
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _code_digest() -> str:
    package = Path(__file__).parents[2]
    files = sorted([*package.glob("*.py"), *(package / "scene").rglob("*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _fetch(entry: Path) -> Scene | None:
    with np.load(entry, allow_pickle=False) as arrays:
        fields = json.loads(arrays["fields"].tobytes())
        if any(_digest(Path(name)) != digest for name, digest in fields["files"].items()):
            return None
        scene = unpacked(arrays, fields)
    entry.touch()
    return scene


def _store(entry: Path, scene: Scene, digests: dict[str, str | None]) -> None:
    arrays, fields = packed(scene)
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with written_whole(entry) as draft:
        text = np.frombuffer(json.dumps({**fields, "files": digests}).encode(), np.uint8)
        np.savez(draft, fields=text, allow_pickle=False, **arrays)
    kept_bytes = 0
    for status, file in sorted(((file.stat(), file) for file in entry.parent.iterdir()), key=lambda e: -e[0].st_mtime):
        kept_bytes += status.st_size
        if kept_bytes > MAX_CACHE_BYTES:
            file.unlink()
