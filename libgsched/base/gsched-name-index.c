/* Searches short vectors for a name, and keeps a hash table for long ones.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-name-index.h"

/* Comparing this many names costs less than making and filling a table. */
#define MAX_SEARCHED 16

static char *
name_at (gconstpointer data, gsize size, guint32 position)
{
  return *(char *const *) (gconstpointer) ((const char *) data + position * size);
}

guint32
gsched_name_index_find (const GschedNameIndex *index, gconstpointer data, guint32 len, gsize size, const char *name)
{
  if (index->positions != NULL)
    return GPOINTER_TO_UINT (g_hash_table_lookup (index->positions, name)) - 1;

  for (guint32 position = 0; position < len; position++)
    if (g_str_equal (name_at (data, size, position), name))
      return position;
  return GSCHED_NONE;
}

void
gsched_name_index_add_last (GschedNameIndex *index, gconstpointer data, guint32 len, gsize size)
{
  if (index->positions == NULL && len <= MAX_SEARCHED)
    return;
  if (index->positions == NULL)
    index->positions = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint32 position = g_hash_table_size (index->positions); position < len; position++)
    g_hash_table_insert (index->positions, name_at (data, size, position), GUINT_TO_POINTER (position + 1));
  gsched_assert (g_hash_table_size (index->positions) == len);
}

void
gsched_name_index_remove_last (GschedNameIndex *index, const char *name)
{
  if (index->positions != NULL)
    g_hash_table_remove (index->positions, name);
}

void
gsched_name_index_clear (GschedNameIndex *index)
{
  g_clear_pointer (&index->positions, g_hash_table_unref);
}
