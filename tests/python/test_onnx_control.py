"""ONNX's If, Loop and Scan, and a model's own functions."""

import json

import numpy as np
from onnx import AttributeProto, helper
from onnx_support import CONTEXTS, Gio, GLib, Gsched, ModelCase, load, make_graph, node, run_graph

X = np.arange(6, dtype=np.float32).reshape(3, 2)
ROWS = {"x": ["n", 2]}
YES, NO, ONE = np.bool_(True), np.bool_(False), np.int64(1)


def choose(flag, outputs, then, otherwise):
    """Each branch is a list of nodes, and gives the outputs of its last."""
    return node("If", flag, outputs, then_branch=make_graph(then, "", ",".join(then[-1].output)),
                else_branch=make_graph(otherwise, "", ",".join(otherwise[-1].output)))


def loop(inputs, outputs, *body):
    return node("Loop", inputs, outputs, body=make_graph(*body))


def scan(inputs, outputs, *body, **attributes):
    return node("Scan", inputs, outputs, body=make_graph(*body), **attributes)


def field(key, message):
    """Debian's onnx lacks some fields, so they are written here. The key is a varint's bytes."""
    assert len(message) < 1 << 14
    return key + bytes([len(message) & 127 | 128, len(message) >> 7]) + message


def function(name, inputs, outputs, nodes, attributes=(), opset=21, **defaults):
    proto = helper.make_function("local", name, inputs.split(","), outputs.split(","), nodes, [helper.make_opsetid("", opset)],
                                 attributes)
    listed = (field(b"\x5a", helper.make_attribute(*item).SerializeToString()) for item in defaults.items())
    return field(b"\xca\x01", proto.SerializeToString() + b"".join(listed))


def refer(proto, **references):
    proto.attribute.extend(AttributeProto(name=name, ref_attr_name=target) for name, target in references.items())
    return proto


