/* Each operator gives the same on the CPU and on a GPU, fused and not, over odd shapes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/operators.h"

/* Each is a chain of operators. */
static const char *const elementwise[] = {
  "Add 3x1x37 5x1; Mul $ 37; Sub 3x5x1 $; Div $ +1; Abs $; Sqrt $; Neg $; Exp $",
  "Tanh 131; Erf $; Sigmoid $; Log $; Mul $ $; HardSwish $; HardSigmoid $ alpha=0.7",
  "Pow +7x9 9; LeakyRelu $; Sum $ 9 7x1 7x9; PRelu $ 9; Clip $ f32#-1 f32#1.5; Max $ 9 7x1; Min $ 1",
  "Pow 33 i32:1; Pow 33 f32#3",
  "Add 263x1001 1001; Relu $",
  "Add i32:5x7 i32:7; Mul $ $; Div $ i32#-7; Abs $; Sub $ i32:5x1; Clip $ min=-5 max=9000; Cast $ to=u8",
  "Add u8:3x11 u8:11; Mul $ u8#3; Cast $ to=f32; Mul $ f32#1.5; Cast $ to=u8; Neg $; Cast $ to=i32",
  "Add 0x3 3; Relu $",
  NULL,
};

static const char *const movement[] = {
  "Transpose 3x5x7x2 perm=2,0,3,1; Relu $; Slice $ starts=5,1 ends=-9,4 steps=-2,2 axes=0,3; Expand $ shape=2,1,1,1,1",
  "Relu 2x70x3; Concat 2x1x3 $ 2x0x3 2x130x3 axis=1; Split $ split=100,101 axis=1; Flatten $ axis=2",
  "Concat u8:300 u8:3 u8:515 axis=0; Gather $ i64#817,-1,0,302; Pad $ pads=2,3 value=7",
  "Pad 3x4x5 pads=0,5,1,2,-1,9 mode=reflect; Pad $ pads=1,0,3,0,2,0 mode=wrap; Pad $ pads=0,0,2,1,0,0 mode=edge",
  "DepthToSpace 2x18x3x5 blocksize=3; Reshape $ shape=1,4,9,-1; DepthToSpace $ blocksize=2 mode=CRD",
  ("Resize 1x3x7x9 scales=1,1,2.5,0.7 mode=cubic antialias=1; Resize $ sizes=5,11 axes=2,3 mode=linear; "
   "Upsample $ scales=1,2,1,3"),
  "Resize u8:5x3x4 sizes=9,2,4; Transpose $",
  NULL,
};

static const char *const reductions[] = {
  "ReduceSum 3x5x7x9 axes=0,2; Softmax $ axis=1; ReduceMax $ axes=-1 keepdims=0",
  "ReduceMean 3x5003 axes=1; Add $ 3x1",
  "ReduceMax 777x3 axes=0; ReduceSum $",
  "Softmax 5x1001; Log $",
  "BatchNormalization 2x5x3x7 5 5 5 +5; InstanceNormalization $ 5 5; LRN $ size=4 alpha=0.3; GlobalAveragePool $",
  "ReduceSum 4x0 axes=1",
  NULL,
};

static const char *const windows[] = {
  ("Conv 2x6x13x11 10x3x3x2 10 group=2 strides=2,1 dilations=1,2 pads=1,0,2,3; Relu $; "
   "MaxPool $ kernel_shape=3,2 strides=2,2 ceil_mode=1"),
  "Conv 1x7x19x17 7x1x5x5 group=7 auto_pad=SAME_LOWER; BatchNormalization $ 7 7 7 +7; Add $ 1x7x19x17; HardSwish $",
  "Conv 1x130x7x7 67x130x3x3 67 pads=1,1,1,1; Relu $; Conv $ 33x67x1x1",
  "Conv 3x2x41 9x2x4 strides=3; AveragePool $ kernel_shape=4 pads=2,1 count_include_pad=1",
  "Conv 1x3x5x6x7 8x3x2x3x2; AveragePool $ kernel_shape=2,2,2 auto_pad=SAME_UPPER strides=2,1,2",
  "ConvTranspose 2x4x5x7 4x9x3x2 18 group=2 strides=2,3 pads=1,0,0,1 output_padding=1,2; Tanh $",
  NULL,
};

static const char *const products[] = {
  "MatMul 2x1x67x35 3x35x131; Add $ 131; Sigmoid $",
  "Gemm 2051x9 5x2051 5 transA=1 transB=1 alpha=0.5 beta=2; MatMul $ 5; MatMul $ 9x3",
  "Gemm 1x1030 77x1030 77 transB=1",
  "MatMul 3x0 0x5",
  "MatMul 260x129x9 260x9x65",
  NULL,
};

