/* The debug flags printf, bounds and nan.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "support/eager.h"
#include "support/pictures.h"

static GschedTensor *
add (GschedTensor *(*declare) (GschedGraph *, const char *, const char *, const char *const *, GError **),
     const char *name,
     const char *dtype)
{
  return OK (declare (the_graph, name, dtype, STRINGS ("2", "3"), ERROR));
}

/* Six of them, in two rows. */
static GschedBuffer *
floats (const float *values)
{
  return KEEP (
      gsched_buffer_new_from_bytes (the_context (), "f32", SHAPE (2, 3), bytes_of (values, 6 * sizeof (float)), ERROR));
}

#define FLOATS(...) floats ((const float[6]){ __VA_ARGS__ })

static GschedLaunch *
launch_with (GschedKernel *kernel, const char *param, const char *value)
{
  GschedLaunch *launch = KEEP (gsched_launch_new (kernel, ERROR));

  OK (gsched_launch_set_param (launch, param, GSCHED_TEXT (value), ERROR));
  return launch;
}

#define RUN_FAILS(plan, text) FAILS (gsched_event_wait (GSCHED_EVENT (submit (plan)), NULL, ERROR), VALIDATION, text)
#define TICKET_FAILS(scheduler, ticket, text)                                                                          \
  FAILS (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR), VALIDATION, text)

/* printf */

static GschedKernel *
printing_kernel (void)
{
  return glsl ("#version 450\n#extension GL_EXT_debug_printf : require\nlayout (local_size_x = 64) in;\n"
               "layout (push_constant) uniform P { uint at; };\n"
               "layout (binding = 0) buffer X { uint x[]; };\n"
               "void main () { uint i = gl_GlobalInvocationID.x; if (i >= x.length ()) return;\n"
               "  if (i == at) debugPrintfEXT (\"x[%u] | is %u\", i, x[i]); x[i] += 1u; }");
}

static void
append_line (const char *domain, GLogLevelFlags level, const char *message, gpointer lines)
{
  g_string_append_printf (lines, "%s\n", message);
}

/* Runs a plan twice and a kernel once, and returns what was logged. */
static const char *
print_everywhere (void)
{
  g_autoptr (GString) lines = g_string_new (NULL);
  guint handler = g_log_set_handler ("Gsched", G_LOG_LEVEL_MESSAGE, append_line, lines);
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedKernel *kernel = printing_kernel ();
  GschedBuffer *x;
  GschedPlan *plan;

  inputs ("x", 8);
  launch (kernel, "x at=1 #first");
  launch (kernel, "x at=2 #second");
  plan = compile ();
  x = feed (plan, "x", 0, 10);
  run (plan);
  run (plan);
  enqueue (scheduler, launch_with (kernel, "at", "3"), BUFFERS (x), NULL);
  assert_ramp (x, 5, 10);
  g_log_remove_handler ("Gsched", handler);
  return keep_full (g_strdup (lines->str), g_free);
}

TEST (printf_names_the_node, ON_GPUS)
{
  the_flags |= GSCHED_DEBUG_PRINTF;
  g_assert_cmpstr (print_everywhere (), ==,
                   "Node “first”: x[1] | is 10\nNode “second”: x[2] | is 21\n"
                   "Node “first”: x[1] | is 12\nNode “second”: x[2] | is 23\n"
                   "Node “test”: x[3] | is 34\n");
}

TEST (printf_needs_no_other_flag, ONCE)
{
  the_flags = GSCHED_DEBUG_PRINTF;
  g_assert_nonnull (strstr (print_everywhere (), "Node “second”: x[2] | is 23\n"));
}

TEST (printf_is_silent_without_its_flag, ONCE) { g_assert_cmpstr (print_everywhere (), ==, ""); }

/* bounds */

static GschedKernel *
straying_kernel (void)
{
  return glsl (GLSL_HEAD "layout (push_constant) uniform P { uint stray; };\n"
                         "layout (binding = 0) buffer X { uint x[]; };\n"
                         "layout (set = 1, binding = 2) buffer Y { uint y[]; };\n"
                         "void main () { uint i = gl_GlobalInvocationID.x; if (i >= y.length ()) return;\n"
                         "  y[i + uint (stray == 2u)] = x[i + uint (stray == 1u)]; }");
}