def call(name, inputs, outputs, **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


class ControlCase(ModelCase):
    def check(self, graph, inputs, **expected):
        """On the GPU it runs the graph as that comes back from a file."""
        file = Gio.File.new_for_path(str(self.folder / "graph.json"))
        graph.save(file)
        for device, each in zip(CONTEXTS, (graph, Gsched.Graph.new_from_file(file))):
            for got, (name, values) in zip(run_graph(each, inputs, expected, device), expected.items()):
                self.assertEqual(got.shape, np.shape(values), name)
                np.testing.assert_allclose(got, values, rtol=1e-6, err_msg=f"{name} on {device}")

    def blocks(self):
        """The outermost loops and conditions of the graph that was last checked."""
        return [each for each in json.loads((self.folder / "graph.json").read_text())["nodes"] if "nodes" in each]


class Conditions(ControlCase):
    def test_data_chooses_a_branch_in_each_run(self):
        inner = choose("d", "t", [node("Neg", "x", "y")], [node("Mul", "x,x", "y")])
        nodes = [choose("c", "r", [inner], [node("Relu", "x", "u"), node("Add", "u,u", "t")]), node("Add", "r,x", "t"),
                 node("Identity", "t", "y")]
        graph = load(self.save(nodes, {**ROWS, "c": YES, "d": YES}), {})
        for c, d, y in ((YES, YES, 0 * X), (YES, NO, X * X + X), (NO, YES, 3 * X)):
            self.check(graph, {"x": X, "c": c, "d": d}, y=y)
        self.assertEqual(len(self.blocks()), 1)

    def test_the_data_may_decide_a_length_in_a_branch(self):
        nothing = [node("Constant", "", "none", value_floats=[-1.0]), node("Identity", "none", "t")]
        highest = [node("ReduceMax", "kept", "top", keepdims=0), node("Sub", "top,kept", "gaps"), node("Unique", "gaps", "t")]
        nodes = [node("Greater", "x,limit", "passes"), node("Compress", "x,passes", "kept"), node("Size", "kept", "n"),
                 node("Equal", "n,zero", "is_empty"), choose("is_empty", "y", nothing, highest)]
        graph = load(self.save(nodes, {"x": ["n"]}, limit=np.float32(2), zero=np.int64(0)), {})
        self.check(graph, {"x": np.float32([7, 1, 3, 7, 4])}, y=[0, 3, 4])
        self.check(graph, {"x": np.float32([1, 2, 0, 1, 1])}, y=[-1])

    def test_a_branch_may_give_an_outer_value_or_a_weight(self):
        nodes = [node("If", "c", "y,z", then_branch=make_graph([], "", "x,w", w=[2]), else_branch=make_graph([], "", "v,w", w=[1])),
                 node("Add", "z,z", "twice")]
        graph = load(self.save(nodes, {"x": X, "c": np.array([True])}, "y,twice", v=-X), {})
        self.check(graph, {"x": X, "c": [True]}, y=X, twice=[4])
        self.check(graph, {"x": X, "c": [False]}, y=-X, twice=[2])

    def test_shapes_choose_a_branch_while_loading(self):
        nodes = [node("Shape", "x", "n", end=1), node("Equal", "n,one", "c"),
                 choose("c", "y", [node("Squeeze", "x,zero", "t")], [node("Neg", "x", "t")])]
        path = self.save(nodes, ROWS, one=[1], zero=[0])
        for x, y in ((X, -X), (X[:1], X[0])):
            self.check(load(path, {"x": x}), {"x": x}, y=y)
            self.assertEqual(self.blocks(), [])
        self.refused(path, "Its branches give “y” as f32[2] and as f32[n, 2]")

    def test_a_setting_is_fixed_if_its_branches_differ_in_shape(self):
        nodes = [node("Equal", "rate,one", "c"), choose("c", "y", [node("Transpose", "x", "t")], [node("Neg", "x", "t")])]
        path = self.save(nodes, {"x": X, "rate": ONE}, one=1)
        self.refused(path, "“rate”: Its values decide a shape")
        graph = load(path, {"rate": ONE})
        np.testing.assert_array_equal(run_graph(graph, {"x": X}, "y")[0], X.T)
        self.assertRaisesRegex(GLib.Error, "load it again", run_graph, graph, {"x": X, "rate": 2 * ONE}, "y")


class Loops(ControlCase):
    def test_carried_values_are_assigned_at_once(self):
        nodes = [loop("m,,x,w,w", "y,z,old", [node("Add", "a,b", "sum")], "i,on,a,b,c", "on,sum,a,b")]
        graph = load(self.save(nodes, {"x": X, "m": ONE}, "y,z,old", w=X * 0 + 1), {})
        for m, (y, z, old) in ((-1, (X, 1, 1)), (1, (X + 1, X, 1)), (4, (5 * X + 3, 3 * X + 2, 2 * X + 1))):
            self.check(graph, {"x": X, "m": np.int64(m)}, y=y, z=z + 0 * X, old=old + 0 * X)

    def test_a_flag_ends_a_loop_that_has_no_count(self):
        body = [node("Add", "a,a", "b"), node("Add", "k,one", "next"), node("Less", "b,limit", "more")]
        for count in ("", "most"):
            nodes = [loop(count + ",c,x,zero", "y,rounds", body, "i,on,a,k", "more,b,next")]
            path = self.save(nodes, {"x": [], "c": YES}, "y,rounds", limit=np.float32(100), zero=0, one=1, most=2**63 - 1)
            graph = load(path, {})
            self.check(graph, {"x": np.float32(3), "c": YES}, y=192, rounds=6)
            self.check(graph, {"x": np.float32(3), "c": NO}, y=3, rounds=0)
            self.assertEqual(self.blocks()[0]["repeat"], 2**32 - 1)

    def test_a_count_follows_a_named_dimension(self):
        body = [node("Gather", "x,i", "row"), node("Add", "a,row", "b"), node("Identity", "on", "more")]
        nodes = [node("Shape", "x", "n", end=1), loop("n,yes,start", "y,sums", body, "i,on,a", "more,b,b")]
        graph = load(self.save(nodes, ROWS, "y,sums", yes=True, start=np.float32([0, 0])), {})
        for x in (X, np.tile(X, (30, 1))):
            self.check(graph, {"x": x}, y=x.sum(0), sums=x.cumsum(0))
        self.assertNotIn("while", self.blocks()[0])

    def test_scan_outputs_have_the_length_of_the_rounds_that_ran(self):
        body = [node("Add", "a,a", "b"), node("Less", "b,limit", "more")]
        nodes = [loop("m,,x", "y,all", body, "i,on,a", "more,b,a")]
        graph = load(self.save(nodes, {"x": []}, "all", m=5, limit=np.float32(20)), {})
        self.check(graph, {"x": np.float32(3)}, all=[3, 6, 12])
        self.check(graph, {"x": np.float32(0.25)}, all=[0.25, 0.5, 1, 2, 4])
        self.refused(self.save([loop(",,x", "y,all", body, "i,on,a", "more,b,a")], {"x": [1]}, "all", limit=np.float32(20)),
                     "its count must be known")

    def test_loops_nest_and_hold_conditions(self):
        body = [node("Equal", "j,one", "c"), choose("c", "q", [node("Add", "p,p", "t")], [node("Add", "p,x", "t")])]
        inner = loop("i,,a", "b", body, "j,on,p", "on,q")
        graph = load(self.save([loop("m,,x", "y", [inner], "i,on,a", "on,b")], ROWS, m=4, one=1), {})
        self.check(graph, {"x": X}, y=15 * X)

    def test_a_body_computes_with_outer_shapes_and_stays_a_loop(self):
        body = [node("Concat", "two,n", "to", axis=0), node("Reshape", "a,to", "wide"), node("Transpose", "wide", "b"),
                choose("always", "c", [node("Identity", "b", "t")], [node("Flatten", "b", "t", axis=0)])]
        nodes = [node("Shape", "x", "n", end=1), node("Not", "no", "always"), loop("m,,x", "y", body, "i,on,a", "on,c")]
        graph = load(self.save(nodes, {**ROWS, "m": ONE}, two=[2], no=False), {})
        self.check(graph, {"x": X, "m": 2 * ONE}, y=X.reshape(2, 3).T.reshape(2, 3).T)

    def test_a_loop_whose_shapes_change_is_unrolled(self):
        body = [node("Unsqueeze", "i,zero", "from"), node("Slice", "x,from,far", "tail"), node("Concat", "a,tail", "b", axis=0)]
        nodes = [loop("m,,x", "y,rounds", body, "i,on,a", "on,b,i")]
        path = self.save(nodes, {"x": X, "m": ONE}, "y,rounds", zero=[0], far=[9])
        self.check(load(path, {"m": 3 * ONE}), {"x": X}, y=np.concatenate([X, X, X[1:], X[2:]]), rounds=[0, 1, 2])
        self.assertEqual(self.blocks(), [])
        self.refused(self.save([loop("m,,x", "y", [node("Neg", "a", "b"), node("Unsqueeze", "i,zero", "to"),
                                                   node("ConstantOfShape", "to", "unused")], "i,on,a", "on,b")],
                               {"x": X}, m=10**9, zero=[0]), "too many nodes")

    def test_a_loop_may_compute_a_shape(self):
        nodes = [loop("m,,one", "size", [node("Add", "a,a", "b")], "i,on,a", "on,b"), node("Expand", "x,size", "y")]
        self.check(load(self.save(nodes, {"x": [1]}, m=3, one=[1]), {}), {"x": np.float32([5])}, y=[5] * 8)

    def test_a_scan_has_axes_and_directions(self):
        body = [node("Add", "a,left", "b"), node("Mul", "b,right", "product")], "a,left,right", "b,b,product"
        nodes = [scan("start,x,columns", "y,sums,products", *body, num_scan_inputs=2, scan_input_axes=[0, -1],
                      scan_input_directions=[0, 1], scan_output_axes=[0, 1], scan_output_directions=[1, 0])]
        graph = load(self.save(nodes, {**ROWS, "columns": [2, "m"]}, "y,sums,products", start=np.float32([0, 0])), {})
        self.check(graph, {"x": X, "columns": X.T}, y=X.sum(0), sums=X.cumsum(0)[::-1], products=(X.cumsum(0) * X[::-1]).T)
        self.assertRaises(GLib.Error, run_graph, graph, {"x": X, "columns": X[1:].T}, "y")

    def test_a_scan_of_opset_8_has_a_batch(self):
        nodes = [scan(",start,x", "y,sums", [node("Add", "a,item", "b")], "a,item", "b,b", num_scan_inputs=1, directions=[1])]
        graph = load(self.save(nodes, ROWS, "y,sums", opset=8, start=X[:, 0]), {})
        self.check(graph, {"x": X}, y=X[:, 0] + X.sum(1), sums=X[:, :1] + X[:, ::-1].cumsum(1))

    def test_a_body_must_fit_its_node(self):
        self.refused(self.save([loop(",,x", "y", [], "i,on", "on,x")], ROWS), "has 2 inputs and 2 outputs, and needs 3 and 2")
        self.refused(self.save([node("If", "x", "y")], ROWS), "no graph “then_branch”")
        self.refused(self.save([scan("x", "y", [], "a", "a", num_scan_inputs=2)], ROWS), "num_scan_inputs")
        self.refused(self.save([scan("x", "y", [], "a", "a", num_scan_inputs=1, scan_input_axes=[2])], ROWS), "axis 2 of 2")
        self.refused(self.save([choose("c", "z", [node("Neg", "x", "t")], [node("Neg", "t", "u")])], ROWS, "z", c=True),
                     "“t”, which nothing before it gives")


class Functions(ControlCase):
    def test_attributes_pass_through_calls_and_have_defaults(self):
        leak = function("Leak", "a,low", "b", [refer(node("LeakyRelu", "a", "t"), alpha="slope"), node("Clip", "t,low", "b")],
                        slope=0.5)
        outer = function("Outer", "a,low", "b,a", [refer(call("Leak", "a,low", "b"), slope="k")], ["k"])
        nodes = [call("Outer", "x", "t,same", k=2.0), call("Outer", "t,low", "y"), call("Leak", "x", "z", slope=3.0)]
        graph = load(self.save(nodes, ROWS, "y,z,same", more=leak + outer, low=np.float32(-4)), {})
        self.check(graph, {"x": -X}, y=-X.clip(0, 4), z=-3 * X, same=-X)

    def test_a_function_has_its_own_opset_and_may_hold_a_loop(self):
        body = [refer(node("Constant", "", "m"), value_int="times"),
                loop("m,,a", "b", [node("Softmax", "p", "q")], "i,on,p", "on,q")]
        more = function("Soften", "a", "b", body, ["times"], opset=11)
        graph = load(self.save([call("Soften", "x", "y", times=1), call("Soften", "x", "z", times=0)], {"x": [1, 3, 2]}, "y,z",
                               more=more), {})
        self.check(graph, {"x": X[None]}, y=np.exp(X[None]) / np.exp(X).sum(), z=X[None])

    def test_recursion_and_blow_up_are_refused(self):
        self.refused(self.save([call("F", "x", "y")], ROWS, more=function("F", "a", "b", [call("F", "a", "b")])), "calls itself")
        chain = [function(f"F{i}", "a", "b", [call(f"F{i + 1}", "a", "t"), call(f"F{i + 1}", "t", "b")]) for i in range(40)]
        last = function("F40", "a", "b", [node("Neg", "a", "b")])
        self.refused(self.save([call("F0", "x", "y")], ROWS, more=b"".join(chain) + last), "too large")

    def test_what_is_missing_inside_is_listed_with_the_rest(self):
        more = function("F", "a", "b", [node("Cast", "a", "t", to=17), node("StringConcat", "t,t", "b")])
        nodes = [choose("c", "t", [node("Neg", "x,x", "u")], [node("SequenceConstruct", "x", "u")]),
                 loop(",,t", "u", [node("RandomUniformLike", "a", "b")], "i,on,a", "on,b"), call("F", "u", "y", gain=1)]
        self.refused(self.save(nodes, ROWS, more=more, c=True, words=np.array(["a"], object)),
                     "The operators RandomUniformLike, SequenceConstruct, StringConcat", "The element types float8e4m3fn, string",
                     "Neg with an input at position 2", "function F has no attribute “gain”")
