/* Strided ways through arrays.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/stages/gsched-stage.h"

GschedWalk
gsched_walk_new (gint64 offset, guint rank, const gint64 *dims, const gint64 *strides)
{
  GschedWalk walk = { .offset = offset };

  for (guint axis = 0; axis < rank; axis++)
    {
      gint64 last = walk.rank - 1;

      if (dims[axis] == 0)
        return gsched_walk_flat (0);
      if (dims[axis] == 1)
        continue;
      if (last < 0 || walk.strides[last] != dims[axis] * strides[axis])
        walk.dims[last = walk.rank++] = 1;
      walk.dims[last] *= dims[axis];
      walk.strides[last] = strides[axis];
    }
  return walk.rank > 0 ? walk : (GschedWalk){ offset, 1, { 1 }, { 1 } };
}

GschedWalk
gsched_walk_flat (gint64 count)
{
  return (GschedWalk){ 0, 1, { count }, { 1 } };
}

gint64
gsched_find_strides (guint rank, const gint64 *shape, gint64 *strides)
{
  guint64 count = 1;

  /* The other dimensions of an empty array may be of any size. */
  for (guint axis = rank; axis-- > 0; count *= shape[axis])
    strides[axis] = (gint64) (count <= GSCHED_MAX_BYTES ? count : 0);
  return (gint64) count;
}

GschedWalk
gsched_walk_broadcast (guint from_rank, const gint64 *from, guint to_rank, const gint64 *to)
{
  gint64 strides[GSCHED_MAX_RANK] = { 0 }, *own = strides + to_rank - from_rank;

  gsched_find_strides (from_rank, from, own);
  for (guint axis = 0; axis < from_rank; axis++)
    own[axis] *= from[axis] != 1;
  return gsched_walk_new (0, to_rank, to, strides);
}

gboolean
gsched_walk_is_flat (const GschedWalk *walk)
{
  return walk->offset == 0 && walk->rank == 1 && walk->strides[0] == 1;
}

gint64
gsched_walk_locate (const GschedWalk *walk, gint64 index)
{
  gint64 place = walk->offset;

  for (gint64 axis = walk->rank - 1; axis > 0; index /= walk->dims[axis--])
    place += index % walk->dims[axis] * walk->strides[axis];
  return place + index * walk->strides[0];
}

void
gsched_walk_get_bounds (const GschedWalk *walk, gint64 *first, gint64 *past)
{
  *first = walk->offset;
  *past = walk->offset + 1;
  for (gint64 axis = 0; axis < walk->rank; axis++)
    *(walk->strides[axis] < 0 ? first : past) += (walk->dims[axis] - 1) * walk->strides[axis];
}
