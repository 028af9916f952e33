/* Channels last and half precision: they change where and how values lie, and hardly what a network gives.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "api/gsched-plan-private.h"
#include "support/operators.h"

#define EXACT_ERROR 2e-5
#define HALF_ERROR 1e-2

static GschedPlanOptions *the_options;
static GRand *the_random;

static void
start (GschedPrecision precision, guint seed)
{
  the_options = keep (g_object_new (GSCHED_TYPE_PLAN_OPTIONS, "precision", precision, NULL));
  the_random = keep_full (g_rand_new_with_seed (seed), (GDestroyNotify) g_rand_free);
  g_set_object (&the_graph, keep (gsched_graph_new ()));
  gsched_plan_options_set_keep_ir (the_options, TRUE);
}

static int
pick (int low, int high)
{
  return g_rand_int_range (the_random, low, high + 1);
}

G_GNUC_PRINTF (2, 3)
static GschedTensor *
then (GschedTensor *previous, const char *format, ...)
{
  g_autofree char *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  return apply_text (the_options, previous, text);
}

static GschedTensor *
add_weights (double limit, const gint64 *shape, gsize rank)
{
  g_autoptr (GBytes) bytes = NULL;
  gsize count = 1;
  float *elements;

  for (gsize axis = 0; axis < rank; axis++)
    count *= shape[axis];
  elements = g_new (float, count);
  for (gsize i = 0; i < count; i++)
    elements[i] = (float) g_rand_double_range (the_random, -limit, limit);
  bytes = g_bytes_new_take (elements, count * sizeof (float));
  return OK (gsched_graph_add_constant (the_graph, NULL, "f32", shape, rank, bytes, ERROR));
}

static GschedTensor *
apply_with (const char *op, GschedTensor *a, GschedTensor *b, const char *attributes)
{
  g_auto (GStrv) words = g_strsplit (attributes, " ", -1);

  return OK (gsched_graph_apply (the_graph, op, (GschedTensor *[]){ a, b }, 2, (const char *const *) words, ERROR));
}

/* It keeps the size of the picture, and about that of the values. */
static GschedTensor *
convolve (GschedTensor *x, int n_inputs, int n_outputs, int groups, int side)
{
  GschedTensor *weights =
      add_weights (sqrt (3.0 * groups / n_inputs) / side, SHAPE (n_outputs, n_inputs / groups, side, side));
  g_autofree char *attributes = g_strdup_printf ("group=%d auto_pad=SAME_UPPER", groups);

  return apply ("Add", apply_with ("Conv", x, weights, attributes), add_weights (0.5, SHAPE (n_outputs, 1, 1)));
}

static GschedPlan *
compile_to (GschedTensor *y, const char *device)
{
  OK (gsched_graph_expose (the_graph, "y", y, ERROR));
  return compile_pinned (device, the_options);
}

static GArray *
evaluate (GschedTensor *y, const char *device)
{
  return read_output (run_to_end (compile_to (y, device)), "y");
}

static gboolean
ir_has (GschedPlan *plan, const char *text)
{
  g_autofree char *ir = OK (gsched_plan_to_ir (plan, ERROR));

  return strstr (ir, text) != NULL;
}

/* Random networks */

#define N_LAYER_KINDS 12

/* One of the things that networks do between convolutions. @channels is a multiple of 4, before and after. */
static GschedTensor *
add_layer (GschedTensor *x, int *channels, int kind)
{
  int n = *channels;

  switch (kind)
    {
    case 0:
      return apply ("Add", x, then (convolve (x, n, n, 1, pick (1, 3)), "Relu $"));
    case 1:
      return convolve (x, n, n, n, pick (2, 4));
    case 2:
      return convolve (x, n, n, 2, 3);
    case 3:
      return then (x, "MaxPool $ kernel_shape=3,2 strides=2,1 pads=1,0,1,1");
    case 4:
      *channels += 4;
      return apply_with ("Concat", convolve (x, n, 4, 1, 1), x, "axis=1");
    case 5:
      *channels = 4;
      return then (convolve (x, n, 16, 1, 1), "DepthToSpace $ blocksize=2 mode=%s", pick (0, 1) ? "DCR" : "CRD");
    case 6:
      return then (x, "Resize $ scales=1,1,1.5,2 mode=%s", pick (0, 1) ? "linear" : "nearest");
    case 7:
      *channels = 4;
      return then (x, "Pad $ pads=0,0,1,0,0,%d,0,2 mode=%s", 4 - n, pick (0, 1) ? "edge" : "constant");
    case 8:
      return apply ("Mul", x, then (convolve (then (x, "GlobalAveragePool $"), n, n, 1, 1), "Sigmoid $"));
    case 9:
      return apply_with ("ConvTranspose", x, add_weights (1 / sqrt (n), SHAPE (n, n, 3, 2)), "strides=2,1");
    case 10:
      return then (then (x, "Transpose $ perm=0,1,3,2"), "Softmax $ axis=%d", pick (1, 3));
    default:
      return apply_with ("Concat", x, then (x, "AveragePool $ kernel_shape=2,2 pads=1,1,0,0"), "axis=3");
    }
}

