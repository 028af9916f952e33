/* How a shader becomes a kernel: includes and their cache, entry points, other compilers' modules, and what is read
 * from a module's code.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <sys/wait.h>
#include <unistd.h>

#include "api/gsched-kernel-private.h"
#include "kernel/gsched-spirv-tools.h"
#include "support/words.h"

#define RESULT "layout (binding = 0) buffer Y { uint y[]; };\n"

/* Pieces of SPIR-V assembly. */
#define HEAD "OpCapability Shader\n"
#define MODEL "OpMemoryModel Logical GLSL450\n"
#define BINDING(variable, number)                                                                                      \
  "OpDecorate " variable " DescriptorSet 0\nOpDecorate " variable " Binding " #number "\n"
#define TYPES                                                                                                          \
  "OpDecorate %words ArrayStride 4\nOpDecorate %block Block\nOpMemberDecorate %block 0 Offset 0\n"                     \
  "%void = OpTypeVoid\n%func = OpTypeFunction %void\n%uint = OpTypeInt 32 0\n%uvec3 = OpTypeVector %uint 3\n"          \
  "%words = OpTypeRuntimeArray %uint\n%block = OpTypeStruct %words\n"                                                  \
  "%buffer = OpTypePointer StorageBuffer %block\n%word = OpTypePointer StorageBuffer %uint\n"                          \
  "%zero = OpConstant %uint 0\n%one = OpConstant %uint 1\n%two = OpConstant %uint 2\n"
#define VARIABLE(name) name " = OpVariable %buffer StorageBuffer\n"
#define FUNCTION(name, body)                                                                                           \
  name " = OpFunction %void None %func\n" name "_start = OpLabel\n" body "OpReturn\nOpFunctionEnd\n"
#define POINTER(name, variable) name " = OpAccessChain %word " variable " %zero %zero\n"

/* clang-format off */

/* As if linked from two. "first" stores 1 in y. "second" stores its parameter in y, and reads x in a function. */
static const char two_entry_points[] =
  HEAD MODEL
  "OpEntryPoint GLCompute %first \"first\"\nOpEntryPoint GLCompute %second \"second\"\n"
  "OpExecutionMode %first LocalSize 1 1 1\nOpExecutionMode %second LocalSize 2 1 1\n"
  "OpName %x \"x\"\nOpName %y \"y\"\nOpName %first_y \"dead\"\nOpMemberName %params 0 \"value\"\n"
  BINDING ("%y", 0) BINDING ("%x", 1)
  "OpDecorate %first_size BuiltIn WorkgroupSize\nOpDecorate %second_size BuiltIn WorkgroupSize\n"
  "OpDecorate %params Block\nOpMemberDecorate %params 0 Offset 0\n"
  TYPES VARIABLE ("%y") VARIABLE ("%x")
  "%first_size = OpConstantComposite %uvec3 %one %one %one\n%second_size = OpConstantComposite %uvec3 %two %one %one\n"
  "%params = OpTypeStruct %uint\n%push = OpTypePointer PushConstant %params\n%p = OpVariable %push PushConstant\n"
  "%huge = OpConstant %uint 1000\n%tile = OpTypeArray %uint %huge\n%shared = OpTypePointer Workgroup %tile\n"
  "%room = OpVariable %shared Workgroup\n"
  FUNCTION ("%first", POINTER ("%first_y", "%y") "OpStore %first_y %one\n")
  FUNCTION ("%helper", POINTER ("%at_x", "%x") "%from_x = OpLoad %uint %at_x\n%all = OpLoad %tile %room\n")
  FUNCTION ("%second", "%called = OpFunctionCall %void %helper\n%given = OpLoad %params %p\n"
                       "%value = OpCompositeExtract %uint %given 0\n"
                       POINTER ("%second_y", "%y") "%old = OpAtomicExchange %uint %second_y %one %zero %value\n");

