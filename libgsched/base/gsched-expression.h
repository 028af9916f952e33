/* Expressions: arithmetic over a graph's named dimensions and parameters, such as "(w + 1) / 2".
 *
 * There are + - * / %, parentheses, comparisons, "a ? b : c", and the functions of gsched-number-math.c. Between
 * integers, / and % round down, and overflow is an error.
 * An expression is kept as its text, and parsed each time that it is evaluated.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-dtype.h"

/* The values that names have. It borrows both tables. */
typedef struct
{
  GHashTable *numbers; /* name → GschedNumber */
  GHashTable *used;    /* if not NULL, gains the keys of @numbers that are looked up */
} GschedScope;

/* A scope in which every name is an error. */
#define GSCHED_EMPTY_SCOPE ((const GschedScope){ .numbers = NULL })

/* An empty table for GschedScope.numbers. */
GHashTable *gsched_numbers_new (void);
void gsched_numbers_set (GHashTable *numbers, const char *name, GschedNumber number);
/* Sets in @numbers all that @from has. */
void gsched_numbers_merge (GHashTable *numbers, GHashTable *from);

/* With a NULL @scope this checks the syntax only, and @result means nothing if there is a name. */
gboolean gsched_expression_evaluate (const char *text, const GschedScope *scope, GschedNumber *result, GError **error);
/* Whether @text is one name and nothing else. */
gboolean gsched_expression_is_name (const char *text);
/* Calls @func with each name in @text. Where it returns text, that takes the name's place in the result, in
 * parentheses if it needs them: with "a + 1" for w, "2 * w" becomes "2 * (a + 1)". */
char *
gsched_expression_rewrite (const char *text, const char *(*func) (const char *name, gpointer data), gpointer data);
/* Whether the value of @text depends on a scope. */
gboolean gsched_expression_has_names (const char *text);
