/* Arrays of descriptors, such as `uniform sampler2D frames[]` or `buffer X { float v[]; } parts[]`.
 *
 * A launch decides how long they are. A driver gets a module that states those lengths, so it needs no feature for
 * arrays that state none. @code is a valid module throughout.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-spirv.h"

/* The length that one array is to have. */
typedef struct
{
  guint32 variable;     /* its id */
  guint32 element_type; /* the id of its elements' type */
  guint32 length;       /* at least 1 */
} GschedArrayLength;

typedef GSCHED_VECTOR (GschedArrayLength) GschedArrayLengths;

/* Whether the code does nothing with @variable but index it. Only such an array can get another length. */
gboolean gsched_spirv_is_only_indexed (GBytes *code, guint32 variable);

/* Returns a copy of @code in which the arrays have @lengths, and an index past the end of one means its last element.
 * @values has the value of each constant by its id. */
GBytes *gsched_spirv_resize_arrays (GBytes *code, const GschedArrayLengths *lengths, const guint32 *values);
