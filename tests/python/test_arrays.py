"""The override: NumPy and the buffer protocol."""

import array
import gc
import tracemalloc
import unittest
import warnings
import weakref

import gi
import numpy as np
from numpy.testing import assert_array_equal

gi.require_version("Gsched", "1")
from gi.repository import GLib, Gsched  # noqa: E402


def address(values):
    return values.__array_interface__["data"][0]


class Arrays(unittest.TestCase):
    def setUp(self):
        self.context = Gsched.Context.new()

    def test_an_array_that_would_be_updated_in_place_warns(self):
        graph, state = Gsched.Graph(), np.zeros(2, "f4")
        graph.add_fill(graph.add_input("x", "f32", 2), 1)
        graph.add_copy(graph.add_input("read", "f32", 2), graph.add_output("y", "f32", 2))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            plan = self.context.compile(graph, read=state)
            plan.submit(x=self.context.from_numpy(state), read=state).wait()
        for give in (lambda: plan.submit(x=state), lambda: plan.bind("x", state), lambda: self.context.compile(graph, x=state)):
            with self.assertWarnsRegex(RuntimeWarning, "'x' in place") as caught:
                give()
            self.assertEqual(caught.filename, __file__)

    def test_a_refused_code_of_numpy_says_what_to_write(self):
        for code, name in (("f4", "f32"), ("f8", "f64"), ("u1", "u8"), ("i2", "i16")):
            self.assertRaisesRegex(TypeError, f"write '{name}'", self.context.from_numpy, [1], code)
            self.assertRaisesRegex(GLib.Error, f"write “{name}”", self.context.zeros, 1, code)
            self.assertRaisesRegex(GLib.Error, f"write “{name}”", Gsched.Graph().add_input, "x", "<" + code, 1)
        self.assertRaisesRegex(TypeError, "write 'i32'", self.context.from_numpy, [1], "i4")

    def test_a_rectangle_is_selected_and_filled_as_in_numpy(self):
        expected = np.arange(7 * 9 * 3, dtype="u2").reshape(7, 9, 3)
        picture = self.context.from_numpy(expected)
        for index in (np.s_[1:4, 2:7], np.s_[::2], np.s_[1::3, -1:], np.s_[6:, 8:], np.s_[3:3, 4:], np.s_[:, 9:]):
            assert_array_equal(picture[index], expected[index])
            expected[index] += 1000
            picture[index].write(expected[index])
            with picture[index].map() as mapped:
                mapped += 1
            expected[index] += 1
            assert_array_equal(picture, expected)
        assert_array_equal(picture[1:, 2:][::2, 1:3], expected[1:, 2:][::2, 1:3])
        self.assertEqual(picture[1:4, 2:7].map().array.strides, expected[1:4, 2:7].strides)
        for index in (1, np.s_[:, :, :], np.s_[::-1], np.s_[:, ::2]):
            self.assertRaises((TypeError, ValueError), picture.__getitem__, index)

    def test_a_graph_crops_into_a_rectangle(self):
        values, graph = np.arange(20, dtype="f4").reshape(4, 5), Gsched.Graph()
        graph.add_rectangle_copy(graph.add_input("x", "f32", ["h", 5]), ["h - 2", 1], graph.add_output("y", "f32", [2, 3]))
        frame = self.context.zeros([3, 4])
        self.context.compile(graph, x=values).submit(y=frame[1:, :3]).wait()
        assert_array_equal(frame, np.pad(values[2:, 1:4], ((1, 0), (0, 1))))

    def test_a_slice_of_an_array_is_read_and_filled_as_it_lies(self):
        graph = Gsched.Graph()
        graph.add_copy(graph.add_input("x", "u8", ["h", "w", 3]), graph.add_output("y", "u8", ["h", "w", 3])).set_device("gpu0")
        for index in (np.s_[10:50, 20:91], np.s_[1::2], np.s_[5:9], np.s_[3:4, 1:2], np.s_[2:2]):
            for tiles in ({}, {"h": 16, "w": 32}):
                source, target, expected = (np.ones((60, 99, 3), np.uint8) for _ in range(3))
                plan = self.context.compile(graph, x=self.context.wrap(source[index]), tiles=tiles)
                result = self.context.wrap(target[index])
                for turn in range(2):
                    source[:] = np.random.default_rng(turn).integers(0, 256, source.shape)
                    target[:] = expected[:] = turn
                    expected[index] = source[index]
                    plan.submit(y=result).wait()
                    assert_array_equal(target, expected)

    def test_a_wrapped_array_lives_as_long_as_its_buffer(self):
        values = np.arange(6.0)[::2]
        buffer, watched = self.context.wrap(values), weakref.ref(values)
        del values
        gc.collect()
        self.assertIsNotNone(watched())
        assert_array_equal(buffer, [0, 2, 4])
        del buffer
        while watched() is not None:
            GLib.MainContext.default().iteration(True)

    def test_what_cannot_be_wrapped_is_refused(self):
        values = np.zeros((4, 6, 4), np.float32)
        for strided in (values[::-1], values[:, ::2], values[..., :3], values.T, np.broadcast_to(values[0], values.shape)):
            self.assertRaisesRegex(ValueError, "strides", self.context.wrap, strided)
        for wrong in ([1, 2], values.astype(values.dtype.newbyteorder()), values.astype(complex)):
            self.assertRaises(TypeError, self.context.wrap, wrong)
        self.assertRaisesRegex(GLib.Error, "address", self.context.wrap, np.zeros(9, np.uint8)[1:].view(np.float32))
        self.assertRaisesRegex(GLib.Error, "read-only", self.context.wrap(b"abcd").fill, 0)

    def test_only_plain_bytes_are_reinterpreted(self):
        values = np.uint8([1, 0, 2, 0])
        for data in (bytes(values), bytearray(values), memoryview(values)):
            assert_array_equal(self.context.from_numpy(data, "u16"), [1, 2])
        for data in (values, array.array("B", values), memoryview(values.view("i1")), memoryview(values.reshape(2, 2))):
            assert_array_equal(self.context.from_numpy(data, "u16").to_numpy().ravel(), values)

    def test_a_mapping_is_not_copied_against_the_callers_will(self):
        mapping = self.context.zeros(2).map()
        self.assertRaisesRegex(ValueError, "without a copy", mapping.__array__, np.dtype("f8"), copy=False)
        self.assertEqual(address(mapping.__array__(np.dtype("f4"), copy=False)), address(mapping.array))
        self.assertEqual(mapping.__array__(np.dtype("f8")).dtype, "f8")

    def test_a_refused_formula_leaves_nothing_in_the_graph(self):
        graph = Gsched.Graph()
        x = graph.add_input("x", "f32", 3)
        for formula in (lambda: x + np.ones(2), lambda: np.ones(2) * x, lambda: x @ 2, lambda: x @ "1 + 1", lambda: x * "(",
                        lambda: x.apply("Sum", 1, "2", [1, 2, 3], [1, 2]), lambda: x.clip(0, [1j]), lambda: x[5]):
            self.assertRaises((GLib.Error, TypeError, IndexError), formula)
            self.assertEqual((graph.list_tensors(), graph.list_operations()), ([x], []))
        self.assertRaisesRegex(GLib.Error, "is used by", graph.retract_tensor, x + 1)
        self.assertRaisesRegex(GLib.Error, "Only the last", graph.retract_tensor, x)

    def test_every_dtype_and_layout_comes_back(self):
        base = np.arange(24).reshape(2, 3, 4)
        for dtype in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">f4", ">i2"):
            for given in (base, base.T, base[:, ::-1, ::2], base[0, 0, 0], base[:, :0]):
                given = np.asarray(given).astype(dtype, order="K")
                result = self.context.from_numpy(given).to_numpy()
                self.assertEqual((result.shape, result.dtype), (given.shape, given.dtype.newbyteorder("=")))
                assert_array_equal(result, given)

    def test_a_buffer_and_its_arrays_do_not_share_memory(self):
        given = np.ones(4, np.float32)
        buffer = self.context.from_numpy(given)
        given[:] = 2
        buffer.to_numpy()[:] = 3
        assert_array_equal(buffer, [1] * 4)

    def test_python_makes_no_copy_of_its_own(self):
        given = np.ones((1024, 1024))
        tracemalloc.start()
        result = self.context.from_numpy(given.T, np.float32).to_numpy()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        self.assertLess(peak, result.nbytes / 4)
        self.assertEqual(result.sum(), given.size)

    def test_anything_with_the_buffer_protocol_is_taken(self):
        assert_array_equal(self.context.from_numpy(array.array("h", [1, -2])), np.array([1, -2], np.int16))
        assert_array_equal(self.context.from_numpy(b"\1\2"), [1, 2])
        assert_array_equal(self.context.from_numpy(np.float32([1.5, 2]).tobytes(), "f32"), [1.5, 2])
        buffer = self.context.zeros(2, np.uint16)
        for data in (bytearray([1, 0, 2, 0]), memoryview(array.array("i", [1, 2])), [1, 2], GLib.Bytes(b"\1\0\2\0")):
            buffer.fill(0)
            buffer.write(data)
            assert_array_equal(buffer, [1, 2])

    def test_values_that_do_not_fit_are_refused(self):
        buffer = self.context.from_numpy([7, 8], "u8")
        for data, error in (([1, 256], OverflowError), ([-1, 0], OverflowError), ([1.5, 2], TypeError), ([1], ValueError),
                            (["a", "b"], TypeError), ([1j, 2], TypeError), (None, TypeError), (b"abc", GLib.Error)):
            self.assertRaises(error, buffer.write, data)
        assert_array_equal(buffer, [7, 8])
        self.assertRaisesRegex(TypeError, "NumPy has no bf16", self.context.zeros(2, "bf16").to_numpy)
        self.assertRaisesRegex(GLib.Error, "negative|-1", self.context.zeros, -1)

    def test_a_mapping_is_a_view(self):
        buffer = self.context.zeros((2, 3), int)
        with buffer.map() as first:
            first[1] = 5
        self.assertRaises(ValueError, first.fill, 0)
        with buffer.map(Gsched.Access.READ) as second:
            self.assertEqual(address(second), address(first))
            self.assertFalse(second.flags.writeable)
        assert_array_equal(buffer, [[0] * 3, [5] * 3])

    def test_a_view_that_outlives_everything_is_still_memory(self):
        with self.context.from_numpy(np.ones(1 << 24, np.uint8)) as buffer, buffer.map() as view:
            pass
        self.context.trim()
        del buffer, self.context
        gc.collect()
        self.assertEqual(view.sum(), view.size)

    def test_a_callbacks_view_outlives_its_plan_and_holds_nothing_up(self):
        graph, kept = Gsched.Graph(), []
        temporary = graph.add_temporary(None, "u8", 1 << 24)
        graph.add_fill(temporary, 1)
        graph.add_callback([temporary], [], lambda args: kept.extend([args[0], args[0].array]))
        self.context.compile(graph).submit().wait()
        self.context.trim()
        self.assertRaisesRegex(GLib.Error, "has ended", lambda: kept[0].array)
        self.assertEqual(kept[1].sum(), 1 << 24)

        pool = self.context.get_device("cpu").get_pool()
        pool.set_budget(pool.get_used())
        self.assertRaisesRegex(GLib.Error, "bytes", self.context.zeros(1 << 20).fill, 1)

    def test_with_releases_a_buffer(self):
        pool = self.context.get_device("cpu").get_pool()
        with self.context.zeros(1 << 20) as buffer:
            buffer.fill(np.float32(1.5)).wait()
            self.assertEqual(pool.get_used(), 4 << 20)
        self.assertEqual(pool.get_used(), 0)
        self.assertRaisesRegex(GLib.Error, "released", buffer.to_numpy)
