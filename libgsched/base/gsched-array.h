/* An array on the host with its type: a constant of a graph, or the contents of a file. Its holder clears it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-dtype.h"

typedef struct
{
  GschedArrayType type;
  GBytes *bytes;    /* in C order and the host's byte order */
  gboolean is_file; /* they are as a file holds them, and count in the file pool */
} GschedArray;

/* That an array of @type has @size bytes. */
gboolean gsched_check_bytes (const GschedArrayType *type, guint64 size, GError **error);

static inline void
gsched_array_clear (GschedArray *array)
{
  gsched_array_type_clear (&array->type);
  g_clear_pointer (&array->bytes, g_bytes_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedArray, gsched_array_clear)
