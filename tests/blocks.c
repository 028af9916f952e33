/* Tensors against the blocks that they are bound to, and blocks whose lengths are specialization constants.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/eager.h"

#define HEAD "#version 450\nlayout (local_size_x = 8) in;\n#define i gl_GlobalInvocationID.x\n"
#define SCALAR "#extension GL_EXT_scalar_block_layout : require\n"
#define RESULT "layout (binding = 1) buffer Y { uint y[]; };\n"
#define X(members) "layout (binding = 0) buffer X { " members " };"
#define X_AS(layout, members) "layout (" layout ", binding = 0) buffer X { " members " };"
#define UNIFORM(members) "layout (binding = 0) uniform X { " members " };"
#define PARTICLE "struct P { vec3 place; uint id; vec2 speed; };"

static gboolean
is_fatal (const char *domain, GLogLevelFlags level, const char *message, gpointer data)
{
  return !g_str_has_prefix (message, "Kernel “");
}

static void
collect (const char *domain, GLogLevelFlags level, const char *message, gpointer warnings)
{
  g_ptr_array_add (warnings, g_strdup (message));
}

static void
remove_handler (gpointer id)
{
  g_log_remove_handler ("Gsched", GPOINTER_TO_UINT (id));
}

/* Collects the library's warnings until the test ends. */
static GPtrArray *
watch_warnings (void)
{
  GPtrArray *warnings = keep_full (g_ptr_array_new_with_free_func (g_free), (GDestroyNotify) g_ptr_array_unref);
  guint id = g_log_set_handler ("Gsched", G_LOG_LEVEL_WARNING | G_LOG_FLAG_FATAL, collect, warnings);

  g_test_log_set_fatal_handler (is_fatal, NULL);
  keep_full (GUINT_TO_POINTER (id), remove_handler);
  return warnings;
}

/* Requires one warning that holds @text, or none for NULL, and forgets it. */
static void
assert_warning (GPtrArray *warnings, const char *text, const char *about)
{
  const char *first = warnings->len > 0 ? warnings->pdata[0] : "no warning";

  if (warnings->len != (text != NULL) || (text != NULL && strstr (first, text) == NULL))
    g_error ("For %s, expected %s, and got %u: %s", about, text != NULL ? text : "silence", warnings->len, first);
  g_ptr_array_set_size (warnings, 0);
}

static GschedKernel *
reader (const char *declarations, const char *formula)
{
  return glsl (
      quoted (HEAD "%s\n" RESULT "void main () { if (i < y.length ()) y[i] = uint (%s); }", declarations, formula));
}

typedef struct
{
  const char *block;
  const char *formula;
  const char *dtype;
  gint64 shape[3]; /* a 0 ends it */
  const char *warning;
} Pairing;

