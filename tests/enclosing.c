/* Normalisations, softmax, attention and recurrent steps each take one kernel, and give what their parts do.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/operators.h"

/* A script is steps such as "m ReduceMax x axes=1". A letter names a result, and other arguments are as in
 * apply_text(). The graph gives the last result, and any whose letter is a capital. */
typedef struct
{
  gsize n_kernels; /* 0 for any */
  const char *script;
  gboolean is_for_lavapipe; /* whose compiler would take too long over all */
  const char *shader_text;  /* that a GPU's last kernel has, or NULL */
} Case;

static GschedTensor *
find_argument (GschedPlanOptions *options, GschedTensor **named, const char *word)
{
  g_autofree char *text = g_strconcat ("Identity ", word, NULL);

  if (g_str_equal (word, "-"))
    return NULL;
  if (g_ascii_isalpha (word[0]) && word[1] == '\0')
    return named[(guchar) word[0]];
  return apply_text (options, NULL, text);
}

static GschedTensor *
add_step (GschedPlanOptions *options, GschedTensor **named, const char *step)
{
  g_auto (GStrv) words = g_strsplit (step, " ", -1);
  g_autoptr (GPtrArray) args = g_ptr_array_new (), results = NULL;
  char **word = words + 2;

  for (; *word != NULL && strchr (*word, '=') == NULL; word++)
    g_ptr_array_add (args, find_argument (options, named, *word));
  results = gsched_operation_list_results (OK (gsched_graph_add_operator (
      the_graph, words[1], (GschedTensor **) args->pdata, args->len, (const char *const *) word, NULL, NULL, ERROR)));

  named[(guchar) step[0]] = results->pdata[0];
  if (g_ascii_isupper (step[0]))
    OK (gsched_graph_expose (the_graph, words[0], results->pdata[0], ERROR));
  return results->pdata[0];
}

static GschedPlan *
compile_script (const char *script, const char *device)
{
  g_auto (GStrv) steps = g_strsplit (script, "; ", -1);
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *named[128] = { NULL }, *last = NULL;

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  for (char **step = steps; *step != NULL; step++)
    last = add_step (options, named, *step);
  OK (gsched_graph_expose (the_graph, "result", last, ERROR));
  gsched_plan_options_set_keep_ir (options, TRUE);
  return compile_pinned (device, options);
}

static gboolean
is_wanted (const Case *each)
{
  return g_str_equal (the_device, "cpu") || each->is_for_lavapipe || g_test_thorough ();
}

/* The reference is the CPU's, without fusion. */
static void
check_cases (const Case *cases, guint n_cases)
{
  g_autofree GArray **results = g_new0 (GArray *, n_cases);

  for (guint i = 0; i < n_cases; i++)
    if (is_wanted (&cases[i]))
      {
        GschedPlan *plan = compile_script (cases[i].script, the_device);
        guint n_kernels = count_nodes (plan);

        if (cases[i].n_kernels != 0 && n_kernels != cases[i].n_kernels)
          g_error ("%s: it has %u kernels, and should have %zu", cases[i].script, n_kernels, cases[i].n_kernels);
        if (cases[i].shader_text != NULL && !g_str_equal (the_device, "cpu"))
          g_assert_true (last_shader_has (plan, cases[i].shader_text));
        results[i] = read_output (run_to_end (plan), "result");
      }

  drop (the_context ());
  the_flags |= GSCHED_DEBUG_UNFUSED;
  for (guint i = 0; i < n_cases; i++)
    if (is_wanted (&cases[i]))
      assert_close (results[i], read_output (run_to_end (compile_script (cases[i].script, "cpu")), "result"),
                    strstr (cases[i].script, "f16") != NULL || strchr (cases[i].script, '~') != NULL ? 4e-3 : 1e-5,
                    cases[i].script);
}

