/* Waits for runs, and shows how far they are.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

#include <stdio.h>
#include <unistd.h>

#define QUIET_US (500 * G_TIME_SPAN_MILLISECOND)
#define REFRESH_US (100 * G_TIME_SPAN_MILLISECOND)
#define BAR_LENGTH 40

static gint64 next_us;
static gboolean is_shown;

static void
show_progress (double fraction)
{
  gint64 now_us = g_get_monotonic_time ();
  char bar[BAR_LENGTH + 1] = { 0 };

  if (next_us == 0)
    next_us = isatty (STDERR_FILENO) ? now_us + QUIET_US : G_MAXINT64;
  if (now_us < next_us)
    return;
  for (int i = 0; i < BAR_LENGTH; i++)
    bar[i] = i < fraction * BAR_LENGTH ? '#' : '-';
  (void) fprintf (stderr, "\r[%s] %3.0f%%", bar, 100 * fraction);
  next_us = now_us + REFRESH_US;
  is_shown = TRUE;
}

void
hide_progress (void)
{
  if (is_shown)
    (void) fprintf (stderr, "\r%*s\r", BAR_LENGTH + 8, "");
  is_shown = FALSE;
}

gboolean
await_run (GschedRun *run, int n_done, int n_runs, GError **error)
{
  do
    {
      if (g_cancellable_is_cancelled (interruption))
        gsched_run_cancel (run);
      show_progress ((n_done + gsched_run_get_fraction (run)) / n_runs);
    }
  while (!gsched_event_wait_timeout (GSCHED_EVENT (run), REFRESH_US, NULL, NULL) &&
         gsched_event_get_state (GSCHED_EVENT (run)) == GSCHED_EVENT_STATE_PENDING);

  if (gsched_event_get_error (GSCHED_EVENT (run)) == NULL)
    return !g_cancellable_set_error_if_cancelled (interruption, error);
  g_propagate_error (error, g_error_copy (gsched_event_get_error (GSCHED_EVENT (run))));
  return FALSE;
}
