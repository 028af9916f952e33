/* Enters each operation in a tracker's ticket table, markers and back-pressure, and takes it out when it ends.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-tracker.h"

#include "device/cpu/gsched-cpu.h"

/* Reading the clock takes a tenth of an operation's time, so one in this many is timed. */
#define TIME_EVERY 7
/* A job raises its predecessors to its own priority. One that only reports on them must raise none. */
#define OBSERVER_PRIORITY GSCHED_PRIORITY_LOW

static guint64
count_submissions (const GschedEngine *engine)
{
  guint64 count = 0;

  for (guint index = 0; index < engine->devices->count; index++)
    {
      const GschedBackend *backend = gsched_engine_get_device (engine, index)->backend;

      if (backend != NULL)
        count += backend->n_submissions;
    }
  return count;
}

GschedTracker *
gsched_tracker_new (GschedEngine *engine, guint n_streams, guint64 max_unfinished, GschedNotice *idle_notice)
{
  GschedTracker *tracker = gsched_refcounted_new (GschedTracker);
  GschedDeviceState *cpu = gsched_engine_get_device (engine, GSCHED_HOST);
  GSCHED_LOCKED (&engine->system->order_lock);

  tracker->engine = gsched_engine_ref (engine);
  tracker->idle_notice = idle_notice;
  tracker->earlier_submissions = count_submissions (engine);
  tracker->pressure.max_unfinished = max_unfinished;
  gsched_ticket_table_init (&tracker->tickets);
  gsched_stream_set_init (&tracker->streams, n_streams, gsched_cpu_get_n_workers (cpu->backend));
  return tracker;
}

static void
tracker_clear (gpointer data)
{
  GschedTracker *tracker = data;

  gsched_assert (tracker->pressure.n_unfinished == 0);

  gsched_stream_set_clear (&tracker->streams);
  gsched_ticket_table_clear (&tracker->tickets);
  gsched_markers_clear (&tracker->markers);
  gsched_notice_unref (tracker->idle_notice);
  gsched_engine_unref (tracker->engine);
}

void
gsched_tracker_unref (GschedTracker *tracker)
{
  gsched_refcounted_unref (tracker, tracker_clear);
}

guint64
gsched_tracker_count_submissions (const GschedTracker *tracker)
{
  return count_submissions (tracker->engine) - tracker->earlier_submissions;
}

guint64
gsched_tracker_give_ticket_locked (GschedTracker *tracker, GschedTicketJob *ticket_job, double start_us)
{
  guint64 ticket;
  guint64 n_unfinished;

  gsched_assert_locked (&tracker->engine->system->order_lock);
  gsched_assert (ticket_job->tracker == NULL);

  ticket_job->tracker = tracker;
  ticket = gsched_ticket_table_add (&tracker->tickets, ticket_job);
  n_unfinished = gsched_back_pressure_add (&tracker->pressure, ticket_job->held_bytes);
  if (n_unfinished == 1)
    gsched_refcounted_ref (tracker);

  if ((ticket - tracker->tickets.first) % TIME_EVERY == 0)
    {
      tracker->scheduling_us += gsched_now_us () - start_us;
      tracker->n_timed++;
    }
  return ticket;
}

void
gsched_ticket_job_ended (GschedJob *job, const GError *error)
{
  const GschedTicketJob *ticket_job = (const GschedTicketJob *) job;
  /* Once this operation is not counted, another thread may end the last one and free the tracker. */
  GschedTracker *tracker = gsched_refcounted_ref (ticket_job->tracker);
  guint64 n_unfinished;

  gsched_job_forget_stream (job);
  n_unfinished = gsched_back_pressure_remove (&tracker->pressure, ticket_job->held_bytes);
  if (n_unfinished == 0)
    {
      gsched_notice_post (tracker->idle_notice);
      gsched_tracker_unref (tracker);
    }
  gsched_back_pressure_wake (&tracker->pressure);
  gsched_tracker_unref (tracker);
}

GschedTicketJob *
gsched_ticket_job_add_join (GschedTransaction *transaction)
{
  static const GschedJobClass join_class = { .ended = gsched_ticket_job_ended, .only_joins = TRUE };

  return gsched_transaction_add_job (transaction, &join_class, sizeof (GschedTicketJob), 0);
}

