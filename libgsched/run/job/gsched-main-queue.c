/* Two lists of tasks under a POSIX lock. The source's ready time is its only wake-up, so an idle queue causes none.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-main-queue.h"

#include <math.h>
#include <sys/eventfd.h>

/* One dispatch holds the main thread about this long; the rest waits for the next turn of the loop. */
#define DISPATCH_US 1000

/* Nothing tells a waiter that the context's thread has ended, or that the main context has been released. So while a
 * callback waits for another thread, it looks this often. */
#define RECHECK_US 10000

/* A main loop that is merely busy comes back sooner than this. */
#define STALL_US 3e6

/* Stands for a thread, and outlasts it. A pthread_t would not do, since a new thread may get that of a dead one. */
typedef struct
{
  atomic_bool has_ended;
} Thread;

typedef struct
{
  GschedTaskList list;
  guint length;
} Tasks;

struct _GschedMainQueue
{
  GSource source;
  GMainContext *context;
  _Atomic (Thread *) home; /* the context's thread, with a reference; it changes under the lock */
  atomic_uint n_running;   /* tasks */
  atomic_uint epoch;
  atomic_bool has_tasks;

  GschedLock lock; /* guards the rest, and the flags of the notices */
  GschedCond wake;
  int fd; /* -1 until it is asked for */
  guint n_sleepers;
  Tasks calls;       /* of callback operations, which other work waits for, so they go first */
  Tasks others;      /* notices and deferred functions */
  gboolean is_ready; /* the source's ready time is set */
  gboolean released;
  double stalled_since_us; /* when a waiter first saw a call that it could not run; 0 once any task has begun */
  gboolean has_warned;
};

struct _GschedNotice
{
  GschedTask task;
  GschedMainQueue *queue;
  GWeakRef object;
  void (*deliver) (gpointer object);
  gboolean queued;
  gboolean closed;
};

typedef struct
{
  GschedTask task;
  GDestroyNotify func;
  gpointer data;
} Deferred;

static void
end_thread (gpointer thread)
{
  ((Thread *) thread)->has_ended = TRUE;
  gsched_refcounted_unref (thread, NULL);
}

static GPrivate this_thread = G_PRIVATE_INIT (end_thread);

static Thread *
ref_this_thread (void)
{
  if (g_private_get (&this_thread) == NULL)
    g_private_set (&this_thread, gsched_refcounted_new (Thread));
  return gsched_refcounted_ref (g_private_get (&this_thread));
}

/* Keeps @has_tasks and the eventfd in step with the lists. */
static void
update_locked (GschedMainQueue *queue)
{
  gboolean has_tasks = queue->calls.length + queue->others.length > 0;
  gboolean had_tasks = atomic_exchange (&queue->has_tasks, has_tasks);

  gsched_assert_locked (&queue->lock);

  if (had_tasks == has_tasks || queue->fd < 0)
    return;
  if (has_tasks)
    eventfd_write (queue->fd, 1);
  else
    eventfd_read (queue->fd, &(eventfd_t){ 0 });
}

static void
append_locked (GschedMainQueue *queue, Tasks *tasks, GschedTask *task)
{
  gsched_assert_locked (&queue->lock);

  gsched_task_list_append (&tasks->list, task);
  tasks->length++;
  update_locked (queue);
  if (!queue->is_ready)
    g_source_set_ready_time (&queue->source, 0);
  queue->is_ready = TRUE;
  if (queue->n_sleepers > 0)
    pthread_cond_broadcast (&queue->wake);
}

static gboolean
run_one (GschedMainQueue *queue, Tasks *tasks)
{
  GschedTask *task;

  gsched_lock (&queue->lock);
  task = gsched_task_list_pop (&tasks->list);
  if (task != NULL)
    tasks->length--;
  queue->stalled_since_us = 0;
  update_locked (queue);
  gsched_unlock (&queue->lock);

  if (task == NULL)
    return FALSE;

  atomic_fetch_add_explicit (&queue->n_running, 1, memory_order_relaxed);
  task->run (task);
  atomic_fetch_sub_explicit (&queue->n_running, 1, memory_order_relaxed);
  return TRUE;
}

/* Tasks that these post wait for the next time, so that a handler that keeps submitting cannot hold the thread. */
static void
run_present (GschedMainQueue *queue, Tasks *tasks, double deadline_us)
{
  guint count;

  gsched_lock (&queue->lock);
  count = tasks->length;
  gsched_unlock (&queue->lock);
  for (; count > 0; count--)
    {
      if (!run_one (queue, tasks))
        return;
      if (!isinf (deadline_us) && gsched_now_us () >= deadline_us)
        return;
    }
}

/* A thread that runs the main context takes the place of one that has ended, so that no waiter runs its callbacks. */
static void
inherit_if_orphaned (GschedMainQueue *queue)
{
  if (queue->home == g_private_get (&this_thread))
    return;

  GSCHED_LOCKED (&queue->lock);

  if (queue->home->has_ended)
    gsched_refcounted_unref (atomic_exchange (&queue->home, ref_this_thread ()), NULL);
}

