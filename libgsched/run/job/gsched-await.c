/* Ends a GTask when a job ends. Helper threads touch only a GSource, so the task is always dropped on its own thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-await.h"

#include "run/job/gsched-job-order.h"
#include "run/job/gsched-job-states.h"

/* The source that is attached to the task's main context. */
typedef struct
{
  GSource source;
  _Atomic (GschedJob *) job; /* atomic, since ThreadSanitizer cannot see a GSource's count of references */
  void (*on_success) (GTask *task);
} Awaiter;

/* A job that follows the awaited one, and makes that source ready. */
typedef struct
{
  GschedJob job;
  GSource *source;
  GMainContext *context;
} Waker;

static void
finalize (GSource *source)
{
  GschedJob *job = atomic_exchange (&((Awaiter *) source)->job, NULL);

  g_clear_pointer (&job, gsched_job_unref);
}

static gboolean
dispatch (GSource *source, GSourceFunc callback, gpointer task)
{
  Awaiter *awaiter = (Awaiter *) source;

  if (g_task_return_error_if_cancelled (task))
    return G_SOURCE_REMOVE;
  if (!gsched_job_has_ended (awaiter->job))
    return G_SOURCE_CONTINUE;

  if (awaiter->job->error != NULL)
    g_task_return_error (task, g_error_copy (awaiter->job->error));
  else
    awaiter->on_success (task);
  finalize (source);
  return G_SOURCE_REMOVE;
}

static void
wake (GschedJob *job, const GError *error)
{
  Waker *waker = (Waker *) job;

  g_source_set_ready_time (waker->source, 0);
  g_source_unref (waker->source);
  g_main_context_unref (waker->context);
}

void
gsched_task_await (GTask *task, GschedJob *job, void (*on_success) (GTask *task))
{
  static const GSourceFuncs funcs = { .dispatch = dispatch, .finalize = finalize };
  static const GschedJobClass waker_class = { .ended = wake };
  Awaiter *awaiter = (Awaiter *) g_source_new ((GSourceFuncs *) &funcs, sizeof (Awaiter));
  Waker *waker = gsched_job_new (job->system, &waker_class, sizeof (Waker), 0);

  awaiter->job = gsched_job_ref (job);
  awaiter->on_success = on_success;
  if (g_task_get_cancellable (task) != NULL)
    {
      g_autoptr (GSource) cancelled = g_cancellable_source_new (g_task_get_cancellable (task));

      g_source_set_dummy_callback (cancelled);
      g_source_add_child_source (&awaiter->source, cancelled);
    }
  g_task_attach_source (task, &awaiter->source, NULL);

  waker->source = &awaiter->source;
  waker->context = g_main_context_ref (g_task_get_context (task));
  gsched_job_depend_on (&waker->job, job, GSCHED_EDGE_ORDER);
  gsched_job_release (&waker->job, NULL);
  gsched_job_unref (&waker->job);
}
