"""The operators of recurrent, quantised, detection, audio and transformer models give what plain NumPy code does.

The cases are those that ONNX's own tests leave out: rare attributes, long inputs, named dimensions and mistakes.
"""

import itertools
import unittest

import numpy as np
from onnx_support import CONTEXTS, GLib, Gsched

RNG = np.random.default_rng(19)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def evaluate(op, args, attributes, n_results, devices=("cpu",)):
    """Yields the results on each device. The first axis of the first argument has a name."""
    graph, inputs, tensors = Gsched.Graph(), {}, []
    for place, arg in enumerate(args):
        if isinstance(arg, np.ndarray):
            inputs[f"x{place}"] = arg
            arg = graph.add_input(f"x{place}", arg.dtype, ["n", *arg.shape[1:]] if place == 0 else arg.shape)
        tensors.append(arg)
    results = graph.add_operator(op, tensors, results=[""] * n_results, **attributes).list_results()
    for index, result in enumerate(results):
        graph.expose(f"y{index}", result)
    for device in devices:
        run = CONTEXTS[device].compile(graph, inputs).submit()
        yield [run.get_output(f"y{index}").to_numpy() for index in range(n_results)]


class Case(unittest.TestCase):
    devices = ("cpu", "gpu0")

    def check(self, op, args, expected, tolerance=2e-5, **attributes):
        # Compiling shaders takes most of the time, so only the first case of each test runs on the GPU too.
        devices, self.devices = self.devices, ("cpu",)
        with self.subTest(op, shape=np.shape(args[0]), **attributes):
            for results in evaluate(op, args, attributes, len(expected), devices):
                for got, wanted in zip(results, map(np.asarray, expected)):
                    self.assertEqual(got.shape, wanted.shape)
                    if wanted.dtype.kind == "f":
                        np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * np.abs(wanted).max(initial=1))
                    else:
                        self.assertEqual(got.dtype, wanted.dtype)
                        np.testing.assert_array_equal(got, wanted)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def recur(step, x, lengths, states, reversals):
    """Runs `step(direction, input, *states)` over each sequence. Gives all hidden states, and the last of each state."""
    y, last = np.zeros((len(x), *states[0].shape)), np.zeros((len(states), *states[0].shape))
    for (direction, is_reverse), (item, length) in itertools.product(enumerate(reversals), enumerate(lengths)):
        state = [each[direction, item] for each in states]
        for time in range(length)[::-1 if is_reverse else 1]:
            state = last[:, direction, item] = step(direction, x[time, item], *state)
            y[time, direction, item] = state[0]
    return [y, *last]


