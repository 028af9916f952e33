/* Chooses among the instruction sets that the loops were built for.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops.h"

extern const GschedCpuLoops gsched_loops_baseline, gsched_loops_avx2, gsched_loops_avx512;

const GschedCpuLoops *
gsched_cpu_loops_get (guint rank)
{
  const GschedCpuLoops *supported[3];
  guint count = 0;

#ifdef GSCHED_HAS_X86_LOOPS
  /* These are the features that meson.build asks the compiler for. */
  gboolean has_avx2 = __builtin_cpu_supports ("avx2") && __builtin_cpu_supports ("fma");
  gboolean has_avx512 = __builtin_cpu_supports ("avx512f") && __builtin_cpu_supports ("avx512vl") &&
                        __builtin_cpu_supports ("avx512bw") && __builtin_cpu_supports ("avx512dq");

  if (has_avx2 && has_avx512)
    supported[count++] = &gsched_loops_avx512;
  if (has_avx2)
    supported[count++] = &gsched_loops_avx2;
#endif
  supported[count++] = &gsched_loops_baseline;
  return rank < count ? supported[rank] : NULL;
}
