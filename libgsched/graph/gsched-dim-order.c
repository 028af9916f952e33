/* Proves that one length is at most another, and uses that to keep minima and maxima short.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-dim-private.h"

#include <math.h>

/* A proof may take this many nodes apart, which bounds its time. */
#define PROOF_BUDGET 48
/* Of one min or max. They are compared pairwise. */
#define MAX_CANDIDATES 8
/* Distributing a min over a max takes time as the product of their sizes. */
#define MAX_DISTRIBUTED_TEXT 160
/* Broadcasting is exact up to this length of text, which could double with each layer of a network. */
#define MAX_BROADCAST_TEXT 512

void
gsched_algebra_assume_length (GschedAlgebra *algebra, GschedDim length)
{
  GschedDimNode *node = gsched_dim_get_node (length);
  double lowest;

  if (node == NULL || length.factor < 0 || length.addend >= 0 || length.addend < -G_MAXINT32)
    return;

  lowest = (double) -gsched_divide_down (length.addend, length.factor);
  if (node->generation != algebra->generation || lowest > node->assumed_lowest)
    node->assumed_lowest = lowest;
  node->generation = algebra->generation;
}

void
gsched_algebra_drop_assumptions (GschedAlgebra *algebra)
{
  algebra->generation++;
  g_hash_table_remove_all (algebra->parsed);
}

typedef struct
{
  GschedAlgebra *algebra;
  guint budget;
} Proof;

static gboolean prove_not_negative (Proof *proof, const GschedLinear *linear);

static double
find_lowest (const GschedAlgebra *algebra, const GschedLinear *linear)
{
  double lowest = gsched_dim_find_range (gsched_dim (linear->addend)).lowest;

  for (guint i = 0; i < linear->n_terms; i++)
    {
      GschedDim term = linear->terms[i];
      const GschedDimNode *node = gsched_dim_get_node (term);
      double bound = gsched_dim_find_range (term).lowest;

      if (node->generation == algebra->generation && term.factor > 0)
        bound = fmax (bound, fmin (node->assumed_lowest * (double) term.factor, GSCHED_DIM_MAX_BOUND));
      lowest += bound;
    }
  return lowest;
}

/* The term to take apart next, or -1. One that has another inside it has the longer text. */
static int
find_outermost (const GschedLinear *linear)
{
  gsize longest = 0;
  int found = -1;

  for (guint i = 0; i < linear->n_terms; i++)
    {
      GschedDimKind kind = gsched_dim_get_node (linear->terms[i])->kind;
      gsize length = strlen (linear->terms[i].atoms);

      if ((kind == GSCHED_DIM_GROUP || kind == GSCHED_DIM_MIN || kind == GSCHED_DIM_MAX) && length > longest)
        {
          longest = length;
          found = (int) i;
        }
    }
  return found;
}

/* rest + k × ⌊x / d⌋ is whole, so it is enough that it is above -1. And x − (d − 1) ≤ d × ⌊x / d⌋ ≤ x. */
static gboolean
prove_with_rounded (Proof *proof, const GschedLinear *rest, GschedDim term)
{
  GschedDim x = gsched_dim_get_node (term)->operands[0];
  gint64 divisor = x.divisor;
  GschedLinear scaled = { .addend = divisor - 1 };

  x.divisor = 1;
  gsched_linear_add (proof->algebra, &scaled, x, term.factor);
  if (term.factor > 0)
    gsched_linear_add (proof->algebra, &scaled, gsched_dim (1 - divisor), term.factor);
  gsched_linear_add (proof->algebra, &scaled, gsched_dim (rest->addend), divisor);
  for (guint i = 0; i < rest->n_terms; i++)
    gsched_linear_add (proof->algebra, &scaled, rest->terms[i], divisor);
  return prove_not_negative (proof, &scaled);
}

static gboolean
prove_with_choice (Proof *proof, const GschedLinear *rest, GschedDim term)
{
  const GschedDimNode *node = gsched_dim_get_node (term);
  gboolean is_one_enough = (node->kind == GSCHED_DIM_MAX) == (term.factor > 0);

  /* A number comes last, and is the quickest to try. */
  for (guint i = node->n_operands; i-- > 0;)
    {
      GschedLinear chosen = *rest;

      gsched_linear_add (proof->algebra, &chosen, node->operands[i], term.factor);
      if (prove_not_negative (proof, &chosen) == is_one_enough)
        return is_one_enough;
    }
  return !is_one_enough;
}

static gboolean
prove_not_negative (Proof *proof, const GschedLinear *linear)
{
  int outermost = find_outermost (linear);
  GschedLinear rest;

  if (linear->has_overflowed || linear->is_full)
    return FALSE;
  if (find_lowest (proof->algebra, linear) >= 0)
    return TRUE;
  if (outermost < 0 || proof->budget == 0)
    return FALSE;

  proof->budget--;
  rest = *linear;
  rest.terms[outermost] = rest.terms[--rest.n_terms];
  if (gsched_dim_is_kind (linear->terms[outermost], GSCHED_DIM_GROUP))
    return prove_with_rounded (proof, &rest, linear->terms[outermost]);
  return prove_with_choice (proof, &rest, linear->terms[outermost]);
}

static gboolean
prove_at_most (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  const char *earlier_fault = g_steal_pointer (&algebra->fault);
  Proof proof = { .algebra = algebra, .budget = PROOF_BUDGET };
  GschedLinear difference = { 0 };
  gboolean is_proven;

  gsched_linear_add (algebra, &difference, b, 1);
  gsched_linear_add (algebra, &difference, a, -1);
  is_proven = prove_not_negative (&proof, &difference);
  if (algebra->fault != NULL)
    is_proven = FALSE;
  algebra->fault = earlier_fault;
  return is_proven;
}

