# SPDX-License-Identifier: LGPL-2.1-or-later
"""Nodes never change, and arrays do. A variable holds the node that an array and its views have now."""

from __future__ import annotations

import contextlib
import threading
import weakref
from typing import Any, Callable, Iterator

from gi.overrides._gsched_waits import call_locked
from numpy.typing import NDArray

from gsched._lazy import evaluation
from gsched._lazy.evaluation import tracing
from gsched._lazy.nodes import IDENTITY, Node, next_serial

_making_lock = threading.Lock()
_open_traces: set[Trace] = set()  # of all threads


def copy_node(node: Node) -> Node:
    return evaluation.record(IDENTITY, (node,), node.dtype, node.shape)


class Variable:
    """No two variables have one node, so a trace can tell which array a function has read."""

    __slots__ = ("node", "memory", "_lock", "__weakref__")

    def __init__(self, node: Node) -> None:
        self.memory: NDArray[Any] | None = None  # the host's, if the node's buffer wraps it
        self.hold(node)

    def hold(self, node: Node) -> None:
        if node.number is not None or node.owner() is not None:
            node = copy_node(node)
        if _open_traces:
            for trace in _open_traces.copy():
                trace.note_held(node)
        node.owner = weakref.ref(self)
        self.node = node

    @property
    def is_shared(self) -> bool:
        return self.node.op is None and self.node.depth >= evaluation.SHARED_BUFFER_DEPTH

    def assign(self, node: Node) -> None:
        """Results that were recorded before keep the old value."""
        if self.memory is not None and not self.memory.flags.writeable:
            raise ValueError("The array shares memory that is read-only: write to a copy()")
        if node.device is not self.node.device and self.node.device is not None:
            node = evaluation.record(IDENTITY, (node,), node.dtype, node.shape, self.node.device)

        if tracing.trace is not None:
            tracing.trace.note_write(self)
            self.hold(node)
        elif self.is_shared:
            self._write_through(node)
        else:
            self.hold(node)

    def update(self, change: Callable[[Node], Node]) -> None:
        """Assigns `change(node)`. Threads take turns, so each keeps what the others have written to other parts."""
        # Few variables are ever updated in part, so the others are spared the making of a lock.
        if not hasattr(self, "_lock"):
            call_locked(_making_lock, self._make_lock)
        call_locked(self._lock, self._update_locked, change)

    def _make_lock(self) -> None:
        if not hasattr(self, "_lock"):
            self._lock = threading.RLock()

    def _update_locked(self, change: Callable[[Node], Node]) -> None:
        self.assign(change(self.node))
        evaluation.submit_if_due(self.node)

    def _write_through(self, node: Node) -> None:
        # All that reads shared memory has been submitted, so this copy comes after it.
        evaluation.submit([node])
        evaluation.raise_failed_checks(node)
        copied = self.node.buffer.copy_from(node.buffer)
        if self.memory is not None:
            copied.wait()


class Trace:
    """One call of a function on arrays that have no values. It contains the nodes that the function has recorded."""

    def __init__(self) -> None:
        self._first_serial, self._thread = next_serial(), threading.get_ident()
        self._other_serials: set[int] = set()  # of the nodes that other threads have given to arrays meanwhile
        self.before: dict[Variable, Node] = {}  # the variables from outside that it has written
        self.written: dict[Variable, Node] = {}  # their last values, once the trace has ended

    def __contains__(self, node: Any) -> bool:
        return node.serial >= self._first_serial and node.serial not in self._other_serials

    def note_held(self, node: Node) -> None:
        if threading.get_ident() != self._thread:
            self._other_serials.add(node.serial)

    def note_write(self, variable: Variable) -> None:
        if variable.node not in self:
            self.before.setdefault(variable, variable.node)
        elif variable.is_shared:
            raise TypeError("A traced function can update shared memory only through an array that was made outside it")

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """At the end, the variables from outside have their old values again."""
        outer, tracing.trace = tracing.trace, self
        try:
            _open_traces.add(self)
            yield
        finally:
            _open_traces.discard(self)
            tracing.trace = outer
            for variable, node in self.before.items():
                self.written[variable] = variable.node
                variable.node = node
