"""When the module `gsched` runs work, what it keeps, and how errors that only a run can find are raised."""

import concurrent.futures
import contextlib
import gc
import json
import math
import pickle
import signal
import sys
import threading

import numpy as np
from gi.overrides._gsched_waits import call_locked
from module_support import ModuleCase, assert_same

import gsched as gs
from gsched._lazy import devices, evaluation
from gsched._lazy.library import Gsched
from gsched._lazy.nodes import Node


def count_used_bytes():
    gs.default_device().context.trim()
    return gs.default_device().context.get_device("cpu").get_pool().get_used()


def count_nodes():
    return sum(type(one) is Node for one in gc.get_objects())


class Laziness(ModuleCase):
    def setUp(self):
        super().setUp()
        gs.set_default_device(Gsched.Context.new_for_devices(["cpu"]))
        self.plans = self.count_plans()

    def test_a_formula_runs_when_it_is_read_as_one_kernel(self):
        x = gs.asarray(np.arange(1000, dtype="f4"))
        y = gs.sqrt(x * x + 2 * x + 1)[::-1] - 1
        self.assertEqual((y.shape, y.dtype, self.plans), ((1000,), np.float32, []))
        assert_same(y, np.arange(1000, dtype="f4")[::-1])
        self.assertEqual([len(json.loads(plan.to_json())["nodes"]) for plan in self.plans], [1])

    def test_eval_computes_arrays_together_and_once(self):
        x = gs.arange(5.0)
        results = {"sums": [x + 1, x.sum()], "other": None}
        gs.eval(results, x)
        self.assertEqual((results["sums"][0].tolist(), float(results["sums"][1]), len(self.plans)), ([1, 2, 3, 4, 5], 10, 1))

    def test_a_loop_finds_its_plan_whatever_its_scalars_and_indices(self):
        ours, theirs = gs.zeros((50, 3)), np.zeros((50, 3), "f4")
        for step in range(50):
            for x, xp in ((ours, gs), (theirs, np)):
                x[step] = xp.roll(x[step - 1], step) * (1 / (step + 1)) + np.float32(step) + xp.arange(step, step + 3, dtype="f4")
            assert_same(ours, theirs)
        self.assertLessEqual(len(self.plans), 5)

    def test_numbers_that_change_keep_their_exact_values(self):
        for device in self.on_each_device():
            for dtype, numbers in (("u8", [1, 2**64 - 1, 2**53 + 1]), ("i8", [1, -2**63, 2**62 + 1]), ("bool", [True, False]),
                                   ("f8", [1.0, 0.1, -0.0, math.inf, -math.inf, math.nan, 5e-324]), ("f2", [1.0, 0.1, 1e9, -0.0]),
                                   ("f4", [1.0, 1e39, 3.4028235e38, 1e-50, 2**100]), ("i1", [1, -128])):
                for number in numbers:
                    self.assertEqual(gs.full(3, number, dtype).tobytes(), np.full(3, float(number) if dtype[0] == "f" else number,
                                                                                  dtype).tobytes(), (device, dtype, number))

    def test_a_loop_that_reads_nothing_piles_nothing_up(self):
        x, most_nodes, most_bytes = gs.ones(1 << 16), 0, 0
        before = count_nodes()
        for step in range(3000):
            x = (x + step) - step
            if step % 500 == 499:
                most_nodes, most_bytes = max(most_nodes, count_nodes() - before), max(most_bytes, count_used_bytes())
        self.assertEqual(x.max().item(), 1)
        self.assertLess(most_nodes, 4 * evaluation.MAX_DEPTH)
        self.assertLess(most_bytes, 16 * x.nbytes)
        self.assertLessEqual(len(self.plans), 6)

    def test_pending_work_does_not_keep_many_large_inputs(self):
        frame, total, most_bytes = np.ones(1 << 24, "f4"), 0, 0
        for _ in range(16):
            total += gs.asarray(frame)[::1 << 20].sum()
            most_bytes = max(most_bytes, count_used_bytes())
        self.assertEqual(float(total), 256)
        self.assertLessEqual(most_bytes, 2 * evaluation.MAX_BYTES_WHILE_PENDING + frame.nbytes)

    def test_results_that_nothing_reads_do_not_keep_their_large_inputs(self):
        self.addCleanup(setattr, evaluation, "MAX_BYTES_WHILE_PENDING", evaluation.MAX_BYTES_WHILE_PENDING)
        evaluation.MAX_BYTES_WHILE_PENDING = evaluation.BYTES_BETWEEN_LOOKS
        frame, jitted = np.ones(1 << 21, "f4"), gs.jit(lambda x: x[::1 << 20].sum())
        for summarize in (lambda x: x[::1 << 20].sum(), jitted):
            sums = [summarize(gs.asarray(frame)) for _ in range(32)]
            self.assertLess(count_used_bytes(), 16 * frame.nbytes)
            self.assertEqual(gs.stack(sums).tolist(), [2] * 32)

    def test_a_long_run_of_small_updates_stays_in_one_buffer(self):
        @gs.jit
        def mark(table, row):
            table[row] = 1

        def mark_slice(table, row):
            table[row:row + 1] = 1

        def mark_transposed(table, row):
            table.T[:, row] = 1

        for update in (lambda table, row: mark(table, gs.asarray(row)), mark_slice, mark_transposed):
            table = gs.asarray(np.zeros((200, 3), "f4"))
            buffer = table._variable.node.buffer
            for row in range(150):
                update(table, row)
            gs.eval(table)
            self.assertIs(table._variable.node.buffer, buffer)
            self.assertEqual(table[:, 0].tolist(), [1] * 150 + [0] * 50)

    def test_a_small_update_copies_nothing_unless_the_old_values_are_needed(self):
        for _ in self.on_each_device():
            table = gs.asarray(np.zeros((40, 3), "f4"))
            buffer = table._variable.node.buffer
            for row in range(1, 40):
                table[row] = table[row - 1] + 1
                table[[0, 0], [0, 1]] = table[row, :2]
                if row % 10 == 0:
                    self.assertEqual(table[row, 2].item(), row)
            gs.eval(table)
            self.assertIs(table._variable.node.buffer, buffer)

            old = table + 0
            table[39] = 0
            self.assertEqual((table[:, 2].tolist(), old[39, 2].item()), ([*range(39), 0], 39))

    def test_ctrl_c_never_repeats_an_update(self):
        counts, n_interrupts = gs.zeros(100, "i4"), 0
        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, signal.default_int_handler))
        for step in range(300):
            counts[:2] += 1
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-6 * (step + 1))
                gs.eval(counts)
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                n_interrupts += 1
            self.assertEqual(counts[0].item(), step + 1)
        self.assertGreater(n_interrupts, 0)

    def test_ctrl_c_leaves_no_lock_held(self):
        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, signal.default_int_handler))
        lock = threading.Lock()
        for _ in range(200):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 2e-5)
                while True:
                    call_locked(lock, int)
            self.assertFalse(lock.locked())

    def test_the_cache_of_plans_is_bounded(self):
        for length in range(1, devices.MAX_PLANS + 20):
            self.assertEqual(int(gs.arange(length).sum()), length * (length - 1) // 2)
        self.assertEqual(len(gs.default_device()._plans), devices.MAX_PLANS)

    def run_in_threads(self, work):
        """Gives `work(0)` to `work(3)`."""
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-5)
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            return list(pool.map(work, range(4)))

    def test_threads_update_their_own_parts_of_one_array(self):
        table = gs.zeros((4, 30), "i4")

        def work(row):
            for column in range(0, 30, 3):
                table[row, column] = 1
                table[[row], [column + 1]] = table[[row], [column]] + 1
                table[row, gs.arange(30) == column + 2] = 3
            return table[row].tolist()

        self.assertEqual((self.run_in_threads(work), table.tolist()), ([[1, 2, 3] * 10] * 4,) * 2)

    def test_threads_share_pending_work(self):
        shared = gs.arange(100.0) * 2

        def work(number):
            own = gs.zeros(100)
            for _ in range(150):
                own += shared + number
            return own.sum().item()

        self.assertEqual(self.run_in_threads(work), [150 * (9900 + 100 * number) for number in range(4)])


