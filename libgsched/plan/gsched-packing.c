/* Packs with the skyline heuristic under a few rules of priority, and then searches from the best of them for better
 * priorities. It stops near the lower bound, which is the most bytes that are live at once.
 *
 * Each trial costs about O(n log n), and their number is bounded.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-packing.h"

#include <math.h>

#include "plan/gsched-random.h"
#include "plan/gsched-skyline.h"

/* How long the search runs: until either of the first two is spent. */
typedef struct
{
  guint64 visits; /* of items, in all steps together */
  guint64 steps_per_item;
  guint64 negligible_bytes; /* waste that is not worth a search */
  double negligible_share;
} Budget;

/* For 400 items, these take about 0.04 s and 9 s. */
static const Budget budgets[] = {
  [GSCHED_EFFORT_DEFAULT] = { .visits = 400000, .steps_per_item = 20, .negligible_bytes = 16 * GSCHED_KIB, .negligible_share = 0.005, },
  [GSCHED_EFFORT_MAX] = { .visits = 80000000, .steps_per_item = 2000 },
};

/* An item sticks out above this share of the way from the lower bound to the best height, and each step pulls the
 * priorities back towards the best ones. On MiniMalloc's hard set this pair gives 1.055 times the optimum at the
 * default effort.
 */
#define TARGET_SHARE 0.8
#define PULL_BACK 0.01F

typedef struct
{
  GschedPacking sorted; /* by first tick, with the ticks compressed */
  GschedSkyline *skyline;
  guint64 *live_bytes; /* by tick */
  guint64 lower_bound; /* the most live bytes */
  guint64 good_enough; /* a height that ends the search */
  guint64 height;      /* of the best packing, which is in @sorted */
  float *priorities;   /* that gave it */
  guint64 *offsets;    /* of the last trial */
} Packer;

/* Renumbers the ticks so that only an item's start after another's end makes a new one. Returns their number. */
static guint32
compress_ticks (GschedPackingItem *items, guint32 count)
{
  enum
  {
    STARTS = 1 << 0,
    ENDS = 1 << 1
  };
  guint32 n_ticks = 0;
  guint32 number = 0;
  g_autofree guint32 *numbers = NULL;
  gboolean started = FALSE;

  for (guint32 i = 0; i < count; i++)
    n_ticks = MAX (n_ticks, items[i].past);

  /* Mark what happens at each tick. */
  numbers = gsched_indices_new (n_ticks, 0);
  for (guint32 i = 0; i < count; i++)
    {
      numbers[items[i].first] |= STARTS;
      numbers[items[i].past] |= ENDS;
    }

  /* Replace the marks by the new numbers. Items that overlapped still do, and no others. */
  for (guint32 tick = 0; tick <= n_ticks; tick++)
    {
      if (started && (numbers[tick] & ENDS))
        {
          number++;
          started = FALSE;
        }
      if (numbers[tick] & STARTS)
        started = TRUE;
      numbers[tick] = number;
    }
  for (guint32 i = 0; i < count; i++)
    {
      gsched_assert (items[i].first < items[i].past);
      items[i] = (GschedPackingItem){ .first = numbers[items[i].first],
                                      .past = numbers[items[i].past],
                                      .size = items[i].size };
    }
  return number;
}

/* Notes the change in live bytes at each tick, and sums those up. */
static void
find_lower_bound (Packer *packer, guint32 n_ticks)
{
  packer->live_bytes = g_new0 (guint64, n_ticks + 1);
  for (guint32 i = 0; i < packer->sorted.count; i++)
    {
      packer->live_bytes[packer->sorted.items[i].first] += packer->sorted.items[i].size;
      packer->live_bytes[packer->sorted.items[i].past] -= packer->sorted.items[i].size;
    }
  for (guint32 tick = 0; tick < n_ticks; tick++)
    {
      packer->lower_bound = MAX (packer->lower_bound, packer->live_bytes[tick]);
      packer->live_bytes[tick + 1] += packer->live_bytes[tick];
    }
}

/* Packs, and keeps the result if it is the best so far. */
static guint64
try_priorities (Packer *packer, const float *priorities, guint64 limit)
{
  guint64 height = gsched_skyline_pack (packer->skyline, priorities, limit, packer->offsets);

  if (height < packer->height)
    {
      packer->height = height;
      memcpy (packer->priorities, priorities, packer->sorted.count * sizeof *priorities);
      for (guint32 i = 0; i < packer->sorted.count; i++)
        packer->sorted.items[i].offset = packer->offsets[i];
    }
  return height;
}

