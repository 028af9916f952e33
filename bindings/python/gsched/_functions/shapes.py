# SPDX-License-Identifier: LGPL-2.1-or-later
"""Functions that give a view: the same elements in another shape or order."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

import gsched as gs
from gsched._lazy.nodes import Shape
from gsched._operands import Operand, as_array, new_array, one_or_tuple, view
from gsched._shapes import (ShapeLike, as_integers, as_shape, broadcast_shapes as broadcast_tuples, check_axes, check_axis,
                            check_broadcast, resolve_shape)
from gsched._views import Broadcasting, Permuting, Reshaping, can_reshape, is_contiguous, reshape_node

if TYPE_CHECKING:
    from gsched._array import Array

__all__ = ["array_split", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes", "broadcast_to",
           "expand_dims", "flip", "fliplr", "flipud", "hsplit", "matrix_transpose", "moveaxis", "ndim", "permute_dims", "ravel",
           "reshape", "rot90", "shape", "size", "split", "squeeze", "swapaxes", "transpose", "unstack", "vsplit"]


def shape(a: Operand) -> Shape:
    return np.shape(a) if isinstance(a, np.ndarray) else as_array(a).shape


def ndim(a: Operand) -> int:
    return len(shape(a))


def size(a: Operand, axis: int | None = None) -> int:
    return math.prod(shape(a)) if axis is None else shape(a)[axis]


def slice_along(x: Array, axis: int, start: int | None, stop: int | None, step: int | None = None) -> Array:
    return x[(*[slice(None)] * axis, slice(start, stop, step))]


# Another shape


def reshape(x: Operand, /, shape: ShapeLike, order: str = "C", *, copy: bool | None = None) -> Array:
    """It is a view wherever NumPy's is one for elements in C's order."""
    x = as_array(x)
    lengths = resolve_shape(shape, x.size)
    if order == "F":
        return reshape(x.T, lengths[::-1], copy=copy).T
    if order != "C":
        raise ValueError(f"order is “C” or “F”, and “{order}” was given")

    if not copy and can_reshape(x._variable.node.shape, x._steps, lengths):
        return view(x, Reshaping(lengths))
    if copy is False:
        raise ValueError(f"This view needs a copy to have the shape {lengths}")
    return new_array(reshape_node(x._node, lengths))


def ravel(a: Operand, order: str = "C") -> Array:
    """Unlike `reshape()`, it is a view only of elements that follow each other."""
    a = as_array(a)
    if order == "F":
        return ravel(a.T)
    return reshape(a, -1, order, copy=None if is_contiguous(a._variable.node.shape, a._steps) else True)


def expand_dims(a: Operand, axis: ShapeLike = 0) -> Array:
    a = as_array(a)
    rank = a.ndim + len(as_integers(axis))
    added, lengths = check_axes(axis, rank), iter(a.shape)
    return reshape(a, [1 if place in added else next(lengths) for place in range(rank)])


def squeeze(a: Operand, axis: ShapeLike | None = None) -> Array:
    a = as_array(a)
    axes = [place for place, length in enumerate(a.shape) if length == 1] if axis is None else check_axes(axis, a.ndim)
    if any(a.shape[place] != 1 for place in axes):
        raise ValueError(f"Only an axis of the length 1 can be removed, and {axis} was given for the shape {a.shape}")
    return reshape(a, [length for place, length in enumerate(a.shape) if place not in axes])


def _raise_rank(arrays: tuple[Operand, ...], keys: tuple[Any, ...]) -> Any:
    """`keys` has an index for each rank that is too low."""
    return one_or_tuple([x[keys[x.ndim]] if x.ndim < len(keys) else x for x in map(as_array, arrays)])


def atleast_1d(*arrays: Operand) -> Any:
    return _raise_rank(arrays, (None,))


def atleast_2d(*arrays: Operand) -> Any:
    return _raise_rank(arrays, ((None, None), None))


def atleast_3d(*arrays: Operand) -> Any:
    return _raise_rank(arrays, ((None, None, None), (None, ..., None), (..., None)))


# Broadcasting


def broadcast_shapes(*shapes: ShapeLike) -> Shape:
    return broadcast_tuples(*map(as_shape, shapes))


def broadcast_to(array: Operand, shape: ShapeLike, subok: bool = False) -> Array:
    """The result cannot be written."""
    array, lengths = as_array(array), as_shape(shape)
    check_broadcast(array.shape, lengths)
    return view(array, Broadcasting(lengths))


def make_read_only(x: Array) -> Array:
    """For a copy where NumPy gives a view, so that a write raises an error rather than get lost."""
    return view(x, Broadcasting(x.shape))


def broadcast_arrays(*arrays: Operand, subok: bool = False) -> tuple[Array, ...]:
    given = [as_array(x) for x in arrays]
    common = broadcast_tuples(*[x.shape for x in given])
    return tuple([x if x.shape == common else broadcast_to(x, common) for x in given])


# Another order


def permute_dims(a: Operand, axes: ShapeLike | None = None) -> Array:
    a = as_array(a)
    order = tuple(reversed(range(a.ndim))) if axes is None else check_axes(axes, a.ndim)
    if len(order) != a.ndim:
        raise ValueError(f"An order of {a.ndim} axes is needed, and {axes} was given")
    return view(a, Permuting(order, tuple([a.shape[axis] for axis in order])))


transpose = permute_dims


def swapaxes(a: Operand, axis1: int, axis2: int) -> Array:
    a = as_array(a)
    first, second = check_axis(axis1, a.ndim), check_axis(axis2, a.ndim)
    order = list(range(a.ndim))
    order[first], order[second] = second, first
    return permute_dims(a, order)


def matrix_transpose(x: Operand, /) -> Array:
    return swapaxes(x, -1, -2)


def moveaxis(a: Operand, source: ShapeLike, destination: ShapeLike) -> Array:
    a = as_array(a)
    sources, targets = check_axes(source, a.ndim), check_axes(destination, a.ndim)
    if len(sources) != len(targets):
        raise ValueError(f"The axes {source} cannot be moved to {destination}")
    moved, others = dict(zip(targets, sources)), (axis for axis in range(a.ndim) if axis not in sources)
    return permute_dims(a, [moved[axis] if axis in moved else next(others) for axis in range(a.ndim)])


def flip(m: Operand, axis: ShapeLike | None = None) -> Array:
    m = as_array(m)
    axes = check_axes(axis, m.ndim)
    return m[tuple([slice(None, None, -1 if place in axes else 1) for place in range(m.ndim)])]


def flipud(m: Operand) -> Array:
    return flip(m, 0)


def fliplr(m: Operand) -> Array:
    return flip(m, 1)


def rot90(m: Operand, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    result = as_array(m)[...]
    first, second = check_axes(axes, result.ndim)
    for _ in range(k % 4):
        result = swapaxes(flip(result, second), first, second)
    return result


# Parts


def unstack(x: Operand, /, axis: int = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(x, axis, 0))


def array_split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    ary = as_array(ary)
    axis = check_axis(axis, ary.ndim)
    cuts = as_integers(indices_or_sections)
    if not isinstance(indices_or_sections, (tuple, list, range)) and gs.ndim(indices_or_sections) == 0:
        (count,) = cuts
        if count <= 0:
            raise ValueError(f"An axis cannot be split into {count} parts")
        length, n_longer = divmod(ary.shape[axis], count)
        cuts = tuple([part * length + min(part, n_longer) for part in range(1, count)])
    return [slice_along(ary, axis, start, stop) for start, stop in itertools.pairwise((0, *cuts, None))]


def split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    parts = array_split(ary, indices_or_sections, axis)
    if isinstance(indices_or_sections, (int, np.integer)) and parts[0].shape != parts[-1].shape:
        raise ValueError(f"A length of {size(ary, axis)} cannot be split into {indices_or_sections} equal parts")
    return parts


def vsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    return split(ary, indices_or_sections, 0)


def hsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    return split(ary, indices_or_sections, min(ndim(ary) - 1, 1))
