# SPDX-License-Identifier: LGPL-2.1-or-later
"""Arguments and results may be nested in tuples, lists and dictionaries. These take such a tree apart, and build it again."""

from __future__ import annotations

from typing import Any, Iterable, Iterator, Optional

# None for a leaf. Otherwise the class, the keys of a dictionary or None, and the children's structures.
Structure = Optional[tuple[type[Any], Optional[tuple[Any, ...]], tuple[Any, ...]]]


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def _take_apart(children: Iterable[Any], leaves: list[Any]) -> tuple[Structure, ...]:
    structures: list[Structure] = []
    for child in children:
        kind = type(child)
        if kind is dict:
            structures.append((kind, tuple(child), _take_apart(child.values(), leaves)))
        elif kind is tuple or kind is list or (isinstance(child, tuple) and _is_named_tuple(kind)):
            structures.append((kind, None, _take_apart(child, leaves)))
        else:
            structures.append(None)
            leaves.append(child)
    return tuple(structures)


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, _take_apart((tree,), leaves)[0]


def rebuild(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, structures = structure
    children = [rebuild(child, leaves) for child in structures]
    if keys is not None:
        return dict(zip(keys, children))
    return kind(*children) if _is_named_tuple(kind) else kind(children)


def flatten_as(structure: Structure, tree: Any) -> list[Any] | None:
    """The leaves in that structure's order, or None if the tree has another. Lists pass for tuples, and keys have any order."""
    if structure is None:
        return [tree] if flatten(tree)[1] is None else None
    _, keys, structures = structure
    if keys is not None and isinstance(tree, dict) and tree.keys() == set(keys):
        tree = [tree[key] for key in keys]
    elif keys is not None or not isinstance(tree, (tuple, list)) or len(tree) != len(structures):
        return None

    parts = [flatten_as(child, part) for child, part in zip(structures, tree)]
    return None if any(part is None for part in parts) else [leaf for part in parts for leaf in part or ()]


def name_leaves(structure: Structure, name: str, is_top: bool = True) -> list[str]:
    """A name for each leaf, such as `result_0`. Where the top has keys, those stand in the place of the name."""
    if structure is None:
        return [name]
    kind, keys, structures = structure
    labels = keys or getattr(kind, "_fields", None)
    prefix = "" if labels and is_top else f"{name}_"
    return [leaf for label, child in zip(labels or range(len(structures)), structures)
            for leaf in name_leaves(child, f"{prefix}{label}", is_top=False)]