TEST (bounds_names_the_node_and_the_binding, ON_GPUS)
{
  GschedKernel *kernel = straying_kernel ();
  GschedPlan *plan;

  the_flags |= GSCHED_DEBUG_BOUNDS;
  inputs ("a", 8);
  outputs ("b c d", 8);
  launch (kernel, "a b stray=0 #before");
  launch (kernel, "a c stray=1 #guilty");
  launch (kernel, "a d stray=0 #after");
  plan = compile ();
  feed (plan, "a", 0, 1);
  for (guint i = 0; i < 2; i++)
    RUN_FAILS (plan, "Node “guilty”: Invocation (7, 0, 0) reached byte 35 of the binding “x”, which has 32 bytes");
}

TEST (bounds_fails_only_the_launch_that_strays, ONCE)
{
  GschedKernel *kernel = straying_kernel ();
  GschedScheduler *scheduler;
  GschedBuffer *good;
  guint64 tickets[3];

  the_flags = GSCHED_DEBUG_BOUNDS;
  scheduler = new_scheduler (0, 0);
  good = ramp (8, 0, 0);
  tickets[0] = enqueue (scheduler, launch_with (kernel, "stray", "2"), BUFFERS (ramp (8, 0, 1), ramp (8, 0, 0)), NULL);
  tickets[1] = enqueue (scheduler, launch_with (kernel, "stray", "0"), BUFFERS (ramp (8, 3, 1), good), NULL);
  tickets[2] = enqueue (scheduler, launch_with (kernel, "stray", "1"), BUFFERS (ramp (8, 0, 1), ramp (8, 0, 0)), NULL);
  TICKET_FAILS (scheduler, tickets[0], "the binding “y”");
  OK (gsched_scheduler_wait (scheduler, tickets[1], NULL, ERROR));
  TICKET_FAILS (scheduler, tickets[2], "the binding “x”");
  assert_ramp (good, 3, 1);
}

/* The conversion, the download and the second kernel all follow on the GPU, before the host has seen the first end. */
TEST (bounds_fails_what_reads_the_result, ON_GPUS)
{
  GschedLaunch *stray = KEEP (gsched_launch_new (
      texel_kernel ("layout (binding = 0) buffer X { float x[]; }; layout (binding = 1, r32f) uniform image2D y;",
                    "imageStore (y, p.xy, vec4 (x[p.x + 4]));"),
      ERROR));
  GschedLaunch *harmless = launch_with (straying_kernel (), "stray", "0");
  GschedScheduler *scheduler;

  the_flags |= GSCHED_DEBUG_BOUNDS;
  scheduler = new_scheduler (0, 0);
  for (guint i = 0; i < 4; i++)
    {
      GschedBuffer *x = FLOATS (0);
      GschedBuffer *y = FLOATS (0);
      GschedBuffer *z = FLOATS (0);

      enqueue (scheduler, stray, BUFFERS (x, y), NULL);
      TICKET_FAILS (scheduler, enqueue (scheduler, harmless, BUFFERS (y, z), NULL), "byte 27 of the binding “x”");
      FAILS (gsched_buffer_read (y, NULL, ERROR), VALIDATION, "byte 27 of the binding “x”");
    }
}

TEST (bounds_knows_the_end_of_a_view, ONCE)
{
  GschedPlan *plan;

  the_flags |= GSCHED_DEBUG_BOUNDS;
  inputs ("whole", 64);
  view ("part", "whole", 12, 8);
  outputs ("c", 8);
  launch (straying_kernel (), "part c stray=1");
  plan = compile ();
  feed (plan, "whole", 0, 1);
  RUN_FAILS (plan, "byte 35 of the binding “x”, which has 32 bytes");
}

TEST (bounds_works_beside_printf, ONCE)
{
  GschedScheduler *scheduler;
  GschedLaunch *launch = launch_with (straying_kernel (), "stray", "1");

  the_flags |= GSCHED_DEBUG_BOUNDS | GSCHED_DEBUG_PRINTF;
  /* A layer that cannot do both says so. */
  g_assert_true (g_regex_match_simple ("needs version 1.4|“first”: x", print_everywhere (), 0, 0));
  scheduler = new_scheduler (0, 0);
  TICKET_FAILS (scheduler, enqueue (scheduler, launch, BUFFERS (ramp (8, 0, 1), ramp (8, 0, 0)), NULL), "binding “x”");
}

/* nan */

/* y = 1 / x, for the first @count elements. */
static GschedKernel *
inverting_kernel (void)
{
  return glsl (GLSL_HEAD "layout (push_constant) uniform P { uint count; };\n"
                         "layout (binding = 0) buffer X { float x[]; };\n"
                         "layout (binding = 1) buffer Y { float y[]; };\n"
                         "void main () { uint i = gl_GlobalInvocationID.x; if (i < count) y[i] = 1.0 / x[i]; }");
}

