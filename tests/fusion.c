/* What fusion joins, what it must leave apart, and how operators live among other nodes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-plan-private.h"
#include "support/operators.h"

static GschedTensor *
input_of (GschedPlanOptions *options, const char *name, const float *values, gsize count)
{
  OK (gsched_plan_options_set_input (
      options, name, KEEP (gsched_buffer_new_from_floats (the_context (), values, count, ERROR)), ERROR));
  return OK (gsched_graph_add_input (the_graph, name, "f32", STRINGS ("n"), ERROR));
}

static GschedOperation *
add_named (const char *op, GschedTensor *a, GschedTensor *b, const char *result, const char *name)
{
  return OK (gsched_graph_add_operator (the_graph, op, (GschedTensor *[]){ a, b }, b != NULL ? 2 : 1, NULL,
                                        STRINGS (result), name, ERROR));
}

static GschedTensor *
tensor (const char *name)
{
  return OK (gsched_graph_get_tensor (the_graph, name, ERROR));
}

static void
assert_output (GschedRun *run, const char *name, const char *numbers)
{
  assert_holds (OK (gsched_run_get_output (run, name, ERROR)), numbers);
}

TEST (a_convolution_takes_in_what_follows, ON_CPU | ON_GPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *y = apply_text (options, NULL, "Conv 1x3x9x9 2x3x3x3 2");
  GschedRunOptions *profiled = keep (gsched_run_options_new ());
  double start[2], end[2];
  GschedPlan *plan;
  GschedRun *run;

  y = apply_text (options, y, "BatchNormalization $ f32#1,2 f32#0,1 f32#3,4 f32#5,6");
  y = apply_text (options, apply_text (options, y, "Relu $"), "Reshape $ shape=-1");
  OK (gsched_graph_expose (the_graph, "y", y, ERROR));
  plan = compile_pinned (the_device, options);
  g_assert_cmpuint (count_nodes (plan), ==, 1);
  g_assert_cmpstr (plan->compilation->program->actions.data->name, ==, "Conv#1+BatchNormalization#2+Relu#3+Identity#5");
  g_assert_cmpstr (OK (gsched_plan_get_node_device (plan, "Relu#3", ERROR)), ==, the_device);
  FAILS (gsched_plan_get_node_device (plan, "Reshape#4", ERROR), NOT_FOUND, "does no work");

  gsched_run_options_set_profiled (profiled, TRUE);
  run = KEEP (gsched_plan_submit_full (plan, profiled, NULL, ERROR));
  OK (gsched_event_wait (GSCHED_EVENT (run), NULL, ERROR));
  OK (gsched_run_get_node_time (run, "Conv#1", &start[0], &end[0], ERROR));
  OK (gsched_run_get_node_time (run, "Relu#3", &start[1], &end[1], ERROR));
  g_assert_cmpfloat (start[0], ==, start[1]);
}

static guint
count_kernels (const char *chain)
{
  return count_nodes (compile_pinned (the_device, graph_from_text (chain)));
}

TEST (layers_take_few_kernels, ON_CPU)
{
  g_assert_cmpuint (count_kernels ("Softmax f16:4x9"), ==, 1);
  g_assert_cmpuint (count_kernels ("LayerNormalization f16:4x9 f16:9 f16:9; Relu $"), ==, 1);
  g_assert_cmpuint (count_kernels ("RMSNormalization 4x9 9"), ==, 1);
  g_assert_cmpuint (count_kernels ("AveragePool 1x2x5x5 kernel_shape=3,3 pads=1,1,1,1; Relu $"), ==, 1);
  g_assert_cmpuint (count_kernels ("ConvTranspose 1x2x5x5 2x3x2x2 3 strides=2,2; Relu $"), ==, 1);
  g_assert_cmpuint (count_kernels ("Resize 1x2x5x5 scales=1,1,2,2; Add $ 1x2x10x10"), ==, 1);
  g_assert_cmpuint (count_kernels ("Resize 2x2000 sizes=3,4000 mode=cubic; Relu $"), ==, 2);

  /* Windows slide over plain memory. */
  g_assert_cmpuint (count_kernels ("Resize 1x2x5x5 scales=1,1,2,2; Conv $ 3x2x3x3"), ==, 2);
  g_assert_cmpuint (count_kernels ("Conv 1x2x5x5 8x2x1x1; DepthToSpace $ blocksize=2; Conv $ 3x2x3x3"), ==, 2);
}

TEST (a_long_chain_becomes_a_few_kernels, ON_CPU | ON_GPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *x = input_of (options, "x", (float[]){ 1, -2 }, 2), *sum = x;
  GschedPlan *plan;

  for (int i = 0; i < 1000; i++)
    sum = apply ("Add", sum, x);
  OK (gsched_graph_expose (the_graph, "y", sum, ERROR));
  plan = compile_pinned (the_device, options);
  g_assert_cmpuint (count_nodes (plan), <=, 3);
  assert_output (run_to_end (plan), "y", "1001,-2002");
}

