# SPDX-License-Identifier: LGPL-2.1-or-later
"""Sums of products."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

import gsched as gs
from gsched._functions.creation import count_to
from gsched._indexing import take_within
from gsched._lazy.dtypes import BOOL, F32, as_dtype
from gsched._lazy.nodes import operator
from gsched._operands import Operand, as_array, operate, promote_all, store
from gsched._shapes import broadcast_shapes, check_axes, infer_types

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = ["convolve", "correlate", "cross", "dot", "einsum", "inner", "kron", "matmul", "outer", "tensordot", "trace", "vdot",
           "vecdot"]


def matmul(x1: Operand, x2: Operand, /, out: Any = None) -> Array:
    a, b = promote_all(x1, x2)
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"The shapes {a.shape} and {b.shape} cannot be multiplied as matrices")
    columns = b.shape[-1:] if b.ndim > 1 else ()
    shape = (*broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *columns)

    if out is not None and gs.shape(out) != shape:
        raise ValueError(f"A product of the shape {shape} cannot be written to an array of {gs.shape(out)}")

    if a.shape[-1] == 0:
        result = gs.zeros_like(a, shape=shape)[()]
    elif a.dtype is BOOL:
        result = matmul(a.astype(F32), b.astype(F32)) > 0
    else:
        result = operate("MatMul", [a, b], a.dtype, shape)
    return store(result, out)


def tensordot(a: Operand, b: Operand, axes: Any = 2) -> Array:
    a, b = promote_all(a, b)
    if not isinstance(axes, (tuple, list)):
        axes = range(a.ndim - axes, a.ndim), range(axes)
    of_a, of_b = check_axes(axes[0], a.ndim), check_axes(axes[1], b.ndim)
    summed = [a.shape[axis] for axis in of_a]
    if summed != [b.shape[axis] for axis in of_b]:
        raise ValueError(f"The axes {of_a} of {a.shape} do not match the axes {of_b} of {b.shape}")

    # With the summed axes last in `a` and first in `b`, it is a product of two matrices.
    a, b = gs.moveaxis(a, of_a, range(-len(of_a), 0)), gs.moveaxis(b, of_b, range(len(of_b)))
    rows, columns, depth = a.shape[:a.ndim - len(of_a)], b.shape[len(of_b):], math.prod(summed)
    product = matmul(a.reshape(math.prod(rows), depth), b.reshape(depth, math.prod(columns)))
    return product.reshape(rows + columns)[()]


def dot(a: Operand, b: Operand, out: Any = None) -> Array:
    a, b = promote_all(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return store(a * b, out)
    return store(matmul(a, b) if b.ndim <= 2 else tensordot(a, b, (-1, -2)), out)


def inner(x1: Operand, x2: Operand, /) -> Array:
    a, b = promote_all(x1, x2)
    return tensordot(a, b, (-1, -1) if a.ndim and b.ndim else 0)


def vdot(x1: Operand, x2: Operand, /) -> Array:
    a, b = promote_all(x1, x2)
    return matmul(a.ravel(), b.ravel())


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Array:
    a, b = (gs.moveaxis(x, axis, -1) for x in promote_all(x1, x2))
    return matmul(a[..., None, :], b[..., None])[..., 0, 0][()]


def outer(a: Operand, b: Operand) -> Array:
    a, b = promote_all(a, b)
    return a.reshape(-1, 1) * b.ravel()


def kron(a: Operand, b: Operand) -> Array:
    a, b = promote_all(a, b)
    rank = max(a.ndim, b.ndim)
    a, b = gs.array(a, copy=None, ndmin=rank), gs.array(b, copy=None, ndmin=rank)
    product = gs.expand_dims(a, range(1, 2 * a.ndim, 2)) * gs.expand_dims(b, range(0, 2 * b.ndim, 2))
    return product.reshape([m * n for m, n in zip(a.shape, b.shape)])


def cross(a: Operand, b: Operand, *, axis: int = -1) -> Array:
    a, b = (gs.moveaxis(x, axis, -1) for x in promote_all(a, b))
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(f"Vectors of 3 elements are needed, and they have {a.shape[-1]} and {b.shape[-1]}")
    return gs.moveaxis(gs.roll(a, -1, -1) * gs.roll(b, 1, -1) - gs.roll(a, 1, -1) * gs.roll(b, -1, -1), -1, axis)


def trace(a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None) -> Array:
    return gs.diagonal(a, offset, axis1, axis2).sum(-1, dtype)


def einsum(subscripts: str, /, *operands: Operand, dtype: DTypeLike = None, optimize: Any = False) -> Array:
    """It multiplies from left to right."""
    if not isinstance(subscripts, str):
        raise TypeError(f"The subscripts must be a text, and {type(subscripts).__name__} was given")
    arrays = promote_all(*operands) if dtype is None else [as_array(x, as_dtype(dtype)) for x in operands]
    if arrays and arrays[0].dtype is BOOL:
        return einsum(subscripts, *arrays, dtype=F32) > 0
    (result,) = infer_types(operator("Einsum", equation=subscripts), tuple([(x.dtype, x.shape) for x in arrays]))
    return operate("Einsum", arrays, *result, equation=subscripts)


def _slide(signal: Array, weights: Array, mode: str) -> Array:
    """Correlates a list with one that is no longer."""
    width = weights.size
    margins = {"valid": (0, 0), "same": (width // 2, (width - 1) // 2), "full": (width - 1, width - 1)}
    if mode not in margins:
        raise ValueError(f"mode is “full”, “same” or “valid”, and “{mode}” was given")
    length = signal.size + sum(margins[mode]) - width + 1
    if signal.dtype.kind == "f":
        return operate("Conv", [signal[None, None], weights[None, None]], signal.dtype, (1, 1, length), pads=margins[mode])[0, 0]

    # Conv takes only floats.
    windows = take_within(gs.pad(signal, margins[mode]), count_to(length)[:, None] + count_to(width), 0)
    return windows @ weights


def _read_lists(a: Operand, v: Operand) -> list[Array]:
    lists = [gs.atleast_1d(x) for x in promote_all(a, v)]
    if any(x.ndim != 1 or x.size == 0 for x in lists):
        raise ValueError(f"Two lists with elements are needed, and the shapes {lists[0].shape} and {lists[1].shape} were given")
    return lists


def convolve(a: Operand, v: Operand, mode: str = "full") -> Array:
    longer, shorter = sorted(_read_lists(a, v), key=len, reverse=True)
    return _slide(longer, shorter[::-1], mode)


def correlate(a: Operand, v: Operand, mode: str = "valid") -> Array:
    a, v = _read_lists(a, v)
    return _slide(a, v, mode) if len(a) >= len(v) else _slide(v, a, mode)[::-1]
