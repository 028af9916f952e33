# SPDX-License-Identifier: LGPL-2.1-or-later
"""New arrays. Floats are f32 unless a type is asked for. All but `asarray()` and `array()` are filled on the device."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import DTypeLike

import gsched as gs
from gsched._exchange import from_buffer, from_dlpack, from_memory
from gsched._lazy.devices import DeviceLike, as_optional_device
from gsched._lazy.dtypes import BOOL, F32, F64, I64, NAMES, DType, as_dtype, find_index_dtype
from gsched._lazy.library import Gsched
from gsched._numbers import LIMITS, promote
from gsched._operands import Operand, as_array, find_type, new_array, operate, to_node
from gsched._shapes import ShapeLike, as_shape, check_broadcast
from gsched._traced_numbers import TracedNumber
from gsched._views import broadcast_node, is_contiguous

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = ["arange", "array", "asanyarray", "asarray", "ascontiguousarray", "copy", "empty", "empty_like", "eye", "from_dlpack",
           "full", "full_like", "identity", "indices", "linspace", "logspace", "meshgrid", "mgrid", "ogrid", "ones", "ones_like",
           "tri", "tril", "triu", "zeros", "zeros_like"]


def _choose(dtype: DTypeLike, default: DType) -> DType:
    return default if dtype is None else as_dtype(dtype)


# From data


def _convert(x: Array, dtype: DTypeLike, device: DeviceLike | None, copy: bool | None) -> Array:
    target, place = _choose(dtype, x.dtype), as_optional_device(device)
    if copy is False and (target is not x.dtype or place not in (None, x.device)):
        raise ValueError("Another type or device needs a copy")
    # A scalar becomes an array, which `+=` updates in place.
    if copy or target is not x.dtype or (x._is_scalar and copy is None):
        x = new_array(to_node(x, target))
    return x if place is None or copy is False else x.to_device(place)


def asarray(a: Any, dtype: DTypeLike = None, order: str | None = None, *, device: DeviceLike | None = None,
            copy: bool | None = None) -> Array:
    """Data on the host is copied, unless `copy` is False. A `Gsched.Buffer` is shared."""
    if isinstance(a, Gsched.Buffer):
        a = from_buffer(a)
    if isinstance(a, gs.Array):
        return _convert(a, dtype, device, copy)

    place = as_optional_device(device)
    if isinstance(a, bytes):
        a = memoryview(a)
    if copy is not False:
        return new_array(to_node(a, promote(find_type(a)) if dtype is None else as_dtype(dtype), place), place)

    try:
        memory = a if isinstance(a, np.ndarray) else np.asarray(memoryview(a))
        return _convert(from_memory(memory, place, copy=False), dtype, None, copy=False)
    except (TypeError, BufferError) as error:
        raise ValueError(f"It cannot be taken without a copy: {error}") from None


# Pickles name it, so its name must outlast this file's.
asarray.__module__ = "gsched"
asanyarray = asarray


def array(object: Any, dtype: DTypeLike = None, *, copy: bool | None = True, order: str = "K", ndmin: int = 0,
          device: DeviceLike | None = None) -> Array:
    x = asarray(object, dtype, device=device, copy=copy)
    return x if x.ndim >= ndmin else x.reshape((1,) * (ndmin - x.ndim) + x.shape)


def ascontiguousarray(a: Operand, dtype: DTypeLike = None) -> Array:
    x = array(a, dtype, copy=None, ndmin=1)
    return x if is_contiguous(x._variable.node.shape, x._steps) else x.copy()


def copy(a: Operand, order: str = "K") -> Array:
    return array(a)


# One value


def full(shape: ShapeLike, fill_value: Operand, dtype: DTypeLike = None, order: str = "C", *,
         device: DeviceLike | None = None) -> Array:
    lengths, node = as_shape(shape), to_node(fill_value, _choose(dtype, promote(find_type(fill_value))))
    check_broadcast(node.shape, lengths)
    return new_array(broadcast_node(node, lengths), as_optional_device(device))


def zeros(shape: ShapeLike, dtype: DTypeLike = None, order: str = "C", *, device: DeviceLike | None = None) -> Array:
    return full(shape, 0, _choose(dtype, F32), device=device)


def ones(shape: ShapeLike, dtype: DTypeLike = None, order: str = "C", *, device: DeviceLike | None = None) -> Array:
    return full(shape, 1, _choose(dtype, F32), device=device)


def full_like(a: Operand, fill_value: Operand, dtype: DTypeLike = None, order: str = "K", subok: bool = True,
              shape: ShapeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    if device is None and isinstance(a, gs.Array):
        device = a._variable.node.device
    return full(gs.shape(a) if shape is None else shape, fill_value, _choose(dtype, promote(find_type(a))), device=device)


def zeros_like(a: Operand, dtype: DTypeLike = None, order: str = "K", subok: bool = True, shape: ShapeLike | None = None, *,
               device: DeviceLike | None = None) -> Array:
    return full_like(a, 0, dtype, shape=shape, device=device)


def ones_like(a: Operand, dtype: DTypeLike = None, order: str = "K", subok: bool = True, shape: ShapeLike | None = None, *,
              device: DeviceLike | None = None) -> Array:
    return full_like(a, 1, dtype, shape=shape, device=device)


# Zeros that are overwritten are never stored.
empty, empty_like = zeros, zeros_like

# Ranges


def count_to(length: int) -> Array:
    """The indices of an axis."""
    dtype = find_index_dtype(length)
    return operate("Range", [], dtype, (length,), limit=length, dtype=NAMES[dtype])


def _as_number(given: Any) -> Any:
    if isinstance(given, TracedNumber):
        return given.take_value()
    return given.item() if isinstance(given, (gs.Array, np.ndarray, np.generic)) else given


def _find_working_dtype(target: DType) -> DType:
    """The floats in which a range of that type is worked out."""
    return promote(target, F32) if target.kind == "f" else F64


def _arange_integers(numbers: range, dtype: DType) -> Array:
    # Integers wrap round, so a step that the type cannot hold still gives the right elements.
    low, high = LIMITS[dtype]
    if numbers and not low <= numbers[-1] <= high:
        raise OverflowError(f"{numbers[-1]} does not fit {dtype}")
    step = (numbers.step - low) % (high - low + 1) + low
    return count_to(len(numbers)).astype(dtype) * step + (numbers.start if numbers else 0)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: DTypeLike = None, *, device: DeviceLike | None = None) -> Array:
    if stop is None:
        start, stop = 0, start
    start, stop, step = map(_as_number, (start, stop, step))
    are_integers = all(isinstance(number, int) for number in (start, stop, step))
    target = _choose(dtype, I64 if are_integers else F32)
    if step == 0:
        raise ZeroDivisionError("The step cannot be 0")

    if are_integers and target.kind in "iu":
        result = _arange_integers(range(start, stop, step), target)
    else:
        length = len(range(start, stop, step)) if are_integers else max(math.ceil((stop - start) / step), 0)
        result = count_to(length).astype(_find_working_dtype(target)) * step + start
    return asarray(result, target, device=device)


@overload
def linspace(start: Operand, stop: Operand, num: int = 50, endpoint: bool = True, retstep: Literal[False] = False,
             dtype: DTypeLike = None, axis: int = 0, *, device: DeviceLike | None = None) -> Array: ...


@overload
def linspace(start: Operand, stop: Operand, num: int = 50, endpoint: bool = True, *, retstep: Literal[True],
             dtype: DTypeLike = None, axis: int = 0, device: DeviceLike | None = None) -> tuple[Array, Array]: ...


def linspace(start: Operand, stop: Operand, num: int = 50, endpoint: bool = True, retstep: bool = False,
             dtype: DTypeLike = None, axis: int = 0, *, device: DeviceLike | None = None) -> Any:
    (length,) = as_shape(operator.index(num))
    target = _choose(dtype, promote(find_type(start), find_type(stop), float))
    working = _find_working_dtype(target)
    first, last = as_array(start, working), as_array(stop, working)

    # Each half counts from its own end, so both ends are exact. They are halved first, since their distance may overflow.
    n_steps = max(length - 1 if endpoint else length, 1)
    step = (last / 2 - first / 2) / (n_steps / 2)
    counts = count_to(length).reshape(length, *[1] * step.ndim)
    is_early = counts <= n_steps // 2
    offsets = gs.where(is_early, counts, counts - n_steps)
    ends = gs.where(is_early, first, last)
    values = gs.where(offsets == 0, ends, ends + offsets.astype(working) * step)

    if target.kind != "f":
        values = gs.floor(values)
    result = asarray(gs.moveaxis(values, 0, axis), target, device=device, copy=True)
    return (result, step) if retstep else result


def logspace(start: Operand, stop: Operand, num: int = 50, endpoint: bool = True, base: float = 10.0,
             dtype: DTypeLike = None) -> Array:
    working = None if dtype is None else _find_working_dtype(as_dtype(dtype))
    return asarray(base ** linspace(start, stop, num, endpoint, dtype=working), dtype)


def meshgrid(*arrays: Operand, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is “xy” or “ij”, and “{indexing}” was given")
    axes = list(range(len(arrays)))
    if indexing == "xy" and len(axes) > 1:
        axes[:2] = 1, 0

    grids = [as_array(x).reshape([-1 if other == axis else 1 for other in range(len(axes))]) for x, axis in zip(arrays, axes)]
    if not sparse:
        grids = list(gs.broadcast_arrays(*grids))
    return tuple([grid.copy() if copy else grid for grid in grids])


def indices(dimensions: ShapeLike, dtype: DTypeLike = I64, sparse: bool = False) -> Any:
    grids = meshgrid(*[arange(length, dtype=dtype) for length in as_shape(dimensions)], sparse=sparse, indexing="ij")
    return grids if sparse else gs.stack(grids)


def _space_slice(part: slice) -> Array:
    start = 0 if part.start is None else part.start
    if isinstance(part.step, complex):
        return linspace(start, part.stop, int(abs(part.step)))
    return arange(start, part.stop, 1 if part.step is None else part.step)


class _Grid:
    """Takes a slice for each axis, as in `mgrid[0:4, -1:1:9j]`. An imaginary step is a count of points, with both ends."""

    def __init__(self, is_sparse: bool) -> None:
        self._is_sparse = is_sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _space_slice(key)
        axes = [_space_slice(part) for part in key]
        dtype = F32 if any(axis.dtype is F32 for axis in axes) else I64
        grids = meshgrid(*[as_array(axis, dtype) for axis in axes], sparse=self._is_sparse, indexing="ij")
        return grids if self._is_sparse else gs.stack(grids)


mgrid, ogrid = _Grid(is_sparse=False), _Grid(is_sparse=True)


# Diagonals


def _number_diagonals(n_rows: int, n_columns: int | None) -> Array:
    """The main one is 0, and those above it are positive."""
    n_rows, n_columns = as_shape((n_rows, n_rows if n_columns is None else n_columns))
    return count_to(n_columns) - count_to(n_rows)[:, None]


def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = None, *, device: DeviceLike | None = None) -> Array:
    return asarray(_number_diagonals(N, M) == k, _choose(dtype, F32), device=device)


def identity(n: int, dtype: DTypeLike = None) -> Array:
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = None) -> Array:
    return asarray(_number_diagonals(N, M) <= k, _choose(dtype, F32))


def _below(x: Array, k: int) -> Array:
    if x.ndim == 0:
        raise ValueError("An array with no dimensions has no diagonal")
    # A list stands for a square matrix with it in each row.
    n_rows = x.shape[-2] if x.ndim > 1 else x.size
    return tri(n_rows, x.shape[-1], k, BOOL)


def tril(m: Operand, k: int = 0) -> Array:
    m = as_array(m)
    return gs.where(_below(m, k), m, False)


def triu(m: Operand, k: int = 0) -> Array:
    m = as_array(m)
    return gs.where(_below(m, k - 1), False, m)
