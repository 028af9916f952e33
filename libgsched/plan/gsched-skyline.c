/* The best-fit skyline heuristic (Burke, Kendall and Whitwell, 2004), for lifetimes instead of rectangles.
 *
 * A valley of the skyline takes the best item that lies within it, or else rises to its lower neighbour. Valleys do not
 * affect each other, so one sweep with a stack finds them. A tree over the items makes it about O(n log n).
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-skyline.h"

#include <math.h>

/* It starts where the one before it ends. */
typedef struct
{
  guint32 past;
  guint64 height;
} Segment;

/* Of the items below a node of the tree that are not packed yet. */
typedef struct
{
  float priority; /* the highest */
  guint32 past;   /* the earliest */
} Summary;

struct _GschedSkyline
{
  const GschedPacking *packing;
  guint32 n_leaves;
  guint32 n_ticks;
  guint32 *first_items; /* by tick: the first that starts then or later */
  Summary *tree;
  GSCHED_VECTOR (Segment) behind; /* left of the sweep, descending in height */
  GSCHED_VECTOR (Segment) ahead;  /* the nearest is last */
};

typedef struct
{
  guint32 past;
  float priority;
  guint32 item;
} Query;

static const Summary nothing = { -INFINITY, G_MAXUINT32 };

GschedSkyline *
gsched_skyline_new (const GschedPacking *packing)
{
  GschedSkyline *skyline = g_new0 (GschedSkyline, 1);

  skyline->packing = packing;
  skyline->n_leaves = 1U << g_bit_storage (packing->count);
  skyline->tree = g_new (Summary, 2 * (gsize) skyline->n_leaves);
  for (guint32 item = 0; item < packing->count; item++)
    skyline->n_ticks = MAX (skyline->n_ticks, packing->items[item].past);

  skyline->first_items = gsched_indices_new (skyline->n_ticks, packing->count);
  for (guint32 tick = 0, item = 0; item < packing->count; item++)
    for (; tick <= packing->items[item].first; tick++)
      skyline->first_items[tick] = item;
  return skyline;
}

void
gsched_skyline_free (GschedSkyline *skyline)
{
  gsched_vector_clear (&skyline->behind);
  gsched_vector_clear (&skyline->ahead);
  g_free (skyline->first_items);
  g_free (skyline->tree);
  g_free (skyline);
}

static void
summarize (Summary *tree, gsize node)
{
  const Summary *left = &tree[2 * node], *right = left + 1;

  tree[node] = (Summary){ MAX (left->priority, right->priority), MIN (left->past, right->past) };
}

static void
search (const GschedSkyline *skyline, gsize node, Query *query)
{
  const Summary *tree = skyline->tree;

  while (tree[node].past <= query->past && tree[node].priority > query->priority)
    {
      if (node >= skyline->n_leaves)
        {
          query->priority = tree[node].priority;
          query->item = node - skyline->n_leaves;
          return;
        }
      node = 2 * node + (tree[2 * node + 1].priority > tree[2 * node].priority);
      search (skyline, node, query);
      node ^= 1;
    }
}

/* Takes the best item that lives within the ticks from @first up to @past. */
static guint32
take_best (GschedSkyline *skyline, guint32 first, guint32 past)
{
  Query query = { past, -INFINITY, GSCHED_NONE };
  gsize low = skyline->n_leaves + skyline->first_items[first], high = skyline->n_leaves + skyline->first_items[past];

  for (; low < high; low /= 2, high /= 2)
    {
      if (low % 2 == 1)
        search (skyline, low++, &query);
      if (high % 2 == 1)
        search (skyline, --high, &query);
    }
  if (query.item == GSCHED_NONE)
    return GSCHED_NONE;

  skyline->tree[skyline->n_leaves + query.item] = nothing;
  for (gsize node = (skyline->n_leaves + query.item) / 2; node > 0; node /= 2)
    summarize (skyline->tree, node);
  return query.item;
}

/* Moves the sweep to a valley, and takes that off the skyline. */
static Segment
next_valley (GschedSkyline *skyline)
{
  for (;;)
    {
      Segment segment = skyline->ahead.data[--skyline->ahead.len];

      if (skyline->behind.len > 0 && gsched_vector_last (&skyline->behind)->height <= segment.height)
        {
          gsched_vector_push (&skyline->ahead, segment);
          segment = skyline->behind.data[--skyline->behind.len];
        }
      while (skyline->ahead.len > 0 && gsched_vector_last (&skyline->ahead)->height == segment.height)
        segment = skyline->ahead.data[--skyline->ahead.len];
      if (skyline->ahead.len == 0 || gsched_vector_last (&skyline->ahead)->height > segment.height)
        return segment;
      gsched_vector_push (&skyline->behind, segment);
    }
}

static void
reset (GschedSkyline *skyline, const float *priorities)
{
  const GschedPacking *packing = skyline->packing;

  for (guint32 item = 0; item < skyline->n_leaves; item++)
    skyline->tree[skyline->n_leaves + item] =
        item < packing->count ? (Summary){ priorities[item], packing->items[item].past } : nothing;
  for (gsize node = skyline->n_leaves - 1; node > 0; node--)
    summarize (skyline->tree, node);
  skyline->behind.len = skyline->ahead.len = 0;
  gsched_vector_push (&skyline->ahead, (Segment){ skyline->n_ticks, 0 });
}

guint64
gsched_skyline_pack (GschedSkyline *skyline, const float *priorities, guint64 limit, guint64 *offsets)
{
  const GschedPacking *packing = skyline->packing;
  guint64 height = 0;

  reset (skyline, priorities);
  for (guint32 left = packing->count; left > 0;)
    {
      Segment valley = next_valley (skyline);
      Segment before = skyline->behind.len > 0 ? *gsched_vector_last (&skyline->behind) : (Segment){ 0, G_MAXUINT64 };
      guint32 index = take_best (skyline, before.past, valley.past);
      const GschedItem *item;

      if (index == GSCHED_NONE)
        {
          valley.height =
              MIN (before.height, skyline->ahead.len > 0 ? gsched_vector_last (&skyline->ahead)->height : G_MAXUINT64);
          gsched_vector_push (&skyline->ahead, valley);
          continue;
        }
      item = &packing->items[index];
      offsets[index] = gsched_packing_settle (packing, valley.height, item->size);
      height = MAX (height, offsets[index] + item->size);
      if (height > limit)
        return G_MAXUINT64;

      if (item->past < valley.past)
        gsched_vector_push (&skyline->ahead, valley);
      gsched_vector_push (&skyline->ahead, (Segment){ item->past, offsets[index] + item->size });
      if (item->first > before.past)
        gsched_vector_push (&skyline->ahead, (Segment){ item->first, valley.height });
      left--;
    }
  return height;
}
