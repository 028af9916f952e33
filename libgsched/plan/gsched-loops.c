/* Plans a whole problem: a straight one at once, and one with loops level by level, from the innermost out.
 *
 * A body is planned before anything is known of what lies around it, and may take all of a pool. If the level around
 * then does not fit, all levels are planned again, with bodies that leave it more. So no level is planned more than
 * a few times, however deep it lies.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-loops.h"

/* How much of a pool the bodies leave, in one attempt after another. At 1 they hold one node's arguments. */
static const double spared_shares[] = { 0.25, 0.5, 1 };

static void
level_free (GschedLevel *level)
{
  GSCHED_EACH (body, &level->bodies)
    if (*body != NULL)
      level_free (*body);
  gsched_problem_clear (&level->problem);
  gsched_vector_clear (&level->nodes);
  gsched_vector_clear (&level->bodies);
  gsched_vector_clear (&level->origins);
  gsched_vector_clear (&level->ports);
  g_clear_pointer (&level->schedule, gsched_schedule_unref);
  g_free (level);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedLevel, level_free)

/* Why a level could not be planned. */
typedef struct
{
  guint64 overflowing; /* the pools that bodies inside it might relieve */
  guint32 culprit;
  GError *error;
} Failure;

/* The device whose nodes use the most bytes from outside the body. */
static guint
find_main_device (const GschedSchedule *schedule)
{
  guint64 weights[GSCHED_MAX_DEVICES] = { 0 };
  guint best = GSCHED_HOST;

  GSCHED_EACH (step, &schedule->steps)
    {
      guint device = gsched_queue_device (step->queue);

      if (step->kind != GSCHED_STEP_NODE)
        continue;
      weights[device] = MAX (weights[device], 1);
      GSCHED_EACH_OPERAND (operand, schedule, step)
        if (schedule->places.data[operand->place].arena == GSCHED_NONE)
          weights[device] = gsched_add_saturating (weights[device], operand->size);
      if (weights[device] > weights[best])
        best = device;
    }
  return best;
}

/* Sums up a planned body for the level around it. */
static void
finish_body (GschedLevel *level, GschedLoops *loops)
{
  const GschedDeviceModel *device;

  gsched_assert (level->schedule->steps.len > 0);
  gsched_level_list_ports (level, loops);
  level->device = find_main_device (level->schedule);

  /* The rounds of one chunk have only a barrier between them. */
  device = &loops->model->devices[level->device];
  level->round_us = level->schedule->makespan_us;
  if (level->schedule->chunks.len == 1)
    level->round_us += device->barrier_us - device->submit_us;
}

static gboolean
run_passes (GschedLevel *level, const GschedLoops *loops, Failure *failure)
{
  GschedSurroundings surroundings = { .n_arena_roots = level->n_arena_roots };
  GschedProblem problem = level->problem;
  guint32 culprit;

  if (level->loop != GSCHED_NONE)
    {
      surroundings.is_body = TRUE;
      surroundings.n_other_bodies = loops->nesting.n_loops - 1;
      surroundings.tight_pools = loops->tight_pools;
      surroundings.spared_share = loops->spared_share;
    }
  problem.images = loops->image_table.images;
  problem.image_memory = loops->image_table.image_memory;
  level->schedule = gsched_planner_run (&problem, loops->model, loops->image_alignments, surroundings,
                                        &failure->overflowing, &culprit, &failure->error);
  if (level->schedule != NULL)
    return TRUE;
  failure->culprit = culprit != GSCHED_NONE ? level->nodes.data[culprit] : level->loop;
  return FALSE;
}

static GschedLevel *
plan_level (GschedLoops *loops, guint32 loop, Failure *failure)
{
  const GschedProblem *problem = loops->problem;
  g_autoptr (GschedLevel) level = g_new0 (GschedLevel, 1);
  guint32 first = loop != GSCHED_NONE ? loop + 1 : 0;
  guint32 end = loop != GSCHED_NONE ? gsched_problem_skip_node (problem, loop) : problem->nodes.len;

  level->loop = loop;
  for (guint32 node = first; node < end; node = gsched_problem_skip_node (problem, node))
    {
      GschedLevel *body = NULL;

      if (!loops->nesting.is_live[node])
        continue;
      if (problem->nodes.data[node].n_inner > 0)
        {
          body = plan_level (loops, node, failure);
          if (body == NULL)
            return NULL;
        }
      gsched_vector_push (&level->nodes, node);
      gsched_vector_push (&level->bodies, body);
    }

  gsched_level_cut (level, loops);
  if (!run_passes (level, loops, failure))
    return NULL;
  if (loop != GSCHED_NONE)
    finish_body (level, loops);
  return g_steal_pointer (&level);
}