/* Each is launched with 8 invocations. */
static const Pairing pairings[] = {
  { X ("float x[];"), "x[i]", "f32", { 8 }, NULL },
  { X ("float x[];"), "x[i]", "f64", { 8 }, "f64 [8], and the shader declares float[] with a stride of 4" },
  { X ("float x[];"), "x[i]", "f16", { 8 }, "cast it to f32" },
  { X ("float x[];"), "x[i]", "i32", { 8 }, "cast it to f32" },
  { X ("float x[];"), "x[i]", "u8", { 8 }, "cast it to f32" },
  { X ("float x[];"), "floatBitsToUint (x[i])", "u32", { 8 }, NULL },
  { X ("float x[];"), "1", "f64", { 8 }, NULL },
  { X ("uint x[];"), "x[i] + 1", "i32", { 8 }, NULL },
  { X ("uint x[];"), "x[i] + 1", "u8", { 8, 4 }, NULL },
  { X ("uint x[];"), "x[i] + 1", "f16", { 16 }, NULL },
  { X ("uint x[];"), "x[i] + 1", "i4", { 64 }, NULL },
  { X ("uint x[];"), "x[i] + 1", "i64", { 8 }, "cast it to u32" },
  { X ("uint x[];"), "x[i] + 1", "f32", { 8 }, "cast it to u32" },
  { X ("uint x[];"), "x[i] + 1", "bool", { 8 }, "cast it to u32" },
  { X ("uint x[];"), "x[i]", "f32", { 8 }, NULL },
  { X ("uint x[];"), "uintBitsToFloat (x[i])", "f32", { 8 }, NULL },
  { X ("uint x[];"), "x[i / 4] >> i % 4 * 8 & 1", "bool", { 8 }, NULL },
  { X ("ivec2 x[];"), "x[i].x", "i64", { 8 }, NULL },
  { X ("ivec2 x[];"), "x[i].x", "i64", { 8, 2 }, "cast it to i32" },
  { X ("bool x[];"), "x[i]", "bool", { 8 }, "bools of 4 bytes" },
  { X ("bool x[];"), "x[i]", "u8", { 8 }, "bools of 4 bytes" },
  { X ("bool x[];"), "x[i]", "i32", { 8 }, NULL },
  { X ("vec3 x[];"), "x[i].x", "f32", { 8, 3 }, "12 bytes apart, and the shader's 16" },
  { X ("vec3 x[];"), "x[i].x", "f32", { 24 }, "12 bytes apart" },
  { X ("vec3 x[];"), "x[i].x", "f32", { 8, 4 }, NULL },
  { X ("vec3 x[];"), "x[i].x", "f32", { 48 }, NULL },
  { X ("vec3 x[];"), "x[i].x", "f32", { 1, 3 }, NULL },
  { SCALAR X_AS ("scalar", "vec3 x[];"), "x[i].x", "f32", { 8, 3 }, NULL },
  { SCALAR X_AS ("scalar", "vec3 x[];"), "x[i].x", "f32", { 8, 4 }, "16 bytes apart, and the shader's 12" },
  { X ("vec4 x[];"), "x[i].x", "f32", { 32 }, NULL },
  { X ("vec4 x[];"), "x[i].x", "f32", { 8, 4 }, NULL },
  { X ("vec4 x[];"), "x[i].x", "f32", { 8, 3 }, "12 bytes apart" },
  { X_AS ("std140", "float x[];"), "x[i]", "f32", { 8 }, "4 bytes apart, and the shader's 16" },
  { X_AS ("std140", "float x[];"), "x[i]", "f32", { 8, 4 }, NULL },
  { X_AS ("std140", "float x[];"), "x[i]", "f32", { 32 }, NULL },
  { X_AS ("std140", "mat2 x[];"), "x[i][0].x", "f32", { 8, 2, 2 }, "16 bytes apart, and the shader's 32" },
  { X_AS ("std140", "mat2 x[];"), "x[i][0].x", "f32", { 8, 2, 4 }, NULL },
  { X ("mat3 x[];"), "x[i][0].x", "f32", { 8, 3, 3 }, "12 bytes apart" },
  { X ("mat3 x[];"), "x[i][0].x", "f32", { 8, 9 }, "bytes apart" },
  { X ("mat3 x[];"), "x[i][0].x", "f32", { 8, 3, 4 }, NULL },
  { X ("mat4 x[];"), "x[i][0].x", "f32", { 8, 4, 4 }, NULL },
  { X ("vec3 x[3];"), "x[0].x", "f32", { 4, 3 }, "12 bytes apart" },
  { UNIFORM ("float x[4];"), "x[0]", "f32", { 16 }, NULL },
  { UNIFORM ("mat4 x;"), "x[0].x", "f64", { 4, 4 }, "cast it to f32" },
  { UNIFORM ("float x; int n;"), "x", "u8", { 8 }, NULL },
  { PARTICLE X ("P x[];"), "x[i].id", "f32", { 8, 6 }, "24 bytes apart, and the shader's 32" },
  { PARTICLE X ("P x[];"), "x[i].id", "u8", { 192 }, "24 bytes apart" },
  { PARTICLE X ("P x[];"), "x[i].id", "f32", { 8, 8 }, NULL },
  { PARTICLE X ("P x[];"), "x[i].id", "i32", { 64 }, NULL },
  { PARTICLE X ("P x[];"), "x[i].id", "u8", { 256 }, NULL },
  { PARTICLE X ("P x[];"), "x[i].id", "f64", { 8, 8 }, "cast it to u32 or f32" },
  { X ("uint n; vec4 x[];"), "x[i].x", "f32", { 33 }, "starts at byte 16" },
  { X ("uint n; vec4 x[];"), "x[i].x", "f32", { 36 }, NULL },
  { X ("float x[];") "layout (binding = 0) buffer W { int w[]; };", "x[i] + w[i]", "i32", { 8 }, NULL },
  { X ("float x[];") "layout (binding = 0) buffer W { int w[]; };", "x[i]", "i32", { 8 }, "cast it to f32" },
  { "layout (constant_id = 0) const int N = 9;" X ("float x[N];"), "x[i]", "f32", { 8 }, "The block has 36 bytes" },
};

static gsize
rank_of (const Pairing *pairing)
{
  gsize rank = 0;

  while (rank < G_N_ELEMENTS (pairing->shape) && pairing->shape[rank] != 0)
    rank++;
  return rank;
}

