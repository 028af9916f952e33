/* The element gschedfilter in a GstHarness, on the test's context.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include "support/filters.h"

#define FRAME_DURATION (GST_SECOND / 25)

typedef struct
{
  GstHarness *harness;
  GstElement *element;
  GstBus *bus;
  GstVideoInfo info; /* of the frames that go in */
  guint n_pushed;
} Video;

/* It is kept, and has no caps yet. Its shader is that of save_shader(). */
Video *start_video (const char *colour);
void set_gain (Video *video, double gain);
/* @more is empty, or has fields of caps, each after a comma. */
void set_format (Video *video, const char *format, int width, int height, const char *more);

/* From the element's pool, with every byte at @level. */
GstBuffer *make_frame (Video *video, guint8 level);
/* Takes over @frame, and gives it the next time. */
GstFlowReturn push_frame (Video *video, GstBuffer *frame);
/* As a seek does. */
void flush_video (Video *video);
/* Ends the stream, so that all frames come out. */
void end_video (Video *video);
/* Maps the next result, which must be there. It is kept. */
const GstVideoFrame *pull_frame (Video *video);
guint8 *find_sample (const GstVideoFrame *frame, guint component, int x, int y);
/* Requires an error on the bus whose message holds @text. */
void assert_bus_error (Video *video, const char *text);
