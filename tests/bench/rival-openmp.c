/* The tasks as OpenMP's, with depend clauses.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "rivals.h"

static gpointer
open_openmp (const Tasks *tasks)
{
  return (gpointer) tasks;
}

static void
close_openmp (gpointer tasks)
{
}

/* clang-format off */
static void
run_openmp (gpointer data)
{
  const Tasks *tasks = data;

#pragma omp parallel num_threads (tasks->n_threads)
#pragma omp single
  for (const Task *task = tasks->tasks; task < tasks->tasks + tasks->n_tasks; task++)
    {
#pragma omp task depend (inout : *find_cell (tasks, task->out)) \
                 depend (iterator (guint32 i = 0 : task->n_reads), in : *find_cell (tasks, task->reads[i]))
      run_task (tasks, task);
    }
}
/* clang-format on */

const Rival openmp_rival = { "OpenMP", open_openmp, close_openmp, run_openmp };
