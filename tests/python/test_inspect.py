"""gsched-inspect, as a user calls it."""

import os
import tempfile

import numpy as np
from PIL import Image
from support import EXAMPLES, SCALE, FolderCase, copy_graph


def scale_graph(name="scale"):
    return {
        "gsched": 1,
        "kernels": {"scale": {"source": SCALE}},
        "tensors": {"x": {"dtype": "f32", "shape": ["n", 3], "role": "input"},
                    "t": {"dtype": "f32", "shape": ["n", 3]},
                    "y": {"dtype": "f32", "shape": ["n", 3], "role": "output"}},
        "nodes": [{"name": name, "kernel": "scale", "args": ["x", "t"], "params": {"gain": 2}}, {"copy": ["t", "y"]}],
    }


def glow_by_numpy(photo, radius):
    def blur(image, axis):
        offsets = np.arange(-radius, radius + 1)
        weights = np.exp(-3 * offsets**2 / (radius**2 + 1))
        places = np.arange(image.shape[axis])
        total = sum(w * image.take(places + d, axis, mode="clip") for d, w in zip(offsets, weights))
        return np.round(total / weights.sum() * 255) / 255

    colour = photo[..., :3] / 255
    light = colour @ [0.299, 0.587, 0.114]
    share = np.clip((light - 0.55) / 0.2, 0, 1)[..., None]
    halo = blur(blur(np.round(colour * share**2 * (3 - 2 * share) * 255) / 255, 1), 0)
    padded = np.pad(light, 1, "edge")
    across, down = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]
    lines = np.hypot(across[:-2] + 2 * across[1:-1] + across[2:], down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:])
    return 255 * (1 - (1 - colour * (1 - 0.6 * np.minimum(lines, 1)[..., None])) * (1 - 0.9 * halo))


