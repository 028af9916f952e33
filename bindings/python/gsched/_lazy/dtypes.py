# SPDX-License-Identifier: LGPL-2.1-or-later
"""The types of elements. They are NumPy's own objects, so `"i4"` has four bytes here."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

if TYPE_CHECKING:
    DType = np.dtype[Any]
else:
    DType = np.dtype

BOOL: DType = np.dtype("bool")
U8: DType = np.dtype("uint8")
I32: DType = np.dtype("int32")
U32: DType = np.dtype("uint32")
I64: DType = np.dtype("int64")
U64: DType = np.dtype("uint64")
F16: DType = np.dtype("float16")
F32: DType = np.dtype("float32")
F64: DType = np.dtype("float64")

# By the C library's names, which count bits.
BY_NAME: dict[str, DType] = {
    "bool": BOOL, "i8": np.dtype("int8"), "i16": np.dtype("int16"), "i32": I32, "i64": I64,
    "u8": U8, "u16": np.dtype("uint16"), "u32": U32, "u64": U64, "f16": F16, "f32": F32, "f64": F64,
}
NAMES = {dtype: name for name, dtype in BY_NAME.items()}


def as_dtype(given: DTypeLike) -> DType:
    """Gives one of the objects above, so `is` can compare two."""
    dtype = np.dtype(given).newbyteorder("=")
    if dtype not in NAMES:
        raise TypeError(f"gsched has bool, integers and real floats of up to 64 bits, and {dtype} was given")
    return BY_NAME[NAMES[dtype]]


def find_index_dtype(length: int) -> DType:
    """The narrowest type that counts to that length and serves a GPU."""
    return I32 if length < 1 << 31 else I64


def find_dtype(name: str) -> DType:
    if name not in BY_NAME:
        raise TypeError(f"An array cannot have elements of {name}")
    return BY_NAME[name]
