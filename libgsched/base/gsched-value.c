/* Converts users' values to terms, and terms to the bytes of a field.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-value.h"

#include <gio/gio.h>

void
gsched_value_add_number (GschedValue *value, GschedNumber number)
{
  gsched_vector_push (value, (GschedTerm){ .number = number });
}

gboolean
gsched_value_add_text (GschedValue *value, const char *text, GError **error)
{
  GschedTerm term = { 0 };

  if (!gsched_expression_evaluate (text, NULL, &term.number, error))
    return FALSE;
  if (gsched_expression_has_names (text))
    term.expression = g_strstrip (g_strdup (text));
  gsched_vector_push (value, term);
  return TRUE;
}

gboolean
gsched_value_add_texts (GschedValue *value, const char *const *texts, GError **error)
{
  for (gsize i = 0; texts != NULL && texts[i] != NULL; i++)
    if (!gsched_value_add_text (value, texts[i], error))
      return FALSE;
  return TRUE;
}

void
gsched_value_add_elements (GschedValue *value, const GschedDtype *dtype, gconstpointer elements, gsize count)
{
  for (gsize i = 0; i < count; i++)
    gsched_value_add_number (value,
                             gsched_number_load (dtype, (const guint8 *) elements + i * gsched_dtype_size (dtype)));
}

void
gsched_value_add_shape (GschedValue *value, const GschedArrayType *type)
{
  for (guint axis = 0; axis < type->rank; axis++)
    gsched_value_add_number (value, gsched_number_from_int (type->shape[axis]));
}

gboolean
gsched_value_add_list (GschedValue *value, const char *text, GError **error)
{
  g_autofree char *copy = g_strdelimit (g_strdup (text), "[]", ' ');
  const char *start = copy;
  int depth = 0;

  for (char *at = copy; *at != '\0'; at++)
    {
      if (*at == '(')
        depth++;
      else if (*at == ')')
        depth--;

      /* A comma within parentheses belongs to a call. */
      if (*at != ',' || depth != 0)
        continue;
      *at = '\0';
      if (!gsched_value_add_text (value, start, error))
        return FALSE;
      start = at + 1;
    }
  return gsched_value_add_text (value, start, error);
}

/* Containers are flattened, so a matrix may be given as an array of arrays. */
static gboolean
add_variant (GschedValue *value, GVariant *variant, GError **error)
{
  GValue basic = G_VALUE_INIT;
  gboolean added;

  if (g_variant_is_container (variant))
    {
      for (gsize i = 0; i < g_variant_n_children (variant); i++)
        {
          g_autoptr (GVariant) child = g_variant_get_child_value (variant, i);

          if (!add_variant (value, child, error))
            return FALSE;
        }
      return TRUE;
    }
  if (g_variant_is_of_type (variant, G_VARIANT_TYPE_HANDLE))
    return gsched_fail (error, INVALID, "A handle was given where a number is needed");

  g_dbus_gvariant_to_gvalue (variant, &basic);
  added = gsched_value_add_gvalue (value, &basic, error);
  g_value_unset (&basic);
  return added;
}

gboolean
gsched_value_add_gvalue (GschedValue *value, const GValue *given, GError **error)
{
  GType type = G_IS_VALUE (given) ? G_VALUE_TYPE (given) : G_TYPE_NONE;
  GValue wide = G_VALUE_INIT;

  if (type == G_TYPE_STRING && g_value_get_string (given) != NULL)
    return gsched_value_add_list (value, g_value_get_string (given), error);
  if (type == G_TYPE_STRV)
    return gsched_value_add_texts (value, g_value_get_boxed (given), error);
  if (type == G_TYPE_VARIANT && g_value_get_variant (given) != NULL)
    return add_variant (value, g_value_get_variant (given), error);

  /* A number is widened to the 64-bit type that holds it exactly. Looking up a transform is slow, so C's usual two
   * types go without. */
  if (type == G_TYPE_INT64)
    gsched_value_add_number (value, gsched_number_from_int (g_value_get_int64 (given)));
  else if (type == G_TYPE_DOUBLE)
    gsched_value_add_number (value, gsched_number_from_double (g_value_get_double (given)));
  else if (type == G_TYPE_FLOAT)
    {
      g_value_transform (given, g_value_init (&wide, G_TYPE_DOUBLE));
      gsched_value_add_number (value, gsched_number_from_double (g_value_get_double (&wide)));
    }
  else if (type == G_TYPE_UINT64 || type == G_TYPE_ULONG)
    {
      g_value_transform (given, g_value_init (&wide, G_TYPE_UINT64));
      gsched_value_add_number (value, gsched_number_from_uint (g_value_get_uint64 (&wide)));
    }
  else if (type != G_TYPE_NONE && g_value_type_transformable (type, G_TYPE_INT64))
    {
      g_value_transform (given, g_value_init (&wide, G_TYPE_INT64));
      gsched_value_add_number (value, gsched_number_from_int (g_value_get_int64 (&wide)));
    }
  else
    return gsched_fail (error, INVALID, "A value of type %s was given where a number or an expression is needed",
                        g_type_name (type));
  return TRUE;
}

