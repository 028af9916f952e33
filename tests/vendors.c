/* The limits, features and memory of AMD's, Intel's and small GPUs, which the shim gives to the one at hand.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-plan-private.h"
#include "device/vulkan/gsched-vulkan.h"
#include "report/gsched-plan-code.h"
#include "support/operators.h"
#include "support/shim.h"
#include "support/words.h"

#define LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define COHERENT (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
#define VISIBLE VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
#define CACHED VK_MEMORY_PROPERTY_HOST_CACHED_BIT

static void
assert_agrees_with_cpu (const char *text, double share)
{
  GschedPlanOptions *options = graph_from_text (text);
  GschedRun *on_gpu = run_to_end (compile_pinned (the_device, options));

  assert_close (read_output (on_gpu, "y"), read_output (run_to_end (compile_pinned ("cpu", options)), "y"), share,
                text);
}

/* @keys are those of the one GPU, with ' for ". */
static void
describe_gpu (GschedPlanOptions *options, const char *keys)
{
  const char *json = quoted ("{'gsched-machine': 1, 'devices': [{'id': 'gpu0', 'kind': 'gpu', %s}]}", keys);

  gsched_plan_options_set_machine (options, KEEP (gsched_machine_new_from_json (json, ERROR)));
}

/* Alignment */

static void
align_as_amd (void)
{
  shim.is_hardware = TRUE;
  shim.min_storage_alignment = shim.min_uniform_alignment = 4;
}

TEST (tensors_start_on_cache_lines_whatever_the_driver_allows, ON_GPUS)
{
  GschedPlan *plan;

  align_as_amd ();
  inputs ("x", 1001);
  temporaries ("a b", 1001);
  outputs ("y", 1001);
  node ("affine x a a=2");
  node ("affine x b b=1");
  node ("sum a b y");
  plan = compile ();
  feed (plan, "x", 0, 1);
  assert_ramp (output (submit (plan), "y"), 1, 3);
  g_assert_cmpuint (shim.pushed_offsets, !=, 0);
  g_assert_cmpuint (shim.pushed_offsets % 64, ==, 0);
}

/* lavapipe runs such bindings, but the validation layer knows that it asks for more. */
TEST (views_and_slices_at_any_word_are_bound_as_they_lie, ON_GPUS)
{
  GschedPlan *plan;

  the_flags &= ~GSCHED_DEBUG_VALIDATE;
  align_as_amd ();
  inputs ("x", 1001);
  view ("rest", "x", 1, 1000);
  outputs ("y", 1000);
  node ("affine rest y a=2");
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", KEEP (gsched_buffer_slice (ramp (1003, 0, 1), 2, SHAPE (1001), ERROR)), ERROR));
  assert_ramp (output (submit (plan), "y"), 6, 2);
  g_assert_cmpuint (shim.pushed_offsets % 16, ==, 12);
}

/* The two arguments overlap, so no copy could align both. */
TEST (a_uniform_block_may_lie_at_any_word_of_a_written_tensor, ON_GPUS)
{
  GschedKernel *kernel =
      glsl (GLSL_HEAD "layout (binding = 0) buffer X { uint x[]; }; layout (binding = 1) uniform U { uint u; };"
                      "void main () { if (gl_LocalInvocationIndex < 5) x[gl_LocalInvocationIndex] += u; }");
  GschedPlan *plan;
  GschedBuffer *x;
  gboolean is_software;

  g_object_get (OK (gsched_context_get_device (KEEP (gsched_context_new (ERROR)), "gpu0", ERROR)), "software",
                &is_software, NULL);
  the_flags &= ~GSCHED_DEBUG_VALIDATE;
  align_as_amd ();
  inputs ("x", 6);
  view ("u", "x", 5, 1);
  OK (gsched_operation_set_size (launch (kernel, "x u"), STRINGS ("5"), ERROR));
  plan = compile ();

  /* Only lavapipe really binds a uniform block at any word. On other drivers it is enough that the plan was made. */
  if (!is_software)
    return;
  x = feed (plan, "x", 1, 1);
  run (plan);
  g_assert_cmpmem (contents (x), 24, ((guint32[]){ 7, 8, 9, 10, 11, 6 }), 24);
}

/* Memory */

