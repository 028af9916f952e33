/* Graphs of C kernels on all cores, against other task libraries.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"
#include "cholesky.h"
#include "rivals.h"

#define SIDE 100
#define COUNT (SIDE * SIDE)
#define CACHE_LINE 64
#define N_RIVALS 3

typedef struct
{
  GArray *list;
  guint32 *writers; /* by cell: one more than the last task that wrote it */
} Builder;

/* A library, with cells of its own. */
typedef struct
{
  const Rival *rival;
  Tasks tasks;
  gpointer state;
} Entrant;

/* No cell is written after it has been read, so the last writers are all that a task waits for. */
static void
add_task (Builder *builder, Task task)
{
  for (guint32 i = 0; i <= task.n_reads; i++)
    {
      guint32 writer = builder->writers[i == 0 ? task.out : task.reads[i - 1]];

      if (writer > 0 && (i < 2 || task.reads[0] != task.reads[1]))
        task.predecessors[task.n_predecessors++] = writer - 1;
    }
  g_array_append_val (builder->list, task);
  builder->writers[task.out] = builder->list->len;
}

static void
add_chain (Builder *builder)
{
  for (guint32 i = 0; i < COUNT; i++)
    add_task (builder, (Task){ 0 });
}

static void
add_independent (Builder *builder)
{
  for (guint32 i = 0; i < COUNT; i++)
    add_task (builder, (Task){ i });
}

static void
add_wavefront (Builder *builder)
{
  for (guint32 i = 0; i < COUNT; i++)
    add_task (builder, (Task){ i,
                               (i % SIDE > 0) + (i >= SIDE),
                               { i % SIDE > 0 ? i - 1 : MAX (i, SIDE) - SIDE, MAX (i, SIDE) - SIDE } });
}

static void
add_cholesky (Builder *builder)
{
  for (guint32 k = 0; k < N_TILES; k++)
    {
      add_task (builder, (Task){ k * N_TILES + k });
      for (guint32 i = k + 1; i < N_TILES; i++)
        add_task (builder, (Task){ i * N_TILES + k, 1, { k * N_TILES + k } });
      for (guint32 i = k + 1; i < N_TILES; i++)
        for (guint32 j = k + 1; j <= i; j++)
          add_task (builder, (Task){ i * N_TILES + j, 2, { i * N_TILES + k, j * N_TILES + k } });
    }
}

static void
add_up (gpointer out, gconstpointer first, gconstpointer second)
{
  *(guint32 *) out +=
      1 + (first != NULL ? *(const guint32 *) first : 0) + (second != NULL ? *(const guint32 *) second : 0);
}

static void
run (gpointer entrant)
{
  ((Entrant *) entrant)->rival->run (((Entrant *) entrant)->state);
}

static void
refill (gpointer entrant)
{
  cholesky_fill (((Entrant *) entrant)->tasks.cells);
}

static gboolean
is_right (const Tasks *tasks, guint n_calls)
{
  Tasks serial = *tasks;
  g_autofree guint8 *cells = NULL;

  if (tasks->body == cholesky_step)
    return cholesky_is_right (tasks->cells);
  serial.cells = cells = g_malloc0_n (tasks->n_cells, tasks->cell_bytes);
  for (guint i = 0; i < n_calls * tasks->n_tasks; i++)
    run_task (&serial, &tasks->tasks[i % tasks->n_tasks]);
  return memcmp (cells, tasks->cells, tasks->n_cells * tasks->cell_bytes) == 0;
}

/* The first of @rivals is gsched, and the last has @last_target. */
static void
compare (const char *name, void (*add) (Builder *), const Rival *const *rivals, double last_target)
{
  gboolean factors = add == add_cholesky;
  gsize n_cells = factors ? N_TILES * N_TILES : add == add_chain ? 1 : COUNT;
  g_autoptr (GArray) list = g_array_new (FALSE, FALSE, sizeof (Task));
  g_autofree guint32 *writers = g_new0 (guint32, n_cells);
  Contender all[N_RIVALS] = { 0 };
  Entrant entrants[N_RIVALS];

  add (&(Builder){ list, writers });
  for (guint i = 0; i < N_RIVALS; i++)
    {
      Tasks *tasks = &entrants[i].tasks;

      if (rivals[i] == NULL)
        continue;
      entrants[i] = (Entrant){ rivals[i],
                               { (Task *) list->data, list->len, factors ? cholesky_step : add_up, NULL, n_cells,
                                 factors ? sizeof (Tile) : CACHE_LINE, g_get_num_processors () } };
      tasks->cells = g_aligned_alloc0 (n_cells, tasks->cell_bytes, CACHE_LINE);
      entrants[i].state = rivals[i]->open (tasks);
      all[i] = (Contender){ i == 0 ? name : rivals[i]->name, run, &entrants[i], factors ? refill : NULL };
    }
  race (all, N_RIVALS, rivals[0] == &plan_rival && !factors ? 105 : 15);
  for (guint i = 0; i < N_RIVALS; i++)
    {
      if (rivals[i] == NULL)
        continue;
      rivals[i]->close (entrants[i].state);
      if (!is_right (&entrants[i].tasks, all[i].n_calls))
        g_error ("%s: %s gave a wrong result", name, rivals[i]->name);
      g_aligned_free (entrants[i].tasks.cells);
      if (i > 0)
        report (&all[0], &all[i], i == N_RIVALS - 1 ? last_target : 1);
    }
}

void
bench_replays (void)
{
  const Rival *const replaying[] = { &plan_rival, &taskflow_rival, &tbb_rival };

  compare ("Replay 10,000 C kernels, a chain", add_chain, replaying, 1);
  compare ("Replay 10,000 C kernels, independent", add_independent, replaying, 1);
  compare ("Replay 10,000 C kernels, a wavefront", add_wavefront, replaying, 1);
}

void
bench_eager (void)
{
  const Rival *const eager[] = { &scheduler_rival, &openmp_rival, &starpu_rival };
  const Rival *const inlining[] = { &inline_rival, &openmp_rival, NULL };

  compare ("10,000 eager C kernels, a chain", add_chain, eager, 0.1);
  compare ("10,000 eager C kernels, independent", add_independent, eager, 0.1);
  compare ("10,000 eager C kernels, a wavefront", add_wavefront, eager, 0.1);
  compare ("10,000 inline C kernels, a chain", add_chain, inlining, 1);
  compare ("10,000 inline C kernels, independent", add_independent, inlining, 1);
  compare ("10,000 inline C kernels, a wavefront", add_wavefront, inlining, 1);
}

void
bench_cholesky (void)
{
  compare ("Cholesky in 16 x 16 tiles, a plan", add_cholesky, (const Rival *[]){ &plan_rival, &openmp_rival, NULL }, 1);
  compare ("Cholesky in 16 x 16 tiles, eagerly", add_cholesky,
           (const Rival *[]){ &scheduler_rival, &openmp_rival, NULL }, 1);
}
