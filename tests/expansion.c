/* How operators become the nodes of a plan, among other nodes, with hints, and one at a time for a scheduler.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-plan-private.h"
#include "support/eager.h"
#include "support/operators.h"
#include "support/shim.h"
#include "support/words.h"

static GschedOperation *
add_named (const char *op, const char *argument, const char *attribute, const char *result)
{
  return OK (gsched_graph_add_operator (the_graph, op, (GschedTensor *[]){ tensor (argument) }, 1, STRINGS (attribute),
                                        STRINGS (result), result, ERROR));
}

TEST (a_reshape_that_a_kernel_reads_is_no_copy, ON_EACH)
{
  GschedPlan *plan;

  inputs ("x", 64);
  outputs ("y", 64);
  add_named ("Reshape", "x", "shape=8,8", "square");
  add_named ("Reshape", "square", "shape=64", "flat");
  node ("affine flat y a=2 b=1");
  plan = compile ();
  feed (plan, "x", 0, 1);
  g_assert_cmpuint (count_nodes (plan), ==, 1);
  assert_ramp (output (run (plan), "y"), 1, 2);
}

TEST (a_reshape_is_copied_if_its_source_changes, ON_EACH)
{
  GschedPlan *plan;

  inputs ("x", 64);
  outputs ("y", 64);
  add_named ("Identity", "x", NULL, "before");
  node ("affine x x b=100");
  node ("sum before x y");
  plan = compile ();
  feed (plan, "x", 0, 1);
  assert_ramp (output (run (plan), "y"), 100, 2);
}

TEST (a_constant_that_a_kernel_reads_is_no_node, ON_EACH)
{
  GschedPlan *plan;

  outputs ("y", 3);
  OK (gsched_graph_add_operator (the_graph, "Constant", NULL, 0, STRINGS ("dtype=u32", "value=5,7,9"), STRINGS ("c"),
                                 NULL, ERROR));
  add_named ("Abs", "c", NULL, "folded");
  node ("sum c folded y");
  plan = compile ();
  g_assert_cmpuint (count_nodes (plan), ==, 1);
  assert_ramp (output (run (plan), "y"), 10, 4);
}

TEST (four_bit_elements_are_reshaped, ON_EACH)
{
  static const guint8 packed[] = { 0x21, 0x43, 0x65, 0x87, 0x09 };
  GschedBuffer *x = KEEP (gsched_buffer_new_from_bytes (the_context (), "u4", SHAPE (9), bytes_of (packed, 5), ERROR));
  GschedPlan *plan;

  OK (gsched_graph_add_input (the_graph, "x", "u4", STRINGS ("9"), ERROR));
  add_named ("Reshape", "x", "shape=3,3", "square");
  OK (gsched_graph_expose (the_graph, "y", tensor ("square"), ERROR));
  pin_all (the_device);
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", x, ERROR));
  g_assert_cmpuint (count_nodes (plan), ==, 1);
  g_assert_cmpmem (contents (output (run (plan), "y")), 5, packed, 5);
}

TEST (an_empty_result_counts_as_written, ON_EACH)
{
  GschedPlan *plan;

  inputs ("x", 4);
  OK (gsched_graph_expose (the_graph, "y", apply_text (NULL, tensor ("x"), "Slice $ starts=2 ends=2"), ERROR));
  pin_all (the_device);
  plan = compile ();
  feed (plan, "x", 0, 1);
  g_assert_true (plan->compilation->program->ports.data[gsched_plan_find_port (plan, "y", NULL)].is_written);
  g_assert_cmpuint (gsched_buffer_get_size (output (run (plan), "y")), ==, 0);
}

/* With weights of 1 and no squashing, a recurrent layer gives the running sums of its input. */
#define RUNNING_SUMS STRINGS ("hidden_size=1", "activations=Relu")

static GschedBuffer *
new_sequence (const float *elements, gint64 count)
{
  return KEEP (gsched_buffer_new_from_bytes (the_context (), "f32", SHAPE (count, 1, 1),
                                             bytes_of (elements, count * sizeof (float)), ERROR));
}

/* A shorter sequence has no loop. */
#define LOOPED_STEPS 130

/* Zeros, and then 1, 2, 3 and 4. */
static GschedBuffer *
new_looped_sequence (void)
{
  return new_sequence ((float[LOOPED_STEPS]){ [LOOPED_STEPS - 4] = 1, 2, 3, 4 }, LOOPED_STEPS);
}

static GschedBuffer *
last_four (GschedBuffer *sequence)
{
  return KEEP (gsched_buffer_slice (sequence, LOOPED_STEPS - 4, SHAPE (4), ERROR));
}

