/* The best-fit skyline heuristic (Burke, Kendall and Whitwell, 2004), for lifetimes instead of rectangles.
 *
 * A valley of the skyline takes the best item that lies within it, or else rises to its lower neighbour. Valleys do not
 * affect each other, so one sweep with a stack finds them. A tree over the items makes it about O(n log n).
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-skyline.h"

#include <math.h>

/* A flat part of the skyline, up to the tick @past. It starts where the one before it ends. */
typedef struct
{
  guint32 past;
  guint64 height;
} Level;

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
  Summary *tree; /* a binary tree in an array: node n has the children 2n and 2n + 1, and the leaves are the items */
  GSCHED_VECTOR (Level) behind; /* left of the sweep, descending in height */
  GSCHED_VECTOR (Level) ahead;  /* the nearest is last */
};

/* A search for the item of highest priority that ends by @past, and the best found so far. */
typedef struct
{
  guint32 past;
  float priority;
  guint32 item;
} Query;

static const Summary no_items = { .priority = -INFINITY, .past = G_MAXUINT32 };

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
  const Summary *left = &tree[2 * node];
  const Summary *right = left + 1;

  tree[node] = (Summary){ .priority = MAX (left->priority, right->priority), .past = MIN (left->past, right->past) };
}

/* Branch and bound below @node: enters only subtrees that may hold a better item. */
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
      /* The more promising child first, and then its sibling. */
      node = 2 * node + (tree[2 * node + 1].priority > tree[2 * node].priority);
      search (skyline, node, query);
      node ^= 1;
    }
}

/* Removes and returns the best item that lives within the ticks from @first up to @past, or GSCHED_NONE. */
static guint32
pop_best (GschedSkyline *skyline, guint32 first, guint32 past)
{
  Query query = { .past = past, .priority = -INFINITY, .item = GSCHED_NONE };
  gsize low = skyline->n_leaves + skyline->first_items[first];
  gsize high = skyline->n_leaves + skyline->first_items[past];

  /* The items that start within those ticks are consecutive leaves. Search the few subtrees that cover just them. */
  for (; low < high; low /= 2, high /= 2)
    {
      if (low % 2 == 1)
        search (skyline, low++, &query);
      if (high % 2 == 1)
        search (skyline, --high, &query);
    }
  if (query.item == GSCHED_NONE)
    return GSCHED_NONE;

  skyline->tree[skyline->n_leaves + query.item] = no_items;
  for (gsize node = (skyline->n_leaves + query.item) / 2; node > 0; node /= 2)
    summarize (skyline->tree, node);
  return query.item;
}

/* Moves the sweep to a valley, a level that is lower than both of its neighbours, and takes that off the skyline. */
static Level
next_valley (GschedSkyline *skyline)
{
  for (;;)
    {
      Level level = skyline->ahead.data[--skyline->ahead.len];

      /* Step back if the level behind is no higher, and join levels of one height. */
      if (skyline->behind.len > 0 && gsched_vector_last (&skyline->behind)->height <= level.height)
        {
          gsched_vector_push (&skyline->ahead, level);
          level = skyline->behind.data[--skyline->behind.len];
        }
      while (skyline->ahead.len > 0 && gsched_vector_last (&skyline->ahead)->height == level.height)
        level = skyline->ahead.data[--skyline->ahead.len];

      /* It is a valley unless the skyline falls further. */
      if (skyline->ahead.len == 0 || gsched_vector_last (&skyline->ahead)->height > level.height)
        return level;
      gsched_vector_push (&skyline->behind, level);
    }
}

static void
reset (GschedSkyline *skyline, const float *priorities)
{
  const GschedPacking *packing = skyline->packing;

  for (guint32 item = 0; item < skyline->n_leaves; item++)
    skyline->tree[skyline->n_leaves + item] =
        item < packing->count ? (Summary){ .priority = priorities[item], .past = packing->items[item].past } : no_items;
  for (gsize node = skyline->n_leaves - 1; node > 0; node--)
    summarize (skyline->tree, node);
  skyline->behind.len = 0;
  skyline->ahead.len = 0;
  gsched_vector_push (&skyline->ahead, (Level){ .past = skyline->n_ticks });
}

guint64
gsched_skyline_pack (GschedSkyline *skyline, const float *priorities, guint64 limit, guint64 *offsets)
{
  const GschedPacking *packing = skyline->packing;
  const Level edge = { .past = 0, .height = G_MAXUINT64 }; /* beyond either end, higher than any level */
  guint64 height = 0;

  reset (skyline, priorities);
  for (guint32 left = packing->count; left > 0;)
    {
      Level valley = next_valley (skyline);
      Level before = skyline->behind.len > 0 ? *gsched_vector_last (&skyline->behind) : edge;
      guint32 index = pop_best (skyline, before.past, valley.past);
      const GschedPackingItem *item;

      /* Nothing fits, so the valley's bytes are wasted up to its lower neighbour. */
      if (index == GSCHED_NONE)
        {
          Level after = skyline->ahead.len > 0 ? *gsched_vector_last (&skyline->ahead) : edge;

          valley.height = MIN (before.height, after.height);
          gsched_vector_push (&skyline->ahead, valley);
          continue;
        }

      item = &packing->items[index];
      gsched_assert (before.past <= item->first && item->past <= valley.past);
      offsets[index] = gsched_packing_next_fit (packing, valley.height, item->size);
      height = MAX (height, offsets[index] + item->size);
      if (height > limit)
        return G_MAXUINT64;

      /* The valley becomes up to three levels, pushed from right to left: its rest, the item's top, and its start. */
      if (item->past < valley.past)
        gsched_vector_push (&skyline->ahead, valley);
      gsched_vector_push (&skyline->ahead, (Level){ .past = item->past, .height = offsets[index] + item->size });
      if (item->first > before.past)
        gsched_vector_push (&skyline->ahead, (Level){ .past = item->first, .height = valley.height });
      left--;
    }
  return height;
}
