/* Turns the nodes into steps, with a place for each argument and the copies that fill it.
 *
 * A value is copied to a pool once. A spilling pool gives up the place whose next use is furthest (Belady, 1966).
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-atoms.h"
#include "plan/gsched-homes.h"

/* A spilling pool takes a root whole if this many of it would fit, which spares copies between overlapping views. */
#define SMALL_ROOTS_IN_A_POOL 8

/* Beside each place. The live places of a root in one pool do not overlap. */
typedef struct
{
  GschedByteRange window;
  guint32 next; /* the root's next live place */
  guint32 next_use;
} Tenancy;

typedef struct
{
  GschedPlanner *planner;
  GschedSchedule *schedule;
  GschedHome *homes;
  guint8 *tracked; /* by root: it is in several places */
  GschedAtoms atoms;
  guint32 *live; /* by root: its first live place */
  GSCHED_VECTOR (Tenancy) tenancies;
  GTree *residents[GSCHED_MAX_POOLS]; /* of a spilling pool, by next use */
  guint64 resident_bytes[GSCHED_MAX_POOLS];
  guint32 position;
  GschedByteRanges windows; /* of the node at @position */
} Mover;

static void bring (Mover *mover, GschedByteRange window, guint pool);

static void
add_step (Mover *mover, GschedStepKind kind, guint queue, double cost_us, guint32 n_operands)
{
  gsched_vector_push (&mover->schedule->steps,
                      (GschedStep){ .kind = kind,
                                    .node = mover->planner->order.data[mover->position],
                                    .queue = queue,
                                    .cost_us = (float) cost_us,
                                    .first_operand = mover->schedule->operands.len - n_operands,
                                    .n_operands = n_operands });
}

static void
add_operand (Mover *mover, guint32 place, GschedByteRange window, GschedAccess access)
{
  gsched_vector_push (&mover->schedule->operands,
                      (GschedOperand){ window.start, window.end - window.start, place, access });
}

static int
compare_next_uses (gconstpointer first, gconstpointer second, gpointer data)
{
  const Mover *mover = data;
  guint32 a = GPOINTER_TO_UINT (first), b = GPOINTER_TO_UINT (second);
  guint32 next_a = mover->tenancies.data[a].next_use, next_b = mover->tenancies.data[b].next_use;

  return next_a != next_b ? GSCHED_COMPARE (next_b, next_a) : GSCHED_COMPARE (a, b);
}

static void
set_next_use (Mover *mover, guint32 place, guint32 next_use)
{
  GTree *residents = mover->residents[mover->schedule->places.data[place].pool];

  if (residents == NULL)
    return;
  g_tree_remove (residents, GUINT_TO_POINTER (place));
  mover->tenancies.data[place].next_use = next_use;
  g_tree_insert (residents, GUINT_TO_POINTER (place), NULL);
}

static guint64
capacity (const Mover *mover, guint pool)
{
  return (guint64) ((double) MIN (gsched_machine_model_budget (mover->planner->model, pool), G_MAXINT64 / 2) *
                    mover->planner->thrift.share);
}

/* What a new place for @window covers. */
static GschedByteRange
widen (const Mover *mover, GschedByteRange window, guint pool)
{
  const GschedPlanner *planner = mover->planner;
  guint64 bytes = planner->problem->roots.data[window.root].bytes;
  gboolean small = mover->residents[pool] != NULL &&
                   bytes <= MIN (capacity (mover, pool), gsched_machine_model_max_allocation (planner->model, pool)) /
                                SMALL_ROOTS_IN_A_POOL;

  return small || !gsched_pool_splits (planner, pool, window.root) ? (GschedByteRange){ window.root, 0, bytes }
                                                                   : window;
}

