/* Ends a GTask when a job ends, or when the task is cancelled.
 *
 * A main loop looks at each of its sources in each turn, so all waits of one main context share one source. Other
 * threads only put a wait into that source's list, so the task is always dropped on its own thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-await.h"

#include "run/job/gsched-job-order.h"
#include "run/job/gsched-job-states.h"

/* One dispatch holds the thread about this long; the rest waits for the next turn of the loop. */
#define DISPATCH_US 1000

/* It is attached for as long as it has waits, whose tasks keep the main context alive. */
typedef struct
{
  GSource source;
  GMainContext *context;
  guint n_waits;
  GschedTaskList due; /* the waits that are to return */
} WaitSource;

/* A job that follows the awaited one. It has a reference to itself until its task has returned. */
typedef struct
{
  GschedJob job;
  GschedJob *awaited;
  GTask *task;
  void (*on_success) (GTask *task);
  gulong cancel_handler;

  WaitSource *source; /* NULL until the wait is whole */
  gboolean is_due;
  GschedTask link;
} AsyncWait;

static GschedLock lock =
    PTHREAD_MUTEX_INITIALIZER; /* guards the table, its sources, and each wait's last three members */
static GHashTable *sources;    /* by main context */

static void
return_task (AsyncWait *wait)
{
  g_autoptr (GTask) task = wait->task;
  g_autoptr (GschedJob) awaited = wait->awaited;

  if (wait->cancel_handler != 0)
    g_signal_handler_disconnect (g_task_get_cancellable (task), wait->cancel_handler);

  if (g_task_return_error_if_cancelled (task))
    return;
  if (!gsched_job_has_ended (awaited)) /* the cancellable has been reset since */
    g_task_return_new_error (task, G_IO_ERROR, G_IO_ERROR_CANCELLED, _ ("The wait was cancelled"));
  else if (awaited->error != NULL)
    g_task_return_error (task, g_error_copy (awaited->error));
  else
    wait->on_success (task);
}

/* Gives NULL if no wait is due. */
static AsyncWait *
pop_due (WaitSource *source)
{
  GSCHED_LOCKED (&lock);
  GschedTask *link = gsched_task_list_pop (&source->due);

  if (link == NULL)
    return NULL;

  source->n_waits--;
  if (source->due.head == NULL)
    g_source_set_ready_time (&source->source, -1);
  if (source->n_waits == 0)
    {
      g_hash_table_remove (sources, source->context);
      g_source_destroy (&source->source);
    }
  return GSCHED_CONTAINER_OF (link, AsyncWait, link);
}

static gboolean
dispatch (GSource *source, GSourceFunc callback, gpointer data)
{
  double deadline_us = gsched_now_us () + DISPATCH_US;
  AsyncWait *wait;

  while ((wait = pop_due ((WaitSource *) source)) != NULL)
    {
      return_task (wait);
      gsched_job_unref (&wait->job);
      if (gsched_now_us () >= deadline_us)
        break;
    }
  return G_SOURCE_CONTINUE;
}

static WaitSource *
ensure_source_locked (GMainContext *context)
{
  static const GSourceFuncs funcs = { .dispatch = dispatch };
  WaitSource *source;

  gsched_assert_locked (&lock);

  if (sources == NULL)
    sources = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_source_unref);
  source = g_hash_table_lookup (sources, context);
  if (source != NULL)
    return source;

  source = (WaitSource *) g_source_new ((GSourceFuncs *) &funcs, sizeof (WaitSource));
  source->context = context;
  g_source_set_static_name (&source->source, "gsched waits");
  /* A task's callback may run a main loop of its own, until another wait returns. */
  g_source_set_can_recurse (&source->source, TRUE);
  g_source_attach (&source->source, context);
  g_hash_table_insert (sources, context, source);
  return source;
}

static void
append_locked (AsyncWait *wait)
{
  gsched_assert_locked (&lock);

  if (wait->source->due.head == NULL)
    g_source_set_ready_time (&wait->source->source, 0);
  gsched_task_list_append (&wait->source->due, &wait->link);
}

/* Both the job's end and the cancellation call this, on any thread. The first counts. */
static void
make_due (AsyncWait *wait)
{
  GSCHED_LOCKED (&lock);

  if (!wait->is_due && wait->source != NULL)
    append_locked (wait);
  wait->is_due = TRUE;
}

/* From here on, the main context's thread may end the wait. */
static void
attach (AsyncWait *wait)
{
  GSCHED_LOCKED (&lock);

  wait->source = ensure_source_locked (g_task_get_context (wait->task));
  wait->source->n_waits++;
  if (wait->is_due)
    append_locked (wait);
}

static void
wait_ended (GschedJob *job, const GError *error)
{
  make_due ((AsyncWait *) job);
}

static void
unref_wait (gpointer wait, GClosure *closure)
{
  gsched_job_unref (wait);
}

void
gsched_task_await (GTask *task, GschedJob *job, void (*on_success) (GTask *task))
{
  static const GschedJobClass wait_class = { .ended = wait_ended };
  AsyncWait *wait = gsched_job_new (job->system, &wait_class, sizeof (AsyncWait), 0);
  GCancellable *cancellable = g_task_get_cancellable (task);

  wait->awaited = gsched_job_ref (job);
  wait->task = g_object_ref (task);
  wait->on_success = on_success;

  /* g_cancellable_disconnect() would deadlock in a main loop that runs inside another handler of ::cancelled. */
  if (cancellable != NULL)
    wait->cancel_handler = g_signal_connect_data (cancellable, "cancelled", G_CALLBACK (make_due),
                                                  gsched_job_ref (&wait->job), unref_wait, G_CONNECT_SWAPPED);
  if (g_cancellable_is_cancelled (cancellable))
    make_due (wait);

  gsched_job_depend_on (&wait->job, job, GSCHED_EDGE_ORDER);
  gsched_job_release (&wait->job, NULL);
  attach (wait);
}
