/* A scheduler's markers and barriers: operations that do no work, and wait for all earlier ones.
 *
 *   A marker   holds no later operation back. It fails if an operation since the previous marker has.
 *   A barrier  holds all later operations back, and never fails.
 *
 * These are what a user adds. For a GPU's pipeline barriers, see run/queue/gsched-eager-barriers.h.
 *
 * A tracker owns this state, and the order lock guards it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gio/gio.h>

#include "eager/gsched-tickets.h"

/* A wait for all operations is a marker without a ticket. If it does not tell its caller how that marker has ended, the
 * next marker fails in its place. The caller owns this struct, and keeps it in place until the wait has ended. */
typedef struct
{
  GschedJob *marker;         /* the caller holds both of these */
  GCancellable *cancellable; /* may be NULL */
  GList link;                /* its data is NULL once a later marker has taken the wait over */
} GschedMarkerWait;

/* All zeros is the state before the first of either. Each waits for the previous one and for the tickets since, so
 * that it need not look at all. */
typedef struct
{
  GschedJob *last_marker;
  guint64 first_after_marker;          /* a ticket */
  GQueue waits;                        /* those that go on, the oldest first */
  GSCHED_VECTOR (GschedJob *) unheard; /* the markers of those that have given up since the last marker */

  GschedJob *last_barrier;     /* until it is seen to have ended */
  guint64 first_after_barrier; /* a ticket */
} GschedMarkers;

void gsched_markers_clear (GschedMarkers *markers);

/* In both, @job is still held, and @first_after is the ticket of the operation that will come after it. */
void gsched_markers_add_marker (GschedMarkers *markers,
                                const GschedTicketTable *tickets,
                                GschedJob *job,
                                guint64 first_after);
void gsched_markers_add_barrier (GschedMarkers *markers,
                                 const GschedTicketTable *tickets,
                                 GschedJob *job,
                                 guint64 first_after);

void gsched_markers_begin_wait (GschedMarkers *markers, GschedMarkerWait *wait);
void gsched_markers_end_wait (GschedMarkers *markers, GschedMarkerWait *wait, gboolean has_given_up);

/* Makes @job wait for the last barrier. */
static inline void
gsched_markers_depend_on_barrier (GschedMarkers *markers, GschedJob *job)
{
  if (markers->last_barrier == NULL)
    return;
  if (gsched_job_has_ended (markers->last_barrier))
    g_clear_pointer (&markers->last_barrier, gsched_job_unref);
  else
    gsched_job_depend_on (job, markers->last_barrier, GSCHED_EDGE_ORDER);
}