static guint32
add_place (Mover *mover, GschedByteRange window, guint pool)
{
  const GschedPlanner *planner = mover->planner;
  guint64 alignment = gsched_machine_model_alignment (planner->model, pool);
  guint64 start = window.start / alignment * alignment;
  gboolean slot = (mover->homes[window.root].slots & GSCHED_BIT (pool)) != 0;
  guint32 place = mover->schedule->places.len;

  gsched_vector_push (&mover->schedule->places,
                      (GschedPlace){ start, window.end - start, 0, window.root, pool, slot ? GSCHED_NONE : 0 });
  gsched_vector_push (&mover->tenancies, (Tenancy){ window, mover->live[window.root], mover->position });
  mover->live[window.root] = place;
  mover->resident_bytes[pool] += gsched_window_bytes (&window, alignment);
  set_next_use (mover, place, mover->position);

  if ((planner->problem->debug & GSCHED_DEBUG_POISON) &&
      (!slot || planner->problem->roots.data[window.root].role == GSCHED_ROLE_OUTPUT))
    {
      add_operand (mover, place, window, GSCHED_ACCESS_WRITE);
      add_step (
          mover, GSCHED_STEP_POISON,
          gsched_queue (gsched_pool_is_own (pool) ? gsched_pool_device (pool) : GSCHED_HOST, GSCHED_QUEUE_COMPUTE), 0,
          1);
    }
  return place;
}

/* A live place in @pool that overlaps @window. */
static guint32
find_overlapping (const Mover *mover, GschedByteRange window, guint pool)
{
  for (guint32 place = mover->live[window.root]; place != GSCHED_NONE; place = mover->tenancies.data[place].next)
    {
      const GschedByteRange *held = &mover->tenancies.data[place].window;

      if (mover->schedule->places.data[place].pool == pool && held->start < window.end && window.start < held->end)
        return place;
    }
  return GSCHED_NONE;
}

static gboolean
is_still_needed (const Mover *mover, guint32 root, const GschedAtom *atom)
{
  return atom->last_need > mover->position || (mover->homes[root].slots != 0 && atom->last_write <= mover->position);
}

/* Ends a place, first saving the values that only it has. */
static void
retire (Mover *mover, guint32 place)
{
  GschedByteRange window = mover->tenancies.data[place].window;
  guint pool = mover->schedule->places.data[place].pool;
  GschedByteRange dirty = { window.root, 0, 0 };
  guint32 *link;

  GSCHED_EACH_ATOM (atom, &mover->atoms, window.root, window.start, window.end)
    {
      if (atom->valid != GSCHED_BIT (pool) || !is_still_needed (mover, window.root, atom))
        continue;
      if (dirty.end != atom->start)
        {
          bring (mover, dirty, mover->homes[window.root].backing);
          dirty.start = atom->start;
        }
      dirty.end = atom[1].start;
    }
  bring (mover, dirty, mover->homes[window.root].backing);
  GSCHED_EACH_ATOM (atom, &mover->atoms, window.root, window.start, window.end)
    atom->valid &= ~GSCHED_BIT (pool);

  for (link = &mover->live[window.root]; *link != place;)
    link = &mover->tenancies.data[*link].next;
  *link = mover->tenancies.data[place].next;
  mover->resident_bytes[pool] -=
      gsched_window_bytes (&window, gsched_machine_model_alignment (mover->planner->model, pool));
  if (mover->residents[pool] != NULL)
    g_tree_remove (mover->residents[pool], GUINT_TO_POINTER (place));
}

/* The live place that holds all of @window. If there is none, no place overlaps the window afterwards. */
static guint32
find_or_vacate (Mover *mover, GschedByteRange window, guint pool)
{
  guint32 place;

  while ((place = find_overlapping (mover, window, pool)) != GSCHED_NONE)
    {
      if (mover->tenancies.data[place].window.start <= window.start &&
          window.end <= mover->tenancies.data[place].window.end)
        break;
      retire (mover, place);
    }
  return place;
}

static guint32
find_or_add (Mover *mover, GschedByteRange window, guint pool)
{
  guint32 place = find_or_vacate (mover, window, pool);

  return place != GSCHED_NONE ? place : add_place (mover, widen (mover, window, pool), pool);
}

static guint
choose_source (const Mover *mover, const GschedAtom *atom, guint pool)
{
  const GschedMachineModel *model = mover->planner->model;
  guint best = (atom->valid & GSCHED_BIT (atom->source)) ? atom->source : GSCHED_LOWEST_BIT (atom->valid);

  for (guint64 rest = atom->valid; rest != 0; rest &= rest - 1)
    if (gsched_machine_model_count_legs (model, GSCHED_LOWEST_BIT (rest), pool) <
        gsched_machine_model_count_legs (model, best, pool))
      best = GSCHED_LOWEST_BIT (rest);
  return best;
}

