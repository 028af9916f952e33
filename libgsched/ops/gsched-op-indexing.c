/* Operators that read or write elements at indices that are data.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ir/gsched-ir-queries.h"
#include "ops/gsched-indexing.h"
#include "ops/gsched-notation.h"

/* Indices */

GschedIrValue *
gsched_wrap_indices (Value indices, GschedDim length)
{
  if (!gsched_dtype_is_among (indices->dtype, GSCHED_KINDS_INTEGERS))
    return gsched_ir_fail (indices->ir, "Its indices are %s, and must be integers", indices->dtype->name);

  indices = widen (indices);
  if (indices->dtype->kind == GSCHED_NUMBER_UNSIGNED)
    return indices;
  if (length.atoms == NULL && length.addend > G_MAXINT32)
    indices = cast (indices, GSCHED_I64);
  return where (less (indices, 0), add (indices, length_like (indices, length)), indices);
}

/* For the axes of @x from @first up to @past, gives the indices that pass them on to the axes from @to on, of a result
 * of @rank. */
static void
pass_axes (Value x, guint first, guint past, guint to, guint rank, Value *indices)
{
  for (guint axis = first; axis < past; axis++)
    indices[axis] = indices_along (x->ir, x->dims[axis], to + axis - first, rank);
}

static Value
append_single_axes (Value x, guint count)
{
  GschedShape shape = gsched_ir_get_shape (x);

  for (guint i = 0; i < count; i++)
    gsched_ir_shape_append (x->ir, &shape, gsched_dim (1));
  return gsched_ir_reshape (x, &shape);
}

GschedIrValue *
gsched_take (Value x, Value indices, gint64 axis)
{
  guint taken = gsched_ir_check_axis (x->ir, axis, x->rank);
  guint rank = x->rank + indices->rank - 1;
  Value all[GSCHED_MAX_RANK] = { NULL };

  if (gsched_ir_has_failed (x->ir))
    return x->ir->placeholder;

  pass_axes (x, 0, taken, 0, rank, all);
  all[taken] = append_single_axes (indices, x->rank - taken - 1);
  pass_axes (x, taken + 1, x->rank, taken + indices->rank, rank, all);
  return gsched_ir_gather (x, all);
}

GschedIrValue *
gsched_take_along (Value x, Value indices, gint64 axis)
{
  Value all[GSCHED_MAX_RANK] = { NULL };

  pass_axes (x, 0, x->rank, 0, x->rank, all);
  all[gsched_ir_check_axis (x->ir, axis, x->rank)] = indices;
  return gsched_ir_gather (x, all);
}

static void
check_index (GschedOpCall *call, GschedNumber index, gint64 length)
{
  g_autofree char *text = NULL;

  if (index.kind == GSCHED_NUMBER_SIGNED && index.i >= -length && index.i < length)
    return;
  text = gsched_number_to_string (index);
  gsched_op_fail (call, "The index %s is not within an axis of length %" PRId64, text, length);
}

/* Kernels cannot fail, but a constant index is seen before they run. */
static void
check_constant_indices (GschedOpCall *call, Value indices, GschedDim length)
{
  gsize size = gsched_dtype_size (indices->dtype);
  const guint8 *elements;
  gint64 count;

  if (length.atoms != NULL || gsched_op_has_failed (call))
    return;
  indices = gsched_ir_skip_reshapes (indices);
  if (indices->kind == GSCHED_IR_LITERAL)
    check_index (call, indices->literal.number, length.addend);
  if (indices->kind != GSCHED_IR_READ || indices->read.buffer->constant == NULL)
    return;

  elements = (const guint8 *) g_bytes_get_data (indices->read.buffer->constant, NULL) + indices->read.first * size;
  count = gsched_ir_get_n_elements (indices);
  for (gint64 i = 0; i < count && call->ir->error == NULL; i++)
    check_index (call, gsched_number_load (indices->dtype, elements + i * size), length.addend);
}

/* Makes indices that count from the front of those that an operator is given for one axis. */
static Value
take_indices (GschedOpCall *call, Value indices, GschedDim length)
{
  Value wrapped = gsched_wrap_indices (indices, length);

  check_constant_indices (call, indices, length);
  return wrapped;
}

/* For the two …Elements operators: an element of the indices has its own place along all axes but one. */
static void
index_elements (GschedOpCall *call, Value *all)
{
  Value x = arg (call, 0);
  Value indices = arg (call, 1);
  guint axis = gsched_op_get_axis (call, "axis", x->rank);

  if (!gsched_op_check_rank (indices, x->rank, x->rank))
    return;
  for (guint other = 0; other < x->rank; other++)
    if (other != axis && gsched_dims_differ (x->dims[other], indices->dims[other]) &&
        x->dims[other].addend < indices->dims[other].addend)
      gsched_op_fail (call, "Its indices are %s, and reach past %s", gsched_ir_describe (indices),
                      gsched_ir_describe (x));

  pass_axes (indices, 0, x->rank, 0, x->rank, all);
  all[axis] = take_indices (call, indices, dim (x, axis));
}

