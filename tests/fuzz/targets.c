/* What is accepted is also used: a graph is compiled and saved, a machine is planned for, and an array is read.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "fuzz/targets.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/gsched-graph-private.h"
#include "filter/gsched-shader-graph.h"
#include "io/gsched-graph-file.h"

#define ONNX_TESTS "/usr/share/libonnx-testdata/data/node"

/* It lasts as long as the process. */
static GschedContext *
get_context (void)
{
  static GschedContext *context;

  if (context == NULL)
    context = g_initable_new (GSCHED_TYPE_CONTEXT, NULL, NULL, "devices", (const char *[]){ "cpu", NULL }, "debug",
                              GSCHED_DEBUG_VALIDATE, NULL);
  return context;
}

/* What a graph is compiled for, beside its machine. */
typedef enum
{
  PLAIN,
  IN_HALF,
  IN_TILES,
  INCREMENTAL,
  N_MANNERS,
} Manner;

static GschedPlanOptions *
make_options (GschedGraph *graph, GschedMachine *machine, Manner manner)
{
  GschedPlanOptions *options = gsched_plan_options_new ();
  g_auto (GStrv) dims = gsched_graph_list_dims (graph);

  for (char **dim = dims; *dim != NULL; dim++)
    {
      gsched_plan_options_set_dim (options, *dim, manner == IN_TILES ? 12 : 3, NULL);
      if (manner == IN_TILES)
        gsched_plan_options_set_tile (options, *dim, dim == dims ? 4 : 0, NULL);
    }
  if (manner == IN_TILES)
    gsched_plan_options_set_tile_overlap (options, 1);
  if (manner == IN_HALF)
    gsched_plan_options_set_precision (options, GSCHED_PRECISION_HALF);
  gsched_plan_options_set_incremental (options, manner == INCREMENTAL);
  gsched_plan_options_set_machine (options, machine);
  return options;
}

/* A plan that does not pass the verifier is a fault. */
static void
plan_for (GschedGraph *graph, GschedMachine *machine, Manner manner)
{
  g_autoptr (GschedPlanOptions) options = make_options (graph, machine, manner);
  g_autoptr (GError) error = NULL;
  g_autoptr (GschedPlan) plan = gsched_context_compile (get_context (), graph, options, NULL, &error);

  g_assert_true ((plan == NULL) == (error != NULL));
  if (g_error_matches (error, GSCHED_ERROR, GSCHED_ERROR_VALIDATION))
    g_error ("%s", error->message);
  if (plan == NULL)
    return;
  g_assert_true (isfinite (gsched_plan_get_makespan_us (plan)));
  g_free (gsched_plan_to_json (plan));
  g_free (gsched_plan_to_dot (plan));
}

/* Picks by a file's contents, so that a file that fails does so each time. */
static guint
pick (GFile *file, guint n_choices)
{
  g_autoptr (GBytes) bytes = g_file_load_bytes (file, NULL, NULL, NULL);

  return g_bytes_hash (bytes) % n_choices;
}

static GschedMachine *
get_machine (void)
{
  static GschedMachine *machine;

  if (machine == NULL)
    {
      g_autoptr (GPtrArray) seeds = fuzz_list_seeds (fuzz_find_target ("machine"));

      machine = gsched_machine_new_from_json (g_bytes_get_data (seeds->pdata[0], NULL), NULL);
    }
  return machine;
}

static void
use_as_filter (GschedGraph *graph)
{
  g_autoptr (GschedFilter) filter = gsched_filter_new_from_graph (get_context (), graph, NULL);
  int width, height;

  if (filter != NULL)
    gsched_filter_get_output_size (filter, 5, 4, &width, &height, NULL);
}

/* What was read can be saved, and that file can be read. */
static void
save_and_read (GschedGraph *graph)
{
  g_autoptr (GFile) folder = fuzz_make_folder ();
  g_autoptr (GFile) file = g_file_get_child (folder, "saved.json");
  g_autoptr (GschedGraph) again = NULL;
  g_autoptr (GError) error = NULL;

  if (gsched_graph_save (graph, file, NULL, &error))
    again = gsched_graph_new_from_file (file, NULL, &error);
  if (again == NULL)
    g_error ("%s", error->message);
  g_assert_cmpuint (again->def->nodes.len, ==, graph->def->nodes.len);
  g_file_delete (file, NULL, NULL);
}

/* Takes over @graph, which was read from @file and may be NULL. */
static gboolean
use_graph (GschedGraph *graph, GFile *file)
{
  Manner manner = pick (file, N_MANNERS);

  if (graph == NULL)
    return FALSE;
  plan_for (graph, get_machine (), manner);
  use_as_filter (graph);
  /* Saving waits for the disk, so it is left to some of the files. */
  if (manner == PLAIN)
    save_and_read (graph);
  g_object_unref (graph);
  return TRUE;
}

