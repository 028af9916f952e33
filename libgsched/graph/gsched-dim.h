/* Arithmetic on lengths that may depend on named dimensions.
 *
 * A length is ⌊(factor × product of atoms + addend) / divisor⌋. Convolutions, poolings and reshapes keep that
 * form, so its text stays short through a deep network. What leaves the form becomes an atom: a sum of unlike terms, a
 * minimum or a maximum. Those simplify too, as far as it is evident from names being whole numbers that are not
 * negative.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-value.h"

/* Without atoms it is the number @addend. */
typedef struct
{
  const char *atoms; /* their text, which the algebra has only once */
  gint64 factor;
  gint64 addend;
  gint64 divisor;
} GschedDim;

/* Owns the atoms, and remembers the lengths that it has written as text. */
typedef struct _GschedAlgebra GschedAlgebra;

GschedAlgebra *gsched_algebra_new (void);
void gsched_algebra_free (GschedAlgebra *algebra);
/* Borrows a graph's parameters. They may be negative or fractions, so an expression that has one is a single atom. */
void gsched_algebra_set_params (GschedAlgebra *algebra, const GschedNamedValues *params);

/* A copy that lasts as long as the algebra. */
const char *gsched_algebra_keep (GschedAlgebra *algebra, const char *text);
/* Notes that a length with names is only the likely one. Compiling checks it. */
void gsched_algebra_guess (GschedAlgebra *algebra);
gboolean gsched_algebra_has_guessed (const GschedAlgebra *algebra);
/* Notes that a tensor has this length, so that it is not negative: from n − 2 follows that n is at least 2. */
void gsched_algebra_assume_length (GschedAlgebra *algebra, GschedDim length);
/* For when tensors have been taken away. */
void gsched_algebra_drop_assumptions (GschedAlgebra *algebra);
/* Fails if a result has overflowed, or was divided by 0, since the last call. Such a result is 1. */
gboolean gsched_algebra_check (GschedAlgebra *algebra, GError **error);

static inline GschedDim
gsched_dim (gint64 number)
{
  return (GschedDim){ .addend = number, .divisor = 1 };
}

static inline gboolean
gsched_dim_is (GschedDim dim, gint64 number)
{
  return dim.atoms == NULL && dim.addend == number;
}

static inline gboolean
gsched_dims_equal (GschedDim a, GschedDim b)
{
  return a.atoms == b.atoms && a.factor == b.factor && a.addend == b.addend && a.divisor == b.divisor;
}

/* Whether they differ whatever the names stand for. */
static inline gboolean
gsched_dims_differ (GschedDim a, GschedDim b)
{
  return a.atoms == NULL && b.atoms == NULL && a.addend != b.addend;
}

/* A term that is a number must be whole. */
GschedDim gsched_dim_from_term (GschedAlgebra *algebra, const GschedTerm *term);
/* Returns FALSE unless the expression, whose syntax is right, is arithmetic on whole numbers. */
gboolean gsched_dim_parse (GschedAlgebra *algebra, const char *expression, GschedDim *dim);
void gsched_dim_append_to (GschedAlgebra *algebra, GschedDim dim, GschedValue *value);

GschedDim gsched_dim_add (GschedAlgebra *algebra, GschedDim a, GschedDim b);
GschedDim gsched_dim_subtract (GschedAlgebra *algebra, GschedDim a, GschedDim b);
GschedDim gsched_dim_multiply (GschedAlgebra *algebra, GschedDim a, GschedDim b);
/* Whether it is evidently not negative. */
gboolean gsched_dim_is_length (GschedDim a);
/* Whether that is evident. It looks further than gsched_dim_is_length(). */
gboolean gsched_dim_is_at_most (GschedAlgebra *algebra, GschedDim a, GschedDim b);
/* These two round down. */
GschedDim gsched_dim_divide (GschedAlgebra *algebra, GschedDim a, GschedDim b);
GschedDim gsched_dim_modulo (GschedAlgebra *algebra, GschedDim a, GschedDim b);
GschedDim gsched_dim_minimum (GschedAlgebra *algebra, GschedDim a, GschedDim b);
GschedDim gsched_dim_maximum (GschedAlgebra *algebra, GschedDim a, GschedDim b);
/* The length that two broadcast to. Where both have names, compiling checks the choice. */
GschedDim gsched_dim_broadcast (GschedAlgebra *algebra, GschedDim a, GschedDim b);
/* ⌊(a × factor + addend) / divisor⌋ */
GschedDim gsched_dim_affine (GschedAlgebra *algebra, GschedDim a, gint64 factor, gint64 addend, gint64 divisor);

static inline GschedDim
gsched_dim_negate (GschedAlgebra *algebra, GschedDim a)
{
  return gsched_dim_affine (algebra, a, -1, 0, 1);
}

/* ⌊a × scale⌋ in single precision, as ONNX Runtime has it. */
GschedDim gsched_dim_scale (GschedAlgebra *algebra, GschedDim a, float scale);
GschedDim gsched_dims_multiply (GschedAlgebra *algebra, const GschedDim *dims, guint count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedAlgebra, gsched_algebra_free)
