/* What the benchmarks share.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>

/* The elements that add-one.comp updates. */
#define GROUP 256

/* Passed as the last argument of a call that must succeed, and checked by need(). */
extern GError *failure;
gpointer need (gpointer result);
#define MUST(call) need (GINT_TO_POINTER (call))

GBytes *add_one_spirv (void);
double now_us (void);
/* Sorts @values. */
double median (double *values, guint count);

typedef struct
{
  void (*func) (gpointer data);
  gpointer data;
  double median_us;
} Contender;

/* Times the contenders in turns, after a warm-up, so that a change of clock speed meets them all. */
void race (Contender *contenders, guint count, guint n_rounds);