/* For the two …ND operators: the last axis of the indices has a coordinate for each of some axes after the batch's.
 * Returns the shape of all that they select. */
static GschedShape
index_slices (GschedOpCall *call, gint64 n_batch, Value *all)
{
  Value x = arg (call, 0);
  Value indices = arg (call, 1);
  GschedDim depth = dim (indices, -1);
  GschedShape shape = { 0 };
  guint past;

  if (n_batch < 0 || n_batch >= MIN (x->rank, indices->rank))
    gsched_op_fail (call, "%s and %s need axes beyond those of the batch", gsched_ir_describe (x),
                    gsched_ir_describe (indices));
  else if (depth.atoms != NULL || depth.addend < 1 || depth.addend > x->rank - n_batch)
    gsched_op_fail (call, "The last axis of %s does not give coordinates in %s", gsched_ir_describe (indices),
                    gsched_ir_describe (x));
  for (guint axis = 0; call->ir->error == NULL && axis < n_batch; axis++)
    if (gsched_dims_differ (x->dims[axis], indices->dims[axis]))
      gsched_op_fail (call, "%s and %s differ in their batches", gsched_ir_describe (x), gsched_ir_describe (indices));
  if (gsched_op_has_failed (call))
    return shape;

  past = n_batch + depth.addend;
  gsched_ir_shape_append_axes (&shape, indices, 0, indices->rank - 1);
  gsched_ir_shape_append_axes (&shape, x, past, x->rank);
  for (guint axis = 0; axis < n_batch; axis++)
    all[axis] = indices_along (call->ir, indices->dims[axis], axis, shape.rank);
  for (guint axis = n_batch; axis < past; axis++)
    {
      GschedShape spread = shape;

      for (guint inner = indices->rank - 1; inner < shape.rank; inner++)
        spread.dims[inner] = gsched_dim (1);
      all[axis] = slice_at (indices, -1, axis - n_batch);
      all[axis] = gsched_wrap_indices (gsched_ir_reshape (all[axis], &spread), x->dims[axis]);
    }
  pass_axes (x, past, x->rank, indices->rank - 1, shape.rank, all);
  return shape;
}

/* Gathers */

/* One constant index takes a slice, which needs no kernel. Returns NULL for any other. */
static Value
take_slice (Value x, Value indices, guint axis)
{
  const GschedIrValue *literal = gsched_ir_find_literal (indices);
  GschedDim length = dim (x, axis);
  GschedShape shape = gsched_ir_get_shape (indices);
  gint64 index;

  if (literal == NULL || literal->literal.number.kind != GSCHED_NUMBER_SIGNED || length.atoms != NULL)
    return NULL;
  index = literal->literal.number.i;
  if (!gsched_dim_is (gsched_ir_count_elements (indices), 1) || index < -length.addend || index >= length.addend)
    return NULL;
  if (index < 0)
    index += length.addend;
  return gsched_ir_split_axis (slice_at (x, axis, index), axis, &shape);
}

static void
define_gather (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint axis = gsched_op_get_axis (call, "axis", x->rank);
  Value y = take_slice (x, arg (call, 1), axis);

  if (y == NULL)
    y = gsched_take (x, take_indices (call, arg (call, 1), dim (x, axis)), axis);
  give (call, y);
}

static void
define_gather_elements (GschedOpCall *call)
{
  Value all[GSCHED_MAX_RANK] = { NULL };

  index_elements (call, all);
  give (call, gsched_ir_gather (arg (call, 0), all));
}

static void
define_gather_nd (GschedOpCall *call)
{
  Value all[GSCHED_MAX_RANK] = { NULL };

  index_slices (call, gsched_op_get_int (call, "batch_dims"), all);
  give (call, gsched_ir_gather (arg (call, 0), all));
}

static void
define_reverse_sequence (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint batch_axis = gsched_op_get_axis (call, "batch_axis", x->rank);
  guint time_axis = gsched_op_get_axis (call, "time_axis", x->rank);
  Value lengths = gsched_ir_reshape (arg (call, 1), SHAPE (dim (x, batch_axis)));
  Value times = indices_along (call->ir, dim (x, time_axis), time_axis, x->rank);

  if (batch_axis == time_axis)
    gsched_op_fail (call, "“batch_axis” and “time_axis” must differ");
  gsched_ir_check_kinds (lengths, GSCHED_KINDS_INTEGERS);
  lengths = gsched_ir_lay_along (cast (lengths, GSCHED_I32), batch_axis, x->rank);
  give (call, gsched_take_along (x, where (less (times, lengths), sub (sub (lengths, 1), times), times), time_axis));
}

/* Scatters */

#define REDUCTIONS "none|add|mul|max|min"

