"""A checkpoint's weights as 32-bit arrays."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import deserialize

_FLOATS = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


def read_weights(path: Path) -> dict[str, NDArray[np.float32]]:
    """NumPy has no bfloat16, which is the upper half of a 32-bit float. Tables of integers are left out."""
    weights = {}
    for name, tensor in deserialize(path.read_bytes()):  # type: ignore[no-untyped-call]
        if tensor["dtype"] == "BF16":
            values = np.left_shift(np.frombuffer(tensor["data"], "<u2"), 16, dtype=np.uint32).view(np.float32)
        elif tensor["dtype"] in _FLOATS:
            values = np.frombuffer(tensor["data"], _FLOATS[tensor["dtype"]]).astype(np.float32, copy=False)
        else:
            continue
        weights[name] = values.reshape(tensor["shape"])
    return weights
