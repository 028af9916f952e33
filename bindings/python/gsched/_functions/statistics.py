# SPDX-License-Identifier: LGPL-2.1-or-later
"""Means, spreads, quantiles and histograms. Those of integers are f64, as in NumPy."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

import gsched as gs
from gsched._functions.reductions import Axes, count_reduced, reduce, reduce_shape
from gsched._indexing import put_within, take_within
from gsched._lazy.dtypes import F32, F64, I64, as_dtype, find_index_dtype
from gsched._numbers import promote
from gsched._operands import Operand, as_array, checked, promote_all
from gsched._shapes import check_axes

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = ["average", "bincount", "corrcoef", "cov", "histogram", "mean", "median", "nanmax", "nanmean", "nanmin", "nanstd",
           "nansum", "nanvar", "percentile", "quantile", "std", "var"]


def as_floats(x: Operand, dtype: DTypeLike = None) -> Array:
    if dtype is not None:
        return as_array(x, as_dtype(dtype))
    x = as_array(x)
    return x if x.dtype.kind == "f" else x.astype(F64)


def widen(x: Array) -> Array:
    """Gives floats in a type that their sums and squares fit, which f16 is not."""
    return as_array(x, promote(x.dtype, F32))


def mean(a: Operand, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> Array:
    a = as_floats(a, dtype)
    return reduce("ReduceMean", a, axis, keepdims, math.nan if a.dtype.kind == "f" else 0)


def var(a: Operand, axis: Axes = None, dtype: DTypeLike = None, *, ddof: float = 0, keepdims: bool = False,
        correction: float = 0) -> Array:
    a = as_floats(a, dtype)
    wide = widen(a)
    squares = gs.square(wide - mean(wide, axis, keepdims=True)).sum(axis, keepdims=keepdims)
    return as_array(squares / max(count_reduced(a, axis) - (ddof or correction), 0), a.dtype)


def std(a: Operand, axis: Axes = None, dtype: DTypeLike = None, *, ddof: float = 0, keepdims: bool = False,
        correction: float = 0) -> Array:
    a = as_floats(a, dtype)
    return as_array(gs.sqrt(var(widen(a), axis, ddof=ddof or correction, keepdims=keepdims)), a.dtype)


def average(a: Operand, axis: Axes = None, weights: Operand | None = None, *, keepdims: bool = False) -> Array:
    """Weights that sum to 0 give NaN or an infinity."""
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    a, weights = map(as_floats, promote_all(a, weights))
    if weights.shape != a.shape:
        axes = check_axes(axis, a.ndim)
        if axis is None or len(axes) != 1 or weights.shape != (a.shape[axes[0]],):
            raise ValueError(f"Weights of the shape {weights.shape} fit neither {a.shape} nor the axis {axis} of that")
        weights = weights.reshape([length if place in axes else 1 for place, length in enumerate(a.shape)])
    return (a * weights).sum(axis, keepdims=keepdims) / weights.sum(axis, keepdims=keepdims)


def cov(m: Operand, y: Operand | None = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None, *,
        dtype: DTypeLike = None) -> Array:
    given = [as_floats(x, F64 if dtype is None else dtype) for x in (m, y) if x is not None]
    if any(x.ndim > 2 for x in given):
        raise ValueError("Lists or matrices are needed")
    rows = gs.vstack([x if rowvar else x.T for x in given])
    rows = rows - mean(rows, 1, keepdims=True)
    if ddof is None:
        ddof = 0 if bias else 1
    return (rows @ rows.T / max(rows.shape[1] - ddof, 0)).squeeze()


def corrcoef(x: Operand, y: Operand | None = None, rowvar: bool = True, *, dtype: DTypeLike = None) -> Array:
    covariance = gs.atleast_2d(cov(x, y, rowvar, dtype=dtype))
    spread = gs.sqrt(covariance.diagonal())
    return gs.clip(covariance / spread[:, None] / spread, -1, 1).squeeze()


# Without the NaNs


def nansum(a: Operand, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> Array:
    return gs.sum(gs.where(gs.isnan(a), False, a), axis, dtype, keepdims=keepdims)


def _count_numbers(x: Array, axis: Axes, keepdims: bool) -> Array:
    return gs.count_nonzero(x == x, axis, keepdims=keepdims).astype(x.dtype)


def nanmean(a: Operand, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> Array:
    a = as_floats(a, dtype)
    wide = widen(a)
    return as_array(nansum(wide, axis, keepdims=keepdims) / _count_numbers(wide, axis, keepdims), a.dtype)


def nanvar(a: Operand, axis: Axes = None, dtype: DTypeLike = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    a = as_floats(a, dtype)
    wide = widen(a)
    squares = gs.where(wide == wide, gs.square(wide - nanmean(wide, axis, keepdims=True)), 0).sum(axis, keepdims=keepdims)
    count = _count_numbers(wide, axis, keepdims) - ddof
    return as_array(gs.where(count > 0, squares / count, math.nan), a.dtype)


def nanstd(a: Operand, axis: Axes = None, dtype: DTypeLike = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    return gs.sqrt(nanvar(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def _find_extreme_number(function: Any, neutral: float, x: Array, axis: Axes, keepdims: bool) -> Array:
    if x.dtype.kind != "f":
        return function(x, axis, keepdims=keepdims)
    extreme = function(gs.where(x == x, x, neutral), axis, keepdims=keepdims)
    return gs.where((x == x).any(axis, keepdims=keepdims), extreme, math.nan)


def nanmax(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _find_extreme_number(gs.max, -math.inf, as_array(a), axis, keepdims)


def nanmin(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _find_extreme_number(gs.min, math.inf, as_array(a), axis, keepdims)


# Quantiles


def _sort_reduced(x: Array, axis: Axes, keepdims: bool) -> Array:
    """Gives the reduced elements along a first axis, in order. If one is NaN, all become NaN. No elements give one NaN."""
    axes = check_axes(axis, x.ndim)
    shape, count = reduce_shape(x.shape, axes, keepdims), count_reduced(x, axes)
    if count == 0:
        return gs.full_like(x, math.nan, shape=(1, *shape))
    ordered = gs.sort(gs.moveaxis(x, axes, range(len(axes))).reshape(count, *shape), 0)
    return gs.where(gs.isnan(ordered[-1]), math.nan, ordered)


def median(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    ordered = _sort_reduced(as_floats(a), axis, keepdims)
    return mean(ordered[(len(ordered) - 1) // 2:len(ordered) // 2 + 1], 0)


def quantile(a: Operand, q: Any, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Interpolates linearly. `q` is read on the host."""
    shares = np.asarray(q, F64)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError("A quantile lies from 0 to 1, and a percentile from 0 to 100")
    ordered = _sort_reduced(as_floats(a), axis, keepdims)
    ordered = as_array(ordered, promote(ordered.dtype, float if shares.ndim == 0 else F64))

    weights, places = np.modf(shares * (len(ordered) - 1))
    low = take_within(ordered, as_array(places, I64), 0)
    high = take_within(ordered, as_array(places + (weights > 0), I64), 0)
    weight = as_array(np.reshape(weights, shares.shape + (1,) * (ordered.ndim - 1)), ordered.dtype)

    # As NumPy does, it counts from the nearer neighbour. An exact place gives its element, even an infinity.
    between = gs.where(weight < 0.5, low + (high - low) * weight, high - (high - low) * (1 - weight))
    return gs.where(weight == 0, low, between)


