/* The element gschedfilter in a GstHarness. tests/python/test_gstreamer.py has it in whole pipelines.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/video.h"

#include <gst/controller/controller.h>

#include "gsched-gst-formats.h"
#include "support/eager.h"
#include "support/flat.h"
#include "support/shim.h"

#define WIDTH 21
#define HEIGHT 13

static Video *
start_gain (double gain)
{
  Video *video = start_video (GAIN);

  set_gain (video, gain);
  set_format (video, "RGBA", WIDTH, HEIGHT, "");
  return video;
}

static void
push_level (Video *video, guint8 level)
{
  g_assert_cmpint (push_frame (video, make_frame (video, level)), ==, GST_FLOW_OK);
}

/* It is not from the element's pool. */
static GstBuffer *
make_ordinary_frame (Video *video, guint8 level)
{
  GstBuffer *frame = gst_buffer_new_allocate (NULL, video->info.size, NULL);

  gst_buffer_memset (frame, 0, level, video->info.size);
  return frame;
}

static guint8
pull_level (Video *video)
{
  return *find_sample (pull_frame (video), 0, 1, 1);
}

static guint
count_results (Video *video)
{
  return gst_harness_buffers_in_queue (video->harness);
}

/* Formats */

/* Each sample differs from its neighbours, and any three are a colour that RGB has. */
static guint8
invent_sample (guint component, int x, int y)
{
  return (guint8) (108 + 2 * ((x * 7 + y * 11 + (int) component * 5) % 20));
}

/* It lies as @info says, in ordinary memory. */
static GstBuffer *
invent_frame (GstVideoInfo *info)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, info->size, NULL);
  GstVideoFrame frame;

  gst_buffer_memset (buffer, 0, 0, info->size);
  gst_buffer_add_video_meta_full (buffer, 0, GST_VIDEO_INFO_FORMAT (info), info->width, info->height,
                                  GST_VIDEO_INFO_N_PLANES (info), info->offset, info->stride);
  g_assert_true (gst_video_frame_map (&frame, info, buffer, GST_MAP_WRITE));
  for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (info); c++)
    for (int y = 0; y < GST_VIDEO_INFO_COMP_HEIGHT (info, c); y++)
      for (int x = 0; x < GST_VIDEO_INFO_COMP_WIDTH (info, c); x++)
        *find_sample (&frame, c, x, y) = invent_sample (c, x, y);
  gst_video_frame_unmap (&frame);
  return buffer;
}

static void
assert_invented (const GstVideoFrame *frame, double red_gain, int tolerance)
{
  for (guint c = 0; c < GST_VIDEO_FRAME_N_COMPONENTS (frame); c++)
    for (int y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT (frame, c); y++)
      for (int x = 0; x < GST_VIDEO_FRAME_COMP_WIDTH (frame, c); x++)
        g_assert_cmpfloat_with_epsilon (*find_sample (frame, c, x, y),
                                        invent_sample (c, x, y) * (c == 0 ? red_gain : 1), tolerance + 0.1);
}

TEST (every_rgb_format_has_red_first_in_the_shader, ON_GPUS)
{
  g_auto (GStrv) formats = g_strsplit_set (GSCHED_GST_FORMATS, "{, }", -1);
  Video *video = start_video ("imageLoad (photo, p) * vec4 (gain, 1, 1, 1)");
  guint n_tried = 0;

  set_gain (video, 0.5);
  g_object_set (video->element, "frames-in-flight", 1, NULL);
  for (guint i = 0; formats[i] != NULL; i++)
    if (strchr (formats[i], 'R') != NULL)
      {
        set_format (video, formats[i], WIDTH, HEIGHT, "");
        g_assert_cmpint (push_frame (video, invent_frame (&video->info)), ==, GST_FLOW_OK);
        assert_invented (pull_frame (video), 0.5, 0);
        n_tried++;
      }
  g_assert_cmpuint (n_tried, ==, 10);
}

TEST (chroma_that_a_shader_leaves_alone_is_not_blurred, ON_GPUS)
{
  static const char *const cases[][2] = { { "NV12", ",chroma-site=mpeg2" },
                                          { "I420", ",chroma-site=jpeg" },
                                          { "I420", ",chroma-site=cosited" } };
  Video *video = start_gain (1);

  g_object_set (video->element, "frames-in-flight", 1, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      set_format (video, cases[i][0], 22, 14, cases[i][1]);
      g_assert_cmpint (push_frame (video, invent_frame (&video->info)), ==, GST_FLOW_OK);
      assert_invented (pull_frame (video), 1, 1);
    }
}

