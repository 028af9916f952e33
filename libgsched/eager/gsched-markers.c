/* Gives a marker or a barrier its predecessors.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-markers.h"

void
gsched_markers_clear (GschedMarkers *markers)
{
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
gsched_markers_add_marker (GschedMarkers *markers,
                           const GschedTicketTable *tickets,
                           GschedJob *job,
                           guint64 first_after)
{
  gboolean is_failure_unreported = atomic_exchange (&markers->is_failure_unreported, FALSE);

  gsched_job_set_error (job, gsched_ticket_table_find_failure (tickets, markers->first_after_marker));

  /* Nobody has heard how the previous marker ended, so this one fails in its place. */
  if (is_failure_unreported && markers->last_marker != NULL)
    gsched_job_depend_on (job, markers->last_marker, GSCHED_EDGE_DATA);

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
