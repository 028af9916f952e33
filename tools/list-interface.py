#!/usr/bin/env python3
"""list-interface.py BUILD: prints all that a program can rely on, one item on each line."""

import ast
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


def list_vala(vapi: str) -> Iterator[str]:
    """Vala has names and default arguments of its own."""
    owner = ""
    for indent, line in re.findall(r"^(\t+)public (.*?)(?:;| \{)$", vapi, re.MULTILINE):
        if len(indent) == 1:
            owner = line.split(" : ")[0].split()[-1]
        if "(" in line:
            signature = re.sub(r"\[CCode [^]]*\] ", "", line)
            yield f"vala {owner if len(indent) > 1 else 'Gsched'}: {signature}"


def list_python_arguments(name: str, arguments: ast.arguments) -> Iterator[str]:
    """One line for each, so that more can be added."""
    placed = arguments.posonlyargs + arguments.args
    defaults = [None] * (len(placed) - len(arguments.defaults)) + [*arguments.defaults, *arguments.kw_defaults]
    for index, (argument, default) in enumerate(zip(placed + arguments.kwonlyargs, defaults)):
        if argument.arg != "self":
            place = f"argument {index}" if index < len(placed) else "keyword"
            yield f"python {name} {place}: {argument.arg}{'=' + ast.unparse(default) if default else ''}"


def list_python(overrides: str) -> Iterator[str]:
    classes = (node for node in ast.parse(overrides).body if isinstance(node, ast.ClassDef))
    for owner in (node for node in classes if "override" in map(ast.unparse, node.decorator_list)):
        for method in owner.body:
            if isinstance(method, (ast.FunctionDef, ast.AsyncFunctionDef)) and not re.match("_[a-z]", method.name):
                name = f"{owner.name}.{method.name}"
                yield f"python {name}"
                yield from list_python_arguments(name, method.args)


def list_interface(build: Path) -> Iterator[str]:
    for library in ("libgsched/libgsched-1.so", "bindings/gtk/libgsched-gtk-1.so"):
        symbols = output_of("nm", "-D", "--defined-only", "--format=just-symbols", build / library).split()
        # Those with an underscore are the linker's own.
        yield from (f"symbol {symbol}" for symbol in symbols if not symbol.startswith("_"))
    for namespace in ElementTree.parse(build / "bindings/gtk/GschedGtk-1.gir").iterfind("{*}namespace"):
        yield from walk(namespace, "GschedGtk.")
    for namespace in ElementTree.parse(build / "introspection/Gsched-1.gir").iterfind("{*}namespace"):
        yield from walk(namespace, "")
    yield from list_vala((build / "vapi/gsched-1.vapi").read_text())
    for module in (Path(__file__).parent.parent / "bindings/python/gi/overrides").glob("*.py"):
        yield from list_python(module.read_text())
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
