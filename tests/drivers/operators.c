/* Compiles and submits every operator and every template of generated shaders. It reads no values, since a driver
 * over drm-shim computes none.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/operators.h"
#include "api/gsched-plan-private.h"
#include "drivers/spills.h"
#include "report/gsched-plan-code.h"
#include "support/words.h"

#define TEMPLATES "/org/gsched/shaders/"

/* Operators, and what follows each of their names in a text for graph_from_text(). */
typedef struct
{
  const char *names;
  const char *rest;
  const char *before; /* NULL, or the operator whose result "$" stands for */
} Case;

#define FLAGS "Less 70 70; "
#define CHANNELS_LAST "Transpose 1x56x56x96 perm=0,3,1,2; "
#define INDEX "ArgMax 70 keepdims=0; "

static const Case operators[] = {
  { "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Dropout Elu Erf Exp Flatten Floor Gelu HardSigmoid "
    "HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg Reciprocal Relu Round Selu Shape Shrink Sigmoid Sign Sin "
    "Sinh "
    "Size Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu Transpose Trilu EyeLike DynamicQuantizeLinear NonZero "
    "Unique gsched.Expm1 gsched.Log10 gsched.Log1p gsched.Log2 gsched.SignBit gsched.Trunc",
    "30x70" },
  { "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mul PRelu Pow Sub Sum gsched.Atan2 "
    "gsched.CopySign gsched.FloorDiv gsched.Hypot gsched.LogAddExp gsched.NextAfter",
    "30x70 70" },
  { "BitwiseAnd BitwiseOr BitwiseXor Mod", "i32:70 i32:70" },
  { "ArgMax ArgMin Hardmax LogSoftmax LpNormalization Softmax", "30x70 axis=1" },
  { "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare",
    "30x70 axes=1" },
  { "CumProd CumSum", "30x70 axis=1" },
  { "GlobalAveragePool GlobalLpPool GlobalMaxPool MeanVarianceNormalization", "2x8x14x14" },
  { "AveragePool LpPool MaxPool", "2x8x14x14 kernel_shape=3,3 pads=1,1,1,1" },
  { "DepthToSpace SpaceToDepth", "2x8x14x14 blocksize=2" },
  { "BlackmanWindow HammingWindow HannWindow", "size=64" },
  { "LayerNormalization RMSNormalization", "30x768 768" },
  { "Scatter ScatterElements", "300 i32:20 20" },
  { "Gather GatherElements gsched.Take", "300 i32:20" },
  { "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "20x300 i64:20" },
  { "Resize Upsample", "1x3x20x20 scales=1,1,2,2 mode=linear" },
  { "And Or Xor", "$ $", FLAGS },
  { "AffineGrid", "2x2x3 size=2,3,20,20" },
  { "Attention", "1x2x17x8 1x2x17x8 1x2x17x8" },
  { "BatchNormalization", "2x8x14x14 8 8 8 +8" },
  { "BitCast", "70 to=u32" },
  { "BitShift", "u8:70 u8:70 direction=LEFT" },
  { "BitwiseNot", "i32:70" },
  { "Cast", "70 to=bf16" },
  { "CastLike", "70 ~1" },
  { "CenterCropPad", "30x70 shape=40,50" },
  { "Clip", "70 min=0 max=1" },
  { "Col2Im", "1x8x81 image_shape=10,10 block_shape=2,2" },
  { "Compress", "70 $ axis=0", FLAGS },
  { "Concat", "30x70 30x9 axis=1" },
  { "Constant", "value=1,2 shape=2; Add $ 2" },
  { "ConstantOfShape", "shape=70 value=1; Add $ 70" },
  { "Conv ConvTranspose", "1x8x14x14 8x8x3x3 8" },
  { "ConvInteger", "u8:1x8x14x14 u8:8x8x3x3" },
  { "DFT", "2x64x2 axis=1" },
  { "DeformConv", "1x4x9x9 4x4x2x2 1x8x8x8" },
  { "DequantizeLinear", "u8:30x70 +70" },
  { "Det", "9x4x4" },
  { "Einsum", "4x30x20 4x20x9 equation=bij,bjk->bik" },
  { "Expand", "30x1 shape=30,70" },
  { "GRU", "3x2x16 1x96x16 1x96x32 hidden_size=32" },
  { "GatherND", "300x7 i64:20x1" },
  { "Gemm MatMul", "30x70 70x50" },
  { "GridSample", "1x3x20x20 1x9x9x2 mode=cubic" },
  { "GroupNormalization", "2x8x14x14 8 8 num_groups=2" },
  { "InstanceNormalization", "2x8x14x14 8 8" },
  { "LRN", "2x8x14x14 size=3" },
  { "LSTM", "3x2x16 1x128x16 1x128x32 hidden_size=32" },
  { "MatMulInteger", "u8:30x70 u8:70x50" },
  { "MaxRoiPool", "1x3x20x20 +4x5 pooled_shape=2,2" },
  { "MaxUnpool", "1x1x9x9 i64:1x1x9x9 kernel_shape=2,2 strides=2,2" },
  { "MelWeightMatrix", "num_mel_bins=8 dft_length=16 sample_rate=8192 lower_edge_hertz=0 upper_edge_hertz=4096" },
  { "NonMaxSuppression", "1x70x4 1x2x70 i64#5 f32#0.5" },
  { "Not", "$", FLAGS },
  { "OneHot", "i32:70 i32#9 2" },
  { "Pad", "30x70 pads=1,2,3,4 mode=reflect" },
  { "QLinearConv", "u8:1x8x14x14 +1 u8:1 u8:8x8x3x3 +1 u8:1 +1 u8:1" },
  { "QLinearMatMul", "u8:30x70 +1 u8:1 u8:70x50 +1 u8:1 +1 u8:1" },
  { "QuantizeLinear", "30x70 +70" },
  { "RNN", "3x2x16 1x32x16 1x32x32 hidden_size=32" },
  { "Range", "i32#0 i32#70 i32#1; Add $ i32:70" },
  { "Reshape", "30x70 shape=70,30" },
  { "ReverseSequence", "30x3 i64#1,9,30" },
  { "RoiAlign", "1x3x20x20 +2x4 i64#0,0 output_height=3 output_width=3" },
  { "RotaryEmbedding", "2x4x9x8 2x9x4 2x9x4" },
  { "STFT", "1x512x1 frame_step=16 frame_length=64" },
  { "ScatterND", "300x7 i64:20x1 20x7 reduction=add" },
  { "Slice", "30x70 starts=1,60 ends=20,3 steps=2,-3" },
  { "Split", "30x70 axis=1 num_outputs=2" },
  { "Squeeze Unsqueeze", "1x70 axes=0" },
  { "TensorScatter", "2x2x30x8 2x2x1x8 i64#3,4" },
  { "TfIdfVectorizer", "i32:70 mode=TF min_gram_length=1 max_gram_length=2 max_skip_count=0 pool_int64s=2,3,5,6 "
                       "ngram_counts=0,2 ngram_indexes=0,1,2" },
  { "Tile", "30x7 repeats=2,3" },
  { "TopK", "30x70 k=5" },
  { "Where", "$ 70 70", FLAGS },
  { "gsched.DynamicSlice", "300 $ axes=0 counts=9 steps=1", INDEX },
  { "gsched.DynamicUpdateSlice", "300 9 $ axes=0 steps=1", INDEX },
  { "gsched.Put", "300 20 i32:20 reduction=max" },
  { "gsched.RandomBits", "$ $ $ shape=70", INDEX "Cast $ to=u32; " },
  { "gsched.SearchSorted", "300 70" },
};

/* A template's form depends on sizes, so these have those of real networks. */
static const Case products[] = {
  { "MatMul", "2048x256 256x2048; Add $ 2048; Gelu $" },
  { "MatMul", "2047x255 255x2049" },
  { "MatMul", "24x8200 8200x24" },
  { "MatMul", "1x1024 1024x1000" },
  { "MatMul", "1000x1024 1024x1" },
  { "Gemm", "256x1024 1024x256 transA=1 transB=1" },
  { "Conv", "1x3x224x224 64x3x7x7 64 pads=3,3,3,3 strides=2,2; Relu $" },
  { "Conv", "1x64x128x128 64x64x3x3 64 pads=1,1,1,1; PRelu $ 64x1x1; Conv $ 256x64x1x1 256" },
  { "Conv", "1x256x7x7 256x256x3x3 256 pads=1,1,1,1" },
  { "Conv", "1x96x56x56 96x1x3x3 96 group=96 pads=1,1,1,1; Clip $ min=0 max=6" },
  { "Conv", "$ 96x1x3x3 96 group=96 pads=1,1,1,1; Transpose $ perm=0,2,3,1", CHANNELS_LAST },
  { "Conv", "$ 96x1x7x7 96 group=96 pads=3,3,3,3; Transpose $ perm=0,2,3,1", CHANNELS_LAST },
  { "MatMul", "128x768 768x768; Gelu $; MatMul $ 768x128" },
  { "ConvTranspose", "1x64x32x32 64x32x4x4 strides=2,2 pads=1,1,1,1" },
  { "Attention", "1x12x197x64 1x12x197x64 1x12x197x64" },
  { "Attention", "1x8x512x128 1x2x512x128 1x2x512x128 is_causal=1" },
  { "Attention", "1x8x1x256 1x2x512x256 1x2x512x256" },
};

static const Case rows[] = {
  { "Sin Tanh Erf", "512x1024" },    { "Softmax", "128x4096" },
  { "Softmax", "8x50000" },          { "Softmax", "1x21x128x128 axis=1" },
  { "ReduceSum ArgMax", "300000" },  { "ReduceSum", "1024x300 axes=0" },
  { "ReduceSum", "8x30000 axes=0" }, { "MaxPool", "1x16x56x56 kernel_shape=5,5 pads=2,2,2,2" },
  { "CumSum", "300000 axis=0" },     { "TopK", "64x1000 k=1000" },
  { "TopK", "100000 k=100000" },
};

/* These follow a cast to each dtype. */
static const Case typed[] = {
  { "Div Pow Max MatMul", "$ $" }, { "Mod", "$ $ fmod=1" }, { "ReduceSum", "$ axes=1" },
  { "CumSum", "$ axis=1" },        { "TopK", "$ k=9" },     { "Reshape", "$ shape=-1; TopK $ k=9000" },
};

/* Of all shaders that were generated. */
static GString *all_code;

static void
note_code (GschedPlan *plan)
{
  const GschedProgram *program = plan->compilation->program;

  if (all_code == NULL)
    all_code = g_string_new (NULL);
  for (guint32 index = 0; index < program->actions.len; index++)
    {
      /* Copies and fills have none. */
      g_autofree char *code = gsched_plan_code_write_shader (plan->compilation, index, NULL);

      if (code != NULL)
        g_string_append (all_code, code);
    }
}

/* Of the last operator. */
static void
expose_all_results (void)
{
  g_autoptr (GPtrArray) operations = gsched_graph_list_operations (the_graph);
  g_autoptr (GPtrArray) results = gsched_operation_list_results (operations->pdata[operations->len - 1]);

  for (guint i = 0; i + 1 < results->len; i++)
    OK (gsched_graph_expose (the_graph, quoted ("y%u", i), results->pdata[i], ERROR));
}

static gboolean
compile_and_run (GschedPlanOptions *options, GError **error)
{
  g_autoptr (GschedPlan) plan = gsched_context_compile (the_context (), the_graph, options, NULL, error);
  g_autoptr (GschedRun) run = NULL;

  if (plan == NULL)
    return FALSE;
  note_code (plan);

  /* A run would take the length of its result from memory that nothing has written. */
  if (plan->late != NULL)
    return TRUE;
  run = gsched_plan_submit (plan, error);
  if (run == NULL)
    return FALSE;
  return gsched_event_wait (GSCHED_EVENT (run), NULL, error);
}

/* An error fails the test, and the other cases still run. */
static void
run_text (const char *text, GschedPrecision precision)
{
  const char *name = precision == GSCHED_PRECISION_HALF ? quoted ("%s, in half precision", text) : text;
  g_autoptr (GError) error = NULL;
  GschedPlanOptions *options;

  watch_spills (name);
  options = graph_from_text (text);
  gsched_plan_options_set_precision (options, precision);
  expose_all_results ();
  pin_all (the_device);
  if (compile_and_run (options, &error))
    return;
  g_test_message ("Error in “%s”: %s", name, error->message);
  g_test_fail ();
}

static void
run_cases (const char *before, const Case *cases, gsize n_cases, GschedPrecision precision)
{
  for (gsize i = 0; i < n_cases; i++)
    {
      g_auto (GStrv) names = g_strsplit (cases[i].names, " ", -1);
      const char *start = cases[i].before != NULL ? cases[i].before : before;

      for (char **name = names; *name != NULL; name++)
        run_text (quoted ("%s%s %s", start, *name, cases[i].rest), precision);
    }
}

#define CASES(table) table, G_N_ELEMENTS (table)

static GschedLimits *
get_limits (void)
{
  watch_spills ("the device's own work");
  return &get_described_gpu ()->limits;
}

static gboolean
has_case (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (operators); i++)
    if (strstr (quoted (" %s ", operators[i].names), quoted (" %s ", name)) != NULL)
      return TRUE;
  return FALSE;
}

