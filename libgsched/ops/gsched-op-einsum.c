/* Einsum: takes the diagonals of each argument, and then multiplies them from left to right. An axis is summed over as
 * soon as nothing later has its label.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-notation.h"

/* A label is a number: first those of the axes that "..." stands for, of which the last is the highest, and then the
 * letters. That is the order of a result which the equation leaves out. */
#define MAX_ELLIPSIS 12
#define N_LABELS (MAX_ELLIPSIS + 2 * 26)

typedef guint64 LabelSet;

typedef struct
{
  guint count;
  guint8 data[N_LABELS];
} Labels;

/* A value, and the labels of its axes. */
typedef struct
{
  Value value;
  Labels labels;
} Term;

static LabelSet
bit (guint label)
{
  return (LabelSet) 1 << label;
}

static LabelSet
to_set (const Labels *labels)
{
  LabelSet set = 0;

  for (guint i = 0; i < labels->count; i++)
    set |= bit (labels->data[i]);
  return set;
}

/* Appends those labels of @from that are @wanted and not yet there. */
static void
append_labels (Labels *labels, const Labels *from, LabelSet wanted)
{
  for (guint i = 0; i < from->count; i++)
    if (wanted & ~to_set (labels) & bit (from->data[i]))
      labels->data[labels->count++] = from->data[i];
}

/* The first axis with the label, or GSCHED_NONE. */
static guint32
find_axis (const Labels *labels, guint label)
{
  for (guint axis = 0; axis < labels->count; axis++)
    if (labels->data[axis] == label)
      return axis;
  return GSCHED_NONE;
}

/* Reading the equation */

/* Returns whether @text is letters and at most one "...", which stands for @n_hidden axes. */
static gboolean
parse_labels (const char *text, guint n_hidden, Labels *labels)
{
  const char *ellipsis = strstr (text, "...");

  if (n_hidden > MAX_ELLIPSIS || strlen (text) > GSCHED_MAX_RANK + 3)
    return FALSE;

  for (const char *letter = text; *letter != '\0'; letter++)
    {
      if (letter == ellipsis)
        {
          for (guint label = MAX_ELLIPSIS - n_hidden; label < MAX_ELLIPSIS; label++)
            labels->data[labels->count++] = label;
          letter += 2;
        }
      else if (g_ascii_isupper (*letter))
        labels->data[labels->count++] = MAX_ELLIPSIS + *letter - 'A';
      else if (g_ascii_islower (*letter))
        labels->data[labels->count++] = MAX_ELLIPSIS + 26 + *letter - 'a';
      else
        return FALSE;
    }
  return TRUE;
}

static Term
parse_term (const char *text, Value x)
{
  Term term = { .value = x };
  guint n_hidden = 0;

  if (strstr (text, "...") != NULL)
    n_hidden = x->rank + 3 - strlen (text);
  if (!parse_labels (text, n_hidden, &term.labels) || term.labels.count != x->rank)
    gsched_ir_fail (x->ir, "“%s” does not label the axes of %s", text, gsched_ir_describe (x));
  return term;
}

/* Without a @text, the result has the labels that the terms have once. */
static Labels
parse_result (GschedOpCall *call, const char *text, const Term *terms)
{
  LabelSet hidden = bit (MAX_ELLIPSIS) - 1;
  LabelSet seen = 0;
  LabelSet repeated = 0;
  Labels labels = { 0 };
  gboolean is_valid;

  for (const Term *term = terms; term < terms + call->n_args; term++)
    for (guint axis = 0; axis < term->labels.count; axis++)
      {
        repeated |= seen & bit (term->labels.data[axis]) & ~hidden;
        seen |= bit (term->labels.data[axis]);
      }

  if (text == NULL)
    {
      for (guint label = 0; label < N_LABELS; label++)
        if (seen & ~repeated & bit (label))
          labels.data[labels.count++] = label;
      return labels;
    }

  is_valid = parse_labels (text, __builtin_popcountll (seen & hidden), &labels);
  if (!is_valid || (to_set (&labels) & ~seen) || __builtin_popcountll (to_set (&labels)) != (int) labels.count)
    gsched_op_fail (call, "“%s” must be distinct labels of the arguments", text);
  return labels;
}

/* Computing */

/* A view of the term with those axes, which include its own. It is repeated along those that it lacks. */
static Value
arrange (const Term *term, const Labels *labels, const GschedDim *lengths)
{
  GschedView view = gsched_ir_get_plain_view (term->value);

  view.shape.rank = 0;
  for (guint i = 0; i < labels->count; i++)
    gsched_ir_shape_append (term->value->ir, &view.shape, lengths[labels->data[i]]);
  for (guint i = 0; i < view.shape.rank; i++)
    {
      guint32 axis = find_axis (&term->labels, labels->data[i]);

      if (axis != GSCHED_NONE && gsched_dim_is (dim (term->value, axis), 1))
        axis = GSCHED_NONE;
      view.axes[i].source_axis = axis;
    }
  return gsched_ir_view (term->value, &view);
}

