/* A blocking wait spins while it polls the GPUs, then naps and polls in turns, and then sleeps. It spins once more when
 * its work is due.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-wait.h"

#include <gio/gio.h>
#include <math.h>

#include "run/job/gsched-job-order.h"

/* Waking from a sleep in the driver, and then waking the caller, takes 20 to 50 µs more than seeing the end at once.
 * A wait of 4 ms or more spends under 5% of its time on this. */
#define SPIN_US 200

/* A core that has slept for milliseconds takes 100 µs and more to wake, and the thread that waits in the driver and the
 * caller would each pay that. So work that is due within NAPPING_US is awaited in short naps. */
#define NAP_US 30
#define NAPPING_US 10000

/* The second spin lasts from this long before the work is due until as long after. */
#define LEAD_US 200

typedef struct
{
  GschedJob *job;
  GschedDrain drain;
  gboolean may_serve; /* it has not entered the main queue, and runs callbacks if their thread turns out to be gone */
  double deadline_us;
  GCancellable *cancellable;
} Wait;

static gboolean
is_settled (GschedJob *job)
{
  return job->state == GSCHED_JOB_SETTLED;
}

/* Returns whether there is any GPU to poll. */
static gboolean
poll_gpus (GschedJobSystem *system)
{
  gboolean has_polled = FALSE;

  for (guint i = 0; i < system->n_gpus; i++)
    {
      GschedRunner *gpu = system->gpus[i];

      if (gpu->klass->poll == NULL)
        continue;
      gpu->klass->poll (gpu);
      has_polled = TRUE;
    }
  return has_polled;
}

static void
spin (GschedJob *job, GschedDrain drain, double deadline_us)
{
  while (!is_settled (job))
    {
      if (!poll_gpus (job->system) || gsched_now_us () >= deadline_us)
        return;
      if (drain == GSCHED_DRAIN_ALL && gsched_main_queue_has_tasks (job->system->main_queue))
        return;
      gsched_cpu_pause ();
    }
}

static double
find_due_us (GschedJobSystem *system)
{
  double due_us = 0;

  for (guint i = 0; i < system->n_gpus; i++)
    due_us = MAX (due_us, system->gpus[i]->due_us);
  return due_us;
}

static double
choose_wake_up (GschedJobSystem *system, double start_us, double deadline_us)
{
  double now_us = gsched_now_us ();
  double due_us = find_due_us (system);
  gboolean ends_soon = MAX (now_us, due_us) < start_us + NAPPING_US;

  if (ends_soon && poll_gpus (system))
    return MIN (deadline_us, now_us + NAP_US);
  return deadline_us;
}

static gboolean
sleep_until_settled (const Wait *wait, GError **error)
{
  GschedJob *job = wait->job;
  GschedDrain drain = wait->drain;
  double deadline_us = wait->deadline_us;
  GschedJobSystem *system = job->system;
  double start_us = gsched_now_us ();
  double spin_deadline_us = MIN (deadline_us, start_us + SPIN_US);
  gboolean may_spin_again = TRUE;

  for (;;)
    {
      guint epoch = gsched_main_queue_get_epoch (system->main_queue);
      gboolean has_served = FALSE;
      gboolean was_settled;
      double due_us;

      /* The queue is drained after the job is seen to be settled, so its signals are emitted before the wait ends. */
      spin (job, drain, spin_deadline_us);
      was_settled = is_settled (job);
      gsched_main_queue_drain (system->main_queue, drain);
      if (was_settled)
        return TRUE;

      /* The main context is held only for the calls, so that a main loop can still start on another thread. */
      if (wait->may_serve && gsched_main_queue_has_calls (system->main_queue))
        has_served = gsched_main_queue_serve (system->main_queue);

      if (g_cancellable_set_error_if_cancelled (wait->cancellable, error))
        return FALSE;
      if (gsched_now_us () >= deadline_us && !is_settled (job))
        {
          g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, _ ("The work did not end in time"));
          return FALSE;
        }

      if (has_served)
        continue;

      /* A spin that a task of the main queue cut short goes on. */
      if (drain == GSCHED_DRAIN_ALL && gsched_now_us () < spin_deadline_us && poll_gpus (system))
        continue;

      due_us = find_due_us (system);
      if (may_spin_again && fabs (due_us - gsched_now_us ()) < LEAD_US)
        {
          spin_deadline_us = MIN (deadline_us, due_us + LEAD_US);
          may_spin_again = FALSE;
          continue;
        }

      /* The flag is set before the last look, so that either this thread sees the end or the ending thread wakes it. */
      job->is_awaited = TRUE;
      if (!is_settled (job))
        gsched_main_queue_sleep (system->main_queue, epoch, drain, choose_wake_up (system, start_us, deadline_us));
    }
}

