/* Finds what each step waits for, from the places that it uses, and estimates when it runs. Near-linear.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-hazards.h"
#include "plan/gsched-passes.h"

typedef struct
{
  GschedPlanner *planner;
  guint32 step;
  guint32 *operand_steps;
  guint32 *last_waiters; /* by step */
} Waiter;

static void
wait_for (Waiter *waiter, guint32 earlier)
{
  if (waiter->last_waiters[earlier] != waiter->step)
    gsched_vector_push (&waiter->planner->waits.list, earlier);
  waiter->last_waiters[earlier] = waiter->step;
}

static void
follow (gpointer user, gpointer earlier, guint64 written, gpointer data)
{
  Waiter *waiter = data;
  const GschedOperand *operands = waiter->planner->schedule->operands.data;
  gsize index = (const GschedOperand *) earlier - operands;

  if (waiter->operand_steps[index] == waiter->step)
    return;
  waiter->planner->operand_flags[index] |= GSCHED_OPERAND_FOLLOWED;
  waiter->planner->operand_flags[(const GschedOperand *) user - operands] |= GSCHED_OPERAND_FOLLOWS;
  wait_for (waiter, waiter->operand_steps[index]);
}

static const GschedHazardClass operand_hazards = { .follow = follow };

static void
wait_for_operands (Waiter *waiter, GschedHazards *hazards)
{
  const GschedSchedule *schedule = waiter->planner->schedule;

  GSCHED_EACH_OPERAND (operand, schedule, &schedule->steps.data[waiter->step])
    {
      guint pool = schedule->places.data[operand->place].pool;
      guint64 unit =
          gsched_pool_is_own (pool) ? 1 : waiter->planner->model->devices[gsched_pool_device (pool)].coherence_bytes;
      guint64 start = operand->offset / unit * unit;

      waiter->operand_steps[operand - schedule->operands.data] = waiter->step;
      /* An argument that a shader never touches is still bound, so its place must stay until then. */
      gsched_hazards_access (&hazards[operand->place], &operand_hazards, start,
                             gsched_align_up (operand->offset + operand->size, unit) - start,
                             operand->access != GSCHED_ACCESS_NONE ? operand->access : GSCHED_ACCESS_READ,
                             (gpointer) operand, waiter);
    }
}

static void
find_waits (GschedPlanner *planner)
{
  const GschedProblem *problem = planner->problem;
  const GschedSchedule *schedule = planner->schedule;
  g_autofree GschedHazards *hazards = g_new0 (GschedHazards, schedule->places.len + 1);
  g_autofree guint32 *operand_steps = gsched_indices_new (schedule->operands.len, 0);
  g_autofree guint32 *last_waiters = gsched_indices_new (schedule->steps.len, GSCHED_NONE);
  g_autofree guint32 *node_steps = gsched_indices_new (problem->nodes.len, 0);
  Waiter waiter = { planner, 0, operand_steps, last_waiters };

  planner->operand_flags = g_malloc0 (schedule->operands.len + 1);
  planner->waits.first = gsched_indices_new (schedule->steps.len, 0);
  for (; waiter.step < schedule->steps.len; waiter.step++)
    {
      const GschedStep *step = &schedule->steps.data[waiter.step];
      const GschedNode *node = &problem->nodes.data[step->node];

      wait_for_operands (&waiter, hazards);
      if (step->kind == GSCHED_STEP_NODE)
        {
          node_steps[step->node] = waiter.step;
          for (guint32 i = 0; i < node->n_after; i++)
            wait_for (&waiter, node_steps[problem->after.data[node->first_after + i]]);
        }
      if ((problem->debug & GSCHED_DEBUG_SERIAL) && waiter.step > 0)
        wait_for (&waiter, waiter.step - 1);
      planner->waits.first[waiter.step + 1] = planner->waits.list.len;
    }
  for (guint32 place = 0; place < schedule->places.len; place++)
    gsched_hazards_clear (&hazards[place], &operand_hazards);
}

static double
ready_us (const GschedPlanner *planner, guint32 index, double *followed_us)
{
  const GschedStep *steps = planner->schedule->steps.data, *step = &steps[index];
  guint device = gsched_queue_device (step->queue);
  const GschedDeviceModel *model = &planner->model->devices[device];
  /* The latency of a link includes its submission. */
  double submit_us = step->kind == GSCHED_STEP_TRANSFER ? 0 : model->submit_us;
  double ready = submit_us;

  if (step->kind == GSCHED_STEP_NODE && planner->arrivals != NULL && planner->thrift.spilling == 0)
    ready += planner->arrivals[(gsize) step->node * planner->model->n_devices + device];
  GSCHED_EACH_IN (edge, &planner->waits, index)
    {
      const GschedStep *earlier = &steps[planner->waits.list.data[edge]];

      if (earlier->queue == step->queue)
        *followed_us = MAX (*followed_us, earlier->start_us + earlier->cost_us);
      ready = MAX (ready, earlier->start_us + earlier->cost_us +
                              (earlier->queue == step->queue ? model->barrier_us : submit_us));
    }
  /* Where memory is short, a step cannot run far ahead of those before it. */
  return planner->thrift.lean && index > 0 ? MAX (ready, steps[index - 1].start_us) : ready;
}

void
gsched_plan_timing (GschedPlanner *planner)
{
  GschedSchedule *schedule = planner->schedule;
  const GschedMachineModel *model = planner->model;
  GschedTrack tracks[GSCHED_MAX_DEVICES * GSCHED_N_QUEUE_KINDS] = { 0 };

  find_waits (planner);
  for (guint32 index = 0; index < schedule->steps.len; index++)
    {
      GschedStep *step = &schedule->steps.data[index];
      guint device = gsched_queue_device (step->queue);
      GschedTrack *track = &tracks[step->queue];
      double followed = 0, ready = ready_us (planner, index, &followed), end;

      step->start_us = step->kind == GSCHED_STEP_NODE
                           ? gsched_track_add (track, planner, step->node, device, ready, followed)
                           : MAX (ready, track->free_us);
      end = step->start_us + step->cost_us;
      if (step->kind == GSCHED_STEP_POISON ||
          (step->kind == GSCHED_STEP_TRANSFER &&
           (device == GSCHED_HOST || model->devices[device].sharing != GSCHED_SHARING_LINKED)))
        track->free_us = end;
      if (step->kind == GSCHED_STEP_NODE && planner->departures != NULL && planner->thrift.spilling == 0)
        end += planner->departures[(gsize) step->node * model->n_devices + device];
      schedule->makespan_us = MAX (schedule->makespan_us, end);
    }
}