class Running(FolderCase):
    def setUp(self):
        super().setUp()
        self.x = np.arange(12, dtype=np.float32).reshape(4, 3)
        np.save(self.folder / "x.npy", self.x)
        self.write_json("graph.json", scale_graph())

    def run_graph(self, *words, **options):
        return self.inspect("run", "graph.json", "-i", "x=x.npy", "-o", "y=y.npy", *words, **options)

    def test_the_example_matches_numpy(self):
        self.inspect("run", EXAMPLES / "picture/picture.json", "--dim", "w=203", "--dim", "h=117", "-o", "picture=a.png")
        self.inspect("run", EXAMPLES / "glow/glow.json", "-i", "photo=a.png", "-o", "result=b.png", "--set", "radius=5")
        photo, result = (np.asarray(Image.open(self.folder / name)) for name in ("a.png", "b.png"))
        self.assertEqual(photo.shape, (117, 203, 4))
        self.assertGreater(np.abs(result - photo.astype(int)).max(), 50)
        np.testing.assert_allclose(result[..., :3], glow_by_numpy(photo, 5), atol=2)

        # A preview at a quarter of the size blurs a quarter as far.
        self.inspect("run", EXAMPLES / "glow/glow.json", "-i", "photo=a.png", "-o", "result=c.png", "--set", "radius=19",
                     "--set", "preview_scale=0.25")
        np.testing.assert_array_equal(Image.open(self.folder / "c.png"), result)

    def test_a_described_parameter_is_shown_and_kept_in_its_range(self):
        graph = scale_graph()
        graph["nodes"][0]["params"] = {"gain": "gain"}
        # A function's name is free for a parameter.
        graph["params"] = {"exp": {"default": [1, 2.5], "min": -1, "max": 4.5, "label": "Stops", "description": "How bright"},
                           "log": 3.0, "gain": "log > 2 ? exp(log(log)) : 0"}
        self.write_json("graph.json", graph)
        plan = ("plan", "graph.json", "-i", "x=x.npy")
        self.assertRegex(self.inspect(*plan).stdout, r"Parameter +exp = 1, 2.5; at least -1; at most 4.5; “Stops”\n +How bright\n")
        self.assertEqual(self.report(*plan)["params"],
                         {"exp": {"min": -1, "max": 4.5, "label": "Stops", "description": "How bright"}})
        self.assertIn("“exp”: 5.0 is above its maximum, 4.5", self.run_graph("--set", "exp=0,5", status=1).stderr)
        self.run_graph("--set", "exp=-1,4.5")
        np.testing.assert_allclose(np.load(self.folder / "y.npy"), self.x * 3)

    def test_parameters_are_set_by_either_name(self):
        for setting in ("scale.gain=0.5", "gain=1/2.0"):
            self.run_graph("--set", setting)
            np.testing.assert_array_equal(np.load(self.folder / "y.npy"), self.x / 2)

    def test_tiles_give_the_result_of_one_run(self):
        self.inspect("run", EXAMPLES / "picture/picture.json", "--dim", "w=203", "--dim", "h=117", "-o", "picture=a.png")
        glow = (EXAMPLES / "glow/glow.json", "-i", "photo=a.png", "--set", "radius=5")
        self.inspect("run", *glow, "-o", "result=whole.npy")
        for tiles in (["--tile", "h=40,w=64", "--tile-step", "8"], ["--tile", "h,w", "--memory-limit", "256K"]):
            self.assertGreater(self.report("run", *glow, "-o", "result=tiled.npy", "--overlap", "5", *tiles)["tiles"], 1)
            np.testing.assert_array_equal(np.load(self.folder / "tiled.npy"), np.load(self.folder / "whole.npy"))
        self.assertIn("3, each with h = 50", self.inspect("plan", *glow, "--tile", "h=40", "--overlap", "5").stdout)
        for words in (["--tile", "h=0"], ["--tile", "h,"], ["--overlap", "1"], ["--tile", "h", "--tile-step", "0"]):
            self.inspect("plan", *glow, *words, status=2)

    def test_an_input_carries_state_between_repeats(self):
        graph = scale_graph()
        graph["nodes"].append({"copy": ["t", "x"]})
        self.write_json("graph.json", graph)
        report = self.report("run", "graph.json", "-i", "x=x.npy", "-o", "x=x.npy", "--repeat", 3)
        np.testing.assert_array_equal(np.load(self.folder / "x.npy"), self.x * 8)
        self.assertEqual(len(report["run_us"]), 3)
        self.assertGreaterEqual(report["peak_bytes"]["gpu0"], 2 * self.x.nbytes)

    def test_arrays_of_any_order_and_type_are_converted(self):
        cube = np.arange(24).reshape(2, 3, 4)
        for dtype, given in [("f32", np.asfortranarray(cube.astype(">f8"))), ("f16", cube.astype("u1")),
                             ("i16", cube - 9), ("u64", cube.astype(">i2")), ("bool", cube > 7)]:
            self.write_json("graph.json", copy_graph(dtype, ["a", "b", "c"]))
            np.save(self.folder / "x.npy", given)
            self.run_graph()
            np.testing.assert_array_equal(np.load(self.folder / "y.npy"), given)

    def test_a_failure_names_its_cause_and_keeps_the_earlier_output(self):
        (self.folder / "y.npy").write_text("earlier")
        for array, cause in [(self.x.T, "Tensor “x”"), (self.x.astype(complex), "<c16"), (self.x.ravel(), "2 dimensions")]:
            np.save(self.folder / "x.npy", array)
            self.assertIn(cause, self.run_graph(status=1).stderr)
        self.write_json("graph.json", copy_graph("u8", ["n"]))
        np.save(self.folder / "x.npy", np.array([1, 256]))
        self.assertIn("256 does not fit", self.run_graph(status=1).stderr)
        self.assertIn("-i x=FILE", self.inspect("run", "graph.json", status=1).stderr)
        self.assertEqual((self.folder / "y.npy").read_text(), "earlier")

    def test_a_dimension_without_a_value_names_its_option(self):
        for words in (["run", "graph.json", "--random-inputs"], ["plan", "graph.json"]):
            self.assertIn("--dim n=N", self.inspect(*words, status=1).stderr)
            self.inspect(*words, "--dim", "n=2")

    def test_an_output_follows_a_link_and_keeps_its_mode(self):
        (self.folder / "real.npy").touch(0o600)
        (self.folder / "y.npy").symlink_to("real.npy")
        self.run_graph()
        np.testing.assert_array_equal(np.load(self.folder / "real.npy"), self.x * 2)
        self.assertEqual((self.folder / "real.npy").stat().st_mode & 0o777, 0o600)

    def test_an_output_keeps_what_the_umask_would_take(self):
        self.addCleanup(os.umask, os.umask(0o022))
        (self.folder / "y.npy").touch()
        (self.folder / "y.npy").chmod(0o664)
        self.run_graph()
        self.assertEqual((self.folder / "y.npy").stat().st_mode & 0o777, 0o664)

    def test_an_output_follows_links_to_a_file_that_is_not_there_yet(self):
        (self.folder / "results").mkdir()
        (self.folder / "y.npy").symlink_to("results/latest.npy")
        (self.folder / "results/latest.npy").symlink_to("first.npy")
        self.run_graph()
        np.testing.assert_array_equal(np.load(self.folder / "results/first.npy"), self.x * 2)
        self.assertTrue((self.folder / "y.npy").is_symlink())

        (self.folder / "loop.npy").symlink_to("loop.npy")
        self.assertIn("loop.npy", self.run_graph("-o", "y=loop.npy", status=1).stderr)
        self.assertTrue((self.folder / "loop.npy").is_symlink())

    def test_an_output_reaches_an_open_file_that_has_no_name(self):
        with tempfile.TemporaryFile(dir=self.folder, buffering=0) as file:
            file.write(bytes(1000))
            (self.folder / "open.npy").symlink_to(f"/proc/{os.getpid()}/fd/{file.fileno()}")
            self.run_graph("-o", "y=open.npy")
            file.seek(0)
            self.assertEqual(file.read(), (self.folder / "y.npy").read_bytes())

    def test_a_full_disk_is_an_error(self):
        self.assertIn("space", self.run_graph("-o", "y=/dev/full", status=1).stderr)

    def test_only_pictures_become_images(self):
        for dtype, shape in (("f32", [12]), ("f32", [2, 3, 2]), ("i32", [4, 3]), ("u8", [0, 3, 4])):
            done = self.inspect("run", self.write_json("copy.json", copy_graph(dtype, shape)), "--random-inputs", "-o", "y=y.png",
                                status=1)
            self.assertIn("[height, width, 4]", done.stderr)

    def test_wrong_usage_exits_with_two(self):
        for words in (["fly"], ["run"], ["devices", "extra"], ["run", "graph.json", "-i", "x"],
                      ["plan", "graph.json", "--dim", "n=-1"], ["run", "graph.json", "--memory-limit", "much"],
                      ["plan", "graph.json", "--effort", "some"], ["run", "graph.json", "--repeat", "0"]):
            self.assertIn("--help", self.inspect(*words, status=2).stderr)

    def test_a_missing_validation_layer_fails_the_run(self):
        for flag in ("validate", "printf", "bounds"):
            done = self.run_graph(status=1, VK_LAYER_PATH=str(self.folder), GSCHED_DEBUG=flag)
            self.assertIn("is missing (Debian's is in vulkan-validationlayers)", done.stderr)

    def test_the_debug_flags_are_listed(self):
        self.assertIn("validate twin discrete poison serial", self.inspect(GSCHED_DEBUG="help").stderr)


