/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "video.h"

#include "gsched-gst-filter.h"

static void
free_video (gpointer data)
{
  Video *video = data;

  gst_harness_teardown (video->harness);
  /* The messages on the bus hold the element, which holds the bus. */
  gst_bus_set_flushing (video->bus, TRUE);
  gst_object_unref (video->element);
  gst_object_unref (video->bus);
  g_free (video);
}

Video *
start_video (const char *colour)
{
  Video *video = g_new0 (Video, 1);

  g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init (NULL, NULL);

  video->element = gst_object_ref_sink (g_object_new (GSCHED_GST_TYPE_FILTER, "context", the_context (), "location",
                                                      g_file_peek_path (save_shader ("shader.comp", colour)), NULL));
  video->bus = gst_bus_new ();
  gst_element_set_bus (video->element, video->bus);
  video->harness = gst_harness_new_with_element (video->element, "sink", "src");
  return keep_full (video, free_video);
}

void
set_gain (Video *video, double gain)
{
  gst_child_proxy_set (GST_CHILD_PROXY (video->element), "gain::value", gain, NULL);
}

void
set_format (Video *video, const char *format, int width, int height, const char *more)
{
  g_autofree char *text =
      g_strdup_printf ("video/x-raw,format=%s,width=%d,height=%d,framerate=25/1%s", format, width, height, more);
  GstCaps *caps = gst_caps_from_string (text);

  g_assert_true (gst_video_info_from_caps (&video->info, caps));
  gst_harness_set_src_caps (video->harness, caps);
}

GstBuffer *
make_frame (Video *video, guint8 level)
{
  GstBuffer *frame = gst_harness_create_buffer (video->harness, video->info.size);

  g_assert_cmpuint (gst_buffer_memset (frame, 0, level, video->info.size), ==, video->info.size);
  return frame;
}

GstFlowReturn
push_frame (Video *video, GstBuffer *frame)
{
  GST_BUFFER_PTS (frame) = video->n_pushed++ * FRAME_DURATION;
  GST_BUFFER_DURATION (frame) = FRAME_DURATION;
  return gst_harness_push (video->harness, frame);
}

void
flush_video (Video *video)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (video->harness, gst_event_new_flush_start ());
  gst_harness_push_event (video->harness, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (video->harness, gst_event_new_segment (&segment));
}

void
end_video (Video *video)
{
  g_assert_true (gst_harness_push_event (video->harness, gst_event_new_eos ()));
}

static void
free_frame (gpointer frame)
{
  gst_video_frame_unmap (frame);
  g_free (frame);
}

const GstVideoFrame *
pull_frame (Video *video)
{
  g_autoptr (GstBuffer) result = gst_harness_try_pull (video->harness);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (video->harness->sinkpad);
  GstVideoFrame *frame = g_new0 (GstVideoFrame, 1);
  GstVideoInfo info;

  g_assert_nonnull (result);
  g_assert_true (gst_video_info_from_caps (&info, caps));
  g_assert_cmpuint (gst_buffer_get_size (result), ==, info.size);
  g_assert_true (gst_video_frame_map (frame, &info, result, GST_MAP_READ));
  return keep_full (frame, free_frame);
}

guint8 *
find_sample (const GstVideoFrame *frame, guint component, int x, int y)
{
  guint8 *samples = GST_VIDEO_FRAME_COMP_DATA (frame, component);

  return &samples[y * GST_VIDEO_FRAME_COMP_STRIDE (frame, component) +
                  x * GST_VIDEO_FRAME_COMP_PSTRIDE (frame, component)];
}

void
assert_bus_error (Video *video, const char *text)
{
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (video->bus, GST_MESSAGE_ERROR);
  g_autoptr (GError) error = NULL;

  g_assert_nonnull (message);
  gst_message_parse_error (message, &error, NULL);
  if (strstr (error->message, text) == NULL)
    g_error ("The error “%s” lacks “%s”", error->message, text);
}
