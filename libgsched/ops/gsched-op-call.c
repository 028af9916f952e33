/* What an operator's function reads its attributes and checks its shapes with.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op.h"

gboolean
gsched_op_fail (GschedOpCall *call, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  if (call->error == NULL)
    call->error = g_error_new_valist (GSCHED_ERROR, GSCHED_ERROR_INVALID, format, args);
  va_end (args);
  return FALSE;
}

gboolean
gsched_op_is_lowering (GschedOpCall *call)
{
  return call->error == NULL && gsched_algebra_check (call->algebra, &call->error) && call->recipe != NULL;
}

const char *
gsched_op_describe (GschedOpCall *call, const GschedOpArray *array)
{
  g_auto (GschedValue) shape = { 0 };
  g_auto (GStrv) texts = NULL;
  g_autofree char *list = NULL, *text = NULL;

  for (guint axis = 0; axis < array->rank; axis++)
    gsched_dim_append_to (call->algebra, array->dims[axis], &shape);
  texts = gsched_value_to_texts (&shape);
  list = g_strjoinv (", ", texts);
  text = g_strdup_printf ("%s [%s]", array->dtype->name, list);
  return gsched_algebra_keep (call->algebra, text);
}

const GschedOpArray *
gsched_op_get_arg (const GschedOpCall *call, guint index)
{
  return index < call->n_args && call->args[index].dtype != NULL ? &call->args[index] : NULL;
}

int
gsched_op_count (const GschedOpCall *call, const char *name)
{
  const GschedValue *value = gsched_named_values_find (call->attributes, name);

  return value != NULL ? (int) value->len : -1;
}

static const GschedTerm *
find_term (GschedOpCall *call, const char *name, guint index)
{
  static const GschedTerm one = { NULL, { GSCHED_NUMBER_SIGNED, { .i = 1 } } };

  if ((gint64) index < gsched_op_count (call, name))
    return &gsched_named_values_find (call->attributes, name)->data[index];
  gsched_op_fail (call, "It needs %s“%s”", gsched_op_count (call, name) < 0 ? "" : "more values of ", name);
  return &one;
}

GschedDim
gsched_op_get_dim (GschedOpCall *call, const char *name, guint index)
{
  return gsched_dim_from_term (call->algebra, find_term (call, name, index));
}

double
gsched_op_get_float_at (GschedOpCall *call, const char *name, guint index)
{
  const GschedTerm *term = find_term (call, name, index);

  if (term->expression == NULL)
    return gsched_number_to_double (term->number);
  gsched_op_fail (call, "“%s” takes numbers, and “%s” was given", name, term->expression);
  return 1;
}

gint64
gsched_op_get_int_at (GschedOpCall *call, const char *name, guint index)
{
  gsched_op_get_float_at (call, name, index);
  return call->error == NULL ? gsched_op_get_dim (call, name, index).addend : 1;
}

gint64
gsched_op_get_int (GschedOpCall *call, const char *name)
{
  gsched_op_has_list (call, name, 1);
  return gsched_op_get_int_at (call, name, 0);
}

float
gsched_op_get_float (GschedOpCall *call, const char *name)
{
  gsched_op_has_list (call, name, 1);
  return find_term (call, name, 0)->expression == NULL ? (float) gsched_op_get_float_at (call, name, 0) : 0;
}

double
gsched_op_get_element (GschedOpCall *call, const char *name, const GschedDtype *dtype)
{
  double value = gsched_op_get_float_at (call, name, 0);

  if (call->error == NULL &&
      !gsched_number_store (gsched_number_from_double (value), dtype, &(guint64){ 0 }, &call->error))
    g_prefix_error (&call->error, "“%s”: ", name);
  return value;
}

const GschedDtype *
gsched_op_get_dtype (GschedOpCall *call, const char *name)
{
  g_auto (GStrv) names = g_strsplit (GSCHED_OP_DTYPES, "|", -1);

  return gsched_dtype_lookup (names[gsched_op_get_int (call, name)], NULL);
}

gboolean
gsched_op_has_list (GschedOpCall *call, const char *name, guint count)
{
  int given = gsched_op_count (call, name);

  return given >= 0 &&
         (given == (int) count || gsched_op_fail (call, "“%s” takes %u values, and %d were given", name, count, given));
}

guint
gsched_op_check_axis (GschedOpCall *call, gint64 axis, guint rank)
{
  if (axis >= -(gint64) rank && axis < (gint64) rank)
    return axis < 0 ? axis + rank : axis;
  return gsched_op_fail (call, "There is no axis %" G_GINT64_FORMAT " among %u", axis, rank);
}

guint
gsched_op_get_axes (GschedOpCall *call, const char *name, guint rank, guint *axes)
{
  int given = gsched_op_count (call, name);
  guint count = given < 0 ? rank : (guint) given, seen = 0;

  for (guint i = 0; i < count; i++)
    {
      guint axis = given < 0 ? i : gsched_op_check_axis (call, gsched_op_get_int_at (call, name, i), rank);

      if (call->error != NULL || (seen & (1U << axis)))
        return gsched_op_fail (call, "“%s” names an axis twice", name);
      seen |= 1U << axis;
      axes[i] = axis;
    }
  return count;
}

/* Of two lengths with names, compiling checks the choice. Either of two bare names may turn out to be 1. */
static GschedDim
widen (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  if (gsched_dim_is (a, 1) || (b.atoms == NULL && !gsched_dim_is (b, 1)))
    return b;
  if (a.atoms == NULL || b.atoms == NULL)
    return a;
  if (a.atoms != b.atoms && gsched_expression_is_name (a.atoms) && gsched_expression_is_name (b.atoms))
    return gsched_dim_maximum (algebra, a, b);
  if (!gsched_dims_equal (a, b))
    gsched_algebra_guess (algebra);
  return strlen (a.atoms) <= strlen (b.atoms) ? a : b;
}

