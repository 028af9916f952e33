/* Adds the values that have no operands, and those that work on single elements.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ir/gsched-ir-values.h"

static const GschedShape scalar_shape = { .rank = 0 };

static GschedIrValue *
add_literal (GschedIr *ir, const GschedDtype *dtype, GschedNumber number, gboolean varies)
{
  guint64 element = 0;
  GschedIrValue *value;

  if (gsched_ir_has_failed (ir) || !gsched_number_store (number, dtype, &element, &ir->error))
    return ir->placeholder;

  value = gsched_ir_add_value (ir, GSCHED_IR_LITERAL, dtype, &scalar_shape, NULL, 0);
  value->literal.number = gsched_number_load (dtype, &element);
  value->literal.varies = varies;
  return value;
}

GschedIrValue *
gsched_ir_literal (GschedIr *ir, const GschedDtype *dtype, GschedNumber number)
{
  return add_literal (ir, dtype, number, FALSE);
}

GschedIrValue *
gsched_ir_parameter (GschedIr *ir, const GschedDtype *dtype, GschedNumber number)
{
  return add_literal (ir, dtype, number, TRUE);
}

GschedIrValue *
gsched_ir_length (GschedIr *ir, const GschedDtype *dtype, GschedDim length)
{
  GschedIrValue *value;

  if (length.atoms == NULL)
    return gsched_ir_parameter (ir, dtype, gsched_number_from_int (length.addend));

  value = gsched_ir_add_value (ir, GSCHED_IR_LENGTH, GSCHED_I64, &scalar_shape, NULL, 0);
  value->length = gsched_ir_keep (ir, &length, sizeof length);
  return gsched_ir_cast (value, dtype);
}

GschedIrValue *
gsched_ir_full (GschedIr *ir, const GschedDtype *dtype, const GschedShape *shape, GschedNumber number)
{
  return gsched_ir_broadcast (gsched_ir_literal (ir, dtype, number), shape);
}

GschedIrValue *
gsched_ir_iota (GschedIr *ir, const GschedDtype *dtype, GschedDim length)
{
  GschedShape shape = { .rank = 1, .dims = { length } };

  gsched_assert (dtype == GSCHED_I32 || dtype == GSCHED_I64);

  if (dtype == GSCHED_I32 && length.atoms == NULL && length.addend > G_MAXINT32)
    return gsched_ir_fail (ir, "It takes at most %d elements along an axis", G_MAXINT32);
  return gsched_ir_add_value (ir, GSCHED_IR_IOTA, dtype, &shape, NULL, 0);
}

const GschedIrValue *
gsched_ir_find_literal (const GschedIrValue *value)
{
  while (value->kind == GSCHED_IR_RESHAPE || (value->kind == GSCHED_IR_VIEW && value->view.padded_axes == 0))
    value = value->operands[0];
  return value->kind == GSCHED_IR_LITERAL ? value : NULL;
}

static const char *
describe_kinds (GschedKinds kinds)
{
  if (kinds == GSCHED_KINDS_BOOL)
    return "bool";
  if (kinds == GSCHED_KINDS_FLOATS)
    return "floats";
  if (kinds == GSCHED_KINDS_INTEGERS)
    return "integers";
  if (kinds == GSCHED_KINDS_BITS)
    return "integers or bool";
  if (kinds == GSCHED_KINDS_NUMBERS)
    return "integers or floats";
  return "elements of whole bytes";
}

gboolean
gsched_ir_check_kinds (const GschedIrValue *x, GschedKinds kinds)
{
  if (!gsched_dtype_is_among (x->dtype, kinds))
    gsched_ir_fail (x->ir, "It takes %s, and %s was given", describe_kinds (kinds), x->dtype->name);
  return x->ir->error == NULL;
}

static gboolean
check_dtypes (GschedOpcode opcode, GschedIrValue *const *operands)
{
  const GschedOpcodeInfo *info = gsched_opcode_get_info (opcode);
  const GschedIrValue *last = operands[info->n_operands - 1];
  guint first = 0;

  if (opcode == GSCHED_OPCODE_WHERE)
    {
      if (operands[0]->dtype != GSCHED_BOOL)
        gsched_ir_fail (last->ir, "Its condition is %s, and must be bool", operands[0]->dtype->name);
      first = 1;
    }
  if (operands[first]->dtype != last->dtype)
    gsched_ir_fail (last->ir, "Its arguments are %s and %s, and must have one type", operands[first]->dtype->name,
                    last->dtype->name);
  return gsched_ir_check_kinds (last, info->kinds);
}

/* Models square with Pow, and x × x is the same number. */
static gboolean
is_square (GschedOpcode opcode, const GschedIrValue *exponent)
{
  const GschedIrValue *literal;

  if (opcode != GSCHED_OPCODE_POW)
    return FALSE;
  literal = gsched_ir_find_literal (exponent);
  return literal != NULL && gsched_number_to_double (literal->literal.number) == 2;
}

