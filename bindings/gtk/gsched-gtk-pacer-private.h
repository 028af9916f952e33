/* Decides which of a filter's results are fetched for the screen, and which of those are shown.
 *
 * Its owner fetches one result at a time. It lives in the owner's struct, starts as zeros, and belongs to the filter's
 * thread. It needs no GTK, so that the main thread's benchmark can use it where there is no display.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>

typedef struct
{
  GschedBuffer *result; /* the last one that was fetched, or is being */
  gboolean is_fetching;
  gboolean was_skipped;
  GBytes *settings; /* the filter's when a stale frame was shown, if the last one was stale */
} GschedGtkPacer;

/* Call it when `result` or `busy` changes, and after each fetch. Gives the buffer to fetch now, or NULL. */
GschedBuffer *gsched_gtk_pacer_begin (GschedGtkPacer *self, GschedFilter *filter);
/* Ends the fetch, and says whether to show its frame. */
gboolean gsched_gtk_pacer_end (GschedGtkPacer *self, GschedFilter *filter);
void gsched_gtk_pacer_clear (GschedGtkPacer *self);
