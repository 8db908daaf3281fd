"""Finds an LLVM that Sionna RT can run on. With an older one it aborts the whole process."""

import os
import re
import sys
from glob import glob
from pathlib import Path

VARIABLE = "DRJIT_LIBLLVM_PATH"
OLDEST, TESTED = 17, 19
WAY_OUT = (
    f"Install LLVM {TESTED} (Debian and Ubuntu: apt-get install libllvm{TESTED}; macOS: brew install llvm@{TESTED}), "
    f"or set {VARIABLE} to its library."
)
_PLACES = (
    "/usr/lib/*-linux-gnu/libLLVM*.so*",
    "/usr/lib*/libLLVM*.so*",
    "/usr/lib*/llvm*/lib*/libLLVM*.so*",
    "/usr/local/lib/libLLVM*.so*",
    "/opt/homebrew/opt/llvm*/lib/libLLVM.dylib",
    "/usr/local/opt/llvm*/lib/libLLVM.dylib",
    "C:/Program Files/LLVM/bin/LLVM-C.dll",
    f"{sys.base_prefix}/lib/libLLVM*.so*",
)


def version_in_name(library: Path) -> int | None:
    """The major version that a library's real path states, as in libLLVM.so.19.1 or llvm/19.1.7/lib."""
    found = re.findall(r"llvm(?:\.so\.|[-@/])?(\d\d?)(?!\d)", str(library.resolve()).lower())
    return int(found[-1]) if found else None


def find_llvm() -> Path | None:
    """The user's choice, or else the installed version nearest to the tested one, unless it is known to be too old."""
    installed = sorted(
        (Path(name) for place in _PLACES for name in glob(place)),  # noqa: PTH207 (Path.glob takes no absolute pattern)
        key=lambda library: (abs((version_in_name(library) or 0) - TESTED), library),
    )
    candidates = [Path(os.environ.get(VARIABLE, "")), *installed]
    return next((path for path in candidates if path.is_file() and (version_in_name(path) or OLDEST) >= OLDEST), None)
