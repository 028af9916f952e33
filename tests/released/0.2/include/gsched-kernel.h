/* A shader, a C function, or both.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include <gio/gio.h>

#include "gsched-kernel-options.h"
#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_KERNEL (gsched_kernel_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedKernel, gsched_kernel, GSCHED, KERNEL, GObject)

GSCHED_AVAILABLE_IN_ALL
GschedKernel *gsched_kernel_new_from_glsl (const char *name, const char *source, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedKernel *gsched_kernel_new_from_glsl_full (
    const char *name, const char *source, const char *const *defines, GFile *folder, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_kernel_new_from_glsl_async (const char *name,
                                        const char *source,
                                        const char *const *defines,
                                        GFile *folder,
                                        GCancellable *cancellable,
                                        GAsyncReadyCallback callback,
                                        gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
GschedKernel *gsched_kernel_new_from_glsl_finish (GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedKernel *gsched_kernel_new_from_spirv (const char *name, GBytes *spirv, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedKernel *gsched_kernel_new_from_file (
    const char *name, GFile *file, const char *const *defines, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedKernel *gsched_kernel_new_from_glsl_with_options (const char *name,
                                                        const char *source,
                                                        GschedKernelOptions *options,
                                                        GError **error);
GSCHED_AVAILABLE_IN_0_2
void gsched_kernel_new_from_glsl_with_options_async (const char *name,
                                                     const char *source,
                                                     GschedKernelOptions *options,
                                                     GCancellable *cancellable,
                                                     GAsyncReadyCallback callback,
                                                     gpointer user_data);
GSCHED_AVAILABLE_IN_0_2
GschedKernel *gsched_kernel_new_from_glsl_with_options_finish (GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedKernel *gsched_kernel_new_from_spirv_with_options (const char *name,
                                                         GBytes *spirv,
                                                         GschedKernelOptions *options,
                                                         GError **error);
GSCHED_AVAILABLE_IN_0_2
void gsched_kernel_new_from_spirv_with_options_async (const char *name,
                                                      GBytes *spirv,
                                                      GschedKernelOptions *options,
                                                      GCancellable *cancellable,
                                                      GAsyncReadyCallback callback,
                                                      gpointer user_data);
GSCHED_AVAILABLE_IN_0_2
GschedKernel *gsched_kernel_new_from_spirv_with_options_finish (GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedKernel *gsched_kernel_new_from_file_with_options (
    const char *name, GFile *file, GschedKernelOptions *options, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_0_2
void gsched_kernel_new_from_file_with_options_async (const char *name,
                                                     GFile *file,
                                                     GschedKernelOptions *options,
                                                     GCancellable *cancellable,
                                                     GAsyncReadyCallback callback,
                                                     gpointer user_data);
GSCHED_AVAILABLE_IN_0_2
GschedKernel *gsched_kernel_new_from_file_with_options_finish (GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedKernel *gsched_kernel_new_from_func (const char *name,
                                           const char *signature,
                                           guint64 grain,
                                           GschedKernelFunc func,
                                           gpointer user_data,
                                           GDestroyNotify destroy,
                                           GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedKernel *gsched_kernel_with_func (GschedKernel *self,
                                       guint64 grain,
                                       GschedKernelFunc func,
                                       gpointer user_data,
                                       GDestroyNotify destroy,
                                       GError **error);

GSCHED_AVAILABLE_IN_ALL
const char *gsched_kernel_get_name (GschedKernel *self);
GSCHED_AVAILABLE_IN_ALL
guint gsched_kernel_get_n_args (GschedKernel *self);
GSCHED_AVAILABLE_IN_ALL
const char *gsched_kernel_get_arg_name (GschedKernel *self, guint index);
GSCHED_AVAILABLE_IN_ALL
GschedAccess gsched_kernel_get_arg_access (GschedKernel *self, guint index);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_kernel_get_arg_binding (GschedKernel *self, guint index, guint *set, guint *binding);
GSCHED_AVAILABLE_IN_ALL
GschedArgKind gsched_kernel_get_arg_kind (GschedKernel *self, guint index);
GSCHED_AVAILABLE_IN_0_2
char *gsched_kernel_describe_arg (GschedKernel *self, guint index);
GSCHED_AVAILABLE_IN_0_2
guint64 gsched_kernel_get_arg_stride (GschedKernel *self, guint index);
GSCHED_AVAILABLE_IN_0_2
char **gsched_kernel_list_arg_params (GschedKernel *self, guint index);
GSCHED_AVAILABLE_IN_0_2
char **gsched_kernel_list_samplers (GschedKernel *self);
GSCHED_AVAILABLE_IN_0_2
GschedAccess gsched_kernel_get_param_access (GschedKernel *self, const char *name);
GSCHED_AVAILABLE_IN_0_2
guint gsched_kernel_get_subgroup_size (GschedKernel *self);
GSCHED_AVAILABLE_IN_ALL
char **gsched_kernel_list_params (GschedKernel *self);
GSCHED_AVAILABLE_IN_ALL
char **gsched_kernel_list_constants (GschedKernel *self);
GSCHED_AVAILABLE_IN_ALL
char *gsched_kernel_describe_value (GschedKernel *self, const char *name, GError **error);
GSCHED_AVAILABLE_IN_ALL
guint gsched_kernel_get_workgroup_size (GschedKernel *self, guint axis);

G_END_DECLS
