/* Estimates when each step starts, by simulating the queues. The estimates guide where chunks are cut and which
 * bytes are reused. No result depends on them.
 *
 * Reads:    the schedule's steps, waits, input_delays, output_delays, strategy
 * Produces: each step's start_us, which is never before that of a step that it waits for; the schedule's makespan_us
 * Cost:     linear in the steps and their waits
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-queue-times.h"

/* When the steps that it waits for let a step start. Raises @local_end_us to the last end among those on its own
 * queue. */
static double
ready_us (const GschedPlanner *planner, guint32 index, double *local_end_us)
{
  const GschedStep *steps = planner->schedule->steps.data;
  const GschedStep *step = &steps[index];
  guint device = gsched_queue_device (step->queue);
  const GschedDeviceModel *model = &planner->model->devices[device];
  /* The latency of a link includes its submission. */
  double submit_us = step->kind == GSCHED_STEP_TRANSFER ? 0 : model->submit_us;
  double ready = submit_us;

  if (step->kind == GSCHED_STEP_NODE && planner->input_delays != NULL && planner->strategy.spilling == 0)
    ready += planner->input_delays[(gsize) step->node * planner->model->n_devices + device];
  GSCHED_EACH_IN (edge, &planner->waits, index)
    {
      const GschedStep *earlier = &steps[planner->waits.list.data[edge]];
      double end_us = earlier->start_us + earlier->cost_us;
      double sync_us = submit_us;

      if (earlier->queue == step->queue)
        {
          *local_end_us = MAX (*local_end_us, end_us);
          sync_us = model->barrier_us;
        }
      ready = MAX (ready, end_us + sync_us);
    }

  /* Where memory is short, a step cannot run far ahead of those before it. */
  if (planner->strategy.sequential && index > 0)
    ready = MAX (ready, steps[index - 1].start_us);
  return ready;
}

/* Whether an inserted step keeps its queue to itself until it ends. Only copies over a link overlap. */
static gboolean
blocks_queue (const GschedMachineModel *model, const GschedStep *step)
{
  guint device = gsched_queue_device (step->queue);

  gsched_assert (step->kind != GSCHED_STEP_NODE);
  return step->kind != GSCHED_STEP_TRANSFER || device == GSCHED_HOST ||
         model->devices[device].sharing != GSCHED_SHARING_LINKED;
}

void
gsched_pass_timing (GschedPlanner *planner)
{
  GschedSchedule *schedule = planner->schedule;
  const GschedMachineModel *model = planner->model;
  GschedQueueTimes queue_times[GSCHED_MAX_DEVICES * GSCHED_N_QUEUE_KINDS] = { 0 };

  gsched_assert (planner->waits.first != NULL);
  for (guint32 index = 0; index < schedule->steps.len; index++)
    {
      GschedStep *step = &schedule->steps.data[index];
      guint device = gsched_queue_device (step->queue);
      GschedQueueTimes *times = &queue_times[step->queue];
      double local_end_us = 0;
      double ready = ready_us (planner, index, &local_end_us);
      double end;

      if (step->kind == GSCHED_STEP_NODE)
        step->start_us = gsched_queue_times_add (times, planner, step->node, device, ready, local_end_us);
      else
        step->start_us = MAX (ready, times->free_us);
      end = step->start_us + step->cost_us;
      if (step->kind != GSCHED_STEP_NODE && blocks_queue (model, step))
        times->free_us = end;

      /* The run is over when its outputs are on the host. A schedule that spills has steps for that. */
      if (step->kind == GSCHED_STEP_NODE && planner->output_delays != NULL && planner->strategy.spilling == 0)
        end += planner->output_delays[(gsize) step->node * model->n_devices + device];
      schedule->makespan_us = MAX (schedule->makespan_us, end);
    }
}
