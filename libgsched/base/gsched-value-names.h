/* Finds the names of dimensions and parameters that the expressions of a value hold.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-value.h"

/* In their order, and as often as they occur: "h", "w" and "h" for ["h + w", "min(h, 4)"]. To be freed. */
char **gsched_value_list_names (const GschedValue *value);
/* Whether one of them is a key of @names. */
gboolean gsched_value_mentions_any (const GschedValue *value, GHashTable *names);
gboolean gsched_value_mentions (const GschedValue *value, const char *name);
