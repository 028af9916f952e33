/* The values of windows, products, reductions, normalisations and Resize, on odd types and with named dimensions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/operators.h"

/* @call is a name and attributes. The lengths of the first of the @args are named. */
static GschedOperation *
add_call (GschedPlanOptions *options, const char *call, const char *const *args, guint n_results, GError **error)
{
  g_auto (GStrv) words = g_strsplit (call, " ", -1);
  g_autoptr (GPtrArray) tensors = g_ptr_array_new ();
  const char *const *results = STRINGS ("second last", "last");

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  for (guint i = 0; args[i] != NULL; i++)
    g_ptr_array_add (tensors, input_from_text (options, args[i], i == 0));
  return gsched_graph_add_operator (the_graph, words[0], (GschedTensor **) tensors->pdata, tensors->len,
                                    (const char *const *) words + 1, results + 2 - n_results, NULL, error);
}

static void
expect_last (guint n_results, const char *call, const char *const *args, const char *expected)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  g_auto (GStrv) parts = g_strsplit (expected, " ", 3);
  g_autoptr (GString) shape = g_string_new (NULL);
  GschedBuffer *y;
  const gint64 *lengths;
  gsize rank;

  OK (add_call (options, call, args, n_results, ERROR));
  OK (gsched_graph_expose (the_graph, "y", OK (gsched_graph_get_tensor (the_graph, "last", ERROR)), ERROR));
  y = OK (gsched_run_get_output (run_to_end (compile_pinned (the_device, options)), "y", ERROR));

  lengths = gsched_buffer_get_shape (y, &rank);
  for (gsize axis = 0; axis < rank; axis++)
    g_string_append_printf (shape, "%s%" G_GINT64_FORMAT, axis > 0 ? "x" : "", lengths[axis]);
  g_assert_cmpstr (gsched_buffer_get_dtype (y), ==, parts[0]);
  g_assert_cmpstr (shape->str, ==, parts[1]);
  assert_holds (y, parts[2]);
}

/* The result and the arguments are as in "f32 2x1 5,7". */
#define EXPECT(expected, call, ...) expect_last (1, call, STRINGS (__VA_ARGS__), expected)

/* A fault that the named lengths hide shows when the graph is compiled. */
static gboolean
try_call (const char *call, const char *const *args, GError **error)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  g_autoptr (GschedPlan) plan = NULL;

  if (add_call (options, call, args, 1, error) == NULL)
    return FALSE;
  OK (gsched_graph_expose (the_graph, "y", OK (gsched_graph_get_tensor (the_graph, "last", ERROR)), ERROR));
  plan = gsched_context_compile (the_context (), the_graph, options, NULL, error);
  return plan != NULL;
}

#define REFUSE(text, call, ...) FAILS (try_call (call, STRINGS (__VA_ARGS__), ERROR), INVALID, text)

TEST (convolutions, ON_CPU)
{
  const char *x = "f32 1x1x3 1,10,100";

  EXPECT ("f16 1x2x2 6,4,-8,0", "Conv group=2 strides=2 auto_pad=SAME_UPPER", "f16 1x2x3 1,2,3,4,5,0",
          "f16 2x1x2 1,2,-2,0", "f16 2 1,0");
  EXPECT ("f32 1x1x6 2,13,24,130,240,300", "ConvTranspose strides=2 pads=1,1", x, "f32 1x1x4 1,2,3,4");
  EXPECT ("f32 1x1x6 2,13,20,130,200,300", "ConvTranspose strides=2 pads=1,0", x, "f32 1x1x3 1,2,3");
  EXPECT ("f32 1x1x8 1,0,10,2,100,20,0,200", "ConvTranspose strides=2 dilations=3", x, "f32 1x1x2 1,2");
  EXPECT ("f32 1x1x8 6,5,5,15,5,5,105,5", "ConvTranspose strides=3 output_padding=1", x, "f32 1x1x1 1", "f32 1 5");
  EXPECT ("f32 1x1x3 11,2,100", "DeformConv", x, "f32 1x1x1 2", "f32 1x1x3 0.5,-1,0.5");
}

TEST (pools, ON_CPU)
{
  const char *x = "f32 1x1x4 1,2,3,6";

  EXPECT ("f32 1x1x3 1.5,3.6666667,6", "AveragePool kernel_shape=3 strides=2 pads=1,1 ceil_mode=1", x);
  EXPECT ("f32 1x1x3 1,3.6666667,3", "AveragePool kernel_shape=3 strides=2 pads=1,1 ceil_mode=1 count_include_pad=1",
          x);
  EXPECT ("i8 1x1x3 -128,-5,-5", "MaxPool kernel_shape=2 pads=1,0", "i8 1x1x3 -128,-5,-7");
  expect_last (2, "MaxPool kernel_shape=1,2 storage_order=1", STRINGS ("f32 1x1x2x3 4,4,nan,1,2,3"),
               "i64 1x1x2x2 0,4,3,5");
  EXPECT ("f32 1x1x5 0,7,0,0,8", "MaxUnpool kernel_shape=2 strides=2 output_shape=1,1,5", "f32 1x1x2 7,8",
          "i64 1x1x2 1,4");
  EXPECT ("i32 1x1x5 1,10,102,20,200", "Col2Im image_shape=5 block_shape=3 strides=2", "i32 1x3x2 1,2,10,20,100,200");
  EXPECT ("f32 1x1x1 12", "GlobalLpPool p=1", x);
}

