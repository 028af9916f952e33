/* Frames through the element gschedfilter, from its own pool.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <glib/gstdio.h>
#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include "areas.h"
#include "gsched-gst-filter.h"

#define N_ROUNDS 15
#define N_FRAMES 30
#define N_FRAMES_FOR_MEMORY 10000
#define LEAST_SHARE_OF_FRAME_RATE 0.85

static const char tint_shader[] = "#version 450\n"
                                  "layout (local_size_x = 16, local_size_y = 16) in;\n"
                                  "layout (binding = 0, rgba8) readonly uniform image2D frame;\n"
                                  "layout (binding = 1, rgba8) writeonly uniform image2D result;\n"
                                  "void main () { ivec2 p = ivec2 (gl_GlobalInvocationID.xy);\n"
                                  "  if (all (lessThan (p, imageSize (result))))\n"
                                  "    imageStore (result, p, imageLoad (frame, p) * vec4 (1, 0.5, 1, 1)); }\n";

typedef struct
{
  GstHarness *harness;
  GstVideoInfo info;
  guint n_sent;
  guint n_received;
} Stream;

static void
stream_init (Stream *stream, GstVideoFormat format, const char *shader)
{
  g_autoptr (GstElement) element =
      gst_object_ref_sink (g_object_new (GSCHED_GST_TYPE_FILTER, "context", the_context (), "location", shader, NULL));

  *stream = (Stream){ .harness = gst_harness_new_with_element (element, "sink", "src") };
  if (is_software ())
    gst_video_info_set_format (&stream->info, format, 320, 180);
  else
    gst_video_info_set_format (&stream->info, format, 3840, 2160);
  stream->info.fps_n = 60;
  gst_harness_set_src_caps (stream->harness, gst_video_info_to_caps (&stream->info));
}

/* A frame's first byte is its number. The shader leaves red alone, so in RGBA the result has it too. */
static void
stream_frames (gpointer data)
{
  Stream *stream = data;

  for (guint i = 0; i < N_FRAMES; i++)
    {
      GstBuffer *frame = gst_harness_create_buffer (stream->harness, stream->info.size);
      g_autoptr (GstBuffer) result = NULL;
      guint8 number;

      gst_buffer_memset (frame, 0, (guint8) stream->n_sent++, 1);
      if (gst_harness_push (stream->harness, frame) != GST_FLOW_OK)
        g_error ("The element failed");
      result = gst_harness_try_pull (stream->harness);
      if (result == NULL || GST_VIDEO_INFO_IS_YUV (&stream->info))
        continue;
      gst_buffer_extract (result, 0, &number, 1);
      g_assert_cmpuint (number, ==, (guint8) stream->n_received++);
    }
}

/* Returns the time of a frame. */
static double
compare_with_transfers (Stream *stream)
{
  ByHand *by_hand = the_gpu ()->by_hand;
  HandBuffer local[2], pinned[2];
  HandWork transfers[2];
  Contender all[] = { { "A frame of RGBA through gschedfilter", stream_frames, stream },
                      { "its two transfers", by_hand_run_both, transfers } };

  for (guint i = 0; i < 2; i++)
    {
      local[i] = by_hand_allocate (by_hand, stream->info.size, FALSE);
      pinned[i] = by_hand_allocate (by_hand, stream->info.size, TRUE);
      memset (pinned[i].mapped, 1, stream->info.size);
    }
  transfers[0] = by_hand_copy (by_hand, HAND_UPLOAD, &pinned[0], &local[0]);
  transfers[1] = by_hand_copy (by_hand, HAND_DOWNLOAD, &local[1], &pinned[1]);

  race (all, G_N_ELEMENTS (all), N_ROUNDS);
  all[0].median_us /= N_FRAMES;
  report (&all[0], &all[1], 1 / LEAST_SHARE_OF_FRAME_RATE);
  for (guint i = 0; i < 2; i++)
    {
      by_hand_free (by_hand, &local[i]);
      by_hand_free (by_hand, &pinned[i]);
    }
  return all[0].median_us;
}

static void
watch_memory (Stream *stream)
{
  GschedMemoryPool *pool = gsched_device_get_pool (the_device ());
  double before = read_status_bytes ("VmRSS:");
  guint64 device_before = gsched_memory_pool_get_reserved (pool);

  while (!is_quick && stream->n_sent < N_FRAMES_FOR_MEMORY)
    stream_frames (stream);
  remark ("After %u frames the process has grown by %.1f MB, and its memory on the device by %.1f MB", stream->n_sent,
          (read_status_bytes ("VmRSS:") - before) / 1e6,
          ((double) gsched_memory_pool_get_reserved (pool) - (double) device_before) / 1e6);
}

void
bench_video (void)
{
  g_autofree char *shader = NULL;
  int fd = g_file_open_tmp ("gsched-bench-XXXXXX.comp", &shader, &failure);
  Stream stream;
  Contender converted = { "NV12", stream_frames, &stream };
  double rgba_us;

  MUST (fd >= 0 && g_close (fd, &failure) && g_file_set_contents (shader, tint_shader, -1, &failure));
  g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init (NULL, NULL);

  stream_init (&stream, GST_VIDEO_FORMAT_RGBA, shader);
  rgba_us = compare_with_transfers (&stream);
  watch_memory (&stream);
  gst_harness_teardown (stream.harness);

  stream_init (&stream, GST_VIDEO_FORMAT_NV12, shader);
  race (&converted, 1, N_ROUNDS);
  remark ("A frame of NV12 takes %.0f µs, which is %.2f of RGBA's time", converted.median_us / N_FRAMES,
          converted.median_us / N_FRAMES / rgba_us);
  gst_harness_teardown (stream.harness);
  g_unlink (shader);
}
