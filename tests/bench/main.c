/* gsched-bench: times each case beside its baselines, and checks its results.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"

static const struct
{
  const char *name;
  void (*run) (void);
} areas[] = {
  { "launches", bench_launches }, { "transfers", bench_transfers }, { "images", bench_images },
  { "replays", bench_replays },   { "eager", bench_eager },         { "cholesky", bench_cholesky },
  { "both", bench_both },         { "start", bench_start },         { "scaling", bench_scaling },
  { "names", bench_names },       { "waits", bench_waits },         { "slices", bench_slices },
  { "tiles", bench_tiles },       { "loops", bench_loops },         { "incremental", bench_incremental },
#ifdef HAVE_GSTREAMER
  { "video", bench_video },
#endif
};

GschedContext *
the_context (void)
{
  static GschedContext *context;

  if (context == NULL)
    context = need (gsched_context_new_for_devices ((const char *[]){ "gpu0", NULL }, &failure));
  return context;
}

GschedDevice *
the_device (void)
{
  return need (gsched_context_get_device (the_context (), "gpu0", &failure));
}

gboolean
is_software (void)
{
  gboolean software;

  g_object_get (the_device (), "software", &software, NULL);
  return software;
}

const Gpu *
the_gpu (void)
{
  static Gpu gpu;

  if (gpu.by_hand != NULL)
    return &gpu;
  gpu.by_hand = by_hand_open (gsched_device_get_name (the_device ()));
  gpu.has_cuda = cuda_open (gsched_device_get_name (the_device ()));
  remark ("%s, %s, %s CUDA", gsched_device_get_name (the_device ()), gsched_device_get_driver (the_device ()),
          gpu.has_cuda ? "with" : "without");
  return &gpu;
}

static char *
list_areas (void)
{
  GString *text = g_string_new ("The areas are:");

  for (gsize i = 0; i < G_N_ELEMENTS (areas); i++)
    g_string_append_printf (text, " %s", areas[i].name);
  return g_string_free (text, FALSE);
}

static gboolean
run_areas (const char *name)
{
  gboolean is_known = FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (areas); i++)
    if (name == NULL || g_str_equal (name, areas[i].name))
      {
        areas[i].run ();
        is_known = TRUE;
      }
  if (!is_known)
    g_printerr ("There is no area called %s; see --help\n", name);
  return is_known;
}

int
main (int argc, char **argv)
{
  g_autoptr (GOptionContext) parser = g_option_context_new ("[AREA]...");
  g_autofree char *summary = list_areas ();
  g_autofree char *way = NULL;
  const GOptionEntry options[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &prints_json, "Print a list of {name, gsched, baseline, target}", NULL },
    { "quick", 0, 0, G_OPTION_ARG_NONE, &is_quick, "Run each case once, to check its results", NULL },
    { "first-result", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_STRING, &way, NULL, NULL },
    { NULL },
  };
  gboolean is_known = TRUE;

  g_option_context_set_summary (parser, summary);
  g_option_context_add_main_entries (parser, options, NULL);
  if (!g_option_context_parse (parser, &argc, &argv, &failure))
    {
      g_printerr ("%s\n", failure->message);
      return EXIT_FAILURE;
    }
  if (way != NULL)
    {
      get_first_result (way);
      return EXIT_SUCCESS;
    }

  if (!prints_json)
    g_print ("%-64s %10s %10s %7s %7s\n", "Medians, in microseconds", "gsched", "baseline", "ratio", "target");
  remark ("%u threads", g_get_num_processors ());
  for (int i = 1; is_known && i < MAX (argc, 2); i++)
    is_known = run_areas (argv[i]);
  end_report ();
  return is_known ? EXIT_SUCCESS : EXIT_FAILURE;
}
