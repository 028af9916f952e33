# SPDX-License-Identifier: LGPL-2.1-or-later
"""A jitted function runs its Python once for each set of shapes and types. A later call records one operation."""

from __future__ import annotations

import collections
import functools
import threading
from typing import Any, Callable, Generic, Hashable, ParamSpec, Sequence, TypeVar, overload

from gi.overrides._gsched_waits import call_locked

import gsched as gs
from gsched._export import export_graph
from gsched._lazy.evaluation import record_list, tracing
from gsched._lazy.nodes import Node
from gsched._operands import as_array
from gsched._traced import Traced
from gsched._traced_numbers import can_be_traced
from gsched._tracing import is_array
from gsched._trees import flatten

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# For each function. A trace holds no memory but that of the arrays that the function has read from outside.
MAX_TRACES = 64


class Jitted(Generic[Arguments, Result]):
    """What `jit()` gives."""

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._fixed: frozenset[int] = frozenset()  # the places of the numbers whose values it has looked at
        self._traces: collections.OrderedDict[Hashable, Traced] = collections.OrderedDict()
        self._lock = threading.RLock()

    @overload
    def __get__(self, instance: None, owner: Any = None) -> Jitted[Arguments, Result]: ...

    @overload
    def __get__(self, instance: object, owner: Any = None) -> _Method[Result]: ...

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """As a method it takes `self` as any other object, by its hash."""
        return self if instance is None else _Method(self, instance)

    def __reduce__(self) -> Any:
        return jit, (self._function,)

    def _describe(self, leaves: Sequence[Any]) -> tuple[Hashable, ...]:
        """What calls must have in common to share a trace."""
        key: list[Hashable] = []
        for place, x in enumerate(leaves):
            if type(x) is gs.Array:
                node = x._variable.node
                shape = x._steps[-1].shape if x._steps else node.shape
                key.append((node.dtype, shape, node.device, x._is_scalar))
            elif not can_be_traced(x):
                key.append((type(x), x))
            else:
                # As texts 0.0 and -0.0 differ, and NaN equals itself.
                key.append(repr(x) if place in self._fixed else type(x))
        return tuple(key)

    def _find_trace_locked(self, leaves: list[Any], structure: Any) -> Traced:
        key = (structure, self._describe(leaves))
        try:
            traced = self._traces.pop(key, None)
        except TypeError as error:
            raise TypeError(f"An argument that is no array or number must have a hash: {error}") from None
        if traced is None or (traced.outside and traced.is_stale()):
            traced = Traced(self._function, leaves, structure)
            self._fixed |= traced.fixed
            # The values that it has looked at are part of the key from now on.
            key = (structure, self._describe(leaves))

        # The trace that was used last comes last.
        self._traces[key] = traced
        if len(self._traces) > MAX_TRACES:
            self._traces.popitem(last=False)
        return traced

    def __call__(self, *args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if tracing.trace is not None:
            return self._function(*args, **keywords)

        given, structure = flatten((args, keywords))
        leaves = [x if type(x) is gs.Array or not is_array(x) else as_array(x) for x in given]
        traced = call_locked(self._lock, self._find_trace_locked, leaves, structure)
        arrays = [x for x in leaves if type(x) is gs.Array]
        if traced.updates_arrays:
            traced.check_updates(leaves, given)
            # A trace takes its arrays as distinct, so it would miss that an update of one shows in another.
            if traced.has_aliases(arrays):
                return self._function(*args, **keywords)

        inputs: list[Node] = [*[x._node for x in arrays], *traced.list_other_inputs(leaves)]
        results = record_list(traced.call, inputs, traced.types, len(traced.call.program.instructions), traced.updates_arrays)
        return traced.finish(results, leaves)

    def graph(self, *args: Arguments.args, **keywords: Arguments.kwargs) -> Any:
        """Gives the function as a `Gsched.Graph`, for arguments of these shapes and types.

        Its arrays become inputs and its numbers parameters, with their names in the function. The output is "result". Several are
        "result_0" and so on, or have their keys in a dictionary.
        """
        return export_graph(self._function, args, keywords)


class _Method(Generic[Result]):
    def __init__(self, jitted: Jitted[..., Result], instance: Any) -> None:
        self._jitted, self._instance = jitted, instance

    def __call__(self, *args: Any, **keywords: Any) -> Result:
        return self._jitted(self._instance, *args, **keywords)

    def graph(self, *args: Any, **keywords: Any) -> Any:
        return self._jitted.graph(self._instance, *args, **keywords)


def jit(function: Callable[Arguments, Result]) -> Jitted[Arguments, Result]:
    """Traces the function once for each set of its arrays' shapes and types, and later replays what it did.

    Arguments and results may be nested in tuples, lists and dictionaries. An int or a float may change from call to call. Any other
    argument, and a number that decides a shape or a branch, gets a trace for each value. Python's side effects happen only while
    it is traced.
    """
    return Jitted(function)
