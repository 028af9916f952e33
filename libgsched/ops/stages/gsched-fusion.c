/* Moves each stage into the only stage that reads its result, where that reads it element by element.
 *
 * One pass in order, in which a stage takes in its producers for as long as it can. Each step costs the
 * length of the two formulas, which is bounded.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/stages/gsched-stage.h"

/* A longer formula saves next to nothing more, and drivers compile it slowly. */
#define MAX_INSTRUCTIONS 512

static void
count_reads (const GschedStage *stage, int change)
{
  for (guint32 i = 0; i < stage->n_inputs; i++)
    stage->inputs[i].store->n_readers += change;
  GSCHED_EACH (operand, &stage->operands)
    operand->store->n_readers += change;
}

static void
remove_unread (GschedRecipe *recipe)
{
  for (guint i = recipe->stages->len; i-- > 0;)
    {
      GschedStage **stage = (GschedStage **) &recipe->stages->pdata[i];
      GschedStore *store = *stage != NULL ? (*stage)->result.store : NULL;

      if (store == NULL)
        continue;
      if (store->source == NULL && !(*stage)->is_solid &&
          ((*stage)->count == 0 || (store->n_readers == 0 && !store->is_kept)))
        {
          g_clear_pointer (stage, gsched_stage_free);
          continue;
        }
      count_reads (*stage, 1);
      store->writer = *stage;
      store->n_writers++;
    }
}