/* Copies a window whose atoms all have values in @source and none in @pool. */
static void
transfer (Mover *mover, GschedByteRange window, guint source, guint pool)
{
  const GschedMachineModel *model = mover->planner->model;
  GschedLeg leg = gsched_machine_model_last_leg (model, source, pool);
  guint32 to = find_or_add (mover, window, pool);

  bring (mover, window, leg.source);
  for (GschedByteRange part = window; part.start < window.end; part.start = part.end)
    {
      guint32 from = find_overlapping (mover, (GschedByteRange){ window.root, part.start, part.start + 1 }, leg.source);

      /* Only a slot can have a value before it has a place. */
      if (from == GSCHED_NONE)
        from = add_place (mover, widen (mover, window, leg.source), leg.source);
      part.end = MIN (window.end, mover->tenancies.data[from].window.end);
      add_operand (mover, from, part, GSCHED_ACCESS_READ);
      add_operand (mover, to, part, GSCHED_ACCESS_WRITE);
      add_step (mover, GSCHED_STEP_TRANSFER, leg.queue,
                gsched_machine_model_leg_us (model, leg, pool, part.end - part.start), 2);
    }
  GSCHED_EACH_ATOM (atom, &mover->atoms, window.root, window.start, window.end)
    atom->valid |= GSCHED_BIT (pool);
}

static gboolean
is_missing (const GschedAtom *atom, guint pool)
{
  return atom->valid != 0 && !(atom->valid & GSCHED_BIT (pool));
}

/* Gives @pool the value of each atom in @window that has one. */
static void
bring (Mover *mover, GschedByteRange window, guint pool)
{
  if (window.start == window.end)
    return;

  GSCHED_EACH_ATOM (atom, &mover->atoms, window.root, window.start, window.end)
    if (is_missing (atom, pool))
      {
        /* One place for the whole window, so that no later part of it displaces an earlier one. */
        find_or_add (mover, window, pool);
        break;
      }
  GSCHED_EACH_ATOM (atom, &mover->atoms, window.root, window.start, window.end)
    {
      const GschedAtom *past = atom + 1;
      guint source;

      if (!is_missing (atom, pool))
        continue;
      source = choose_source (mover, atom, pool);
      while (past->start < window.end && is_missing (past, pool) && choose_source (mover, past, pool) == source)
        past++;
      transfer (mover, (GschedByteRange){ window.root, atom->start, past->start }, source, pool);
    }
}

/* Evicts from a spilling pool until the node's windows fit. */
static void
make_room (Mover *mover, guint pool)
{
  guint64 alignment = gsched_machine_model_alignment (mover->planner->model, pool), needed = 0;
  GTreeNode *victim;

  GSCHED_EACH (window, &mover->windows)
    find_or_vacate (mover, *window, pool);
  GSCHED_EACH (window, &mover->windows)
    {
      guint32 place = mover->planner->thrift.share > 0 ? find_overlapping (mover, *window, pool) : GSCHED_NONE;
      GschedByteRange whole = widen (mover, *window, pool);

      if (place != GSCHED_NONE)
        set_next_use (mover, place, 0);
      else
        needed += gsched_window_bytes (&whole, alignment);
    }
  while (mover->resident_bytes[pool] + needed > capacity (mover, pool) &&
         (victim = g_tree_node_first (mover->residents[pool])) != NULL)
    {
      guint32 place = GPOINTER_TO_UINT (g_tree_node_key (victim));

      if (mover->tenancies.data[place].next_use == 0 && mover->planner->thrift.share > 0)
        break;
      retire (mover, place);
    }
}

static GschedByteRange
use_window (const GschedUse *use)
{
  return (GschedByteRange){ use->root, use->offset, use->offset + use->size };
}

/* A value that outlives the run goes to its slot as soon as it is final. */
static void
note_write (Mover *mover, const GschedUse *use, guint pool)
{
  guint64 slots = mover->homes[use->root].slots;
  GschedByteRange final = { use->root, 0, 0 };

  GSCHED_EACH_ATOM (atom, &mover->atoms, use->root, use->offset, use->offset + use->size)
    {
      atom->valid = GSCHED_BIT (pool);
      atom->source = pool;
      if (slots == 0 || atom->last_write != mover->position + 1)
        continue;
      if (final.end != atom->start)
        {
          bring (mover, final, GSCHED_LOWEST_BIT (slots));
          final.start = atom->start;
        }
      final.end = atom[1].start;
    }
  if (slots != 0)
    bring (mover, final, GSCHED_LOWEST_BIT (slots));
}

