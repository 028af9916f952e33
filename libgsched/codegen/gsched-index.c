/* The arithmetic of indices. Its one hard part is division, which a reshape needs: (8 i + j) / 8 is i if j stays below
 * 8, and an axis of 24 divides by 8 once it is split into axes of 3 and 8.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-formula-builder.h"

#include <math.h>

/* Ranges are doubles, so that they cannot overflow. Up to here they are exact. */
#define MAX_EXACT 0x1p52

typedef struct
{
  double low;
  double high;
} Range;

static Range
scale_range (double low, double high, gint64 factor)
{
  if (factor < 0)
    return (Range){ .low = high * (double) factor, .high = low * (double) factor };
  return (Range){ .low = low * (double) factor, .high = high * (double) factor };
}

static Range
find_range (const GschedKernelIr *kernel, const GschedIndex *index)
{
  Range range = {
    .low = (double) index->affine.offset + index->rest_low,
    .high = (double) index->affine.offset + index->rest_high,
  };

  for (guint axis = 0; axis < kernel->n_axes; axis++)
    {
      Range term = scale_range (0, (double) (kernel->lengths[axis] - 1), index->affine.strides[axis]);

      range.low += term.low;
      range.high += term.high;
    }
  return range;
}

/* An index far outside a padded view may overflow. It is masked, so it need only not be undefined. */
static gint64
multiply_add (gint64 a, gint64 b, gint64 c)
{
  return (gint64) ((guint64) a * (guint64) b + (guint64) c);
}

static guint32
add_instructions (GschedFormulaBuilder *builder, guint32 a, guint32 b)
{
  if (a == GSCHED_NONE)
    return b;
  return gsched_formula_compute (builder, GSCHED_OPCODE_ADD, a, b, GSCHED_NONE);
}

void
gsched_index_add (GschedFormulaBuilder *builder, GschedIndex *sum, const GschedIndex *index, gint64 factor)
{
  guint32 term = index->rest;
  Range range;

  sum->affine.offset = multiply_add (index->affine.offset, factor, sum->affine.offset);
  for (guint axis = 0; axis < builder->kernel->n_axes; axis++)
    sum->affine.strides[axis] = multiply_add (index->affine.strides[axis], factor, sum->affine.strides[axis]);
  if (term == GSCHED_NONE || factor == 0)
    return;

  if (factor != 1)
    {
      guint32 literal = gsched_formula_literal (builder, GSCHED_SCALAR_INDEX, gsched_number_from_int (factor), TRUE);

      term = gsched_formula_compute (builder, GSCHED_OPCODE_MUL, term, literal, GSCHED_NONE);
    }
  range = scale_range (index->rest_low, index->rest_high, factor);
  sum->rest = add_instructions (builder, sum->rest, term);
  sum->rest_low += range.low;
  sum->rest_high += range.high;
}

static guint32
emit_affine (GschedFormulaBuilder *builder, const GschedAffine *affine)
{
  GschedKernelIr *kernel = builder->kernel;
  GschedInstruction instruction = { .kind = GSCHED_INSTRUCTION_AFFINE, .type = GSCHED_SCALAR_INDEX };

  while (instruction.affine < kernel->affines.len &&
         memcmp (&kernel->affines.data[instruction.affine], affine, sizeof *affine) != 0)
    instruction.affine++;
  if (instruction.affine == kernel->affines.len)
    gsched_vector_push (&kernel->affines, *affine);
  return gsched_formula_add (builder, instruction, GSCHED_NONE, GSCHED_NONE);
}

guint32
gsched_index_emit (GschedFormulaBuilder *builder, const GschedIndex *index)
{
  static const GschedAffine zero = { .offset = 0 };

  if (index->rest != GSCHED_NONE && memcmp (&index->affine, &zero, sizeof zero) == 0)
    return index->rest;
  return add_instructions (builder, index->rest, emit_affine (builder, &index->affine));
}

/* For an index whose true value counts, and which therefore must not wrap round. */
static void
note_range (GschedKernelIr *kernel, Range range)
{
  double largest = MAX (-range.low, range.high);

  /* An index that comes from data is cast, which cannot wrap. */
  if (isinf (largest))
    return;
  kernel->max_index = MAX (kernel->max_index, (gint64) MIN (largest, 0x1p62));
}

