/* How long the main thread is held, and how many stale frames are shown, while a slider is dragged over a photo.
 *
 * It does what GschedGtkPaintable does with a memory texture, through the same pacer, but needs no display. So GTK's
 * own drawing is not in the times. It needs only libgsched and that pacer's file, and so builds without Meson too.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <gsched.h>

#include "../../bindings/gtk/gsched-gtk-pacer-private.h"

#define WIDTH 6000
#define HEIGHT 4000
#define BYTES ((gsize) WIDTH * HEIGHT * 4)
/* A mouse reports 125 times a second, and a drag takes half of one. */
#define MOVE_INTERVAL_MS 8
#define N_MOVES 60

typedef struct
{
  GschedFilter *filter;
  GschedParameter *slider;
  GschedGtkPacer pacer;
  GBytes *frame; /* the one on the screen */
  guint n_shown;

  double from, to;
  guint n_moves;
  guint n_shown_at_rest; /* since the last move */
} View;

static GError *failure;

/* Each turn of the main loop in microseconds, from the end of one poll to the start of the next. */
static GArray *turns;
static gint64 woken_us;
/* Processor time, which tells work from waiting for a lock or for a core. */
static gint64 woken_work_us, most_work_us;

static gpointer
need (gpointer result)
{
  if (failure != NULL)
    g_error ("%s", failure->message);
  return result;
}