class LateErrors(ModuleCase):
    def test_an_index_on_the_device_names_its_line_when_it_is_outside(self):
        for _ in self.on_each_device():
            x, indices = gs.arange(5.0), gs.asarray([1, 4]) + 1
            wrong, line = x[indices], sys._getframe().f_lineno
            right, later = x[indices - 7], wrong.sum() + 1
            gs.eval(x)
            for result in (wrong, later, wrong):
                with self.assertRaisesRegex(IndexError, f"outside an axis of the length 5, at .*test_module_lazy.py:{line}$"):
                    np.asarray(result)
            self.assertEqual(right.tolist(), [0, 3])

    def test_a_write_with_a_wrong_index_changes_nothing(self):
        for indices in ([0, 3], [-4, 1], np.array([1, 2**64 - 1], "u8"), np.array([0, 2**32], "i8")):
            x = gs.arange(3)
            x[gs.asarray(indices)] = 9
            self.assertRaises(IndexError, x.tolist)
            self.assertEqual(x.tolist(), [0, 1, 2])

    def test_other_errors_of_values_are_those_of_numpy(self):
        for kind, result in ((np.linalg.LinAlgError, gs.linalg.inv(gs.ones((2, 2)))), (ValueError, 2 ** gs.arange(-1, 2)),
                             (np.linalg.LinAlgError, gs.linalg.cholesky(-gs.eye(2))), (ValueError, gs.digitize(1, [0, 2, 1])),
                             (ValueError, gs.unravel_index([6], (2, 3))[0]), (ValueError, gs.random.choice(2, p=[0.5, 0.1])),
                             (ValueError, gs.ravel_multi_index((1, 3), (2, 3))), (IndexError, gs.eye(2)[gs.ones(2, int).sum()])):
            self.assertRaises(kind, gs.eval, result)

    def test_too_large_an_array_is_a_memory_error(self):
        x = gs.arange(3)
        self.assertRaises(MemoryError, gs.eval, gs.ones((1 << 20, 1 << 20)), x)
        self.assertEqual(x.tolist(), [0, 1, 2])


