/* Stores and loads entries of the disk cache.
 *
 * An entry is a file named by the SHA-256 of its key. It holds the SHA-256 of its data, and then the data. Its time of
 * modification is that of its last use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-cache.h"

#include <glib/gstdio.h>
#include <utime.h>

/* In hexadecimal digits. */
#define CHECKSUM_LENGTH 64
/* A cache past either bound keeps the entries that were used last, up to half of each, so that it is seldom sorted. */
#define MAX_ENTRIES 2048
#define MAX_BYTES (256 * GSCHED_MIB)
/* A driver's pipeline cache only grows, and is read whole at each start. Past this it begins again from nothing. */
#define MAX_ENTRY_BYTES (32 * GSCHED_MIB)

/* The files of all kinds. */
typedef struct
{
  GPtrArray *paths;
  GSCHED_VECTOR (double) use_times;
  GSCHED_VECTOR (guint64) sizes;
  guint64 bytes;
} Listing;

static char *
cache_path (void)
{
  return g_build_filename (g_get_user_cache_dir (), "gsched-1", NULL);
}

static char *
entry_path (const char *kind, const char *key)
{
  g_autofree char *name = g_compute_checksum_for_string (G_CHECKSUM_SHA256, key, -1);
  g_autofree char *cache = cache_path ();

  return g_build_filename (cache, kind, name, NULL);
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

  g_utime (path, NULL);
  return g_bytes_new (contents + CHECKSUM_LENGTH, size);
}

/* It follows no link, so nothing outside the cache is ever removed. */
static void
list_files (Listing *listing, const char *folder)
{
  g_autoptr (GDir) names = g_dir_open (folder, 0, NULL);
  const char *name;

  if (names == NULL)
    return;
  while ((name = g_dir_read_name (names)) != NULL)
    {
      g_autofree char *path = g_build_filename (folder, name, NULL);
      GStatBuf status;

      /* Another process may just have removed it. */
      if (g_lstat (path, &status) != 0)
        continue;
      if (S_ISDIR (status.st_mode))
        list_files (listing, path);
      if (!S_ISREG (status.st_mode))
        continue;

      g_ptr_array_add (listing->paths, g_steal_pointer (&path));
      gsched_vector_push (&listing->use_times, (double) status.st_mtime);
      gsched_vector_push (&listing->sizes, (guint64) status.st_size);
      listing->bytes += status.st_size;
    }
}

static void
remove_oldest (Listing *listing)
{
  guint32 count = listing->paths->len;
  g_autofree guint32 *order = g_new (guint32, count);

  for (guint32 i = 0; i < count; i++)
    order[i] = i;
  gsched_sort_indices (order, count, listing->use_times.data);
  for (guint32 i = 0; i < count && (count - i > MAX_ENTRIES / 2 || listing->bytes > MAX_BYTES / 2); i++)
    {
      g_unlink (listing->paths->pdata[order[i]]);
      listing->bytes -= listing->sizes.data[order[i]];
    }
}

/* Makes room for one more file of @size bytes. */
static void
make_room (gsize size)
{
  g_autofree char *cache = cache_path ();
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  Listing listing = { .paths = paths };

  list_files (&listing, cache);
  if (paths->len >= MAX_ENTRIES || listing.bytes + size > MAX_BYTES)
    remove_oldest (&listing);
  gsched_vector_clear (&listing.use_times);
  gsched_vector_clear (&listing.sizes);
}

void
gsched_cache_store (const char *kind, const char *key, gconstpointer data, gsize size)
{
  g_autofree char *path = entry_path (kind, key);
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *checksum = NULL;
  g_autoptr (GString) contents = NULL;
  g_autoptr (GError) error = NULL;

  if (size > MAX_ENTRY_BYTES)
    {
      g_unlink (path);
      return;
    }

  checksum = g_compute_checksum_for_data (G_CHECKSUM_SHA256, data, size);
  contents = g_string_append_len (g_string_new (checksum), data, (gssize) size);
  g_mkdir_with_parents (folder, 0700);
  make_room (contents->len);
  if (!g_file_set_contents_full (path, contents->str, (gssize) contents->len,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, &error))
    g_debug ("Not cached: %s", error->message);
}
