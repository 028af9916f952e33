/* The main queue is the GSource through which other threads reach the context's thread. Signals, callbacks and
 * destroy-notifies all pass through it, and blocking waits sleep on it. The job system owns it. It is thread-safe.
 *
 * The context's thread is the one that made the queue. After its end it is the next that runs the main context, and
 * until there is one, any thread that can acquire the main context may run the tasks.
 *
 * A notice tells an object on the context's thread that something has changed, such as an event that its job has
 * ended. It does not keep the object alive, and posts that pile up are delivered as one.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-task.h"

typedef struct _GschedMainQueue GschedMainQueue;
typedef struct _GschedNotice GschedNotice;

/* Which of the queued tasks a thread runs. */
typedef enum
{
  GSCHED_DRAIN_NOTHING,
  GSCHED_DRAIN_CALLS, /* callback operations: on any thread, once they are cancelled */
  GSCHED_DRAIN_ALL,   /* after gsched_main_queue_enter() */
} GschedDrain;

/* Attaches to the calling thread's default main context. */
GschedMainQueue *gsched_main_queue_new (void);
/* It goes away once it is empty. */
void gsched_main_queue_release (GschedMainQueue *queue);
/* An eventfd that is readable while there are tasks. It stays the queue's. */
int gsched_main_queue_get_fd (GschedMainQueue *queue, GError **error);

/* Posts a call of a user's callback operation. Its signature is that of a GschedPostFunc. */
void gsched_main_queue_post_call (GschedTask *task, gpointer queue);
/* Calls @func on the context's thread, later. */
void gsched_main_queue_defer (GschedMainQueue *queue, GDestroyNotify func, gpointer data);

/* If this is the context's thread, acquires the main context and returns TRUE. */
gboolean gsched_main_queue_enter (GschedMainQueue *queue);
void gsched_main_queue_leave (GschedMainQueue *queue);
/* Runs the tasks that are there now. */
void gsched_main_queue_drain (GschedMainQueue *queue, GschedDrain drain);
/* Runs the tasks that are there now if this thread may, and returns whether it may. If not, it warns of a callback that
 * has been left waiting for seconds. */
gboolean gsched_main_queue_serve (GschedMainQueue *queue);
gboolean gsched_main_queue_has_calls (GschedMainQueue *queue);
gboolean gsched_main_queue_has_tasks (GschedMainQueue *queue);

/* The count of wake-ups so far. A thread reads it before it looks at what it waits for, so that no wake-up is lost. */
guint gsched_main_queue_get_epoch (GschedMainQueue *queue);
/* Sleeps until a wake-up after @epoch, a task to drain, or @deadline_us on the clock of gsched_now_us(). While
 * there is a call that it does not drain, it sleeps only briefly. */
void gsched_main_queue_sleep (GschedMainQueue *queue, guint epoch, GschedDrain drain, double deadline_us);
void gsched_main_queue_wake (GschedMainQueue *queue);

GschedNotice *gsched_notice_new (GschedMainQueue *queue, gpointer object, void (*deliver) (gpointer object));
GschedNotice *gsched_notice_ref (GschedNotice *notice);
void gsched_notice_unref (GschedNotice *notice);
void gsched_notice_post (GschedNotice *notice);
/* For a notice that was made without its object, which must be whole before another thread can see it. */
void gsched_notice_set_object (GschedNotice *notice, gpointer object);
/* For an object that is being disposed, and has taken a new reference to itself: delivers to it again. */
void gsched_notice_revive (GschedNotice *notice, gpointer object);
/* Drops the object's reference. Nothing is queued for it from now on. */
void gsched_notice_close (GschedNotice *notice);
