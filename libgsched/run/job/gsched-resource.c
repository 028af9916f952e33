/* Checks uses against a resource's failed ranges, and updates those. Few resources ever have any, so each function
 * first looks at a flag.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-resource.h"

void
gsched_resource_clear (GschedResource *resource)
{
  g_clear_pointer (&resource->shared, gsched_shared_memory_free);
  g_clear_pointer (&resource->pending_writes, gsched_pending_writes_unref);
  gsched_failed_ranges_clear (&resource->failed_ranges);
  if (resource->breakage != NULL)
    g_error_free (resource->breakage);
}

static void
add_range (GschedResource *resource, const GschedFailedRange *range)
{
  GSCHED_LOCKED (&resource->lock);

  gsched_failed_ranges_add (&resource->failed_ranges, range);
  resource->has_failed_ranges = !gsched_failed_ranges_is_empty (&resource->failed_ranges);
}

static void
erase_ranges (const GschedResourceUse *use)
{
  GschedResource *resource = use->resource;
  GSCHED_LOCKED (&resource->lock);

  gsched_failed_ranges_erase (&resource->failed_ranges, use->offset, use->offset + use->size);
  resource->has_failed_ranges = !gsched_failed_ranges_is_empty (&resource->failed_ranges);
}

/* The use's first failed range after @previous, which may be NULL. */
static const GschedFailedRange *
next_range_locked (const GschedResourceUse *use, const GschedFailedRange *previous)
{
  guint64 start = previous != NULL ? previous->end : use->offset;

  gsched_assert_locked (&use->resource->lock);

  return gsched_failed_ranges_find (&use->resource->failed_ranges, start, use->offset + use->size);
}

static const GschedFailedRange *
find_damage_locked (const GschedResourceUse *use)
{
  const GschedFailedRange *range = next_range_locked (use, NULL);

  while (range != NULL && range->is_intact)
    range = next_range_locked (use, range);
  return range;
}

gboolean
gsched_use_check (const GschedResourceUse *use, GError **error)
{
  GschedResource *resource = use->resource;
  gboolean needs_good_bytes = (use->access & GSCHED_ACCESS_READ) && !(use->flags & GSCHED_USE_UNCHECKED);
  const GschedFailedRange *range = NULL;

  if (!gsched_propagate_copy (error, gsched_resource_get_defect (resource)))
    return FALSE;
  if (!resource->has_failed_ranges)
    return TRUE;

  GSCHED_LOCKED (&resource->lock);

  if (needs_good_bytes)
    range = next_range_locked (use, NULL);
  else if (use->flags & GSCHED_USE_RECOVERS)
    range = find_damage_locked (use);
  return range == NULL || gsched_propagate_copy (error, range->error);
}

gboolean
gsched_use_has_only_intact_failures (const GschedResourceUse *use)
{
  GSCHED_LOCKED (&use->resource->lock);

  return next_range_locked (use, NULL) != NULL && find_damage_locked (use) == NULL;
}

static void
carry_ranges (const GschedResourceUse *target, const GschedResourceUse *source)
{
  GSCHED_VECTOR (GschedFailedRange) carried = { 0 };

  gsched_assert (target->size == source->size);

  /* Both may be one resource, so the ranges are copied out before any is added. */
  gsched_lock (&source->resource->lock);
  for (const GschedFailedRange *range = NULL; (range = next_range_locked (source, range)) != NULL;)
    gsched_vector_push (&carried, (GschedFailedRange){
                                      .start = MAX (range->start, source->offset) - source->offset + target->offset,
                                      .end = MIN (range->end - source->offset, source->size) + target->offset,
                                      .error = g_error_copy (range->error),
                                      .is_intact = range->is_intact,
                                  });
  gsched_unlock (&source->resource->lock);

  GSCHED_EACH (range, &carried)
    {
      add_range (target->resource, range);
      g_error_free (range->error);
    }
  gsched_vector_clear (&carried);
}

void
gsched_use_begin (const GschedResourceUse *use, const GschedResourceUse *source)
{
  GschedResource *resource = use->resource;

  /* Looking first spares the cache line, which the submitting thread also uses. */
  if ((use->flags & GSCHED_USE_ANNOUNCED) && !resource->was_updated)
    resource->was_updated = TRUE;

  if ((use->flags & (GSCHED_USE_REPLACES | GSCHED_USE_RECOVERS)) && resource->has_failed_ranges)
    erase_ranges (use);
  if ((use->flags & GSCHED_USE_CARRIES) && source->resource->has_failed_ranges)
    carry_ranges (use, source);
}

void
gsched_use_mark_failed (const GschedResourceUse *use, const GError *error, gboolean is_intact)
{
  GschedFailedRange range = {
    .start = use->offset,
    .end = use->offset + use->size,
    .error = (GError *) error,
    .is_intact = is_intact,
  };
  GError *breakage, *none = NULL;

  gsched_assert (error != NULL);

  if (!(use->flags & GSCHED_USE_ESTABLISHES))
    {
      add_range (use->resource, &range);
      return;
    }

  breakage = g_error_copy (error);
  if (!atomic_compare_exchange_strong (&use->resource->breakage, &none, breakage))
    g_error_free (breakage);
}
