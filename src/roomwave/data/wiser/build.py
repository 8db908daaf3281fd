"""Building a dataset from generated rooms, ScanNet++ folders and any other scenes."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from roomwave.data.runner import Outcome, fill
from roomwave.data.store import Shard, Store
from roomwave.data.wiser.labelling import label_scene
from roomwave.data.wiser.scannetpp import FILES, UNLABELLED, read_scannetpp, scene_folders
from roomwave.data.wiser.settings import KIND, Settings
from roomwave.errors import InputError, require, unknown
from roomwave.scene.generate import generate_building
from roomwave.scene.generate.furnish import ITEMS
from roomwave.scene.generate.suites import generate_suite
from roomwave.scene.labels import STRUCTURE, label_for
from roomwave.scene.materials import MATERIALS
from roomwave.scene.overrides import Overrides, folded
from roomwave.scene.readers import load_scene, scene_file
from roomwave.scene.scene import Scene

MAX_SCENES = 1_000_000
_GENERATORS: dict[str, Callable[[int], Scene]] = {"room": generate_suite, "building": generate_building}


def build_dataset(
    folder: str | Path,
    sources: Sequence[str | Path],  # "rooms:0-99", "buildings:7", ScanNet++ folders, or what `load_scene` takes
    settings: Settings | None = None,
    *,
    workers: int = 0,  # processes of a local Dask cluster; 0 works in this process
    scheduler: str | None = None,
    threads: int | None = None,  # of each worker: 1 by default, or every core in this process
    progress: Callable[[int, int], None] = lambda done, total: None,
    **reading: Any,  # options of `load_scene`, as JSON values
) -> Outcome:
    """Label each scene that `folder` does not hold yet. Scenes that fail are listed, and the rest are kept."""
    settings, jobs = settings or Settings(), _jobs(sources)
    if workers < 0:
        raise InputError(f"workers is {workers}. Give 1 or more, or 0 to work in this process.")
    if settings.labeller == "sionna" and not scheduler:
        require("roomwave.engines.sionna.runtime", "sionna")
    _check_materials(reading.get("materials"), jobs)
    settings = replace(settings, reading=_recorded(reading))
    store = Store.create(folder, KIND, asdict(settings))
    label = partial(_label, settings, reading, threads or (1 if workers or scheduler else None))
    return fill(store, label, jobs, workers=workers, scheduler=scheduler, progress=progress)


def _jobs(sources: Sequence[str | Path]) -> dict[str, dict[str, Any]]:
    jobs: dict[str, dict[str, Any]] = {}
    for source in sources:
        for name, job in _scenes_of(str(source)):
            if jobs.setdefault(name, job) != job:
                raise InputError(f"Two scenes are named {name!r}, and one is {source}. Rename one of them.")
    if not jobs:
        raise InputError("There is no scene to label. Give files, ScanNet++ folders, or seeds such as rooms:10-19.")
    return jobs


def _scenes_of(source: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Names and jobs. A job changes with its files, so that a changed scene is never taken for a finished one."""
    if generated := re.fullmatch(rf"({'|'.join(_GENERATORS)})s?:(.*)", source.strip().lower()):
        kind, seeds = generated[1], re.fullmatch(r"\s*(\d{1,15})(?:\s*-\s*(\d{1,15}))?", generated[2])
        span = range(int(seeds[1]), int(seeds[2] or seeds[1]) + 1) if seeds else range(0)
        if not 0 < len(span) <= MAX_SCENES:
            raise InputError(f"Cannot read {source!r}. Give up to {MAX_SCENES:,} seeds, like {kind}s:10-19.")
        yield from ((f"{kind}-{seed:05}", {"generator": kind, "seed": seed}) for seed in span)
    elif folders := scene_folders(Path(source).expanduser()):
        for folder in map(Path.resolve, folders):
            files = (folder / "scans" / name for name in FILES)
            yield folder.name, {"scannetpp": str(folder), "bytes": [f.stat().st_size for f in files if f.is_file()]}
    else:
        file = scene_file(source)
        with file.open("rb") as content:
            sha256 = hashlib.file_digest(content, "sha256").hexdigest()
        path = source if source.lower().startswith("example:") else str(file.resolve())
        yield f"{file.stem}-{sha256[:6]}" if file.stem == "scene" else file.stem, {"path": path, "sha256": sha256}


def _check_materials(materials: Any, jobs: Mapping[str, Mapping[str, Any]]) -> None:
    """A name need not occur in every room or scan, but one that occurs in none is a slip."""
    Overrides(materials)
    if any("path" in job or job.get("generator") == "building" for job in jobs.values()):
        return
    known = sorted({*map(folded, (*ITEMS, *STRUCTURE, *MATERIALS)), "partition", UNLABELLED})
    annotations = [Path(job["scannetpp"], "scans", FILES[2]) for job in jobs.values() if "scannetpp" in job]
    for name in (name for group in _groups(materials) if isinstance(group, Mapping) for name in group):
        texts = (path.read_bytes().lower() for path in annotations if path.is_file())
        in_scans = annotations and (label_for(name) or any(f'"{name.lower()}"'.encode() in text for text in texts))
        if folded(name) not in known and not in_scans:
            raise unknown("label or material in these scenes", name, known)


def _groups(materials: Any) -> Sequence[Any]:
    return materials if isinstance(materials, list | tuple) else [materials]


def _recorded(reading: Mapping[str, Any]) -> dict[str, Any]:
    """A table of materials is recorded by its content, which is what decides the labels."""
    if not (materials := reading.get("materials")):
        return dict(reading)
    texts = [
        {name: str(choice) for name, choice in group.items()}
        if isinstance(group, Mapping)
        else Path(group).read_text(encoding="utf-8-sig", errors="replace").splitlines()
        for group in _groups(materials)
    ]
    return {**reading, "materials": [text for text in texts if text]}


def _label(settings: Settings, reading: Mapping[str, Any], threads: int | None, job: Mapping[str, Any]) -> Shard:
    if "path" in job:
        return label_scene(load_scene(job["path"], **reading), settings, threads)
    overrides = Overrides(reading.get("materials"))
    if "scannetpp" in job:
        return label_scene(read_scannetpp(Path(job["scannetpp"]), overrides), settings, threads)
    scene = _GENERATORS[job["generator"]](job["seed"])
    for name in (*(material.name for material in scene.materials), *scene.labels):
        if choice := overrides.get(name):
            scene = scene.with_materials({name: choice if choice.thickness_m else choice.material})  # type: ignore[dict-item]
    return label_scene(scene, settings, threads)