static void
share_as_meteor_lake (void)
{
  shim.is_integrated = TRUE;
  shim.types[0] = (ShimMemoryType){ LOCAL | COHERENT, 1024 * GSCHED_MIB };
  shim.types[1] = (ShimMemoryType){ LOCAL | VISIBLE | CACHED, 1024 * GSCHED_MIB };
}

/* The GPU and the CPU take turns. All memory is to be of that @type. */
static void
check_sharing (guint type)
{
  GschedPlan *plan;

  g_assert_true (shares_memory ("gpu0"));
  inputs ("x", 1001);
  temporaries ("a b", 1001);
  outputs ("y", 1001);
  node ("affine x a a=2");
  node ("affine a b b=1 @cpu");
  node ("sum a b y");
  plan = compile ();
  for (guint32 i = 0; i < 3; i++)
    {
      feed (plan, "x", i, 1);
      assert_ramp (output (submit (plan), "y"), 1 + 4 * i, 4);
    }
  g_assert_cmphex (shim.allocated_types, ==, 1U << type);
}

TEST (an_apu_shares_its_cached_memory, ONCE)
{
  shim_share_as_amd (512 * GSCHED_MIB);
  check_sharing (3);
}

TEST (an_apu_goes_on_in_its_other_heap, ONCE)
{
  const guint length = 5 * GSCHED_MIB;
  GschedRun *done;

  shim_share_as_amd (32 * GSCHED_MIB);
  outputs ("a b c", length);
  node ("fill a value=1");
  node ("fill b value=2");
  node ("fill c value=3");
  done = submit (compile ());
  for (char name[] = "a"; name[0] <= 'c'; name[0]++)
    g_assert_cmpuint (((const guint32 *) contents (output (done, name)))[length - 1], ==, name[0] - 'a' + 1);
  g_assert_cmphex (shim.allocated_types, ==, 1 << 2 | 1 << 3);
}

TEST (meteor_lake_shares_memory_that_is_not_coherent, ONCE)
{
  share_as_meteor_lake ();
  check_sharing (1);
  g_assert_cmpint (shim.n_flushes, >, 0);
}

/* The CPU flushes whole atoms, which would undo what the GPU has written beside its bytes meanwhile. */
TEST (neighbours_in_shared_memory_that_is_not_coherent_take_turns, ONCE)
{
  GschedPlan *plan;

  share_as_meteor_lake ();
  outputs ("y", 8);
  view ("first", "y", 0, 4);
  view ("second", "y", 4, 4);
  node ("fill first value=1");
  node ("fill second value=2");
  node ("bump first");
  node ("bump second @cpu");
  plan = compile ();
  g_assert_cmpmem (contents (output (submit (plan), "y")), 32, ((guint32[]){ 2, 2, 2, 2, 3, 3, 3, 3 }), 32);

  /* Even the GPU's own three steps follow one another. */
  g_assert_cmpuint (count_layers (plan), >=, 3);
}

TEST (a_discrete_gpu_with_the_same_types_is_staged, ONCE)
{
  shim_share_as_amd (512 * GSCHED_MIB);
  shim.is_integrated = FALSE;
  shim.is_hardware = TRUE;
  g_assert_false (shares_memory ("gpu0"));
}

/* Queues */

TEST (a_video_queue_is_not_taken_for_a_copy_engine, ON_STAGED)
{
  GschedPlan *plan;

  shim.has_copy_engine = shim.copy_engine_decodes_video = TRUE;
  inputs ("x", 100);
  outputs ("y", 100);
  node ("affine x y a=2");
  plan = compile ();
  feed (plan, "x", 0, 1);
  assert_ramp (output (submit (plan), "y"), 0, 2);
  g_assert_cmpint (shim.n_transfer_submits, ==, 0);
}

/* Old drivers */

TEST (a_gpu_with_vulkan_1_0_is_known_by_its_ids, ONCE)
{
  const GschedGpuAddress node = { .render = 1, .pci = "0000:00:02.0" };
  g_autoptr (GschedVulkan) vulkan = NULL;
  const GschedAdapter *adapter;

  shim.is_integrated = shim.is_vulkan_1_0 = TRUE;
  vulkan = OK (gsched_vulkan_new (GSCHED_DEBUG_NONE, ERROR));
  adapter = gsched_vulkan_get_adapter (vulkan, 0);
  g_assert_cmpstr (adapter->refusal, ==, "Its driver has Vulkan 1.0, and 1.2 is needed");
  g_assert_true (gsched_adapter_may_be (adapter, &node, adapter->vendor_id, adapter->device_id));
  g_assert_false (gsched_adapter_may_be (adapter, &node, adapter->vendor_id + 1, adapter->device_id));
  g_assert_true (gsched_adapter_may_be (adapter, &node, 0, 0));
}

