/* Finds operators, and reads what their table says of their arguments and attributes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op.h"

static const GschedOpType *const families[] = {
  gsched_elementwise_ops,
};

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp ((*(const GschedOpType *const *) a)->name, (*(const GschedOpType *const *) b)->name);
}

GPtrArray *
gsched_op_list (void)
{
  GPtrArray *types = g_ptr_array_new ();

  for (gsize family = 0; family < G_N_ELEMENTS (families); family++)
    for (const GschedOpType *type = families[family]; type->name != NULL; type++)
      g_ptr_array_add (types, (gpointer) type);
  g_ptr_array_sort (types, compare_names);
  return types;
}

const GschedOpType *
gsched_op_find (const char *name, GError **error)
{
  g_autoptr (GPtrArray) names = NULL;

  if (!gsched_check_name (name, "operator", error))
    return NULL;
  for (gsize family = 0; family < G_N_ELEMENTS (families); family++)
    for (const GschedOpType *type = families[family]; type->name != NULL; type++)
      if (g_str_equal (type->name, name))
        return type;
  names = gsched_op_list ();
  for (guint i = 0; i < names->len; i++)
    names->pdata[i] = (char *) ((const GschedOpType *) names->pdata[i])->name;
  g_ptr_array_add (names, NULL);
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED, "There is no operator “%s”", name);
  gsched_suggest (error, name, (const char *const *) names->pdata);
  return NULL;
}

GschedOpSlot
gsched_op_get_slot (const GschedOpType *type, guint position)
{
  const char *word = type->args;
  GschedOpSlot slot = { 0 };
  gsize length;

  if (g_str_has_suffix (word, "..."))
    return (GschedOpSlot){ TRUE, position > 0 };
  for (; position > 0 && *word != '\0'; position--)
    {
      word += strcspn (word, " ");
      word += *word == ' ';
    }
  length = strcspn (word, " ");
  slot.exists = length > 0;
  slot.is_optional = length == 0 || word[0] == '#' || word[length - 1] == '?';
  if (word[0] == '#')
    g_strlcpy (slot.attribute, word + 1, MIN (length, sizeof slot.attribute));
  return slot;
}

/* Its default and its other choices, which may be none; NULL if the operator lacks the attribute. */
static char **
find_choices (const GschedOpType *type, const char *name)
{
  g_auto (GStrv) entries = g_strsplit (type->attributes, " ", -1);

  for (char **entry = entries; *entry != NULL; entry++)
    {
      gsize length = strcspn (*entry, "=");

      if (strlen (name) == length && strncmp (*entry, name, length) == 0)
        return g_strsplit (*entry + length + ((*entry)[length] == '='), "|", -1);
    }
  return NULL;
}

static gboolean
are_words (char **choices)
{
  return choices[0] != NULL && g_ascii_isalpha (choices[0][0]);
}

static gboolean
find_choice (char **choices, const char *name, const GschedValue *value, guint *index, GError **error)
{
  g_auto (GStrv) texts = gsched_value_to_texts (value);
  g_autofree char *given = g_strjoinv (", ", texts), *known = g_strjoinv (", ", choices);
  const GschedDtype *dtype = gsched_dtype_lookup (given, NULL); /* which has NumPy's name too */

  for (*index = 0; choices[*index] != NULL; ++*index)
    if (choices[*index][0] != '\0' && g_str_equal (choices[*index], dtype != NULL ? dtype->name : given))
      return TRUE;
  if (g_str_has_suffix (known, ", "))
    *strrchr (known, ',') = '\0';
  return gsched_fail (error, UNSUPPORTED, "“%s” cannot be “%s”; it takes %s", name, given, known);
}

static gboolean
fail_unknown (const GschedOpType *type, const char *name, GError **error)
{
  g_auto (GStrv) names = g_strsplit (type->attributes, " ", -1);
  g_autofree char *known = NULL;

  for (char **each = names; *each != NULL; each++)
    (*each)[strcspn (*each, "=")] = '\0';
  known = g_strjoinv (", ", names);
  return gsched_fail (error, UNSUPPORTED, "%s has no attribute “%s”; it has %s", type->name, name,
                      known[0] != '\0' ? known : "none") ||
         gsched_suggest (error, name, (const char *const *) names);
}

gboolean
gsched_op_set_attribute (
    const GschedOpType *type, GschedNamedValues *attributes, const char *name, const GschedValue *value, GError **error)
{
  g_auto (GStrv) choices = find_choices (type, name);
  guint index = 0;

  if (choices == NULL)
    return fail_unknown (type, name, error);
  if (g_strv_length (choices) > 1 && !find_choice (choices, name, value, &index, error))
    return gsched_fail_in (error, "%s: ", type->name);
  gsched_named_values_set (attributes, name,
                           are_words (choices) ? &GSCHED_VALUE_OF (gsched_number_from_int (index)) : value);
  return TRUE;
}

gboolean
gsched_op_set_word (
    const GschedOpType *type, GschedNamedValues *attributes, const char *name, const char *word, GError **error)
{
  g_auto (GStrv) choices = find_choices (type, name);

  if (choices != NULL && !are_words (choices))
    return gsched_fail (error, UNSUPPORTED, "%s: “%s” takes numbers, and “%s” was given", type->name, name, word);
  return gsched_op_set_attribute (type, attributes, name, &(GschedValue){ &(GschedTerm){ (char *) word }, 1, 1 },
                                  error);
}

char *
gsched_op_spell_attribute (const GschedOpType *type, const GschedNamedValue *attribute)
{
  g_auto (GStrv) choices = find_choices (type, attribute->name);

  return are_words (choices) ? g_strdup (choices[attribute->value.data->number.i]) : NULL;
}

void
gsched_op_add_defaults (const GschedOpType *type, GschedNamedValues *attributes)
{
  g_auto (GStrv) entries = g_strsplit (type->attributes, " ", -1);

  for (char **entry = entries; *entry != NULL; entry++)
    {
      g_auto (GStrv) words = g_strsplit_set (*entry, "=|", 3);
      g_auto (GschedValue) value = { 0 };

      if (words[1] == NULL || gsched_named_values_find (attributes, words[0]) != NULL)
        continue;
      gsched_value_add_text (&value, are_words (words + 1) ? "0" : words[1], NULL);
      gsched_named_values_set (attributes, words[0], &value);
    }
}
