# SPDX-License-Identifier: LGPL-2.1-or-later
"""A view is a list of steps from the variable that it shares.

Reading it records the steps on the variable's present node. Writing it undoes them from the last to the first, which gives the
variable's next node. Each kind of step has:

    shape           that of its result
    read()          its result, from its source
    write()         the source, with a value in the place of its result
    on_host()       the same view of a NumPy array
    find_strides()  those of its result, from its source's
    join()          one step that does it and a later one of its kind. A picking has none
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Sequence, Union

import numpy as np
from numpy.typing import NDArray

from gsched._lazy.dtypes import DType, find_index_dtype
from gsched._lazy.evaluation import read, record, record_update
from gsched._lazy.nodes import IDENTITY, Node, Shape, number_leaf, operator
from gsched._lazy.variables import Variable

Strides = tuple[int, ...]

# A slice is written in place if its array is at least this many times as large. A larger one is written by a pass over the
# whole array, which fuses with what computes the values.
MIN_RATIO_IN_PLACE = 9


def reshape_node(node: Node, shape: Shape) -> Node:
    return node if node.shape == shape else record(operator("Reshape", shape=shape, allowzero=1), (node,), node.dtype, shape)


def broadcast_node(node: Node, shape: Shape) -> Node:
    return node if node.shape == shape else record(operator("Expand", shape=shape), (node,), node.dtype, shape)


def empty_node(dtype: DType, shape: Shape) -> Node:
    """`record()` makes a constant of any operation whose result is empty."""
    assert 0 in shape
    return record(IDENTITY, (), dtype, shape)


def _permute_node(node: Node, axes: tuple[int, ...]) -> Node:
    return record(operator("Transpose", perm=axes), (node,), node.dtype, tuple([node.shape[axis] for axis in axes]))


def _reshape_strides(shape: Shape, strides: Strides, new_shape: Shape) -> Strides | None:
    """Gives None if the elements would have to move."""
    if 0 in shape:
        return (0,) * len(new_shape)

    # Neighbouring axes whose elements are evenly spaced form one run, with a length and a stride.
    runs: list[tuple[int, int]] = []
    for length, stride in zip(shape, strides):
        if length == 1:
            continue
        if runs and runs[-1][1] == length * stride:
            length *= runs.pop()[0]
        runs.append((length, stride))

    # From the last on, each new axis must take a factor of what is left of one run.
    result: list[int] = []
    n_left, stride = 1, 0
    for length in reversed(new_shape):
        if n_left == 1 and length != 1:
            n_left, stride = runs.pop()
        if n_left % length != 0:
            return None
        result.append(stride)
        n_left, stride = n_left // length, stride * length
    return tuple(reversed(result))


def _as_slice(indices: range) -> Any:
    """A range that runs down to 0 stops below it, which a slice would count from the end."""
    if not indices:
        return slice(0)
    return slice(indices.start, indices.stop if indices.stop >= 0 else None, indices.step)


@dataclass(slots=True)
class Slicing:
    ranges: tuple[range, ...]  # the indices that it takes of each axis

    @property
    def shape(self) -> Shape:
        return tuple([len(indices) for indices in self.ranges])

    def _describe(self, source: Node) -> tuple[tuple[int, ...], tuple[int, ...], list[Node]]:
        """The axes that it does not take whole, with their steps and their starts."""
        axes = tuple([axis for axis, indices in enumerate(self.ranges) if indices != range(source.shape[axis])])
        steps = tuple([self.ranges[axis].step if len(self.ranges[axis]) > 1 else 1 for axis in axes])
        dtype = find_index_dtype(max(source.shape, default=0))
        return axes, steps, [number_leaf(str(self.ranges[axis].start), dtype) for axis in axes]

    def read(self, source: Node) -> Node:
        axes, steps, starts = self._describe(source)
        if not axes:
            return source
        shape = self.shape
        op = operator("gsched.DynamicSlice", axes=axes, steps=steps, counts=tuple([shape[axis] for axis in axes]))
        return record(op, (source, *starts), source.dtype, shape)

    def write(self, source: Node, value: Node) -> Node:
        axes, steps, starts = self._describe(source)
        if not axes:
            return value
        op = operator("gsched.DynamicUpdateSlice", axes=axes, steps=steps)
        if 0 < value.n_bytes * MIN_RATIO_IN_PLACE <= source.n_bytes:
            return record_update(op, (source, value, *starts))
        return record(op, (source, value, *starts), source.dtype, source.shape)

    def on_host(self, source: NDArray[Any]) -> NDArray[Any]:
        return source[(*map(_as_slice, self.ranges), ...)]

    def find_strides(self, shape: Shape, strides: Strides) -> Strides:
        return tuple([stride * indices.step for stride, indices in zip(strides, self.ranges)])

    def join(self, later: Slicing) -> Slicing:
        def compose(first: range, second: range) -> range:
            return range(first.start + second.start * first.step, first.start + second.stop * first.step, first.step * second.step)

        return Slicing(tuple(map(compose, self.ranges, later.ranges)))


@dataclass(slots=True)
class Picking:
    """Takes one index of some axes, and drops those axes. Unlike a slicing's, the indices lie on the device."""

    indices: dict[int, Variable]  # by axis
    shape: Shape

    def list_nodes(self) -> list[Node]:
        return [index.node for index in self.indices.values()]

    def read(self, source: Node) -> Node:
        op = operator("gsched.Take", axes=tuple(self.indices), place=0)
        return record(op, (source, *self.list_nodes()), source.dtype, self.shape)

    def write(self, source: Node, value: Node) -> Node:
        op = operator("gsched.Put", axes=tuple(self.indices), place=0, reduction="any")
        return record_update(op, (source, value, *self.list_nodes()))

    def on_host(self, source: NDArray[Any]) -> NDArray[Any]:
        key: list[Any] = [slice(None)] * source.ndim
        for axis, index in self.indices.items():
            key[axis] = read(index.node).item()
        return source[tuple(key)]

    def find_strides(self, shape: Shape, strides: Strides) -> Strides:
        return tuple([stride for axis, stride in enumerate(strides) if axis not in self.indices])


