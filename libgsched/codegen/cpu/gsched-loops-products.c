/* The microkernels of products, for each type. This is the one file in which multiply and add may be fused.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops-private.h"

/* The sums that stay in registers. With a row of b and an element of a, they fill 32 registers, or 16. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define TILE_ROWS 8
#define TILE_VECTORS 3
#else
#define TILE_ROWS 6
#define TILE_VECTORS 2
#endif

/* The other microkernels keep this many vectors of sums, which hides the latency of an addition. */
#define N_SUMS 4
/* Of the columns that multiply_packed() may turn into rows, on its stack. */
#define MAX_DOTTED_DEPTH 512

/* b comes from the second-level cache, which takes about as long as this many steps. */
#define STEPS_AHEAD 4

#define T float
#include "codegen/cpu/gsched-microkernels.h"
#define T double
#include "codegen/cpu/gsched-microkernels.h"
#define T guint32
#include "codegen/cpu/gsched-microkernels.h"
#define T guint64
#include "codegen/cpu/gsched-microkernels.h"

const GschedProductLoops *
ISA_SYMBOL (find_product) (GschedScalar type)
{
  /* Integers wrap round, so their signs do not matter. */
  static const GschedProductLoops *const loops[] = {
    [GSCHED_SCALAR_I32] = &loops_guint32, [GSCHED_SCALAR_U32] = &loops_guint32, [GSCHED_SCALAR_I64] = &loops_guint64,
    [GSCHED_SCALAR_U64] = &loops_guint64, [GSCHED_SCALAR_F32] = &loops_float,   [GSCHED_SCALAR_F64] = &loops_double,
  };

  gsched_assert (loops[type] != NULL);
  return loops[type];
}
