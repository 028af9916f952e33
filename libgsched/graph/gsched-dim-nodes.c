/* Keeps an algebra's nodes, writes their texts, and bounds their values.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-dim-private.h"

#include <math.h>

/* What does not simplify can double an expression at each step. */
#define MAX_TEXT_LENGTH 4096
/* Of parentheses. An expression may have 64 levels, and a node's text goes into a few more. */
#define MAX_NESTING 60

GschedAlgebra *
gsched_algebra_new (void)
{
  GschedAlgebra *algebra = g_new0 (GschedAlgebra, 1);

  algebra->texts = g_string_chunk_new (256);
  algebra->nodes = g_hash_table_new (g_str_hash, g_str_equal);
  algebra->parsed = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  algebra->generation = 1;
  return algebra;
}

static void
free_node (gpointer text, gpointer data, gpointer unused)
{
  GschedDimNode *node = data;

  g_free (node->operands);
  g_free (node);
}

void
gsched_algebra_free (GschedAlgebra *algebra)
{
  g_string_chunk_free (algebra->texts);
  g_hash_table_foreach (algebra->nodes, free_node, NULL);
  g_hash_table_unref (algebra->nodes);
  g_hash_table_unref (algebra->parsed);
  g_free (algebra);
}

void
gsched_algebra_set_params (GschedAlgebra *algebra, const GschedNamedValues *params)
{
  algebra->params = params;
}

