# SPDX-License-Identifier: LGPL-2.1-or-later
"""Makes gsched's waits end on a signal such as Ctrl-C, and its locks survive one."""

import _signal  # type: ignore[import]  # `signal` makes an enum of each result, which would cost more than a short wait
import contextlib
import os
import signal
import threading
from typing import Any, Callable, TypeVar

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
        self.spare: Any = None
        self.previous = -1
        threading.Thread(target=self._listen, name="gsched-signals", daemon=True).start()

    def _listen(self) -> None:
        while numbers := os.read(self.reader, 64):
            if self.previous >= 0:
                with contextlib.suppress(OSError):
                    os.write(self.previous, numbers)
            for cancellable in self.cancellables[:]:
                cancellable.cancel()

    def take_cancellable(self) -> Any:
        """Making one costs as much as a short wait, so the last is used again."""
        spare, self.spare = self.spare, None
        return Gio.Cancellable() if spare is None or spare.is_cancelled() else spare

    def call_armed(self, wait: Callable[[Any], T], cancellable: Any) -> T:
        self.cancellables.append(cancellable)
        previous = _signal.set_wakeup_fd(self.writer, warn_on_full_buffer=False)
        if previous != self.writer:
            self.previous = previous
        try:
            return wait(cancellable)
        finally:
            _signal.set_wakeup_fd(previous)
            self.cancellables.pop()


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
        self.is_active = False

    def __call__(self, number: int, frame: Any) -> None:
        # One signal's exception can end the swapping of another's handler half way, which leaves this in its place.
        if not self.is_active:
            self.handlers[number](number, frame)
            return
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
        try:
            for number in self.handlers:
                _signal.signal(number, self)
            self.is_active = True
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: Any) -> None:
        try:
            for number, handler in self.handlers.items():
                if _signal.getsignal(number) is self:
                    _signal.signal(number, handler)
        finally:
            self.is_active = False
            if self.frames:
                self._run_handlers()

    def _run_handlers(self) -> None:
        if self.raised is not None:
            raise self.raised
        # Each runs, even if an earlier one raises.
        with contextlib.ExitStack() as stack:
            for number, frame in reversed(self.frames.items()):
                stack.callback(self.handlers[number], number, frame)


def _chain(given: Any, own: Any) -> int:
    """Makes the given cancellable cancel the other too. Gives the handler."""
    handler = GObject.Object.connect(given, "cancelled", lambda _: own.cancel())
    if given.is_cancelled():
        own.cancel()
    return handler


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
        own = _alarm.take_cancellable()
        with _HandlersPutOff(own.cancel):
            handler = None if cancellable is None else _chain(cancellable, own)
            try:
                return _alarm.call_armed(wait, own)
            except GLib.Error as error:
                was_cancelled = error.matches(Gio.io_error_quark(), Gio.IOErrorEnum.CANCELLED) and own.is_cancelled()
                if not was_cancelled or (cancellable is not None and cancellable.is_cancelled()):
                    raise
            finally:
                if handler is None:
                    _alarm.spare = own
                else:
                    GObject.Object.disconnect(cancellable, handler)


def without_losing_signals(call: Callable[[], T]) -> T:
    """For a call that does not block, but runs callbacks."""
    if threading.current_thread() is not threading.main_thread():
        return call()
    with _HandlersPutOff(lambda: None):
        return call()


def call_locked(lock: Any, function: Callable[..., T], *args: Any) -> T:
    """Stands for `with lock:`, which in Python 3.14 keeps the lock for ever if Ctrl-C comes just as it is taken."""
    taken: list[bool] = []
    try:
        # Python handles no signal within extend(), so none comes between taking the lock and noting that.
        taken.extend(map(lock.acquire, [True]))
        return function(*args)
    finally:
        if taken:
            lock.release()