static const char with_tools_data[] =
  HEAD
  "OpExtension \"SPV_KHR_non_semantic_info\"\nOpExtension \"SPV_KHR_relaxed_extended_instruction\"\n"
  "OpExtension \"SPV_GOOGLE_hlsl_functionality1\"\nOpExtension \"SPV_GOOGLE_user_type\"\n"
  "%debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"\n%other = OpExtInstImport \"NonSemantic.Other\"\n"
  MODEL "OpEntryPoint GLCompute %main \"computeMain\"\nOpExecutionMode %main LocalSize 1 1 1\n"
  "OpSource !11 1\nOpName %none \"none\"\n"
  BINDING ("%y", 0) BINDING ("%counter", 1)
  "OpDecorateString %y UserTypeGOOGLE \"rwstructuredbuffer:<uint>\"\nOpDecorateId %y CounterBuffer %counter\n"
  "OpMemberDecorateString %block 0 UserSemantic \"DATA\"\n"
  TYPES VARIABLE ("%y") VARIABLE ("%counter")
  "%none = OpExtInst %void %debug DebugInfoNone\n"
  "!0x00061151 %void %forward %debug !3 %none\n" /* OpExtInstWithForwardRefsKHR */
  FUNCTION ("%main", "%note = OpExtInst %void %other 1 %y %counter\n" POINTER ("%at", "%y") "OpStore %at %two\n");

/* Its first buffer has the id 4, so that a literal can equal that. The instructions under test go between its two halves. */
static const char before_use[] =
  HEAD "OpCapability VariablePointers\n%std = OpExtInstImport \"GLSL.std.450\"\n" MODEL
  "OpEntryPoint GLCompute %main \"main\"\nOpExecutionMode %main LocalSize 1 1 1\nOpName %4 \"y\"\n"
  BINDING ("%4", 0) BINDING ("%x", 1) TYPES VARIABLE ("%4") VARIABLE ("%x")
  "%bool = OpTypeBool\n%true = OpConstantTrue %bool\n%float = OpTypeFloat 32\n%half = OpConstant %float 0.5\n"
  "%holder = OpTypePointer Function %word\n%taker = OpTypeFunction %void %word\n%undefined = OpUndef %uvec3\n"
  "%callee = OpFunction %void None %taker\n%taken = OpFunctionParameter %word\n%inside = OpLabel\nOpReturn\nOpFunctionEnd\n"
  "%main = OpFunction %void None %func\n%start = OpLabel\n%held = OpVariable %holder Function\n"
  POINTER ("%at", "%4") POINTER ("%other", "%x");
static const char after_use[] = "\nOpReturn\nOpFunctionEnd\n";

/* clang-format on */

/* Makes SPIR-V 1.3, in which an entry point does not list its buffers. */
static GBytes *
assemble (const char *text)
{
  spv_context context = spvContextCreate (SPV_ENV_VULKAN_1_1);
  spv_diagnostic diagnostic = NULL;
  spv_binary binary = NULL;
  GBytes *spirv;

  spvTextToBinaryWithOptions (context, text, strlen (text), SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS, &binary,
                              &diagnostic);
  g_assert_cmpstr (diagnostic != NULL ? diagnostic->error : NULL, ==, NULL);
  spirv = keep_full (g_bytes_new (binary->code, binary->wordCount * sizeof (guint32)), (GDestroyNotify) g_bytes_unref);
  spvBinaryDestroy (binary);
  spvContextDestroy (context);
  return spirv;
}

static GschedKernel *
try_entry_point (const char *name, GError **error)
{
  GschedKernelOptions *options = keep (g_object_new (GSCHED_TYPE_KERNEL_OPTIONS, "entry-point", name, NULL));

  return gsched_kernel_new_from_spirv_with_options ("two", assemble (two_entry_points), options, error);
}

static GschedFootprint
footprint_of (GschedKernel *kernel)
{
  const GschedShader *shader = gsched_kernel_get_def (kernel, NULL)->shader;
  GschedFootprint footprint;

  OK (gsched_shader_find_footprint (shader, shader->default_constants, &footprint, ERROR));
  return footprint;
}

static guint32
first_of_output (const char *name)
{
  return *(const guint32 *) contents (output (submit (compile ()), name));
}

/* Runs a kernel whose first argument is its result, in a graph of its own. */
static guint32
run_alone (GschedKernel *kernel, const char *words)
{
  g_set_object (&the_graph, keep (gsched_graph_new ()));
  outputs ("y x", 1);
  node ("fill x value=0");
  launch (kernel, words);
  return first_of_output ("y");
}

