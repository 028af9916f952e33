/* Jobs that stand for the kernel's fences, and fences that stand for jobs. Each function returns a reference.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

GschedJob *gsched_job_new_for_sync_file (GschedEngine *engine, int fd, GCancellable *cancellable, GError **error);
GschedJob *
gsched_job_new_for_syncobj (GschedEngine *engine, int fd, guint64 point, GCancellable *cancellable, GError **error);

/* Signals the point when @work has ended, well or not, and then ends as @work did. */
GschedJob *gsched_job_signal_syncobj (GschedJob *work, int fd, guint64 point, GError **error);

/* A sync_file that signals when some work has ended. */
typedef struct _GschedFenceOrder GschedFenceOrder;

GschedFenceOrder *gsched_fence_order_new (GschedJob *work, GError **error);
/* Ends as soon as the sync_file can be had: when the work has reached a GPU that makes them, or else has ended. */
GschedJob *gsched_fence_order_get_job (GschedFenceOrder *order);
/* Once, after that job has succeeded. */
int gsched_fence_order_take (GschedFenceOrder *order, GError **error);
void gsched_fence_order_unref (GschedFenceOrder *order);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedFenceOrder, gsched_fence_order_unref)
