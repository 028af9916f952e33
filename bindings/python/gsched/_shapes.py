# SPDX-License-Identifier: LGPL-2.1-or-later
"""Checks shapes and axes as NumPy does, so that an error is raised by the line that caused it."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any, Iterable, Sequence, SupportsIndex, Union

import numpy as np

from gsched._lazy.dtypes import NAMES, find_dtype
from gsched._lazy.library import Gsched, Plain, checking_arguments
from gsched._lazy.nodes import Operator, Shape, Type

ShapeLike = Union[SupportsIndex, Sequence[SupportsIndex]]

# It is both a ValueError and an IndexError. NumPy 1.25 moved it.
AxisError = getattr(np, "exceptions", np).AxisError


def as_integers(given: Any) -> tuple[int, ...]:
    if isinstance(given, (tuple, list, range)) or getattr(given, "ndim", 0) > 0:
        return tuple([operator.index(item) for item in given])
    return (operator.index(given),)


def as_shape(given: ShapeLike) -> Shape:
    shape = as_integers(given)
    if any(length < 0 for length in shape):
        raise ValueError(f"A length cannot be negative, and the shape {shape} was given")
    return shape


def check_axis(axis: SupportsIndex, rank: int) -> int:
    """Gives it counted from the front."""
    index = operator.index(axis)
    if not -rank <= index < rank:
        raise AxisError(index, rank)
    return index % rank


def check_axes(axes: ShapeLike | None, rank: int) -> tuple[int, ...]:
    """None stands for all."""
    if axes is None:
        return tuple(range(rank))
    checked = tuple([check_axis(axis, rank) for axis in as_integers(axes)])
    if len(set(checked)) < len(checked):
        raise ValueError(f"An axis is repeated in {axes}")
    return checked


@functools.lru_cache(maxsize=1024)
def broadcast_shapes(*shapes: Shape) -> Shape:
    """The shape that arrays of all these shapes broadcast to."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if length != 1 and result[axis] not in (1, length):
                raise ValueError(f"The shapes {' and '.join(map(str, shapes))} cannot be broadcast together")
            if length != 1:
                result[axis] = length
    return tuple(result)


def check_broadcast(shape: Shape, target: Shape) -> None:
    if len(shape) > len(target) or any(length not in (1, goal) for length, goal in zip(reversed(shape), reversed(target))):
        raise ValueError(f"The shape {shape} cannot be broadcast to {target}")


def resolve_shape(given: ShapeLike, size: int) -> Shape:
    """One length may be -1, which stands for what the others leave."""
    shape = as_integers(given)
    known = math.prod(length for length in shape if length != -1)
    resolved = shape
    if shape.count(-1) == 1 and known > 0:
        resolved = tuple([size // known if length == -1 else length for length in shape])
    if math.prod(resolved) != size or min(resolved, default=0) < 0:
        raise ValueError(f"An array of {size} elements cannot have the shape {shape}")
    return resolved


def replace_length(shape: Shape, axis: int, *lengths: int) -> Shape:
    return (*shape[:axis], *lengths, *shape[axis + 1:])


def describe_tensors(tensors: Iterable[Any], what: str) -> tuple[Type, ...]:
    """The types of a graph's tensors, whose lengths must all be numbers."""
    types = [(find_dtype(tensor.get_dtype()), tensor.dup_shape()) for tensor in tensors]
    if not all(length.isdigit() for _, shape in types for length in shape):
        raise ValueError(f"The data decides the length of a result of {what}")
    return tuple((dtype, tuple(map(int, shape))) for dtype, shape in types)


@functools.lru_cache(maxsize=1024)
def infer_types(op: Operator, types: tuple[Type, ...]) -> tuple[Type, ...]:
    """The types of an operator's results, by the rules that a graph's tensors follow."""
    graph = Gsched.Graph.new()
    with checking_arguments():
        args = [graph.add_input(f"x{index}", NAMES[dtype], shape) for index, (dtype, shape) in enumerate(types)]
        return describe_tensors(Plain.Graph.add_operator(graph, op.name, args, op.attributes, None, None).list_results(), op.name)
