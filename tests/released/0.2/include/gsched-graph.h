/* What to compute: tensors, and operations on them in order.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include <gio/gio.h>

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_GRAPH (gsched_graph_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedGraph, gsched_graph, GSCHED, GRAPH, GObject)

/**
 * GschedCallbackFunc:
 * @args: (array length=n_args) (transfer none): the tensors that it reads, and then those that it writes
 * @n_args: their number
 * @user_data: (closure): the callback's data
 * @error: return location for an error
 *
 * The body of a callback operation. It runs on the context's thread, so it may be written in any
 * language. The mappings end when it returns.
 *
 * Returns: whether it succeeded
 */
typedef gboolean (*GschedCallbackFunc) (GschedMapping **args, gsize n_args, gpointer user_data, GError **error);

GSCHED_AVAILABLE_IN_ALL
gboolean gsched_fail_callback (const char *message);

GSCHED_AVAILABLE_IN_ALL
GschedGraph *gsched_graph_new (void);
GSCHED_AVAILABLE_IN_ALL
GschedGraph *gsched_graph_new_from_json (const char *json, GFile *folder, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedGraph *gsched_graph_new_from_file (GFile *file, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_graph_new_from_file_async (GFile *file,
                                       GCancellable *cancellable,
                                       GAsyncReadyCallback callback,
                                       gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
GschedGraph *gsched_graph_new_from_file_finish (GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedGraph *
gsched_graph_new_from_onnx (GFile *file, GschedPlanOptions *options, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_graph_new_from_onnx_async (GFile *file,
                                       GschedPlanOptions *options,
                                       GCancellable *cancellable,
                                       GAsyncReadyCallback callback,
                                       gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
GschedGraph *gsched_graph_new_from_onnx_finish (GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_graph_save (GschedGraph *self, GFile *file, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_graph_save_compiled (GschedGraph *self, GFile *file, GCancellable *cancellable, GError **error);

GSCHED_AVAILABLE_IN_ALL
GschedTensor *gsched_graph_add_input (
    GschedGraph *self, const char *name, const char *dtype, const char *const *shape, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedTensor *gsched_graph_add_output (
    GschedGraph *self, const char *name, const char *dtype, const char *const *shape, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedTensor *gsched_graph_add_temporary (
    GschedGraph *self, const char *name, const char *dtype, const char *const *shape, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedTensor *gsched_graph_add_constant (GschedGraph *self,
                                         const char *name,
                                         const char *dtype,
                                         const gint64 *shape,
                                         gsize rank,
                                         GBytes *bytes,
                                         GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedTensor *gsched_graph_add_constant_from_npy (
    GschedGraph *self, const char *name, GFile *file, const char *dtype, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedTensor *gsched_graph_add_view (GschedGraph *self,
                                     const char *name,
                                     GschedTensor *base,
                                     const char *offset,
                                     const char *const *shape,
                                     GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_graph_add_param (GschedGraph *self, const char *name, const GValue *value, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_graph_set_param_info (GschedGraph *self,
                                      const char *name,
                                      const char *label,
                                      const char *description,
                                      double minimum,
                                      double maximum,
                                      GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_graph_get_param_info (GschedGraph *self,
                                      const char *name,
                                      const char **label,
                                      const char **description,
                                      double *minimum,
                                      double *maximum);

GSCHED_AVAILABLE_IN_ALL
GschedOperation *gsched_graph_add_kernel (
    GschedGraph *self, GschedKernel *kernel, GschedTensor **args, gsize n_args, const char *name, GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedOperation *gsched_graph_add_kernel_named (GschedGraph *self,
                                                GschedKernel *kernel,
                                                const char *const *arg_names,
                                                GschedTensor **args,
                                                gsize n_args,
                                                const char *name,
                                                GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedOperation *
gsched_graph_add_copy (GschedGraph *self, GschedTensor *source, GschedTensor *target, const char *name, GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedOperation *gsched_graph_add_rectangle_copy (GschedGraph *self,
                                                  GschedTensor *source,
                                                  const char *const *source_origin,
                                                  GschedTensor *target,
                                                  const char *const *target_origin,
                                                  const char *const *size,
                                                  const char *name,
                                                  GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedOperation *
gsched_graph_add_fill (GschedGraph *self, GschedTensor *target, const GValue *value, const char *name, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedOperation *gsched_graph_add_callback (GschedGraph *self,
                                            GschedTensor **reads,
                                            gsize n_reads,
                                            GschedTensor **writes,
                                            gsize n_writes,
                                            const char *name,
                                            GschedCallbackFunc func,
                                            gpointer user_data,
                                            GDestroyNotify destroy,
                                            GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedOperation *gsched_graph_add_opaque (GschedGraph *self,
                                          GschedTensor **reads,
                                          gsize n_reads,
                                          GschedTensor **writes,
                                          gsize n_writes,
                                          const char *name,
                                          GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedOperation *gsched_graph_add_operator (GschedGraph *self,
                                            const char *op,
                                            GschedTensor **args,
                                            gsize n_args,
                                            const char *const *attributes,
                                            const char *const *results,
                                            const char *name,
                                            GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedTensor *gsched_graph_apply (GschedGraph *self,
                                  const char *op,
                                  GschedTensor **args,
                                  gsize n_args,
                                  const char *const *attributes,
                                  GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedTensor *gsched_graph_expose (GschedGraph *self, const char *name, GschedTensor *tensor, GError **error);
GSCHED_AVAILABLE_IN_ALL
char **gsched_list_operators (void);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_describe_operator (const char *op, char ***args, char ***attributes, GError **error);

GSCHED_AVAILABLE_IN_ALL
gboolean gsched_graph_add_graph (GschedGraph *self,
                                 const char *name,
                                 GschedGraph *part,
                                 const char *const *ports,
                                 GschedTensor **tensors,
                                 gsize n_tensors,
                                 GError **error);

GSCHED_AVAILABLE_IN_0_2
GschedOperation *gsched_graph_begin_repeat (
    GschedGraph *self, const char *count, GschedTensor *flag, GschedTensor *index, const char *name, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_graph_end_repeat (GschedGraph *self, GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedOperation *gsched_graph_begin_if (GschedGraph *self, GschedTensor *flag, const char *name, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_graph_begin_else (GschedGraph *self, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_graph_end_if (GschedGraph *self, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_graph_resume_if (GschedGraph *self, GschedOperation *condition, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_graph_retract_block (GschedGraph *self, GError **error);

GSCHED_AVAILABLE_IN_ALL
gboolean gsched_graph_retract (GschedGraph *self, GschedOperation *operation, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_graph_retract_tensor (GschedGraph *self, GschedTensor *tensor, GError **error);
GSCHED_AVAILABLE_IN_0_2
void gsched_graph_set_callback_owner (GschedGraph *self, GObject *owner);

GSCHED_AVAILABLE_IN_ALL
GschedTensor *gsched_graph_get_tensor (GschedGraph *self, const char *name, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedOperation *gsched_graph_get_operation (GschedGraph *self, const char *name, GError **error);
GSCHED_AVAILABLE_IN_ALL
GPtrArray *gsched_graph_list_tensors (GschedGraph *self);
GSCHED_AVAILABLE_IN_ALL
GPtrArray *gsched_graph_list_operations (GschedGraph *self);
GSCHED_AVAILABLE_IN_ALL
char **gsched_graph_list_params (GschedGraph *self);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_graph_has_param (GschedGraph *self, const char *name);
GSCHED_AVAILABLE_IN_ALL
char **gsched_graph_list_dims (GschedGraph *self);

G_END_DECLS
