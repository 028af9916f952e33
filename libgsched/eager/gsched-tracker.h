/* A tracker is the plain struct behind a GschedScheduler. It follows each of the scheduler's operations from its ticket
 * to its end. An operation is whatever gets a ticket: a kernel, a callback, a transfer, a marker or a barrier.
 *
 *   gsched-dispatch.h         queues a kernel or a callback, on the device from gsched-device-choice.h
 *   gsched-eager-transfer.h   queues a copy or a fill
 *   gsched-operator-call.h    queues a standard operator, through those two
 *
 * The scheduler holds a reference to it, and it holds one to itself while any operation is unfinished. It is
 * thread-safe; a function whose name ends in `_locked` is for a transaction, which holds the order lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-back-pressure.h"
#include "eager/gsched-markers.h"
#include "eager/gsched-stream-choice.h"
#include "run/gsched-engine.h"
#include "run/job/gsched-transaction.h"

/* What any operation may be given. It borrows its members. */
typedef struct
{
  GschedPriority priority;
  const char *device;   /* an id, "gpu", or NULL for any */
  const guint64 *after; /* tickets to wait for */
  guint32 n_after;
  guint max_inline_us; /* the caller runs a kernel for the CPU itself, if that is ready and takes less than this */
  double start_us;     /* when the caller began to schedule it */
} GschedWorkSettings;

struct _GschedTracker
{
  GSCHED_PADDING; /* after the count of references */

  /* These never change. */
  GschedEngine *engine;
  GschedNotice *idle_notice;   /* is posted whenever the last unfinished operation ends */
  guint64 earlier_submissions; /* the engine's, when the tracker was made */

  /* Under the order lock. */
  GschedTicketTable tickets;
  GschedMarkers markers;
  GschedStreamSet streams;
  double scheduling_us; /* the sum over @n_timed operations */
  guint64 n_timed;

  _Atomic guint64 last_progress; /* see gsched-dispatch.c */

  GschedBackPressure pressure;
};

/* Takes over the reference to @idle_notice. With 0 streams it chooses their number. */
GschedTracker *
gsched_tracker_new (GschedEngine *engine, guint n_streams, guint64 max_unfinished, GschedNotice *idle_notice);
void gsched_tracker_unref (GschedTracker *tracker);

/* What the engine has submitted to its devices since the tracker was made. */
guint64 gsched_tracker_count_submissions (const GschedTracker *tracker);

/* Adds to the transaction a ticket job that only waits for its predecessors. */
GschedTicketJob *gsched_ticket_job_add_join (GschedTransaction *transaction);
/* Any other class of ticket job calls this when a job that has a ticket ends. */
void gsched_ticket_job_ended (GschedJob *job, const GError *error);

/* Makes @job wait for the last barrier, and for the tickets in @settings, which have been checked. */
void
gsched_tracker_add_dependencies_locked (GschedTracker *tracker, GschedJob *job, const GschedWorkSettings *settings);
/* Makes a job of the transaction an operation, and returns its ticket. */
guint64 gsched_tracker_give_ticket_locked (GschedTracker *tracker, GschedTicketJob *ticket_job, double start_us);

/* The next two return a reference to a job that has no ticket, and fail for a ticket that is unknown. */

/* It ends when an operation with these settings may start. If that is then refused, gsched_job_abandon() the gate: the
 * copies that were queued behind it must not hold the caller's buffers meanwhile. */
GschedJob *gsched_tracker_new_gate (GschedTracker *tracker, const GschedWorkSettings *settings, GError **error);
/* It ends when these operations have, and fails if one does. */
GschedJob *gsched_tracker_join (
    GschedTracker *tracker, const guint64 *tickets, guint32 count, GschedPriority priority, GError **error);

/* Fills @wait, and gives the caller a reference to its marker. @cancellable may be NULL, and must last as long. */
void gsched_tracker_begin_wait_all (GschedTracker *tracker, GschedMarkerWait *wait, GCancellable *cancellable);
/* A wait @has_given_up if its caller was not told how its marker has ended. */
void gsched_tracker_end_wait_all (GschedTracker *tracker, GschedMarkerWait *wait, gboolean has_given_up);

/* These add an operation, and return its ticket. */

/* It ends as @job does, which is already released, and holds @held_bytes of temporary memory until then. */
guint64 gsched_tracker_add_job (
    GschedTracker *tracker, GschedJob *job, gboolean is_transfer, guint64 held_bytes, double start_us);
guint64 gsched_tracker_add_marker (GschedTracker *tracker, double start_us);
guint64 gsched_tracker_add_barrier (GschedTracker *tracker, double start_us);
