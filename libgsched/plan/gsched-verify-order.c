/* Decides happens-before. Between chunks it compares vector clocks (Fidge, Mattern, 1988), and within a GPU's chunk
 * layers, both in constant time. Within a CPU's chunk it searches the steps' waits.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-verify-order.h"

struct _GschedPrecedence
{
  const GschedSchedule *schedule;
  const GschedMachineModel *model;
  guint n_queues;
  guint32 *clocks; /* by chunk and queue: past the last chunk of that queue that has surely ended */
  guint64 *visits; /* by step: the last search that met it */
  guint64 n_searches;
  GschedIndices stack;
};

/* Checks that a chunk holds the steps from @first_step on, and that they wait only for earlier ones in it. */
static gboolean
check_steps (const GschedSchedule *schedule, guint32 index, guint32 first_step, GError **error)
{
  const GschedChunk *chunk = &schedule->chunks.data[index];

  if (chunk->first_step != first_step || chunk->n_steps == 0 || first_step + chunk->n_steps > schedule->steps.len)
    return gsched_fail (error, VALIDATION, "Chunk %u does not hold the steps after those of the chunk before it",
                        index);
  for (guint32 at = first_step; at < first_step + chunk->n_steps; at++)
    {
      const GschedStep *step = &schedule->steps.data[at];

      if (step->chunk != index || step->queue != chunk->queue || (at > first_step && step->layer < step[-1].layer))
        return gsched_fail (error, VALIDATION, "Step %u is out of place in chunk %u", at, index);
      GSCHED_EACH_IN (link, &schedule->waits, at)
        if (schedule->waits.list.data[link] < first_step || schedule->waits.list.data[link] >= at)
          return gsched_fail (error, VALIDATION, "Step %u waits for a step that is not before it in its chunk", at);
    }
  return TRUE;
}

/* Merges the clocks of the chunks that this one waits for. @latest has, by queue, the number past its last chunk so
 * far. */
static gboolean
set_clock (GschedPrecedence *precedence, guint32 index, guint32 *latest, GError **error)
{
  const GschedChunk *chunks = precedence->schedule->chunks.data;
  guint32 *clock = &precedence->clocks[(gsize) index * precedence->n_queues];

  GSCHED_EACH (earlier, &chunks[index].after)
    {
      if (*earlier >= index)
        return gsched_fail (error, VALIDATION, "Chunk %u waits for the later chunk %u", index, *earlier);
      for (guint queue = 0; queue < precedence->n_queues; queue++)
        clock[queue] = MAX (clock[queue], precedence->clocks[(gsize) *earlier * precedence->n_queues + queue]);
      clock[chunks[*earlier].queue] = MAX (clock[chunks[*earlier].queue], *earlier + 1);
    }
  if (clock[chunks[index].queue] != latest[chunks[index].queue])
    return gsched_fail (error, VALIDATION, "Chunk %u does not wait for the one before it on its queue", index);
  latest[chunks[index].queue] = index + 1;
  return TRUE;
}

GschedPrecedence *
gsched_precedence_new (const GschedSchedule *schedule, const GschedMachineModel *model, GError **error)
{
  g_autoptr (GschedPrecedence) precedence = g_new0 (GschedPrecedence, 1);
  guint32 latest[GSCHED_MAX_DEVICES * GSCHED_N_QUEUE_KINDS] = { 0 };
  guint32 n_steps = 0;

  precedence->schedule = schedule;
  precedence->model = model;
  precedence->n_queues = model->n_devices * GSCHED_N_QUEUE_KINDS;
  precedence->clocks = gsched_indices_new ((gsize) schedule->chunks.len * precedence->n_queues, 0);
  precedence->visits = g_new0 (guint64, schedule->steps.len + 1);
  for (guint32 index = 0; index < schedule->chunks.len; index++)
    {
      if (!check_steps (schedule, index, n_steps, error))
        return NULL;
      if (!set_clock (precedence, index, latest, error))
        return NULL;
      n_steps += schedule->chunks.data[index].n_steps;
    }
  if (n_steps != schedule->steps.len)
    return gsched_fail_null (error, VALIDATION, "Step %u is in no chunk", n_steps);
  return g_steal_pointer (&precedence);
}

void
gsched_precedence_free (GschedPrecedence *precedence)
{
  gsched_vector_clear (&precedence->stack);
  g_free (precedence->clocks);
  g_free (precedence->visits);
  g_free (precedence);
}

/* A depth-first search backwards from @later. Waits point backwards, so it need not go below @earlier. */
static gboolean
is_linked (GschedPrecedence *precedence, guint32 earlier, guint32 later)
{
  const GschedLists *links = &precedence->schedule->waits;

  precedence->n_searches++;
  precedence->stack.len = 0;
  gsched_vector_push (&precedence->stack, later);
  while (precedence->stack.len > 0)
    {
      guint32 step = precedence->stack.data[--precedence->stack.len];

      GSCHED_EACH_IN (link, links, step)
        {
          guint32 next = links->list.data[link];

          if (next == earlier)
            return TRUE;
          if (next > earlier && precedence->visits[next] != precedence->n_searches)
            gsched_vector_push (&precedence->stack, next);
          precedence->visits[next] = precedence->n_searches;
        }
    }
  return FALSE;
}

gboolean
gsched_precedence_holds (GschedPrecedence *precedence, guint32 earlier, guint32 later)
{
  const GschedStep *first = &precedence->schedule->steps.data[earlier];
  const GschedStep *second = &precedence->schedule->steps.data[later];

  if (first->chunk != second->chunk)
    return first->chunk < precedence->clocks[(gsize) second->chunk * precedence->n_queues + first->queue];
  if (gsched_machine_model_is_layered (precedence->model, first->queue))
    return first->layer < second->layer;
  return is_linked (precedence, earlier, later);
}
