/* What is accepted is also used: a graph is planned, a machine is planned for, and an array is read.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "fuzz/targets.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/gsched-kernel-private.h"

#define ONNX_TESTS "/usr/share/libonnx-testdata/data/node"

/* In these, ' stands for ". */
static const char *const graphs[] = {
  "{'gsched': 1, 'params': {'p': 2, 'q': [1, 2.5]}, 'tensors': {'x': {'dtype': 'f32', 'shape': ['p * 4', 3], 'role': "
  "'input'},"
  " 'v': {'view': 'x', 'offset': 'min(p, 3)', 'shape': [4]}, 't': {'dtype': 'i4', 'shape': [32], 'zero': true},"
  " 'y': {'dtype': 'u8', 'shape': [16], 'role': 'output'}}, 'nodes': [{'name': 'a', 'copy': ['v', 't'], 'device': "
  "'gpu'},"
  " {'fill': 'v', 'value': 'p / 3.0', 'after': ['a']}, {'reads': ['t'], 'writes': ['y'], 'cost_us': {'cpu': 3, 'g': "
  "1.5}}]}",
  "{'gsched': 1, 'params': {'m': {'default': 2, 'min': 1, 'max': 9.5, 'label': 'M', 'description': 'Any'},"
  " 'r': 'm >= 2 ? clamp(round(exp(log(m))), 1, 4) : abs(floor(-sqrt(m)))'}, 'tensors': {"
  " 'x': {'dtype': 'f32', 'shape': ['pow(r, 2)', 'w != 0 ? ceil(w / 2.0) : 1'], 'role': 'input'}}, 'nodes': ["
  " {'op': 'Concat', 'args': ['x', 'x'], 'results': ['y'], 'attributes': {'axis': 0}}]}",
  "{'gsched': 1, 'params': {'n': 5}, 'tensors': {'x': {'dtype': 'f32', 'shape': [1, 2, 'n', 4], 'role': 'input'},"
  " 'y': {'dtype': 'f32', 'shape': [2], 'role': 'output'}}, 'nodes': ["
  " {'op': 'Constant', 'results': ['w'], 'attributes': {'value': [1, 2, 3, 4], 'shape': [2, 1, 2, 1]}},"
  " {'op': 'Conv', 'args': ['x', 'w'], 'results': ['a'], 'attributes': {'group': 2, 'pads': [1, 0, 1, 2], 'strides': "
  "[2, 1]}},"
  " {'op': 'Resize', 'args': ['a'], 'results': ['b'], 'attributes': {'scales': [1, 1, 2, 1.5], 'mode': 'cubic'}},"
  " {'op': 'Slice', 'args': ['b'], 'results': ['c'], 'attributes': {'starts': -1, 'ends': 0, 'steps': -2, 'axes': 3}},"
  " {'op': 'ReduceMax', 'args': ['c'], 'results': ['y'], 'attributes': {'axes': [0, 2, 3], 'keepdims': 0}}]}",
  "{'gsched': 1, 'kernels': {'k': {'source': '#version 450\\n#extension GL_EXT_buffer_reference : require\\n"
  "layout (buffer_reference) buffer R { float v[]; }; layout (push_constant) uniform P { R r; R q; };"
  " layout (binding = 0) uniform U { float g; }; layout (binding = 1) uniform sampler2D x[3];"
  " layout (binding = 2, rgba8) uniform image2D y;"
  " void main () { imageStore (y, ivec2 (0), g * texture (x[2], vec2 (r.v[0], q.v[0]))); }'}},"
  " 'tensors': {'x': {'dtype': 'u8', 'shape': ['h', 5, 3], 'role': 'input'},"
  " 't': {'dtype': 'f32', 'shape': [8], 'zero': true}, 'v': {'view': 't', 'offset': 4, 'shape': [2]},"
  " 'y': {'dtype': 'u8', 'shape': [2, 'h', 4], 'role': 'output'}}, 'nodes': [{'kernel': 'k',"
  " 'args': [null, ['x', null, 'x'], 'y'], 'params': {'g': 2, 'r': 't', 'q': {'tensor': 'v'}},"
  " 'samplers': {'x': {'filter': 'nearest', 'address': 'mirror', 'coordinates': 'normalized', 'srgb': true}}}]}",
  "{'gsched': 1, 'params': {'rounds': 3}, 'kernels': {'k': {'source': '#version 450\\n"
  "layout (binding = 0) buffer B { float b[]; }; void main () { b[gl_GlobalInvocationID.x]++; }'}},"
  " 'tensors': {'x': {'dtype': 'f32', 'shape': [4], 'role': 'input'}, 'f': {'view': 'x', 'offset': 1, 'shape': [1]},"
  " 'i': {'dtype': 'u32', 'shape': [1]}, 'y': {'dtype': 'f32', 'shape': [4], 'role': 'output'}}, 'nodes': ["
  " {'name': 'l', 'repeat': 'rounds + 1', 'while': 'f', 'index': 'i', 'nodes': ["
  " {'if': 'i', 'nodes': [{'copy': ['x', 'y']}], 'else': [{'op': 'Neg', 'args': ['x'], 'results': ['y']}]},"
  " {'repeat': 2, 'device': 'gpu', 'nodes': [{'kernel': 'k', 'args': ['y'], 'size': [4], 'size_from': 'i'}]}]},"
  " {'op': 'Add', 'args': ['y', 'x'], 'results': ['y'], 'after': ['l']}]}",
};

