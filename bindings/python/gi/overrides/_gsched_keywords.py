# SPDX-License-Identifier: LGPL-2.1-or-later
"""The keywords of Context.compile() that say how to compile, and are no dimension, input or parameter.

A graph may use the same names for its own things. So a keyword counts only with a value of the type that it takes.
"""

import operator
from typing import Any

from gi.module import get_introspection_module
from gi.overrides._gsched_values import member

Gsched = get_introspection_module("Gsched")


def _take_tiles(options: Any, values: dict[str, Any]) -> None:
    for name, length in values.pop("tiles").items():
        options.set_tile(name, operator.index(length or 0))
    overlap, step = operator.index(values.pop("tile_overlap", 0)), operator.index(values.pop("tile_step", 1))
    if overlap < 0 or step < 1:
        raise ValueError(f"tile_overlap starts at 0 and tile_step at 1, and {overlap} and {step} were given")
    options.set_tile_overlap(overlap)
    options.set_tile_step(step)


def _take_incremental(options: Any, values: dict[str, Any]) -> None:
    budget = operator.index(values.pop("incremental_budget", -1))
    if budget < -1:
        raise ValueError(f"incremental_budget is a number of bytes, or -1, and {budget} was given")
    options.set_incremental(values.pop("incremental"))
    options.set_incremental_budget(budget)


def take_settings(options: Any, graph: Any, values: dict[str, Any]) -> None:
    """Moves these keywords from the values to the options."""
    def is_setting(name: str, *types: type) -> bool:
        return isinstance(values.get(name), types) and not graph.has_param(name)

    if isinstance(values.get("tiles"), dict):
        _take_tiles(options, values)
    if is_setting("incremental", bool):
        _take_incremental(options, values)
    if is_setting("precision", str, Gsched.Precision):
        options.set_precision(member(Gsched.Precision, values.pop("precision"), "precision"))
    if is_setting("effort", str, Gsched.Effort):
        options.set_effort(member(Gsched.Effort, values.pop("effort"), "effort"))
