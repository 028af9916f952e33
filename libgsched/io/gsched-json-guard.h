/* Checks that text is JSON before JSON-GLib parses it.
 *
 * JSON-GLib 1.6, the oldest that gsched supports, cannot be given a user's file as it is:
 *
 * - It recurses for each level of nesting, with no limit, so a few kilobytes of "[[[[" overflow the stack.
 * - It silently gives wrong values: 2⁶⁴ − 1 is read as −1, 010 as 8, and a string ends at "\u0000".
 * - It accepts text that no other program would read, with comments or single quotes, say.
 * - It leaks memory on text that it does refuse.
 *
 * It has no option for any of these. Checking its tree afterwards is too late, since the stack or the digits are gone
 * by then. Counting brackets would mend only the first, and even that must know where strings end. What mends all four
 * is to check the whole grammar, which is small, so that JSON-GLib only ever sees what it reads rightly.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* Each loop or condition of a graph file takes two levels. This is about twice what those need at their limit, so that
 * a file that passes that limit gets the error that names the node. It is far from the end of any thread's stack. */
#define GSCHED_JSON_MAX_DEPTH 128

/* @text is UTF-8. If it is JSON, returns a copy for JSON-GLib, in which each integer that does not fit 64 signed bits
 * is in quotes: as a string it is an expression, and keeps its value. Otherwise the error names the line. */
GString *gsched_json_guard (const char *text, GError **error);
/* The number of the line of @text that @at is in, from 1. */
guint gsched_line_at (const char *text, const char *at);
