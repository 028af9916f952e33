/* Where a value of the tensor IR lies in memory. A location is plain data, and its buffer belongs to the IR.
 *
 * The home of a value is the location at which fusion stores it. Arrays of homes are by value, and have a NULL buffer
 * for a value that is computed where it is used.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"

/* Elements of a buffer, from @first on. */
typedef struct
{
  GschedIrBuffer *buffer;
  gint64 first;
  guint32 minor_axes; /* of the value that lies there, as in GschedIrStorage */
} GschedLocation;

/* Adds a buffer for the value alone, as its storage asks. */
GschedLocation gsched_add_home (const GschedIrValue *value);
/* The elements from one index to the next along an axis of a value that lies at @location. */
gint64 gsched_location_get_stride (GschedLocation location, const GschedIrValue *value, guint axis);
/* The elements before @location that a kernel must bind too, so that its argument suits any device's alignment. */
gint64 gsched_location_get_skip (GschedLocation location);

/* As gsched_ir_skip_reshapes(), but it stops at a reshape that has a home. */
GschedIrValue *gsched_skip_unstored_reshapes (GschedIrValue *value, const GschedLocation *homes);
