/* Lists the values of an IR anew. Before each long one it adds the values that compute it in parts, and the long one
 * becomes a reshape of those, so that its users need no change.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-splitting.h"

#include "codegen/gsched-product-cuts.h"
#include "ir/gsched-ir-queries.h"
#include "ir/gsched-ir-values.h"

/* Sums that have no tile are given to about this many groups of invocations. */
#define WANTED_SUMS 1024
/* Shorter parts save less time than the kernel takes that joins them. */
#define MIN_UNTILED_DEPTH 2048
/* lavapipe ends an invocation's loops after 65,535 iterations in all, and a tile has some 16 for each inner index. */
#define MAX_SOFTWARE_TILED_DEPTH 1024
/* The CPU shares only whole sums among its workers. These do not depend on their number, so results do not either. */
#define WANTED_CPU_SUMS 32
#define MIN_CPU_DEPTH (1 << 17)
/* A GPU loads up to this many neighbours at once, if they start at a multiple of it. */
#define WIDE_LOAD 8
/* A workgroup scans this in two chunks. Longer parts leave a GPU idle while the last of them run. */
#define GPU_SCAN_PART ((guint64) 2 * 256 * GSCHED_SCAN_ITEMS)
/* Work with more terms would never end. It is left whole, since the number of its parts could overflow. */
#define MAX_SPLIT_TERMS 0x1p56

typedef GschedIrValue *Value;

/* How deep the parts are */

static gint64
count_parts (gint64 n_units, gint64 wanted_units, gint64 depth, gint64 min_depth)
{
  return MAX (MIN (wanted_units / n_units, depth / min_depth), 1);
}

/* Returns @depth, or more, for work that stays whole. */
static gint64
choose_untiled_depth (const GschedTarget *target, gint64 n_sums, gint64 depth)
{
  gint64 n_parts = 1;

  if (!gsched_target_has_any_gpu (target))
    return (gint64) gsched_divide_up (depth, count_parts (n_sums, WANTED_CPU_SUMS, depth, MIN_CPU_DEPTH));

  if (target->has_gpu)
    n_parts = count_parts (n_sums, WANTED_SUMS, depth, MIN_UNTILED_DEPTH);
  return MIN ((gint64) gsched_divide_up (depth, n_parts), GSCHED_MAX_GPU_DEPTH);
}

/* Of the first inner axis that has more than one index. */
static gint64
find_first_inner_length (const GschedIrValue *product)
{
  const GschedIrValue *a = product->operands[0];

  for (guint axis = a->rank - product->product.n_inner; axis < a->rank; axis++)
    if (gsched_ir_get_length (a, axis) > 1)
      return gsched_ir_get_length (a, axis);
  return 1;
}

static gint64
choose_product_depth (const GschedTarget *target, const GschedIrValue *product, const GschedProductSize *size)
{
  GschedProductTiling tiling = gsched_product_choose_tiling (size, target);
  gint64 max_depth = target->has_software_gpu ? MAX_SOFTWARE_TILED_DEPTH : GSCHED_MAX_GPU_DEPTH;
  gint64 n_parts = 1;

  if (tiling.path == GSCHED_PRODUCT_THIN)
    return choose_untiled_depth (target, tiling.n_tiles, size->depth);
  if (!gsched_target_has_any_gpu (target))
    return size->depth;

  if (target->has_gpu)
    n_parts = gsched_product_count_parts (size, target, find_first_inner_length (product));
  n_parts = gsched_product_choose_parts (size, target, product->origin, n_parts);
  return MIN ((gint64) gsched_align_up (gsched_divide_up (size->depth, n_parts), GSCHED_TILE_STEP), max_depth);
}

/* Cutting an axis */

/* One inner axis becomes two: the parts, and the indices within a part. The inner axes before it count parts too. */
typedef struct
{
  guint axis; /* among the inner ones */
  gint64 n_parts;
  gint64 length; /* of a part */
} Cut;

