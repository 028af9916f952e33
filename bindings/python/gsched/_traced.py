# SPDX-License-Identifier: LGPL-2.1-or-later
"""One trace of a jitted function, with all that is needed to repeat it for other arguments."""

from __future__ import annotations

import operator
import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Callable, Sequence

import gsched as gs
from gsched._lazy.control import Call
from gsched._lazy.evaluation import submit_if_due
from gsched._lazy.nodes import Node, list_types
from gsched._lazy.variables import Variable
from gsched._numbers import number_node
from gsched._operands import as_array, wrap
from gsched._traced_numbers import TracedNumber, can_be_traced
from gsched._tracing import Recording, is_array
from gsched._trees import Structure, flatten, rebuild

if TYPE_CHECKING:
    from gsched._array import Array


# Among a result's leaves, it stands for an array that the program gives.
COMPUTED = object()


@dataclass
class Argument:
    """Among a result's leaves, it stands for an argument that is given back."""

    place: int


def _follow(reference: Callable[[], Variable | None]) -> Variable:
    variable = reference()
    if variable is None:
        raise RuntimeError("Another thread has dropped an array while a jitted function that uses it was called")
    return variable


class Traced:
    """The program's inputs are the arrays among the arguments, and then `others`.

    Its results are the arrays that the function gives, the arguments that it updates, and the arrays from outside that it updates.
    """

    def __init__(self, function: Callable[..., Any], leaves: Sequence[Any], structure: Structure) -> None:
        self.fixed: set[int] = set()  # the places among the leaves of the numbers whose values it has looked at
        self.places = [place for place, x in enumerate(leaves) if type(x) is gs.Array]
        self.given: list[Any] = []  # the leaves of its result
        self.structure: Structure = None  # of its result

        arrays = [leaves[place] for place in self.places]
        recording = Recording(arrays, lambda stand_ins: self._run(function, leaves, structure, stand_ins))
        self.updated = [self.places[position] for position in recording.updated]
        self.written = [weakref.ref(variable) for variable in recording.written]
        self.updates_arrays = bool(self.updated or self.written)

        results = [*recording.results, *recording.updated.values(), *recording.written.values()]
        self.others: list[Node] = []
        self.call = Call(recording.make_program(results, self.others))
        self.types = list_types(results)

        # An array from outside may be updated between calls, so its variable is asked each time. The references are weak, so
        # that it shows when the array has been replaced.
        self.variables = {place: node.owner for place, node in enumerate(self.others) if recording.is_from_outside(node)}
        self.outside: list[Callable[[], Variable | None]] = [*self.variables.values(), *self.written]
        self._numbers = [place for place, node in enumerate(self.others) if type(node.number) is TracedNumber]
        # An update would overwrite an array that the function has made from data on the host, if nothing claimed it.
        self._claims = [node.token for node in self.others if not recording.is_from_outside(node)]

        if self.is_stale():
            raise TypeError("The function replaces an array from outside, as in `self.w = self.w + 1`, and later calls would not. "
                            "Update it in place, as in `self.w[...] += 1`, or take it as an argument and return the new one")

    def is_stale(self) -> bool:
        """Whether an array from outside is gone. The function would then find another under its name."""
        return any([reference() is None for reference in self.outside])

    def _run(self, function: Callable[..., Any], leaves: Sequence[Any], structure: Structure, stand_ins: list[Array]) -> list[Node]:
        numbers = [x if can_be_traced(x) else None for x in leaves]
        arguments = list(leaves)
        for place, stand_in in zip(self.places, stand_ins):
            arguments[place] = stand_in
        for place, x in enumerate(numbers):
            if x is not None:
                arguments[place] = TracedNumber(operator.itemgetter(place), numbers, frozenset([place]), self.fixed)

        args, keywords = rebuild(structure, iter(arguments))
        given, self.structure = flatten(function(*args, **keywords))

        # The function has got copies of the caller's lists and dictionaries.
        known = set(map(id, [*arguments, *given]))
        if any(id(x) not in known for x in flatten((args, keywords))[0]):
            raise TypeError("The function changes a list or a dictionary among its arguments, and the caller would never see that. "
                            "Return it, or update its arrays in place")

        # An argument that is given back stays the caller's array, so that `x += 1; return x` makes no copy.
        returned = {id(stand_in): Argument(place) for place, stand_in in zip(self.places, stand_ins)}
        self.given = [returned.get(id(x), COMPUTED if is_array(x) else x) for x in given]
        return [as_array(x)._node for x, kept in zip(given, self.given) if kept is COMPUTED]

    def list_other_inputs(self, leaves: Sequence[Any]) -> list[Node]:
        inputs = list(self.others)
        for place, reference in self.variables.items():
            inputs[place] = _follow(reference).node
        for place in self._numbers:
            inputs[place] = number_node(inputs[place].number.compute(leaves), inputs[place].dtype)
        return inputs

    def check_updates(self, leaves: Sequence[Any], given: Sequence[Any]) -> None:
        if any(leaves[place] is not given[place] for place in self.updated):
            raise TypeError("The function updates an argument, and a NumPy array would never see that: give asarray() of it")

    def has_aliases(self, arrays: Sequence[Array]) -> bool:
        variables = [*[x._variable for x in arrays], *set(map(_follow, self.outside))]
        # Two that share their memory with others may also share it with each other.
        return len(set(variables)) < len(variables) or sum([variable.is_shared for variable in variables]) > 1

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
        for reference in self.written:
            _follow(reference).assign(next(computed))
        if self.updates_arrays:
            # One that was written to a view is part of that array's work now.
            for node in results:
                if node.is_held:
                    submit_if_due(node)
        return rebuild(self.structure, iter(given))
