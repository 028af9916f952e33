/* Adds “Did you mean …?” to the error about a misspelt name.
 *
 * The tools compile this module too, so it uses nothing but GLib.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* Adds the one of @names that is nearest to @given, if any is near, to the error that is already set. @names ends with
 * NULL. Gives FALSE. */
gboolean gsched_suggest (GError **error, const char *given, const char *const *names);
/* The same, after a list of all @names: “The kernel has no parameter “gian”; it has gain, bias. Did you mean “gain”?”
 */
gboolean gsched_list_and_suggest (GError **error, const char *given, const char *const *names);
/* As gsched_suggest(), with the keys of @table as the names. @table may be NULL. */
gboolean gsched_suggest_key (GError **error, const char *given, GHashTable *table);
