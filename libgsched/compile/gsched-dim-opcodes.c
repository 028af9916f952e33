/* Writes comparisons, logic and division that rounds towards zero in the arithmetic of lengths, which has only sums,
 * products, minima, maxima and division that rounds down.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-dim-opcodes.h"

static GschedDim
invert (GschedAlgebra *algebra, GschedDim flag)
{
  return gsched_dim_affine (algebra, flag, -1, 1, 1);
}

/* 1 if a < b, and else 0. */
static GschedDim
test_less (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  GschedDim excess;

  if (a.atoms == NULL && b.atoms == NULL)
    return gsched_dim (a.addend < b.addend);
  excess = gsched_dim_maximum (algebra, gsched_dim_subtract (algebra, b, a), gsched_dim (0));
  return gsched_dim_minimum (algebra, excess, gsched_dim (1));
}

GschedDim
gsched_dims_test_unequal (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  return gsched_dim_maximum (algebra, test_less (algebra, a, b), test_less (algebra, b, a));
}

GschedDim
gsched_dim_divide_towards_zero (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  GschedDim above = gsched_dim_maximum (algebra, a, gsched_dim (0));
  GschedDim below = gsched_dim_maximum (algebra, gsched_dim_negate (algebra, a), gsched_dim (0));

  if (!gsched_dim_is (above, 0))
    above = gsched_dim_divide (algebra, above, b);
  if (!gsched_dim_is (below, 0))
    below = gsched_dim_divide (algebra, below, b);
  return gsched_dim_subtract (algebra, above, below);
}

static gboolean
divide_integers (GschedAlgebra *algebra, GschedOpcode opcode, GschedDim a, GschedDim b, GschedDim *result)
{
  if (gsched_dim_is (b, 0))
    return FALSE;
  if (gsched_dim_is_at_most (algebra, gsched_dim (0), b))
    *result = gsched_dim_divide_towards_zero (algebra, a, b);
  else if (gsched_dim_is_at_most (algebra, b, gsched_dim (0)))
    *result = gsched_dim_divide_towards_zero (algebra, gsched_dim_negate (algebra, a), gsched_dim_negate (algebra, b));
  else
    return FALSE;

  if (opcode == GSCHED_OPCODE_REM)
    *result = gsched_dim_subtract (algebra, a, gsched_dim_multiply (algebra, *result, b));
  return TRUE;
}

gboolean
gsched_dims_map_integers (GschedAlgebra *algebra, GschedOpcode opcode, GschedDim a, GschedDim b, GschedDim *result)
{
  switch (opcode)
    {
    case GSCHED_OPCODE_NEG:
      *result = gsched_dim_negate (algebra, a);
      return TRUE;
    case GSCHED_OPCODE_ABS:
      *result = gsched_dim_maximum (algebra, a, gsched_dim_negate (algebra, a));
      return TRUE;
    case GSCHED_OPCODE_ADD:
      *result = gsched_dim_add (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_SUB:
      *result = gsched_dim_subtract (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_MUL:
      *result = gsched_dim_multiply (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_DIV:
    case GSCHED_OPCODE_REM:
      return divide_integers (algebra, opcode, a, b, result);
    case GSCHED_OPCODE_MIN:
      *result = gsched_dim_minimum (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_MAX:
      *result = gsched_dim_maximum (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_EQUAL:
      *result = invert (algebra, gsched_dims_test_unequal (algebra, a, b));
      return TRUE;
    case GSCHED_OPCODE_LESS:
      *result = test_less (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_LESS_EQUAL:
      *result = invert (algebra, test_less (algebra, b, a));
      return TRUE;
    default:
      return FALSE;
    }
}

gboolean
gsched_dims_map_bools (GschedAlgebra *algebra, GschedOpcode opcode, GschedDim a, GschedDim b, GschedDim *result)
{
  if (opcode == GSCHED_OPCODE_NOT)
    *result = invert (algebra, a);
  else if (opcode == GSCHED_OPCODE_AND)
    *result = gsched_dim_minimum (algebra, a, b);
  else if (opcode == GSCHED_OPCODE_OR)
    *result = gsched_dim_maximum (algebra, a, b);
  else if (opcode == GSCHED_OPCODE_XOR)
    *result = gsched_dims_test_unequal (algebra, a, b);
  else
    return gsched_dims_map_integers (algebra, opcode, a, b, result);
  return TRUE;
}