class Random(ModuleCase):
    def test_the_bits_are_those_of_threefry(self):
        # The known answers for a key and a counter of zeros.
        for _ in self.on_each_device():
            zero = gs.zeros((), "u4")
            self.assertEqual(gs.apply("gsched.RandomBits", zero, zero, zero, shape=[1]).tolist(), [0x6B200159 ^ 0x99BA4EFE])

    def test_a_seed_gives_the_same_on_each_device_and_draws_differ(self):
        drawn = []
        for _ in self.on_each_device():
            rng = gs.random.default_rng(5)
            drawn.append([rng.random(9).tolist(), rng.random(9).tolist(), rng.integers(1000, size=9).tolist()])
        self.assertEqual(drawn[0], drawn[1])
        self.assertNotEqual(drawn[0][0], drawn[0][1])
        self.assertNotEqual(gs.random.default_rng(6).random(9).tolist(), drawn[0][0])
        self.assertEqual(pickle.loads(pickle.dumps(rng)).random(4).tolist(), rng.random(4).tolist())

    def test_each_distribution_has_its_quantiles(self):
        rng, count, shares = gs.random.default_rng(1), 100_000, [0.025, 0.25, 0.5, 0.975]
        normal = np.array([-1.96, -0.6745, 0, 1.96])
        for drawn, expected in ((rng.random(count), shares), (rng.random(count, "f8"), shares), (rng.random(count, "f2"), shares),
                                (rng.uniform(-1, 1, count), np.array(shares) * 2 - 1), (rng.normal(3, 0.5, count), 3 + normal / 2),
                                (rng.standard_normal(count, "f8"), normal),
                                (rng.exponential(0.5, count), np.log1p(-np.array(shares)) / -2),
                                (rng.integers(3 << 62, size=count, dtype="u8") / (3 << 62), shares)):
            np.testing.assert_allclose(np.quantile(np.asarray(drawn, "f8"), shares), expected, atol=0.025)
        pairs = np.asarray(rng.random((2, count)))
        self.assertLess(abs(np.corrcoef(pairs[0, 1:], [pairs[1, 1:], pairs[0, :-1]])[0, 1:]).max(), 0.01)

    def test_integers_and_choices_cover_their_range(self):
        rng = gs.random.default_rng(2)
        self.assertEqual(gs.unique(rng.integers(-2, 2, 99, "i1", endpoint=True)).tolist(), [-2, -1, 0, 1, 2])
        self.assertEqual(gs.unique(rng.choice([5, 7, 9], 99, p=[0.5, 0, 0.5])).tolist(), [5, 9])
        self.assertEqual(sorted(rng.choice(4, 2, replace=False, p=[0, 0.1, 0, 0.9]).tolist()), [1, 3])
        rows = gs.arange(40).reshape(20, 2)
        rng.shuffle(rows)
        for order in (rng.permutation(20), rng.choice(20, 20, replace=False), rows[:, 1] // 2):
            self.assertNotEqual(order.tolist(), list(range(20)))
            self.assertEqual(sorted(order.tolist()), list(range(20)))
        for wrong in (lambda: rng.integers(0), lambda: rng.integers(300, dtype="u1"), lambda: rng.choice(2, 3, replace=False)):
            self.assertRaises(ValueError, wrong)
