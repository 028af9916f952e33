# SPDX-License-Identifier: LGPL-2.1-or-later
"""Events and runs, with timeouts in seconds and `await`."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, Callable, Generator

from gi.module import get_introspection_module
from gi.overrides._gsched_common import override
from gi.overrides._gsched_waits import interruptibly, without_losing_signals
from gi.repository import Gio, GLib

if TYPE_CHECKING:
    from gi.repository import Gsched
else:
    Gsched = get_introspection_module("Gsched")

_listened_to: set[Event] = set()


@override
class Event(Gsched.Event):
    """`await event` waits under asyncio, and raises the event's error."""

    def __repr__(self) -> str:
        error = self.get_error()
        return f"<Gsched.{type(self).__name__} {self.get_state().value_nick}{'' if error is None else ': ' + error.message}>"

    def connect(self, signal: str, handler: Callable[..., Any], *user_data: Any) -> int:
        # The collector cannot see that the event is still to call its handlers, and would clear them if they are in a cycle.
        if self not in _listened_to and self.get_state() == Gsched.EventState.PENDING:
            _listened_to.add(self)
            super().connect_after("completed", _listened_to.discard)
        return super().connect(signal, handler, *user_data)

    def wait(self, cancellable: Gio.Cancellable | None = None, *, timeout: float | None = None) -> bool:
        """The timeout is in seconds."""
        return self.wait_timeout(-1 if timeout is None else max(0, round(timeout * 1e6)), cancellable)

    def wait_timeout(self, timeout_us: int, cancellable: Gio.Cancellable | None = None) -> bool:
        start = time.monotonic_ns()

        def wait(own: Gio.Cancellable | None) -> bool:
            left = max(0, timeout_us - (time.monotonic_ns() - start) // 1000)
            return Gsched.Event.wait_timeout(self, left if timeout_us >= 0 else -1, own)

        return interruptibly(wait, cancellable)

    def export_sync_file(self, cancellable: Gio.Cancellable | None = None) -> int:
        return interruptibly(super().export_sync_file, cancellable)

    def __await__(self) -> Generator[Any, None, Any]:
        from gi.overrides._gsched_asyncio import until_ended

        if self.get_state() == Gsched.EventState.PENDING:
            yield from until_ended(self).__await__()
        without_losing_signals(lambda: Gsched.Event.wait(self, None))
        return self


@override
class Run(Gsched.Run, Event):
    """Cancelling the task that awaits a run cancels the run."""

    def get_output(self, name: str) -> Any:
        """For an output that waits for a length from the data, this waits for the run."""
        try:
            return super().get_output(name)
        except GLib.Error as error:
            if not error.matches(Gsched.error_quark(), Gsched.Error.INVALID):
                raise
        self.wait()
        return super().get_output(name)

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio

        try:
            return (yield from Event.__await__(self))
        except asyncio.CancelledError:
            self.cancel()
            raise
