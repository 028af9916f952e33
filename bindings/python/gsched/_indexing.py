# SPDX-License-Identifier: LGPL-2.1-or-later
"""NumPy's indexing. Slices, integers and None give a view. Integer arrays and masks then select from that view.

An integer scalar, such as `argmax()` gives, is an integer as in NumPy, and so gives a view too.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, NamedTuple, Sequence

import numpy as np
from gi.overrides._gsched_indexing import expand_items, list_items

import gsched as gs
from gsched._lazy.dtypes import BOOL, I32, I64, U8, U64, find_index_dtype
from gsched._lazy.evaluation import record, record_update
from gsched._lazy.nodes import WHERE, Shape, operator as make_operator
from gsched._numbers import LIMITS
from gsched._operands import Operand, as_array, checked, is_list_of_arrays, operate, to_node, view, wrap
from gsched._shapes import broadcast_shapes, check_broadcast, replace_length
from gsched._views import Picking, Reshaping, Slicing

if TYPE_CHECKING:
    from gsched._array import Array


class Selection(NamedTuple):
    """What a key means for an array."""

    source: Array  # the view that its slices, integers and Nones give
    arrays: dict[int, Any]  # its integer arrays and masks, by their first axis in that view. They may be NumPy's
    place: int  # where their broadcast shape stands among the view's other axes


def _is_array(item: Any) -> bool:
    return isinstance(item, (gs.Array, np.ndarray))


def _read_item(item: Any) -> Any:
    """Gives a slice, an int, None, an ellipsis, or an array of integers or bools."""
    if item is None or item is Ellipsis or type(item) in (slice, int):
        return item
    if is_list_of_arrays(item):
        item = as_array(item)
    elif isinstance(item, (list, tuple, range, bool, np.bool_)):
        item = np.asarray(item)
        # NumPy makes floats of an empty list.
        if item.size == 0:
            item = item.astype(I64)

    if _is_array(item) and item.dtype.kind in "biu":
        return item
    if not _is_array(item) and hasattr(item, "__index__"):
        return operator.index(item)
    given = f"an array of {item.dtype}" if _is_array(item) else type(item).__name__
    raise IndexError(f"An index is a slice, an integer, None, an ellipsis, or an array of integers or bools, and {given} was given")


def _is_integer_scalar(item: Any) -> bool:
    return isinstance(item, gs.Array) and item._is_scalar and item.dtype is not BOOL


def _count_axes(item: Any) -> int:
    return item.ndim if _is_array(item) and item.dtype == BOOL else 1


def _are_together(items: Sequence[Any]) -> bool:
    """Whether nothing stands between the arrays of a key. Its integers count as arrays.

    NumPy then puts their shape where they stood, as for `x[:, a, b]`, and otherwise first, as for `x[a, :, b]`.
    """
    places = [place for place, item in enumerate(items) if type(item) is int or _is_array(item)]
    return not places or places[-1] - places[0] < len(places)


def _take_index(index: int, length: int, axis: int) -> range:
    if not -length <= index < length:
        raise IndexError(f"The index {index} is outside axis {axis}, whose length is {length}")
    return range(index % length, index % length + 1)


def _select(x: Array, key: Any) -> Selection:
    items = [_read_item(item) for item in list_items(key)]
    lengths = x.shape
    ranges: list[range] = []  # for each axis of the array
    shape: list[int] = []  # of the view, in which an index array's axes are whole
    arrays: dict[int, Any] = {}
    place = None  # in the view, of the first integer or array

    for item in expand_items(items, len(lengths), _count_axes):
        axis = len(ranges)
        if item is None:
            shape.append(1)
        elif type(item) is slice:
            ranges.append(range(lengths[axis])[item])
            shape.append(len(ranges[-1]))
        elif type(item) is int:
            place = len(shape) if place is None else place
            ranges.append(_take_index(item, lengths[axis], axis))
        else:
            place = len(shape) if place is None else place
            covered = lengths[axis:axis + _count_axes(item)]
            if item.dtype == BOOL and any(own not in (0, length) for own, length in zip(item.shape, covered)):
                raise IndexError(f"A mask of the shape {item.shape} was given for axes of {covered}")
            # A mask with no dimensions selects from a new axis.
            arrays[len(shape)] = item if covered else item.reshape(1)
            ranges += map(range, covered)
            shape += covered or [1]

    source = view(x, Slicing(tuple(ranges)))
    if source.shape != tuple(shape):
        source = view(source, Reshaping(tuple(shape)))
    return Selection(source, arrays, (place or 0) if _are_together(items) else 0)


def _list_indices(selection: Selection) -> tuple[dict[int, Any], set[int], Shape]:
    """Gives an integer array for each indexed axis, the axes whose arrays come from masks, and the shape that they select."""
    indices: dict[int, Any] = {}
    of_masks: set[int] = set()
    for axis, item in selection.arrays.items():
        if item.dtype == BOOL:
            indices.update(enumerate(item.nonzero(), axis))
            of_masks.update(range(axis, axis + item.ndim))
        else:
            indices[axis] = item

    try:
        common = broadcast_shapes(*[item.shape for item in indices.values()])
    except ValueError as error:
        raise IndexError(f"The index arrays do not match. {error}") from None
    others = [length for axis, length in enumerate(selection.source.shape) if axis not in indices]
    return indices, of_masks, (*others[:selection.place], *common, *others[selection.place:])


def _check_on_device(indices: Array, length: int, is_write: bool) -> Array:
    lowest, highest = LIMITS[indices.dtype]
    if lowest >= -length and highest < length:
        return indices

    is_outside = (indices < -length) | (indices >= length)
    if is_write:
        # A write past the end is dropped. So if one index is wrong, all are moved there.
        dtype = I64 if indices.dtype is U64 else find_index_dtype(length)
        indices = gs.where(is_outside.any(), length, indices.astype(dtype))
    return checked(indices, is_outside, IndexError, f"An index is outside an axis of the length {length}", is_harmless=is_write)


def _check_indices(shape: Shape, indices: dict[int, Any], trusted: set[int], is_write: bool) -> list[Array]:
    """Indices from the host are checked at once, and the others on the device. A write with a wrong one changes nothing."""
    arrays = {axis: as_array(item) for axis, item in indices.items()}
    if any(item.size == 0 for item in indices.values()):
        return list(arrays.values())

    for axis, item in indices.items():
        length = shape[axis]
        if axis in trusted:
            continue
        if isinstance(item, np.ndarray):
            _take_index(int(item.min()), length, axis)
            _take_index(int(item.max()), length, axis)
        elif length == 0:
            raise IndexError(f"An index was given for axis {axis}, which is empty")
        else:
            arrays[axis] = _check_on_device(item, length, is_write)
    return list(arrays.values())


def take_within(x: Array, indices: Array, axis: int) -> Array:
    """As `take()`, for indices that are known to be in range."""
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1:])
    return operate("gsched.Take", [x, indices], x.dtype, shape, axes=axis, place=axis)


def put_within(x: Array, indices: Array, values: Operand, reduction: str = "any") -> Array:
    """Gives a list with the values at those indices. One that lies past its end is dropped."""
    return operate("gsched.Put", [x, as_array(values, x.dtype), indices], x.dtype, x.shape, axes=0, reduction=reduction)


def _take(x: Array, indices: dict[int, Array], shape: Shape, place: int) -> Array:
    take = make_operator("gsched.Take", axes=tuple(indices), place=place)
    nodes = [index._node for index in indices.values()]
    # Until it is an operand, only the claim keeps another thread's update of other elements from overwriting it.
    source = x._node
    claim = source.token
    result = record(take, (source, *nodes), x.dtype, shape)
    del claim
    return wrap(result)


def get_item(x: Array, key: Any) -> Array:
    selection = _select(x, key)
    source = selection.source
    if selection.arrays:
        indices, of_masks, shape = _list_indices(selection)
        arrays = _check_indices(source.shape, indices, of_masks, is_write=False)
        if 0 in shape or not all(map(_is_integer_scalar, selection.arrays.values())):
            return _take(source, dict(zip(indices, arrays)), shape, selection.place)
        source = view(source, Picking({axis: index.copy()._variable for axis, index in zip(indices, arrays)}, shape))

    # One element is a scalar, and so a copy. An ellipsis asks for a view.
    is_element = not source.shape and not any(item is Ellipsis for item in list_items(key))
    return wrap(source._node) if is_element else source


def _fit(value: Array, shape: Shape) -> Array:
    """A value that is assigned may have more dimensions than its target, if those have the length 1."""
    n_extra = value.ndim - len(shape)
    if n_extra > 0 and value.shape[:n_extra] == (1,) * n_extra:
        value = value.reshape(value.shape[n_extra:])
    check_broadcast(value.shape, shape)
    return value


def _find_fill_shape(selection: Selection, value: Array) -> Shape | None:
    """If one mask selects, and all that it chooses get the same value: that value's shape along the other axes."""
    mask, *more = selection.arrays.values()
    if more or mask.dtype != BOOL or mask.size == 0:
        return None

    # In the selected shape, one axis stands for all of the mask's.
    rank = selection.source.ndim - mask.ndim + 1
    lengths = (1,) * (rank - value.ndim) + value.shape
    if len(lengths) > rank or lengths[selection.place] != 1:
        return None
    return replace_length(lengths, selection.place)


