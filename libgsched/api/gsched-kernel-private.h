/* The plain, immutable part of a kernel, which plans and running work hold.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-kernel.h"
#include "device/gsched-backend.h"

typedef struct
{
  GschedRoutine routine; /* its @run is NULL without @func */
  char *name;
  guint64 key; /* tells kernels apart in the history of costs */

  GschedShader *shader; /* may be NULL */
  char *source;         /* GLSL that needs no other file; NULL for SPIR-V */
  char **defines;

  GschedKernelFunc func;
  gpointer user_data;
  GDestroyNotify destroy;
  gboolean has_closure; /* @destroy is the user's, so it must run on the context's thread */
  guint64 work_bytes;   /* its arithmetic takes as long as moving this many bytes; 0 if that is not known */

  /* These point into @shader, or else at the next two. */
  const GschedBindings *bindings;
  const GschedLayout *params;
  const GschedLayout *constants;
  GschedBindings declared_bindings;
  GschedLayout declared_params;
} GschedKernelDef;

/* A kernel with values for its specialization constants. It owns neither. */
typedef struct
{
  const GschedKernelDef *code;
  const guint8 *constants;
  GschedFootprint footprint;
  guint64 key;
} GschedVariant;

gboolean
gsched_variant_init (GschedVariant *variant, const GschedKernelDef *code, const guint8 *constants, GError **error);
/* Whether a GPU with these limits can run it, or for NULL the CPU. */
gboolean gsched_variant_check (const GschedVariant *variant, const GschedLimits *limits, GError **error);
/* A launch's key in the history of costs. @key is GSCHED_FIRST_COST_KEY, mixed with the bytes of each argument. */
guint64 gsched_variant_hash (const GschedVariant *variant, guint64 key, const guint64 size[3]);
#define GSCHED_FIRST_COST_KEY 1

gboolean gsched_kernel_def_check_count (const GschedKernelDef *code, gsize n_args, GError **error);
gboolean gsched_binding_check_length (const GschedBinding *binding, guint64 bytes, GError **error);
gboolean gsched_check_size (const guint64 size[3], GError **error);

/* @self may be NULL, or any object. */
GschedKernelDef *gsched_kernel_get_code (GschedKernel *self, GError **error);
GschedKernelDef *gsched_kernel_def_ref (GschedKernelDef *code);
void gsched_kernel_def_unref (GschedKernelDef *code);
/* Reads a signature such as "read x, write y, f32 a" into the declared bindings and parameters. */
gboolean gsched_kernel_def_declare (GschedKernelDef *code, const char *signature, GError **error);

/* Reads @file as GLSL or as SPIR-V. */
GschedKernel *gsched_kernel_load (const char *name,
                                  GFile *file,
                                  gboolean is_spirv,
                                  const char *const *defines,
                                  GCancellable *cancellable,
                                  GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedKernelDef, gsched_kernel_def_unref)
