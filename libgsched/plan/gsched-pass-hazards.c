/* Finds the earlier steps that each step must wait for: those that use the same bytes of a place, where either
 * writes.
 *
 * The dependencies pass did this for nodes and roots. This one sees the inserted copies too, and that each pool has
 * a place of its own. Later passes turn the waits into semaphores (chunks) and barriers.
 *
 * Reads:    the schedule's steps, operands and places; each node's "after"
 * Produces: waits, which name only earlier steps; operand_flags
 * Cost:     that of the interval maps in base/gsched-hazards.h, near-linear in the number of operands
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-hazards.h"
#include "plan/gsched-planner.h"

typedef struct
{
  GschedPlanner *planner;
  guint32 step;           /* the one whose waits are being found */
  guint32 *operand_steps; /* by operand: its step */
  guint32 *last_waiters;  /* by step: the last that waited for it, so that no wait is listed twice */
} HazardPass;

static void
wait_for (HazardPass *pass, guint32 earlier)
{
  gsched_assert (earlier < pass->step);
  if (pass->last_waiters[earlier] != pass->step)
    gsched_vector_push (&pass->planner->waits.list, earlier);
  pass->last_waiters[earlier] = pass->step;
}

static void
on_conflict (gpointer user, gpointer earlier, guint64 written, gpointer data)
{
  HazardPass *pass = data;
  const GschedOperand *operands = pass->planner->schedule->operands.data;
  gsize index = (const GschedOperand *) earlier - operands;

  if (pass->operand_steps[index] == pass->step)
    return;
  pass->planner->operand_flags[index] |= GSCHED_OPERAND_HAS_SUCCESSOR;
  pass->planner->operand_flags[(const GschedOperand *) user - operands] |= GSCHED_OPERAND_HAS_PREDECESSOR;
  wait_for (pass, pass->operand_steps[index]);
}

static const GschedHazardClass operand_hazards = { .follow = on_conflict };

static GschedAccess
effective_access (const GschedOperand *operand)
{
  /* The start of an image's life changes its layout, which writes its memory. */
  if (operand->is_fresh)
    return operand->access | GSCHED_ACCESS_WRITE;
  /* An argument that a shader never accesses is still bound, so its place must stay until then. */
  return operand->access != GSCHED_ACCESS_NONE ? operand->access : GSCHED_ACCESS_READ;
}

static void
wait_for_operands (HazardPass *pass, GschedHazards *hazards)
{
  const GschedSchedule *schedule = pass->planner->schedule;

  GSCHED_EACH_OPERAND (operand, schedule, &schedule->steps.data[pass->step])
    {
      guint pool = schedule->places.data[operand->place].pool;
      /* Memory that is not coherent is flushed in whole granules, so neighbours within one conflict. */
      guint64 granule = gsched_machine_model_coherence_bytes (pass->planner->model, pool);
      guint64 start = operand->offset / granule * granule;

      pass->operand_steps[operand - schedule->operands.data] = pass->step;
      gsched_hazards_access (&hazards[operand->place], &operand_hazards, start,
                             gsched_align_up (operand->offset + operand->size, granule) - start,
                             effective_access (operand), (gpointer) operand, pass);
    }
}

void
gsched_pass_hazards (GschedPlanner *planner)
{
  const GschedProblem *problem = planner->problem;
  const GschedSchedule *schedule = planner->schedule;
  g_autofree GschedHazards *hazards = g_new0 (GschedHazards, schedule->places.len + 1);
  g_autofree guint32 *operand_steps = gsched_indices_new (schedule->operands.len, 0);
  g_autofree guint32 *last_waiters = gsched_indices_new (schedule->steps.len, GSCHED_NONE);
  g_autofree guint32 *node_steps = gsched_indices_new (problem->nodes.len, 0);
  HazardPass pass = { .planner = planner, .operand_steps = operand_steps, .last_waiters = last_waiters };

  gsched_assert (planner->waits.list.len == 0);
  planner->operand_flags = g_malloc0 (schedule->operands.len + 1);
  planner->waits.first = gsched_indices_new (schedule->steps.len, 0);
  for (; pass.step < schedule->steps.len; pass.step++)
    {
      const GschedStep *step = &schedule->steps.data[pass.step];
      const GschedNode *node = &problem->nodes.data[step->node];

      wait_for_operands (&pass, hazards);
      if (step->kind == GSCHED_STEP_NODE)
        {
          node_steps[step->node] = pass.step;
          for (guint32 i = 0; i < node->n_after; i++)
            wait_for (&pass, node_steps[problem->after.data[node->first_after + i]]);
        }
      if ((problem->debug & (GSCHED_DEBUG_SERIAL | GSCHED_DEBUG_NAN)) && pass.step > 0)
        wait_for (&pass, pass.step - 1);
      planner->waits.first[pass.step + 1] = planner->waits.list.len;
    }
  for (guint32 place = 0; place < schedule->places.len; place++)
    gsched_hazards_clear (&hazards[place], &operand_hazards);
}