static const char machine_file[] =
    "{'gsched-machine': 1, 'devices': [{'id': 'cpu', 'kind': 'cpu', 'launch_us': 0.5, 'alignment': 64},"
    " {'id': 'g', 'kind': 'gpu', 'software': true, 'sharing': 'staged', 'memory_bytes': 4096, 'max_allocation': 2048,"
    " 'coherence_bytes': 16, 'bytes_per_us': 100, 'barrier_us': 2, 'features': ['shaderInt8'], 'max_storage_range': "
    "65536}],"
    " 'links': [{'from': 'cpu', 'to': 'g', 'bytes_per_us': 12, 'latency_us': 3}]}";

static const char slowest_machine_file[] =
    "{'gsched-machine': 1, 'devices': [{'id': 'cpu', 'kind': 'cpu', 'launch_us': 1e12, 'bytes_per_us': 1e-06},"
    " {'id': 'g', 'kind': 'gpu', 'launch_us': 1e12, 'barrier_us': 1e12, 'submit_us': 1e12, 'bytes_per_us': 1e-06}],"
    " 'links': [{'from': 'g', 'to': 'cpu', 'bytes_per_us': 1e-06, 'latency_us': 1e12}]}";

static const char *const shaders[] = {
  "#version 450\nlayout (local_size_x_id = 0) in;\nlayout (constant_id = 1) const int N = 3;\nshared float s[N * 2];\n"
  "struct T { mat2 m; uint u[2]; };\nlayout (push_constant) uniform P { vec3 v; T t; };\nlayout (binding = 0) uniform "
  "U { vec4 u; };\n"
  "layout (set = 1, binding = 2) buffer B { uint b[]; } bs[2];\n"
  "void f (inout uint x) { x++; }\nvoid main () { s[0] = v.x + u.x; f (bs[0].b[t.u[1]]); atomicAdd (bs[1].b[0], uint "
  "(s[1])); }\n",
  "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require\nlayout (local_size_x = 8, local_size_y "
  "= 2) in;\n"
  "layout (binding = 0) buffer A { double d; int8_t a[]; };\nlayout (binding = 0) buffer B { float16_t b[]; };\n"
  "void main () { b[a.length ()] = float16_t (a[1] + d); }\n",
};

static char *
unquote (const char *text)
{
  return g_strdelimit (g_strdup (text), "'", '"');
}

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

/* A plan that does not pass the verifier is a fault. */
static void
plan_for (GschedGraph *graph, GschedMachine *machine)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  g_auto (GStrv) dims = gsched_graph_list_dims (graph);
  g_autoptr (GschedPlan) plan = NULL;
  g_autoptr (GError) error = NULL;

  for (char **dim = dims; *dim != NULL; dim++)
    gsched_plan_options_set_dim (options, *dim, 3, NULL);
  gsched_plan_options_set_machine (options, machine);
  plan = gsched_context_compile (get_context (), graph, options, NULL, &error);
  g_assert_true ((plan == NULL) == (error != NULL));
  if (g_error_matches (error, GSCHED_ERROR, GSCHED_ERROR_VALIDATION))
    g_error ("%s", error->message);
  if (plan == NULL)
    return;
  g_assert_true (isfinite (gsched_plan_get_makespan_us (plan)));
  g_free (gsched_plan_to_json (plan));
  g_free (gsched_plan_to_dot (plan));
}

