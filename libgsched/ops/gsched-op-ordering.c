/* Operators that sort elements or pick some of them. Most give a result whose length the data decides.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op-ordering.h"

#include "ops/gsched-indexing.h"
#include "ops/gsched-notation.h"

static Value
zeros (GschedIr *ir, GschedDim length)
{
  return gsched_ir_full (ir, GSCHED_I32, SHAPE (length), ZERO);
}

static Value
pick (Value list, Value indices)
{
  return gsched_ir_gather (list, &indices);
}

/* The list that has @values at the distinct @indices, and otherwise 0. */
static Value
place (Value values, Value indices)
{
  return gsched_ir_scatter (GSCHED_OPCODE_REPLACE, zeros (values->ir, dim (values, 0)), &indices, values);
}

static Value
all_indices (Value list)
{
  return gsched_ir_iota (list->ir, GSCHED_I32, dim (list, 0));
}

GschedTrueElements
gsched_find_true_elements (GschedIrValue *mask)
{
  Value list = gsched_ir_merge_axes (mask, 0, mask->rank);
  Value n_so_far = gsched_ir_scan (GSCHED_OPCODE_ADD, cast (list, GSCHED_I32), 0);

  return (GschedTrueElements){
    .positions = place (all_indices (list), where (list, sub (n_so_far, 1), like (n_so_far, -1))),
    .count = pick (n_so_far, sub (length_like (n_so_far, dim (list, 0)), 1)),
  };
}

static void
define_top_k (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint axis = gsched_op_get_axis (call, "axis", x->rank);
  GschedDim k = gsched_op_get_dim (call, "k", 0);
  GschedDim length = dim (x, axis);
  Value sorted, order;

  gsched_op_has_list (call, "k", 1);
  if (k.atoms == NULL && length.atoms == NULL && (k.addend < 0 || k.addend > length.addend))
    gsched_op_fail (call, "“k” is %" PRId64 ", and must be from 0 to the length of axis %u of %s", k.addend, axis,
                    gsched_ir_describe (x));

  order = gsched_ir_sort_elements (x, axis, gsched_op_get_int (call, "largest") != 0, &sorted);
  give (call, slice_first (sorted, axis, k));
  give (call, cast (slice_first (order, axis, k), GSCHED_I64));
}

static void
define_non_zero (GschedOpCall *call)
{
  Value x = arg (call, 0);
  GschedTrueElements found = gsched_find_true_elements (cast (x, GSCHED_BOOL));
  Value rest = gsched_ir_lay_along (found.positions, 1, 2);
  Value rows[GSCHED_MAX_RANK] = { 0 };
  /* As in ONNX Runtime, a scalar counts as a list of one. */
  guint n_rows = MAX (x->rank, 1);

  for (guint axis = n_rows - 1; axis > 0; axis--)
    {
      rows[axis] = cast (rem (rest, length_like (rest, dim (x, axis))), GSCHED_I64);
      rest = divide (rest, length_like (rest, dim (x, axis)));
    }
  rows[0] = cast (rest, GSCHED_I64);
  gsched_op_give_first (call, gsched_ir_concat (rows, n_rows, 0), 1, found.count);
}

/* The first argument and its “axis”; or without that, the list of all its elements. */
static Value
read_slices (GschedOpCall *call, guint *axis)
{
  Value x = arg (call, 0);

  *axis = 0;
  if (!gsched_op_has (call, "axis"))
    return gsched_ir_merge_axes (x, 0, x->rank);

  *axis = gsched_op_get_axis (call, "axis", x->rank);
  return x;
}

static void
define_compress (GschedOpCall *call)
{
  guint axis;
  Value x = read_slices (call, &axis);
  Value condition = arg (call, 1);
  GschedDim length = gsched_dim_minimum (call->ir->algebra, dim (x, axis), dim (condition, 0));
  GschedTrueElements found;

  gsched_op_check_arg (call, 1, GSCHED_BOOL, SHAPE (dim (condition, 0)));
  found = gsched_find_true_elements (slice_first (condition, 0, length));
  gsched_op_give_first (call, gsched_take (x, found.positions, axis), axis, found.count);
}

