/* Graphs that convert between the formats of video and a filter's RGBA pictures, with standard operators.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>
#include <gst/video/video.h>

#define GSCHED_GST_FORMATS "{ RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, xRGB, xBGR, RGB, BGR, NV12, I420 }"

/* The name of the input for that plane. */
const char *gsched_gst_get_plane_name (guint plane);

/* From a frame's planes to the picture "output". */
GschedGraph *gsched_gst_make_unpacking (const GstVideoInfo *info, GError **error);
/* From the picture "input" to "output", which is the bytes of a frame with GStreamer's usual strides. */
GschedGraph *gsched_gst_make_packing (const GstVideoInfo *info, GError **error);
