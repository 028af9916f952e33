# SPDX-License-Identifier: LGPL-2.1-or-later
"""Moves NumPy arrays into bytes with one copy, and views bytes as arrays and arrays as buffers with none."""

import math
from typing import Any, Sequence

import numpy as np
from gi.module import get_introspection_module
from numpy.typing import NDArray

Gsched = get_introspection_module("Gsched")

_KINDS = {"i": "int", "u": "uint", "f": "float"}


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name in ("i1", "u1", "i2", "u2", "f2", "f4", "f8"):
        raise TypeError(f"{name!r} is not a dtype: names count bits, so write '{name[0]}{8 * int(name[1])}'")
    if name in ("i4", "u4"):
        raise TypeError(f"NumPy has no {name}: names count bits, so write '{name[0]}32', or reinterpret a buffer of 4-bit values")
    if name in ("bf16", "bfloat16", "int4", "uint4"):
        raise TypeError(f"NumPy has no {name}; reinterpret the buffer as another type")
    # NumPy would count the digits as bytes.
    return np.dtype(_KINDS[name[0]] + name[1:] if name[1:].isdigit() and name[0] in _KINDS else name).newbyteorder("=")


class _Memory:
    """The base of an array, which keeps its bytes alive."""

    def __init__(self, contents: Any, dtype: np.dtype[Any], shape: Sequence[int], writable: bool, row_stride: int | None) -> None:
        inner = (dtype.itemsize * math.prod(shape[axis + 1:]) for axis in range(1, len(shape)))
        strides = (row_stride, *inner) if shape and row_stride is not None else None
        self.contents = contents
        self.__array_interface__ = {"version": 3, "typestr": dtype.str, "shape": tuple(shape), "strides": strides,
                                    "data": (Gsched.bytes_get_address(contents), not writable)}


def view(contents: Any, dtype_name: str, shape: Sequence[int], writable: bool = True,
         row_stride: int | None = None) -> NDArray[Any]:
    dtype = numpy_dtype(dtype_name)
    return np.asarray(_Memory(contents, dtype, shape, writable, row_stride)) if contents.get_size() else np.empty(shape, dtype)


def locate_rows(index: Any, dtype_name: str, shape: Sequence[int], row_stride: int) -> tuple[list[int], int, int]:
    """Gives the shape, the offset and the row stride of what one or two slices select."""
    slices = index if isinstance(index, tuple) else (index,)
    if not 1 <= len(slices) <= min(2, len(shape)) or not all(isinstance(part, slice) for part in slices):
        raise TypeError("A buffer takes slices of its first two dimensions; map it or use to_numpy() for anything else")
    rows, *columns = (range(length)[part] for length, part in zip(shape, slices))
    if rows.step < 0 or any(part.step != 1 for part in columns):
        raise ValueError("Only rows can have a step, and it must be positive")

    lengths = [len(rows), *map(len, columns), *shape[len(slices):]]
    column_bytes = numpy_dtype(dtype_name).itemsize * math.prod(shape[2:])
    offset = rows.start * row_stride + sum(part.start * column_bytes for part in columns)
    return lengths, 0 if 0 in lengths else offset, rows.step * row_stride


def wrap(context: Any, data: Any) -> Any:
    # A memoryview refuses what has no memory of its own to share, such as a list.
    array = data if isinstance(data, np.ndarray) else np.asarray(memoryview(data))
    if array.dtype.kind not in "biuf" or not array.dtype.isnative:
        raise TypeError(f"An array of real numbers in the machine's byte order is needed, and one of {array.dtype} was given")

    def share(shape: Sequence[int]) -> Any:
        flags = Gsched.WrapFlags.VOLATILE | (Gsched.WrapFlags.NONE if array.flags.writeable else Gsched.WrapFlags.READ_ONLY)
        # C holds the function, and so the array, until the last work on the buffer has ended.
        return Gsched.Buffer.new_from_address(context, array.dtype.name, shape, array.ctypes.data, flags, lambda _: None, array)

    if array.flags.c_contiguous:
        return share(array.shape)
    row, row_stride = array[:1], array.strides[0]
    if not row.flags.c_contiguous or row_stride < row.nbytes:
        raise ValueError(f"Only the first dimension can have gaps, and it must go forward, but the strides are {array.strides}; "
                         "from_numpy() copies any array")
    span = (len(array) - 1) * row_stride + row.nbytes
    return share([span // array.itemsize]).view_rows(array.dtype.name, array.shape, 0, row_stride)


def _check_conversion(array: NDArray[Any], dtype: np.dtype[Any]) -> None:
    """Floats are rounded, and integers must fit."""
    if array.size == 0 or np.can_cast(array.dtype, dtype):
        return
    if array.dtype.kind not in {"f": "iuf", "i": "iu", "u": "iu"}.get(dtype.kind, ""):
        raise TypeError(f"{array.dtype} does not convert to {dtype} by itself; use astype()")
    if dtype.kind != "f" and not np.iinfo(dtype).min <= int(array.min()) <= int(array.max()) <= np.iinfo(dtype).max:
        raise OverflowError(f"Values from {array.min()} to {array.max()} do not fit {dtype}")


def _is_raw(data: Any) -> bool:
    return isinstance(data, (bytes, bytearray)) or (isinstance(data, memoryview) and data.format == "B" and data.ndim == 1)


def pack(data: Any, dtype_name: str | None = None, shape: Sequence[int] | None = None) -> tuple[Any, str, list[int]]:
    """Gives new bytes, their dtype and their shape. Plain bytes are taken as they are, and anything else by value."""
    array = np.asarray(memoryview(data) if _is_raw(data) else data)
    if _is_raw(data) and dtype_name is not None:
        length = [array.size // numpy_dtype(dtype_name).itemsize] if shape is None else list(shape)
        return pack(array)[0], dtype_name, length
    if array.dtype.kind not in "biuf":
        raise TypeError(f"An array of real numbers is needed, and one of {array.dtype} was given")
    if shape is not None and array.shape != tuple(shape):
        raise ValueError(f"The shape {tuple(shape)} is needed, and {array.shape} was given")

    dtype = numpy_dtype(dtype_name or array.dtype.name)
    _check_conversion(array, dtype)
    contents = Gsched.bytes_allocate(array.size * dtype.itemsize)
    np.copyto(view(contents, dtype.name, array.shape), array, casting="unsafe")
    return contents, dtype.name, list(array.shape)
