"""The form in which replies reach the front end: JSON, followed by its arrays as raw bytes.

A packet is the JSON's length (4 bytes, little-endian), the JSON, and then the arrays, each on an
8-byte boundary so that the browser can use it without a copy. In the JSON an array stands as
{"$array": [type, offset, length]}.
"""

import json
from typing import Any

import numpy as np


def pack(reply: Any) -> bytes:
    """A reply made of dicts, lists, plain values and NumPy arrays, as one packet."""
    arrays: list[Any] = []
    size = 0

    def refer(value: Any) -> Any:
        nonlocal size
        if isinstance(value, np.generic):
            return value.item()
        flat = np.ascontiguousarray(value, value.dtype.newbyteorder("<")).ravel()
        place, padding = [flat.dtype.name, size, len(flat)], -flat.nbytes % 8
        arrays.extend([flat.view(np.uint8).data, bytes(padding)])
        size += flat.nbytes + padding
        return {"$array": place}

    head = json.dumps(reply, default=refer, allow_nan=False).encode()
    head += b" " * ((4 - len(head)) % 8)
    return b"".join([len(head).to_bytes(4, "little"), head, *arrays])
