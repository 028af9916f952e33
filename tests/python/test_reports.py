"""What gsched-inspect's reports say, and how it behaves on a terminal."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import xml.etree.ElementTree as ElementTree

import jsonschema
import numpy as np
from support import BUILD, EXAMPLES, SCALE, SOURCE, FolderCase

INSPECT = BUILD / "tools/gsched-inspect"
AWKWARD = "</script><b>\"'&lt;\\N\x1b[31m\x9b é"
STAGED = {"GSCHED_DEBUG": "validate,discrete"}


def detour(name="first"):
    """From a GPU to the CPU and back."""
    return {"gsched": 1, "kernels": {"scale": {"source": SCALE}},
            "tensors": {"x": {"dtype": "f32", "shape": [4096], "role": "input"}, "a": {"dtype": "f32", "shape": [4096]},
                        "y": {"dtype": "f32", "shape": [4096], "role": "output"}},
            "nodes": [{"name": name, "kernel": "scale", "args": ["x", "a"], "params": {"gain": 2}},
                      {"name": "second", "kernel": "scale", "args": ["a", "a"], "params": {"gain": 3}},
                      {"name": "third", "op": "Neg", "args": ["a"], "results": [name + " result"], "device": "cpu"},
                      {"name": "fourth", "kernel": "scale", "args": [name + " result", "y"], "params": {"gain": 1}}]}


def pictures():
    """Image kernels, with an operator among them that takes buffers."""
    source = """#version 450