gboolean
gsched_dim_is_at_most (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  if (a.atoms == b.atoms && a.factor == b.factor && a.divisor == b.divisor && (a.addend <= b.addend || a.divisor == 1))
    return a.addend <= b.addend;
  return prove_at_most (algebra, a, b);
}

gboolean
gsched_dim_is_length (GschedDim a)
{
  return gsched_dim_find_range (a).lowest >= 0;
}

/* The operands of a min or a max, of which none evidently beats another. */
typedef struct
{
  GschedAlgebra *algebra;
  GschedDimKind kind;
  guint count;
  GschedDim dims[GSCHED_DIM_MAX_OPERANDS];
} Candidates;

static gboolean
beats (const Candidates *self, GschedDim a, GschedDim b)
{
  if (self->kind == GSCHED_DIM_MIN)
    return gsched_dim_is_at_most (self->algebra, a, b);
  return gsched_dim_is_at_most (self->algebra, b, a);
}

static void
add_candidate (Candidates *self, GschedDim dim)
{
  guint n_kept = 0;

  for (guint i = 0; i < self->count; i++)
    if (beats (self, self->dims[i], dim))
      return;
  for (guint i = 0; i < self->count; i++)
    if (!beats (self, dim, self->dims[i]))
      self->dims[n_kept++] = self->dims[i];
  self->dims[n_kept] = dim;
  self->count = n_kept + 1;
}

/* A negative factor makes a max of a min. */
static gboolean
is_choice (GschedDim dim, GschedDimKind kind)
{
  if (!gsched_dim_is_kind (dim, GSCHED_DIM_MIN) && !gsched_dim_is_kind (dim, GSCHED_DIM_MAX))
    return FALSE;
  return gsched_dim_is_kind (dim, kind) == (dim.factor > 0);
}

/* What such a length is if that operand is chosen. */
static GschedDim
get_choice (GschedAlgebra *algebra, GschedDim dim, guint operand)
{
  return gsched_dim_affine (algebra, gsched_dim_get_node (dim)->operands[operand], dim.factor, dim.addend, dim.divisor);
}

/* max (max (a, b) − 1, c) has the candidates a − 1, b − 1 and c. */
static void
add_candidates (Candidates *self, GschedDim dim)
{
  const GschedDimNode *node = gsched_dim_get_node (dim);

  if (!is_choice (dim, self->kind) || self->count + node->n_operands > MAX_CANDIDATES)
    {
      add_candidate (self, dim);
      return;
    }
  for (guint i = 0; i < node->n_operands; i++)
    add_candidate (self, get_choice (self->algebra, dim, i));
}

static GschedDim
choose (GschedAlgebra *algebra, GschedDimKind kind, GschedDim a, GschedDim b)
{
  Candidates candidates;

  candidates.algebra = algebra;
  candidates.kind = kind;
  candidates.count = 0;
  if (beats (&candidates, a, b))
    return a;
  if (beats (&candidates, b, a))
    return b;

  add_candidates (&candidates, a);
  add_candidates (&candidates, b);
  if (candidates.count == 1)
    return candidates.dims[0];
  qsort (candidates.dims, candidates.count, sizeof (GschedDim), gsched_dim_compare_atoms);
  return gsched_dim_join (algebra, kind, candidates.dims, candidates.count);
}

/* min (max (x, y), b) is max (min (x, b), min (y, b)). With every max outside, clamps of clamps do not nest. */
static GschedDim
distribute (GschedAlgebra *algebra, GschedDim maximum, GschedDim b)
{
  GschedDim result = gsched_dim_minimum (algebra, get_choice (algebra, maximum, 0), b);

  for (guint i = 1; i < gsched_dim_get_node (maximum)->n_operands; i++)
    result = gsched_dim_maximum (algebra, result, gsched_dim_minimum (algebra, get_choice (algebra, maximum, i), b));
  return result;
}

static gsize
measure_text (GschedDim dim)
{
  return dim.atoms != NULL ? strlen (dim.atoms) : 0;
}

GschedDim
gsched_dim_minimum (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  gboolean is_short = measure_text (a) + measure_text (b) <= MAX_DISTRIBUTED_TEXT;

  if (is_short && is_choice (a, GSCHED_DIM_MAX))
    return distribute (algebra, a, b);
  if (is_short && is_choice (b, GSCHED_DIM_MAX))
    return distribute (algebra, b, a);
  return choose (algebra, GSCHED_DIM_MIN, a, b);
}

GschedDim
gsched_dim_maximum (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  return choose (algebra, GSCHED_DIM_MAX, a, b);
}

GschedDim
gsched_dim_broadcast (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  if (gsched_dim_is (a, 1) || (b.atoms == NULL && !gsched_dim_is (b, 1)))
    return b;
  if (a.atoms == NULL || b.atoms == NULL || gsched_dims_equal (a, b))
    return a;

  /* One that cannot be 1 decides. */
  if (gsched_dim_is_at_most (algebra, gsched_dim (2), a))
    return a;
  if (gsched_dim_is_at_most (algebra, gsched_dim (2), b))
    return b;
  if (measure_text (a) + measure_text (b) <= MAX_BROADCAST_TEXT)
    return gsched_dim_maximum (algebra, a, b);

  gsched_algebra_guess (algebra);
  return measure_text (a) <= measure_text (b) ? a : b;
}
