/* The elementwise, moving and indexing operators where ONNX's own tests do not reach: the ends of their ranges, odd
 * types, and wrong calls.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/operators.h"

#include <math.h>

/* An input, so that nothing is folded. */
static GschedTensor *
add_floats (GschedPlanOptions *options, const float *numbers, gsize count)
{
  OK (gsched_plan_options_set_input (
      options, "x", KEEP (gsched_buffer_new_from_floats (the_context (), numbers, count, ERROR)), ERROR));
  return OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("n"), ERROR));
}

static double
softplus (double x)
{
  return x > 50 ? x : log1p (exp (x));
}

static gboolean
is_near (double got, double expected)
{
  if (got == expected || (isnan (got) && isnan (expected)))
    return TRUE;
  return fabs (got - expected) <= 1e-5 * fabs (expected) + 1e-37 && isfinite (expected);
}

TEST (functions_are_accurate_over_their_range, ON_CPU | ON_GPU)
{
  static const struct
  {
    const char *op;
    double (*reference) (double);
  } functions[] = {
    { "Acos", acos },   { "Acosh", acosh }, { "Asin", asin }, { "Asinh", asinh },       { "Atan", atan },
    { "Atanh", atanh }, { "Cosh", cosh },   { "Sinh", sinh }, { "Softplus", softplus },
  };
  static const float sizes[] = { 0,  1e-30F, 1e-8F, 1e-3F, 0.3F, 0.9999F, 1,     1.0001F,  2,  19,
                                 21, 80,     89,    100,   3e8F, 1e20F,   3e38F, INFINITY, NAN };
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  float numbers[2 * G_N_ELEMENTS (sizes)];
  GschedTensor *x;
  GschedRun *run;

  for (gsize i = 0; i < G_N_ELEMENTS (numbers); i++)
    numbers[i] = i % 2 == 0 ? sizes[i / 2] : -sizes[i / 2];
  x = add_floats (options, numbers, G_N_ELEMENTS (numbers));
  for (gsize f = 0; f < G_N_ELEMENTS (functions); f++)
    OK (gsched_graph_expose (the_graph, functions[f].op, apply (functions[f].op, x, NULL), ERROR));
  run = run_to_end (compile_pinned (the_device, options));

  for (gsize f = 0; f < G_N_ELEMENTS (functions); f++)
    {
      const GArray *got = read_output (run, functions[f].op);

      for (gsize i = 0; i < G_N_ELEMENTS (numbers); i++)
        if (!is_near (g_array_index (got, double, i), (float) functions[f].reference (numbers[i])))
          g_error ("%s (%g) gave %.9g", functions[f].op, numbers[i], g_array_index (got, double, i));
    }
}

/* Each starts from the f32 input [-3, -1, 0, 2, 5, 7]. */
static const char *const cases[][2] = {
  { "Pad $ pads=-2,5 mode=wrap", "0,2,5,7,0,2,5,7,0" },
  { "Slice $ starts=3 ends=6; Cast $ to=u8; Pad $ pads=0,0 value=-1", "2,5,7" },
  { "Pad $ pads=4,-3 mode=wrap", "0,-3,-1,0,-3,-1,0" },
  { "Slice $ starts=3 ends=6; Pad $ pads=5,3 mode=reflect", "5,2,5,7,5,2,5,7,5,2,5" },
  { "Slice $ starts=3 ends=4; Pad $ pads=1,2 mode=reflect", "2,2,2,2" },
  { "Slice $ starts=3 ends=3; Pad $ pads=1,1 mode=edge value=4", "4,4" },
  { "Slice $ starts=-9 ends=-99 steps=-1", "-3" },
  { "Cast $ to=f16; CenterCropPad $ shape=9; Tile $ repeats=1", "0,-3,-1,0,2,5,7,0,0" },
  { "CenterCropPad $ shape=3; Tile $ repeats=2", "-1,0,2,-1,0,2" },
  { "Cast $ to=i8; Mod $ i8#-2", "-1,-1,0,0,-1,-1" },
  { "Mod $ f32#2.5", "2,1.5,0,2,0,2" },
  { "Cast $ to=i16; Pow $ u8#3", "-27,-1,0,8,125,343" },
  { "Cast $ to=i16; Sign $; Cast $ to=u16; Sign $", "1,1,0,1,1,1" },
  { "Cast $ to=bf16; Mean $ bf16#1 bf16#2; Round $", "0,1,1,2,3,3" },
  { "Cast $ to=i8; Gather f32#1,2,3,4,5,6 $", "4,6,1,3,6,0" },
  { "Cast $ to=i32; GatherElements i16#1,2,3 $", "1,3,1,3,0,0" },
  { "Cast $ to=i32; ScatterElements bool#0,0,0,1 $ bool#1,0,1,0,1,1 reduction=add", "1,1,0,1" },
  { "Slice $ starts=0 ends=4 steps=3; OneHot $ i64#3 u8#1,9", "9,1,1,1,1,9" },
  { "Reshape $ shape=2,3; Trilu $ i32#-1 upper=0", "0,0,0,2,0,0" },
  { "Reshape $ shape=2,3; EyeLike $ k=1 dtype=u8", "0,1,0,0,0,1" },
  { "Reshape $ shape=3,2; ReverseSequence $ i64#3,2", "5,2,0,-1,-3,7" },
  { "Div f32#1 $; IsInf $ detect_negative=0", "0,0,1,0,0,0" },
  { "Cast $ to=i8; BitCast $ to=u8; BitwiseNot $", "2,0,255,253,250,248" },
  { "Range start=1 limit=-0.1 delta=-0.5", "1,0.5,0" },
  { "Range f32#-0.3 f32#2.2 f32#0.1; Size $", "25" },
  { "Range f32#0.1 f32#1.1 f32#0.1; Size $", "10" },
  { "Slice $ starts=0 ends=4 steps=3; OneHot $ f32#3.5 u8#1,9", "9,1,1,1,1,9" },
  { "Range start=n limit=0 delta=-4 dtype=i16", "6,2" },
};