/* Features */

/* Makes the graph one launch of a workgroup of 64, whose main() has @body. */
static void
launch_with (const char *extensions, const char *type, const char *body)
{
  g_set_object (&the_graph, keep (gsched_graph_new ()));
  outputs ("y", 64);
  OK (gsched_tensor_start_as_zeros (tensor ("y"), ERROR));
  launch (glsl (quoted ("#version 450\n%s\nlayout (local_size_x = 64) in;\n"
                        "layout (binding = 0) buffer Y { uint y; %s global; };\nshared %s local;\nvoid main () { %s }",
                        extensions, type, type, body)),
          "y");
}

#define WIDE_ATOMICS "#extension GL_EXT_shader_atomic_int64 : require\n#extension GL_ARB_gpu_shader_int64 : require"
#define FLOAT_ATOMICS                                                                                                  \
  "#extension GL_EXT_shader_atomic_float : require\n#extension GL_EXT_shader_atomic_float2 : require"
#define COUNT_IN_SHARED "local = 0; barrier (); atomicAdd (local, 1); barrier (); y = uint (local);"
#define COUNT_IN_BUFFER "atomicMax (y, uint (atomicAdd (global, 1)) + 1);"

static void
check_wide_atomics (const char *allowed, const char *refused, const char *feature)
{
  launch_with (WIDE_ATOMICS, "uint64_t", allowed);
  g_assert_cmpuint (*(const guint32 *) contents (output (submit (compile ()), "y")), ==, 64);
  launch_with (WIDE_ATOMICS, "uint64_t", refused);
  FAILS (try_compile (ERROR), UNSUPPORTED, feature);
  g_assert_false (gsched_device_has_feature (device ("gpu0"), feature));
}

TEST (atomics_in_shared_memory_need_their_own_feature, ONCE)
{
  shim.lacks_shared_atomics = TRUE;
  check_wide_atomics (COUNT_IN_BUFFER, COUNT_IN_SHARED, "shaderSharedInt64Atomics");
}

TEST (atomics_in_shared_memory_need_no_feature_for_buffers, ONCE)
{
  shim.lacks_buffer_atomics = TRUE;
  check_wide_atomics (COUNT_IN_SHARED, COUNT_IN_BUFFER, "shaderBufferInt64Atomics");
  g_assert_true (gsched_device_has_feature (device ("gpu0"), "shaderSharedInt64Atomics"));
}

static GschedPlan *
try_with_features (const char *names, GError **error)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedPlan *plan;

  describe_gpu (options, quoted ("'features': ['shaderFloat64', %s]", names));
  plan = gsched_context_compile (the_context (), the_graph, options, NULL, error);
  return plan != NULL ? keep (plan) : NULL;
}

