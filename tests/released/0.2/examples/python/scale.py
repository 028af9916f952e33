"""Runs scale.comp on three numbers."""

import gi
import numpy as np

gi.require_version("Gsched", "1")
from gi.repository import Gsched  # noqa: E402

scale = Gsched.Kernel.new_from_file("scale", "scale.comp")

graph = Gsched.Graph()
x = graph.add_input("x", "f32", ["n"])
y = graph.add_output("y", "f32", ["n"])
graph.add_kernel(scale, [x, y], name="louder", gain=2.5)

context = Gsched.Context.new()
plan = context.compile(graph, n=3)
run = plan.submit(x=np.array([1, 2, 4]))  # returns at once
result = run.get_output("y").to_numpy()  # or: await run, or run.connect("completed", ...)

print(f"{result[2]:g}")