static GArray *
evaluate (const char *chain, const char *device, GschedDebugFlags flags)
{
  g_auto (GStrv) steps = g_strsplit (chain, "; ", -1);
  GschedTensor *result = NULL;
  GschedPlanOptions *options;
  GschedDebugFlags usual = the_flags;

  if (flags != 0)
    drop (the_context ());
  the_flags |= flags;
  g_set_object (&the_graph, keep (gsched_graph_new ()));
  options = keep (gsched_plan_options_new ());
  for (char **step = steps; *step != NULL; step++)
    result = apply_text (options, result, *step);
  OK (gsched_graph_expose (the_graph, "y", result, ERROR));
  pin_all (device);
  the_flags = usual;
  return read_output (run_to_end (KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR))),
                      "y");
}

/* The reference is the CPU's, without fusion. */
static void
compare (const char *const *chains)
{
  g_autoptr (GPtrArray) results = g_ptr_array_new ();

  for (gsize i = 0; chains[i] != NULL; i++)
    {
      g_ptr_array_add (results, evaluate (chains[i], "cpu", 0));
      g_ptr_array_add (results, evaluate (chains[i], "gpu0", 0));
    }
  for (gsize i = 0; chains[i] != NULL; i++)
    {
      GArray *expected = evaluate (chains[i], "cpu", i == 0 ? GSCHED_DEBUG_UNFUSED : 0);

      assert_close (results->pdata[2 * i], expected, 1e-6, chains[i]);
      assert_close (results->pdata[2 * i + 1], expected, 2e-5, chains[i]);
    }
}

TEST (elementwise_chains_agree, ONCE) { compare (elementwise); }

TEST (movements_agree, ONCE) { compare (movement); }

TEST (reductions_agree, ONCE) { compare (reductions); }

TEST (windows_agree, ONCE) { compare (windows); }

TEST (products_agree, ONCE) { compare (products); }

static void
expect (const char *chain, const char *numbers)
{
  g_auto (GStrv) steps = g_strsplit (chain, "; ", -1);
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *list, *input;

  /* The values go through a copy, so that the first operator cannot be folded. */
  g_set_object (&the_graph, keep (gsched_graph_new ()));
  list = apply_text (options, NULL, steps[0]);
  input =
      OK (gsched_graph_add_temporary (the_graph, NULL, gsched_tensor_get_dtype (list),
                                      keep_full (gsched_tensor_dup_shape (list), (GDestroyNotify) g_strfreev), ERROR));
  OK (gsched_graph_add_copy (the_graph, list, input, NULL, ERROR));
  OK (gsched_graph_expose (the_graph, "y", apply_text (options, input, steps[1]), ERROR));
  pin_all (the_device);
  assert_holds (
      gsched_run_get_output (
          run_to_end (KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR))), "y", NULL),
      numbers);
}

TEST (edge_values_are_defined, ON_CPU | ON_GPU)
{
  expect ("Identity f32#-1,0.9,255.9,300,nan,inf; Cast $ to=u8", "0,0,255,255,0,255");
  expect ("Identity f32#-2.7,2.7,nan; Cast $ to=i32", "-2,2,0");
  expect ("Identity i32#7,-7,5,-2147483648; Div $ i32#2,2,0,-1", "3,-3,0,-2147483648");
  expect ("Identity u8#200,3; Add $ u8#100", "44,103");
  expect ("Identity f32#nan,-1,2; Relu $", "nan,0,2");
  expect ("Identity f32#-100,100,0; Tanh $", "-1,1,0");
  expect ("Identity f32#-2,-2,0,4; Pow $ f32#3,0.5,0,0.5", "-8,nan,1,2");
  expect ("Identity f32#nan,-1,-2,-inf; Pow $ f32#3,inf,-inf,3", "nan,1,0,-inf");
  expect ("Identity f32#0,1,2,3,4,5; Resize $ scales=0.33333334 nearest_mode=floor", "1,4");
  expect ("Identity u8#0,1,2,3,4,5,6,7,8,9; Upsample $ scales=0.7", "0,2,3,5,6,8,9");
  expect ("Identity f32#1000,1000,-inf; Softmax $", "0.5,0.5,0");
  expect ("Identity i32#1,-3,3; Gather f32#5,6,7 $", "6,5,0");
}

/* 256 invocations for each of 65,535 workgroups reach 16,776,960. */
TEST (work_goes_past_65535_workgroups, ON_GPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *rows = apply_text (options, NULL, "Expand u8#1,2,3 shape=5600000,3");
  GschedTensor *picked = apply_text (options, apply_text (options, NULL, "Add u8:1 u8#0"), "Min $ u8#0");

  picked = apply_text (options, apply ("Add", rows, picked), "Gather $ i32#2,0,1 axis=1");
  OK (gsched_graph_expose (the_graph, "y", apply_text (options, picked, "Slice $ starts=0 ends=5600000 steps=5599999"),
                           ERROR));
  pin_all (the_device);
  assert_holds (
      gsched_run_get_output (
          run_to_end (KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR))), "y", NULL),
      "3,1,2,3,1,2");
}

