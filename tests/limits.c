/* Limits of devices that users do not meet: the number of workgroups, and the alignment of views. Also the bounds on
 * what the library keeps.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <glib/gstdio.h>
#include <spirv-tools/libspirv.h>
#include <unistd.h>
#include <utime.h>

#include "api/gsched-plan-private.h"
#include "base/gsched-cache.h"
#include "kernel/gsched-fold.h"
#include "support/eager.h"
#include "support/shim.h"

static void
limit_workgroups (guint32 x, guint32 y, guint32 z)
{
  shim.max_workgroups[0] = x;
  shim.max_workgroups[1] = y;
  shim.max_workgroups[2] = z;
}

static void
set_size (GschedOperation *operation, guint64 x, guint64 y, guint64 z)
{
  static const char format[] = "%" G_GUINT64_FORMAT;

  OK (gsched_operation_set_size (operation, STRINGS (quoted (format, x), quoted (format, y), quoted (format, z)),
                                 ERROR));
}

static void
assert_words (GschedBuffer *buffer, const guint32 *expected, gsize count)
{
  const guint32 *words = contents (buffer);

  g_assert_cmpuint (gsched_buffer_get_size (buffer), ==, count * sizeof *words);
  for (gsize i = 0; i < count; i++)
    g_assert_cmpuint (words[i], ==, expected[i]);
}

#define WORDS(...) (const guint32[]){ __VA_ARGS__ }, G_N_ELEMENTS (((const guint32[]){ __VA_ARGS__ }))

/* The shim states nothing here, so this passes the driver's own limit: in y on every GPU, and in x on most. */
TEST (workgroups_pass_the_real_limit, ON_GPU)
{
  GschedKernel *rows = glsl ("#version 450\nlayout (local_size_x = 2) in;\n"
                             "layout (binding = 0) buffer Y { uint y[]; };\n"
                             "void main () { uvec3 id = gl_GlobalInvocationID;\n"
                             "  atomicAdd (y[2 * gl_WorkGroupID.y + id.x], 2 * id.y + id.x + gl_NumWorkGroups.y); }");
  GschedRun *result;

  outputs ("wide", 64 * 65537);
  node ("bump wide");
  outputs ("tall", 2 * 65539);
  set_size (launch (rows, "tall"), 2, 65539, 1);
  result = submit (compile ());
  assert_ramp (output (result, "wide"), 1, 0);
  assert_ramp (output (result, "tall"), 65539, 1);
}

/* Each invocation adds its index and 1 to its element, if all that it is told agrees. "n" counts all that ran. */
static const char grid_source[] =
    "#version 450\n"
    "#extension GL_KHR_shader_subgroup_arithmetic : require\n"
    "layout (local_size_x_id = 0, local_size_y = 2, local_size_z = 2) in;\n"
    "layout (constant_id = 0) const uint WIDTH = 1;\n"
    "layout (set = 0, binding = 0) buffer Y { uint y[]; };\n"
    "layout (set = 1, binding = 1) buffer N { uint n; };\n"
    "layout (push_constant) uniform P { layout (offset = 116) uint x; uint rows, layers; } p;\n"
    "shared uint first;\n"
    "uint group (int axis) { return gl_WorkGroupID[axis]; }\n"
    "void main () {\n"
    "  uvec3 id = gl_GlobalInvocationID, size = gl_NumWorkGroups * gl_WorkGroupSize;\n"
    "  uint i = (id.z * size.y + id.y) * size.x + id.x, ran = subgroupAdd (1u);\n"
    "  bool agrees = gl_NumWorkGroups == uvec3 (p.x, p.rows, p.layers);\n"
    "  for (int axis = 0; axis < 3; axis++)\n"
    "    agrees = agrees && id[axis] == group (axis) * gl_WorkGroupSize[axis] + gl_LocalInvocationID[axis];\n"
    "  if (gl_LocalInvocationIndex == 0) first = id.x;\n"
    "  barrier ();\n"
    "  if (agrees && first + gl_LocalInvocationID.x == id.x) atomicAdd (y[i], i + 1);\n"
    "  if (subgroupElect ()) atomicAdd (n, ran);\n"
    "}";

