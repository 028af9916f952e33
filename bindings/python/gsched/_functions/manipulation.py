# SPDX-License-Identifier: LGPL-2.1-or-later
"""Functions that join, repeat or shift elements, and so give a new array."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Callable, Iterable

import numpy as np
from numpy.typing import DTypeLike, NDArray

import gsched as gs
from gsched._functions.creation import count_to
from gsched._functions.shapes import make_read_only
from gsched._indexing import take_within
from gsched._lazy.dtypes import I64, as_dtype
from gsched._numbers import number_text, promote
from gsched._operands import Operand, as_array, check_target, find_type, operate, promote_all, store
from gsched._shapes import ShapeLike, as_integers, as_shape, check_axes, check_axis, replace_length

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = ["append", "column_stack", "concat", "concatenate", "copyto", "diag", "diagonal", "dstack", "fill_diagonal", "hstack",
           "pad", "repeat", "roll", "stack", "tile", "vstack"]


def read_axis(x: Operand, axis: int | None) -> tuple[Array, int]:
    """For a function whose `axis=None` means the list of all elements."""
    x = as_array(x)
    return (x.reshape(-1), 0) if axis is None else (x, check_axis(axis, x.ndim))


def copyto(dst: Array, src: Operand, *, where: Operand = True) -> None:
    value = as_array(src, promote(find_type(dst), find_type(src)))
    store(value if where is True else gs.where(where, value, dst), dst)


# Joining


def _list_parts(arrays: Iterable[Operand], dtype: DTypeLike = None) -> list[Array]:
    given = list(arrays)
    if not given:
        raise ValueError("At least one array is needed")
    return promote_all(*given) if dtype is None else [as_array(x, as_dtype(dtype)) for x in given]


def concat(arrays: Iterable[Operand], /, axis: int | None = 0, *, dtype: DTypeLike = None) -> Array:
    parts = [read_axis(x, axis)[0] for x in _list_parts(arrays, dtype)]
    first, axis = read_axis(parts[0], axis)
    for part in parts:
        if part.ndim != first.ndim or replace_length(part.shape, axis) != replace_length(first.shape, axis):
            raise ValueError(f"The shapes {first.shape} and {part.shape} cannot be joined along axis {axis}")

    shape = replace_length(first.shape, axis, sum(part.shape[axis] for part in parts))
    return operate("Concat", [part for part in parts if part.size > 0] or parts, first.dtype, shape, axis=axis)


concatenate = concat


def stack(arrays: Iterable[Operand], axis: int = 0, *, dtype: DTypeLike = None) -> Array:
    parts = _list_parts(arrays, dtype)
    for part in parts:
        if part.shape != parts[0].shape:
            raise ValueError(f"The shapes {parts[0].shape} and {part.shape} cannot be stacked")
    return concat([gs.expand_dims(part, axis) for part in parts], axis)


def hstack(tup: Iterable[Operand], *, dtype: DTypeLike = None) -> Array:
    parts = [gs.atleast_1d(x) for x in _list_parts(tup, dtype)]
    return concat(parts, 0 if parts[0].ndim == 1 else 1)


def vstack(tup: Iterable[Operand], *, dtype: DTypeLike = None) -> Array:
    return concat([gs.atleast_2d(x) for x in _list_parts(tup, dtype)])


def dstack(tup: Iterable[Operand]) -> Array:
    return concat([gs.atleast_3d(x) for x in _list_parts(tup)], 2)


def column_stack(tup: Iterable[Operand]) -> Array:
    return concat([x.reshape(-1, 1) if x.ndim < 2 else x for x in _list_parts(tup)], 1)


def append(arr: Operand, values: Operand, axis: int | None = None) -> Array:
    return concat([arr, values], axis)


# Repeating


def tile(A: Operand, reps: ShapeLike) -> Array:
    counts = as_shape(reps)
    x = gs.array(A, copy=None, ndmin=len(counts))
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        length = x.shape[axis]
        copies = gs.broadcast_to(gs.expand_dims(x, axis), replace_length(x.shape, axis, count, length))
        x = copies.reshape(replace_length(x.shape, axis, count * length))
    return x.copy()


def repeat(a: Operand, repeats: Any, axis: int | None = None) -> Array:
    """With a count for each element it waits for their sum."""
    a, axis = read_axis(a, axis)
    length = a.shape[axis]
    if not isinstance(repeats, (gs.Array, np.ndarray, list, tuple)):
        (count,) = as_shape(repeats)
        copies = gs.broadcast_to(gs.expand_dims(a, axis + 1), replace_length(a.shape, axis, length, count))
        return copies.reshape(replace_length(a.shape, axis, length * count), copy=True)

    counts = gs.broadcast_to(repeats, (length,))
    if counts.dtype.kind == "f" and length > 0:
        raise TypeError(f"The counts must be integers, and they are {counts.dtype}")
    if (counts < 0).any():
        raise ValueError("A count cannot be negative")

    # Each place of the result finds the element among whose copies it lies.
    ends = gs.cumsum(counts, dtype=I64)
    return take_within(a, gs.searchsorted(ends, count_to(int(counts.sum())), "right"), axis)


# Shifting


def roll(a: Operand, shift: ShapeLike, axis: ShapeLike | None = None) -> Array:
    a = as_array(a)
    if axis is None:
        return roll(a.reshape(-1), shift, 0).reshape(a.shape)

    result = a.copy()
    for distance, given in np.broadcast(np.array(as_integers(shift), object), as_integers(axis)):
        place = check_axis(given, a.ndim)
        length = a.shape[place]
        # A negative index counts from the end.
        result = take_within(result, count_to(length) - distance % max(length, 1), place)
    return result


def _reflect(indices: Array, length: int) -> Array:
    return length - 1 - abs(indices % max(2 * length - 2, 1) - (length - 1))


def _mirror(indices: Array, length: int) -> Array:
    within = indices % (2 * length)
    return gs.minimum(within, 2 * length - 1 - within)


# For each mode of pad(): the index that one outside an axis stands for.
_BORDERS: dict[str, Callable[[Array, int], Array]] = {
    "edge": lambda indices, length: gs.clip(indices, 0, length - 1),
    "wrap": operator.mod,
    "reflect": _reflect,
    "symmetric": _mirror,
}


def _pad_with(x: Array, widths: list[list[int]], value: Any) -> Array:
    shape = tuple([length + before + after for length, (before, after) in zip(x.shape, widths)])
    if x.ndim == 0:
        return x.copy()
    if x.size == 0:
        return gs.full(shape, value, x.dtype)
    pads = (*[before for before, _ in widths], *[after for _, after in widths])
    return operate("Pad", [x], x.dtype, shape, pads=pads, value=number_text(value, x.dtype))


def _pad_with_constants(x: Array, widths: list[list[int]], values: NDArray[Any]) -> Array:
    if values.size == 1:
        return _pad_with(x, widths, values.item())

    # Each side has its own value, and the corners get those of the later axis.
    for (axis, side), value in np.ndenumerate(np.broadcast_to(values, (x.ndim, 2))):
        one_side = [[0, 0] for _ in widths]
        one_side[axis][side] = widths[axis][side]
        x = _pad_with(x, one_side, value.item())
    return x


def pad(array: Operand, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    array, given = as_array(array), np.asarray(pad_width)
    if given.dtype.kind not in "iu" or (given < 0).any():
        raise ValueError(f"The widths must be integers from 0 up, and {pad_width} was given")
    widths = np.broadcast_to(given, (array.ndim, 2)).tolist()

    if mode == "constant":
        return _pad_with_constants(array, widths, np.asarray(constant_values))
    if mode not in _BORDERS:
        raise ValueError(f"The modes are constant, {', '.join(_BORDERS)}, and “{mode}” was given")

    result = array.copy()
    for axis, ((before, after), length) in enumerate(zip(widths, array.shape)):
        if before + after == 0:
            continue
        if length == 0:
            raise ValueError(f"Axis {axis} is empty, so it has no elements for the mode “{mode}”")
        indices = count_to(before + length + after) - before
        result = take_within(result, _BORDERS[mode](indices, length), axis)
    return result


# Diagonals


def diagonal(a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """It is a copy, which cannot be written."""
    a = as_array(a)
    matrices = gs.moveaxis(a, check_axes((axis1, axis2), a.ndim), (-2, -1))[..., max(-offset, 0):, max(offset, 0):]
    n_rows, n_columns = matrices.shape[-2:]

    # With a matrix's rows in one list, the diagonal's elements are a row and one element apart.
    flat = matrices.reshape(*matrices.shape[:-2], n_rows * n_columns)
    elements = flat[..., ::n_columns + 1][..., :min(n_rows, n_columns)]
    return make_read_only(elements.copy())


def fill_diagonal(a: Array, val: Operand) -> None:
    check_target(a, "fill_diagonal")
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"A matrix is needed, or more axes of one length, and the shape {a.shape} was given")
    a[(count_to(min(a.shape)),) * a.ndim] = val


def diag(v: Operand, k: int = 0) -> Array:
    v = as_array(v)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"A list or a matrix is needed, and the shape {v.shape} was given")
    return gs.where(gs.eye(v.size + abs(k), k=k, dtype=bool), pad(v, (max(k, 0), max(-k, 0))), False)
