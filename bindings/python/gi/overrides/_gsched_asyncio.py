# SPDX-License-Identifier: LGPL-2.1-or-later
"""Awaits events under asyncio. A loop polls one descriptor for all of its events, and one for each context."""

import asyncio
import contextlib
import itertools
from typing import Any, Iterator

from gi.module import get_introspection_module

Gsched = get_introspection_module("Gsched")

# How soon a loop that may not run a context's callbacks asks again: their thread may have ended by then.
_RETRY_SECONDS = 0.05


class _Reader:
    """Reads a descriptor from the running loop. All that need it at one time share one."""

    def __init__(self, fd: int) -> None:
        self.loop, self.fd, self.n_users = asyncio.get_running_loop(), fd, 0
        self.start()

    def start(self) -> None:
        self.loop.add_reader(self.fd, self.read)

    def stop(self) -> None:
        self.loop.remove_reader(self.fd)

    def read(self) -> None:
        raise NotImplementedError


class _Server(_Reader):
    """Runs a context's signals and callbacks."""

    def __init__(self, context: Any) -> None:
        self.context = context
        super().__init__(context.get_fd())

    def read(self) -> None:
        if not self.context.dispatch():
            self.stop()
            self.loop.call_later(_RETRY_SECONDS, self._retry)

    def _retry(self) -> None:
        if self.n_users > 0:
            self.start()


class _Ends(_Reader):
    """Ends a future for each event that ends."""

    def __init__(self) -> None:
        self.watcher, self.ids = Gsched.EventWatcher.new(), itertools.count()
        self.futures: dict[int, asyncio.Future[None]] = {}
        super().__init__(self.watcher.get_fd())

    def read(self) -> None:
        for number in self.watcher.take_ended():
            future = self.futures.get(number)
            if future is not None and not future.done():
                future.set_result(None)

    async def wait(self, event: Any) -> None:
        number = next(self.ids)
        self.watcher.add(event, number)
        self.futures[number] = self.loop.create_future()
        try:
            await self.futures[number]
        finally:
            del self.futures[number]


_readers: dict[tuple[Any, ...], _Reader] = {}


@contextlib.contextmanager
def _shared(kind: type[Any], *args: Any) -> Iterator[Any]:
    key = (asyncio.get_running_loop(), kind, *args)
    if key not in _readers:
        _readers[key] = kind(*args)
    reader = _readers[key]
    reader.n_users += 1
    try:
        yield reader
    finally:
        reader.n_users -= 1
        if reader.n_users == 0:
            _readers.pop(key).stop()


async def serve(context: Any) -> None:
    with _shared(_Server, context):
        await asyncio.Event().wait()


async def until_ended(event: Any) -> None:
    with _shared(_Server, event.get_context()), _shared(_Ends) as ends:
        await ends.wait(event)