TEST (a_launch_warns_once_of_a_tensor_that_does_not_suit_its_block, ONCE)
{
  GPtrArray *warnings = watch_warnings ();
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *y = ramp (8, 0, 0);

  for (gsize i = 0; i < G_N_ELEMENTS (pairings); i++)
    {
      const Pairing *pairing = &pairings[i];
      GschedLaunch *work = KEEP (gsched_launch_new (reader (pairing->block, pairing->formula), ERROR));
      GschedBuffer *x =
          KEEP (gsched_buffer_new (the_context (), pairing->dtype, pairing->shape, rank_of (pairing), ERROR));

      OK (gsched_launch_set_size (work, SHAPE (8), ERROR));
      enqueue (scheduler, work, BUFFERS (x, y), NULL);
      enqueue (scheduler, work, BUFFERS (x, y), NULL);
      assert_warning (warnings, pairing->warning, quoted ("pairing %zu, %s", i, pairing->block));
    }
  drain (scheduler);
}

TEST (a_plan_warns_once_for_each_argument_and_runs, ONCE)
{
  GPtrArray *warnings = watch_warnings ();
  GschedKernel *kernel = glsl (HEAD X ("float x[];") RESULT "void main () { y[i] = x[i] == 0 ? 7 : 9; }");
  GschedPlan *plan;

  inputs ("x", 8);
  outputs ("y", 8);
  launch (kernel, "x y");
  launch (kernel, "x y");
  compile ();
  plan = compile ();
  assert_warning (warnings, "argument “x”: the tensor is u32 [8]", "a plan");
  feed (plan, "x", 0, 0);
  assert_ramp (output (submit (plan), "y"), 7, 0);
}

TEST (a_workgroup_with_several_axes_needs_a_size, ONCE)
{
  const char *source =
      "#version 450\nlayout (local_size_x = 4, local_size_y = 2) in;" RESULT "void main () { y[0] = 1; }";
  GPtrArray *warnings = watch_warnings ();
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *work = KEEP (gsched_launch_new (glsl (source), ERROR));
  GschedBuffer *y = ramp (8, 0, 0);

  outputs ("y", 8);
  OK (gsched_operation_set_size (launch (glsl (source), "y"), STRINGS ("4", "2"), ERROR));
  compile ();
  assert_warning (warnings, NULL, "a plan with a size");
  launch (glsl (source), "y");
  compile ();
  compile ();
  assert_warning (warnings, "4 × 2 × 1 and no size", "a plan");

  enqueue (scheduler, work, BUFFERS (y), NULL);
  enqueue (scheduler, work, BUFFERS (y), NULL);
  assert_warning (warnings, "runs as 8 × 1 × 1", "a launch");
  drain (scheduler);
}

#define N_IS(default) "layout (constant_id = 0) const int N = " #default ";"

static const GValue *
integer (GValue *value, int number)
{
  g_value_set_int (g_value_init (value, G_TYPE_INT), number);
  return value;
}

static GschedLaunch *
launch_with_n (const char *declarations, const char *formula, int n)
{
  GschedLaunch *work = KEEP (gsched_launch_new (reader (declarations, formula), ERROR));

  OK (gsched_launch_set_size (work, SHAPE (2), ERROR));
  OK (gsched_launch_set_constant (work, "N", integer (&(GValue) G_VALUE_INIT, n), ERROR));
  return work;
}

TEST (members_follow_the_constant_that_sets_a_length, ONCE)
{
  /* N is 5, and x is a ramp. So the two results are the indices of the words that were read. */
  static const struct
  {
    const char *block;
    const char *formula;
    guint32 first;
    guint32 step;
  } cases[] = {
    { N_IS (1) X ("uint a[N]; uint b[N];"), "b[i]", 5, 1 },
    { N_IS (9) X ("uint a[N]; uint b[];"), "b[i]", 9, 1 },
    { N_IS (5) X ("uint a[2 * N + 1]; uint b[N];"), "b[i]", 11, 1 },
    { N_IS (1) X ("uint a[(N - 9) / 2 + 8]; uint b[N];"), "b[i]", 6, 1 },
    { N_IS (1) X ("uint a[N > 3 ? N % 3 : 9]; uint b[];"), "b[i]", 2, 1 },
    { N_IS (4) X ("uint a[N]; uvec4 b;"), "b[i]", 8, 1 },
    { N_IS (1) X ("uint a[N]; mat3 m; uint b[2];"), "b[i]", 20, 1 },
    { N_IS (1) X ("uint a[N][3]; uint b[];"), "b[i]", 15, 1 },
    { N_IS (2) "struct S { uint a[N]; uvec2 b; };" X ("S s[];"), "s[i].b.y", 7, 8 },
    { N_IS (1) "struct S { uint a[N]; };" X ("S s; uint b[];"), "b[i]", 5, 1 },
    { N_IS (1) UNIFORM ("uint a[N]; uvec2 b;"), "b[i]", 20, 1 },
    { SCALAR N_IS (1) X_AS ("scalar", "uint a[N]; uvec3 b[];"), "b[i].x", 5, 3 },
    { N_IS (1) X ("uint a[N]; layout (offset = 64) uint b[];"), "b[i]", 16, 1 },
  };
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = ramp (80, 0, 1);
  GschedBuffer *y = ramp (2, 0, 0);

  /* One ramp serves all blocks, and need not be whole elements of each. */
  watch_warnings ();
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      enqueue (scheduler, launch_with_n (cases[i].block, cases[i].formula, 5), BUFFERS (x, y), NULL);
      check_ramp (cases[i].block, y, cases[i].first, cases[i].step);
    }
}

