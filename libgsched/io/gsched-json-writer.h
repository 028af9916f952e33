/* Writes JSON straight into text, the same in any locale.
 *
 *   GschedJsonWriter writer = { 0 };
 *
 *   gsched_json_open (&writer, NULL, '{');
 *   gsched_json_put_count (&writer, "runs", 3);
 *   gsched_json_close (&writer, '}');
 *   text = gsched_json_finish (&writer);
 *
 * @key names an item in an object. It is NULL in a list, and at the top.
 *
 * JSON-GLib's generator is not used: it needs the whole tree first, at about 3 KB a node, and has no unsigned 64-bit
 * numbers.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-value.h"

/* All zeros is a writer with nothing written. */
typedef struct
{
  GString *text;
  guint depth;         /* the brackets that are open */
  gboolean has_items;  /* in the innermost open bracket */
  gboolean wants_line; /* set it to give the next item a line of its own, at any depth */
} GschedJsonWriter;

/* @bracket is '{' or '['. The items of the two outer levels get a line each. */
void gsched_json_open (GschedJsonWriter *writer, const char *key, char bracket);
void gsched_json_close (GschedJsonWriter *writer, char bracket);
/* Writes null for a NULL @string. */
void gsched_json_put_string (GschedJsonWriter *writer, const char *key, const char *string);
void gsched_json_put_boolean (GschedJsonWriter *writer, const char *key, gboolean boolean);
void gsched_json_put_count (GschedJsonWriter *writer, const char *key, guint64 count);
/* Rounded to twelve digits. */
void gsched_json_put_amount (GschedJsonWriter *writer, const char *key, double amount);
/* A value of one term is written bare, unless @as_list. */
void gsched_json_put_value (GschedJsonWriter *writer, const char *key, const GschedValue *value, gboolean as_list);
/* Returns the text, which the caller frees. Every bracket must be closed. */
char *gsched_json_finish (GschedJsonWriter *writer);
