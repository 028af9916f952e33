/* A shader: a valid SPIR-V compute module, with what it needs from a user and from a device.
 *
 * gsched_shader_new() makes one in these steps:
 *
 *   1. It strips the module of what only tools need (gsched-spirv-strip.h), and validates it, so that no later code and
 *      no driver meets a damaged one. Of several entry points it keeps one (gsched-spirv-entry.h).
 *   2. It lists the bindings, parameters and specialization constants (gsched-reflector.h), and finds what the code
 *      reads and writes (gsched-spirv-access.h, gsched-spirv-images.h).
 *   3. It finds the features that a device must have (gsched-spirv-features.h).
 *
 * A shader knows no device. It is reference counted and never changes, so threads share it without a lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-limits.h"
#include "base/gsched-value.h"
#include "kernel/gsched-binding.h"
#include "kernel/gsched-interface-block.h"
#include "kernel/gsched-spirv-images.h"

typedef struct GschedShader
{
  GBytes *module; /* all that the user gave, aligned and in the host's byte order */
  GBytes *code;   /* what runs: @module, stripped, with one entry point */
  char *checksum; /* a SHA-256 of @code and of all else that a pipeline is made from, in hexadecimal */
  char *entry_point;
  char **entry_points;     /* the names of all compute ones in @module */
  guint64 features;        /* of GSCHED_FEATURE_BIT() */
  guint64 atomics;         /* see base/gsched-atomics.h */
  GschedBindings bindings; /* see gsched-binding.h */
  /* Bare samplers. In a variant, also the elements of arrays that read as zero, and the uniform blocks whose members
   * are parameters: with @bindings they fill every descriptor that the code names. */
  GschedBindings fixed_bindings;
  GschedBindings addresses;  /* the parameters that may be given a tensor; in a variant they are among @bindings */
  GschedLayout params;       /* push constants, and after them the members of each uniform block */
  guint32 push_bytes;        /* how many bytes of @params are push constants */
  guint32 subgroup_size;     /* that the kernel asks for, or 0 */
  GschedMatrixShape matrix;  /* of a generated shader that uses matrices (gsched-spirv-matrices.h); otherwise zeros */
  GschedLayout constants;    /* specialization constants, 8 bytes apart */
  guint8 *default_constants; /* a block in that layout */

  GschedInterfaceBlocks blocks;    /* ascending by set and binding */
  gboolean has_specialized_blocks; /* a specialization constant sets a length in one */
  guint32 specialized_push_type;   /* the id of the push constants' type if that holds for them, or 0 */
  GschedSpirvImages images;
  gboolean needs_pruning; /* no driver may be given @code as it is (gsched-spirv-prune.h) */
  gboolean binds_words;   /* each buffer is bound up to the end of its last word, which the code may read whole */
  gint *has_warned;       /* atomic flags: one for each binding, and one for a missing size */

  /* Set by gsched_shader_specialize(). Such a shader has its own code, checksum, blocks and two arrays of
   * bindings, and borrows the rest from this one. */
  struct GschedShader *base;
} GschedShader;

/* What one workgroup of a shader takes of a device. It depends on the values of the specialization constants. */
typedef struct
{
  guint64 workgroup[3]; /* invocations in x, y and z; each at least 1 */
  guint64 shared_bytes;
} GschedFootprint;

/* What a variant's shader takes of a device's descriptors. */
typedef struct
{
  guint64 n_sets; /* they are numbered from 0, and one that is left out counts too */
  guint64 by_kind[GSCHED_BINDING_ADDRESS];
} GschedDescriptorCounts;

/* @spirv may be any bytes, and a module may be in either byte order. */
GschedShader *gsched_shader_new (GBytes *spirv, GError **error);
/* @entry_point names a compute entry point. With NULL, as in gsched_shader_new(), it is "main", or else the first. */
GschedShader *gsched_shader_new_for_entry_point (GBytes *spirv, const char *entry_point, GError **error);
/* Sets @checksum for the code, the subgroup size and the matrices, in a shader that is not yet shared. */
void gsched_shader_update_checksum (GschedShader *shader);
GschedShader *gsched_shader_ref (GschedShader *shader);
void gsched_shader_unref (GschedShader *shader);

/* The blocks (gsched-shader-blocks.c). */

/* A new shader like @base, whose blocks are laid out for @constants. */
GschedShader *gsched_shader_specialize (GschedShader *base, const guint8 *constants, GError **error);

/* A new array with the value of each integer constant by its SPIR-V id, or 0 where it is not known. For NULL, the
 * specialization constants have the values that the module declares. */
guint32 *gsched_shader_evaluate_constants (const GschedShader *shader, const guint8 *constants);
/* Works out the footprint (gsched-spirv-footprint.c). @constants is a block in the layout of @shader->constants. */
gboolean gsched_shader_find_footprint (const GschedShader *shader,
                                       const guint8 *constants,
                                       GschedFootprint *footprint,
                                       GError **error);

/* The samplers of a kernel's own shader (gsched-shader-samplers.c). */

/* The binding of the sampler or the texture that is called @name. */
const GschedBinding *gsched_shader_find_sampler (const GschedShader *shader, const char *name, GError **error);
/* Whether Vulkan allows @state for what the code does with @binding. */
gboolean gsched_shader_check_sampler (const GschedShader *shader,
                                      const GschedBinding *binding,
                                      GschedSamplerState state,
                                      GError **error);
/* Sets @sampler and @is_filtered in @bindings, which are copies of the shader's, from the states that are @wanted. Both
 * arrays go by a binding's @index. */
gboolean gsched_shader_resolve_samplers (const GschedShader *shader,
                                         const GschedSamplerState *wanted,
                                         GschedBinding *bindings,
                                         GError **error);

/* Checks against a device's limits (gsched-shader-limits.c). An error names the limit as Vulkan does. */

GschedDescriptorCounts gsched_shader_count_descriptors (const GschedShader *shader);
/* Whether the device can make a pipeline of the shader. */
gboolean gsched_shader_check_limits (const GschedShader *shader,
                                     const GschedFootprint *footprint,
                                     const GschedLimits *limits,
                                     GError **error);
/* Whether it can dispatch @size invocations in x, y and z, as they are or folded (gsched-fold.h). */
gboolean gsched_shader_check_size (const GschedShader *shader,
                                   const GschedFootprint *footprint,
                                   const guint64 size[3],
                                   const GschedLimits *limits,
                                   GError **error);
/* Whether it can bind @size bytes at @offset of an allocation that is itself aligned. */
gboolean gsched_binding_check_range (
    const GschedBinding *binding, guint64 offset, guint64 size, const GschedLimits *limits, GError **error);

/* Whether an image of that size is within its limits. */
gboolean gsched_image_type_check_size (const GschedImageType *type,
                                       gboolean is_cube,
                                       const GschedLimits *limits,
                                       GError **error);
/* Whether it can make that image, and use it as the variant's @binding does. */
gboolean gsched_binding_check_image (const GschedBinding *binding,
                                     const GschedImageType *type,
                                     const GschedLimits *limits,
                                     GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedShader, gsched_shader_unref)
