/* Collects the names in a value's expressions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-value-names.h"

/* Rewriting an expression visits each name in it. This keeps them all as they are. */
static const char *
collect (const char *name, gpointer names)
{
  g_ptr_array_add (names, g_strdup (name));
  return NULL;
}

char **
gsched_value_list_names (const GschedValue *value)
{
  GPtrArray *names = g_ptr_array_new ();

  GSCHED_EACH (term, value)
    if (term->expression != NULL)
      g_free (gsched_expression_rewrite (term->expression, collect, names));
  g_ptr_array_add (names, NULL);
  return (char **) g_ptr_array_free (names, FALSE);
}

gboolean
gsched_value_mentions_any (const GschedValue *value, GHashTable *names)
{
  g_auto (GStrv) own = gsched_value_list_names (value);

  for (char **name = own; *name != NULL; name++)
    if (g_hash_table_contains (names, *name))
      return TRUE;
  return FALSE;
}

gboolean
gsched_value_mentions (const GschedValue *value, const char *name)
{
  g_auto (GStrv) own = gsched_value_list_names (value);

  return g_strv_contains ((const char *const *) own, name);
}
