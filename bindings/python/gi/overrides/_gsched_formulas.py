# SPDX-License-Identifier: LGPL-2.1-or-later
"""NumPy's notation for a graph's tensors. Each expression adds standard operators to the tensor's graph."""

from __future__ import annotations

import contextlib
import numbers
import operator
from typing import Any, Callable, Sequence

from gi.overrides._gsched_comparisons import Answer, Incomparable
from gi.overrides._gsched_indexing import expand_items, list_items, spread
from gi.overrides._gsched_values import Dimension, dtype as _dtype, expressions
from gi.repository import GLib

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


def _ordering(op: str) -> Callable[[Formula, Any], Any]:
    def method(self: Formula, other: Any) -> Any:
        result = self.apply(op, other)
        result._truth = _NoTruth()
        return result

    return method


class _NoTruth:
    def __bool__(self) -> bool:
        raise TypeError("A tensor has no value until its graph runs. Use graph.if_() or np.where() with it")


def _add(graph: Any, undo: contextlib.ExitStack, op: str, args: Sequence[Any], **attributes: Any) -> Any:
    """Gives the operator's result, and has `undo` take it back."""
    operation = graph.add_operator(op, args, **attributes)
    undo.callback(graph.retract, operation)
    return operation.list_results()[0]


def _equality(is_negated: bool) -> Callable[[Formula, Any], Any]:
    def method(self: Formula, other: Any) -> Any:
        if not (isinstance(other, (Formula, numbers.Real, list, tuple)) or hasattr(other, "__array__")):
            return NotImplemented
        truth = (self is other) != is_negated
        try:
            with contextlib.ExitStack() as undo:
                result = _add(self.graph, undo, "Equal", [self, operand(self.graph, other, self.get_dtype(), undo)])
                if is_negated:
                    result = _add(self.graph, undo, "Not", [result])
                result._truth = Answer(truth, undo.pop_all())
        except (GLib.Error, ReferenceError, TypeError, ValueError) as cause:
            return Incomparable(truth, cause)
        return result

    return method


def _logic(on_bool: str, on_bits: str) -> Callable[[Formula, Any], Any]:
    def method(self: Formula, other: Any) -> Any:
        return self.apply(on_bool if self.get_dtype() == "bool" else on_bits, other)

    return method


def _dot(a: Any, b: Any) -> Any:
    ranks = [len(each.dup_shape()) if isinstance(each, Formula) else getattr(each, "ndim", 1) for each in (a, b)]
    if not all(rank in (1, 2) for rank in ranks) or any(isinstance(each, numbers.Real) for each in (a, b)):
        raise TypeError("np.dot() takes tensors of one or two dimensions. Use @ or * for others")
    return a @ b


def _where(condition: Any, a: Any, b: Any) -> Any:
    tensors = [each for each in (a, b, condition) if isinstance(each, Formula)]
    graph = tensors[0].graph
    dtype = tensors[0].get_dtype() if tensors[0] is a or tensors[0] is b else "f32"
    with contextlib.ExitStack() as undo:
        args = [operand(graph, condition, "bool", undo), operand(graph, a, dtype, undo), operand(graph, b, dtype, undo)]
        result = _add(graph, undo, "Where", args)
        undo.pop_all()
    return result


