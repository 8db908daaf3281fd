"""Whether this installation works, found by running each part on a case with a known answer."""

import json
import math
import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from importlib import metadata
from tempfile import TemporaryFile
from typing import Literal, NamedTuple

from roomwave.errors import InputError
from roomwave.files import cache_folder

_SIONNA_LIMIT_S = 300
_FREQUENCY_HZ, _DISTANCE_M, _FRIIS_DB = 5.5e9, 10.0, -67.26


class Finding(NamedTuple):
    name: str
    state: Literal["ok", "absent", "broken"]  # only an optional part can be absent
    detail: str


def findings() -> Iterator[Finding]:
    yield _tried("system", _system)
    yield _tried("cache", _cache)
    yield _tried("weights", _weights)
    yield _tried("maps", _maps)
    yield _tried("paths", _paths)
    for extra, libraries in _extras().items():
        versions = {name: _version(name) for name in libraries}
        if missing := [name for name, found in versions.items() if not found]:
            yield Finding(extra, "absent", f"Needs {', '.join(missing)}. To add it: uv sync --inexact --extra {extra}")
        elif extra in _TRIALS:
            yield _tried(extra, _TRIALS[extra])
        else:
            yield Finding(extra, "ok", ", ".join(f"{name} {found}" for name, found in versions.items()))


def _tried(name: str, trial: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", trial())
    except InputError as error:
        return Finding(name, "broken", str(error))
    except Exception as error:  # a broken library may raise anything, and the other parts still need their turn
        return Finding(
            name, "broken", f"{type(error).__name__}: {' '.join(str(error).split())[:300]} Install it again."
        )


def _version(library: str) -> str | None:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return None


def _extras() -> dict[str, list[str]]:
    extras: dict[str, list[str]] = {}
    for requirement in metadata.requires("roomwave") or ():
        if (match := re.match(r"([\w.-]+).*extra == ['\"](\w+)", requirement)) and match[2] != "all":
            extras.setdefault(match[2], []).append(match[1])
    return extras


def _system() -> str:
    return (
        f"roomwave {_version('roomwave')}, Python {platform.python_version()}, "
        f"{platform.system()} on {platform.machine()}, {os.process_cpu_count()} cores"
    )


def _cache() -> str:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error.strerror}. Set ROOMWAVE_CACHE to another folder."
        ) from error
    return str(folder)


def _weights() -> str:
    from roomwave.models.weights import CARD, SHIPPED, read_card, read_file

    folders = sorted(path.parent for path in SHIPPED.glob(f"*/{CARD}"))
    if not folders:
        raise InputError(f"{SHIPPED} holds no weights. Install roomwave again.")
    for folder in folders:
        card = read_card(folder, json.loads((folder / CARD).read_bytes())["model"])
        for name in card.sha256:
            read_file(folder, card, name)
    return f"{', '.join(folder.name for folder in folders)}: checksums match"


def _maps() -> str:
    from roomwave import Predictor, Scene

    coverage = Predictor(Scene.from_parts([]), _FREQUENCY_HZ).radio_map((0, 0, 7), 1, 0.2, (7.9, -0.1, 8.1, 0.1))
    _check_friis(float(coverage.gain_db[0, 0]), 0.5)
    libraries = ", ".join(f"{name} {_version(name)}" for name in ("embreex", "numba", "onnxruntime"))
    return f"free space agrees with Friis ({libraries})"


def _paths(engine: str = "hybrid") -> str:
    from roomwave import Predictor, Scene

    paths = Predictor(Scene.from_parts([]), _FREQUENCY_HZ, engine).paths((0, 0, 1), (_DISTANCE_M, 0, 1))
    _check_friis(float(paths.total_gain_db[0]), 0.02)
    return "free space agrees with Friis"


def _check_friis(gain_db: float, tolerance_db: float) -> None:
    if not math.isclose(gain_db, _FRIIS_DB, abs_tol=tolerance_db):
        raise InputError(f"Free space gave {gain_db:.2f} dB at 10 m, not {_FRIIS_DB} dB. Install roomwave again.")


def _sionna() -> str:
    """In a process of its own, which a bad LLVM would abort."""
    from roomwave.engines.sionna.llvm import WAY_OUT

    ran = subprocess.run(
        [sys.executable, "-P", "-m", __name__], capture_output=True, text=True, timeout=_SIONNA_LIMIT_S, check=False
    )
    if ran.returncode:
        last = (ran.stderr.strip().splitlines() or ["no message"])[-1]
        raise InputError(last if WAY_OUT in last else f"Sionna RT stopped ({last[:200]}). {WAY_OUT}")
    return ran.stdout.strip().splitlines()[-1]


def _sionna_here() -> str:
    from roomwave.engines.sionna.runtime import dr, mi, rt

    backend = f"LLVM {dr.detail.llvm_version()[0]}" if mi.variant().startswith("llvm") else "the GPU"
    return f"Sionna RT {rt.__version__} on {backend}: {_paths('sionna')}"


def _learn() -> str:
    import torch

    return (
        f"torch {torch.__version__}, {torch.cuda.get_device_name() if torch.cuda.is_available() else 'no CUDA device'}"
    )


_TRIALS = {"sionna": _sionna, "learn": _learn}

if __name__ == "__main__":
    try:
        print(_sionna_here())
    except InputError as refusal:
        sys.exit(str(refusal))
