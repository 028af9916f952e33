/* Work on constants alone: what is done while compiling, within which bounds, and how plans share it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-plan-private.h"
#include "support/operators.h"

static GschedPlan *
compile_for (gint64 length)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();

  if (length > 0)
    OK (gsched_plan_options_set_dim (options, "n", length, ERROR));
  return compile_pinned (the_device, options);
}

/* The plan's constants that are not the graph's, which come first. */
static GPtrArray *
list_folded (GschedPlan *plan, guint n_of_the_graph)
{
  GPtrArray *constants = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  GSCHED_EACH (port, &plan->compilation->program->ports)
    if (port->constant != NULL)
      g_ptr_array_add (constants, g_bytes_ref (port->constant));
  g_ptr_array_remove_range (constants, 0, n_of_the_graph);
  return keep_full (constants, (GDestroyNotify) g_ptr_array_unref);
}

static guint64
count_folded_bytes (GschedPlan *plan, guint n_of_the_graph)
{
  GPtrArray *constants = list_folded (plan, n_of_the_graph);
  guint64 bytes = 0;

  for (guint i = 0; i < constants->len; i++)
    bytes += g_bytes_get_size (constants->pdata[i]);
  return bytes;
}

/* Adds @constant to an input with "n" rows, as the output "y". */
static void
add_to_input (GschedTensor *constant)
{
  GschedTensor *x = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("n", "1"), ERROR));

  OK (gsched_graph_expose (the_graph, "y", apply ("Add", x, constant), ERROR));
}

static void
assert_gives (GschedPlan *plan, float x, const char *numbers)
{
  g_autoptr (GBytes) bytes = g_bytes_new (&x, sizeof x);
  GschedBuffer *input = KEEP (gsched_buffer_new_from_bytes (the_context (), "f32", SHAPE (1, 1), bytes, ERROR));

  OK (gsched_plan_bind (plan, "x", input, ERROR));
  assert_holds (OK (gsched_run_get_output (run_to_end (plan), "y", ERROR)), numbers);
}

static GschedTensor *
add_zeros (const char *dtype, gint64 count, gsize element_size)
{
  g_autoptr (GBytes) bytes = g_bytes_new_take (g_malloc0 (count * element_size), count * element_size);

  return OK (gsched_graph_add_constant (the_graph, NULL, dtype, SHAPE (count), bytes, ERROR));
}

TEST (several_kernels_become_one_constant, ON_CPU | ON_GPU)
{
  GschedTensor *joined = apply_text (NULL, apply_text (NULL, NULL, "Sqrt f32#4,9"), "Concat $ f32#5,6 axis=0");
  GschedTensor *scattered = apply_text (NULL, joined, "ScatterElements $ i32#3,0 f32#10,20 reduction=add");
  GschedPlan *plan;

  add_to_input (apply_text (NULL, scattered, "CumSum $ i32#0"));
  plan = compile_for (1);
  g_assert_cmpuint (count_nodes (plan), ==, 1);
  g_assert_cmpuint (count_folded_bytes (plan, 5), ==, 4 * sizeof (float));
  assert_gives (plan, 0.5F, "22.5,25.5,30.5,46.5");
  FAILS (gsched_plan_get_node_device (plan, "Concat#2", ERROR), NOT_FOUND, "does no work");
}

TEST (plans_of_all_sizes_share_a_result, ON_CPU)
{
  GschedPlan *first, *second;
  GBytes *folded;

  add_to_input (apply ("ReduceSum", apply ("Exp", add_zeros ("f32", 100, sizeof (float)), NULL), NULL));
  first = compile_for (5);
  second = compile_for (7);
  folded = list_folded (first, 1)->pdata[0];
  g_assert_true (list_folded (second, 1)->pdata[0] == folded);

  /* A small one outlives its plans. */
  drop (first);
  drop (second);
  g_assert_true (list_folded (compile_for (1), 1)->pdata[0] == folded);
  assert_gives (compile_for (1), 2, "102");
}

TEST (a_large_result_goes_with_its_last_plan, ON_CPU)
{
  GschedPlan *first, *second;
  GBytes *folded;

  add_to_input (apply_text (NULL, add_zeros ("u8", 1100000, 1), "Cast $ to=f32"));
  first = compile_for (2);
  second = compile_for (3);
  folded = list_folded (first, 1)->pdata[0];
  g_assert_true (list_folded (second, 1)->pdata[0] == folded);

  drop (first);
  drop (second);
  g_assert_true (list_folded (compile_for (2), 1)->pdata[0] != folded);
}

/* The kernels are the same, and only their constants or their parameters differ. */
TEST (different_work_is_not_shared, ON_CPU)
{
  GschedTensor *a = apply_text (NULL, NULL, "Sqrt f32#4,9");
  GschedTensor *b = apply_text (NULL, NULL, "Sqrt f32#16,25");
  GschedTensor *x = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("1", "1"), ERROR));
  GschedTensor *scaled =
      apply ("Mul", apply_text (NULL, NULL, "Sqrt f32#1,4"), apply_text (NULL, NULL, "Constant dtype=f32 value=n"));
  GschedTensor *sum = apply ("Add", apply ("Add", apply ("Mul", x, a), b), scaled);

  OK (gsched_graph_expose (the_graph, "y", sum, ERROR));
  assert_gives (compile_for (100), 10, "124,235");
  assert_gives (compile_for (1000), 10, "1024,2035");
}