TEST (reductions_of_a_row_and_its_map_are_one_kernel, ON_CPU | ON_GPU)
{
  static const Case cases[] = {
    { 1, "y Softmax 3x5x77", TRUE },
    { 1, "y Softmax 300x2", TRUE },
    { 1, "y Softmax 2x1000", TRUE },
    { 1, "y Softmax 2x21x9x7 axis=1", TRUE },
    { 1, "y Softmax 300x17 axis=0" },
    { 1, "y LogSoftmax 3x4096" },
    { 1, "x Add 5x1030 5x1030; y LayerNormalization x 1030 1030; z Relu y", TRUE },
    { 1, "x Cast 7x33 to=f16; y RMSNormalization x f16:33" },
    { 1, "y LayerNormalization f16:4x3x9 f16:3x9 axis=1" },
    { 1, "y InstanceNormalization 2x3x5x7 3 3" },
    { 1, "y GroupNormalization 2x6x5x3 6 6 num_groups=2; s Sigmoid y; z Mul y s" },
    { 1, "y LpNormalization 9x40 p=2" },
    { 1, "y MeanVarianceNormalization 3x4x5x6" },
    { 1, "x Transpose 2x6x6x6 perm=0,2,3,1; y LayerNormalization x 6 6; z Transpose y perm=0,3,1,2" },
    { 1, "x Sin 2x2000; y Softmax x" },
    { 1, "y Softmax 70x7" },
    { 1, "y Softmax 19x13" },
    { 1, "y Softmax 9x100" },
    { 1, "y Softmax 5x200" },
    { 1, "y Softmax 3x400" },
    { 1, "x Expand 6x1 shape=6,50; y LpNormalization x p=2" },
    /* Written out */
    { 1, "x Abs 6x50; m ReduceMean x axes=1; d Sub x m; s Mul d d; v ReduceMean s axes=1; r Sqrt v; y Div d r" },
    { 1, "x Abs 6x6; m ReduceMax x axes=0 keepdims=0; d Sub x m; e Exp d; s ReduceSum e axes=0; y Div e s" },
    { 1, "x Abs 40x3; l ReduceMin x axes=1; h ReduceMax x axes=1; d Sub x l; r Sub h l; y Div d r" },
    { 1, "y ReduceLogSumExp 33x70 axes=1", TRUE },
    { 1, "y ReduceLogSumExp 5x70 axes=0" },
    /* A row that is hidden, or has an infinity */
    { 1, "m Reshape f32#0,-inf,inf shape=3,1; x Add 3x9 m; y Softmax x", TRUE },
    /* These must stay apart: long rows, f64, a statistic that is wanted, and rows that cross. */
    { 3, "y Softmax 2x4097" },
    { 3, "y Softmax f64:2x9" },
    { 2, "x Identity 6x50; M ReduceMean x axes=1; d Sub x M; y LpNormalization d p=2" },
    { 2, "x Identity 6x6; m ReduceMax x axes=1 keepdims=0; y Sub x m" },
    { 2, "x Softmax 6x6 axis=0; y Softmax x axis=1" },
  };

  check_cases (cases, G_N_ELEMENTS (cases));
}

#define SCORES "q Identity 2x3x19x20; k Identity 2x3x20x70; s MatMul q k; "
/* Of 19 queries, the first sees no key. */
#define HIDDEN "i Range i32#0 i32#95 i32#5; j Reshape i shape=19,1; n Range i32#0 i32#70 i32#1; b Less n j; "

TEST (attention_is_one_kernel, ON_CPU | ON_GPU)
{
  static const Case cases[] = {
    { 1, "y Attention 1x2x17x8 1x2x17x8 1x2x17x8" },
    { 1, "y Attention 2x6x9x7 2x2x300x7 2x2x300x5 is_causal=1", TRUE },
    { 1, "y Attention 2x37x24 2x530x12 2x530x20 q_num_heads=4 kv_num_heads=2 softcap=2" },
    { 1, "y Attention 1x1x5x100 1x1x70x100 1x1x70x130 5x70" },
    { 1, "y Attention 1x1x1x1 1x1x2x1 1x1x2x1" },
    /* With more shared memory than lavapipe has, a team takes 2 queries, and then 4. */
    { 1, "y Attention 4x30x30x4 4x30x70x4 4x30x70x4" },
    { 1, "y Attention ~4x30x70x8 ~4x30x70x8 ~4x30x70x8" },
    { 1, "q Cast 1x2x9x16 to=f16; k Cast 1x2x33x16 to=f16; y Attention q k f16:1x2x33x16" },
    { 1, HIDDEN "y Attention 1x2x19x8 1x2x70x8 1x2x70x8 b" },
    /* As exporters write it */
    { 1, SCORES "t Div s f32#8; u Add t 2x1x1x70; w Softmax u; y MatMul w 2x3x70x9; z Transpose y perm=0,2,1,3" },
    { 1, SCORES HIDDEN "u Where b s f32#-inf; w Softmax u; y MatMul w 2x3x70x9" },
    { 1, SCORES HIDDEN "u Where b s f32#-inf; w Softmax u; a IsNaN w; g Where a f32#0 w; y MatMul g 2x3x70x9", TRUE },
    { 1, SCORES "w Softmax s; h Cast w to=f16; y MatMul h f16:2x3x70x9" },
    { 1, SCORES "m ReduceMax s axes=3; d Sub s m; e Exp d; t ReduceSum e axes=3; w Div e t; y MatMul w 2x3x70x9" },
    { 1, "x Identity 3x2x11x8; q Gather x i64#0; k Gather x i64#1; v Gather x i64#-1; t Transpose k perm=0,1,3,2; "
         "s MatMul q t; w Softmax s; y MatMul w v" },
    { 1,
      "q Mul 2x19x20 f32#0.5; t Transpose 2x70x20 perm=0,2,1; k Mul t f32#0.25; s MatMul q k; w Softmax s; "
      "y MatMul w 2x70x12",
      TRUE, "#define WIDE_OPERAND operand3_run" },
    /* Scores would overflow without the scales of their factors. */
    { 1, "x Mul 9x4 f32#1e30; q Mul x f32#1e-30; z Mul 4x9 f32#1e30; k Mul z f32#1e-30; s MatMul q k; w Softmax s; "
         "y MatMul w 9x4" },
    /* The first block of keys is hidden. */
    { 1, "n Range i32#0 i32#600 i32#1; b Greater n i32#400; s MatMul 5x4 4x600; u Where b s f32#-inf; w Softmax u; "
         "y MatMul w 600x3" },
    /* These must stay apart: weights or scores that are wanted, a softmax along the queries, and a large head. */
    { 3, SCORES "W Softmax s; y MatMul W 2x3x70x9" },
    { 3, SCORES "T Neg s; w Softmax T; y MatMul w 2x3x70x9" },
    { 3, SCORES "w Softmax s axis=2; y MatMul w 2x3x70x9" },
    { 3, "y Attention 1x1x5x257 1x1x6x257 1x1x6x4" },
  };

  check_cases (cases, G_N_ELEMENTS (cases));
}