static gboolean
count_runs (GschedMapping **args, gsize n_args, gpointer counter, GError **error)
{
  count_call (counter);
  return TRUE;
}

TEST (nan_stops_at_the_first_node_in_every_run, ON_GPUS)
{
  GschedKernel *kernel = inverting_kernel ();
  GschedPlan *plan;
  int n_later = 0;

  the_flags = (the_flags & ~GSCHED_DEBUG_POISON) | GSCHED_DEBUG_NAN;
  add (gsched_graph_add_input, "x", "f32");
  add (gsched_graph_add_temporary, "unused", "f32");
  add (gsched_graph_add_temporary, "t", "f32");
  add (gsched_graph_add_output, "y", "f32");
  add (gsched_graph_add_output, "z", "f32");
  launch (kernel, "x unused count=6 #dropped");
  launch (kernel, "x t count=6 #first");
  launch (kernel, "x y count=6 #second");
  callback ("x", "z", count_runs, &n_later);
  launch (kernel, "t z count=6 #third");
  plan = compile ();

  OK (gsched_plan_bind (plan, "x", FLOATS (1, 2, 4, 8, 0, 0), ERROR));
  for (guint i = 0; i < 2; i++)
    RUN_FAILS (plan, "Node “first”: It wrote infinity to element [1, 1] of the tensor “t”");
  g_assert_cmpint (n_later, ==, 0);

  OK (gsched_plan_bind (plan, "x", FLOATS (1, 2, 4, 8, 16, 32), ERROR));
  g_assert_cmpfloat_with_epsilon (((const float *) contents (output (run (plan), "z")))[5], 32, 1e-3);
  g_assert_cmpint (n_later, ==, 1);
}

TEST (nan_ignores_what_a_node_leaves_alone, ON_GPUS)
{
  static const float before[] = { NAN, NAN, NAN, INFINITY, -INFINITY, NAN };
  GschedKernel *kernel = inverting_kernel ();
  GschedBuffer *y;
  GschedPlan *plan;

  the_flags |= GSCHED_DEBUG_NAN;
  add (gsched_graph_add_input, "x", "f32");
  add (gsched_graph_add_input, "y", "f32");
  add (gsched_graph_add_temporary, "poisoned", "f32");
  add (gsched_graph_add_output, "z", "f32");
  launch (kernel, "x y count=2");
  launch (kernel, "y y count=2");
  launch (kernel, "x poisoned count=2");
  node ("copy poisoned z");
  plan = compile ();
  y = floats (before);
  OK (gsched_plan_bind (plan, "x", FLOATS (2, 4), ERROR));
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  run (plan);
  g_assert_cmpfloat_with_epsilon (((const float *) contents (y))[1], 4, 1e-3);
  g_assert_cmpmem ((const float *) contents (y) + 2, 4 * sizeof (float), before + 2, 4 * sizeof (float));
}

/* The kernel writes only the first texel of each row, and poison fills the others with NaNs. */
TEST (nan_looks_at_the_texels_that_are_stored, ON_GPUS)
{
  static const char *const types[] = { "f16 2 3 3", "f16 2 3 4", "f32 2 3 3", "f32 2 3 4" };
  GschedKernel *kernel = texel_kernel (
      "layout (push_constant) uniform P { uint last; }; layout (binding = 0) writeonly uniform image2D y;",
      "if (p.x == 0) imageStore (y, p.xy, vec4 (1, p.y == 1 ? uintBitsToFloat (last) : 1, 1, 1));");

  the_flags |= GSCHED_DEBUG_NAN;
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    {
      GschedPlan *plan;

      g_set_object (&the_graph, keep (gsched_graph_new ()));
      output_of ("y", types[i]);
      launch (kernel, "y last=0 #paint");
      plan = compile ();
      run (plan);
      OK (gsched_plan_set_param (plan, "paint.last", GSCHED_INT (0x7fc00000), ERROR));
      RUN_FAILS (plan, "Node “paint”: It wrote NaN to element [1, 0, 1] of the tensor “y”");
    }
}

static gboolean
write_last (GschedMapping **args, gsize n_args, gpointer bits, GError **error)
{
  gsize size;
  guint8 *elements = gsched_mapping_get_memory (args[n_args - 1], &size);

  memcpy (elements + size / 6 * 5, bits, size / 6);
  return TRUE;
}

