/* A scheduler's copies, fills and downloads. run/memory/gsched-host-access.h does the work; this makes it an operation,
 * which waits for barriers and tickets, and has a ticket of its own.
 *
 * A transfer lives on its caller's stack. It is begun, given its source and its target, queued once, and cleared.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-tracker.h"
#include "run/memory/gsched-storage.h"

/* All zeros may be cleared. */
typedef struct
{
  GschedTracker *tracker;
  GschedWorkSettings settings;
  GschedJob *gate; /* ends when the transfer may start */

  /* The caller sets those that it needs. Each holds a reference. */
  GschedExtent source;
  GschedExtent target;
} GschedEagerTransfer;

gboolean gsched_eager_transfer_begin (GschedEagerTransfer *transfer,
                                      GschedTracker *tracker,
                                      const GschedWorkSettings *settings,
                                      GError **error);
void gsched_eager_transfer_clear (GschedEagerTransfer *transfer);

/* Once the target is set: makes its new bytes go to the device that the settings name, if they name one. */
gboolean gsched_eager_transfer_choose_device (GschedEagerTransfer *transfer, GError **error);

/* These queue it, and return the ticket or 0. */
guint64 gsched_eager_transfer_copy (GschedEagerTransfer *transfer, GError **error);
guint64 gsched_eager_transfer_upload (GschedEagerTransfer *transfer, GBytes *bytes, GError **error);
guint64 gsched_eager_transfer_fill (GschedEagerTransfer *transfer, const guint8 pattern[8], GError **error);
/* @snapshot is as for gsched_extent_read(). */
guint64 gsched_eager_transfer_download (GschedEagerTransfer *transfer, GschedStorage **snapshot, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedEagerTransfer, gsched_eager_transfer_clear)