TEST (any_axis_folds_and_the_surplus_does_nothing, ON_GPUS)
{
  static const guint grids[][3] = { { 5, 3, 7 },  { 6, 1, 1 }, { 97, 1, 1 }, { 1, 31, 1 },
                                    { 1, 1, 53 }, { 7, 5, 3 }, { 2, 4, 11 }, { 105, 1, 1 } };
  GschedKernel *kernel = glsl (grid_source);
  GschedRun *result;

  limit_workgroups (5, 3, 7);
  for (guint i = 0; i < G_N_ELEMENTS (grids); i++)
    {
      const guint *grid = grids[i];
      GschedOperation *operation;

      outputs (quoted ("y%u", i), 12 * grid[0] * grid[1] * grid[2]);
      outputs (quoted ("n%u", i), 1);
      operation = launch (kernel, quoted ("y%u n%u x=%u rows=%u layers=%u", i, i, grid[0], grid[1], grid[2]));
      OK (gsched_operation_set_constant (operation, "0", GSCHED_INT (3), ERROR));
      set_size (operation, 3 * grid[0] - 1, 2 * grid[1] - 1, 2 * grid[2] - 1);
    }

  result = submit (compile ());
  for (guint i = 0; i < G_N_ELEMENTS (grids); i++)
    {
      assert_ramp (output (result, quoted ("y%u", i)), 1, 1);
      assert_ramp (output (result, quoted ("n%u", i)), 12 * grids[i][0] * grids[i][1] * grids[i][2], 0);
    }
}

TEST (only_a_size_past_the_limit_takes_a_further_pipeline, ON_GPU)
{
  GschedBuffer *x;
  GschedPlan *plan;
  GschedRun *last = NULL;
  int n_modules;

  limit_workgroups (4, 4, 4);
  inputs ("x", 64 * 23);
  OK (gsched_graph_add_param (the_graph, "count", GSCHED_INT ((gint64) 64 * 4), ERROR));
  OK (gsched_operation_set_size (node ("bump x"), STRINGS ("count"), ERROR));
  plan = compile ();
  x = feed (plan, "x", 0, 0);
  run (plan);
  n_modules = shim.n_shader_modules;

  for (guint n_groups = 5; n_groups <= 23; n_groups += 9)
    {
      OK (gsched_plan_set_param (plan, "count", GSCHED_INT ((gint64) 64 * n_groups), ERROR));
      last = submit (plan);
    }
  /* Reading may compile the kernels for copies, so it comes after the count. */
  finish (last);
  g_assert_cmpint (shim.n_shader_modules, ==, n_modules + 1);
  for (guint i = 0; i < 64 * 23; i += 63)
    g_assert_cmpuint (((const guint32 *) contents (x))[i], ==, (i < 64 * 4) + (i < 64 * 5) + (i < 64 * 14) + 1);

  FAILS (gsched_plan_set_param (plan, "count", GSCHED_INT ((gint64) 64 * 65), ERROR), UNSUPPORTED, "cannot be folded");
  FAILS (gsched_plan_set_param (plan, "count", GSCHED_INT (((gint64) 1 << 32) + 1), ERROR), UNSUPPORTED, "2³²");
}

TEST (a_scheduler_folds, ON_GPUS)
{
  GschedScheduler *scheduler;
  GschedBuffer *buffers[5];

  limit_workgroups (4, 4, 4);
  scheduler = new_scheduler (0, 0);
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    {
      buffers[i] = ramp (100 + 777 * i, i, 2);
      enqueue (scheduler, new_launch ("bump", 0, 0), &buffers[i], 1, NULL);
    }
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    assert_ramp (buffers[i], i + 1, 2);
}

TEST (ids_never_wrap_around, ON_GPU)
{
  GschedOperation *operation;

  outputs ("y", 1);
  node ("fill y value=0");
  operation = launch (glsl ("#version 450\nlayout (local_size_x = 3) in;\n"
                            "layout (binding = 0) buffer Y { uint y; }; void main () { y = gl_GlobalInvocationID.x; }"),
                      "y");
  set_size (operation, G_MAXUINT32, 1, 1);
  compile ();
  set_size (operation, (guint64) G_MAXUINT32 + 1, 1, 1);
  FAILS (try_compile (ERROR), UNSUPPORTED, "2³²");
  set_size (operation, 3, 65536, 65537);
  FAILS (try_compile (ERROR), UNSUPPORTED, "cannot be folded");
  set_size (operation, 0, 65536, 65537);
  assert_ramp (output (submit (compile ()), "y"), 0, 0);
}

