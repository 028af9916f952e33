/* The integer and boolean operations that a module may apply to its specialization constants.
 *
 * A number of @bits bits is held in the low bits of a guint64, with zeros above. A boolean is a number of one bit.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-spirv.h"

static inline guint64
gsched_spirv_truncate (guint64 number, guint bits)
{
  return bits < 64 ? number & ((G_GUINT64_CONSTANT (1) << bits) - 1) : number;
}

static inline gint64
gsched_spirv_to_signed (guint64 number, guint bits)
{
  guint64 sign = G_GUINT64_CONSTANT (1) << (CLAMP (bits, 1, 64) - 1);

  return (gint64) ((number ^ sign) - sign);
}

/* Applies @opcode to as many @arguments as it takes. @bits is the width of the first. The caller truncates @result to
 * its type. A division by zero gives 0. Returns FALSE for any other kind of operation. */
gboolean gsched_spirv_compute (SpvOp opcode, const guint64 arguments[3], guint bits, guint64 *result);
