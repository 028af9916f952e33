/* Gathers along one axis, for the operators that need them. An index outside the axis gives 0.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"

/* Makes negative indices count from the end of an axis of @length. The result has at least 32 bits. */
GschedIrValue *gsched_wrap_indices (GschedIrValue *indices, GschedDim length);

/* As NumPy's take(): the axes of @indices take the place of @axis. */
GschedIrValue *gsched_take (GschedIrValue *x, GschedIrValue *indices, gint64 axis);
/* As NumPy's take_along_axis(): @indices has the rank of @x, and broadcasts with it on the other axes. */
GschedIrValue *gsched_take_along (GschedIrValue *x, GschedIrValue *indices, gint64 axis);
