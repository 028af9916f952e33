/* Makes, cancels and frees the state of one run.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-execution.h"

#include <float.h>
#include <gio/gio.h>

/* Waking the context's thread takes a worker as long as a hundred small kernels. */
#define PROGRESS_INTERVAL_US 2000

GschedExecution *
gsched_execution_new (GschedReplayer *replayer, const GschedRunRequest *request)
{
  const GschedExecutable *executable = replayer->executable;
  GschedExecution *execution = gsched_refcounted_new (GschedExecution);

  execution->replayer = gsched_replayer_ref (replayer);
  execution->bindings = (GschedRunBindings){
    .executable = executable,
    .addresses = gsched_new0 (GschedBaseAddress, executable->bases.len + 1),
    .data = g_bytes_get_data (request->data, NULL),
    .data_serial = request->data_serial,
  };
  execution->data = g_bytes_ref (request->data);
  execution->notice = gsched_notice_ref (request->notice);
  execution->n_steps = executable->schedule->steps.len;
  execution->trace = (GschedTraceRequest){ .save = request->trace.save, .path = g_strdup (request->trace.path) };
  if (request->addresses != NULL)
    memcpy (execution->bindings.addresses, request->addresses, executable->bases.len * sizeof (GschedBaseAddress));
  if (request->is_profiled)
    {
      execution->timings = g_new0 (GschedTiming, executable->schedule->steps.len + 1);
      execution->n_rounds = g_new0 (guint64, executable->schedule->steps.len + 1);
    }
  if (g_cancellable_is_cancelled (request->cancellable))
    execution->group.state = GSCHED_GROUP_WITHDRAWN;
  return execution;
}

GschedExecution *
gsched_execution_ref (GschedExecution *execution)
{
  return gsched_refcounted_ref (execution);
}

static void
execution_clear (gpointer data)
{
  GschedExecution *execution = data;

  /* A child of fork() must not call the parent's drivers. */
  if (!gsched_engine_check_process (execution->bindings.executable->engine, NULL))
    return;

  g_clear_pointer (&execution->batching, gsched_batching_unref);
  g_clear_pointer (&execution->gate, gsched_job_unref);
  g_clear_pointer (&execution->bounce_gate, gsched_job_unref);
  g_clear_pointer (&execution->result, gsched_job_unref);
  gsched_notice_unref (execution->notice);
  g_bytes_unref (execution->data);
  g_free (execution->bindings.addresses);
  g_free (execution->timings);
  g_free (execution->n_rounds);
  g_free (execution->trace.path);
  gsched_replayer_unref (execution->replayer);
}

void
gsched_execution_unref (GschedExecution *execution)
{
  gsched_refcounted_unref (execution, execution_clear);
}

gboolean
gsched_execution_cancel (GschedExecution *execution, gboolean only_if_fresh)
{
  g_autoptr (GError) error = gsched_cancelled_error_new ();
  int state = GSCHED_GROUP_FRESH;
  gboolean is_withdrawn;

  if (!gsched_engine_check_process (execution->bindings.executable->engine, NULL))
    return FALSE;
  if (gsched_job_has_ended (execution->result))
    return execution->group.state == GSCHED_GROUP_WITHDRAWN;

  /* This races with the first batch to begin. If that has won, the others fail as their turns come. */
  is_withdrawn = atomic_compare_exchange_strong (&execution->group.state, &state, GSCHED_GROUP_WITHDRAWN);
  if (!is_withdrawn && state == GSCHED_GROUP_STARTED)
    {
      if (!only_if_fresh)
        execution->group.is_cancelled = TRUE;
      return FALSE;
    }

  /* No batch will run, so nobody need wait for the caller's events or for earlier work. */
  if (execution->gate != NULL)
    gsched_job_abandon (execution->gate, error);
  if (execution->bounce_gate != NULL)
    gsched_job_abandon (execution->bounce_gate, error);
  gsched_job_abandon (execution->result, error);
  return TRUE;
}

static void
on_cancelled (GCancellable *cancellable, gpointer execution)
{
  gsched_execution_cancel (execution, FALSE);
}

void
gsched_execution_watch_cancellable (GschedExecution *execution, GCancellable *cancellable)
{
  gsched_assert (execution->cancellable == NULL && execution->result != NULL);

  execution->cancellable = g_object_ref (cancellable);
  execution->cancel_handler =
      g_cancellable_connect (cancellable, G_CALLBACK (on_cancelled), gsched_execution_ref (execution),
                             (GDestroyNotify) gsched_execution_unref);
}

void
gsched_execution_unwatch_cancellable (GschedExecution *execution)
{
  GschedMainQueue *main_queue = execution->bindings.executable->engine->system->main_queue;

  /* g_cancellable_disconnect() would wait for a handler that may be what is ending this run. */
  if (execution->cancel_handler != 0)
    g_signal_handler_disconnect (execution->cancellable, execution->cancel_handler);
  gsched_main_queue_defer (main_queue, g_object_unref, execution->cancellable);
}

gboolean
gsched_execution_count_steps (GschedExecution *execution, double n_steps)
{
  double before = execution->n_ended_steps;

  while (!atomic_compare_exchange_weak (&execution->n_ended_steps, &before, before + n_steps))
    continue;
  return before + n_steps < execution->n_steps;
}

void
gsched_execution_report_steps (GschedExecution *execution, double n_steps)
{
  double now_us = gsched_now_us ();
  gboolean has_more = gsched_execution_count_steps (execution, n_steps);

  if (!has_more || now_us < execution->last_progress_us + PROGRESS_INTERVAL_US)
    return;
  execution->last_progress_us = now_us;
  gsched_notice_post (execution->notice);
}

double
gsched_execution_get_fraction (const GschedExecution *execution)
{
  double n_steps = execution->n_steps;
  double n_ended = execution->n_ended_steps;

  if (n_steps == 0)
    return 0;

  /* Nested loops may have so many steps that one less is the same number. */
  n_ended = MIN (n_ended, n_steps - 1);
  return MIN (n_ended / n_steps, 1 - DBL_EPSILON);
}
