/* NumPy's ways to index an array, which ONNX has only in part.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-indexing.h"
#include "ops/gsched-notation.h"

/* Slices whose starts are tensors */

/* A slice that is at least this part of its array is written by a pass over all, which fuses. Others are scattered. */
#define MAX_ELEMENTS_PER_UPDATE 8

/* Reads "axes", and checks that the arguments from @first on are one for each. Returns their number. */
static guint
read_axes (GschedOpCall *call, guint first, guint *axes)
{
  guint count = gsched_op_get_axes (call, "axes", arg (call, 0)->rank, axes);

  if (call->n_args != first + count)
    gsched_op_fail (call, "It needs %u arguments for %u axes, and %u were given", first + count, count, call->n_args);
  for (guint i = first; i < call->n_args; i++)
    gsched_ir_check_kinds (arg (call, i), GSCHED_KINDS_INTEGERS);
  return gsched_op_has_failed (call) ? 0 : count;
}

typedef struct
{
  Value start;
  GschedDim count;
  gint64 step;
} Slice;

static Slice
read_slice (GschedOpCall *call, Value start, guint position, GschedDim count)
{
  Slice slice = { .start = start, .count = count, .step = gsched_op_get_int_at (call, "steps", position) };

  gsched_op_check_rank (start, 0, 0);
  if (slice.step == 0 || slice.step < -G_MAXINT32 || slice.step > G_MAXINT32)
    {
      gsched_op_fail (call, "A step cannot be %" PRId64, slice.step);
      slice.step = 1;
    }
  return slice;
}

/* Whether the slice is known to lie within an axis of that @length. If so, it gives its first index. */
static gboolean
find_known_start (const Slice *slice, GschedDim length, gint64 *first)
{
  const GschedIrValue *literal = gsched_ir_find_literal (slice->start);
  double start, last;

  if (literal == NULL || length.atoms != NULL || slice->count.atoms != NULL)
    return FALSE;

  start = gsched_number_to_double (literal->literal.number);
  last = start + (double) (slice->count.addend - 1) * (double) slice->step;
  if (MIN (start, last) < 0 || MAX (start, last) >= (double) length.addend)
    return FALSE;
  *first = (gint64) start;
  return TRUE;
}

static Value
list_indices (const Slice *slice, guint axis, guint rank)
{
  GschedIr *ir = slice->start->ir;
  const GschedDtype *dtype = gsched_dtype_size (slice->start->dtype) == sizeof (gint64) ? GSCHED_I64 : GSCHED_I32;
  Value offsets = mul (gsched_ir_iota (ir, dtype, slice->count), (double) slice->step);

  return gsched_ir_lay_along (add (offsets, cast (slice->start, dtype)), axis, rank);
}

static void
define_dynamic_slice (GschedOpCall *call)
{
  Value y = arg (call, 0);
  guint axes[GSCHED_MAX_RANK];
  guint count = read_axes (call, 1, axes);

  if (!gsched_op_has_list (call, "counts", count) || !gsched_op_has_list (call, "steps", count))
    gsched_op_fail (call, "It needs “counts” and “steps”");

  for (guint i = 0; i < count && !gsched_op_has_failed (call); i++)
    {
      Slice slice = read_slice (call, arg (call, 1 + i), i, gsched_op_get_dim (call, "counts", i));
      gint64 first;

      if (find_known_start (&slice, dim (y, axes[i]), &first))
        y = gsched_ir_slice (y, axes[i], gsched_dim (first), slice.count, slice.step);
      else
        y = gsched_take (y, list_indices (&slice, 0, 1), axes[i]);
    }
  give (call, y);
}

static gboolean
is_large_part (Value part, Value whole)
{
  GschedDim n_updates = gsched_ir_count_elements (part);
  GschedDim n_elements = gsched_ir_count_elements (whole);

  return n_updates.atoms == NULL && n_elements.atoms == NULL &&
         n_updates.addend >= n_elements.addend / MAX_ELEMENTS_PER_UPDATE;
}

/* Gives NULL unless the slices are known, and have no gaps. */
static Value
update_by_choice (Value x, Value update, const Slice *slices)
{
  Value is_inside = gsched_ir_literal (x->ir, GSCHED_BOOL, gsched_number_from_int (1));

  for (guint axis = 0; axis < x->rank; axis++)
    {
      Value indices = indices_along (x->ir, dim (x, axis), axis, x->rank);
      GschedDim past;
      gint64 first;

      if (slices[axis].start == NULL)
        continue;
      if (slices[axis].step != 1 || !find_known_start (&slices[axis], dim (x, axis), &first))
        return NULL;

      past = gsched_dim (first + slices[axis].count.addend);
      update = gsched_ir_pad (update, axis, gsched_dim (first), gsched_dim (dim (x, axis).addend - past.addend), ZERO);
      is_inside = both (is_inside, greater_equal (indices, length_like (indices, gsched_dim (first))));
      is_inside = both (is_inside, less (indices, length_like (indices, past)));
    }
  return where (is_inside, update, x);
}