TEST (nan_knows_every_float_type, ON_CPU)
{
  static const struct
  {
    const char *dtype;
    guint64 largest;
    guint64 sign;
  } types[] = {
    { "f16", 0x7bff, 0x8000 },
    { "bf16", 0x7f7f, 0x8000 },
    { "f32", 0x7f7fffff, 0x80000000 },
    { "f64", 0x7fefffffffffffff, 0x8000000000000000 },
  };

  the_flags |= GSCHED_DEBUG_NAN;
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    {
      guint64 bits = types[i].largest;
      GschedPlan *plan;

      add (gsched_graph_add_output, "y", types[i].dtype);
      callback ("", "y", write_last, &bits);
      plan = compile ();
      run (plan);
      bits = types[i].sign | (types[i].largest + 1);
      RUN_FAILS (plan, "It wrote -infinity to element [1, 2] of the tensor “y”");
      bits = types[i].largest + 2;
      RUN_FAILS (plan, "It wrote NaN to element [1, 2]");
      drop_everything ();
    }
}

TEST (nan_is_found_where_fusion_would_hide_it, ON_EACH)
{
  GschedTensor *x = add (gsched_graph_add_input, "x", "f32");
  GschedTensor *t = add (gsched_graph_add_temporary, "t", "f32");
  GschedOperation *operations[2];
  GschedPlan *plan;

  the_flags |= GSCHED_DEBUG_NAN;
  add (gsched_graph_add_output, "y", "f32");
  operations[0] = OK (gsched_graph_add_operator (the_graph, "Exp", &x, 1, NULL, STRINGS ("t"), "grow", ERROR));
  operations[1] = OK (gsched_graph_add_operator (the_graph, "Tanh", &t, 1, NULL, STRINGS ("y"), "squash", ERROR));
  for (guint i = 0; i < 2; i++)
    OK (gsched_operation_set_device (operations[i], the_device, ERROR));
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", FLOATS (0, 0, 0, 1000), ERROR));
  RUN_FAILS (plan, "Node “grow”: It wrote infinity to element [1, 0] of the tensor “t”");
  OK (gsched_plan_bind (plan, "x", FLOATS (0, 0, 0, 1), ERROR));
  g_assert_cmpfloat_with_epsilon (((const float *) contents (output (run (plan), "y")))[3], tanh (G_E), 1e-3);
}

TEST (nan_fails_a_launch_and_its_dependents, ON_GPUS)
{
  GschedKernel *kernel = inverting_kernel ();
  const char *text = "It wrote infinity to element [0, 2] of the argument “y”";
  GschedScheduler *scheduler;
  GschedBuffer *x, *y;
  guint64 ticket;

  the_flags |= GSCHED_DEBUG_NAN;
  scheduler = new_scheduler (0, 0);
  x = FLOATS (1, 2, 0);
  y = FLOATS (NAN, NAN, INFINITY);
  ticket = enqueue (scheduler, launch_with (kernel, "count", "2"), BUFFERS (x, y), NULL);
  OK (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR));
  g_assert_cmpfloat (((const float *) contents (y))[2], ==, INFINITY);

  ticket = enqueue (scheduler, launch_with (kernel, "count", "3"), BUFFERS (x, y), NULL);
  TICKET_FAILS (scheduler, enqueue (scheduler, launch_with (kernel, "count", "1"), BUFFERS (y, x), NULL), text);
  TICKET_FAILS (scheduler, ticket, text);
}

TEST (nan_checks_eager_operators_callbacks_and_fills, ON_EACH)
{
  float nan = NAN;
  GschedScheduler *scheduler;
  guint64 ticket;

  the_flags |= GSCHED_DEBUG_NAN;
  scheduler = new_scheduler (0, 0);
  g_ptr_array_unref (OK (
      gsched_scheduler_apply (scheduler, "Exp", BUFFERS (FLOATS (0, 1000)), NULL, on (the_device), &ticket, ERROR)));
  TICKET_FAILS (scheduler, ticket, "Node “Exp”: It wrote infinity to element [0, 1] of result 1");

  ticket = OK (gsched_scheduler_call (scheduler, NULL, 0, BUFFERS (FLOATS (NAN)), NULL, write_last, &nan, NULL, ERROR));
  TICKET_FAILS (scheduler, ticket, "It wrote NaN to element [1, 2] of argument 1");

  ticket = OK (gsched_scheduler_fill (scheduler, FLOATS (0), GSCHED_DOUBLE (INFINITY), on (the_device), ERROR));
  TICKET_FAILS (scheduler, ticket, "Node “fill”: It wrote infinity to element [0, 0]");
}
