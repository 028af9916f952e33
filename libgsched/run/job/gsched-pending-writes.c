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

  gsched_assert (writes->count == 0);

  gsched_vector_clear (&writes->notices);
}

void
gsched_pending_writes_unref (GschedPendingWrites *writes)
{
  gsched_refcounted_unref (writes, writes_clear);
}

void
gsched_pending_writes_add_notice (GschedPendingWrites *writes, GschedNotice *notice)
{
  GSCHED_LOCKED (&writes->lock);

  gsched_vector_push (&writes->notices, notice);
}

void
gsched_pending_writes_remove_notice (GschedPendingWrites *writes, GschedNotice *notice)
{
  GSCHED_LOCKED (&writes->lock);

  /* From the end, since the newest slice is the likeliest to go first. */
  for (guint32 i = writes->notices.len; i-- > 0;)
    {
      if (writes->notices.data[i] != notice)
        continue;
      writes->notices.data[i] = *gsched_vector_last (&writes->notices);
      writes->notices.len--;
      return;
    }
}

void
gsched_pending_writes_end (GschedPendingWrites *writes)
{
  guint before = atomic_fetch_sub (&writes->count, 1);

  gsched_assert (before > 0);
  if (before > 1)
    return;

  GSCHED_LOCKED (&writes->lock);

  GSCHED_EACH (notice, &writes->notices)
    gsched_notice_post (*notice);
}