TEST (odd_cases_give_their_values, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *x = add_floats (options, (float[]){ -3, -1, 0, 2, 5, 7 }, 6);
  GschedRun *run;

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *name = g_strdup_printf ("y%u", i);

      OK (gsched_graph_expose (the_graph, name, apply_chain (options, x, cases[i][0]), ERROR));
    }
  run = run_to_end (compile_pinned (the_device, options));

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *name = g_strdup_printf ("y%u", i);

      assert_holds (gsched_run_get_output (run, name, NULL), cases[i][1]);
    }
}

TEST (wrong_calls_are_refused, ONCE)
{
  /* The operator, its arguments, an attribute or two, and the message. */
  static const char *const calls[][5] = {
    { "And", "xx", NULL, NULL, "It takes bool" },
    { "BitShift", "ii", NULL, NULL, "It needs “direction”" },
    { "BitCast", "x", "to=f16", NULL, "differ in their sizes" },
    { "Mean", "xi", NULL, NULL, "f32 and i64" },
    { "Tile", "x", "repeats=2,-1", NULL, "Its result would be" },
    { "Tile", "x", "repeats=4611686018427387904,2", NULL, "Tile: " },
    { "Pad", "x", "pads=0,-3,0,2", "mode=wrap", "nothing to wrap round" },
    { "Pad", "x", "pads=0,-9223372036854775808,0,0", NULL, "Pad: " },
    { "Slice", "x", "starts=0", "ends=1,2", "“ends” takes 1 values" },
    { "Split", "x", "split=1,2", NULL, "do not add up" },
    { "Range", "", "limit=3", "delta=0", "“delta” cannot be 0" },
    { "Range", "", "limit=1e30", NULL, "It would have" },
    { "SpaceToDepth", "x", "blocksize=2", NULL, "It takes 4 axes" },
    { "Gather", "xx", NULL, NULL, "must be integers" },
    { "GatherND", "xi", NULL, NULL, "does not give coordinates" },
    { "GatherND", "xi", "batch_dims=2", NULL, "beyond those of the batch" },
    { "GatherElements", "xi", "axis=1", NULL, "reach past" },
    { "ScatterElements", "xix", NULL, NULL, "Its updates are f32 [2, 3], and must be f32 [4, 3]" },
    { "TensorScatter", "xx", NULL, NULL, "that of the batch" },
  };
  GschedTensor *x = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("2", "3"), ERROR));
  GschedTensor *indices = OK (gsched_graph_add_input (the_graph, "i", "i64", STRINGS ("4", "3"), ERROR));

  for (gsize i = 0; i < G_N_ELEMENTS (calls); i++)
    {
      gsize n_args = strlen (calls[i][1]);
      GschedTensor *args[3] = { NULL };

      for (gsize place = 0; place < n_args; place++)
        args[place] = calls[i][1][place] == 'x' ? x : indices;
      FAILS (gsched_graph_apply (the_graph, calls[i][0], args, n_args, STRINGS (calls[i][2], calls[i][3]), ERROR),
             INVALID, calls[i][4]);
    }
}

TEST (texts_and_lists_of_words_are_saved, ONCE)
{
  GschedTensor *x = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("1", "1", "1"), ERROR));
  GschedTensor *w = OK (gsched_graph_add_input (the_graph, "w", "f32", STRINGS ("1", "3", "1"), ERROR));
  GschedTensor *layer[] = { x, w, w };
  GschedGraph *loaded;
  g_autofree char *text = NULL;

  OK (gsched_graph_apply (the_graph, "Einsum", layer, 2, STRINGS ("equation=...i, ...i -> ..."), ERROR));
  OK (gsched_graph_add_operator (the_graph, "GRU", layer, 3, STRINGS ("activations=[softsign, Relu]"), NULL, NULL,
                                 ERROR));
  FAILS (gsched_graph_add_operator (the_graph, "GRU", layer, 3, STRINGS ("activations=Relu,Cube"), NULL, NULL, ERROR),
         UNSUPPORTED, "“activations” cannot be “Cube”; it takes Relu, Tanh");

  OK (gsched_graph_save (the_graph, scratch_file ("first.json"), NULL, ERROR));
  loaded = KEEP (gsched_graph_new_from_file (scratch_file ("first.json"), NULL, ERROR));
  OK (gsched_graph_save (loaded, scratch_file ("second.json"), NULL, ERROR));
  OK (g_file_load_contents (scratch_file ("second.json"), NULL, &text, NULL, NULL, ERROR));
  g_assert_nonnull (strstr (text, "\"...i, ...i -> ...\""));
  g_assert_nonnull (strstr (text, "\"Softsign,Relu\""));
}
