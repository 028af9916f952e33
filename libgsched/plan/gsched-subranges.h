/* Cuts roots into subranges that every use covers wholly or not at all, so that the transfers pass can track where
 * each one's value is. Uses of bytes 0 to 8 and 4 to 12 of a root give the subranges 0 to 4, 4 to 8 and 8 to 12.
 *
 * Whoever makes them owns them. A position is an index in the order of nodes that they were made for.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-planner.h"

typedef struct
{
  guint64 start;      /* it ends where the next starts */
  guint64 valid;      /* the pools that have its current value */
  guint32 last_need;  /* past the last position in the order that needs its value */
  guint32 last_write; /* past the last position that writes it */
  guint32 source;     /* the pool where its value was made */
} GschedSubrange;

typedef struct
{
  GSCHED_VECTOR (GschedSubrange) subranges; /* each root has one more, for its end */
  guint32 *first;                           /* by root; a root that is not tracked has none */
  guint32 *next_uses;                       /* by use: the next position that uses any of its bytes, or GSCHED_NONE */
} GschedSubranges;

/* Cuts the roots that @tracked marks. No subrange is valid anywhere yet. */
void gsched_subranges_init (GschedSubranges *subranges,
                            const GschedProblem *problem,
                            const GschedIndices *order,
                            const guint8 *tracked);
void gsched_subranges_clear (GschedSubranges *subranges);
/* The subrange of @root that starts at @offset. */
GschedSubrange *gsched_subranges_find (const GschedSubranges *subranges, guint32 root, guint64 offset);

/* Loops over the subranges from byte @from up to @to, which are both cuts. */
#define GSCHED_EACH_SUBRANGE(subrange, subranges, root, from, to)                                                      \
  for (GschedSubrange * (subrange) = gsched_subranges_find (subranges, root, from); (subrange)->start < (to);          \
       (subrange)++)
