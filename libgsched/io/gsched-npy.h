/* NumPy's .npy files, versions 1 to 3.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-array.h"

/* Converts the elements to the type called @dtype, unless that is NULL. */
gboolean
gsched_npy_load (GFile *file, const char *dtype, GschedArray *array, GCancellable *cancellable, GError **error);
/* NumPy lacks some types: bf16 is saved as f32, and 4-bit integers as 8-bit ones. */
gboolean gsched_npy_save (GFile *file, const GschedArray *array, GCancellable *cancellable, GError **error);
