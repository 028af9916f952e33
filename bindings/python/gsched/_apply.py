# SPDX-License-Identifier: LGPL-2.1-or-later
"""Any standard operator as a function of arrays."""

from __future__ import annotations

from typing import Any

from gi.overrides._gsched_values import attribute_texts

from gsched._lazy.evaluation import record
from gsched._lazy.nodes import Operator, list_types
from gsched._operands import as_array, is_list_of_arrays, one_or_tuple, wrap
from gsched._shapes import infer_types


def apply(op: str, /, *arrays: Any, **attributes: Any) -> Any:
    """Any standard operator, as in `apply("Conv", x, weights, pads=[1, 1, 1, 1])`. Several results come as a tuple."""
    # A graph's apply() takes a list. Here that would silently be stacked into one argument.
    if any(is_list_of_arrays(x) for x in arrays):
        raise TypeError(f"Each array is an argument of its own, as in apply({op!r}, a, b), and a list of them was given")
    nodes = tuple([as_array(x)._node for x in arrays])
    operator = Operator(op, tuple(attribute_texts(attributes)))
    types = infer_types(operator, list_types(nodes))
    return one_or_tuple([wrap(record(operator._replace(result=place), nodes, *one)) for place, one in enumerate(types)])