static gboolean
dispatch (GSource *source, GSourceFunc callback, gpointer data)
{
  GschedMainQueue *queue = (GschedMainQueue *) source;
  double deadline_us = gsched_now_us () + DISPATCH_US;
  gboolean finished;

  inherit_if_orphaned (queue);
  run_present (queue, &queue->calls, deadline_us);
  run_present (queue, &queue->others, deadline_us);

  gsched_lock (&queue->lock);
  queue->is_ready = atomic_load (&queue->has_tasks);
  if (!queue->is_ready)
    g_source_set_ready_time (source, -1);
  finished = queue->released && !queue->is_ready;
  gsched_unlock (&queue->lock);
  return finished ? G_SOURCE_REMOVE : G_SOURCE_CONTINUE;
}

/* If the main context goes away first, what was deferred to it is still released. */
static void
finalize (GSource *source)
{
  GschedMainQueue *queue = (GschedMainQueue *) source;

  run_present (queue, &queue->others, INFINITY);
  gsched_clear_fd (&queue->fd);
  gsched_refcounted_unref (queue->home, NULL);
}

GschedMainQueue *
gsched_main_queue_new (void)
{
  static const GSourceFuncs funcs = { .dispatch = dispatch, .finalize = finalize };
  GschedMainQueue *queue = (GschedMainQueue *) g_source_new ((GSourceFuncs *) &funcs, sizeof (GschedMainQueue));

  queue->context = g_main_context_ref_thread_default ();
  queue->home = ref_this_thread ();
  queue->fd = -1;
  g_source_set_static_name (&queue->source, "gsched");
  /* A handler may run a main loop of its own, such as a dialog's. */
  g_source_set_can_recurse (&queue->source, TRUE);
  g_source_attach (&queue->source, queue->context);
  return queue;
}

void
gsched_main_queue_release (GschedMainQueue *queue)
{
  GMainContext *context = queue->context;
  gboolean is_empty;

  gsched_lock (&queue->lock);
  queue->released = TRUE;
  is_empty = !atomic_load (&queue->has_tasks);
  gsched_unlock (&queue->lock);

  if (is_empty)
    g_source_destroy (&queue->source);
  g_source_unref (&queue->source);
  g_main_context_unref (context);
}

int
gsched_main_queue_get_fd (GschedMainQueue *queue, GError **error)
{
  GSCHED_LOCKED (&queue->lock);
  if (queue->fd < 0)
    queue->fd = eventfd (queue->has_tasks, EFD_CLOEXEC | EFD_NONBLOCK);
  if (queue->fd < 0)
    gsched_fail_errno (error, "Cannot make an eventfd");
  return queue->fd;
}

void
gsched_main_queue_post_call (GschedTask *task, gpointer data)
{
  GschedMainQueue *queue = data;
  GSCHED_LOCKED (&queue->lock);

  append_locked (queue, &queue->calls, task);
}

static void
run_deferred (GschedTask *task)
{
  g_autofree Deferred *deferred = GSCHED_CONTAINER_OF (task, Deferred, task);

  deferred->func (deferred->data);
}

void
gsched_main_queue_defer (GschedMainQueue *queue, GDestroyNotify func, gpointer data)
{
  Deferred *deferred = g_new (Deferred, 1);
  GSCHED_LOCKED (&queue->lock);

  *deferred = (Deferred){ .task.run = run_deferred, .func = func, .data = data };
  append_locked (queue, &queue->others, &deferred->task);
}

gboolean
gsched_main_queue_enter (GschedMainQueue *queue)
{
  /* No handler may run inside a kernel, not even one that has borrowed the context's thread. */
  if (gsched_thread_is_ours ())
    return FALSE;
  if (queue->home != g_private_get (&this_thread) && !g_main_context_is_owner (queue->context))
    return FALSE;
  return g_main_context_acquire (queue->context);
}

void
gsched_main_queue_leave (GschedMainQueue *queue)
{
  g_main_context_release (queue->context);
}

void
gsched_main_queue_drain (GschedMainQueue *queue, GschedDrain drain)
{
  if (drain == GSCHED_DRAIN_NOTHING || !atomic_load (&queue->has_tasks))
    return;
  run_present (queue, &queue->calls, INFINITY);
  if (drain == GSCHED_DRAIN_ALL)
    run_present (queue, &queue->others, INFINITY);
}

static gboolean
is_orphaned (GschedMainQueue *queue)
{
  GSCHED_LOCKED (&queue->lock);

  return queue->home->has_ended;
}

/* The time is kept in the queue, so that many short waits count as one long one. TRUE is returned at most once. */
static gboolean
note_stall (GschedMainQueue *queue)
{
  GSCHED_LOCKED (&queue->lock);

  if (queue->calls.length == 0 || queue->n_running > 0 || queue->has_warned)
    return FALSE;
  if (queue->stalled_since_us == 0)
    queue->stalled_since_us = gsched_now_us ();
  queue->has_warned = gsched_now_us () - queue->stalled_since_us >= STALL_US;
  return queue->has_warned;
}

