/* Reads whole files, and replaces them whole or not at all.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-files.h"

#include <stdlib.h>
#include <sys/stat.h>

GBytes *
gsched_file_load (GFile *file, GCancellable *cancellable, GError **error)
{
  char *contents;
  gsize size;

  return g_file_load_contents (file, cancellable, &contents, &size, NULL, error) ? g_bytes_new_take (contents, size)
                                                                                 : NULL;
}

/* A pipe or a device must not be renamed over. */
static gboolean
write_to_special (GFile *file, gconstpointer data, gsize size, GCancellable *cancellable, GError **error)
{
  g_autoptr (GFileOutputStream) stream = g_file_append_to (file, G_FILE_CREATE_NONE, cancellable, error);

  return stream != NULL && g_output_stream_write_all (G_OUTPUT_STREAM (stream), data, size, NULL, cancellable, error) &&
         g_output_stream_close (G_OUTPUT_STREAM (stream), cancellable, error);
}

gboolean
gsched_file_replace (GFile *file, gconstpointer data, gsize size, GCancellable *cancellable, GError **error)
{
  const char *path = g_file_peek_path (file);
  g_autofree char *target = NULL;
  struct stat earlier;

  if (g_cancellable_set_error_if_cancelled (cancellable, error))
    return FALSE;
  if (!g_file_is_native (file))
    return g_file_replace_contents (file, data, size, NULL, FALSE, G_FILE_CREATE_NONE, NULL, cancellable, error);

  /* GIO would write through links in place, which a full disk turns into a loss. */
  if (stat (path, &earlier) != 0)
    return g_file_set_contents (path, data, (gssize) size, error);
  if (!S_ISREG (earlier.st_mode))
    return write_to_special (file, data, size, cancellable, error);

  target = realpath (path, NULL);
  return g_file_set_contents_full (target != NULL ? target : path, data, (gssize) size, G_FILE_SET_CONTENTS_CONSISTENT,
                                   (int) (earlier.st_mode & 0777), error);
}

gboolean
gsched_file_blame (GFile *file, GError **error)
{
  g_autofree char *name = g_file_get_parse_name (file);

  g_prefix_error (error, "%s: ", name);
  return FALSE;
}
