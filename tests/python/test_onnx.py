"""What ONNX's own tests leave out: later opsets, named dimensions, external weights, and refusals."""

import signal
import subprocess
import sys

import numpy as np
import onnx
from onnx_support import CONTEXTS, GLib, Gsched, ModelCase, infer, make_model, node
from PIL import Image
from support import BUILD, SOURCE

X = np.arange(24, dtype=np.float32).reshape(1, 2, 3, 4)
UPSCALE = SOURCE / "examples/python/upscale.py"


class Models(ModelCase):
    def check(self, nodes, expected, **keywords):
        path = self.save(nodes, {"x": ["batch size", 2, "h", None]}, **keywords)
        for device in CONTEXTS:
            np.testing.assert_allclose(infer(path, {"x": X}, ["y"], device)[0], expected, rtol=1e-5, atol=1e-5)

    def test_later_opsets_have_their_meaning(self):
        self.check([node("ReduceMean", "x,axes", "y", keepdims=0)], X.mean((1, 3)), axes=[1, -1])
        self.check([node("ReduceMax", "x", "y", noop_with_empty_axes=1)], X)
        self.check([node("Split", "x", "a,y", axis=2, num_outputs=2)], X[:, :, 2:])
        self.check([node("Pad", "x,pads,,axes", "y", mode="wrap")], np.pad(X, [(0, 0)] * 3 + [(1, 2)], "wrap"), pads=[1, 2],
                   axes=[3])
        self.check([node("AveragePool", "x", "y", kernel_shape=[2, 1], dilations=[2, 1])], X[:, :, 1:2])
        self.check([node("Resize", "x,,,sizes", "y", axes=[2, 3], keep_aspect_ratio_policy="not_larger")],
                   X.repeat(2, 2).repeat(2, 3), sizes=[6, 100])
        self.check([node("Resize", "x,,scales", "y", axes=[3], mode="linear", antialias=1)],
                   X @ np.array([[4, 3, 1, 0], [0, 1, 3, 4]]).T / 8, scales=np.float32([0.5]))

    def test_earlier_opsets_have_theirs(self):
        self.check([node("Softmax", "x", "y")], np.exp(X) / np.exp(X).sum(), opset=11)
        self.check([node("Resize", "x,scales", "y")], X.repeat(2, 3), opset=10, scales=np.float32([1, 1, 1, 2]))
        self.check([node("Clip", "x", "a", min=3.0), node("Slice", "a", "b", starts=[1], ends=[2], axes=[1]),
                    node("Dropout", "b", "y,unused")], X.clip(3)[:, 1:], opset=7)

    def test_shape_arithmetic_keeps_dimensions_named(self):
        nodes = [node("Shape", "x", "s"), node("Gather", "s,two", "h"), node("Unsqueeze", "h,zero", "list"),
                 node("Concat", "list,open", "to", axis=0), node("Reshape", "x,to", "rows"),
                 node("Equal", "to,open", "is_open"), node("Where", "is_open,one,to", "wide"), node("Expand", "rows,wide", "y")]
        graph = Gsched.Graph.new_from_onnx(self.save(nodes, {"x": ["batch size", 2, "h", None]}, two=2, zero=[0], open=[-1],
                                                     one=[1]))
        self.assertEqual(graph.list_dims(), ["batch_size", "h", "x_3"])
        for x in (X, X[:, :, :2]):
            np.testing.assert_array_equal(CONTEXTS["cpu"].compile(graph, x=x).submit().get_output("y"), x.reshape(x.shape[2], -1))

    def test_arithmetic_that_needs_numbers_takes_them_from_the_inputs(self):
        nodes = [node("Shape", "x", "s"), node("Cast", "s", "f", to=1), node("Mul", "f,scales", "m"), node("Floor", "m", "whole"),
                 node("Cast", "whole", "ends", to=7), node("Slice", "x,zeros,ends", "y")]
        self.check(nodes, X[:, :, :2, :1], scales=np.float32([1, 1, 0.7, 0.3]), zeros=[0] * 4)
        self.refused(self.folder / "model.onnx", "needs values for its named dimensions")

    def test_lengths_mean_the_same_with_names(self):
        nodes = [node("Shape", "x", "s"), node("Sub", "two,s", "less"), node("Div", "less,two", "half"), node("Neg", "s", "back"),
                 node("Concat", "half,half", "pads", axis=0), node("Pad", "x,pads", "cut"), node("Div", "back,two", "from"),
                 node("Slice", "x,from,far", "tail"), node("Resize", "x,,scale", "small")]
        graph = Gsched.Graph.new_from_onnx(self.save(nodes, {"x": ["n"]}, "cut,tail,small", two=[2], far=[99],
                                                     scale=np.float32([0.7])))
        for n, margin, small in ((5, 1, 3), (10, 4, 7)):
            run = CONTEXTS["cpu"].compile(graph, x=np.arange(n)).submit()
            np.testing.assert_array_equal(run.get_output("cut"), np.arange(margin, n - margin))
            np.testing.assert_array_equal(run.get_output("tail"), np.arange(n - n // 2, n))
            self.assertEqual(run.get_output("small").shape, (small,))

    def test_constants_of_other_types_are_converted(self):
        nodes = [node("Cast", "half", "w", to=1), node("Pow", "x,two", "square"), node("Slice", "places,zero,four", "first"),
                 node("Gather", "w,first", "picked"), node("Add", "square,picked", "y")]
        self.check(nodes, X ** 2 + [0, 1, 2, 3], half=np.arange(9000, dtype=np.float16), two=2, places=np.arange(512), zero=[0],
                   four=[4])

    def test_an_input_that_decides_a_shape_is_fixed(self):
        path, context = self.save([node("Resize", "x,,s", "y")], {"x": X.shape, "s": [4]}), CONTEXTS["cpu"]
        self.refused(path, "“s”: Its values decide a shape")
        options = Gsched.PlanOptions()
        options.set_input("s", context.from_numpy([1, 1, 2, 1], "f32"))
        graph = Gsched.Graph.new_from_onnx(path, options)
        np.testing.assert_array_equal(context.compile(graph, options).submit(x=X).get_output("y"), X.repeat(2, 2))
        options.set_input("s", context.from_numpy([1, 1, 3, 1], "f32"))
        self.assertRaisesRegex(GLib.Error, "load it again", context.compile, graph, options)

    def test_outputs_may_be_views_and_constants(self):
        nodes = [node("Flatten", "x", "flat"), node("Shape", "x", "shape"),
                 onnx.helper.make_node("Constant", [], ["c"], value_ints=[7])]
        path = self.save(nodes, {"x": X.shape}, "flat,shape,c,w,flat,w,x", w=np.float32([1, 2]))
        for device in CONTEXTS:
            for got, expected in zip(infer(path, {"x": X}, ["flat", "shape", "c", "w"], device),
                                     (X.reshape(1, -1), X.shape, [7], [1, 2])):
                np.testing.assert_array_equal(got, expected)

    def test_external_weights_come_only_from_the_folder(self):
        inner = self.folder / "inner"
        inner.mkdir()
        for path in (inner / "w.bin", self.folder / "secret.bin"):
            path.write_bytes(b"abc" + X.tobytes())
        (inner / "link.bin").symlink_to("../secret.bin")

        def save(location, offset=3):
            model = make_model([node("Add", "x,w", "y")], {"x": X.shape}, w=X)
            onnx.external_data_helper.set_external_data(model.graph.initializer[0], location, offset)
            model.graph.initializer[0].ClearField("raw_data")
            (inner / "model.onnx").write_bytes(model.SerializeToString())
            return inner / "model.onnx"

        np.testing.assert_array_equal(infer(save("w.bin"), {"x": X}, ["y"])[0], 2 * X)
        for location in ("../secret.bin", str(self.folder / "secret.bin"), "link.bin"):
            self.refused(save(location), "outside the model's folder")
        self.refused(save("missing.bin"), "no such file")

        # A cache of downloads has only links, and those of a model lead into one folder.
        (self.folder / "snapshot").mkdir()
        for name, target in (("model.onnx", "inner/model.onnx"), ("data", "inner/w.bin"), ("other", "secret.bin")):
            (self.folder / "snapshot" / name).symlink_to(f"../{target}")
        save("data")
        np.testing.assert_array_equal(infer(self.folder / "snapshot/model.onnx", {"x": X}, ["y"])[0], 2 * X)
        save("other")
        self.refused(self.folder / "snapshot/model.onnx", "outside the model's folder")
        self.refused(save("w.bin", 4), "past the end")

    def test_external_weights_may_change_once_they_are_loaded(self):
        big = np.arange(5001 * 24, dtype=np.float32).reshape(5001, 2, 3, 4)
        model = make_model([node("Mul", "x,odd", "a"), node("Add", "a,w", "y")], {"x": X.shape}, odd=np.float32([2]), w=big)
        onnx.save(model, str(self.folder / "model.onnx"), save_as_external_data=True, location="w.bin", size_threshold=0)
        graph = Gsched.Graph.new_from_onnx(self.folder / "model.onnx")
        (self.folder / "w.bin").write_bytes(b"")
        for context in CONTEXTS.values():
            np.testing.assert_array_equal(context.compile(graph, x=X).submit().get_output("y"), 2 * X + big)

    def test_all_that_is_unsupported_is_listed_at_once(self):
        nodes = [node("Bernoulli", "x", "a"), node("PRelu", "a,a", "b"), node("Pad", "b", "c", mode="mirror"),
                 node("Relu", "c", "d", slope=1), node("Add", "d,d", "e", broadcast=1),
                 node("Gelu", "e", "y", domain="org.example")]
        self.refused(self.save(nodes, {"x": X.shape, "z": np.complex64(0)}, opset=6), "no attribute “broadcast”",
                     "Bernoulli, PRelu before opset 7, org.example.Gelu", "“mode” cannot be “mirror”", "no attribute “slope”",
                     "The element types complex64")

    def test_a_newer_opset_is_read_with_a_warning(self):
        for opset, n_warnings in ((26, 0), (27, 1)):
            done = self.inspect("plan", self.save([node("Relu", "x", "y")], {"x": [2]}, opset=opset), G_DEBUG="")
            self.assertEqual(done.stderr.count("are read as those of opset 26"), n_warnings)

    def test_fused_operators_of_onnx_runtime_are_taken_apart(self):
        def fused(op, inputs, **attributes):
            return [node(op, inputs, "y", domain="com.microsoft", **attributes)]

        weights = {"w": np.float32([[0, 1], [1, 0]]).reshape(2, 2, 1, 1), "b": np.float32([-20, -20])}
        total = X[:, ::-1] - 20
        self.check(fused("FusedConv", "x,w,b", activation="LeakyRelu", activation_params=[0.5]),
                   np.maximum(total, total / 2), **weights)
        self.check(fused("FusedConv", "x,w,b,x", activation="Clip", activation_params=[-1.0, 6.0]),
                   (total + X).clip(-1, 6), **weights)
        self.check(fused("QuickGelu", "x"), X / (1 + np.exp(-1.702 * X)))
        self.check(fused("FastGelu", "x,b"), (X - 9) / 2 * (1 + np.tanh(0.7978846 * (X - 9 + 0.044715 * (X - 9) ** 3))),
                   b=np.float32([-9]))
        self.check([node("Flatten", "x", "a", axis=3)] + fused("FusedGemm", "a,w", activation="LeakyRelu", activation_alpha=0.25),
                   X.reshape(6, 4) / -4, w=-np.eye(4, dtype=np.float32))

    def test_operators_of_onnx_runtime_that_become_several(self):
        def ort(op, inputs, outputs="y", **attributes):
            return node(op, inputs, outputs, domain="com.microsoft", **attributes)

        self.check([ort("FusedMatMul", "x,x", transB=1, alpha=0.5)], X @ X.swapaxes(-1, -2) / 2)
        self.check([ort("FusedMatMul", "x,x", transA=1)], X.swapaxes(-1, -2) @ X)
        row = np.float32([1, -2, 3, 5])
        total = 2 * X + row
        normal = (total - total.mean(-1, keepdims=True)) / total.std(-1, keepdims=True)
        self.check([ort("SkipLayerNormalization", "x,x,r,,r", "a,,,b"), node("Add", "a,b", "y")], normal * row + total, r=row)

        numbers = {"one": np.float32(1), "half": np.float32(0.5), "z": np.uint8(3), "r": row}
        quantise, widen = node("QuantizeLinear", "x,one,z", "q"), node("Cast", "p", "y", to=onnx.TensorProto.FLOAT)
        self.check([quantise, ort("QLinearAdd", "q,one,z,q,half,z,half,z", "p"), widen], 3 * X + 3, **numbers)
        self.check([quantise, ort("QLinearConcat", "half,z,q,one,z,q,half,z", "p", axis=1), widen],
                   np.concatenate([2 * X, X], 1) + 3, **numbers)
        weights = np.arange(16, dtype=np.uint8).reshape(4, 4)
        self.check([quantise, ort("MatMulIntegerToFloat", "q,w,half,r,z,z,r")], X @ (weights - 3.0) / 2 * row + row,
                   w=weights, **numbers)
        self.refused(self.save([ort("QLinearGlobalAveragePool", "x,x,x,x,x", channels_last=1, other=1)], {"x": [1]}),
                     "channels_last", "other")

    def test_loading_holds_the_weights_once(self):
        big = np.arange(1 << 23, dtype=np.float32)
        path = self.save([node("Add", "x,w", "y")], {"x": [1]}, w=big)
        growth = self.python(f"""
def measure(name):
    return int(open("/proc/self/status").read().split(name)[1].split()[0]) * 1024
before = measure("VmRSS:")
Gsched.Graph.new_from_onnx({str(path)!r})
print(measure("VmHWM:") - before)""", MALLOC_PERTURB_="0").stdout  # Meson's setting would fill each block as it is allocated.
        self.assertLess(int(growth), 1.3 * big.nbytes)
        np.testing.assert_array_equal(infer(path, {"x": np.float32([1])}, ["y"])[0], big + 1)

    def test_weights_may_be_lists_of_numbers(self):
        for count in (3, 2000):
            for code, dtype in ((onnx.TensorProto.FLOAT, "f4"), (onnx.TensorProto.DOUBLE, "f8"), (onnx.TensorProto.INT16, "i2")):
                model, values = make_model([node("Neg", "w", "y")], {}), np.arange(count, dtype=dtype)
                model.graph.initializer.append(onnx.helper.make_tensor("w", code, [count], values.tolist()))
                onnx.save(model, self.folder / "model.onnx")
                np.testing.assert_array_equal(infer(self.folder / "model.onnx", {}, ["y"])[0], -values)

    def test_a_damaged_file_is_an_error(self):
        path = self.save([node("Add", "x,w", "y")], {"x": X.shape}, w=X)
        whole, nested = path.read_bytes(), b""
        for key in b"\x32\x2a\x0a" * 3000:
            nested = bytes([key, len(nested) & 127 | 128, len(nested) >> 7 & 127 | 128, len(nested) >> 14]) + nested
        for content in (b"", b"text", whole[:len(whole) // 2], b"\x3a" + nested[1:]):
            path.write_bytes(content)
            self.refused(path, "model.onnx: It is not an ONNX model, or it is damaged")
        model = make_model([node("Add", "x,w", "y")], {"x": [0]}, w=np.float32([1, 2]))
        model.graph.initializer[0].dims[0] = 0
        path.write_bytes(model.SerializeToString())
        self.refused(path, "Tensor “w”", "8")
        self.refused(self.save([node("Relu", "z", "y")], {"x": [1]}), "nothing before it gives")
        self.refused(self.save([node("Relu", "x", "x")], {"x": [1]}), "Two values")

    def save_upscaler(self, channels, size=("h", "w")):
        weights = np.zeros((4 * channels, channels, 3, 3), np.float32)
        weights[np.arange(4 * channels), np.arange(4 * channels) // 4, 1, 2] = 1
        return self.save([node("Conv", "x,w", "a", pads=[1] * 4), node("DepthToSpace", "a", "y", blocksize=2, mode="CRD")],
                         {"x": ["n", channels, *size]}, w=weights)

    def test_the_upscaler_leaves_no_seams(self):
        grey = np.random.default_rng(1).integers(0, 256, (45, 70, 1), np.uint8).repeat(3, 2)
        Image.fromarray(grey).save(self.folder / "in.png")
        for channels, size in ((1, ("h", "w")), (3, ("h", "w")), (3, (50, 40))):
            done = self.call(sys.executable, UPSCALE, self.save_upscaler(channels, size), "in.png", "out.png", "--tile=36")
            self.assertEqual(done.stdout.split()[-1], "100%")
            shifted = np.concatenate([grey[:, 1:], 0 * grey[:, -1:]], 1)
            np.testing.assert_array_equal(Image.open(self.folder / "out.png"), shifted.repeat(2, 0).repeat(2, 1))

    def test_the_upscaler_can_be_cancelled(self):
        Image.new("RGB", (2000, 2000)).save(self.folder / "in.png")
        with subprocess.Popen([sys.executable, UPSCALE, self.save_upscaler(3), "in.png", "out.png", "--tile=32"], cwd=self.folder,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            process.stdout.read(1)
            process.send_signal(signal.SIGINT)
            self.assertIn("Cancelled", process.communicate()[1])
        self.assertFalse((self.folder / "out.png").exists())


class WithTheTool(ModelCase):
    def setUp(self):
        super().setUp()
        self.x = np.arange(12, dtype=np.uint8).reshape(3, 4)
        np.save(self.folder / "x.npy", self.x)

    def test_an_input_comes_through_a_pipe(self):
        model = self.save([node("Neg", "x", "y")], {"x": ["h", "w"]})
        self.call("sh", "-c", 'cat x.npy | "$0" run "$1" -i x=/dev/stdin -o y=y.npy', BUILD / "tools/gsched-inspect", model)
        np.testing.assert_array_equal(np.load(self.folder / "y.npy"), -self.x.astype(np.float32))

    def test_the_data_decides_the_height_of_a_picture(self):
        model = self.save([node("Compress", "x,keep", "y", axis=0)], {"x": self.x, "keep": np.ones(3, bool)})
        words = ("run", model, "-i", "x=x.npy", "-i", "keep=keep.npy", "-o", "y=y.png")
        np.save(self.folder / "keep.npy", [True, False, True])
        self.inspect(*words)
        np.save(self.folder / "keep.npy", [False, False, False])
        self.assertIn("not empty", self.inspect(*words, status=1).stderr)
        np.testing.assert_array_equal(Image.open(self.folder / "y.png"), self.x[::2])

    def test_a_packed_model_can_be_loaded(self):
        self.inspect("pack", self.save([node("Add", "x,w", "y")], {"x": self.x}, w=self.x), "-o", "packed.xml")
        self.assertIn('alias="model.onnx.json"', (self.folder / "packed.xml").read_text())
        self.inspect("run", "packed.files/model.onnx.json", "-i", "x=x.npy", "-o", "y=y.npy")
        np.testing.assert_array_equal(np.load(self.folder / "y.npy"), 2 * self.x)