/* For parts of at most @depth elements of the axes of @x from @first on. */
static Cut
choose_cut (const GschedIrValue *x, guint first, gint64 depth)
{
  guint axis = first;
  gboolean loses_wide_loads;
  gint64 whole;
  Cut cut;

  while (gsched_ir_get_volume (x, axis + 1, x->rank) > depth)
    axis++;

  whole = gsched_ir_get_length (x, axis);
  cut.axis = axis - first;
  cut.length = depth / gsched_ir_get_volume (x, axis + 1, x->rank);
  cut.n_parts = (gint64) gsched_divide_up (whole, cut.length);

  /* Equal parts need no padding, but that is cheaper than to lose wide loads. */
  loses_wide_loads = axis + 1 == x->rank && cut.length % WIDE_LOAD == 0 && whole % WIDE_LOAD == 0 &&
                     whole / cut.n_parts % WIDE_LOAD != 0;
  if (whole % cut.n_parts == 0 && !loses_wide_loads)
    cut.length = whole / cut.n_parts;
  return cut;
}

/* The inner axes start at @first. The last part is filled with what @opcode ignores. */
static Value
apply_cut (Value x, guint first, Cut cut, GschedOpcode opcode)
{
  guint axis = first + cut.axis;
  gint64 n_missing = cut.n_parts * cut.length - gsched_ir_get_length (x, axis);
  GschedShape parts = { .rank = 2, .dims = { gsched_dim (cut.n_parts), gsched_dim (cut.length) } };

  x = gsched_ir_pad (x, axis, gsched_dim (0), gsched_dim (n_missing), gsched_opcode_get_identity (opcode, x->dtype));
  return gsched_ir_split_axis (x, axis, &parts);
}

/* Reductions and scans. Their parts are combined in the wide type, so that a narrow result is still rounded once. */

static Value
widen (Value x)
{
  return gsched_ir_cast (x, gsched_dtype_widen (x->dtype));
}

static gint64
choose_depth_from (const GschedTarget *target, const GschedIrValue *x, guint first)
{
  return choose_untiled_depth (target, gsched_ir_get_volume (x, 0, first), gsched_ir_get_volume (x, first, x->rank));
}

static gboolean
is_long_from (const GschedTarget *target, const GschedIrValue *x, guint first)
{
  return choose_depth_from (target, x, first) < gsched_ir_get_volume (x, first, x->rank);
}

/* Combines the axes from @first on. The result's elements are in order, but it may have another shape. */
static Value
reduce_in_parts (const GschedTarget *target, GschedOpcode opcode, Value x, guint first)
{
  if (x->rank == GSCHED_MAX_RANK)
    {
      x = gsched_ir_merge_axes (gsched_ir_merge_axes (x, first, x->rank), 0, first);
      first = 1;
    }

  while (is_long_from (target, x, first))
    {
      Cut cut = choose_cut (x, first, choose_depth_from (target, x, first));

      x = apply_cut (x, first, cut, opcode);
      x = gsched_ir_reduce (opcode, x, gsched_axes_between (first + cut.axis + 1, x->rank), FALSE);
    }
  return gsched_ir_reduce (opcode, x, gsched_axes_between (first, x->rank), FALSE);
}

static gint64
choose_scan_part (const GschedTarget *target, const GschedIrValue *x)
{
  guint last = x->rank - 1;
  /* With no more parts than this, the scan of their totals stays whole. */
  guint64 shortest = gsched_divide_up (gsched_ir_get_length (x, last), GSCHED_MAX_GPU_DEPTH);

  if (!gsched_target_has_any_gpu (target))
    return choose_depth_from (target, x, last);
  return MIN ((gint64) gsched_align_up (shortest, GPU_SCAN_PART), GSCHED_MAX_GPU_DEPTH);
}

