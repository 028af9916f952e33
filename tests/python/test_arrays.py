"""The override: NumPy and the buffer protocol."""

import array
import gc
import tracemalloc
import unittest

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