/* The indices that put the rows of a matrix in lexicographic order: a stable sort by each column, from the last. */
static Value
sort_rows (Value rows)
{
  GschedIrVariable order;
  Value column;
  Value keys;

  if (gsched_dim_is (dim (rows, 1), 1))
    return gsched_ir_sort (gsched_ir_merge_axes (rows, 0, 2), 0, FALSE);

  order = gsched_ir_add_variable (all_indices (rows));
  column = cast (gsched_ir_begin_loop (rows->ir, dim (rows, 1), NULL), GSCHED_I32);
  column = sub (sub (length_like (column, dim (rows, 1)), 1), column);
  keys = gsched_ir_gather (rows, (Value[]){ gsched_ir_get (&order), column });
  gsched_ir_assign (&order, pick (gsched_ir_get (&order), gsched_ir_sort (keys, 0, FALSE)));
  gsched_ir_end_block (rows->ir);
  return gsched_ir_get (&order);
}

/* Whether each row of a matrix differs from the one before it. The first does. */
static Value
find_changes (Value rows)
{
  Value previous = gsched_ir_pad (rows, 0, gsched_dim (1), gsched_dim (-1), ZERO);
  Value differs =
      gsched_ir_reduce (GSCHED_OPCODE_MAX, cast (invert (equal (rows, previous)), GSCHED_I32), 1U << 1, FALSE);

  return either (greater (differs, 0), equal (all_indices (rows), 0));
}

/* Once sorted, equal slices are neighbours, and form a group. */
static void
define_unique (GschedOpCall *call)
{
  guint axis;
  Value x = read_slices (call, &axis);
  Value numbers = widen (cast (x, x->dtype == GSCHED_BOOL ? GSCHED_U8 : x->dtype));
  Value rows = gsched_ir_merge_axes (gsched_ir_move_axis (numbers, axis, 0), 1, x->rank);
  Value order = sort_rows (rows);
  Value starts_group = find_changes (gsched_take (rows, order, 0));
  GschedTrueElements starts = gsched_find_true_elements (starts_group);
  Value firsts = pick (order, starts.positions);
  Value groups = place (sub (gsched_ir_scan (GSCHED_OPCODE_ADD, cast (starts_group, GSCHED_I32), 0), 1), order);
  Value counts;

  if (gsched_op_get_int (call, "sorted") == 0)
    {
      Value is_group = less (all_indices (rows), starts.count);
      Value by_appearance = gsched_ir_sort (where (is_group, firsts, like (firsts, G_MAXINT32)), 0, FALSE);

      firsts = pick (firsts, by_appearance);
      groups = pick (place (all_indices (rows), by_appearance), groups);
    }
  counts = gsched_ir_scatter (GSCHED_OPCODE_ADD, zeros (call->ir, dim (rows, 0)), &groups, like (groups, 1));

  gsched_op_give_first (call, gsched_take (x, firsts, axis), axis, starts.count);
  gsched_op_give_first (call, cast (firsts, GSCHED_I64), 0, starts.count);
  give (call, cast (groups, GSCHED_I64));
  gsched_op_give_first (call, cast (counts, GSCHED_I64), 0, starts.count);
}

const GschedOpType gsched_ordering_ops[] = {
  { "Compress", "input condition", "axis", GSCHED_KINDS_ALL, define_compress },
  { "NonZero", "X", "", GSCHED_KINDS_ALL, define_non_zero },
  { "TopK", "X #k", "k axis=-1 largest=1 sorted=1", GSCHED_KINDS_NUMBERS, define_top_k },
  { "Unique", "X", "axis sorted=1", GSCHED_KINDS_ALL, define_unique },
  { NULL },
};
