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
  guint32 *loops;  /* by chunk: that of the loop around it, or GSCHED_NONE */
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
      if (precedence->loops[*earlier] != precedence->loops[index])
        return gsched_fail (error, VALIDATION, "Chunk %u waits across the boundary of a loop", index);
      for (guint queue = 0; queue < precedence->n_queues; queue++)
        clock[queue] = MAX (clock[queue], precedence->clocks[(gsize) *earlier * precedence->n_queues + queue]);
      clock[chunks[*earlier].queue] = MAX (clock[chunks[*earlier].queue], *earlier + 1);
    }
  if (clock[chunks[index].queue] != latest[chunks[index].queue])
    return gsched_fail (error, VALIDATION, "Chunk %u does not wait for the one before it on its queue", index);
  latest[chunks[index].queue] = index + 1;
  return TRUE;
}

/* Checks that a loop's step is alone in a chunk that has a body, which ends by @past, and that no other chunk has one.
 */
static gboolean
check_nesting (const GschedSchedule *schedule, guint32 index, guint32 past, guint32 depth, GError **error)
{
  const GschedChunk *chunk = &schedule->chunks.data[index];
  gboolean has_body = chunk->n_inner > 0;
  gboolean is_sound = chunk->depth == depth && chunk->n_inner < past - index && (!has_body || chunk->n_steps == 1);

  for (guint32 at = chunk->first_step; at < chunk->first_step + chunk->n_steps; at++)
    is_sound &= (schedule->steps.data[at].kind == GSCHED_STEP_LOOP) == has_body;
  if (!is_sound)
    return gsched_fail (error, VALIDATION, "Chunk %u does not nest as its steps and the loops around it say", index);
  return TRUE;
}

/* Adds the chunks up to @past that are the body of the chunk @loop, or all for GSCHED_NONE. Each body has clocks of its
 * own. */
static gboolean
add_chunks (GschedPrecedence *precedence, guint32 loop, guint32 past, guint32 *n_steps, GError **error)
{
  const GschedSchedule *schedule = precedence->schedule;
  const GschedChunk *chunks = schedule->chunks.data;
  guint32 latest[GSCHED_MAX_DEVICES * GSCHED_N_QUEUE_KINDS] = { 0 };
  guint32 first = loop != GSCHED_NONE ? loop + 1 : 0;
  guint32 depth = loop != GSCHED_NONE ? chunks[loop].depth + 1 : 0;

  for (guint32 index = first; index < past; index += 1 + chunks[index].n_inner)
    {
      precedence->loops[index] = loop;
      if (!check_steps (schedule, index, *n_steps, error) || !check_nesting (schedule, index, past, depth, error))
        return FALSE;
      if (!set_clock (precedence, index, latest, error))
        return FALSE;
      *n_steps += chunks[index].n_steps;
      if (chunks[index].n_inner > 0 &&
          !add_chunks (precedence, index, index + 1 + chunks[index].n_inner, n_steps, error))
        return gsched_fail_in (error, "In the loop of node %u: ", schedule->steps.data[chunks[index].first_step].node);
    }
  return TRUE;
}

GschedPrecedence *
gsched_precedence_new (const GschedSchedule *schedule, const GschedMachineModel *model, GError **error)
{
  g_autoptr (GschedPrecedence) precedence = g_new0 (GschedPrecedence, 1);
  guint32 n_steps = 0;

  precedence->schedule = schedule;
  precedence->model = model;
  precedence->n_queues = model->n_devices * GSCHED_N_QUEUE_KINDS;
  precedence->clocks = gsched_indices_new ((gsize) schedule->chunks.len * precedence->n_queues, 0);
  precedence->loops = gsched_indices_new (schedule->chunks.len, GSCHED_NONE);
  precedence->visits = g_new0 (guint64, schedule->steps.len + 1);
  if (!add_chunks (precedence, GSCHED_NONE, schedule->chunks.len, &n_steps, error))
    return NULL;
  if (n_steps != schedule->steps.len)
    return gsched_fail_null (error, VALIDATION, "Step %u is in no chunk", n_steps);
  return g_steal_pointer (&precedence);
}

void
gsched_precedence_free (GschedPrecedence *precedence)
{
  gsched_vector_clear (&precedence->stack);
  g_free (precedence->clocks);
  g_free (precedence->loops);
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

/* Chunks in different bodies are ordered as the loops around them are, in the body that has both. */
static gboolean
orders_chunks (const GschedPrecedence *precedence, guint32 earlier, guint32 later)
{
  const GschedChunk *chunks = precedence->schedule->chunks.data;

  /* A body starts after its loop's step. */
  if (earlier < later && later <= earlier + chunks[earlier].n_inner)
    return TRUE;
  while (precedence->loops[earlier] != precedence->loops[later])
    {
      if (chunks[earlier].depth > chunks[later].depth)
        earlier = precedence->loops[earlier];
      else
        later = precedence->loops[later];
    }
  return earlier < precedence->clocks[(gsize) later * precedence->n_queues + chunks[earlier].queue];
}

gboolean
gsched_precedence_holds (GschedPrecedence *precedence, guint32 earlier, guint32 later)
{
  const GschedStep *first = &precedence->schedule->steps.data[earlier];
  const GschedStep *second = &precedence->schedule->steps.data[later];

  if (first->chunk != second->chunk)
    return orders_chunks (precedence, first->chunk, second->chunk);
  if (gsched_machine_model_is_layered (precedence->model, first->queue))
    return first->layer < second->layer;
  return is_linked (precedence, earlier, later);
}
