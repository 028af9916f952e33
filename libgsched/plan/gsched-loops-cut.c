/* Makes a straight problem of one level, and turns a planned body into the uses of one node. The cost is a sort of
 * the level's own uses.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-loops.h"

/* Counts multiply in nested loops. At this time, some 30 years, estimates still resolve a microsecond. */
#define MAX_LOOP_US 1e15

static void
add_costs (GschedLevel *level, const GschedLoops *loops, guint32 node, const GschedLevel *body)
{
  const GschedProblem *whole = loops->problem;

  for (guint device = 0; device < loops->model->n_devices; device++)
    {
      gsize at = (gsize) node * loops->model->n_devices + device;
      double cost_us = whole->costs.data[at];

      if (body != NULL)
        cost_us = MIN (body->round_us * whole->nodes.data[node].n_rounds, MAX_LOOP_US);
      gsched_vector_push (&level->problem.costs, (float) cost_us);
      gsched_vector_push (&level->problem.concurrency, body != NULL ? 1 : whole->concurrency.data[at]);
    }
}

/* Its uses still name the roots of the whole problem. */
static void
add_node (GschedLevel *level, GschedLoops *loops, guint32 index, const GschedLevel *body)
{
  const GschedNesting *nesting = &loops->nesting;
  GschedProblem *problem = &level->problem;
  GschedNode node = loops->problem->nodes.data[index];

  node.side_effect = nesting->is_kept[index];
  node.first_after = problem->after.len;
  GSCHED_EACH_IN (at, &nesting->after, index)
    gsched_vector_push (&problem->after, loops->local_indices[nesting->after.list.data[at]]);
  node.n_after = problem->after.len - node.first_after;

  node.first_use = problem->uses.len;
  GSCHED_EACH_USE (use, loops->problem, index)
    gsched_vector_push (&problem->uses, *use);
  if (body != NULL)
    {
      gsched_assert (problem->uses.len == node.first_use);
      GSCHED_EACH (port, &body->ports)
        gsched_vector_push (&problem->uses, port->use);
      node.devices = GSCHED_BIT (body->device);
      node.affinity = body->follows_data ? GSCHED_AFFINITY_DATA : GSCHED_AFFINITY_NONE;
      GSCHED_EACH (inner, &body->problem.nodes)
        node.guessed |= inner->guessed;
    }
  node.n_uses = problem->uses.len - node.first_use;

  loops->local_indices[index] = problem->nodes.len;
  gsched_vector_push (&problem->nodes, node);
  add_costs (level, loops, index, body);
}

static void
add_root (GschedLevel *level, GschedRoot root, GschedOrigin origin)
{
  gsched_vector_push (&level->problem.roots, root);
  gsched_vector_push (&level->origins, origin);
}

/* Makes @use name the level's last root, which is that of the use before it if the two belong together.
 *
 * Of a root from outside, a body has only the parts that it uses, each as a root of its own. Uses within one aligned
 * block are in the same part, since they may share a granule of memory that is not coherent. */
static void
assign_root (GschedLevel *level, const GschedLoops *loops, GschedUse *use)
{
  const GschedOrigin *last = level->origins.len > 0 ? gsched_vector_last (&level->origins) : NULL;
  gboolean has_same_root = last != NULL && last->root == use->root;
  guint64 base = use->offset / loops->alignment * loops->alignment;

  if (use->root == GSCHED_NONE)
    {
      add_root (level, (GschedRoot){ .bytes = use->size, .role = GSCHED_ROLE_TEMPORARY },
                (GschedOrigin){ .root = GSCHED_NONE });
      level->n_arena_roots++;
    }
  else if (level->loop == GSCHED_NONE || loops->nesting.homes[use->root] == level->loop)
    {
      if (!has_same_root)
        add_root (level, loops->problem->roots.data[use->root], (GschedOrigin){ .root = use->root });
    }
  else
    {
      GschedRoot *part;

      if (!has_same_root || base >= last->base + gsched_vector_last (&level->problem.roots)->bytes)
        add_root (level, (GschedRoot){ .role = GSCHED_ROLE_INPUT },
                  (GschedOrigin){ .root = use->root, .base = base, .start = use->offset });
      part = gsched_vector_last (&level->problem.roots);
      use->offset -= gsched_vector_last (&level->origins)->base;
      part->bytes = MAX (part->bytes, use->offset + use->size);
    }
  use->root = level->problem.roots.len - 1;
}

static int
compare_uses (const void *first, const void *second)
{
  const GschedUse *a = *(GschedUse *const *) first;
  const GschedUse *b = *(GschedUse *const *) second;

  if (a->root != b->root)
    return GSCHED_COMPARE (a->root, b->root);
  return a->offset != b->offset ? GSCHED_COMPARE (a->offset, b->offset) : GSCHED_COMPARE (a, b);
}

