/* Arguments of graphs' kernels that are named or left out: uniform blocks as parameters, and tensors' addresses.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/pictures.h"

#define RESULT "layout (binding = 1) buffer Y { float y[]; };"

static GschedKernel *
grade (void)
{
  return texel_kernel ("layout (binding = 0) uniform U { float gain; vec3 lift; }; layout (push_constant) uniform P { "
                       "float more; };" RESULT,
                       "y[p.x] = gain * p.x + lift.z + more;");
}

/* to = from + 1 */
static GschedKernel *
by_reference (void)
{
  return texel_kernel ("layout (buffer_reference) readonly buffer In { float v[]; };"
                       "layout (buffer_reference) writeonly buffer Out { float v[]; };"
                       "layout (push_constant) uniform P { In from; Out to; };",
                       "to.v[p.x] = from.v[p.x] + 1;");
}

static void
set (GschedOperation *operation, const char *name, const char *value)
{
  OK (gsched_operation_set_param (operation, name, GSCHED_TEXT (value), ERROR));
}

static void
set_tensor (GschedOperation *operation, const char *name, const char *tensor_name)
{
  g_auto (GValue) value = G_VALUE_INIT;

  g_value_set_object (g_value_init (&value, GSCHED_TYPE_TENSOR), tensor (tensor_name));
  OK (gsched_operation_set_param (operation, name, &value, ERROR));
}

static void
save_and_load (void)
{
  GFile *file = scratch_file ("graph.json");

  OK (gsched_graph_save (the_graph, file, NULL, ERROR));
  g_set_object (&the_graph, KEEP (gsched_graph_new_from_file (file, NULL, ERROR)));
}

/* The graph becomes the part "inner" of a new one, which has the same "x" and "y". */
static void
nest (const char *x_type, const char *y_type)
{
  GschedGraph *part = keep (g_object_ref (the_graph));

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  input_of ("x", x_type);
  output_of ("y", y_type);
  OK (gsched_graph_add_graph (the_graph, "inner", part, STRINGS ("x", "y"),
                              (GschedTensor *[]){ tensor ("x"), tensor ("y") }, 2, ERROR));
}

TEST (uniform_members_change_between_runs, ON_GPUS)
{
  GschedOperation *operation;
  GschedRun *runs[8];
  GschedPlan *plan;

  output_of ("y", "f32 5");
  OK (gsched_graph_add_param (the_graph, "boost", GSCHED_TEXT ("2"), ERROR));
  operation = launch_named (grade (), "y=y");
  set (operation, "gain", "boost");
  set (operation, "more", "10");
  FAILS (try_compile (ERROR), INVALID, "The parameter “lift” has no value");
  set (operation, "lift", "1, 2, 3");
  plan = compile ();
  assert_float_ramp (output (run (plan), "y"), 13, 2);

  /* Runs that are in flight together each keep their own values. */
  for (guint i = 0; i < G_N_ELEMENTS (runs); i++)
    {
      OK (gsched_plan_set_param (plan, "boost", GSCHED_TEXT (quoted ("%u", i)), ERROR));
      OK (gsched_plan_set_param (plan, "lift", GSCHED_TEXT (quoted ("0, 0, %u", 2 * i)), ERROR));
      runs[i] = submit (plan);
    }
  for (guint i = 0; i < G_N_ELEMENTS (runs); i++)
    assert_float_ramp (output (runs[i], "y"), 10 + 2 * (float) i, (float) i);
}

TEST (a_uniform_block_with_a_tensor_has_no_parameters, ON_GPU)
{
  GschedOperation *operation;

  input_of ("x", "f32 8");
  output_of ("y", "f32 8");
  operation = launch (grade (), "x y more=1 #grade");
  FAILS (gsched_operation_set_param (operation, "gain", GSCHED_TEXT ("1"), ERROR), INVALID, "which was given a tensor");
  FAILS (gsched_plan_set_param (compile (), "grade.gain", GSCHED_TEXT ("1"), ERROR), INVALID,
         "which was given a tensor");
  FAILS (gsched_plan_set_param (compile (), "gain", GSCHED_TEXT ("1"), ERROR), INVALID, "which was given a tensor");
  assert_float_ramp (run_on_ramp (), 7, 0);
}