/* The seeds take turns at the kinds, so that a few cover them all. */
static GschedTensor *
add_network (guint seed, int n_layers)
{
  int n_inputs = seed % 2 ? 3 : 9;
  int channels = 4 * pick (2, 4);
  g_autofree char *shape = g_strdup_printf ("%dx%dx%dx%d", 1 + seed % 3 / 2, n_inputs, pick (3, 7), pick (3, 7));
  GschedTensor *x = convolve (random_input (the_options, shape), n_inputs, channels, 1, 3);

  for (int layer = 0; layer < n_layers; layer++)
    x = add_layer (x, &channels, seed < 4 ? (int) (seed + 4 * layer) % N_LAYER_KINDS : pick (0, N_LAYER_KINDS - 1));
  if (pick (0, 1))
    return then (x, "Flatten $");
  return convolve (x, channels, pick (1, 9), 1, pick (1, 3));
}

/* Operators that are not fused keep their own layouts. */
static GArray *
evaluate_plainly (guint seed, int n_layers)
{
  GArray *values;

  drop_everything ();
  the_flags |= GSCHED_DEBUG_UNFUSED;
  start (GSCHED_PRECISION_EXACT, seed);
  values = g_array_ref (evaluate (add_network (seed, n_layers), "cpu"));
  drop_everything ();
  the_flags &= ~GSCHED_DEBUG_UNFUSED;
  return keep_full (values, (GDestroyNotify) g_array_unref);
}

static void
check_networks (guint n_seeds, GschedPrecision precision, const char *device, double error)
{
  for (guint seed = 0; seed < n_seeds * (g_test_thorough () ? 10 : 1); seed++)
    {
      GArray *expected = evaluate_plainly (seed, 3);
      g_autofree char *what = g_strdup_printf ("seed %u", seed);
      GschedPlan *plan;

      start (precision, seed);
      plan = compile_to (add_network (seed, 3), device);
      g_assert_true (ir_has (plan, "i1 last"));
      g_assert_cmpint (ir_has (plan, "as f16"), ==, precision == GSCHED_PRECISION_HALF);
      assert_close (read_output (run_to_end (plan), "y"), expected, error, what);
    }
}

TEST (channels_last_gives_what_plain_layouts_do, ONCE)
{
  check_networks (24, GSCHED_PRECISION_EXACT, "cpu", EXACT_ERROR);
}

TEST (half_is_close_to_exact, ONCE) { check_networks (4, GSCHED_PRECISION_HALF, "gpu0", HALF_ERROR); }

/* Depthwise convolutions */

typedef struct
{
  const char *input;
  int n_channels;
  int height, width; /* of the window; a sequence has a height of 0 */
  const char *attributes;
  const char *shape; /* as the shader defines it */
} Depthwise;

static GschedTensor *
build_depthwise (const Depthwise *layer)
{
  g_autofree char *attributes = g_strdup_printf ("group=%d %s", layer->n_channels, layer->attributes);
  GschedTensor *weights;

  if (layer->height == 0)
    weights = add_weights (1, SHAPE (layer->n_channels, 1, layer->width));
  else
    weights = add_weights (1, SHAPE (layer->n_channels, 1, layer->height, layer->width));
  return then (apply_with ("Conv", random_input (the_options, layer->input), weights, attributes),
               "Transpose $ perm=%s", layer->height == 0 ? "0,2,1" : "0,2,3,1");
}

