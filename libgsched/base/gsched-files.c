/* Reads or maps files, and replaces them whole or not at all.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-files.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/gsched-i18n.h"

/* For a file of unknown size. It is what a pipe holds by default. */
#define FIRST_CAPACITY 65536

GFile *
gsched_file_resolve (GFile *folder, const char *path)
{
  g_autoptr (GFile) file = g_file_resolve_relative_path (folder, path);
  g_autofree char *slashed = g_strdelimit (g_strdup (path), "\\", '/');

  if (g_str_equal (slashed, path) || g_file_query_exists (file, NULL))
    return g_steal_pointer (&file);
  return g_file_resolve_relative_path (folder, slashed);
}

static GBytes *
fail_too_large (GFile *file, gsize limit, GError **error)
{
  g_autofree char *most = g_format_size_full (limit, G_FORMAT_SIZE_IEC_UNITS);

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_MESSAGE_TOO_LARGE,
               _ ("It has more than %s, which is the most that is read"), most);
  gsched_fail_in_file (file, error);
  return NULL;
}

static GBytes *
fail_no_memory (GFile *file, GError **error)
{
  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_NO_SPACE, _ ("There is no memory to read it into"));
  gsched_fail_in_file (file, error);
  return NULL;
}

static GBytes *
fail_changed (GFile *file, GError **error)
{
  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_WRONG_ETAG, _ ("It was changed while it was being read"));
  gsched_fail_in_file (file, error);
  return NULL;
}

/* What a file's contents are told apart by. All zeros where that is unknown. The size of a pipe is 0. */
static GschedFileVersion
get_version (GFileInputStream *stream, GCancellable *cancellable)
{
  g_autoptr (GFileInfo) info = g_file_input_stream_query_info (
      stream, G_FILE_ATTRIBUTE_STANDARD_SIZE "," G_FILE_ATTRIBUTE_TIME_MODIFIED "," G_FILE_ATTRIBUTE_TIME_MODIFIED_USEC,
      cancellable, NULL);

  if (info == NULL)
    return (GschedFileVersion){ 0 };
  return (GschedFileVersion){
    .size = g_file_info_get_attribute_uint64 (info, G_FILE_ATTRIBUTE_STANDARD_SIZE),
    .modified_us = g_file_info_get_attribute_uint64 (info, G_FILE_ATTRIBUTE_TIME_MODIFIED) * G_USEC_PER_SEC +
                   g_file_info_get_attribute_uint32 (info, G_FILE_ATTRIBUTE_TIME_MODIFIED_USEC),
  };
}

static gboolean
has_changed (GFileInputStream *stream, GschedFileVersion earlier)
{
  GschedFileVersion now;

  if (earlier.size == 0)
    return FALSE;
  now = get_version (stream, NULL);
  return now.size != earlier.size || now.modified_us != earlier.modified_us;
}

GBytes *
gsched_file_load (GFile *file, gsize limit, GCancellable *cancellable, GError **error)
{
  g_autoptr (GFileInputStream) stream = g_file_read (file, cancellable, error);
  g_autofree char *contents = NULL;
  gsize size = 0;
  gsize capacity;
  GschedFileVersion version;

  if (stream == NULL)
    return NULL;
  version = get_version (stream, cancellable);
  if (version.size > limit)
    return fail_too_large (file, limit, error);

  /* The end shows as a read that leaves room to spare, and the NUL goes there. So a known size takes one round. */
  capacity = version.size > 0 ? version.size + 1 : FIRST_CAPACITY;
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
      if (has_changed (stream, version))
        return fail_changed (file, error);
      if (size < capacity)
        {
          contents[size] = '\0';
          return g_bytes_new_take (g_steal_pointer (&contents), size);
        }
      capacity = MIN (2 * capacity, limit + 1);
    }
  return fail_too_large (file, limit, error);
}

/* The size of a plain file on this machine, or 0 for anything else. */
static guint64
get_local_size (GFile *file)
{
  const char *path = g_file_peek_path (file);
  struct stat status;

  if (path == NULL || stat (path, &status) != 0 || !S_ISREG (status.st_mode))
    return 0;
  return (guint64) status.st_size;
}

/* NULL for a file that is to be read, or that cannot be mapped. */
static GBytes *
map_if_large (GFile *file)
{
  g_autoptr (GMappedFile) mapping = NULL;

  if (get_local_size (file) <= GSCHED_MAX_UNMAPPED_BYTES)
    return NULL;
  mapping = g_mapped_file_new (g_file_peek_path (file), FALSE, NULL);
  if (mapping == NULL || g_mapped_file_get_length (mapping) <= GSCHED_MAX_UNMAPPED_BYTES)
    return NULL;
  return g_mapped_file_get_bytes (mapping);
}

GBytes *
gsched_file_load_or_map (GFile *file, gsize limit, GCancellable *cancellable, GError **error)
{
  GBytes *mapped = map_if_large (file);

  if (mapped != NULL)
    return mapped;
  return gsched_file_load (file, limit, cancellable, error);
}