def percentile(a: Operand, q: Any, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return quantile(a, np.asarray(q, F64) / 100, axis, keepdims=keepdims)


# Counting


def _add_to_bins(bins: Array, count: int, weights: Array | None) -> Array:
    """A bin of `count` or more is dropped."""
    if weights is None:
        return put_within(gs.zeros(count, find_index_dtype(bins.size)), bins, 1, "add").astype(I64)
    if weights.shape != bins.shape:
        raise ValueError(f"The weights have the shape {weights.shape}, and the values {bins.shape}")
    return put_within(gs.zeros(count, weights.dtype), bins, weights, "add")


def bincount(x: Operand, /, weights: Operand | None = None, minlength: int = 0) -> Array:
    """It waits for the highest value, which gives the length."""
    x = as_array(x)
    if x.ndim != 1 or minlength < 0:
        raise ValueError(f"A list is needed, and a minlength from 0 up; the shape {x.shape} and {minlength} were given")
    if x.dtype.kind == "f" and x.size > 0:
        raise TypeError(f"Integers are needed, and {x.dtype} was given")

    x = as_array(x, I64)
    lowest, highest = gs.stack([x.min(initial=0), x.max(initial=-1)]).tolist()
    if lowest < 0:
        raise ValueError(f"A value cannot be negative, and {lowest} was given")
    return _add_to_bins(x, max(highest + 1, minlength), None if weights is None else as_array(weights, F64))


def _space_edges(x: Array, count: int, limits: tuple[float, float] | None) -> Array:
    if count < 1:
        raise ValueError(f"At least one bin is needed, and {count} was given")
    if limits is None:
        limits = gs.stack([x.min(), x.max()]).tolist() if x.size else (0, 1)
    low, high = map(float, limits)
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ValueError(f"The range from {low} to {high} cannot be cut into bins")
    margin = 0.5 if low == high else 0
    # An element on an edge must fall as in NumPy, so these are its numbers to the last bit.
    return as_array(np.linspace(low - margin, high + margin, count + 1), x.dtype)


def histogram(a: Operand, bins: Any = 10, range: tuple[float, float] | None = None, density: bool | None = None,
              weights: Operand | None = None) -> tuple[Array, Array]:
    """Without a range or edges, it waits for the lowest and the highest value."""
    x = as_floats(a)
    if isinstance(bins, str):
        raise TypeError(f"The bins are a count or a list of edges, and “{bins}” was given")
    if gs.ndim(bins) == 0:
        edges = _space_edges(x, int(bins), range)
    else:
        edges = as_array(np.asarray(bins) if isinstance(bins, (list, tuple)) else bins)
        edges = checked(edges, edges[1:] < edges[:-1], ValueError, "The edges of the bins must rise")

    # The last bin has both its edges.
    count = len(edges) - 1
    places = gs.minimum(gs.searchsorted(edges, x, "right") - 1, count - 1)
    places = gs.where((x >= edges[0]) & (x <= edges[-1]), places, count)
    counts = _add_to_bins(places, count, None if weights is None else as_array(weights))
    if density:
        counts = counts / gs.diff(edges) / counts.sum()
    return counts, edges
