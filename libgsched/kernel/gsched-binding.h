/* A binding is one way by which something reaches a shader: a descriptor, or an address among its parameters.
 *
 *   layout (set = 0, binding = 1) buffer Y { float y[]; };
 *
 * is the binding "y". A GschedShader owns its bindings. There are two views of them:
 *
 * A kernel's own shader lists them as they are declared. Each in its @bindings is one item of a user's arguments: an
 * array of blocks with a fixed length has one for each element. Any other array is a list, and has one for all.
 *
 * A variant's shader lists them as one launch fills them (gsched-arguments.h). Its @bindings has one for each tensor
 * that was given, in that order, so binding i goes with a node's use i and a command's region i. The descriptors that
 * take no tensor are in its @fixed_bindings.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-image.h"

/* Bounds a shader's bindings, their numbers and the lengths of its arrays of images. It is far above any device's
 * limit, and keeps a damaged module from making us allocate much. */
#define GSCHED_MAX_BINDINGS 65536

typedef enum
{
  GSCHED_BINDING_STORAGE_BUFFER, /* also the memory of a C function */
  GSCHED_BINDING_UNIFORM_BUFFER,
  GSCHED_BINDING_STORAGE_IMAGE,
  GSCHED_BINDING_TEXTURE,          /* an image that is sampled with a separate sampler */
  GSCHED_BINDING_COMBINED_SAMPLER, /* a texture with its sampler */
  GSCHED_BINDING_SAMPLER,          /* a bare one, which takes no tensor */
  GSCHED_BINDING_ADDRESS,          /* a buffer reference: no descriptor, but 8 bytes of the parameters */
} GschedBindingKind;

/* How a texture is read. All zeros is the default. */
typedef struct
{
  guint8 filter;      /* a GschedSamplerFilter */
  guint8 address;     /* a GschedSamplerAddress */
  guint8 coordinates; /* a GschedSamplerCoordinates */
  guint8 is_srgb;     /* 8-bit texels are decoded to linear light */
} GschedSamplerState;

typedef struct
{
  char *name;
  GschedBindingKind kind;
  guint32 set;     /* the descriptor set */
  guint32 binding; /* the number within that set */
  guint32 index;   /* as declared: among the arguments, then the addresses, then the bare samplers */
  gboolean is_array;
  gboolean is_list;    /* an array that is one argument: of images, or of blocks with no fixed length */
  guint32 element;     /* the index in an array, or 0 */
  GschedAccess access; /* what the code does with it; NONE if it reads and writes nothing */
  gboolean is_unused;  /* the code never names it, not even for its size, so it needs no descriptor */

  /* Of a buffer. */
  guint64 min_bytes;   /* the block without its unsized array */
  guint32 first_block; /* its declarations, among the shader's blocks (gsched-interface-block.h) */
  guint32 n_blocks;

  /* Of an image. */
  GschedImageDeclaration image;
  guint32 length;           /* of an array, or 0 if it states none or a specialization constant sets it */
  gboolean has_other_types; /* the code also uses it through a variable that @image does not suit */
  gboolean has_atomics;
  gboolean is_filtered; /* the code samples it, not only fetches texels; in a variant, with a linear filter too */

  /* In a variant. A texture has only @is_srgb, and a bare sampler all but that. */
  GschedSamplerState sampler;

  /* Of an address, and of a uniform block whose members are parameters: where it lies in the parameters' bytes. */
  guint32 param_offset;
  guint32 param_bytes;
} GschedBinding;

typedef GSCHED_VECTOR (GschedBinding) GschedBindings;

static inline gboolean
gsched_binding_is_image (const GschedBinding *binding)
{
  return binding->kind == GSCHED_BINDING_STORAGE_IMAGE || binding->kind == GSCHED_BINDING_TEXTURE ||
         binding->kind == GSCHED_BINDING_COMBINED_SAMPLER;
}

/* Whether byte @offset of the parameters belongs to it. */
static inline gboolean
gsched_binding_has_param (const GschedBinding *binding, guint32 offset)
{
  return offset >= binding->param_offset && offset - binding->param_offset < binding->param_bytes;
}

/* Whether a variant's binding takes a place in a descriptor set. */
static inline gboolean
gsched_binding_has_descriptor (const GschedBinding *binding)
{
  return !binding->is_unused && binding->kind != GSCHED_BINDING_ADDRESS;
}
