/* The GSource through which other threads reach the context's thread, and on which blocking waits sleep. Thread-safe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-task.h"

typedef struct _GschedMainQueue GschedMainQueue;
/* Tells an object, which it does not keep alive, that something has changed. Posts that pile up count as one. */
typedef struct _GschedNotice GschedNotice;

/* Attaches to the calling thread's default main context. */
GschedMainQueue *gsched_main_queue_new (void);
/* It goes away once it is empty. */
void gsched_main_queue_release (GschedMainQueue *queue);
/* An eventfd that is readable while there are tasks. It stays the queue's. */
int gsched_main_queue_get_fd (GschedMainQueue *queue, GError **error);

/* Posts a call of a user's callback operation. Its signature is that of a GschedPostFunc. */
void gsched_main_queue_post_call (GschedTask *task, gpointer queue);
void gsched_main_queue_defer (GschedMainQueue *queue, GDestroyNotify func, gpointer data);

/* If this is the context's thread, claims the context and returns TRUE. */
gboolean gsched_main_queue_enter (GschedMainQueue *queue);
void gsched_main_queue_leave (GschedMainQueue *queue);

typedef enum
{
  GSCHED_DRAIN_NOTHING,
  GSCHED_DRAIN_CALLS, /* on any thread, once the calls are cancelled */
  GSCHED_DRAIN_ALL,   /* after gsched_main_queue_enter() */
} GschedDrain;

/* Runs the tasks that are there now. */
void gsched_main_queue_drain (GschedMainQueue *queue, GschedDrain drain);
/* A sleeper takes this before it looks at what it waits for, so that no wake-up is lost. */
guint gsched_main_queue_get_ticket (GschedMainQueue *queue);
/* Sleeps until a wake-up after @ticket, a task to drain, or @deadline_us on the clock of gsched_now_us(). */
void gsched_main_queue_sleep (GschedMainQueue *queue, guint ticket, GschedDrain drain, double deadline_us);
void gsched_main_queue_wake (GschedMainQueue *queue);
gboolean gsched_main_queue_has_tasks (GschedMainQueue *queue);

GschedNotice *gsched_notice_new (GschedMainQueue *queue, gpointer object, void (*deliver) (gpointer object));
GschedNotice *gsched_notice_ref (GschedNotice *notice);
void gsched_notice_unref (GschedNotice *notice);
void gsched_notice_post (GschedNotice *notice);
/* For a notice that was made without its object, which must be whole before another thread can see it. */
void gsched_notice_aim (GschedNotice *notice, gpointer object);
/* For an object that is being disposed, and has taken a new reference to itself: delivers to it again. */
void gsched_notice_revive (GschedNotice *notice, gpointer object);
/* Drops the object's reference. Nothing is queued for it from now on. */
void gsched_notice_close (GschedNotice *notice);
