/* Sorts by one byte of the keys at a time, from the lowest (Satish, Harris and Garland, "Designing efficient sorting
 * algorithms for manycore GPUs", 2009). A pass counts the digits of each part of a row, scans the counts, and moves the
 * elements. No workgroup waits for another.
 *
 * Keys are never stored: each kernel finds its digits from the elements, which so keep their own bits. The indices move
 * in kernels of their own, and fusion drops those if nothing needs them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-radix-sort.h"

#include "ir/gsched-ir-values.h"

/* A part stays in a core's second-level cache, and a bin's elements are enough to be worth a copy. */
#define CPU_SORT_PART 65536

#define MAP(opcode, a, b) gsched_ir_map (GSCHED_OPCODE_##opcode, a, b, NULL)
#define WHERE(condition, a, b) gsched_ir_map (GSCHED_OPCODE_WHERE, condition, a, b)

typedef GschedIrValue *Value;

typedef struct
{
  const GschedTarget *target;
  GHashTable *sorted; /* a sort that has been replaced → its elements in their order */
} Rewriter;

typedef struct
{
  Value elements; /* in the order of the lower digits */
  guint shift;    /* of this pass's digit */
  gboolean is_descending;
  gint64 part_length;
} Pass;

/* Digits */

static Value
literal_like (const GschedIrValue *x, guint64 number)
{
  return gsched_ir_literal (x->ir, x->dtype, gsched_number_from_uint (number));
}

static Value
parameter_like (const GschedIrValue *x, guint64 number)
{
  return gsched_ir_parameter (x->ir, x->dtype, gsched_number_from_uint (number));
}

/* Unsigned integers whose low bits, as many as an element has, are in the order of the elements. A NaN is the highest,
 * and the zeros are equal. */
static Value
find_keys (Value elements)
{
  const GschedDtype *dtype = elements->dtype;
  const GschedDtype *bits_dtype = gsched_dtype_find (GSCHED_NUMBER_UNSIGNED, dtype->bits);
  Value bits = gsched_ir_cast (gsched_ir_bitcast (elements, bits_dtype), gsched_dtype_widen (bits_dtype));
  guint64 sign = (guint64) 1 << (dtype->bits - 1);
  guint64 infinity = sign - ((guint64) 1 << dtype->fraction_bits);
  Value magnitude, keys;

  if (dtype->kind == GSCHED_NUMBER_UNSIGNED)
    return bits;
  if (dtype->kind == GSCHED_NUMBER_SIGNED)
    return MAP (XOR, bits, literal_like (bits, sign));

  magnitude = MAP (AND, bits, literal_like (bits, sign - 1));
  keys = WHERE (MAP (LESS, literal_like (bits, sign), bits), MAP (NOT, bits, NULL),
                MAP (OR, bits, literal_like (bits, sign)));
  return WHERE (MAP (LESS, literal_like (bits, infinity), magnitude), literal_like (bits, sign | (sign - 1)), keys);
}

/* Each call makes them anew, since fusion would store digits that several kernels share. All passes, and both
 * directions, differ only in parameters. */
static Value
find_digits (const Pass *pass)
{
  Value keys = find_keys (pass->elements);
  Value digits = gsched_ir_cast (MAP (SHR, keys, parameter_like (keys, pass->shift)), GSCHED_I32);
  guint flip = pass->is_descending ? GSCHED_N_DIGITS - 1 : 0;

  return MAP (AND, MAP (XOR, digits, parameter_like (digits, flip)), literal_like (digits, GSCHED_N_DIGITS - 1));
}

/* One pass */

static Value
find_ends_of_bins (const Pass *pass)
{
  Value digits = find_digits (pass);
  guint last = digits->rank - 1;
  gint64 n_parts = (gint64) gsched_divide_up (gsched_ir_get_length (digits, last), pass->part_length);
  GschedShape shape = gsched_ir_get_shape (digits);
  Value counts;

  shape.dims[last] = gsched_dim (GSCHED_N_DIGITS * n_parts);
  counts = gsched_ir_add_value (digits->ir, GSCHED_IR_HISTOGRAM, GSCHED_I32, &shape, &digits, 1);
  counts->part_length = pass->part_length;
  return gsched_ir_scan (GSCHED_OPCODE_ADD, counts, last);
}

/* Moves @x as the pass moves its elements. */
static Value
distribute (const Pass *pass, Value x, Value ends)
{
  Value operands[] = { x, find_digits (pass), ends };
  GschedShape shape = gsched_ir_get_shape (x);
  Value moved = gsched_ir_add_value (x->ir, GSCHED_IR_DISTRIBUTE, x->dtype, &shape, operands, G_N_ELEMENTS (operands));

  moved->part_length = pass->part_length;
  return moved;
}

/* Rewriting */

static void
replace_sort (const Rewriter *self, Value sort)
{
  GschedShape shape = gsched_ir_get_shape (sort);
  Value order = gsched_ir_broadcast (gsched_ir_iota (sort->ir, GSCHED_I32, sort->dims[sort->rank - 1]), &shape);
  Pass pass = {
    .elements = sort->operands[0],
    .is_descending = sort->is_descending,
    .part_length = gsched_target_may_use_gpu (self->target, sort->origin) ? GSCHED_GPU_SORT_PART : CPU_SORT_PART,
  };

  for (; pass.shift < pass.elements->dtype->bits; pass.shift += GSCHED_DIGIT_BITS)
    {
      Value ends = find_ends_of_bins (&pass);

      order = distribute (&pass, order, ends);
      pass.elements = distribute (&pass, pass.elements, ends);
    }

  g_hash_table_insert (self->sorted, sort, pass.elements);
  gsched_ir_replace (sort, order);
}

static gboolean
is_long_sort (const GschedIrValue *value)
{
  if (value->kind != GSCHED_IR_SORT || gsched_ir_is_empty (value))
    return FALSE;
  return gsched_ir_get_length (value, value->rank - 1) > GSCHED_MAX_WHOLE_SORT;
}

static void
rewrite (Value value, gpointer data)
{
  const Rewriter *self = data;

  if (is_long_sort (value))
    replace_sort (self, value);

  if (value->kind == GSCHED_IR_GATHER && value->is_sorted)
    {
      Value sorted = g_hash_table_lookup (self->sorted, value->operands[value->n_operands - 1]);

      if (sorted != NULL)
        gsched_ir_replace (value, sorted);
    }
}

void
gsched_sort_long_rows (GschedIr *ir, const GschedTarget *target)
{
  g_autoptr (GHashTable) sorted = g_hash_table_new (NULL, NULL);
  Rewriter self = { .target = target, .sorted = sorted };

  gsched_ir_rewrite (ir, rewrite, &self);
}
