/* Lists the bytes that a batch uses, which order its job among other work.
 *
 * Within a run, order and failure travel along the edges between its batches. So a batch checks for failed ranges only
 * in what came from outside the run: inputs and constants.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-batch.h"

#include "run/job/gsched-implicit-sync.h"

/* Whether the step writes every byte of that operand, and reads none. */
static gboolean
node_replaces (const GschedExecutable *executable, const GschedStep *step, guint32 operand)
{
  const GschedProblem *problem = &executable->program->problem;

  if (step->kind != GSCHED_STEP_NODE)
    return FALSE;
  return problem->uses.data[problem->nodes.data[step->node].first_use + operand].replaces;
}

/* Whether one of the batch's uses that @replacing lists covers @use. */
static gboolean
was_replaced (const GschedBatch *batch, const GschedIndices *replacing, const GschedRelativeUse *use)
{
  GSCHED_EACH (index, replacing)
    {
      const GschedRelativeUse *earlier = &batch->uses.data[*index];
      gboolean covers = earlier->offset <= use->offset && use->offset + use->size <= earlier->offset + earlier->size;

      if (earlier->base == use->base && covers)
        return TRUE;
    }
  return FALSE;
}

static void
add_port_use (GschedBatch *batch,
              const GschedExecutable *executable,
              GschedIndices *replacing,
              const GschedStep *step,
              guint32 index)
{
  const GschedOperand *operand = &executable->schedule->operands.data[step->first_operand + index];
  const GschedPlace *place = &executable->schedule->places.data[operand->place];
  gboolean writes = (operand->access & GSCHED_ACCESS_WRITE) != 0;
  GschedRelativeUse use = {
    .base = executable->place_bases[operand->place],
    .access = operand->access,
    .offset = operand->offset,
    .size = operand->size,
  };

  if (executable->program->problem.roots.data[place->root].role == GSCHED_ROLE_OUTPUT)
    use.flags = GSCHED_USE_UNCHECKED | (writes ? GSCHED_USE_REPLACES : 0);
  else if (node_replaces (executable, step, index))
    {
      use.flags = GSCHED_USE_REPLACES;
      gsched_vector_push (replacing, batch->uses.len);
    }
  else if (was_replaced (batch, replacing, &use))
    use.flags = GSCHED_USE_UNCHECKED;
  else if ((step->kind == GSCHED_STEP_TRANSFER || step->kind == GSCHED_STEP_CONVERT) && writes)
    use.flags = GSCHED_USE_REPLACES;
  gsched_vector_push (&batch->uses, use);
}

/* Edges already order all work on an arena. A read of one byte keeps its memory alive, and conflicts with nothing. */
static void
add_arena_use (GschedBatch *batch, guint32 base)
{
  GschedRelativeUse use = { .base = base, .access = GSCHED_ACCESS_READ, .flags = GSCHED_USE_UNCHECKED, .size = 1 };

  gsched_vector_push (&batch->uses, use);
}

/* A loop also holds the slots to which it and its inner loops copy their states. */
static void
add_readback_uses (GschedBatch *batch, const GschedExecutable *executable)
{
  const GschedLoop *own = &executable->loops.data[batch->loop];
  const GschedLoop *past = executable->loops.data + executable->loops.len;

  for (const GschedLoop *loop = own; loop < past && loop->step <= own->step + own->n_steps; loop++)
    if (loop->readback_pool != NULL)
      add_arena_use (batch, loop->readback_base);
}

/* Uses of one kind differ only in their ranges. */
static int
compare_kinds (const GschedRelativeUse *a, const GschedRelativeUse *b)
{
  if (a->base != b->base)
    return GSCHED_COMPARE (a->base, b->base);
  if (a->access != b->access)
    return GSCHED_COMPARE (a->access, b->access);
  return GSCHED_COMPARE (a->flags, b->flags);
}

static int
compare_uses (const void *first, const void *second)
{
  const GschedRelativeUse *a = first;
  const GschedRelativeUse *b = second;
  int order = compare_kinds (a, b);

  return order != 0 ? order : GSCHED_COMPARE (a->offset, b->offset);
}

/* Joins the uses of one kind that overlap or adjoin, since each use costs time in every run. */
static void
merge_uses (GschedBatch *batch)
{
  guint32 n_kept = 0;

  if (batch->uses.len == 0)
    return;

  qsort (batch->uses.data, batch->uses.len, sizeof (GschedRelativeUse), compare_uses);
  GSCHED_EACH (use, &batch->uses)
    {
      GschedRelativeUse *last = n_kept > 0 ? &batch->uses.data[n_kept - 1] : NULL;

      if (last != NULL && compare_kinds (last, use) == 0 && use->offset <= last->offset + last->size)
        last->size = MAX (last->size, use->offset + use->size - last->offset);
      else
        batch->uses.data[n_kept++] = *use;
    }
  batch->uses.data = g_renew (GschedRelativeUse, batch->uses.data, n_kept);
  batch->uses.len = n_kept;
  batch->uses.capacity = n_kept;
}

void
gsched_batch_list_uses (GschedBatch *batch, const GschedExecutable *executable, guint32 *last_batches)
{
  const GschedSchedule *schedule = executable->schedule;
  GschedIndices replacing = { 0 };

  gsched_assert (batch->uses.len == 0);

  for (guint32 index = batch->first_step; index < batch->first_step + batch->n_steps; index++)
    {
      const GschedStep *step = &schedule->steps.data[index];

      for (guint32 i = 0; i < step->n_operands; i++)
        {
          guint32 place = schedule->operands.data[step->first_operand + i].place;
          guint32 base;

          if (place == GSCHED_NONE)
            continue;

          base = executable->place_bases[place];
          if (schedule->places.data[place].arena == GSCHED_NONE)
            add_port_use (batch, executable, &replacing, step, i);
          else if (last_batches[base] != batch->first_step)
            add_arena_use (batch, base);
          last_batches[base] = batch->first_step;
        }
    }
  if (batch->loop != GSCHED_NONE)
    add_readback_uses (batch, executable);
  merge_uses (batch);
  gsched_vector_clear (&replacing);
}

static GschedResourceUse
resolve_use (const GschedRelativeUse *use, const GschedRunBindings *bindings)
{
  return gsched_base_address_get_use (&bindings->addresses[use->base], use->offset, use->size, use->access);
}

guint32
gsched_batch_count_dma_buf_uses (const GschedBatch *batch, const GschedRunBindings *bindings)
{
  guint32 count = 0;

  GSCHED_EACH (relative, &batch->uses)
    {
      GschedResourceUse use = resolve_use (relative, bindings);

      if (gsched_use_is_of_dma_buf (&use))
        count++;
    }
  return count;
}

void
gsched_batch_add_dma_buf_uses (const GschedBatch *batch, const GschedRunBindings *bindings, GschedJob *part)
{
  GSCHED_EACH (relative, &batch->uses)
    {
      GschedResourceUse use = resolve_use (relative, bindings);

      if (gsched_use_is_of_dma_buf (&use))
        gsched_job_add_fenced_use (part, use);
    }
}