static Value
update_by_scatter (Value x, Value update, const Slice *slices)
{
  Value indices[GSCHED_MAX_RANK] = { NULL };

  for (guint axis = 0; axis < x->rank; axis++)
    {
      if (slices[axis].start != NULL)
        indices[axis] = list_indices (&slices[axis], axis, x->rank);
      else
        indices[axis] = indices_along (x->ir, dim (x, axis), axis, x->rank);
    }
  return gsched_ir_scatter (GSCHED_OPCODE_REPLACE, x, indices, update);
}

static void
define_dynamic_update_slice (GschedOpCall *call)
{
  Value x = arg (call, 0);
  Value update = arg (call, 1);
  GschedShape shape = gsched_ir_get_shape (x);
  Slice slices[GSCHED_MAX_RANK] = { 0 };
  guint axes[GSCHED_MAX_RANK];
  guint count = read_axes (call, 2, axes);
  Value y = NULL;

  if (!gsched_op_has_list (call, "steps", count))
    gsched_op_fail (call, "It needs “steps”");
  for (guint i = 0; i < count; i++)
    {
      shape.dims[axes[i]] = dim (update, axes[i]);
      slices[axes[i]] = read_slice (call, arg (call, 2 + i), i, shape.dims[axes[i]]);
    }
  gsched_op_check_arg (call, 1, x->dtype, &shape);

  if (!gsched_op_has_failed (call) && is_large_part (update, x))
    y = update_by_choice (x, update, slices);
  if (y == NULL)
    y = update_by_scatter (x, update, slices);
  give (call, y);
}

/* Arrays of indices */

/* What an index array for each of some axes selects. The arrays are broadcast to one shape, whose axes stand at "place"
 * among those that have no array. */
typedef struct
{
  GschedShape shape;
  Value indices[GSCHED_MAX_RANK]; /* by axis of the source */
  guint32 indexed_axes;           /* of the source, as bits */
  GschedShape of_arrays;          /* as @shape, with 1 for the other axes */
} Selection;

static void
append_ones (GschedIr *ir, GschedShape *shape, guint count)
{
  for (guint i = 0; i < count; i++)
    gsched_ir_shape_append (ir, shape, gsched_dim (1));
}

static Selection
read_selection (GschedOpCall *call, guint first)
{
  Value x = arg (call, 0);
  guint axes[GSCHED_MAX_RANK];
  guint count = read_axes (call, first, axes);
  guint n_others = x->rank - count;
  guint place = gsched_op_get_axis (call, "place", n_others + 1);
  GschedShape common = { 0 };
  Selection self = { 0 };

  for (guint i = 0; i < count; i++)
    gsched_ir_widen_shape (&common, arg (call, first + i));
  append_ones (call->ir, &self.of_arrays, place);
  for (guint axis = 0; axis < common.rank; axis++)
    gsched_ir_shape_append (call->ir, &self.of_arrays, common.dims[axis]);
  append_ones (call->ir, &self.of_arrays, n_others - place);
  if (gsched_op_has_failed (call))
    return self;

  for (guint i = 0; i < count; i++)
    {
      Value wrapped = gsched_wrap_indices (arg (call, first + i), dim (x, axes[i]));

      self.indices[axes[i]] = gsched_ir_reshape (gsched_ir_broadcast (wrapped, &common), &self.of_arrays);
      self.indexed_axes |= 1U << axes[i];
    }

  self.shape = self.of_arrays;
  for (guint axis = 0, other = 0; axis < x->rank; axis++)
    if (self.indices[axis] == NULL)
      {
        guint target = other < place ? other : other + common.rank;

        self.shape.dims[target] = dim (x, axis);
        self.indices[axis] = indices_along (call->ir, dim (x, axis), target, self.shape.rank);
        other++;
      }
  return self;
}

static void
define_take (GschedOpCall *call)
{
  Selection selection = read_selection (call, 1);

  if (!gsched_op_has_failed (call))
    give (call, gsched_ir_gather (arg (call, 0), selection.indices));
}