def _reduction(op: str) -> Callable[..., Any]:
    def method(self: Formula, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Any:
        return self.apply(op, axes=() if axis is None else axis, keepdims=keepdims, noop_with_empty_axes=isinstance(axis, tuple)
                          and not axis)

    return method


def _slice(tensor: Formula, parts: Sequence[slice], undo: contextlib.ExitStack) -> Any:
    steps = [1 if part.step is None else part.step for part in parts]
    starts = [(0 if step > 0 else _FAR) if part.start is None else part.start for part, step in zip(parts, steps)]
    ends = [(_FAR if step > 0 else -_FAR) if part.stop is None else part.stop for part, step in zip(parts, steps)]
    return _add(tensor.graph, undo, "Slice", [tensor], starts=starts, ends=ends, steps=steps)


def _may_start_before_front(part: slice) -> bool:
    """Going backwards from there, NumPy finds nothing, and ONNX's Slice finds the first element."""
    return isinstance(part.start, numbers.Integral) and int(part.start) < -1 and (part.step or 1) < 0


def _mirror(part: slice) -> slice:
    """The same elements of the reversed axis."""
    return slice(-1 - part.start, None if part.stop is None else -1 - operator.index(part.stop), -part.step)


def _selects_all(key: Any, rank: int) -> bool:
    items = list_items(key)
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
    _truth: Any = True

    __add__, __radd__ = _binary("Add"), _binary("Add", True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", True)
    __pow__, __rpow__ = _binary("Pow"), _binary("Pow", True)
    __matmul__, __rmatmul__ = _binary("MatMul"), _binary("MatMul", True)
    __lt__, __le__ = _ordering("Less"), _ordering("LessOrEqual")
    __gt__, __ge__ = _ordering("Greater"), _ordering("GreaterOrEqual")
    __eq__: Any = _equality(False)
    __ne__: Any = _equality(True)
    __and__ = __rand__ = _logic("And", "BitwiseAnd")
    __or__ = __ror__ = _logic("Or", "BitwiseOr")
    __xor__ = __rxor__ = _logic("Xor", "BitwiseXor")
    sum, mean = _reduction("ReduceSum"), _reduction("ReduceMean")
    max, min = _reduction("ReduceMax"), _reduction("ReduceMin")

    def __bool__(self) -> bool:
        return bool(self._truth)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        """NumPy raises TypeError for the functions that this lacks. Otherwise it would take a tensor for one element."""
        name = function.__name__
        if name == "dot":
            return _dot(*args, **keywords)
        if name == "where":
            return _where(*args, **keywords)
        if name in ("sum", "mean", "max", "amax", "min", "amin", "clip") and args[0] is self:
            return getattr(self, name.removeprefix("a"))(*args[1:], **keywords)
        return NotImplemented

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

    def __invert__(self) -> Any:
        return self.apply("Not" if self.get_dtype() == "bool" else "BitwiseNot")

    def __abs__(self) -> Any:
        return self.apply("Abs")

    def astype(self, dtype: Any) -> Any:
        return self.apply("Cast", to=_dtype(dtype))

    def clip(self, low: Any = None, high: Any = None) -> Any:
        return self.apply("Clip", low, high)

    def reshape(self, *shape: Dimension) -> Any:
        return self.apply("Reshape", shape=expressions(spread(shape)), allowzero=1)

    def transpose(self, *axes: int) -> Any:
        return self.apply("Transpose", **({"perm": spread(axes)} if axes else {}))

    def __getitem__(self, key: Any) -> Any:
        """Slices, integers, None and one ellipsis."""
        if any(isinstance(item, bool) for item in list_items(key)):
            raise IndexError("A tensor takes slices, integers, None and an ellipsis, and a bool was given")
        expanded = expand_items(list_items(key), len(self.dup_shape()))
        kept = [item for item in expanded if item is None or isinstance(item, slice)]
        added = [axis for axis, item in enumerate(kept) if item is None]
        items = [item for item in expanded if item is not None]

        picked = [axis for axis, item in enumerate(items) if not isinstance(item, slice)]
        parts = [item if isinstance(item, slice) else slice(operator.index(item), item + 1 or None) for item in items]
        with contextlib.ExitStack() as undo:
            result = self
            if any(map(_may_start_before_front, parts)):
                result = _slice(result, [slice(None, None, -1 if _may_start_before_front(part) else 1) for part in parts], undo)
                parts = [_mirror(part) if _may_start_before_front(part) else part for part in parts]
            result = _slice(result, parts, undo)
            if picked:
                result = _add(self.graph, undo, "Squeeze", [result], axes=picked)
            if added:
                result = _add(self.graph, undo, "Unsqueeze", [result], axes=added)
            undo.pop_all()
        return result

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
