/* Blocking waits: a short spin that polls the GPUs, then naps, then sleep.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "run/job/gsched-job.h"

/* Waking from a sleep in the driver, and then waking the caller, takes 20 to 50 µs more than seeing the end at once.
 * A wait of 4 ms or more spends under 5% of its time on this. */
#define SPIN_US 200
/* After that it naps and polls in turns. A core that has slept for milliseconds takes 100 µs and more to wake, and the
 * thread that waits in the driver and the caller would each pay that. */
#define NAP_US 30
#define NAPPING_US 10000
/* It also spins once from this long before the work is due until as long after. Work that is due after the naps gets
 * none. */
#define LEAD_US 200

static gboolean
is_settled (GschedJob *job)
{
  return atomic_load (&job->state) == GSCHED_JOB_SETTLED;
}

/* A software GPU needs the core that the spinning would take. */
static gboolean
poll_gpus (GschedEngine *engine)
{
  gboolean polled = FALSE;

  for (guint index = 1; index < engine->n_units; index++)
    {
      GschedBackend *backend = engine->units[index]->backend;

      if (backend == NULL || engine->units[index]->adapter->type == GSCHED_ADAPTER_SOFTWARE)
        continue;
      backend->klass->poll (backend);
      polled = TRUE;
    }
  return polled;
}

static void
spin (GschedJob *job, GschedDrain drain, double deadline_us)
{
  GschedMainQueue *queue = job->engine->main_queue;

  while (!is_settled (job) && poll_gpus (job->engine) && gsched_now_us () < deadline_us &&
         !(drain == GSCHED_DRAIN_ALL && gsched_main_queue_has_tasks (queue)))
    gsched_relax ();
}

static double
find_due_us (GschedEngine *engine)
{
  double due_us = 0;

  for (guint index = 1; index < engine->n_units; index++)
    due_us = MAX (due_us, engine->units[index]->due_us);
  return due_us;
}

static double
choose_wake_up (GschedEngine *engine, double start_us, double deadline_us)
{
  double now_us = gsched_now_us ();

  return MAX (now_us, find_due_us (engine)) < start_us + NAPPING_US && poll_gpus (engine)
             ? MIN (deadline_us, now_us + NAP_US)
             : deadline_us;
}

static void
interrupt (GCancellable *cancellable, gpointer queue)
{
  gsched_main_queue_wake (queue);
}

static gboolean
sleep_until_settled (GschedJob *job, GschedDrain drain, double deadline_us, GCancellable *cancellable, GError **error)
{
  GschedMainQueue *queue = job->engine->main_queue;
  double start_us = gsched_now_us (), spin_deadline_us = MIN (deadline_us, start_us + SPIN_US);
  gboolean may_spin_again = TRUE;

  for (;;)
    {
      guint ticket = gsched_main_queue_get_ticket (queue);
      gboolean was_settled;

      spin (job, drain, spin_deadline_us);
      was_settled = is_settled (job);
      gsched_main_queue_drain (queue, drain);
      if (was_settled)
        return TRUE;
      if (g_cancellable_set_error_if_cancelled (cancellable, error))
        return FALSE;
      if (gsched_now_us () >= deadline_us && !is_settled (job))
        {
          g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "The work did not end in time");
          return FALSE;
        }
      if (drain == GSCHED_DRAIN_ALL && gsched_now_us () < spin_deadline_us && poll_gpus (job->engine))
        continue;

      if (may_spin_again && fabs (find_due_us (job->engine) - gsched_now_us ()) < LEAD_US)
        {
          spin_deadline_us = MIN (deadline_us, find_due_us (job->engine) + LEAD_US);
          may_spin_again = FALSE;
          continue;
        }
      atomic_store (&job->is_awaited, TRUE);
      if (!is_settled (job))
        gsched_main_queue_sleep (queue, ticket, drain, choose_wake_up (job->engine, start_us, deadline_us));
    }
}

static gboolean
check_not_own_work (GschedJob *job, GError **error)
{
  GSCHED_EACH (caller, &job->engine->callers)
    if (gsched_job_leads_to (*caller, job))
      return gsched_fail (error, DEADLOCK, "A callback waits for work that waits for the callback");
  return TRUE;
}

gboolean
gsched_job_check_not_own_work (GschedJob *job, GError **error)
{
  gboolean at_home = gsched_main_queue_enter (job->engine->main_queue),
           is_free = !at_home || check_not_own_work (job, error);

  if (at_home)
    gsched_main_queue_leave (job->engine->main_queue);
  return is_free;
}

gboolean
gsched_job_wait (GschedJob *job, gint64 timeout_us, gboolean quietly, GCancellable *cancellable, GError **error)
{
  GschedMainQueue *queue = job->engine->main_queue;
  double deadline_us = timeout_us >= 0 ? gsched_now_us () + (double) timeout_us : INFINITY;
  gboolean at_home, settled;
  gulong handler;

  if (!gsched_engine_check_process (job->engine, error))
    return FALSE;
  if (gsched_thread_is_helper () && !is_settled (job))
    return gsched_fail (error, DEADLOCK, "A kernel cannot wait: it holds a worker that the work may need");

  at_home = !quietly && gsched_main_queue_enter (queue);
  handler = cancellable != NULL ? g_cancellable_connect (cancellable, G_CALLBACK (interrupt), queue, NULL) : 0;
  settled =
      (!at_home || check_not_own_work (job, error)) &&
      sleep_until_settled (job, at_home ? GSCHED_DRAIN_ALL : GSCHED_DRAIN_NOTHING, deadline_us, cancellable, error);
  g_cancellable_disconnect (cancellable, handler);
  if (at_home)
    gsched_main_queue_leave (queue);
  return settled && gsched_propagate_copy (error, job->error);
}
