/* Keeps lengths in their normal form, and writes them as expressions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-dim.h"

#include <math.h>

/* Sums of unlike lengths can double an expression at each step. */
#define MAX_TEXT_LENGTH 4096

struct _GschedAlgebra
{
  GStringChunk *atoms;
  GHashTable *written; /* text → GschedDim */
  const char *fault;
  gboolean has_guessed;
};

GschedAlgebra *
gsched_algebra_new (void)
{
  GschedAlgebra algebra = { g_string_chunk_new (256), g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free) };

  return g_memdup2 (&algebra, sizeof algebra);
}

void
gsched_algebra_free (GschedAlgebra *algebra)
{
  g_string_chunk_free (algebra->atoms);
  g_hash_table_unref (algebra->written);
  g_free (algebra);
}

const char *
gsched_algebra_keep (GschedAlgebra *algebra, const char *text)
{
  return g_string_chunk_insert_const (algebra->atoms, text);
}

void
gsched_algebra_guess (GschedAlgebra *algebra)
{
  algebra->has_guessed = TRUE;
}

gboolean
gsched_algebra_has_guessed (const GschedAlgebra *algebra)
{
  return algebra->has_guessed;
}

gboolean
gsched_algebra_check (GschedAlgebra *algebra, GError **error)
{
  const char *fault = g_steal_pointer (&algebra->fault);

  return fault == NULL || gsched_fail (error, INVALID, "A length %s", fault);
}

static GschedDim
fail (GschedAlgebra *algebra, const char *fault)
{
  algebra->fault = fault;
  return gsched_dim (1);
}

static gint64
floor_divide (gint64 a, gint64 b)
{
  return a / b - (a % b < 0);
}

static gint64
common_divisor (guint64 a, guint64 b)
{
  return b == 0 ? (gint64) a : common_divisor (b, a % b);
}

static GschedDim
normalise (GschedDim dim)
{
  gint64 common = common_divisor (dim.factor < 0 ? -(guint64) dim.factor : (guint64) dim.factor, dim.divisor);

  if (dim.atoms == NULL || dim.factor == 0)
    return gsched_dim (floor_divide (dim.addend, dim.divisor));
  return (GschedDim){ dim.atoms, dim.factor / common, floor_divide (dim.addend, common), dim.divisor / common };
}

static char *
to_text (GschedDim dim)
{
  GString *text = g_string_new (dim.atoms);

  g_string_replace (text, "\n", " * ", 0);
  if (dim.atoms == NULL)
    g_string_printf (text, "%" G_GINT64_FORMAT, dim.addend);
  if (dim.atoms != NULL && dim.factor != 1)
    g_string_append_printf (text, " * %" G_GINT64_FORMAT, dim.factor);
  if (dim.atoms != NULL && dim.addend != 0)
    g_string_append_printf (text, " %c %" G_GUINT64_FORMAT, dim.addend < 0 ? '-' : '+',
                            dim.addend < 0 ? -(guint64) dim.addend : (guint64) dim.addend);
  if (dim.divisor != 1 && dim.addend != 0)
    g_string_append_c (g_string_prepend_c (text, '('), ')');
  if (dim.divisor != 1)
    g_string_append_printf (text, " / %" G_GINT64_FORMAT, dim.divisor);
  return g_string_free (text, FALSE);
}

static GschedDim
from_atoms (GschedAlgebra *algebra, const char *atoms, gint64 factor)
{
  if (strlen (atoms) > MAX_TEXT_LENGTH)
    return fail (algebra, "depends on the named dimensions in too involved a way");
  return atoms[0] != '\0' ? (GschedDim){ gsched_algebra_keep (algebra, atoms), factor, 0, 1 } : gsched_dim (factor);
}

static GschedDim
enclose (GschedAlgebra *algebra, const char *text)
{
  g_autofree char *atom = gsched_expression_is_name (text) ? g_strdup (text) : g_strconcat ("(", text, ")", NULL);

  return from_atoms (algebra, g_strdelimit (atom, "\n", ' '), 1);
}

