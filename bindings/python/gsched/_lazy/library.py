# SPDX-License-Identifier: LGPL-2.1-or-later
"""Loads the C library, and turns its errors into Python's."""

import contextlib
import ctypes
import importlib
from pathlib import Path
from typing import Iterator

import gi


def _use_own_copy(folder: Path) -> None:
    # The typelib names the library without a folder, and gets the one that is loaded.
    ctypes.CDLL(str(folder / "libgsched-1.so.0"))
    repository = gi.Repository.get_default()
    if not hasattr(repository, "prepend_search_path"):
        # Before PyGObject 3.52.
        gi.require_version("GIRepository", "2.0")
        repository = importlib.import_module("gi.repository.GIRepository").Repository
    repository.prepend_search_path(str(folder))


# Only a wheel has this folder.
_NATIVE = Path(__file__).parents[1] / "_native"
if _NATIVE.exists() and not gi.Repository.get_default().is_registered("Gsched"):
    _use_own_copy(_NATIVE)
gi.require_version("Gsched", "1")

from gi.module import get_introspection_module  # noqa: E402
from gi.repository import GLib, Gsched  # noqa: E402

__all__ = ["DeviceError", "GLib", "Gsched", "Plain", "checking_arguments", "convert_error"]

# The classes without their overrides, whose comfort costs more than a small run does.
Plain = get_introspection_module("Gsched")


class DeviceError(RuntimeError):
    """Work could not be compiled, or has failed on its device. The message names the operation."""

    __module__ = "gsched"


def convert_error(error: GLib.Error) -> Exception:
    if error.matches(Gsched.error_quark(), Gsched.Error.NO_MEMORY):
        return MemoryError(error.message)
    return DeviceError(error.message)


@contextlib.contextmanager
def checking_arguments() -> Iterator[None]:
    """For calls that run nothing, so that their errors are the caller's."""
    try:
        yield
    except GLib.Error as error:
        raise ValueError(error.message) from None