void
gsched_value_copy (GschedValue *to, const GschedValue *from)
{
  *to = (GschedValue){ 0 };
  GSCHED_EACH (term, from)
    gsched_vector_push (to, (GschedTerm){ .expression = g_strdup (term->expression), .number = term->number });
}

void
gsched_value_clear (GschedValue *value)
{
  GSCHED_EACH (term, value)
    g_free (term->expression);
  gsched_vector_clear (value);
}

gboolean
gsched_value_has_names (const GschedValue *value)
{
  GSCHED_EACH (term, value)
    if (term->expression != NULL)
      return TRUE;
  return FALSE;
}

char **
gsched_value_to_texts (const GschedValue *value)
{
  char **texts = g_new0 (char *, value->len + 1);

  for (guint i = 0; i < value->len; i++)
    {
      const GschedTerm *term = &value->data[i];

      if (term->expression != NULL)
        texts[i] = g_strdup (term->expression);
      else
        texts[i] = gsched_number_to_string (term->number);
    }
  return texts;
}

gboolean
gsched_term_evaluate (const GschedTerm *term, const GschedScope *scope, GschedNumber *number, GError **error)
{
  *number = term->number;
  if (term->expression == NULL)
    return TRUE;
  return gsched_expression_evaluate (term->expression, scope, number, error);
}

static gboolean
store_term (const GschedTerm *term, const GschedScope *scope, const GschedDtype *dtype, guint8 *element, GError **error)
{
  GschedNumber number;

  if (!gsched_term_evaluate (term, scope, &number, error))
    return FALSE;
  return gsched_number_store (number, dtype, element, error);
}

gboolean
gsched_value_to_counts (const GschedValue *value, const GschedScope *scope, guint64 *counts, GError **error)
{
  for (guint i = 0; i < value->len; i++)
    {
      GschedNumber number;

      if (!gsched_term_evaluate (&value->data[i], scope, &number, error))
        return FALSE;
      if (!gsched_number_to_count (number, &counts[i], error))
        return FALSE;
    }
  return TRUE;
}

gboolean
gsched_value_check_counts (const GschedValue *value, GError **error)
{
  guint64 count;

  GSCHED_EACH (term, value)
    if (term->expression == NULL && !gsched_number_to_count (term->number, &count, error))
      return FALSE;
  return TRUE;
}

gboolean
gsched_value_to_type (
    const GschedValue *shape, const GschedDtype *dtype, const GschedScope *scope, GschedArrayType *type, GError **error)
{
  guint64 counts[GSCHED_MAX_RANK] = { 0 };

  /* gsched_array_type_init() refuses too many dimensions before it reads any. */
  if (shape->len <= GSCHED_MAX_RANK)
    {
      if (!gsched_value_to_counts (shape, scope, counts, error))
        return FALSE;
    }
  return gsched_array_type_init (type, dtype, (const gint64 *) counts, shape->len, error);
}

gboolean
gsched_value_to_pattern (
    const GschedValue *value, const GschedDtype *dtype, const GschedScope *scope, guint8 *pattern, GError **error)
{
  if (value->len != 1)
    return gsched_fail (error, INVALID, "A fill takes one number, and %u were given", value->len);
  if (!store_term (value->data, scope, dtype, pattern, error))
    return FALSE;

  for (guint at = gsched_dtype_size (dtype); at < sizeof (guint64); at++)
    pattern[at] = pattern[at - gsched_dtype_size (dtype)];
  return TRUE;
}

gboolean
gsched_field_store (
    const GschedField *field, const GschedValue *value, const GschedScope *scope, guint8 *block, GError **error)
{
  if (value->len != field->offsets.len)
    return gsched_fail (error, INVALID, "“%s” takes %u numbers, and %u were given", field->name, field->offsets.len,
                        value->len);

  for (guint i = 0; i < value->len; i++)
    {
      guint8 scratch[sizeof (guint64)];
      guint8 *element = block != NULL ? block + field->offsets.data[i] : scratch;

      if (block == NULL && value->data[i].expression != NULL)
        continue;
      if (!store_term (&value->data[i], scope, field->dtype, element, error))
        return gsched_fail_in (error, "“%s”: ", field->name);
    }
  return TRUE;
}