class Recurrent(Case):
    def make(self, n_gates, n_directions, n_steps):
        """X, W, R, B and a state, for a batch of 3, inputs of 2 and a hidden size of 5."""
        return (normal(n_steps, 3, 2), normal(n_directions, n_gates * 5, 2), normal(n_directions, n_gates * 5, 5) / 2,
                normal(n_directions, n_gates * 10), normal(n_directions, 3, 5))

    def test_lstm_with_peepholes_and_sequences_that_end_early(self):
        for n_steps, input_forget in ((6, 0), (1, 1)):
            x, w, r, b, h0 = self.make(4, 2, n_steps)
            c0, p, lengths = normal(2, 3, 5), normal(2, 3, 5), np.int32([n_steps, 0, (n_steps + 1) // 2])

            def step(d, x, h, c):
                i, o, f, g = np.split(w[d] @ x + r[d] @ h + b[d, :20] + b[d, 20:], 4)
                i, f = sigmoid((i + p[d, 0] * c).clip(-2, 2)), sigmoid((f + p[d, 2] * c).clip(-2, 2))
                c = (1 - i if input_forget else f) * c + i * np.tanh(g.clip(-2, 2))
                return sigmoid((o + p[d, 1] * c).clip(-2, 2)) * np.tanh(c), c

            self.check("LSTM", [x, w, r, b, lengths, h0, c0, p.reshape(2, 15)], recur(step, x, lengths, [h0, c0], [0, 1]),
                       hidden_size=5, direction="bidirectional", clip=2.0, input_forget=input_forget)

    def test_gru_with_other_activations_in_each_direction(self):
        x, w, r, b, h0 = self.make(3, 2, 4)
        gates, candidates = [lambda v: (0.3 * v + 0.4).clip(0, 1), sigmoid], [np.tanh, lambda v: np.maximum(v, 0.1 * v)]
        for is_linear in (0, 1):
            def step(d, x, h):
                from_x, from_h = np.split(w[d] @ x + b[d, :15], 3), np.split(r[d] @ h + b[d, 15:], 3)
                update, reset = gates[d](from_x[0] + from_h[0]), gates[d](from_x[1] + from_h[1])
                recalled = reset * from_h[2] if is_linear else r[d, 10:] @ (reset * h) + b[d, 25:]
                return [(1 - update) * candidates[d](from_x[2] + recalled) + update * h]

            self.check("GRU", [x, w, r, b, None, h0], recur(step, x, [4] * 3, [h0], [0, 1]), hidden_size=5,
                       direction="bidirectional", linear_before_reset=is_linear, activation_alpha=[0.3, 0.1],
                       activation_beta=[0.4], activations=["HardSigmoid", "Tanh", "Sigmoid", "LeakyRelu"])

    def test_a_long_reverse_rnn_with_the_batch_first(self):
        x, w, r, _, h0 = self.make(1, 1, 70)
        y, h = recur(lambda d, x, h: [np.tanh(w[d] @ x + r[d] @ h)], x, [70] * 3, [h0], [1])
        self.check("RNN", [x.swapaxes(0, 1), w, r, None, None, h0.swapaxes(0, 1)], [y.transpose(2, 0, 1, 3), h.swapaxes(0, 1)],
                   hidden_size=5, direction="reverse", layout=1)


class Quantised(Case):
    def test_halves_go_to_even_and_the_rest_saturates(self):
        x = np.float32([0.25, 0.75, 1.25, -0.25, -0.75, 1e9, -1e9])
        self.check("QuantizeLinear", [x, np.array(0.5, "f4"), np.array(3, "i1")], [np.int8([3, 5, 5, 3, 1, 127, -128])])

    def test_the_last_block_may_be_short(self):
        x, zero = RNG.integers(-99, 99, (2, 7, 3), "i1"), RNG.integers(-9, 9, (2, 3, 3), "i1")
        scale, block = normal(2, 3, 3), np.arange(7) // 3
        self.check("DequantizeLinear", [x, scale, zero], [(x - zero[:, block]) * scale[:, block]], block_size=3)

    def test_zeros_get_a_scale_of_one(self):
        self.check("DynamicQuantizeLinear", [np.zeros(3, "f4")], [np.zeros(3, "u1"), 1.0, np.uint8(0)])

    def test_long_sums_of_integers_are_exact(self):
        a, b = RNG.integers(200, 256, (3, 2001), "u1"), RNG.integers(200, 256, (2001, 2), "u1")
        self.check("MatMulInteger", [a, b, np.array(1, "u1"), np.uint8([2, 3])], [(a.astype("i4") - 1) @ (b - np.int32([2, 3]))])

    def test_a_convolution_with_a_scale_for_each_channel(self):
        x, w, bias = RNG.integers(0, 256, (2, 2, 9), "u1"), RNG.integers(-60, 60, (3, 2, 3), "i1"), np.int32([900, -70, 5])
        scales = np.float32([0.011, 0.023, 0.037])
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x.astype("i4") - 120, [(0, 0), (0, 0), (1, 1)]), 3, 2)
        sums = np.einsum("ncxk,mck->nmx", windows, w) + bias[:, None]
        expected = (np.rint(sums * scales[:, None] / 4) + 100).clip(0, 255).astype("u1")
        self.check("QLinearConv", [x, np.array(0.5, "f4"), np.array(120, "u1"), w, scales, np.zeros(3, "i1"),
                                   np.array(2, "f4"), np.array(100, "u1"), bias], [expected], pads=[1, 1])


class Ordering(Case):
    def test_top_k_takes_the_first_of_equals(self):
        x = RNG.integers(0, 50, (1500, 2), "i4")
        order = np.argsort(-x, 0, kind="stable")[:40]
        self.check("TopK", [x, [40]], [np.take_along_axis(x, order, 0), order], axis=0)

    def test_all_some_or_none_are_picked(self):
        for share in (0.3, 0, 1):
            mask = RNG.random((3, 4, 50)) < share
            self.check("NonZero", [mask], [np.array(np.nonzero(mask))])
        x, condition = normal(3, 5), np.array([True, False, True])
        self.check("Compress", [x, condition], [x[:, [0, 2]]], axis=-1)

    def test_unique_rows_in_the_order_of_their_appearance(self):
        x = RNG.integers(-1, 2, (40, 3)).astype("f4")
        rows, firsts, groups, counts = np.unique(x, True, True, True, axis=0)
        order = np.argsort(firsts)
        self.check("Unique", [x], [rows, firsts, groups.ravel(), counts], axis=0)
        self.check("Unique", [x], [rows[order], firsts[order], np.argsort(order)[groups.ravel()], counts[order]], axis=0, sorted=0)


