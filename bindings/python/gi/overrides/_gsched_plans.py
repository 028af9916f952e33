# SPDX-License-Identifier: LGPL-2.1-or-later
"""Contexts with their devices, and the plans that they compile."""

from __future__ import annotations

import operator
import sys
import traceback
import warnings
from typing import TYPE_CHECKING, Any, Iterable, Mapping as Dict

from gi.module import get_introspection_module
from gi.overrides._gsched_callbacks import note_run, sharing
from gi.overrides._gsched_common import bytes_for, override, pack, taking_value
from gi.overrides._gsched_keywords import take_settings
from gi.overrides._gsched_values import File, Shape, as_file, counts, dtype as _dtype
from gi.overrides._gsched_waits import interruptibly, without_losing_signals
from gi.repository import Gio, GLib

if TYPE_CHECKING:
    from gi.overrides._gsched_buffers import Buffer
    from gi.overrides._gsched_events import Event, Run
    from gi.overrides._gsched_graphs import Graph
    from gi.repository import Gsched
    from numpy.typing import ArrayLike, DTypeLike
else:
    Gsched = get_introspection_module("Gsched")


def _warn_of_lost_update(name: str) -> None:
    # The warning names the first line outside this file.
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    level = next((level for level, frame in enumerate(frames, 1) if frame.f_globals is not globals()), 1)
    warnings.warn(f"The graph updates the input {name!r} in place, but an array is copied and never sees that: "
                  "give a Buffer from context.from_numpy(), and read that", RuntimeWarning, stacklevel=level)


@override
class Device(Gsched.Device):
    def __repr__(self) -> str:
        return f"<Gsched.Device {self.get_id()}: {self.get_name()}>"


@override
class Machine(Gsched.Machine):
    @staticmethod
    def new_from_file(file: File, cancellable: Gio.Cancellable | None = None) -> Machine:
        return Gsched.Machine.new_from_file(as_file(file), cancellable)


@override
class MemoryPool(Gsched.MemoryPool):
    def __repr__(self) -> str:
        return f"<Gsched.MemoryPool {self.get_kind().value_nick}, {self.get_used()} of {self.get_budget()} bytes used>"


@override
class PlanOptions(Gsched.PlanOptions):
    set_param = taking_value(Gsched.PlanOptions.set_param)


@override
class RunOptions(Gsched.RunOptions):
    set_param = taking_value(Gsched.RunOptions.set_param)


@override
class Plan(Gsched.Plan):
    set_param = taking_value(Gsched.Plan.set_param)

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
        return Gsched.Buffer.new_from_bytes(self.props.context, dtype, shape, bytes_for(data, dtype, shape))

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


def _list_inputs(graph: Graph) -> dict[str, Any]:
    return {tensor.get_name(): tensor for tensor in graph.list_tensors() if tensor.get_role() == Gsched.Role.INPUT}


def _explain_strays(graph: Graph, values: Dict[str, Any]) -> str:
    """An array under a wrong name is taken for a parameter, and the library then misses only the input's dimensions."""
    inputs = _list_inputs(graph)
    strays = [name for name, given in values.items()
              if getattr(given, "ndim", 0) > 0 and name not in inputs and "." not in name and not graph.has_param(name)]
    if not strays or inputs.keys() <= values.keys():
        return ""
    return f". “{strays[0]}” is no input; the graph has {', '.join(inputs)}"


@override
class Context(Gsched.Context):
    def __repr__(self) -> str:
        return f"<Gsched.Context for {', '.join(self.props.devices or ['all devices'])}>"

    def __bool__(self) -> bool:
        # As a list of devices it would load Vulkan to answer.
        return True

    def from_numpy(self, data: ArrayLike, dtype: DTypeLike | None = None) -> Buffer:
        """Copies an array, a list, or anything with the buffer protocol."""
        contents, dtype_name, shape = pack(data, dtype)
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

        made, dims, inputs = PlanOptions(), set(graph.list_dims()), _list_inputs(graph)
        rest = {**(options or {}), **values}
        take_settings(made, graph, rest)
        for name, given in rest.items():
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
        `incremental=True` makes one whose runs redo only what has changed, within `incremental_budget` bytes.
        `precision="half"` lets f32 operators on a GPU store and multiply in f16.
        `effort="max"` searches longer for a good plan, and tunes its kernels.
        """
        if not isinstance(graph, Gsched.Graph):
            raise TypeError(f"A Gsched.Graph is needed, and {type(graph).__name__} was given")
        made = self._plan_options(graph, options, values)
        named = {**(options if isinstance(options, Dict) else {}), **values}
        with sharing(graph) as share_with:
            try:
                plan = interruptibly(lambda own: Gsched.Context.compile(self, graph, made, own), cancellable)
            except GLib.Error as error:
                if error.matches(Gsched.error_quark(), Gsched.Error.NOT_FOUND):
                    error.message += _explain_strays(graph, named)
                raise
            share_with(plan)
        for name, given in named.items():
            if not isinstance(given, Gsched.Buffer) and plan.writes(name) and plan.get_role(name)[1] == Gsched.Role.INPUT:
                _warn_of_lost_update(name)
        return plan

    def dispatch(self) -> bool:
        return without_losing_signals(super().dispatch)

    async def serve(self) -> None:
        """Runs the context's signals and callbacks under asyncio until it is cancelled. Awaiting an event does so by itself."""
        from gi.overrides._gsched_asyncio import serve

        await serve(self)
