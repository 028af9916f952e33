/* Makes a kernel that the executor can launch out of a kernel's IR: a C function, and a shader where a GPU may run it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-kernel-ir.h"
#include "codegen/gsched-target.h"
#include "kernel/gsched-shader-cache.h"

/* A kernel, with all that its launch takes but the arguments, which are those of the IR. It never changes. */
typedef struct
{
  GschedKernelDef *def;
  GschedCachedShader *shader; /* may be NULL */
  GschedVariant variant;
  GschedArgSettings settings;
  guint8 *constants;
  guint8 *params; /* as the def's layout has them */
  guint64 size[3];
  guint candidate; /* of its shader */
} GschedGeneratedKernel;

/* It has no shader without a cache of @shaders, nor if the target's GPUs lack what it needs. */
GschedGeneratedKernel *
gsched_generate_kernel (GschedKernelIr *ir, const GschedTarget *target, GschedShaderCache *shaders, GError **error);
void gsched_generated_kernel_free (GschedGeneratedKernel *kernel);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedGeneratedKernel, gsched_generated_kernel_free)
