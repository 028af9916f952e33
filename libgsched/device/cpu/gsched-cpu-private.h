/* What the files of the CPU backend share: gsched-cpu.c makes blocks and recordings, and gsched-cpu-execute.c runs
 * submissions on the threads of gsched-workers.c.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/cpu/gsched-cpu.h"
#include "device/cpu/gsched-workers.h"

/* It owns the workers. Its fields never change, so it has no lock. */
typedef struct
{
  GschedBackend backend;
  GschedWorkers *workers;
  GschedPostFunc post;
  gpointer post_data;
} GschedCpu;

/* A copy of a list of commands, in which each command names those that wait for it. It is immutable, so several
 * submissions may run it at once. */
typedef struct
{
  GschedRecording recording;
  guint32 count;
  GschedCommand *commands;
  GschedRegion *regions; /* @commands point into these two */
  guint8 *data;

  /* By command: its invocations if it is direct, else 0. A direct command is one call of a kernel on a worker, with no
   * cache to sync and nothing to decide, and takes a shorter path. */
  guint64 *direct_invocations;

  /* Command i waits for @n_predecessors[i] others. @successors[j] wait for it, for each j from @first_successors[i] up
   * to @first_successors[i + 1]. */
  guint32 *n_predecessors;
  guint32 *first_successors;
  guint32 *successors;
  GschedIndices roots; /* the commands that wait for none */
} GschedCpuRecording;

gboolean gsched_cpu_submit (GschedBackend *backend, GschedSubmission *submission, GError **error);

/* The routine that carries out any kind of command, and the number of its invocations. */
const GschedRoutine *gsched_cpu_find_routine (const GschedCommand *command, guint64 *n_invocations);

/* The routine of a test. */
gboolean gsched_cpu_run_test (const GschedRoutine *routine, GschedInvocation *invocation, GError **error);
/* Reads a command's predicate into @runs, and lowers its size to what its @size_from holds. */
gboolean gsched_cpu_decide_command (GschedCommand *command, gboolean *runs, GError **error);