def suppress(boxes, scores, most, threshold, least_score):
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    areas, kept = (high - low).prod(1), []
    for box in np.argsort(-scores, kind="stable"):
        common = (np.minimum(high[kept], high[box]) - np.maximum(low[kept], low[box])).clip(0).prod(1)
        if scores[box] > least_score and not (common / (areas[kept] + areas[box] - common) > threshold).any():
            kept.append(box)
    return kept[:most]


def weigh_bins(start, end, n_bins, length):
    """The share of each pixel in each bin of RoiAlign, along one axis."""
    n_samples = int(np.ceil((end - start) / n_bins))
    places = start - 0.5 + (np.arange(n_bins * n_samples)[:, None] + 0.5) * (end - start) / max(n_bins * n_samples, 1)
    weights = (1 - abs(places.clip(0, length - 1) - np.arange(length))).clip(0) * (places >= -1) * (places <= length)
    return weights.reshape(n_bins, n_samples, length).sum(1) / max(n_samples, 1)


class Pictures(Case):
    def test_suppression_in_several_pictures_and_classes(self):
        boxes, scores = normal(2, 260, 4), normal(2, 3, 260).round(1)
        for most, least_score in ((2**63 - 1, 0.5), (4, -9), (4, 9)):
            kept = [(item, kind, box) for item in range(2) for kind in range(3)
                    for box in suppress(boxes[item], scores[item, kind], most, 0.3, least_score)]
            self.check("NonMaxSuppression", [boxes, scores, np.int64([most]), np.float32([0.3]), np.float32([least_score])],
                       [np.int64(kept).reshape(-1, 3)])

    def test_regions_that_are_small_empty_or_far_larger_than_the_picture(self):
        x, items = normal(2, 3, 4, 5), np.int64([1, 0, 1, 0])
        rois = np.float32([[0.3, 0.6, 4.4, 3.9], [1, 1, 1.5, 1.2], [2, 2, 2, 3], [-70.3, 0.2, 130.9, 3]])
        expected = [weigh_bins(top, bottom, 2, 4) @ x[item] @ weigh_bins(left, right, 3, 5).T
                    for item, (left, top, right, bottom) in zip(items, rois)]
        self.check("RoiAlign", [x, rois, items], [expected], output_height=2, output_width=3)

    def test_the_maximum_of_each_bin(self):
        x, expected = normal(2, 2, 6, 7), np.zeros((2, 2, 2, 2))
        for row, column in np.ndindex(2, 2):
            expected[0, :, row, column] = x[1, :, 1 + row:3 + row, 1 + 2 * column:3 + 2 * column].max((1, 2))
        expected[1, :, 0, 0] = x[0, :, 4:, 5:].max((1, 2))
        self.check("MaxRoiPool", [x, np.float32([[1, 1, 2, 8, 6], [0, 10, 8, 20, 18]])], [expected],
                   pooled_shape=[2, 2], spatial_scale=0.5)

    def test_cubic_samples_far_outside(self):
        x, grid = normal(1, 2, 3, 4), RNG.uniform(-4, 4, (1, 5, 6, 2)).astype("f4")
        for padding, aligns, mode in (("zeros", 0, "constant"), ("border", 1, "edge"),
                                      ("reflection", 0, "symmetric"), ("reflection", 1, "reflect")):
            def weigh(coordinates, length):
                places = (coordinates + 1) / 2 * (length - aligns) - (1 - aligns) / 2
                d = abs(places[..., None] - np.arange(-20, length + 20))
                return np.where(d < 1, 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d - 1) * (d - 2)**2 * (d < 2))

            padded = np.pad(x[0], [(0, 0), (20, 20), (20, 20)], mode)
            expected = np.einsum("cyx,ijy,ijx->cij", padded, weigh(grid[0, ..., 1], 3), weigh(grid[0, ..., 0], 4))
            self.check("GridSample", [x, grid], [expected[None]], mode="cubic", padding_mode=padding, align_corners=aligns)


def as_pairs(z):
    return np.stack([z.real, z.imag], -1)