gboolean
gsched_main_queue_serve (GschedMainQueue *queue)
{
  gboolean has_entered = gsched_main_queue_enter (queue);

  if (!has_entered && is_orphaned (queue))
    has_entered = g_main_context_acquire (queue->context);

  if (has_entered)
    {
      gsched_main_queue_drain (queue, GSCHED_DRAIN_ALL);
      gsched_main_queue_leave (queue);
    }
  else if (note_stall (queue))
    g_warning ("A callback has waited for %.0f seconds for the thread that made its context. Run that thread's main "
               "loop, or wait or call gsched_context_dispatch() there, or make the context on the thread that waits",
               STALL_US / 1e6);
  return has_entered;
}

gboolean
gsched_main_queue_has_calls (GschedMainQueue *queue)
{
  if (!atomic_load (&queue->has_tasks))
    return FALSE;

  GSCHED_LOCKED (&queue->lock);

  return queue->calls.length > 0;
}

gboolean
gsched_main_queue_has_tasks (GschedMainQueue *queue)
{
  return atomic_load (&queue->has_tasks);
}

guint
gsched_main_queue_get_epoch (GschedMainQueue *queue)
{
  return atomic_load (&queue->epoch);
}

void
gsched_main_queue_sleep (GschedMainQueue *queue, guint epoch, GschedDrain drain, double deadline_us)
{
  GSCHED_LOCKED (&queue->lock);
  gboolean has_calls = drain >= GSCHED_DRAIN_CALLS && queue->calls.length > 0;
  gboolean has_others = drain == GSCHED_DRAIN_ALL && queue->others.length > 0;

  if (queue->epoch != epoch || has_calls || has_others)
    return;
  if (queue->calls.length > 0)
    deadline_us = MIN (deadline_us, gsched_now_us () + RECHECK_US);

  queue->n_sleepers++;
  if (isinf (deadline_us))
    pthread_cond_wait (&queue->wake, &queue->lock);
  else
    {
      struct timespec deadline = { .tv_sec = (time_t) (deadline_us / 1e6),
                                   .tv_nsec = (long) (fmod (deadline_us, 1e6) * 1e3) };

      pthread_cond_clockwait (&queue->wake, &queue->lock, CLOCK_MONOTONIC, &deadline);
    }
  queue->n_sleepers--;
}

void
gsched_main_queue_wake (GschedMainQueue *queue)
{
  GSCHED_LOCKED (&queue->lock);

  atomic_fetch_add (&queue->epoch, 1);
  if (queue->n_sleepers > 0)
    pthread_cond_broadcast (&queue->wake);
}

static void
deliver_notice (GschedTask *task)
{
  GschedNotice *notice = GSCHED_CONTAINER_OF (task, GschedNotice, task);
  g_autoptr (GObject) object = NULL;

  gsched_lock (&notice->queue->lock);
  notice->queued = FALSE;
  object = g_weak_ref_get (&notice->object);
  gsched_unlock (&notice->queue->lock);

  if (object != NULL)
    notice->deliver (object);
  gsched_notice_unref (notice);
}

GschedNotice *
gsched_notice_new (GschedMainQueue *queue, gpointer object, void (*deliver) (gpointer object))
{
  GschedNotice *notice = gsched_refcounted_new (GschedNotice);

  notice->task.run = deliver_notice;
  notice->queue = queue;
  notice->deliver = deliver;
  g_weak_ref_init (&notice->object, object);
  return notice;
}

GschedNotice *
gsched_notice_ref (GschedNotice *notice)
{
  return gsched_refcounted_ref (notice);
}

static void
notice_clear (gpointer notice)
{
  g_weak_ref_clear (&((GschedNotice *) notice)->object);
}

void
gsched_notice_unref (GschedNotice *notice)
{
  gsched_refcounted_unref (notice, notice_clear);
}

void
gsched_notice_post (GschedNotice *notice)
{
  GSCHED_LOCKED (&notice->queue->lock);

  if (notice->queued || notice->closed)
    return;
  notice->queued = TRUE;
  append_locked (notice->queue, &notice->queue->others, &gsched_notice_ref (notice)->task);
}

void
gsched_notice_set_object (GschedNotice *notice, gpointer object)
{
  /* The lock is for ThreadSanitizer, which cannot see that of a GWeakRef. */
  GSCHED_LOCKED (&notice->queue->lock);

  g_weak_ref_set (&notice->object, object);
}

void
gsched_notice_revive (GschedNotice *notice, gpointer object)
{
  gsched_notice_set_object (notice, object);
  gsched_notice_post (notice);
}

void
gsched_notice_close (GschedNotice *notice)
{
  GschedMainQueue *queue = notice->queue;
  GschedTaskList *list = &queue->others.list;
  gboolean listed;

  gsched_lock (&queue->lock);
  notice->closed = TRUE;
  /* A notice that has just been popped is still marked as queued, and has no previous task. */
  listed = notice->queued && (list->head == &notice->task || notice->task.previous != NULL);
  if (listed)
    {
      gsched_task_list_remove (list, &notice->task);
      queue->others.length--;
      update_locked (queue);
    }
  gsched_unlock (&queue->lock);

  if (listed)
    gsched_notice_unref (notice);
  gsched_notice_unref (notice);
}
