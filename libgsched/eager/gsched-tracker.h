/* A scheduler's account of its operations: their tickets, their counts, its barriers, and the room for more.
 *
 * It holds a reference to itself while any operation is unfinished.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/gsched-engine.h"
#include "run/job/gsched-stream.h"
#include "run/job/gsched-transaction.h"

typedef struct _GschedTracker GschedTracker;

/* The start of a job that stands for an operation. Its class ends with gsched_ticket_job_end(). */
typedef struct
{
  GschedJob job;
  GschedTracker *ledger;
  guint64 bytes;        /* of temporary memory that it holds until it ends */
  gboolean moves_bytes; /* it stands for other jobs, and is executing while they are */
} GschedTicketJob;

typedef struct
{
  guint64 ticket;
  GschedTicketJob *entry;
} GschedListing;

/* Tickets that failed with one error. */
typedef struct
{
  guint64 first;
  guint64 last;
  GError *error;
} GschedFailure;

typedef struct
{
  GschedStream stream;
  GSCHED_PADDING;
  GschedJob *last; /* that was assigned to it */
  double free_us;  /* when that is expected to end */
  GSCHED_PADDING;
} GschedStreamSlot;

/* What the ledger expects of one unit. */
typedef struct
{
  GschedStreamSlot *streams; /* NULL until the unit is used */
  GschedJob *last;           /* that was assigned to any of them, which holds it */
  guint cursor;
  double free_us;
} GschedForecast;

struct _GschedTracker
{
  GSCHED_PADDING; /* after the count of references */
  GschedEngine *engine;
  GschedNotice *idle_notice;
  guint n_streams;
  guint n_workers;
  guint64 first_ticket;
  guint64 earlier_submissions;
  guint64 max_pending;

  /* Under the order lock. */
  guint64 next_ticket;
  GSCHED_VECTOR (GschedListing) listings; /* ascending; all that are unfinished, and some that have ended */
  guint32 first_listed;                   /* those before it are gone */
  guint32 sweep_length;
  GSCHED_VECTOR (GschedFailure) failures; /* ascending; of those that are no longer listed */
  guint64 first_unmarked;                 /* the first ticket after the last marker */
  GschedJob *marker;
  atomic_bool is_marker_unheard; /* the wait for it was cancelled, so the next one takes over its failure */
  guint64 first_unfenced;
  GschedJob *fence; /* the last barrier, until it is seen to have ended */
  GschedForecast forecasts[GSCHED_MAX_DEVICES];
  double scheduling_us; /* of @n_timed operations */
  guint64 n_timed;

  /* The threads that end operations write these, so they stand apart. */
  GSCHED_PADDING;
  _Atomic guint64 n_unfinished;
  GSCHED_PADDING;
  atomic_bool may_be_full; /* spares callers a look at the line above */

  _Atomic guint64 held_bytes;
  GschedLock room_lock;
  _Atomic (GschedJob *) room; /* ends when there is room again; set under @room_lock */
};

/* As in a GschedStatistics. */
typedef struct
{
  guint64 scheduled;
  guint64 pending;
  guint64 executing;
  guint64 completed;
  guint64 failed;
  guint64 busy_streams;
  guint64 submissions;
  double mean_scheduling_us;
} GschedCounts;

/* What any operation may be given. */
typedef struct
{
  GschedPriority priority;
  const char *device;
  const guint64 *after;
  guint32 n_after;
  double start_us; /* when the caller began to schedule it */
} GschedWorkSettings;

/* Takes over the reference to @idle_notice. With 0 streams it chooses. */
GschedTracker *gsched_tracker_new (GschedEngine *engine, guint n_streams, GschedNotice *idle_notice);
void gsched_tracker_unref (GschedTracker *ledger);

/* The next five are for a batch. */

gboolean gsched_tracker_check_tickets (GschedTracker *ledger, const guint64 *tickets, guint32 count, GError **error);
/* Makes @job follow the last barrier, and tickets that have been checked. */
void gsched_tracker_restrain (GschedTracker *ledger, GschedJob *job, const guint64 *tickets, guint32 count);
/* Gives a ticket to an entry of the batch. */
guint64 gsched_tracker_enter (GschedTracker *ledger, GschedTicketJob *entry, double start_us);
/* An entry of the batch that only waits. */
GschedTicketJob *gsched_ticket_job_new (GschedTransaction *transaction);
/* Makes @job follow all earlier operations, and fail if one since the last marker does. */
void gsched_tracker_mark (GschedTracker *ledger, GschedJob *job);

void gsched_ticket_job_end (GschedJob *job, const GError *error);

/* A job that ends as these tickets do, and not before the last barrier if @is_fenced. */
GschedJob *
gsched_tracker_join (GschedTracker *ledger, const GschedWorkSettings *wishes, gboolean is_fenced, GError **error);
/* Gives a ticket to work that has started, and takes over the reference to @work. With a NULL @work it gives 0. */
guint64
gsched_tracker_adopt (GschedTracker *ledger, GschedJob *work, gboolean moves_bytes, guint64 bytes, double start_us);
guint64 gsched_tracker_add_marker (GschedTracker *ledger, double start_us);
guint64 gsched_tracker_add_barrier (GschedTracker *ledger, double start_us);
/* A marker with no ticket. */
GschedJob *gsched_tracker_join_all (GschedTracker *ledger);

/* An operation holds its temporary memory from the start, so the count of operations alone does not bound memory. */
#define GSCHED_MAX_HELD_BYTES (256 * GSCHED_MIB)

static inline gboolean
gsched_tracker_is_full (GschedTracker *ledger)
{
  return (ledger->may_be_full && ledger->n_unfinished >= ledger->max_pending) ||
         ledger->held_bytes >= GSCHED_MAX_HELD_BYTES;
}

/* A job that ends when the ledger is at most half full. */
GschedJob *gsched_tracker_find_room (GschedTracker *ledger);
void gsched_tracker_offer_room (GschedTracker *ledger);

void gsched_tracker_count (GschedTracker *ledger, GschedCounts *counts);
guint64 gsched_engine_count_submissions (GschedEngine *engine);
