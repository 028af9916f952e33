/* Loads and saves one array as a NumPy .npy file. Versions 1 to 3 of the format are read, and version 1 is written.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-array.h"

/* Converts the elements to the type called @dtype, unless that is NULL. @array starts empty, and the caller
 * clears it even after a failure. */
gboolean
gsched_npy_load (GFile *file, const char *dtype, GschedArray *array, GCancellable *cancellable, GError **error);
/* NumPy lacks some types: bf16 is saved as f32, and 4-bit integers as 8-bit ones. */
gboolean gsched_npy_save (GFile *file, const GschedArray *array, GCancellable *cancellable, GError **error);
