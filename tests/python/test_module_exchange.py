"""The arrays of the module `gsched` with NumPy's, DLPack, buffers, pickles, other devices, asyncio and Ctrl-C."""

import asyncio
import copy
import gc
import pickle
import signal
import threading

import numpy as np
from module_support import HAS_NUMPY_2, ModuleCase, assert_same

import gsched as gs
from gsched._lazy.library import Gsched


class Foreign:
    """An array of another library, which has only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Exchange(ModuleCase):
    def test_asarray_copies_both_ways(self):
        host = np.arange(12, dtype=">i2").reshape(3, 4)[::-1, ::2]
        x, expected = gs.asarray(host), host.astype("i2")
        host[...] = 0
        np.asarray(x)[...] = 0
        assert_same(x, expected)
        self.assertEqual([gs.asarray(given).tolist() for given in (b"ab", range(2), memoryview(b"a"))], [[97, 98], [0, 1], [97]])

    def test_dlpack_shares_the_memory_of_the_host_on_the_cpu(self):
        host = np.arange(4, dtype="f4")
        x = gs.from_dlpack(Foreign(host))
        before = x * 2
        host[0] = 10
        self.assertEqual((before.tolist(), (x * 2).tolist()), ([0, 2, 4, 6], [20, 2, 4, 6]))

        x = gs.asarray(host, copy=False)
        x[1:] += 1
        self.assertEqual(host.tolist(), [10, 2, 3, 4])

        y = gs.arange(6.0).reshape(2, 3) + 1
        pending, exported = y * 1, np.from_dlpack(y.T[1:])
        y *= 10
        self.assertEqual((exported.tolist(), pending.max().item()), ([[20, 50], [30, 60]], 6))
        self.assertTrue(np.shares_memory(exported, y.__array__(copy=False)))
        self.assertEqual(np.from_dlpack(y[:, y[0].argmax()]).tolist(), [30, 60])
        self.assertIn("dltensor", repr(y.__dlpack__(max_version=(1, 0))))

    def test_exported_memory_outlives_its_array(self):
        exported = np.from_dlpack(gs.arange(1000.0) + 1)
        gc.collect()
        gs.eval([gs.zeros(1000) for _ in range(20)])
        np.testing.assert_array_equal(exported, np.arange(1000) + 1)

    def test_dlpack_copies_where_it_must(self):
        host = np.arange(6, dtype="f4")
        for x in (gs.from_dlpack(host, copy=True), gs.from_dlpack(host, device="gpu0"), gs.from_dlpack(host[::-1])):
            x += 1
            self.assertEqual((np.from_dlpack(x).sum(), host.sum()), (21, 15))
        self.assertRaises(BufferError, gs.from_dlpack, host, device="gpu0", copy=False)
        self.assertRaises(BufferError, gs.ones(2, device="gpu0").__dlpack__, copy=False)
        self.assertRaises(ValueError, gs.asarray, [1], copy=False)
        if HAS_NUMPY_2:
            self.assertEqual(np.from_dlpack(gs.arange(2) > 0, copy=True).tolist(), [False, True])

        host.flags.writeable = False
        with self.assertRaisesRegex(ValueError, "read-only"):
            gs.from_dlpack(host)[0] = 1

    def test_buffers_are_shared_both_ways(self):
        for _ in self.on_each_device():
            buffer = gs.default_device().context.from_numpy(np.arange(6, dtype="f4").reshape(2, 3))
            x = gs.asarray(buffer)
            before = x + 0
            buffer.fill(7)
            x[0] = 1
            self.assertEqual((before.max().item(), buffer.to_numpy().tolist()), (5, [[1] * 3, [7] * 3]))
            self.assertIs(x.to_buffer(), buffer)
            assert_same(gs.asarray(buffer[:, 1:]) * 2, np.array([[2, 2], [14, 14]], "f4"))

            y = gs.arange(6.0).reshape(2, 3) * 2
            pending = y + 0
            y[1].to_buffer().fill(-1)
            self.assertEqual((y.tolist(), pending.min().item()), ([[0, 2, 4], [-1] * 3], 0))
            self.assertEqual(y[y[:, 0].argmin()].to_buffer().to_numpy().tolist(), [-1] * 3)
            self.assertRaisesRegex(ValueError, "copy", y.T.to_buffer)

    def test_a_context_of_the_user_is_a_device(self):
        context = Gsched.Context.new_for_devices(["cpu"])
        y = gs.asarray(context.from_numpy(np.ones(2, "f4"))) + gs.asarray([1.0, 2.0])
        self.assertEqual((y.device.context, y.to_buffer().get_context(), y.tolist()), (context, context, [2, 3]))

    def test_arrays_move_between_devices_only_when_told(self):
        on_cpu, free = gs.arange(3.0, device="cpu"), gs.asarray([1.0, 1.0, 1.0])
        on_gpu = on_cpu.to_device("gpu0")
        self.assertEqual([str(x.device) for x in (on_cpu, on_gpu, on_gpu + free, gs.zeros_like(on_gpu))], ["cpu", *["gpu0"] * 3])
        self.assertEqual(((on_gpu + free).tolist(), (on_cpu + free).tolist()), ([1, 2, 3], [1, 2, 3]))
        self.assertIs(on_gpu.to_device(on_gpu.device), on_gpu)
        self.assertRaisesRegex(ValueError, "on cpu and on gpu0", gs.add, on_cpu, on_gpu)
        self.assertRaisesRegex(ValueError, "gpu9", gs.ones, 1, device="gpu9")

    def test_pickles_and_copies_have_the_values(self):
        x = gs.arange(6, dtype="i2", device="gpu0").reshape(2, 3).T
        self.assertIn(b"cgsched\nasarray\n", pickle.dumps(x, 0))
        for other in (pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x)):
            other += 1
            assert_same(other, np.asarray(x) + np.int16(1))
        self.assertIs(pickle.loads(pickle.dumps(gs.add)), gs.add)


class Waits(ModuleCase):
    def hold_back(self):
        """Gives an array whose values come once the event is completed."""
        context, graph = gs.default_device().context, Gsched.Graph.new()
        graph.add_fill(graph.add_output("y", "f32", [3]), 2)
        gate = Gsched.Event.new_manual(context)
        return gs.asarray(context.compile(graph).submit(after=[gate]).get_output("y")) + 1, gate

    def test_await_leaves_the_loop_free(self):
        async def main():
            x, gate = self.hold_back()
            task = asyncio.ensure_future(x * 2)
            await asyncio.sleep(0.05)
            self.assertFalse(task.done())
            gate.complete()
            return (await task).tolist()

        self.assertEqual(asyncio.run(main()), [6, 6, 6])

    def test_ctrl_c_ends_every_wait(self):
        x, gate = self.hold_back()

        def submit_forever():
            while True:
                (x + 1).to_buffer()

        for wait in (x.tolist, lambda: gs.eval(x), lambda: np.from_dlpack(x), lambda: x[x > 0], submit_forever):
            threading.Timer(0.05, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
            self.assertRaises(KeyboardInterrupt, wait)
        gate.complete()
        self.assertEqual(x.tolist(), [3, 3, 3])
