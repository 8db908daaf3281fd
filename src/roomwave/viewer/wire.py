"""The form of the server's answers: JSON whose arrays follow it as raw bytes. static/api.js reads it.

First come the JSON's length in 8 bytes and the JSON. Each array stands in it as {"$array": type, "offset", "length"}.
"""

import json
from typing import Any

import numpy as np

_ALIGNMENT = 8  # JavaScript lays a typed array only over bytes that start at a multiple of its item's size


def pack(answer: dict[str, Any]) -> bytes:
    tail = bytearray()

    def place(array: np.ndarray | np.generic) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        offset = len(tail)
        tail.extend(_padded(array.tobytes()))
        return {"$array": array.dtype.name, "offset": offset, "length": array.size}

    text = _padded(json.dumps(answer, default=place, allow_nan=False).encode())
    return len(text).to_bytes(_ALIGNMENT, "little") + text + tail


def _padded(data: bytes) -> bytes:
    return data + b" " * (-len(data) % _ALIGNMENT)
