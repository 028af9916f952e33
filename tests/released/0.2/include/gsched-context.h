/* The owner of devices, pools, workers and the plan cache.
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

#define GSCHED_TYPE_CONTEXT (gsched_context_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedContext, gsched_context, GSCHED, CONTEXT, GObject)

GSCHED_AVAILABLE_IN_ALL
GschedContext *gsched_context_new (GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedContext *gsched_context_new_for_devices (const char *const *devices, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_context_new_async (const char *const *devices,
                               GCancellable *cancellable,
                               GAsyncReadyCallback callback,
                               gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
GschedContext *gsched_context_new_finish (GAsyncResult *result, GError **error);

GSCHED_AVAILABLE_IN_ALL
GschedDevice *gsched_context_get_device (GschedContext *self, const char *id, GError **error);
GSCHED_AVAILABLE_IN_ALL
char **gsched_context_list_skipped (GschedContext *self);
GSCHED_AVAILABLE_IN_ALL
GschedMemoryPool *gsched_context_get_file_pool (GschedContext *self);
GSCHED_AVAILABLE_IN_ALL
GschedMachine *gsched_context_describe_machine (GschedContext *self);
GSCHED_AVAILABLE_IN_ALL
void gsched_context_trim (GschedContext *self);

GSCHED_AVAILABLE_IN_ALL
int gsched_context_get_fd (GschedContext *self, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_context_dispatch (GschedContext *self);

GSCHED_AVAILABLE_IN_ALL
GschedPlan *gsched_context_compile (
    GschedContext *self, GschedGraph *graph, GschedPlanOptions *options, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_context_compile_async (GschedContext *self,
                                   GschedGraph *graph,
                                   GschedPlanOptions *options,
                                   GCancellable *cancellable,
                                   GAsyncReadyCallback callback,
                                   gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
GschedPlan *gsched_context_compile_finish (GschedContext *self, GAsyncResult *result, GError **error);

G_END_DECLS
