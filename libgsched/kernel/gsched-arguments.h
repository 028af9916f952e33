/* Which of a kernel's bindings one launch fills, and how it samples. With the specialization constants, that decides
 * its variant.
 *
 * Most launches give one tensor for each argument, in order. Others name their tensors:
 *
 *   "x", or "0"       an argument, by its name or its index
 *   "x[2]"            an element of an array of images or of blocks
 *   "from"            a parameter that is a buffer reference or a uint64_t
 *
 * What gets no tensor then reads as zero if it is an element of an array of images, and has its members as parameters
 * if it is a uniform block. Any other binding needs a tensor, unless it is unused.
 *
 * A graph's node or a launch owns its settings, and has no lock for them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-kernel-def.h"

/* One tensor's place. @index counts the kernel's bindings, and after those its shader's addresses. */
typedef struct
{
  guint32 index;
  guint32 element;
} GschedArgId;

typedef struct
{
  char *name; /* of a binding that has a sampler or is a texture */
  GschedSamplerState state;
} GschedSamplerSetting;

/* All zeros is one tensor for each argument, and default samplers. */
typedef struct
{
  gboolean is_named;               /* @ids counts, even if it is empty */
  GSCHED_VECTOR (GschedArgId) ids; /* for each tensor that is given, in order */
  GSCHED_VECTOR (GschedSamplerSetting) samplers;
} GschedArgSettings;

/* Finds the place that @name means. The error suggests a near name. */
gboolean gsched_kernel_def_find_arg (const GschedKernelDef *kernel, const char *name, GschedArgId *id, GError **error);
/* The binding as it is declared, which tells the tensor's access. */
const GschedBinding *gsched_kernel_def_get_arg (const GschedKernelDef *kernel, GschedArgId id);

/* Fails if a place is given twice, or one that needs a tensor is not given. Here and in
 * gsched_arg_settings_takes_param(), NULL stands for settings that are all zeros. */
gboolean gsched_arg_settings_check (const GschedArgSettings *settings, const GschedKernelDef *kernel, GError **error);
/* Fails if the kernel has no such binding, or cannot use it so. */
gboolean gsched_arg_settings_set_sampler (GschedArgSettings *settings,
                                          const GschedKernelDef *kernel,
                                          const char *name,
                                          GschedSamplerState state,
                                          GError **error);
/* Whether @field of the kernel's parameters takes a value from the user. It does not if it is an address that is given
 * a tensor, or a member of a uniform block that is given one or is unused. */
gboolean gsched_arg_settings_takes_param (const GschedArgSettings *settings,
                                          const GschedKernelDef *kernel,
                                          const GschedField *field);
/* Appends bytes that are equal for equal settings. */
void gsched_arg_settings_append_key (const GschedArgSettings *settings, GByteArray *key);
/* Overwrites @to without clearing it. */
void gsched_arg_settings_copy (GschedArgSettings *to, const GschedArgSettings *from);
void gsched_arg_settings_clear (GschedArgSettings *settings);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedArgSettings, gsched_arg_settings_clear)
