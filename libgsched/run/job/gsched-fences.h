/* Jobs that wait for the kernel's fences, or signal them. Each function returns a reference, and none takes over @fd.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* A job that ends as the sync_file does. */
GschedJob *gsched_job_new_for_sync_file (GschedJobSystem *system, int fd, GCancellable *cancellable, GError **error);
/* A job that ends as that point of a syncobj's timeline does. */
GschedJob *
gsched_job_new_for_syncobj (GschedJobSystem *system, int fd, guint64 point, GCancellable *cancellable, GError **error);
/* A job that signals the point when @work has ended, well or not, and then ends as @work did. */
GschedJob *gsched_job_signal_syncobj (GschedJob *work, int fd, guint64 point, GError **error);
