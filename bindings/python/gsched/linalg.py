# SPDX-License-Identifier: LGPL-2.1-or-later
"""Norms, and systems of linear equations. There are no eigenvalues, and no QR or singular value decomposition."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from numpy.linalg import LinAlgError
from numpy.typing import DTypeLike

import gsched as gs
from gsched._functions.creation import count_to
from gsched._functions.products import cross, matmul, outer, tensordot, vecdot
from gsched._functions.reductions import Axes, reduce_shape
from gsched._functions.shapes import matrix_transpose
from gsched._functions.statistics import as_floats, widen
from gsched._indexing import take_within
from gsched._lazy.dtypes import I32
from gsched._operands import Operand, as_array, checked, operate, promote_all
from gsched._shapes import broadcast_shapes, check_axes

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = ["LinAlgError", "cholesky", "cross", "det", "diagonal", "inv", "matmul", "matrix_norm", "matrix_power",
           "matrix_transpose", "norm", "outer", "solve", "tensordot", "trace", "vecdot", "vector_norm"]


def __dir__() -> list[str]:
    return __all__


def diagonal(x: Operand, /, *, offset: int = 0) -> Array:
    return gs.diagonal(x, offset, -2, -1)


def trace(x: Operand, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    return gs.trace(x, offset, -2, -1, dtype)


# Norms


def vector_norm(x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    x = as_floats(x)
    sizes = abs(widen(x))
    if ord == 2:
        result = gs.sqrt(gs.square(sizes).sum(axis, keepdims=keepdims))
    elif ord == math.inf:
        result = sizes.max(axis, keepdims=keepdims, initial=0)
    elif ord == -math.inf:
        result = sizes.min(axis, keepdims=keepdims)
    elif ord in (0, 1):
        result = (sizes if ord == 1 else sizes != 0).sum(axis, keepdims=keepdims)
    else:
        result = (sizes ** ord).sum(axis, keepdims=keepdims) ** (1 / ord)
    return as_array(result, x.dtype)


def matrix_norm(x: Operand, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    if ord == "fro":
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"The norms of a matrix are “fro”, ±1 and ±inf, since there are no singular values, and {ord} was given")
    sums = vector_norm(x, axis=-2 if abs(ord) == 1 else -1, keepdims=True, ord=1)
    extreme = gs.max if ord > 0 else gs.min
    return extreme(sums, (-2, -1), keepdims=keepdims)


def norm(x: Operand, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Array:
    x = as_array(x)
    axes = check_axes(axis, x.ndim)
    if ord is None or len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"A norm with an order takes one axis or two, and {len(axes)} were given")
    return matrix_norm(gs.moveaxis(x, axes, (-2, -1)), ord=ord).reshape(reduce_shape(x.shape, axes, keepdims))[()]


# Square matrices


def _check_square(x: Array) -> Array:
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"Square matrices are needed, and the shape {x.shape} was given")
    return x


def det(a: Operand) -> Array:
    a = _check_square(as_floats(a))
    if a.shape[-1] == 0:
        return gs.ones_like(a, shape=a.shape[:-2])[()]
    return operate("Det", [a], a.dtype, a.shape[:-2])


def _take_one(x: Array, index: Array, axis: int) -> Array:
    """The axis is negative, and keeps the length 1."""
    return take_within(x, index[None], x.ndim + axis)


def _eliminate_column(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
    """One step of Gauss-Jordan elimination. The pivot is the largest element from the diagonal down."""
    step, rows, is_singular = state
    numbers = count_to(rows.shape[-2])[:, None]
    best = gs.where(numbers >= step, abs(_take_one(rows, step, -1)), -1).argmax(-2, keepdims=True)
    pivot_row = gs.where(numbers == best, rows, 0).sum(-2, keepdims=True)
    pivot = _take_one(pivot_row, step, -1)

    # The pivot's row and the step's change places, and the other rows lose their multiple of the pivot's.
    rows = gs.where(numbers == best, _take_one(rows, step, -2), rows)
    rows = gs.where(numbers == step, pivot_row / pivot, rows - _take_one(rows, step, -1) * (pivot_row / pivot))
    return step + 1, rows, is_singular | (pivot == 0).any()


def solve(a: Operand, b: Operand) -> Array:
    """The error of a singular matrix is raised when the result is read."""
    a, b = map(as_floats, promote_all(a, b))
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0]
    n = _check_square(a).shape[-1]
    if b.ndim == 0 or b.shape[-2] != n:
        raise ValueError(f"The shapes {a.shape} and {b.shape} are no system of equations")

    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    rows = gs.concat([gs.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b)], -1)
    if rows.size == 0:
        return rows[..., n:].copy()
    first = as_array(0, I32), rows, as_array(False)
    _, rows, is_singular = gs.while_loop(lambda state: state[0] < n, _eliminate_column, first)
    return checked(rows[..., n:], is_singular, LinAlgError, "A matrix is singular")


def inv(a: Operand) -> Array:
    a = _check_square(as_floats(a))
    return solve(a, gs.eye(a.shape[-1], dtype=a.dtype))


def _factor_column(state: tuple[Array, Array]) -> tuple[Array, Array]:
    """The columns before the step are the factor's, and the others what is still to factor."""
    step, matrix = state
    numbers = count_to(matrix.shape[-1])
    column = _take_one(matrix, step, -1)
    column = column / gs.sqrt(_take_one(column, step, -2))
    return step + 1, gs.where(numbers < step, matrix, gs.where(numbers == step, column, matrix - column * column.mT))


def cholesky(a: Operand, *, upper: bool = False) -> Array:
    x = _check_square(as_floats(a))
    if upper:
        return cholesky(x.mT).mT
    if x.size == 0:
        return x.copy()
    n = x.shape[-1]
    _, factor = gs.while_loop(lambda state: state[0] < n, _factor_column, (as_array(0, I32), x))
    factor = gs.tril(factor)
    return checked(factor, ~(diagonal(factor) > 0), LinAlgError, "A matrix is not positive definite")


def matrix_power(a: Operand, n: int) -> Array:
    """By repeated squaring."""
    square = _check_square(inv(a) if n < 0 else as_array(a))
    result: Array | None = None
    for bit in f"{abs(n):b}"[::-1]:
        if bit == "1":
            result = square if result is None else result @ square
        square = square @ square
    if result is None:
        return gs.full_like(square, gs.eye(square.shape[-1], dtype=square.dtype))
    return result.copy()
