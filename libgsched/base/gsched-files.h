/* Reads or maps files, and replaces them whole or not at all.
 *
 * What was read is safe from later changes to the file, and a change during the reading is an error. A mapping is not:
 * it shows later writes, and raises SIGBUS once the file is cut short. So only very large arrays are mapped.
 *
 * The tools compile this module too, so it uses nothing but GIO.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gio/gio.h>

/* Limits for gsched_file_load(), far above real files. They stop a path such as /dev/zero from filling the memory. */
#define GSCHED_MAX_JSON_BYTES ((gsize) 1 << 30)
#define GSCHED_MAX_SHADER_BYTES ((gsize) 64 << 20)
/* A local file of arrays that is larger is mapped: a copy would take memory that the system cannot take back. */
#define GSCHED_MAX_UNMAPPED_BYTES ((gsize) 256 << 20)

typedef struct
{
  guint64 size;
  guint64 modified_us;
} GschedFileVersion;

/* A file that holds many arrays, while they are taken from it. It has one owner, and no lock. */
typedef struct
{
  GFile *file;
  GschedFileVersion version; /* that all parts come from */
  guint64 n_read;            /* the bytes of the parts that were read by themselves */
  GBytes *whole;             /* NULL unless the file is mapped, or its parts overlap */
} GschedFileParts;

/* The file that another names as @path. One that was written on Windows may have backslashes. */
GFile *gsched_file_resolve (GFile *folder, const char *path);

/* Returns the contents, followed by a NUL that their size does not count. A file or pipe of more than @limit bytes is
 * refused. */
GBytes *gsched_file_load (GFile *file, gsize limit, GCancellable *cancellable, GError **error);
/* The same with no NUL, for a file of one array. @limit does not bind one that is mapped. */
GBytes *gsched_file_load_or_map (GFile *file, gsize limit, GCancellable *cancellable, GError **error);

GschedFileParts *gsched_file_parts_new (GFile *file, GCancellable *cancellable, GError **error);
void gsched_file_parts_free (GschedFileParts *parts);
/* The part must lie within @parts->version.size. Its bytes may outlive @parts. */
GBytes *
gsched_file_parts_get (GschedFileParts *parts, guint64 offset, gsize size, GCancellable *cancellable, GError **error);

/* Writes the file so that a failure leaves the earlier one. Follows a symbolic link, and keeps the permissions of an
 * earlier file. */
gboolean gsched_file_replace (GFile *file, gconstpointer data, gsize size, GCancellable *cancellable, GError **error);
/* Puts the file's name before the error that is already set, and gives FALSE. */
gboolean gsched_fail_in_file (GFile *file, GError **error);
