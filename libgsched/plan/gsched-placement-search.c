/* Improves a placement by threshold accepting (Dueck and Scheuer, 1990): it makes random moves, and keeps each
 * unless it is worse by more than a threshold that falls to 0.
 *
 * A step estimates the whole graph, so their number falls as the graph grows, and the cost is bounded. The seed is
 * fixed.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-placement.h"
#include "plan/gsched-random.h"

/* How long the search runs: until either of the first two is spent. */
typedef struct
{
  guint64 visits; /* of nodes and edges, in all steps together */
  guint64 steps_per_node;
  guint rounds; /* each starts again from the best so far */
} Budget;

/* The benchmark gsched-bench-plan shows what these reach, and in what time. */
static const Budget budgets[] = {
  [GSCHED_EFFORT_DEFAULT] = { .visits = 3000000, .steps_per_node = 1000, .rounds = 4 },
  [GSCHED_EFFORT_MAX] = { .visits = 1500000000, .steps_per_node = 200000, .rounds = 64 },
};

/* At the start of a round, a move may lose up to this share of one node's part of the makespan. */
#define FIRST_THRESHOLD 1.5
/* The weight of the mean end beside the makespan. Most moves leave the makespan alone, and this guides them. */
#define MEAN_END_WEIGHT 0.1
/* Fewer steps than this find nothing. */
#define MIN_STEPS 16
/* Neighbours move together, since one that moves alone pays for copies both ways. This is the most in one move. */
#define MAX_CLUSTER 8

typedef struct
{
  GschedPlacer *placer;
  const GschedLists *predecessors;
  GschedLists successors;
  GschedRandom random;
} Search;

static gboolean
is_listed (const GschedLists *lists, guint32 item, guint32 member)
{
  GSCHED_EACH_IN (at, lists, item)
    if (lists->list.data[at] == member)
      return TRUE;
  return FALSE;
}

/* A random device for the node other than @avoided, if it has another. */
static guint
pick_device (Search *search, guint32 node, guint avoided)
{
  guint32 choices = search->placer->allowed[node] & ~GSCHED_BIT (avoided);

  if (choices == 0)
    return avoided;
  for (guint skipped = gsched_random_below (&search->random, __builtin_popcount (choices)); skipped > 0; skipped--)
    choices &= choices - 1;
  return GSCHED_LOWEST_BIT (choices);
}

static void
move_if_allowed (const Search *search, GschedCandidate *trial, guint32 node, guint device)
{
  if (search->placer->allowed[node] & GSCHED_BIT (device))
    trial->devices[node] = device;
}

/* Moves the node at @position anywhere between its last predecessor and its first successor. */
static void
reorder (Search *search, GschedCandidate *trial, guint32 position)
{
  guint32 *order = trial->order.data;
  guint32 node = order[position];
  guint32 low = position;
  guint32 high = position;
  guint32 target;

  while (low > 0 && !is_listed (search->predecessors, node, order[low - 1]))
    low--;
  while (high + 1 < trial->order.len && !is_listed (search->predecessors, order[high + 1], node))
    high++;
  target = low + gsched_random_below (&search->random, high - low + 1);

  if (target < position)
    memmove (&order[target + 1], &order[target], (position - target) * sizeof *order);
  else
    memmove (&order[position], &order[position + 1], (target - position) * sizeof *order);
  order[target] = node;
}

/* Moves the nodes on a short random path along the edges to one device. */
static void
move_cluster (Search *search, GschedCandidate *trial, guint32 node)
{
  guint device = pick_device (search, node, trial->devices[node]);

  for (guint length = 2 + gsched_random_below (&search->random, MAX_CLUSTER - 1); length > 0; length--)
    {
      const GschedLists *lists = gsched_random_below (&search->random, 2) ? search->predecessors : &search->successors;
      guint32 count = lists->first[node + 1] - lists->first[node];

      move_if_allowed (search, trial, node, device);
      if (count > 0)
        node = lists->list.data[lists->first[node] + gsched_random_below (&search->random, count)];
    }
}

