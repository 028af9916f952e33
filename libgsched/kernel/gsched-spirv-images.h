/* The variables of a module that are images or samplers, and what its code does with each.
 *
 * Several variables may share a binding, and reflection merges those (gsched-reflect-bindings.c). A GschedShader owns
 * its list, which never changes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-binding.h"
#include "kernel/gsched-spirv.h"

typedef enum
{
  GSCHED_IMAGE_USAGE_NAMED = 1 << 0, /* the code refers to it */
  GSCHED_IMAGE_USAGE_READ = 1 << 1,
  GSCHED_IMAGE_USAGE_WRITE = 1 << 2,
  GSCHED_IMAGE_USAGE_ATOMIC = 1 << 3,
  GSCHED_IMAGE_USAGE_SAMPLE = 1 << 4,     /* a sampler filters and addresses it */
  GSCHED_IMAGE_USAGE_GATHER = 1 << 5,     /* a sampler only addresses it */
  GSCHED_IMAGE_USAGE_NORMALIZED = 1 << 6, /* in a way that Vulkan allows only with normalized coordinates */
  GSCHED_IMAGE_USAGE_COMPARE = 1 << 7,    /* as a shadow map */
  GSCHED_IMAGE_USAGE_FLOAT_ADD = 1 << 8,  /* these two are atomic operations */
  GSCHED_IMAGE_USAGE_FLOAT_MIN_MAX = 1 << 9,
  GSCHED_IMAGE_USAGE_DYNAMIC = 1 << 10, /* an array with an index that is no constant */
  GSCHED_IMAGE_USAGE_WHOLE = 1 << 11,   /* an array that is not only indexed: it is passed to a function, say */

  GSCHED_IMAGE_USAGE_SAMPLER = GSCHED_IMAGE_USAGE_SAMPLE | GSCHED_IMAGE_USAGE_GATHER,
} GschedImageUsage;

typedef struct
{
  guint32 id;
  guint32 element_type; /* the id of its type, or that of an array's elements */
  GschedBindingKind kind;
  GschedImageDeclaration image;
  const char *obstacle; /* as in "a texel buffer", if it is something that no kernel can be given; else NULL */
  gboolean is_array;
  guint32 length; /* the id of the constant that is an array's length, or 0 */
  GschedImageUsage usage;

  /* Reflection fills these. */
  char *name;
  guint32 set;
  guint32 binding;
} GschedImageVariable;

/* A texture that the code samples or gathers with a bare sampler. Both are indices of variables. */
typedef struct
{
  guint32 texture;
  guint32 sampler;
  GschedImageUsage usage;
} GschedSampledTexture;

typedef struct
{
  GSCHED_VECTOR (GschedImageVariable) variables; /* in the module's order */
  GSCHED_VECTOR (GschedSampledTexture) samplings;
} GschedSpirvImages;

/* @code is a valid module after gsched_spirv_strip(). */
void gsched_spirv_images_init (GschedSpirvImages *images, GBytes *code);
void gsched_spirv_images_clear (GschedSpirvImages *images);
/* A step of gsched_spirv_images_init(), which finds the usages and the samplings (gsched-spirv-image-access.c). */
void gsched_spirv_images_trace (GschedSpirvImages *images, GBytes *code);

/* As in "rgba8 image2D[4]" or "usampler3D". */
char *gsched_image_variable_to_string (const GschedImageVariable *variable, const guint32 *values);

/* Whether the code uses @variable, and it is declared at the place of @binding. */
static inline gboolean
gsched_image_variable_uses (const GschedImageVariable *variable, const GschedBinding *binding)
{
  return variable->usage != 0 && variable->set == binding->set && variable->binding == binding->binding;
}
