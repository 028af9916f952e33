/* The GPU's products, and the splitting of long work. Each is compared with the CPU.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-context-private.h"
#include "api/gsched-plan-private.h"
#include "base/gsched-parallel.h"
#include "support/operators.h"

#define LEAST_SHARED_BYTES 16384

/* The context's picture of its GPU, which a test may change. */
static GschedDeviceModel *
get_described_gpu (void)
{
  GschedMachineModel *model;

  OK (gsched_context_get_device (the_context (), the_device, ERROR));
  model = gsched_memory_manager_get_model (gsched_context_get_engine (the_context ())->memory);
  return &((GschedMachineModel *) keep_full (model, (GDestroyNotify) gsched_machine_model_unref))->devices[1];
}

/* A real GPU gets work cut into more parts and lanes than lavapipe does. */
static void
plan_as_for_hardware (void)
{
  get_described_gpu ()->software = FALSE;
}

static GschedPlan *
compile_on (const char *device, GschedPlanOptions *options)
{
  pin_all (device);
  return KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
}

/* Applies operators as apply_text() takes them, with "; " between, and returns the number of kernels on the GPU. */
static guint
compare_with_cpu (const char *text, double share)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  g_auto (GStrv) steps = g_strsplit (text, "; ", -1);
  GschedTensor *y = NULL;
  GschedPlan *plan;

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  for (char **step = steps; *step != NULL; step++)
    y = apply_text (options, y, *step);
  OK (gsched_graph_expose (the_graph, "y", y, ERROR));

  plan = compile_on (the_device, options);
  assert_close (read_output (run_to_end (plan), "y"), read_output (run_to_end (compile_on ("cpu", options)), "y"),
                share, text);
  return plan->compilation->program->actions.len;
}

static void
assert_agrees (const char *text, guint n_kernels)
{
  g_assert_cmpuint (compare_with_cpu (text, 2e-5), ==, n_kernels);
}

/* Tiles */

TEST (tiles_fit_odd_shapes, ON_GPU)
{
  assert_agrees ("MatMul 65x17 17x129", 1);
  assert_agrees ("MatMul 9x33 33x63", 1);
}

TEST (tiles_follow_memory_either_way, ON_GPU) { assert_agrees ("Gemm 19x70 67x19 transA=1 transB=1; Transpose $", 1); }

TEST (tiles_read_padded_windows, ON_GPU)
{
  assert_agrees ("Conv 2x6x11x13 18x3x3x2 18 group=2 pads=1,0,2,1 strides=1,2 dilations=2,1", 1);
}

TEST (large_tiles_fit_the_least_shared_memory, ON_GPU)
{
  get_described_gpu ()->limits.max_shared_bytes = LEAST_SHARED_BYTES;
  assert_agrees ("MatMul 16x1x65x17 16x17x65; ReduceMax $ axes=0,1", 2);
}

TEST (tiles_take_other_types, ON_GPU)
{
  g_assert_cmpuint (compare_with_cpu ("MatMul i64:33x21 i64:21x35", 0), ==, 1);
  g_assert_cmpuint (compare_with_cpu ("MatMul f64:33x21 f64:21x35", 0), ==, 1);
  g_assert_cmpuint (compare_with_cpu ("Cast 33x21 to=f16; MatMul $ f16:21x35", 1e-3), ==, 1);
}

/* Strips */

TEST (strips_serve_few_rows_or_columns, ON_GPU)
{
  plan_as_for_hardware ();
  assert_agrees ("MatMul 1x301 301x37", 1);
  assert_agrees ("MatMul 37x301 301x1", 1);
  assert_agrees ("MatMul 7x90 90x37", 1);
  assert_agrees ("MatMul 37x3 3x5", 1);
  assert_agrees ("MatMul 50x1x70 50x70x1", 1);
}

TEST (strips_unroll_short_windows, ON_GPU)
{
  assert_agrees ("Conv 2x5x9x11 5x1x3x3 5 group=5 pads=1,1,1,1 strides=2,2", 1);
  assert_agrees ("Conv 1x4x9x11 10x2x2x3 group=2 pads=0,2,1,0", 1);
}

/* Parts */

TEST (few_tiles_are_split_along_the_inner_axes, ON_GPU)
{
  plan_as_for_hardware ();
  assert_agrees ("Conv 1x23x7x7 16x23x3x3 16 pads=1,1,1,1; Relu $", 2);
}

TEST (a_few_parts_are_summed_without_a_loop, ON_GPU)
{
  for (int n_parts = 2; n_parts <= 33; n_parts++)
    {
      g_autofree char *text = g_strdup_printf ("ReduceSum %dx37 axes=0", n_parts);

      assert_agrees (text, 1);
    }
}

