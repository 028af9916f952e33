"""The override: asyncio, and signals during a wait."""

import asyncio
import gc
import os
import signal
import threading
import weakref

import gi
from numpy.testing import assert_array_equal
from support import SCALE, FolderCase

gi.require_version("Gsched", "1")
from gi.repository import Gio, GLib, Gsched  # noqa: E402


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

    def test_a_handlers_exception_comes_out_of_the_wait(self):
        def stop(number, frame):
            raise LookupError(frame.f_lineno)

        def dispatch():
            while scheduler.dup_statistics().props.pending + scheduler.dup_statistics().props.executing:
                self.context.dispatch()

        y, scheduler = self.plan.submit(after=[self.gate]).get_output("y"), Gsched.Scheduler.new(self.context)
        for number in (signal.SIGINT, signal.SIGUSR1, signal.SIGHUP):
            self.addCleanup(signal.signal, number, signal.signal(number, stop))
            for wait in (self.gate.wait, y.read_floats):
                signal_soon(number)
                self.assertRaises(LookupError, wait)
            for wait, count in ((self.gate.wait, 1), (self.gate.wait, 2), (dispatch, 1)):
                scheduler.call([], [], lambda args: [signal.raise_signal(number) for _ in range(count)])
                self.assertRaises(LookupError, wait)
            self.assertIs(signal.getsignal(number), stop)

    def test_awaits_share_their_descriptors(self):
        async def main():
            events, before = [Gsched.Event.new_manual(self.context) for _ in range(600)], len(os.listdir("/proc/self/fd"))
            tasks = [asyncio.create_task(self.wait_for(event)) for event in events]
            await asyncio.sleep(0)
            self.assertLessEqual(len(os.listdir("/proc/self/fd")) - before, 2)
            tasks.pop(0).cancel()
            for event in events:
                event.complete()
            self.assertEqual(await asyncio.gather(*tasks), events[1:])

        asyncio.run(main())

    def test_callbacks_run_after_the_contexts_thread_has_ended(self):
        for wait in (lambda event: event.wait(), lambda event: asyncio.run(self.wait_for(event))):
            made, threads = [], []
            thread = threading.Thread(target=lambda: made.append(Gsched.Context.new()))
            thread.start()
            thread.join()
            scheduler = Gsched.Scheduler.new(made[0])
            wait(scheduler.export_event(scheduler.call([], [], lambda args: threads.append(threading.current_thread()))))
            self.assertEqual(threads, [threading.main_thread()])

    def test_short_waits_warn_of_a_thread_that_never_dispatches(self):
        done = self.python("""import threading
scheduler, told = Gsched.Scheduler.new(context), []
event = scheduler.export_event(scheduler.call([], [], lambda args: None))
GLib.log_set_handler("Gsched", GLib.LogLevelFlags.LEVEL_WARNING, lambda domain, level, text: told.append(text))
def wait():
    while not told:
        try:
            event.wait(timeout=0.05)
        except GLib.Error:
            pass
thread = threading.Thread(target=wait)
thread.start()
thread.join()
print(told, event.wait())""", G_DEBUG="")
        self.assertRegex(done.stdout, r"main loop.* True")


class Model:
    """Its callback refers to its graphs and its plan."""

    def __init__(self, context, calls, is_nested=False):
        self.graph = self.part = Gsched.Graph()
        self.part.add_callback([], [], lambda args: calls.append(type(self.plan)))
        if is_nested:
            self.graph = Gsched.Graph()
            self.graph.add_graph("part", self.part, [], [])
        self.plan = context.compile(self.graph)


class Cycles(FolderCase):
    def setUp(self):
        self.context, self.calls = Gsched.Context.new(), []

    def test_a_cycle_lasts_until_its_run_has_ended(self):
        for is_nested in (False, True):
            model, gate = Model(self.context, self.calls, is_nested), Gsched.Event.new_manual(self.context)
            run, model = model.plan.submit(after=[gate]), weakref.ref(model)
            gc.collect()
            gate.complete()
            run.wait()
            gc.collect()
            self.assertIsNone(model())
        self.assertEqual(self.calls, [Gsched.Plan] * 2)

    def test_whatever_can_call_a_callback_keeps_it(self):
        def stored(item):
            store = Gio.ListStore()
            store.append(item)
            return store

        for keep, get_plan in ((lambda model: model.plan, lambda plan: plan), (lambda model: model.graph, self.context.compile),
                               (lambda model: stored(model.plan), lambda store: store[0]),
                               (lambda model: stored(model.graph), lambda store: self.context.compile(store[0])),
                               (lambda model: Gsched.Context.__base__.compile(self.context, model.graph), lambda plan: plan)):
            kept = keep(Model(self.context, self.calls))
            gc.collect()
            get_plan(kept).submit().wait()
        self.assertEqual(self.calls, [Gsched.Plan] * 5)

    def test_a_cycle_through_a_scheduler_ends_with_the_call(self):
        def start():
            scheduler = Gsched.Scheduler.new(self.context)
            return scheduler.export_event(scheduler.call([], [], lambda args: self.calls.append(scheduler.is_full()))), \
                weakref.ref(scheduler)

        event, scheduler = start()
        gc.collect()
        event.wait()
        gc.collect()
        self.assertEqual((self.calls, scheduler()), ([False], None))