static GschedGraph *
parse_graph (GBytes *text, GError **error)
{
  g_autoptr (GFile) folder = fuzz_make_folder ();

  return gsched_graph_new_take (gsched_graph_file_read (text, folder, NULL, error));
}

static gboolean
read_graph (GFile *file, GError **error)
{
  g_autoptr (GBytes) text = g_file_load_bytes (file, NULL, NULL, NULL);

  return use_graph (parse_graph (text, error), file);
}

/* A sound file gets a warning for an opset that is newer than ours, for a kernel that does not suit its node, or for an
 * operator that does not suit tiles. */
static gboolean
is_unexpected (const char *domain, GLogLevelFlags level, const char *message, gpointer data)
{
  return strstr (message, ": Its opset is ") == NULL && !g_str_has_prefix (message, "Kernel “") &&
         strstr (message, "sees only one tile") == NULL;
}

static void
log_unexpected (const char *domain, GLogLevelFlags level, const char *message, gpointer data)
{
  if (is_unexpected (domain, level, message, data))
    g_log_default_handler (domain, level, message, data);
}

static gboolean
read_onnx (GFile *file, GError **error)
{
  return use_graph (gsched_graph_new_from_onnx (file, NULL, NULL, error), file);
}

/* Those of the target "graph", which last as long as the process. */
static GPtrArray *
get_graphs (void)
{
  static GPtrArray *graphs;

  if (graphs == NULL)
    {
      g_autoptr (GPtrArray) seeds = fuzz_list_seeds (fuzz_find_target ("graph"));

      graphs = g_ptr_array_new ();
      for (guint i = 0; i < seeds->len; i++)
        g_ptr_array_add (graphs, parse_graph (seeds->pdata[i], NULL));
    }
  return graphs;
}

static gboolean
read_machine (GFile *file, GError **error)
{
  g_autoptr (GschedMachine) machine = gsched_machine_new_from_file (file, NULL, error), again = NULL;
  g_autofree char *saved = NULL;
  guint choice;

  if (machine == NULL)
    return FALSE;
  saved = gsched_machine_to_json (machine);
  again = gsched_machine_new_from_json (saved, error);
  g_assert_no_error (*error);

  choice = pick (file, get_graphs ()->len * N_MANNERS);
  plan_for (get_graphs ()->pdata[choice / N_MANNERS], again, choice % N_MANNERS);
  return TRUE;
}

static gboolean
read_npy (GFile *file, GError **error)
{
  g_autoptr (GschedBuffer) own = gsched_buffer_new_from_npy (get_context (), file, NULL, NULL, error);
  static const char *const other_dtypes[] = { "i4", "f16" };

  for (gsize i = 0; i < G_N_ELEMENTS (other_dtypes); i++)
    {
      GschedBuffer *converted = gsched_buffer_new_from_npy (get_context (), file, other_dtypes[i], NULL, NULL);

      g_clear_object (&converted);
    }
  if (own != NULL)
    g_bytes_unref (gsched_buffer_read (own, NULL, error));
  return own != NULL;
}

static gboolean
read_spirv (GFile *file, GError **error)
{
  g_autoptr (GBytes) spirv = g_file_load_bytes (file, NULL, NULL, NULL);
  g_autoptr (GschedKernel) kernel = gsched_kernel_new_from_spirv ("fuzzed", spirv, error);

  if (kernel == NULL)
    return FALSE;
  gsched_kernel_get_workgroup_size (kernel, 0);
  use_graph (gsched_graph_load_shader (file, TRUE, NULL, NULL), file);
  return TRUE;
}

static void
add_arrays (GPtrArray *seeds)
{
  static const char first[] =
      "\x93NUMPY\1\0\x3a\0{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\0\1\0\2\0\3\0\4\0\5\0\6";
  static const char second[] =
      "\x93NUMPY\2\0\x35\0\0\0{'descr': '<f8', 'fortran_order': False, 'shape': ()}\0\0\0\0\0\0\xf0\x3f";

  g_ptr_array_add (seeds, g_bytes_new_static (first, sizeof first - 1));
  g_ptr_array_add (seeds, g_bytes_new_static (second, sizeof second - 1));
}

static int
compare_bytes (gconstpointer a, gconstpointer b)
{
  return g_bytes_compare (*(GBytes *const *) a, *(GBytes *const *) b);
}

