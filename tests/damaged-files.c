/* A quick, seeded pass of the fuzzers, and the limits on what is read.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"
#include "fuzz/targets.h"
#include "io/gsched-json-reader.h"
#include "support/words.h"

#include <glib/gstdio.h>
#include <unistd.h>

static void
mutate (GByteArray *bytes, GRand *random)
{
  static const guint8 telling[] = "0019-.e[]{}\",: \x00\x01\x02\x7f\x80\xff";
  guint at = g_rand_int_range (random, 0, (gint32) bytes->len);

  switch (g_rand_int_range (random, 0, 16))
    {
    case 0:
      g_byte_array_set_size (bytes, at + 1);
      break;
    case 1:
      g_byte_array_remove_range (bytes, at, MIN (4, bytes->len - at - 1));
      break;
    case 2:
    case 3:
    case 4:
    case 5:
    case 6:
      bytes->data[at] = telling[g_rand_int_range (random, 0, sizeof telling)];
      break;
    default:
      bytes->data[at] ^= 1 << g_rand_int_range (random, 0, 4);
    }
}

/* Some damage must be noticed, and some must get far enough to be used. */
static void
damage (const char *name)
{
  const FuzzTarget *target = fuzz_find_target (name);
  g_autoptr (GPtrArray) seeds = fuzz_list_seeds (target);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  guint n_accepted = 0, n_rounds = g_test_thorough () ? 100000 : 1000;

  if (seeds->len == 0)
    {
      g_test_skip ("There is no file to start from");
      return;
    }
  for (guint i = 0; i < seeds->len; i++)
    g_assert_true (fuzz_run (target, g_bytes_get_data (seeds->pdata[i], NULL), g_bytes_get_size (seeds->pdata[i])));
  for (guint round = 0; round < n_rounds; round++)
    {
      GBytes *seed = seeds->pdata[round % seeds->len];
      GBytes *changed = fuzz_mutate (target, seed, seeds, random);
      g_autoptr (GByteArray) bytes = g_bytes_unref_to_array (changed != NULL ? changed : g_bytes_ref (seed));

      for (guint i = 0; changed == NULL && i <= round % 3; i++)
        mutate (bytes, random);
      n_accepted += fuzz_run (target, bytes->data, bytes->len);
    }
  g_assert_cmpuint (n_accepted, >, 0);
  g_assert_cmpuint (n_accepted, <, n_rounds);
}

TEST (graphs, ONCE) { damage ("graph"); }

TEST (machines, ONCE) { damage ("machine"); }

TEST (arrays, ONCE) { damage ("npy"); }

TEST (spirv, ONCE) { damage ("spirv"); }

TEST (models, ONCE) { damage ("onnx"); }

TEST (models_with_subgraphs_and_functions, ONCE) { damage ("onnx-nested"); }

