"""Arithmetic on tensors gives what NumPy does."""

import unittest

import numpy as np
from onnx_support import CONTEXTS, GLib, Gsched

RNG = np.random.default_rng(7)
X, W = RNG.uniform(0.5, 2, (3, 5, 7)).astype(np.float32), RNG.normal(size=(7, 4)).astype(np.float32)

FORMULAS = [
    lambda x: abs(1 - x * 2) / (x + W[:, 0]) ** 2 - -x,
    lambda x: W.T @ x.transpose(0, 2, 1) + np.float32(3) ** x.mean(),
    lambda x: (x @ W).clip(None, 0.5).sum((0, 2), keepdims=True) * x.max(),
    lambda x: x[1, ::-2, 2:-1].transpose().reshape(-1, 2) + x[..., -1][0, :2],
    lambda x: (x * 100).astype(np.uint8)[2] + 200,
    lambda x: np.where((x > 1) & ~(x >= 1.5) | (x == x[::-1]), x, -1.0) + (1.2 < x).astype(np.float32),
    lambda x: (x != x.min(axis=2, keepdims=True)).astype(np.int32) ^ 6,
    lambda x: np.dot(x[0], W) + np.sum(x, axis=(0, 2))[:4] + np.dot(x[0, 0], x[1, 1]),
    lambda x: x[-10::-1].sum() + x[:, -2::-2, -3:-7:-1] + x[-3::-1, :2, :4],
]


def convolve(x, w, strides, dilations, pads, group):
    x = np.pad(x, [(0, 0), (0, 0), pads[::2], pads[1::2]])
    spans = [(length - 1) * dilation + 1 for length, dilation in zip(w.shape[2:], dilations)]
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, (2, 3))
    windows = windows[:, :, ::strides[0], ::strides[1], ::dilations[0], ::dilations[1]]
    return np.concatenate([np.einsum("ncyxij,mcij->nmyx", part, weights)
                           for part, weights in zip(np.split(windows, group, 1), np.split(w, group))], 1)


class Formulas(unittest.TestCase):
    def check(self, build, x, expected):
        graph = Gsched.Graph()
        graph.expose("y", build(graph.add_input("x", x.dtype, ["n", *x.shape[1:]])))
        for context in CONTEXTS.values():
            got = context.compile(graph, x=x).submit().get_output("y").to_numpy()
            self.assertEqual(got.shape, expected.shape)
            np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-4)

    def test_numpy_notation_means_the_same(self):
        for formula in FORMULAS:
            self.check(formula, X, formula(X))

    def test_indices_and_bounds_keep_their_type(self):
        x = (X * 100).astype(np.uint8)
        self.check(lambda tensor: tensor.apply("Gather", np.array([2, 0])).apply("Slice", [-1], [9]), x, x[:1])
        self.check(lambda tensor: tensor.sum(np.int64(1)), X, X.sum(1))
        self.assertRaisesRegex(GLib.Error, "300 does not fit", self.check, lambda t: t.apply("Clip", min=300), x, x)

    def test_convolutions_match_their_definition(self):
        for _ in range(12):
            group, (inputs, outputs, *kernel) = int(RNG.integers(1, 4)), RNG.integers(1, [9, 24, 4, 5])
            settings = {"strides": RNG.integers(1, 4, 2), "dilations": RNG.integers(1, 3, 2), "pads": RNG.integers(0, 4, 4),
                        "group": group}
            x = RNG.normal(size=(2, group * inputs, *RNG.integers(7, 30, 2))).astype(np.float32)
            w = RNG.normal(size=(group * outputs, inputs, *kernel))
            self.check(lambda tensor: tensor.apply("Conv", w, **settings), x, convolve(x, w, **settings))

    def test_text_follows_a_parameter(self):
        graph = Gsched.Graph()
        graph.add_param("gain", 2.0)
        left, right = (graph.add_input("x", "f32", [4]) * "gain + 1").apply("Split", num_outputs=2)
        graph.expose("y", left - right)
        plan = CONTEXTS["cpu"].compile(graph, x=[5, 6, 1, 1])
        np.testing.assert_array_equal(plan.submit().get_output("y"), [12, 15])
        np.testing.assert_array_equal(plan.submit(gain=-2).get_output("y"), [-4, -5])

    def test_the_scheduler_applies_operators(self):
        context = CONTEXTS["gpu0"]
        scheduler = Gsched.Scheduler.new(context)
        [product], _ = scheduler.apply("MatMul", [context.from_numpy(X), context.from_numpy(W)])
        [sums], ticket = scheduler.apply("ReduceSum", [product], axes=[0, 1], keepdims=False, device="gpu0")
        scheduler.wait(ticket)
        np.testing.assert_allclose(sums, (X @ W).sum((0, 1)), rtol=1e-4)

    def test_looking_a_tensor_up_adds_no_node(self):
        graph = Gsched.Graph()
        a, b, c = (graph.add_input(name, dtype, [length]) for name, dtype, length in zip("abc", ("f32", "f32", "u8"), (2, 2, 3)))
        self.assertEqual([b in [a, c, 2, None, b], b in [a, c], bool(a != b), bool(a != a)], [True, False, True, False])
        self.assertEqual({a: 1, b: 2}[graph.get_tensor("b")], 2)
        self.assertEqual((len(graph.list_operations()), len(graph.list_tensors())), (0, 3))

    def test_what_numpy_means_otherwise_raises(self):
        graph = Gsched.Graph()
        x, other = graph.add_input("x", "f32", [6]), graph.add_input("other", "f32", [5])
        for mistake, error in ((lambda: np.inner(x, x), TypeError), (lambda: np.dot(x, 2.0), TypeError),
                               (lambda: x[True], IndexError), (lambda: bool(x < 1), TypeError),
                               (lambda: x * (x == other), GLib.Error), (lambda: x * (x != 2), GLib.Error)):
            with self.assertRaises(error):
                mistake()

    def test_mistakes_raise(self):
        graph = Gsched.Graph()
        x = graph.add_input("x", "i32", [3])
        self.assertRaisesRegex(GLib.Error, r"i32 \[2\] does not broadcast with i32 \[3\]", lambda: x + [1, 2])
        self.assertRaisesRegex(GLib.Error, "0.5", lambda: x * 0.5)
        self.assertRaises(GLib.Error, lambda: x[3])
        self.assertRaises(IndexError, lambda: x[0, 0])
        self.assertRaises(ReferenceError, lambda: -Gsched.Graph().add_input("x", "f32", []))
