"""Calls every introspected function with seeded, mostly wrong arguments, and prints how many calls succeeded."""

import contextlib
import itertools
import random
import sys

import gi
from support import SCALE

gi.require_version("Gsched", "1")
from gi import _gi  # noqa: E402
from gi.repository import Gio, GLib, GObject, Gsched  # noqa: E402

rng = random.Random(int(sys.argv[1]))
Tag = _gi.TypeTag
# Newer versions of PyGObject have other names for these.
get_type = getattr(_gi.ArgInfo, "get_type_info", None) or _gi.ArgInfo.get_type
get_length_index = getattr(_gi.TypeInfo, "get_array_length_index", None) or _gi.TypeInfo.get_array_length
TEXTS = ["", "x", "y", "n", "f32", "u8", "i4", "gain", "scale", "cpu", "gpu0", "n / 0", "-1", "é\n\"", "{}", SCALE, "Relu", "Add",
         "axis=0"]
NUMBERS = [0, 1, 2, 4, 16, -1, -2**31, 2**31 - 1, 2**62]
cancelled = Gio.Cancellable()
cancelled.cancel()

# A wrong result for a _finish is a critical in all of GIO, and the others take long or change what later calls need.
# Nothing can check an address.
LEFT_OUT = ("_finish", "calibrate", "set_budget", "new_from_address")


def make_objects():
    context, graph = Gsched.Context.new(), Gsched.Graph()
    kernel = Gsched.Kernel.new_from_glsl("scale", SCALE)
    tensors = [graph.add_input("x", "f32", ["4"]), graph.add_output("y", "f32", ["4"])]
    operation = graph.add_kernel(kernel, tensors, "scale")
    operation.set_param("gain", 2)
    plan, buffer = context.compile(graph, None, None), Gsched.Buffer.new(context, "f32", [4])
    plan.bind("x", buffer)
    run = plan.submit()
    run.wait(None)
    made = [context, Gsched.Context.new_for_devices(["cpu"]), graph, kernel, *tensors, operation, plan, buffer, run,
            Gsched.Buffer.new(context, "f32", [4]), Gsched.Buffer.new(context, "u8", [16]).map(Gsched.Access.READ_WRITE, None),
            context.get_device("gpu0"), context.get_file_pool(), context.describe_machine(), Gsched.Launch.new(kernel),
            Gsched.Scheduler.new(context), Gsched.Graph().add_input("x", "f32", []), GLib.Bytes(b""), GLib.Bytes(bytes(16)),
            Gio.File.new_for_path("missing/file"), Gio.File.new_for_path("."), Gio.File.new_for_uri("none://a"), cancelled]
    return made + [kind() for kind in CLASSES]


def choose(kind, objects):
    tag = kind.get_tag()
    if tag == Tag.ARRAY:
        return [rng.choice([choose(kind.get_param_type(0), objects)] * 7 + [None]) for _ in range(rng.randrange(4))]
    if tag == Tag.UTF8:
        return rng.choice(TEXTS)
    if tag == Tag.ERROR:
        return GLib.Error("failed")
    if tag != Tag.INTERFACE:
        return rng.choice(NUMBERS + [float("nan")] * (tag == Tag.DOUBLE))
    interface = kind.get_interface()
    if isinstance(interface, _gi.CallbackInfo):
        return lambda *_: rng.random() < 0.5
    if isinstance(interface, _gi.EnumInfo):
        return getattr(Gsched, interface.get_name())(rng.choice(interface.get_values()).get_value())
    if interface.get_name() == "Value":
        return rng.choice([*TEXTS, 1, 2.5, True, objects[0], GLib.Variant("ad", [])])
    if interface.get_name() == "Object":
        # A graph as the owner of its own callbacks is a critical.
        return rng.choice([item for item in objects if isinstance(item, GObject.Object) and not isinstance(item, Gsched.Graph)])
    wanted = getattr({"Gsched": Gsched, "Gio": Gio, "GLib": GLib}[interface.get_namespace()], interface.get_name())
    return rng.choice([item for item in objects if isinstance(item, wanted)])


def arguments(function, objects):
    infos = function.get_arguments()
    lengths = {get_length_index(get_type(info)) for info in infos}
    for index, info in enumerate(infos):
        if index in lengths or info.get_direction() != _gi.Direction.IN or info.get_name() in ("user_data", "destroy"):
            continue
        may_be_none = info.may_be_null() and info.get_name() != "cancellable"
        yield None if may_be_none and rng.random() < 0.3 else choose(get_type(info), objects)


INFOS = _gi.Repository.get_default().get_infos("Gsched")
CLASSES = [getattr(Gsched, info.get_name()) for info in INFOS if isinstance(info, _gi.ObjectInfo)]
CALLS = [(kind, method) for kind in CLASSES for method in kind.__info__.get_methods() if not method.get_name().endswith(LEFT_OUT)]

n_succeeded = 0
for _ in range(4):
    pool = make_objects()
    for item in pool:
        for spec in item.list_properties() if isinstance(item, GObject.Object) else []:
            item.get_property(spec.name)
    for kind, method in rng.sample(list(itertools.chain(*[CALLS] * 8)), 8 * len(CALLS)):
        owner = rng.choice([item for item in pool if isinstance(item, kind)]) if method.is_method() else kind
        with contextlib.suppress(GLib.Error, TypeError, OverflowError, ValueError):
            getattr(owner, method.get_name())(*arguments(method, pool))
            n_succeeded += 1
    while GLib.MainContext.default().iteration(False):
        pass
print(n_succeeded)
