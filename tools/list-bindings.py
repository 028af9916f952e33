"""The part of list-interface.py that has to load a build: properties' defaults, Python's names, and the element."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gi

gi.require_versions({"Gsched": "1", "GschedGtk": "1", "Gst": "1.0"})
from gi.repository import GObject, Gsched, GschedGtk, Gst  # noqa: E402

import gsched  # noqa: E402

Parameter = inspect.Parameter
# Private names, and the methods that only say how an object is made or stored.
UNLISTED = re.compile(
    "_[^_]|__(init|new|get|del|setattr|delattr|reduce|getnewargs|getstate|setstate|sizeof|replace|annotate_func)__")


def spell(value: Any) -> str:
    """The same text in every process."""
    if isinstance(value, (GObject.GEnum, GObject.GFlags)):
        names = [name for name, member in vars(type(value)).items() if name.isupper() and member == value]
        return f"Gsched.{type(value).__name__}.{names[0]}"
    if type(value) is object:
        return "..."
    return getattr(value, "__name__", None) or repr(value)


def list_arguments(name: str, function: Any) -> Iterator[str]:
    """One line for each, so that more can be added."""
    arguments = inspect.signature(function).parameters.values()
    for index, argument in enumerate(arguments):
        default = "" if argument.default is Parameter.empty else f"={spell(argument.default)}"
        if argument.kind == Parameter.VAR_POSITIONAL:
            yield f"python {name} takes more arguments"
        elif argument.kind == Parameter.VAR_KEYWORD:
            yield f"python {name} takes more keywords"
        elif argument.kind == Parameter.KEYWORD_ONLY:
            yield f"python {name} keyword: {argument.name}{default}"
        elif argument.name != "self":
            yield f"python {name} argument {index}: {argument.name}{default}"
    by_name = [argument.name for argument in arguments if argument.kind == Parameter.POSITIONAL_OR_KEYWORD]
    yield from [f"python {name} takes names from {first} on" for first in by_name if first != "self" and "__" not in name][:1]


def is_ours(owner: type) -> bool:
    return re.match(r"gsched\b|gi\.overrides\._?[Gg]sched", owner.__module__) is not None


def list_members(name: str, owners: list[type]) -> Iterator[str]:
    """The methods and properties of a class, which are those of @owners. Its attributes are its own business."""
    members = {key: member for owner in reversed(owners) for key, member in vars(owner).items() if not UNLISTED.match(key)}
    for key, member in members.items():
        function = getattr(member, "__func__", member)
        if inspect.isfunction(function) or isinstance(member, property):
            yield f"python {name}.{key}"
        if inspect.isfunction(function):
            yield from list_arguments(f"{name}.{key}", function)


def list_overrides() -> Iterator[str]:
    for name in gi.overrides.Gsched.__all__:
        overriding = getattr(Gsched, name)
        mixins = [base for base in overriding.__mro__ if is_ours(base) and not issubclass(base, GObject.Object)]
        yield from list_members(name, [overriding, *mixins])


def list_result(name: str, function: Any) -> Iterator[str]:
    """A class that the module does not name, such as that of a model, is known by the function that returns it."""
    annotation = function.__annotations__.get("return")
    class_name = annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")
    result = function.__globals__.get(class_name.split("[")[0])
    if inspect.isclass(result) and is_ours(result) and result.__name__ not in gsched.__all__ + gsched.random.__all__:
        yield from list_members(f"{name}()", [result])
        yield from (f"python {name}().{field}" for field in getattr(result, "__match_args__", ()))


def list_module(module: Any) -> Iterator[str]:
    for key in module.__all__:
        name, member = f"{module.__name__}.{key}", getattr(module, key)
        yield f"python {name}"
        if inspect.ismodule(member):
            yield from list_module(member)
        elif inspect.isclass(member) and key == member.__name__:
            yield from list_members(name, [base for base in member.__mro__ if is_ours(base)])
        elif callable(member) and not inspect.isclass(member):
            yield from list_arguments(name, member)
        if inspect.isfunction(member):
            yield from list_result(name, inspect.unwrap(member))


def list_own_properties(gtype: Any) -> list[Any]:
    return [spec for spec in GObject.list_properties(gtype) if spec.owner_type == gtype]


def spell_default(spec: Any) -> str:
    """Newer versions of PyGObject have a method for it, which gives an empty list for NULL."""
    value = spec.get_default_value() if hasattr(spec, "get_default_value") else spec.default_value
    return spell(None if value == [] else value)


def list_defaults(namespace: Any) -> Iterator[str]:
    for owner in (getattr(namespace, name) for name in dir(namespace) if name[0].isupper()):
        if inspect.isclass(owner) and issubclass(owner, GObject.Object):
            for spec in list_own_properties(owner.__gtype__):
                if spec.flags & GObject.ParamFlags.WRITABLE:
                    yield f"default {owner.__gtype__.name}.{spec.name} = {spell_default(spec)}"


def list_element() -> Iterator[str]:
    """A pipeline's description names properties, the members of their enumerations, and formats."""
    qualities = {"writable": GObject.ParamFlags.WRITABLE, "controllable": Gst.PARAM_CONTROLLABLE, "live": Gst.PARAM_MUTABLE_PLAYING}
    Gst.init(None)
    element = Gst.ElementFactory.make("gschedfilter")
    element.set_property("location", str(Path(__file__).parent.parent / "data/examples/adjust/adjust.json"))
    yield from (f"element implements {interface.name}" for interface in element.__gtype__.interfaces)
    for owner, gtype in (("element", element.__gtype__), ("element's child", element.get_child_by_index(0).__gtype__)):
        for spec in list_own_properties(gtype):
            yield f"{owner} {spec.name}: {spec.value_type.name} = {spell_default(spec)}"
            yield from (f"{owner} {spec.name} is {quality}" for quality, flag in qualities.items() if int(spec.flags) & int(flag))
            if spec.value_type.is_a(GObject.TYPE_ENUM):
                yield from (f"{owner} {spec.name} takes {member.value_nick}" for member in spec.enum_class.__enum_values__.values())
    for pad in element.get_pad_template_list():
        for formats in re.findall(r"format=\(string\)\{(.*?)\}", pad.get_caps().to_string()):
            yield from (f"element pad {pad.name_template} takes {name.strip()}" for name in formats.split(","))


if __name__ == "__main__":
    print(*list_defaults(Gsched), *list_defaults(GschedGtk), *list_overrides(), *list_module(gsched), *list_element(), sep="\n")