const char *
gsched_algebra_keep (GschedAlgebra *algebra, const char *text)
{
  return g_string_chunk_insert_const (algebra->texts, text);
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

GschedDim
gsched_algebra_fail (GschedAlgebra *algebra, const char *fault)
{
  algebra->fault = fault;
  return gsched_dim (1);
}

gboolean
gsched_algebra_check (GschedAlgebra *algebra, GError **error)
{
  const char *fault = g_steal_pointer (&algebra->fault);

  if (fault != NULL)
    return gsched_fail (error, INVALID, "A length %s", fault);
  return TRUE;
}

/* Texts */

static void
append_signed (GString *text, gint64 number)
{
  if (number < 0)
    g_string_append_printf (text, " - %" G_GUINT64_FORMAT, -(guint64) number);
  else
    g_string_append_printf (text, " + %" G_GINT64_FORMAT, number);
}

static void
append_dim (GString *text, GschedDim dim)
{
  gboolean has_parentheses = dim.divisor != 1 && dim.addend != 0;

  if (dim.atoms == NULL)
    {
      g_string_append_printf (text, "%" G_GINT64_FORMAT, dim.addend);
      return;
    }

  if (has_parentheses)
    g_string_append_c (text, '(');
  g_string_append (text, dim.atoms);
  if (dim.factor != 1)
    g_string_append_printf (text, " * %" G_GINT64_FORMAT, dim.factor);
  if (dim.addend != 0)
    append_signed (text, dim.addend);
  if (has_parentheses)
    g_string_append_c (text, ')');
  if (dim.divisor != 1)
    g_string_append_printf (text, " / %" G_GINT64_FORMAT, dim.divisor);
}

void
gsched_dim_append_to (GschedAlgebra *algebra, GschedDim dim, GschedValue *value)
{
  GString *text;

  if (dim.atoms == NULL)
    {
      gsched_value_add_number (value, gsched_number_from_int (dim.addend));
      return;
    }

  text = g_string_new (NULL);
  append_dim (text, dim);
  if (!g_hash_table_contains (algebra->parsed, text->str))
    g_hash_table_insert (algebra->parsed, g_strdup (text->str), g_memdup2 (&dim, sizeof dim));
  gsched_vector_push (value,
                      (GschedTerm){ .expression = g_string_free (text, FALSE), .number = gsched_number_from_int (0) });
}

static void
append_sum (GString *text, const GschedDim *terms, guint n_terms)
{
  g_string_append_c (text, '(');
  for (guint i = 0; i < n_terms; i++)
    {
      GschedDim term = terms[i];
      gboolean is_subtracted =
          i > 0 && term.atoms != NULL && term.factor == -1 && term.addend == 0 && term.divisor == 1;

      if (i > 0)
        g_string_append (text, is_subtracted ? " - " : " + ");
      if (is_subtracted)
        term.factor = 1;
      append_dim (text, term);
    }
  g_string_append_c (text, ')');
}

static void
append_choice (GString *text, const char *function, const GschedDim *operands, guint n_operands)
{
  for (guint i = 1; i < n_operands; i++)
    g_string_append_printf (text, "%s(", function);
  append_dim (text, operands[0]);
  for (guint i = 1; i < n_operands; i++)
    {
      g_string_append (text, ", ");
      append_dim (text, operands[i]);
      g_string_append_c (text, ')');
    }
}

static void
append_quotient (GString *text, GschedDim dividend, GschedDim divisor)
{
  gboolean is_plain = divisor.factor == 1 && !gsched_dim_is_kind (divisor, GSCHED_DIM_PRODUCT);

  g_string_append_c (text, '(');
  append_dim (text, dividend);
  g_string_append (text, " / ");
  if (is_plain)
    append_dim (text, divisor);
  else
    append_sum (text, &divisor, 1);
  g_string_append_c (text, ')');
}

static void
append_node (GString *text, GschedDimKind kind, const GschedDim *operands, guint n_operands)
{
  if (kind == GSCHED_DIM_MIN || kind == GSCHED_DIM_MAX)
    {
      append_choice (text, kind == GSCHED_DIM_MIN ? "min" : "max", operands, n_operands);
    }
  else if (kind == GSCHED_DIM_QUOTIENT)
    {
      append_quotient (text, operands[0], operands[1]);
    }
  else if (kind == GSCHED_DIM_PRODUCT)
    {
      for (guint i = 0; i < n_operands; i++)
        g_string_append_printf (text, "%s%s", i > 0 ? " * " : "", operands[i].atoms);
    }
  else
    {
      append_sum (text, operands, n_operands);
    }
}

int
gsched_dim_compare_atoms (const void *a, const void *b)
{
  const char *first = ((const GschedDim *) a)->atoms;
  const char *second = ((const GschedDim *) b)->atoms;

  if (first == NULL || second == NULL)
    return (first == NULL) - (second == NULL);
  return strcmp (first, second);
}

/* Ranges */

static GschedDimRange
loosen (double lowest, double highest)
{
  const double limit = GSCHED_DIM_MAX_BOUND;
  GschedDimRange range = { .lowest = -INFINITY, .highest = INFINITY };

  if (lowest >= -limit)
    range.lowest = MIN (lowest, limit);
  if (highest <= limit)
    range.highest = MAX (highest, -limit);
  return range;
}

/* An infinite bound stands for finite numbers, whose product with 0 is 0. */
static double
multiply_bounds (double a, double b)
{
  return a == 0 || b == 0 ? 0 : a * b;
}

static GschedDimRange
multiply_ranges (GschedDimRange a, GschedDimRange b)
{
  double low_low = multiply_bounds (a.lowest, b.lowest);
  double low_high = multiply_bounds (a.lowest, b.highest);
  double high_low = multiply_bounds (a.highest, b.lowest);
  double high_high = multiply_bounds (a.highest, b.highest);

  return loosen (fmin (fmin (low_low, low_high), fmin (high_low, high_high)),
                 fmax (fmax (low_low, low_high), fmax (high_low, high_high)));
}

GschedDimRange
gsched_dim_find_range (GschedDim dim)
{
  GschedDimRange range = { 0 };
  double factor = (double) dim.factor;

  if (dim.atoms != NULL)
    range = multiply_ranges (gsched_dim_get_node (dim)->range, (GschedDimRange){ .lowest = factor, .highest = factor });
  range = loosen (range.lowest + (double) dim.addend, range.highest + (double) dim.addend);
  return loosen (floor (range.lowest / (double) dim.divisor), floor (range.highest / (double) dim.divisor));
}

static GschedDimRange
combine_ranges (GschedDimKind kind, GschedDimRange a, GschedDimRange b)
{
  switch (kind)
    {
    case GSCHED_DIM_PRODUCT:
      return multiply_ranges (a, b);
    case GSCHED_DIM_MIN:
      return loosen (MIN (a.lowest, b.lowest), MIN (a.highest, b.highest));
    case GSCHED_DIM_MAX:
      return loosen (MAX (a.lowest, b.lowest), MAX (a.highest, b.highest));
    case GSCHED_DIM_QUOTIENT:
      if (b.lowest < 0)
        return loosen (-INFINITY, INFINITY);
      return loosen (MIN (a.lowest, 0), MAX (a.highest, 0));
    default:
      return loosen (a.lowest + b.lowest, a.highest + b.highest);
    }
}

/* Nodes */

static guint
measure_nesting (const char *text)
{
  guint depth = 0;
  guint deepest = 0;

  for (; *text != '\0'; text++)
    {
      depth += (*text == '(') - (*text == ')');
      deepest = MAX (deepest, depth);
    }
  return deepest;
}

/* NULL if the text is too long. */
static GschedDimNode *
add_node (GschedAlgebra *algebra, GschedDimKind kind, const char *text)
{
  gsize length = strlen (text);
  GschedDimNode *node;

  if (length > MAX_TEXT_LENGTH || measure_nesting (text) > MAX_NESTING)
    {
      gsched_algebra_fail (algebra, "depends on the named dimensions in too involved a way");
      return NULL;
    }

  node = g_malloc0 (sizeof (GschedDimNode) + length + 1);
  node->kind = kind;
  memcpy (node->text, text, length + 1);
  g_hash_table_insert (algebra->nodes, node->text, node);
  return node;
}

GschedDim
gsched_dim_join (GschedAlgebra *algebra, GschedDimKind kind, const GschedDim *operands, guint n_operands)
{
  g_autoptr (GString) text = g_string_new (NULL);
  GschedDimNode *node;

  gsched_assert (kind != GSCHED_DIM_OPAQUE && n_operands >= 1 && n_operands <= GSCHED_DIM_MAX_OPERANDS);

  append_node (text, kind, operands, n_operands);
  node = g_hash_table_lookup (algebra->nodes, text->str);
  if (node != NULL)
    return gsched_dim_from_node (node, 1);

  node = add_node (algebra, kind, text->str);
  if (node == NULL)
    return gsched_dim (1);
  node->n_operands = n_operands;
  node->operands = g_memdup2 (operands, n_operands * sizeof (GschedDim));
  node->range = gsched_dim_find_range (operands[0]);
  for (guint i = 1; i < n_operands; i++)
    node->range = combine_ranges (kind, node->range, gsched_dim_find_range (operands[i]));
  return gsched_dim_from_node (node, 1);
}

GschedDim
gsched_dim_enclose (GschedAlgebra *algebra, const char *expression)
{
  g_autofree char *text =
      gsched_expression_is_name (expression) ? g_strdup (expression) : g_strconcat ("(", expression, ")", NULL);
  GschedDimNode *node = g_hash_table_lookup (algebra->nodes, text);
  gboolean may_be_negative;

  if (node != NULL)
    return gsched_dim_from_node (node, 1);

  node = add_node (algebra, GSCHED_DIM_OPAQUE, text);
  if (node == NULL)
    return gsched_dim (1);

  /* From names that are not negative, only a minus sign or a logarithm leads below zero. */
  may_be_negative = strchr (text, '-') != NULL || (text[0] == '(' && strstr (text, "log") != NULL);
  node->range = loosen (may_be_negative ? -INFINITY : 0, INFINITY);
  return gsched_dim_from_node (node, 1);
}