TEST (products, ON_CPU)
{
  EXPECT ("i64 2 4294967297,3", "MatMul", "i64 2x2 65536,1,0,3", "i64 2 65536,1");
  EXPECT ("f32 2x1 5,11", "MatMul", "f32 2 1,2", "f32 2x2x1 1,2,3,4");
  EXPECT ("f32  5", "Einsum equation=ii", "f32 2x2 1,2,3,4");
  EXPECT ("i32 2x1 140,190", "Einsum equation=...i,ij,k->j...", "i32 1x2 1,2", "i32 2x2 2,3,6,8", "i32 2 4,6");
  EXPECT ("f32 3 -6,0,2", "Det", "f32 3x2x2 0,2,3,1,1,2,2,4,1,0,5,2");
}

TEST (reductions, ON_CPU | ON_GPU)
{
  EXPECT ("f16 1 60000", "ReduceMean", "f16 2 60000,60000");
  EXPECT ("u8 1 225", "ReduceMean", "u8 2 200,250");
  EXPECT ("bool 2 0,1", "ReduceMin axes=1 keepdims=0", "bool 2x2 1,0,1,1");
  EXPECT ("f32 2x1 -inf,-inf", "ReduceMax axes=1", "f32 2x0 ");
  EXPECT ("f32 2 4,9", "ReduceSumSquare noop_with_empty_axes=1", "f32 2 2,-3");
  EXPECT ("f32 3x1 inf,-inf,1000", "ReduceLogSumExp axes=1", "f32 3x2 inf,1,-inf,-inf,1000,0");
  EXPECT ("i64 2x1 1,0", "ArgMax axis=1", "f32 2x3 9,nan,nan,-inf,-inf,-inf");
  EXPECT ("i64  2", "ArgMin select_last_index=1 keepdims=0", "i16 4 -3,5,-3,0");
  EXPECT ("i32 3 12,4,1", "CumProd axis=0 reverse=1 exclusive=1", "i32 3 2,3,4");
  EXPECT ("f32 1x2x2 0,1,0,0", "Hardmax axis=1 flatten=1", "f32 1x2x2 1,5,5,2");
}

TEST (normalisations, ON_CPU)
{
  /* An f16 holds neither the sum of these, nor their variance. */
  EXPECT ("f16 1x2 -1,4", "LayerNormalization", "f16 1x2 40000,60000", "f16 2 2,3", "f16 2 1,1");
  EXPECT ("f16 2 2,-3", "RMSNormalization", "f16 2 1000,-1000", "f16 2 2,3");
  EXPECT ("f32 1x4 -1,1,7,3", "GroupNormalization num_groups=2 epsilon=0", "f32 1x4 1,3,9,5", "f32 2 1,2", "f32 2 0,5");
  EXPECT ("f32 2x2 0,0,0.6,-0.8", "LpNormalization", "f32 2x2 0,0,3,-4");
}

TEST (resizing, ON_CPU)
{
  EXPECT ("u8 4 0,64,191,255", "Resize scales=2 mode=linear", "u8 2 0,255");
  EXPECT ("bool 2x3 1,1,1,0,0,0", "Resize sizes=3 axes=1", "bool 2x1 1,0");
  EXPECT ("f64 3 2,4,-1",
          "Resize sizes=3 mode=linear roi=0.5,1.5 extrapolation_value=-1 "
          "coordinate_transformation_mode=tf_crop_and_resize",
          "f64 2 0,4");
}

TEST (bad_attributes_are_errors, ONCE)
{
  const char *x = "f32 1x2x2 1,2,3,4";

  REFUSE ("“strides” takes numbers from 1", "Conv strides=0", x, x);
  REFUSE ("do not suit", "Conv group=3", x, x);
  REFUSE ("do not suit", "Conv", x, "f16 1x2x1 1,2");
  REFUSE ("Its result would be", "ConvTranspose output_shape=-9223372036854775807", x, "f32 2x1x1 1,2");
  REFUSE ("-6", "MaxPool kernel_shape=9", x);
  REFUSE ("“p” must be above 0", "LpPool kernel_shape=1 p=0", x);
  REFUSE ("one column for each place", "Col2Im image_shape=9 block_shape=2", x);
  REFUSE ("for each tap at each place", "DeformConv", x, x, x);
  REFUSE ("does not label the axes", "Einsum equation=ab", x);
  REFUSE ("distinct labels", "Einsum equation=abc->ad", x);
  REFUSE ("differs from another with its label", "Einsum equation=aab", x);
  REFUSE ("square matrices", "Det", "f32 1x2 1,2");
  REFUSE ("no element along axis 0", "ArgMax", "f32 0 ");
  REFUSE ("“num_groups” must divide", "GroupNormalization num_groups=0", x, "f32 2 1,1", "f32 2 1,1");
  REFUSE ("“size” must be 1 or more", "LRN size=-9223372036854775808", x);
  REFUSE ("is scaled by a number", "Resize scales=1,1,nan mode=cubic antialias=1", x);
}
