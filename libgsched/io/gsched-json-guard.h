/* Checks JSON's grammar before JSON-GLib sees the text. That accepts much that is not JSON, leaks on the rest, and
 * overflows the stack some thousands of levels down.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

#define GSCHED_JSON_MAX_DEPTH 64

/* Returns a copy in which each integer that JSON-GLib would wrap is a string. */
GString *gsched_json_guard (const char *text, GError **error);
guint gsched_line_at (const char *text, const char *at);