static void
check_updates (GschedOpCall *call, Value updates, const GschedShape *shape)
{
  const GschedDtype *dtype = arg (call, 0)->dtype;

  if (!gsched_ir_may_have_type (updates, dtype, shape))
    gsched_op_fail (call, "Its updates are %s, and must be %s", gsched_ir_describe (updates),
                    gsched_ir_describe_type (call->ir, dtype, shape));
}

static Value
scatter (GschedOpCall *call, Value const *indices, const GschedShape *shape)
{
  static const GschedOpcode of_numbers[] = { GSCHED_OPCODE_REPLACE, GSCHED_OPCODE_ADD, GSCHED_OPCODE_MUL,
                                             GSCHED_OPCODE_MAX, GSCHED_OPCODE_MIN };
  static const GschedOpcode of_bools[] = { GSCHED_OPCODE_REPLACE, GSCHED_OPCODE_MAX, GSCHED_OPCODE_MIN,
                                           GSCHED_OPCODE_MAX, GSCHED_OPCODE_MIN };
  gint64 reduction = gsched_op_has (call, "reduction") ? gsched_op_get_int (call, "reduction") : 0;
  Value x = arg (call, 0);
  Value updates = arg (call, 2);

  check_updates (call, updates, shape);
  if (x->dtype != GSCHED_BOOL || reduction == 0)
    return gsched_ir_scatter (of_numbers[reduction], x, indices, updates);
  return cast (gsched_ir_scatter (of_bools[reduction], cast (x, GSCHED_U8), indices, cast (updates, GSCHED_U8)),
               GSCHED_BOOL);
}

static void
define_scatter_elements (GschedOpCall *call)
{
  GschedShape shape = gsched_ir_get_shape (arg (call, 1));
  Value all[GSCHED_MAX_RANK] = { NULL };

  index_elements (call, all);
  give (call, scatter (call, all, &shape));
}

static void
define_scatter_nd (GschedOpCall *call)
{
  Value all[GSCHED_MAX_RANK] = { NULL };
  GschedShape shape = index_slices (call, 0, all);

  give (call, scatter (call, all, &shape));
}

/* Writes a sequence into a cache, from a place on that each sample of the batch has for itself. */
static void
define_tensor_scatter (GschedOpCall *call)
{
  Value cache = arg (call, 0);
  Value updates = arg (call, 1);
  guint axis = gsched_op_get_axis (call, "axis", cache->rank);
  GschedShape shape = gsched_ir_get_shape (cache);
  Value all[GSCHED_MAX_RANK] = { NULL };

  shape.dims[axis] = dim (updates, axis);
  check_updates (call, updates, &shape);
  if (axis == 0)
    gsched_op_fail (call, "“axis” cannot be that of the batch");
  if (gsched_dims_differ (shape.dims[axis], dim (cache, axis)) && shape.dims[axis].addend > dim (cache, axis).addend)
    gsched_op_fail (call, "%s is longer than the cache %s", gsched_ir_describe (updates), gsched_ir_describe (cache));
  if (gsched_op_has_failed (call))
    return;

  pass_axes (updates, 0, cache->rank, 0, cache->rank, all);
  if (arg (call, 2) != NULL && gsched_ir_check_kinds (arg (call, 2), GSCHED_KINDS_INTEGERS))
    {
      Value starts = widen (gsched_ir_reshape (arg (call, 2), SHAPE (dim (cache, 0))));

      all[axis] = add (cast (all[axis], starts->dtype), gsched_ir_lay_along (starts, 0, cache->rank));
    }
  if (gsched_op_get_int (call, "mode") != 0)
    all[axis] = gsched_wrap_indices (rem (all[axis], length_like (all[axis], dim (cache, axis))), dim (cache, axis));
  give (call, gsched_ir_scatter (GSCHED_OPCODE_REPLACE, cache, all, updates));
}

const GschedOpType gsched_indexing_ops[] = {
  { "Gather", "X indices", "axis=0", GSCHED_KINDS_ALL, define_gather },
  { "GatherElements", "X indices", "axis=0", GSCHED_KINDS_ALL, define_gather_elements },
  { "GatherND", "X indices", "batch_dims=0", GSCHED_KINDS_ALL, define_gather_nd },
  { "ReverseSequence", "X sequence_lens", "batch_axis=1 time_axis=0", GSCHED_KINDS_ALL, define_reverse_sequence },
  { "Scatter", "X indices updates", "axis=0", GSCHED_KINDS_ALL, define_scatter_elements },
  { "ScatterElements", "X indices updates", "axis=0 reduction=" REDUCTIONS, GSCHED_KINDS_ALL, define_scatter_elements },
  { "ScatterND", "X indices updates", "reduction=" REDUCTIONS, GSCHED_KINDS_ALL, define_scatter_nd },
  { "TensorScatter", "past_cache update write_indices?", "axis=-2 mode=linear|circular", GSCHED_KINDS_ALL,
    define_tensor_scatter },
  { NULL },
};
