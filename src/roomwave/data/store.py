"""A dataset on disk: `manifest.json` with every setting, and one HDF5 shard of named arrays for each scene."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote, unquote

import numpy as np

from roomwave.errors import InputError, require
from roomwave.files import written_whole
from roomwave.models.stored import difference, document, parse_document

VERSION = 1
MANIFEST, SHARDS = "manifest.json", "scenes"


class Shard(NamedTuple):
    """One scene's labels."""

    arrays: Mapping[str, np.ndarray]  # numbers or booleans
    details: Mapping[str, Any] = {}  # JSON values, such as the scene's hash and its materials


@dataclass(frozen=True)
class Store:
    folder: Path
    kind: str  # the model that the labels are for
    settings: dict[str, Any]

    @classmethod
    def open(cls, folder: str | Path, kind: str) -> Self:
        path = Path(folder) / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder} is not a dataset: it holds no {MANIFEST}. Make one with `roomwave dataset`.")
        fields = parse_document(path.read_bytes(), path, "dataset", VERSION, {"kind": str, "settings": dict})
        if fields["kind"] != kind:
            raise InputError(f"{folder} is a dataset for {fields['kind']}, not {kind}. Give another folder.")
        return cls(Path(folder), **fields)

    @classmethod
    def create(cls, folder: str | Path, kind: str, settings: Mapping[str, Any]) -> Self:
        """Start a dataset in a new or empty folder, or carry on with one that has these very settings."""
        folder = Path(folder)
        if not (folder / MANIFEST).exists():
            if folder.exists() and (folder.is_file() or any(folder.iterdir())):
                raise InputError(f"{folder} exists and is not a dataset. Give a new or empty folder.")
            folder.mkdir(parents=True, exist_ok=True)
            with written_whole(folder / MANIFEST) as draft:
                draft.write_text(document("dataset", VERSION, {"kind": kind, "settings": settings}))
        store = cls.open(folder, kind)
        if other := difference(store.settings, settings):
            raise InputError(f"The dataset in {folder} was made with {other}. Use its settings, or another folder.")
        return store

    def names(self) -> list[str]:
        """The scenes that are finished, sorted."""
        return sorted(unquote(path.stem) for path in (self.folder / SHARDS).glob("[!.]*.h5"))

    def path(self, name: str) -> Path:
        # Dots are escaped too: names that start with one are kept for drafts.
        return self.folder / SHARDS / f"{quote(name, safe='').replace('.', '%2E')}.h5"

    def write(self, name: str, shard: Shard, job: Any = None) -> None:
        """Add one scene, whole or not at all. `job` is the JSON value that it was made from."""
        h5py = require("h5py", "learn")
        self.path(name).parent.mkdir(exist_ok=True)
        with written_whole(self.path(name)) as draft, h5py.File(draft, "w", libver=("v110", "v110")) as file:
            header = json.dumps({"job": job, "details": dict(shard.details), "settings": self.settings})
            for key, array in {**shard.arrays, "_header": np.frombuffer(header.encode(), np.uint8)}.items():
                packed = np.ndim(array) > 0 and np.size(array) > 0
                filters = {"compression": "gzip", "shuffle": True, "fletcher32": True} if packed else {}
                file.create_dataset(key, data=array, track_times=False, **filters)

    def read(self, name: str, keys: Iterable[str] | None = None) -> Shard:
        """One scene's details, with the arrays of these names or with all of them."""
        with self._opened(name) as (file, header):
            wanted = [key for key in file if key != "_header"] if keys is None else keys
            return Shard({key: file[key][()] for key in wanted}, header["details"])

    def job(self, name: str) -> Any:
        with self._opened(name) as (_, header):
            return header["job"]

    @contextmanager
    def _opened(self, name: str) -> Iterator[tuple[Any, dict[str, Any]]]:
        h5py, path = require("h5py", "learn"), self.path(name)
        try:
            with h5py.File(path, "r", locking=False) as file:
                header = json.loads(file["_header"][()].tobytes())
                if not (other := difference(header["settings"], self.settings)):
                    yield file, header
                    return
        except (OSError, KeyError, ValueError, RuntimeError) as error:
            raise InputError(f"The shard {path} is damaged. Delete it, and run the labelling again.") from error
        raise InputError(f"The shard {path} belongs to a dataset with {other}. Move it out of this one.")
