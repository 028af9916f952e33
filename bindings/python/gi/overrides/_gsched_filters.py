# SPDX-License-Identifier: LGPL-2.1-or-later
"""Filters, which take NumPy's arrays as pictures, and their parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gi.module import get_introspection_module
from gi.overrides._gsched_common import override
from gi.overrides._gsched_values import File, as_file
from gi.repository import Gio, GObject

if TYPE_CHECKING:
    from gi.overrides._gsched_buffers import Buffer
    from gi.overrides._gsched_plans import Context
    from gi.repository import Gsched
    from numpy.typing import ArrayLike
else:
    Gsched = get_introspection_module("Gsched")


def _set_attribute(self: Any, name: str, value: Any) -> None:
    """`filter.source = picture` sets a property in Vala and JavaScript. In Python it would silently do nothing."""
    if name.startswith("_") or self.find_property(name) is None:
        GObject.Object.__setattr__(self, name, value)
    elif hasattr(self, f"set_{name}"):
        raise AttributeError(f"{name} is a GObject property: call set_{name}()")
    else:
        raise AttributeError(f"{name} is a GObject property: write .props.{name}")


@override
class Parameter(Gsched.Parameter):
    __setattr__ = _set_attribute

    def __repr__(self) -> str:
        return f"<Gsched.Parameter {self.get_name()}={self.get_value():g}>"


@override
class Filter(Gsched.Filter):
    """A picture is a buffer, or an array, which is copied."""

    __setattr__ = _set_attribute

    @staticmethod
    def new_from_file(context: Context | None, file: File, cancellable: Gio.Cancellable | None = None) -> Filter:
        return Gsched.Filter.new_from_file(context, as_file(file), cancellable)

    def _as_buffer(self, picture: Buffer | ArrayLike | None) -> Buffer | None:
        if picture is None or isinstance(picture, Gsched.Buffer):
            return picture
        return self.get_context().from_numpy(picture)

    def apply(self, picture: Buffer | ArrayLike, target: Buffer | None = None) -> Buffer:
        return super().apply(self._as_buffer(picture), target)

    def set_source(self, source: Buffer | ArrayLike | None) -> None:
        super().set_source(self._as_buffer(source))

    def set_input(self, name: str, buffer: Buffer | ArrayLike | None) -> bool:
        return super().set_input(name, self._as_buffer(buffer))