/* The shortcut of a residual block then runs beside its other layers. */
TEST (the_later_product_takes_the_epilogue, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *deep = apply_text (options, apply_text (options, NULL, "MatMul 3x4 4x4"), "MatMul $ 4x5");
  GschedTensor *shortcut = apply_text (options, NULL, "MatMul 3x4 4x5");
  GschedProgram *program;

  OK (gsched_graph_expose (the_graph, "y", apply ("Add", deep, shortcut), ERROR));
  program = compile_on ("cpu", options)->compilation->program;
  g_assert_cmpuint (program->actions.len, ==, 3);
  g_assert_true (g_str_has_prefix (program->actions.data[2].name, "MatMul#2+Add#4"));
}

TEST (no_loop_is_too_long_for_lavapipe, ON_GPU)
{
  assert_agrees ("Conv 1x2x42x42 9x2x35x35", 2);
  assert_agrees ("MatMul 70001 70001", 2);
}

TEST (long_reductions_are_split, ON_GPU)
{
  plan_as_for_hardware ();
  assert_agrees ("Exp 2x3x4999; ReduceSum $ axes=1,2", 2);
  assert_agrees ("Neg +9973; ReduceMax $", 2);
}

/* With partial sums of f16, each would be infinite. */
TEST (partial_sums_stay_wide, ON_GPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *y = apply_text (options, NULL, "Reshape f16#1000,-1000 shape=2,1");

  plan_as_for_hardware ();
  y = apply ("Add", y, apply_text (options, apply_text (options, NULL, "Cast +2x4096 to=f16"), "Mul $ f16#0"));
  OK (gsched_graph_expose (the_graph, "y", apply ("ReduceSum", y, NULL), ERROR));
  assert_holds (OK (gsched_run_get_output (run_to_end (compile_on (the_device, options)), "y", ERROR)), "0");
}

TEST (long_scans_are_split, ON_GPU)
{
  plan_as_for_hardware ();
  g_assert_cmpuint (compare_with_cpu ("CumSum i32:6151x2 i32#0", 0), >, 1);
}

/* The keys repeat, so the indices show whether the merge is stable. */
TEST (long_sorts_are_merged, ON_GPU)
{
  g_assert_cmpuint (compare_with_cpu ("Sqrt 2x2500; Round $; TopK $ k=2500 largest=0", 0), >, 2);
  g_assert_cmpuint (compare_with_cpu ("TopK i32:2x3001 k=3001", 0), >, 2);
}

TEST (the_cpu_shares_a_long_sum_among_workers, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *ones = apply_text (options, apply_text (options, NULL, "Sign +1"), "Expand $ shape=300007");
  GschedPlan *plan;

  OK (gsched_graph_expose (the_graph, "y", apply ("MatMul", ones, ones), ERROR));
  plan = compile_on ("cpu", options);
  assert_holds (OK (gsched_run_get_output (run_to_end (plan), "y", ERROR)), "300007");
  g_assert_cmpuint (plan->compilation->program->actions.len, >=, 2);
}

/* Compiling in parallel */

#define N_PIECES 8

typedef struct
{
  guint32 first_failing;
  int n_calls[N_PIECES];
} Pieces;

/* The earlier pieces are the slower, so a later one fails first. */
static gboolean
do_slow_piece (guint32 index, gpointer data, GError **error)
{
  Pieces *pieces = data;

  g_usleep ((gulong) (N_PIECES - index) * 3000);
  pieces->n_calls[index]++;
  if (index < pieces->first_failing)
    return TRUE;
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_SHADER, "Piece %u", index);
  return FALSE;
}

TEST (parallel_work_ends_as_a_loop_would, ON_CPU)
{
  GCancellable *cancellable = keep (g_cancellable_new ());
  Pieces pieces = { .first_failing = N_PIECES };

  OK (gsched_for_each_in_parallel (N_PIECES, do_slow_piece, &pieces, cancellable, ERROR));
  g_cancellable_cancel (cancellable);
  IS_CANCELLED (gsched_for_each_in_parallel (N_PIECES, do_slow_piece, &pieces, cancellable, ERROR));
  for (guint index = 0; index < N_PIECES; index++)
    g_assert_cmpint (pieces.n_calls[index], ==, 1);

  pieces.first_failing = 1;
  FAILS (gsched_for_each_in_parallel (N_PIECES, do_slow_piece, &pieces, NULL, ERROR), SHADER, "Piece 1");
}