TEST (depthwise_windows_share_wide_loads, ON_GPU)
{
  static const Depthwise layers[] = {
    { "2x64x13x11", 64, 3, 3, "pads=1,1,1,1", "RUN 8\n#define STRIP 4\n#define SLIDE 1\n" },
    { "1x132x11x22", 132, 2, 5, "pads=0,2,1,1 strides=1,2", "RUN 4\n#define STRIP 4\n#define SLIDE 2\n" },
    { "1x9x250", 9, 0, 9, "pads=0,0", "RUN 1\n#define STRIP 4\n#define SLIDE 1\n" },
    { "2x64x9x13", 64, 3, 3, "pads=2,2,2,2 dilations=2,2", "RUN 4\n#define STRIP 1\n" },
  };

  get_described_gpu ()->limits.n_cores = 1;
  for (gsize i = 0; i < G_N_ELEMENTS (layers); i++)
    {
      GschedPlan *plan;
      GArray *expected;

      start (GSCHED_PRECISION_EXACT, 0);
      expected = evaluate (build_depthwise (&layers[i]), "cpu");
      start (GSCHED_PRECISION_HALF, 0);
      plan = compile_to (build_depthwise (&layers[i]), the_device);
      g_assert_true (last_shader_has (plan, layers[i].shape));
      assert_close (read_output (run_to_end (plan), "y"), expected, 2e-3, layers[i].input);
    }
}

/* ShuffleNet's shuffle of two groups. The input has runs of four channels, which cross from one group to the other. */
static GschedTensor *
build_shuffled_results (void)
{
  GschedTensor *y = convolve (random_input (the_options, "1x12x5x7"), 12, 12, 12, 3);

  return apply_chain (the_options, y, "Reshape $ i64#2,6,5,7; Transpose $ perm=1,0,2,3; Reshape $ i64#1,12,5,7");
}

static GschedTensor *
build_shuffled_weights (void)
{
  return then (NULL, "Einsum 6x2x3x3 5x3x3x2x6 equation=baji,cijab->cab");
}

TEST (depthwise_channels_may_be_shuffled, ON_GPU)
{
  GschedTensor *(*const builds[]) (void) = { build_shuffled_results, build_shuffled_weights };

  for (gsize i = 0; i < G_N_ELEMENTS (builds); i++)
    {
      GschedPlan *plan;
      GArray *expected;

      start (GSCHED_PRECISION_EXACT, 0);
      expected = evaluate (builds[i](), "cpu");
      start (GSCHED_PRECISION_HALF, 0);
      plan = compile_to (builds[i](), the_device);
      g_assert_true (last_shader_has (plan, "#define STRIP"));
      assert_close (read_output (run_to_end (plan), "y"), expected, 2e-3, "shuffled channels");
    }
}

/* Rough functions */

static GschedTensor *
build_activations (void)
{
  GschedTensor *x = then (NULL, "Mul 40x16 f32#3");

  return then (apply ("Add", then (x, "Gelu $"), then (x, "Sigmoid $")), "Cast $ to=f16");
}

/* A quotient that is a bit too small would have the next lower floor. */
static GschedTensor *
build_floors (void)
{
  GschedTensor *divisors = then (NULL, "Add +40x16 f32#0");

  return then (then (apply ("Div", then (divisors, "Mul $ f32#2"), divisors), "Floor $"), "Cast $ to=f16");
}

TEST (functions_are_rough_only_where_f16_hides_it, ON_GPU)
{
  GschedPlan *plan;
  GArray *expected;

  start (GSCHED_PRECISION_EXACT, 0);
  expected = evaluate (build_activations (), "cpu");
  start (GSCHED_PRECISION_HALF, 0);
  plan = compile_to (build_activations (), the_device);
  g_assert_true (last_shader_has (plan, "= rough_erf"));
  assert_close (read_output (run_to_end (plan), "y"), expected, 0x1p-10, "activations");

  start (GSCHED_PRECISION_HALF, 0);
  plan = compile_to (build_floors (), the_device);
  g_assert_true (last_shader_has (plan, "= op_div"));
  expected = read_output (run_to_end (plan), "y");
  for (guint i = 0; i < expected->len; i++)
    g_assert_cmpfloat (g_array_index (expected, double, i), ==, 2);
}

