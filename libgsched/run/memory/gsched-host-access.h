/* The host's own ways to a storage: reading, writing, filling, copying and mapping. Each is one step in the order of
 * submissions, and returns a job that ends when it is done.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-storage.h"

/* Copies @from to @to, which are of one size. It waits for @gate, which may be NULL. */
GschedJob *
gsched_extent_copy (GschedExtent from, GschedExtent to, GschedJob *gate, GschedPriority priority, GError **error);
GschedJob *gsched_extent_fill (
    GschedExtent extent, const guint8 pattern[8], GschedJob *gate, GschedPriority priority, GError **error);
/* Gives an open unit a copy of the whole storage. */
GschedJob *gsched_extent_prefetch (GschedExtent extent, GschedDeviceState *unit, GError **error);
/* Ends when the pending writes have, and fails if reading the bytes would. */
GschedJob *gsched_extent_watch (GschedExtent extent, GError **error);

/* Makes a private copy that the host can reach. Once the job has succeeded, gsched_snapshot_get_bytes() gives it. */
GschedJob *gsched_extent_read (
    GschedExtent extent, GschedJob *gate, GschedPriority priority, GschedStorage **snapshot, GError **error);
GBytes *gsched_snapshot_get_bytes (GschedStorage *snapshot, GError **error);

/* As gsched_storage_acquire(), in the pool that the host reaches with the fewest copies. */
GschedReplica *
gsched_storage_acquire_for_host (GschedTransaction *batch, GschedStorage *storage, GschedAccess access, GError **error);

/* The host's hold on some bytes. Later work that conflicts with it waits. */
typedef struct
{
  GschedJob *entry; /* ends when the bytes are there */
  GschedJob *exit;
  GschedResourceUse touch;
} GschedHostLock;

gboolean gsched_host_lock_begin (GschedExtent extent, GschedAccess access, GschedHostLock *lease, GError **error);
/* After @lease->entry has succeeded. */
gboolean gsched_host_lock_enter (GschedHostLock *lease, GschedRegion *region, GError **error);
/* @entered is the region from gsched_host_lock_enter(), or NULL. */
void gsched_host_lock_end (GschedHostLock *lease, const GschedRegion *entered);
