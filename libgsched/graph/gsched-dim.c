/* Adds, multiplies and divides lengths, and keeps them in their normal form.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-dim-private.h"

#include <math.h>

/* The same length as a multiple of one node. */
static GschedDim
as_multiple (GschedAlgebra *algebra, GschedDim dim)
{
  gint64 common = 1;
  GschedDim group;

  if (dim.atoms == NULL || (dim.addend == 0 && dim.divisor == 1))
    return dim;

  /* 2n + 2 is then seen to be a multiple of n + 1. */
  if (dim.divisor == 1 && dim.factor != G_MININT64)
    common = (gint64) gsched_find_common_divisor (dim.factor, dim.addend);
  dim.factor /= common;
  dim.addend /= common;
  group = gsched_dim_join (algebra, GSCHED_DIM_GROUP, &dim, 1);
  if (group.atoms != NULL)
    group.factor = common;
  return group;
}

/* ⌊(4a + b) / 4⌋ is a + ⌊b / 4⌋. This is what makes a length that is padded to a multiple cancel its padding. */
static GschedDim
take_out_multiples (GschedAlgebra *algebra, GschedDim dim)
{
  const GschedDimNode *sum = gsched_dim_get_node (dim);
  GschedLinear whole = { 0 };
  GschedLinear rest = { .addend = dim.addend };

  gsched_assert (dim.divisor > 1);

  /* The factor and the divisor have no common divisor. */
  for (guint i = 0; i < sum->n_operands; i++)
    {
      GschedDim term = sum->operands[i];
      gboolean is_multiple =
          term.atoms != NULL && term.addend == 0 && term.divisor == 1 && term.factor % dim.divisor == 0;

      if (is_multiple)
        term.factor /= dim.divisor;
      gsched_linear_add (algebra, is_multiple ? &whole : &rest, term, dim.factor);
    }
  if (whole.n_terms == 0 || whole.is_full || rest.is_full)
    return dim;

  return gsched_dim_add (algebra, gsched_linear_to_dim (algebra, &whole),
                         gsched_dim_affine (algebra, gsched_linear_to_dim (algebra, &rest), 1, 0, dim.divisor));
}

static GschedDim
normalise (GschedAlgebra *algebra, GschedDim dim)
{
  gint64 common;

  if (dim.atoms == NULL || dim.factor == 0)
    return gsched_dim (gsched_divide_down (dim.addend, dim.divisor));

  common = (gint64) gsched_find_common_divisor (dim.factor, dim.divisor);
  dim.factor /= common;
  dim.addend = gsched_divide_down (dim.addend, common);
  dim.divisor /= common;

  if (gsched_dim_is_kind (dim, GSCHED_DIM_SUM) && dim.divisor != 1)
    return take_out_multiples (algebra, dim);
  if (gsched_dim_is_kind (dim, GSCHED_DIM_GROUP))
    {
      GschedDim inner = gsched_dim_get_node (dim)->operands[0];
      gboolean needs_parentheses = inner.divisor != 1 && dim.factor != 1 && dim.factor != -1;

      if (!needs_parentheses)
        return gsched_dim_affine (algebra, inner, dim.factor, dim.addend, dim.divisor);
    }
  return dim;
}

GschedDim
gsched_dim_affine (GschedAlgebra *algebra, GschedDim a, gint64 factor, gint64 addend, gint64 divisor)
{
  if (divisor <= 0)
    return gsched_algebra_fail (algebra, "is divided by a number that is not positive");

  /* −⌊x / d⌋ = ⌊(d − 1 − x) / d⌋. No other factor can go inside the rounding. */
  if (a.divisor != 1 && factor == -1)
    {
      if (__builtin_sub_overflow (a.addend, a.divisor - 1, &a.addend))
        return gsched_algebra_fail (algebra, "overflows");
    }
  else if (a.divisor != 1 && factor != 1)
    {
      a = as_multiple (algebra, a);
    }

  if (__builtin_mul_overflow (a.factor, factor, &a.factor) || __builtin_mul_overflow (a.addend, factor, &a.addend) ||
      __builtin_mul_overflow (addend, a.divisor, &addend) || __builtin_add_overflow (a.addend, addend, &a.addend) ||
      __builtin_mul_overflow (a.divisor, divisor, &a.divisor))
    return gsched_algebra_fail (algebra, "overflows");
  return normalise (algebra, a);
}

/* @a + @b × @sign */
static GschedDim
add_or_subtract (GschedAlgebra *algebra, GschedDim a, GschedDim b, gint64 sign)
{
  GschedLinear sum = { 0 };

  gsched_linear_add (algebra, &sum, a, 1);
  gsched_linear_add (algebra, &sum, b, sign);
  if (sum.is_full)
    return gsched_dim_join (algebra, GSCHED_DIM_SUM, (GschedDim[]){ a, gsched_dim_affine (algebra, b, sign, 0, 1) }, 2);
  return gsched_linear_to_dim (algebra, &sum);
}

