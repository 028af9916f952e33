/* Gathers the commands of single jobs (eager kernels, copies and fills) into one list for a GPU, and decides which of
 * them need a barrier. A plan's barriers are decided ahead of time instead, in
 * plan/gsched-pass-barriers.c.
 *
 * Each job that a GPU is given has a serial number. A command needs a barrier only if a job that it depends on, or the
 * last of its stream, has a serial after the list's last barrier. So independent kernels run side by side.
 *
 * A GPU's queues own one builder, which only the thread that is submitting uses.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* All zeros is a new builder. */
typedef struct
{
  GSCHED_VECTOR (GschedCommand) commands;
  GSCHED_VECTOR (GschedRegion) regions;
  guint64 ordered_serial; /* a new command starts after the jobs up to this one without a further barrier */
} GschedCommandBuilder;

/* Starts a list for a submission that comes after the job with @last_serial. */
void gsched_command_builder_reset (GschedCommandBuilder *builder, guint64 last_serial);
/* Appends the command of a job that has begun, and is about to be issued with @serial. */
void gsched_command_builder_add (GschedCommandBuilder *builder, GschedJob *job, guint64 serial);
/* The list lasts until the next reset. */
GschedCommandList gsched_command_builder_finish (GschedCommandBuilder *builder);
void gsched_command_builder_clear (GschedCommandBuilder *builder);
