/* Bounce buffers for slices. A storage moves between pools whole, so work on a slice may be refused for the size of the
 * rest, because a GPU cannot bind the slice's offset, or because only a whole storage can be an image. The work then
 * runs on a copy of the slice, which is copied back if it is written.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-storage.h"

/* One argument of the work. */
typedef struct
{
  GschedExtent *extent; /* holds a reference, or has no storage */
  gboolean is_written;
  gboolean is_image;
} GschedBounceCandidate;

/* Fails, with an error that makes a retry bounce it if it can, unless @extent is all of its storage. */
gboolean gsched_extent_check_image (const GschedExtent *extent, GError **error);

/* Submits the work on the candidates' extents, as they are at the time. */
typedef gboolean (*GschedAttemptFunc) (gpointer data, GError **error);

/* After @attempt has failed with @cause, tries it again with bounce buffers in the place of the slices, if that may
 * help. @join, which may be NULL or else is still held, waits for the copies back. */
gboolean gsched_retry_with_bounce_buffers (const GschedBounceCandidate *candidates,
                                           guint32 count,
                                           GschedPriority priority,
                                           GschedAttemptFunc attempt,
                                           gpointer data,
                                           GschedJob *join,
                                           const GError *cause,
                                           GError **error);
