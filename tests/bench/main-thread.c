/* How long gsched holds the main thread while a filter follows a slider on a 12-megapixel picture.
 *
 * It does what the photo app does: a run with a new parameter, and then an asynchronous read. The
 * baseline is one copy of a frame on the main thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "bench.h"

#define WIDTH 4000
#define HEIGHT 3000
#define BYTES ((gsize) WIDTH * HEIGHT * 4)

typedef struct
{
  GschedPlan *plan;
  GBytes *frame; /* as a window keeps the last one */
  guint n_left;
} Slider;

/* Each turn of the main loop, from the end of one poll to the start of the next. */
static GArray *turns;
static double woken_us;

static gint
poll_timed (GPollFD *fds, guint count, gint timeout)
{
  double held_us = now_us () - woken_us;
  gint result;

  g_array_append_val (turns, held_us);
  result = g_poll (fds, count, timeout);
  woken_us = now_us ();
  return result;
}

static void show_frame (GObject *result, GAsyncResult *read, gpointer data);

static void
request_frame (Slider *slider)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  g_autoptr (GschedRun) run = NULL;

  MUST (gsched_run_options_set_param (options, "glow", GSCHED_DOUBLE (slider->n_left * 0.001), &failure));
  run = need (gsched_plan_submit_full (slider->plan, options, NULL, &failure));
  gsched_buffer_read_async (need (gsched_run_get_output (run, "result", &failure)), NULL, show_frame, slider);
}

static void
show_frame (GObject *result, GAsyncResult *read, gpointer data)
{
  Slider *slider = data;

  g_clear_pointer (&slider->frame, g_bytes_unref);
  slider->frame = need (gsched_buffer_read_finish (GSCHED_BUFFER (result), read, &failure));
  if (--slider->n_left > 0)
    request_frame (slider);
}

static GschedPlan *
compile (GschedContext *context, const char *path, GBytes *pixels)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);
  g_autoptr (GschedGraph) graph = need (gsched_graph_new_from_file (file, NULL, &failure));
  g_autoptr (GschedBuffer) photo =
      need (gsched_buffer_new_from_bytes (context, "u8", (gint64[]){ HEIGHT, WIDTH, 4 }, 3, pixels, &failure));
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();

  MUST (gsched_plan_options_set_input (options, "photo", photo, &failure));
  return need (gsched_context_compile (context, graph, options, NULL, &failure));
}

static void
copy_frame (gpointer frames)
{
  memcpy (frames, (guint8 *) frames + BYTES, BYTES);
}

int
main (int argc, char **argv)
{
  g_autoptr (GschedContext) context = need (gsched_context_new (&failure));
  g_autoptr (GBytes) pixels = g_bytes_new_take (memset (g_malloc (BYTES), 200, BYTES), BYTES);
  g_autofree guint8 *frames = memset (g_malloc (2 * BYTES), 1, 2 * BYTES);
  g_autoptr (GschedPlan) plan = argc > 1 ? compile (context, argv[1], pixels) : NULL;
  guint n_frames = argc > 2 ? g_ascii_strtoull (argv[2], NULL, 10) : 500;
  Contender copy = { "", copy_frame, frames };
  Slider slider = { plan, NULL, n_frames };
  double start_us, middle_us;

  if (plan == NULL || n_frames == 0)
    g_error ("Usage: gsched-bench-main-thread GLOW.JSON [FRAMES]");
  turns = g_array_new (FALSE, FALSE, sizeof (double));
  g_main_context_set_poll_func (NULL, poll_timed);
  start_us = woken_us = now_us ();
  request_frame (&slider);
  while (slider.n_left > 0)
    g_main_context_iteration (NULL, TRUE);
  g_print ("%u frames, %.2f ms each\n", n_frames, (now_us () - start_us) / n_frames / 1000);

  /* With next to no glow, a flat picture stays as it is. */
  g_assert_cmpuint (((const guint8 *) g_bytes_get_data (slider.frame, NULL))[BYTES / 2 + 400], ==, 200);
  race (&copy, 1, 11);
  middle_us = median ((double *) turns->data, turns->len);
  g_print ("%u turns of the main loop: median %.0f us, 99th percentile %.0f us, longest %.0f us\n", turns->len,
           middle_us, g_array_index (turns, double, turns->len * 99 / 100),
           g_array_index (turns, double, turns->len - 1));
  g_print ("One copy of a frame takes %.0f us; the 99th percentile is %.3f of that\n", copy.median_us,
           g_array_index (turns, double, turns->len * 99 / 100) / copy.median_us);
  g_bytes_unref (slider.frame);
  g_array_unref (turns);
  return 0;
}
