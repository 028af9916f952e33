/* A use with GSCHED_USE_STRIDED is one side of its job's box. It is ordered with other work by the whole range from its
 * first row to its last, but only its rows count for failed ranges. So a rectangle neither fails with its neighbour,
 * nor clears that one's failure.
 *
 * These are the functions of gsched-resource.h for such a use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* A job whose first use is the source of a box, and whose second, if any, is the target. The offsets are 0. */
typedef struct
{
  GschedJob job;
  GschedBox box;
} GschedBoxJob;

gboolean gsched_strided_use_check (const GschedJob *job, const GschedResourceUse *use, GError **error);
void gsched_strided_use_begin (const GschedJob *job, const GschedResourceUse *use);
void gsched_strided_use_mark_failed (const GschedJob *job, const GschedResourceUse *use, gboolean is_intact);
