/* Files under the user's cache folder. A damaged, missing or unwritable one costs only time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

/* @kind names a subfolder, and @key is any text. Returns NULL unless a whole entry is there. */
GBytes *gsched_cache_load (const char *kind, const char *key);
void gsched_cache_store (const char *kind, const char *key, gconstpointer data, gsize size);
