/* Makes a sync_file that signals when a job has ended, for a compositor or another process to wait on.
 *
 * A fence must signal in bounded time, so it can only stand for work that a GPU already has. An export therefore waits
 * until the job's work has reached a GPU that makes fences, or else has ended. It is reference-counted.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

typedef struct _GschedFenceExport GschedFenceExport;

GschedFenceExport *gsched_fence_export_new (GschedJob *work, GError **error);
void gsched_fence_export_unref (GschedFenceExport *exporter);

/* A job that ends as soon as the sync_file can be had. It stays the export's. */
GschedJob *gsched_fence_export_get_job (GschedFenceExport *exporter);
/* Gives the sync_file: once, after that job has succeeded. */
int gsched_fence_export_finish (GschedFenceExport *exporter, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedFenceExport, gsched_fence_export_unref)
