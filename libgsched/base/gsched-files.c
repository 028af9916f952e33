/* Reads whole files, and replaces them whole or not at all.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-files.h"

#include <stdlib.h>
#include <sys/stat.h>

/* For a file of unknown size. It is what a pipe holds by default. */
#define FIRST_CAPACITY 65536

static GBytes *
fail_too_large (GFile *file, gsize limit, GError **error)
{
  g_autofree char *most = g_format_size_full (limit, G_FORMAT_SIZE_IEC_UNITS);

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_MESSAGE_TOO_LARGE, "It has more than %s, which is the most that is read",
               most);
  gsched_fail_in_file (file, error);
  return NULL;
}

static GBytes *
fail_no_memory (GFile *file, GError **error)
{
  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_NO_SPACE, "There is no memory to read it into");
  gsched_fail_in_file (file, error);
  return NULL;
}

/* Only a guess, since a file may change while it is read. It is 0 where there is none, as for a pipe. */
static guint64
guess_size (GFileInputStream *stream, GCancellable *cancellable)
{
  g_autoptr (GFileInfo) info =
      g_file_input_stream_query_info (stream, G_FILE_ATTRIBUTE_STANDARD_SIZE, cancellable, NULL);

  if (info == NULL)
    return 0;
  return g_file_info_get_attribute_uint64 (info, G_FILE_ATTRIBUTE_STANDARD_SIZE);
}

GBytes *
gsched_file_load (GFile *file, gsize limit, GCancellable *cancellable, GError **error)
{
  g_autoptr (GFileInputStream) stream = g_file_read (file, cancellable, error);
  g_autofree char *contents = NULL;
  gsize size = 0;
  gsize capacity;
  guint64 expected;

  if (stream == NULL)
    return NULL;
  expected = guess_size (stream, cancellable);
  if (expected > limit)
    return fail_too_large (file, limit, error);

  /* The end shows as a read that leaves room to spare, and the NUL goes there. So a right guess takes one round. */
  capacity = expected > 0 ? expected + 1 : FIRST_CAPACITY;
  while (size <= limit)
    {
      char *larger = g_try_realloc (contents, capacity);
      gsize n_read;

      if (larger == NULL)
        return fail_no_memory (file, error);
      contents = larger;
      if (!g_input_stream_read_all (G_INPUT_STREAM (stream), contents + size, capacity - size, &n_read, cancellable,
                                    error))
        return NULL;

      size += n_read;
      if (size < capacity)
        {
          contents[size] = '\0';
          return g_bytes_new_take (g_steal_pointer (&contents), size);
        }
      capacity = MIN (2 * capacity, limit + 1);
    }
  return fail_too_large (file, limit, error);
}

/* A pipe or a device is written to as it is, since a rename would put a plain file in its place. */
static gboolean
write_to_special (GFile *file, gconstpointer data, gsize size, GCancellable *cancellable, GError **error)
{
  g_autoptr (GFileOutputStream) stream = g_file_append_to (file, G_FILE_CREATE_NONE, cancellable, error);

  if (stream == NULL)
    return FALSE;
  if (!g_output_stream_write_all (G_OUTPUT_STREAM (stream), data, size, NULL, cancellable, error))
    return FALSE;
  return g_output_stream_close (G_OUTPUT_STREAM (stream), cancellable, error);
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

  /* Through a link GIO overwrites the file in place, and a full disk would then lose it. So a local file is written
   * beside the link's target, and renamed over that. */
  if (stat (path, &earlier) != 0)
    return g_file_set_contents (path, data, (gssize) size, error);
  if (!S_ISREG (earlier.st_mode))
    return write_to_special (file, data, size, cancellable, error);

  target = realpath (path, NULL);
  return g_file_set_contents_full (target != NULL ? target : path, data, (gssize) size, G_FILE_SET_CONTENTS_CONSISTENT,
                                   (int) (earlier.st_mode & 0777), error);
}

gboolean
gsched_fail_in_file (GFile *file, GError **error)
{
  g_autofree char *name = g_file_get_parse_name (file);

  g_prefix_error (error, "%s: ", name);
  return FALSE;
}