static gint64
read_work_us (void)
{
  struct timespec now;

  clock_gettime (CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * G_USEC_PER_SEC + now.tv_nsec / 1000;
}

static void
begin_turn (void)
{
  woken_us = g_get_monotonic_time ();
  woken_work_us = read_work_us ();
}

static void
end_turn (void)
{
  int held_us = (int) (g_get_monotonic_time () - woken_us);

  g_array_append_val (turns, held_us);
  most_work_us = MAX (most_work_us, read_work_us () - woken_work_us);
}

static gint
poll_timed (GPollFD *fds, guint count, gint timeout)
{
  gint result;

  end_turn ();
  result = g_poll (fds, count, timeout);
  begin_turn ();
  return result;
}

static int
compare_ints (gconstpointer a, gconstpointer b)
{
  return *(const int *) a - *(const int *) b;
}

static void fetch (View *view);

static void
on_fetched (GObject *buffer, GAsyncResult *result, gpointer data)
{
  View *view = data;
  g_autoptr (GBytes) frame = need (gsched_buffer_read_finish (GSCHED_BUFFER (buffer), result, &failure));
  gboolean is_wanted = gsched_gtk_pacer_end (&view->pacer, view->filter);
  int width, height;

  fetch (view);
  if (!is_wanted)
    return;
  g_clear_pointer (&view->frame, g_bytes_unref);
  view->frame = g_steal_pointer (&frame);
  g_assert_true (gsched_filter_get_output_size (view->filter, WIDTH, HEIGHT, &width, &height, NULL));
  view->n_shown++;
  view->n_shown_at_rest++;
}

static void
fetch (View *view)
{
  GschedBuffer *result = gsched_gtk_pacer_begin (&view->pacer, view->filter);

  if (result != NULL)
    gsched_buffer_read_async (result, NULL, on_fetched, view);
}

static gboolean
move (gpointer data)
{
  View *view = data;

  view->n_moves++;
  view->n_shown_at_rest = 0;
  gsched_parameter_set_value (view->slider, view->to + (view->from - view->to) * (N_MOVES - view->n_moves) / N_MOVES);
  return view->n_moves < N_MOVES;
}

static void
settle (View *view)
{
  begin_turn ();
  while (view->n_moves < N_MOVES || gsched_filter_get_busy (view->filter) || view->pacer.is_fetching)
    g_main_context_iteration (NULL, TRUE);
  end_turn ();
  if (gsched_filter_get_error (view->filter) != NULL)
    g_error ("%s", gsched_filter_get_error (view->filter)->message);
}

/* Drags to and fro, and gives the most stale frames that were shown after one drag's last move. */
static guint
drag (View *view, guint n_drags)
{
  g_autoptr (GBytes) start = g_bytes_ref (view->frame);
  guint most_stale = 0;

  for (guint i = 0; i < n_drags; i++)
    {
      gboolean is_back = i % 2 == 1;

      view->from = gsched_parameter_get_value (view->slider);
      view->to = is_back ? gsched_parameter_get_default_value (view->slider) : 0;
      view->n_moves = 0;
      g_timeout_add (MOVE_INTERVAL_MS, move, view);
      settle (view);

      /* The last frame is the right one, so those before it are the stale ones. */
      g_assert_true (g_bytes_equal (view->frame, start) == is_back);
      most_stale = MAX (most_stale, view->n_shown_at_rest - 1);
    }
  return most_stale;
}

static void
measure (View *view, int width, int height, guint n_drags)
{
  guint most_stale;

  gsched_parameter_reset (view->slider);
  gsched_filter_set_preview_size (view->filter, width, height);
  settle (view);

  view->n_shown = 0;
  most_work_us = 0;
  g_array_set_size (turns, 0);
  most_stale = drag (view, n_drags);

  g_array_sort (turns, compare_ints);
  g_print ("%4d x %4d: %u moves, %u frames shown, at most %u stale (target 1). "
           "%u turns: median %d us, 99th percentile %d us (target 2000), longest %d us, most processor time %d us\n",
           width, height, n_drags * N_MOVES, view->n_shown, most_stale, turns->len,
           g_array_index (turns, int, turns->len / 2), g_array_index (turns, int, turns->len * 99 / 100),
           g_array_index (turns, int, turns->len - 1), (int) most_work_us);
}

static GschedBuffer *
make_photo (GschedContext *context)
{
  guint8 *pixels = g_malloc (BYTES);
  g_autoptr (GBytes) bytes = g_bytes_new_take (pixels, BYTES);

  /* A ramp from black to white. */
  for (gsize i = 0; i < BYTES; i++)
    pixels[i] = i % 4 == 3 ? 255 : i / 4 % WIDTH * 256 / WIDTH;
  return need (gsched_buffer_new_from_bytes (context, "u8", (gint64[]){ HEIGHT, WIDTH, 4 }, 3, bytes, &failure));
}

int
main (int argc, char **argv)
{
  g_autoptr (GschedBuffer) photo = NULL;
  g_autoptr (GFile) file = NULL;
  guint n_drags = argc > 2 ? g_ascii_strtoull (argv[2], NULL, 10) : 20;
  View view = { .n_moves = N_MOVES };

  if (argc < 2 || n_drags == 0)
    {
      g_printerr ("Usage: gsched-bench-main-thread GLOW.JSON [DRAGS]\n");
      return EXIT_FAILURE;
    }
  turns = g_array_new (FALSE, FALSE, sizeof (int));
  g_main_context_set_poll_func (NULL, poll_timed);

  /* The threshold is read by the first pass, so nearly all of the filter runs for each frame. */
  file = g_file_new_for_commandline_arg (argv[1]);
  view.filter = need (gsched_filter_new_from_file (NULL, file, NULL, &failure));
  view.slider = need (gsched_filter_get_parameter (view.filter, "threshold", &failure));
  g_signal_connect_swapped (view.filter, "notify::result", G_CALLBACK (fetch), &view);
  g_signal_connect_swapped (view.filter, "notify::busy", G_CALLBACK (fetch), &view);
  photo = make_photo (gsched_filter_get_context (view.filter));
  gsched_filter_set_source (view.filter, photo);

  /* Fitted to a large window, and zoomed in to the photo's own pixels. */
  measure (&view, 2160, 1440, n_drags);
  measure (&view, WIDTH, HEIGHT, n_drags);

  gsched_gtk_pacer_clear (&view.pacer);
  g_bytes_unref (view.frame);
  g_object_unref (view.filter);
  g_array_unref (turns);
  return EXIT_SUCCESS;
}
