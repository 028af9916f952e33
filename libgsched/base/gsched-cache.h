/* The disk cache: results that are slow to make, such as compiled shaders, kept under the user's cache folder.
 *
 * Any thread or process may use it at any time. An entry that is damaged, missing or cannot be written costs only time,
 * so nothing here reports an error.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

/* @kind names a subfolder, such as "spirv". @key is text that holds all that the result depends on. Returns NULL unless
 * a whole entry is there. */
GBytes *gsched_cache_load (const char *kind, const char *key);
/* The cache is bounded, so this may remove the entries that were used longest ago. For data that is too large to keep,
 * it only removes the key's earlier entry. */
void gsched_cache_store (const char *kind, const char *key, gconstpointer data, gsize size);
