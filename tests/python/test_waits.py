"""The override: asyncio, and signals during a wait."""

import asyncio
import signal
import threading

import gi
from numpy.testing import assert_array_equal
from support import SCALE, FolderCase

gi.require_version("Gsched", "1")
from gi.repository import GLib, Gsched  # noqa: E402


def signal_soon(number):
    threading.Timer(0.05, signal.pthread_kill, [threading.main_thread().ident, number]).start()


class Waits(FolderCase):
    def setUp(self):
        super().setUp()
        self.context, graph = Gsched.Context.new(), Gsched.Graph()
        self.gate = Gsched.Event.new_manual(self.context)
        x, y = graph.add_input("x", "f32", 2), graph.add_output("y", "f32", 2)
        graph.add_kernel(Gsched.Kernel.new_from_glsl("scale", SCALE), [x, y], gain=2)
        graph.add_callback([y], [y], lambda args: args[1].__setitem__(..., args[0].array + 1))
        self.plan = self.context.compile(graph, x=[1, 2])

    def test_awaited_runs_get_their_callbacks_and_signals(self):
        async def compute(first):
            run, heard = self.plan.submit(x=[first, 0], after=[self.gate]), []
            run.connect("completed", heard.append)
            self.assertEqual(await asyncio.gather(run, self.wait_for(run)), [run, run])
            self.assertEqual(heard, [run])
            return list(await run.get_output("y").to_numpy_async())

        async def main():
            asyncio.get_running_loop().call_later(0.02, self.gate.complete)
            return await asyncio.gather(*map(compute, range(3)))

        self.assertEqual(asyncio.run(main()), [[1, 1], [3, 1], [5, 1]])

    async def wait_for(self, event):
        return await event

    def test_awaiting_raises_the_error(self):
        run = self.plan.submit(after=[self.gate])
        threading.Timer(0.02, self.gate.fail, [GLib.Error("No frame")]).start()
        self.assertRaisesRegex(GLib.Error, "No frame", asyncio.run, self.wait_for(run))

    def test_cancelling_the_task_cancels_the_run(self):
        run = self.plan.submit(after=[self.gate])
        self.assertRaises(asyncio.TimeoutError, asyncio.run, asyncio.wait_for(run, 0.02))
        self.assertRaisesRegex(GLib.Error, "cancelled", run.wait)
        self.assertRaises(asyncio.TimeoutError, asyncio.run, asyncio.wait_for(self.gate, 0.02))
        self.assertEqual(self.gate.get_state(), Gsched.EventState.PENDING)

    def test_a_served_context_runs_callbacks_that_nobody_awaits(self):
        async def main():
            server, heard = asyncio.create_task(self.context.serve()), asyncio.Event()
            self.plan.submit().connect("completed", lambda run: heard.set())
            await heard.wait()
            server.cancel()

        asyncio.run(asyncio.wait_for(main(), 60))

    def test_another_threads_loop_can_await(self):
        run, results = self.plan.submit(), []
        thread = threading.Thread(target=lambda: results.append(asyncio.run(self.wait_for(run))))
        thread.start()
        run.wait()
        thread.join()
        self.assertEqual(results, [run])

    def test_ctrl_c_ends_every_wait(self):
        run, scheduler = self.plan.submit(after=[self.gate]), Gsched.Scheduler(context=self.context, max_pending=1)
        y = run.get_output("y")
        ticket = scheduler.download(y)
        for wait in (run.wait, y.to_numpy, y.map, scheduler.wait_all, lambda: scheduler.wait(ticket),
                     lambda: scheduler.take_bytes(ticket), lambda: scheduler.fill(y, 0)):
            signal_soon(signal.SIGINT)
            self.assertRaises(KeyboardInterrupt, wait)
        self.gate.complete()
        assert_array_equal(y, [3, 5])

    def test_ctrl_c_within_a_callback_ends_the_wait(self):
        scheduler = Gsched.Scheduler.new(self.context)
        scheduler.call([], [], lambda args: signal.raise_signal(signal.SIGINT))
        self.assertRaises(KeyboardInterrupt, self.gate.wait)
        scheduler.call([], [], lambda args: signal.raise_signal(signal.SIGINT))
        self.assertRaises(KeyboardInterrupt, scheduler.wait_all)

    def test_a_wait_goes_on_after_a_handler_that_does_not_raise(self):
        self.addCleanup(signal.signal, signal.SIGUSR1, signal.signal(signal.SIGUSR1, lambda *_: self.gate.complete()))
        signal_soon(signal.SIGUSR1)
        assert_array_equal(self.plan.submit(after=[self.gate]).get_output("y"), [3, 5])
