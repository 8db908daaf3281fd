"""Embree's C interface, which kernels call directly. The library itself comes with the embreex wheel."""

import ctypes
import weakref
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from roomwave.kernel import inlined
from roomwave.physics.vectors import Vector

_POINTER, _INT, _SIZE = ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "rtcNewDevice": (_POINTER, ctypes.c_char_p),
    "rtcGetDeviceError": (_INT, _POINTER),
    "rtcNewScene": (_POINTER, _POINTER),
    "rtcSetSceneFlags": (None, _POINTER, _INT),
    "rtcSetSceneBuildQuality": (None, _POINTER, _INT),
    "rtcNewGeometry": (_POINTER, _POINTER, _INT),
    "rtcSetNewGeometryBuffer": (_POINTER, _POINTER, _INT, _INT, _INT, _SIZE, _SIZE),
    "rtcCommitGeometry": (None, _POINTER),
    "rtcAttachGeometry": (_INT, _POINTER, _POINTER),
    "rtcReleaseGeometry": (None, _POINTER),
    "rtcCommitScene": (None, _POINTER),
    "rtcReleaseScene": (None, _POINTER),
}
_TRIANGLES, _INDEX_BUFFER, _VERTEX_BUFFER, _UINT3, _FLOAT3 = 0, 0, 1, 0x5003, 0x9003
_WATERTIGHT, _MEDIUM_QUALITY, _HIGH_QUALITY = 4, 1, 2


@cache
def _library() -> tuple[ctypes.CDLL, int]:
    """The library and our device in it."""
    binaries = (file for file in distribution("embreex").files or () if "embree4" in file.name)
    library = ctypes.CDLL(str(next(binaries).locate()))
    for name, (result, *arguments) in _SIGNATURES.items():
        getattr(library, name).restype, getattr(library, name).argtypes = result, arguments
    # One build thread gives the same tree every time, and leaves no threads behind to break a fork.
    return library, library.rtcNewDevice(b"threads=1")


class Tree:
    """A search tree over triangles. Kernels get its `handle`, which is valid while the tree lives."""

    def __init__(self, triangles_m: np.ndarray) -> None:  # [faces, 3, 3]
        library, device = _library()
        scene = library.rtcNewScene(device)
        weakref.finalize(self, library.rtcReleaseScene, scene).atexit = False
        library.rtcSetSceneFlags(scene, _WATERTIGHT)
        library.rtcSetSceneBuildQuality(scene, _HIGH_QUALITY if len(triangles_m) < 200_000 else _MEDIUM_QUALITY)
        if len(triangles_m):
            geometry = library.rtcNewGeometry(device, _TRIANGLES)
            for kind, layout, values in (
                (_VERTEX_BUFFER, _FLOAT3, np.ascontiguousarray(triangles_m, dtype=np.float32)),
                (_INDEX_BUFFER, _UINT3, np.arange(3 * len(triangles_m), dtype=np.uint32)),
            ):
                buffer = library.rtcSetNewGeometryBuffer(geometry, kind, 0, layout, 12, values.size // 3)
                ctypes.memmove(buffer, values.ctypes.data, values.nbytes)
            library.rtcCommitGeometry(geometry)
            library.rtcAttachGeometry(scene, geometry)
            library.rtcReleaseGeometry(geometry)
        library.rtcCommitScene(scene)
        if code := library.rtcGetDeviceError(device):
            raise RuntimeError(f"Embree failed with error {code} on {len(triangles_m)} triangles")
        # The function's address travels as a value, since numba cannot cache code that holds one.
        self.handle: tuple[int, int] = (ctypes.cast(library.rtcIntersect1, _POINTER).value or 0, scene)


@intrinsic
def _intersect(typing: Any, handle: Any, origin: Any, direction: Any, reach: Any) -> Any:
    """Fill an RTCRayHit on the stack, call rtcIntersect1, and read back the distance and the triangle."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (function, scene), origin, direction = (cgutils.unpack_tuple(builder, value) for value in arguments[:3])
        word, single = ir.IntType(32), ir.FloatType()
        record = cgutils.alloca_once(builder, word, size=32)
        record.align = 16
        far, mask, triangle, geometry, instance = 8, 9, 17, 18, 19
        words = dict.fromkeys((3, 7, 10, 11), word(0)) | dict.fromkeys((mask, triangle, geometry, instance), word(-1))
        for index, value in zip((0, 1, 2, 4, 5, 6, far), (*origin, *direction, arguments[3]), strict=True):
            words[index] = builder.bitcast(builder.fptrunc(value, single), word)
        # Embree loads four words at a time, which stalls unless they were stored together.
        block_type = ir.VectorType(word, 4)
        for start in (0, 4, 8, 16):
            block = ir.Constant(block_type, None)
            for lane in range(4):
                block = builder.insert_element(block, words.get(start + lane, word(0)), word(lane))
            builder.store(block, builder.bitcast(builder.gep(record, [word(start)]), block_type.as_pointer()))
        address = cgutils.voidptr_t
        call_type = ir.FunctionType(ir.VoidType(), [address] * 3)
        builder.call(
            builder.inttoptr(function, call_type.as_pointer()),
            [builder.inttoptr(scene, address), builder.bitcast(record, address), address(None)],
        )
        distance, face = (builder.load(builder.gep(record, [word(index)])) for index in (far, triangle))
        results = [
            builder.fpext(builder.bitcast(distance, single), ir.DoubleType()),
            builder.sext(face, ir.IntType(64)),
        ]
        return context.make_tuple(builder, signature.return_type, results)

    vector = types.UniTuple(types.float64, 3)
    return types.Tuple((types.float64, types.int64))(handle, vector, vector, types.float64), generate


@inlined
def cast(handle: tuple[int, int], origin_m: Vector, direction: Vector, reach_m: float) -> tuple[float, int]:
    """The distance to the first triangle and its index, or `reach_m` and -1."""
    return _intersect(handle, origin_m, direction, reach_m)  # type: ignore[call-arg]  # numba adds the first
