/* The element under each fault: a frame comes out right or not at all, the bus says why, and it plays again.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/sweep.h"
#include "support/video.h"

#define SIDE 16
#define N_FRAMES 5

static const char *format;

/* Each frame has a level of its own, which its time tells. */
static guint8
find_level (guint64 number)
{
  return (guint8) (10 + number);
}

/* One frame is in ordinary memory. The others come from the element's pool, which gives the first out again. */
static GstBuffer *
make_next_frame (Video *video)
{
  gsize size = video->info.size;
  GstBuffer *frame;
  GstMapInfo map;

  if (video->n_pushed % N_FRAMES != 2)
    frame = gst_harness_create_buffer (video->harness, size);
  else
    frame = gst_buffer_new_allocate (NULL, size, NULL);

  /* Memory is lost with its device. A source such as videotestsrc then sends the frame as it is. */
  if (!gst_buffer_map (frame, &map, GST_MAP_WRITE))
    {
      g_assert_false (keeps_devices ());
      return frame;
    }
  memset (map.data, find_level (video->n_pushed), size);
  gst_buffer_unmap (frame, &map);
  return frame;
}

/* Returns how many frames came out. */
static guint
play (Video *video)
{
  GstFlowReturn flow = GST_FLOW_OK;
  guint n_results;

  set_format (video, format, SIDE, SIDE, "");
  for (guint i = 0; flow == GST_FLOW_OK && i < N_FRAMES; i++)
    flow = push_frame (video, make_next_frame (video));
  gst_harness_push_event (video->harness, gst_event_new_eos ());

  n_results = gst_harness_buffers_in_queue (video->harness);
  for (guint i = 0; i < n_results; i++)
    {
      g_autoptr (GstBuffer) result = gst_harness_pull (video->harness);
      guint8 level = 2 * find_level (GST_BUFFER_PTS (result) / FRAME_DURATION);
      g_autofree guint8 *expected = memset (g_malloc (video->info.size), level, video->info.size);

      g_assert_cmpint (gst_buffer_memcmp (result, 0, expected, video->info.size), ==, 0);
    }
  return n_results;
}

/* Returns how many there were. */
static guint
take_bus_errors (Video *video)
{
  GstMessage *message;
  guint count = 0;

  while ((message = gst_bus_pop_filtered (video->bus, GST_MESSAGE_ERROR)) != NULL)
    {
      g_autoptr (GError) error = NULL;

      gst_message_parse_error (message, &error, NULL);
      assert_from_fault (error);
      gst_message_unref (message);
      count++;
    }
  return count;
}

static void
restart (Video *video)
{
  g_assert_cmpint (gst_element_set_state (video->element, GST_STATE_READY), ==, GST_STATE_CHANGE_SUCCESS);
  gst_harness_play (video->harness);
  gst_pad_set_active (video->harness->srcpad, FALSE);
  gst_pad_set_active (video->harness->sinkpad, FALSE);
  gst_pad_set_active (video->harness->srcpad, TRUE);
  gst_pad_set_active (video->harness->sinkpad, TRUE);
  g_assert_true (gst_harness_push_event (video->harness, gst_event_new_stream_start ("again")));
}

static void
run_video (void)
{
  Video *video = start_video (GAIN);
  guint n_results;

  set_gain (video, 2);
  n_results = play (video);
  if (take_bus_errors (video) == 0)
    g_assert_cmpuint (n_results, ==, N_FRAMES);

  disarm_fault ();
  restart (video);
  g_assert_cmpuint (play (video), ==, N_FRAMES);
  g_assert_cmpuint (take_bus_errors (video), ==, 0);
}

static void
start_flushing (GCancellable *cancellable, Video *video)
{
  gst_pad_push_event (video->harness->srcpad, gst_event_new_flush_start ());
}

/* A seek is how a pipeline cancels. It comes on whichever thread is submitting. */
static void
run_video_with_a_seek (void)
{
  Video *video = start_video (GAIN);
  gulong handler = g_cancellable_connect (shim.fault.cancellable, G_CALLBACK (start_flushing), video, NULL);

  set_gain (video, 2);
  play (video);
  disarm_fault ();
  g_cancellable_disconnect (shim.fault.cancellable, handler);

  flush_video (video);
  g_assert_true (gst_harness_push_event (video->harness, gst_event_new_stream_start ("again")));
  g_assert_cmpuint (play (video), ==, N_FRAMES);
  g_assert_cmpuint (take_bus_errors (video), ==, 0);
}

/* Of twins, one is left after any fault. */

TEST (rgba, ON_TWINS)
{
  format = "RGBA";
  sweep_long_job (run_video, 1);
  sweep (run_video_with_a_seek, CANCELLATION);
}

TEST (a_format_that_is_converted, ON_TWINS)
{
  format = "BGR";
  sweep_long_job (run_video, 5);
}