/* If @x is a widening cast, or a view of one, gives a copy. Fusion would store a cast that two kernels share, and that
 * is more to read than the mask or the bytes that it is made from. */
static Value
repeat_cast (Value x)
{
  Value cast = x->kind == GSCHED_IR_VIEW ? x->operands[0] : x;
  Value copy;

  if (!gsched_ir_is_map (cast, GSCHED_OPCODE_CAST) || cast->dtype->bits <= cast->operands[0]->dtype->bits)
    return x;
  copy = gsched_ir_add_like (cast, cast->operands[0]);
  if (cast == x)
    return copy;
  return gsched_ir_add_like (x, copy);
}

/* The totals of the first @n_parts parts of each row of @x, as [part, row]. In that order neighbouring rows, which may
 * be neighbours in memory, stay together. */
static Value
total_parts (const GschedTarget *target, GschedOpcode opcode, Value x, gint64 n_parts, gint64 part_length)
{
  GschedShape parts = { .rank = 2, .dims = { gsched_dim (n_parts), gsched_dim (part_length) } };

  /* The CPU keeps a running total of f32 as f64. */
  x = widen (gsched_ir_merge_axes (repeat_cast (x), 0, x->rank - 1));
  if (x->dtype == GSCHED_F32 && !gsched_target_has_any_gpu (target))
    x = gsched_ir_cast (x, GSCHED_F64);

  x = gsched_ir_slice (x, 1, gsched_dim (0), gsched_dim (n_parts * part_length), 1);
  x = gsched_ir_move_axis (gsched_ir_split_axis (x, 1, &parts), 1, 0);
  return gsched_ir_reduce (opcode, x, 1U << 2, FALSE);
}

/* Scans the last axis in three kernels, which read @x twice: the totals of the parts, the scan of those, and the scan
 * of each part from its carry on. Doing it in one would have workgroups wait for each other, which Vulkan does not
 * allow. */
static Value
scan_in_parts (const GschedTarget *target, GschedOpcode opcode, Value x)
{
  guint last = x->rank - 1;
  gint64 part_length = choose_scan_part (target, x);
  gint64 n_carries = (gsched_ir_get_length (x, last) - 1) / part_length;
  GschedShape shape = gsched_ir_get_shape (x);
  GschedShape carries_shape = shape;
  Value carries, scan;

  if (n_carries == 0)
    return gsched_ir_scan (opcode, x, last);

  carries = gsched_ir_move_axis (total_parts (target, opcode, x, n_carries, part_length), 0, 1);
  if (n_carries > GSCHED_MAX_GPU_DEPTH)
    carries = scan_in_parts (target, opcode, carries);
  else
    carries = gsched_ir_scan (opcode, carries, 1);
  carries_shape.dims[last] = gsched_dim (n_carries);
  carries = gsched_ir_reshape (carries, &carries_shape);

  scan = gsched_ir_add_value (x->ir, GSCHED_IR_SCAN, x->dtype, &shape, (Value[]){ x, carries }, 2);
  scan->opcode = opcode;
  scan->part_length = part_length;
  return scan;
}

/* Products */

static GschedProductSize
measure_product (const GschedIrValue *product)
{
  GschedProductLengths lengths = gsched_ir_measure_product (product);

  return (GschedProductSize){
    .n_matrices = lengths.n_matrices,
    .n_rows = lengths.n_rows,
    .n_columns = lengths.n_columns,
    .depth = lengths.depth,
    .sum_bytes = gsched_dtype_size (product->dtype),
    .multiplies_f16 = product->operands[0]->dtype == GSCHED_F16,
  };
}

static Value
reshape_to_matrices (Value x, gint64 n_matrices, gint64 n_rows, gint64 n_columns)
{
  GschedShape shape = { .rank = 3, .dims = { gsched_dim (n_matrices), gsched_dim (n_rows), gsched_dim (n_columns) } };

  return gsched_ir_reshape (x, &shape);
}

