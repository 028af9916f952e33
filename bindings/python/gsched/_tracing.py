# SPDX-License-Identifier: LGPL-2.1-or-later
"""Calls a function on arrays that have no values, to get what it does as a program."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Sequence

import numpy as np

import gsched as gs
from gsched._lazy.nodes import Node, leaf
from gsched._lazy.programs import Program, find_pending, make_program
from gsched._lazy.variables import Trace, Variable
from gsched._operands import make_array

if TYPE_CHECKING:
    from gsched._array import Array


def is_array(x: Any) -> bool:
    return isinstance(x, (gs.Array, np.ndarray, np.generic))


class Recording:
    """What a function did with stand-ins for these arrays, which have their types, shapes and devices.

    The function gets the stand-ins as a list, and gives a list of nodes.
    """

    def __init__(self, arrays: Sequence[Array], function: Callable[[list[Any]], list[Node]]) -> None:
        self._trace = Trace()
        with self._trace.recording():
            self.parameters = [leaf(x.dtype, x.shape, x._variable.node.device) for x in arrays]
            variables = [Variable(node) for node in self.parameters]
            self.results = function([make_array(variable, (), x._is_scalar) for variable, x in zip(variables, arrays)])

        # The last values of the stand-ins that it has updated in place, by their position.
        self.updated = {place: variable.node for place, variable in enumerate(variables)
                        if variable.node is not self.parameters[place]}

    @property
    def written(self) -> dict[Variable, Node]:
        """The last values of the arrays from outside that it has updated."""
        return self._trace.written

    def is_from_outside(self, node: Node) -> bool:
        return node not in self._trace

    def make_program(self, results: Sequence[Node], others: list[Node]) -> Program:
        """Its inputs are the stand-ins and then `others`, to which it appends what else it reads."""
        inputs = [*self.parameters, *others]
        program = make_program(find_pending(results, self._trace), results, inputs)
        others[:] = inputs[len(self.parameters):]
        return program