void
gsched_tracker_add_dependencies_locked (GschedTracker *tracker, GschedJob *job, const GschedWorkSettings *settings)
{
  gsched_assert_locked (&tracker->engine->system->order_lock);

  gsched_markers_depend_on_barrier (&tracker->markers, job);
  for (guint32 i = 0; i < settings->n_after; i++)
    gsched_ticket_table_depend_on (&tracker->tickets, job, settings->after[i]);
}

GschedJob *
gsched_tracker_new_gate (GschedTracker *tracker, const GschedWorkSettings *settings, GError **error)
{
  GschedTransaction transaction;
  GschedJob *gate = NULL;

  gsched_transaction_begin (&transaction, tracker->engine->system, settings->priority);
  if (gsched_ticket_table_check (&tracker->tickets, settings->after, settings->n_after, error))
    {
      gate = gsched_job_ref (gsched_transaction_add_join (&transaction));
      gsched_tracker_add_dependencies_locked (tracker, gate, settings);
    }
  gsched_transaction_end (&transaction);
  return gate;
}

GschedJob *
gsched_tracker_join (
    GschedTracker *tracker, const guint64 *tickets, guint32 count, GschedPriority priority, GError **error)
{
  GschedTransaction transaction;
  GschedJob *join = NULL;

  gsched_transaction_begin (&transaction, tracker->engine->system, priority);
  if (gsched_ticket_table_check (&tracker->tickets, tickets, count, error))
    {
      join = gsched_job_ref (gsched_transaction_add_join (&transaction));
      for (guint32 i = 0; i < count; i++)
        gsched_ticket_table_depend_on (&tracker->tickets, join, tickets[i]);
    }
  gsched_transaction_end (&transaction);
  return join;
}

void
gsched_tracker_begin_wait_all (GschedTracker *tracker, GschedMarkerWait *wait, GCancellable *cancellable)
{
  GschedTransaction transaction;

  gsched_transaction_begin (&transaction, tracker->engine->system, OBSERVER_PRIORITY);
  wait->marker = gsched_job_ref (gsched_transaction_add_join (&transaction));
  wait->cancellable = cancellable;
  gsched_markers_add_marker (&tracker->markers, &tracker->tickets, wait->marker, tracker->tickets.next);
  gsched_markers_begin_wait (&tracker->markers, wait);
  gsched_transaction_end (&transaction);
}

void
gsched_tracker_end_wait_all (GschedTracker *tracker, GschedMarkerWait *wait, gboolean has_given_up)
{
  GSCHED_LOCKED (&tracker->engine->system->order_lock);

  gsched_markers_end_wait (&tracker->markers, wait, has_given_up);
}

guint64
gsched_tracker_add_job (
    GschedTracker *tracker, GschedJob *job, gboolean is_transfer, guint64 held_bytes, double start_us)
{
  GschedTransaction transaction;
  GschedTicketJob *ticket_job;
  guint64 ticket;

  gsched_transaction_begin (&transaction, tracker->engine->system, OBSERVER_PRIORITY);
  ticket_job = gsched_ticket_job_add_join (&transaction);
  ticket_job->held_bytes = held_bytes;
  ticket_job->is_transfer = is_transfer;
  gsched_job_depend_on (&ticket_job->job, job, GSCHED_EDGE_DATA);
  ticket = gsched_tracker_give_ticket_locked (tracker, ticket_job, start_us);
  gsched_transaction_end (&transaction);
  return ticket;
}

static guint64
add_marker_or_barrier (GschedTracker *tracker, gboolean is_barrier, double start_us)
{
  GschedTransaction transaction;
  GschedTicketJob *join;
  guint64 first_after;
  guint64 ticket;

  gsched_transaction_begin (&transaction, tracker->engine->system, OBSERVER_PRIORITY);
  join = gsched_ticket_job_add_join (&transaction);

  /* The next ticket is its own. */
  first_after = tracker->tickets.next + 1;
  if (is_barrier)
    gsched_markers_add_barrier (&tracker->markers, &tracker->tickets, &join->job, first_after);
  else
    gsched_markers_add_marker (&tracker->markers, &tracker->tickets, &join->job, first_after);
  ticket = gsched_tracker_give_ticket_locked (tracker, join, start_us);
  gsched_transaction_end (&transaction);
  return ticket;
}

guint64
gsched_tracker_add_marker (GschedTracker *tracker, double start_us)
{
  return add_marker_or_barrier (tracker, FALSE, start_us);
}

guint64
gsched_tracker_add_barrier (GschedTracker *tracker, double start_us)
{
  return add_marker_or_barrier (tracker, TRUE, start_us);
}