TEST (a_kernel_has_only_what_its_entry_point_uses, ON_GPU)
{
  GschedKernel *first = KEEP (try_entry_point ("first", ERROR));
  GschedKernel *second = KEEP (try_entry_point ("second", ERROR));
  g_auto (GStrv) params = gsched_kernel_list_params (first);

  g_assert_cmpuint (gsched_kernel_get_n_args (first), ==, 1);
  g_assert_cmpint (gsched_kernel_get_arg_access (first, 0), ==, GSCHED_ACCESS_WRITE);
  g_assert_null (params[0]);
  g_assert_cmpuint (footprint_of (first).workgroup[0], ==, 1);
  g_assert_cmpuint (footprint_of (first).shared_bytes, ==, 0);

  g_assert_cmpint (gsched_kernel_get_arg_access (second, 0), ==, GSCHED_ACCESS_READ_WRITE);
  g_assert_cmpint (gsched_kernel_get_arg_access (second, 1), ==, GSCHED_ACCESS_READ);
  g_assert_cmpuint (footprint_of (second).workgroup[0], ==, 2);
  g_assert_cmpuint (footprint_of (second).shared_bytes, ==, 4000);

  /* Both are in one context, whose pipelines must not be mixed up. */
  g_assert_cmpuint (run_alone (first, "y"), ==, 1);
  g_assert_cmpuint (run_alone (second, "y x value=7"), ==, 7);
  FAILS (try_entry_point ("third", ERROR), NOT_FOUND, "it has first, second");
}

TEST (with_no_name_main_runs_or_else_the_first_with_a_warning, ON_GPU)
{
  g_autoptr (GString) with_main = g_string_new (two_entry_points);
  GschedKernel *kernel;

  g_test_expect_message ("Gsched", G_LOG_LEVEL_WARNING, "*first, second*“first” runs*");
  kernel = KEEP (try_entry_point (NULL, ERROR));
  g_test_assert_expected_messages ();
  g_assert_cmpint (gsched_kernel_get_arg_access (kernel, 1), ==, GSCHED_ACCESS_NONE);
  g_assert_cmpuint (run_alone (kernel, "y x value=7"), ==, 1);

  g_string_replace (with_main, "\"second\"", "\"main\"", 0);
  kernel = KEEP (gsched_kernel_new_from_spirv ("two", assemble (with_main->str), ERROR));
  g_assert_cmpuint (run_alone (kernel, "y x value=7"), ==, 7);
}

TEST (a_graph_file_names_entry_points_and_include_folders, ON_GPU)
{
  GBytes *spirv = assemble (two_entry_points);
  GFile *file = write_file (
      "graph.json",
      quoted ("{'gsched': 1, 'kernels': {'a': {'spirv': 'two.spv', 'entry': 'second'}, 'b': {'glsl': 'b.comp', "
              "'include': ['lib']}}, 'tensors': {'x': {'dtype': 'u32', 'shape': [1], 'role': 'output'}, 'y': {'dtype': "
              "'u32', 'shape': [1], 'role': 'output'}}, 'nodes': [{'kernel': 'b', 'args': ['x']}, {'kernel': 'a', "
              "'args': ['y', 'x'], 'params': {'value': 7}}]}"),
      -1);

  write_file ("two.spv", g_bytes_get_data (spirv, NULL), (gssize) g_bytes_get_size (spirv));
  write_file ("b.comp", GLSL_HEAD RESULT "#include <v.glsl>\nvoid main () { y[0] = V; }", -1);
  write_file ("lib/v.glsl", "#define V 5u\n", -1);
  /* The second round reads what the first has saved. */
  for (guint round = 0; round < 2; round++)
    {
      g_set_object (&the_graph, KEEP (gsched_graph_new_from_file (file, NULL, ERROR)));
      g_assert_cmpuint (first_of_output ("x"), ==, 5);
      g_assert_cmpuint (first_of_output ("y"), ==, 7);
      OK (gsched_graph_save (the_graph, file, NULL, ERROR));
    }
  FAILS_WITH (
      gsched_graph_save (the_graph, keep (g_file_get_child (scratch_file ("missing"), "graph.json")), NULL, ERROR),
      G_FILE_ERROR, G_FILE_ERROR_NOENT, "missing");
}

TEST (what_slang_and_dxc_add_for_tools_is_accepted, ON_GPU)
{
  GschedKernel *kernel = KEEP (gsched_kernel_new_from_spirv ("slang", assemble (with_tools_data), ERROR));

  g_assert_cmpint (gsched_kernel_get_arg_access (kernel, 0), ==, GSCHED_ACCESS_WRITE);
  g_assert_cmpint (gsched_kernel_get_arg_access (kernel, 1), ==, GSCHED_ACCESS_NONE);
  g_assert_cmpuint (run_alone (kernel, "y x"), ==, 2);
}