TEST (a_huge_or_endless_file_is_refused, ONCE)
{
  GFile *huge = write_file ("huge", "", 0), *endless = keep (g_file_new_for_path ("/dev/zero"));

  g_assert_no_errno (truncate (g_file_peek_path (huge), (off_t) 3 << 30));
  FAILS_WITH (gsched_graph_new_from_file (huge, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_MESSAGE_TOO_LARGE,
              "more than 1.0");
  FAILS_WITH (gsched_machine_new_from_file (huge, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_MESSAGE_TOO_LARGE, "GiB");
  FAILS_WITH (gsched_kernel_new_from_file ("k", endless, NULL, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_MESSAGE_TOO_LARGE,
              "more than 64.0");
  FAILS (gsched_kernel_new_from_glsl ("k", GLSL_HEAD "#include \"/dev/zero\"\n", ERROR), SHADER, "is not a file");
}

TEST (reading_a_file_can_be_cancelled, ONCE)
{
  GCancellable *cancelled = keep (g_cancellable_new ());
  GFile *file = write_file ("any", "{}", 2);

  g_cancellable_cancel (cancelled);
  IS_CANCELLED (gsched_machine_new_from_file (file, cancelled, ERROR));
  IS_CANCELLED (gsched_kernel_new_from_file ("k", file, NULL, cancelled, ERROR));
  IS_CANCELLED (gsched_buffer_new_from_npy (the_context (), file, NULL, cancelled, ERROR));
  IS_CANCELLED (gsched_graph_add_constant_from_npy (the_graph, "c", file, NULL, cancelled, ERROR));
}

TEST (a_full_graph_takes_no_more, ONCE)
{
  outputs ("y", 4);
  the_graph->def->nodes.len = GSCHED_MAX_GRAPH_ITEMS;
  FAILS (gsched_graph_add_fill (the_graph, tensor ("y"), GSCHED_INT (0), NULL, ERROR), UNSUPPORTED,
         "at most 16777216 nodes");
  the_graph->def->nodes.len = 0;
  the_graph->def->tensors.len = GSCHED_MAX_GRAPH_ITEMS;
  FAILS (gsched_graph_add_temporary (the_graph, NULL, "u8", NULL, ERROR), UNSUPPORTED, "at most 16777216 tensors");
  the_graph->def->tensors.len = 1;
}

static GschedMachine *
describe (const char *of_device, const char *of_link, GError **error)
{
  return gsched_machine_new_from_json (quoted ("{'gsched-machine': 1, 'devices': [{'id': 'g', 'kind': 'gpu', %s}],"
                                               " 'links': [{'from': 'g', 'to': 'cpu', %s}]}",
                                               of_device, of_link),
                                       error);
}

TEST (a_machine_too_slow_to_estimate_is_refused, ONCE)
{
  static const char *const times[] = { "launch_us", "barrier_us", "submit_us" };
  const char *unlimited = "'bytes_per_us': 0", *crawling = "'bytes_per_us': 9e-7";

  for (gsize i = 0; i < G_N_ELEMENTS (times); i++)
    FAILS (describe (quoted ("'%s': 2e12", times[i]), unlimited, ERROR), INVALID, times[i]);
  FAILS (describe (crawling, unlimited, ERROR), INVALID, "Device 1: “bytes_per_us”: A speed is at least 1e-06");
  FAILS (describe (unlimited, crawling, ERROR), INVALID, "Link 1: “bytes_per_us”: A speed is at least 1e-06");
  FAILS (describe (unlimited, "'latency_us': 2e12", ERROR), INVALID, "Link 1: “latency_us”: A time is at most 1e+12");
}

TEST (the_slowest_machine_is_estimated_for_the_largest_tensor, ONCE)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  const char *figures = "'launch_us': 1e12, 'bytes_per_us': 1e-6", *link = "'latency_us': 1e12, 'bytes_per_us': 1e-6";
  GschedGraph *graph = KEEP (gsched_graph_new_from_json (
      quoted ("{'gsched': 1, 'tensors': {'y': {'dtype': 'u8', 'shape': [281474976710656], 'role': 'output'}},"
              " 'nodes': [{'name': 'n', 'writes': ['y']}]}"),
      NULL, ERROR));
  double writing_us = 1e12 + 0x1p48 * 1e6, downloading_us = writing_us;
  GschedPlan *plan;

  gsched_plan_options_set_machine (options, KEEP (describe (figures, link, ERROR)));
  plan = KEEP (gsched_context_compile (the_context (), graph, options, NULL, ERROR));
  g_assert_cmpstr (OK (gsched_plan_get_node_device (plan, "n", ERROR)), ==, "g");
  g_assert_cmpfloat_with_epsilon (gsched_plan_get_makespan_us (plan) / (writing_us + downloading_us), 1, 1e-6);
}

TEST (the_host_has_no_largest_allocation, ONCE)
{
  FAILS (gsched_machine_new_from_json (
             quoted ("{'gsched-machine': 1, 'devices': [{'id': 'cpu', 'kind': 'cpu', 'max_allocation': 16}]}"), ERROR),
         INVALID, "The host has no “max_allocation”");
}

TEST (an_ambiguous_machine_is_refused, ONCE)
{
  static const char *const cases[][3] = {
    { "gpu", "", "Device 1: The id “gpu” stands for any GPU" },
    { "cpu", "", "Device 1: The id “cpu” is taken" },
    { "g", "{'from': 'g', 'to': 'cpu'}, {'from': 'cpu', 'to': 'g'}, {'from': 'g', 'to': 'cpu'}",
      "Link 3: There is already a link from “g” to “cpu”" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    FAILS (gsched_machine_new_from_json (
               quoted ("{'gsched-machine': 1, 'devices': [{'id': '%s', 'kind': 'gpu'}], 'links': [%s]}", cases[i][0],
                       cases[i][1]),
               ERROR),
           INVALID, cases[i][2]);
}

TEST (a_link_to_the_same_device_has_no_effect, ONCE)
{
  g_autofree char *plain = gsched_machine_to_json (KEEP (describe ("'name': 'G'", "'latency_us': 1", ERROR)));
  g_autofree char *looped = gsched_machine_to_json (
      KEEP (describe ("'name': 'G'", "'latency_us': 1}, {'from': 'g', 'to': 'g', 'latency_us': 2", ERROR)));

  g_assert_cmpstr (looped, ==, plain);
}

/* Adds each of @keys half of the time, with any of @values. */
static void
add_figures (GString *text, GRand *random, const char *const *keys, const char *const *values)
{
  for (; *keys != NULL; keys++)
    if (g_rand_boolean (random))
      g_string_append_printf (text, ", '%s': %s", *keys,
                              values[g_rand_int_range (random, 0, (gint32) g_strv_length ((char **) values))]);
}

/* Damage to a file seldom makes several figures extreme at once. */
TEST (machines_with_extreme_figures_get_sound_plans, ONCE)
{
  static const char *const ids[] = { "cpu", "g", "h" };
  const char *const *times = GSCHED_STRINGS ("0", "1e-300", "3", "100", "1e6", "1e12", "1e12", "1e300");
  const char *const *rates = GSCHED_STRINGS ("0", "1e-300", "1e-6", "1e-6", "12", "100", "1e300");
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  guint n_accepted = 0, n_rounds = g_test_thorough () ? 100000 : 3000;

  for (guint round = 0; round < n_rounds; round++)
    {
      g_autoptr (GString) text = g_string_new ("{'gsched-machine': 1, 'devices': [");

      for (gsize i = 0; i < G_N_ELEMENTS (ids); i++)
        {
          g_string_append_printf (text, "%s'id': '%s', 'kind': '%s'", i > 0 ? "}, {" : "{", ids[i],
                                  i > 0 ? "gpu" : "cpu");
          add_figures (text, random, GSCHED_STRINGS ("launch_us", "barrier_us", "submit_us"), times);
          add_figures (text, random, GSCHED_STRINGS ("bytes_per_us"), rates);
          add_figures (text, random, GSCHED_STRINGS ("memory_bytes", "max_allocation"),
                       GSCHED_STRINGS ("0", "16", "100", "256", "4096"));
          add_figures (text, random, GSCHED_STRINGS ("alignment"), GSCHED_STRINGS ("1", "16", "64", "1073741824"));
        }
      g_string_append (text, "}], 'links': [{'from': 'g', 'to': 'cpu'");
      add_figures (text, random, GSCHED_STRINGS ("latency_us"), times);
      add_figures (text, random, GSCHED_STRINGS ("bytes_per_us"), rates);
      g_strdelimit (g_string_append (text, "}]}")->str, "'", '"');
      n_accepted += fuzz_run (fuzz_find_target ("machine"), (const guint8 *) text->str, text->len);
    }
  g_assert_cmpuint (n_accepted, >, n_rounds / 10);
}

/* Returns the number of files. */
static guint
overwrite_cache (const char *kind, const char *contents)
{
  g_autofree char *folder = g_build_filename (g_get_user_cache_dir (), "gsched-1", kind, NULL);
  g_autoptr (GDir) listing = OK (g_dir_open (folder, 0, ERROR));
  guint count = 0;

  for (const char *name; (name = g_dir_read_name (listing)) != NULL; count++)
    {
      g_autofree char *path = g_build_filename (folder, name, NULL), *old = NULL;

      OK (g_file_get_contents (path, &old, NULL, ERROR));
      if (contents == NULL)
        count -= g_str_equal (old, "damaged");
      else
        OK (g_file_set_contents_full (path, contents, -1, G_FILE_SET_CONTENTS_NONE, 0600, ERROR));
    }
  return count;
}

static void
compile_and_run (void)
{
  outputs ("y", 64);
  launch (glsl (GLSL_HEAD
                "layout (binding = 0) buffer Y { uint y[]; };\nvoid main () { y[gl_GlobalInvocationID.x] = 41; }"),
          "y");
  assert_ramp (output (run (compile ()), "y"), 41, 0);
  drop_everything ();
}

TEST (a_damaged_cache_is_rebuilt_and_an_unwritable_one_ignored, ONCE)
{
  g_autofree char *cache = g_build_filename (g_get_user_cache_dir (), "gsched-1", NULL),
                  *aside = g_strconcat (cache, ".aside", NULL);

  compile_and_run ();
  overwrite_cache ("spirv", "damaged");
  overwrite_cache ("pipelines", "damaged");
  compile_and_run ();
  g_assert_cmpuint (overwrite_cache ("spirv", NULL), >, 0);
  g_assert_cmpuint (overwrite_cache ("pipelines", NULL), >, 0);

  g_assert_no_errno (g_rename (cache, aside));
  OK (g_file_set_contents (cache, "", 0, ERROR));
  compile_and_run ();
  g_assert_no_errno (g_unlink (cache));
}
