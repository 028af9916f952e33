/* Writes JSON straight into text, the same in any locale.
 *
 * JSON-GLib's generator needs the whole tree first, at about 3 KB a node, and has no unsigned 64-bit numbers.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-value.h"

/* All zeros is a writer with nothing written. In a list, and at the top, each @key is NULL. */
typedef struct
{
  GString *text;
  guint depth;
  gboolean has_items; /* in the innermost open bracket */
} GschedJsonWriter;

/* The items of the two outer levels get a line each. */
void gsched_json_open (GschedJsonWriter *writer, const char *key, char bracket);
void gsched_json_close (GschedJsonWriter *writer, char bracket);
void gsched_json_put_string (GschedJsonWriter *writer, const char *key, const char *string);
void gsched_json_put_boolean (GschedJsonWriter *writer, const char *key, gboolean boolean);
void gsched_json_put_count (GschedJsonWriter *writer, const char *key, guint64 count);
/* Rounded to twelve digits. */
void gsched_json_put_amount (GschedJsonWriter *writer, const char *key, double amount);
/* A value of one term is written bare, unless @as_list. */
void gsched_json_put_value (GschedJsonWriter *writer, const char *key, const GschedValue *value, gboolean as_list);
char *gsched_json_finish (GschedJsonWriter *writer);
