# SPDX-License-Identifier: LGPL-2.1-or-later
"""Waits for arrays, in a thread or under asyncio."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import gsched as gs
from gsched._lazy import evaluation
from gsched._lazy.library import GLib, convert_error
from gsched._lazy.nodes import Node
from gsched._trees import flatten
from gsched._views import Picking

if TYPE_CHECKING:
    from gsched._array import Array


def eval(*arrays: Any) -> None:
    """Computes the arrays together, and waits for them. They may be in tuples, lists and dictionaries."""
    nodes = []
    for x in flatten(arrays)[0]:
        if isinstance(x, gs.Array):
            # A view needs its array, and those of its indices that lie on the device.
            nodes.append(x._variable.node)
            nodes += [node for step in x._steps if isinstance(step, Picking) for node in step.list_nodes()]
    evaluation.wait(nodes)


async def _submit_async(node: Node) -> None:
    """Submitting may compile, or wait for earlier runs, so a thread does it."""
    import asyncio

    claim = node.token
    await asyncio.to_thread(evaluation.submit, [node])
    del claim


async def wait_async(x: Array) -> Array:
    # Another task may update the array meanwhile.
    while (node := x._variable.node).op is not None:
        await _submit_async(node)
    evaluation.submit([node])
    try:
        await evaluation.fetch(node)
    except GLib.Error as error:
        raise convert_error(error) from None
    evaluation.raise_failed_checks(node)
    return x
