/* Finds the name that is the fewest edits away from a misspelt one.
 *
 * An edit adds, drops or replaces a byte, or swaps two neighbours; a change of case is free. That is the optimal string
 * alignment distance, which takes time in proportion to the product of the two lengths.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-suggest.h"

#include <string.h>

#include "base/gsched-i18n.h"

/* Longer names get no suggestion, so that the table fits on the stack. */
#define MAX_LENGTH 96
/* A name is near if it takes about one edit for every three bytes, and no more than this. */
#define MAX_EDITS 3
/* A list of more names than this would bury the message. */
#define MAX_LISTED 64

static guint
count_edits (const char *a, gsize length_a, const char *b, gsize length_b)
{
  /* Cell j of row i counts the edits from a's first i bytes to b's first j. Only the last three rows are kept. */
  guint rows[3][MAX_LENGTH + 1] = { 0 };

  for (gsize j = 0; j <= length_b; j++)
    rows[0][j] = j;

  for (gsize i = 1; i <= length_a; i++)
    {
      guint *row = rows[i % 3];
      const guint *one_up = rows[(i + 2) % 3];
      const guint *two_up = rows[(i + 1) % 3];

      row[0] = i;
      for (gsize j = 1; j <= length_b; j++)
        {
          gboolean differs = g_ascii_tolower (a[i - 1]) != g_ascii_tolower (b[j - 1]);
          gboolean is_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
          guint by_adding_or_dropping = MIN (row[j - 1], one_up[j]) + 1;
          guint by_replacing = one_up[j - 1] + differs;

          row[j] = MIN (by_adding_or_dropping, by_replacing);
          if (is_swap)
            row[j] = MIN (row[j], two_up[j - 2] + 1);
        }
    }
  return rows[length_a % 3][length_b];
}

/* NULL if none is near. Of equally near names it gives the first by strcmp(), so their order does not matter. */
static const char *
find_nearest (const char *given, const char *const *names)
{
  gsize given_length = strlen (given);
  guint fewest = MIN ((given_length + 1) / 3, MAX_EDITS);
  const char *nearest = NULL;

  if (given_length == 0 || given_length > MAX_LENGTH)
    return NULL;

  for (gsize i = 0; names[i] != NULL; i++)
    {
      gsize length = strlen (names[i]);
      gsize length_difference = MAX (length, given_length) - MIN (length, given_length);
      gboolean wins_tie;
      guint edits;

      if (length > MAX_LENGTH || length_difference > fewest || g_str_equal (names[i], given))
        continue;

      edits = count_edits (given, given_length, names[i], length);
      wins_tie = edits == fewest && (nearest == NULL || strcmp (names[i], nearest) < 0);
      if (edits < fewest || wins_tie)
        {
          nearest = names[i];
          fewest = edits;
        }
    }
  return nearest;
}

/* Takes @message. */
static void
replace_message (GError *error, char *message)
{
  g_free (error->message);
  error->message = message;
}

gboolean
gsched_suggest (GError **error, const char *given, const char *const *names)
{
  const char *nearest;

  if (error == NULL || *error == NULL || given == NULL)
    return FALSE;
  nearest = find_nearest (given, names);
  if (nearest != NULL)
    replace_message (*error, g_strdup_printf (_ ("%s. Did you mean “%s”?"), (*error)->message, nearest));
  return FALSE;
}

gboolean
gsched_list_and_suggest (GError **error, const char *given, const char *const *names)
{
  guint n_names = g_strv_length ((char **) names);
  g_autofree char *list = NULL;

  if (error == NULL || *error == NULL)
    return FALSE;

  if (n_names == 0)
    replace_message (*error, g_strdup_printf (_ ("%s; it has none"), (*error)->message));
  else if (n_names <= MAX_LISTED)
    {
      list = g_strjoinv (", ", (char **) names);
      replace_message (*error, g_strdup_printf (_ ("%s; it has %s"), (*error)->message, list));
    }
  return gsched_suggest (error, given, names);
}

gboolean
gsched_suggest_key (GError **error, const char *given, GHashTable *table)
{
  g_autofree const char **names = NULL;

  if (error == NULL || table == NULL)
    return FALSE;
  names = (const char **) g_hash_table_get_keys_as_array (table, NULL);
  return gsched_suggest (error, given, names);
}