TEST (an_operator_with_a_loop_takes_hints, ON_CPU | ON_GPU)
{
  GschedTensor *one = apply_text (NULL, NULL, "Reshape f32#1 shape=1,1,1");
  GschedTensor *x =
      OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS (G_STRINGIFY (LOOPED_STEPS), "1", "1"), ERROR));
  GschedOperation *earlier, *layer;
  GschedPlan *plan;
  double times[3][2];
  GschedRunOptions *profiled = keep (gsched_run_options_new ());
  GschedRun *result;

  outputs ("first last", 64);
  earlier = node ("fill first value=1 #earlier");
  layer = OK (gsched_graph_add_operator (the_graph, "RNN", (GschedTensor *[]){ x, one, one }, 3, RUNNING_SUMS,
                                         STRINGS ("sums"), "layer", ERROR));
  OK (gsched_operation_add_after (layer, earlier, ERROR));
  OK (gsched_operation_set_cost (layer, the_device, 1e6, ERROR));
  OK (gsched_operation_add_after (node ("fill last value=2 #later"), layer, ERROR));
  OK (gsched_graph_expose (the_graph, "y", tensor ("sums"), ERROR));
  plan = compile ();
  g_assert_cmpstr (OK (gsched_plan_get_node_device (plan, "layer", ERROR)), ==, the_device);
  g_assert_cmpfloat_with_epsilon (gsched_plan_get_makespan_us (plan), 1e6, 3e5);

  OK (gsched_plan_bind (plan, "x", new_looped_sequence (), ERROR));
  gsched_run_options_set_profiled (profiled, TRUE);
  result = KEEP (gsched_plan_submit_full (plan, profiled, NULL, ERROR));
  finish (result);
  assert_holds (last_four (output (result, "y")), "1,3,6,10");
  for (guint i = 0; i < 3; i++)
    OK (gsched_run_get_node_time (result, STRINGS ("earlier", "layer", "later")[i], &times[i][0], &times[i][1], ERROR));
  g_assert_cmpfloat (times[0][1], <=, times[1][0]);
  g_assert_cmpfloat (times[1][1], <=, times[2][0]);
}

TEST (an_eager_operator_may_have_a_loop, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 100);
  GschedBuffer *one = new_sequence ((float[]){ 1 }, 1);
  GschedBuffer *x = new_looped_sequence ();
  GschedWorkOptions *options = on (the_device);
  g_autoptr (GPtrArray) gated = NULL;
  g_autoptr (GPtrArray) next = NULL;
  GschedEvent *gate;
  guint64 ticket;

  ticket = add_gate (scheduler, &gate);
  gsched_work_options_set_after (options, &ticket, 1);
  gated = OK (gsched_scheduler_apply (scheduler, "RNN", BUFFERS (x, one, one), RUNNING_SUMS, options, &ticket, ERROR));
  next = OK (gsched_scheduler_apply (scheduler, "Neg", BUFFERS (gated->pdata[0]), NULL, on (the_device), NULL, ERROR));
  g_assert_false (has_ended (scheduler, ticket));

  open_gate (gate);
  OK (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR));
  assert_holds (last_four (next->pdata[0]), "-1,-3,-6,-10");
}

TEST (an_eager_operator_has_no_length_from_its_data, ON_CPU)
{
  FAILS (gsched_scheduler_apply (new_scheduler (0, 100), "NonZero", BUFFERS (new_sequence ((float[]){ 1 }, 1)), NULL,
                                 NULL, NULL, ERROR),
         UNSUPPORTED, "data");
}

TEST (the_cpu_runs_what_no_gpu_can, ON_GPU)
{
  g_autoptr (GschedContext) context =
      OK (g_initable_new (GSCHED_TYPE_CONTEXT, NULL, ERROR, "devices", STRINGS ("gpu0"), NULL));
  g_autoptr (GschedScheduler) scheduler = gsched_scheduler_new (context);
  g_autoptr (GschedBuffer) x =
      OK (gsched_buffer_new_from_bytes (context, "f64", SHAPE (2), bytes_of ((double[]){ 0, G_PI }, 16), ERROR));
  g_autoptr (GschedPlan) plan = NULL;
  g_autoptr (GschedRun) result = NULL;
  g_autoptr (GPtrArray) eager = NULL;

  OK (gsched_graph_add_input (the_graph, "x", "f64", STRINGS ("2"), ERROR));
  OK (gsched_graph_expose (the_graph, "y", apply ("Cos", tensor ("x"), NULL), ERROR));
  plan = OK (gsched_context_compile (context, the_graph, NULL, NULL, ERROR));
  OK (gsched_plan_bind (plan, "x", x, ERROR));
  result = OK (gsched_plan_submit (plan, ERROR));
  assert_holds (output (result, "y"), "1,-1");
  g_assert_cmpstr (OK (gsched_plan_get_node_device (plan, "Cos#1", ERROR)), ==, "cpu");

  eager = OK (gsched_scheduler_apply (scheduler, "Cos", BUFFERS (x), NULL, NULL, NULL, ERROR));
  assert_holds (eager->pdata[0], "1,-1");
}