@dataclass(slots=True)
class Reshaping:
    shape: Shape

    def read(self, source: Node) -> Node:
        return reshape_node(source, self.shape)

    def write(self, source: Node, value: Node) -> Node:
        return reshape_node(value, source.shape)

    def on_host(self, source: NDArray[Any]) -> NDArray[Any]:
        return source.reshape(self.shape)

    def find_strides(self, shape: Shape, strides: Strides) -> Strides:
        found = _reshape_strides(shape, strides, self.shape)
        assert found is not None, "a reshape that moves elements is a copy"
        return found

    def join(self, later: Reshaping) -> Reshaping:
        return later


@dataclass(slots=True)
class Permuting:
    axes: tuple[int, ...]
    shape: Shape

    def read(self, source: Node) -> Node:
        return _permute_node(source, self.axes)

    def write(self, source: Node, value: Node) -> Node:
        return _permute_node(value, tuple(map(self.axes.index, range(len(self.axes)))))

    def on_host(self, source: NDArray[Any]) -> NDArray[Any]:
        return source.transpose(self.axes)

    def find_strides(self, shape: Shape, strides: Strides) -> Strides:
        return tuple([strides[axis] for axis in self.axes])

    def join(self, later: Permuting) -> Permuting:
        return Permuting(tuple([self.axes[axis] for axis in later.axes]), later.shape)


@dataclass(slots=True)
class Broadcasting:
    shape: Shape

    def read(self, source: Node) -> Node:
        return broadcast_node(source, self.shape)

    def write(self, source: Node, value: Node) -> Node:
        raise ValueError("A broadcast array is read-only, since its elements are repeated: write to a copy()")

    def on_host(self, source: NDArray[Any]) -> NDArray[Any]:
        return np.broadcast_to(source, self.shape)

    def find_strides(self, shape: Shape, strides: Strides) -> Strides:
        kept = [0 if length == 1 else stride for length, stride in zip(shape, strides)]
        return (*[0] * (len(self.shape) - len(shape)), *kept)

    def join(self, later: Broadcasting) -> Broadcasting:
        return later


Step = Union[Slicing, Picking, Reshaping, Permuting, Broadcasting]


def append_step(steps: tuple[Step, ...], step: Step) -> tuple[Step, ...]:
    """Steps of one kind are joined, so `x = x[1:]` in a loop makes no long list."""
    last: Any = steps[-1] if steps else None
    if type(last) is type(step) and type(step) is not Picking:
        return (*steps[:-1], last.join(step))

    # Slicing first, `x.T[0] = 1` writes one column, rather than all of the transposed array.
    if type(last) is Permuting and type(step) is Slicing:
        ranges = tuple([step.ranges[last.axes.index(axis)] for axis in range(len(last.axes))])
        return (*append_step(steps[:-1], Slicing(ranges)), Permuting(last.axes, step.shape))
    return (*steps, step)


def read_view(source: Node, steps: Sequence[Step]) -> Node:
    # Until a step uses it, another thread's update could overwrite it.
    claim = source.token
    for step in steps:
        source = step.read(source)
    del claim
    return source


def write_view(source: Node, steps: Sequence[Step], value: Node) -> Node:
    """Gives the source with `value` in the view's place."""
    if not steps:
        return value
    inner = write_view(steps[0].read(source), steps[1:], value) if len(steps) > 1 else value
    return steps[0].write(source, inner)


def view_on_host(source: NDArray[Any], steps: Sequence[Step]) -> NDArray[Any]:
    for step in steps:
        source = step.on_host(source)
    return source


def _find_strides(shape: Shape, steps: Sequence[Step]) -> Strides:
    """Those of that view of an array of `shape`, in elements."""
    strides = tuple([math.prod(shape[axis + 1:]) for axis in range(len(shape))])
    for step in steps:
        shape, strides = step.shape, step.find_strides(shape, strides)
    return strides


def find_offset(shape: Shape, steps: Sequence[Step]) -> int:
    """The place of the view's first element among the array's. It waits for indices that lie on the device."""
    offset, lengths = 0, shape
    for place, step in enumerate(steps):
        strides = _find_strides(shape, steps[:place])
        if isinstance(step, Slicing):
            offset += sum(indices.start * stride for indices, stride in zip(step.ranges, strides))
        elif isinstance(step, Picking):
            offset += sum(read(index.node).item() % lengths[axis] * strides[axis] for axis, index in step.indices.items())
        lengths = step.shape
    return offset


def can_reshape(shape: Shape, steps: Sequence[Step], new_shape: Shape) -> bool:
    """Whether NumPy's reshape of that view would be a view too."""
    return not steps or _reshape_strides(steps[-1].shape, _find_strides(shape, steps), new_shape) is not None


def is_contiguous(shape: Shape, steps: Sequence[Step]) -> bool:
    """Whether the view's elements follow each other."""
    size = math.prod(steps[-1].shape) if steps else 0
    return size <= 1 or _reshape_strides(steps[-1].shape, _find_strides(shape, steps), (size,)) == (1,)
