# SPDX-License-Identifier: LGPL-2.1-or-later
"""Comfort for gsched in Python: NumPy, keywords, asyncio, Ctrl-C and reprs. Each method still takes its C arguments."""

from __future__ import annotations

import contextlib
import operator
import os
import sys
import time
import traceback
import warnings
from typing import TYPE_CHECKING, Any, Callable, Generator, Iterable, Mapping as Dict, Sequence

from gi.module import get_introspection_module
from gi.overrides import override
from gi.overrides._gsched_arguments import Arguments, flatten, needs_names, sampler as _sampler
from gi.overrides._gsched_callbacks import guard, link, note_run, sharing
from gi.overrides._gsched_formulas import Formula, operand
from gi.overrides._gsched_values import Dimension, Shape, attribute_texts, counts, describe, dtype as _dtype, expressions
from gi.overrides._gsched_values import value as _value
from gi.overrides._gsched_waits import interruptibly, without_losing_signals
from gi.repository import Gio, GLib

if TYPE_CHECKING:
    from gi.repository import Gsched
    from numpy.typing import ArrayLike, DTypeLike, NDArray
else:
    Gsched = get_introspection_module("Gsched")

__all__ = ["Buffer", "Context", "Device", "Event", "Graph", "Kernel", "Launch", "Mapping", "MemoryPool", "Operation", "Plan",
           "PlanOptions", "Run", "RunOptions", "Scheduler", "Tensor"]


def _pack(data: Any, dtype: DTypeLike | None = None, shape: Sequence[int] | None = None) -> tuple[GLib.Bytes, str, list[int]]:
    from gi.overrides._gsched_arrays import pack

    return pack(data, None if dtype is None else _dtype(dtype), shape)


def _bytes_for(data: Any, dtype: DTypeLike, shape: Sequence[int]) -> GLib.Bytes:
    return data if isinstance(data, GLib.Bytes) else _pack(data, dtype, shape)[0]


def _view(contents: GLib.Bytes, dtype: str, shape: Sequence[int], writable: bool = True,
          row_stride: int | None = None) -> NDArray[Any]:
    from gi.overrides._gsched_arrays import view

    return view(contents, dtype, shape, writable, row_stride)


def _warn_of_lost_update(name: str) -> None:
    # The warning names the first line outside this file.
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    level = next((level for level, frame in enumerate(frames, 1) if frame.f_globals is not globals()), 1)
    warnings.warn(f"The graph updates the input {name!r} in place, but an array is copied and never sees that: "
                  "give a Buffer from context.from_numpy(), and read that", RuntimeWarning, stacklevel=level)


def _set_params(target: Any, params: Dict[str, Any] | None) -> None:
    for name, given in (params or {}).items():
        target.set_param(name, given)


def _set_samplers(target: Any, samplers: Any) -> None:
    if isinstance(samplers, Dict):
        for name, given in samplers.items():
            target.set_sampler(name, given)
    elif samplers is not None:
        # A kernel may have a parameter of this name.
        target.set_param("samplers", samplers)


def _taking_value(method: Callable[..., Any]) -> Callable[..., Any]:
    def set_named(self: Any, name: str, value: Any) -> Any:
        return method(self, name, _value(value))

    return set_named


@override
class Device(Gsched.Device):
    def __repr__(self) -> str:
        return f"<Gsched.Device {self.get_id()}: {self.get_name()}>"


@override
class MemoryPool(Gsched.MemoryPool):
    def __repr__(self) -> str:
        return f"<Gsched.MemoryPool {self.get_kind().value_nick}, {self.get_used()} of {self.get_budget()} bytes used>"


@override
class Kernel(Gsched.Kernel):
    def __repr__(self) -> str:
        args = [self.get_arg_name(index) for index in range(self.get_n_args())]
        return f"<Gsched.Kernel {self.get_name()}({', '.join(args + [name + '=' for name in self.list_params()])})>"


@override
class Tensor(Gsched.Tensor, Formula):
    def __repr__(self) -> str:
        return f"<Gsched.Tensor {self.get_name()!r}: {self.get_role().value_nick} {describe(self.get_dtype(), self.dup_shape())}>"


