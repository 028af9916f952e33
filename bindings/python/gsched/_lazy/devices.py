# SPDX-License-Identifier: LGPL-2.1-or-later
"""Where arrays live and work runs. A device is a context of the C library, with the plans that were compiled for it."""

from __future__ import annotations

import collections
import functools
import threading
import weakref
from typing import Any, Hashable, Sequence, Union

from gi.overrides._gsched_waits import call_locked

from gsched._lazy.checks import Check
from gsched._lazy.library import GLib, Gsched, checking_arguments
from gsched._lazy.nodes import Node
from gsched._lazy.plans import Plan
from gsched._lazy.programs import Program

# A plan holds no array's memory, and takes some tens of KiB.
MAX_PLANS = 256
# One with a model holds its weights, though. The newest few stay whatever those weigh, so a pipeline of models keeps its plans.
MAX_WEIGHT_BYTES = 512 << 20
MIN_PLANS_WITH_WEIGHTS = 4
# Enough to keep a GPU busy while Python records. Each holds its results.
MAX_RUNS_IN_FLIGHT = 4

PENDING = Gsched.EventState.PENDING

_lock = threading.RLock()
_by_id: dict[str, Device] = {}
_by_context: weakref.WeakValueDictionary[Any, Device] = weakref.WeakValueDictionary()
_default: Device | None = None


class Device:
    """Get one from `gsched.devices()`, or write its id, such as "cpu" or "gpu0", wherever one is taken.

    `id` is that of its `Gsched.Device`, and `context` the `Gsched.Context` that has its arrays' buffers.
    """

    __module__ = "gsched"

    def __init__(self, context: Any, id: str, pin: str | None = None) -> None:
        self.context = context
        self.id = id
        self._pin = pin
        self._plans: collections.OrderedDict[Hashable, Plan] = collections.OrderedDict()
        self._in_flight: collections.deque[tuple[Any, list[Check]]] = collections.deque()
        _by_context[context] = self

    def __repr__(self) -> str:
        return self.id

    def __reduce__(self) -> tuple[Any, ...]:
        return as_device, (self.id,)

    @functools.cached_property
    def _hardware(self) -> Any:
        return self.context.get_device(self.id)

    def _submit(self, program: Program, inputs: Sequence[Node], results: Sequence[Node], spare: tuple[int, ...]) -> None:
        """It may overwrite the inputs at the indices in `spare`. The caller holds the lock of evaluation."""
        key = (program, spare, tuple([(node.dtype, node.shape, node.number is None) for node in inputs]))
        plan = self._plans.get(key)
        if plan is not None and plan.serves(inputs):
            self._plans.move_to_end(key)
        else:
            varying = () if plan is None else self._plans.pop(key).find_varying(inputs)
            plan = self._plans[key] = Plan(self.context, self._pin, program, inputs, spare, varying)
            self._drop_old_plans()

        for node in results:
            node.home = self
        self._in_flight.append(plan.submit(inputs, results))
        for index in spare:
            inputs[index].buffer = None

    def _drop_old_plans(self) -> None:
        if len(self._plans) > MAX_PLANS:
            self._plans.popitem(last=False)
        heavy = [(key, plan.n_weight_bytes) for key, plan in self._plans.items() if plan.n_weight_bytes > 0]
        while len(heavy) > MIN_PLANS_WITH_WEIGHTS and sum(n_bytes for _, n_bytes in heavy) > MAX_WEIGHT_BYTES:
            del self._plans[heavy.pop(0)[0]]

    def _retire_runs(self) -> None:
        """Forgets the runs that have ended, and waits for those past the limit. A failure shows when its result is read."""
        while self._in_flight:
            try:
                run, checks = self._in_flight.popleft()
            except IndexError:
                # Another thread has taken the last.
                return
            try:
                if run.get_state() == PENDING:
                    if len(self._in_flight) < MAX_RUNS_IN_FLIGHT:
                        self._in_flight.appendleft((run, checks))
                        return
                    run.wait()
                for check in checks:
                    check.has_failed()
            except GLib.Error:
                continue


DeviceLike = Union[Device, str, "Gsched.Context"]


def _find_best_id(context: Any) -> str:
    """A software GPU is slower than the cores that it runs on."""
    usable = [device for device in context if device.get_error() is None]
    ranked = sorted(usable, key=lambda device: (device.props.software, device.get_kind() == Gsched.DeviceKind.CPU))
    return ranked[0].get_id() if ranked else "cpu"


def _open(id: str) -> Device:
    if id == "cpu":
        # Its context has the GPUs too, for users' shaders. Only such a shader wakes one.
        return Device(Gsched.Context.new(), id, pin=id)
    context = Gsched.Context.new_for_devices([id])
    return Device(context, context.get_device(id).get_id())


def _find_locked(given: Any) -> Device:
    with checking_arguments():
        if isinstance(given, Gsched.Context):
            return _by_context.get(given) or Device(given, _find_best_id(given))
        if not isinstance(given, str):
            raise TypeError(f"A device, its id or a Gsched.Context is needed, and {type(given).__name__} was given")
        if given not in _by_id:
            _by_id[given] = _open(given)
        return _by_id[given]


def as_device(given: DeviceLike) -> Device:
    return given if isinstance(given, Device) else call_locked(_lock, _find_locked, given)


def as_optional_device(given: DeviceLike | None) -> Device | None:
    return None if given is None else as_device(given)


def devices() -> list[Device]:
    """The CPU, and then the GPUs from the best on."""
    return [as_device(device.get_id()) for device in as_device("cpu").context if device.get_error() is None]


def default_device() -> Device:
    """Where arrays without a device of their own are computed. It starts as the best GPU, or else the CPU."""
    global _default

    if _default is None:
        _default = as_device(_find_best_id(as_device("cpu").context))
    return _default


def set_default_device(device: DeviceLike) -> None:
    """Holds for all threads."""
    global _default

    _default = as_device(device)