TEST (eager_operators_match_a_graph, ON_CPU | ON_STAGED)
{
  GschedScheduler *scheduler = keep (gsched_scheduler_new (the_context ()));
  GschedBuffer *x = KEEP (gsched_buffer_new_from_floats (the_context (), (float[]){ 1, -2, 3 }, 3, ERROR));
  GschedWorkOptions *options = keep (gsched_work_options_new ());
  guint64 ticket;

  gsched_work_options_set_device (options, the_device);
  for (int round = 0; round < 2; round++)
    {
      g_autoptr (GPtrArray) both = OK (gsched_scheduler_apply (scheduler, "Concat", (GschedBuffer *[]){ x, x }, 2,
                                                               STRINGS ("axis=0"), options, NULL, ERROR));
      g_autoptr (GPtrArray) parts = OK (gsched_scheduler_apply (scheduler, "Split", (GschedBuffer **) both->pdata, 1,
                                                                STRINGS ("split=4,0,2"), options, NULL, ERROR));
      g_autoptr (GPtrArray) soft = OK (gsched_scheduler_apply (scheduler, "Softmax", (GschedBuffer **) parts->pdata + 2,
                                                               1, NULL, options, &ticket, ERROR));

      OK (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR));
      assert_holds (parts->pdata[0], "1,-2,3,1");
      g_assert_cmpuint (gsched_buffer_get_size (parts->pdata[1]), ==, 0);
      assert_holds (soft->pdata[0], "0.00669285,0.99330715");
    }
  FAILS (gsched_scheduler_apply (scheduler, "Reshape", (GschedBuffer *[]){ x, x }, 2, NULL, options, NULL, ERROR),
         UNSUPPORTED, "an attribute");
}

TEST (an_eager_operator_takes_a_slice_that_a_gpu_cannot_bind, ON_GPUS)
{
  GschedScheduler *scheduler = keep (gsched_scheduler_new (the_context ()));
  GschedBuffer *whole = KEEP (gsched_buffer_new_from_floats (the_context (), (float[]){ 1, -2, 3 }, 3, ERROR));
  GschedBuffer *slice = KEEP (gsched_buffer_slice (whole, 1, SHAPE (2), ERROR));
  GschedWorkOptions *options = keep (gsched_work_options_new ());

  gsched_work_options_set_device (options, the_device);
  for (int round = 0; round < 4; round++)
    {
      g_autoptr (GPtrArray) results =
          OK (gsched_scheduler_apply (scheduler, "Relu", &slice, 1, NULL, options, NULL, ERROR));

      assert_holds (results->pdata[0], "0,3");
    }
  assert_holds (whole, "1,-2,3");
}

TEST (wrong_calls_leave_the_graph_alone, ONCE)
{
  GschedTensor *x = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("2", "3"), ERROR));
  GschedTensor *other = OK (gsched_graph_add_input (the_graph, "other", "i32", STRINGS ("3"), ERROR));
  GschedTensor *image =
      OK (gsched_graph_add_input (the_graph, "image", "f32", STRINGS ("1", "1", "2", "2", "2"), ERROR));
  g_autoptr (GPtrArray) tensors = NULL;

  FAILS (gsched_graph_apply (the_graph, "Adam", &x, 1, NULL, ERROR), UNSUPPORTED, "no operator “Adam”");
  FAILS (gsched_graph_apply (the_graph, "Add", &x, 1, NULL, ERROR), INVALID, "argument 2 is missing");
  FAILS (gsched_graph_apply (the_graph, "Add", (GschedTensor *[]){ x, other }, 2, NULL, ERROR), INVALID, "f32 and i32");
  FAILS (gsched_graph_apply (the_graph, "MatMul", (GschedTensor *[]){ x, x }, 2, NULL, ERROR), INVALID,
         "f32 [2, 3] cannot be multiplied");
  FAILS (gsched_graph_apply (the_graph, "Relu", &x, 1, STRINGS ("alpha=1"), ERROR), UNSUPPORTED,
         "no attribute “alpha”");
  FAILS (gsched_graph_apply (the_graph, "Pad", &x, 1, STRINGS ("mode=mirror"), ERROR), UNSUPPORTED,
         "constant, reflect, edge, wrap");
  FAILS (gsched_graph_apply (the_graph, "ConvTranspose", (GschedTensor *[]){ image, image }, 2,
                             STRINGS ("output_shape=4"), ERROR),
         INVALID, "output_shape");
  FAILS (gsched_graph_apply (the_graph, "Softmax", &x, 1, STRINGS ("axis"), ERROR), INVALID, "strides=2,2");
  FAILS (gsched_graph_apply (the_graph, "Reshape", &x, 1, STRINGS ("shape=4,-1"), ERROR), INVALID,
         "not as many elements");
  FAILS (gsched_graph_add_operator (the_graph, "Split", &x, 1, NULL, STRINGS ("new", "other"), "cut", ERROR), INVALID,
         "Node “cut”: Split: Its result is f32 [1, 3]");
  OK (gsched_graph_retract (the_graph,
                            OK (gsched_graph_add_operator (the_graph, "Relu", &x, 1, NULL, NULL, NULL, ERROR)), ERROR));
  tensors = gsched_graph_list_tensors (the_graph);
  g_assert_cmpuint (tensors->len, ==, 3);
}
