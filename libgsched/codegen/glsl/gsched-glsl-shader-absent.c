/* Takes the place of this folder in a build without a GLSL compiler. It refuses every kernel.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/glsl/gsched-glsl-shader.h"

void
gsched_glsl_shader_init (GschedGlslShader *shader, const GschedKernelIr *ir, const GschedTarget *target)
{
  *shader = (GschedGlslShader){
    .refusal = g_strdup (_ ("This build of gsched has no GLSL compiler, so operators run only on the CPU")),
  };
}

void
gsched_glsl_shader_init_candidate (GschedGlslShader *shader,
                                   const GschedKernelIr *ir,
                                   const GschedTarget *target,
                                   guint candidate)
{
  gsched_glsl_shader_init (shader, ir, target);
}

guint64
gsched_glsl_shader_hash (const GschedGlslShader *shader)
{
  /* Only a shader with a text is hashed. */
  g_assert_not_reached ();
}

void
gsched_glsl_shader_clear (GschedGlslShader *shader)
{
  g_clear_pointer (&shader->refusal, g_free);
}
