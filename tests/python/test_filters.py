"""What a filter makes of pictures, from each kind of file: its conversions, chains, previews, tiles and reloads."""

import time

import numpy as np
import onnx
from numpy.testing import assert_allclose, assert_array_equal
from onnx_support import Gio, GLib, Gsched, make_model, node
from support import EXAMPLES, FolderCase

CONTEXT = Gsched.Context.new()
RNG = np.random.default_rng(3)
PHOTO = RNG.integers(256, size=(21, 34, 4), dtype="u1")


def shader(colour, declarations="", source="rgba8", result="rgba8"):
    return f"""#version 450
#extension GL_GOOGLE_include_directive : enable
layout (local_size_x = 8, local_size_y = 8) in;
layout (binding = 0, {source}) readonly uniform image2D photo;
layout (binding = 1, {result}) writeonly uniform image2D result;
{declarations}
void main ()
{{
  ivec2 p = ivec2 (gl_GlobalInvocationID.xy);
  vec4 c = imageLoad (photo, p);
  if (all (lessThan (p, imageSize (result)))) imageStore (result, p, {colour});
}}"""


def parameters(members):
    return f"layout (push_constant) uniform P {{ {members} }};"


GAIN = shader("vec4 (c.rgb * gain, c.a)", parameters("float gain;"))


def iterate_until(is_done):
    end = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < end, "it does not happen"
        if not GLib.MainContext.default().iteration(False):
            time.sleep(0.001)


def apply(filter, picture):
    return filter.apply(CONTEXT.from_numpy(picture), None).to_numpy()


def preview(filter):
    iterate_until(lambda: not filter.props.busy)
    assert filter.props.error is None, filter.props.error.message
    return filter.props.result.to_numpy()


def export(filter, cancellable=None):
    results = []
    filter.export_async(cancellable, lambda _, result: results.append(result))
    iterate_until(lambda: results)
    return filter.export_finish(results[0]).to_numpy()


def set_values(filter, **values):
    for name, value in values.items():
        filter.get_parameter(name).props.value = value
    return filter


def assert_close(result, expected):
    assert_allclose(result, np.clip(expected, 0, 255), atol=1.01, rtol=0)


class FilterCase(FolderCase):
    def load(self, name, text=None):
        if isinstance(text, str):
            (self.folder / name).write_text(text)
        elif isinstance(text, dict):
            self.write_json(name, text)
        elif text is not None:
            onnx.save(text, self.folder / name)
        return Gsched.Filter.new_from_file(CONTEXT, Gio.File.new_for_path(str(self.folder / name)), None)

    def load_graph(self, colour, declarations, params, bound, result=("h", "w", 4)):
        tensors = {"photo": {"dtype": "u8", "shape": ["h", "w", 4], "role": "input"},
                   "result": {"dtype": "u8", "shape": result, "role": "output"}}
        return self.load("graph.json", {"gsched": 1, "params": params, "tensors": tensors,
                                        "kernels": {"k": {"source": shader(colour, declarations)}},
                                        "nodes": [{"kernel": "k", "args": ["photo", "result"], **bound}]})


