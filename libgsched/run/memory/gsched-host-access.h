/* What a user does to a buffer without a kernel: reading, writing, filling, copying and prefetching.
 *
 * Each is one transaction, and returns a reference to a job that ends when it is done. It starts after @gate, which may
 * be NULL. Any extent may be strided.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-storage.h"

/* Copies @from to @to, which are of one size and may overlap. */
GschedJob *
gsched_extent_copy (GschedExtent from, GschedExtent to, GschedJob *gate, GschedPriority priority, GError **error);
/* The same from a range to another storage, for the results of work that is accepted. No budget refuses it. It is part
 * of @group, which may be NULL. @join, which is still held, waits for it and fails with it. If the driver has no memory
 * for it, the bytes of @to fail. */
void gsched_extent_copy_back (
    GschedExtent from, GschedExtent to, GschedPriority priority, GschedJobGroup *group, GschedJob *join);
/* Copies a box, whose offsets and strides count the bytes of @from and @to without any gaps, as if all of it were read
 * first. Only its rows move between pools. A target that is a whole storage goes to where work last used it, and any
 * other stays where it is. */
GschedJob *gsched_extent_copy_box (
    GschedExtent from, GschedExtent to, const GschedBox *box, GschedJob *gate, GschedPriority priority, GError **error);
GschedJob *gsched_extent_fill (
    GschedExtent extent, const guint8 pattern[8], GschedJob *gate, GschedPriority priority, GError **error);

/* Gives an open device a copy of the whole storage. */
GschedJob *gsched_extent_prefetch (GschedExtent extent, GschedDeviceState *device, GError **error);
/* Ends when the pending writes have, and fails if reading the bytes would. */
GschedJob *gsched_extent_watch (GschedExtent extent, GError **error);

/* Makes the bytes readable again, if all the work that failed on them never started. */
GschedJob *gsched_extent_recover (GschedExtent extent, GError **error);

/* Makes a private copy that the host can reach. Once the job has succeeded, gsched_snapshot_get_bytes() gives it. */
GschedJob *gsched_extent_read (
    GschedExtent extent, GschedJob *gate, GschedPriority priority, GschedStorage **snapshot, GError **error);
GBytes *gsched_snapshot_get_bytes (GschedStorage *snapshot, GError **error);

/* The memory of a mapped region that the unfinished @job uses, as bytes that keep its replica from being freed. */
GBytes *gsched_region_pin (const GschedRegion *region, const GschedJob *job);
