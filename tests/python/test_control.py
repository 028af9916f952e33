"""Assignment, loops, conditions and sizes from tensors, as Python writes them."""

import unittest

import gi
import numpy as np
from numpy.testing import assert_array_equal

gi.require_version("Gsched", "1")
from gi.repository import GLib, Gsched  # noqa: E402


class GraphCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.context = Gsched.Context.new()

    def setUp(self):
        self.graph = Gsched.Graph()

    def updated(self, start, **values):
        """Runs the graph, and gives what became of its input `u`."""
        u = self.context.from_numpy(start, "f32")
        self.context.compile(self.graph, u=u, **values).submit().wait()
        return u.to_numpy()

    def contents(self):
        return [item.get_name() for item in self.graph.list_tensors() + self.graph.list_operations()]


class Assignment(GraphCase):
    def test_it_does_what_numpy_does(self):
        start = np.arange(9, dtype="f4").reshape(3, 3)
        formulas = [lambda u: u * u + 1, lambda u: u, lambda u: u[::-1] * 2, lambda u: u.transpose() + u, lambda u: u @ u,
                    lambda u: u[2], lambda u: u.sum(axis=1, keepdims=True), lambda u: u - u.max(), lambda u: u.sum(),
                    lambda u: 7, lambda u: np.float32(0.5), lambda u: [1, 2, 3], lambda u: np.eye(3)]
        for number, formula in enumerate(formulas):
            with self.subTest(number):
                self.graph = Gsched.Graph()
                u, expected = self.graph.add_input("u", "f32", ["n", 3]), start.copy()
                for target in (u, expected):
                    target[...] = formula(target)
                    target[:] = target + 1
                assert_array_equal(self.updated(start), expected)

    def test_earlier_results_keep_their_values(self):
        u = self.graph.add_input("u", "f32", [4])
        square, doubled = u.reshape(2, 2), u * 2
        doubled[...] = doubled + 1
        u[...] = 0
        u[...] += square.reshape(4) + doubled
        assert_array_equal(self.updated([1, 2, 3, 4]), [4, 7, 10, 13])

    def test_an_augmented_operator_makes_a_new_tensor(self):
        u = self.graph.add_input("u", "f32", [2])
        u += 1
        self.assertNotEqual(u.get_name(), "u")
        assert_array_equal(self.updated([1, 2]), [1, 2])

    def test_views_parameters_and_other_types_are_assigned(self):
        self.graph.add_param("gain", 2.0)
        u, count = self.graph.add_input("u", "f32", [4]), self.graph.add_output("count", "u32", [2])
        self.graph.add_view(None, u, 1, [2])[...] = "gain"
        count[...] = [7, 2**32 - 1]
        buffer = self.context.from_numpy([1, 2, 3, 4], "f32")
        run = self.context.compile(self.graph).submit(u=buffer, gain=9.0)
        assert_array_equal(run.get_output("count"), [7, 2**32 - 1])
        assert_array_equal(buffer, [1, 9, 9, 4])

    def test_a_refused_one_leaves_the_graph_alone(self):
        u, whole = self.graph.add_input("u", "f32", [2, 3]), self.graph.add_input("whole", "i32", [2, 3])
        before = self.contents()
        for key in (0, np.s_[1:], np.s_[:, ::2], np.s_[:, :, :], np.s_[..., ...], None, u, np.arange(2)):
            self.assertRaisesRegex(IndexError, "whole tensor", u.__setitem__, key, 1)
        self.assertRaisesRegex(TypeError, "astype", u.__setitem__, ..., whole)
        self.assertRaisesRegex(TypeError, "None", u.__setitem__, ..., None)
        for shape in ([2], [4, 2, 3]):
            self.assertRaises(GLib.Error, u.__setitem__, ..., np.ones(shape))
        self.assertEqual(self.contents(), before)
