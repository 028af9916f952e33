/* A scheduler's account of its operations: their tickets, their counts, its barriers, and the room for more.
 *
 * It holds a reference to itself while any operation is unfinished.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/gsched-batch.h"
#include "run/gsched-stream.h"

typedef struct _GschedLedger GschedLedger;

/* The start of a job that stands for an operation. Its class ends with gsched_entry_end(). */
typedef struct
{
  GschedJob job;
  GschedLedger *ledger;
  guint64 bytes;        /* of temporary memory that it holds until it ends */
  gboolean moves_bytes; /* it stands for other jobs, and is executing while they are */
} GschedEntry;

typedef struct
{
  guint64 ticket;
  GschedEntry *entry;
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

struct _GschedLedger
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
} GschedWishes;

/* Takes over the reference to @idle_notice. With 0 streams it chooses. */
GschedLedger *gsched_ledger_new (GschedEngine *engine, guint n_streams, GschedNotice *idle_notice);
void gsched_ledger_unref (GschedLedger *ledger);

/* The next five are for a batch. */

gboolean gsched_ledger_check_tickets (GschedLedger *ledger, const guint64 *tickets, guint32 count, GError **error);
/* Makes @job follow the last barrier, and tickets that have been checked. */
void gsched_ledger_restrain (GschedLedger *ledger, GschedJob *job, const guint64 *tickets, guint32 count);
/* Gives a ticket to an entry of the batch. */
guint64 gsched_ledger_enter (GschedLedger *ledger, GschedEntry *entry, double start_us);
/* An entry of the batch that only waits. */
GschedEntry *gsched_entry_new (GschedBatch *batch);
/* Makes @job follow all earlier operations, and fail if one since the last marker does. */
void gsched_ledger_mark (GschedLedger *ledger, GschedJob *job);

void gsched_entry_end (GschedJob *job, const GError *error);

/* A job that ends as these tickets do, and not before the last barrier if @is_fenced. */
GschedJob *gsched_ledger_join (GschedLedger *ledger, const GschedWishes *wishes, gboolean is_fenced, GError **error);
/* Gives a ticket to work that has started, and takes over the reference to @work. With a NULL @work it gives 0. */
guint64
gsched_ledger_adopt (GschedLedger *ledger, GschedJob *work, gboolean moves_bytes, guint64 bytes, double start_us);
guint64 gsched_ledger_add_marker (GschedLedger *ledger, double start_us);
guint64 gsched_ledger_add_barrier (GschedLedger *ledger, double start_us);
/* A marker with no ticket. */
GschedJob *gsched_ledger_join_all (GschedLedger *ledger);

/* An operation holds its temporary memory from the start, so the count of operations alone does not bound memory. */
#define GSCHED_MAX_HELD_BYTES (256 * GSCHED_MIB)

static inline gboolean
gsched_ledger_is_full (GschedLedger *ledger)
{
  return (ledger->may_be_full && ledger->n_unfinished >= ledger->max_pending) ||
         ledger->held_bytes >= GSCHED_MAX_HELD_BYTES;
}

/* A job that ends when the ledger is at most half full. */
GschedJob *gsched_ledger_find_room (GschedLedger *ledger);
void gsched_ledger_offer_room (GschedLedger *ledger);

void gsched_ledger_count (GschedLedger *ledger, GschedCounts *counts);
guint64 gsched_engine_count_submissions (GschedEngine *engine);
