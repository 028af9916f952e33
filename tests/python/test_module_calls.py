"""Shaders, models and single operators as functions of the arrays of the module `gsched`."""

import json

import numpy as np
import onnx
from module_support import ModuleCase, assert_same
from onnx_support import make_model, node
from support import SCALE, SOURCE, FolderCase

import gsched as gs

COUNT = """#version 450
layout (local_size_x_id = 0) in;
layout (binding = 0) uniform Bins { ivec2 range; };
layout (binding = 1) readonly buffer Values { int values[]; };
layout (binding = 2) buffer Counts { uint counts[]; };
void main ()
{
  uint i = gl_GlobalInvocationID.x;
  if (i < values.length () && values[i] >= range.x && values[i] < range.y) atomicAdd (counts[values[i] - range.x], 1);
}"""

SHIFT = """#version 450
layout (local_size_x = 8, local_size_y = 8) in;
layout (binding = 0) uniform sampler2D source;
layout (binding = 1) writeonly uniform image2D target;
void main ()
{
  ivec2 at = ivec2 (gl_GlobalInvocationID.xy);
  imageStore (target, at, texture (source, (vec2 (at) + vec2 (1.5, 0.5)) / textureSize (source, 0)));
}"""


class Kernels(ModuleCase):
    def test_a_shader_joins_the_graph_of_the_work_around_it(self):
        scale = gs.kernel(SCALE)
        for _ in self.on_each_device():
            plans = self.count_plans()
            for gain in (2.0, 0.5, -1.25, np.float32(3)):
                result = scale(gs.arange(100.0) + 1, gain=gain).sum()
                assert_same(result, np.float32(5050 * gain))
            self.assertEqual(len(plans), 2)

    def test_what_it_writes_is_updated_in_place_and_earlier_results_are_not(self):
        count, table = gs.kernel(COUNT, name="count"), gs.ones((3, 2), "u4")
        before = table + 0
        written = count(None, np.array([4, 5, 5, 9, 6], "i4"), table[:, 1], range=(4, 7), constants={"0": 32})
        self.assertEqual((written.tolist(), table.tolist(), before.max().item()), ([2, 3, 2], [[1, 2], [1, 3], [1, 2]], 1))

    def test_text_of_one_line_is_a_path(self):
        scale = gs.kernel(str(SOURCE / "examples/scale.comp"))
        self.assertEqual((repr(scale), scale(gs.ones(1), gain=2).item()), ("<gsched kernel scale(x, y, gain=)>", 2))

    def test_images_take_samplers(self):
        picture = np.arange(48, dtype="f4").reshape(3, 4, 4)
        shifted = gs.kernel(SHIFT)(source=picture, samplers={"source": {"filter": "nearest", "address": "repeat"}})
        assert_same(shifted, np.roll(picture, -1, 1))

    def test_a_shader_runs_in_a_jitted_loop(self):
        scale = gs.kernel(SCALE)
        grow = gs.jit(lambda x, gain: gs.while_loop(lambda x: x[0] < 20, lambda x: scale(x, gain=gain + 1), x))
        self.assertEqual([grow(gs.ones(2), gain).tolist() for gain in (1.0, 2.0, 4.0)], [[32, 32], [27, 27], [25, 25]])

    def test_a_wrong_call_is_refused_at_its_line(self):
        scale, x = gs.kernel(SCALE, name="scale"), gs.ones(4)
        for kind, message, call in ((ValueError, "gian", lambda: scale(x, gian=1)),
                                    (TypeError, "takes 2 arrays", lambda: scale(x, x, x)),
                                    (TypeError, "never see", lambda: scale(x, np.ones(4, "f4"))),
                                    (ValueError, "“x”", lambda: scale(gain=1, shape=4)),
                                    (TypeError, "takes a number", lambda: scale(x, gain="a")),
                                    (ValueError, "kernel:2", lambda: gs.kernel("#version 450\nwrong"))):
            self.assertRaisesRegex(kind, message, call)

    def test_an_error_from_the_device_names_the_kernel(self):
        greedy = gs.kernel(SCALE.replace("local_size_x = 64", "local_size_x = 1024, local_size_y = 64"), name="greedy")
        self.assertRaisesRegex(gs.DeviceError, "greedy", gs.eval, greedy(gs.ones(4), size=4, gain=1))

    def test_any_operator_applies(self):
        pooled = gs.apply("MaxPool", gs.arange(4.0).reshape(1, 1, 4), kernel_shape=[2], strides=[2])[0]
        self.assertEqual(pooled.ravel().tolist(), [1, 3])
        assert_same(gs.apply("Softmax", gs.zeros(4)), np.full(4, 0.25, "f4"))
        self.assertRaisesRegex(ValueError, "Softmax", gs.apply, "Sofmax", gs.zeros(4))
        self.assertRaisesRegex(ValueError, "data decides", gs.apply, "NonZero", gs.zeros(4))
        self.assertRaisesRegex(TypeError, "of its own", gs.apply, "Concat", [gs.zeros(4), gs.ones(4)], axis=0)


