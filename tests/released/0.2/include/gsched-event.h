/* The end of some work, which can be waited for.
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

#define GSCHED_TYPE_EVENT (gsched_event_get_type ())

#define GSCHED_EVENT(object) (G_TYPE_CHECK_INSTANCE_CAST (object, GSCHED_TYPE_EVENT, GschedEvent))
#define GSCHED_IS_EVENT(object) (G_TYPE_CHECK_INSTANCE_TYPE (object, GSCHED_TYPE_EVENT))

/* Only gsched derives from it, so its structs are hidden. */
typedef struct _GschedEventClass GschedEventClass;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedEvent, g_object_unref)

GSCHED_AVAILABLE_IN_ALL
GType gsched_event_get_type (void);

GSCHED_AVAILABLE_IN_ALL
GschedEvent *gsched_event_new_manual (GschedContext *context);
GSCHED_AVAILABLE_IN_ALL
GschedEvent *gsched_event_new_all (GschedContext *context, GschedEvent **events, gsize n_events, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_event_complete (GschedEvent *self, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_event_fail (GschedEvent *self, const GError *cause, GError **error);

GSCHED_AVAILABLE_IN_ALL
GschedContext *gsched_event_get_context (GschedEvent *self);
GSCHED_AVAILABLE_IN_ALL
GschedEventState gsched_event_get_state (GschedEvent *self);
GSCHED_AVAILABLE_IN_ALL
const GError *gsched_event_get_error (GschedEvent *self);
GSCHED_AVAILABLE_IN_ALL
int gsched_event_get_fd (GschedEvent *self, GError **error);

GSCHED_AVAILABLE_IN_ALL
gboolean gsched_event_wait (GschedEvent *self, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_event_wait_timeout (GschedEvent *self, gint64 timeout_us, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_event_wait_async (GschedEvent *self,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_event_wait_finish (GschedEvent *self, GAsyncResult *result, GError **error);

GSCHED_AVAILABLE_IN_ALL
GschedEvent *
gsched_event_new_from_sync_file (GschedContext *context, int fd, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedEvent *gsched_event_new_from_syncobj (
    GschedContext *context, int fd, guint64 point, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedEvent *gsched_event_signal_syncobj (GschedEvent *self, int fd, guint64 point, GError **error);
GSCHED_AVAILABLE_IN_ALL
int gsched_event_export_sync_file (GschedEvent *self, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_event_export_sync_file_async (GschedEvent *self,
                                          GCancellable *cancellable,
                                          GAsyncReadyCallback callback,
                                          gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
int gsched_event_export_sync_file_finish (GschedEvent *self, GAsyncResult *result, GError **error);

G_END_DECLS
