/* Tells buffers when their last pending write has ended.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-pending-writes.h"

GschedPendingWrites *
gsched_pending_writes_new (void)
{
  return gsched_refcounted_new (GschedPendingWrites);
}

static void
writes_clear (gpointer data)
{
  GschedPendingWrites *writes = data;

  gsched_assert (writes->count == 0 && writes->permanent == NULL && g_queue_is_empty (&writes->listeners));
}

void
gsched_pending_writes_unref (GschedPendingWrites *writes)
{
  gsched_refcounted_unref (writes, writes_clear);
}

void
gsched_pending_writes_listen (GschedPendingWrites *writes, GschedWritesListener *listener)
{
  GSCHED_LOCKED (&writes->lock);

  if (listener->link.data != NULL || listener->is_permanent)
    return;
  if (writes->permanent == NULL)
    {
      writes->permanent = listener->notice;
      listener->is_permanent = TRUE;
      return;
    }
  listener->link.data = listener;
  g_queue_push_tail_link (&writes->listeners, &listener->link);
}

void
gsched_pending_writes_stop_listening (GschedPendingWrites *writes, GschedWritesListener *listener)
{
  GSCHED_LOCKED (&writes->lock);

  if (writes->permanent == listener->notice)
    writes->permanent = NULL;
  if (listener->link.data != NULL)
    g_queue_unlink (&writes->listeners, &listener->link);
  listener->link.data = NULL;
}

void
gsched_pending_writes_end (GschedPendingWrites *writes)
{
  guint before = atomic_fetch_sub (&writes->count, 1);

  gsched_assert (before > 0);
  if (before > 1)
    return;

  GSCHED_LOCKED (&writes->lock);

  if (writes->permanent != NULL)
    gsched_notice_post (writes->permanent);
  while (writes->listeners.head != NULL)
    {
      GList *link = g_queue_pop_head_link (&writes->listeners);
      const GschedWritesListener *listener = g_steal_pointer (&link->data);

      gsched_notice_post (listener->notice);
    }
}
