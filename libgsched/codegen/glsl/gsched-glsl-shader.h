/* Makes the text of the compute shader that runs a kernel, and the parameters of its launch.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-kernel-ir.h"
#include "codegen/gsched-target.h"

typedef struct
{
  char *text;           /* NULL if the target's GPUs cannot run the kernel */
  char *refusal;        /* and then why not */
  GschedIndices params; /* a word for each member of the push constants, and then of the uniform block */
  guint64 n_invocations;
  guint candidate; /* which of the template's ways to run the kernel it is */
  guint n_candidates;
} GschedGlslShader;

/* Makes the candidate that the target's choices name, or else the first. */
void gsched_glsl_shader_init (GschedGlslShader *shader, const GschedKernelIr *ir, const GschedTarget *target);
/* A @candidate that the template lacks counts as 0. */
void gsched_glsl_shader_init_candidate (GschedGlslShader *shader,
                                        const GschedKernelIr *ir,
                                        const GschedTarget *target,
                                        guint candidate);
/* The first candidate's hash is its kernel's key among the choices. */
guint64 gsched_glsl_shader_hash (const GschedGlslShader *shader);
void gsched_glsl_shader_clear (GschedGlslShader *shader);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedGlslShader, gsched_glsl_shader_clear)