TEST (a_plan_shows_its_code, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  g_autofree char *ir = NULL;
  g_autofree char *shader = NULL;
  GschedPlan *plan;

  OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("4", "8"), ERROR));
  OK (gsched_graph_add_output (the_graph, "sums", "f32", STRINGS ("4", "1"), ERROR));
  add_named ("Exp", "x", NULL, "powers");
  add_named ("ReduceSum", "powers", "axes=1", "sums");
  pin_all (the_device);
  FAILS (gsched_plan_to_ir (compile (), ERROR), INVALID, "has not kept its IR");

  gsched_plan_options_set_keep_ir (options, TRUE);
  plan = KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
  ir = OK (gsched_plan_to_ir (plan, ERROR));
  g_assert_nonnull (strstr (ir, "%1: f32 [4, 8] = exp %0  # “powers”\n%2: f32 [4] = reduce %1 by add\n"));
  g_assert_nonnull (strstr (ir, "kernel “powers+sums” of “x” to “sums”\n"
                                "reduce by add in f32 over outer i0 < 4, inner i1 < 8\n"
                                "a0: f32 [32]\n"
                                "a1: f32 [4]\n"
                                "operand\n"
                                "  %0: index = 8 i0 + i1\n"
                                "  %1: f32 = a0[%0]\n"
                                "  %2: f32 = exp %1\n"
                                "  give %2\n"
                                "result\n"
                                "  %0: f32 = combined\n"
                                "  %1: index = i0\n"
                                "  a1[%1] = %0\n"));

  shader = OK (gsched_plan_to_glsl (plan, "powers", ERROR));
  g_assert_cmpuint (gsched_kernel_get_n_args (glsl (shader)), ==, 2);
  FAILS (gsched_plan_to_glsl (plan, "power", ERROR), NOT_FOUND, "“powers”");
}

TEST (a_scheduler_that_has_room_takes_all_nodes_of_an_operator, ON_CPU)
{
  GschedScheduler *scheduler = new_scheduler (0, 2);
  GschedBuffer *x = new_sequence ((float[]){ 1, 2, 3 }, 3);
  g_autoptr (GPtrArray) largest = NULL;
  GschedWorkOptions *later;
  GschedEvent *gate;

  gsched_scheduler_set_blocks (scheduler, FALSE);
  later = after (add_gate (scheduler, &gate));
  largest = OK (gsched_scheduler_apply (scheduler, "TopK", BUFFERS (x), STRINGS ("k=2", "axis=0"), later, NULL, ERROR));
  g_assert_cmpuint (statistics (scheduler)->pending, >, 2);
  FAILS_WITH (gsched_scheduler_apply (scheduler, "Neg", BUFFERS (x), NULL, NULL, NULL, ERROR), G_IO_ERROR,
              G_IO_ERROR_WOULD_BLOCK, "full");

  open_gate (gate);
  assert_holds (largest->pdata[0], "3,2");
}

static GschedBuffer *
sum_on_any_gpu (GschedScheduler *scheduler)
{
  GschedBuffer *one = new_sequence ((float[]){ 1 }, 1);
  GschedBuffer *x = new_looped_sequence ();
  g_autoptr (GPtrArray) results =
      OK (gsched_scheduler_apply (scheduler, "RNN", BUFFERS (x, one, one), RUNNING_SUMS, on ("gpu"), NULL, ERROR));

  return last_four (results->pdata[0]);
}

TEST (an_eager_operator_with_a_loop_is_planned_anew_after_a_loss, ON_TWINS)
{
  GschedScheduler *scheduler;
  guint64 ticket;

  shim_reset ();
  scheduler = new_scheduler (0, 0);
  assert_holds (sum_on_any_gpu (scheduler), "1,3,6,10");

  shim.fault = (ShimFault){ VK_ERROR_DEVICE_LOST, 1, "vkQueueSubmit" };
  ticket = enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (ramp (8, 0, 1)), on ("gpu0"));
  FAILS (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR), DEVICE_LOST, "lost");
  shim.fault = (ShimFault){ 0 };
  assert_holds (sum_on_any_gpu (scheduler), "1,3,6,10");
}
