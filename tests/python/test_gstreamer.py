"""The element gschedfilter in whole pipelines. tests/video.c has it in a harness."""

import gi
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from support import EXAMPLES, SOURCE, FolderCase

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)

WIDTH, HEIGHT = 50, 34
TINT = """#version 450
layout (local_size_x = 8, local_size_y = 8) in;
layout (binding = 0, rgba8) readonly uniform image2D frame;
layout (binding = 1, rgba8) writeonly uniform image2D result;
layout (push_constant) uniform P { float red; };
void main ()
{
  ivec2 p = ivec2 (gl_GlobalInvocationID.xy);
  if (all (lessThan (p, imageSize (result)))) imageStore (result, p, imageLoad (frame, p) * vec4 (red, 1, 1, 1));
}"""
MOVING = "pattern=smpte horizontal-speed=3"
SMOOTH = "pattern=solid-color foreground-color=0xffc08040"


class Pipelines(FolderCase):
    def setUp(self):
        super().setUp()
        (self.folder / "tint.comp").write_text(TINT)
        self.tint = f'gschedfilter name=filter location="{self.folder}/tint.comp" red::value=0.5'

    def start(self, middle, source=MOVING, layout="RGBA"):
        pipeline = Gst.parse_launch(
            f"videotestsrc num-buffers=8 {source} ! "
            f"video/x-raw,format={layout},width={WIDTH},height={HEIGHT},framerate=10/1 ! {middle} ! "
            "videoconvert ! video/x-raw,format=RGBA ! appsink name=sink sync=false")
        self.addCleanup(pipeline.set_state, Gst.State.NULL)
        pipeline.set_state(Gst.State.PLAYING)
        return pipeline

    def pull(self, pipeline):
        """Gives the times and the pixels of all frames up to the end."""
        times, frames = [], []
        while sample := pipeline.get_by_name("sink").emit("try-pull-sample", 60 * Gst.SECOND):
            buffer, caps = sample.get_buffer(), sample.get_caps().get_structure(0)
            times.append(buffer.pts)
            pixels = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), "u1")
            frames.append(pixels.reshape(caps.get_int("height")[1], -1, 4))
        return times, np.array(frames, float)

    def test_it_agrees_with_the_converter_of_gstreamer(self):
        for layout, source, tolerance in [("xBGR", MOVING, 1), ("NV12", SMOOTH, 3), ("I420", SMOOTH, 3)]:
            with self.subTest(layout):
                times, plain = self.pull(self.start("identity", source, layout))
                tinted_times, tinted = self.pull(self.start(self.tint, source, layout))
                self.assertEqual(len(times), 8)
                self.assertEqual(tinted_times, times)
                assert_allclose(tinted, plain * [0.5, 1, 1, 1], atol=tolerance)

    def test_without_a_location_it_changes_nothing(self):
        for layout in ("RGBA", "I420"):
            assert_array_equal(self.pull(self.start("gschedfilter ! queue ! gschedfilter", layout=layout))[1],
                               self.pull(self.start("identity", layout=layout))[1])

    def test_a_graph_file_has_its_parameters_as_children(self):
        glow = f'gschedfilter location="{EXAMPLES}/glow/glow.json" radius::value=2 ink::value=0 glow::value='
        plain = self.pull(self.start("identity"))[1]
        assert_allclose(self.pull(self.start(glow + "0"))[1], plain, atol=1)
        self.assertGreater(self.pull(self.start(glow + "1"))[1].mean(), plain.mean() + 1)

    def test_no_frame_from_before_a_seek_comes_after_it(self):
        pipeline = self.start(self.tint)
        pipeline.get_by_name("sink").props.max_buffers = 1
        pipeline.set_state(Gst.State.PAUSED)
        pipeline.get_state(60 * Gst.SECOND)
        self.assertTrue(pipeline.seek(1, Gst.Format.TIME, Gst.SeekFlags.FLUSH, Gst.SeekType.SET, 5 * Gst.SECOND,
                                      Gst.SeekType.NONE, 0))
        pipeline.set_state(Gst.State.PLAYING)
        times = self.pull(pipeline)[0]
        self.assertEqual(times[:1], [5 * Gst.SECOND])

    def test_it_prerolls_beside_a_branch_with_a_short_queue(self):
        pipeline = self.start(f"tee name=t ! queue max-size-buffers=1 ! fakesink t. ! queue ! {self.tint}")
        self.assertEqual(len(self.pull(pipeline)[0]), 8)

    def test_a_parameter_may_come_before_the_location_and_a_misspelt_one_is_a_warning(self):
        pipeline = self.start(f'gschedfilter red::value=0.5 rde::value=1 location="{self.folder}/tint.comp"', SMOOTH)
        assert_array_equal(self.pull(pipeline)[1][0, 0, 0], [0x60, 0x80, 0x40, 0xff])
        warnings = iter(lambda: pipeline.get_bus().pop_filtered(Gst.MessageType.WARNING), None)
        self.assertEqual([warning.parse_warning()[0].message for warning in warnings],
                         ["The filter has no parameter “rde”. It has red"])

    def test_an_upscaler_asks_upstream_for_the_size_that_gives_the_one_downstream(self):
        self.write_json("repeat.json", {
            "gsched": 1, "tensors": {"x": {"dtype": "u8", "shape": ["h", "w", 4], "role": "input"},
                                     "y": {"dtype": "u8", "shape": ["2 * h", "3 * w", 4], "role": "output"}},
            "nodes": [{"op": "Tile", "args": ["x"], "results": ["y"], "attributes": {"repeats": [2, 3, 1]}}]})
        small = self.pull(self.start("videoscale ! video/x-raw,width=20,height=10"))[1]
        large = self.start(f'videoscale ! gschedfilter location="{self.folder}/repeat.json" ! video/x-raw,width=60,height=20')
        assert_array_equal(self.pull(large)[1], np.tile(small, (1, 2, 3, 1)))

    def test_it_pauses_beside_a_branch_with_a_short_queue(self):
        pipeline = Gst.parse_launch(
            f"videotestsrc ! video/x-raw,format=RGBA,width={WIDTH},height={HEIGHT} ! tee name=t ! queue max-size-buffers=1 ! "
            f"fakesink sync=true t. ! queue ! {self.tint} ! appsink name=sink")
        self.addCleanup(pipeline.set_state, Gst.State.NULL)
        numbers = []
        for _ in range(3):
            pipeline.set_state(Gst.State.PLAYING)
            numbers += [pipeline.get_by_name("sink").emit("try-pull-sample", 60 * Gst.SECOND).get_buffer().offset
                        for _ in range(4)]
            pipeline.set_state(Gst.State.PAUSED)
            self.assertEqual(pipeline.get_state(60 * Gst.SECOND)[0], Gst.StateChangeReturn.SUCCESS)
        self.assertEqual(numbers, list(range(12)))

    def test_a_mistake_in_the_shader_is_an_error_on_the_bus(self):
        (self.folder / "tint.comp").write_text(TINT.replace("vec4 (red", "vec4 (misspelt"))
        message = self.start(self.tint).get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.ERROR)
        self.assertRegex(message.parse_error()[0].message, "tint.comp:9.*misspelt")

    def test_the_example_fades_a_video_in(self):
        self.call("gjs", "-m", "gjs/fade.js", f'filesink location="{self.folder}/frames"', cwd=SOURCE / "examples")
        # The first of the test picture's bars is white.
        corners = np.fromfile(self.folder / "frames", "u1").reshape(60, -1)[:, 0]
        assert_allclose(corners, 255 * 2 ** (np.interp(range(60), [0, 30], [-8, 0]) / 2.2), atol=1)
