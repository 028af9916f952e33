/* Operators that rearrange elements. Most are a strided walk, and so fuse with elementwise work.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op.h"

static gboolean
define_transpose (GschedOpCall *call)
{
  const GschedOpArray *x = call->args;
  gint64 strides[GSCHED_MAX_RANK], permuted[GSCHED_MAX_RANK];
  gboolean has_order = gsched_op_has_list (call, "perm", x->rank);
  guint order[GSCHED_MAX_RANK];
  GschedOpArray y = *x, *result;

  if (gsched_op_get_axes (call, "perm", x->rank, order) != x->rank)
    return FALSE;
  gsched_find_strides (x->rank, x->shape, strides);
  for (guint axis = 0; axis < x->rank; axis++)
    {
      guint from = has_order ? order[axis] : x->rank - 1 - axis;

      y.dims[axis] = x->dims[from];
      permuted[axis] = strides[from];
    }
  result = gsched_op_add_result (call, &y);
  if (gsched_op_is_lowering (call))
    gsched_op_add_move (call, x->store, gsched_walk_new (0, x->rank, result->shape, permuted), result->store);
  return TRUE;
}

static gboolean
define_expand (GschedOpCall *call)
{
  GschedOpArray y = *call->args, wanted = { y.dtype }, *result;

  if (!gsched_op_get_shape (call, "shape", &wanted) || !gsched_op_broadcast (call, &y, &wanted))
    return FALSE;
  result = gsched_op_add_result (call, &y);
  if (gsched_op_is_lowering (call))
    gsched_op_load (gsched_op_new_stage (call, result->store, NULL, NULL), call->args, result);
  return TRUE;
}

static gboolean
define_depth_to_space (GschedOpCall *call)
{
  const GschedOpArray *x = call->args;
  gint64 block = gsched_op_get_int (call, "blocksize"), plane = x->shape[2] * x->shape[3], depth;
  gboolean is_depth_first = gsched_op_get_int (call, "mode") == 0;
  GschedOpArray y = *x, *result;

  if (x->rank != 4 || block < 1 || block > G_MAXINT32 ||
      (x->dims[1].atoms == NULL && x->dims[1].addend % (block * block) != 0))
    return gsched_op_fail (call, "It takes [N, C, H, W], where the square of “blocksize” divides C, and %s was given",
                           gsched_op_describe (call, x));
  y.dims[1] = gsched_dim_affine (call->algebra, x->dims[1], 1, 0, block * block);
  y.dims[2] = gsched_dim_affine (call->algebra, x->dims[2], block, 0, 1);
  y.dims[3] = gsched_dim_affine (call->algebra, x->dims[3], block, 0, 1);
  result = gsched_op_add_result (call, &y);
  if (!gsched_op_is_lowering (call))
    return TRUE;

  depth = is_depth_first ? result->shape[1] * plane : plane;
  gsched_op_add_move (
      call, x->store,
      gsched_walk_new (0, 6, (gint64[]){ x->shape[0], result->shape[1], x->shape[2], block, x->shape[3], block },
                       (gint64[]){ x->shape[1] * plane, is_depth_first ? plane : block * block * plane, x->shape[3],
                                   block * depth, 1, depth }),
      result->store);
  return TRUE;
}

/* A bound of a slice, within the axis; going backwards, it may lie one before. One with a name counts from the end only
 * if it is evidently negative. */
static GschedDim
clamp_bound (GschedAlgebra *algebra, GschedDim bound, GschedDim length, gint64 step, gboolean is_start)
{
  GschedDim last = gsched_dim_affine (algebra, length, 1, step < 0 ? -1 : 0, 1),
            lowest = gsched_dim (step < 0 && !is_start ? -1 : 0);
  gboolean is_far = length.atoms != NULL && (bound.addend >= G_MAXINT32 || bound.addend <= -G_MAXINT32);

  if (bound.atoms != NULL && !gsched_dim_is_length (bound))
    gsched_algebra_guess (algebra);
  if (bound.atoms == NULL ? bound.addend < 0 : bound.factor < 0 && bound.addend < bound.divisor)
    {
      GschedDim within =
          is_far ? lowest : gsched_dim_maximum (algebra, gsched_dim_add (algebra, length, bound), lowest);

      return gsched_dim_is (length, 0) ? last : within;
    }
  if (gsched_dim_is (bound, 0) && step > 0)
    return bound;
  return is_far ? last : gsched_dim_minimum (algebra, bound, last);
}

