/* Finds the name that the fewest edits lead to, where a swap of neighbours is one edit and case is none.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-suggest.h"

#include <string.h>

#define MAX_LENGTH 96

static guint
count_edits (const char *a, gsize n_a, const char *b, gsize n_b)
{
  guint rows[3][MAX_LENGTH + 1] = { 0 };

  for (gsize i = 0; i <= n_a; i++)
    {
      guint *row = rows[i % 3], *above = rows[(i + 2) % 3], *higher = rows[(i + 1) % 3];

      for (gsize j = 0; j <= n_b; j++)
        {
          if (i == 0 || j == 0)
            {
              row[j] = i + j;
              continue;
            }
          row[j] = MIN (MIN (row[j - 1], above[j]) + 1,
                        above[j - 1] + (g_ascii_tolower (a[i - 1]) != g_ascii_tolower (b[j - 1])));
          if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
            row[j] = MIN (row[j], higher[j - 2] + 1);
        }
    }
  return rows[n_a % 3][n_b];
}

gboolean
gsched_suggest (GError **error, const char *given, const char *const *names)
{
  gsize length = given != NULL ? strlen (given) : 0;
  guint fewest = MIN ((length + 1) / 3, 3);
  const char *best = NULL;
  char *message;

  if (error == NULL || *error == NULL || length == 0 || length > MAX_LENGTH)
    return FALSE;
  for (; *names != NULL; names++)
    {
      gsize other = strlen (*names);
      guint edits = other <= MAX_LENGTH && MAX (other, length) - MIN (other, length) <= fewest
                        ? count_edits (given, length, *names, other)
                        : G_MAXUINT;

      if (!g_str_equal (*names, given) &&
          (edits < fewest || (edits == fewest && (best == NULL || strcmp (*names, best) < 0))))
        {
          best = *names;
          fewest = edits;
        }
    }
  if (best == NULL)
    return FALSE;
  message = g_strdup_printf ("%s. Did you mean “%s”?", (*error)->message, best);
  g_free ((*error)->message);
  (*error)->message = message;
  return FALSE;
}

gboolean
gsched_suggest_key (GError **error, const char *given, GHashTable *table)
{
  g_autofree const char **names =
      error != NULL && table != NULL ? (const char **) g_hash_table_get_keys_as_array (table, NULL) : NULL;

  return names != NULL && gsched_suggest (error, given, names);
}
