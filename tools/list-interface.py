#!/usr/bin/env python3
"""list-interface.py BUILD: prints all that a program can rely on, one item on each line."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

CALLS = {"callback", "constructor", "function", "method", "signal"}
# What changes the meaning of an argument, a result or a property.
QUALITIES = ["direction", "transfer-ownership", "nullable", "optional", "scope", "writable", "construct-only", "closure", "destroy"]


def tag_of(element: Element) -> str:
    return element.tag.split("}")[1]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def type_of(element: Element) -> str:
    words = [part.get("name", tag_of(part)) for part in element.iter() if tag_of(part) in ("array", "type")]
    for quality in QUALITIES:
        if element.get(quality, "none") != "none":
            words.append(f"{quality}={element.get(quality)}")
    for array in element.iterfind("{*}array"):
        words += (f"{key}={array.get(key)}" for key in ("length", "zero-terminated") if key in array.attrib)
    return " ".join(words)


def describe(element: Element) -> str:
    kind = tag_of(element)
    if kind in CALLS:
        arguments = ", ".join(f"{part.get('name')}: {type_of(part)}" for part in element.iterfind("{*}parameters/{*}parameter"))
        results = "".join(type_of(part) for part in element.iterfind("{*}return-value"))
        return f" ({arguments}) -> {results}{' throws' if element.get('throws') else ''}"
    if kind in ("constant", "field", "property"):
        return f": {type_of(element)}"
    if kind == "member":
        return f" = {element.get('value')}"
    return f": {element.get('parent')}" if kind == "class" else ""


def walk(parent: Element, prefix: str) -> Iterator[str]:
    for element in parent:
        name = element.get("name")
        if name is not None and tag_of(element) not in ("array", "attribute", "docsection", "type"):
            yield f"{tag_of(element)} {prefix}{name}{describe(element)}{', for C' if element.get('introspectable') == '0' else ''}"
            yield from walk(element, f"{prefix}{name}.")


def list_interface(build: Path) -> Iterator[str]:
    for symbol in output_of("nm", "-D", "--defined-only", "--format=just-symbols", build / "libgsched/libgsched-1.so").split():
        yield f"symbol {symbol}"
    for namespace in ElementTree.parse(build / "introspection/Gsched-1.gir").iterfind("{*}namespace"):
        yield from walk(namespace, "")
    tool = build / "tools/gsched-inspect"
    # A saved graph leaves default attributes out.
    for operator in json.loads(output_of(tool, "ops", "--json"))["operators"]:
        yield from (f"operator {operator['name']} argument {index}: {name}" for index, name in enumerate(operator["args"]))
        yield from (f"operator {operator['name']} attribute {attribute}" for attribute in operator["attributes"])
        yield f"operator {operator['name']}"
    for command in re.findall(r"^  ([a-z]+) +(?:FILE|\[NAME\])? +[A-Z]", output_of(tool, "--help"), re.MULTILINE):
        for flags in re.findall(r"^  (-[^ =]+(?: --[\w-]+)?)", output_of(tool, command, "--help"), re.MULTILINE):
            yield from (f"flag gsched-inspect {command} {flag}" for flag in flags.split(", "))


if __name__ == "__main__":
    print(*sorted(set(list_interface(Path(sys.argv[1])))), sep="\n")
