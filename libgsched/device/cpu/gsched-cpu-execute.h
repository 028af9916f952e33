/* A GschedCpuExecution is a submission that the workers are running. It has no lock, and the thread that counts its
 * last command or task frees it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/cpu/gsched-cpu-private.h"

typedef struct _GschedCpuExecution GschedCpuExecution;

/* Hands one command to another thread. It is filled in only when that happens. */
typedef struct
{
  GschedTask task;
  GschedCpuExecution *execution;
} GschedCpuCommandTask;

/* It lives as long as @remaining is not 0. */
struct _GschedCpuExecution
{
  GschedCpu *cpu;
  GschedSubmission *submission;
  const GschedCommand *commands;
  GschedCpuRecording *recording; /* NULL for a single command */
  guint32 report_every;
  atomic_uint *n_ended_predecessors; /* by command; it lies behind @tasks */
  _Atomic (GError *) error;          /* the first failure */
  GSCHED_PADDING;
  atomic_uint remaining;        /* the commands that are not yet counted as ended, and the tasks of the roots */
  GschedCpuCommandTask tasks[]; /* by command */
};

/* In gsched-cpu-execute.c. */

/* These two run a part of a split. */
void gsched_cpu_execution_run_invocations (GschedCpuExecution *execution,
                                           const GschedCommand *command,
                                           guint64 first,
                                           guint64 past);
void gsched_cpu_execution_run_roots (GschedCpuExecution *execution, guint64 first, guint64 past);
/* Ends a command that left its chain: a split one, or one that ran on the main context. */
void gsched_cpu_execution_finish_elsewhere (GschedCpuExecution *execution, guint32 index);
/* Takes @count from what remains, and ends the submission if that was all. */
void gsched_cpu_execution_release (GschedCpuExecution *execution, guint32 count);

/* In gsched-cpu-split.c. */

/* Runs @count invocations with other workers, in parts of at least @grain. Returns whether the calling worker has ended
 * the last part. If not, the one that does ends the command. */
gboolean gsched_cpu_split_command (
    GschedCpuExecution *execution, guint32 index, const GschedCommand *command, guint64 count, guint64 grain);
/* Has the workers start the commands that wait for none. */
void gsched_cpu_split_roots (GschedCpuExecution *execution);