static GschedPlan *
try_wide_grid (const char *id, GError **error)
{
  const char *source = quoted ("#version 450\nlayout (local_size_x = 128) in;\n"
                               "layout (binding = 0) buffer Y { uint y; }; void main () { atomicMax (y, %s.x); }",
                               id);

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  outputs ("y", 1);
  node ("fill y value=0");
  set_size (launch (glsl (source), "y"), (guint64) 1 << 33, 1, 1);
  return try_compile (error);
}

/* AMD's and NVIDIA's GPUs allow this many workgroups. */
TEST (a_shader_without_a_global_id_may_have_more_invocations, ON_GPU)
{
  limit_workgroups (G_MAXINT32, 65535, 65535);
  KEEP (try_wide_grid ("gl_WorkGroupID", ERROR));
  FAILS (try_wide_grid ("gl_GlobalInvocationID", ERROR), UNSUPPORTED, "2³²");
}

TEST (the_counts_take_whichever_kind_of_buffer_is_left, ON_GPU)
{
  static const char source[] =
      "#version 450\nlayout (local_size_x = 1) in;\n"
      "layout (binding = 0) uniform U { uint u; }; layout (binding = 1) buffer Y { uint y[]; }; %s\n"
      "void main () { y[gl_WorkGroupID.x] += u + gl_WorkGroupID.x; %s }";
  GschedPlan *plan;

  limit_workgroups (4, 4, 4);
  shim.max_uniform_buffers = 1;
  shim.max_storage_buffers = 2;
  inputs ("u", 4);
  outputs ("y", 11);
  set_size (launch (glsl (quoted (source, "", "")), "u y"), 11, 1, 1);
  plan = compile ();
  feed (plan, "u", 5, 0);
  assert_ramp (output (submit (plan), "y"), 5, 1);

  outputs ("z", 1);
  set_size (launch (glsl (quoted (source, "layout (binding = 2) buffer Z { uint z; };", "z = 1;")), "u y z"), 11, 1, 1);
  FAILS (try_compile (ERROR), UNSUPPORTED, "one more buffer");
}

/* What no GLSL compiler writes: y[global id] += local index + 10 * workgroup id + 1000 * count, in a module with three
 * entry points, a signed built-in, a struct of built-ins, and a copied pointer. */
