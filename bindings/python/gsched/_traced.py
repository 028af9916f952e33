# SPDX-License-Identifier: LGPL-2.1-or-later
"""One trace of a jitted function, with all that is needed to repeat it for other arguments."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Callable, Sequence

import gsched as gs
from gsched._lazy.control import Call
from gsched._lazy.nodes import Node
from gsched._lazy.variables import Variable
from gsched._numbers import TracedNumber, number_node
from gsched._operands import as_array, wrap
from gsched._tracing import Recording, describe, is_array
from gsched._trees import Structure, flatten, rebuild

if TYPE_CHECKING:
    from gsched._array import Array


# In a result's leaves, these stand for an array that the program gives, and for one among the arguments.
COMPUTED = object()


@dataclass
class Argument:
    place: int


def is_traced_number(x: Any) -> bool:
    return type(x) is float or type(x) is int


class Traced:
    """The program's inputs are the arrays among the arguments, and then `others`.

    Its results are the arrays that the function gives, the arguments that it updates, and the arrays from outside that it updates.
    """

    def __init__(self, function: Callable[..., Any], leaves: Sequence[Any], structure: Structure) -> None:
        self.fixed: set[int] = set()  # the places among the leaves of the numbers whose values it has looked at
        self.places = [place for place, x in enumerate(leaves) if type(x) is gs.Array]
        self.given: list[Any] = []  # the leaves of its result
        self.structure: Structure = None  # of its result

        types = [(leaves[place].dtype, leaves[place].shape) for place in self.places]
        recording = Recording(types, lambda stand_ins: self._run(function, leaves, structure, stand_ins))
        self.updated = [self.places[position] for position in recording.updated]
        self.written = list(recording.written)
        self.updates_arrays = bool(self.updated or self.written)

        results = [*recording.results, *recording.updated.values(), *recording.written.values()]
        self.others: list[Node] = []
        self.call = Call(recording.make_program(results, self.others))
        self.types = describe(results)

        # An array from outside may be updated between calls, so its variable is asked each time.
        self.variables = {place: variable for place, node in enumerate(self.others)
                          if recording.is_from_outside(node) and node.is_held and (variable := node.owner()) is not None}
        self._numbers = [place for place, node in enumerate(self.others) if type(node.number) is TracedNumber]

    def _run(self, function: Callable[..., Any], leaves: Sequence[Any], structure: Structure, stand_ins: list[Array]) -> list[Node]:
        numbers = [x if is_traced_number(x) else None for x in leaves]
        arguments = list(leaves)
        for place, stand_in in zip(self.places, stand_ins):
            stand_in._is_scalar = leaves[place]._is_scalar
            arguments[place] = stand_in
        for place, x in enumerate(numbers):
            if x is not None:
                arguments[place] = TracedNumber(operator.itemgetter(place), numbers, frozenset([place]), self.fixed)

        args, keywords = rebuild(structure, iter(arguments))
        given, self.structure = flatten(function(*args, **keywords))

        # An argument that is given back stays the caller's array, so that `x += 1; return x` makes no copy.
        returned = {id(stand_in): Argument(place) for place, stand_in in zip(self.places, stand_ins)}
        self.given = [returned.get(id(x), COMPUTED if is_array(x) else x) for x in given]
        return [as_array(x)._node for x, kept in zip(given, self.given) if kept is COMPUTED]

    def list_other_inputs(self, leaves: Sequence[Any]) -> list[Node]:
        inputs = list(self.others)
        for place, variable in self.variables.items():
            inputs[place] = variable.node
        for place in self._numbers:
            inputs[place] = number_node(inputs[place].number.compute(leaves), inputs[place].dtype)
        return inputs

    def check_updates(self, leaves: Sequence[Any], given: Sequence[Any]) -> None:
        if any(leaves[place] is not given[place] for place in self.updated):
            raise TypeError("The function updates an argument, and a NumPy array would never see that: give asarray() of it")

    def has_aliases(self, arrays: Sequence[Array]) -> bool:
        variables: list[Variable] = [*[x._variable for x in arrays], *{*self.variables.values(), *self.written}]
        return len(set(variables)) < len(variables)

    def finish(self, results: Sequence[Node], leaves: Sequence[Any]) -> Any:
        """Makes the function's updates, and gives its result."""
        computed = iter(results)
        given = []
        for kept in self.given:
            if kept is COMPUTED:
                kept = wrap(next(computed))
            elif type(kept) is Argument:
                kept = leaves[kept.place]
            elif type(kept) is TracedNumber:
                kept = kept.compute(leaves)
            given.append(kept)

        for place in self.updated:
            leaves[place]._assign(next(computed))
        for variable in self.written:
            variable.assign(next(computed))
        return rebuild(self.structure, iter(given))