static gboolean
define_slice (GschedOpCall *call)
{
  GschedAlgebra *algebra = call->algebra;
  const GschedOpArray *x = call->args;
  guint count = MAX (gsched_op_count (call, "starts"), 0), axes[GSCHED_MAX_RANK];
  gboolean has_steps = gsched_op_has_list (call, "steps", count);
  gint64 strides[GSCHED_MAX_RANK], offset = 0;
  GschedOpArray y = *x, *result;

  gsched_op_has_list (call, "axes", count);
  if (!gsched_op_has_list (call, "ends", count) || gsched_op_get_axes (call, "axes", x->rank, axes) < count)
    return gsched_op_fail (call, "It needs “starts” and “ends”, for at most %u axes", x->rank);
  gsched_find_strides (x->rank, x->shape, strides);
  for (guint i = 0; i < count; i++)
    {
      gint64 given = has_steps ? gsched_op_get_int_at (call, "steps", i) : 1,
             step = CLAMP (given, -(gint64) GSCHED_MAX_BYTES, (gint64) GSCHED_MAX_BYTES);
      GschedDim start = clamp_bound (algebra, gsched_op_get_dim (call, "starts", i), x->dims[axes[i]], step, TRUE);
      GschedDim end = clamp_bound (algebra, gsched_op_get_dim (call, "ends", i), x->dims[axes[i]], step, FALSE);
      GschedDim span = gsched_dim_subtract (algebra, step > 0 ? end : start, step > 0 ? start : end);

      if (step == 0)
        return gsched_op_fail (call, "A step cannot be 0");
      y.dims[axes[i]] = gsched_dim_maximum (algebra, gsched_dim_affine (algebra, span, 1, ABS (step) - 1, ABS (step)),
                                            gsched_dim (0));
      offset += call->recipe != NULL ? start.addend * strides[axes[i]] : 0;
      strides[axes[i]] *= call->recipe != NULL && y.dims[axes[i]].addend > 1 ? step : 0;
    }
  result = gsched_op_add_result (call, &y);
  if (gsched_op_is_lowering (call))
    gsched_op_add_move (call, x->store, gsched_walk_new (offset, x->rank, result->shape, strides), result->store);
  return TRUE;
}

/* Through @part, where it lies from @start on along an axis of @whole. */
static GschedWalk
walk_part (const GschedOpArray *whole, const GschedOpArray *part, guint axis, gint64 start)
{
  gint64 strides[GSCHED_MAX_RANK];

  gsched_find_strides (whole->rank, whole->shape, strides);
  return gsched_walk_new (start * strides[axis], whole->rank, part->shape, strides);
}

static gboolean
define_concat (GschedOpCall *call)
{
  GschedOpArray y = *call->args, *result;
  guint axis = gsched_op_check_axis (call, gsched_op_get_int (call, "axis"), y.rank);
  gint64 start = 0;

  for (const GschedOpArray *x = call->args + 1; x < call->args + call->n_args; x++)
    {
      for (guint other = 0; other < MAX (x->rank, y.rank); other++)
        if (x->rank != y.rank || (other != axis && gsched_dims_differ (x->dims[other], y.dims[other])))
          return gsched_op_fail (call, "%s and %s differ beside axis %u", gsched_op_describe (call, call->args),
                                 gsched_op_describe (call, x), axis);
      if (call->error == NULL)
        y.dims[axis] = gsched_dim_add (call->algebra, y.dims[axis], x->dims[axis]);
    }
  result = gsched_op_add_result (call, &y);
  for (const GschedOpArray *x = call->args; gsched_op_is_lowering (call) && x < call->args + call->n_args;
       start += x++->shape[axis])
    {
      GschedStage *stage = gsched_op_add_move (call, x->store, gsched_walk_flat (x->store->count), result->store);

      stage->count = x->store->count;
      stage->result.walk = walk_part (result, x, axis, start);
    }
  return TRUE;
}

