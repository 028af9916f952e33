# SPDX-License-Identifier: LGPL-2.1-or-later
"""Reads indices and shapes as NumPy writes them, for a graph's tensors and for the arrays of the module `gsched`."""

from typing import Any, Callable, Sequence


def spread(values: tuple[Any, ...]) -> Any:
    """For a method that takes both `f(2, 3)` and `f((2, 3))`."""
    return values[0] if len(values) == 1 else values


def list_items(key: Any) -> list[Any]:
    return list(key) if isinstance(key, tuple) else [key]


def expand_items(items: Sequence[Any], rank: int, count_axes: Callable[[Any], int] = lambda _: 1) -> list[Any]:
    """Gives the items with a colon for each axis that they leave out, at their ellipsis or else at their end."""
    ellipses = [place for place, item in enumerate(items) if item is Ellipsis]
    n_indexed = sum(count_axes(item) for item in items if item is not None and item is not Ellipsis)
    if len(ellipses) > 1:
        raise IndexError("An index can have only one ellipsis")
    if n_indexed > rank:
        raise IndexError(f"{n_indexed} indices were given for {rank} dimensions")

    place = ellipses[0] if ellipses else len(items)
    return [*items[:place], *[slice(None)] * (rank - n_indexed), *items[place + 1:]]
