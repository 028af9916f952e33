/* Makes the first users of a place wait for the last users of the bytes that it takes over, and puts the steps in
 * their final order. An ordered map of each arena's tenants makes it O(n log n), plus the edges.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-passes.h"

typedef struct
{
  guint64 start;
  guint64 end;
  guint32 place;
} Tenant;

typedef struct
{
  GschedPlanner *planner;
  GschedLists openers; /* by place: the steps that wait for no other user of it */
  GschedLists closers; /* by place: the steps that no other user of it waits for */
  GschedIndices links; /* pairs of steps in one chunk */
} Orderer;

static void
order_steps (Orderer *orderer, guint32 earlier, guint32 later)
{
  GschedSchedule *schedule = orderer->planner->schedule;
  const GschedStep *first = &schedule->steps.data[earlier], *second = &schedule->steps.data[later];

  if (first->queue != second->queue)
    gsched_chunk_wait_for (schedule, &schedule->chunks.data[second->chunk], first->chunk);
  else if (first->chunk == second->chunk && !gsched_machine_model_is_layered (orderer->planner->model, first->queue))
    gsched_pairs_add (&orderer->links, later, earlier);
}

static void
order_places (Orderer *orderer, guint32 old, guint32 new)
{
  GSCHED_EACH_IN (opener, &orderer->openers, new)
    GSCHED_EACH_IN (closer, &orderer->closers, old)
      order_steps (orderer, orderer->closers.list.data[closer], orderer->openers.list.data[opener]);
}

static int
compare_ends (gconstpointer a, gconstpointer b, gpointer data)
{
  return GSCHED_COMPARE (((const Tenant *) a)->end, ((const Tenant *) b)->end);
}

static void
add_tenant (GTree *tenants, Tenant tenant)
{
  if (tenant.start < tenant.end)
    g_tree_insert (tenants, g_memdup2 (&tenant, sizeof tenant), NULL);
}

static void
take_over (Orderer *orderer, GTree *tenants, Tenant new)
{
  Tenant probe = { .end = new.start };
  GTreeNode *node;

  while ((node = g_tree_upper_bound (tenants, &probe)) != NULL)
    {
      Tenant old = *(const Tenant *) g_tree_node_key (node);

      if (old.start >= new.end)
        break;
      order_places (orderer, old.place, new.place);
      g_tree_remove (tenants, &old);
      add_tenant (tenants, (Tenant){ old.start, new.start, old.place });
      add_tenant (tenants, (Tenant){ new.end, old.end, old.place });
    }
  add_tenant (tenants, new);
}

/* Marks in @unordered the arenas whose reuse the layers of one queue do not already order. */
static void
list_users (Orderer *orderer, guint8 *unordered)
{
  const GschedPlanner *planner = orderer->planner;
  const GschedSchedule *schedule = planner->schedule;
  g_autofree guint32 *queues = gsched_indices_new (schedule->arenas.len, GSCHED_NONE);
  GschedIndices openers = { 0 }, closers = { 0 };

  for (guint32 index = 0; index < schedule->steps.len; index++)
    {
      const GschedStep *step = &schedule->steps.data[index];

      GSCHED_EACH_OPERAND (operand, schedule, step)
        {
          guint32 arena = schedule->places.data[operand->place].arena;
          guint8 flags = planner->operand_flags[operand - schedule->operands.data];

          if (arena == GSCHED_NONE)
            continue;
          unordered[arena] |= !gsched_machine_model_is_layered (planner->model, step->queue) ||
                              (queues[arena] != GSCHED_NONE && queues[arena] != step->queue);
          queues[arena] = step->queue;
          if (!(flags & GSCHED_OPERAND_FOLLOWS))
            gsched_pairs_add (&openers, operand->place, index);
          if (!(flags & GSCHED_OPERAND_FOLLOWED))
            gsched_pairs_add (&closers, operand->place, index);
        }
    }
  gsched_lists_from_pairs (&orderer->openers, schedule->places.len, &openers);
  gsched_lists_from_pairs (&orderer->closers, schedule->places.len, &closers);
  gsched_vector_clear (&openers);
  gsched_vector_clear (&closers);
}

static void
order_reuse (Orderer *orderer)
{
  const GschedSchedule *schedule = orderer->planner->schedule;
  g_autofree guint8 *unordered = g_malloc0 (schedule->arenas.len + 1);
  g_autofree double *births = g_new (double, schedule->places.len + 1);
  g_autofree guint32 *places = gsched_indices_new (schedule->places.len, 0);
  g_autoptr (GPtrArray) tenants = g_ptr_array_new_with_free_func ((GDestroyNotify) g_tree_unref);
  guint32 count = 0;

  list_users (orderer, unordered);
  for (guint32 place = 0; place < schedule->places.len; place++)
    {
      births[place] = orderer->planner->births[place];
      if (schedule->places.data[place].arena != GSCHED_NONE && unordered[schedule->places.data[place].arena])
        places[count++] = place;
    }
  gsched_sort_indices (places, count, births);

  for (guint32 arena = 0; arena < schedule->arenas.len; arena++)
    g_ptr_array_add (tenants, g_tree_new_full (compare_ends, NULL, g_free, NULL));
  for (guint32 i = 0; i < count; i++)
    {
      const GschedPlace *place = &schedule->places.data[places[i]];
      guint64 size =
          gsched_align_up (place->size, gsched_machine_model_alignment (orderer->planner->model, place->pool));

      take_over (orderer, tenants->pdata[place->arena], (Tenant){ place->offset, place->offset + size, places[i] });
    }
  gsched_lists_clear (&orderer->openers);
  gsched_lists_clear (&orderer->closers);
}

void
gsched_plan_reuse (GschedPlanner *planner)
{
  GschedSchedule *schedule = planner->schedule;
  guint32 count = schedule->steps.len;
  g_autofree guint32 *positions = gsched_indices_new (count, 0);
  g_autofree GschedStep *unsorted = NULL;
  Orderer orderer = { .planner = planner };

  order_reuse (&orderer);
  for (guint32 step = 0; step < count; step++)
    GSCHED_EACH_IN (edge, &planner->waits, step)
      order_steps (&orderer, planner->waits.list.data[edge], step);

  unsorted = g_memdup2 (schedule->steps.data, count * sizeof (GschedStep));
  for (guint32 position = 0; position < count; position++)
    {
      schedule->steps.data[position] = unsorted[planner->sequence[position]];
      positions[planner->sequence[position]] = position;
    }
  GSCHED_EACH (step, &orderer.links)
    *step = positions[*step];
  gsched_lists_from_pairs (&schedule->links, count, &orderer.links);
  gsched_vector_clear (&orderer.links);
}