#define MAX_SPLIT_RESULTS 65536

static gboolean
define_split (GschedOpCall *call)
{
  const GschedOpArray *x = call->args;
  guint axis = gsched_op_check_axis (call, gsched_op_get_int (call, "axis"), x->rank);
  gboolean has_lengths = gsched_op_count (call, "split") > 0;
  gint64 count = has_lengths                                  ? gsched_op_count (call, "split")
                 : gsched_op_count (call, "num_outputs") >= 0 ? gsched_op_get_int (call, "num_outputs")
                                                              : call->n_wanted;
  GschedDim start = gsched_dim (0);

  if (count < 1 || count > MAX_SPLIT_RESULTS)
    return gsched_op_fail (call, "It needs “split” or “num_outputs”, for 1 to %d results", MAX_SPLIT_RESULTS);
  for (gint64 i = 0; call->error == NULL && i < count; i++)
    {
      GschedOpArray y = *x;

      if (has_lengths)
        y.dims[axis] = gsched_op_get_dim (call, "split", i);
      else
        y.dims[axis] = i + 1 < count ? gsched_dim_affine (call->algebra, x->dims[axis], 1, count - 1, count)
                                     : gsched_dim_subtract (call->algebra, x->dims[axis], start);
      gsched_op_add_result (call, &y);
      start = gsched_dim_add (call->algebra, start, y.dims[axis]);
    }
  if (gsched_dims_differ (start, x->dims[axis]))
    return gsched_op_fail (call, "Its parts do not add up to axis %u of %s", axis, gsched_op_describe (call, x));
  for (gint64 i = 0, first = 0; gsched_op_is_lowering (call) && i < count; first += call->results.data[i++].shape[axis])
    gsched_op_add_move (call, x->store, walk_part (x, &call->results.data[i], axis, first),
                        call->results.data[i].store);
  return TRUE;
}

static gboolean
check_indices (GschedOpCall *call, const GschedStore *indices, gint64 length)
{
  for (gint64 i = 0; indices->constant != NULL && i < indices->count; i++)
    {
      gint64 index = gsched_number_load (indices->dtype, (const guint8 *) g_bytes_get_data (indices->constant, NULL) +
                                                             i * gsched_dtype_size (indices->dtype))
                         .i;

      if (index < -length || index >= length)
        return gsched_op_fail (call, "The index %" G_GINT64_FORMAT " is not within an axis of length %" G_GINT64_FORMAT,
                               index, length);
    }
  return TRUE;
}

static gboolean
define_gather (GschedOpCall *call)
{
  const GschedOpArray *x = &call->args[0], *indices = &call->args[1];
  guint axis = gsched_op_check_axis (call, gsched_op_get_int (call, "axis"), x->rank);
  GschedOpArray y = { x->dtype, x->rank + indices->rank - 1 }, *result;
  GschedHead head = { GSCHED_HEAD_SAMPLE };

  if (!gsched_dtype_is_computable (x->dtype) || indices->dtype->kind != GSCHED_NUMBER_SIGNED ||
      indices->dtype->bits < 32)
    return gsched_op_fail (call, "It takes f32, i32 or u8 at indices of i32 or i64, and %s and %s were given",
                           x->dtype->name, indices->dtype->name);
  if (call->error != NULL || y.rank > GSCHED_MAX_RANK)
    return gsched_op_fail (call, "Its result would have more than %d dimensions", GSCHED_MAX_RANK);
  for (guint i = 0; i < y.rank; i++)
    y.dims[i] = i < axis                   ? x->dims[i]
                : i < axis + indices->rank ? indices->dims[i - axis]
                                           : x->dims[i + 1 - indices->rank];
  result = gsched_op_add_result (call, &y);
  if (!gsched_op_is_lowering (call) || !check_indices (call, indices->store, x->shape[axis]))
    return TRUE;

  head.axis = gsched_op_split_shape (x, axis, axis + 1);
  head.axis.count = indices->store->count;
  head.axis.taps = 1;
  gsched_op_new_stage (call, result->store, &head, (GschedStore *[]){ x->store, indices->store, NULL });
  return TRUE;
}

