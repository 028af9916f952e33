"""gsched-inspect reads and writes pictures for tensors of each type and number of channels."""

import struct
import zlib

import numpy as np
from PIL import Image

from support import FolderCase, copy_graph

DTYPES = {"u8": np.uint8, "u16": np.uint16, "f16": np.float16, "f32": np.float32, "f64": np.float64}


def deep_png(samples):
    """Pillow writes 16 bits only for grey."""
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    height, width, channels = samples.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


class Pictures(FolderCase):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(1)
        self.image = Image.fromarray(self.random.integers(0, 256, (5, 7, 4), np.uint8))

    def convert(self, source, target, dtype, channels, **options):
        graph = self.write_json("graph.json", copy_graph(dtype, ["h", "w", *channels]))
        return self.inspect("run", graph, "--device", "cpu", "-i", f"x={source}", "-o", f"y={target}", **options)

    def read(self, name, dtype, channels):
        self.convert(name, "y.npy", dtype, channels)
        return np.load(self.folder / "y.npy")

    def write(self, array, name):
        np.save(self.folder / "x.npy", array)
        dtype = next(name for name, each in DTYPES.items() if each == array.dtype)
        self.convert("x.npy", name, dtype, array.shape[2:])
        return Image.open(self.folder / name)

    def test_floats_go_from_zero_to_one(self):
        for mode, dtype in (("RGBA", "f16"), ("RGBA", "f64"), ("P", "f32"), ("LA", "f32"), ("1", "f32")):
            image = self.image.convert(mode)
            image.save(self.folder / "a.png")
            expected = (np.asarray(image.convert("RGBA")) / 255).astype(DTYPES[dtype])
            np.testing.assert_array_equal(self.read("a.png", dtype, [4]), expected, mode)

    def test_fewer_channels_drop_alpha_and_then_colour(self):
        self.image.save(self.folder / "a.png")
        rgb = np.asarray(self.image)[..., :3]
        np.testing.assert_array_equal(self.read("a.png", "u8", [3]), rgb)
        np.testing.assert_array_equal(self.read("a.png", "u16", [3]), rgb.astype(int) * 257)
        np.testing.assert_allclose(self.read("a.png", "f32", [1])[..., 0], rgb @ [0.299, 0.587, 0.114] / 255, atol=1e-6)

    def test_grey_stays_as_it_is(self):
        for name in ("a.png", "a.jpg"):
            self.image.convert("L").save(self.folder / name)
            np.testing.assert_allclose(self.read(name, "u8", []), Image.open(self.folder / name), atol=name == "a.jpg")

    def test_all_sixteen_bits_are_read(self):
        samples = self.random.integers(0, 65536, (5, 7, 4), np.uint16)
        opaque = np.dstack([samples[..., :3], np.full((5, 7), 65535)])
        for stored, dtype, channels, expected in ((samples, "f64", [4], samples / 65535),
                                                  (samples[..., :3], "u16", [4], opaque),
                                                  (samples[..., :2], "u16", [4], samples[..., [0, 0, 0, 1]]),
                                                  (samples[..., :1], "u16", [], samples[..., 0])):
            (self.folder / "a.png").write_bytes(deep_png(stored))
            np.testing.assert_array_equal(self.read("a.png", dtype, channels), expected)

    def test_floats_are_clamped_and_rounded(self):
        levels = [[-1, 0, 0.4 / 255, 0.6 / 255, 0.5, 1, 7, np.nan, np.inf, -np.inf]]
        for dtype in (np.float16, np.float32, np.float64):
            image = self.write(np.array(levels, dtype), "a.png")
            self.assertEqual(np.asarray(image).tolist(), [[0, 0, 0, 1, 128, 255, 255, 0, 255, 0]])

    def test_a_png_has_the_channels_of_its_tensor(self):
        for channels, mode in ((1, "L"), (3, "RGB"), (4, "RGBA")):
            samples = np.asarray(self.image)[..., :channels]
            image = self.write((samples / 255).astype(np.float32), "a.png")
            self.assertEqual(image.mode, mode)
            np.testing.assert_array_equal(image, samples.squeeze())

    def test_sixteen_bits_are_written(self):
        samples = self.random.integers(0, 65536, (5, 7, 3), np.uint16)
        np.testing.assert_array_equal(self.write(samples[..., 0], "a.png"), samples[..., 0])
        np.testing.assert_array_equal(self.write(samples, "b.png"), samples >> 8)

    def test_a_jpeg_takes_every_type(self):
        for array in (np.full((8, 8), 0.4, np.float32), np.full((8, 8, 3), 102 * 257, np.uint16)):
            np.testing.assert_allclose(self.write(array, "a.jpg"), 102, atol=1)

    def test_wrong_tensors_and_damaged_files_are_refused(self):
        whole = deep_png(self.random.integers(0, 65536, (5, 7, 3), np.uint16))
        (self.folder / "a.png").write_bytes(whole)
        (self.folder / "short.png").write_bytes(whole[:100])
        for dtype, channels in (("i32", [4]), ("f32", [2])):
            self.assertIn("A picture needs", self.convert("a.png", "y.npy", dtype, channels, status=1).stderr)
        self.assertIn("short.png", self.convert("short.png", "y.npy", "f32", [3], status=1).stderr)

    def test_a_jpeg_that_is_cut_short_gets_a_warning(self):
        Image.fromarray(self.random.integers(0, 256, (64, 64, 3), np.uint8)).save(self.folder / "a.jpg")
        plain = (self.folder / "a.jpg").read_bytes()
        # A camera puts a thumbnail before the picture, and a phone a video after it.
        whole = plain[:2] + b"\xff\xe5" + (2 + len(plain)).to_bytes(2, "big") + plain + plain[2:]
        for content, is_cut in ((plain, False), (whole + b"video", False), (plain[:-900], True), (whole[:-900], True)):
            (self.folder / "a.jpg").write_bytes(content)
            self.assertEqual("cut short" in self.convert("a.jpg", "y.npy", "u8", [3]).stderr, is_cut)