/* Makes the next attempt's bodies leave more of the pools that overflowed. Returns whether anything is left to try. */
static gboolean
spare_more (GschedLoops *loops, guint64 overflowing, gsize *n_shares_tried)
{
  guint64 pools = overflowing & GSCHED_OWN_POOLS;
  gboolean has_new_pools = (pools & ~loops->tight_pools) != 0;
  gboolean has_new_share = *n_shares_tried < G_N_ELEMENTS (spared_shares);

  if (pools == 0 || (!has_new_pools && !has_new_share))
    return FALSE;
  loops->tight_pools |= pools;
  if (has_new_share)
    loops->spared_share = spared_shares[(*n_shares_tried)++];
  return TRUE;
}

static GschedSchedule *
plan_levels (GschedLoops *loops, guint32 *culprit, GError **error)
{
  gsize n_shares_tried = 0;

  for (;;)
    {
      Failure failure = { 0 };
      g_autoptr (GschedLevel) outermost = plan_level (loops, GSCHED_NONE, &failure);

      if (outermost != NULL)
        return gsched_level_splice (outermost, loops);
      if (!spare_more (loops, failure.overflowing, &n_shares_tried))
        {
          *culprit = failure.culprit;
          g_propagate_error (error, failure.error);
          return NULL;
        }
      g_error_free (failure.error);
    }
}

static void
loops_init (GschedLoops *loops)
{
  const GschedProblem *problem = loops->problem;

  gsched_nesting_init (&loops->nesting, problem, loops->model);
  loops->local_indices = gsched_indices_new (problem->nodes.len, GSCHED_NONE);
  loops->alignment = problem->images.len > 0 ? GSCHED_TEXEL_ALIGNMENT : 1;
  for (guint device = 0; device < loops->model->n_devices; device++)
    loops->alignment = MAX (loops->alignment, gsched_machine_model_alignment (loops->model, gsched_own_pool (device)));
  GSCHED_EACH (type, &problem->images)
    gsched_vector_push (&loops->image_table.images, *type);
  GSCHED_EACH (memory, &problem->image_memory)
    gsched_vector_push (&loops->image_table.image_memory, *memory);
}

static void
loops_clear (GschedLoops *loops)
{
  gsched_nesting_clear (&loops->nesting);
  gsched_problem_clear (&loops->image_table);
  g_free (loops->local_indices);
}

static gboolean
has_loops (const GschedProblem *problem)
{
  GSCHED_EACH (node, &problem->nodes)
    if (node->n_inner > 0)
      return TRUE;
  return FALSE;
}

/* Alignments are powers of two, so the largest suits all. */
static guint64
find_image_alignment (const GschedProblem *problem, const GschedMachineModel *model, guint device)
{
  guint64 largest = 1;

  for (guint32 image = 1; image <= problem->images.len; image++)
    largest = MAX (largest, gsched_problem_get_image_memory (problem, model, image, device)->alignment);
  return largest;
}

GschedSchedule *
gsched_schedule_new (const GschedProblem *problem, const GschedMachineModel *model, guint32 *culprit, GError **error)
{
  guint64 image_alignments[GSCHED_MAX_DEVICES];
  GschedLoops loops = { .problem = problem, .model = model, .image_alignments = image_alignments };
  GschedSchedule *schedule;
  guint64 overflowing;

  for (guint device = 0; device < model->n_devices; device++)
    image_alignments[device] = find_image_alignment (problem, model, device);
  if (!has_loops (problem))
    return gsched_planner_run (problem, model, image_alignments, (GschedSurroundings){ 0 }, &overflowing, culprit,
                               error);

  *culprit = GSCHED_NONE;
  loops_init (&loops);
  schedule = plan_levels (&loops, culprit, error);
  loops_clear (&loops);
  return schedule;
}
