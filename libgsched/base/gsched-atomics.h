/* The optional atomic operations of shaders. Vulkan has a feature for each in buffers, and another in shared memory:
 * AMD's RDNA 2 adds floats only in the latter.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

/* X (constant, the end of the feature's name). A float's plain ones are load, store and exchange. */
#define GSCHED_FOR_EACH_ATOMIC(X)                                                                                      \
  X (INT64, "Int64Atomics")                                                                                            \
  X (FLOAT16, "Float16Atomics")                                                                                        \
  X (FLOAT16_ADD, "Float16AtomicAdd")                                                                                  \
  X (FLOAT16_MIN_MAX, "Float16AtomicMinMax")                                                                           \
  X (FLOAT32, "Float32Atomics")                                                                                        \
  X (FLOAT32_ADD, "Float32AtomicAdd")                                                                                  \
  X (FLOAT32_MIN_MAX, "Float32AtomicMinMax")                                                                           \
  X (FLOAT64, "Float64Atomics")                                                                                        \
  X (FLOAT64_ADD, "Float64AtomicAdd")                                                                                  \
  X (FLOAT64_MIN_MAX, "Float64AtomicMinMax")

typedef enum
{
#define GSCHED_ATOMIC_CONSTANT(constant, name) GSCHED_ATOMIC_##constant,
  GSCHED_FOR_EACH_ATOMIC (GSCHED_ATOMIC_CONSTANT)
#undef GSCHED_ATOMIC_CONSTANT
      GSCHED_N_ATOMICS
} GschedAtomic;

/* A set of them is a guint64, with a bit for each in buffers, and above those one for each in shared memory. */
#define GSCHED_BUFFER_ATOMIC(constant) ((guint64) 1 << GSCHED_ATOMIC_##constant)
#define GSCHED_SHARED_ATOMIC(constant) (GSCHED_BUFFER_ATOMIC (constant) << GSCHED_N_ATOMICS)
#define GSCHED_N_ATOMIC_BITS (2 * GSCHED_N_ATOMICS)

/* The name of the feature for that bit of a set, in messages and machine files. */
static inline const char *
gsched_atomic_name (guint bit)
{
#define GSCHED_ATOMIC_NAMES(constant, name) { "shaderBuffer" name, "shaderShared" name },
  static const char *const names[][2] = { GSCHED_FOR_EACH_ATOMIC (GSCHED_ATOMIC_NAMES) };
#undef GSCHED_ATOMIC_NAMES

  return names[bit % GSCHED_N_ATOMICS][bit / GSCHED_N_ATOMICS];
}

/* The set that has only the feature called @name, or 0 if there is none. */
static inline guint64
gsched_atomic_find (const char *name)
{
  for (guint bit = 0; bit < GSCHED_N_ATOMIC_BITS; bit++)
    if (g_str_equal (gsched_atomic_name (bit), name))
      return (guint64) 1 << bit;
  return 0;
}