class Pictures(FilterCase):
    def test_any_picture_becomes_rgba(self):
        plain, opaque = Gsched.Filter.new(CONTEXT), np.full((21, 34, 1), 255)
        for picture, expected in ((PHOTO, PHOTO), (PHOTO[..., :3], np.dstack([PHOTO[..., :3], opaque])),
                                  (PHOTO[..., :2], PHOTO[..., [0, 0, 0, 1]]),
                                  (PHOTO[..., :1], np.dstack([PHOTO[..., [0] * 3], opaque])),
                                  (PHOTO[..., 0], np.dstack([PHOTO[..., [0] * 3], opaque])),
                                  (PHOTO.astype("u2") * 257, PHOTO), ((PHOTO / 255).astype("f2"), PHOTO),
                                  (np.array([[[-1, 2, np.nan, 0.5]]], "f4"), [[[0, 255, 0, 128]]])):
            assert_array_equal(apply(plain, picture), expected)

        frame, target = CONTEXT.from_numpy(PHOTO), CONTEXT.zeros((9, 40, 4), "u8")
        plain.apply(frame[2:11, 5:25], target[:, :20])
        assert_array_equal(target.to_numpy()[:, :21], np.pad(PHOTO[2:11, 5:25], ((0, 0), (0, 1), (0, 0))))
        for wrong in (PHOTO[0, 0], PHOTO[None], PHOTO[:0], PHOTO.astype("i4"), np.zeros((2, 2, 5), "u1")):
            self.assertRaisesRegex(GLib.Error, "A picture is", apply, plain, wrong)

    def test_a_lone_shader_has_its_numbers_as_parameters(self):
        tint = self.load("tint.comp", shader("c * vec4 (tint, 1) + steps / 255.0", parameters("vec3 tint; int steps;")))
        self.assertEqual([(one.props.name, one.props.label, one.props.value, one.props.integer) for one in tint.props.parameters],
                         [*[(f"tint_{i}", f"tint_{i}", 0, False) for i in range(3)], ("steps", "steps", 0, True)])
        set_values(tint, tint_0=0.5, tint_2=1, steps=2.6)
        for picture in (PHOTO, PHOTO[:5, :3]):
            assert_close(apply(tint, picture), picture * [0.5, 0, 1, 1] + 3)

    def test_a_parameter_is_set_by_name_or_refused(self):
        add = self.load("add.comp", shader("c + gain * steps / 255.0", parameters("float gain; uint steps;")))
        add.set_param("gain", 1.5)
        add.set_param("steps", 2)
        for name, value, cause in (("steps", -1, "nearest value that it takes is 0"), ("steps", 2.6, "takes is 3"),
                                   ("gain", np.nan, "NaN"), ("gian", 1, "it has gain, steps. Did you mean “gain”")):
            self.assertRaisesRegex(GLib.Error, cause, add.set_param, name, value)
        assert_close(apply(add, PHOTO), PHOTO + 3.0)

    def test_a_grey_picture_needs_no_axis_of_channels(self):
        double = set_values(self.load("gain.comp", GAIN), gain=2)
        double.set_preview_size(17, 17)
        double.props.tile_overlap = 0
        results = []
        for grey in (PHOTO[..., :1], PHOTO[..., 0]):
            double.set_source(CONTEXT.from_numpy(grey))
            results.append((preview(double), export(double)))
            assert_close(results[-1][1][..., 1], PHOTO[..., 0] * 2.0)
        assert_array_equal(results[0][0], results[1][0])

    def test_a_shader_may_update_its_only_image(self):
        text = shader("c.gbra").replace("layout (binding = 0, rgba8) readonly uniform image2D photo;", "#define photo result")
        picture = CONTEXT.from_numpy(PHOTO)
        assert_array_equal(self.load("turn.glsl", text.replace("writeonly", "")).apply(picture, None), PHOTO[..., [1, 2, 0, 3]])
        assert_array_equal(picture, PHOTO)

    def test_a_further_picture_is_converted_and_resized(self):
        mask = "layout (binding = 2, r32f) readonly uniform image2D mask;"
        masked = self.load("masked.comp", shader("c * imageLoad (mask, p).r", mask))
        self.assertEqual(masked.list_inputs(), ["mask"])
        self.assertRaisesRegex(GLib.Error, "“mask” has not been set", apply, masked, PHOTO)
        self.assertRaisesRegex(GLib.Error, "no further input “photo”", masked.set_input, "photo", None)
        for size, level in (((3, 2, 3), 51), ((21, 34, 1), 102)):
            masked.set_input("mask", CONTEXT.from_numpy(np.full(size, level, "u1")))
            assert_close(apply(masked, PHOTO), PHOTO * (level / 255))

    def test_a_chain_keeps_precision_between_its_parts(self):
        dim = self.load("dim.comp", shader("c * gain", parameters("float gain;"), result="rgba32f"))
        lift = self.load("lift.comp", shader("c * gain", parameters("float gain;"), source="rgba32f"))
        chain = Gsched.Filter.new_chain([Gsched.Filter.new_chain([set_values(dim, gain=0.001)]), set_values(lift, gain=1000)])
        self.assertEqual(list(chain.props.parameters), [dim.get_parameter("gain"), lift.get_parameter("gain")])
        assert_array_equal(apply(chain, PHOTO), PHOTO)
        self.assertRaisesRegex(GLib.Error, "needs a filter", Gsched.Filter.new_chain, [])

    def test_a_parameter_may_decide_the_size_or_a_constant(self):
        zoom = self.load_graph("imageLoad (photo, p / ZOOM)", "layout (constant_id = 0) const int ZOOM = 1;",
                               {"zoom": {"default": 2, "min": 1, "max": 3, "label": "Zoom <2>"}}, {"constants": {"ZOOM": "zoom"}},
                               ["h * zoom", "w * zoom", 4])
        self.assertEqual(zoom.get_parameter("zoom").get_properties("label", "minimum", "maximum"), ("Zoom <2>", 1, 3))
        for value, factor in ((2, 2), (9, 3), (1.2, 1)):
            set_values(zoom, zoom=value)
            self.assertEqual(zoom.get_output_size(34, 21)[1:], (34 * factor, 21 * factor))
            assert_array_equal(apply(zoom, PHOTO), PHOTO.repeat(factor, 0).repeat(factor, 1))

    def test_a_total_may_decide_the_size(self):
        wide = self.load_graph("imageLoad (photo, p / ivec2 (2, 1))", "", {"w_total": 1}, {}, ["h", "2 * w_total", 4])
        assert_array_equal(apply(wide, PHOTO), PHOTO.repeat(2, 1))
        self.assertEqual(wide.get_output_size(34, 21)[1:], (68, 21))

    def test_any_default_that_is_an_expression_follows_the_sliders(self):
        params = {"gain": 1, "w_total": 1, "pair": ["gain", "2 * gain"], "shift": "w_total / gain"}
        paint = self.load_graph("vec4 (pair, shift, 255) / 255.0", parameters("vec2 pair; float shift;"), params,
                                {"params": {"pair": "pair", "shift": "shift"}})
        for gain in (1, 2, 17, 1):
            assert_array_equal(apply(set_values(paint, gain=gain), PHOTO)[0, 0], [gain, 2 * gain, 34 // gain, 255])
        self.assertRaisesRegex(GLib.Error, "shift", apply, set_values(paint, gain=0), PHOTO)

    def test_a_place_that_is_declared_as_a_float_is_one(self):
        paint = self.load_graph("vec4 (ratio, half_of_next, 0, 1)", parameters("float ratio; float half_of_next;"),
                                {"h_total": 1.0, "w_total": 1, "h_origin": 0.0},
                                {"params": {"ratio": "h_total / w_total", "half_of_next": "(h_origin + 1) / 2"}})
        assert_close(apply(paint, PHOTO)[0, 0], [255 * 21 / 34, 127.5, 0, 255])

    def test_a_graph_or_a_resource_is_a_filter(self):
        graph = Gsched.Graph()
        graph.add_param("level", 0.5)
        graph.expose("bright", (graph.add_input("grey", "f32", ["rows", "columns"]) > "level").astype("f32"))
        result = apply(set_values(Gsched.Filter.new_from_graph(CONTEXT, graph), level=0.25), PHOTO[..., :2])
        assert_array_equal(result, np.dstack([255 * (PHOTO[..., [0] * 3] > 63.75), PHOTO[..., 1]]))

        (self.folder / "a b.comp").write_text(GAIN)
        (self.folder / "r.xml").write_text('<gresources><gresource prefix="/t"><file>a b.comp</file></gresource></gresources>')
        self.call("glib-compile-resources", "r.xml", "--target=r.gresource")
        Gio.resources_register(Gio.Resource.load(str(self.folder / "r.gresource")))
        packed = set_values(Gsched.Filter.new_from_resource(CONTEXT, "/t/a b.comp"), gain=1)
        packed.props.watch = True
        assert_array_equal(apply(packed, PHOTO), PHOTO)

    def test_what_is_no_filter_is_refused_with_its_cause(self):
        block = "layout (binding = 2) buffer B { float b[]; };"
        second = """layout (binding = 2, r8) writeonly uniform image2D other;
                    vec4 put () { imageStore (other, ivec2 (0), vec4 (0)); return vec4 (0); }"""
        for name, text, cause in (("a.comp", shader("c * b[0]", block), "a.comp: “b” is no plain 2-D image"),
                                  ("b.comp", shader("put ()", second), "“other” is a second"),
                                  ("c.comp", shader("misspelt"), "misspelt"),
                                  ("packed.comp", shader("c", result="rgb10_a2"), "“result” is rgb10_a2"),
                                  ("d.json", {"gsched": 1, "tensors": {}, "nodes": []}, "d.json: A filter needs an input"),
                                  ("e.onnx", make_model([node("Flatten", "x", "y", axis=0), node("Squeeze", "y", "z")],
                                                        {"x": [1, 3, 4, 4]}, "z"), "one output that is a picture"),
                                  ("missing.comp", None, "missing.comp")):
            self.assertRaisesRegex(GLib.Error, cause, self.load, name, text)


class Models(FilterCase):
    def test_the_layout_and_the_range_can_be_stated(self):
        for shape, bias_shape in ((["n", 3, "y", "x"], (3, 1, 1)), ([1, "y", "x", 3], (3,)), (["y", "x", 3], (3,))):
            bias = np.array([0.2, 0, 0], "f4").reshape(bias_shape)
            model = self.load("m.onnx", make_model([node("Add", "p,b", "q")], {"p": shape}, "q", b=bias))
            assert_close(apply(model, PHOTO), PHOTO + [51, 0, 0, 0])
        model.set_properties(model_bgr=True, model_minimum=-1)
        assert_close(apply(model, PHOTO), PHOTO + [0, 0, 25.5, 0])
        model.props.model_maximum = -1
        self.assertRaisesRegex(GLib.Error, "minimum must be below", apply, model, PHOTO)

        model = self.load("any.onnx", make_model([node("Mul", "p,b", "q")], {"p": [1, 4, 4, 3]}, "q", b=np.array([0, 1, 1], "f4")))
        model.props.model_layout = Gsched.ModelLayout.CHANNELS_LAST
        assert_array_equal(apply(model, PHOTO[:4, :4]), PHOTO[:4, :4] * [0, 1, 1, 1])

    def test_a_model_of_a_fixed_size_takes_any_picture(self):
        nodes = [node("Resize", "x,,s", "y", mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor")]
        double = self.load("double.onnx", make_model(nodes, {"x": [1, 3, 16, 16]}, s=np.array([1, 1, 2, 2], "f4")))
        for picture in (PHOTO, PHOTO[:5], PHOTO[:16, :16], PHOTO[:3, :7], PHOTO[:17, :16]):
            self.assertEqual(double.get_output_size(picture.shape[1], len(picture))[1:], (2 * picture.shape[1], 2 * len(picture)))
            assert_array_equal(apply(double, picture[..., :3])[..., :3], picture[..., :3].repeat(2, 0).repeat(2, 1))

    def test_a_model_of_brightness_keeps_the_colours(self):
        lighter = self.load("lighter.onnx", make_model([node("Add", "x,b", "y")], {"x": [1, 1, "h", "w"]}, b=np.float32(0.2)))
        assert_close(apply(lighter, PHOTO), PHOTO + [51, 51, 51, 0])

    def test_a_model_is_exported_in_tiles(self):
        nodes = [node("AveragePool", "x", "y", kernel_shape=[5, 5], pads=[2] * 4)]
        blur = self.load("blur.onnx", make_model(nodes, {"x": [1, 3, "h", "w"]}))
        blur.set_source(CONTEXT.from_numpy(RNG.integers(256, size=(9, 1301, 4), dtype="u1")))
        assert_array_equal(export(blur), preview(blur))

    def test_a_model_that_needs_the_whole_picture_is_exported_in_one_piece(self):
        nodes = [node("GlobalAveragePool", "x", "mean"), node("Max", "x,mean", "y")]
        lift = self.load("lift.onnx", make_model(nodes, {"x": [1, 3, "h", "w"]}))
        ramp = np.broadcast_to(np.linspace(0, 255, 1301).astype("u1")[:, None], (9, 1301, 3))
        lift.set_source(CONTEXT.from_numpy(ramp))
        assert_close(export(lift)[..., :3], np.maximum(ramp, ramp.mean()))

    def test_the_tiles_of_a_large_frame_follow_the_overlap_that_is_set(self):
        nodes = [node("GlobalMaxPool", "x", "most"), node("Max", "x,most", "y")]
        spread = self.load("spread.onnx", make_model(nodes, {"x": [1, 1, "h", "w"]}))
        frame = np.zeros((1024, 2049), "u1")
        frame[0, 0] = 255
        for overlap, level in ((-1, 255), (32, 0), (-1, 255)):
            spread.props.tile_overlap = overlap
            self.assertEqual(apply(spread, frame)[-1, -1, 0], level)


class Previews(FilterCase):
    def test_the_latest_change_wins(self):
        gain, frames = self.load("gain.comp", GAIN), []
        gain.connect("notify::result", lambda *_: frames.append(gain.props.result))
        gain.set_source(CONTEXT.from_numpy(PHOTO))
        preview(gain)

        set_values(gain, gain=0.1)
        GLib.MainContext.default().iteration(False)
        for step in range(50):
            set_values(gain, gain=step / 100)
        assert_close(preview(gain), PHOTO * [0.49, 0.49, 0.49, 1])
        self.assertLessEqual(len(frames), 3)
        self.assertEqual(frames[0].to_numpy()[..., :3].max(), 0)

        gain.props.source.write(255 - PHOTO)
        iterate_until(lambda: len(frames) > 3 or gain.props.busy)
        assert_close(preview(gain), (255 - PHOTO) * [0.49, 0.49, 0.49, 1])
        gain.props.source = None
        self.assertIsNone(gain.props.result)

    def test_a_preview_is_shrunk_and_an_export_is_not(self):
        shown = self.load_graph("vec4 (c.rg, scale, 1)", parameters("float scale;"), {"preview_scale": 1.0},
                                {"params": {"scale": "preview_scale"}})
        stripes = np.zeros((40, 80, 4), "u1")
        stripes[::2, :, 0], stripes[..., 1] = 200, 50
        shown.set_source(CONTEXT.from_numpy(stripes))
        self.assertEqual(len(shown.props.parameters), 0)
        for bound, shape in (((20, 100), (10, 20, 4)), ((0, 8), (8, 16, 4)), ((1, 1), (1, 1, 4))):
            shown.set_preview_size(*bound)
            assert_allclose(preview(shown), np.broadcast_to([100, 50, 255 * shape[1] / 80, 255], shape), atol=12)
        shown.set_preview_size(500, 500)
        assert_array_equal(export(shown), preview(shown))

    def test_a_chain_runs_only_from_the_part_that_has_changed(self):
        graph, calls = Gsched.Graph(), []
        picture, result = graph.add_input("picture", "u8", ["h", "w", 4]), graph.add_output("result", "u8", ["h", "w", 4])
        graph.add_callback([picture], [result], lambda args: calls.append(np.copyto(args[1].array, args[0].array)))
        chain = Gsched.Filter.new_chain([Gsched.Filter.new_from_graph(CONTEXT, graph), self.load("gain.comp", GAIN)])
        chain.set_source(CONTEXT.from_numpy(PHOTO))
        preview(chain)
        calls.clear()
        for gain in (0.5, 1):
            assert_close(preview(set_values(chain, gain=gain)), PHOTO * [gain, gain, gain, 1])
        self.assertEqual(calls, [])

    def test_tiles_know_their_place_and_leave_no_seam(self):
        colour = "vec4 (imageLoad (photo, min (p + ivec2 (reach, 0), imageSize (photo) - 1)).rg, (origin + p.x) / total, 1)"
        ramp = self.load_graph(colour, parameters("int reach; int origin; float total;"),
                               {"reach": 5, "tile_overlap": "reach", "same": "reach * w / w", "w_origin": 0, "w_total": 0},
                               {"params": {"reach": "same", "origin": "w_origin", "total": "w_total"}})
        picture, fractions = RNG.integers(256, size=(3, 2500, 4), dtype="u1"), []
        ramp.set_source(CONTEXT.from_numpy(picture))
        ramp.connect("notify::export-progress", lambda *_: fractions.append(ramp.props.export_progress))
        preview(ramp)
        result = export(set_values(ramp, reach=9))
        assert_array_equal(result, preview(ramp))
        assert_array_equal(result[:, :-9, 0], picture[:, 9:, 0])
        assert_close(result[0, :, 2], np.arange(2500) * 255 / 2500)
        self.assertEqual((fractions, fractions[-1]), (sorted(fractions), 1))

        # Too small an overlap shows that there were tiles.
        ramp.props.tile_overlap = 0
        self.assertFalse(np.array_equal(export(ramp), result))

    def test_a_default_means_in_a_tile_what_it_would_in_a_node(self):
        picture = CONTEXT.zeros((1, 2500, 4), "u8")
        params = {"w_origin": 0, "w_total": 1, "tile_overlap": "w_total / 500"}
        colour = "vec4 (width == imageSize (photo).x, width < 2500, (left + p.x) / 2500.0, 1)"
        for defaults, left, is_tiled in (({}, "w_origin", True), ({"left": "w_origin"}, "left", False)):
            ramp = self.load_graph(colour, parameters("int width; int left;"), {**params, "width": "w", **defaults},
                                   {"params": {"width": "width", "left": left}})
            ramp.set_source(picture)
            result = export(ramp)[0]
            assert_close(result[:, 2], np.arange(2500) * 255 / 2500)
            assert_array_equal(result[:, :2], np.broadcast_to([255, 255 * is_tiled], (2500, 2)))

    def test_tiles_shrink_to_fit_the_memory(self):
        small = Gsched.Context(memory_limit=1 << 20)
        small.init(None)
        photo, results = RNG.integers(256, size=(300, 500, 4), dtype="u1"), []
        for context in CONTEXT, small:
            glow = Gsched.Filter.new_from_file(context, Gio.File.new_for_path(str(EXAMPLES / "glow/glow.json")), None)
            results.append(set_values(glow, radius=2).apply(context.from_numpy(photo), None).to_numpy())
        assert_array_equal(*results)

    def test_an_export_can_be_cancelled(self):
        glow, cancellable = self.load(EXAMPLES / "glow/glow.json"), Gio.Cancellable()
        self.assertRaisesRegex(GLib.Error, "no source", export, glow)
        glow.set_source(CONTEXT.from_numpy(PHOTO))
        cancellable.cancel()
        with self.assertRaises(GLib.Error) as raised:
            export(glow, cancellable)
        self.assertTrue(raised.exception.matches(Gio.io_error_quark(), Gio.IOErrorEnum.CANCELLED))
        assert_array_equal(export(glow), preview(glow))

    def test_a_saved_file_is_reloaded_and_a_broken_one_is_not(self):
        (self.folder / "lib").mkdir()
        include = self.folder / "lib/colour.glsl"
        include.write_text("#define COLOUR (c * gain)")
        part = self.load("mine.comp", shader("COLOUR", parameters("float gain;") + '\n#include "lib/colour.glsl"'))
        set_values(part, gain=0.5)
        chain, gain = Gsched.Filter.new_chain([part]), part.get_parameter("gain")
        chain.set_properties(watch=True, source=CONTEXT.from_numpy(PHOTO))
        assert_close(preview(chain), PHOTO * 0.5)

        good = chain.props.result
        include.write_text("#define COLOUR misspelt")
        iterate_until(lambda: chain.props.error is not None)
        self.assertIn("misspelt", chain.props.error.message)
        self.assertIs(chain.props.result, good)
        assert_close(apply(chain, PHOTO), PHOTO * 0.5)

        include.write_text("#define COLOUR (c.abgr * gain)")
        iterate_until(lambda: chain.props.error is None)
        assert_close(preview(chain), PHOTO[..., ::-1] * 0.5)

        # As an editor saves.
        (self.folder / "mine.tmp").write_text(shader("c * gain + lift", parameters("float lift; float gain;")))
        (self.folder / "mine.tmp").rename(self.folder / "mine.comp")
        iterate_until(lambda: len(chain.props.parameters) == 2)
        self.assertIs(chain.get_parameter("gain"), gain)
        assert_close(preview(set_values(chain, lift=0.2)), PHOTO * 0.5 + 51)
