# SPDX-License-Identifier: LGPL-2.1-or-later
"""NumPy's notation for a graph's tensors. Each expression adds standard operators to the tensor's graph."""

from __future__ import annotations

import contextlib
import numbers
import operator
from typing import Any, Callable

from gi.overrides._gsched_values import Dimension, dtype as _dtype, expressions

_FAR = 2**63 - 1


def operand(graph: Any, given: Any, dtype: str, undo: contextlib.ExitStack) -> Any:
    """A number or an array becomes a constant. Text is an expression, which follows the graph's parameters from run to run.

    `undo` gets the calls that take back what is added.
    """
    if given is None or isinstance(given, Formula):
        return given
    if isinstance(given, str):
        scalar = graph.add_temporary(None, dtype, [])
        undo.callback(graph.retract_tensor, scalar)
        undo.callback(graph.retract, graph.add_fill(scalar, given))
        return scalar
    if isinstance(given, numbers.Real):
        operation = graph.add_operator("Constant", value=given, dtype=dtype)
        undo.callback(graph.retract, operation)
        return operation.list_results()[0]
    constant = graph.add_array(None, given, dtype)
    undo.callback(graph.retract_tensor, constant)
    return constant


def _binary(op: str, reflected: bool = False) -> Callable[[Formula, Any], Any]:
    def method(self: Formula, other: Any) -> Any:
        return self.apply(op, other) if not reflected else self.graph.apply(op, [other, self])

    return method


def _reduction(op: str) -> Callable[..., Any]:
    def method(self: Formula, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Any:
        return self.apply(op, axes=() if axis is None else axis, keepdims=keepdims, noop_with_empty_axes=isinstance(axis, tuple)
                          and not axis)

    return method


def _spread(values: tuple[Any, ...]) -> Any:
    return values[0] if len(values) == 1 else values


def _selects_all(key: Any, rank: int) -> bool:
    items = key if isinstance(key, tuple) else (key,)
    n_colons = sum(isinstance(item, slice) and item == slice(None) for item in items)
    n_ellipses = sum(item is Ellipsis for item in items)
    return n_colons + n_ellipses == len(items) and n_colons <= rank and n_ellipses <= 1


class Formula:
    """The base of Tensor."""

    get_graph: Callable[[], Any]
    get_name: Callable[[], str]
    get_dtype: Callable[[], str]
    dup_shape: Callable[[], list[str]]

    # NumPy leaves `array + tensor` to the tensor, and indexing does not make it a sequence.
    __array_ufunc__ = None
    __iter__ = None

    __add__, __radd__ = _binary("Add"), _binary("Add", True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", True)
    __pow__, __rpow__ = _binary("Pow"), _binary("Pow", True)
    __matmul__, __rmatmul__ = _binary("MatMul"), _binary("MatMul", True)
    sum, mean, max = _reduction("ReduceSum"), _reduction("ReduceMean"), _reduction("ReduceMax")

    @property
    def graph(self) -> Any:
        graph = self.get_graph()
        if graph is None:
            raise ReferenceError("The tensor's graph no longer exists")
        return graph

    def apply(self, op: str, *others: Any, **attributes: Any) -> Any:
        """An operator whose first argument is this tensor."""
        return self.graph.apply(op, [self, *others], **attributes)

    def __neg__(self) -> Any:
        return self.apply("Neg")

    def __abs__(self) -> Any:
        return self.apply("Abs")

    def astype(self, dtype: Any) -> Any:
        return self.apply("Cast", to=_dtype(dtype))

    def clip(self, low: Any = None, high: Any = None) -> Any:
        return self.apply("Clip", low, high)

    def reshape(self, *shape: Dimension) -> Any:
        return self.apply("Reshape", shape=expressions(_spread(shape)), allowzero=1)

    def transpose(self, *axes: int) -> Any:
        return self.apply("Transpose", **({"perm": _spread(axes)} if axes else {}))

    def __getitem__(self, key: Any) -> Any:
        """Slices, integers and one ellipsis."""
        items, rank = list(key) if isinstance(key, tuple) else [key], len(self.dup_shape())
        if any(item is Ellipsis for item in items):
            place = items.index(Ellipsis)
            items[place:place + 1] = [slice(None)] * (rank - len(items) + 1)
        if len(items) > rank:
            raise IndexError(f"{len(items)} indices were given for {rank} dimensions")

        picked = [axis for axis, item in enumerate(items) if not isinstance(item, slice)]
        parts = [item if isinstance(item, slice) else slice(operator.index(item), item + 1 or None) for item in items]
        steps = [1 if part.step is None else part.step for part in parts]
        starts = [(0 if step > 0 else _FAR) if part.start is None else part.start for part, step in zip(parts, steps)]
        ends = [(_FAR if step > 0 else -_FAR) if part.stop is None else part.stop for part, step in zip(parts, steps)]
        operation = self.graph.add_operator("Slice", [self], starts=starts, ends=ends, steps=steps)
        result = operation.list_results()[0]
        try:
            return result.apply("Squeeze", axes=picked) if picked else result
        except BaseException:
            self.graph.retract(operation)
            raise

    def __setitem__(self, key: Any, given: Any) -> None:
        """`u[...] = formula` writes all of u, as if the formula were read first. The value is broadcast."""
        graph, shape = self.graph, self.dup_shape()
        if not _selects_all(key, len(shape)):
            raise IndexError("Only a whole tensor can be assigned to, as in u[...] = value. "
                             "For a part, use graph.add_view() or graph.add_rectangle_copy()")
        if given is None:
            raise TypeError("A tensor, an array, a number or an expression is needed, and None was given")
        if isinstance(given, (str, numbers.Real)):
            graph.add_fill(self, given)
            return

        with contextlib.ExitStack() as undo:
            source = operand(graph, given, self.get_dtype(), undo)
            if source.get_dtype() != self.get_dtype():
                raise TypeError(f"{self.get_name()!r} is {self.get_dtype()}, and {source.get_dtype()} was given: use astype()")
            # Identity takes more types than Expand does.
            if source.dup_shape() == shape:
                graph.add_operator("Identity", [source], results=[self.get_name()])
            else:
                graph.add_operator("Expand", [source], results=[self.get_name()], shape=shape)
            undo.pop_all()