TEST (each_atomic_of_floats_needs_just_its_feature, ONCE)
{
  static const struct
  {
    const char *type, *body, *feature;
  } cases[] = {
    { "float", "atomicAdd (local, 1);", "shaderSharedFloat32AtomicAdd" },
    { "float", "atomicAdd (global, 1);", "shaderBufferFloat32AtomicAdd" },
    { "float", "atomicMin (local, 1);", "shaderSharedFloat32AtomicMinMax" },
    { "float", "atomicExchange (global, 1);", "shaderBufferFloat32Atomics" },
    { "double", "atomicExchange (local, 1);", "shaderSharedFloat64Atomics" },
    { "double", "atomicMax (global, 1);", "shaderBufferFloat64AtomicMinMax" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      launch_with (FLOAT_ATOMICS, cases[i].type, cases[i].body);
      OK (try_with_features (quoted ("'shaderSharedInt64Atomics', '%s'", cases[i].feature), ERROR));
      FAILS (try_with_features ("'shaderSharedInt64Atomics'", ERROR), UNSUPPORTED, cases[i].feature);
    }
}

TEST (an_older_machine_file_has_in_shared_memory_what_it_has_in_buffers, ONCE)
{
  const char *json = quoted (
      "{'gsched-machine': 1, 'devices': [{'id': 'a', 'kind': 'gpu', 'features': ['shaderBufferFloat32AtomicAdd']}]}");
  g_autofree char *written = gsched_machine_to_json (KEEP (gsched_machine_new_from_json (json, ERROR)));

  g_assert_nonnull (strstr (written, "shaderBufferFloat32AtomicAdd"));
  g_assert_null (strstr (written, "shaderShared"));

  launch_with (FLOAT_ATOMICS, "float", "atomicAdd (local, 1); atomicExchange (global, 1);");
  OK (try_with_features ("'shaderBufferFloat32AtomicAdd'", ERROR));
  FAILS (try_with_features ("'shaderBufferInt64Atomics'", ERROR), UNSUPPORTED, "shaderSharedFloat32AtomicAdd");
}

TEST (an_extension_without_a_capability_needs_the_devices_own, ONCE)
{
  static const struct
  {
    const char *extension, *body, *feature;
  } cases[] = {
    { "GL_AMD_shader_trinary_minmax", "y = mid3 (y, 1u, 2u);", "VK_AMD_shader_trinary_minmax" },
    { "GL_AMD_shader_ballot", "y = writeInvocationAMD (y, 1u, 2u);", "VK_AMD_shader_ballot" },
    { "GL_AMD_gcn_shader", "y = uint (cubeFaceIndexAMD (vec3 (y)));", "VK_AMD_gcn_shader" },
  };

  shim.hidden_extension = "VK_AMD";
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      launch_with (quoted ("#extension %s : require", cases[i].extension), "uint", cases[i].body);
      FAILS (try_compile (ERROR), UNSUPPORTED, cases[i].feature);
      OK (try_with_features (quoted ("'%s'", cases[i].feature), ERROR));
    }
}

#define INTRINSICS "#extension GL_EXT_spirv_intrinsics : require\n"

/* The validation layer would reject the declaration. */
TEST (an_extension_that_is_only_declared_is_dropped, ONCE)
{
  launch_with (INTRINSICS
               "spirv_instruction (extensions = ['SPV_AMD_gpu_shader_half_float', 'SPV_NEW_thing'], id = 128)"
               "uint add (uint a, uint b);",
               "uint", "y = add (40u, 2u);");
  g_assert_cmpuint (*(const guint32 *) contents (output (submit (compile ()), "y")), ==, 42);
}

TEST (an_extension_that_is_used_and_never_enabled_is_refused, ONCE)
{
  const char *source =
      quoted ("#version 450\n" INTRINSICS "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
              "spirv_instruction (extensions = ['SPV_AMD_gpu_shader_int16'], set = 'GLSL.std.450', id = 51)"
              "float split (float a, spirv_by_reference int16_t exponent);\n"
              "layout (binding = 0) buffer Y { float y; };\n"
              "void main () { int16_t exponent; y = split (y, exponent); }");

  FAILS (gsched_kernel_new_from_glsl ("old", source, ERROR), UNSUPPORTED, "SPV_AMD_gpu_shader_int16");
}

/* Limits */

static void
check_with_least_limits (const char *const *texts, double share)
{
  shim.has_least_limits = TRUE;
  for (; *texts != NULL; texts++)
    assert_agrees_with_cpu (*texts, share);
}

TEST (maps_and_reductions_run_within_the_least_limits, ONCE)
{
  check_with_least_limits (STRINGS ("Sum 1000 1000 1000 1000 1000", "ReduceSum 3x5000 axes=1",
                                    "ReduceMax f64:300x70 axes=0", "Softmax 3x4096", "Softmax 5x200",
                                    "LayerNormalization 70x40 40 40", "MaxPool 1x3x20x20 kernel_shape=3,3"),
                           2e-5);
}

TEST (scans_and_sorts_run_within_the_least_limits, ONCE)
{
  check_with_least_limits (STRINGS ("CumSum f64:2x5000 i64#1", "CumSum i32:40000 i64#0", "TopK i64:3x700 i64#700",
                                    "TopK 2x9000 i64#9000", "TopK f64:5000 i64#5000"),
                           0);
}