enum
{
  PAD_CONSTANT,
  PAD_REFLECT,
  PAD_EDGE,
  PAD_WRAP
};

static gint64
find_padded (gint64 mode, gint64 index, gint64 length)
{
  gint64 period = mode == PAD_WRAP ? length : MAX (2 * length - 2, 1), turned;

  if (mode == PAD_CONSTANT || length == 0)
    return index >= 0 && index < length ? index : length;
  if (mode == PAD_EDGE)
    return CLAMP (index, 0, length - 1);
  turned = (index % period + period) % period;
  return turned < length ? turned : period - turned;
}

static gboolean
define_pad (GschedOpCall *call)
{
  GschedOpArray x = *call->args, y = x, *result;
  guint axes[GSCHED_MAX_RANK], count = gsched_op_get_axes (call, "axes", x.rank, axes);

  if (!gsched_op_has_list (call, "pads", 2 * count))
    return gsched_op_fail (call, "It needs “pads”");
  gsched_op_has_list (call, "value", 1);
  for (guint i = 0; i < count; i++)
    y.dims[axes[i]] = gsched_dim_add (
        call->algebra, gsched_dim_add (call->algebra, x.dims[axes[i]], gsched_op_get_dim (call, "pads", i)),
        gsched_op_get_dim (call, "pads", count + i));
  result = gsched_op_add_result (call, &y);

  for (guint i = 0; gsched_op_is_lowering (call) && i < count; i++)
    {
      gint64 before = gsched_op_get_int_at (call, "pads", i), length = x.shape[axes[i]],
             padded = result->shape[axes[i]], mode = gsched_op_get_int (call, "mode");
      GschedSampling sampling;

      if ((before == 0 && padded == length) || !gsched_sampling_init (call, &sampling, length, padded, 1, FALSE))
        continue;
      for (gint64 place = 0; place < padded; place++)
        sampling.indices[place] = find_padded (mode, place - CLAMP (before, -G_MAXINT64 / 2, G_MAXINT64 / 2), length);
      gsched_op_add_sampling (call, &x, axes[i], padded, &sampling, gsched_op_get_element (call, "value", x.dtype));
    }
  result->store = x.store;
  return TRUE;
}

#define MOVE (GSCHED_OP_NUMBERS | GSCHED_OP_MOVES)

const GschedOpType gsched_movement_ops[] = {
  { "Concat", "X...", "axis", define_concat, MOVE },
  { "DepthToSpace", "X", "blocksize mode=DCR|CRD", define_depth_to_space, GSCHED_OP_NUMBERS },
  { "Expand", "X #shape", "shape", define_expand, MOVE },
  { "Gather", "X indices", "axis=0", define_gather, GSCHED_OP_ANY | GSCHED_OP_MOVES },
  { "Pad", "X #pads #value #axes", "pads value=0 axes mode=constant|reflect|edge|wrap", define_pad, GSCHED_OP_NUMBERS },
  { "Slice", "X #starts #ends #axes #steps", "starts ends axes steps", define_slice, MOVE },
  { "Split", "X #split", "split axis=0 num_outputs", define_split, MOVE },
  { "Transpose", "X", "perm", define_transpose, MOVE },
  { NULL },
};
