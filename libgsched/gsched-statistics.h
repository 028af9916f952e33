/* What a scheduler has done and is doing.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_STATISTICS (gsched_statistics_get_type ())

/**
 * GschedStatistics:
 * @scheduled: the operations that have got a ticket, which is the sum of the next four
 * @pending: those that wait
 * @executing: those that a worker has started, or that a GPU has been given
 * @completed: those that have ended well
 * @failed: those that have failed
 * @busy_streams: the streams that have a kernel executing
 * @submissions: what the context has submitted to its devices since the scheduler was made
 * @mean_scheduling_us: the caller's time for an operation up to its ticket, without waits for room
 *
 * The state of a [class@Gsched.Scheduler] at one moment. Only gsched makes these, so they may gain members.
 */
struct _GschedStatistics
{
  guint64 scheduled;
  guint64 pending;
  guint64 executing;
  guint64 completed;
  guint64 failed;
  guint64 busy_streams;
  guint64 submissions;
  double mean_scheduling_us;
};

GSCHED_AVAILABLE_IN_ALL
GType gsched_statistics_get_type (void);
GSCHED_AVAILABLE_IN_ALL
GschedStatistics *gsched_statistics_copy (const GschedStatistics *self);
GSCHED_AVAILABLE_IN_ALL
void gsched_statistics_free (GschedStatistics *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedStatistics, gsched_statistics_free)

G_END_DECLS
