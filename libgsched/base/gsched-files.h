/* Reads whole files, and replaces them whole or not at all. It needs only GIO.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gio/gio.h>

#define GSCHED_MAX_JSON_BYTES ((gsize) 1 << 30)
#define GSCHED_MAX_SHADER_BYTES ((gsize) 64 << 20)

/* A NUL follows the bytes. A file of more than @limit is refused, also one that never ends. */
GBytes *gsched_file_load (GFile *file, gsize limit, GCancellable *cancellable, GError **error);
/* Follows a symbolic link, and keeps the permissions of an earlier file. */
gboolean gsched_file_replace (GFile *file, gconstpointer data, gsize size, GCancellable *cancellable, GError **error);
/* Puts the file's name before the error that is already set, and gives FALSE. */
gboolean gsched_file_blame (GFile *file, GError **error);
