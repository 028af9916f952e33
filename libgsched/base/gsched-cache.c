/* Stores and loads entries of the disk cache.
 *
 * An entry is a file named by the SHA-256 of its key. It holds the SHA-256 of its data, and then the data.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-cache.h"

#include <glib/gstdio.h>

/* In hexadecimal digits. */
#define CHECKSUM_LENGTH 64
/* A folder with more entries than this keeps only the newest half as many, so that it is seldom sorted. */
#define MAX_ENTRIES 2048

static char *
entry_path (const char *kind, const char *key)
{
  g_autofree char *name = g_compute_checksum_for_string (G_CHECKSUM_SHA256, key, -1);

  return g_build_filename (g_get_user_cache_dir (), "gsched-1", kind, name, NULL);
}

GBytes *
gsched_cache_load (const char *kind, const char *key)
{
  g_autofree char *path = entry_path (kind, key);
  g_autofree char *contents = NULL;
  g_autofree char *checksum = NULL;
  gsize size;

  if (!g_file_get_contents (path, &contents, &size, NULL) || size < CHECKSUM_LENGTH)
    return NULL;

  size -= CHECKSUM_LENGTH;
  checksum = g_compute_checksum_for_data (G_CHECKSUM_SHA256, (guchar *) contents + CHECKSUM_LENGTH, size);
  if (memcmp (checksum, contents, CHECKSUM_LENGTH) != 0)
    return NULL;
  return g_bytes_new (contents + CHECKSUM_LENGTH, size);
}

static void
prune (const char *folder)
{
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  g_autofree double *write_times = NULL;
  g_autofree guint32 *order = NULL;
  const char *name;

  if (listing == NULL)
    return;
  while ((name = g_dir_read_name (listing)) != NULL)
    g_ptr_array_add (paths, g_build_filename (folder, name, NULL));
  if (paths->len <= MAX_ENTRIES)
    return;

  /* Oldest first. A file that another process has just removed counts as the oldest. */
  write_times = g_new (double, paths->len);
  order = g_new (guint32, paths->len);
  for (guint i = 0; i < paths->len; i++)
    {
      GStatBuf status;

      order[i] = i;
      write_times[i] = 0;
      if (g_stat (paths->pdata[i], &status) == 0)
        write_times[i] = (double) status.st_mtime;
    }
  gsched_sort_indices (order, paths->len, write_times);
  for (guint i = 0; i < paths->len - MAX_ENTRIES / 2; i++)
    g_unlink (paths->pdata[order[i]]);
}

void
gsched_cache_store (const char *kind, const char *key, gconstpointer data, gsize size)
{
  g_autofree char *path = entry_path (kind, key);
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *checksum = g_compute_checksum_for_data (G_CHECKSUM_SHA256, data, size);
  g_autoptr (GString) contents = g_string_append_len (g_string_new (checksum), data, (gssize) size);
  g_autoptr (GError) error = NULL;

  g_mkdir_with_parents (folder, 0700);
  prune (folder);
  if (!g_file_set_contents_full (path, contents->str, (gssize) contents->len,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, &error))
    g_debug ("Not cached: %s", error->message);
}
