# SPDX-License-Identifier: LGPL-2.1-or-later
"""Sorting, and the sets that come from it. Every sort is stable, and has NaN after all numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, overload

import gsched as gs
from gsched._functions.manipulation import read_axis
from gsched._indexing import put_within, take_within
from gsched._lazy.dtypes import BOOL, I64, U8
from gsched._lazy.evaluation import record
from gsched._lazy.nodes import operator
from gsched._numbers import promote
from gsched._operands import Operand, as_array, find_type, promote_all, wrap

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = ["argpartition", "argsort", "isin", "partition", "sort", "unique", "unique_all", "unique_counts", "unique_inverse",
           "unique_values"]


def _sort(given: Operand, axis: int | None, descending: bool, gives_indices: bool) -> Array:
    x, axis = read_axis(given, axis)
    keys = x.astype(U8) if x.dtype is BOOL else x
    op = operator("TopK", k=x.shape[axis], axis=axis, largest=bool(descending))._replace(result=int(gives_indices))
    result = wrap(record(op, (keys._node,), I64 if gives_indices else keys.dtype, x.shape))
    return result if gives_indices else as_array(result, x.dtype)


def sort(a: Operand, axis: int | None = -1, kind: str | None = None, *, descending: bool = False,
         stable: bool | None = True) -> Array:
    return _sort(a, axis, descending, gives_indices=False)


def argsort(a: Operand, axis: int | None = -1, kind: str | None = None, *, descending: bool = False,
            stable: bool | None = True) -> Array:
    return _sort(gs.atleast_1d(a), axis, descending, gives_indices=True)


def partition(a: Operand, kth: Any, axis: int | None = -1) -> Array:
    """It sorts the whole axis, which puts each element in its place."""
    return sort(a, axis)


def argpartition(a: Operand, kth: Any, axis: int | None = -1) -> Array:
    return argsort(a, axis)


def isin(element: Operand, test_elements: Operand, assume_unique: bool = False, invert: bool = False) -> Array:
    # Integers keep their types, since a u64 and a signed one would meet in f64, which makes neighbours equal.
    if all(promote(find_type(given)).kind in "iu" for given in (element, test_elements)):
        x, members = as_array(element), as_array(test_elements)
    else:
        x, members = promote_all(element, test_elements)

    members = sort(members, None)
    is_member = gs.zeros_like(x, BOOL)
    if members.size > 0:
        places = gs.searchsorted(members, as_array(x, members.dtype))
        is_member = take_within(members, gs.minimum(places, members.size - 1), 0) == x
    return ~is_member if invert else is_member


# Distinct values. Each function waits for their count.


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def _find_unique(x: Array, equal_nan: bool) -> UniqueAllResult:
    """Only the results that are kept are computed."""
    flat = x.reshape(-1)
    order = argsort(flat)
    ordered = take_within(flat, order, 0)

    # Once sorted, equal values are neighbours, and form a group.
    differs = ordered[1:] != ordered[:-1]
    if equal_nan:
        differs &= ~gs.isnan(ordered[:-1])
    starts_group = gs.concat([gs.ones(min(flat.size, 1), BOOL), differs])
    starts = gs.flatnonzero(starts_group)
    groups = put_within(gs.zeros_like(order), order, gs.cumsum(starts_group) - 1)
    counts = gs.diff(starts, append=flat.size)
    return UniqueAllResult(take_within(ordered, starts, 0), take_within(order, starts, 0), groups.reshape(x.shape), counts)


@overload
def unique(ar: Operand, *, equal_nan: bool = True) -> Array: ...


@overload
def unique(ar: Operand, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False, *,
           equal_nan: bool = True) -> Any: ...


def unique(ar: Operand, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False, *,
           equal_nan: bool = True) -> Any:
    found = _find_unique(as_array(ar), equal_nan)
    wanted = [result for result, is_wanted in zip(found, (True, return_index, return_inverse, return_counts)) if is_wanted]
    return tuple(wanted) if len(wanted) > 1 else found.values


def unique_all(x: Operand) -> UniqueAllResult:
    return _find_unique(as_array(x), equal_nan=False)


def unique_counts(x: Operand) -> UniqueCountsResult:
    found = unique_all(x)
    return UniqueCountsResult(found.values, found.counts)


def unique_inverse(x: Operand) -> UniqueInverseResult:
    found = unique_all(x)
    return UniqueInverseResult(found.values, found.inverse_indices)


def unique_values(x: Operand) -> Array:
    return unique_all(x).values
