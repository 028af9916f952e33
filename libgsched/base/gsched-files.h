/* Reads whole files, and replaces them whole or not at all.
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

/* Returns the contents, followed by a NUL that their size does not count. A file or pipe of more than @limit bytes is
 * refused. */
GBytes *gsched_file_load (GFile *file, gsize limit, GCancellable *cancellable, GError **error);
/* Writes the file so that a failure leaves the earlier one. Follows a symbolic link, and keeps the permissions of an
 * earlier file. */
gboolean gsched_file_replace (GFile *file, gconstpointer data, gsize size, GCancellable *cancellable, GError **error);
/* Puts the file's name before the error that is already set, and gives FALSE. */
gboolean gsched_fail_in_file (GFile *file, GError **error);