GschedIrValue *
gsched_ir_map (GschedOpcode opcode, GschedIrValue *a, GschedIrValue *b, GschedIrValue *c)
{
  const GschedOpcodeInfo *info = gsched_opcode_get_info (opcode);
  GschedIrValue *operands[GSCHED_MAX_OPCODE_OPERANDS] = { a, b, c };
  const GschedDtype *dtype = operands[info->n_operands - 1]->dtype;
  GschedShape shape = gsched_ir_get_shape (a);
  GschedIrValue *value;

  gsched_assert (opcode != GSCHED_OPCODE_CAST && opcode != GSCHED_OPCODE_BITCAST);
  gsched_assert (info->n_operands <= G_N_ELEMENTS (operands));

  if (!check_dtypes (opcode, operands))
    return a->ir->placeholder;

  for (guint i = 1; i < info->n_operands; i++)
    gsched_ir_widen_shape (&shape, operands[i]);
  for (guint i = 0; i < info->n_operands; i++)
    operands[i] = gsched_ir_broadcast (operands[i], &shape);

  if (is_square (opcode, b))
    {
      opcode = GSCHED_OPCODE_MUL;
      operands[1] = operands[0];
    }
  if (info->flags & GSCHED_OPCODE_COMPARES)
    dtype = GSCHED_BOOL;
  value = gsched_ir_add_value (a->ir, GSCHED_IR_MAP, dtype, &shape, operands, info->n_operands);
  value->opcode = opcode;
  return value;
}

static GschedIrValue *
convert (GschedOpcode opcode, GschedIrValue *x, const GschedDtype *dtype)
{
  GschedShape shape = gsched_ir_get_shape (x);
  GschedIrValue *value;

  if (x->dtype == dtype)
    return x;
  if (!gsched_ir_check_kinds (x, GSCHED_KINDS_ALL))
    return x->ir->placeholder;
  if (!gsched_dtype_is_among (dtype, GSCHED_KINDS_ALL))
    return gsched_ir_fail (x->ir, "It gives elements of whole bytes, and %s was asked for", dtype->name);

  value = gsched_ir_add_value (x->ir, GSCHED_IR_MAP, dtype, &shape, &x, 1);
  value->opcode = opcode;
  return value;
}

GschedIrValue *
gsched_ir_cast (GschedIrValue *x, const GschedDtype *dtype)
{
  return convert (GSCHED_OPCODE_CAST, x, dtype);
}

GschedIrValue *
gsched_ir_bitcast (GschedIrValue *x, const GschedDtype *dtype)
{
  if (x->dtype->bits != dtype->bits)
    return gsched_ir_fail (x->ir, "%s and %s differ in their sizes", x->dtype->name, dtype->name);

  /* A bool is a byte that is 0 or 1. */
  if (x->dtype == GSCHED_BOOL || dtype == GSCHED_BOOL)
    return gsched_ir_cast (x, dtype);
  return convert (GSCHED_OPCODE_BITCAST, x, dtype);
}
