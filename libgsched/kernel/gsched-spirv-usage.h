/* What a shader's code does with the numbers in its buffers, as far as that shows what they mean.
 *
 * A type does not tell all. GLSL's `bool x[]` is `uint x[]` in SPIR-V, and a `uint` may be a number, four pixels, or
 * the bits of a float. These signs only decide whether to warn of a tensor's dtype, so a wrong guess changes no result.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-spirv-types.h"

typedef enum
{
  /* Of one variable. */
  GSCHED_USAGE_NAMED = 1 << 0,    /* the code refers to it */
  GSCHED_USAGE_BOOLEAN = 1 << 1,  /* a load is only compared with zero, or a store is of a bool */
  GSCHED_USAGE_COMPUTED = 1 << 2, /* a load or a store is neither that, nor a copy, nor the store of a constant */

  /* Of the whole module, and so set for each variable. */
  GSCHED_USAGE_BITS = 1 << 3,       /* it shifts or masks integers */
  GSCHED_USAGE_FLOAT_BITS = 1 << 4, /* it takes the bits of a float for an integer, or the reverse */
} GschedUsage;

/* Returns a new array with a set of GschedUsage for the id of each variable. */
guint8 *gsched_spirv_find_usages (GBytes *code, const GschedSpirvTypes *types);
