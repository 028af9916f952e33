/* Makes the first users of a place wait for the last users of the arena bytes that it takes over.
 *
 * The arenas pass gave places the same bytes only in different ticks. On one GPU queue the barriers order those
 * already, so this adds waits only between queues, and between steps on the CPU.
 *
 * Reads:    the schedule's places, arenas and steps; operand_flags, first_ticks
 * Produces: more entries in the chunks' "after" lists; step_waits
 * Cost:     O(n log n) in the places, with an ordered map of who owns each arena's bytes, plus the waits
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-planner.h"

/* Bytes of an arena, and the place that had them last. */
typedef struct
{
  guint64 start;
  guint64 end;
  guint32 place;
} OwnedRange;

typedef struct
{
  GschedPlanner *planner;
  GschedLists first_users; /* by place: the steps that wait for no other user of it */
  GschedLists last_users;  /* by place: the steps that no other user of it waits for */
} AliasingPass;

static void
order_places (AliasingPass *pass, guint32 old, guint32 new)
{
  GSCHED_EACH_IN (first, &pass->first_users, new)
    GSCHED_EACH_IN (last, &pass->last_users, old)
      gsched_planner_order_steps (pass->planner, pass->last_users.list.data[last], pass->first_users.list.data[first]);
}

static int
compare_ends (gconstpointer a, gconstpointer b, gpointer data)
{
  return GSCHED_COMPARE (((const OwnedRange *) a)->end, ((const OwnedRange *) b)->end);
}

static void
add_owner (GTree *owners, OwnedRange range)
{
  if (range.start < range.end)
    g_tree_insert (owners, g_memdup2 (&range, sizeof range), NULL);
}

/* Gives @new its bytes, after the places that had them. What it leaves of their ranges stays theirs. */
static void
take_over (AliasingPass *pass, GTree *owners, OwnedRange new)
{
  OwnedRange probe = { .end = new.start };
  GTreeNode *node;

  while ((node = g_tree_upper_bound (owners, &probe)) != NULL)
    {
      OwnedRange old = *(const OwnedRange *) g_tree_node_key (node);

      if (old.start >= new.end)
        break;
      order_places (pass, old.place, new.place);
      g_tree_remove (owners, &old);
      add_owner (owners, (OwnedRange){ .start = old.start, .end = new.start, .place = old.place });
      add_owner (owners, (OwnedRange){ .start = new.end, .end = old.end, .place = old.place });
    }
  add_owner (owners, new);
}

/* Lists each place's first and last users, and marks in @unordered the arenas whose reuse the barriers of one queue
 * do not order. */
static void
list_users (AliasingPass *pass, guint8 *unordered)
{
  const GschedPlanner *planner = pass->planner;
  const GschedSchedule *schedule = planner->schedule;
  g_autofree guint32 *queues = gsched_indices_new (schedule->arenas.len, GSCHED_NONE);
  GschedIndices first_users = { 0 };
  GschedIndices last_users = { 0 };

  for (guint32 index = 0; index < schedule->steps.len; index++)
    {
      const GschedStep *step = &schedule->steps.data[index];

      GSCHED_EACH_OPERAND (operand, schedule, step)
        {
          guint32 arena = schedule->places.data[operand->place].arena;
          guint8 flags = planner->operand_flags[operand - schedule->operands.data];

          if (arena == GSCHED_NONE)
            continue;
          if (!gsched_machine_model_is_layered (planner->model, step->queue))
            unordered[arena] = TRUE;
          if (queues[arena] != GSCHED_NONE && queues[arena] != step->queue)
            unordered[arena] = TRUE;
          queues[arena] = step->queue;
          if (!(flags & GSCHED_OPERAND_HAS_PREDECESSOR))
            gsched_pairs_add (&first_users, operand->place, index);
          if (!(flags & GSCHED_OPERAND_HAS_SUCCESSOR))
            gsched_pairs_add (&last_users, operand->place, index);
        }
    }
  gsched_lists_from_pairs (&pass->first_users, schedule->places.len, &first_users);
  gsched_lists_from_pairs (&pass->last_users, schedule->places.len, &last_users);
  gsched_vector_clear (&first_users);
  gsched_vector_clear (&last_users);
}

void
gsched_pass_aliasing (GschedPlanner *planner)
{
  const GschedSchedule *schedule = planner->schedule;
  g_autofree guint8 *unordered = g_malloc0 (schedule->arenas.len + 1);
  g_autofree double *keys = g_new (double, schedule->places.len + 1);
  g_autofree guint32 *places = gsched_indices_new (schedule->places.len, 0);
  g_autoptr (GPtrArray) owners = g_ptr_array_new_with_free_func ((GDestroyNotify) g_tree_unref); /* by arena */
  AliasingPass pass = { .planner = planner };
  guint32 count = 0;

  gsched_assert (planner->first_ticks != NULL);
  list_users (&pass, unordered);

  /* Sort the places that may need a wait by the start of their lifetimes. */
  for (guint32 place = 0; place < schedule->places.len; place++)
    {
      guint32 arena = schedule->places.data[place].arena;

      keys[place] = planner->first_ticks[place];
      if (arena != GSCHED_NONE && unordered[arena])
        places[count++] = place;
    }
  gsched_sort_indices (places, count, keys);

  /* Replay their allocations in that order, to see whose bytes each one takes. */
  for (guint32 arena = 0; arena < schedule->arenas.len; arena++)
    g_ptr_array_add (owners, g_tree_new_full (compare_ends, NULL, g_free, NULL));
  for (guint32 i = 0; i < count; i++)
    {
      const GschedPlace *place = &schedule->places.data[places[i]];
      guint64 size = gsched_planner_place_bytes (planner, place);
      OwnedRange range = { .start = place->offset, .end = place->offset + size, .place = places[i] };

      take_over (&pass, owners->pdata[place->arena], range);
    }

  gsched_lists_clear (&pass.first_users);
  gsched_lists_clear (&pass.last_users);
}
