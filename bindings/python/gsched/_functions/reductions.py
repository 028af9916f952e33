# SPDX-License-Identifier: LGPL-2.1-or-later
"""Functions that combine the elements along axes: into one, or into a running total."""

from __future__ import annotations

import builtins
import math
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

import gsched as gs
from gsched._functions.manipulation import read_axis
from gsched._functions.shapes import slice_along
from gsched._lazy.dtypes import BOOL, F64, I32, I64, U8, U64, DType, as_dtype, find_index_dtype
from gsched._lazy.nodes import Shape
from gsched._operands import Operand, as_array, one_or_tuple, operate, promote_all, wrap
from gsched._shapes import ShapeLike, check_axes, check_axis, replace_length

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = ["all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum", "cumulative_prod",
           "cumulative_sum", "diff", "gradient", "max", "min", "prod", "ptp", "sum"]

Axes = ShapeLike | None


def count_reduced(x: Array, axis: Axes) -> int:
    return math.prod([x.shape[place] for place in check_axes(axis, x.ndim)])


def reduce_shape(shape: Shape, axes: tuple[int, ...], keepdims: bool) -> Shape:
    """Reduced axes are dropped, or with `keepdims` get the length 1."""
    return tuple([1 if place in axes else length for place, length in enumerate(shape) if keepdims or place not in axes])


def reduce(name: str, x: Array, axis: Axes, keepdims: bool, of_nothing: float | None) -> Array:
    """Applies a reducing operator. No elements give `of_nothing`, or an error if that is None."""
    axes = check_axes(axis, x.ndim)
    shape = reduce_shape(x.shape, axes, keepdims)
    if not axes:
        return wrap(x._node)
    if count_reduced(x, axes) > 0:
        return operate(name, [x], x.dtype, shape, axes=axes, keepdims=bool(keepdims))
    if of_nothing is None:
        raise ValueError(f"An empty axis has no highest or lowest element, and the shape {x.shape} was given")
    return gs.full_like(x, of_nothing, shape=shape)[()]


def _find_total_dtype(x: Operand, dtype: DTypeLike) -> DType:
    """Narrow integers are summed in 64 bits."""
    if dtype is not None:
        return as_dtype(dtype)
    own = as_array(x).dtype
    return {"b": I64, "i": I64, "u": U64}.get(own.kind, own)