GschedFileParts *
gsched_file_parts_new (GFile *file, GCancellable *cancellable, GError **error)
{
  g_autoptr (GFileInputStream) stream = g_file_read (file, cancellable, error);
  GschedFileParts *parts;

  if (stream == NULL)
    return NULL;
  parts = g_new (GschedFileParts, 1);
  *parts = (GschedFileParts){
    .file = g_object_ref (file),
    .version = get_version (stream, NULL),
    .whole = map_if_large (file),
  };
  if (parts->whole != NULL)
    parts->version.size = g_bytes_get_size (parts->whole);
  return parts;
}

void
gsched_file_parts_free (GschedFileParts *parts)
{
  g_object_unref (parts->file);
  g_clear_pointer (&parts->whole, g_bytes_unref);
  g_free (parts);
}

/* The file is opened for each part, since a model may have more files than a process may have descriptors. */
static GBytes *
read_part (const GschedFileParts *parts, guint64 offset, gsize size, GCancellable *cancellable, GError **error)
{
  g_autoptr (GFileInputStream) stream = g_file_read (parts->file, cancellable, error);
  g_autofree char *contents = NULL;
  gsize n_read;

  if (stream == NULL || !g_seekable_seek (G_SEEKABLE (stream), (goffset) offset, G_SEEK_SET, cancellable, error))
    return NULL;
  contents = g_try_malloc (size);
  if (contents == NULL)
    return fail_no_memory (parts->file, error);
  if (!g_input_stream_read_all (G_INPUT_STREAM (stream), contents, size, &n_read, cancellable, error))
    return NULL;
  if (n_read < size || has_changed (stream, parts->version))
    return fail_changed (parts->file, error);
  return g_bytes_new_take (g_steal_pointer (&contents), size);
}

GBytes *
gsched_file_parts_get (GschedFileParts *parts, guint64 offset, gsize size, GCancellable *cancellable, GError **error)
{
  if (size == 0)
    return g_bytes_new (NULL, 0);

  /* Memory of its own is aligned wherever the part starts, and goes when that part is dropped. */
  if (parts->whole == NULL && size <= parts->version.size - parts->n_read)
    {
      parts->n_read += size;
      return read_part (parts, offset, size, cancellable, error);
    }

  /* Parts that add up to more than the file overlap, so from there on they share one copy. */
  if (parts->whole == NULL)
    parts->whole = read_part (parts, 0, parts->version.size, cancellable, error);
  if (parts->whole == NULL)
    return NULL;
  return g_bytes_new_from_bytes (parts->whole, offset, size);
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

static gboolean
fail_to_write (GFile *file, GError **error)
{
  int cause = errno;

  g_set_error_literal (error, G_FILE_ERROR, g_file_error_from_errno (cause), g_strerror (cause));
  return gsched_fail_in_file (file, error);
}

/* @path names nothing, or starts a chain of links whose last one does. */
static gboolean
write_new (const char *path, gconstpointer data, gsize size, GError **error)
{
  g_autofree char *link = g_file_read_link (path, NULL);
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *target = NULL;

  if (link == NULL)
    return g_file_set_contents (path, data, (gssize) size, error);
  if (g_path_is_absolute (link))
    return write_new (link, data, size, error);
  target = g_build_filename (folder, link, NULL);
  return write_new (target, data, size, error);
}

/* Through a link GIO overwrites the file in place, and a full disk would then lose it. So a local file is written
 * beside the link's target, and renamed over that. */
static gboolean
write_over (GFile *file, mode_t mode, gconstpointer data, gsize size, GCancellable *cancellable, GError **error)
{
  g_autofree char *target = realpath (g_file_peek_path (file), NULL);

  /* An open file that has no name, as /dev/fd/3 may be, can only be written in place. */
  if (target == NULL)
    {
      if (errno != ENOENT || truncate (g_file_peek_path (file), 0) != 0)
        return fail_to_write (file, error);
      return write_to_special (file, data, size, cancellable, error);
    }

  if (!g_file_set_contents_full (target, data, (gssize) size, G_FILE_SET_CONTENTS_CONSISTENT, (int) mode, error))
    return FALSE;

  /* The umask has narrowed the new file's mode. A file system without modes refuses this, which does no harm. */
  (void) chmod (target, mode);
  return TRUE;
}

gboolean
gsched_file_replace (GFile *file, gconstpointer data, gsize size, GCancellable *cancellable, GError **error)
{
  const char *path = g_file_peek_path (file);
  struct stat earlier;

  if (g_cancellable_set_error_if_cancelled (cancellable, error))
    return FALSE;
  if (!g_file_is_native (file))
    return g_file_replace_contents (file, data, size, NULL, FALSE, G_FILE_CREATE_NONE, NULL, cancellable, error);

  if (stat (path, &earlier) != 0)
    {
      if (errno != ENOENT)
        return fail_to_write (file, error);
      return write_new (path, data, size, error);
    }
  if (!S_ISREG (earlier.st_mode))
    return write_to_special (file, data, size, cancellable, error);
  return write_over (file, earlier.st_mode & 0777, data, size, cancellable, error);
}

gboolean
gsched_fail_in_file (GFile *file, GError **error)
{
  g_autofree char *name = g_file_get_parse_name (file);

  g_prefix_error (error, "%s: ", name);
  return FALSE;
}