/* Each way of giving an address, and an operator that reads through none. */
static void
add_references (void)
{
  GschedOperation *second;

  input_of ("x", "f32 6");
  temporary_of ("a", "f32 6");
  temporary_of ("not a name", "f32 6");
  output_of ("y", "f32 6");
  launch_named (by_reference (), "to=a from=x");
  OK (gsched_graph_add_operator (the_graph, "Neg", (GschedTensor *[]){ tensor ("a") }, 1, NULL, STRINGS ("b"), NULL,
                                 ERROR));
  second = launch (by_reference (), "from=x #second");
  set (second, "to", "not a name");
  set (second, "from", "b");
  set_tensor (launch (by_reference (), "to=y"), "from", "not a name");
}

TEST (references_order_their_nodes, ON_GPUS)
{
  add_references ();
  assert_float_ramp (run_on_ramp (), 1, -1);
  FAILS (gsched_plan_set_param (compile (), "second.from", GSCHED_TEXT ("0"), ERROR), INVALID, "address of a tensor");
}

TEST (references_are_saved_and_nested, ON_GPU)
{
  add_references ();
  save_and_load ();
  assert_float_ramp (run_on_ramp (), 1, -1);
  nest ("f32 6", "f32 6");
  assert_float_ramp (run_on_ramp (), 1, -1);
  save_and_load ();
  assert_float_ramp (run_on_ramp (), 1, -1);
}

TEST (an_array_of_references, ON_GPU)
{
  GschedKernel *kernel = texel_kernel (
      "layout (buffer_reference) buffer R { float v[]; }; layout (push_constant) uniform P { R rows[2]; };",
      "rows[1].v[p.x] = 3 * rows[0].v[p.x];");

  input_of ("x", "f32 6");
  output_of ("y", "f32 6");
  set (launch_named (kernel, "rows[0]=x"), "rows[1]", "y");
  save_and_load ();
  assert_float_ramp (run_on_ramp (), 0, 3);
}

TEST (a_reference_may_be_a_view_at_any_element, ON_GPUS)
{
  input_of ("x", "f32 6");
  output_of ("y", "f32 6");
  view_of ("source", "x", 3, "2");
  view_of ("target", "y", 1, "2");
  node ("copy x y");
  launch (by_reference (), "from=source to=target");
  assert_floats (run_on_ramp (), 0, 0, 4, 5, 3, 4, 5);
}

static GschedTensor *
apply_to (const char *op, GschedTensor *arg, const char *const *attributes)
{
  return OK (gsched_graph_apply (the_graph, op, &arg, arg != NULL ? 1 : 0, attributes, ERROR));
}

TEST (a_reference_cannot_change_elements_that_an_operator_has_taken, ON_GPU)
{
  GschedTensor *known = apply_to ("Constant", NULL, STRINGS ("dtype=f32", "shape=1", "value=3"));
  const char *name = gsched_tensor_get_name (known);
  GschedOperation *early, *late;

  output_of ("z", "f32 1");
  early = launch (by_reference (), "to=z");
  OK (gsched_graph_expose (the_graph, "before", apply_to ("Neg", known, NULL), ERROR));
  FAILS (gsched_operation_set_param (early, "to", GSCHED_TEXT (name), ERROR), UNSUPPORTED, "taken its elements");
  set (early, "from", name);

  late = launch (by_reference (), "from=z");
  set (late, "to", name);
  OK (gsched_graph_expose (the_graph, "after", apply_to ("Neg", known, NULL), ERROR));
  assert_floats (output (run (compile ()), "before"), 0, -3);
  assert_floats (output (run (compile ()), "after"), 0, -5);
}