TEST (each_variant_in_a_plan_has_its_own_offsets, ONCE)
{
  GschedKernel *kernel = reader (N_IS (1) X ("uint a[N]; uint b[N];"), "b[i]");
  GschedOperation *operations[2];
  GschedPlan *plan;
  GschedRun *result;

  inputs ("x", 8);
  outputs ("y z", 2);
  operations[0] = launch (kernel, "x y");
  operations[1] = launch (kernel, "x z");
  for (int i = 0; i < 2; i++)
    {
      OK (gsched_operation_set_size (operations[i], STRINGS ("2"), ERROR));
      OK (gsched_operation_set_constant (operations[i], "N", integer (&(GValue) G_VALUE_INIT, 3 + i), ERROR));
    }
  plan = compile ();
  feed (plan, "x", 0, 1);
  result = submit (plan);
  assert_ramp (output (result, "y"), 3, 1);
  assert_ramp (output (result, "z"), 4, 1);

  OK (gsched_operation_set_constant (operations[1], "N", integer (&(GValue) G_VALUE_INIT, 5), ERROR));
  FAILS (try_compile (ERROR), INVALID, "at least 40 bytes");
}

TEST (members_that_cannot_follow_a_constant_are_reported, ONCE)
{
  GPtrArray *warnings = watch_warnings ();
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = ramp (16, 0, 1);
  GschedBuffer *y = ramp (2, 0, 0);
  GschedLaunch *work;

  work = launch_with_n (N_IS (1) X ("uint a[N]; layout (offset = 16) uint b[];"), "b[i]", 5);
  FAILS (gsched_scheduler_launch (scheduler, work, BUFFERS (x, y), NULL, ERROR), UNSUPPORTED, "“a” overlap “b”");
  work = launch_with_n (SCALAR N_IS (4) X_AS ("scalar", "uint a[N]; uvec4 b;"), "b[i]", 5);
  FAILS (gsched_scheduler_launch (scheduler, work, BUFFERS (x, y), NULL, ERROR), UNSUPPORTED, "std430 or scalar");
  work = launch_with_n (N_IS (1) X ("uint a[N]; uint b[N];"), "b[i]", 9);
  FAILS (gsched_scheduler_launch (scheduler, work, BUFFERS (x, y), NULL, ERROR), INVALID, "at least 72 bytes");

  /* Below the default nothing overlaps, and the offsets stay as Vulkan has them. */
  work = launch_with_n (N_IS (8) X ("uint a[N]; uint b[N];"), "b[i]", 2);
  FAILS (gsched_scheduler_launch (scheduler, work, BUFFERS (ramp (4, 0, 1), y), NULL, ERROR), INVALID,
         "at least 40 bytes");
  enqueue (scheduler, launch_with_n (N_IS (8) X ("uint a[N]; uint b[N];"), "b[i]", 2), BUFFERS (x, y), NULL);
  assert_warning (warnings, "keep the offsets of the default", "a tensor for the default");
  assert_ramp (y, 8, 1);
}

TEST (an_argument_tells_its_type_and_stride, ONCE)
{
  GschedKernel *kernel = reader (PARTICLE X ("uint n; P x[];"), "x[i].id");
  g_autofree char *type = gsched_kernel_describe_arg (kernel, 0);

  g_assert_cmpstr (type, ==, "{ uint n at 0; { vec3 place at 0; uint id at 12; vec2 speed at 16 }[] x at 16 }");
  g_assert_cmpuint (gsched_kernel_get_arg_stride (kernel, 0), ==, 32);
  g_assert_cmpuint (gsched_kernel_get_arg_stride (kernel, 1), ==, 4);
  g_assert_cmpuint (gsched_kernel_get_arg_stride (kernel, 2), ==, 0);
  g_assert_null (gsched_kernel_describe_arg (kernel, 2));
}
