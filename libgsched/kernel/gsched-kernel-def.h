/* A kernel: a shader for GPUs, a C function for the CPU, or both. It is the plain struct behind GschedKernel.
 *
 * It is immutable once it is shared, and counts references: graphs, plans and running work hold it, on any thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-routine.h"
#include "kernel/gsched-shader.h"

/* How to make a kernel of a shader. It is the plain struct behind GschedKernelOptions, and any member may be NULL. */
typedef struct
{
  char **defines;             /* each "NAME" or "NAME=VALUE" */
  GPtrArray *include_folders; /* of GFile */
  char *entry_point;
  guint32 subgroup_size; /* 0 leaves it to the device */
} GschedKernelOptionsDef;

typedef struct
{
  GschedRoutine routine; /* first, so that it leads back to the kernel; its @run is NULL without @func */
  char *name;
  guint64 key; /* tells kernels apart in the history of costs */

  GschedShader *shader; /* may be NULL */
  char *source;         /* GLSL that needs no other file; NULL for SPIR-V */
  char **defines;
  GPtrArray *files;           /* the GFiles that it was read from; may be NULL */
  gboolean names_entry_point; /* the user chose the shader's entry point */
  char *why_no_shader;        /* of an operator's kernel that the GPUs cannot run */

  GschedKernelFunc func;
  gpointer user_data;
  GDestroyNotify destroy;
  gboolean has_closure; /* @destroy is the user's, so it must run on the context's thread */
  gboolean is_operator; /* the library wrote it, so its arguments need no warnings */
  guint64 work_bytes;   /* its arithmetic takes as long as moving this many bytes; 0 if that is not known */

  /* These point into @shader, or else at the next two. */
  const GschedBindings *bindings;
  const GschedLayout *params;
  const GschedLayout *constants;
  GschedBindings declared_bindings;
  GschedLayout declared_params;
} GschedKernelDef;

/* These three copy what they need of @options, which may be NULL. */
GschedKernelDef *gsched_kernel_def_new_from_spirv (const char *name,
                                                   GBytes *spirv,
                                                   const GschedKernelOptionsDef *options,
                                                   GError **error);
/* `#include` is relative to @folder. With NULL, that is the first include folder, or else the current folder. */
GschedKernelDef *gsched_kernel_def_new_from_glsl (
    const char *name, const char *source, const GschedKernelOptionsDef *options, GFile *folder, GError **error);
/* Reads @file as GLSL or as SPIR-V. */
GschedKernelDef *gsched_kernel_def_load (const char *name,
                                         GFile *file,
                                         gboolean is_spirv,
                                         const GschedKernelOptionsDef *options,
                                         GCancellable *cancellable,
                                         GError **error);

/* These two take over @user_data, also when they fail. The second makes a new kernel with the shader of @base. */
GschedKernelDef *gsched_kernel_def_new_from_func (const char *name,
                                                  const char *signature,
                                                  guint64 grain,
                                                  GschedKernelFunc func,
                                                  gpointer user_data,
                                                  GDestroyNotify destroy,
                                                  GError **error);
GschedKernelDef *gsched_kernel_def_with_func (const GschedKernelDef *base,
                                              guint64 grain,
                                              GschedKernelFunc func,
                                              gpointer user_data,
                                              GDestroyNotify destroy,
                                              GError **error);

GschedKernelDef *gsched_kernel_def_ref (GschedKernelDef *kernel);
void gsched_kernel_def_unref (GschedKernelDef *kernel);

/* Checks of a launch that hold on every device: its number of arguments, the length of each, and its size. */
gboolean gsched_kernel_def_check_count (const GschedKernelDef *kernel, gsize n_args, GError **error);
gboolean gsched_binding_check_length (const GschedBinding *binding, guint64 bytes, GError **error);
gboolean gsched_check_size (const guint64 size[3], GError **error);
/* Whether a size can be read from such an array. The message lacks its subject, which the caller puts before it. */
gboolean gsched_check_size_from (const GschedDtype *dtype, guint64 n_elements, GError **error);

/* @options may be NULL. The copy is the caller's to clear. */
GschedKernelOptionsDef gsched_kernel_options_def_copy (const GschedKernelOptionsDef *options);
void gsched_kernel_options_def_add_folder (GschedKernelOptionsDef *options, GFile *folder);
void gsched_kernel_options_def_clear (GschedKernelOptionsDef *options);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedKernelOptionsDef, gsched_kernel_options_def_clear)
/* Whether it is an operator's that no GPU can run. Unless it is pinned, the CPU then runs it even if the user has left
 * that device out. */
static inline gboolean
gsched_kernel_def_needs_host (const GschedKernelDef *kernel)
{
  return kernel->is_operator && kernel->shader == NULL;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedKernelDef, gsched_kernel_def_unref)
