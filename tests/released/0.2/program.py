"""Uses the keywords of the Python override, and the attributes of the module's objects, that no signature shows."""

from pathlib import Path

import gi
import gsched as gs
import numpy as np

gi.require_version("Gsched", "1")
from gi.repository import Gio, Gsched  # noqa: E402

context = Gsched.Context.new()
graph = Gsched.Graph.new_from_file(Gio.File.new_for_path(str(Path(__file__).parent / "files/ramp.json")), None)
photo = context.zeros([2, 8, 4], "u8")

tiled = context.compile(graph, photo=photo, tiles={"h": None, "w": 2}, tile_overlap=2, tile_step=2, precision="half")
assert tiled.get_n_tiles() > 1
assert tiled.submit().get_output("result").to_numpy()[-1, -1].tolist() == [10, 4, 10, 0]

incremental = context.compile(graph, photo=photo, incremental=True, incremental_budget=1 << 20)
incremental.submit().wait()
again = incremental.submit()
again.wait()
assert again.list_executed() == []

pick = Gsched.Kernel.new_from_glsl("pick", """#version 450
layout (binding = 0) uniform Grade { float gain; };
layout (binding = 1) uniform sampler2D frames[2];
layout (binding = 2) buffer Y { float y[]; };
void main () { y[gl_GlobalInvocationID.x] = gain * texture (frames[1], vec2 (1.25, 0.5)).r; }""")
frame, y = context.from_numpy(np.float32([[3, 4]])), context.zeros([3])
Gsched.Scheduler.new(context).launch(
    pick, [None, [None, frame], y], gain=2, size=3, size_from=context.from_numpy(np.uint32([2])), device="gpu0",
    samplers={"frames": {"filter": "nearest", "address": "repeat", "coordinates": "normalized", "srgb": False}},
    priority=Gsched.Priority.LOW, after=[frame.when_ready()])
assert y.to_numpy().tolist() == [6, 6, 0]

device = gs.zeros(1, device="cpu").device
assert device.id == "cpu" and isinstance(device.context, Gsched.Context)

model = gs.load(Path(__file__).parent / "files/roots.json")
assert (model.inputs, model.outputs) == (("x",), ("result",))
