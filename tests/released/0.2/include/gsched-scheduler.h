/* Queues work one call at a time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include <gio/gio.h>

#include "gsched-graph.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_SCHEDULER (gsched_scheduler_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedScheduler, gsched_scheduler, GSCHED, SCHEDULER, GObject)

GSCHED_AVAILABLE_IN_ALL
GschedScheduler *gsched_scheduler_new (GschedContext *context);
GSCHED_AVAILABLE_IN_ALL
GschedContext *gsched_scheduler_get_context (GschedScheduler *self);

GSCHED_AVAILABLE_IN_ALL
guint64 gsched_scheduler_launch (GschedScheduler *self,
                                 GschedLaunch *launch,
                                 GschedBuffer **args,
                                 gsize n_args,
                                 GschedWorkOptions *options,
                                 GError **error);
GSCHED_AVAILABLE_IN_ALL
GPtrArray *gsched_scheduler_apply (GschedScheduler *self,
                                   const char *op,
                                   GschedBuffer **args,
                                   gsize n_args,
                                   const char *const *attributes,
                                   GschedWorkOptions *options,
                                   guint64 *ticket,
                                   GError **error);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_scheduler_upload (
    GschedScheduler *self, GBytes *bytes, GschedBuffer *target, GschedWorkOptions *options, GError **error);
GSCHED_AVAILABLE_IN_ALL
guint64
gsched_scheduler_download (GschedScheduler *self, GschedBuffer *source, GschedWorkOptions *options, GError **error);
GSCHED_AVAILABLE_IN_ALL
GBytes *gsched_scheduler_take_bytes (GschedScheduler *self, guint64 ticket, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_scheduler_copy (
    GschedScheduler *self, GschedBuffer *source, GschedBuffer *target, GschedWorkOptions *options, GError **error);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_scheduler_fill (
    GschedScheduler *self, GschedBuffer *target, const GValue *value, GschedWorkOptions *options, GError **error);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_scheduler_call (GschedScheduler *self,
                               GschedBuffer **reads,
                               gsize n_reads,
                               GschedBuffer **writes,
                               gsize n_writes,
                               GschedWorkOptions *options,
                               GschedCallbackFunc func,
                               gpointer user_data,
                               GDestroyNotify destroy,
                               GError **error);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_scheduler_import_event (GschedScheduler *self, GschedEvent *event, GError **error);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_scheduler_mark (GschedScheduler *self, GError **error);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_scheduler_barrier (GschedScheduler *self, GError **error);

GSCHED_AVAILABLE_IN_ALL
GschedEvent *gsched_scheduler_export_event (GschedScheduler *self, guint64 ticket, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_scheduler_wait (GschedScheduler *self, guint64 ticket, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_scheduler_wait_async (
    GschedScheduler *self, guint64 ticket, GCancellable *cancellable, GAsyncReadyCallback callback, gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_scheduler_wait_finish (GschedScheduler *self, GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_scheduler_wait_all (GschedScheduler *self, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_scheduler_wait_all_async (GschedScheduler *self,
                                      GCancellable *cancellable,
                                      GAsyncReadyCallback callback,
                                      gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_scheduler_wait_all_finish (GschedScheduler *self, GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_scheduler_get_blocks (GschedScheduler *self);
GSCHED_AVAILABLE_IN_ALL
void gsched_scheduler_set_blocks (GschedScheduler *self, gboolean blocks);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_scheduler_is_full (GschedScheduler *self);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_scheduler_wait_for_room (GschedScheduler *self, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_scheduler_wait_for_room_async (GschedScheduler *self,
                                           GCancellable *cancellable,
                                           GAsyncReadyCallback callback,
                                           gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_scheduler_wait_for_room_finish (GschedScheduler *self, GAsyncResult *result, GError **error);

GSCHED_AVAILABLE_IN_ALL
GschedStatistics *gsched_scheduler_dup_statistics (GschedScheduler *self);

G_END_DECLS
