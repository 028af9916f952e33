/* Puts the times of runs into the devices' cost histories, and looks them up.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-learned-costs.h"

#include "run/queue/gsched-gpu-queue.h"

/* How much of an uneven batch's earlier time still counts after each run of it. */
#define UNEVEN_DECAY 0.9f

/* Whether a step may have done only a part of its work, or none. Its time then says nothing of another run's. */
static gboolean
may_fall_short (const GschedExecutable *executable, const GschedStep *step)
{
  const GschedAction *action = &executable->program->actions.data[step->node];

  return action->has_predicate || action->has_size_from;
}

float
gsched_sum_uneven_costs (const GschedExecutable *executable, guint32 first_step, guint32 n_steps)
{
  const GschedStep *steps = &executable->schedule->steps.data[first_step];
  float sum_us = 0;

  for (const GschedStep *step = steps; step < steps + n_steps; step++)
    if (step->kind == GSCHED_STEP_NODE && may_fall_short (executable, step))
      sum_us += MAX (step->cost_us, 1);
  return sum_us;
}

/* The key of the rough cost of a step with this data, or 0 if the step needs none. */
static guint64
find_rough_key (const GschedExecutable *executable, const GschedStep *step, const guint8 *data)
{
  const GschedAction *action = &executable->program->actions.data[step->node];
  gboolean is_gpu_kernel = step->kind == GSCHED_STEP_NODE && executable->pipelines[step->node] != NULL;
  guint64 key = ~action->cost_key; /* apart from the key that planning looks up */

  if (!is_gpu_kernel || !executable->program->problem.nodes.data[step->node].guessed)
    return 0;

  for (guint32 i = 0, word; i + sizeof word <= action->n_data; i += sizeof word)
    {
      memcpy (&word, data + action->first_data + i, sizeof word);
      key = gsched_hash_mix (key, word);
    }
  return key | 1;
}

float
gsched_estimate_step_us (const GschedExecutable *executable, const GschedStep *step, const guint8 *data)
{
  guint64 key = find_rough_key (executable, step, data);
  float cost_us;

  if (key == 0)
    return step->cost_us;
  if (gsched_cost_history_lookup (&gsched_executable_get_device (executable, step->queue)->history, key, &cost_us))
    return cost_us;
  return MAX (step->cost_us, GSCHED_UNKNOWN_COST_US);
}

void
gsched_learn_batch_time (GschedBatch *batch, const GschedRunBindings *bindings, float elapsed_us)
{
  const GschedExecutable *executable = bindings->executable;
  const GschedStep *steps = &executable->schedule->steps.data[batch->first_step];
  guint64 last_key = 0;

  gsched_assert (elapsed_us > 0);

  /* Work that was skipped this time must not be taken as free, or the next batching would put too much of it into one
   * submission. */
  if (G_UNLIKELY (batch->uneven_us > 0))
    {
      float remembered_us = MAX (batch->measured_us * UNEVEN_DECAY, batch->uneven_us);

      batch->measured_us = MAX (elapsed_us, remembered_us);
      return;
    }

  if (atomic_exchange (&batch->measured_us, elapsed_us) > 0)
    return;

  for (guint32 i = 0; i < batch->n_steps; i++)
    {
      guint64 key = find_rough_key (executable, &steps[i], bindings->data);

      if (key != 0 && key != last_key)
        gsched_cost_history_add (&gsched_executable_get_device (executable, steps[i].queue)->history, key,
                                 elapsed_us / (float) batch->n_steps);
      last_key = key;
    }
}

typedef struct
{
  guint64 key;
  guint device;
  float elapsed_us;
} Sample;

static int
compare_samples (const void *first, const void *second)
{
  const Sample *a = first;
  const Sample *b = second;

  if (a->key != b->key)
    return GSCHED_COMPARE (a->key, b->key);
  if (a->device != b->device)
    return GSCHED_COMPARE (a->device, b->device);
  return GSCHED_COMPARE (a->elapsed_us, b->elapsed_us);
}

void
gsched_learn_step_times (const GschedExecutable *executable, const GschedTiming *timings)
{
  g_autofree Sample *samples = g_new (Sample, executable->schedule->steps.len + 1);
  guint32 count = 0;

  for (guint32 index = 0; index < executable->schedule->steps.len; index++)
    {
      const GschedStep *step = &executable->schedule->steps.data[index];
      guint64 key = executable->program->actions.data[step->node].cost_key;
      double elapsed_us = timings[index].end_us - timings[index].start_us;

      if (step->kind == GSCHED_STEP_NODE && key != 0 && elapsed_us > 0 && !may_fall_short (executable, step))
        samples[count++] =
            (Sample){ .key = key, .device = gsched_queue_device (step->queue), .elapsed_us = (float) elapsed_us };
    }

  /* Nodes that are alike count by their median, since any one may have met a driver's lazy compilation or another
   * process. */
  qsort (samples, count, sizeof *samples, compare_samples);
  for (guint32 first = 0, past = 0; first < count; first = past)
    {
      const Sample *median;

      while (past < count && samples[past].key == samples[first].key && samples[past].device == samples[first].device)
        past++;
      median = &samples[first + (past - first - 1) / 2];
      gsched_cost_history_add (&gsched_engine_get_device (executable->engine, median->device)->history, median->key,
                               median->elapsed_us);
    }
}
