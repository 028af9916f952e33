/* Compiles a compute shader from GLSL to SPIR-V. Any thread may do so at any time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-glsl-source.h"

/* FALSE in a build with -Dglsl=false, where compiling always fails. */
gboolean gsched_glsl_has_compiler (void);

/* Returns SPIR-V. @standalone receives new GLSL text that needs no other file, and gives the same module with the same
 * defines. That is what a saved graph holds. */
GBytes *gsched_glsl_compile (const GschedGlsl *glsl, char **standalone, GError **error);
