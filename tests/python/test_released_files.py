"""What was stored with an earlier release opens whole, and gives the same results."""

import json
import pickle
import re

import gi
import gsched as gs
import jsonschema
import numpy as np
from released_support import RELEASED, RELEASES, UNRELEASED, list_pinned, pinned
from support import SOURCE, FolderCase

gi.require_version("Gsched", "1")
from gi.repository import Gio, GLib, Gsched  # noqa: E402

CONTEXT = Gsched.Context.new()
PHOTO = np.random.default_rng(1).integers(0, 200, (10, 12, 4), np.uint8)


def as_file(path):
    return Gio.File.new_for_path(str(path))


def list_documents(kind):
    documents = (json.loads(path.read_text()) for path in list_pinned("*.json"))
    return [document for document in documents if kind in document]


def list_words(schema):
    """Gives each key and each choice that a part of a schema names, beside the identity of what names it."""
    if isinstance(schema, dict):
        for keyword in ("properties", "enum"):
            yield from ((id(schema[keyword]), word) for word in schema.get(keyword, ()))
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from list_words(part)


def list_used_words(schema, document):
    """Those of list_words() that a document uses. It must be valid."""
    plain, used = jsonschema.Draft202012Validator, set()

    def note_keys(validator, keys, value, part):
        used.update((id(keys), key) for key in (value if isinstance(value, dict) else ()))
        return plain.VALIDATORS["properties"](validator, keys, value, part)

    def note_choice(validator, choices, value, part):
        used.add((id(choices), str(value)))
        return plain.VALIDATORS["enum"](validator, choices, value, part)

    jsonschema.validators.extend(plain, {"properties": note_keys, "enum": note_choice})(schema).validate(document)
    return used


def ramp(origin=0, lift=0, blue=0):
    """What ramp.comp makes of PHOTO."""
    rows, columns = np.indices(PHOTO.shape[:2])
    return PHOTO + np.dstack([columns + origin + lift, rows + lift, 0 * rows + blue, 0 * rows])


class Keys(FolderCase):
    def test_each_key_and_choice_of_a_graph_is_pinned(self):
        schema = json.loads((SOURCE / "data/graph.schema.json").read_text())
        used = set().union(*(list_used_words(schema, document) for document in list_documents("gsched")))
        self.assertEqual([word for owner, word in list_words(schema) if (owner, word) not in used], [],
                         f"Use these in a graph in {UNRELEASED / 'files'}")

    def test_each_key_of_a_machine_is_pinned(self):
        """A machine file has no schema, and the error for an unknown key lists the known ones."""
        machines = list_documents("gsched-machine")
        devices = [device for machine in machines for device in machine["devices"]]
        places = {
            '"?": 1': machines,
            '"devices": [{"?": 1}]': devices,
            '"devices": [{"id": "g", "kind": "gpu", "formats": {"?": 1}}]': [device.get("formats", {}) for device in devices],
            '"devices": [{"id": "g", "kind": "gpu", "matrix": {"?": 1}}]': [device.get("matrix", {}) for device in devices],
            '"devices": [], "links": [{"?": 1}]': [link for machine in machines for link in machine["links"]],
        }
        for members, objects in places.items():
            with self.assertRaises(GLib.Error) as caught:
                Gsched.Machine.new_from_json(f'{{"gsched-machine": 1, {members}}}')
            known = re.search(r"the known ones are ([\w$, -]+)", caught.exception.message)[1].split(", ")
            self.assertEqual(sorted(set(known).difference(*objects)), [], f"Use these in a machine in {UNRELEASED / 'files'}")