TEST (products_run_within_the_least_limits, ONCE)
{
  check_with_least_limits (STRINGS ("MatMul 65x17 17x129", "MatMul f64:70x21 f64:21x35", "MatMul 3x3000 3000x50",
                                    "Conv 1x8x12x12 8x1x3x3 group=8"),
                           2e-5);
  check_with_least_limits (STRINGS ("MatMul ~70x64 ~64x72"), 2e-3);
}

TEST (attention_runs_within_the_least_limits, ONCE)
{
  check_with_least_limits (STRINGS ("MatMul 2x40x16 2x16x70; Softmax $; MatMul $ 2x70x16"), 2e-5);
}

/* The most sums that an invocation has in any tile of the plan. */
static gint64
count_sums_in_tiles (GschedPlan *plan)
{
  static const char *const names[] = { "DOWN_LINES", "ACROSS_LINES", "N_SLICES", "WORKGROUP" };
  gint64 most = 0;

  for (guint32 index = 0; index < plan->compilation->program->actions.len; index++)
    {
      g_autofree char *text = OK (gsched_plan_code_write_shader (plan->compilation, index, ERROR));
      gint64 values[G_N_ELEMENTS (names)];

      if (strstr (text, "#define DOWN_LINES") == NULL)
        continue;
      for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
        {
          const char *start = quoted ("#define %s ", names[i]);

          values[i] = g_ascii_strtoll (strstr (text, start) + strlen (start), NULL, 10);
        }
      most = MAX (most, values[0] * values[1] * values[2] / values[3]);
    }
  return most;
}

/* The planner checks each shader against the limits, so a plan shows that they fit. */
static gint64
count_sums (const char *text, const char *keys)
{
  GschedPlanOptions *options = graph_from_text (text);

  describe_gpu (options, keys);
  return count_sums_in_tiles (compile_pinned ("gpu0", options));
}

#define LARGE_PRODUCT "MatMul 512x256 256x512"
#define LARGE_HALF_PRODUCT "MatMul ~512x256 ~256x512"
#define MATRICES "'matrix': {'rows': 8, 'columns': 16, 'depth': 16, 'subgroup_size': 32}"

TEST (a_gpu_with_narrow_subgroups_gets_tiles_that_fit_its_registers, ONCE)
{
  g_assert_cmpint (count_sums (LARGE_PRODUCT, "'cores': 1, 'min_subgroup_size': 32"), ==, 64);
  g_assert_cmpint (count_sums (LARGE_PRODUCT, "'cores': 1, 'min_subgroup_size': 8"), ==, 32);
  g_assert_cmpint (count_sums (LARGE_HALF_PRODUCT, "'cores': 1, 'min_subgroup_size': 32, " MATRICES), >, 16);
  g_assert_cmpint (count_sums (LARGE_HALF_PRODUCT, "'cores': 1, 'min_subgroup_size': 16, " MATRICES), ==, 16);
}

static void
check_tiles_of_a_small_gpu (const char *text, double share)
{
  plan_as_for_hardware ();
  get_described_gpu ()->limits.min_subgroup_size = 8;
  assert_agrees_with_cpu (text, share);
}

TEST (tiles_in_slices_run_on_a_small_gpu, ONCE)
{
  shim.has_least_limits = TRUE;
  check_tiles_of_a_small_gpu ("MatMul 37x600 600x35", 2e-5);
}

TEST (matrices_run_on_a_small_gpu, ONCE)
{
  shim.has_least_limits = TRUE;
  if (find_matrices ())
    check_tiles_of_a_small_gpu ("MatMul ~70x264 ~264x72", 2e-3);
}

/* Returns whether a product of f16 with that pin uses the matrices that only the first GPU has. */
static gboolean
uses_matrices_on_a_laptop (const char *pin)
{
  GschedPlanOptions *options = graph_from_text ("MatMul ~64x64 ~64x64");

  describe_gpu (options, MATRICES "}, {'id': 'gpu1', 'kind': 'gpu'");
  return compile_pinned (pin, options)->compilation->program->actions.data[0].shader->matrix.rows != 0;
}

TEST (a_second_gpu_without_matrices_leaves_the_first_its_own, ONCE)
{
  g_assert_true (uses_matrices_on_a_laptop (NULL));
  g_assert_true (uses_matrices_on_a_laptop ("gpu"));
  g_assert_false (uses_matrices_on_a_laptop ("gpu1"));
}
