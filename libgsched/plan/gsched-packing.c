/* Tries the skyline with a few rules of preference, and then searches from the best of them for a bounded number of
 * steps.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-packing.h"

#include <math.h>

#include "plan/gsched-random.h"
#include "plan/gsched-skyline.h"

typedef struct
{
  guint64 visits; /* of items, in all steps together */
  guint64 steps_per_item;
  guint64 negligible_bytes; /* waste that is not worth a search */
  double negligible_share;
} Budget;

/* For 400 items, these take about 0.04 s and 9 s. */
static const Budget budgets[] = {
  [GSCHED_EFFORT_DEFAULT] = { 400000, 20, 16 * GSCHED_KIB, 0.005 },
  [GSCHED_EFFORT_MAX] = { 80000000, 2000, 0, 0 },
};

/* An item sticks out above this share of the way from the bound to the best height, and each step pulls the priorities
 * back towards the best ones. On MiniMalloc's hard set this pair gives 1.055 times the optimum at the default effort.
 */
#define TARGET_SHARE 0.8
#define PULL_BACK 0.01F

typedef struct
{
  GschedPacking sorted; /* by first tick, with the ticks closed up */
  GschedSkyline *skyline;
  guint64 *loads; /* by tick: the live bytes */
  guint64 bound;  /* the highest load */
  guint64 enough;
  guint64 height;    /* of the best packing, which is in @sorted */
  float *priorities; /* that gave it */
  guint64 *offsets;  /* of the last trial */
} Packer;

/* Renumbers the ticks so that only an item's start after another's end makes a new one. Returns their number. */
static guint32
close_up_ticks (GschedItem *items, guint32 count)
{
  guint32 n_ticks = 0, number = 0;
  g_autofree guint32 *numbers = NULL;
  gboolean started = FALSE;

  for (guint32 i = 0; i < count; i++)
    n_ticks = MAX (n_ticks, items[i].past);
  numbers = gsched_indices_new (n_ticks, 0);
  for (guint32 i = 0; i < count; i++)
    {
      numbers[items[i].first] |= 1;
      numbers[items[i].past] |= 2;
    }
  for (guint32 tick = 0; tick <= n_ticks; tick++)
    {
      if (started && (numbers[tick] & 2))
        {
          number++;
          started = FALSE;
        }
      started |= (numbers[tick] & 1) != 0;
      numbers[tick] = number;
    }
  for (guint32 i = 0; i < count; i++)
    items[i] = (GschedItem){ numbers[items[i].first], numbers[items[i].past], items[i].size, 0 };
  return number;
}

static void
measure_loads (Packer *packer, guint32 n_ticks)
{
  packer->loads = g_new0 (guint64, n_ticks + 1);
  for (guint32 i = 0; i < packer->sorted.count; i++)
    {
      packer->loads[packer->sorted.items[i].first] += packer->sorted.items[i].size;
      packer->loads[packer->sorted.items[i].past] -= packer->sorted.items[i].size;
    }
  for (guint32 tick = 0; tick < n_ticks; tick++)
    {
      packer->bound = MAX (packer->bound, packer->loads[tick]);
      packer->loads[tick + 1] += packer->loads[tick];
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

/* Each rule weighs the logarithms of an item's length and size. */
static void
try_rules (Packer *packer, float *priorities)
{
  static const float size_weights[] = { 1e-4F, 1, 0.25F, 100 };

  for (gsize rule = 0; rule < G_N_ELEMENTS (size_weights) && packer->height > packer->enough; rule++)
    {
      for (guint32 i = 0; i < packer->sorted.count; i++)
        {
          const GschedItem *item = &packer->sorted.items[i];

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
  const GschedItem *items = packer->sorted.items;
  GschedRandom random = { 0 };

  memcpy (priorities, packer->priorities, packer->sorted.count * sizeof *priorities);
  for (guint64 step = 0; step < n_steps && packer->height > packer->enough; step++)
    {
      guint64 target;
      try_priorities (packer, priorities, G_MAXUINT64);
      target = packer->bound + (guint64) ((double) (packer->height - 1 - packer->bound) * TARGET_SHARE);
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
  g_autofree GschedItem *items = g_new0 (GschedItem, count);
  g_autofree float *priorities = g_new (float, 2 * (gsize) count);
  g_autofree guint64 *offsets = g_new0 (guint64, count);
  Packer packer = { .sorted = *packing, .height = G_MAXUINT64, .priorities = priorities + count, .offsets = offsets };

  for (guint32 i = 0; i < count; i++)
    {
      order[i] = i;
      firsts[i] = packing->items[i].first;
    }
  gsched_sort_indices (order, count, firsts);
  for (guint32 i = 0; i < count; i++)
    items[i] = packing->items[order[i]];
  packer.sorted.items = items;
  measure_loads (&packer, close_up_ticks (items, count));

  packer.enough =
      packer.bound + MAX (budget->negligible_bytes, (guint64) ((double) packer.bound * budget->negligible_share));
  /* Where even the bound overflows, the caller will try another way. */
  packer.enough = packer.bound > packing->room ? G_MAXUINT64 - 1 : MIN (packer.enough, packing->room);
  packer.skyline = gsched_skyline_new (&packer.sorted);
  try_rules (&packer, priorities);
  search (&packer, priorities, MIN (budget->visits / count, budget->steps_per_item * count));

  for (guint32 i = 0; i < count; i++)
    packing->items[order[i]].offset = items[i].offset;
  gsched_skyline_free (packer.skyline);
  g_free (packer.loads);
}