/* @before, the two with @between them, and a closing parenthesis, as one atom. */
static GschedDim
join (GschedAlgebra *algebra, const char *before, GschedDim a, const char *between, GschedDim b)
{
  g_autofree char *first = to_text (a), *second = to_text (b),
                  *atom = g_strconcat (before, first, between, second, ")", NULL);

  return from_atoms (algebra, atom, 1);
}

/* The same length with no addend and no divisor. */
static GschedDim
as_product (GschedAlgebra *algebra, GschedDim dim)
{
  g_autofree char *text = dim.addend != 0 || dim.divisor != 1 ? to_text (dim) : NULL;

  return text != NULL ? enclose (algebra, text) : dim;
}

GschedDim
gsched_dim_from_term (GschedAlgebra *algebra, const GschedTerm *term)
{
  const GschedDim *written = term->expression != NULL ? g_hash_table_lookup (algebra->written, term->expression) : NULL;
  gint64 number;

  if (term->expression != NULL)
    return written != NULL ? *written : enclose (algebra, term->expression);
  if (!gsched_number_store (term->number, gsched_dtype_find (GSCHED_NUMBER_SIGNED, 64), &number, NULL))
    return fail (algebra, "or an index is not a whole number");
  return gsched_dim (number);
}

void
gsched_dim_append_to (GschedAlgebra *algebra, GschedDim dim, GschedValue *value)
{
  char *text = dim.atoms != NULL ? to_text (dim) : NULL;

  if (text != NULL)
    g_hash_table_insert (algebra->written, g_strdup (text), g_memdup2 (&dim, sizeof dim));
  gsched_vector_push (value, (GschedTerm){ text, gsched_number_from_int (text == NULL ? dim.addend : 0) });
}

GschedDim
gsched_dim_affine (GschedAlgebra *algebra, GschedDim a, gint64 factor, gint64 addend, gint64 divisor)
{
  if (divisor <= 0)
    return fail (algebra, "is divided by a number that is not positive");
  if (factor != 1 && a.divisor != 1)
    a = as_product (algebra, a);
  if (__builtin_mul_overflow (a.factor, factor, &a.factor) || __builtin_mul_overflow (a.addend, factor, &a.addend) ||
      __builtin_mul_overflow (addend, a.divisor, &addend) || __builtin_add_overflow (a.addend, addend, &a.addend) ||
      __builtin_mul_overflow (a.divisor, divisor, &a.divisor))
    return fail (algebra, "overflows");
  return normalise (a);
}

GschedDim
gsched_dim_add (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  if (a.atoms == NULL || b.atoms == NULL)
    return gsched_dim_affine (algebra, a.atoms == NULL ? b : a, 1, a.atoms == NULL ? a.addend : b.addend, 1);
  if (gsched_dims_equal (a, b))
    return gsched_dim_affine (algebra, a, 2, 0, 1);
  if (a.atoms != b.atoms || a.divisor != 1 || b.divisor != 1)
    return join (algebra, "(", a, " + ", b);
  return __builtin_add_overflow (a.factor, b.factor, &a.factor) ? fail (algebra, "overflows")
                                                                : gsched_dim_affine (algebra, a, 1, b.addend, 1);
}

GschedDim
gsched_dim_subtract (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  return gsched_dims_equal (a, b) ? gsched_dim (0)
                                  : gsched_dim_add (algebra, a, gsched_dim_affine (algebra, b, -1, 0, 1));
}

static int
compare_atoms (const void *a, const void *b)
{
  return strcmp (*(char *const *) a, *(char *const *) b);
}

