/* A graph from pictures to a picture, for any size.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-buffer.h"
#include "gsched-graph.h"
#include "gsched-parameter.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_FILTER (gsched_filter_get_type ())

GSCHED_AVAILABLE_IN_0_2
G_DECLARE_FINAL_TYPE (GschedFilter, gsched_filter, GSCHED, FILTER, GObject)

GSCHED_AVAILABLE_IN_0_2
GschedFilter *gsched_filter_new (GschedContext *context);
GSCHED_AVAILABLE_IN_0_2
GschedFilter *
gsched_filter_new_from_file (GschedContext *context, GFile *file, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_0_2
void gsched_filter_new_from_file_async (
    GschedContext *context, GFile *file, GCancellable *cancellable, GAsyncReadyCallback callback, gpointer user_data);
GSCHED_AVAILABLE_IN_0_2
GschedFilter *gsched_filter_new_from_file_finish (GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedFilter *gsched_filter_new_from_resource (GschedContext *context, const char *path, GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedFilter *gsched_filter_new_from_graph (GschedContext *context, GschedGraph *graph, GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedFilter *gsched_filter_new_chain (GschedFilter **parts, gsize n_parts, GError **error);

GSCHED_AVAILABLE_IN_0_2
GschedContext *gsched_filter_get_context (GschedFilter *self);
GSCHED_AVAILABLE_IN_0_2
GListModel *gsched_filter_get_parameters (GschedFilter *self);
GSCHED_AVAILABLE_IN_0_2
GschedParameter *gsched_filter_get_parameter (GschedFilter *self, const char *name, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_filter_set_param (GschedFilter *self, const char *name, double value, GError **error);
GSCHED_AVAILABLE_IN_0_2
char **gsched_filter_list_inputs (GschedFilter *self);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_filter_set_input (GschedFilter *self, const char *name, GschedBuffer *buffer, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_filter_get_watch (GschedFilter *self);
GSCHED_AVAILABLE_IN_0_2
void gsched_filter_set_watch (GschedFilter *self, gboolean watch);

GSCHED_AVAILABLE_IN_0_2
GschedBuffer *gsched_filter_get_source (GschedFilter *self);
GSCHED_AVAILABLE_IN_0_2
void gsched_filter_set_source (GschedFilter *self, GschedBuffer *source);
GSCHED_AVAILABLE_IN_0_2
void gsched_filter_set_preview_size (GschedFilter *self, int width, int height);
GSCHED_AVAILABLE_IN_0_2
GschedBuffer *gsched_filter_get_result (GschedFilter *self);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_filter_get_busy (GschedFilter *self);
GSCHED_AVAILABLE_IN_0_2
const GError *gsched_filter_get_error (GschedFilter *self);

GSCHED_AVAILABLE_IN_0_2
void gsched_filter_export_async (GschedFilter *self,
                                 GCancellable *cancellable,
                                 GAsyncReadyCallback callback,
                                 gpointer user_data);
GSCHED_AVAILABLE_IN_0_2
GschedBuffer *gsched_filter_export_finish (GschedFilter *self, GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_0_2
double gsched_filter_get_export_progress (GschedFilter *self);

GSCHED_AVAILABLE_IN_0_2
GschedBuffer *gsched_filter_apply (GschedFilter *self, GschedBuffer *picture, GschedBuffer *target, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_filter_get_output_size (
    GschedFilter *self, int width, int height, int *output_width, int *output_height, GError **error);

G_END_DECLS