/* Gives the level roots of its own. The first is empty, for the empty uses, and the arenas of inner loops come last. */
static void
assign_roots (GschedLevel *level, const GschedLoops *loops)
{
  g_autofree GschedUse **sorted = g_new (GschedUse *, level->problem.uses.len + 1);
  guint32 count = 0;

  add_root (level, (GschedRoot){ .role = GSCHED_ROLE_TEMPORARY }, (GschedOrigin){ .root = GSCHED_NONE });
  GSCHED_EACH (use, &level->problem.uses)
    {
      if (use->size > 0)
        sorted[count++] = use;
      else
        *use = (GschedUse){ .access = use->access };
    }
  qsort (sorted, count, sizeof (GschedUse *), compare_uses);
  for (guint32 i = 0; i < count; i++)
    assign_root (level, loops, sorted[i]);
}

static gboolean
has_room_for_all (const GschedLevel *level, const GschedLoops *loops, guint device)
{
  guint pool = gsched_own_pool (device);
  guint64 bytes = 0;

  GSCHED_EACH (root, &level->problem.roots)
    bytes = gsched_add_saturating (bytes, gsched_align_up (root->bytes, loops->alignment));
  return bytes <= MIN (gsched_machine_model_budget (loops->model, pool),
                       gsched_machine_model_max_allocation (loops->model, pool));
}

/* Confines a body that only moves data to the device that is likely to have most of it. */
static void
follow_data (GschedLevel *level, const GschedLoops *loops)
{
  guint64 bytes[GSCHED_MAX_DEVICES] = { 0 };
  guint32 candidates = G_MAXUINT32;
  guint best = GSCHED_HOST;

  GSCHED_EACH (node, &level->problem.nodes)
    {
      if (node->affinity == GSCHED_AFFINITY_NONE)
        return;
      candidates &= node->devices;
    }
  for (guint32 root = 0; root < level->origins.len; root++)
    {
      guint32 origin = level->origins.data[root].root;
      guint32 device = origin != GSCHED_NONE ? loops->nesting.likely_device[origin] : GSCHED_NONE;

      if (device == GSCHED_NONE || !(candidates & GSCHED_BIT (device)))
        continue;
      bytes[device] = gsched_add_saturating (bytes[device], level->problem.roots.data[root].bytes);
      if (bytes[device] > bytes[best])
        best = device;
    }

  /* Where a node might not fit, placement must be free to choose. */
  if (bytes[best] == 0 || !has_room_for_all (level, loops, best))
    return;
  level->follows_data = TRUE;
  GSCHED_EACH (node, &level->problem.nodes)
    node->devices = GSCHED_BIT (best);
}

void
gsched_level_cut (GschedLevel *level, GschedLoops *loops)
{
  level->problem.effort = loops->problem->effort;
  level->problem.debug = loops->problem->debug;
  level->problem.has_linear_ports = level->loop == GSCHED_NONE && loops->problem->has_linear_ports;

  for (guint32 i = 0; i < level->nodes.len; i++)
    add_node (level, loops, level->nodes.data[i], level->bodies.data[i]);
  assign_roots (level, loops);
  if (level->loop != GSCHED_NONE)
    follow_data (level, loops);
}

/* No slot is replaced, since the loop may have no round. */
static void
add_slot_port (GschedLevel *level, guint32 index, GschedAccess access)
{
  const GschedPlace *place = &level->schedule->places.data[index];
  const GschedOrigin *origin = &level->origins.data[place->root];
  GschedUse use = {
    .root = origin->root,
    .offset = origin->start,
    .size = origin->base + place->size - origin->start,
    .access = access,
    .image = place->image,
    .pool = 1 + place->pool,
  };

  gsched_assert (place->start == 0 && place->size == level->problem.roots.data[place->root].bytes);
  gsched_vector_push (&level->ports, (GschedPort){ .use = use, .index = index });
}

/* An arena of images stands outside as one image, of a type that has one linear byte and takes the arena's memory. */
static void
add_arena_port (GschedLevel *level, GschedLoops *loops, guint32 index)
{
  const GschedArena *arena = &level->schedule->arenas.data[index];
  GschedProblem *table = &loops->image_table;
  GschedUse use = {
    .root = GSCHED_NONE,
    .size = arena->bytes,
    .access = GSCHED_ACCESS_WRITE,
    .replaces = TRUE,
    .pool = 1 + arena->pool,
  };

  if (arena->holds_images)
    {
      gsched_vector_push (&table->images, (GschedImageType){ 0 });
      for (guint device = 0; device < loops->model->n_devices; device++)
        gsched_vector_push (&table->image_memory, (GschedImageMemory){ .bytes = arena->bytes, .alignment = 1 });
      use.image = table->images.len;
      use.size = 1;
    }
  gsched_vector_push (&level->ports, (GschedPort){ .use = use, .index = index });
}

void
gsched_level_list_ports (GschedLevel *level, GschedLoops *loops)
{
  const GschedSchedule *schedule = level->schedule;
  g_autofree guint8 *accesses = g_malloc0 (schedule->places.len + 1);

  GSCHED_EACH (operand, &schedule->operands)
    if (operand->place != GSCHED_NONE)
      accesses[operand->place] |= operand->access;
  for (guint32 place = 0; place < schedule->places.len; place++)
    if (schedule->places.data[place].arena == GSCHED_NONE)
      add_slot_port (level, place, accesses[place]);
  for (guint32 arena = 0; arena < schedule->arenas.len; arena++)
    if (schedule->arenas.data[arena].bytes > 0)
      add_arena_port (level, loops, arena);
}