/* What must stay f32 */

typedef GschedTensor *(*Builder) (void);

static GschedTensor *
multiply_by_weights (GschedTensor *x)
{
  return apply ("MatMul", x, add_weights (0.5, SHAPE (16, 16)));
}

static GschedTensor *
build_plain (void)
{
  return multiply_by_weights (random_input (the_options, "9x16"));
}

static GschedTensor *
build_masked (void)
{
  return multiply_by_weights (apply ("Mul", then (NULL, "Floor +9x16"), then (NULL, "Neg f32#3e36")));
}

static GschedTensor *
build_tiny (void)
{
  return multiply_by_weights (then (NULL, "Mul 9x16 f32#1e-9"));
}

static GschedTensor *
build_power (void)
{
  return multiply_by_weights (then (then (NULL, "Mul 9x16 f32#300"), "Mul $ $"));
}

static GschedTensor *
build_counts (void)
{
  return multiply_by_weights (then (then (NULL, "Mul i32:9x16 i32#1001"), "Cast $ to=f32"));
}

static GschedTensor *
build_large_weights (void)
{
  return apply ("MatMul", random_input (the_options, "9x16"), add_weights (1e6, SHAPE (16, 16)));
}

static GschedTensor *
build_coordinates (void)
{
  return apply ("MatMul", random_input (the_options, "50x3"), add_weights (1, SHAPE (3, 3)));
}

static GschedTensor *
build_spectrum (void)
{
  return then (then (NULL, "Relu 9x30x1"), "DFT $ axis=1");
}

TEST (what_f16_cannot_hold_stays_f32, ONCE)
{
  const Builder builders[] = { build_masked,        build_tiny,        build_power,   build_counts,
                               build_large_weights, build_coordinates, build_spectrum };

  start (GSCHED_PRECISION_HALF, 0);
  g_assert_true (ir_has (compile_to (build_plain (), "gpu0"), "f16"));

  for (gsize i = 0; i < G_N_ELEMENTS (builders); i++)
    {
      start (GSCHED_PRECISION_HALF, 0);
      g_assert_false (ir_has (compile_to (builders[i](), "gpu0"), "f16"));
    }
}

TEST (the_cpu_stays_exact, ONCE)
{
  start (GSCHED_PRECISION_HALF, 0);
  g_assert_false (ir_has (compile_to (build_plain (), "cpu"), "f16"));
}

/* Embeddings, and attention in which a mask of -3.4e38 hides all of one row. */
static GschedTensor *
build_attention (void)
{
  GschedTensor *x = apply_with ("Gather", add_weights (1, SHAPE (4096, 16)), random_input (the_options, "u8:9"), "");
  GschedTensor *keys = then (multiply_by_weights (x), "Transpose $");
  GschedTensor *mask = then (then (NULL, "Mul f32#0,0,1,0,0,0,0,0,0 f32#-3.4e38"), "Reshape $ shape=9,1");
  GschedTensor *scores = apply ("Add", apply ("MatMul", multiply_by_weights (x), keys), mask);

  return apply ("Add", x, apply ("MatMul", then (scores, "Softmax $"), multiply_by_weights (x)));
}

/* The bytes of the constants that are read. */
static guint64
count_constant_bytes (GschedPlan *plan)
{
  const GschedProgram *program = plan->compilation->program;
  guint64 bytes = 0;

  GSCHED_EACH (port, &program->ports)
    {
      gboolean is_used = FALSE;

      GSCHED_EACH (use, &program->problem.uses)
        is_used |= use->root == port->root;
      if (is_used && port->constant != NULL)
        bytes += g_bytes_get_size (port->constant);
    }
  return bytes;
}

TEST (attention_takes_half_the_memory, ONCE)
{
  GschedPlan *exact, *half;

  start (GSCHED_PRECISION_EXACT, 1);
  exact = compile_to (build_attention (), "cpu");
  start (GSCHED_PRECISION_HALF, 1);
  half = compile_to (build_attention (), "gpu0");

  g_assert_cmpuint (count_constant_bytes (half), <, count_constant_bytes (exact) * 51 / 100);
  assert_close (read_output (run_to_end (half), "y"), read_output (run_to_end (exact), "y"), HALF_ERROR, "attention");
}