TEST (an_unknown_use_of_a_pointer_reads_and_writes, ONCE)
{
  static const struct
  {
    const char *code;
    GschedAccess access;
  } cases[] = {
    { "", GSCHED_ACCESS_NONE },
    { "%r = OpArrayLength %uint %4 0", GSCHED_ACCESS_NONE },
    { "%r = OpVectorShuffle %uvec3 %undefined %undefined 4 4 4", GSCHED_ACCESS_NONE },
    { "%r = OpExtInst %float %std FAbs %half", GSCHED_ACCESS_NONE }, /* FAbs is number 4 */
    { "OpSelectionMerge %end None\nOpSwitch %one %end 4 %end\n%end = OpLabel", GSCHED_ACCESS_NONE },
    { "%copy = OpCopyObject %word %at\n%r = OpLoad %uint %copy", GSCHED_ACCESS_READ },
    { "%r = OpAtomicLoad %uint %at %one %zero", GSCHED_ACCESS_READ },
    { "OpCopyMemory %other %at", GSCHED_ACCESS_READ },
    { "OpCopyMemory %at %other", GSCHED_ACCESS_WRITE },
    { "OpAtomicStore %at %one %zero %two", GSCHED_ACCESS_WRITE },
    { "%r = OpAtomicIIncrement %uint %at %one %zero", GSCHED_ACCESS_READ_WRITE },
    { "%r = OpExtInst %float %std Frexp %half %at", GSCHED_ACCESS_READ_WRITE },
    { "%r = OpSelect %word %true %other %at", GSCHED_ACCESS_READ_WRITE },
    { "%r = OpFunctionCall %void %callee %at", GSCHED_ACCESS_READ_WRITE },
    { "OpStore %held %at", GSCHED_ACCESS_READ_WRITE },
    { "OpBranch %next\n%next = OpLabel\n%r = OpPhi %word %at %start", GSCHED_ACCESS_READ_WRITE },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *text = g_strconcat (before_use, cases[i].code, after_use, NULL);

      g_test_message ("%s", cases[i].code);
      g_assert_cmpint (
          gsched_kernel_get_arg_access (KEEP (gsched_kernel_new_from_spirv ("use", assemble (text), ERROR)), 0), ==,
          cases[i].access);
    }
}