/* The number of writes to a store's root before @position. */
static guint32
count_writes_before (const GschedStore *store, guint32 position)
{
  guint32 low = 0;
  guint32 high = store->writes != NULL ? store->writes->len : 0;

  while (low < high)
    {
      guint32 middle = low + (high - low) / 2;

      if (store->writes->data[middle] < position)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

gboolean
gsched_stage_is_in_place (const GschedStage *stage)
{
  GSCHED_EACH (operand, &stage->operands)
    if (operand->store->source != NULL && operand->store->source == stage->result.store->source)
      return TRUE;
  return FALSE;
}

/* Whether @stage could read @path and write its result at once: each element only where it is then written. Narrower
 * elements share words, which a shader writes whole. */
static gboolean
is_read_in_place (const GschedPath *path, const GschedStage *stage)
{
  const GschedPath *result = &stage->result;

  return path->store->source == result->store->source && path->dtype->bits == 32 && result->dtype->bits == 32 &&
         gsched_walk_is_flat (&path->walk) && gsched_walk_is_flat (&result->walk) &&
         path->walk.offset == result->walk.offset && stage->count == result->store->count;
}

/* The writes to a store's root from the position of @producer to that of @consumer, both included. */
static guint32
count_writes_between (const GschedStore *store, const GschedStage *producer, const GschedStage *consumer)
{
  return count_writes_before (store, consumer->position + 1) - count_writes_before (store, producer->position);
}

/* Whether @producer would read the same if it ran as a part of @consumer. */
static gboolean
can_be_delayed (const GschedStage *producer, const GschedStage *consumer)
{
  /* A head may keep its own values in the result, so it never works in place. */
  gboolean has_head = producer->head.kind != GSCHED_HEAD_NONE || consumer->head.kind != GSCHED_HEAD_NONE;

  if (has_head && gsched_stage_is_in_place (consumer))
    return FALSE;
  for (guint32 i = 0; i < producer->n_inputs; i++)
    if (count_writes_between (producer->inputs[i].store, producer, consumer) > 0)
      return FALSE;
  GSCHED_EACH (operand, &producer->operands)
    {
      guint32 n_writes = count_writes_between (operand->store, producer, consumer);
      gboolean is_only_updated = n_writes == 1 && !has_head && is_read_in_place (operand, consumer);

      if (n_writes > 0 && !is_only_updated)
        return FALSE;
    }
  return TRUE;
}

static guint32
count_arguments (const GschedStage *producer, const GschedStage *consumer)
{
  guint32 count = producer->n_inputs + consumer->n_inputs + producer->operands.len + consumer->operands.len;

  GSCHED_EACH (theirs, &producer->operands)
    GSCHED_EACH (ours, &consumer->operands)
      count -= theirs->store == ours->store && memcmp (&theirs->walk, &ours->walk, sizeof ours->walk) == 0;
  return count;
}

static GschedStage *
find_producer (const GschedTarget *target, const GschedStage *consumer, const GschedPath *operand)
{
  const GschedStore *store = operand->store;
  GschedStage *producer = store->writer;

  if (store->source != NULL || store->is_kept || store->n_writers != 1 || store->n_readers != 1)
    return NULL;
  if (!gsched_walk_is_flat (&operand->walk) || !gsched_walk_is_flat (&producer->result.walk) ||
      producer->count != consumer->count)
    return NULL;
  if (producer->is_solid || consumer->is_solid || g_strcmp0 (producer->device, consumer->device) != 0 ||
      producer->block != consumer->block || !can_be_delayed (producer, consumer))
    return NULL;
  if ((producer->head.kind != GSCHED_HEAD_NONE && consumer->head.kind != GSCHED_HEAD_NONE) ||
      producer->formula.len + consumer->formula.len > MAX_INSTRUCTIONS ||
      count_arguments (producer, consumer) > target->max_arguments)
    return NULL;
  return producer;
}

/* The producer's formula goes on as the consumer's. */
static void
append_formula (GschedStage *producer, const GschedStage *consumer)
{
  g_autofree guint32 *places = gsched_indices_new (consumer->formula.len, GSCHED_NONE);
  guint32 produced = producer->value;

  for (guint32 i = 0; i < consumer->formula.len; i++)
    {
      GschedInstruction instruction = consumer->formula.data[i];
      const GschedPath *operand =
          instruction.code == GSCHED_CODE_LOAD ? &consumer->operands.data[instruction.bits] : NULL;

      instruction.a = instruction.a != GSCHED_NONE ? places[instruction.a] : GSCHED_NONE;
      instruction.b = instruction.b != GSCHED_NONE ? places[instruction.b] : GSCHED_NONE;
      if (operand == NULL)
        places[i] = gsched_stage_add (producer, instruction);
      else
        places[i] = operand->store == producer->result.store
                        ? produced
                        : gsched_stage_load (producer, operand->store, &operand->walk);
    }
  producer->value = places[consumer->value];
}

/* Leaves the fused stage in @consumer, and in @producer one that is only to be freed. */
static void
fuse (GschedStage *producer, GschedStage *consumer)
{
  guint32 n_produced = producer->parts.len;
  GschedStage old = *consumer;

  count_reads (producer, -1);
  count_reads (consumer, -1);
  append_formula (producer, consumer);
  GSCHED_EACH (part, &consumer->parts)
    {
      guint32 i = 0;

      while (i < n_produced && producer->parts.data[i] != *part)
        i++;
      if (i == n_produced)
        gsched_vector_push (&producer->parts, *part);
    }

  *consumer = *producer;
  consumer->result = old.result;
  consumer->position = old.position;
  if (old.head.kind != GSCHED_HEAD_NONE)
    {
      consumer->head = old.head;
      consumer->n_inputs = old.n_inputs;
      memcpy (consumer->inputs, old.inputs, sizeof old.inputs);
    }
  count_reads (consumer, 1);
  *producer = old;
  producer->result.store = NULL;
}

static gboolean
take_in_one (const GschedTarget *target, GschedStage *consumer)
{
  GSCHED_EACH (operand, &consumer->operands)
    {
      GschedStage *producer = find_producer (target, consumer, operand);

      if (producer != NULL)
        {
          fuse (producer, consumer);
          return TRUE;
        }
    }
  return FALSE;
}

void
gsched_recipe_fuse (GschedRecipe *recipe)
{
  GschedStage **stages = (GschedStage **) recipe->stages->pdata;

  remove_unread (recipe);
  for (guint i = 0; recipe->target.fuses && i < recipe->stages->len; i++)
    while (stages[i] != NULL && take_in_one (&recipe->target, stages[i]))
      continue;
  for (guint i = 0; i < recipe->stages->len; i++)
    if (stages[i] != NULL && stages[i]->result.store == NULL)
      g_clear_pointer (&stages[i], gsched_stage_free);
}