/* Of the updates for one element, all but the last get an index that lies outside. */
static void
keep_last_updates (Value x, Selection *selection)
{
  GschedIr *ir = x->ir;
  GschedDim n_updates = gsched_dims_multiply (ir->algebra, selection->of_arrays.dims, selection->of_arrays.rank);
  Value numbers = gsched_ir_reshape (gsched_ir_iota (ir, GSCHED_I32, n_updates), &selection->of_arrays);
  Value indices[GSCHED_MAX_RANK] = { NULL };
  GschedShape shape = { 0 };
  Value *changed = NULL;
  Value last;

  for (guint axis = 0; axis < x->rank; axis++)
    if (selection->indexed_axes & 1U << axis)
      {
        changed = &selection->indices[axis];
        indices[shape.rank] = *changed;
        gsched_ir_shape_append (ir, &shape, dim (x, axis));
      }
  if (changed == NULL)
    return;

  last = gsched_ir_full (ir, GSCHED_I32, &shape, ZERO);
  last = gsched_ir_scatter (GSCHED_OPCODE_MAX, last, indices, numbers);
  *changed = cast (*changed, GSCHED_I64);
  *changed = where (equal (gsched_ir_gather (last, indices), numbers), *changed, like (*changed, -1));
}

/* In the order of the attribute's words. */
typedef enum
{
  PUT_LAST,
  PUT_ANY,
  PUT_ADD,
  PUT_MUL,
  PUT_MAX,
  PUT_MIN,
} PutMode;

static void
define_put (GschedOpCall *call)
{
  static const GschedOpcode opcodes[] = {
    [PUT_LAST] = GSCHED_OPCODE_REPLACE, [PUT_ANY] = GSCHED_OPCODE_REPLACE, [PUT_ADD] = GSCHED_OPCODE_ADD,
    [PUT_MUL] = GSCHED_OPCODE_MUL,      [PUT_MAX] = GSCHED_OPCODE_MAX,     [PUT_MIN] = GSCHED_OPCODE_MIN,
  };
  PutMode mode = gsched_op_get_int (call, "reduction");
  Value x = arg (call, 0);
  Selection selection = read_selection (call, 2);

  gsched_op_check_dtype (arg (call, 1), x);
  if (gsched_op_has_failed (call))
    return;
  if (mode == PUT_LAST)
    keep_last_updates (x, &selection);
  give (call,
        gsched_ir_scatter (opcodes[mode], x, selection.indices, gsched_ir_broadcast (arg (call, 1), &selection.shape)));
}

/* Searching */

/* As a sort has it, with NaN after all numbers. */
static Value
comes_before (Value a, Value b)
{
  if (!gsched_dtype_is_float (a->dtype))
    return less (a, b);
  return either (less (a, b), both (equal (a, a), is_nan (b)));
}

/* A binary search, which finds the bits of the count from the highest down. */
static void
define_search_sorted (GschedOpCall *call)
{
  Value sorted = arg (call, 0);
  Value x = arg (call, 1);
  gboolean is_right = gsched_op_get_int (call, "side") != 0;
  GschedDim length = dim (sorted, 0);
  GschedShape shape = gsched_ir_get_shape (x);
  Value count = gsched_ir_full (call->ir, GSCHED_I32, &shape, ZERO);
  guint n_bits = length.atoms != NULL ? 1 : g_bit_storage (MIN (length.addend, G_MAXINT32));

  gsched_op_check_rank (sorted, 1, 1);
  gsched_op_check_dtype (x, sorted);
  for (guint bit = n_bits; bit-- > 0 && !gsched_op_has_failed (call);)
    {
      Value more = add (count, 1U << bit);
      Value last = gsched_take (sorted, sub (more, 1), 0);
      Value counts = is_right ? invert (comes_before (x, last)) : comes_before (last, x);

      count = where (both (counts, less_equal (more, length_like (more, length))), more, count);
    }
  give (call, cast (count, GSCHED_I64));
}

const GschedOpType gsched_array_indexing_ops[] = {
  { "gsched.DynamicSlice", "X starts...", "axes counts steps", GSCHED_KINDS_ALL, define_dynamic_slice },
  { "gsched.DynamicUpdateSlice", "X update starts...", "axes steps", GSCHED_KINDS_ALL, define_dynamic_update_slice },
  { "gsched.Put", "X updates indices...", "axes place=0 reduction=last|any|add|mul|max|min", GSCHED_KINDS_ALL,
    define_put },
  { "gsched.SearchSorted", "sorted X", "side=left|right", GSCHED_KINDS_NUMBERS, define_search_sorted },
  { "gsched.Take", "X indices...", "axes place=0", GSCHED_KINDS_ALL, define_take },
  { NULL },
};
