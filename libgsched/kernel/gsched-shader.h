/* A validated SPIR-V compute module, and what reflection found in it. Immutable, and safe to share between threads.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-limits.h"
#include "base/gsched-value.h"

/* One argument. An array of blocks gives one for each element. */
typedef struct
{
  char *name;
  guint32 set;
  guint32 binding;
  guint32 element;
  gboolean uniform;
  GschedAccess access;
  guint64 min_bytes; /* the block without its unsized array */
} GschedBinding;

typedef GSCHED_VECTOR (GschedBinding) GschedBindings;

typedef struct
{
  GBytes *code;
  char *checksum;
  char *entry_point;
  guint64 features;
  GschedBindings bindings; /* ascending by set, binding and element */
  GschedLayout params;     /* push constants */
  GschedLayout constants;  /* specialization constants, 8 bytes apart */
  guint8 *default_constants;
} GschedShader;

/* What a shader asks of a device once its specialization constants have values. */
typedef struct
{
  guint64 workgroup[3];
  guint64 shared_bytes;
} GschedFootprint;

typedef struct
{
  const char *name; /* for messages; the file's path if there is one */
  const char *text;
  gsize length;
  const char *folder;         /* where #include looks first, or NULL */
  const char *const *defines; /* "NAME" or "NAME=VALUE"; may be NULL */
} GschedGlsl;

/* Returns SPIR-V. @standalone receives GLSL that gives the same module with the same defines and needs no other file.
 */
GBytes *gsched_glsl_compile (const GschedGlsl *glsl, char **standalone, GError **error);

GschedShader *gsched_shader_new (GBytes *spirv, GError **error);
GschedShader *gsched_shader_ref (GschedShader *shader);
void gsched_shader_unref (GschedShader *shader);

/* @constants is a block in the layout of @shader->constants. */
gboolean
gsched_shader_measure (const GschedShader *shader, const guint8 *constants, GschedFootprint *footprint, GError **error);

/* Whether a device can make a pipeline of the shader. The error names the limit. */
gboolean gsched_shader_check (const GschedShader *shader,
                              const GschedFootprint *footprint,
                              const GschedLimits *limits,
                              GError **error);
/* Whether a device can dispatch @size invocations. */
gboolean gsched_footprint_check_size (const GschedFootprint *footprint,
                                      const guint64 size[3],
                                      const GschedLimits *limits,
                                      GError **error);
/* Whether a device can bind those bytes of an aligned allocation. */
gboolean gsched_binding_check_range (
    const GschedBinding *binding, guint64 offset, guint64 size, const GschedLimits *limits, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedShader, gsched_shader_unref)
