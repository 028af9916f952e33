/* The planes of a video frame as buffers, where they lie.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>
#include <gst/video/video.h>

/* Sets the rows, the pixels in a row and the bytes of a pixel. */
void gsched_gst_get_plane_shape (const GstVideoInfo *info, guint plane, gint64 shape[3]);

/* For memory that cannot be mapped. */
void gsched_gst_set_unreadable (GError **error);

/* Gives u8 in that shape. Nothing is copied, so @frame must stay until the work on it has ended. */
GschedBuffer *gsched_gst_import_plane (
    GschedContext *context, GstBuffer *frame, const GstVideoInfo *info, guint plane, GError **error);
