/* The tasks as a plan that is replayed, and as eager launches.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "bench.h"
#include "rivals.h"

#define MAX_INLINE_US 2

typedef struct
{
  const Tasks *tasks;
  GschedContext *context;
  GschedKernel *kernels[3]; /* by the number of cells that they read */
  GschedPlan *plan;
  GschedScheduler *scheduler;
  GschedLaunch *launches[3];
  GPtrArray *buffers;
} State;

#define DEFINE_KERNEL(name, first, second)                                                                             \
  static gboolean name (GschedInvocation *call, gpointer tasks, GError **error)                                        \
  {                                                                                                                    \
    ((const Tasks *) tasks)->body (gsched_invocation_get_arg (call, 0, NULL), first, second);                          \
    return TRUE;                                                                                                       \
  }

DEFINE_KERNEL (read_none, NULL, NULL)
DEFINE_KERNEL (read_one, gsched_invocation_get_arg (call, 1, NULL), NULL)
DEFINE_KERNEL (read_two, gsched_invocation_get_arg (call, 1, NULL), gsched_invocation_get_arg (call, 2, NULL))

static State *
state_new (const Tasks *tasks)
{
  static const char *const signatures[] = { "readwrite out", "readwrite out, read a", "readwrite out, read a, read b" };
  static const GschedKernelFunc funcs[] = { read_none, read_one, read_two };
  State *state = g_new0 (State, 1);

  state->tasks = tasks;
  state->context = need (gsched_context_new_for_devices ((const char *[]){ "cpu", NULL }, &failure));
  state->buffers = g_ptr_array_new_with_free_func (g_object_unref);
  for (guint i = 0; i < G_N_ELEMENTS (funcs); i++)
    {
      state->kernels[i] =
          need (gsched_kernel_new_from_func ("task", signatures[i], 0, funcs[i], (gpointer) tasks, NULL, &failure));
      state->launches[i] = need (gsched_launch_new (state->kernels[i], &failure));
    }
  return state;
}

static void
state_free (gpointer data)
{
  State *state = data;

  for (guint i = 0; i < G_N_ELEMENTS (state->kernels); i++)
    {
      g_object_unref (state->launches[i]);
      g_object_unref (state->kernels[i]);
    }
  g_clear_object (&state->plan);
  g_clear_object (&state->scheduler);
  g_ptr_array_unref (state->buffers);
  g_object_unref (state->context);
  g_free (state);
}

static GschedBuffer *
wrap (State *state, guint8 *memory, gsize size)
{
  GschedBuffer *buffer = need (gsched_buffer_new_wrapped (state->context, "u8", (gint64[]){ (gint64) size }, 1, memory,
                                                          size, NULL, NULL, &failure));

  g_ptr_array_add (state->buffers, buffer);
  return buffer;
}

static gpointer
open_plan (const Tasks *tasks)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  g_autoptr (GschedGraph) graph = gsched_graph_new ();
  GschedTensor *whole = need (gsched_graph_add_input (graph, "cells", "u8", (const char *[]){ "n", NULL }, &failure));
  g_autofree GschedTensor **cells = g_new (GschedTensor *, tasks->n_cells);
  g_autofree char *length = g_strdup_printf ("%zu", tasks->cell_bytes);
  State *state = state_new (tasks);

  for (gsize i = 0; i < tasks->n_cells; i++)
    {
      g_autofree char *offset = g_strdup_printf ("%zu", i * tasks->cell_bytes);

      cells[i] = need (gsched_graph_add_view (graph, NULL, whole, offset, (const char *[]){ length, NULL }, &failure));
    }
  for (const Task *task = tasks->tasks; task < tasks->tasks + tasks->n_tasks; task++)
    need (gsched_graph_add_kernel (graph, state->kernels[task->n_reads],
                                   (GschedTensor *[]){ cells[task->out], cells[task->reads[0]], cells[task->reads[1]] },
                                   1 + task->n_reads, NULL, &failure));
  MUST (gsched_plan_options_set_input (options, "cells", wrap (state, tasks->cells, tasks->n_cells * tasks->cell_bytes),
                                       &failure));
  state->plan = need (gsched_context_compile (state->context, graph, options, NULL, &failure));
  return state;
}

static void
replay (gpointer state)
{
  await (gsched_plan_submit (((State *) state)->plan, &failure));
}

static State *
state_new_eager (const Tasks *tasks, guint max_inline_us)
{
  State *state = state_new (tasks);

  state->scheduler =
      g_object_new (GSCHED_TYPE_SCHEDULER, "context", state->context, "max-inline-us", max_inline_us, NULL);
  for (guint32 i = 0; i < tasks->n_cells; i++)
    wrap (state, find_cell (tasks, i), tasks->cell_bytes);
  return state;
}

static gpointer
open_scheduler (const Tasks *tasks)
{
  return state_new_eager (tasks, 0);
}

static gpointer
open_inline_scheduler (const Tasks *tasks)
{
  return state_new_eager (tasks, MAX_INLINE_US);
}

static void
launch_each (gpointer data)
{
  const State *state = data;
  GschedBuffer **cells = (GschedBuffer **) state->buffers->pdata;

  for (const Task *task = state->tasks->tasks; task < state->tasks->tasks + state->tasks->n_tasks; task++)
    MUST (gsched_scheduler_launch (state->scheduler, state->launches[task->n_reads],
                                   (GschedBuffer *[]){ cells[task->out], cells[task->reads[0]], cells[task->reads[1]] },
                                   1 + task->n_reads, NULL, &failure) != 0);
  MUST (gsched_scheduler_wait_all (state->scheduler, NULL, &failure));
}

const Rival plan_rival = { "a plan", open_plan, state_free, replay };
const Rival scheduler_rival = { "a scheduler", open_scheduler, state_free, launch_each };
const Rival inline_rival = { "a scheduler with max-inline-us", open_inline_scheduler, state_free, launch_each };