def sum(a: Operand, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> Array:
    a = as_array(a)
    total = _find_total_dtype(a, dtype)
    if total is BOOL:
        return any(a, axis, keepdims=keepdims)
    # A count fits the type that GPUs add best.
    if a.dtype is BOOL and total is I64 and find_index_dtype(a.size) is I32:
        return sum(a, axis, I32, keepdims=keepdims).astype(I64)
    return reduce("ReduceSum", as_array(a, total), axis, keepdims, 0)


def prod(a: Operand, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> Array:
    a = as_array(a)
    total = _find_total_dtype(a, dtype)
    if total is BOOL:
        return all(a, axis, keepdims=keepdims)
    return reduce("ReduceProd", as_array(a, total), axis, keepdims, 1)


def max(a: Operand, axis: Axes = None, *, keepdims: bool = False, initial: Any = None) -> Array:
    result = reduce("ReduceMax", as_array(a), axis, keepdims, initial)
    return result if initial is None else gs.maximum(result, as_array(initial, result.dtype))


def min(a: Operand, axis: Axes = None, *, keepdims: bool = False, initial: Any = None) -> Array:
    result = reduce("ReduceMin", as_array(a), axis, keepdims, initial)
    return result if initial is None else gs.minimum(result, as_array(initial, result.dtype))


amax, amin = max, min


def ptp(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return max(a, axis, keepdims=keepdims) - min(a, axis, keepdims=keepdims)


def any(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return reduce("ReduceMax", as_array(a, BOOL), axis, keepdims, False)


def all(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return reduce("ReduceMin", as_array(a, BOOL), axis, keepdims, True)


def count_nonzero(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return sum(as_array(a, BOOL), axis, keepdims=keepdims)


def _find_extreme(name: str, given: Operand, axis: int | None, keepdims: bool) -> Array:
    given = as_array(given)
    x, place = read_axis(given, axis)
    if x.shape[place] == 0:
        raise ValueError(f"An empty axis has no highest or lowest element, and the shape {given.shape} was given")
    numbers = x.astype(U8) if x.dtype is BOOL else x
    result = operate(name, [numbers], I64, replace_length(x.shape, place), axis=place, keepdims=0)
    return result.reshape(reduce_shape(given.shape, check_axes(axis, given.ndim), True)) if keepdims else result


def argmax(a: Operand, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return _find_extreme("ArgMax", a, axis, keepdims)


def argmin(a: Operand, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return _find_extreme("ArgMin", a, axis, keepdims)


# Running totals


def _scan(name: str, given: Operand, axis: int | None, dtype: DTypeLike) -> Array:
    x, place = read_axis(given, axis)
    total = _find_total_dtype(x, dtype)
    if total is BOOL:
        return _scan(name, x.astype(BOOL), place, I64).astype(BOOL)
    return operate(name, [as_array(x, total)], total, x.shape, axis=place)


def cumsum(a: Operand, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    return _scan("CumSum", gs.atleast_1d(a), axis, dtype)


def cumprod(a: Operand, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    return _scan("CumProd", gs.atleast_1d(a), axis, dtype)


def _finish_scan(totals: Array, x: Operand, axis: int | None, first: int | None) -> Array:
    if axis is None and gs.ndim(x) > 1:
        raise ValueError(f"An array of {gs.ndim(x)} dimensions needs an axis")
    if first is None:
        return totals
    place = check_axis(axis or 0, totals.ndim)
    return gs.concat([gs.full(replace_length(totals.shape, place, 1), first, totals.dtype), totals], place)


def cumulative_sum(x: Operand, /, *, axis: int | None = None, dtype: DTypeLike = None, include_initial: bool = False) -> Array:
    return _finish_scan(cumsum(x, axis, dtype), x, axis, 0 if include_initial else None)


def cumulative_prod(x: Operand, /, *, axis: int | None = None, dtype: DTypeLike = None, include_initial: bool = False) -> Array:
    return _finish_scan(cumprod(x, axis, dtype), x, axis, 1 if include_initial else None)


# Differences


def diff(a: Operand, n: int = 1, axis: int = -1, prepend: Operand | None = None, append: Operand | None = None) -> Array:
    a, axis = read_axis(a, axis)
    if n < 0:
        raise ValueError(f"n starts at 0, and {n} was given")
    if n > 0 and (prepend is not None or append is not None):
        parts = promote_all(*[part for part in (prepend, a, append) if part is not None])
        a = gs.concat([part if part.ndim else gs.broadcast_to(part, replace_length(a.shape, axis, 1)) for part in parts], axis)

    for _ in range(n):
        later, earlier = slice_along(a, axis, 1, None), slice_along(a, axis, None, -1)
        a = later != earlier if a.dtype is BOOL else later - earlier
    return a


def gradient(f: Operand, *spacings: Any, axis: Axes = None) -> Any:
    """Central differences, and one-sided ones at the ends. A spacing is a number."""
    x = as_array(f)
    if x.dtype.kind != "f":
        x = x.astype(F64)
    axes = check_axes(axis, x.ndim)
    if len(spacings) not in (0, 1, len(axes)) or builtins.any(map(gs.ndim, spacings)):
        raise TypeError(f"One spacing is needed, or one for each of the {len(axes)} axes, and each is a number")
    if len(spacings) < len(axes):
        spacings = (spacings or (1,)) * len(axes)

    results = []
    for place, spacing in zip(axes, spacings):
        if x.shape[place] < 2:
            raise ValueError(f"A gradient needs two elements, and axis {place} has {x.shape[place]}")
        inner = (slice_along(x, place, 2, None) - slice_along(x, place, None, -2)) / 2
        first, last = diff(slice_along(x, place, None, 2), axis=place), diff(slice_along(x, place, -2, None), axis=place)
        results.append(gs.concat([first, inner, last], place) / spacing)
    return one_or_tuple(results)