GschedDim
gsched_dim_add (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  if (b.atoms == NULL)
    return gsched_dim_affine (algebra, a, 1, b.addend, 1);
  if (a.atoms == NULL)
    return gsched_dim_affine (algebra, b, 1, a.addend, 1);
  return add_or_subtract (algebra, a, b, 1);
}

GschedDim
gsched_dim_subtract (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  if (gsched_dims_equal (a, b))
    return gsched_dim (0);
  if (a.atoms == NULL || b.atoms == NULL)
    return gsched_dim_add (algebra, a, gsched_dim_negate (algebra, b));
  return add_or_subtract (algebra, a, b, -1);
}

/* The nodes that are multiplied in a length. */
typedef struct
{
  guint count;
  GschedDim nodes[2 * GSCHED_DIM_MAX_OPERANDS];
} Factors;

static void
add_factors (Factors *factors, GschedDim multiple)
{
  const GschedDimNode *node = gsched_dim_get_node (multiple);

  if (node->kind != GSCHED_DIM_PRODUCT)
    {
      factors->nodes[factors->count++] = gsched_dim_from_node (node, 1);
      return;
    }
  for (guint i = 0; i < node->n_operands; i++)
    factors->nodes[factors->count++] = node->operands[i];
}

static gboolean
remove_factor (Factors *factors, GschedDim node)
{
  for (guint i = 0; i < factors->count; i++)
    if (factors->nodes[i].atoms == node.atoms)
      {
        factors->nodes[i] = factors->nodes[--factors->count];
        return TRUE;
      }
  return FALSE;
}

static GschedDim
join_factors (GschedAlgebra *algebra, Factors *factors)
{
  if (factors->count == 0)
    return gsched_dim (1);
  if (factors->count == 1)
    return factors->nodes[0];
  if (factors->count > GSCHED_DIM_MAX_OPERANDS)
    return gsched_algebra_fail (algebra, "depends on the named dimensions in too involved a way");

  qsort (factors->nodes, factors->count, sizeof (GschedDim), gsched_dim_compare_atoms);
  return gsched_dim_join (algebra, GSCHED_DIM_PRODUCT, factors->nodes, factors->count);
}

GschedDim
gsched_dim_multiply (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  Factors factors;

  if (a.atoms != NULL && b.atoms != NULL)
    {
      a = as_multiple (algebra, a);
      b = as_multiple (algebra, b);
    }
  if (b.atoms == NULL)
    return gsched_dim_affine (algebra, a, b.addend, 0, 1);
  if (a.atoms == NULL)
    return gsched_dim_affine (algebra, b, a.addend, 0, 1);

  factors.count = 0;
  add_factors (&factors, a);
  add_factors (&factors, b);
  return gsched_dim_affine (algebra, gsched_dim_affine (algebra, join_factors (algebra, &factors), a.factor, 0, 1),
                            b.factor, 0, 1);
}

GschedDim
gsched_dims_multiply (GschedAlgebra *algebra, const GschedDim *dims, guint count)
{
  GschedDim product = gsched_dim (1);

  for (guint i = 0; i < count; i++)
    product = gsched_dim_multiply (algebra, product, dims[i]);
  return product;
}

GschedDim
gsched_dim_divide (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  Factors above = { 0 };
  Factors below = { 0 };
  Factors left = { 0 };

  b = as_multiple (algebra, b);
  if (b.atoms == NULL)
    return gsched_dim_affine (algebra, a, 1, 0, b.addend);

  /* What the two have in common cancels. */
  a = as_multiple (algebra, a);
  if (a.atoms != NULL && b.factor > 0)
    {
      add_factors (&above, a);
      add_factors (&below, b);
      for (guint i = 0; i < below.count; i++)
        if (!remove_factor (&above, below.nodes[i]))
          left.nodes[left.count++] = below.nodes[i];
      if (left.count == 0)
        return gsched_dim_affine (algebra, join_factors (algebra, &above), a.factor, 0, b.factor);
    }
  return gsched_dim_join (algebra, GSCHED_DIM_QUOTIENT, (GschedDim[]){ a, b }, 2);
}

GschedDim
gsched_dim_modulo (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  return gsched_dim_subtract (algebra, a, gsched_dim_multiply (algebra, gsched_dim_divide (algebra, a, b), b));
}

GschedDim
gsched_dim_scale (GschedAlgebra *algebra, GschedDim a, float scale)
{
  double whole = scale;
  gint64 divisor = 1;

  if (!(scale > 0x1p-30F && scale < 0x1p30F))
    return gsched_algebra_fail (algebra, "is scaled by a number that is not between 2⁻³⁰ and 2³⁰");
  if (a.atoms == NULL)
    return gsched_dim ((gint64) MIN (floorf ((float) a.addend * scale), 0x1p62F));

  /* A scale such as 0.7 lies a little below what it stands for, and the product is then rounded. */
  if (whole * 256 != floor (whole * 256))
    {
      whole = nextafterf (scale, INFINITY);
      gsched_algebra_guess (algebra);
    }
  while (whole != floor (whole))
    {
      whole *= 2;
      divisor *= 2;
    }
  return gsched_dim_affine (algebra, a, (gint64) whole, 0, divisor);
}
