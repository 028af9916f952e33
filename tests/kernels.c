/* Shaders as other Vulkan programs have them, C functions, and what is refused.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/shim.h"
#include "support/words.h"

#define RESULT "layout (binding = 0) buffer Y { uint y[]; };\n"
#define FLOATS "layout (binding = 0) buffer Y { float y[]; };\n"

static GschedOperation *
launch_once (GschedKernel *kernel, const char *words)
{
  GschedOperation *operation = launch (kernel, words);

  OK (gsched_operation_set_size (operation, STRINGS ("1"), ERROR));
  return operation;
}

static gconstpointer
result (void)
{
  return contents (output (submit (compile ()), "y"));
}

TEST (access_comes_from_what_the_code_does, ONCE)
{
  static const GschedAccess expected[] = { GSCHED_ACCESS_READ,       GSCHED_ACCESS_WRITE, GSCHED_ACCESS_READ_WRITE,
                                           GSCHED_ACCESS_READ_WRITE, GSCHED_ACCESS_NONE,  GSCHED_ACCESS_READ_WRITE };
  GschedKernel *kernel =
      glsl (GLSL_HEAD "layout (binding = 0) buffer A { uint a[]; }; layout (binding = 1) buffer B { uint b[]; };\n"
                      "layout (binding = 2) buffer C { uint c[]; }; layout (binding = 3) buffer D { uint d[]; };\n"
                      "layout (binding = 4) buffer E { uint e[]; }; layout (binding = 5) buffer F { uint f[]; };\n"
                      "void twice (inout uint v) { v *= 2u; }\n"
                      "void main () { b[0] = a[0] + b.length (); c[0]++; atomicAdd (d[0], 1u); twice (f[0]); }");

  g_assert_cmpuint (gsched_kernel_get_n_args (kernel), ==, G_N_ELEMENTS (expected));
  g_assert_cmpint (gsched_kernel_get_arg_kind (kernel, 5), ==, GSCHED_ARG_KIND_STORAGE);
  g_assert_cmpint (gsched_kernel_get_arg_kind (kernel, 6), ==, GSCHED_ARG_KIND_NONE);
  for (guint i = 0; i < G_N_ELEMENTS (expected); i++)
    g_assert_cmpint (gsched_kernel_get_arg_access (kernel, i), ==, expected[i]);
  g_assert_cmpuint (gsched_kernel_get_workgroup_size (kernel, 0), ==, 64);
}

static void
check_sets (void)
{
  GschedKernel *kernel = glsl (
      GLSL_HEAD
      "layout (set = 2, binding = 0) uniform U { uvec4 u; };\n layout (set = 0, binding = 7) buffer X { uint x[]; };\n"
      "layout (set = 0, binding = 3) buffer Y { uint y[]; };\n layout (set = 0, binding = 3) buffer Y2 { uvec2 "
      "pairs[]; };\n"
      "layout (set = 2, binding = 1) buffer M { uint v[]; } many[2];\n"
      "void main () { y[0] = x[0]; pairs[1] = uvec2 (u.w, many[0].v[0] + many[1].v[0]); y[1] = 8u; }");

  outputs ("y", 4);
  temporaries ("x u m n", 4);
  node ("fill x value=5");
  node ("fill u value=11");
  node ("fill m value=4");
  node ("fill n value=10");
  launch_once (kernel, "y x u m n");
  assert_ramp (output (submit (compile ()), "y"), 5, 3);
}

TEST (sets_uniforms_aliases_and_arrays_of_blocks_work, ON_GPU)
{
  check_sets ();
  drop_everything ();
  shim.hidden_extension = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
  check_sets ();
}

TEST (parameters_may_be_vectors_matrices_arrays_and_structs, ON_GPU)
{
  GschedKernel *kernel =
      glsl (GLSL_HEAD FLOATS "struct Light { float power; vec2 at; };\n"
                             "layout (push_constant) uniform P { layout (offset = 16) vec3 v; int i; mat2 m; layout "
                             "(row_major) mat2 r; float list[2]; Light light; bool on; };\n"
                             "void main () { y[0] = v.z; y[1] = i; y[2] = m[1][0]; y[3] = r[1][0]; y[4] = list[1]; "
                             "y[5] = light.at.y * light.power; y[6] = on ? 1 : 0; }");
  g_auto (GValue) variant = G_VALUE_INIT;
  GschedOperation *operation;

  OK (gsched_graph_add_output (the_graph, "y", "f32", STRINGS ("7"), ERROR));
  operation = launch_once (kernel, "y v=1,2,3 i=-4 m=[[1,2],[3,4]] r=5,6,7,8 light.power=2 light.at=0,4.5 on=true");
  g_value_take_variant (g_value_init (&variant, G_TYPE_VARIANT),
                        g_variant_ref_sink (g_variant_new_parsed ("[0.5, 0.25]")));
  OK (gsched_operation_set_param (operation, "list", &variant, ERROR));
  g_assert_cmpmem (result (), sizeof (float[7]), ((float[]){ 3, -4, 3, 7, 0.25F, 9, 1 }), sizeof (float[7]));

  FAILS (gsched_operation_set_param (operation, "v", GSCHED_TEXT ("1, 2"), ERROR), INVALID, "takes 3 numbers");
  FAILS (gsched_operation_set_param (operation, "i", GSCHED_DOUBLE (0.5), ERROR), INVALID, "does not fit");
  FAILS (gsched_operation_set_param (operation, "w", GSCHED_INT (1), ERROR), NOT_FOUND, "it has v, i, m");
}

TEST (constants_set_values_and_the_workgroup_size, ON_GPU)
{
  GschedKernel *kernel =
      glsl ("#version 450\nlayout (local_size_x_id = 3) in;\n" RESULT
            "layout (constant_id = 0) const uint STEP = 1u; layout (constant_id = 1) const bool ADD = true;\n"
            "layout (constant_id = 2) const float HALF = 0.5; shared uint room[gl_WorkGroupSize.x];\n"
            "void main () { uint i = gl_GlobalInvocationID.x; room[i % gl_WorkGroupSize.x] = STEP * i; y[i] = room[i % "
            "gl_WorkGroupSize.x] + (ADD ? uint (HALF * gl_WorkGroupSize.x) : 0u); }");
  GschedOperation *operation;

  outputs ("y", 96);
  operation = launch (kernel, "y");
  OK (gsched_operation_set_constant (operation, "STEP", GSCHED_INT (3), ERROR));
  OK (gsched_operation_set_constant (operation, "3", GSCHED_INT (32), ERROR));
  assert_ramp (output (submit (compile ()), "y"), 16, 3);

  OK (gsched_operation_set_constant (operation, "ADD", GSCHED_TEXT ("false"), ERROR));
  assert_ramp (output (submit (compile ()), "y"), 0, 3);
  OK (gsched_operation_set_constant (operation, "3", GSCHED_INT (1 << 20), ERROR));
  FAILS (try_compile (ERROR), UNSUPPORTED, "maxCompute");
  OK (gsched_operation_set_constant (operation, "3", GSCHED_INT (0), ERROR));
  FAILS (try_compile (ERROR), INVALID, "0 elements");
}

TEST (a_constant_may_size_a_block_and_share_the_workgroups_id, ON_GPU)
{
  GschedKernel *kernel =
      glsl ("#version 450\nlayout (local_size_x_id = 0) in; layout (constant_id = 0) const uint N = 64u;\n"
            "layout (binding = 0) buffer Y { uint y[N]; }; void main () { y[gl_LocalInvocationID.x] = N + "
            "gl_WorkGroupSize.x; }");

  g_assert_cmpuint (gsched_kernel_get_workgroup_size (kernel, 0), ==, 64);
  outputs ("y", 4);
  OK (gsched_operation_set_constant (launch (kernel, "y"), "N", GSCHED_INT (4), ERROR));
  assert_ramp (output (submit (compile ()), "y"), 8, 0);
}

TEST (an_unknown_capability_names_its_extension, ONCE)
{
  FAILS (gsched_kernel_new_from_glsl ("count",
                                      "#version 450\n#extension GL_NV_shader_sm_builtins : require\n" RESULT
                                      "void main () { y[0] = gl_SMCountNV; }",
                                      ERROR),
         UNSUPPORTED, "SPV_NV_shader_sm_builtins");
}

TEST (optional_features_are_on_where_present, ON_GPU)
{
  static const struct
  {
    const char *feature;
    const char *extension;
    const char *code;
  } cases[] = {
    { "storageBuffer8BitAccess", "GL_EXT_shader_8bit_storage",
      "buffer Y { uint8_t y[]; }; void main () { y[0] = uint8_t (42); }" },
    { "storageBuffer16BitAccess", "GL_EXT_shader_16bit_storage",
      "buffer Y { uint16_t y[]; }; void main () { y[0] = uint16_t (42); }" },
    { "shaderInt64", "GL_EXT_shader_explicit_arithmetic_types",
      "buffer Y { uint64_t y[]; }; void main () { y[0] = 42ul; }" },
    { "shaderFloat16", "GL_EXT_shader_explicit_arithmetic_types",
      "buffer Y { uint y[]; }; void main () { y[0] = uint (float16_t (y[1]) + 42.0hf); }" },
    { "subgroupArithmetic", "GL_KHR_shader_subgroup_arithmetic",
      "buffer Y { uint y[]; }; void main () { y[0] = subgroupMax (42u); }" },
    { "shaderBufferFloat32AtomicAdd", "GL_EXT_shader_atomic_float",
      "buffer Y { uint y; float f; }; void main () { y = 42u + uint (atomicAdd (f, 1.0)); }" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_set_object (&the_graph, keep (gsched_graph_new ()));
      outputs ("y", 2);
      OK (gsched_tensor_start_as_zeros (tensor ("y"), ERROR));
      launch_once (
          glsl (quoted ("#version 450\n#extension %s : require\nlayout (local_size_x = 1) in;\nlayout (binding = 0) %s",
                        cases[i].extension, cases[i].code)),
          "y");
      if (gsched_device_has_feature (device ("gpu0"), cases[i].feature))
        g_assert_cmpuint (*(const guint32 *) result (), ==, 42);
      else
        FAILS (try_compile (ERROR), UNSUPPORTED, cases[i].feature);
    }
}

TEST (includes_are_relative_to_the_shader_and_never_stale, ON_GPU)
{
  GFile *file = write_file ("shaders/main.comp",
                            GLSL_HEAD RESULT "#include \"lib/outer.glsl\"\nvoid main () { y[0] = INNER + GIVEN; }", -1);

  write_file ("shaders/lib/outer.glsl", "#include \"inner.glsl\"\n", -1);
  outputs ("y", 1);
  for (guint value = 1; value <= 2; value++)
    {
      write_file ("shaders/lib/inner.glsl", quoted ("\xef\xbb\xbf#define INNER %uu\r\n", value), -1);
      launch_once (KEEP (gsched_kernel_new_from_file ("main", file, STRINGS ("GIVEN=10u"), NULL, ERROR)), "y");
      g_assert_cmpuint (*(const guint32 *) result (), ==, 10 + value);
    }

  write_file ("shaders/lib/inner.glsl", "#include \"inner.glsl\"\n", -1);
  FAILS (gsched_kernel_new_from_file ("main", file, NULL, NULL, ERROR), SHADER, "inner.glsl");
}

TEST (shader_errors_name_the_line_and_the_cause, ONCE)
{
  FAILS (gsched_kernel_new_from_glsl ("typo", GLSL_HEAD "void main () { gane = 1; }", ERROR), SHADER, "typo:3");
  FAILS (gsched_kernel_new_from_glsl ("bare", "void main () {}", ERROR), SHADER, "#version");
  FAILS (gsched_kernel_new_from_glsl ("lost", GLSL_HEAD "#include \"lost.glsl\"\nvoid main () {}", ERROR), SHADER,
         "lost.glsl");
}

TEST (damaged_spirv_never_reaches_a_driver, ONCE)
{
  GBytes *spirv = test_kernel_spirv ("affine");
  gsize size = g_bytes_get_size (spirv);
  g_autofree guint32 *words = g_memdup2 (g_bytes_get_data (spirv, NULL), size);

  for (gsize length = 0; length < size; length += 7)
    FAILS (gsched_kernel_new_from_spirv ("cut", bytes_of (words, length), ERROR), SHADER, "cut");
  words[3] = 2;
  FAILS (gsched_kernel_new_from_spirv ("bound", bytes_of (words, size), ERROR), SHADER, "bound");
  g_assert_cmpint (shim.n_instances, ==, 0);
}

TEST (spirv_without_names_takes_indices, ON_GPU)
{
  enum
  {
    HEADER_WORDS = 5,
    OP_NAME = 5,
    OP_MEMBER_NAME = 6
  };
  g_autoptr (GByteArray) stripped = g_byte_array_new ();
  gsize size;
  const guint32 *words = g_bytes_get_data (test_kernel_spirv ("affine"), &size);

  for (gsize at = 0, length = HEADER_WORDS; at < size / 4; at += length)
    {
      if (at > 0)
        length = words[at] >> 16;
      if (at == 0 || ((words[at] & 0xffff) != OP_NAME && (words[at] & 0xffff) != OP_MEMBER_NAME))
        g_byte_array_append (stripped, (const guint8 *) &words[at], length * 4);
    }
  temporaries ("x", 8);
  outputs ("y", 8);
  node ("fill x value=2");
  launch (KEEP (gsched_kernel_new_from_spirv ("plain", bytes_of (stripped->data, stripped->len), ERROR)),
          "x y 0=10 1=3");
  assert_ramp (output (submit (compile ()), "y"), 23, 0);
}

TEST (a_shader_compiles_without_blocking, ONCE)
{
  GAsyncResult *done = NULL;

  gsched_kernel_new_from_glsl_async ("later", GLSL_HEAD RESULT "void main () { y[0] = V; }", STRINGS ("V=1u"), NULL,
                                     NULL, store_result, &done);
  ITERATE_UNTIL (done != NULL);
  g_assert_cmpint (gsched_kernel_get_arg_access (KEEP (gsched_kernel_new_from_glsl_finish (done, ERROR)), 0), ==,
                   GSCHED_ACCESS_WRITE);
}

TEST (a_fixed_block_must_fit_its_argument, ON_GPU)
{
  outputs ("y", 3);
  launch (glsl (GLSL_HEAD "layout (binding = 0) buffer Y { uvec4 y; }; void main () { y = uvec4 (1); }"), "y #wide");
  FAILS (try_compile (ERROR), INVALID, "Node “wide”: The binding");
}

static gboolean
write_ramp (GschedInvocation *invocation, gpointer main_thread, GError **error)
{
  const struct
  {
    guint8 first;
    double steps[2];
  } *params = gsched_invocation_get_params (invocation);
  guint32 *y = gsched_invocation_get_arg (invocation, 0, NULL);
  guint64 first, past;

  g_assert_true (g_thread_self () != main_thread);
  gsched_invocation_get_range (invocation, &first, &past);
  for (guint64 i = first; i < past; i++)
    y[i] += params->first + i * (guint32) params->steps[1];
  return TRUE;
}

TEST (a_c_function_runs_each_index_once_on_the_workers, ON_CPU)
{
  outputs ("y", 100003);
  launch (KEEP (gsched_kernel_new_from_func ("ramp", "readwrite y, u8 first, f64 steps[2]", 100, write_ramp,
                                             g_thread_self (), NULL, ERROR)),
          "y first=9 steps=0,2");
  assert_ramp (output (submit (compile ()), "y"), 9, 2);
  FAILS (gsched_kernel_new_from_func ("bad", "reed x", 0, write_ramp, NULL, NULL, ERROR), INVALID, "reed");
}

TEST (a_kernel_runs_only_where_it_has_code, ONCE)
{
  outputs ("y", 1);
  launch (glsl (GLSL_HEAD RESULT "void main () { y[0] = 1u; }"), "y @cpu #shader");
  FAILS (try_compile (ERROR), UNSUPPORTED, "has no C function");
}

TEST (pipelines_are_cached_under_the_users_folder, ON_GPU)
{
  g_autofree char *path = g_build_filename (g_get_user_cache_dir (), "gsched-1", "pipelines", NULL);
  g_autoptr (GDir) folder = NULL;

  outputs ("y", 1);
  node ("bump y");
  run (compile ());
  drop_everything ();

  /* A damaged cache is passed over. */
  folder = OK (g_dir_open (path, 0, ERROR));
  OK (g_file_set_contents (quoted ("%s/%s", path, g_dir_read_name (folder)), "damaged", -1, ERROR));
  outputs ("y", 1);
  node ("bump y");
  assert_ramp (output (submit (compile ()), "y"), 1, 0);
}
