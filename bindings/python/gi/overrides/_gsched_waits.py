# SPDX-License-Identifier: LGPL-2.1-or-later
"""Makes gsched's waits end on a signal such as Ctrl-C."""

import _signal  # type: ignore[import]  # `signal` makes an enum of each result, which would cost more than a short wait
import contextlib
import os
import signal
import threading
from typing import Any, Callable, Iterator, TypeVar

from gi.repository import Gio, GLib, GObject

T = TypeVar("T")

_SIGNALS = [int(number) for number in signal.valid_signals()]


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


class _HandlersPutOff:
    """Runs the signals' handlers at the end of a block, or at a second signal.

    Within a call they would run in some callback or in the making of its error, where PyGObject drops their exceptions.
    """

    def __init__(self, on_signal: Callable[[], None]) -> None:
        self.on_signal = on_signal
        self.handlers = {number: handler for number in _SIGNALS if callable(handler := _signal.getsignal(number))}
        self.frames: dict[int, Any] = {}
        self.raised: BaseException | None = None

    def __call__(self, number: int, frame: Any) -> None:
        self.on_signal()
        if number not in self.frames:
            self.frames[number] = frame
            return
        # This ends a callback that is stuck. Its exception goes no further, so it is raised again at the end.
        try:
            self.handlers[number](number, frame)
        except BaseException as error:
            self.raised = error
            raise

    def __enter__(self) -> None:
        for number in self.handlers:
            _signal.signal(number, self)

    def __exit__(self, *_: Any) -> None:
        try:
            for number, handler in self.handlers.items():
                if _signal.getsignal(number) is self:
                    _signal.signal(number, handler)
        finally:
            if self.frames:
                self._run_handlers()

    def _run_handlers(self) -> None:
        if self.raised is not None:
            raise self.raised
        # Each runs, even if an earlier one raises.
        with contextlib.ExitStack() as stack:
            for number, frame in reversed(self.frames.items()):
                stack.callback(self.handlers[number], number, frame)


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
        with _chained(cancellable) as own, _HandlersPutOff(own.cancel), _alarm.armed(own):
            try:
                return wait(own)
            except GLib.Error as error:
                was_cancelled = error.matches(Gio.io_error_quark(), Gio.IOErrorEnum.CANCELLED) and own.is_cancelled()
                if not was_cancelled or (cancellable is not None and cancellable.is_cancelled()):
                    raise


def without_losing_signals(call: Callable[[], T]) -> T:
    """For a call that does not block, but runs callbacks."""
    if threading.current_thread() is not threading.main_thread():
        return call()
    with _HandlersPutOff(lambda: None):
        return call()
