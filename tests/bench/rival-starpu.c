/* The tasks on StarPU, which infers their dependencies. Its workers spin, so they are paused between runs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <starpu.h>

#include "rivals.h"

typedef struct
{
  const Tasks *tasks;
  struct starpu_codelet codelets[3];
  starpu_data_handle_t handles[];
} State;

static void
run_body (void *cells[], void *tasks)
{
  gpointer pointers[3] = { NULL };

  for (int i = 0; i < starpu_task_get_current ()->cl->nbuffers; i++)
    pointers[i] = find_cell (tasks, (STARPU_VARIABLE_GET_PTR (cells[i]) - (guintptr) ((const Tasks *) tasks)->cells) /
                                        ((const Tasks *) tasks)->cell_bytes);
  ((const Tasks *) tasks)->body (pointers[0], pointers[1], pointers[2]);
}

static gpointer
open_starpu (const Tasks *tasks)
{
  State *state = g_malloc0 (sizeof (State) + tasks->n_cells * sizeof (starpu_data_handle_t));
  struct starpu_conf settings;

  g_setenv ("STARPU_SILENT", "1", FALSE);
  starpu_conf_init (&settings);
  settings.ncpus = (int) tasks->n_threads;
  settings.nopencl = settings.ncuda = 0;
  if (starpu_init (&settings) != 0)
    g_error ("StarPU does not start");
  state->tasks = tasks;
  for (int i = 0; i < 3; i++)
    state->codelets[i] = (struct starpu_codelet){ .cpu_funcs = { run_body },
                                                  .nbuffers = 1 + i,
                                                  .modes = { STARPU_RW, i > 0 ? STARPU_R : STARPU_NONE,
                                                             i > 1 ? STARPU_R : STARPU_NONE } };
  for (guint32 i = 0; i < tasks->n_cells; i++)
    starpu_variable_data_register (&state->handles[i], STARPU_MAIN_RAM, (guintptr) find_cell (tasks, i),
                                   tasks->cell_bytes);
  starpu_pause ();
  return state;
}

static void
close_starpu (gpointer data)
{
  State *state = data;

  starpu_resume ();
  for (gsize i = 0; i < state->tasks->n_cells; i++)
    starpu_data_unregister (state->handles[i]);
  starpu_shutdown ();
  g_free (state);
}

static void
run_starpu (gpointer data)
{
  State *state = data;

  starpu_resume ();
  for (const Task *task = state->tasks->tasks; task < state->tasks->tasks + state->tasks->n_tasks; task++)
    {
      struct starpu_task *made = starpu_task_create ();

      made->cl = &state->codelets[task->n_reads];
      made->cl_arg = (gpointer) state->tasks;
      for (guint32 i = 0; i <= task->n_reads; i++)
        made->handles[i] = state->handles[i == 0 ? task->out : task->reads[i - 1]];
      if (starpu_task_submit (made) != 0)
        g_error ("StarPU refuses a task");
    }
  starpu_task_wait_for_all ();
  starpu_pause ();
}

const Rival starpu_rival = { "StarPU", open_starpu, close_starpu, run_starpu };