class Signals(Case):
    def test_lengths_that_are_powers_products_and_primes(self):
        for length in (2 * 67, 1, 97, 1031, 8192):
            x = normal(2, length, 2)
            self.check("DFT", [x], [as_pairs(np.fft.fft(x.astype("f8") @ [1, 1j]))], 2e-6)

    def test_one_side_there_and_back(self):
        x = normal(70, 3, 1)
        for length in (66, 75):
            half = np.fft.rfft(x[..., 0], length, 0)
            self.check("DFT", [x, length, 0], [as_pairs(half)], onesided=1)
            self.check("DFT", [as_pairs(half).astype("f4"), length, 0], [np.fft.irfft(half, length, 0)[..., None]],
                       onesided=1, inverse=1)

    def test_frames_with_a_window(self):
        x, window = normal(2, 333, 1), normal(100)
        frames = np.lib.stride_tricks.sliding_window_view(x[..., 0], 100, 1)[:, ::37]
        self.check("STFT", [x, 37, window], [as_pairs(np.fft.rfft(frames * window))])


class Text(Case):
    def test_groups_of_heads_with_a_past_and_a_mask(self):
        q, k, v, past_k, past_v = normal(2, 4, 3, 5), normal(2, 2, 3, 5), normal(2, 2, 3, 6), normal(2, 2, 4, 5), normal(2, 2, 4, 6)
        keys, values = np.concatenate([past_k, k], 2), np.concatenate([past_v, v], 2)
        mask = (RNG.random((3, 7)) < 0.7) | (np.arange(7) == 0)
        weights = np.exp(q @ keys.repeat(2, 1).swapaxes(2, 3) / 5**0.5) * mask * np.tri(3, 7, 4)
        expected = weights / weights.sum(3, keepdims=True) @ values.repeat(2, 1)
        self.check("Attention", [q, k, v, mask, past_k, past_v], [expected, keys, values], is_causal=1)

    def test_a_query_with_no_key_gives_the_mean(self):
        q, k, v = normal(1, 1, 1, 4), normal(1, 1, 3, 4), normal(1, 1, 3, 2)
        self.check("Attention", [q, k, v, np.zeros((1, 3), bool)], [v.mean(2, keepdims=True)])

    def test_weighted_counts_of_tokens_and_of_pairs_with_a_gap(self):
        self.check("TfIdfVectorizer", [np.int64([[7, 8, 7, 0, 8], [0, 8, 8, 0, 7]])], [np.float32([[6, 20, 100], [0, 10, 0]])],
                   mode="TFIDF", min_gram_length=1, max_gram_length=2, max_skip_count=1, pool_int64s=[7, 7, 8, 7, 0],
                   ngram_counts=[0, 1], ngram_indexes=[1, 0, 2], weights=[3.0, 10.0, 100.0])


class Mistakes(unittest.TestCase):
    def test_each_is_named(self):
        x, w, r = normal(4, 3, 2), normal(1, 5, 2), normal(1, 5, 5)
        for pattern, op, args, attributes in (
            ("“W” must be", "LSTM", [x, w, r], {}),
            ("“initial_h” must be", "RNN", [x, w, r, None, None, normal(1, 4, 5)], {}),
            ("activations", "RNN", [x, normal(2, 5, 2), normal(2, 5, 5)], {"direction": "bidirectional", "activations": ["Relu"]}),
            ("“k” is 5", "TopK", [x, [5]], {"axis": 0}),
            ("“y_scale” must be", "QuantizeLinear", [x, normal(4, 3, 2)], {"block_size": 2}),
            ("broadcast", "QuantizeLinear", [x, normal(2)], {}),
            ("“frame_step” must be at least 1", "STFT", [x, 0], {}),
            ("shorter than a frame", "STFT", [x, 1, None, 4], {}),
            ("at most", "DFT", [x, 2**40], {}),
            ("cannot be the last", "DFT", [x], {"axis": -1}),
            ("“grid” must be", "GridSample", [normal(1, 1, 2, 2), normal(1, 2, 2, 3)], {}),
            ("“scores” must be", "NonMaxSuppression", [normal(1, 3, 4), normal(1, 1, 2)], {}),
            ("q_num_heads", "Attention", [x, x, x], {"q_num_heads": 0, "kv_num_heads": 1}),
            ("“labels” must be", "SoftmaxCrossEntropyLoss", [x, np.int64([1, 2, 0, 0])], {}),
        ):
            with self.subTest(op), self.assertRaisesRegex(GLib.Error, f"{op}: .*{pattern}"):
                list(evaluate(op, args, attributes, 1))