@override
class Operation(Gsched.Operation):
    set_constant = _taking_value(Gsched.Operation.set_constant)

    def __repr__(self) -> str:
        return f"<Gsched.Operation {self.get_name()!r}>"

    def set_param(self, name: str, value: Any) -> bool:
        return super().set_param(name, value if isinstance(value, Gsched.Tensor) else _value(value))

    def set_sampler(self, name: str, sampler: Gsched.Sampler | Dict[str, Any] | None) -> bool:
        return super().set_sampler(name, _sampler(sampler))

    def set_size(self, size: Shape) -> bool:
        return super().set_size(expressions(size))


@override
class Launch(Gsched.Launch):
    set_param = _taking_value(Gsched.Launch.set_param)
    set_constant = _taking_value(Gsched.Launch.set_constant)
    _n_args = 0
    _has_own_names = False
    _implied_names: list[str] | None = None  # those that Scheduler.launch() last set, for arguments that needed names

    @staticmethod
    def new(kernel: Kernel, size: Shape = None, constants: Dict[str, Any] | None = None, *,
            samplers: Dict[str, Any] | None = None, **params: Any) -> Launch:
        launch = Gsched.Launch.new(kernel)
        launch._n_args = kernel.get_n_args()
        launch.set_size(size)
        for name, given in (constants or {}).items():
            launch.set_constant(name, given)
        _set_samplers(launch, samplers)
        _set_params(launch, params)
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


@override
class PlanOptions(Gsched.PlanOptions):
    set_param = _taking_value(Gsched.PlanOptions.set_param)


@override
class RunOptions(Gsched.RunOptions):
    set_param = _taking_value(Gsched.RunOptions.set_param)


@override
class Mapping(Gsched.Mapping):
    """`with buffer.map() as array` gives the mapped memory as an array, and unmaps it at the end."""

    def __repr__(self) -> str:
        return f"<Gsched.Mapping {describe(self.get_dtype(), self.get_shape())}{'' if self.get_access() else ', ended'}>"

    @property
    def array(self) -> NDArray[Any]:
        """The memory itself, with no copy. It means nothing once the mapping has ended."""
        writable = bool(self.get_access() & Gsched.Access.WRITE)
        return _view(self.pin(), self.get_dtype(), self.get_shape(), writable, self.get_row_stride())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.array
        if copy is False and dtype is not None and array.dtype != dtype:
            raise ValueError(f"A mapping of {array.dtype} cannot be given as another type without a copy")
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def __getitem__(self, index: Any) -> Any:
        return self.array[index]

    def __setitem__(self, index: Any, values: ArrayLike) -> None:
        self.array[index] = values

    def __enter__(self) -> NDArray[Any]:
        self._entered = self.array
        return self._entered

    def __exit__(self, *_: Any) -> None:
        self.__dict__.pop("_entered").flags.writeable = False
        self.unmap()


@override
class Buffer(Gsched.Buffer):
    """`with` releases a buffer at its end."""

    @staticmethod
    def new(context: Context, dtype: DTypeLike, shape: Shape) -> Buffer:
        return Gsched.Buffer.new(context, _dtype(dtype), counts(shape))

    def __repr__(self) -> str:
        return f"<Gsched.Buffer {describe(self.dtype, self.shape)}>"

    def __enter__(self) -> Buffer:
        return self

    def __exit__(self, *_: Any) -> None:
        self.release()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("A buffer gives a view only while it is mapped")
        array = self.to_numpy()
        return array.astype(dtype or array.dtype, copy=False)

    @property
    def dtype(self) -> str:
        return self.get_dtype()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.get_shape())

    def slice(self, offset: int, shape: Shape) -> Buffer:
        return super().slice(operator.index(offset), counts(shape))

    def reinterpret(self, dtype: DTypeLike, shape: Shape) -> Buffer:
        return super().reinterpret(_dtype(dtype), counts(shape))

    def view_rows(self, dtype: DTypeLike, shape: Shape, offset: int, row_stride: int) -> Buffer:
        return super().view_rows(_dtype(dtype), counts(shape), operator.index(offset), operator.index(row_stride))

    def __getitem__(self, index: Any) -> Buffer:
        """`picture[10:20, 5:50]` is a view of a rectangle, as it is in NumPy."""
        from gi.overrides._gsched_arrays import locate_rows

        return self.view_rows(self.dtype, *locate_rows(index, self.dtype, self.shape, self.get_row_stride()))

    def fill(self, value: Any) -> Event:
        return super().fill(_value(value))

    def write(self, bytes: ArrayLike | GLib.Bytes) -> Event:
        return super().write(_bytes_for(bytes, self.dtype, self.shape))

    def read(self, cancellable: Gio.Cancellable | None = None) -> GLib.Bytes:
        return interruptibly(super().read, cancellable)

    def read_floats(self, cancellable: Gio.Cancellable | None = None) -> list[float]:
        return interruptibly(super().read_floats, cancellable)

    def read_ints(self, cancellable: Gio.Cancellable | None = None) -> list[int]:
        return interruptibly(super().read_ints, cancellable)

    def map(self, access: Gsched.Access = Gsched.Access.READ_WRITE, cancellable: Gio.Cancellable | None = None) -> Mapping:
        return interruptibly(lambda own: Gsched.Buffer.map(self, access, own), cancellable)

    def save_npy(self, file: Gio.File, cancellable: Gio.Cancellable | None = None) -> bool:
        return interruptibly(lambda own: Gsched.Buffer.save_npy(self, file, own), cancellable)

    def to_numpy(self, cancellable: Gio.Cancellable | None = None) -> NDArray[Any]:
        """Waits for the pending writes, and gives a copy that is the caller's own."""
        return _view(self.read(cancellable), self.dtype, self.shape)

    async def to_numpy_async(self) -> NDArray[Any]:
        """The same under asyncio. It takes its place in the order of submissions when it is first awaited."""
        scheduler = Gsched.Scheduler.new(self.props.context)
        ticket = scheduler.download(self)
        await scheduler.export_event(ticket)
        return _view(scheduler.take_bytes(ticket), self.dtype, self.shape)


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

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio

        try:
            return (yield from Event.__await__(self))
        except asyncio.CancelledError:
            self.cancel()
            raise


