/* Knows which pools have the current value of each subrange, and adds the copies that bring it to another.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-transfers.h"

/* The valid pool that is fewest copies from @pool. Among equals, the one where the value was made has it soonest. */
static guint
choose_source (const GschedTransfers *pass, const GschedSubrange *subrange, guint pool)
{
  const GschedMachineModel *model = pass->planner->model;
  guint best;

  gsched_assert (subrange->valid != 0);
  best = (subrange->valid & GSCHED_BIT (subrange->source)) ? subrange->source : GSCHED_LOWEST_BIT (subrange->valid);

  for (guint64 rest = subrange->valid; rest != 0; rest &= rest - 1)
    if (gsched_machine_model_count_hops (model, GSCHED_LOWEST_BIT (rest), pool) <
        gsched_machine_model_count_hops (model, best, pool))
      best = GSCHED_LOWEST_BIT (rest);
  return best;
}

/* Copies a range whose subranges all have values in @source and none in @pool. */
static void
add_transfers (GschedTransfers *pass, GschedByteRange range, guint source, guint pool)
{
  const GschedMachineModel *model = pass->planner->model;
  GschedHop hop = gsched_machine_model_last_hop (model, source, pool);
  guint32 to = gsched_transfers_find_or_add_place (pass, range, pool);

  gsched_assert (source != pool);

  /* The route may pass through staging pools. This recursion makes all of its copies but the last. */
  gsched_transfers_make_valid (pass, range, hop.source);

  /* The source may hold the range in several places, and each needs a copy of its own. */
  for (GschedByteRange part = range; part.start < range.end; part.start = part.end)
    {
      GschedByteRange first_byte = { .root = range.root, .start = part.start, .end = part.start + 1 };
      guint32 from = gsched_transfers_find_overlapping (pass, first_byte, hop.source);

      /* Only a slot can have a value before it has a place. */
      if (from == GSCHED_NONE)
        from = gsched_transfers_add_linear (pass, range, hop.source);
      part.end = MIN (range.end, pass->states.data[from].range.end);
      gsched_transfers_add_operand (pass, from, part, GSCHED_ACCESS_READ);
      gsched_transfers_add_operand (pass, to, part, GSCHED_ACCESS_WRITE);
      gsched_transfers_add_step (pass, GSCHED_STEP_TRANSFER, hop.queue,
                                 gsched_cost_hop_us (model, hop, pool, part.end - part.start), 2);
    }
  GSCHED_EACH_SUBRANGE (subrange, &pass->subranges, range.root, range.start, range.end)
    subrange->valid |= GSCHED_BIT (pool);
}

/* Whether the subrange has a value that @pool lacks. */
static gboolean
is_stale (const GschedSubrange *subrange, guint pool)
{
  return subrange->valid != 0 && !(subrange->valid & GSCHED_BIT (pool));
}

void
gsched_transfers_make_valid (GschedTransfers *pass, GschedByteRange range, guint pool)
{
  if (range.start == range.end)
    return;

  GSCHED_EACH_SUBRANGE (subrange, &pass->subranges, range.root, range.start, range.end)
    if (is_stale (subrange, pool))
      {
        /* One place for the whole range, so that no later part of it displaces an earlier one. */
        gsched_transfers_find_or_add_place (pass, range, pool);
        break;
      }
  GSCHED_EACH_SUBRANGE (subrange, &pass->subranges, range.root, range.start, range.end)
    {
      const GschedSubrange *past = subrange + 1;
      guint source;

      if (!is_stale (subrange, pool))
        continue;

      /* Stale neighbours with the same source share a copy. */
      source = choose_source (pass, subrange, pool);
      while (past->start < range.end && is_stale (past, pool) && choose_source (pass, past, pool) == source)
        past++;
      add_transfers (pass, (GschedByteRange){ .root = range.root, .start = subrange->start, .end = past->start },
                     source, pool);
    }
}

void
gsched_transfers_record_write (GschedTransfers *pass, const GschedUse *use, guint pool)
{
  guint64 slots = pass->root_pools[use->root].slots;
  GschedByteRange final = { .root = use->root };

  GSCHED_EACH_SUBRANGE (subrange, &pass->subranges, use->root, use->offset, use->offset + use->size)
    {
      subrange->valid = GSCHED_BIT (pool);
      subrange->source = pool;
      if (slots == 0 || subrange->last_write != pass->position + 1)
        continue;
      if (final.end != subrange->start)
        {
          gsched_transfers_make_valid (pass, final, GSCHED_LOWEST_BIT (slots));
          final.start = subrange->start;
        }
      final.end = subrange[1].start;
    }
  if (slots != 0)
    gsched_transfers_make_valid (pass, final, GSCHED_LOWEST_BIT (slots));
}
