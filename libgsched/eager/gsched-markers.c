/* Gives a marker or a barrier its predecessors.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-markers.h"

void
gsched_markers_clear (GschedMarkers *markers)
{
  GSCHED_EACH (wait, &markers->waits)
    gsched_job_unref (wait->marker);
  gsched_vector_clear (&markers->waits);
  g_clear_pointer (&markers->last_marker, gsched_job_unref);
  g_clear_pointer (&markers->last_barrier, gsched_job_unref);
}

/* Makes @job wait for *@last, and take its place. */
static void
append (GschedJob **last, GschedJob *job)
{
  gsched_assert_locked (&job->system->order_lock);

  if (*last != NULL)
    gsched_job_depend_on (job, *last, GSCHED_EDGE_ORDER);
  g_clear_pointer (last, gsched_job_unref);
  *last = gsched_job_ref (job);
}

/* The last wait takes its place. */
static void
remove_wait (GschedMarkers *markers, GschedMarkerWait *wait)
{
  gsched_job_unref (wait->marker);
  *wait = *gsched_vector_last (&markers->waits);
  markers->waits.len--;
}

void
gsched_markers_begin_wait (GschedMarkers *markers, GschedJob *marker, GCancellable *cancellable)
{
  gsched_assert_locked (&marker->system->order_lock);

  gsched_vector_push (&markers->waits,
                      (GschedMarkerWait){ .marker = gsched_job_ref (marker), .cancellable = cancellable });
}

void
gsched_markers_end_wait (GschedMarkers *markers, GschedJob *marker, gboolean has_given_up)
{
  gsched_assert_locked (&marker->system->order_lock);

  GSCHED_EACH (wait, &markers->waits)
    {
      if (wait->marker != marker)
        continue;
      if (has_given_up)
        *wait = (GschedMarkerWait){ .marker = marker, .has_given_up = TRUE };
      else
        remove_wait (markers, wait);
      return;
    }
}

/* Makes @job fail with the markers of which nobody will hear. An asynchronous wait is among them as soon as it
 * is cancelled, though it ends later. */
static void
take_over_waits (GschedMarkers *markers, GschedJob *job)
{
  for (guint32 i = markers->waits.len; i-- > 0;)
    {
      GschedMarkerWait *wait = &markers->waits.data[i];

      if (!wait->has_given_up && !g_cancellable_is_cancelled (wait->cancellable))
        continue;
      gsched_job_depend_on (job, wait->marker, GSCHED_EDGE_DATA);
      remove_wait (markers, wait);
    }
}

void
gsched_markers_add_marker (GschedMarkers *markers,
                           const GschedTicketTable *tickets,
                           GschedJob *job,
                           guint64 first_after)
{
  gsched_job_set_error (job, gsched_ticket_table_find_failure (tickets, markers->first_after_marker));
  take_over_waits (markers, job);
  gsched_ticket_table_depend_on_rows (tickets, job, markers->first_after_marker, GSCHED_EDGE_DATA);
  append (&markers->last_marker, job);
  markers->first_after_marker = first_after;
}

void
gsched_markers_add_barrier (GschedMarkers *markers,
                            const GschedTicketTable *tickets,
                            GschedJob *job,
                            guint64 first_after)
{
  gsched_ticket_table_depend_on_rows (tickets, job, markers->first_after_barrier, GSCHED_EDGE_ORDER);
  append (&markers->last_barrier, job);
  markers->first_after_barrier = first_after;
}