static gboolean
fail_to_broadcast (GschedOpCall *call, const GschedOpArray *shape, const GschedOpArray *other)
{
  return gsched_op_fail (call, "%s does not broadcast with %s", gsched_op_describe (call, other),
                         gsched_op_describe (call, shape));
}

gboolean
gsched_op_broadcast (GschedOpCall *call, GschedOpArray *shape, const GschedOpArray *other)
{
  GschedOpArray wide = { shape->dtype, MAX (shape->rank, other->rank) };

  for (guint back = 1; back <= wide.rank; back++)
    {
      GschedDim a = back <= shape->rank ? shape->dims[shape->rank - back] : gsched_dim (1),
                b = back <= other->rank ? other->dims[other->rank - back] : gsched_dim (1);

      if (gsched_dims_differ (a, b) && !gsched_dim_is (a, 1) && !gsched_dim_is (b, 1))
        return fail_to_broadcast (call, shape, other);
      wide.dims[wide.rank - back] = widen (call->algebra, a, b);
    }
  *shape = wide;
  return TRUE;
}

gboolean
gsched_op_check_fits (GschedOpCall *call, const GschedOpArray *shape, const GschedOpArray *other)
{
  for (guint back = 1; back <= other->rank; back++)
    {
      GschedDim length = other->dims[other->rank - back];

      if (back > shape->rank ||
          (gsched_dims_differ (length, shape->dims[shape->rank - back]) && !gsched_dim_is (length, 1)))
        return fail_to_broadcast (call, shape, other);
    }
  return TRUE;
}

static GschedOpArray *
add_shape (GschedOpCall *call, const GschedOpArray *like, gint64 *count)
{
  GschedOpArray result = *like;
  g_auto (GschedArrayType) type = { 0 };

  for (guint axis = 0; axis < result.rank; axis++)
    {
      result.shape[axis] = result.dims[axis].atoms == NULL ? result.dims[axis].addend : 0;
      if (result.shape[axis] < 0)
        gsched_op_fail (call, "Its result would be %s", gsched_op_describe (call, like));
    }
  if (call->error == NULL)
    gsched_array_type_init (&type, result.dtype, result.shape, result.rank, &call->error);
  *count = (gint64) type.n_elements;
  gsched_vector_push (&call->results, result);
  return gsched_vector_last (&call->results);
}

GschedOpArray *
gsched_op_add_result (GschedOpCall *call, const GschedOpArray *like)
{
  gint64 count;
  GschedOpArray *result = add_shape (call, like, &count);

  result->store = gsched_op_is_lowering (call) ? gsched_op_new_store (call, result->dtype, count) : NULL;
  return result;
}

gboolean
gsched_op_add_view (GschedOpCall *call, const GschedOpArray *like)
{
  const GschedOpArray *x = call->args;
  gint64 count;

  if (gsched_dims_differ (gsched_dims_multiply (call->algebra, x->dims, x->rank),
                          gsched_dims_multiply (call->algebra, like->dims, like->rank)))
    return gsched_op_fail (call, "%s has not as many elements as %s", gsched_op_describe (call, like),
                           gsched_op_describe (call, x));
  add_shape (call, like, &count)->store = x->store;
  return TRUE;
}