/* Leaves one axis for each label, and widens @lengths, which are by label, so that it broadcasts to them. */
static void
take_diagonals (Term *term, GschedDim *lengths)
{
  Value x = term->value;
  Value indices[GSCHED_MAX_RANK] = { NULL };
  Labels distinct = { 0 };

  append_labels (&distinct, &term->labels, G_MAXUINT64);
  for (guint axis = 0; axis < x->rank; axis++)
    {
      guint label = term->labels.data[axis];
      GschedDim own = dim (x, find_axis (&term->labels, label));
      gboolean broadcasts = gsched_dim_is (own, 1) || gsched_dim_is (lengths[label], 1);

      if (gsched_dims_differ (own, x->dims[axis]) || (gsched_dims_differ (own, lengths[label]) && !broadcasts))
        gsched_ir_fail (x->ir, "Axis %u of %s differs from another with its label", axis, gsched_ir_describe (x));
      lengths[label] = gsched_dim_broadcast (x->ir->algebra, lengths[label], own);
      indices[axis] = indices_along (x->ir, own, find_axis (&distinct, label), distinct.count);
    }
  if (distinct.count < x->rank)
    *term = (Term){ .value = gsched_ir_gather (x, indices), .labels = distinct };
}

/* Sums over the axes whose labels are not @kept. */
static Term
sum_others (const Term *term, LabelSet kept, const GschedDim *lengths)
{
  Term sums = { .value = term->value };
  guint32 axes = 0;

  append_labels (&sums.labels, &term->labels, kept);
  for (guint axis = 0; axis < MIN (term->labels.count, GSCHED_MAX_RANK); axis++)
    if (!(kept & bit (term->labels.data[axis])))
      axes |= 1U << axis;
  if (axes != 0)
    sums.value = gsched_ir_reduce (GSCHED_OPCODE_ADD, widen (arrange (term, &term->labels, lengths)), axes, FALSE);
  return sums;
}

/* The product of two terms that have only labels which are @kept or which both have. */
static Term
multiply (Term a, Term b, LabelSet kept, const GschedDim *lengths)
{
  LabelSet shared = to_set (&a.labels) & to_set (&b.labels);
  guint n_inner = __builtin_popcountll (shared & ~kept);
  Labels batches = { 0 };
  Labels left, right;
  Term product;

  if (a.value->dtype != b.value->dtype)
    {
      a.value = widen (a.value);
      b.value = widen (b.value);
    }

  append_labels (&batches, &a.labels, shared & kept);
  left = right = product.labels = batches;
  append_labels (&product.labels, &a.labels, kept);
  append_labels (&product.labels, &b.labels, kept);

  /* With no sum, or with no rows and no columns, no element of a tile would be used twice. */
  if (n_inner == 0 || product.labels.count == batches.count)
    {
      append_labels (&product.labels, &a.labels, shared);
      product.value =
          mul (widen (arrange (&a, &product.labels, lengths)), widen (arrange (&b, &product.labels, lengths)));
      return sum_others (&product, kept, lengths);
    }

  append_labels (&left, &a.labels, kept);
  append_labels (&left, &a.labels, shared);
  append_labels (&right, &a.labels, shared);
  append_labels (&right, &b.labels, kept);
  product.value =
      gsched_ir_product (arrange (&a, &left, lengths), arrange (&b, &right, lengths), batches.count, n_inner);
  return product;
}

static Value
evaluate (Term *terms, guint n_terms, const Labels *result)
{
  g_autofree LabelSet *later = g_new (LabelSet, n_terms); /* by term: the labels that are needed after it */
  GschedDim lengths[N_LABELS];
  Term so_far;

  for (guint label = 0; label < N_LABELS; label++)
    lengths[label] = gsched_dim (1);
  for (guint i = 0; i < n_terms; i++)
    take_diagonals (&terms[i], lengths);

  later[n_terms - 1] = to_set (result);
  for (guint i = n_terms - 1; i > 0; i--)
    later[i - 1] = later[i] | to_set (&terms[i].labels);

  so_far = sum_others (&terms[0], later[0], lengths);
  for (guint i = 1; i < n_terms; i++)
    so_far = multiply (so_far, sum_others (&terms[i], later[i] | to_set (&so_far.labels), lengths), later[i], lengths);
  return arrange (&so_far, result, lengths);
}

static void
define_einsum (GschedOpCall *call)
{
  g_autoptr (GString) equation = g_string_new (gsched_op_get_text (call, "equation"));
  g_autofree Term *terms = g_new0 (Term, call->n_args);
  g_auto (GStrv) texts = NULL;
  const char *result_text = NULL;
  char *arrow;
  Labels result;

  g_string_replace (equation, " ", "", 0);
  arrow = strstr (equation->str, "->");
  if (arrow != NULL)
    {
      *arrow = '\0';
      result_text = arrow + 2;
    }

  /* An empty text is one term, of a scalar. */
  texts = g_strsplit (equation->str, ",", -1);
  if (MAX (g_strv_length (texts), 1) != call->n_args)
    gsched_op_fail (call, "“equation” has not one term for each of the %u arguments", call->n_args);
  for (guint i = 0; i < call->n_args && !gsched_op_has_failed (call); i++)
    {
      gsched_op_check_dtype (arg (call, i), arg (call, 0));
      terms[i] = parse_term (texts[i] != NULL ? texts[i] : "", arg (call, i));
    }

  result = parse_result (call, result_text, terms);
  if (!gsched_op_has_failed (call))
    give (call, cast (evaluate (terms, call->n_args, &result), arg (call, 0)->dtype));
}

const GschedOpType gsched_einsum_ops[] = {
  { "Einsum", "X...", "equation=<text>", GSCHED_KINDS_NUMBERS, define_einsum },
  { NULL },
};