static GBytes *
assemble (guint minor_version)
{
  static const spv_target_env versions[] = { SPV_ENV_UNIVERSAL_1_0, SPV_ENV_UNIVERSAL_1_1, SPV_ENV_UNIVERSAL_1_2,
                                             SPV_ENV_UNIVERSAL_1_3, SPV_ENV_UNIVERSAL_1_4, SPV_ENV_UNIVERSAL_1_5,
                                             SPV_ENV_UNIVERSAL_1_6 };
  const char *storage = minor_version >= 3 ? "StorageBuffer" : "Uniform";
  const char *text = quoted (
      "OpCapability Shader OpMemoryModel Logical GLSL450\n"
      "OpEntryPoint GLCompute %%other 'other' %%count OpEntryPoint GLCompute %%main 'main' %%global %%count %%both %s\n"
      "OpEntryPoint Fragment %%paint 'paint' %%colour\n"
      "OpExecutionMode %%other LocalSize 7 1 1 OpExecutionMode %%paint OriginUpperLeft %s\n"
      "OpDecorate %%global BuiltIn GlobalInvocationId OpDecorate %%count BuiltIn NumWorkgroups\n"
      "OpDecorate %%Both Block OpMemberDecorate %%Both 0 BuiltIn LocalInvocationId\n"
      "OpMemberDecorate %%Both 1 BuiltIn WorkgroupId OpDecorate %%colour Location 0\n"
      "OpDecorate %%array ArrayStride 4 OpDecorate %%Y %s OpMemberDecorate %%Y 0 Offset 0\n"
      "OpDecorate %%y DescriptorSet 0 OpDecorate %%y Binding 0\n"
      "%%void = OpTypeVoid %%fn = OpTypeFunction %%void %%int = OpTypeInt 32 1 %%ivec3 = OpTypeVector %%int 3\n"
      "%%float = OpTypeFloat 32 %%Both = OpTypeStruct %%ivec3 %%ivec3\n"
      "%%array = OpTypeRuntimeArray %%int %%Y = OpTypeStruct %%array\n"
      "%%0 = OpConstant %%int 0 %%1 = OpConstant %%int 1 %%2 = OpConstant %%int 2\n"
      "%%10 = OpConstant %%int 10 %%1000 = OpConstant %%int 1000\n"
      "%%in_int = OpTypePointer Input %%int %%in_ivec3 = OpTypePointer Input %%ivec3\n"
      "%%in_Both = OpTypePointer Input %%Both %%in_float = OpTypePointer Input %%float\n"
      "%%to_Y = OpTypePointer %s %%Y %%to_int = OpTypePointer %s %%int %%y = OpVariable %%to_Y %s\n"
      "%%global = OpVariable %%in_ivec3 Input %%count = OpVariable %%in_ivec3 Input\n"
      "%%both = OpVariable %%in_Both Input %%colour = OpVariable %%in_float Input\n"
      "%%other = OpFunction %%void None %%fn %%a = OpLabel %%b = OpLoad %%ivec3 %%count OpReturn OpFunctionEnd\n"
      "%%paint = OpFunction %%void None %%fn %%c = OpLabel %%d = OpLoad %%float %%colour OpReturn OpFunctionEnd\n"
      "%%main = OpFunction %%void None %%fn %%start = OpLabel\n"
      "%%copy = OpCopyObject %%in_ivec3 %%global %%i_at = OpInBoundsAccessChain %%in_int %%copy %%0\n"
      "%%i = OpLoad %%int %%i_at %%counts = OpLoad %%ivec3 %%count %%n = OpCompositeExtract %%int %%counts 0\n"
      "%%ids_at = OpAccessChain %%in_ivec3 %%both %%1 %%id_at = OpAccessChain %%in_int %%ids_at %%0\n"
      "%%id = OpLoad %%int %%id_at %%local_at = OpAccessChain %%in_int %%both %%0 %%0 %%local = OpLoad %%int "
      "%%local_at\n"
      "%%tens = OpIMul %%int %%id %%10 %%thousands = OpIMul %%int %%n %%1000 %%e = OpIAdd %%int %%tens %%thousands\n"
      "%%f = OpIAdd %%int %%e %%local %%y_at = OpAccessChain %%to_int %%y %%0 %%i %%old = OpLoad %%int %%y_at\n"
      "%%new = OpIAdd %%int %%old %%f OpStore %%y_at %%new OpReturn OpFunctionEnd\n",
      minor_version >= 4 ? "%y" : "",
      minor_version == 6 ? "OpExecutionModeId %main LocalSizeId %2 %1 %1" : "OpExecutionMode %main LocalSize 2 1 1",
      minor_version >= 3 ? "Block" : "BufferBlock", storage, storage, storage);
  spv_context context = spvContextCreate (versions[minor_version]);
  spv_binary binary = NULL;
  GBytes *code;

  g_assert_cmpint (spvTextToBinary (context, text, strlen (text), &binary, NULL), ==, SPV_SUCCESS);
  code = bytes_of (binary->code, binary->wordCount * sizeof (guint32));
  spvBinaryDestroy (binary);
  spvContextDestroy (context);
  return code;
}

/* Making a shader validates its module. */
static void
assert_folds_validly (GBytes *code)
{
  g_autoptr (GschedShader) shader = OK (gsched_shader_new (code, ERROR));
  GschedFootprint footprint;
  GschedLimits limits;

  OK (gsched_shader_find_footprint (shader, shader->default_constants, &footprint, ERROR));
  gsched_limits_init (&limits);
  for (limits.max_uniform_buffers = 0; limits.max_uniform_buffers < 2; limits.max_uniform_buffers++)
    {
      g_autoptr (GBytes) folded_code = NULL;
      g_autoptr (GschedShader) folded = NULL;
      GschedBinding counts;

      g_assert_true (gsched_fold_choose_binding (shader, &limits, &counts));
      folded_code = gsched_spirv_fold (shader->code, shader->entry_point, &footprint, &counts);
      folded = OK (gsched_shader_new (folded_code, ERROR));
      g_assert_cmpuint (folded->bindings.len, ==, shader->bindings.len + 1);
      g_assert_cmpuint (folded->features & ~shader->features, ==, 0);
    }
}

TEST (folded_modules_are_valid, ONCE)
{
  assert_folds_validly (test_kernel_spirv ("count"));
  for (guint version = 0; version <= 6; version++)
    assert_folds_validly (assemble (version));
}