/* Exchanges the work of two devices from @position on. */
static void
exchange_tails (Search *search, GschedCandidate *trial, guint32 position)
{
  guint first = trial->devices[trial->order.data[position]];
  guint second = pick_device (search, trial->order.data[position], first);

  for (; position < trial->order.len; position++)
    {
      guint32 node = trial->order.data[position];

      if (trial->devices[node] == first || trial->devices[node] == second)
        move_if_allowed (search, trial, node, first + second - trial->devices[node]);
    }
}

/* Changes @trial by one move, which keeps its order topological and its devices allowed. Small moves are the
 * likeliest. */
static void
make_random_move (Search *search, GschedCandidate *trial)
{
  guint32 position = gsched_random_below (&search->random, trial->order.len);
  guint32 node = trial->order.data[position];
  guint32 other = trial->order.data[gsched_random_below (&search->random, trial->order.len)];
  guint device = trial->devices[node];

  switch (gsched_random_below (&search->random, 8))
    {
    case 0:
      move_cluster (search, trial, node);
      break;
    case 1:
      exchange_tails (search, trial, position);
      break;
    case 2:
      /* Two nodes swap their devices. */
      move_if_allowed (search, trial, node, trial->devices[other]);
      move_if_allowed (search, trial, other, device);
      break;
    case 3:
      trial->devices[node] = pick_device (search, node, device);
      break;
    case 4:
    case 5:
      trial->devices[node] = pick_device (search, node, device);
      reorder (search, trial, position);
      break;
    default:
      reorder (search, trial, position);
    }
}

/* What decides whether a move is kept. */
static double
objective (const GschedCandidate *candidate)
{
  return candidate->score + MEAN_END_WEIGHT * candidate->total_us / candidate->order.len;
}

static void
run_round (Search *search, GschedCandidate *best, guint64 n_steps)
{
  const GschedPlanner *planner = search->placer->planner;
  double first_threshold = FIRST_THRESHOLD * best->score / best->order.len;
  g_auto (GschedCandidate) current;
  g_auto (GschedCandidate) trial;

  gsched_candidate_init (&current, planner);
  gsched_candidate_init (&trial, planner);
  gsched_candidate_copy (&current, best, planner);
  for (guint64 left = n_steps; left > 0; left--)
    {
      double threshold = first_threshold * (double) left / (double) n_steps * gsched_random_fraction (&search->random);

      gsched_candidate_copy (&trial, &current, planner);
      make_random_move (search, &trial);
      gsched_placer_estimate (search->placer, &trial);
      if (trial.score < best->score)
        gsched_candidate_copy (best, &trial, planner);
      if (objective (&trial) <= objective (&current) + threshold)
        gsched_candidate_copy (&current, &trial, planner);
    }
}

void
gsched_placer_search (GschedPlacer *placer, GschedCandidate *best)
{
  const GschedPlanner *planner = placer->planner;
  const GschedProblem *problem = planner->problem;
  const Budget *budget = &budgets[problem->effort];
  guint64 visits = 1 + (guint64) problem->nodes.len + planner->predecessors.list.len +
                   (guint64) problem->uses.len * __builtin_popcount (placer->may_spill);
  guint64 allowed_visits = budget->visits / (1 + planner->surroundings.n_other_bodies);
  guint64 n_steps = MIN (allowed_visits / visits, budget->steps_per_node * placer->n_flexible) / budget->rounds;
  Search search = { .placer = placer, .predecessors = &planner->predecessors };
  GschedIndices pairs = { 0 };

  if (n_steps < MIN_STEPS)
    return;

  /* Successors are the predecessors' lists, transposed. */
  GSCHED_EACH (node, &planner->order)
    GSCHED_EACH_IN (edge, search.predecessors, *node)
      gsched_pairs_add (&pairs, search.predecessors->list.data[edge], *node);
  gsched_lists_from_pairs (&search.successors, problem->nodes.len, &pairs);

  for (guint round = 0; round < budget->rounds; round++)
    run_round (&search, best, n_steps);

  gsched_lists_clear (&search.successors);
  gsched_vector_clear (&pairs);
}