/* The shader turns red into green. The values are those of the standards' colour bars. */
TEST (yuv_follows_the_colorimetry, ON_GPU)
{
  static const struct
  {
    const char *format, *caps;
    guint8 red[3], green[3];
  } cases[] = {
    { "I420", ",colorimetry=bt601", { 81, 90, 240 }, { 145, 54, 34 } },
    { "I420", ",colorimetry=bt709", { 63, 102, 240 }, { 173, 42, 26 } },
    { "I420", ",colorimetry=1:4:0:0", { 76, 85, 255 }, { 150, 44, 21 } },
  };
  Video *video = start_video ("imageLoad (photo, p).grba");

  g_object_set (video->element, "frames-in-flight", 1, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      const GstVideoFrame *result;
      GstBuffer *frame;

      set_format (video, cases[i].format, WIDTH, HEIGHT, cases[i].caps);
      frame = make_frame (video, 0);
      for (guint c = 0; c < 3; c++)
        gst_buffer_memset (frame, video->info.offset[c], cases[i].red[c], video->info.size - video->info.offset[c]);
      g_assert_cmpint (push_frame (video, frame), ==, GST_FLOW_OK);

      result = pull_frame (video);
      for (guint c = 0; c < 3; c++)
        g_assert_cmpfloat_with_epsilon (*find_sample (result, c, 10, 6), cases[i].green[c], 1.1);
    }
}

/* One field is red and the other green, and the shader swaps those. */
TEST (the_fields_of_interlaced_yuv_keep_their_own_colours, ON_GPU)
{
  static const guint8 colours[2][3] = { { 81, 90, 240 }, { 145, 54, 34 } };
  Video *video = start_video ("imageLoad (photo, p).grba");
  const GstVideoFrame *result;
  GstBuffer *frame;

  set_format (video, "I420", WIDTH, HEIGHT, ",colorimetry=bt601,interlace-mode=interleaved");
  frame = make_frame (video, 0);
  for (guint c = 0; c < 3; c++)
    for (gsize y = 0; y < (gsize) GST_VIDEO_INFO_COMP_HEIGHT (&video->info, c); y++)
      gst_buffer_memset (frame, video->info.offset[c] + y * video->info.stride[c], colours[y % 2][c],
                         video->info.stride[c]);
  g_assert_cmpint (push_frame (video, frame), ==, GST_FLOW_OK);

  result = pull_frame (video);
  for (guint c = 0; c < 3; c++)
    for (int y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT (result, c); y++)
      g_assert_cmpfloat_with_epsilon (*find_sample (result, c, 10, y), colours[1 - y % 2][c], 1.1);

  /* The second field's last row of chroma lies past the component's height. */
  g_assert_cmpfloat_with_epsilon (*find_sample (result, 2, 10, GST_VIDEO_FRAME_COMP_HEIGHT (result, 2)), 240, 1.1);
}

/* Memory */

TEST (strides_and_offsets_come_from_the_meta, ON_GPUS)
{
  Video *video = start_gain (1);

  g_object_set (video->element, "frames-in-flight", 1, NULL);
  for (const char *const *format = STRINGS ("RGBA", "RGB", "NV12", "I420"); *format != NULL; format++)
    {
      GstVideoAlignment padding = { .padding_top = 2, .padding_left = 6, .padding_right = 10, .padding_bottom = 4 };
      GstVideoInfo padded;

      set_format (video, *format, 22, 14, "");
      padded = video->info;
      g_assert_true (gst_video_info_align (&padded, &padding));
      g_assert_cmpint (push_frame (video, invent_frame (&padded)), ==, GST_FLOW_OK);
      assert_invented (pull_frame (video), 1, GST_VIDEO_INFO_IS_YUV (&padded) ? 1 : 0);
    }
}

TEST (a_frame_may_lie_in_several_memories, ON_GPU)
{
  Video *video = start_gain (1);
  g_autoptr (GstBuffer) whole = invent_frame (&video->info);

  push_frame (video, gst_buffer_append (gst_buffer_copy_region (whole, GST_BUFFER_COPY_MEMORY, 0, 101),
                                        gst_buffer_copy_region (whole, GST_BUFFER_COPY_MEMORY, 101, -1)));
  end_video (video);
  assert_invented (pull_frame (video), 1, 0);
}