static void
add_models (GPtrArray *seeds)
{
  g_autoptr (GDir) tests = g_dir_open (ONNX_TESTS, 0, NULL);

  for (const char *name; tests != NULL && (name = g_dir_read_name (tests)) != NULL;)
    {
      g_autoptr (GFile) file = g_file_new_build_filename (ONNX_TESTS, name, "model.onnx", NULL);
      g_autoptr (GschedGraph) graph = gsched_graph_new_from_onnx (file, NULL, NULL, NULL);

      if (graph != NULL)
        g_ptr_array_add (seeds, g_file_load_bytes (file, NULL, NULL, NULL));
    }
  g_ptr_array_sort (seeds, compare_bytes);
}

/* A donor with one node, which names any operator and its attributes. */
static GBytes *
invent_operator (GRand *random)
{
  g_auto (GStrv) operators = gsched_list_operators ();
  g_auto (GStrv) args = NULL, attributes = NULL;
  const char *op = operators[g_rand_int_range (random, 0, (gint32) g_strv_length (operators))];
  GString *text = g_string_new (NULL);

  gsched_describe_operator (op, &args, &attributes, NULL);
  g_string_printf (text, "{'nodes': [{'op': '%s', 'results': ['r'], 'args': [", op);
  for (gint32 i = 0, n_args = g_rand_int_range (random, 1, 4); i < n_args && args[i] != NULL; i++)
    g_string_append (text, i > 0 ? ", 'x'" : "'x'");
  g_string_append (text, "], 'attributes': {");
  for (gsize i = 0, n_given = 0; attributes[i] != NULL; i++)
    if (g_rand_int_range (random, 0, 3) == 0)
      g_string_append_printf (text, "%s'%.*s': 1", n_given++ > 0 ? ", " : "", (int) strcspn (attributes[i], "="),
                              attributes[i]);
  g_strdelimit (g_string_append (text, "}}]}")->str, "'", '"');
  return g_string_free_to_bytes (text);
}

static GBytes *
mutate_graph (GBytes *input, GBytes *donor, GRand *random)
{
  g_autoptr (GBytes) invented = g_rand_int_range (random, 0, 6) == 0 ? invent_operator (random) : NULL;

  return fuzz_mutate_json (input, invented != NULL ? invented : donor, random);
}

const FuzzTarget *
fuzz_find_target (const char *name)
{
  static const FuzzTarget targets[] = {
    { "graph", read_graph, fuzz_add_graphs, mutate_graph },
    { "machine", read_machine, fuzz_add_machines, fuzz_mutate_json },
    { "npy", read_npy, add_arrays },
    { "spirv", read_spirv, fuzz_add_modules },
    { "onnx", read_onnx, add_models, fuzz_mutate_protobuf },
    { "onnx-nested", read_onnx, fuzz_add_nested_models, fuzz_mutate_protobuf },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (targets); i++)
    if (g_strcmp0 (targets[i].name, name) == 0)
      return &targets[i];
  g_error ("There is no fuzzing target of that name");
}

GPtrArray *
fuzz_list_seeds (const FuzzTarget *target)
{
  GPtrArray *seeds = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  target->add_seeds (seeds);
  return seeds;
}

GBytes *
fuzz_mutate (const FuzzTarget *target, GBytes *input, GPtrArray *seeds, GRand *random)
{
  GBytes *donor = input;

  /* One change in four is left to the bytes, which reach the parser and what is inside of texts. */
  if (target->mutate == NULL || g_rand_int_range (random, 0, 4) == 0)
    return NULL;
  if (seeds->len > 0 && g_rand_boolean (random))
    donor = seeds->pdata[g_rand_int_range (random, 0, (gint32) seeds->len)];
  return target->mutate (input, donor, random);
}

gboolean
fuzz_run (const FuzzTarget *target, const guint8 *data, gsize size)
{
  int fd = memfd_create ("fuzzed", MFD_CLOEXEC);
  g_autofree char *path = g_strdup_printf ("/proc/self/fd/%d", fd);
  g_autoptr (GFile) file = g_file_new_for_path (path);
  g_autoptr (GError) error = NULL;
  guint handler = g_log_set_handler ("Gsched", G_LOG_LEVEL_WARNING | G_LOG_FLAG_FATAL, log_unexpected, NULL);
  gboolean is_accepted;

  g_test_log_set_fatal_handler (is_unexpected, NULL);
  g_assert_cmpint (write (fd, data, size), ==, size);
  is_accepted = target->read (file, &error);
  g_log_remove_handler ("Gsched", handler);
  close (fd);
  g_assert_true (is_accepted ? error == NULL : error != NULL && g_utf8_validate (error->message, -1, NULL));
  return is_accepted;
}
