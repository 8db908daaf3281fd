"""Point Cloud Library files: text, binary and compressed."""

import io
import struct
from pathlib import Path

import numpy as np

from roomwave.errors import InputError
from roomwave.kernel import kernel
from roomwave.scene.overrides import Overrides
from roomwave.scene.readers.inputs import MAX_FILE_BYTES, check_point_count, parsing
from roomwave.scene.scans.clouds import scene_of_cloud
from roomwave.scene.scene import Scene


def read(
    path: Path, materials: Overrides, units: str | float | None = None, up: str | None = None, ceiling: bool = True
) -> Scene:
    with parsing(path, "PCD"), path.open("rb") as file:
        header: dict[str, list[str]] = {}
        while "DATA" not in header:
            if not (line := file.readline(4096)) or file.tell() > 1 << 16:
                raise ValueError("no header that ends in DATA")
            key, *words = line.decode("utf-8-sig", "replace").split() or [""]
            header[key.upper()] = words
        points = _points(path, header, file)
        scanner = [float(word) for word in header.get("VIEWPOINT", "000")[:3]]
    return scene_of_cloud(points, path, materials, units, up, ceiling, scanner)


def _points(path: Path, header: dict[str, list[str]], file: io.BufferedReader) -> np.ndarray:
    count = int(header["POINTS"][0]) if "POINTS" in header else int(header["WIDTH"][0]) * int(header["HEIGHT"][0])
    check_point_count(path, count)
    names = [name.lower() for name in header["FIELDS"]]
    if not {*"xyz"} <= {*names} or count < 1:
        raise InputError(f"{path} has no points with x, y and z. Export it with their positions.")
    repeats = [int(word) for word in header.get("COUNT", "1" * len(names))]
    kinds = [np.dtype(f"<{kind.lower()}{size}") for kind, size in zip(header["TYPE"], header["SIZE"], strict=True)]
    wanted = [names.index(axis) for axis in "xyz"]
    starts = np.cumsum([0, *(kind.itemsize * repeat for kind, repeat in zip(kinds, repeats, strict=True))]).tolist()
    match header["DATA"][0].lower():
        case "ascii":
            columns = list(np.loadtxt(file, usecols=[sum(repeats[:field]) for field in wanted], ndmin=2).T)
            if len(columns[0]) < count:
                raise ValueError("it holds fewer points than its header says")
        case "binary":
            data = file.read()
            columns = [np.ndarray(count, kinds[field], data, starts[field], starts[-1]) for field in wanted]
        case _:
            packed_bytes, size = struct.unpack("<II", file.read(8))
            if size != count * starts[-1] or size > MAX_FILE_BYTES:
                raise ValueError("its data has another size than its header says")
            fields = np.empty(size, np.uint8)
            if _unpack_lzf(np.frombuffer(file.read(packed_bytes), np.uint8), fields) != size:
                raise ValueError("its compressed data ends early")
            columns = [np.frombuffer(fields, kinds[field], count, count * starts[field]) for field in wanted]
    with np.errstate(invalid="ignore"):  # some scanners mark a miss with a signalling NaN
        return np.column_stack(columns).astype(float)


@kernel
def _unpack_lzf(packed: np.ndarray, out: np.ndarray) -> int:
    """Fill `out` and return the bytes written, or -1 for data that points outside either array."""
    read, written = 0, 0
    while read < len(packed) - 1:
        control = int(np.int64(packed[read]))
        read += 1
        if control < 32:  # a run of bytes as they are
            length = control + 1
            if read + length > len(packed) or written + length > len(out):
                return -1
            for step in range(length):
                out[written + step] = packed[read + step]
            read += length
        else:  # a copy of earlier output
            length = (control >> 5) + 2
            if length == 9 and read < len(packed) - 1:
                length += int(np.int64(packed[read]))
                read += 1
            source = written - ((control & 31) << 8) - int(np.int64(packed[read])) - 1
            read += 1
            if source < 0 or written + length > len(out):
                return -1
            for step in range(length):
                out[written + step] = out[source + step]
        written += length
    return written