TEST (a_frame_that_is_too_small_is_an_error, ON_GPU)
{
  Video *video = start_gain (1);

  g_assert_cmpint (push_frame (video, gst_buffer_new_allocate (NULL, 100, NULL)), ==, GST_FLOW_ERROR);
  assert_bus_error (video, "cannot hold 21 × 13 pixels of RGBA");
}

/* The pool gives a frame out again as soon as the element lets it go. */
TEST (frames_of_the_pool_keep_their_order_and_times, ON_GPUS)
{
  Video *video = start_gain (2);
  g_autoptr (GstBuffer) sample = make_frame (video, 0);

  g_assert_true (gst_memory_is_type (gst_buffer_peek_memory (sample, 0), "GschedMemory"));
  for (guint8 level = 0; level < 40; level++)
    push_level (video, level);
  end_video (video);

  for (guint level = 0; level < 40; level++)
    {
      const GstVideoFrame *result = pull_frame (video);

      g_assert_cmpuint (*find_sample (result, 2, WIDTH - 1, HEIGHT - 1), ==, 2UL * level);
      g_assert_cmpuint (GST_BUFFER_PTS (result->buffer), ==, level * FRAME_DURATION);
    }
}

TEST (a_long_stream_holds_only_a_few_frames, ON_STAGED)
{
  Video *video = start_gain (1);

  set_format (video, "RGBA", 64, 64, "");
  for (guint i = 0; i < 200; i++)
    {
      GstBuffer *result;

      push_level (video, 1);
      result = gst_harness_try_pull (video->harness);
      gst_clear_buffer (&result);
    }
  g_assert_cmpuint (gsched_memory_pool_get_peak (gsched_device_get_pool (device ("gpu0"))), <=, 30 * video->info.size);
  g_assert_cmpuint (gsched_memory_pool_get_peak (gsched_device_get_staging_pool (device ("gpu0"))), <=,
                    30 * video->info.size);
}

static void
pass_frame (gpointer data, guint number)
{
  Video *video = data;
  guint8 level = number % 100;
  GstBuffer *frame = number % 4 == 0 ? make_ordinary_frame (video, level) : make_frame (video, level);
  GstBuffer *result;

  g_assert_cmpint (push_frame (video, frame), ==, GST_FLOW_OK);

  while ((result = gst_harness_try_pull (video->harness)) != NULL)
    {
      guint8 expected = 2 * (GST_BUFFER_PTS (result) / FRAME_DURATION % 100);

      g_assert_cmpint (gst_buffer_memcmp (result, 0, &expected, 1), ==, 0);
      gst_buffer_unref (result);
    }
}

TEST (memory_stays_flat, ON_STAGED)
{
  Video *video;

  the_flags &= ~GSCHED_DEBUG_VALIDATE;
  video = start_gain (2);
  set_format (video, "BGR", WIDTH, HEIGHT, "");
  assert_flat (pass_frame, video, 1500, 30000);
}

/* Time */

TEST (it_reports_the_frames_that_it_holds_as_latency, ON_GPU)
{
  Video *video = start_gain (1);

  /* The first is never held. */
  push_level (video, 0);
  g_assert_cmpuint (pull_level (video), ==, 0);

  push_level (video, 1);
  push_level (video, 2);
  g_assert_cmpuint (count_results (video), ==, 0);
  push_level (video, 3);
  g_assert_cmpuint (count_results (video), ==, 1);
  g_assert_cmpuint (gst_harness_query_latency (video->harness), ==, 2 * FRAME_DURATION);

  /* Without a rate the next frame may never come. */
  set_format (video, "RGBA", WIDTH, HEIGHT, ",framerate=0/1");
  push_level (video, 4);
  g_assert_cmpuint (count_results (video), ==, 4);
  g_assert_cmpuint (gst_harness_query_latency (video->harness), ==, 0);
}

TEST (a_flush_drops_the_frames_in_flight, ON_GPUS)
{
  Video *video = start_gain (1);

  push_level (video, 0);
  g_assert_cmpuint (pull_level (video), ==, 0);
  push_level (video, 1);
  push_level (video, 2);
  flush_video (video);
  push_level (video, 3);

  g_assert_cmpuint (count_results (video), ==, 1);
  g_assert_cmpuint (pull_level (video), ==, 3);
}

TEST (frames_that_would_be_late_are_dropped, ON_GPU)
{
  Video *video = start_gain (1);

  push_level (video, 0);
  gst_harness_push_upstream_event (video->harness,
                                   gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, FRAME_DURATION * 7 / 2, 0));
  for (guint8 level = 1; level <= 4; level++)
    push_level (video, level);
  end_video (video);

  g_assert_cmpuint (count_results (video), ==, 2);
  g_assert_cmpuint (pull_level (video), ==, 0);
  g_assert_cmpuint (pull_level (video), ==, 4);
}