@override
class Graph(Gsched.Graph):
    add_param = _taking_value(Gsched.Graph.add_param)

    def __repr__(self) -> str:
        return f"<Gsched.Graph of {len(self.list_tensors())} tensors and {len(self.list_operations())} operations>"

    def add_input(self, name: str, dtype: DTypeLike, shape: Shape) -> Tensor:
        return super().add_input(name, _dtype(dtype), expressions(shape))

    def add_output(self, name: str, dtype: DTypeLike, shape: Shape) -> Tensor:
        return super().add_output(name, _dtype(dtype), expressions(shape))

    def add_temporary(self, name: str | None, dtype: DTypeLike, shape: Shape) -> Tensor:
        return super().add_temporary(name, _dtype(dtype), expressions(shape))

    def add_view(self, name: str | None, base: Tensor, offset: Dimension | None, shape: Shape) -> Tensor:
        return super().add_view(name, base, expressions([offset or 0])[0], expressions(shape))

    def add_array(self, name: str | None, data: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
        """Adds a constant with a copy of the data."""
        contents, dtype_name, shape = _pack(data, dtype)
        return self.add_constant(name, dtype_name, shape, contents)

    def add_kernel(self, kernel: Kernel, args: Arguments, name: str | None = None, *, size: Shape = None,
                   constants: Dict[str, Any] | None = None, device: str | None = None, after: Iterable[Operation] = (),
                   params: Dict[str, Any] | None = None, samplers: Dict[str, Any] | None = None,
                   **more_params: Any) -> Operation:
        """Other keywords are the kernel's parameters. One whose name is taken here goes in `params`."""
        if needs_names(args):
            named = flatten(args, kernel.get_n_args())
            operation = self.add_kernel_named(kernel, list(named), list(named.values()), name)
        else:
            operation = super().add_kernel(kernel, args, name)
        try:
            if size is not None:
                operation.set_size(size)
            for constant, given in (constants or {}).items():
                operation.set_constant(constant, given)
            for earlier in after:
                operation.add_after(earlier)
            operation.set_device(device)
            _set_samplers(operation, samplers)
            _set_params(operation, {**(params or {}), **more_params})
        except BaseException:
            self.retract(operation)
            raise
        return operation

    def add_operator(self, op: str, args: Sequence[Any] = (), attributes: Sequence[str] | None = None,
                     results: Sequence[str] | None = None, name: str | None = None, **more_attributes: Any) -> Operation:
        """Other keywords are attributes. Data that is no tensor gets the type of the first argument that is one."""
        dtype = next((arg.get_dtype() for arg in args if isinstance(arg, Gsched.Tensor)), "f32")
        slots, tensors = dict(enumerate(Gsched.describe_operator(op)[1])), []
        with contextlib.ExitStack() as undo:
            for place, arg in enumerate(args):
                slot = slots.get(place, "")
                if slot.startswith("#") and arg is not None and not isinstance(arg, Gsched.Tensor):
                    more_attributes[slot[1:]], arg = arg, None
                tensors.append(operand(self, arg, "i64" if slot == "indices" else dtype, undo))
            texts = [*(attributes or ()), *attribute_texts(more_attributes)]
            operation = super().add_operator(op, tensors, texts, results, name)
            undo.pop_all()
        return operation

    def apply(self, op: str, args: Sequence[Any] = (), attributes: Sequence[str] | None = None, **keywords: Any) -> Any:
        """Gives the result, or a tuple if there are several."""
        results = self.add_operator(op, args, attributes, **keywords).list_results()
        return results[0] if len(results) == 1 else tuple(results)

    @staticmethod
    def new_from_onnx(file: Gio.File | str | os.PathLike[str], options: PlanOptions | None = None,
                      cancellable: Gio.Cancellable | None = None) -> Graph:
        source = file if isinstance(file, Gio.File) else Gio.File.new_for_path(os.fspath(file))
        return interruptibly(lambda own: Gsched.Graph.new_from_onnx(source, options, own), cancellable)

    def add_copy(self, source: Tensor, target: Tensor, name: str | None = None) -> Operation:
        return super().add_copy(source, target, name)

    def add_rectangle_copy(self, source: Tensor, source_origin: Shape, target: Tensor, target_origin: Shape = None,
                           size: Shape = None, name: str | None = None) -> Operation:
        return super().add_rectangle_copy(source, expressions(source_origin), target, expressions(target_origin),
                                          expressions(size), name)

    def add_fill(self, target: Tensor, value: Any, name: str | None = None) -> Operation:
        return super().add_fill(target, _value(value), name)

    def add_callback(self, reads: Sequence[Tensor], writes: Sequence[Tensor], name: Any = None,
                     func: Callable[..., Any] | None = None, *user_data: Any) -> Operation:
        """The name may be left out. `func` gets the list of mappings, and fails by raising or by returning False."""
        if callable(name) and func is None:
            name, func = None, name
        return super().add_callback(reads, writes, name, link(self, guard(func, user_data)))

    def add_graph(self, name: str | None, part: Graph, ports: Sequence[str] | None, tensors: Sequence[Tensor] | None) -> bool:
        with sharing(part) as share_with:
            super().add_graph(name, part, ports, tensors)
            share_with(self)
        return True


@override
class Plan(Gsched.Plan):
    set_param = _taking_value(Gsched.Plan.set_param)

    def __repr__(self) -> str:
        return f"<Gsched.Plan of about {self.get_makespan_us():.0f} µs>"

    def _role(self, name: str) -> Gsched.Role | None:
        try:
            return self.get_role(name)[1]
        except GLib.Error:
            return None

    def _buffer(self, name: str, data: Any) -> Buffer | None:
        if data is None or isinstance(data, Gsched.Buffer):
            return data
        if self.get_role(name)[1] != Gsched.Role.INPUT:
            raise TypeError(f"The output {name!r} takes a Buffer: an array would be copied, and never see the result. "
                            "To fill the array, give context.wrap(array)")
        if self.writes(name):
            _warn_of_lost_update(name)
        dtype, shape = self.get_dtype(name), self.get_shape(name)
        return Gsched.Buffer.new_from_bytes(self.props.context, dtype, shape, _bytes_for(data, dtype, shape))

    def bind(self, name: str, buffer: Buffer | ArrayLike | None) -> bool:
        """An array is copied."""
        return super().bind(name, self._buffer(name, buffer))

    def submit(self, values: Dict[str, Any] | None = None, /, *, after: Iterable[Event] = (),
               priority: Gsched.Priority = Gsched.Priority.NORMAL, profiled: bool = False,
               cancellable: Gio.Cancellable | None = None, **more_values: Any) -> Run:
        """The values, by dictionary or by keyword, are buffers, arrays and parameters for this run alone."""
        options = RunOptions()
        for name, given in {**(values or {}), **more_values}.items():
            if isinstance(given, Gsched.Buffer) or self._role(name) is not None:
                options.bind(name, self._buffer(name, given))
            else:
                options.set_param(name, given)
        for event in after:
            options.add_after(event)
        options.set_priority(priority)
        options.set_profiled(profiled)
        return self.submit_full(options, cancellable)

    def submit_full(self, options: RunOptions | None = None, cancellable: Gio.Cancellable | None = None) -> Run:
        run = super().submit_full(options, cancellable)
        note_run(self, run)
        return run


def _apply_tiles(options: PlanOptions, values: Dict[str, Any]) -> Dict[str, Any]:
    """Returns the other values. No dimension, input or parameter is a dictionary, so a graph may use these names too."""
    if not isinstance(values.get("tiles"), dict):
        return values
    rest = dict(values)
    for name, length in rest.pop("tiles").items():
        options.set_tile(name, operator.index(length or 0))
    overlap, step = operator.index(rest.pop("tile_overlap", 0)), operator.index(rest.pop("tile_step", 1))
    if overlap < 0 or step < 1:
        raise ValueError(f"tile_overlap starts at 0 and tile_step at 1, and {overlap} and {step} were given")
    options.set_tile_overlap(overlap)
    options.set_tile_step(step)
    return rest


@override
class Context(Gsched.Context):
    def __repr__(self) -> str:
        return f"<Gsched.Context for {', '.join(self.props.devices or ['all devices'])}>"

    def __bool__(self) -> bool:
        # As a list of devices it would load Vulkan to answer.
        return True

    def from_numpy(self, data: ArrayLike, dtype: DTypeLike | None = None) -> Buffer:
        """Copies an array, a list, or anything with the buffer protocol."""
        contents, dtype_name, shape = _pack(data, dtype)
        return Gsched.Buffer.new_from_bytes(self, dtype_name, shape, contents)

    def wrap(self, data: Any) -> Buffer:
        """Gives a buffer of the memory of an array, or of a rectangle such as `a[10:50, 20:90]`, with no copy."""
        from gi.overrides._gsched_arrays import wrap

        return wrap(self, data)

    def zeros(self, shape: Shape, dtype: DTypeLike = "f32") -> Buffer:
        return Gsched.Buffer.new(self, _dtype(dtype), counts(shape))

    def _plan_options(self, graph: Graph, options: Any, values: Dict[str, Any]) -> PlanOptions:
        if isinstance(options, Gsched.PlanOptions) and values:
            raise TypeError("Give either a PlanOptions or keywords")
        if isinstance(options, Gsched.PlanOptions):
            return options

        made, dims = PlanOptions(), set(graph.list_dims())
        inputs = {tensor.get_name(): tensor for tensor in graph.list_tensors() if tensor.get_role() == Gsched.Role.INPUT}
        for name, given in _apply_tiles(made, {**(options or {}), **values}).items():
            if isinstance(given, Gsched.Buffer):
                made.set_input(name, given)
            elif name in dims:
                made.set_dim(name, operator.index(given))
            elif name in inputs:
                made.set_input(name, self.from_numpy(given, inputs[name].get_dtype()))
            else:
                made.set_param(name, given)
        return made

    def compile(self, graph: Graph, options: PlanOptions | Dict[str, Any] | None = None,
                cancellable: Gio.Cancellable | None = None, **values: Any) -> Plan:
        """The values, by dictionary or by keyword, are dimensions, inputs and parameters.

        `tiles={"h": 512, "w": None}` makes a plan that runs in tiles, with `tile_overlap` and `tile_step`.
        """
        if not isinstance(graph, Gsched.Graph):
            raise TypeError(f"A Gsched.Graph is needed, and {type(graph).__name__} was given")
        made = self._plan_options(graph, options, values)
        with sharing(graph) as share_with:
            plan = interruptibly(lambda own: Gsched.Context.compile(self, graph, made, own), cancellable)
            share_with(plan)
        for name, given in {**(options if isinstance(options, Dict) else {}), **values}.items():
            if not isinstance(given, Gsched.Buffer) and plan.writes(name) and plan.get_role(name)[1] == Gsched.Role.INPUT:
                _warn_of_lost_update(name)
        return plan

    def dispatch(self) -> bool:
        return without_losing_signals(super().dispatch)

    async def serve(self) -> None:
        """Runs the context's signals and callbacks under asyncio until it is cancelled. Awaiting an event does so by itself."""
        from gi.overrides._gsched_asyncio import serve

        await serve(self)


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
            addresses = {name: settings.pop(name) for name in list(settings) if isinstance(settings[name], Gsched.Buffer)}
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
        return super().upload(_bytes_for(bytes, target.dtype, target.shape), target, self._prepare(options, **wishes))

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
