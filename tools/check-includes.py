#!/usr/bin/env python3
"""Fails if an include in libgsched points to a higher layer, or if files include each other in a circle."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the top down. A file may include its own layer and those below it.
LAYERS = [
    "filter", "api", "report", "io", "eager", "tile", "incremental", "compile", "codegen", "ops", "ir", "graph",
    "run/replay", "run", "run/memory", "run/queue", "run/job",
    "plan", "device", "kernel", "base",
]

# The planner is a pure function, so it knows no device although that layer is below it.
FORBIDDEN = {("plan", "device")}


def layer_of(path: str) -> str:
    return max((layer for layer in LAYERS if path.startswith(layer + "/")), key=len, default="")


def list_includes(root: Path) -> Iterator[tuple[str, str]]:
    """Gives each file with each file of the library that it includes, however the include is spelled."""
    files = sorted(root.rglob("*.[ch]"))
    by_name = {file.name: str(file.relative_to(root)) for file in files}
    # The one header that programs include lists every public class.
    for file in (file for file in files if file.name != "gsched.h"):
        for name in re.findall(r'^\s*#\s*include\s*["<](?:.*/)?([^/">]+)[">]', file.read_text(), re.MULTILINE):
            if name in by_name:
                yield str(file.relative_to(root)), by_name[name]


def find_problems(root: Path) -> Iterator[str]:
    # A module is a header with its source file, and with its private header if it has one.
    modules: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()

    for file, included in list_includes(root):
        upper, lower = layer_of(file), layer_of(included)
        module, needed = (re.sub(r"(-private)?\.[ch]$", "", path) for path in (file, included))
        if not upper or not lower:
            yield f"{included if upper else file} is in no layer"
        elif LAYERS.index(lower) < LAYERS.index(upper) or (upper, lower) in FORBIDDEN:
            yield f"{file} includes {included}, but {upper}/ may not know {lower}/"
        elif module != needed and upper != "api":  # public classes refer to each other, as a graph and its tensors do
            modules.add(module, needed)

    try:
        modules.prepare()
    except graphlib.CycleError as error:
        yield "These include each other in a circle: " + " <- ".join(error.args[1])


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "libgsched"
    problems = sorted(set(find_problems(root)))
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