/* Its steps are sums of products with the weights of its state. Those may be an output too. */
static GschedTensor *
build_recurrent (gboolean gives_weights)
{
  GschedTensor *args[] = { random_input (the_options, "3x1x8"), add_weights (0.3, SHAPE (1, 256, 8)),
                           add_weights (0.1, SHAPE (1, 256, 256)) };

  if (gives_weights)
    OK (gsched_graph_expose (the_graph, "weights", then (args[2], "Transpose $ perm=0,2,1"), ERROR));
  return OK (gsched_graph_apply (the_graph, "RNN", args, G_N_ELEMENTS (args), NULL, ERROR));
}

TEST (a_recurrent_layer_takes_half_the_memory, ONCE)
{
  GschedPlan *exact, *half;
  GschedRun *expected;

  start (GSCHED_PRECISION_EXACT, 1);
  exact = compile_to (build_recurrent (FALSE), "cpu");
  start (GSCHED_PRECISION_HALF, 1);
  half = compile_to (build_recurrent (FALSE), "gpu0");
  g_assert_cmpuint (count_constant_bytes (half), <, count_constant_bytes (exact) * 52 / 100);
  assert_close (read_output (run_to_end (half), "y"), read_output (run_to_end (exact), "y"), HALF_ERROR, "states");

  start (GSCHED_PRECISION_EXACT, 1);
  expected = run_to_end (compile_to (build_recurrent (TRUE), "cpu"));
  start (GSCHED_PRECISION_HALF, 1);
  half = compile_to (build_recurrent (TRUE), "gpu0");
  assert_close (read_output (run_to_end (half), "weights"), read_output (expected, "weights"), 0, "weights");
}

/* The features are stored for two users, and one of them finds their largest again by comparing. */
static GschedTensor *
build_peaks (void)
{
  GschedTensor *x = then (convolve (random_input (the_options, "1x8x5x5"), 8, 8, 1, 1), "Mul $ f32#1.1");

  return then (then (apply ("Equal", x, then (x, "ReduceMax $ axes=1")), "Cast $ to=f32"), "ReduceMax $ axes=1");
}

TEST (what_is_compared_keeps_its_digits, ONCE)
{
  GArray *found;

  start (GSCHED_PRECISION_HALF, 0);
  found = evaluate (build_peaks (), "gpu0");
  for (guint i = 0; i < found->len; i++)
    g_assert_cmpfloat (g_array_index (found, double, i), ==, 1);
}

/* Each round adds less than the last bit of an f16 to a state that is also the operand of a product. */
static GschedPlan *
compile_slow_state (GschedPrecision precision)
{
  GschedTensor *x, *state, *product, *next;

  start (precision, 0);
  x = then (NULL, "Add 16x16 f32#4");
  state = OK (gsched_graph_add_output (the_graph, "state", "f32", STRINGS ("16", "16"), ERROR));
  product = OK (gsched_graph_add_output (the_graph, "product", "f32", STRINGS ("16", "16"), ERROR));
  OK (gsched_graph_add_copy (the_graph, x, state, NULL, ERROR));
  OK (gsched_graph_begin_repeat (the_graph, "10", NULL, NULL, NULL, ERROR));
  next = then (state, "Add $ f32#0.0001");
  OK (gsched_graph_add_copy (the_graph, apply ("MatMul", next, add_weights (1, SHAPE (16, 16))), product, NULL, ERROR));
  OK (gsched_graph_add_operator (the_graph, "Identity", &next, 1, NULL, STRINGS ("state"), NULL, ERROR));
  OK (gsched_graph_end_repeat (the_graph, ERROR));
  return compile_pinned ("gpu0", the_options);
}

TEST (an_output_that_is_multiplied_keeps_its_digits, ONCE)
{
  GArray *expected = read_output (run_to_end (compile_slow_state (GSCHED_PRECISION_EXACT)), "state");

  assert_close (read_output (run_to_end (compile_slow_state (GSCHED_PRECISION_HALF)), "state"), expected, 0, "state");
}
