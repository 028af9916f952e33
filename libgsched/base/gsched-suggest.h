/* "Did you mean". It needs only GLib.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* Add the nearest name, if one is near, to the error that is already set. They give FALSE. */
gboolean gsched_suggest (GError **error, const char *given, const char *const *names);
gboolean gsched_suggest_key (GError **error, const char *given, GHashTable *table);
