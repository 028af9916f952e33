/* The interpreter's loops. Each does one instruction for a block of elements, its lanes, and the compiler vectorises
 * it.
 *
 * Lanes are an array of the C type of a GschedScalar. A bool is a byte of 0 or 1, and an index has 64 bits.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-kernel-ir.h"

/* A few dozen arrays of this many lanes stay in the first-level cache. */
#define GSCHED_MAX_LANES 512

/* The result overlaps no operand. */
typedef void (*GschedLanesFunc) (gpointer result, gconstpointer a, gconstpointer b, gconstpointer c, guint count);
/* Between lanes, and elements in memory that are @stride apart. */
typedef void (*GschedLoadFunc) (gpointer lanes, gconstpointer elements, gint64 stride, guint count);
typedef void (*GschedStoreFunc) (gpointer elements, gint64 stride, gconstpointer lanes, guint count);

static inline guint
gsched_lane_size (GschedScalar type)
{
  static const guint8 sizes[] = { 1, 8, 4, 4, 8, 8, 4, 8 };

  return sizes[type];
}

/* gsched-lanes-arithmetic.c: for any opcode but the two casts. @type is that of its last operand. */
GschedLanesFunc gsched_lanes_find_opcode (GschedOpcode opcode, GschedScalar type);

/* gsched-lanes-conversions.c */
GschedLanesFunc gsched_lanes_find_cast (GschedScalar from, GschedScalar to);
/* For NARROW, TO_BITS and FROM_BITS. */
GschedLanesFunc gsched_lanes_find_reformat (GschedInstructionKind kind, const GschedDtype *dtype);
GschedLoadFunc gsched_lanes_find_load (const GschedDtype *dtype);
GschedStoreFunc gsched_lanes_find_store (const GschedDtype *dtype);
void gsched_lanes_fill (gpointer lanes, GschedScalar type, GschedNumber number, guint count);

/* Defines a GschedLanesFunc from an expression of a, b and c. The types are A for the first, and T for the others. */
/* NOLINTBEGIN(bugprone-macro-parentheses): they are types */
#define GSCHED_DEFINE_LANES(name, Result, A, T, n_operands, expression)                                                \
  static void name (gpointer result, gconstpointer as, gconstpointer bs, gconstpointer cs, guint count)                \
  {                                                                                                                    \
    Result *restrict results = result;                                                                                 \
                                                                                                                       \
    for (guint i = 0; i < count; i++)                                                                                  \
      {                                                                                                                \
        A a = ((const A *) as)[i];                                                                                     \
        G_GNUC_UNUSED T b = (n_operands) > 1 ? ((const T *) bs)[i] : 0;                                                \
        G_GNUC_UNUSED T c = (n_operands) > 2 ? ((const T *) cs)[i] : 0;                                                \
                                                                                                                       \
        results[i] = (Result) (expression);                                                                            \
      }                                                                                                                \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