layout (binding = 0) uniform sampler2D x;
layout (binding = 1) writeonly uniform image2D y;
void main () { ivec2 p = ivec2 (gl_GlobalInvocationID.xy); imageStore (y, p, texelFetch (x, p, 0) + 1); }
"""
    frame = {"dtype": "f32", "shape": [8, 16, 4]}
    return {"gsched": 1, "kernels": {"add": {"source": source}},
            "tensors": {"x": {**frame, "role": "input"}, "a": frame, "c": frame, "y": {**frame, "role": "output"}},
            "nodes": [{"kernel": "add", "args": ["x", "a"]}, {"op": "Neg", "args": ["a"], "results": ["b"], "device": "gpu0"},
                      {"kernel": "add", "args": ["b", "c"]}, {"kernel": "add", "args": ["c", "y"]}]}


def nested(flag="odd", count=5):
    """A loop with a condition in it, and a loop in one branch of that."""
    def scale(name, gain):
        return {"name": name, "kernel": "scale", "args": ["x", "x"], "params": {"gain": gain}}

    word = {"dtype": "u32", "shape": [1]}
    branches = {"name": "choice", "if": flag, "nodes": [scale("double", 2)],
                "else": [{"name": "inner", "repeat": 2, "nodes": [scale("negate", -1)]}]}
    return {"gsched": 1, "kernels": {"scale": {"source": SCALE}},
            "tensors": {"x": {"dtype": "f32", "shape": [64], "role": "input"}, "more": word, flag: word},
            "nodes": [{"name": "start", "fill": "more", "value": 1},
                      {"name": "outer", "repeat": count, "while": "more", "index": flag, "nodes": [branches]}]}


class Reports(FolderCase):
    def setUp(self):
        super().setUp()
        self.write_json("graph.json", detour())

    def test_devices_are_described_and_measured(self):
        text = self.inspect(GSCHED_DEBUG="discrete", XDG_CACHE_HOME=str(self.folder)).stdout
        for pattern in (r"cpu: CPU, \d+ threads", "Queues +one", "a budget of", r"GB/s \(measured\)", "Upload", "Staging"):
            self.assertRegex(text, pattern)
        notes = self.report("devices", VK_ICD_FILENAMES="none", GSCHED_DEBUG="")["notes"]
        self.assertEqual(list(notes["devices"]), ["cpu"])
        self.assertIn("no Vulkan driver", notes["passed_over"][0])

    def test_a_kernel_shows_what_its_code_does(self):
        (self.folder / "a.comp").write_text(SCALE.replace("64", "WIDTH"))
        report = self.report("kernel", "a.comp", "-D", "WIDTH=32")
        self.assertEqual(report["workgroup"], [32, 1, 1])
        self.assertEqual([(arg["binding"], arg["access"]) for arg in report["args"]], [(0, "read"), (1, "write")])
        self.assertEqual([(arg["type"], arg["stride"]) for arg in report["args"]], [("float[]", 4)] * 2)
        self.assertRegex(self.inspect("kernel", "a.comp", "-D", "WIDTH=32").stdout,
                         r"(?s)y +0 +1 +storage +write +4 +float.*gain +f32")
        self.assertIn("a.comp:2", self.inspect("kernel", "a.comp", status=1).stderr)

    def test_the_operators_are_listed_as_in_the_manual(self):
        names = {op["name"] for op in self.report("ops")["operators"]}
        manual = (SOURCE / "docs/operators.md").read_text()
        tables = re.findall(r"^\| Family \| Operators .*\n.*\n((?:\|.*\n)+)", manual, re.M)
        rows = [row.split("|")[2] for row in "".join(tables).splitlines()]
        own_table = re.search(r"^\| Operators \| Meaning .*\n.*\n((?:\|.*\n)+)", manual, re.M)[1]
        own = {"gsched." + name for row in own_table.splitlines() for name in re.findall(r"\w+", row.split("|")[1])}
        self.assertEqual(names, set(re.findall(r"\w+", " ".join(rows))) | own)
        self.assertIn("mode=constant|reflect|edge|wrap", self.inspect("ops", "Pad").stdout)

    def test_a_plan_lists_its_steps_and_reasons(self):
        text = self.inspect("plan", "graph.json", "--steps", "--reasons", **STAGED).stdout
        self.assertRegex(text, r"Nodes +3 on gpu0, 1 on cpu\nSubmissions +5\nBarriers +1\nCopies +2, of 32.0 KiB\n")
        self.assertRegex(text, r"Peak memory +48.0 KiB on gpu0, of .*; 64.0 KiB without reuse")
        self.assertEqual(re.findall(r"^  (allocate|launch|barrier|copy|free)", text, re.M)[:7],
                         ["allocate", "launch", "barrier", "launch", "allocate", "copy", "free"])
        self.assertRegex(text, "first is on gpu0, since no other device can run it\n  cpu: Kernel “scale” has no C function")
        self.assertRegex(text, "third is on cpu, since it is pinned there\n  cpu: .*s\n  gpu0: It is pinned to cpu")

    def test_a_plan_shows_the_code_of_its_operators(self):
        text = self.inspect("plan", "graph.json", "--ir").stdout
        self.assertRegex(text, r"node “second”.*\n%0: f32 \[4096\] = read “a”\n%1: f32 \[4096\] = neg %0")
        self.assertIn("\nkernel “third” of “a” to “first result”\nmap over outer i0 < 4096\n", text)
        (self.folder / "third.comp").write_text(self.inspect("plan", "graph.json", "--shader", "third").stdout)
        self.inspect("kernel", "third.comp")
        self.assertIn("no generated shader", self.inspect("plan", "graph.json", "--shader", "first", status=1).stderr)
        self.assertIn("--shader cannot", self.inspect("plan", "graph.json", "--ir", "--shader", "third", status=2).stderr)

    def test_operators_suit_a_described_machine_of_any_alignment(self):
        machine = self.report("devices")
        [gpu] = [device for device in machine["devices"] if device["id"] == "gpu0"]
        gpu["alignment"] = 4096
        graph = {"gsched": 1, "tensors": {"x": {"dtype": "f32", "shape": [100], "role": "input"},
                                          "y": {"dtype": "f32", "shape": [200], "role": "output"}},
                 "nodes": [{"op": "Neg", "args": ["x"], "results": ["a"], "device": "gpu0"},
                           {"op": "Concat", "args": ["x", "a"], "results": ["y"], "attributes": {"axis": 0}, "device": "gpu0"}]}
        plan = self.report("plan", self.write_json("joined.json", graph), "--machine", self.write_json("machine.json", machine))
        self.assertEqual([node["device"] for node in plan["nodes"]], ["gpu0", "gpu0"])

    def draw(self, *words):
        dot = self.inspect("plan", "graph.json", "--dot", *words).stdout
        svg = subprocess.run(["dot", "-Tsvg"], input=dot, text=True, capture_output=True, check=True).stdout
        return dot, [text.text for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]

    def test_the_drawing_follows_the_data(self):
        dot, texts = self.draw()
        names = dict(re.findall(r'([st]\d+) \[.*label="([^"\\]*)', dot))
        edges = {(names[a], names[b]) for a, b in re.findall(r"(\w+) -> (\w+)", dot) if "step" not in names[a] + names[b]}
        self.assertEqual(edges, {("x", "first"), ("first", "second"), ("second", "third"), ("third", "fourth"), ("fourth", "y")})
        self.assertLessEqual({"cpu", "gpu0", "chunk 0, compute"}, set(texts))

    def test_a_trace_has_all_devices_on_one_clock(self):
        report = self.report("run", "graph.json", "--random-inputs", "--profile", "--trace", "t.json", "--repeat", 5, **STAGED)
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        spans = sorted((event for event in events if event["ph"] == "X"), key=lambda event: event["args"]["step"])
        self.assertEqual([event["cat"] for event in spans], ["launch", "launch", "move", "launch", "move", "launch"])
        for earlier, later in zip(spans, spans[1:]):
            self.assertGreater(earlier["dur"], 0)
            self.assertLessEqual(earlier["ts"] + earlier["dur"] / 2, later["ts"] + later["dur"] / 2)
        self.assertEqual({event["args"]["name"] for event in events if event["name"] == "process_name"}, {"cpu", "gpu0"})
        self.assertEqual([row["measured_us"] for row in report["profile"]], sorted((event["dur"] for event in spans), reverse=True))
        self.assertEqual([report[key] for key in ("min_us", "median_us", "p99_us")], sorted(report["run_us"])[::2])

    def test_a_plan_reports_its_images(self):
        self.write_json("graph.json", pictures())
        image, plan = "rgba32f 16 × 8", self.report("plan", "graph.json", **STAGED)
        self.assertEqual([(row["step"], row["tensor"], row["to"], row["image"], row["bytes"]) for row in plan["conversions"]],
                         [(1, "a", "linear", image, 2048), (3, "b", "image", image, 2048)])
        self.assertEqual([number for number, step in enumerate(plan["steps"]) if step["action"] == "convert"], [1, 3])
        self.assertEqual([(row["tensor"], row["device"], row["image"]) for row in plan["bound_images"]],
                         [("x", "gpu0", image), ("y", "gpu0", image)])
        self.assertEqual([place["tensor"] for place in plan["placements"] if "image" in place], ["a", "b", "c"])
        for place in plan["placements"]:
            arena = plan["arenas"][place["arena"]]
            self.assertEqual(arena["holds_images"], "image" in place)
            self.assertLessEqual(place["offset"] + place["bytes"], arena["bytes"])

        text = self.inspect("plan", "graph.json", "--steps", **STAGED).stdout
        self.assertRegex(text, r"Conversions +2, of 4.0 KiB\nImages +.* in arenas, and 2 bound\n")
        self.assertEqual(re.findall(r"^  convert +(\w): 2.0 KiB (\w+) rgba32f", text, re.M), [("a", "from"), ("b", "to")])
        self.assertLessEqual({f"from {image}", f"to {image}"}, set(self.draw()[1]))

    def test_a_trace_has_the_conversions(self):
        x = np.arange(512, dtype=np.float32).reshape(8, 16, 4)
        np.save(self.folder / "x.npy", x)
        self.write_json("graph.json", pictures())
        self.inspect("run", "graph.json", "-i", "x=x.npy", "-o", "y=y.npy", "--trace", "t.json", **STAGED)
        np.testing.assert_array_equal(np.load(self.folder / "y.npy"), 1 - x)
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        self.assertEqual([event["args"]["step"] for event in events if event.get("cat") == "convert"], [1, 3])

    def test_a_plan_reports_its_nesting(self):
        self.assertNotIn("block", json.dumps(self.report("plan", "graph.json")))
        self.write_json("graph.json", nested())
        plan, headings = self.report("plan", "graph.json"), ["repeat 5 while more", "if odd", "else", "repeat 2"]
        self.assertEqual([(block["heading"], block["node"], block.get("parent")) for block in plan["blocks"]],
                         list(zip(headings, ["outer", "choice", "choice", "inner"], [None, 0, 0, 2])))
        self.assertEqual({node["name"]: node.get("block") for node in plan["nodes"]},
                         {"start": None, "outer": None, "choice": 0, "double": 1, "inner": 2, "negate": 3})
        self.assertEqual([(step["reads"], step["writes"]) for step in plan["steps"] if step["name"] in ("choice", "negate")],
                         [(["odd"], []), (["x"], ["x"])])

        text = self.inspect("plan", "graph.json", "--steps", "--reasons").stdout
        self.assertRegex(text, "Control flow    repeat 5 while more\n {18}if odd\n {18}else\n {20}repeat 2\n")
        for pattern in ("  repeat 5 while more: outer, ", " {6}if odd\n {8}launch +double", " {6}if not odd\n {8}repeat 2: inner",
                        " {10}launch +negate", "outer is on gpu0"):
            self.assertRegex(text, "\n" + pattern)
        dot, texts = self.draw()
        self.assertLessEqual(set(headings), set(texts))
        self.assertRegex(dot, r'(?s)label="else";[^}]*label="repeat 2";.*label="negate"')

        self.write_json("graph.json", nested(AWKWARD))
        self.assertNotIn("\x1b", self.inspect("plan", "graph.json", "--steps").stdout)
        self.assertTrue(any(text.startswith("if </script><b>") for text in self.draw()[1]))

    def trace_nested(self, count):
        self.write_json("graph.json", nested(count=count))
        text = self.inspect("run", "graph.json", "--random-inputs", "--profile", "--trace", "t.json").stdout
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        return text, {event["name"]: event for event in events if event["ph"] == "X"}

    def test_a_trace_has_a_loop_around_its_first_round(self):
        text, spans = self.trace_nested(5)
        self.assertEqual([spans["outer"]["args"]["rounds"], spans["negate"]["args"]["depth"]], [5, 2])
        for outer, inner in ((spans["outer"], spans["inner"]), (spans["inner"], spans["negate"])):
            self.assertLess(outer["ts"], inner["ts"] + inner["dur"] / 2)
            self.assertLess(inner["ts"] + inner["dur"] / 2, outer["ts"] + outer["dur"])
        self.assertRegex(text, "(?s)outer, rounds: 5.*double, in the first round")

        _, spans = self.trace_nested(0)
        self.assertEqual((spans["outer"]["args"]["rounds"], "negate" in spans), (0, False))
        self.assertLess(spans["outer"]["ts"], 60e6)

    def test_random_inputs_suit_their_types(self):
        limits = {"f16": 1, "bf16": 1, "f32": 1, "f64": 1, "bool": 1, "u8": 255, "i64": 99}
        self.write_json("graph.json", {"gsched": 1, "tensors": {t: {"dtype": t, "shape": ["n"], "role": "input"} for t in limits}})
        self.inspect("run", "graph.json", "--random-inputs", "--dim", "n=999", *(f"--output={t}={t}.npy" for t in limits))
        for dtype, limit in limits.items():
            values = np.load(self.folder / f"{dtype}.npy")
            self.assertTrue(0 <= values.min() < limit / 5 and limit / 2 < values.max() <= limit, dtype)

    def test_names_stay_text_in_every_report(self):
        self.write_json("graph.json", detour(AWKWARD))
        run = ["run", "graph.json", "--random-inputs", "--profile", "--trace", "t.json", "--html", "p.html"]
        for words in (["plan", "graph.json", "--steps", "--reasons"], run, [*run, "--json"]):
            self.assertNotRegex(self.inspect(*words, LC_ALL="C").stdout, "[\x1b\x9b]")
        self.assertIn(AWKWARD.replace("\x1b", "\\x1b").replace("\x9b", "\\x9b"), self.draw()[1])
        self.assertIn(AWKWARD, [event["name"] for event in json.loads((self.folder / "t.json").read_text())["traceEvents"]])

        page = (self.folder / "p.html").read_text()
        data = {name: json.loads(text) for name, text in re.findall(r'id="(\w+)-data">(.*?)</script>', page, re.DOTALL)}
        self.assertNotIn("<b>", page)
        self.assertNotRegex(page, r"""(src|href)=["']""")
        self.assertEqual(data["plan"]["nodes"][0]["name"], AWKWARD)
        self.assertIn('id="step0"', data["graph"])
        self.assertTrue(data["trace"]["traceEvents"])

    def test_a_page_is_written_without_graphviz(self):
        self.assertIn("not installed", self.inspect("plan", "graph.json", "--html", "p.html", PATH="").stderr)
        self.assertIn("plan-data", (self.folder / "p.html").read_text())

    def test_any_program_dumps_what_can_be_planned_again(self):
        self.call(BUILD / "examples/scale", cwd=SOURCE / "examples", GSCHED_DUMP=str(self.folder / "dump"))
        files = {path.name.split(".", 1)[1]: path for path in (self.folder / "dump").iterdir()}
        self.assertEqual(set(files), {"graph.json", "machine.json", "plan.json", "dot", "run1.trace.json"})
        plan = json.loads(files["plan.json"].read_text())
        again = self.report("plan", files["graph.json"], "--machine", files["machine.json"], f"--dim=n={plan['numbers']['n']}")
        self.assertEqual(again["chunks"], plan["chunks"])
        self.assertIn("GSCHED_DUMP", self.call(BUILD / "examples/scale", cwd=SOURCE / "examples", GSCHED_DUMP="/dev/null/a").stderr)

    def test_near_names_are_suggested(self):
        for words, status, meant in ((["plna"], 2, "plan"), (["plan", "graph.json", "--step"], 2, "--steps"),
                                     (["ops", "relu"], 1, "Relu"),
                                     (["plan", "graph.json", "--set", "frist.gain=1"], 1, "first.gain"),
                                     (["run", "graph.json", "--random-inputs", "-o", "Y=y.npy"], 1, "y")):
            self.assertIn(f"Did you mean “{meant}”?", self.inspect(*words, status=status).stderr)
        self.assertNotIn("Did you mean", self.inspect("ops", "StringNormalizer", status=1).stderr)

    def test_the_schema_accepts_what_the_library_does(self):
        validator = jsonschema.Draft202012Validator(json.loads((SOURCE / "data/graph.schema.json").read_text()))
        self.inspect("plan", "graph.json", GSCHED_DUMP=str(self.folder))
        for path in [*EXAMPLES.glob("*/*.json"), *self.folder.glob("*graph.json")]:
            validator.validate(json.loads(path.read_text()))
        for node in ({"copy": ["x"]}, {"fill": "a"}, {"op": "Neg", "args": ["x"]}, {"copy": ["x", "y"], "colour": 1}):
            wrong = {**detour(), "nodes": [node]}
            self.assertFalse(validator.is_valid(wrong))
            self.inspect("plan", self.write_json("wrong.json", wrong), status=1)

    def test_each_option_is_documented_and_completed(self):
        manual = self.call("man", "--warnings", "-l", SOURCE / "data/gsched-inspect.1")
        self.assertEqual(manual.stderr, "")
        for command in ("devices", "kernel", "ops", "plan", "run"):
            script = f'. "$0"; COMP_WORDS=(- {command} --); COMP_CWORD=2; _gsched_inspect "$1"; echo "${{COMPREPLY[@]}}"'
            options = self.call("bash", "-c", script, SOURCE / "data/gsched-inspect.bash", INSPECT).stdout.split()
            self.assertIn("--json", options)
            self.assertEqual([option for option in options if option not in manual.stdout], [])

    @contextlib.contextmanager
    def on_terminal(self, *words, **environment):
        """Gives the process, and a function that reads until a text has come."""
        ours, theirs = pty.openpty()

        def read_until(wanted, seen=b""):
            while wanted not in seen:
                seen += os.read(ours, 4096)
            return seen

        with subprocess.Popen([INSPECT, *words], cwd=self.folder, stdout=theirs, stderr=theirs,
                              env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}) as process:
            os.close(theirs)
            yield process, read_until
        os.close(ours)

    def test_colour_is_only_for_a_terminal_that_wants_it(self):
        for environment, has_colour in (({}, True), ({"NO_COLOR": "1"}, False)):
            with self.on_terminal("ops", "Neg", **environment) as (_, read_until):
                self.assertEqual(b"\x1b[" in read_until(b"default."), has_colour)
        self.assertNotIn("\x1b", self.inspect("ops").stdout)

    def test_a_long_loop_shows_progress_and_ctrl_c_ends_it(self):
        self.write_json("graph.json", nested(count=2**32 - 1))
        with self.on_terminal("run", "graph.json", "--random-inputs") as (process, read_until):
            read_until(b"%")
            process.send_signal(signal.SIGINT)
            read_until(b"Cancelled")
        self.assertEqual(process.returncode, 130)

    def test_a_long_run_shows_progress_and_ctrl_c_writes_nothing(self):
        with self.on_terminal("run", "graph.json", "--random-inputs", "--repeat", "99999999", "-o", "y=y.npy") as (process,
                                                                                                                   read_until):
            read_until(b"%")
            process.send_signal(signal.SIGINT)
            read_until(b"Cancelled")
        self.assertEqual(process.returncode, 130)
        self.assertFalse((self.folder / "y.npy").exists())