def _fill_by_mask(selection: Selection, value: Array, others: Shape) -> None:
    """Does an assignment such as `x[mask] = 0` as a `where()`, which needs no count of the mask."""
    source = selection.source
    ((axis, mask),) = selection.arrays.items()
    before, after = source.shape[:axis], source.shape[axis + mask.ndim:]
    check_broadcast(others, (*before, *after))

    # The mask and the value each get an axis of the length 1 for each that only the other has.
    chosen = to_node(mask.reshape((*mask.shape, *[1] * len(after))), BOOL)
    new = value.reshape((*others[:axis], *[1] * mask.ndim, *others[axis:]))._node
    source._update(lambda old: record(WHERE, (chosen, new, old), old.dtype, old.shape))


def _put(selection: Selection, value: Array, reduction: str) -> None:
    source = selection.source
    indices, of_masks, shape = _list_indices(selection)
    value = _fit(value, shape)
    arrays = _check_indices(source.shape, indices, of_masks, is_write=True)
    if 0 in shape:
        return

    # The order of the updates matters only where two different ones may meet.
    is_one_mask = len(selection.arrays) == 1 and bool(of_masks)
    if reduction == "last" and (value.size == 1 or is_one_mask):
        reduction = "any"
    put = make_operator("gsched.Put", axes=tuple(indices), place=selection.place, reduction=reduction)
    operands = [x._node for x in (value, *arrays)]
    source._update(lambda old: record_update(put, (old, *operands)))


