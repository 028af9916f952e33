/* The GPU's products, most of which are compared with the CPU's, and the splitting of long work.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-context-private.h"
#include "api/gsched-plan-private.h"
#include "base/gsched-parallel.h"
#include "kernel/gsched-spirv-matrices.h"
#include "kernel/gsched-spirv.h"
#include "report/gsched-plan-code.h"
#include "support/operators.h"

#define LEAST_SHARED_BYTES 16384
#define LARGE_TILE 8192
#define OP_TYPE_MATRIX_KHR 4456

/* Returns the GPU's plan. */
static GschedPlan *
run_on_both (const char *text, double share)
{
  GschedPlanOptions *options = graph_from_text (text);
  GschedPlan *plan = compile_pinned (the_device, options);

  assert_close (read_output (run_to_end (plan), "y"), read_output (run_to_end (compile_pinned ("cpu", options)), "y"),
                share, text);
  return plan;
}

/* Returns the number of kernels on the GPU. */
static guint
compare_with_cpu (const char *text, double share)
{
  return count_nodes (run_on_both (text, share));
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

/* Wide loads, and cooperative matrices */

/* The node that has tiles. If its product is cut into parts, its name finds the node that adds those. */
static const GschedAction *
find_tiled_node (GschedPlan *plan, char **glsl)
{
  const GschedProgram *program = plan->compilation->program;

  for (guint32 index = 0; index < program->actions.len; index++)
    {
      const GschedAction *action = &program->actions.data[index];

      *glsl = action->shader != NULL ? OK (gsched_plan_code_write_shader (plan->compilation, index, ERROR)) : NULL;
      if (*glsl != NULL && strstr (*glsl, "#define DOWN_LINES") != NULL)
        return action;
      g_free (*glsl);
    }
  g_assert_not_reached ();
}

static int
read_macro (const char *glsl, const char *name, int n_earlier)
{
  g_autofree char *start = g_strdup_printf ("#define %s ", name);

  for (int i = 0; i <= n_earlier; i++)
    {
      glsl = strstr (glsl, start);
      g_assert_nonnull (glsl);
      glsl += strlen (start);
    }
  return (int) g_ascii_strtoll (glsl, NULL, 10);
}

/* Each "~" in @text is left out for f32. An f16 product must use matrices if the GPU has them. Returns the
 * number of results in a tile. */
static int
check_tiles (const char *text, gboolean is_f16, const char *expected)
{
  g_autoptr (GString) own_text = g_string_new (text);
  g_autofree char *glsl = NULL;
  g_autofree char *found = NULL;
  const GschedAction *node;

  if (!is_f16)
    g_string_replace (own_text, "~", "", 0);
  node = find_tiled_node (run_on_both (own_text->str, is_f16 ? 2e-3 : 2e-5), &glsl);
  g_assert_cmpuint (node->shader->matrix.rows, ==, is_f16 ? get_described_gpu ()->limits.matrix.rows : 0);

  found =
      g_strdup_printf ("%d wide loads, %s stores", read_macro (glsl, "IS_WIDE", 0) + read_macro (glsl, "IS_WIDE", 1),
                       read_macro (glsl, "RESULT_RUN", 0) > 1 ? "wide" : "narrow");
  if (expected != NULL)
    g_assert_cmpstr (found, ==, expected);
  return read_macro (glsl, "DOWN_LINES", 0) * read_macro (glsl, "ACROSS_LINES", 0);
}

/* The image is given with its channels last, and so are the weights and the result. */
static void
check_convolutions (gboolean is_f16)
{
  static const char *const texts[] = {
    "Transpose ~2x9x11x16 perm=0,3,1,2; Conv $ ~24x16x3x2 ~24 pads=1,0,2,1 strides=2,1; PRelu $ ~24x1x1; Transpose $ "
    "perm=0,2,3,1",
    "Conv ~2x6x11x13 ~18x3x3x2 ~18 group=2 pads=1,0,2,1 strides=1,2 dilations=2,1",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    check_tiles (texts[i], is_f16, NULL);
}

static void
check_wide_accesses (gboolean is_f16)
{
  check_tiles ("MatMul ~2x37x72 ~72x40; Add $ ~40; Mul $ ~2x37x40; Relu $", is_f16, "2 wide loads, wide stores");
  check_tiles ("Gemm ~21x40 ~35x21 transA=1 transB=1", is_f16, "1 wide loads, narrow stores");
  check_tiles ("Gemm ~19x280 ~33x280 transB=1; Cast $ to=f32", is_f16, "2 wide loads, narrow stores");
  /* These rows are padded by whole runs, and then by parts of runs. */
  check_tiles ("Pad ~29x16 pads=2,8,1,16; MatMul $ ~40x24", is_f16, "2 wide loads, wide stores");
  check_tiles ("Pad ~29x32 pads=2,3,1,5; MatMul $ ~40x24", is_f16, "1 wide loads, wide stores");
}

/* A GPU with one core gets the largest tiles. */
static void
check_large_tiles (gboolean is_f16)
{
  get_described_gpu ()->limits.n_cores = 1;
  g_assert_cmpint (check_tiles ("MatMul ~250x248 ~248x248; Add $ ~248", is_f16, "2 wide loads, wide stores"), >=,
                   LARGE_TILE);
  g_assert_cmpint (check_tiles ("MatMul ~61x253 ~253x509", is_f16, "0 wide loads, narrow stores"), ==, LARGE_TILE);
}

/* A GPU with many cores gets small tiles, whose steps are cut into slices. The last step is not whole. */
static void
check_slices (const char *text, double share)
{
  g_autofree char *glsl = NULL;

  plan_as_for_hardware ();
  get_described_gpu ()->limits.n_cores = 100;
  find_tiled_node (run_on_both (text, share), &glsl);
  g_assert_cmpint (read_macro (glsl, "N_SLICES", 0), >, 1);
}

TEST (tiles_load_and_store_runs_at_once, ON_GPU) { check_wide_accesses (FALSE); }

/* A run of weights goes on past the end of a window's row. */
TEST (tiles_load_weights_at_once, ON_GPU)
{
  check_tiles ("Conv 1x4x9x11 10x4x3x3 pads=1,1,1,1", FALSE, "1 wide loads, narrow stores");
}

TEST (few_cores_get_large_tiles, ON_GPU) { check_large_tiles (FALSE); }

TEST (small_tiles_add_their_slices, ON_GPU)
{
  check_slices ("MatMul 37x300 300x44; Add $ 44", 2e-5);
  check_slices ("Conv 1x30x9x7 19x30x3x3 19 pads=1,1,1,1", 2e-5);
  check_slices ("MatMul i64:33x121 i64:121x35", 0);
}

/* The padding of the last step must not make a NaN of an infinite sum. */
TEST (infinite_sums_stay_so, ON_GPU)
{
  GschedPlanOptions *options =
      graph_from_text ("Mul +32x20 f32#0; Reciprocal $; MatMul $ +20x32; ReduceMin $ keepdims=0");

  assert_holds (OK (gsched_run_get_output (run_to_end (compile_pinned (the_device, options)), "y", ERROR)), "inf");
}

TEST (f16_needs_no_matrices, ON_GPU)
{
  get_described_gpu ()->limits.matrix = (GschedMatrixShape){ 0 };
  check_tiles ("MatMul ~37x72 ~72x40; Add $ ~40", TRUE, "2 wide loads, wide stores");
}

TEST (matrices_load_and_store_runs_at_once, ON_GPU)
{
  if (find_matrices ())
    check_wide_accesses (TRUE);
}

TEST (matrices_read_padded_windows, ON_GPU)
{
  if (find_matrices ())
    check_convolutions (TRUE);
}

TEST (matrices_fill_large_tiles, ON_GPU)
{
  if (find_matrices ())
    check_large_tiles (TRUE);
}

TEST (matrices_add_their_slices, ON_GPU)
{
  if (!find_matrices ())
    return;
  check_slices ("Gemm ~37x600 ~40x600 ~40 transB=1", 2e-3);
  check_slices ("MatMul ~37x600 ~600x35", 2e-3);
}

TEST (matrices_fit_the_least_shared_memory, ON_GPU)
{
  g_autofree char *glsl = NULL;
  const GschedAction *node;
  GschedFootprint footprint;

  if (!find_matrices ())
    return;
  get_described_gpu ()->limits.max_shared_bytes = LEAST_SHARED_BYTES;
  node = find_tiled_node (run_on_both ("MatMul ~70x264 ~264x72", 2e-3), &glsl);
  OK (gsched_shader_find_footprint (node->shader, node->constants, &footprint, ERROR));
  g_assert_cmpuint (node->shader->matrix.rows, >, 0);
  g_assert_cmpuint (footprint.shared_bytes, <=, LEAST_SHARED_BYTES);
}

TEST (matrices_sum_a_deep_product_in_parts, ON_GPU)
{
  GschedProgram *program;

  if (!find_matrices ())
    return;
  plan_as_for_hardware ();
  get_described_gpu ()->limits.n_cores = 100;
  program = run_on_both ("MatMul ~24x8200 ~8200x24; Relu $", 2e-3)->compilation->program;
  g_assert_cmpuint (program->actions.len, ==, 2);
  g_assert_cmpuint (program->actions.data[0].shader->matrix.rows, >, 0);
}

/* The planner checks each shader against the limits, so that this compiles shows that it fits. */
static void
check_described_matrices (const char *matrix, guint shared_bytes)
{
  g_autofree char *json =
      g_strdup_printf ("{\"gsched-machine\": 1, \"devices\": [{\"id\": \"gpu0\", \"kind\": \"gpu\", "
                       "\"cores\": 2, \"max_shared_bytes\": %u, \"matrix\": {%s}}]}",
                       shared_bytes, matrix);
  GschedPlanOptions *options = graph_from_text ("MatMul ~256x64 ~64x256");
  g_autoptr (GBytes) code = NULL;
  g_autofree char *glsl = NULL;
  guint32 uses = 0;

  gsched_plan_options_set_machine (options, KEEP (gsched_machine_new_from_json (json, ERROR)));
  code = gsched_spirv_translate_matrices (find_tiled_node (compile_pinned ("gpu0", options), &glsl)->shader->code);
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      g_assert_false (instruction.opcode >= SpvOpTypeCooperativeMatrixNV &&
                      instruction.opcode <= SpvOpCooperativeMatrixLengthNV);
      if ((guint) instruction.opcode == OP_TYPE_MATRIX_KHR)
        uses |= 1U << (instruction.operands[5] - gsched_spirv_get_id_bound (code) + 3);
    }
  /* The last three ids are the constants for the left operand, the right one and the sums. */
  g_assert_cmphex (uses, ==, 7);
}

TEST (other_shapes_of_matrices_compile, ONCE)
{
  check_described_matrices ("\"rows\": 16, \"columns\": 16, \"depth\": 16, \"subgroup_size\": 32", 49152);
  check_described_matrices ("\"rows\": 8, \"columns\": 16, \"depth\": 32, \"subgroup_size\": 64", LEAST_SHARED_BYTES);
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
  assert_agrees ("Conv 1x401x7x7 16x401x3x3 16 pads=1,1,1,1; Relu $", 2);
}

TEST (a_few_parts_are_summed_without_a_loop, ON_GPU)
{
  for (int n_parts = 2; n_parts <= 33; n_parts++)
    {
      g_autofree char *text = g_strdup_printf ("ReduceSum %dx37 axes=0", n_parts);
      GschedPlan *plan = run_on_both (text, 2e-5);

      g_assert_cmpuint (count_nodes (plan), ==, 1);
      g_assert_cmpint (last_shader_has (plan, "reduce_up_to"), ==, n_parts <= 32);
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
  program = compile_pinned ("cpu", options)->compilation->program;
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
  assert_holds (OK (gsched_run_get_output (run_to_end (compile_pinned (the_device, options)), "y", ERROR)), "0");
}

TEST (the_cpu_shares_a_long_sum_among_workers, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *ones = apply_text (options, apply_text (options, NULL, "Sign +1"), "Expand $ shape=300007");
  GschedPlan *plan;

  OK (gsched_graph_expose (the_graph, "y", apply ("MatMul", ones, ones), ERROR));
  plan = compile_pinned ("cpu", options);
  assert_holds (OK (gsched_run_get_output (run_to_end (plan), "y", ERROR)), "300007");
  g_assert_cmpuint (count_nodes (plan), >=, 2);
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