TEST (matrices_multiply_in_an_attention, ON_GPU)
{
  static const char *const matrices = "shared uvec4 product";
  static const Case cases[] = {
    { 1, "y Attention ~1x2x19x40 ~1x2x70x40 ~1x2x70x24 is_causal=1", TRUE, "#define ITEMS 2\n#define RUN 8" },
    { 1, "s MatMul ~5x70 ~70x67; t Mul s f16#0.125; w Softmax t; y MatMul w ~67x75", TRUE, matrices },
    { 1, HIDDEN "y Attention ~1x2x19x8 ~1x2x70x8 ~1x2x70x8 b", FALSE, matrices },
    { 1, "y Attention ~1x1x4x128 ~1x1x2048x128 ~1x1x2048x256", FALSE, matrices },
  };

  if (!find_matrices ())
    return;
  get_described_gpu ()->limits.n_cores = 1;
  get_described_gpu ()->limits.max_shared_bytes = 32768;
  check_cases (cases, G_N_ELEMENTS (cases));
}

TEST (scores_take_no_memory, ON_CPU)
{
  GschedPlan *plan = compile_script ("y Attention 1x1x1024x4 1x1x1024x4 1x1x1024x4 is_causal=1", the_device);
  guint64 bytes;

  OK (gsched_plan_get_peak_bytes (plan, the_device, &bytes, ERROR));
  g_assert_cmpuint (bytes, <, 1024 * 1024 / 8);
}

/* Besides its steps, a layer multiplies its inputs and copies its results. */
TEST (a_recurrent_step_is_one_launch, ON_GPU)
{
  static const Case cases[] = {
    { 0, "y LSTM 6x2x3 2x20x3 2x20x5 2x40 i32#6,4 2x2x5 2x2x5 2x15 direction=bidirectional" },
    { 0, "y LSTM 130x1x3 1x8x3 1x8x2" },
    { 6 + 2, "y LSTM 6x1x3 1x20x3 1x20x5", TRUE },
    { 0, "y GRU 4x2x3 1x15x3 1x15x5 1x30 linear_before_reset=1" },
  };

  check_cases (cases, G_N_ELEMENTS (cases));
}

/* A long sequence repeats its steps in a loop, whose last round goes past the end. A short one has no loop. */
TEST (a_long_sequence_starts_as_a_short_one, ON_CPU)
{
  static const char *const layers[] = {
    "x Identity 141x2x3; w Identity 1x8x3; r Identity 1x8x2; %s; y LSTM s w r; z Slice y starts=0 ends=100",
    "x Identity 141x2x3; w Identity 1x6x3; r Identity 1x6x2; %s; y GRU s w r; z Slice y starts=0 ends=100",
  };

  for (guint i = 0; i < G_N_ELEMENTS (layers); i++)
    {
      g_auto (GStrv) halves = g_strsplit (layers[i], "%s", 2);
      g_autofree char *whole = g_strjoinv ("s Identity x", halves);
      g_autofree char *start = g_strjoinv ("s Slice x starts=0 ends=100", halves);

      assert_close (read_output (run_to_end (compile_script (whole, the_device)), "result"),
                    read_output (run_to_end (compile_script (start, the_device)), "result"), 1e-5, whole);
    }
}