GschedDim
gsched_dim_multiply (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  g_autofree char *both = NULL, *sorted = NULL;
  g_auto (GStrv) atoms = NULL;

  if (a.atoms != NULL && b.atoms != NULL)
    {
      a = as_product (algebra, a);
      b = as_product (algebra, b);
    }
  if (a.atoms == NULL || b.atoms == NULL)
    return gsched_dim_affine (algebra, a.atoms == NULL ? b : a, a.atoms == NULL ? a.addend : b.addend, 0, 1);
  both = g_strjoin ("\n", a.atoms, b.atoms, NULL);
  atoms = g_strsplit (both, "\n", -1);
  qsort (atoms, g_strv_length (atoms), sizeof *atoms, compare_atoms);
  sorted = g_strjoinv ("\n", atoms);
  return gsched_dim_affine (algebra, from_atoms (algebra, sorted, a.factor), b.factor, 0, 1);
}

/* The atoms of @a without those of @b, or NULL if it lacks one. */
static char *
cancel_atoms (const char *a, const char *b)
{
  g_auto (GStrv) ours = g_strsplit (a, "\n", -1), theirs = g_strsplit (b, "\n", -1);
  g_autoptr (GString) left = g_string_new (NULL);
  char **next = theirs;

  for (char **atom = ours; *atom != NULL; atom++)
    if (g_strcmp0 (*atom, *next) == 0)
      next++;
    else
      g_string_append_printf (left, "%s%s", left->len > 0 ? "\n" : "", *atom);
  return *next == NULL ? g_strdup (left->str) : NULL;
}

GschedDim
gsched_dim_divide (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  g_autofree char *left = NULL;

  if (b.atoms == NULL)
    return gsched_dim_affine (algebra, a, 1, 0, b.addend);
  a = a.atoms != NULL ? as_product (algebra, a) : a;
  b = as_product (algebra, b);
  left = a.atoms != NULL && b.atoms != NULL && b.factor > 0 ? cancel_atoms (a.atoms, b.atoms) : NULL;
  if (left != NULL)
    return gsched_dim_affine (algebra, from_atoms (algebra, left, a.factor), 1, 0, b.factor);
  left = to_text (b);
  return join (algebra, "(", a, " / ", enclose (algebra, left));
}

static GschedDim
choose (GschedAlgebra *algebra, GschedDim a, GschedDim b, gboolean wants_lower)
{
  if (a.atoms == b.atoms && a.factor == b.factor && a.divisor == b.divisor)
    return (a.addend < b.addend) == wants_lower ? a : b;
  return join (algebra, wants_lower ? "min(" : "max(", a, ", ", b);
}

GschedDim
gsched_dim_minimum (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  return choose (algebra, a, b, TRUE);
}

gboolean
gsched_dim_is_length (GschedDim a)
{
  return a.addend >= 0 && (a.atoms == NULL || (a.factor > 0 && strchr (a.atoms, '-') == NULL));
}

GschedDim
gsched_dim_maximum (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  return gsched_dim_is_length (a) && gsched_dim_is (b, 0) ? a : choose (algebra, a, b, FALSE);
}

GschedDim
gsched_dim_scale (GschedAlgebra *algebra, GschedDim a, float scale)
{
  double whole = scale;
  gint64 divisor = 1;

  if (!(scale > 0x1p-30F && scale < 0x1p30F))
    return fail (algebra, "is scaled by a number that is not between 2⁻³⁰ and 2³⁰");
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

GschedDim
gsched_dims_multiply (GschedAlgebra *algebra, const GschedDim *dims, guint count)
{
  GschedDim product = gsched_dim (1);

  for (guint i = 0; i < count; i++)
    product = gsched_dim_multiply (algebra, product, dims[i]);
  return product;
}

GschedDim
gsched_dim_broadcast (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  if (gsched_dim_is (a, 1) || (b.atoms == NULL && !gsched_dim_is (b, 1)))
    return b;
  if (a.atoms == NULL || b.atoms == NULL)
    return a;

  /* Either of two bare names may turn out to be 1. */
  if (a.atoms != b.atoms && gsched_expression_is_name (a.atoms) && gsched_expression_is_name (b.atoms))
    return gsched_dim_maximum (algebra, a, b);
  if (!gsched_dims_equal (a, b))
    gsched_algebra_guess (algebra);
  return strlen (a.atoms) <= strlen (b.atoms) ? a : b;
}