/* Takes over @graph, which may be NULL. */
static gboolean
use_graph (GschedGraph *graph)
{
  g_autofree char *json = unquote (machine_file);
  g_autoptr (GschedMachine) machine = graph != NULL ? gsched_machine_new_from_json (json, NULL) : NULL;

  if (graph == NULL)
    return FALSE;
  plan_for (graph, machine);
  g_object_unref (graph);
  return TRUE;
}

static gboolean
read_graph (GFile *file, GError **error)
{
  return use_graph (gsched_graph_new_from_file (file, NULL, error));
}

/* An opset that is newer than ours gets a warning. */
static gboolean
is_unexpected (const char *domain, GLogLevelFlags level, const char *message, gpointer data)
{
  return strstr (message, ": Its opset is ") == NULL;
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
  guint handler = g_log_set_handler ("Gsched", G_LOG_LEVEL_WARNING | G_LOG_FLAG_FATAL, log_unexpected, NULL);
  GschedGraph *graph;

  g_test_log_set_fatal_handler (is_unexpected, NULL);
  graph = gsched_graph_new_from_onnx (file, NULL, NULL, error);
  g_log_remove_handler ("Gsched", handler);
  return use_graph (graph);
}

static gboolean
read_machine (GFile *file, GError **error)
{
  g_autoptr (GschedMachine) machine = gsched_machine_new_from_file (file, NULL, error), again = NULL;
  g_autofree char *json = unquote (graphs[0]), *saved = machine != NULL ? gsched_machine_to_json (machine) : NULL;
  g_autoptr (GschedGraph) graph = machine != NULL ? gsched_graph_new_from_json (json, NULL, NULL) : NULL;

  if (machine == NULL)
    return FALSE;
  again = gsched_machine_new_from_json (saved, error);
  g_assert_no_error (*error);
  plan_for (graph, again);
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

  if (kernel != NULL)
    gsched_kernel_get_workgroup_size (kernel, 0);
  return kernel != NULL;
}

static void
add_text (GPtrArray *seeds, const char *text)
{
  g_ptr_array_add (seeds, g_bytes_new_take (unquote (text), strlen (text)));
}

static void
add_graphs (GPtrArray *seeds)
{
  for (gsize i = 0; i < G_N_ELEMENTS (graphs); i++)
    add_text (seeds, graphs[i]);
}

static void
add_machines (GPtrArray *seeds)
{
  add_text (seeds, machine_file);
  add_text (seeds, slowest_machine_file);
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

static void
add_modules (GPtrArray *seeds)
{
  for (gsize i = 0; i < G_N_ELEMENTS (shaders); i++)
    {
      g_autoptr (GschedKernel) kernel = gsched_kernel_new_from_glsl ("seed", shaders[i], NULL);

      g_ptr_array_add (seeds, g_bytes_ref (gsched_kernel_get_def (kernel, NULL)->shader->code));
    }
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

const FuzzTarget *
fuzz_find_target (const char *name)
{
  static const FuzzTarget targets[] = {
    { "graph", read_graph, add_graphs }, { "machine", read_machine, add_machines },
    { "npy", read_npy, add_arrays },     { "spirv", read_spirv, add_modules },
    { "onnx", read_onnx, add_models },   { "onnx-nested", read_onnx, fuzz_add_nested_models },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (targets); i++)
    if (g_strcmp0 (targets[i].name, name) == 0)
      return &targets[i];
  g_error ("There is no fuzzing target of that name");
}

gboolean
fuzz_run (const FuzzTarget *target, const guint8 *data, gsize size)
{
  int fd = memfd_create ("fuzzed", MFD_CLOEXEC);
  g_autofree char *path = g_strdup_printf ("/proc/self/fd/%d", fd);
  g_autoptr (GFile) file = g_file_new_for_path (path);
  g_autoptr (GError) error = NULL;
  gboolean is_accepted;

  g_assert_cmpint (write (fd, data, size), ==, size);
  is_accepted = target->read (file, &error);
  close (fd);
  g_assert_true (is_accepted ? error == NULL : error != NULL && g_utf8_validate (error->message, -1, NULL));
  return is_accepted;
}
