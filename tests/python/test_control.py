"""Assignment, loops, conditions and sizes from tensors, as Python writes them."""

import unittest

import gi
import numpy as np
from numpy.testing import assert_array_equal
from support import SCALE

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


class Blocks(GraphCase):
    def test_a_loop_updates_its_state_by_a_formula(self):
        self.graph.add_param("rounds", 4)
        u = self.graph.add_input("u", "f32", [3])
        first = u * 1
        with self.graph.repeat("rounds", name="grow") as loop:
            u[...] = 2 * u[::-1] + first
        self.assertEqual((loop.get_name(), self.graph.list_operations()[-1].get_parent()), ("grow", loop))

        plan = self.context.compile(self.graph)
        for rounds in (0, 1, 5):
            expected, buffer = np.array([1, 2, 4]), self.context.from_numpy([1, 2, 4], "f32")
            for _ in range(rounds):
                expected = 2 * expected[::-1] + [1, 2, 4]
            plan.submit(u=buffer, rounds=rounds)
            assert_array_equal(buffer, expected)

    def test_a_result_can_be_the_state_of_a_loop(self):
        u = self.graph.add_input("u", "f32", [2])
        total, step = u * 0, self.graph.apply("Constant", value=1.0, dtype="f32")
        with self.graph.repeat(3):
            total[...] += u * (step + 1)
            step[...] = step * 2
        u[...] = total
        assert_array_equal(self.updated([1, 2]), [10, 20])

    def test_a_flag_ends_a_loop_and_an_index_counts_its_rounds(self):
        u, index, seen = self.graph.add_input("u", "f32", []), self.graph.add_temporary("i", "u32", []), []
        with self.graph.repeat(np.int64(1000), while_=u, index=index):
            u[...] = u - 1
            self.graph.add_callback([index], [], lambda args: seen.append(int(args[0].array)))
        self.assertEqual((self.updated(3), seen), (0, [0, 1, 2]))

    def test_else_belongs_to_the_if_before_it(self):
        u = self.graph.add_input("u", "f32", [])
        a, b = (self.graph.add_input(name, "i32", []) for name in "ab")
        with self.graph.if_(a):
            with self.graph.if_(b):
                u[...] = 1
            with self.graph.else_():
                u[...] = 2
            with self.graph.if_(b):
                u[...] += 10
                a[...] = 0
        with self.graph.else_():
            u[...] = u * 3
        for flags, expected in (((1, 1), 11), ((1, 0), 2), ((0, 1), 15), ((0, 0), 15)):
            buffers = {name: self.context.from_numpy(flag, "i32") for name, flag in zip("ab", flags)}
            self.assertEqual(self.updated(5, **buffers), expected)

    def test_else_needs_an_if_directly_before_it(self):
        def refuse():
            before = self.contents()
            with self.assertRaisesRegex((RuntimeError, GLib.Error), "“else”"), self.graph.else_():
                u[...] = 0
            self.assertEqual(self.contents(), before)

        u = self.graph.add_input("u", "f32", [])
        refuse()
        with self.graph.if_(u):
            refuse()
            u[...] = 1
        with self.graph.else_():
            u[...] = 2
        refuse()
        with self.graph.if_(u):
            u[...] *= 3
        u[...] += 1
        refuse()
        with self.graph.repeat(1), self.graph.if_(u):
            u[...] *= 2
        refuse()
        self.assertEqual((self.updated(0), self.updated(9)), (14, 8))

    def test_an_exception_removes_its_block(self):
        u = self.graph.add_input("u", "f32", [])
        for block in (lambda: self.graph.repeat(3), lambda: self.graph.if_(u), self.graph.else_):
            with self.graph.if_(u):
                u[...] = u + 1
            before = self.contents()
            with self.assertRaises(KeyboardInterrupt), block():
                u[...] = u * 5
                with self.graph.repeat(2):
                    u[...] = u + 7
                    raise KeyboardInterrupt
            self.assertEqual(self.contents(), before)
        with self.graph.else_():
            u[...] = -1
        self.assertEqual((self.updated(1), self.updated(0)), (4, -1))

    def test_a_plan_tells_where_and_when_blocks_run(self):
        scale, u = Gsched.Kernel.new_from_glsl("scale", SCALE), self.graph.add_input("u", "f32", [1])
        self.graph.add_param("rounds", 3)
        with self.graph.repeat("rounds", name="loop"), self.graph.if_(u, name="choice"):
            self.graph.add_kernel(scale, [u, u], "double", gain=2)
        plan = self.context.compile(self.graph, u=self.context.from_numpy([1], "f32"))
        self.assertEqual([plan.get_node_device(name) for name in ("loop", "choice")], [plan.get_node_device("double")] * 2)
        for rounds in (3, 0):
            run = plan.submit(profiled=True, rounds=rounds)
            run.wait()
            _, start, end = run.get_node_time("loop")
            self.assertLessEqual(start, end)
        self.assertRaisesRegex(GLib.Error, "No node “double” has run", run.get_node_time, "double")

    def test_bad_blocks_are_refused(self):
        u = self.graph.add_input("u", "f32", [2])
        for error, block in ((TypeError, self.graph.repeat(2.5)), (TypeError, self.graph.if_(True)),
                             (GLib.Error, self.graph.repeat(None, name="mine")), (GLib.Error, self.graph.if_(u, name="mine"))):
            with self.assertRaisesRegex(error, "mine" if error is GLib.Error else ""), block:
                u[...] = 0
        self.assertEqual(self.contents(), ["u"])


class Sizes(GraphCase):
    SINGLE = SCALE.replace("64", "1")

    def test_a_graph_takes_a_size_from_a_tensor(self):
        u, count = self.graph.add_input("u", "f32", [4]), self.graph.add_input("count", "i32", [])
        self.graph.add_kernel(Gsched.Kernel.new_from_glsl("scale", self.SINGLE), [u, u], size=3, size_from=count, gain=2)
        for given, expected in ((2, [2, 2, 1, 1]), (99, [2, 2, 2, 1]), (-1, [1, 1, 1, 1])):
            assert_array_equal(self.updated(np.ones(4), count=given), expected)

    def test_a_scheduler_takes_one_from_a_buffer(self):
        scale, scheduler = Gsched.Kernel.new_from_glsl("scale", self.SINGLE), Gsched.Scheduler.new(self.context)
        u, count = self.context.from_numpy(np.ones(4), "f32"), self.context.from_numpy([3], "u32")
        scheduler.launch(scale, [u, u], size=4, size_from=count, gain=2)
        scheduler.fill(count, 1)
        scheduler.launch(Gsched.Launch.new(scale, 4, size_from=count, gain=5), [u, u])
        assert_array_equal(u, [10, 2, 2, 1])

    def test_a_parameter_of_that_name_keeps_the_keyword(self):
        scale, u = Gsched.Kernel.new_from_glsl("scale", SCALE.replace("gain", "size_from")), self.graph.add_input("u", "f32", [2])
        self.graph.add_kernel(scale, [u, u], size_from=3)
        assert_array_equal(self.updated([1, 2]), [3, 6])