TEST (every_operator, ONCE)
{
  g_auto (GStrv) names = gsched_list_operators ();

  for (char **name = names; *name != NULL; name++)
    if (!has_case (*name))
      g_error ("%s has no case", *name);
  run_cases ("", CASES (operators), GSCHED_PRECISION_EXACT);
}

TEST (exact_products, ONCE) { run_cases ("", CASES (products), GSCHED_PRECISION_EXACT); }

TEST (half_products, ONCE) { run_cases ("", CASES (products), GSCHED_PRECISION_HALF); }

TEST (long_rows, ONCE)
{
  run_cases ("", CASES (rows), GSCHED_PRECISION_EXACT);
  run_cases ("", CASES (rows), GSCHED_PRECISION_HALF);
}

TEST (dtypes, ONCE)
{
  static const char *const dtypes[] = { "u8", "i16", "i32", "u64", "i64", "f16", "bf16", "f64" };

  for (gsize i = 0; i < G_N_ELEMENTS (dtypes); i++)
    {
      const char *cast = quoted ("Cast 96x96 to=%s; ", dtypes[i]);

      if (g_str_equal (dtypes[i], "f64") && !(get_limits ()->features & GSCHED_FEATURE_BIT (FLOAT64)))
        continue;
      run_cases (cast, CASES (typed), GSCHED_PRECISION_EXACT);
      if (!g_str_has_suffix (dtypes[i], "64") || (get_limits ()->atomics & GSCHED_BUFFER_ATOMIC (INT64)))
        run_text (quoted ("%sScatterElements $ i32:96x96 $ reduction=add", cast), GSCHED_PRECISION_EXACT);
    }
}

TEST (integers_of_two_words, ONCE)
{
  get_limits ()->features &= ~GSCHED_FEATURE_BIT (INT64);
  run_text ("Add i64:70 i64:70; Max $ i64:70; Gather 300 $", GSCHED_PRECISION_EXACT);
}

/* It comes last, and tells tools/check-drivers which templates the tests before it have left out on this device. */
TEST (unused_templates, ONCE)
{
  g_auto (GStrv) names = OK (g_resources_enumerate_children (TEMPLATES, 0, ERROR));

  for (char **name = names; all_code != NULL && *name != NULL; name++)
    {
      g_autoptr (GBytes) code = OK (g_resources_lookup_data (quoted (TEMPLATES "%s", *name), 0, ERROR));

      if (strstr (all_code->str, g_bytes_get_data (code, NULL)) == NULL)
        g_test_message ("Unused: %s", *name);
    }
}
