"""Saved results: NPZ files that name their kind and format version, and hold no pickle."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from roomwave.errors import InputError
from roomwave.files import written_whole


def save_arrays(path: str | Path, kind: str, version: int, arrays: Mapping[str, Any]) -> None:
    with written_whole(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, format=f"roomwave {kind}", format_version=version, **arrays)


@contextmanager
def opened_arrays(path: str | Path, kind: str, version: int) -> Iterator[Mapping[str, np.ndarray]]:
    """The arrays of a file of this kind, of `version` or an earlier one."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            if "format" not in arrays or arrays["format"] != f"roomwave {kind}":
                raise InputError(f"{path} is not a roomwave {kind} file. Give one that roomwave saved as .npz.")
            if (found := int(arrays["format_version"])) > version:
                raise InputError(
                    f"{path} has format version {found}; this release reads up to {version}. Upgrade roomwave."
                )
            yield arrays
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"There is no file {path}. Check its name and folder.") from error
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{path} is cut off, damaged or no NPZ file. Save the {kind} again.") from error
