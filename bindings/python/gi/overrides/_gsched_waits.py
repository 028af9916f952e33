# SPDX-License-Identifier: LGPL-2.1-or-later
"""Makes gsched's waits end on a signal such as Ctrl-C, and work under asyncio."""

import contextlib
import os
import signal
import threading
from typing import Any, Awaitable, Callable, Iterator, TypeVar

from gi.repository import Gio, GLib, GObject

T = TypeVar("T")

_USUAL_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)


class _Alarm:
    """Cancels the main thread's waits when a signal comes.

    Python runs a signal's handler only between bytecodes, so not within a call of C. It does write the signal's
    number to a descriptor at once, and a thread reads it here.
    """

    def __init__(self) -> None:
        self.reader, self.writer = os.pipe()
        os.set_blocking(self.writer, False)
        self.process = os.getpid()
        self.cancellables: list[Any] = []
        self.previous = -1
        threading.Thread(target=self._listen, name="gsched-signals", daemon=True).start()

    def _listen(self) -> None:
        while numbers := os.read(self.reader, 64):
            if self.previous >= 0:
                with contextlib.suppress(OSError):
                    os.write(self.previous, numbers)
            for cancellable in self.cancellables[:]:
                cancellable.cancel()

    @contextlib.contextmanager
    def armed(self, cancellable: Any) -> Iterator[None]:
        self.cancellables.append(cancellable)
        previous = signal.set_wakeup_fd(self.writer, warn_on_full_buffer=False)
        if previous != self.writer:
            self.previous = previous
        try:
            yield
        finally:
            signal.set_wakeup_fd(previous)
            self.cancellables.remove(cancellable)


_alarm: _Alarm | None = None


@contextlib.contextmanager
def _handlers_put_off(cancellable: Any) -> Iterator[None]:
    """Runs the usual signals' handlers at the end, or at a second signal.

    Within a call they would run in some callback or in the making of its error, where PyGObject drops their exceptions.
    """
    handlers: dict[int, Any] = {number: signal.getsignal(number) for number in _USUAL_SIGNALS}
    handlers = {number: handler for number, handler in handlers.items() if callable(handler)}
    noted: list[int] = []

    def note(number: int, frame: Any) -> None:
        if number in noted:
            handlers[number](number, frame)
        noted.append(number)
        cancellable.cancel()

    for number in handlers:
        signal.signal(number, note)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            if signal.getsignal(number) is note:
                signal.signal(number, handler)
        for number in dict.fromkeys(noted):
            handlers[number](number, None)


@contextlib.contextmanager
def _chained(given: Any) -> Iterator[Any]:
    """A new cancellable, which the given one cancels too."""
    own = Gio.Cancellable()
    if given is None:
        yield own
        return
    handler = GObject.Object.connect(given, "cancelled", lambda _: own.cancel())
    try:
        if given.is_cancelled():
            own.cancel()
        yield own
    finally:
        GObject.Object.disconnect(given, handler)


def interruptibly(wait: Callable[[Any], T], cancellable: Any) -> T:
    """Calls wait(cancellable), and again after each signal whose handler does not raise."""
    global _alarm

    if cancellable is not None and not isinstance(cancellable, Gio.Cancellable):
        raise TypeError(f"A Gio.Cancellable is needed, and {type(cancellable).__name__} was given")
    if threading.current_thread() is not threading.main_thread():
        return wait(cancellable)
    if _alarm is None or _alarm.process != os.getpid():
        _alarm = _Alarm()

    while True:
        with _chained(cancellable) as own, _handlers_put_off(own), _alarm.armed(own):
            try:
                return wait(own)
            except GLib.Error as error:
                was_cancelled = error.matches(Gio.io_error_quark(), Gio.IOErrorEnum.CANCELLED) and own.is_cancelled()
                if not was_cancelled or (cancellable is not None and cancellable.is_cancelled()):
                    raise


@contextlib.contextmanager
def _reading(fd: int, on_readable: Callable[[], bool]) -> Iterator[None]:
    """Calls on_readable for as long as it returns True. A loop has one reader for each descriptor, so this takes a duplicate."""
    import asyncio

    loop, own = asyncio.get_running_loop(), os.dup(fd)
    loop.add_reader(own, lambda: on_readable() or loop.remove_reader(own))
    try:
        yield
    finally:
        loop.remove_reader(own)
        os.close(own)


_served: dict[tuple[int, Any], tuple[int, contextlib.ExitStack]] = {}


async def serving(context: Any, work: Awaitable[T]) -> T:
    """Runs the context's signals and callbacks from asyncio's loop, while the work is awaited."""
    key = (threading.get_ident(), context)
    count, reader = _served.get(key, (0, contextlib.ExitStack()))
    if count == 0:
        reader.enter_context(_reading(context.get_fd(), context.dispatch))
    _served[key] = (count + 1, reader)
    try:
        return await work
    finally:
        count, reader = _served.pop(key)
        if count > 1:
            _served[key] = (count - 1, reader)
        else:
            reader.close()


async def until_ended(event: Any) -> None:
    import asyncio

    ended = asyncio.Event()

    def note_end() -> bool:
        ended.set()
        return False

    with _reading(event.get_fd(), note_end):
        await serving(event.get_context(), ended.wait())
