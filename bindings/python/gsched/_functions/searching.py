# SPDX-License-Identifier: LGPL-2.1-or-later
"""Functions that choose elements, or find their places."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Iterable, Sequence, overload

import numpy as np

import gsched as gs
from gsched._functions.creation import count_to
from gsched._functions.manipulation import read_axis
from gsched._indexing import put_within, take_within
from gsched._lazy.dtypes import BOOL, F64, I64, U8, DType, as_dtype, find_index_dtype
from gsched._lazy.evaluation import record
from gsched._lazy.nodes import WHERE
from gsched._numbers import WEAK_TYPES, promote
from gsched._operands import Operand, as_array, check_target, checked, find_type, operate, promote_all, to_node, wrap
from gsched._shapes import ShapeLike, as_shape, broadcast_shapes, check_axis
from gsched._traced_numbers import TracedNumber

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = ["argwhere", "digitize", "flatnonzero", "interp", "nonzero", "put_along_axis", "ravel_multi_index", "searchsorted",
           "select", "take", "take_along_axis", "unravel_index", "where"]


@overload
def where(condition: Operand, /) -> tuple[Array, ...]: ...


@overload
def where(condition: Operand, x1: Operand, x2: Operand, /) -> Array: ...


def where(condition: Operand, x1: Operand | None = None, x2: Operand | None = None, /) -> Array | tuple[Array, ...]:
    if x1 is None and x2 is None:
        return nonzero(condition)
    if x1 is None or x2 is None:
        raise ValueError("Both values are needed, or neither")
    dtype = promote(find_type(x1), find_type(x2))
    nodes = to_node(condition, BOOL), to_node(x1, dtype), to_node(x2, dtype)
    return wrap(record(WHERE, nodes, dtype, broadcast_shapes(*[node.shape for node in nodes])))


def select(condlist: Sequence[Operand], choicelist: Sequence[Operand], default: Operand = 0) -> Array:
    if len(condlist) != len(choicelist):
        raise ValueError(f"There are {len(condlist)} conditions and {len(choicelist)} choices")
    dtype = promote(*map(find_type, (default, *choicelist)))
    result = as_array(default, dtype)
    for condition, choice in zip(condlist[::-1], choicelist[::-1]):
        result = where(condition, as_array(choice, dtype), result)
    return result


# Places of what is not zero. Each waits for their count.


def flatnonzero(a: Operand) -> Array:
    mask = as_array(a, BOOL).reshape(-1)
    places = count_to(mask.size)
    n_so_far = gs.cumsum(mask, dtype=places.dtype)
    count = int(n_so_far[-1]) if mask.size else 0
    # What is not chosen goes past the end, and is dropped.
    return put_within(gs.zeros_like(mask, I64, shape=count), where(mask, n_so_far - 1, count), places)


def _unravel(flat: Array, shape: tuple[int, ...]) -> tuple[Array, ...]:
    indices = []
    for length in shape[:0:-1]:
        flat, index = gs.divmod(flat, max(length, 1))
        indices.append(index)
    return (flat, *reversed(indices))


def nonzero(a: Operand) -> tuple[Array, ...]:
    a = as_array(a)
    if a.ndim == 0:
        raise ValueError("An array with no dimensions has no indices")
    # A GPU divides narrow integers faster.
    flat = as_array(flatnonzero(a), find_index_dtype(a.size))
    return tuple([as_array(index, I64) for index in _unravel(flat, a.shape)])


def argwhere(a: Operand) -> Array:
    a = as_array(a)
    return gs.stack(nonzero(gs.atleast_1d(a)), 1)[:, :a.ndim]


def unravel_index(indices: Operand, shape: ShapeLike) -> tuple[Array, ...]:
    flat, lengths = as_array(indices), as_shape(shape)
    if flat.dtype.kind not in "iu":
        raise TypeError(f"Integers are needed, and {flat.dtype} was given")
    is_outside = (flat < 0) | (flat >= math.prod(lengths))
    return _unravel(checked(as_array(flat, I64), is_outside, ValueError, f"An index is outside the shape {lengths}"), lengths)


def ravel_multi_index(multi_index: Iterable[Operand], dims: ShapeLike) -> Array:
    indices, lengths = [as_array(index) for index in multi_index], as_shape(dims)
    if len(indices) != len(lengths):
        raise ValueError(f"The shape {lengths} needs {len(lengths)} indices, and {len(indices)} were given")

    flat, is_outside = as_array(0), as_array(False)
    for index, length in zip(indices, lengths):
        if index.dtype.kind == "f":
            raise TypeError(f"Integers are needed, and {index.dtype} was given")
        flat = flat * length + as_array(index, I64)
        is_outside = is_outside | (index < 0) | (index >= length)
    return checked(flat, is_outside, ValueError, f"An index is outside the shape {lengths}")


# Taking by indices


def take(a: Operand, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Array:
    a, axis = read_axis(a, axis)
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode is “raise”, “wrap” or “clip”, and “{mode}” was given")
    if mode == "wrap":
        indices = as_array(indices, I64) % a.shape[axis]
    elif mode == "clip":
        indices = gs.clip(indices, 0, a.shape[axis] - 1)
    elif promote(find_type(indices)) is BOOL:
        indices = as_array(indices, U8)
    return wrap(a[(*[slice(None)] * axis, indices)]._node)


def _index_along(x: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    if indices.ndim != x.ndim or indices.dtype.kind not in "iu":
        raise ValueError(f"Integers in {x.ndim} dimensions are needed, and {indices.dtype} in {indices.ndim} was given")
    grids = gs.meshgrid(*map(count_to, x.shape), sparse=True, indexing="ij")
    return (*grids[:axis], indices, *grids[axis + 1:])


def take_along_axis(arr: Operand, indices: Operand, axis: int | None = -1) -> Array:
    arr, axis = read_axis(arr, axis)
    return arr[_index_along(arr, as_array(indices), axis)]


def put_along_axis(arr: Array, indices: Operand, values: Operand, axis: int) -> None:
    check_target(arr, "put_along_axis")
    arr[_index_along(arr, as_array(indices), check_axis(axis, arr.ndim))] = values


# Places in a sorted list


def _find_widest_dtype(number: Any) -> DType:
    example = number.example if type(number) is TracedNumber else number
    return as_dtype(np.asarray(example).dtype)


def searchsorted(a: Operand, v: Operand, side: str = "left", sorter: Operand | None = None) -> Array:
    if side not in ("left", "right"):
        raise ValueError(f"side is “left” or “right”, and “{side}” was given")
    # As in NumPy, a Python number keeps all its digits here.
    if type(v) in WEAK_TYPES:
        v = as_array(v, _find_widest_dtype(v))
    ordered, values = promote_all(a, v)
    if ordered.dtype is BOOL:
        ordered, values = ordered.astype(U8), values.astype(U8)
    if ordered.ndim != 1:
        raise ValueError(f"A sorted list is needed, and the shape {ordered.shape} was given")
    if ordered.size == 0:
        return gs.zeros_like(values, I64)[()]
    return operate("gsched.SearchSorted", [ordered if sorter is None else ordered[sorter], values], I64, values.shape, side=side)


def digitize(x: Operand, bins: Any, right: bool = False) -> Array:
    edges, side = as_array(bins), "left" if right else "right"
    rises, falls = (edges[1:] > edges[:-1]).any(), (edges[1:] < edges[:-1]).any()
    # A list is searched as it was given, since `edges` has rounded it to f32.
    places = where(falls, len(edges) - searchsorted(bins[::-1], x, side), searchsorted(bins, x, side))
    return checked(places, rises & falls, ValueError, "The bins must rise or fall")


def interp(x: Operand, xp: Operand, fp: Operand, left: float | None = None, right: float | None = None) -> Array:
    at, knots, values = (as_array(given, F64) for given in (x, xp, fp))
    if knots.ndim != 1 or knots.shape != values.shape or knots.size == 0:
        raise ValueError(f"Two lists of one length are needed, and the shapes {knots.shape} and {values.shape} were given")

    after = searchsorted(knots, at, "right")
    low, high = gs.maximum(after - 1, 0), gs.minimum(after, len(knots) - 1)
    x0, x1 = take_within(knots, low, 0), take_within(knots, high, 0)
    y0, y1 = take_within(values, low, 0), take_within(values, high, 0)
    result = where((low == high) | (at == x0), y0, (y1 - y0) / (x1 - x0) * (at - x0) + y0)
    if left is not None:
        result = where(at < knots[0], left, result)
    if right is not None:
        result = where(at > knots[-1], right, result)
    return where(gs.isnan(at), at, result)