guint32
gsched_index_emit_inside (GschedFormulaBuilder *builder, const GschedIndex *index, gint64 length)
{
  Range range = find_range (builder->kernel, index);
  GschedInstruction inside = {
    .kind = GSCHED_INSTRUCTION_INSIDE,
    .type = GSCHED_SCALAR_BOOL,
    .number = gsched_number_from_int (length),
  };

  if (range.low >= 0 && range.high < MIN ((double) length, MAX_EXACT))
    return GSCHED_NONE;

  note_range (builder->kernel, range);
  builder->kernel->max_index = MAX (builder->kernel->max_index, length);
  return gsched_formula_add (builder, inside, gsched_index_emit (builder, index), GSCHED_NONE);
}

/* Moves the terms that are multiples of @divisor from @remainder to @quotient. Returns whether what is left lies
 * between 0 and the divisor, which makes the two the result of the division. */
static gboolean
separate_multiples (const GschedKernelIr *kernel, gint64 divisor, GschedIndex *quotient, GschedIndex *remainder)
{
  Range range;
  double carry;

  for (guint axis = 0; axis < kernel->n_axes; axis++)
    if (remainder->affine.strides[axis] % divisor == 0)
      {
        quotient->affine.strides[axis] = remainder->affine.strides[axis] / divisor;
        remainder->affine.strides[axis] = 0;
      }

  range = find_range (kernel, remainder);
  if (MAX (-range.low, range.high) > MAX_EXACT)
    return FALSE;

  carry = floor (range.low / (double) divisor);
  quotient->affine.offset = (gint64) carry;
  remainder->affine.offset -= quotient->affine.offset * divisor;
  return range.high - carry * (double) divisor < (double) divisor;
}

/* Looks for an axis that steps across multiples of @divisor, and that has a whole number of them. */
static void
propose_split (GschedFormulaBuilder *builder, const GschedIndex *remainder, gint64 divisor)
{
  const GschedKernelIr *kernel = builder->kernel;

  for (guint axis = 0; axis < kernel->n_axes && builder->split_axis == GSCHED_NONE; axis++)
    {
      gint64 stride = remainder->affine.strides[axis];
      gint64 period;

      if (stride == 0 || divisor % stride != 0)
        continue;
      period = ABS (divisor / stride);
      if (kernel->lengths[axis] > period && kernel->lengths[axis] % period == 0)
        {
          builder->split_axis = axis;
          builder->split_length = period;
        }
    }
}

static void
divide_by_instructions (GschedFormulaBuilder *builder, GschedIndex *index, gint64 divisor, GschedIndex *remainder)
{
  Range range = find_range (builder->kernel, index);
  guint32 dividend = gsched_index_emit (builder, index);
  GschedInstruction division = {
    .kind = GSCHED_INSTRUCTION_QUOTIENT,
    .type = GSCHED_SCALAR_INDEX,
    .number = gsched_number_from_int (divisor),
  };

  note_range (builder->kernel, range);
  builder->kernel->max_index = MAX (builder->kernel->max_index, divisor);
  *index = (GschedIndex){
    .rest = gsched_formula_add (builder, division, dividend, GSCHED_NONE),
    .rest_high = floor (MAX (range.high, 0) / (double) divisor),
  };

  *remainder = (GschedIndex){ .rest = dividend };
  gsched_index_add (builder, remainder, index, -divisor);
  remainder->rest_low = 0;
  remainder->rest_high = (double) (divisor - 1);
}

void
gsched_index_divide (GschedFormulaBuilder *builder, GschedIndex *index, gint64 divisor, GschedIndex *remainder)
{
  GschedIndex quotient = GSCHED_INDEX_ZERO;

  gsched_assert (divisor > 1);

  *remainder = *index;
  if (separate_multiples (builder->kernel, divisor, &quotient, remainder))
    {
      *index = quotient;
      return;
    }
  propose_split (builder, remainder, divisor);
  divide_by_instructions (builder, index, divisor, remainder);
}