/* Cuts an operand whose inner axes start at @first, and makes the axes that count parts its first batch axes. */
static Value
cut_operand (Value x, guint first, Cut cut)
{
  x = apply_cut (x, first, cut, GSCHED_OPCODE_ADD);
  for (guint i = 0; i <= cut.axis; i++)
    x = gsched_ir_move_axis (x, first + i, i);
  return x;
}

/* Each part is a product of its own. The reduction that sums them takes over the epilogue. */
static Value
multiply_in_parts (const GschedTarget *target,
                   const GschedIrValue *product,
                   const GschedProductSize *size,
                   gint64 depth)
{
  Value a = product->operands[0];
  Value b = product->operands[1];
  guint n_batch = product->product.n_batch;
  guint n_inner = product->product.n_inner;
  Value parts;
  Cut cut;

  if (product->rank + n_inner >= GSCHED_MAX_RANK)
    {
      a = reshape_to_matrices (a, size->n_matrices, size->n_rows, size->depth);
      b = reshape_to_matrices (b, size->n_matrices, size->depth, size->n_columns);
      n_batch = n_inner = 1;
    }

  cut = choose_cut (a, a->rank - n_inner, depth);
  parts = gsched_ir_product (cut_operand (a, a->rank - n_inner, cut), cut_operand (b, n_batch, cut),
                             n_batch + cut.axis + 1, n_inner - cut.axis);
  parts = gsched_ir_move_axis (gsched_ir_merge_axes (parts, 0, cut.axis + 1), 0, -1);
  return reduce_in_parts (target, GSCHED_OPCODE_ADD, parts, parts->rank - 1);
}

/* The pass */

/* Returns a value with the same elements, or NULL if @value is not long. */
static Value
compute_in_parts (const GschedTarget *target, const GschedIrValue *value)
{
  Value x = value->operands[0];

  if (value->kind == GSCHED_IR_PRODUCT)
    {
      GschedProductSize size = measure_product (value);
      gint64 depth = choose_product_depth (target, value, &size);

      if (depth < size.depth)
        return multiply_in_parts (target, value, &size, depth);
    }
  if (value->kind == GSCHED_IR_REDUCE && is_long_from (target, x, value->rank))
    return gsched_ir_cast (reduce_in_parts (target, value->opcode, widen (x), value->rank), value->dtype);
  if (value->kind == GSCHED_IR_SCAN && is_long_from (target, x, x->rank - 1))
    return scan_in_parts (target, value->opcode, x);
  return NULL;
}

static gboolean
may_be_long (const GschedIrValue *value)
{
  gboolean can_be_split =
      value->kind == GSCHED_IR_REDUCE || value->kind == GSCHED_IR_PRODUCT || value->kind == GSCHED_IR_SCAN;
  double n_terms;

  if (!can_be_split || gsched_ir_is_empty (value))
    return FALSE;

  n_terms = (double) gsched_ir_get_n_elements (value->operands[0]);
  if (value->kind == GSCHED_IR_PRODUCT)
    n_terms *= (double) measure_product (value).n_columns;
  return n_terms <= MAX_SPLIT_TERMS;
}

static void
split (Value value, gpointer data)
{
  GschedTarget own_target = *(const GschedTarget *) data;
  Value replacement;

  if (!may_be_long (value))
    return;
  if (!gsched_target_may_use_gpu (&own_target, value->origin))
    own_target.has_gpu = own_target.has_software_gpu = FALSE;

  replacement = compute_in_parts (&own_target, value);
  if (replacement == NULL)
    return;

  /* The replacement may have other axes, so the minor ones stay with the reshape. */
  gsched_ir_replace (value, replacement);
  replacement->storage.minor_axes = 0;
}

void
gsched_split_long_work (GschedIr *ir, const GschedTarget *target)
{
  gsched_ir_rewrite (ir, split, (gpointer) target);
}