class Models(ModuleCase, FolderCase):
    def setUp(self):
        ModuleCase.setUp(self)
        FolderCase.setUp(self)

    def load(self, model, **keywords):
        onnx.save(model, self.folder / "model.onnx")
        return gs.load(self.folder / "model.onnx", **keywords)

    def test_a_model_fuses_with_the_work_around_it(self):
        weights = np.arange(6, dtype="f4").reshape(3, 2) - 2
        model = self.load(make_model([node("MatMul", "x,w", "t"), node("Relu", "t", "y")], {"x": ["n", 3]}, w=weights))
        self.assertEqual((model.inputs, model.outputs), (("x",), ("y",)))
        for _ in self.on_each_device():
            plans = self.count_plans()
            for x in (np.ones((4, 3), "f4"), np.eye(3, dtype="f4")):
                assert_same(model(x=gs.asarray(x) * 2) - 1, np.maximum(x * 2 @ weights, 0) - 1)
            self.assertEqual([len(json.loads(plan.to_json())["nodes"]) <= 2 for plan in plans], [True, True])

        assert_same(gs.jit(model)(gs.ones((1, 3))), np.array([[0, 3]], "f4"))
        self.assertRaisesRegex(ValueError, r"shape \(n=4, 3\), and \(4, 5\)", model, gs.ones((4, 5)))
        self.assertRaisesRegex(ValueError, r"shape \(n, 3\), and \(3,\)", model, gs.ones(3))
        self.assertRaisesRegex(TypeError, "each of its inputs once", model)
        self.assertRaisesRegex(TypeError, "use astype", model, gs.ones((4, 3), "i8"))

    def test_half_precision_reaches_the_model_and_nothing_around_it(self):
        # f16 rounds 2049 to 2048. A driver may leave that out within a shader, so it is stored between two products.
        ones = np.ones((16, 16), "f4")
        nodes = [node("MatMul", "x,w", "t"), node("MatMul", "t,v", "y")]
        model = self.load(make_model(nodes, {"x": [16, 16]}, w=ones, v=np.eye(16, dtype="f4")), precision="half")
        for device, expected in (("cpu", 2049), ("gpu0", 2048)):
            x = gs.eye(16, device=device) * 2049
            assert_same(model(x @ gs.eye(16)) + (x @ ones), ones * (expected + 2049))
        self.assertRaisesRegex(TypeError, "cannot be traced", gs.jit(model), ones)
        self.assertRaisesRegex(ValueError, "exact, half", gs.load, self.folder / "model.onnx", precision="f16")

    def test_a_graph_file_takes_its_parameters_by_name(self):
        gs.jit(lambda x, gain: x * gain).graph(gs.zeros(2), 2.0).save(self.folder / "scale.json")
        scale = gs.load(self.folder / "scale.json")
        self.assertEqual([scale([1, 2], gain=3).tolist(), scale([1, 2]).tolist()], [[3, 6], [2, 4]])

    def test_a_length_from_the_data_runs_the_model_at_once(self):
        model = self.load(make_model([node("NonZero", "x", "y"), node("Neg", "x", "z")], {"x": ["n"]}, "y,z"))
        self.assertEqual([result.tolist() for result in model(gs.arange(3.0) - 1)], [[[0, 2]], [1, 0, -1]])

    def test_an_input_that_decides_a_shape_is_given_when_loading(self):
        model = self.load(make_model([node("Tile", "x,count", "y")], {"x": [2], "count": np.array([1])}), examples={"count": [2]})
        self.assertEqual(model([1, 2]).tolist(), [1, 2, 1, 2])

    def test_a_model_with_a_branch_runs_on_each_device(self):
        branches = {name: make_model([node(op, "x", name)], {}, name).graph
                    for name, op in (("then_branch", "Neg"), ("else_branch", "Exp"))}
        model = self.load(make_model([node("If", "flag", "y", **branches)], {"x": [1], "flag": np.array(True)}))
        for _ in self.on_each_device():
            self.assertEqual([model(gs.zeros(1), flag).item() for flag in (True, False)], [0, 1])

    def test_a_file_that_is_missing_or_broken_is_named(self):
        (self.folder / "broken.onnx").write_text("no model")
        self.assertRaises(FileNotFoundError, gs.load, self.folder / "missing.onnx")
        self.assertRaisesRegex(ValueError, "broken.onnx", gs.load, self.folder / "broken.onnx")