/* 100 copies of @number. The GBytes lies at @address, if the allocator gives that out again soon. */
static GBytes *
new_bytes_at (guintptr address, float number)
{
  float numbers[100];
  GBytes *bytes = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (numbers); i++)
    numbers[i] = number;
  for (int n_tries = 0; n_tries < 1000; n_tries++)
    {
      bytes = keep_full (g_bytes_new (numbers, sizeof numbers), (GDestroyNotify) g_bytes_unref);
      if (address == 0 || (guintptr) bytes == address)
        break;
    }
  return bytes;
}

/* Checks the sum of a constant, and takes all of that out of the graph again. */
static void
sum_and_retract (GBytes *bytes, const char *sum)
{
  GschedTensor *weights = OK (gsched_graph_add_constant (the_graph, NULL, "f32", SHAPE (100), bytes, ERROR));
  GschedTensor *y = OK (gsched_graph_add_output (the_graph, "y", "f32", STRINGS ("1"), ERROR));
  GschedOperation *node =
      OK (gsched_graph_add_operator (the_graph, "ReduceSum", &weights, 1, NULL, STRINGS ("y"), NULL, ERROR));
  GschedPlan *plan = compile_for (0);
  GschedRun *run = run_to_end (plan);

  assert_holds (OK (gsched_run_get_output (run, "y", ERROR)), sum);
  drop (run);
  drop (plan);
  iterate_pending ();

  OK (gsched_graph_retract (the_graph, node, ERROR));
  OK (gsched_graph_retract_tensor (the_graph, y, ERROR));
  OK (gsched_graph_retract_tensor (the_graph, weights, ERROR));
}

TEST (a_retracted_constant_leaves_no_result_to_one_at_its_address, ON_CPU)
{
  GBytes *first = new_bytes_at (0, 1);
  guintptr address = (guintptr) first;

  sum_and_retract (first, "100");
  drop (first);
  sum_and_retract (new_bytes_at (address, 2), "200");
}

TEST (a_small_graph_folds_few_bytes, ON_CPU)
{
  GschedTensor *sum = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("n", "1"), ERROR));
  GschedTensor *doubled = apply_text (NULL, NULL, "Neg f32#1,2");
  guint64 bytes;

  /* Each of these is small enough by itself, and together they are 100 MiB. */
  for (int i = 0; i < 400; i++)
    {
      g_autofree char *text = g_strdup_printf ("Range start=%d limit=%d delta=1 dtype=f32", i, i + 65536);

      sum = apply ("Add", sum, apply_text (NULL, NULL, text));
    }
  OK (gsched_graph_expose (the_graph, "y", sum, ERROR));

  /* This grows to 2 GiB by steps that each only double it. */
  for (int i = 0; i < 28; i++)
    doubled = apply_text (NULL, doubled, "Concat $ $ axis=0");
  OK (gsched_graph_expose (the_graph, "z", apply ("ReduceSum", doubled, NULL), ERROR));

  bytes = count_folded_bytes (compile_for (1), 1);
  g_assert_cmpuint (bytes, >, GSCHED_MIB);
  g_assert_cmpuint (bytes, <=, 17 * GSCHED_MIB);
}

TEST (long_work_on_constants_runs_with_the_plan, ON_CPU)
{
  GschedTensor *wide = apply_text (NULL, NULL, "Expand f32#1,2 shape=1000000,100000,2");

  add_to_input (apply_text (NULL, apply ("Sin", wide, NULL), "ReduceMax $ axes=0,1 keepdims=0"));
  g_assert_cmpuint (count_folded_bytes (compile_for (1), 1), ==, 0);
}

/* Later stages give the same error. So the constant changes behind the graph's back: had the cancelled compile folded
 * it, the next would share that result. */
TEST (it_can_be_cancelled, ON_CPU)
{
  GCancellable *cancellable = keep (g_cancellable_new ());
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  float *numbers = g_new0 (float, 100);
  g_autoptr (GBytes) bytes = g_bytes_new_take (numbers, 100 * sizeof *numbers);
  GschedTensor *constant = OK (gsched_graph_add_constant (the_graph, NULL, "f32", SHAPE (100), bytes, ERROR));

  add_to_input (apply ("ReduceSum", constant, NULL));
  pin_all (the_device);
  OK (gsched_plan_options_set_dim (options, "n", 1, ERROR));
  g_cancellable_cancel (cancellable);
  IS_CANCELLED (gsched_context_compile (the_context (), the_graph, options, cancellable, ERROR));

  numbers[0] = 2;
  assert_gives (compile_for (1), 1, "3");
}