TEST (operators_see_tensors_as_they_were, ON_EACH)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *x = input_of (options, "x", (float[]){ 1, 2, 3 }, 3);
  GschedTensor *negated = apply ("Neg", x, NULL), *same = apply ("Identity", x, NULL);
  GschedPlan *plan;

  add_named ("Mul", x, x, "x", NULL);
  OK (gsched_graph_add_operator (the_graph, "Slice", (GschedTensor *[]){ apply ("Identity", x, NULL) }, 1,
                                 STRINGS ("starts=-1", "ends=-9", "steps=-1"), STRINGS ("x"), NULL, ERROR));
  OK (gsched_graph_expose (the_graph, "y", apply ("Add", apply ("Add", negated, x), apply ("Add", same, same)), ERROR));
  plan = compile_pinned (the_device, options);
  assert_output (run_to_end (plan), "y", "10,6,4");
  assert_output (run_to_end (plan), "y", "10,20,82");
}

TEST (views_need_no_alignment, ON_EACH)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *x = input_of (options, "x", (float[]){ 1, 2, 3, 4 }, 4);
  GschedTensor *y = OK (gsched_graph_add_output (the_graph, "y", "f32", STRINGS ("4"), ERROR));

  OK (gsched_tensor_start_as_zeros (y, ERROR));
  OK (gsched_graph_add_view (the_graph, "tail", y, "2", STRINGS ("2"), ERROR));
  add_named ("Neg", OK (gsched_graph_add_view (the_graph, NULL, x, "1", STRINGS ("2"), ERROR)), NULL, "tail", NULL);
  assert_output (run_to_end (compile_pinned (the_device, options)), "y", "0,0,-2,-3");
}

static gboolean
note_second (GschedMapping **args, gsize n_args, gpointer seen, GError **error)
{
  gsize count;

  *(float *) seen = gsched_mapping_get_floats (args[0], &count, error)[1];
  return TRUE;
}

TEST (other_nodes_and_hints_keep_a_result, ONCE)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *x = input_of (options, "x", (float[]){ 1, -2 }, 2), *squares = apply ("Mul", x, x);
  GschedOperation *first;
  GschedPlan *plan;
  float seen = 0;

  OK (gsched_graph_add_callback (the_graph, &squares, 1, NULL, 0, NULL, note_second, &seen, NULL, ERROR));
  first = add_named ("Neg", squares, NULL, "a", "on the GPU");
  OK (gsched_operation_set_device (first, "gpu0", ERROR));
  OK (gsched_operation_set_device (add_named ("Add", tensor ("a"), x, "b", "on the CPU"), "cpu", ERROR));
  OK (gsched_operation_add_after (add_named ("Abs", tensor ("b"), NULL, "c", "later"), first, ERROR));
  OK (gsched_graph_expose (the_graph, "y", tensor ("c"), ERROR));
  plan = KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
  assert_output (run_to_end (plan), "y", "0,6");
  g_assert_cmpfloat (seen, ==, 4);
  g_assert_cmpstr (gsched_plan_get_node_device (plan, "on the GPU", NULL), ==, "gpu0");
  g_assert_cmpstr (gsched_plan_get_node_device (plan, "on the CPU", NULL), ==, "cpu");
  g_assert_cmpuint (plan->compilation->program->problem.after.len, ==, 1);
}

TEST (shapes_and_constants_fold, ONCE)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *x = input_of (options, "x", (float[]){ 1, 2, 3, 4, 5, 6 }, 6);
  GschedTensor *half = apply_text (options, apply ("Shape", x, NULL), "Div $ i64#2");
  GschedTensor *rows = apply ("Reshape", x, apply_text (options, half, "Concat $ i64#-1 axis=0"));
  g_auto (GStrv) shape = gsched_tensor_dup_shape (rows);
  GschedPlan *plan;

  g_assert_cmpstr (shape[0], ==, "n / 2");
  OK (gsched_graph_expose (the_graph, "y", apply ("MatMul", rows, apply_text (options, NULL, "Sqrt f32#4,9")), ERROR));
  OK (gsched_graph_expose (the_graph, "length", half, ERROR));
  plan = compile_pinned (the_device, options);
  g_assert_cmpuint (count_nodes (plan), ==, 2);
  assert_output (run_to_end (plan), "y", "8,18,28");
  assert_output (run_to_end (plan), "length", "3");
}

