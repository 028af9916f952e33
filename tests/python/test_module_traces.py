"""jit, while_loop and cond of the module `gsched`, and the graphs that jitted functions give."""

import collections
import copy
import math
import pickle
import threading

import numpy as np
from module_support import ModuleCase, assert_same
from support import FolderCase

import gsched as gs
from gsched._lazy.library import Gsched


def counting(function):
    """Jits it, and counts how often its Python runs."""
    def counted(*args, **keywords):
        jitted.n_traces += 1
        return function(*args, **keywords)

    jitted = gs.jit(counted)
    jitted.n_traces = 0
    return jitted


def solve(xp, multiply, b, loop):
    """Conjugate gradients."""
    def step(state):
        x, r, p, size, count = state
        q = multiply(p)
        alpha = size / (p @ q)
        x, r = x + alpha * p, r - alpha * q
        return x, r, r + (r @ r) / size * p, r @ r, count + 1

    return loop(lambda state: state[3] > 1e-12, step, (xp.zeros_like(b), b, b, b @ b, 0))


class Jit(ModuleCase):
    def test_it_traces_once_for_each_set_of_shapes_and_types(self):
        blend = counting(lambda x, y, gain=2: gs.tanh(x) * (gain / 2) + y.sum())
        plans = self.count_plans()
        for gain in (0.5, 1.5, -0.0, 4.0, 9.5):
            assert_same(blend(gs.ones(3), np.arange(2, dtype="f4"), gain=gain), np.tanh(np.ones(3, "f4")) * (gain / 2) + 1)
        self.assertEqual(blend.n_traces, 1)
        self.assertLessEqual(len(plans), 2)
        for n, dtype in ((3, "f8"), (4, "f4"), (3, "f8")):
            self.assertEqual(blend(gs.ones(n, dtype), gs.ones(())).dtype, dtype)
        self.assertEqual(blend.n_traces, 3)

    def test_a_number_that_decides_gets_a_trace_for_each_value(self):
        grow = counting(lambda x, n, scale, mode: gs.tile(x, n) * (scale if mode == "up" and scale > 0 else 1) + n)
        for n, scale, mode in ((1, 2.0, "up"), (2, 2.0, "up"), (1, -2.0, "up"), (1, 2.0, "flat"), (2, 2.0, "up"), (1, 2.0, "up")):
            self.assertEqual(grow(gs.ones(1), n, scale, mode).tolist(), [(2 if (mode, scale) == ("up", 2) else 1) + n] * n)
        self.assertEqual(grow.n_traces, 4)
        self.assertEqual([gs.jit(lambda x, angle: x * math.cos(angle))(gs.ones(()), a).item() for a in (0.0, math.pi)], [1, -1])
        self.assertRaisesRegex(TypeError, "must have a hash", grow, gs.ones(1), 1, 1.0, {1})

    def test_a_number_acts_as_it_does_without_jit(self):
        def by_newton(x, square):
            root = square
            for _ in range(40):
                root = (root + square / root) / 2
            return x * root

        for function in (by_newton, lambda x, a: x * a if isinstance(a, float) else x, lambda x, a: np.multiply(x, a) + np.sqrt(a),
                         lambda x, a: x * sum([a] * 2000), lambda x, a: gs.random.default_rng(int(a) + 1).random(1),
                         lambda x, a: x if copy.deepcopy({"a": a})["a"] > 5 else -x, lambda x, a: x * pickle.loads(pickle.dumps(a)),
                         lambda x, a: gs.asarray([[1, 0], [a, 2]]), lambda x, a: gs.searchsorted(x * 0.4, a / 10, "right"),
                         lambda x, a: x * divmod(20, a)[1]):
            jitted = gs.jit(function)
            for number in (4.0, 9.0, 16):
                assert_same(jitted(gs.ones(1), number), np.asarray(function(gs.ones(1), number)), is_exact=True)
        for draw in (lambda seed: gs.random.default_rng(seed).random(), lambda seed: gs.random.default_rng([seed, 1]).random()):
            self.assertEqual(gs.jit(draw)(3), draw(3))

    def test_an_array_that_another_thread_updates_during_the_trace_is_still_followed(self):
        weights = gs.ones(2)

        @gs.jit
        def weigh(x):
            thread = threading.Thread(target=weights.fill, args=(2,))
            thread.start()
            thread.join()
            return x * weights

        self.assertEqual(weigh(gs.ones(2)).tolist(), [2, 2])
        weights[0] = 3
        self.assertEqual(weigh(gs.ones(2)).tolist(), [3, 2])

    def test_an_array_that_it_makes_from_the_host_is_new_in_each_call(self):
        @gs.jit
        def count(x):
            counts = gs.asarray(np.zeros(100, "f4"))
            counts[0] += x
            return counts

        self.assertEqual([count(gs.ones(())).sum().item() for _ in range(3)], [1, 1, 1])

    def test_an_array_from_outside_that_is_replaced_is_not_read_again(self):
        weights = gs.ones(1)
        weigh, results = gs.jit(lambda x: x * weights), []
        for _ in range(3):
            results.append(weigh(gs.ones(1)).item())
            weights = weights + 1
        self.assertEqual(results, [1, 2, 3])

    def test_a_change_that_later_calls_would_not_repeat_is_refused(self):
        weights, host = gs.ones(1), np.ones(1, "f4")

        def replace(x):
            nonlocal weights
            weights = weights + x
            return weights

        self.assertRaisesRegex(TypeError, "replaces an array from outside", gs.jit(replace), gs.ones(1))
        self.assertRaisesRegex(TypeError, "changes a list", gs.jit(lambda state: state.update(w=state["w"] + 1)), {"w": gs.ones(1)})
        self.assertRaisesRegex(TypeError, "shared memory", gs.jit(lambda: gs.from_dlpack(host).fill(2)))
        self.assertEqual(gs.jit(lambda state: state.update(w=state["w"] + 1) or state)({"w": gs.ones(1)})["w"].item(), 2)

    def test_an_argument_has_its_device(self):
        shift = gs.jit(lambda x: x + gs.asarray([1.0], device=x.device))
        results = [shift(gs.ones(1, device=device)) for device in ("gpu0", "cpu")]
        self.assertEqual([(str(x.device), x.item()) for x in results], [("gpu0", 2), ("cpu", 2)])

    def test_a_long_run_of_calls_updates_an_array_and_a_view(self):
        @gs.jit
        def count(table, row):
            table[:1] += 1
            row += table[0]

        table, grid = gs.asarray(np.zeros(20, "i4")), gs.zeros((20, 2), "i4")
        for _ in range(50):
            count(table, grid[1])
        self.assertEqual((table[0].item(), grid[1].tolist()), (50, [50 * 51 // 2] * 2))

    def test_results_do_not_share_a_buffer(self):
        @gs.jit
        def mark(table):
            table[0] = 1
            twice = table * 2
            return table[...], twice, twice

        table = gs.asarray(np.zeros(20, "i4"))
        results = [table, *mark(table)]
        for number, x in enumerate(results):
            x[1] = number
        gs.eval(results)
        self.assertEqual([x[:2].tolist() for x in results], [[1, 0], [1, 1], [2, 2], [2, 3]])

    def test_arguments_and_results_may_be_nested(self):
        Pair = collections.namedtuple("Pair", "low high")
        bound = gs.jit(lambda given, time: {"pair": Pair(given["x"][0].min(), given["x"][1].max()), "next": time + 1, "name": "a"})
        for time in (1, 2):
            result = bound({"x": [gs.arange(3), gs.arange(time + 3)[-3:]]}, time)
            self.assertEqual((int(result["pair"].low), int(result["pair"].high)), (0, time + 2))
            self.assertEqual((result["next"], result["name"]), (time + 1, "a"))
        self.assertEqual(gs.jit(lambda: (gs.zeros((0, 2)), gs.asarray(3), None))()[0].shape, (0, 2))

    def test_updates_reach_arguments_and_arrays_from_outside(self):
        weights, total = gs.ones(2), gs.zeros(())

        def accumulate(x):
            x[0] *= 2
            total[...] += x @ weights
            return x

        jitted, grid = counting(accumulate), gs.ones((3, 2))
        for row in grid:
            self.assertIs(jitted(row), row)
            weights += 1
        self.assertEqual((grid.tolist(), float(total), jitted.n_traces), ([[2, 1]] * 3, 3 + 6 + 9, 1))
        self.assertRaisesRegex(TypeError, "would never see that", jitted, np.ones(2, "f4"))

    def test_an_update_shows_in_an_argument_that_is_its_alias(self):
        @gs.jit
        def bump(x, y):
            x += 1
            return y * 1

        x = gs.zeros(2)
        self.assertEqual([bump(x, other).tolist() for other in (gs.zeros(2), x, x[::-1])], [[0, 0], [2, 2], [3, 3]])
        host = np.zeros(2, "f4")
        self.assertEqual(bump(gs.from_dlpack(host), gs.from_dlpack(host)).tolist(), [1, 1])

    def test_random_numbers_advance_and_follow_the_seed(self):
        draw = counting(lambda: gs.random.rand(3))
        results = []
        for function in (draw, lambda: gs.random.rand(3), draw):
            gs.random.seed(3)
            results.append([function().tolist() for _ in range(2)])
        self.assertEqual((results[1:], draw.n_traces), (results[:2], 1))
        self.assertNotEqual(*results[0])

    def test_a_value_cannot_be_read_while_tracing(self):
        outside, texts = gs.ones(()), []

        def spoil(x):
            outside[...] = x
            texts.append(repr(x))
            return x if x > 0 else -x

        for function in (spoil, lambda x: x * float(outside), lambda x: x[x > 0]):
            self.assertRaisesRegex(TypeError, "has no value here", gs.jit(function), gs.ones(()) * 2)
        self.assertEqual((float(outside), texts), (1, ["Array(<traced>, shape=(), dtype=float32)"]))
        self.assertEqual(gs.jit(lambda x: x[gs.arange(3) > 0])(gs.arange(3)).tolist(), [1, 2])

    def test_methods_and_nested_calls(self):
        class Filter:
            gain = 3

            @gs.jit
            def apply(self, x):
                return double(x) * self.gain

        double = gs.jit(lambda x: x + x)
        self.assertEqual(Filter().apply(gs.ones(2)).tolist(), [6, 6])

    def test_a_large_function_in_a_loop_is_compiled_once(self):
        @gs.jit
        def churn(x):
            for _ in range(40):
                x = x + 1
            return x

        inputs = [gs.asarray(np.full(4, index, "f4")) for index in range(20)]
        plans, results = self.count_plans(), [churn(x) for x in inputs]
        self.assertEqual(([x[0].item() for x in results], len(plans) <= 4), (list(range(40, 60)), True))


class Control(ModuleCase):
    def test_conjugate_gradients_stay_on_the_device(self):
        matrix = np.diag(np.arange(2, 18.0)) + 0.5
        expected = np.linalg.solve(matrix, np.ones(16))
        for _ in self.on_each_device():
            on_device, plans = gs.asarray(matrix), self.count_plans()
            x, *_, count = solve(gs, lambda p: on_device @ p, gs.ones(16, "f8"), gs.while_loop)
            np.testing.assert_allclose(np.asarray(x), expected, 1e-5)
            self.assertEqual((5 < int(count) <= 17, len(plans)), (True, 1))

    def test_a_loop_swaps_its_state_and_keeps_its_bound(self):
        start = {"a": gs.asarray(0), "b": 1}
        plans = self.count_plans()
        for limit, expected in ((0, 0), (10, 13), (100, 144), (1000, 1597)):
            last = gs.while_loop(lambda s: s["a"] < limit, lambda s: {"b": s["a"] + s["b"], "a": s["b"]}, start)
            self.assertEqual(int(last["a"]), expected)
        self.assertLessEqual(len(plans), 3)
        self.assertEqual(int(gs.while_loop(lambda x: True, lambda x: x + 2, 0, max_rounds=5)), 10)

    def test_a_body_updates_arrays_and_draws_numbers(self):
        for _ in self.on_each_device():
            squares, rng = gs.zeros(4, "i8"), gs.random.default_rng(1)

            def fill(state):
                index, noise = state
                squares[index] = index * index
                noise[index] = rng.random()
                return index + 1, noise

            first = gs.zeros(4)
            noise = gs.while_loop(lambda state: state[0] < 4, fill, (0, first))[1]
            again = gs.random.default_rng(1)
            self.assertEqual([*noise.tolist(), float(rng.random())], [float(again.random()) for _ in range(5)])
            self.assertEqual((squares.tolist(), first.tolist()), ([0, 1, 4, 9], [0] * 4))

    def test_the_counter_of_a_loop_gives_views(self):
        grid = gs.zeros((3, 3), "i4")

        def mark(row):
            grid[row][row] = 1
            return row + 1

        gs.while_loop(lambda row: row < 3, mark, 0)
        assert_same(grid, np.eye(3, dtype="i4"))

    def test_conditions_and_loops_nest(self):
        @gs.jit
        def count_steps(n):
            def step(state):
                return gs.cond(state[0] % 2 == 0, lambda n: n // 2, lambda n: 3 * n + 1, state[0]), state[1] + 1

            return gs.while_loop(lambda state: state[0] != 1, step, (n, 0))[1]

        for _ in self.on_each_device():
            self.assertEqual([int(count_steps(n)) for n in (1, 6, 27)], [0, 8, 111])

    def test_only_the_branch_that_is_taken_updates_or_fails(self):
        for flag in (True, False):
            x, log = gs.arange(3), gs.zeros(2)
            self.assertIsNone(gs.cond(gs.asarray(flag), lambda: log.fill(1), lambda: log[1:].fill(2)))
            self.assertEqual(log.tolist(), [1, 1] if flag else [0, 2])
            result = gs.cond(flag, lambda: x[gs.asarray(1) * 7], lambda: 5)
            if flag:
                self.assertRaises(IndexError, int, result)
            else:
                self.assertEqual(int(result), 5)

    def test_an_error_ends_a_loop(self):
        for _ in self.on_each_device():
            x, counts = gs.arange(3), gs.zeros(3, "i4")
            self.assertRaises(IndexError, int, gs.while_loop(lambda place: x[place] < 7, lambda place: place + 1, 0, max_rounds=99))

            def count(place):
                counts[place % 4] = place
                return place + 1

            gs.while_loop(lambda _: True, count, 0, max_rounds=99)
            self.assertRaises(IndexError, counts.tolist)
            self.assertEqual(counts.tolist(), [0, 1, 2])

    def test_a_number_takes_the_type_of_the_other_branch(self):
        branches = (lambda: 0.1, lambda: gs.ones((), "f8"))
        self.assertEqual([gs.cond(True, *branches).item(), gs.cond(False, *branches[::-1]).item()], [0.1, 0.1])
        self.assertEqual(gs.cond(True, lambda: 1, lambda: 0.5).dtype, np.float32)

    def test_a_loop_that_changes_its_state_is_refused(self):
        x = gs.zeros(2)
        for message, condition, body in (("shape .2,. in the first, and float32 of .1,.", gs.any, lambda x: x[1:]),
                                         ("and float64", gs.any, lambda x: x + np.ones(2)),
                                         ("same tuples", gs.any, lambda x: (x, x)), ("one truth value", lambda x: x > 0, abs),
                                         ("cannot update", lambda _: gs.random.rand() > 2, abs)):
            self.assertRaisesRegex((TypeError, ValueError), message, gs.while_loop, condition, body, x)


class Graphs(ModuleCase, FolderCase):
    def setUp(self):
        ModuleCase.setUp(self)
        FolderCase.setUp(self)

    def test_a_saved_graph_runs_without_python(self):
        offsets = gs.arange(3.0)

        @gs.jit
        def grade(pixels, gain, repeats=2, steps=4):
            graded = gs.while_loop(lambda x: x.max() < 10, lambda x: x * (gain + 1 / steps), pixels + offsets)
            return {"graded": gs.tile(graded, repeats), "peak": graded[gs.argmax(pixels)]}

        graph = grade.graph(gs.zeros(3), 1.75)
        self.assertEqual(sorted(graph.list_params()), ["gain", "steps"])
        graph.save(self.folder / "grade.json")
        np.save(self.folder / "pixels.npy", np.array([2, 1, 1], "f4"))
        self.inspect("run", "grade.json", "-i", "pixels=pixels.npy", "--set", "gain=2.5", "--set", "steps=2",
                     "-o", "graded=graded.npy", "-o", "peak=peak.npy")
        self.assertEqual([np.load(self.folder / name).tolist() for name in ("graded.npy", "peak.npy")], [[18, 18, 27] * 2, 18])
        self.assertEqual(gs.load(self.folder / "grade.json")([2, 1, 1])[0].tolist(), [8, 8, 12] * 2)

    def test_an_updated_argument_is_an_updated_input(self):
        def step(state):
            old = state * 1
            state += 1
            return old, state

        context = Gsched.Context.new()
        state = context.zeros([2])
        plan = context.compile(gs.jit(step).graph(gs.zeros(2)), state=state)
        runs = [plan.submit() for _ in range(2)]
        self.assertEqual([runs[1].get_output(name).to_numpy().tolist() for name in ("result_0", "result_1")], [[1, 1], [2, 2]])
        self.assertRaisesRegex(TypeError, "keeps nothing between runs", gs.jit(lambda: gs.random.rand()).graph)
