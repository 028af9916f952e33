/* What the atoms of a GschedDim are made of. Only the files gsched-dim*.c include this.
 *
 * The algebra has one node for each text, so nodes are compared by address. GschedDim.atoms points at the text of one.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-dim.h"

typedef enum
{
  GSCHED_DIM_OPAQUE,   /* a name, or an expression with fractions in it */
  GSCHED_DIM_GROUP,    /* one operand with an addend or a divisor, in parentheses */
  GSCHED_DIM_PRODUCT,  /* of other nodes. These and the terms of a sum are sorted by their texts */
  GSCHED_DIM_SUM,      /* of multiples of other nodes, with no common factor and a positive first one */
  GSCHED_DIM_QUOTIENT, /* by a length with names, rounded down */
  GSCHED_DIM_MIN,
  GSCHED_DIM_MAX,
} GschedDimKind;

/* Bounds, which may be infinite. */
typedef struct
{
  double lowest;
  double highest;
} GschedDimRange;

/* Arithmetic on a larger bound could round, so such a bound is given up. */
#define GSCHED_DIM_MAX_BOUND 0x1p40

#define GSCHED_DIM_MAX_OPERANDS 16

typedef struct
{
  GschedDimKind kind;
  guint n_operands;
  GschedDim *operands;
  GschedDimRange range;

  /* A closer bound from gsched_algebra_assume_length(), which holds while this is the algebra's generation. */
  double assumed_lowest;
  guint64 generation;

  char text[];
} GschedDimNode;

struct _GschedAlgebra
{
  GStringChunk *texts;
  GHashTable *nodes;               /* text → GschedDimNode */
  GHashTable *parsed;              /* text → GschedDim */
  guint64 generation;              /* grows when assumptions are dropped */
  const GschedNamedValues *params; /* may be NULL */
  const char *fault;
  gboolean has_guessed;
};

/* Notes the fault, and gives 1. */
GschedDim gsched_algebra_fail (GschedAlgebra *algebra, const char *fault);

/* NULL for a number. */
static inline GschedDimNode *
gsched_dim_get_node (GschedDim dim)
{
  return dim.atoms != NULL ? (GschedDimNode *) (dim.atoms - offsetof (GschedDimNode, text)) : NULL;
}

static inline GschedDim
gsched_dim_from_node (const GschedDimNode *node, gint64 factor)
{
  return (GschedDim){ .atoms = node->text, .factor = factor, .addend = 0, .divisor = 1 };
}

static inline gboolean
gsched_dim_is_kind (GschedDim dim, GschedDimKind kind)
{
  return dim.atoms != NULL && gsched_dim_get_node (dim)->kind == kind;
}

/* These two simplify nothing, and fail if the text would be too long. */
GschedDim gsched_dim_join (GschedAlgebra *algebra, GschedDimKind kind, const GschedDim *operands, guint n_operands);
GschedDim gsched_dim_enclose (GschedAlgebra *algebra, const char *expression);

GschedDimRange gsched_dim_find_range (GschedDim dim);
/* For qsort(): by the texts of their atoms, with numbers last. */
int gsched_dim_compare_atoms (const void *a, const void *b);

/* gsched-dim-linear.c */

/* A sum of multiples of distinct nodes and a number, in which like terms cancel. */
typedef struct
{
  guint n_terms;
  GschedDim terms[GSCHED_DIM_MAX_OPERANDS]; /* with no addend and no divisor */
  gint64 addend;
  gboolean has_overflowed;
  gboolean is_full; /* a term was dropped */
} GschedLinear;

/* Adds @dim × @scale. */
void gsched_linear_add (GschedAlgebra *algebra, GschedLinear *linear, GschedDim dim, gint64 scale);
GschedDim gsched_linear_to_dim (GschedAlgebra *algebra, GschedLinear *linear);

static inline gint64
gsched_divide_down (gint64 a, gint64 positive)
{
  return a / positive - (a % positive < 0);
}

static inline guint64
gsched_find_common_divisor (gint64 a, gint64 b)
{
  guint64 x = a < 0 ? -(guint64) a : (guint64) a;
  guint64 y = b < 0 ? -(guint64) b : (guint64) b;

  while (y != 0)
    {
      guint64 rest = x % y;

      x = y;
      y = rest;
    }
  return x;
}
