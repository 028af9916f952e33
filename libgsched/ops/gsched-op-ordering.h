/* For operators that keep some of their elements.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"

typedef struct
{
  GschedIrValue *positions; /* an i32 for each element of the mask. Only the first @count have a meaning */
  GschedIrValue *count;     /* i32 [] */
} GschedTrueElements;

/* The flat positions at which a mask of bool is true, ascending. */
GschedTrueElements gsched_find_true_elements (GschedIrValue *mask);