TEST (every_version_of_spirv_folds, ON_GPU)
{
  GschedRun *result;

  limit_workgroups (2, 2, 2);
  for (guint version = 0; version <= 6; version++)
    {
      const char *name = quoted ("y%u", version);

      outputs (name, 10);
      launch (KEEP (gsched_kernel_new_from_spirv ("odd", assemble (version), ERROR)), name);
    }
  result = submit (compile ());
  for (guint version = 0; version <= 6; version++)
    assert_words (output (result, quoted ("y%u", version)),
                  WORDS (5000, 5001, 5010, 5011, 5020, 5021, 5030, 5031, 5040, 5041));
}

TEST (views_are_read_written_and_updated_at_any_offset, ON_EACH | ON_TWINS)
{
  GschedBuffer *x;
  GschedPlan *plan;
  GschedRun *result;

  inputs ("x", 8);
  outputs ("y", 8);
  temporaries ("t", 8);
  view ("x1", "x", 1, 3);
  view ("x2", "x", 2, 3);
  view ("x5", "x", 5, 3);
  view ("t3", "t", 3, 3);
  view ("y1", "y", 1, 3);
  view ("y5", "y", 5, 3);
  node ("fill y value=0");
  node ("sum x1 x2 t3");
  node ("bump x1");
  node ("split t3 y1 y5");
  node ("sum x1 x5 x5");
  plan = compile ();
  x = feed (plan, "x", 0, 10);
  result = submit (plan);
  assert_words (output (result, "y"), WORDS (0, 31, 51, 71, 0, 60, 100, 140));
  assert_words (x, WORDS (0, 11, 21, 31, 40, 61, 81, 101));
}

TEST (a_written_view_keeps_the_bytes_that_the_kernel_leaves, ON_GPUS)
{
  GschedBuffer *x;
  GschedPlan *plan;

  inputs ("x", 5);
  view ("middle", "x", 1, 3);
  launch (glsl (GLSL_HEAD "layout (binding = 0) writeonly buffer Y { uint y[]; }; void main () { y[1] = 9; }"),
          "middle");
  plan = compile ();
  x = feed (plan, "x", 1, 1);
  run (plan);
  assert_words (x, WORDS (1, 2, 9, 4, 5));
}

TEST (views_of_small_elements_spare_their_neighbours, ON_GPUS)
{
  static const char source[] =
      GLSL_HEAD "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
                "layout (binding = 0) buffer Y { uint%u_t y[]; };\n"
                "void main () { uint i = gl_GlobalInvocationID.x; if (i < 3) y[i] += uint%u_t (1); }";
  GschedRun *result;

  for (guint bits = 8; bits <= 16; bits += 8)
    {
      const char *name = quoted ("u%u", bits);

      OK (gsched_graph_add_output (the_graph, name, name, STRINGS ("8"), ERROR));
      node ("fill %s value=5", name);
      for (guint first = 1; first <= 3; first += 2)
        {
          const char *part = quoted ("%s_%u", name, first);

          view (part, name, first, 3);
          launch (glsl (quoted (source, bits, bits)), part);
        }
    }
  result = submit (compile ());
  g_assert_cmpmem (contents (output (result, "u8")), 8, ((guint8[]){ 5, 6, 6, 7, 6, 6, 5, 5 }), 8);
  g_assert_cmpmem (contents (output (result, "u16")), 16, ((guint16[]){ 5, 6, 6, 7, 6, 6, 5, 5 }), 16);
}

TEST (a_view_is_a_uniform_block_at_any_offset, ON_GPUS)
{
  GschedPlan *plan;

  inputs ("x", 8);
  outputs ("y", 4);
  view ("block", "x", 3, 4);
  launch (glsl (GLSL_HEAD "layout (binding = 0) uniform U { uvec4 u; }; layout (binding = 1) buffer Y { uvec4 y; };"
                          "void main () { y = u; }"),
          "block y");
  plan = compile ();
  feed (plan, "x", 0, 1);
  assert_ramp (output (submit (plan), "y"), 3, 1);
}

