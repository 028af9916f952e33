/* The marks of failed work on a replica: disjoint ranges, each with the error that reading it gives.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-replica.h"

static void
add_locked (GschedReplica *replica, guint64 start, guint64 end, const GError *error)
{
  if (start < end)
    gsched_vector_push (&replica->marks, (GschedMark){ start, end, g_error_copy (error) });
}

static void
erase_locked (GschedReplica *replica, guint64 start, guint64 end)
{
  for (guint32 i = replica->marks.len; i-- > 0;)
    {
      GschedMark mark = replica->marks.data[i];

      if (mark.end <= start || end <= mark.start)
        continue;
      replica->marks.data[i] = replica->marks.data[--replica->marks.len];
      add_locked (replica, mark.start, start, mark.error);
      add_locked (replica, end, mark.end, mark.error);
      g_error_free (mark.error);
    }
}

/* With a NULL @error it only clears. */
static void
set_range (GschedReplica *replica, guint64 start, guint64 end, const GError *error)
{
  GSCHED_LOCKED (&replica->lock);

  erase_locked (replica, start, end);
  if (error != NULL)
    add_locked (replica, start, end, error);
  replica->has_marks = replica->marks.len > 0;
}

void
gsched_replica_clear_marks (GschedReplica *replica)
{
  GSCHED_EACH (mark, &replica->marks)
    g_error_free (mark->error);
  gsched_vector_clear (&replica->marks);
}

static gboolean
check_marks (const GschedResourceUse *touch, GError **error)
{
  GSCHED_LOCKED (&touch->replica->lock);

  GSCHED_EACH (mark, &touch->replica->marks)
    if (gsched_ranges_overlap (mark->start, mark->end - mark->start, touch->offset, touch->size))
      return gsched_propagate_copy (error, mark->error);
  return TRUE;
}

gboolean
gsched_replica_check (const GschedResourceUse *touch, GError **error)
{
  GschedReplica *replica = touch->replica;

  return gsched_propagate_copy (error, replica->breakage) &&
         gsched_propagate_copy (error, replica->pool->unit->failure) &&
         (!replica->has_marks || !(touch->access & GSCHED_ACCESS_READ) || (touch->flags & GSCHED_USE_UNCHECKED) ||
          check_marks (touch, error));
}

static void
carry_marks (const GschedResourceUse *touch, const GschedResourceUse *source)
{
  GschedReplica carried = { 0 };

  gsched_lock (&source->replica->lock);
  GSCHED_EACH (mark, &source->replica->marks)
    add_locked (&carried, MAX (mark->start, source->offset), MIN (mark->end, source->offset + source->size),
                mark->error);
  gsched_unlock (&source->replica->lock);

  GSCHED_EACH (mark, &carried.marks)
    set_range (touch->replica, mark->start - source->offset + touch->offset, mark->end - source->offset + touch->offset,
               mark->error);
  gsched_replica_clear_marks (&carried);
}

void
gsched_replica_refresh (const GschedResourceUse *touch, const GschedResourceUse *source)
{
  if ((touch->flags & GSCHED_USE_REPLACES) && touch->replica->has_marks)
    set_range (touch->replica, touch->offset, touch->offset + touch->size, NULL);
  if ((touch->flags & GSCHED_USE_CARRIES) && source->replica->has_marks)
    carry_marks (touch, source);
}

void
gsched_replica_spoil (const GschedResourceUse *touch, const GError *error)
{
  GError *breakage, *none = NULL;

  if (!(touch->flags & GSCHED_USE_ESTABLISHES))
    {
      set_range (touch->replica, touch->offset, touch->offset + touch->size, error);
      return;
    }
  breakage = g_error_copy (error);
  if (!atomic_compare_exchange_strong (&touch->replica->breakage, &none, breakage))
    g_error_free (breakage);
}
