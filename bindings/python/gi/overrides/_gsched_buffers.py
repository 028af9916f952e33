# SPDX-License-Identifier: LGPL-2.1-or-later
"""Buffers and mappings, as NumPy's arrays."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from gi.module import get_introspection_module
from gi.overrides._gsched_common import bytes_for, override, view
from gi.overrides._gsched_values import File, Shape, as_file, counts, describe, dtype as _dtype, value as _value
from gi.overrides._gsched_waits import interruptibly
from gi.repository import Gio, GLib

if TYPE_CHECKING:
    from gi.overrides._gsched_events import Event
    from gi.overrides._gsched_plans import Context
    from gi.repository import Gsched
    from numpy.typing import ArrayLike, DTypeLike, NDArray
else:
    Gsched = get_introspection_module("Gsched")


@override
class Mapping(Gsched.Mapping):
    """`with buffer.map() as array` gives the mapped memory as an array, and unmaps it at the end."""

    def __repr__(self) -> str:
        return f"<Gsched.Mapping {describe(self.get_dtype(), self.get_shape())}{'' if self.get_access() else ', ended'}>"

    @property
    def array(self) -> NDArray[Any]:
        """The memory itself, with no copy. It means nothing once the mapping has ended."""
        writable = bool(self.get_access() & Gsched.Access.WRITE)
        return view(self.pin(), self.get_dtype(), self.get_shape(), writable, self.get_row_stride())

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

    @staticmethod
    def new_from_npy(context: Context, file: File, dtype: DTypeLike | None = None,
                     cancellable: Gio.Cancellable | None = None) -> Buffer:
        return Gsched.Buffer.new_from_npy(context, as_file(file), None if dtype is None else _dtype(dtype), cancellable)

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
        return super().write(bytes_for(bytes, self.dtype, self.shape))

    def read(self, cancellable: Gio.Cancellable | None = None) -> GLib.Bytes:
        return interruptibly(super().read, cancellable)

    def read_floats(self, cancellable: Gio.Cancellable | None = None) -> list[float]:
        return interruptibly(super().read_floats, cancellable)

    def read_ints(self, cancellable: Gio.Cancellable | None = None) -> list[int]:
        return interruptibly(super().read_ints, cancellable)

    def map(self, access: Gsched.Access = Gsched.Access.READ_WRITE, cancellable: Gio.Cancellable | None = None) -> Mapping:
        return interruptibly(lambda own: Gsched.Buffer.map(self, access, own), cancellable)

    def save_npy(self, file: File, cancellable: Gio.Cancellable | None = None) -> bool:
        return interruptibly(lambda own: Gsched.Buffer.save_npy(self, as_file(file), own), cancellable)

    def to_numpy(self, cancellable: Gio.Cancellable | None = None) -> NDArray[Any]:
        """Waits for the pending writes, and gives a copy that is the caller's own."""
        return view(self.read(cancellable), self.dtype, self.shape)

    async def to_numpy_async(self) -> NDArray[Any]:
        """The same under asyncio. It takes its place in the order of submissions when it is first awaited."""
        scheduler = Gsched.Scheduler.new(self.props.context)
        ticket = scheduler.download(self)
        await scheduler.export_event(ticket)
        return view(scheduler.take_bytes(ticket), self.dtype, self.shape)