class Planning(FolderCase):
    def test_the_listed_machine_can_be_planned_for(self):
        machine = self.report("devices", GSCHED_DEBUG="twin,discrete")
        self.assertEqual([device["id"] for device in machine["devices"]][:3], ["cpu", "gpu0", "gpu1"])
        plan = self.report("plan", self.write_json("graph.json", scale_graph()), "--dim", "n=1000", "--device", "gpu1",
                           "--machine", self.write_json("machine.json", machine), VK_ICD_FILENAMES="none", GSCHED_DEBUG="")
        self.assertEqual([(node["name"], node["device"]) for node in plan["nodes"]], [("scale", "gpu1"), ("copy#2", "gpu1")])
        self.assertEqual(plan["chunks"][0]["layers"], [["scale"], ["copy#2"]])
        self.assertEqual(plan["placements"], [{"tensor": "t", "device": "gpu1", "arena": 0, "offset": 0, "bytes": 12000,
                                               "first_step": 0, "last_step": 1}])
        self.assertGreaterEqual(plan["makespan_us"], plan["nodes"][1]["end_us"])

    def test_a_textbook_machine_adds_up_costs_and_copies(self):
        machine = {"gsched-machine": 1, "devices": [{"id": "a", "kind": "gpu"}, {"id": "b", "kind": "gpu"}],
                   "links": [{"from": "a", "to": "b", "bytes_per_us": 2, "latency_us": 3}]}
        graph = {"gsched": 1, "tensors": {"t": {"dtype": "u8", "shape": [100]}},
                 "nodes": [{"writes": ["t"], "cost_us": {"a": 10}}, {"reads": ["t"], "device": "b", "cost_us": 7}]}
        words = ["plan", self.write_json("graph.json", graph), "--machine", self.write_json("machine.json", machine)]
        plan = self.report(*words, GSCHED_DEBUG="validate")
        self.assertEqual(plan["makespan_us"], 10 + 3 + 50 + 7)
        self.assertEqual([(c["tensor"], c["from"], c["to"], c["bytes"]) for c in plan["copies"]], [("t", "a", "b", 100)])
        self.assertIn("70 µs", self.inspect(*words, GSCHED_DEBUG="").stdout)
        self.assertIn("99", self.inspect(*words, "--memory-limit", 99, status=1).stderr)

    def test_names_stay_text(self):
        name = "\"<b>\\\x1b[31m\x9b é"
        graph = scale_graph(name)
        done = self.inspect("plan", self.write_json("graph.json", graph), "--dim", "n=1", "--json", LC_ALL="C")
        self.assertNotIn("\x1b", done.stdout)
        self.assertEqual(self.report("plan", "graph.json", "--dim", "n=1")["nodes"][0]["name"], name)
        graph["nodes"][0]["params"] = {}
        failed = self.inspect("plan", self.write_json("graph.json", graph), "--dim", "n=1", status=1)
        self.assertIn("\\x1b[31m\\x9b é", failed.stderr)
