/* A graph of tasks on the CPU, and the libraries that run it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* It updates one cell, and may read two others. */
typedef struct
{
  guint32 out;
  guint32 n_reads;
  guint32 reads[2];
  guint32 n_predecessors;
  guint32 predecessors[3];
} Task;

/* A cell that is not read is NULL. */
typedef void (*TaskBody) (gpointer out, gconstpointer first, gconstpointer second);

typedef struct
{
  const Task *tasks;
  guint n_tasks;
  TaskBody body;
  guint8 *cells;
  gsize n_cells;
  gsize cell_bytes;
  guint n_threads;
} Tasks;

typedef struct
{
  const char *name;
  /* @run waits for all tasks. These two are not timed. */
  gpointer (*open) (const Tasks *tasks);
  void (*close) (gpointer state);
  void (*run) (gpointer state);
} Rival;

/* These are linked only where the library is installed. */
extern const Rival taskflow_rival __attribute__ ((weak));
extern const Rival tbb_rival __attribute__ ((weak));
extern const Rival openmp_rival __attribute__ ((weak));
extern const Rival starpu_rival __attribute__ ((weak));

extern const Rival plan_rival;
extern const Rival scheduler_rival;
extern const Rival inline_rival;

static inline guint8 *
find_cell (const Tasks *tasks, guint32 index)
{
  return tasks->cells + index * tasks->cell_bytes;
}

static inline void
run_task (const Tasks *tasks, const Task *task)
{
  tasks->body (find_cell (tasks, task->out), task->n_reads > 0 ? find_cell (tasks, task->reads[0]) : NULL,
               task->n_reads > 1 ? find_cell (tasks, task->reads[1]) : NULL);
}

G_END_DECLS
