/* What the files that are built for each instruction set share. The build defines GSCHED_ISA as the set's name.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-loops.h"

/* Each build has symbols of its own. */
#define ISA_SYMBOL(name) G_PASTE (gsched_##name##_, GSCHED_ISA)

GschedLanesFunc ISA_SYMBOL (find_opcode) (GschedOpcode opcode, GschedScalar type);
GschedLanesFunc ISA_SYMBOL (find_f32_function) (GschedOpcode opcode);
GschedLanesFunc ISA_SYMBOL (find_cast) (GschedScalar from, GschedScalar to);
const GschedFormatLoops *ISA_SYMBOL (find_format) (const GschedDtype *dtype);
GschedFoldFunc ISA_SYMBOL (find_fold) (GschedOpcode opcode, GschedScalar type);
GschedScanFunc ISA_SYMBOL (find_scan) (GschedOpcode opcode, GschedScalar type);
const GschedProductLoops *ISA_SYMBOL (find_product) (GschedScalar type);
void ISA_SYMBOL (weigh_channels) (const GschedBlockProduct *p);
void ISA_SYMBOL (run_chain) (const GschedChain *chain, GschedMatrix sums, GschedChainPart part);
void ISA_SYMBOL (sigmoid) (gpointer result, gconstpointer a, gconstpointer b, gconstpointer c, gint64 count);
void ISA_SYMBOL (copy) (gpointer to, gconstpointer from, GschedScalar type, const GschedLaneRect *rectangle);
/* A GschedFormatLoops' load for elements of 32 bits. */
void ISA_SYMBOL (load_words) (gpointer lanes, gconstpointer elements, const GschedLaneRect *rectangle);

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

/* The sums of a product's tile stay in registers. With a row of b and an element of a, they fill 32 of them, or 16. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define TILE_VECTORS 4
#else
#define TILE_VECTORS 2
#endif

#if defined(__FMA__) || defined(__aarch64__)
#define FUSES 1
#else
#define FUSES 0
#endif

#define ALWAYS_INLINE static inline __attribute__ ((always_inline))
#define UNROLLED _Pragma ("GCC unroll 16")
/* No iteration of the next loop reads what another writes. */
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma ("GCC ivdep")
#endif

/* Into the first-level cache, or only the second. The address need not be valid. */
/* NOLINTBEGIN(performance-no-int-to-ptr) */
#define PREFETCH_NEAR(base, distance)                                                                                  \
  __builtin_prefetch ((gpointer) ((guintptr) (base) + (distance) * sizeof *(base)), 0, 3)
#define PREFETCH_FAR(address) __builtin_prefetch ((gpointer) (address), 0, 2)
/* NOLINTEND(performance-no-int-to-ptr) */

ALWAYS_INLINE float
float_from_bits (guint32 bits)
{
  float value;

  memcpy (&value, &bits, sizeof value);
  return value;
}

ALWAYS_INLINE guint32
float_to_bits (float value)
{
  guint32 bits;

  memcpy (&bits, &value, sizeof bits);
  return bits;
}

/* These keep a NaN. The second choice is one instruction, and the first is easy to predict. */
#define FLOAT_MIN(a, b) ((a) != (a) ? (a) : (a) < (b) ? (a) : (b))
#define FLOAT_MAX(a, b) ((a) != (a) ? (a) : (a) > (b) ? (a) : (b))

/* Defines a GschedLanesFunc from an expression of a, b and c. The types are A for the first, and T for the others. */
/* NOLINTBEGIN(bugprone-macro-parentheses): they are types */
/* clang-format off */
#define DEFINE_LANES(name, Result, A, T, n_operands, expression) \
  static void name (gpointer result, gconstpointer as, gconstpointer bs, gconstpointer cs, gint64 count) \
  { \
    INDEPENDENT for (gint64 i = 0; i < count; i++) \
      { \
        A a = ((const A *) as)[i]; \
        G_GNUC_UNUSED T b = (n_operands) > 1 ? ((const T *) bs)[i] : 0; \
        G_GNUC_UNUSED T c = (n_operands) > 2 ? ((const T *) cs)[i] : 0; \
        ((Result *) result)[i] = (Result) (expression); \
      } \
  }
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */
