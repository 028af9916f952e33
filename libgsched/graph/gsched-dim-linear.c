/* Adds lengths up so that like terms cancel: n / 2 + (m − n / 2) is m.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-dim-private.h"

static gint64
multiply (GschedLinear *linear, gint64 a, gint64 b)
{
  gint64 product;

  /* The lowest number is left out, so that all others can be negated. */
  if (!__builtin_mul_overflow (a, b, &product) && product != G_MININT64)
    return product;
  linear->has_overflowed = TRUE;
  return 1;
}

static gint64
add (GschedLinear *linear, gint64 a, gint64 b)
{
  gint64 sum;

  if (!__builtin_add_overflow (a, b, &sum) && sum != G_MININT64)
    return sum;
  linear->has_overflowed = TRUE;
  return 1;
}

static void
add_term (GschedLinear *linear, const GschedDimNode *node, gint64 factor)
{
  guint i = 0;

  while (i < linear->n_terms && linear->terms[i].atoms != node->text)
    i++;
  if (i == GSCHED_DIM_MAX_OPERANDS)
    {
      linear->is_full = TRUE;
      return;
    }

  if (i == linear->n_terms)
    linear->terms[linear->n_terms++] = gsched_dim_from_node (node, 0);
  linear->terms[i].factor = add (linear, linear->terms[i].factor, factor);
  if (linear->terms[i].factor == 0)
    linear->terms[i] = linear->terms[--linear->n_terms];
}

/* A rounded quotient is a term of its own. It gets a positive factor and an addend below its divisor, so that n / 2,
 * (n + 2) / 2 and (1 − n) / 2 are all multiples of one term. */
static void
add_rounded (GschedAlgebra *algebra, GschedLinear *linear, GschedDim dim, gint64 scale)
{
  gint64 whole;
  GschedDim group;

  if (dim.factor < 0)
    {
      /* ⌊x / d⌋ = −⌊(d − 1 − x) / d⌋ */
      dim.factor = multiply (linear, dim.factor, -1);
      dim.addend = add (linear, dim.divisor - 1, multiply (linear, dim.addend, -1));
      scale = multiply (linear, scale, -1);
    }
  whole = gsched_divide_down (dim.addend, dim.divisor);
  dim.addend = add (linear, dim.addend, -multiply (linear, whole, dim.divisor));
  linear->addend = add (linear, linear->addend, multiply (linear, whole, scale));

  group = gsched_dim_join (algebra, GSCHED_DIM_GROUP, &dim, 1);
  if (group.atoms != NULL)
    add_term (linear, gsched_dim_get_node (group), scale);
}

void
gsched_linear_add (GschedAlgebra *algebra, GschedLinear *linear, GschedDim dim, gint64 scale)
{
  const GschedDimNode *node = gsched_dim_get_node (dim);

  if (dim.divisor != 1)
    {
      add_rounded (algebra, linear, dim, scale);
      return;
    }

  linear->addend = add (linear, linear->addend, multiply (linear, dim.addend, scale));
  if (node == NULL)
    return;

  scale = multiply (linear, dim.factor, scale);
  if (node->kind != GSCHED_DIM_SUM && node->kind != GSCHED_DIM_GROUP)
    {
      add_term (linear, node, scale);
      return;
    }
  for (guint i = 0; i < node->n_operands; i++)
    gsched_linear_add (algebra, linear, node->operands[i], scale);
}

GschedDim
gsched_linear_to_dim (GschedAlgebra *algebra, GschedLinear *linear)
{
  gint64 common = 0;
  GschedDim sum;

  gsched_assert (!linear->is_full);

  if (linear->has_overflowed)
    return gsched_algebra_fail (algebra, "overflows");
  if (linear->n_terms == 0)
    return gsched_dim (linear->addend);
  if (linear->n_terms == 1)
    return gsched_dim_affine (algebra, linear->terms[0], 1, linear->addend, 1);

  qsort (linear->terms, linear->n_terms, sizeof (GschedDim), gsched_dim_compare_atoms);
  for (guint i = 0; i < linear->n_terms; i++)
    common = (gint64) gsched_find_common_divisor (common, linear->terms[i].factor);
  gsched_assert (common > 0);
  if (linear->terms[0].factor < 0)
    common = -common;
  for (guint i = 0; i < linear->n_terms; i++)
    linear->terms[i].factor /= common;

  sum = gsched_dim_join (algebra, GSCHED_DIM_SUM, linear->terms, linear->n_terms);
  return gsched_dim_affine (algebra, sum, common, linear->addend, 1);
}
