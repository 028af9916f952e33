/* Keeps the failed ranges of a resource. Few resources ever have any, so each function first looks at a flag.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-resource.h"

static void
add_range (GschedFailedRanges *ranges, guint64 start, guint64 end, const GError *error)
{
  if (start < end)
    gsched_vector_push (ranges, (GschedFailedRange){ .start = start, .end = end, .error = g_error_copy (error) });
}

static void
erase_ranges (GschedFailedRanges *ranges, guint64 start, guint64 end)
{
  for (guint32 i = ranges->len; i-- > 0;)
    {
      GschedFailedRange range = ranges->data[i];

      if (range.end <= start || end <= range.start)
        continue;

      /* Take the range out, and put back what sticks out on either side. */
      ranges->data[i] = *gsched_vector_last (ranges);
      ranges->len--;
      add_range (ranges, range.start, start, range.error);
      add_range (ranges, end, range.end, range.error);
      g_error_free (range.error);
    }
}

static void
clear_ranges (GschedFailedRanges *ranges)
{
  GSCHED_EACH (range, ranges)
    g_error_free (range->error);
  gsched_vector_clear (ranges);
}

/* With a NULL @error the bytes become good. */
static void
set_range (GschedResource *resource, guint64 start, guint64 end, const GError *error)
{
  GSCHED_LOCKED (&resource->lock);

  erase_ranges (&resource->failed_ranges, start, end);
  if (error != NULL)
    add_range (&resource->failed_ranges, start, end, error);
  resource->has_failed_ranges = resource->failed_ranges.len > 0;
}

void
gsched_resource_clear (GschedResource *resource)
{
  g_clear_pointer (&resource->shared, gsched_shared_memory_free);
  g_clear_pointer (&resource->pending_writes, gsched_pending_writes_unref);
  clear_ranges (&resource->failed_ranges);
  if (resource->breakage != NULL)
    g_error_free (resource->breakage);
}

gboolean
gsched_use_check (const GschedResourceUse *use, GError **error)
{
  GschedResource *resource = use->resource;
  gboolean needs_good_bytes = (use->access & GSCHED_ACCESS_READ) && !(use->flags & GSCHED_USE_UNCHECKED);

  if (!gsched_propagate_copy (error, gsched_resource_get_defect (resource)))
    return FALSE;
  if (!resource->has_failed_ranges || !needs_good_bytes)
    return TRUE;

  GSCHED_LOCKED (&resource->lock);

  GSCHED_EACH (range, &resource->failed_ranges)
    if (gsched_ranges_overlap (range->start, range->end - range->start, use->offset, use->size))
      return gsched_propagate_copy (error, range->error);
  return TRUE;
}

static void
carry_ranges (const GschedResourceUse *target, const GschedResourceUse *source)
{
  GschedFailedRanges carried = { 0 };

  gsched_assert (target->size == source->size);

  /* Both may be one resource, so the ranges are copied out before any is set. */
  gsched_lock (&source->resource->lock);
  GSCHED_EACH (range, &source->resource->failed_ranges)
    add_range (&carried, MAX (range->start, source->offset), MIN (range->end, source->offset + source->size),
               range->error);
  gsched_unlock (&source->resource->lock);

  GSCHED_EACH (range, &carried)
    {
      guint64 start = range->start - source->offset + target->offset;

      set_range (target->resource, start, start + (range->end - range->start), range->error);
    }
  clear_ranges (&carried);
}

void
gsched_use_update_failed_ranges (const GschedResourceUse *use, const GschedResourceUse *source)
{
  if ((use->flags & GSCHED_USE_REPLACES) && use->resource->has_failed_ranges)
    set_range (use->resource, use->offset, use->offset + use->size, NULL);
  if ((use->flags & GSCHED_USE_CARRIES) && source->resource->has_failed_ranges)
    carry_ranges (use, source);
}

void
gsched_use_mark_failed (const GschedResourceUse *use, const GError *error)
{
  GError *breakage, *none = NULL;

  gsched_assert (error != NULL);

  if (!(use->flags & GSCHED_USE_ESTABLISHES))
    {
      set_range (use->resource, use->offset, use->offset + use->size, error);
      return;
    }

  breakage = g_error_copy (error);
  if (!atomic_compare_exchange_strong (&use->resource->breakage, &none, breakage))
    g_error_free (breakage);
}
