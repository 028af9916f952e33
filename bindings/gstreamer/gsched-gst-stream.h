/* The frames of one format on their way through a filter. Each is uploaded, converted, filtered, converted back and
 * downloaded, and those steps overlap with its neighbours'.
 *
 * A stream has no lock: it is for the streaming thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>
#include <gst/video/video.h>

typedef struct _GschedGstStream GschedGstStream;

/* Both have one format. It compiles the conversions. */
GschedGstStream *
gsched_gst_stream_new (GschedContext *context, const GstVideoInfo *in, const GstVideoInfo *out, GError **error);
void gsched_gst_stream_free (GschedGstStream *self);

/* Takes over @frame. One whose result has another size than the stream's is dropped, since its caps are to change. */
gboolean gsched_gst_stream_send (GschedGstStream *self, GschedFilter *filter, GstBuffer *frame, GError **error);
/* Takes over @frame to give it back unchanged, unless the result must have another size. */
gboolean gsched_gst_stream_pass (GschedGstStream *self, GstBuffer *frame);
guint gsched_gst_stream_count_frames (const GschedGstStream *self);
/* Waits for the oldest frame. Gives its result, and in @frame what was sent. */
GstBuffer *gsched_gst_stream_receive (GschedGstStream *self, GstBuffer **frame, GError **error);
void gsched_gst_stream_discard (GschedGstStream *self);

/* Whether a picture of the stream's size gives a result of the stream's size. */
gboolean gsched_gst_stream_suits (const GschedGstStream *self, GschedFilter *filter);
