/* A storage moves between pools whole, so a slice may be refused for the size of the rest, or for where it starts. The
 * work then runs on a copy of the slice, which is copied back if it is written.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-storage.h"

typedef struct
{
  GschedExtent *extent; /* holds a reference, or has no storage */
  gboolean is_written;
} GschedBounceCandidate;

typedef gboolean (*GschedAttemptFunc) (gpointer data, GError **error);

/* After @attempt has failed with @cause, tries it again with the slices among @claims replaced, if that may help.
 * @join, which may be NULL or else is still held, waits for the copies back. */
gboolean gsched_retry_with_bounce_buffers (const GschedBounceCandidate *claims,
                                           guint32 count,
                                           GschedPriority priority,
                                           GschedAttemptFunc attempt,
                                           gpointer data,
                                           GschedJob *join,
                                           const GError *cause,
                                           GError **error);
