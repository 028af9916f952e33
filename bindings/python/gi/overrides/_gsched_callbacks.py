# SPDX-License-Identifier: LGPL-2.1-or-later
"""Guards callbacks, and lets the collector free one that refers to its own graph or plan.

The collector cannot see that C holds a function only on behalf of a graph or a plan. So those Python objects hold a
graph's functions too, and C's hold is made weak for the length of a full collection. That is done only if no call can
come but through those objects: every reference to the callbacks' owner is one of theirs, and none has a run pending.
"""

from __future__ import annotations

import collections
import contextlib
import gc
import threading
import traceback
import weakref
from typing import Any, Callable, Iterator, Sequence

from gi.module import get_introspection_module
from gi.overrides._gsched_waits import call_locked
from gi.repository import GObject

Gsched = get_introspection_module("Gsched")

_OLDEST_GENERATION = 2


def guard(func: Callable[..., Any] | None, user_data: Sequence[Any]) -> Callable[..., bool]:
    """PyGObject would print a callback's exception, and lose its message."""
    if func is None or not callable(func):
        raise TypeError("A callback must be callable")
    callback = func

    def call(args: list[Any], *_: Any) -> bool:
        try:
            return callback(args, *user_data) is not False
        except BaseException as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            text = f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
            return bool(Gsched.fail_callback(text.encode(errors="replace").decode().replace("\0", "")))

    return call


class _Link:
    """What C holds and calls in the place of a function."""

    def __init__(self, function: Callable[..., bool]) -> None:
        self.strong: Callable[..., bool] | None = function
        self.weak = weakref.ref(function)

    def __call__(self, *args: Any) -> bool:
        function = self.weak()
        return function(*args) if function else bool(Gsched.fail_callback("The callback has been collected with its plan"))


class _Callbacks:
    """The functions that were given to one graph."""

    def __init__(self) -> None:
        self.owner = GObject.Object()
        self.functions: list[Callable[..., bool]] = []
        self.links: list[weakref.ref[_Link]] = []
        self.holders: list[weakref.ref[_Holder]] = []

    def set_strong(self, is_strong: bool) -> None:
        for reference in self.links:
            if (link := reference()) is not None:
                link.strong = link.weak() if is_strong else None

    def is_only_held_by_python(self) -> bool:
        holders = [holder for reference in self.holders if (holder := reference()) is not None]
        n_known = 1 + sum(holder.n_references[self] for holder in holders)
        return self.owner.__grefcount__ == n_known and not any(holder.is_running() for holder in holders)


class _Holder:
    """An attribute of a graph or a plan: the callbacks that it has, with the references that it has to their owners."""

    def __init__(self) -> None:
        self.own: _Callbacks | None = None
        self.n_references: dict[_Callbacks, int] = {}
        self.runs: collections.deque[Any] = collections.deque()
        self.lock = threading.RLock()  # for taking runs out

    def hold(self, callbacks: _Callbacks, n_references: int) -> None:
        if callbacks not in self.n_references:
            callbacks.holders.append(weakref.ref(self, callbacks.holders.remove))
        self.n_references[callbacks] = self.n_references.get(callbacks, 0) + n_references

    def is_running(self) -> bool:
        return any(run.get_state() == Gsched.EventState.PENDING for run in list(self.runs))


_all: list[weakref.ref[_Callbacks]] = []


def _around_collection(phase: str, info: dict[str, int]) -> None:
    if info["generation"] != _OLDEST_GENERATION:
        return
    for reference in _all[:]:
        if (callbacks := reference()) is None:
            continue
        # The links are made weak before the look, since another thread may submit meanwhile and make them strong.
        callbacks.set_strong(phase == "stop")
        if phase == "start" and not callbacks.is_only_held_by_python():
            callbacks.set_strong(True)


def _find_holder(target: Any) -> _Holder | None:
    return getattr(target, "_gsched_holder", None)


def _ensure_holder(target: Any) -> _Holder:
    holder = target._gsched_holder = _find_holder(target) or _Holder()
    return holder


def link(graph: Any, function: Callable[..., bool]) -> Callable[..., bool]:
    """Gives what to add to the graph as its callback."""
    holder = _ensure_holder(graph)
    if holder.own is None:
        holder.own = _Callbacks()
        graph.set_callback_owner(holder.own.owner)
        holder.hold(holder.own, 1)
        _all.append(weakref.ref(holder.own, _all.remove))
    if _around_collection not in gc.callbacks:
        gc.callbacks.append(_around_collection)

    made = _Link(function)
    holder.own.functions.append(function)
    holder.own.links.append(weakref.ref(made))
    return made


@contextlib.contextmanager
def sharing(graph: Any) -> Iterator[Callable[[Any], None]]:
    """For a block in which a plan or another graph gets the graph's callbacks. It gives a function to name that."""
    holder = _find_holder(graph)
    before = {callbacks: callbacks.owner.__grefcount__ for callbacks in (holder.n_references if holder else ())}

    def share_with(target: Any) -> None:
        for callbacks, count in before.items():
            _ensure_holder(target).hold(callbacks, callbacks.owner.__grefcount__ - count)
            callbacks.set_strong(True)

    yield share_with


def _drop_ended(runs: collections.deque[Any]) -> None:
    while runs and runs[0].get_state() != Gsched.EventState.PENDING:
        runs.popleft()


def note_run(plan: Any, run: Any) -> None:
    holder = _find_holder(plan)
    if holder is None:
        return
    # An event that ends with the run, which unlike the run keeps no outputs alive.
    holder.runs.append(Gsched.Event.new_all(run.get_context(), [run]))
    call_locked(holder.lock, _drop_ended, holder.runs)
    for callbacks in holder.n_references:
        callbacks.set_strong(True)
