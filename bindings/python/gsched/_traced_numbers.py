# SPDX-License-Identifier: LGPL-2.1-or-later
"""The numbers among a jitted function's arguments, which may change from call to call without a new trace."""

from __future__ import annotations

import math
import operator
from typing import Any, Callable, Sequence

import numpy as np

import gsched as gs

# Each call works out the arithmetic on its numbers again, and a loop can double its terms in each round. So a longer one
# takes the numbers' values instead.
MAX_TERMS = 100


def can_be_traced(x: Any) -> bool:
    return type(x) is float or type(x) is int


def _is_array(x: Any) -> bool:
    return type(x) is gs.Array


class TracedNumber:
    """An int or a float among the arguments of a jitted function, or arithmetic on such.

    As an operand of an array it follows each call's arguments. Any other use takes its value, and the trace then serves only
    calls with the same one.
    """

    def __init__(self, compute: Callable[[Sequence[Any]], Any], arguments: Sequence[Any], sources: frozenset[int],
                 fixed: set[int], n_terms: int = 1) -> None:
        """`compute` takes a call's arguments, and reads those at `sources`. `fixed` collects the ones whose value was taken."""
        self.compute, self.arguments, self.sources, self.fixed = compute, arguments, sources, fixed
        self.n_terms = n_terms
        self.example = compute(arguments)  # its value in the call that is traced

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So `isinstance(rate, float)` takes the branch that it takes without jit."""
        return type(self.example)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if any(map(_is_array, inputs)):
            return NotImplemented
        return getattr(ufunc, method)(*[x.take_value() if type(x) is TracedNumber else x for x in inputs], **keywords)

    def take_value(self) -> Any:
        self.fixed.update(self.sources)
        return self.example

    def _combine(self, function: Callable[[Any, Any], Any], other: Any) -> Any:
        if _is_array(other):
            return NotImplemented
        is_traced = type(other) is TracedNumber
        n_terms = self.n_terms + (other.n_terms if is_traced else 1)
        if type(other) not in (bool, int, float, TracedNumber) or n_terms > MAX_TERMS:
            return function(self.take_value(), other)

        def compute(arguments: Sequence[Any]) -> Any:
            return function(self.compute(arguments), other.compute(arguments) if is_traced else other)

        sources = self.sources | other.sources if is_traced else self.sources
        return TracedNumber(compute, self.arguments, sources, self.fixed, n_terms)

    def __neg__(self) -> Any:
        return self._combine(operator.mul, -1)

    def __copy__(self) -> TracedNumber:
        return self

    def __deepcopy__(self, memo: Any) -> TracedNumber:
        """A real copy would have a `fixed` of its own, and the trace would never learn that its value was taken."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self.example), (self.take_value(),)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.take_value(), name)


def _forward_operators() -> None:
    """Gives TracedNumber a number's special methods. `+ - * /` stay traced, and the others take its value."""

    def lazy(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
        return lambda self, other: self._combine(function, other)

    def reflect(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        return lambda self, other: function(other, self)

    def on_value(function: Callable[..., Any]) -> Callable[..., Any]:
        def method(self: TracedNumber, *others: Any) -> Any:
            if others and _is_array(others[0]):
                return NotImplemented
            return function(self.take_value(), *others)

        return method

    # The type of these results does not depend on the operands' values, and a graph's expressions have them too.
    for name in ("add", "sub", "mul", "truediv"):
        setattr(TracedNumber, f"__{name}__", lazy(getattr(operator, name)))
        setattr(TracedNumber, f"__r{name}__", lazy(reflect(getattr(operator, name))))
    for name in ("floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"):
        setattr(TracedNumber, f"__{name}__", on_value(getattr(operator, f"__{name}__")))
        setattr(TracedNumber, f"__r{name}__", on_value(reflect(getattr(operator, f"__{name}__"))))
    for name in ("eq", "ne", "lt", "le", "gt", "ge", "abs", "pos", "invert", "index"):
        setattr(TracedNumber, f"__{name}__", on_value(getattr(operator, f"__{name}__")))
    conversions: list[Any] = [bool, int, float, str, repr, hash, format, round, divmod, math.floor, math.ceil, math.trunc]
    for function in conversions:
        setattr(TracedNumber, f"__{function.__name__}__", on_value(function))
    setattr(TracedNumber, "__rdivmod__", on_value(reflect(divmod)))
    setattr(TracedNumber, "__array__", on_value(np.asarray))


_forward_operators()
