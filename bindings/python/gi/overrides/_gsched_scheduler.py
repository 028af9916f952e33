# SPDX-License-Identifier: LGPL-2.1-or-later
"""Eager work: schedulers and their launches."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Mapping as Dict, Sequence

from gi.module import get_introspection_module
from gi.overrides._gsched_arguments import Arguments, configure, flatten, needs_names, sampler as _sampler
from gi.overrides._gsched_callbacks import guard
from gi.overrides._gsched_common import bytes_for, override, taking_value
from gi.overrides._gsched_values import Shape, attribute_texts, counts, value as _value
from gi.overrides._gsched_waits import interruptibly
from gi.repository import Gio, GLib

if TYPE_CHECKING:
    from gi.overrides._gsched_buffers import Buffer
    from gi.overrides._gsched_events import Event
    from gi.overrides._gsched_graphs import Kernel
    from gi.repository import Gsched
    from numpy.typing import ArrayLike
else:
    Gsched = get_introspection_module("Gsched")


@override
class Launch(Gsched.Launch):
    set_param = taking_value(Gsched.Launch.set_param)
    set_constant = taking_value(Gsched.Launch.set_constant)
    _n_args = 0
    _has_own_names = False
    _implied_names: list[str] | None = None  # those that Scheduler.launch() last set, for arguments that needed names

    @staticmethod
    def new(kernel: Kernel, size: Shape = None, constants: Dict[str, Any] | None = None, *,
            samplers: Dict[str, Any] | None = None, size_from: Buffer | None = None, **params: Any) -> Launch:
        """Other keywords are the kernel's parameters. One whose name is taken here goes in a dictionary `params`."""
        if isinstance(params.get("params"), Dict):
            params.update(params.pop("params"))
        launch = Gsched.Launch.new(kernel)
        launch._n_args = kernel.get_n_args()
        launch.set_size(size)
        configure(launch, kernel, constants, samplers, size_from, params)
        return launch

    def set_arg_names(self, names: Sequence[str] | None) -> bool:
        super().set_arg_names(names)
        self._has_own_names, self._implied_names = names is not None, None
        return True

    def _take_args(self, args: Arguments, addresses: Dict[str, Buffer]) -> Any:
        """Names the arguments if they need that, and gives them as a plain list."""
        if self._has_own_names or not (addresses or needs_names(args)):
            if self._implied_names is not None:
                self.set_arg_names(None)
            return args
        named = {**flatten(args, self._n_args), **addresses}
        if list(named) != self._implied_names:
            super().set_arg_names(list(named))
            self._implied_names = list(named)
        return list(named.values())

    def set_sampler(self, name: str, sampler: Gsched.Sampler | Dict[str, Any] | None) -> bool:
        return super().set_sampler(name, _sampler(sampler))

    def set_size(self, size: Shape) -> bool:
        return super().set_size(counts(size))


def _is_address(kernel: Kernel, keyword: str, given: Any) -> bool:
    return isinstance(given, Gsched.Buffer) and (keyword != "size_from" or keyword in kernel.list_params())


@override
class Scheduler(Gsched.Scheduler):
    """Each operation takes a WorkOptions, or the keywords `device`, `priority` and `after` (tickets and events)."""

    def __repr__(self) -> str:
        statistics = self.dup_statistics().props
        return f"<Gsched.Scheduler with {statistics.pending + statistics.executing} of {statistics.scheduled} operations left>"

    def _prepare(self, options: Gsched.WorkOptions | None, device: str | None = None, priority: Gsched.Priority | None = None,
                 after: Sequence[int | Event] = ()) -> Gsched.WorkOptions | None:
        if self.is_full() and self.props.blocks:
            self.wait_for_room()
        if device is None and priority is None and not after:
            return options
        if options is not None:
            raise TypeError("Give either a WorkOptions or keywords")
        options = Gsched.WorkOptions()
        options.set_device(device)
        options.set_priority(priority or Gsched.Priority.NORMAL)
        options.set_after([self.import_event(item) if isinstance(item, Gsched.Event) else item for item in after])
        return options

    def launch(self, launch: Launch | Kernel, args: Arguments, options: Gsched.WorkOptions | None = None, *,
               device: str | None = None, priority: Gsched.Priority | None = None, after: Sequence[int | Event] = (),
               **settings: Any) -> int:
        """With a kernel, other keywords are those of Launch.new(). A Launch that is kept costs less each time."""
        addresses = {}
        if isinstance(launch, Gsched.Kernel):
            addresses = {name: settings.pop(name) for name in list(settings) if _is_address(launch, name, settings[name])}
            launch = Launch.new(launch, **settings)
        elif settings:
            raise TypeError("Parameters are set on the Launch, or given here with a Kernel")
        if isinstance(launch, Launch):
            args = launch._take_args(args, addresses)
        return super().launch(launch, args, self._prepare(options, device, priority, after))

    def apply(self, op: str, args: Sequence[Buffer | None] = (), attributes: Sequence[str] | None = None,
              options: Gsched.WorkOptions | None = None, *, device: str | None = None, priority: Gsched.Priority | None = None,
              after: Sequence[int | Event] = (), **more_attributes: Any) -> tuple[list[Buffer], int]:
        """Gives the results and the ticket. Other keywords are attributes."""
        return super().apply(op, args, [*(attributes or ()), *attribute_texts(more_attributes)],
                             self._prepare(options, device, priority, after))

    def upload(self, bytes: ArrayLike | GLib.Bytes, target: Buffer, options: Gsched.WorkOptions | None = None,
               **wishes: Any) -> int:
        return super().upload(bytes_for(bytes, target.dtype, target.shape), target, self._prepare(options, **wishes))

    def download(self, source: Buffer, options: Gsched.WorkOptions | None = None, **wishes: Any) -> int:
        return super().download(source, self._prepare(options, **wishes))

    def copy(self, source: Buffer, target: Buffer, options: Gsched.WorkOptions | None = None, **wishes: Any) -> int:
        return super().copy(source, target, self._prepare(options, **wishes))

    def fill(self, target: Buffer, value: Any, options: Gsched.WorkOptions | None = None, **wishes: Any) -> int:
        return super().fill(target, _value(value), self._prepare(options, **wishes))

    def call(self, reads: Sequence[Buffer], writes: Sequence[Buffer], options: Any = None,
             func: Callable[..., Any] | None = None, *user_data: Any, **wishes: Any) -> int:
        """The options may be left out. `func` is as for Graph.add_callback()."""
        if callable(options) and func is None:
            options, func = None, options
        return super().call(reads, writes, self._prepare(options, **wishes), guard(func, user_data))

    def take_bytes(self, ticket: int, cancellable: Gio.Cancellable | None = None) -> GLib.Bytes:
        return interruptibly(lambda own: Gsched.Scheduler.take_bytes(self, ticket, own), cancellable)

    def wait(self, ticket: int, cancellable: Gio.Cancellable | None = None) -> bool:
        return interruptibly(lambda own: Gsched.Scheduler.wait(self, ticket, own), cancellable)

    def wait_all(self, cancellable: Gio.Cancellable | None = None) -> bool:
        return interruptibly(super().wait_all, cancellable)

    def wait_for_room(self, cancellable: Gio.Cancellable | None = None) -> bool:
        return interruptibly(super().wait_for_room, cancellable)
