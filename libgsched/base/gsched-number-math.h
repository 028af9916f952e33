/* The arithmetic of expressions: operators, comparisons and functions, on numbers that are integers or floats.
 *
 * Integers stay exact, and their overflow is an error. Floats follow IEEE 754, so sqrt(-1) is NaN. A function that
 * fails leaves some number in its result.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-dtype.h"

#define GSCHED_MAX_FUNCTION_ARGS 3

/* These are bits, so that "<=" is a set of them. */
typedef enum
{
  GSCHED_ORDER_LESS = 1 << 0,
  GSCHED_ORDER_EQUAL = 1 << 1,
  GSCHED_ORDER_GREATER = 1 << 2,
  GSCHED_ORDER_UNORDERED = 1 << 3, /* one is NaN */
} GschedOrder;

typedef struct
{
  const char *name;
  guint n_args;
  gboolean (*call) (GschedNumber *args, GschedNumber *result, GError **error); /* may change @args */
} GschedNumberFunction;

/* Sets @a to @a @symbol @b, for one of + - * / %. The result is a float if either is one. */
gboolean gsched_number_apply (char symbol, GschedNumber *a, GschedNumber b, GError **error);
GschedOrder gsched_number_compare (GschedNumber a, GschedNumber b);
/* Makes them all floats if one is, so that whether a later division rounds does not depend on which is picked. */
void gsched_numbers_unify (GschedNumber *numbers, gsize count);
const GschedNumberFunction *gsched_number_function_find (const char *name, GError **error);

static inline gboolean
gsched_number_is_less (GschedNumber a, GschedNumber b)
{
  return gsched_number_compare (a, b) == GSCHED_ORDER_LESS;
}