TEST (a_reference_cannot_change_a_shape_of_its_ended_loop, ON_GPU)
{
  GschedTensor *shape = apply_to ("Constant", NULL, STRINGS ("dtype=i64", "shape=1", "value=3"));
  GschedOperation *last;

  OK (gsched_graph_begin_repeat (the_graph, "2", NULL, NULL, NULL, ERROR));
  apply_to ("ConstantOfShape", shape, STRINGS ("dtype=f32"));
  last = launch (by_reference (), "");
  OK (gsched_graph_end_repeat (the_graph, ERROR));
  FAILS (gsched_operation_set_param (last, "to", GSCHED_TEXT (gsched_tensor_get_name (shape)), ERROR), UNSUPPORTED,
         "in the same loop");
}

TEST (a_number_of_the_same_name_wins, ON_GPU)
{
  GschedKernel *kernel =
      texel_kernel ("layout (push_constant) uniform P { uint64_t n; };" RESULT, "y[p.x] = n < 100 ? float (n) : -1;");
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedOperation *operation;
  GschedPlan *plan;

  input_of ("x", "f32 1");
  output_of ("y", "f32 1");
  operation = launch (kernel, "y n=x");
  assert_floats (run_on_ramp (), 0, -1);

  OK (gsched_plan_options_set_dim (options, "x", 5, ERROR));
  plan = KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
  feed_floats (plan, "x", 0, 0);
  assert_floats (output (run (plan), "y"), 0, 5);

  OK (gsched_graph_add_param (the_graph, "x", GSCHED_TEXT ("7"), ERROR));
  assert_floats (run_on_ramp (), 0, 7);
  set_tensor (operation, "n", "x");
  assert_floats (run_on_ramp (), 0, -1);
  set (operation, "n", "x");
  save_and_load ();
  nest ("f32 1", "f32 1");
  assert_floats (run_on_ramp (), 0, 7);
}

TEST (lists_gaps_and_samplers_are_saved_and_nested, ON_GPU)
{
  GschedKernel *kernel =
      texel_kernel ("layout (binding = 0) uniform U { float gain; }; layout (binding = 1) uniform sampler2D x[3];"
                    "layout (binding = 2, r32f) uniform image2D y;",
                    "vec2 at = vec2 ((p.x + 1.25) / 3, 0.5);"
                    "imageStore (y, p.xy, gain * (texture (x[0], at) + texture (x[2], at)));");
  GschedSampler *sampler = keep (gsched_sampler_new ());
  GschedOperation *operation;

  input_of ("x", "f32 1 3");
  output_of ("y", "f32 1 3");
  operation = launch_named (kernel, "x[2]=x y=y");
  set (operation, "gain", "2");
  g_object_set (sampler, "filter", GSCHED_SAMPLER_FILTER_NEAREST, "address", GSCHED_SAMPLER_ADDRESS_REPEAT, NULL);
  OK (gsched_operation_set_sampler (operation, "x", sampler, ERROR));
  nest ("f32 1 3", "f32 1 3");
  save_and_load ();
  assert_floats (run_on_ramp (), 0, 2, 4, 0);
}

TEST (wrong_names_add_nothing, ONCE)
{
  GschedTensor *args[2];

  output_of ("y", "f32 5");
  args[0] = args[1] = tensor ("y");
  FAILS (gsched_graph_add_kernel_named (the_graph, grade (), STRINGS ("y"), args, 2, "a", ERROR), INVALID,
         "1 names and 2");
  FAILS (gsched_graph_add_kernel_named (the_graph, grade (), STRINGS ("y", "1"), args, 2, "a", ERROR), INVALID, "“y”");
  FAILS (gsched_graph_add_kernel_named (the_graph, grade (), STRINGS ("yy"), args, 1, "a", ERROR), NOT_FOUND, "“yy”");
  FAILS (gsched_graph_add_kernel_named (the_graph, grade (), NULL, NULL, 0, "a", ERROR), INVALID, "“y”");
  OK (gsched_graph_add_kernel_named (the_graph, grade (), STRINGS ("y"), args, 1, "a", ERROR));
}