TEST (a_controller_sets_a_parameter_for_each_frame, ON_GPU)
{
  Video *video = start_gain (0);
  GstObject *gain = keep (gst_child_proxy_get_child_by_name (GST_CHILD_PROXY (video->element), "gain"));
  GstControlSource *ramp = keep (gst_interpolation_control_source_new ());

  g_object_set (ramp, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (ramp), 0, 0);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (ramp), 10 * FRAME_DURATION, 10);
  gst_object_add_control_binding (gain, gst_direct_control_binding_new_absolute (gain, "value", ramp));
  for (guint i = 0; i < 6; i++)
    push_level (video, 10);
  end_video (video);

  for (guint i = 0; i < 6; i++)
    g_assert_cmpuint (pull_level (video), ==, 10UL * i);
}

/* Sizes */

TEST (frames_in_flight_come_out_before_a_new_size, ON_GPUS)
{
  Video *video = start_gain (1);
  g_autoptr (GstBuffer) first = NULL;
  gsize old_size = video->info.size;

  push_level (video, 0);
  g_assert_cmpuint (pull_level (video), ==, 0);
  push_level (video, 1);
  set_format (video, "RGBA", 40, 30, "");
  first = gst_harness_try_pull (video->harness);
  g_assert_cmpuint (gst_buffer_get_size (first), ==, old_size);

  push_level (video, 2);
  end_video (video);
  g_assert_cmpuint (*find_sample (pull_frame (video), 0, 39, 29), ==, 2);
}

TEST (another_location_may_give_another_size, ON_GPUS)
{
  static const char repeating[] =
      "{ \"gsched\": 1, \"tensors\": {"
      "    \"x\": { \"dtype\": \"u8\", \"shape\": [\"h\", \"w\", 4], \"role\": \"input\" },"
      "    \"y\": { \"dtype\": \"u8\", \"shape\": [\"2 * h\", \"3 * w\", 4], \"role\": \"output\" } },"
      "  \"nodes\": [{ \"op\": \"Tile\", \"args\": [\"x\"], \"results\": [\"y\"],"
      "               \"attributes\": { \"repeats\": [2, 3, 1] } }] }";
  GFile *file = scratch_file ("repeating.json");
  Video *video = start_gain (1);
  const GstVideoFrame *result;

  OK (g_file_replace_contents (file, repeating, strlen (repeating), NULL, FALSE, 0, NULL, NULL, ERROR));
  push_level (video, 1);
  g_object_set (video->element, "location", g_file_peek_path (file), NULL);
  push_level (video, 2);
  end_video (video);

  g_assert_cmpuint (count_results (video), ==, 2);
  gst_buffer_unref (gst_harness_pull (video->harness));
  result = pull_frame (video);
  g_assert_cmpint (GST_VIDEO_FRAME_WIDTH (result), ==, 3L * WIDTH);
  g_assert_cmpuint (*find_sample (result, 0, 3 * WIDTH - 1, 2 * HEIGHT - 1), ==, 2);
}

/* Failures */

TEST (a_broken_shader_is_an_error_on_the_bus, ON_GPU)
{
  Video *video = start_gain (1);

  g_object_set (video->element, "location", g_file_peek_path (save_shader ("broken.comp", "misspelt")), NULL);
  g_assert_cmpint (push_frame (video, make_frame (video, 1)), ==, GST_FLOW_ERROR);
  assert_bus_error (video, "misspelt");
}

/* Whichever submission loses the device, no frame that comes out is wrong. */
TEST (a_lost_device_is_an_error_on_the_bus, ON_GPUS)
{
  for (int countdown = 1; countdown <= 4; countdown++)
    {
      Video *video = start_gain (2);
      GstFlowReturn flow = GST_FLOW_OK;

      push_level (video, 5);
      shim.fault.only = "vkQueueSubmit";
      shim.fault.result = VK_ERROR_DEVICE_LOST;
      shim.fault.countdown = countdown;
      for (guint i = 0; flow == GST_FLOW_OK && i < 20; i++)
        flow = push_frame (video, make_ordinary_frame (video, 5));

      g_assert_cmpint (flow, ==, GST_FLOW_ERROR);
      assert_bus_error (video, "was lost");
      while (count_results (video) > 0)
        g_assert_cmpuint (pull_level (video), ==, 10);
      drop_everything ();
      shim_reset ();
    }
}
