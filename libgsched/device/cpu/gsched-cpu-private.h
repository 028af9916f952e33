/* What the files of the CPU backend share.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/cpu/gsched-cpu.h"
#include "device/cpu/gsched-workers.h"

typedef struct
{
  GschedBackend backend;
  GschedWorkers *workers;
  GschedPostFunc post;
  gpointer post_data;
} GschedCpu;

/* A copy of some commands, with their links turned round. */
typedef struct
{
  GschedRecording recording;
  guint32 count;
  GschedCommand *commands;
  GschedRegion *regions;
  guint8 *data;
  guint64 *plain_counts; /* the invocations of each kernel that is only one call on a worker; else 0 */
  guint32 *n_predecessors;
  guint32 *first_successors;
  guint32 *successors;
  GschedIndices roots;
} GschedCpuRecording;

gboolean gsched_cpu_submit (GschedBackend *backend, GschedSubmission *submission, GError **error);

/* The routine that carries out any kind of command, and the number of its invocations. */
const GschedRoutine *gsched_cpu_find_routine (const GschedCommand *command, guint64 *n_invocations);
