/* Reflection: reads from a SPIR-V module what a user must give it. SPIRV-Cross parses the module.
 *
 * A reflector is that library's view of one module. gsched_shader_new() makes one, asks it
 * for the parts of the shader's interface, and frees it. One thread uses it, so it has no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <spirv_cross_c.h>

#include "base/gsched-value.h"
#include "kernel/gsched-spirv-images.h"
#include "kernel/gsched-spirv-types.h"

struct GschedShader;

typedef struct
{
  GBytes *code;             /* borrowed */
  spvc_context context;     /* owns all that SPIRV-Cross returns */
  spvc_compiler compiler;   /* answers questions about ids; it compiles nothing */
  spvc_resources resources; /* the module's variables, by their kind */
} GschedReflector;

/* @code is a valid module with one entry point. */
GschedReflector *gsched_reflector_new (GBytes *code, GError **error);
void gsched_reflector_free (GschedReflector *reflector);

/* The parts of the interface, each in a file gsched-reflect-*.c. They fill results that start empty, and that the
 * caller clears even after a failure. */

/* The bindings, ascending by set, binding and element, with their blocks and images, and the bare samplers. @types and
 * @values are for the constants' defaults. */
gboolean gsched_reflect_bindings (const GschedReflector *reflector,
                                  const GschedSpirvTypes *types,
                                  const guint32 *values,
                                  struct GschedShader *shader,
                                  GError **error);
/* A step of that. @bindings receives one for each place that has an image or a sampler, with a name that it borrows
 * from @images. */
gboolean gsched_reflect_images (const GschedReflector *reflector,
                                const GschedSpirvTypes *types,
                                const guint32 *values,
                                GschedSpirvImages *images,
                                GschedBindings *bindings,
                                GError **error);
/* The parameters and the addresses among them, once the bindings are there. */
gboolean gsched_reflect_params (const GschedReflector *reflector,
                                const GschedSpirvTypes *types,
                                struct GschedShader *shader,
                                GError **error);
/* The specialization constants. @defaults receives a new block with their default values. */
gboolean
gsched_reflect_constants (const GschedReflector *reflector, GschedLayout *constants, guint8 **defaults, GError **error);

/* What those files share. */

/* Turns the @result of a call to SPIRV-Cross into an error, unless it is a success. */
gboolean gsched_reflector_check (const GschedReflector *reflector, spvc_result result, GError **error);
/* Returns the length of @list. */
gsize
gsched_reflect_list_resources (spvc_resources resources, spvc_resource_type kind, const spvc_reflected_resource **list);
/* A copy of @name in UTF-8, or @number as text if there is no name: a module need not have any. */
char *gsched_reflect_name_or_number (const char *name, guint number);
/* The dtype of each scalar in @type, or NULL if there is no such dtype. */
const GschedDtype *gsched_reflect_dtype (spvc_type type);
/* The elements in all dimensions of an array, up to G_MAXUINT32, and 1 for any other type. It is 0 if a length is
 * missing or is a specialization constant. */
guint64 gsched_reflect_count_elements (spvc_type type);

static inline spvc_type
gsched_reflector_get_type (const GschedReflector *reflector, spvc_type_id id)
{
  return spvc_compiler_get_type_handle (reflector->compiler, id);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedReflector, gsched_reflector_free)
