/* Operators that rearrange elements in a way that their shapes and attributes decide.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-notation.h"

static void
define_transpose (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint order[GSCHED_MAX_RANK] = { 0 };

  for (guint axis = 0; axis < x->rank; axis++)
    order[axis] = x->rank - 1 - axis;
  if (gsched_op_has_list (call, "perm", x->rank))
    gsched_op_get_axes (call, "perm", x->rank, order);
  give (call, gsched_ir_permute (x, order));
}

static void
define_expand (GschedOpCall *call)
{
  GschedShape shape = gsched_op_get_shape (call, "shape");

  gsched_ir_widen_shape (&shape, arg (call, 0));
  give (call, gsched_ir_broadcast (arg (call, 0), &shape));
}

static void
define_tile (GschedOpCall *call)
{
  Value y = arg (call, 0);
  guint rank = y->rank;

  gsched_op_has_list (call, "repeats", rank);
  for (guint axis = 0; axis < rank; axis++)
    {
      GschedDim repeats = gsched_op_get_dim (call, "repeats", axis);
      GschedShape shape;

      if (gsched_dim_is (repeats, 1))
        continue;
      y = insert_axis (y, axis);
      shape = gsched_ir_get_shape (y);
      shape.dims[axis] = repeats;
      y = gsched_ir_merge_axes (gsched_ir_broadcast (y, &shape), axis, axis + 2);
    }
  give (call, y);
}

static void
define_concat (GschedOpCall *call)
{
  give (call, gsched_ir_concat (call->args, call->n_args, gsched_op_get_int (call, "axis")));
}

#define MAX_SPLIT_RESULTS 65536

static gint64
count_parts (GschedOpCall *call)
{
  if (gsched_op_count (call, "split") > 0)
    return gsched_op_count (call, "split");
  if (gsched_op_has (call, "num_outputs"))
    return gsched_op_get_int (call, "num_outputs");
  return call->n_wanted;
}

/* Without "split" the parts are equal, but for a shorter last one. */
static GschedDim
measure_part (GschedOpCall *call, GschedDim whole, GschedDim start, gint64 index, gint64 count)
{
  if (gsched_op_count (call, "split") > 0)
    return gsched_op_get_dim (call, "split", index);
  if (index + 1 < count)
    return gsched_dim_affine (call->ir->algebra, whole, 1, count - 1, count);
  return gsched_dim_subtract (call->ir->algebra, whole, start);
}

static void
define_split (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint axis = gsched_op_get_axis (call, "axis", x->rank);
  gint64 count = count_parts (call);
  GschedDim start = gsched_dim (0);

  if (count < 1 || count > MAX_SPLIT_RESULTS)
    gsched_op_fail (call, "It needs “split” or “num_outputs”, for 1 to %d results", MAX_SPLIT_RESULTS);
  for (gint64 i = 0; i < count && !gsched_op_has_failed (call); i++)
    {
      GschedDim length = measure_part (call, dim (x, axis), start, i, count);
      GschedDim end = gsched_dim_add (call->ir->algebra, start, length);

      if (gsched_dims_differ (end, dim (x, axis)) && (i + 1 == count || end.addend > dim (x, axis).addend))
        gsched_op_fail (call, "Its parts do not add up to axis %u of %s", axis, gsched_ir_describe (x));
      give (call, gsched_ir_slice (x, axis, start, length, 1));
      start = end;
    }
}

/* Blocks of pixels */

static gint64
get_block_size (GschedOpCall *call)
{
  gint64 size = gsched_op_get_int (call, "blocksize");

  gsched_op_check_rank (arg (call, 0), 4, 4);
  if (size >= 1 && size <= G_MAXINT32)
    return size;
  gsched_op_fail (call, "“blocksize” cannot be %" PRId64, size);
  return 1;
}

static GschedDim
divide_axis (GschedOpCall *call, guint axis, gint64 divisor)
{
  GschedDim length = dim (arg (call, 0), axis);

  if (length.atoms == NULL && length.addend % divisor != 0)
    gsched_op_fail (call, "With this “blocksize”, axis %u of %s must be a multiple of %" PRId64, axis,
                    gsched_ir_describe (arg (call, 0)), divisor);
  return gsched_dim_affine (call->ir->algebra, length, 1, 0, divisor);
}

static void
define_depth_to_space (GschedOpCall *call)
{
  Value x = arg (call, 0);
  GschedDim block = gsched_dim (get_block_size (call));
  GschedDim channels = divide_axis (call, 1, block.addend * block.addend);
  Value y;

  /* To [N, C, H, block, W, block]. */
  if (gsched_op_get_int (call, "mode") == 0)
    y = gsched_ir_permute (gsched_ir_split_axis (x, 1, SHAPE (block, block, channels)), (guint[]){ 0, 3, 4, 1, 5, 2 });
  else
    y = gsched_ir_permute (gsched_ir_split_axis (x, 1, SHAPE (channels, block, block)), (guint[]){ 0, 1, 4, 2, 5, 3 });
  give (call, gsched_ir_merge_axes (gsched_ir_merge_axes (y, 4, 6), 2, 4));
}

static void
define_space_to_depth (GschedOpCall *call)
{
  Value x = arg (call, 0);
  GschedDim block = gsched_dim (get_block_size (call));
  GschedDim height = divide_axis (call, 2, block.addend);
  GschedDim width = divide_axis (call, 3, block.addend);
  Value blocks = gsched_ir_reshape (x, SHAPE (dim (x, 0), dim (x, 1), height, block, width, block));

  give (call, gsched_ir_merge_axes (gsched_ir_permute (blocks, (guint[]){ 0, 3, 5, 1, 2, 4 }), 1, 4));
}

const GschedOpType gsched_movement_ops[] = {
  { "Concat", "X...", "axis", GSCHED_KINDS_ALL, define_concat },
  { "DepthToSpace", "X", "blocksize mode=DCR|CRD", GSCHED_KINDS_ALL, define_depth_to_space },
  { "Expand", "X #shape", "shape", GSCHED_KINDS_ALL, define_expand },
  { "SpaceToDepth", "X", "blocksize", GSCHED_KINDS_ALL, define_space_to_depth },
  { "Split", "X #split", "split axis=0 num_outputs", GSCHED_KINDS_ALL, define_split },
  { "Tile", "X #repeats", "repeats", GSCHED_KINDS_ALL, define_tile },
  { "Transpose", "X", "perm", GSCHED_KINDS_ALL, define_transpose },
  { NULL },
};
