/* A bounce buffer is a packed copy of an argument, on which work runs in its place. It is copied back if it is written.
 *
 * A strided argument always gets one, since kernels know no strides. A slice gets one if the work is refused without: a
 * storage moves between pools whole, so the rest may be too large, or a GPU may be unable to bind the slice's offset.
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
} GschedBounceCandidate;

/* The bounce buffers of one piece of work, while it is being submitted. */
typedef struct _GschedBounces GschedBounces;

typedef struct
{
  const GschedBounceCandidate *candidates;
  guint32 count;
  GschedPriority priority;
  GschedJob *gate; /* ends when the work may start, before which others may still write shared memory; may be NULL */

  /* Submits the work on the candidates' extents, as they are at the time, and then calls gsched_bounces_copy_back(). */
  gboolean (*attempt) (gpointer data, const GschedBounces *bounces, GError **error);
  gpointer data;
} GschedBounceRequest;

/* @cause is why the work was refused as it is, or NULL if it was not tried because it has strided arguments. */
gboolean gsched_run_on_bounce_buffers (const GschedBounceRequest *request, const GError *cause, GError **error);
/* @join, which is still held, waits for the copies and fails with them. They are cancelled with @group, if given. */
void gsched_bounces_copy_back (const GschedBounces *bounces, GschedJobGroup *group, GschedJob *join);

/* Only a whole storage can be an image. The error for a slice is one that a bounce buffer may mend. */
gboolean gsched_extent_check_image (const GschedExtent *extent, GError **error);
