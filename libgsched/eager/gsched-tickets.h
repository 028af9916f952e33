/* A ticket is the number by which a user refers to one operation of a scheduler. Tickets count up, and stay valid for
 * ever. The ticket table says how each one has ended, or which job it is waiting for.
 *
 * Its memory grows with the unfinished and the failed operations, not with all of them: a ticket that was given, and
 * that has neither a job nor a failure here, has succeeded.
 *
 * A tracker owns it, and the order lock guards it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job-order.h"

typedef struct _GschedTracker GschedTracker;

/* The start of a job that ends when an operation does. */
typedef struct
{
  GschedJob job;
  GschedTracker *tracker; /* NULL unless it has a ticket */
  guint64 held_bytes;     /* of temporary memory, until it ends */
  gboolean is_transfer;   /* it waits for copies, and counts as executing while they do */
} GschedTicketJob;

typedef struct
{
  guint64 ticket;
  GschedTicketJob *ticket_job; /* with a reference */
} GschedTicketRow;

/* Consecutive tickets that failed with one error. */
typedef struct
{
  guint64 first;
  guint64 last;
  GError *error;
} GschedFailedTickets;

typedef struct
{
  guint64 first; /* the first ticket; never changes */
  guint64 next;
  GSCHED_VECTOR (GschedTicketRow) rows;         /* ascending; all that are unfinished, and some that have ended */
  guint32 first_row;                            /* the rows before it are removed */
  guint32 compaction_length;                    /* @rows is compacted when it gets this long */
  GSCHED_VECTOR (GschedFailedTickets) failures; /* ascending; of the tickets whose rows are removed */
} GschedTicketTable;

/* @table is all zeros. */
void gsched_ticket_table_init (GschedTicketTable *table);
void gsched_ticket_table_clear (GschedTicketTable *table);

/* Returns the job's new ticket. */
guint64 gsched_ticket_table_add (GschedTicketTable *table, GschedTicketJob *ticket_job);
/* Fails unless the table has given each of @tickets. */
gboolean
gsched_ticket_table_check (const GschedTicketTable *table, const guint64 *tickets, guint32 count, GError **error);

/* Makes @job wait for a ticket that the table has given, and fail if that does. */
void gsched_ticket_table_depend_on (const GschedTicketTable *table, GschedJob *job, guint64 ticket);
/* Makes @job wait for each ticket from @first on that still has a row. */
void
gsched_ticket_table_depend_on_rows (const GschedTicketTable *table, GschedJob *job, guint64 first, GschedEdgeKind kind);
/* The error of the earliest ticket from @first on that failed and has no row, or NULL. */
const GError *gsched_ticket_table_find_failure (const GschedTicketTable *table, guint64 first);
