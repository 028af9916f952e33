/* Makes homes, and finds the strides of values in them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-location.h"

#include "base/gsched-limits.h"
#include "ir/gsched-ir-queries.h"
#include "ir/gsched-ir-statements.h"

GschedLocation
gsched_add_home (const GschedIrValue *value)
{
  const GschedDtype *dtype = gsched_ir_is_stored_rounded (value) ? GSCHED_F16 : value->dtype;
  GschedIrBuffer *buffer = gsched_ir_add_buffer (value->ir, dtype, gsched_ir_count_elements (value));

  buffer->name = value->name;
  return (GschedLocation){ .buffer = buffer, .minor_axes = value->storage.minor_axes };
}

gint64
gsched_location_get_stride (GschedLocation location, const GschedIrValue *value, guint axis)
{
  gboolean is_minor = (location.minor_axes & 1U << axis) != 0;
  gint64 stride = 1;

  for (guint other = 0; other < value->rank; other++)
    {
      gboolean is_other_minor = (location.minor_axes & 1U << other) != 0;
      gboolean runs_faster = is_other_minor == is_minor ? other > axis : is_other_minor;

      if (runs_faster)
        stride *= gsched_ir_get_length (value, other);
    }
  return stride;
}

gint64
gsched_location_get_skip (GschedLocation location)
{
  return location.first % (GSCHED_MAX_BUFFER_ALIGNMENT / gsched_dtype_size (location.buffer->dtype));
}

GschedIrValue *
gsched_skip_unstored_reshapes (GschedIrValue *value, const GschedLocation *homes)
{
  while (value->kind == GSCHED_IR_RESHAPE && homes[value->index].buffer == NULL)
    value = value->operands[0];
  return value;
}