TEST (overlapping_views_alias_or_are_refused, ON_GPUS)
{
  /* It reads through one argument what it wrote through the other. */
  GschedKernel *kernel = glsl ("#version 450\nlayout (local_size_x = 1) in;\n"
                               "layout (binding = 0) coherent volatile buffer A { uint a[]; };\n"
                               "layout (binding = 1) coherent volatile buffer B { uint b[]; };\n"
                               "void main () { b[0] = 7; memoryBarrierBuffer (); a[0] = a[64] + 1; }");
  const guint32 *words;

  outputs ("y", 80);
  view ("a", "y", 1, 70);
  view ("b", "y", 65, 10);
  set_size (launch (kernel, "a b"), 1, 1, 1);
  words = contents (output (submit (compile ()), "y"));
  g_assert_cmpuint (words[1], ==, 8);
  g_assert_cmpuint (words[65], ==, 7);

  view ("c", "y", 2, 10);
  set_size (launch (kernel, "a c"), 1, 1, 1);
  FAILS (try_compile (ERROR), UNSUPPORTED, "“c” starts 4 bytes after an argument that it overlaps");
}

static guint
count_nodes_on (const char *alignment)
{
  const char *json = quoted ("{'gsched-machine': 1, 'devices': [{'id': 'cpu', 'kind': 'cpu'}, "
                             "{'id': 'gpu0', 'kind': 'gpu', 'alignment': %s}]}",
                             alignment);
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedPlan *plan;

  gsched_plan_options_set_machine (options, KEEP (gsched_machine_new_from_json (json, ERROR)));
  plan = KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
  return plan->compilation->program->actions.len;
}

TEST (a_view_is_copied_only_where_no_device_takes_it_as_it_lies, ONCE)
{
  GschedOperation *bump;

  inputs ("x", 300);
  view ("tail", "x", 128, 64);
  bump = node ("bump tail @gpu0");
  g_assert_cmpuint (count_nodes_on ("512"), ==, 1);
  g_assert_cmpuint (count_nodes_on ("1024"), ==, 3);
  OK (gsched_operation_set_device (bump, NULL, ERROR));
  g_assert_cmpuint (count_nodes_on ("1024"), ==, 1);
  OK (gsched_operation_set_cost (bump, "gpu0", 1, ERROR));
  g_assert_cmpuint (count_nodes_on ("1024"), ==, 3);
}

TEST (trimming_frees_the_pipelines_that_nothing_holds, ON_GPU)
{
  GschedBuffer *x;
  GschedPlan *plan;
  int n_modules;

  inputs ("x", 64);
  node ("bump x");
  plan = compile ();
  n_modules = shim.n_shader_modules;

  gsched_context_trim (the_context ());
  drop (compile ());
  drop (plan);
  drop (compile ());
  g_assert_cmpint (shim.n_shader_modules, ==, n_modules);

  gsched_context_trim (the_context ());
  plan = compile ();
  g_assert_cmpint (shim.n_shader_modules, ==, n_modules + 1);
  gsched_context_trim (the_context ());
  x = feed (plan, "x", 0, 1);
  run (plan);
  assert_ramp (x, 1, 1);
}

static gboolean
is_cached (const char *key)
{
  g_autoptr (GBytes) data = gsched_cache_load ("test", key);

  return data != NULL;
}

/* A file of the cache that was last used at @time. It has no data, so it takes no room on the disk. */
static const char *
plant_file (const char *name, guint64 size, time_t time)
{
  const char *path = quoted ("%s/gsched-1/test/%s", g_get_user_cache_dir (), name);

  g_assert_true (g_file_set_contents (path, "", 0, NULL));
  g_assert_cmpint (truncate (path, (off_t) size), ==, 0);
  g_assert_cmpint (g_utime (path, &(struct utimbuf){ .actime = time, .modtime = time }), ==, 0);
  return path;
}

TEST (the_disk_cache_is_bounded, ONCE)
{
  g_autofree gpointer huge = g_malloc0 (32 * GSCHED_MIB + 1);
  const char *paths[3];

  gsched_cache_store ("test", "first", "1", 1);
  for (guint i = 0; i < G_N_ELEMENTS (paths); i++)
    paths[i] = plant_file (quoted ("%u", i), 90 * GSCHED_MIB, 1000 + i);

  /* The bound is for all kinds together. */
  gsched_cache_store ("other", "second", "2", 1);
  g_assert_false (g_file_test (paths[0], G_FILE_TEST_EXISTS));
  g_assert_false (g_file_test (paths[1], G_FILE_TEST_EXISTS));
  g_assert_cmpint (g_unlink (paths[2]), ==, 0);
  g_assert_true (is_cached ("first"));

  gsched_cache_store ("test", "first", huge, 32 * GSCHED_MIB + 1);
  g_assert_false (is_cached ("first"));
}
