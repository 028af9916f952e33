# SPDX-License-Identifier: LGPL-2.1-or-later
"""Turns a kernel's arguments and settings, given as lists and dictionaries, into what gsched's functions take."""

from typing import Any, Mapping, Sequence

from gi.module import get_introspection_module
from gi.overrides._gsched_values import member

Gsched = get_introspection_module("Gsched")

Arguments = Sequence[Any] | Mapping[str, Any] | None

_SAMPLER_ENUMS = {"filter": Gsched.SamplerFilter, "address": Gsched.SamplerAddress, "coordinates": Gsched.SamplerCoordinates}


def needs_names(args: Arguments) -> bool:
    """Whether they are more than one tensor or buffer for each binding, in order."""
    if isinstance(args, (list, tuple)):
        return any(arg is None or isinstance(arg, (list, tuple)) for arg in args)
    return isinstance(args, Mapping)


def flatten(args: Arguments, n_args: int) -> dict[str, Any]:
    """Gives each tensor or buffer under its name, such as "0" or "x[2]"."""
    if not isinstance(args, Mapping):
        if len(args or ()) != n_args:
            raise TypeError(f"The kernel takes {n_args} arguments, and {len(args or ())} were given")
        args = {str(index): arg for index, arg in enumerate(args or ())}

    named = {}
    for name, arg in args.items():
        if isinstance(arg, (list, tuple)):
            named.update({f"{name}[{index}]": element for index, element in enumerate(arg)})
        else:
            named[name] = arg
    return {name: arg for name, arg in named.items() if arg is not None}


def sampler(given: Any) -> Any:
    """A dictionary has a Sampler's properties, where a member of an enumeration may be its name."""
    if not isinstance(given, Mapping):
        return given
    properties = dict(given)
    for key, choice in given.items():
        if key == "srgb" and not isinstance(choice, str):
            continue
        if key not in _SAMPLER_ENUMS:
            raise TypeError(f"A sampler has a filter, an address, coordinates and the boolean srgb, and {key}={choice!r} was given")
        properties[key] = member(_SAMPLER_ENUMS[key], choice, f"A sampler's {key}")
    return Gsched.Sampler(**properties)


def configure(target: Any, kernel: Any, constants: Mapping[str, Any] | None, samplers: Any, size_from: Any,
              params: Mapping[str, Any]) -> None:
    """For an operation or a launch. A kernel's own parameter called `samplers` or `size_from` keeps that keyword."""
    for name, given in (constants or {}).items():
        target.set_constant(name, given)

    if isinstance(samplers, Mapping):
        for name, given in samplers.items():
            target.set_sampler(name, given)
    elif samplers is not None:
        target.set_param("samplers", samplers)

    if size_from is not None and "size_from" in kernel.list_params():
        target.set_param("size_from", size_from)
    elif size_from is not None:
        target.set_size_from(size_from)

    for name, given in params.items():
        target.set_param(name, given)