static void
prepare_arguments (Mover *mover, guint32 node, guint device)
{
  const GschedProblem *problem = mover->planner->problem;

  gsched_problem_list_windows (problem, node, &mover->windows);
  if (mover->residents[gsched_own_pool (device)] != NULL)
    make_room (mover, gsched_own_pool (device));
  GSCHED_EACH (window, &mover->windows)
    find_or_vacate (mover, *window, gsched_home_pool (&mover->homes[window->root], device));
  GSCHED_EACH (window, &mover->windows)
    find_or_add (mover, *window, gsched_home_pool (&mover->homes[window->root], device));
  GSCHED_EACH_USE (use, problem, node)
    if (mover->tracked[use->root] && gsched_use_needs_bytes (use))
      bring (mover, use_window (use), gsched_home_pool (&mover->homes[use->root], device));
}

static void
add_node (Mover *mover, guint32 node)
{
  const GschedPlanner *planner = mover->planner;
  const GschedProblem *problem = planner->problem;
  guint device = planner->devices[node];

  prepare_arguments (mover, node, device);
  GSCHED_EACH_USE (use, problem, node)
    {
      guint32 place = use->size > 0 ? find_overlapping (mover, use_window (use),
                                                        gsched_home_pool (&mover->homes[use->root], device))
                                    : GSCHED_NONE;

      add_operand (mover, place, use_window (use), use->access);
      if (place != GSCHED_NONE)
        set_next_use (mover, place, mover->atoms.next_uses[use - problem->uses.data]);
    }
  add_step (mover, GSCHED_STEP_NODE, gsched_queue (device, GSCHED_QUEUE_COMPUTE),
            problem->costs.data[(gsize) node * planner->model->n_devices + device], problem->nodes.data[node].n_uses);

  GSCHED_EACH_USE (use, problem, node)
    if (mover->tracked[use->root] && use->size > 0 && (use->access & GSCHED_ACCESS_WRITE))
      note_write (mover, use, gsched_home_pool (&mover->homes[use->root], device));
}

static void
find_atoms (Mover *mover)
{
  const GschedProblem *problem = mover->planner->problem;

  for (guint32 root = 0; root < problem->roots.len; root++)
    {
      guint64 pools = mover->homes[root].used | mover->homes[root].slots;

      mover->tracked[root] = pools != 0 && ((pools & (pools - 1)) != 0 ||
                                            gsched_pool_splits (mover->planner, GSCHED_LOWEST_BIT (pools), root));
    }
  gsched_atoms_init (&mover->atoms, mover->planner, mover->tracked);

  for (guint32 root = 0; root < problem->roots.len; root++)
    if (mover->tracked[root] && problem->roots.data[root].role != GSCHED_ROLE_OUTPUT)
      GSCHED_EACH_ATOM (atom, &mover->atoms, root, 0, problem->roots.data[root].bytes)
        atom->valid = mover->homes[root].slots;
}

void
gsched_plan_transfers (GschedPlanner *planner)
{
  g_autofree GschedHome *homes = gsched_homes_new (planner);
  g_autofree guint8 *tracked = g_malloc0 (planner->problem->roots.len + 1);
  g_autofree guint32 *live = gsched_indices_new (planner->problem->roots.len, GSCHED_NONE);
  Mover mover = { .planner = planner, .schedule = planner->schedule, .homes = homes, .tracked = tracked, .live = live };

  find_atoms (&mover);
  for (guint64 rest = planner->thrift.spilling; rest != 0; rest &= rest - 1)
    mover.residents[GSCHED_LOWEST_BIT (rest)] = g_tree_new_with_data (compare_next_uses, &mover);

  for (; mover.position < planner->order.len; mover.position++)
    add_node (&mover, planner->order.data[mover.position]);

  for (guint pool = 0; pool < GSCHED_MAX_POOLS; pool++)
    g_clear_pointer (&mover.residents[pool], g_tree_unref);
  gsched_atoms_clear (&mover.atoms);
  gsched_vector_clear (&mover.tenancies);
  gsched_vector_clear (&mover.windows);
}
