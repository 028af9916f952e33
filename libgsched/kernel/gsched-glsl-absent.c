/* Takes the place of the GLSL compiler in a build without it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-glsl.h"

#include "base/gsched-errors.h"

gboolean
gsched_glsl_has_compiler (void)
{
  return FALSE;
}

GBytes *
gsched_glsl_compile (const GschedGlsl *glsl, char **standalone, GError **error)
{
  return gsched_fail_null (
      error, UNSUPPORTED,
      "This build of gsched has no GLSL compiler. Give it SPIR-V, which “gsched-inspect pack” makes "
      "of a graph file");
}