TEST (lengths_follow_each_operation_on_constants, ONCE)
{
  static const struct
  {
    const char *formula;
    guint64 length;
  } cases[] = {
    { "M / 2 + 10", 7 },
    { "M / -2", 3 },
    { "(M >> 1) + 10", 6 },
    { "N % 5u", 2 },
    { "-M % 4", 3 },
    { "N > 5u ? 100 : 1", 100 },
    { "M < 0 ? 9 : 1", 9 },
    { "uint (M) < N ? 9 : 2", 2 },
    { "ON && N != 3u ? 4 : 1", 4 },
    { "!ON || M >= 0 ? 4 : 5", 5 },
    { "(N & 6u | 1u) ^ 8u", 13 },
    { "~M", 6 },
    { "int (ON) + 1", 2 },
    { "(uvec2 (N, 3u) * 2u).yx.y", 24 },
    { "uint ((BIG + 1ul) >> 32)", 3 },
    { "int (int64_t (M) / 2l) + 5", 2 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      GschedKernel *kernel =
          glsl (quoted ("#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
                        "layout (constant_id = 0) const uint N = 12u; layout (constant_id = 1) const int M = -7;\n"
                        "layout (constant_id = 2) const bool ON = true; layout (constant_id = 3) const uint64_t BIG = "
                        "0x2fffffffful;\n"
                        "shared uint room[%s]; void main () { room[0] = 1u; }",
                        cases[i].formula));

      g_test_message ("%s", cases[i].formula);
      g_assert_cmpuint (footprint_of (kernel).shared_bytes, ==, cases[i].length * sizeof (guint32));
    }
}

TEST (a_chosen_length_meets_the_limit_of_shared_memory, ON_GPU)
{
  GschedOperation *operation;

  outputs ("y", 1);
  operation =
      launch (glsl (GLSL_HEAD RESULT
                    "layout (constant_id = 0) const bool BIG = false;\n"
                    "shared uint room[BIG ? 1000000 : 3]; void main () { room[0] = 0u; y[0] = room.length (); }"),
              "y");
  g_assert_cmpuint (first_of_output ("y"), ==, 3);
  OK (gsched_operation_set_constant (operation, "BIG", GSCHED_TEXT ("true"), ERROR));
  FAILS (try_compile (ERROR), UNSUPPORTED, "maxComputeSharedMemorySize");
}

/* The shaders below take their workgroup size from an included file. */
static guint
included_size (GFile *file, GschedKernelOptions *options)
{
  return gsched_kernel_get_workgroup_size (
      KEEP (gsched_kernel_new_from_file_with_options ("k", file, options, NULL, ERROR)), 0);
}

TEST (a_nearer_include_wins_as_soon_as_it_exists, ONCE)
{
  static const char *const farthest_first[] = { "own/size.glsl", "b/size.glsl", "a/size.glsl", "own/sub/size.glsl" };
  GschedKernelOptions *options = keep (gsched_kernel_options_new ());
  GFile *quoting =
      write_file ("own/quoting.comp", "#version 450\n#/**/include \"sub/quoting.glsl\"\nvoid main () {}", -1);
  GFile *angled = write_file ("own/angled.comp", "#version 450\n#include \"sub/angled.glsl\"\nvoid main () {}", -1);

  write_file ("own/sub/quoting.glsl", "#include \"size.glsl\"\n", -1);
  write_file ("own/sub/angled.glsl", "#include <size.glsl>\n", -1);
  gsched_kernel_options_add_include_folder (options, scratch_file ("a"));
  gsched_kernel_options_add_include_folder (options, scratch_file ("b"));
  FAILS (gsched_kernel_new_from_file_with_options ("k", quoting, options, NULL, ERROR), SHADER, "b/size.glsl");

  for (guint i = 0; i < G_N_ELEMENTS (farthest_first); i++)
    {
      write_file (farthest_first[i], quoted ("layout (local_size_x = %u) in;\n", 2 + i), -1);
      /* The second round comes from the cache. */
      for (guint round = 0; round < 2; round++)
        {
          g_assert_cmpuint (included_size (quoting, options), ==, 2 + i);
          g_assert_cmpuint (included_size (angled, options), ==, 2 + MIN (i, 2));
        }
    }

  /* A file that cannot be read is not passed over for a farther one. */
  write_file ("own/sub/size.glsl", "a\0b", 3);
  FAILS (gsched_kernel_new_from_file_with_options ("k", quoting, options, NULL, ERROR), SHADER, "zero byte");
}

/* Compiles a shader that no other call has compiled, and says whether it came out right. */
static gboolean
compiles_anew (guint size)
{
  g_autofree char *unique = g_uuid_string_random ();
  g_autofree char *source =
      g_strdup_printf ("#version 450\n// %s\nlayout (local_size_x = %u) in; void main () {}", unique, size);
  g_autoptr (GschedKernel) kernel = gsched_kernel_new_from_glsl ("new", source, NULL);

  return kernel != NULL && gsched_kernel_get_workgroup_size (kernel, 0) == size;
}

static gpointer
compile_several (gpointer first_size)
{
  for (guint i = 0; i < 8; i++)
    g_assert_true (compiles_anew (GPOINTER_TO_UINT (first_size) + i));
  return NULL;
}

TEST (threads_and_forked_children_share_the_compiler, ONCE)
{
  GThread *threads[3];
  pid_t child;
  int status;

  for (guint i = 0; i < G_N_ELEMENTS (threads); i++)
    threads[i] = g_thread_new ("compiler", compile_several, GUINT_TO_POINTER (1 + 10 * i));
  for (guint i = 0; i < G_N_ELEMENTS (threads); i++)
    g_thread_join (threads[i]);

  child = fork ();
  if (child == 0)
    _exit (compiles_anew (50) ? EXIT_SUCCESS : EXIT_FAILURE);
  g_assert_cmpint (waitpid (child, &status, 0), ==, child);
  g_assert_cmpint (status, ==, 0);
  g_assert_true (compiles_anew (51));
}

TEST (options_are_copied_before_an_asynchronous_call_returns, ONCE)
{
  GschedKernelOptions *options = keep (gsched_kernel_options_new ());
  GAsyncResult *done = NULL;

  gsched_kernel_options_set_entry_point (options, "second");
  gsched_kernel_new_from_spirv_with_options_async ("two", assemble (two_entry_points), options, NULL, store_result,
                                                   &done);
  gsched_kernel_options_set_entry_point (options, "first");
  ITERATE_UNTIL (done != NULL);
  g_assert_cmpuint (
      gsched_kernel_get_workgroup_size (KEEP (gsched_kernel_new_from_spirv_with_options_finish (done, ERROR)), 0), ==,
      2);
}
