/* NumPy's .npy files, versions 1 to 3.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-dtype.h"

typedef struct
{
  GschedArrayType type;
  GBytes *bytes;    /* in C order and the host's byte order */
  gboolean is_file; /* they are a mapping of the file */
} GschedArray;

/* Converts the elements to the type called @dtype, unless that is NULL. */
gboolean
gsched_npy_load (GFile *file, const char *dtype, GschedArray *array, GCancellable *cancellable, GError **error);
/* NumPy lacks some types: bf16 is saved as f32, and 4-bit integers as 8-bit ones. */
gboolean gsched_npy_save (GFile *file, const GschedArray *array, GCancellable *cancellable, GError **error);

static inline void
gsched_array_clear (GschedArray *array)
{
  gsched_array_type_clear (&array->type);
  g_clear_pointer (&array->bytes, g_bytes_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedArray, gsched_array_clear)
