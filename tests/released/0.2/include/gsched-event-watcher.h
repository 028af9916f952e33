/* One file descriptor that tells of the ends of many events.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-event.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_EVENT_WATCHER (gsched_event_watcher_get_type ())

GSCHED_AVAILABLE_IN_0_2
G_DECLARE_FINAL_TYPE (GschedEventWatcher, gsched_event_watcher, GSCHED, EVENT_WATCHER, GObject)

GSCHED_AVAILABLE_IN_0_2
GschedEventWatcher *gsched_event_watcher_new (GError **error);
GSCHED_AVAILABLE_IN_0_2
int gsched_event_watcher_get_fd (GschedEventWatcher *self);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_event_watcher_add (GschedEventWatcher *self, GschedEvent *event, guint64 id, GError **error);
GSCHED_AVAILABLE_IN_0_2
guint64 *gsched_event_watcher_take_ended (GschedEventWatcher *self, gsize *n_ids);

G_END_DECLS
