/* Gives a marker or a barrier its predecessors.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-markers.h"

void
gsched_markers_clear (GschedMarkers *markers)
{
  GSCHED_EACH (marker, &markers->unheard)
    gsched_job_unref (*marker);
  gsched_vector_clear (&markers->unheard);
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

void
gsched_markers_begin_wait (GschedMarkers *markers, GschedMarkerWait *wait)
{
  gsched_assert_locked (&wait->marker->system->order_lock);

  wait->link = (GList){ .data = wait };
  g_queue_push_tail_link (&markers->waits, &wait->link);
}

void
gsched_markers_end_wait (GschedMarkers *markers, GschedMarkerWait *wait, gboolean has_given_up)
{
  gsched_assert_locked (&wait->marker->system->order_lock);

  if (wait->link.data == NULL)
    return;
  g_queue_unlink (&markers->waits, &wait->link);
  wait->link.data = NULL;
  if (has_given_up)
    gsched_vector_push (&markers->unheard, gsched_job_ref (wait->marker));
}

/* Makes @job fail with the markers of which nobody will hear. */
static void
take_over_waits (GschedMarkers *markers, GschedJob *job)
{
  /* An asynchronous wait ends some time after it is cancelled. The newest must count at once, since @job follows on
   * from them. The others count when they end, so that a marker need not look at all. */
  for (GschedMarkerWait *wait; (wait = g_queue_peek_tail (&markers->waits)) != NULL;)
    {
      if (!g_cancellable_is_cancelled (wait->cancellable))
        break;
      gsched_markers_end_wait (markers, wait, TRUE);
    }

  GSCHED_EACH (marker, &markers->unheard)
    {
      gsched_job_depend_on (job, *marker, GSCHED_EDGE_DATA);
      gsched_job_unref (*marker);
    }
  markers->unheard.len = 0;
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
