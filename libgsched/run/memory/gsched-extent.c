/* Tells where the rows of extents lie, and gives jobs uses of them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-storage.h"

GschedBox
gsched_extent_get_box (GschedExtent extent, GschedBoxSide side)
{
  GschedBox box = { .row_bytes = extent.size };

  if (gsched_extent_is_strided (extent))
    {
      guint64 strides[GSCHED_BOX_N_SIDES] = { extent.row_bytes, extent.row_bytes };

      strides[side] = extent.row_stride;
      box.row_bytes = extent.row_bytes;
      gsched_box_add_axis (&box, extent.size / extent.row_bytes, strides[GSCHED_BOX_FROM], strides[GSCHED_BOX_TO]);
    }
  return box;
}

/* Whether any of @size bytes at @offset in its storage are the extent's. */
static gboolean
meets_range (GschedExtent extent, guint64 offset, guint64 size)
{
  guint64 within;

  if (!gsched_ranges_overlap (extent.offset, gsched_extent_get_span (extent).size, offset, size))
    return FALSE;
  if (!gsched_extent_is_strided (extent) || offset <= extent.offset)
    return TRUE;

  /* The range starts in a row, or reaches the next one. */
  within = (offset - extent.offset) % extent.row_stride;
  return within < extent.row_bytes || within + size > extent.row_stride;
}

gboolean
gsched_extents_overlap (GschedExtent a, GschedExtent b)
{
  if (a.storage != b.storage || !meets_range (b, a.offset, gsched_extent_get_span (a).size))
    return FALSE;
  if (!gsched_extent_is_strided (a))
    return TRUE;

  for (guint64 offset = a.offset; offset < gsched_extent_get_end (a); offset += a.row_stride)
    if (meets_range (b, offset, a.row_bytes))
      return TRUE;
  return FALSE;
}

void
gsched_box_job_use_extent (
    GschedBoxJob *job, GschedReplica *replica, GschedExtent extent, GschedAccess access, GschedUseFlags flags)
{
  gsched_assert (job->job.n_uses == 0);

  if (gsched_extent_is_strided (extent))
    {
      job->box = gsched_extent_get_box (extent, GSCHED_BOX_FROM);
      flags |= GSCHED_USE_STRIDED;
    }
  gsched_job_add_use (&job->job,
                      gsched_replica_use (replica, extent.offset, gsched_extent_get_span (extent).size, access, flags));
}

GschedJob *
gsched_add_failed_write (GschedTransaction *transaction,
                         GschedReplica *replica,
                         GschedExtent extent,
                         GschedUseFlags flags,
                         const GError *error)
{
  static const GschedJobClass failure_class = { 0 };
  GschedBoxJob *self = gsched_transaction_add_job (transaction, &failure_class, sizeof (GschedBoxJob), 1);

  gsched_job_set_error (&self->job, error);
  gsched_box_job_use_extent (self, replica, extent, GSCHED_ACCESS_WRITE, flags);
  gsched_replica_note_write (replica, extent);
  return &self->job;
}
