"""The override: lists, gaps, addresses and samplers, in graphs and on a scheduler."""

import json
import re

import gi
import jsonschema
import numpy as np
from numpy.testing import assert_array_equal
from PIL import Image
from support import SOURCE, FolderCase

gi.require_version("Gsched", "1")
from gi.repository import Gio, Gsched  # noqa: E402

MIX = """#version 450
#extension GL_EXT_buffer_reference : require
layout (buffer_reference) readonly buffer Floats { float v[]; };
layout (push_constant) uniform P { Floats lift; };
layout (binding = 0) uniform U { float gain; };
layout (binding = 1) uniform sampler2D x[3];
layout (binding = 2, r32f) uniform image2D y;
void main () {
  ivec2 p = ivec2 (gl_GlobalInvocationID.xy);
  vec2 at = vec2 ((p.x + 1.25) / 3, 0.5);
  imageStore (y, p, gain * (texture (x[0], at) + 10 * texture (x[2], at)) + lift.v[p.x]);
}
"""
SAMPLERS = {"x": {"filter": "nearest", "address": Gsched.SamplerAddress.REPEAT}}
ROW = np.array([[1, 2, 3]], np.float32)


class Images(FolderCase):
    def setUp(self):
        super().setUp()
        self.context, self.mix = Gsched.Context.new(), Gsched.Kernel.new_from_glsl("mix", MIX)

    def test_a_graph_takes_lists_gaps_addresses_and_samplers(self):
        graph = Gsched.Graph()
        x, y, z = graph.add_input("x", "f32", [1, 3]), graph.add_output("y", "f32", [1, 3]), graph.add_output("z", "f32", [1, 3])
        graph.add_kernel(self.mix, [None, [None, None, x], y], gain=2, lift=x, samplers=SAMPLERS)
        graph.add_kernel(self.mix, {"y": z, "x": [x]}, gain=1, lift="y", samplers=SAMPLERS)
        with self.assertRaisesRegex(ValueError, "linear, nearest"):
            graph.add_kernel(self.mix, [None, x, y], samplers={"x": {"filter": "cubic"}})
        with self.assertRaisesRegex(TypeError, "3 arguments"):
            graph.add_kernel(self.mix, [None, x])

        file = Gio.File.new_for_path(str(self.folder / "graph.json"))
        graph.save(file, None)
        jsonschema.validate(json.loads((self.folder / "graph.json").read_text()),
                            json.loads((SOURCE / "data/graph.schema.json").read_text()))
        for built in graph, Gsched.Graph.new_from_file(file, None):
            run = self.context.compile(built).submit(x=ROW)
            assert_array_equal(run.get_output("y"), [[41, 62, 23]])
            assert_array_equal(run.get_output("z"), [[43, 65, 24]])

    def test_a_scheduler_takes_them_too(self):
        scheduler, x, y = Gsched.Scheduler.new(self.context), self.context.from_numpy(ROW), self.context.zeros([1, 3])
        scheduler.launch(self.mix, [None, [None, None, x], y], gain=2, lift=x, samplers=SAMPLERS)
        assert_array_equal(y, [[41, 62, 23]])

        launch = Gsched.Launch.new(self.mix, gain=1, samplers=SAMPLERS)
        scheduler.launch(launch, {"x": [x], "y": y, "lift": x})
        assert_array_equal(y, [[3, 5, 4]])
        scheduler.launch(launch, {"lift": x, "x[2]": x, "y": y})
        assert_array_equal(y, [[21, 32, 13]])

    def test_the_manual_s_first_shader_runs(self):
        shader, graph = re.findall(r"```(?:glsl|json)\n(.*?)```", (SOURCE / "docs/images.md").read_text(), re.DOTALL)[:2]
        pixels = np.random.default_rng(1).integers(256, size=(11, 13, 4), dtype=np.uint8)
        expected = np.dstack([255 - pixels[..., :3], pixels[..., 3]])
        (self.folder / "invert.comp").write_text(shader)
        (self.folder / "invert.json").write_text(graph)
        Image.fromarray(pixels).save(self.folder / "holiday.png")
        self.inspect("run", "invert.json", "-i", "photo=holiday.png", "-o", "result=negative.png")
        assert_array_equal(np.asarray(Image.open(self.folder / "negative.png")), expected)

        result = self.context.zeros(pixels.shape, "u8")
        invert = Gsched.Kernel.new_from_glsl("invert", shader)
        Gsched.Scheduler.new(self.context).launch(invert, [self.context.from_numpy(pixels), result])
        assert_array_equal(result, expected)
