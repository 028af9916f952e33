#!/usr/bin/python3
"""list-interface.py BUILD: prints all that a program can rely on, one item on each line."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

SOURCE = Path(__file__).resolve().parent.parent
CALLS = {"callback", "constructor", "function", "method", "signal"}
# What changes the meaning of an argument, a result or a property.
QUALITIES = ["direction", "transfer-ownership", "nullable", "optional", "scope", "writable", "construct-only", "closure", "destroy"]
LIST_METHODS = """imports.gi.versions.Gsched = '1';
for (const name of ARGV) {
    const members = Object.entries(Object.getOwnPropertyDescriptors(imports.gi.Gsched[name].prototype));
    print(name, ...members.filter(([, {value}]) => typeof value === 'function').map(([key]) => key));
}"""


def tag_of(element: Element) -> str:
    return element.tag.split("}")[1]


def output_of(*command: str | Path, **variables: str) -> str:
    environment = {**os.environ, "LC_ALL": "C.UTF-8", **variables}
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True, env=environment).stdout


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


def list_vala(vapi: str, namespace: str) -> Iterator[str]:
    """Vala has names and default arguments of its own. Each accessor of a property has a line, so that it can gain one."""
    prefix = "" if namespace == "Gsched" else f"{namespace}."
    owner = ""
    for indent, line in re.findall(r"^(\t+)(public .*?|[A-Z][A-Z\d_]*)(?:[;,]| \{)?$", vapi, re.MULTILINE):
        line = re.sub(r"^public (sealed )?|\[CCode [^]]*\] ", "", line)
        if len(indent) == 1:
            owner = line.split(" : ")[0].split()[-1]
        start = f"vala {prefix + owner if len(indent) > 1 else namespace}: "
        declaration, _, accessors = line.partition(" { ")
        yield from (f"{start}{declaration} {accessor}" for accessor in re.findall(r"(?:owned )?get|set|construct", accessors))
        if not accessors:
            yield start + line


def list_library(library: Path) -> Iterator[str]:
    yield "soname " + output_of("objdump", "-p", library).split("SONAME")[1].split()[0]
    symbols = output_of("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
    # Those with an underscore are the linker's own.
    yield from (f"symbol {symbol}" for symbol in symbols if not symbol.startswith("_"))


def list_bindings(build: Path, gir: Element, scratch: str) -> Iterator[str]:
    variables = {
        "GI_TYPELIB_PATH": f"{build}/introspection:{build}/bindings/gtk",
        "LD_LIBRARY_PATH": f"{build}/libgsched:{build}/bindings/gtk",
        "PYTHONPATH": f"{SOURCE}/bindings/python",
        "GJS_PATH": f"{SOURCE}/bindings/gjs",
        "GST_PLUGIN_PATH": f"{build}/bindings/gstreamer",
        "GST_PLUGIN_SYSTEM_PATH": "",
        "GST_REGISTRY": f"{scratch}/registry",
    }
    yield from output_of(sys.executable, "-B", SOURCE / "tools/list-bindings.py", **variables).splitlines()

    # JavaScript does not tell a function's arguments, so the programs of each release show those.
    classes = {owner.attrib["name"]: {part.get("name") for part in owner} for owner in gir.iterfind("{*}class")}
    for line in output_of("gjs", "-c", LIST_METHODS, *classes, **variables).splitlines():
        owner, *methods = line.split()
        yield from (f"gjs {owner}.{method}" for method in methods if method not in {*classes[owner], "constructor"})


def list_tool(tool: Path) -> Iterator[str]:
    # A saved graph leaves default attributes out.
    for operator in json.loads(output_of(tool, "ops", "--json"))["operators"]:
        yield from (f"operator {operator['name']} argument {index}: {name}" for index, name in enumerate(operator["args"]))
        yield from (f"operator {operator['name']} attribute {attribute}" for attribute in operator["attributes"])
        yield f"operator {operator['name']}"
    for command in re.findall(r"^  ([a-z]+) +(?:FILE|\[NAME\])? +[A-Z]", output_of(tool, "--help"), re.MULTILINE):
        for flags in re.findall(r"^  (-[^ =]+(?: --[\w-]+)?)", output_of(tool, command, "--help"), re.MULTILINE):
            yield from (f"flag gsched-inspect {command} {flag}" for flag in flags.split(", "))


def read_namespace(gir: Path) -> Element:
    return next(ElementTree.parse(gir).iterfind("{*}namespace"))


def list_interface(build: Path) -> Iterator[str]:
    gir = read_namespace(build / "introspection/Gsched-1.gir")
    yield from list_library(build / "libgsched/libgsched-1.so")
    yield from walk(gir, "")
    yield from list_vala((build / "vapi/gsched-1.vapi").read_text(), "Gsched")
    yield from list_library(build / "bindings/gtk/libgsched-gtk-1.so")
    yield from walk(read_namespace(build / "bindings/gtk/GschedGtk-1.gir"), "GschedGtk.")
    yield from list_vala((build / "bindings/gtk/gsched-gtk-1.vapi").read_text(), "GschedGtk")
    with tempfile.TemporaryDirectory() as scratch:
        yield from list_bindings(build, gir, scratch)
    yield from list_tool(build / "tools/gsched-inspect")


if __name__ == "__main__":
    print(*sorted(set(list_interface(Path(sys.argv[1]).resolve()))), sep="\n")