def set_item(x: Array, key: Any, given: Operand) -> None:
    # What is written to is an array from now on, so that its views share its values.
    x._is_scalar = False
    selection = Selection(x, {}, 0) if key is Ellipsis else _select(x, key)
    source, value = selection.source, as_array(given, x.dtype)

    if not selection.arrays:
        # `x[key] += 1` has already updated its view, and then assigns that to itself.
        if value._variable is not source._variable or value._steps != source._steps:
            source._assign(_fit(value, source.shape)._node)
        return

    fill_shape = _find_fill_shape(selection, value)
    if fill_shape is None:
        _put(selection, value, "last")
    else:
        _fill_by_mask(selection, value, fill_shape)


def combine_at(x: Array, key: Any, given: Operand, reduction: str) -> None:
    """For `add.at()` and its like. The reduction is "add", "mul", "max" or "min"."""
    x._is_scalar = False
    # Put does not combine bools. As bytes, their sum is the greatest and their product the least.
    if x.dtype is BOOL:
        counted = x.astype(U8)
        combine_at(counted, key, as_array(given, BOOL), {"add": "max", "mul": "min"}.get(reduction, reduction))
        x[...] = counted
        return

    selection = _select(x, key)
    # Put needs an index array, so a view is taken as the only row of a new axis.
    if not selection.arrays:
        selection = _select(selection.source[None], np.zeros((), I32))
    _put(selection, as_array(given, x.dtype), reduction)
