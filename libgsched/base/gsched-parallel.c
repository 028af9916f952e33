/* Threads take indices from one counter. The caller starts alone, and calls for help once it has seen that a piece is
 * slow, so that work which only looks things up in a cache pays for no thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-parallel.h"

#include <gio/gio.h>
#include <stdatomic.h>

#include "base/gsched-thread.h"

/* Compilers take memory, and gain little from more. */
#define MAX_HELPERS 15
/* A piece that takes longer has compiled something. */
#define SLOW_US 2000

typedef struct
{
  guint32 count;
  GschedParallelFunc func;
  gpointer data;
  GCancellable *cancellable;

  _Atomic guint32 next;
  atomic_bool has_failed;
  GError **errors; /* by index */
} Work;

/* Returns whether it did a piece. */
static gboolean
do_next (Work *work)
{
  guint32 index;

  if (atomic_load (&work->has_failed))
    return FALSE;
  index = atomic_fetch_add (&work->next, 1);
  if (index >= work->count)
    return FALSE;

  if (g_cancellable_set_error_if_cancelled (work->cancellable, &work->errors[index]) ||
      !work->func (index, work->data, &work->errors[index]))
    atomic_store (&work->has_failed, TRUE);
  return TRUE;
}

static gpointer
do_the_rest (gpointer work)
{
  while (do_next (work))
    continue;
  return NULL;
}

static void
do_the_rest_with_helpers (Work *work)
{
  pthread_t helpers[MAX_HELPERS];
  guint n_threads = MIN (work->count - atomic_load (&work->next), g_get_num_processors ());
  guint n_helpers = 0;

  /* If a thread cannot be started, the others do its share. */
  while (n_helpers + 1 < n_threads && n_helpers < MAX_HELPERS &&
         gsched_thread_start (&helpers[n_helpers], "gsched-compile", do_the_rest, work, NULL))
    n_helpers++;

  do_the_rest (work);
  for (guint i = 0; i < n_helpers; i++)
    pthread_join (helpers[i], NULL);
}

gboolean
gsched_for_each_in_parallel (
    guint32 count, GschedParallelFunc func, gpointer data, GCancellable *cancellable, GError **error)
{
  g_autofree GError **errors = g_new0 (GError *, count + 1);
  Work work = { .count = count, .func = func, .data = data, .cancellable = cancellable, .errors = errors };
  double start_us = gsched_now_us ();
  gboolean is_done = TRUE;

  while (do_next (&work))
    {
      double end_us = gsched_now_us ();

      if (end_us - start_us > SLOW_US)
        do_the_rest_with_helpers (&work);
      start_us = end_us;
    }

  for (guint32 index = 0; index < count; index++)
    {
      if (is_done && errors[index] != NULL)
        {
          g_propagate_error (error, g_steal_pointer (&errors[index]));
          is_done = FALSE;
        }
      g_clear_error (&errors[index]);
    }
  return is_done;
}