static gboolean
holds_up (GschedJob *callback, const GschedJob *job)
{
  GschedJob *held_job = callback->group != NULL ? callback->group->held_job : NULL;

  /* No edge leads from a part to its whole. */
  for (GschedJob *running = callback; running != NULL; running = running->whole)
    if (gsched_job_leads_to (running, job))
      return TRUE;
  return held_job != NULL && gsched_job_leads_to (held_job, job);
}

/* On the context's thread. */
static gboolean
check_running_callbacks (GschedJob *job, GError **error)
{
  GSCHED_EACH (callback, &job->system->running_callbacks)
    if (holds_up (*callback, job))
      return gsched_fail (error, DEADLOCK, "A callback waits for work that waits for the callback");
  return TRUE;
}

gboolean
gsched_job_check_no_deadlock (GschedJob *job, GError **error)
{
  gboolean can_end;

  if (!gsched_main_queue_enter (job->system->main_queue))
    return TRUE;

  can_end = check_running_callbacks (job, error);
  gsched_main_queue_leave (job->system->main_queue);
  return can_end;
}

static void
interrupt (GCancellable *cancellable, gpointer queue)
{
  gsched_main_queue_wake (queue);
}

static gboolean
wait_interruptibly (const Wait *wait, GError **error)
{
  gulong handler = 0;
  gboolean has_settled;

  if (wait->drain == GSCHED_DRAIN_ALL && !check_running_callbacks (wait->job, error))
    return FALSE;

  if (wait->cancellable != NULL)
    handler = g_cancellable_connect (wait->cancellable, G_CALLBACK (interrupt), wait->job->system->main_queue, NULL);
  has_settled = sleep_until_settled (wait, error);
  g_cancellable_disconnect (wait->cancellable, handler);
  return has_settled;
}

gboolean
gsched_job_wait (GschedJob *job, gint64 timeout_us, gboolean quietly, GCancellable *cancellable, GError **error)
{
  GschedMainQueue *queue = job->system->main_queue;
  Wait wait = {
    .job = job,
    .drain = GSCHED_DRAIN_NOTHING,
    .deadline_us = timeout_us >= 0 ? gsched_now_us () + (double) timeout_us : INFINITY,
    .cancellable = cancellable,
  };
  gboolean has_settled;

  if (!gsched_job_system_check_process (job->system, error))
    return FALSE;
  if (gsched_thread_is_ours () && !is_settled (job))
    return gsched_fail (error, DEADLOCK, "A kernel cannot wait: it holds a worker that the work may need");

  if (!quietly && gsched_main_queue_enter (queue))
    wait.drain = GSCHED_DRAIN_ALL;
  else
    wait.may_serve = !quietly && !gsched_thread_is_ours ();
  has_settled = wait_interruptibly (&wait, error);
  if (wait.drain == GSCHED_DRAIN_ALL)
    gsched_main_queue_leave (queue);

  if (!has_settled)
    return FALSE;
  return gsched_propagate_copy (error, job->error);
}