TEST (a_saved_graph_nests_and_fuses, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *args[] = { OK (gsched_graph_add_input (the_graph, "in", "f32", STRINGS ("m"), ERROR)), NULL,
                           apply_text (options, NULL, "Constant value=2.5") };
  GschedTensor *clipped = OK (gsched_graph_apply (the_graph, "Clip", args, 3, NULL, ERROR)), *ends[2];
  GFile *file = scratch_file ("part.json");
  GAsyncResult *result = NULL;
  GschedPlan *plan;

  OK (gsched_graph_expose (
      the_graph, "out",
      apply_text (options, apply_text (options, clipped, "Pad $ pads=1,0 mode=edge"), "Slice $ starts=0 ends=m"),
      ERROR));
  OK (gsched_graph_save (the_graph, file, NULL, ERROR));
  g_set_object (&the_graph, keep (gsched_graph_new ()));
  ends[0] = apply ("Neg", input_of (options, "x", (float[]){ -1, -5, 7 }, 3), NULL);
  ends[1] = OK (gsched_graph_add_output (the_graph, "y", "f32", STRINGS ("n"), ERROR));
  OK (gsched_graph_add_graph (the_graph, "part", KEEP (gsched_graph_new_from_file (file, NULL, ERROR)),
                              STRINGS ("in", "out"), ends, 2, ERROR));
  gsched_context_compile_async (the_context (), the_graph, options, NULL, store_result, &result);
  ITERATE_UNTIL (result != NULL);
  plan = KEEP (gsched_context_compile_finish (the_context (), result, ERROR));
  g_assert_cmpuint (count_nodes (plan), ==, 1);
  assert_output (run_to_end (plan), "y", "1,1,2.5");
}

/* The CPU packs constant weights, and products share such a copy. */
TEST (a_product_sees_new_constants_in_a_temporary, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *x = input_of (options, "x", (float[]){ 1, 10 }, 2);
  GschedTensor *weights = OK (gsched_graph_add_temporary (the_graph, "weights", "f32", STRINGS ("2", "4"), ERROR));
  GschedRun *run;

  OK (gsched_graph_add_view (the_graph, "top", weights, "0", STRINGS ("4"), ERROR));
  OK (gsched_graph_add_view (the_graph, "bottom", weights, "4", STRINGS ("4"), ERROR));
  add_named ("Abs", apply_text (options, NULL, "Neg f32#1,2,3,4"), NULL, "top", NULL);
  add_named ("Abs", apply_text (options, NULL, "Neg f32#1,1,2,2"), NULL, "bottom", NULL);
  OK (gsched_graph_expose (the_graph, "before", apply ("MatMul", x, weights), ERROR));
  add_named ("Abs", apply_text (options, NULL, "Neg f32#5,6,7,8"), NULL, "bottom", NULL);
  OK (gsched_graph_expose (the_graph, "after", apply ("MatMul", x, weights), ERROR));
  run = run_to_end (compile_pinned (the_device, options));
  assert_output (run, "before", "11,12,23,24");
  assert_output (run, "after", "51,62,73,84");
}

/* Neg writes straight to the view, and so before the callback and before the first node that names the tensor. */
TEST (zeros_come_before_an_early_result, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *x = input_of (options, "x", (float[]){ 1, 2 }, 2), *negated = apply ("Neg", x, NULL);
  GschedTensor *y = OK (gsched_graph_add_output (the_graph, "y", "f32", STRINGS ("4"), ERROR));
  float seen = 0;

  OK (gsched_tensor_start_as_zeros (y, ERROR));
  OK (gsched_graph_add_view (the_graph, "tail", y, "2", STRINGS ("2"), ERROR));
  OK (gsched_graph_add_callback (the_graph, &x, 1, NULL, 0, NULL, note_second, &seen, NULL, ERROR));
  add_named ("Identity", negated, NULL, "tail", NULL);
  assert_output (run_to_end (compile_pinned (the_device, options)), "y", "0,0,-1,-2");
}

/* The callback needs “kept” in memory. That cannot be the memory of “t”, which has been written since it was read. */
TEST (a_reshape_of_an_old_value_is_copied, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *x = input_of (options, "x", (float[]){ 1, 2 }, 2), *old, *kept;
  float seen = 0;

  add_named ("Neg", x, NULL, "t", NULL);
  old = apply ("Identity", tensor ("t"), NULL);
  add_named ("Mul", x, x, "t", NULL);
  kept = apply ("Identity", old, NULL);
  OK (gsched_graph_add_callback (the_graph, &kept, 1, NULL, 0, NULL, note_second, &seen, NULL, ERROR));
  OK (gsched_graph_expose (the_graph, "y", tensor ("t"), ERROR));
  assert_output (run_to_end (compile_pinned (the_device, options)), "y", "1,4");
  g_assert_cmpfloat (seen, ==, -2);
}