class Files(FolderCase):
    def load(self, path):
        """Gives the graph as it is read, and as it is after today's library has saved it in each way."""
        graph = Gsched.Graph.new_from_file(as_file(path), None)
        graph.save(as_file(self.folder / "again.json"), None)
        graph.save_compiled(as_file(self.folder / "compiled.json"), None)
        return [graph, *(Gsched.Graph.new_from_file(as_file(self.folder / name), None) for name in ("again.json", "compiled.json"))]

    def check(self, path, inputs, output, expected, tolerance=0):
        for graph in self.load(path):
            result = CONTEXT.compile(graph, inputs).submit().get_output(output).to_numpy()
            np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)

    def test_buffers_views_and_constants(self):
        x, w = np.arange(12, dtype=np.float32).reshape(4, 3), np.arange(6).reshape(2, 3)
        self.check(RELEASED / "graph-1.json", {"x": x}, "y", [*(0.25 * (0.5 * (1 - 2.5 * x)) @ w.T), *np.zeros((4, 2)), [7, 7]])

    def test_no_hint_is_lost(self):
        self.load(RELEASED / "graph-1.json")
        nodes = {node["name"]: node for node in json.loads((self.folder / "again.json").read_text())["nodes"]}
        self.assertEqual((nodes["négation"]["device"], nodes["half"]["cost_us"], nodes["end"]["after"]), ("gpu", 12.5, ["half"]))

    def test_a_subgroup_size_and_a_cost_choose_devices(self):
        options = Gsched.PlanOptions()
        options.set_machine(Gsched.Machine.new_from_file(as_file(pinned("machine.json")), None))
        for graph in self.load(pinned("hints.json")):
            plan = CONTEXT.compile(graph, options)
            self.assertEqual([plan.get_node_device(name) for name in ("wide", "opaque")], ["wide", "narrow"])

    def test_images_samplers_and_addresses(self):
        picture = np.uint8([[51, 255], [0, 0]])[..., None].repeat(4, 2)
        dark, decoded = 0.2, ((0.2 + 0.055) / 1.055) ** 2.4
        rows = [[0.75 * dark + 0.25, 1], [dark, 1], [dark, dark], [dark, 0], [0, 0], [decoded, 1], [10, 10], [20, 20]]
        self.check(pinned("images.json"), {"picture": picture}, "result", 2 * np.array(rows) + 1, tolerance=0.01)
        for graph in self.load(pinned("images.json")):
            self.assertEqual(graph.get_param_info("gain"), (True, "Gain", "How much brighter it gets", 0, 4.5))

    def test_loops_conditions_and_rectangles(self):
        x = np.arange(6, dtype=np.float32).reshape(2, 3)
        # One round negates, and four double. Then four elements are raised.
        u = np.minimum(-16 * x + [[100, 100, 100], [100, 0, 0]], 90)
        expected = np.zeros((3, 4))
        expected[:2, 1:] = np.pad(u.T, [(0, 0), (1, 0)], "edge")[1:]
        self.check(pinned("control.json"), {"x": x}, "y", expected)

    def test_a_whole_view_needs_the_shape_of_its_tensor(self):
        self.check(pinned("ports.json"), {"x": np.float32([1, 2, 3])}, "y", [-1, -2, -3])
        for graph in self.load(pinned("ports.json")):
            self.assertRaisesRegex(GLib.Error, r"f32 \[3\] is needed", CONTEXT.compile, graph, {"x": np.float32([1, 2, 3, 4])})

    def test_each_name_of_a_dtype(self):
        graph = Gsched.Graph.new_from_file(as_file(pinned("dtypes.json")), None)
        run = CONTEXT.compile(graph).submit()
        for name in (tensor.get_name() for tensor in graph.list_tensors()):
            self.assertEqual(run.get_output(name).get_dtype(), re.sub("(?<=u)int|nt|loat", "", name))
            run.get_output(name).save_npy(as_file(self.folder / "ones.npy"))
            np.testing.assert_array_equal(np.load(self.folder / "ones.npy"), np.ones(8))

    def test_a_lone_shader_is_a_filter_with_its_parameters(self):
        shader = Gsched.Filter.new_from_file(CONTEXT, as_file(pinned("ramp.comp")), None)
        self.assertEqual({parameter.get_name(): parameter.get_value() for parameter in shader.get_parameters()},
                         {"origin_0": 0, "origin_1": 0, "blue": 0, "lift": 0})
        for name, value in (("origin_0", 5), ("blue", 7), ("lift", 2)):
            shader.get_parameter(name).set_value(value)
        np.testing.assert_array_equal(shader.apply(CONTEXT.from_numpy(PHOTO), None).to_numpy(), ramp(origin=5, lift=2, blue=7))

    def test_a_filter_is_told_where_its_tiles_lie(self):
        self.check(pinned("ramp.json"), {"photo": PHOTO, "tiles": {"h": 4, "w": 5}}, "result", ramp(lift=3, blue=22))

    def test_a_packed_filter_opens_from_its_resource(self):
        Gio.resources_register(Gio.Resource.load(str(pinned("ramp.gresource"))))
        packed = Gsched.Filter.new_from_resource(CONTEXT, "/pinned/ramp.json")
        self.assertEqual([parameter.get_properties("name", "label", "minimum", "maximum", "value")
                          for parameter in packed.get_parameters()], [("lift", "Lift", 0, 9, 3)])
        np.testing.assert_array_equal(packed.apply(CONTEXT.from_numpy(PHOTO), None).to_numpy(), ramp(lift=3, blue=22))

    def test_a_saved_function_of_arrays(self):
        """It was `gs.while_loop(lambda r: gs.max(abs(r * r - x)) > 1e-4, lambda r: (r + x / r) / 2, x + 1)`."""
        self.check(pinned("roots.json"), {"x": np.float32([2, 9, 100])}, "result", np.sqrt([2, 9, 100]), tolerance=1e-4)

    def test_pickles_of_the_module_s_objects(self):
        array, device, generator, next_draws = pickle.loads(pinned("objects.pickle").read_bytes())
        self.assertEqual((type(array), array.dtype, array.tolist()), (gs.Array, np.int16, [[1, 2], [3, 4]]))
        self.assertIs(device, gs.zeros(1, device="cpu").device)
        self.assertEqual(generator.integers(0, 1000, 4).tolist(), next_draws)

    def test_machines_are_read_whole(self):
        for machine in list_documents("gsched-machine"):
            kept = {key: value for key, value in machine.items() if key not in ("$schema", "notes")}
            self.assertEqual(json.loads(Gsched.Machine.new_from_json(json.dumps(machine)).to_json()), kept)

    def test_the_glow_of_each_release_brightens_as_it_did(self):
        """Its threshold, blur and blend have a known result where the picture is flat."""
        light = np.array([204, 204, 204, 255], np.uint8)
        for release in RELEASES:
            graph = Gsched.Graph.new_from_file(as_file(release / "data/examples/glow/glow.json"), None)
            result = CONTEXT.compile(graph, photo=np.tile(light, (9, 9, 1))).submit().get_output("result").to_numpy()
            np.testing.assert_allclose(result[..., :3], 255 * (1 - (1 - 0.8) * (1 - 0.9 * 0.8)), atol=1)