/* The left-edge rule (Hashimoto and Stevens, 1971): the earliest item first. It is optimal where all have one size. */
static void
try_left_edge (Packer *packer, float *priorities)
{
  for (guint32 i = 0; i < packer->sorted.count; i++)
    priorities[i] = -(float) i / (float) packer->sorted.count;
  try_priorities (packer, priorities, packer->height);
}

/* Each rule weighs the logarithms of an item's length and size. */
static void
try_rules (Packer *packer, float *priorities)
{
  static const float size_weights[] = { 1e-4F, 1, 0.25F, 100 };

  for (gsize rule = 0; rule < G_N_ELEMENTS (size_weights) && packer->height > packer->good_enough; rule++)
    {
      for (guint32 i = 0; i < packer->sorted.count; i++)
        {
          const GschedPackingItem *item = &packer->sorted.items[i];

          priorities[i] = (logf ((float) (item->past - item->first)) + size_weights[rule] * logf ((float) item->size)) /
                          (1 + size_weights[rule]);
        }
      try_priorities (packer, priorities, packer->height);
    }
}

/* Squeaky wheel optimisation (Joslin and Clements, 1999): the items that stick out go earlier the next time. */
static void
search (Packer *packer, float *priorities, guint64 n_steps)
{
  const GschedPackingItem *items = packer->sorted.items;
  GschedRandom random = { 0 };

  memcpy (priorities, packer->priorities, packer->sorted.count * sizeof *priorities);
  for (guint64 step = 0; step < n_steps && packer->height > packer->good_enough; step++)
    {
      guint64 target;

      try_priorities (packer, priorities, G_MAXUINT64);
      target = packer->lower_bound + (guint64) ((double) (packer->height - 1 - packer->lower_bound) * TARGET_SHARE);
      for (guint32 i = 0; i < packer->sorted.count; i++)
        {
          priorities[i] += PULL_BACK * (packer->priorities[i] - priorities[i]);
          if (packer->offsets[i] + items[i].size > target)
            priorities[i] += (float) gsched_random_fraction (&random);
        }
    }
}

void
gsched_packing_solve (GschedPacking *packing)
{
  const Budget *budget = &budgets[packing->effort];
  guint32 count = packing->count;
  g_autofree guint32 *order = gsched_indices_new (count, 0);
  g_autofree double *firsts = g_new (double, count);
  g_autofree GschedPackingItem *items = g_new0 (GschedPackingItem, count);
  g_autofree float *priorities = g_new (float, 2 * (gsize) count);
  g_autofree guint64 *offsets = g_new0 (guint64, count);
  Packer packer = { .sorted = *packing, .height = G_MAXUINT64, .priorities = priorities + count, .offsets = offsets };
  guint64 negligible;

  gsched_assert (count > 0);

  /* The skyline needs the items sorted by their first ticks. */
  for (guint32 i = 0; i < count; i++)
    {
      order[i] = i;
      firsts[i] = packing->items[i].first;
    }
  gsched_sort_indices (order, count, firsts);
  for (guint32 i = 0; i < count; i++)
    items[i] = packing->items[order[i]];
  packer.sorted.items = items;
  find_lower_bound (&packer, compress_ticks (items, count));

  negligible = MAX (budget->negligible_bytes, (guint64) ((double) packer.lower_bound * budget->negligible_share));
  /* Stop when the waste is negligible and the result fits. Where even the lower bound overflows, any packing will do,
   * since the caller will try another way. */
  if (packer.lower_bound > packing->room)
    packer.good_enough = G_MAXUINT64 - 1;
  else
    packer.good_enough = MIN (packer.lower_bound + negligible, packing->room);

  packer.skyline = gsched_skyline_new (&packer.sorted);
  if (packing->expects_equal_sizes)
    try_left_edge (&packer, priorities);
  try_rules (&packer, priorities);
  search (&packer, priorities, MIN (budget->visits / count, budget->steps_per_item * count));
  gsched_assert (packer.height >= packer.lower_bound);

  for (guint32 i = 0; i < count; i++)
    packing->items[order[i]].offset = items[i].offset;
  gsched_skyline_free (packer.skyline);
  g_free (packer.live_bytes);
}
