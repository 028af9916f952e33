/* Waits for submissions by polling, since a backend has only a callback.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/backends.h"

#define POLL_US 100

static void
on_done (GschedSubmission *submission, const GError *error)
{
  Pending *pending = GSCHED_CONTAINER_OF (submission, Pending, submission);

  gsched_propagate_copy (&pending->error, error);
  pending->is_done = TRUE;
}

void
start_pending (GschedBackend *backend, Pending *pending)
{
  static const GschedAtomicPriority normal = GSCHED_PRIORITY_NORMAL;

  pending->submission.priority = &normal;
  pending->submission.done = on_done;
  if (!backend->klass->submit (backend, &pending->submission, &pending->error))
    pending->is_done = TRUE;
}

gboolean
await_pending (Pending *pending, GError **error)
{
  while (!pending->is_done)
    g_usleep (POLL_US);
  if (pending->error == NULL)
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&pending->error));
  return FALSE;
}

void
submit_and_wait (GschedBackend *backend, GschedSubmission submission)
{
  Pending pending = { .submission = submission };

  start_pending (backend, &pending);
  OK (await_pending (&pending, ERROR));
}

void
ignore_loss (const GError *error, gpointer data)
{
}
