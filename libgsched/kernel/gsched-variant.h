/* A variant is a kernel with values for its specialization constants, and with the bindings that a launch fills
 * (gsched-arguments.h). Those may decide the size of a workgroup, its shared memory and its descriptors, so it is a
 * variant, not a kernel, that fits a device or has a cost.
 *
 * It is immutable. Whoever holds it keeps the kernel and the constants alive, and clears it in the end.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-arguments.h"

typedef struct
{
  const GschedKernelDef *kernel;
  const guint8 *constants;
  GschedShader *shader;           /* the kernel's, with its blocks laid out for the constants; may be NULL */
  const GschedBindings *bindings; /* one for each tensor, in the order in which they are given */
  GschedBindings *reordered; /* owned; it is @bindings for named arguments of a kernel with no shader, and else NULL */
  GschedFootprint footprint;
  guint64 key;
} GschedVariant;

/* @settings may be NULL, and need not outlive the call. After a failure there is nothing to clear, though clearing does
 * no harm. */
gboolean gsched_variant_init (GschedVariant *variant,
                              const GschedKernelDef *kernel,
                              const guint8 *constants,
                              const GschedArgSettings *settings,
                              GError **error);
void gsched_variant_clear (GschedVariant *variant);
/* A step of gsched_variant_init(), which returns a reference (gsched-variant-shader.c). */
GschedShader *gsched_variant_make_shader (const GschedKernelDef *kernel,
                                          const guint8 *constants,
                                          const GschedArgSettings *settings,
                                          GError **error);

/* Warnings (gsched-variant-warnings.c). Unless they warn, they neither allocate nor lock. */

/* Warns if @tensor does not suit the argument at @index, in a launch of @size invocations. */
void gsched_variant_warn_of_arg (const GschedVariant *variant,
                                 guint32 index,
                                 const GschedArrayType *tensor,
                                 const guint64 size[3]);
/* For a launch whose size is the @n_elements of its arguments. Warns if the workgroup has more than one axis. */
void gsched_variant_warn_of_no_size (const GschedVariant *variant, guint64 n_elements);

/* Whether a GPU with these limits can run it, or for NULL the CPU. */
gboolean gsched_variant_check (const GschedVariant *variant, const GschedLimits *limits, GError **error);
