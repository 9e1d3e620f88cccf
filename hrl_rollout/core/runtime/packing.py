"""State to bytes and back, for checkpoints and for messages between ranks. Nothing is pickled.

The bytes are a NumPy `.npz` archive. Its member `tree` is the state as JSON, in which
`{"__array__": name}` stands for another member. The archive's checksums reveal damage.
"""

import io
import json
from typing import Any

import numpy as np


def pack(state: object) -> bytes:
    arrays: dict[str, Any] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"State can hold arrays and JSON values, but not {type(value).__name__}.")
        arrays[name := f"a{len(arrays)}"] = value
        return {"__array__": name}

    tree = np.frombuffer(json.dumps(state, default=set_aside).encode(), np.uint8)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, tree=tree, **arrays)
    return file.getvalue()


def unpack(data: bytes) -> Any:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        return json.loads(
            archive["tree"].tobytes(),
            object_hook=lambda node: archive[node["__array__"]] if "__array__" in node else node,
        )
