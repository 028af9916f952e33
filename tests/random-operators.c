/* Random graphs of operators give the same results fused and unfused, and on the CPU and on a GPU.
 *
 * All values are whole numbers, and what is summed is clipped first. So the order of a sum cannot matter, and the
 * results must be equal. With "-m thorough" there are twenty times as many graphs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/operators.h"

#define MAX_RANK 5
#define MAX_ELEMENTS 3000
#define N_STEPS 10

static const char *const dtypes[] = {
  "bool", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "f32", "f64",
};

typedef struct
{
  GschedTensor *tensor;
  const char *dtype;
  int rank;
  int lengths[MAX_RANK];
  int count;
} Array;

typedef struct
{
  GRand *random;
  GschedPlanOptions *options;
  GString *log;
  Array arrays[N_STEPS + 1];
  int n_arrays;
} Maker;

/* From @low to @high, with both. */
static int
pick (const Maker *maker, int low, int high)
{
  return g_rand_int_range (maker->random, low, high + 1);
}

#define PICK_WORD(maker, ...) (STRINGS (__VA_ARGS__)[pick (maker, 0, G_N_ELEMENTS (STRINGS (__VA_ARGS__)) - 2)])

static int
pick_length (const Maker *maker)
{
  static const int lengths[] = { 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 6, 7, 8, 17, 33, 0 };

  return lengths[pick (maker, 0, G_N_ELEMENTS (lengths) - 1)];
}

/* It lasts to the end of the test. */
static const char *
join (const int *numbers, int count, const char *separator)
{
  GString *text = g_string_new (NULL);

  for (int i = 0; i < count; i++)
    g_string_append_printf (text, "%s%d", i > 0 ? separator : "", numbers[i]);
  return keep_full (g_string_free (text, FALSE), g_free);
}

static Array
describe (GschedTensor *tensor)
{
  g_auto (GStrv) shape = gsched_tensor_dup_shape (tensor);
  Array array = { .tensor = tensor, .dtype = gsched_tensor_get_dtype (tensor), .count = 1 };

  for (; shape[array.rank] != NULL; array.rank++)
    {
      array.lengths[array.rank] = (int) g_ascii_strtoll (shape[array.rank], NULL, 10);
      array.count *= array.lengths[array.rank];
    }
  return array;
}

static gboolean
is_bool (const char *dtype)
{
  return g_str_equal (dtype, "bool");
}

static gboolean
is_float (const char *dtype)
{
  return strchr (dtype, 'f') != NULL;
}

static int
get_lowest (const char *dtype)
{
  return is_bool (dtype) || dtype[0] == 'u' ? 0 : -5;
}

static Array
add_input (const Maker *maker, const char *dtype, const int *lengths, int rank)
{
  g_autoptr (GString) text = g_string_new (NULL);
  int count = 1;

  g_string_printf (text, "%s %s ", dtype, join (lengths, rank, "x"));
  g_string_append_printf (maker->log, "input %s\n", text->str);
  for (int axis = 0; axis < rank; axis++)
    count *= lengths[axis];
  for (int i = 0; i < count; i++)
    g_string_append_printf (text, "%s%d", i > 0 ? "," : "", pick (maker, get_lowest (dtype), is_bool (dtype) ? 1 : 5));
  return describe (input_from_text (maker->options, text->str, FALSE));
}

/* The @format gives a name and attributes. @args ends with NULL. */
G_GNUC_PRINTF (3, 4)
static Array
add_operator (const Maker *maker, GschedTensor **args, const char *format, ...)
{
  g_autofree char *text = NULL;
  g_auto (GStrv) words = NULL;
  GschedTensor *result;
  gsize n_args = 0;
  va_list values;

  va_start (values, format);
  text = g_strdup_vprintf (format, values);
  va_end (values);

  for (; args[n_args] != NULL; n_args++)
    g_string_append_printf (maker->log, "%s ", gsched_tensor_get_name (args[n_args]));
  words = g_strsplit (text, " ", -1);
  result = OK (gsched_graph_apply (the_graph, words[0], args, n_args, (const char *const *) words + 1, ERROR));
  g_string_append_printf (maker->log, "%s: %s\n", text, gsched_tensor_get_name (result));
  return describe (result);
}

#define ARGS(...) ((GschedTensor *[]){ __VA_ARGS__, NULL })

/* Steps. Each gives a new array from @x, which has at least one axis. */

static Array
as_type (const Maker *maker, Array x, const char *dtype)
{
  if (g_str_equal (x.dtype, dtype))
    return x;
  return add_operator (maker, ARGS (x.tensor), "Cast to=%s", dtype);
}

static Array
as_small_numbers (const Maker *maker, Array x)
{
  if (is_bool (x.dtype))
    return as_type (maker, x, "f32");
  return add_operator (maker, ARGS (x.tensor), "Clip min=%d max=9", get_lowest (x.dtype));
}

/* An earlier array of the same shape, or an input that broadcasts to it. */
static Array
find_partner (const Maker *maker, Array x, const char *dtype)
{
  Array earlier = maker->arrays[pick (maker, 0, maker->n_arrays - 1)];
  int first = pick (maker, 0, x.rank);

  if (earlier.rank == x.rank && memcmp (earlier.lengths, x.lengths, sizeof x.lengths) == 0)
    return as_type (maker, earlier, dtype);
  if (pick (maker, 0, 1))
    x.lengths[pick (maker, 0, x.rank - 1)] = 1;
  return add_input (maker, dtype, x.lengths + first, x.rank - first);
}

static Array
step_cast (const Maker *maker, Array x)
{
  return as_type (maker, x, dtypes[pick (maker, 0, G_N_ELEMENTS (dtypes) - 1)]);
}

static Array
step_combine (const Maker *maker, Array x)
{
  Array other = find_partner (maker, x, x.dtype);

  if (is_bool (x.dtype))
    return add_operator (maker, ARGS (x.tensor, other.tensor), "%s", PICK_WORD (maker, "And", "Or", "Xor"));
  return add_operator (maker, ARGS (other.tensor, x.tensor), "%s",
                       PICK_WORD (maker, "Add", "Add", "Sub", "Sub", "Mul", "Mul", "Max", "Min", "Less"));
}

static Array
step_choose (const Maker *maker, Array x)
{
  Array condition = find_partner (maker, x, "bool");
  Array other = find_partner (maker, x, x.dtype);

  return add_operator (maker, ARGS (condition.tensor, x.tensor, other.tensor), "Where");
}

static Array
step_transpose (const Maker *maker, Array x)
{
  int order[MAX_RANK] = { 0 };

  for (int axis = 0; axis < x.rank; axis++)
    {
      int other = pick (maker, 0, axis);

      order[axis] = order[other];
      order[other] = axis;
    }
  return add_operator (maker, ARGS (x.tensor), "Transpose perm=%s", join (order, x.rank, ","));
}

static Array
step_reshape (const Maker *maker, Array x)
{
  int lengths[MAX_RANK] = { 0 };
  int rank = pick (maker, 1, MAX_RANK);
  int left = x.count;

  for (int axis = 1; axis < rank; axis++)
    {
      lengths[axis] = pick (maker, 1, 8);
      while (left % lengths[axis] != 0)
        lengths[axis]--;
      left /= lengths[axis];
    }
  lengths[0] = left;
  return add_operator (maker, ARGS (x.tensor), "Reshape allowzero=1 shape=%s", join (lengths, rank, ","));
}

static Array
step_slice (const Maker *maker, Array x)
{
  int axis = pick (maker, 0, x.rank - 1);
  int step = pick (maker, 1, 2);
  int start = pick (maker, 0, x.lengths[axis] / 2);

  if (pick (maker, 0, 1))
    return add_operator (maker, ARGS (x.tensor), "Slice axes=%d starts=%d ends=9999 steps=%d", axis, start, step);
  return add_operator (maker, ARGS (x.tensor), "Slice axes=%d starts=%d ends=-9999 steps=%d", axis, -1 - start, -step);
}

static Array
step_pad (const Maker *maker, Array x)
{
  int axis = pick (maker, 0, x.rank - 1);
  int pads[] = { 0, 0 };
  const char *mode = "constant";

  pads[0] = pick (maker, 0, 2);
  pads[1] = pick (maker, 0, 2);
  if (x.lengths[axis] > 2)
    mode = PICK_WORD (maker, "constant", "constant", "edge", "reflect", "wrap");
  return add_operator (maker, ARGS (x.tensor), "Pad axes=%d pads=%s mode=%s value=%d", axis, join (pads, 2, ","), mode,
                       pick (maker, 0, 1));
}

static Array
step_expand (const Maker *maker, Array x)
{
  for (int axis = 0; axis < x.rank; axis++)
    if (x.lengths[axis] == 1)
      x.lengths[axis] = pick (maker, 1, 3);
  return add_operator (maker, ARGS (x.tensor), "Expand shape=%s", join (x.lengths, x.rank, ","));
}

static Array
step_concat (const Maker *maker, Array x)
{
  int axis = pick (maker, 0, x.rank - 1);
  Array other = x;

  other.lengths[axis] = pick (maker, 0, 3);
  if (pick (maker, 0, 1))
    other = add_input (maker, x.dtype, other.lengths, other.rank);
  return add_operator (maker, ARGS (other.tensor, x.tensor), "Concat axis=%d", axis);
}

static Array
step_gather (const Maker *maker, Array x)
{
  int count = pick (maker, 1, 6);
  Array indices = add_input (maker, PICK_WORD (maker, "i32", "i64"), &count, 1);

  return add_operator (maker, ARGS (x.tensor, indices.tensor), "Gather axis=%d", pick (maker, 0, x.rank - 1));
}

static Array
step_reduce (const Maker *maker, Array x)
{
  int axis = pick (maker, 0, x.rank - 1);
  const char *name = PICK_WORD (maker, "ReduceSum", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceL1");

  x = as_small_numbers (maker, x);
  if (x.lengths[axis] > 0 && pick (maker, 0, 4) == 0)
    return add_operator (maker, ARGS (x.tensor), "ArgMax axis=%d", axis);
  if (pick (maker, 0, 3) == 0)
    return add_operator (maker, ARGS (x.tensor), "CumSum axis=%d reverse=%d", axis, pick (maker, 0, 1));
  if (axis > 0 && pick (maker, 0, 2) == 0)
    return add_operator (maker, ARGS (x.tensor), "%s axes=0,%d", name, axis);
  return add_operator (maker, ARGS (x.tensor), "%s axes=%d keepdims=%d", name, axis, pick (maker, 0, 1));
}

static Array
step_multiply (const Maker *maker, Array x)
{
  Array other;

  x = other = as_small_numbers (maker, x);
  if (x.rank > 1 && pick (maker, 0, 1))
    {
      other.lengths[x.rank - 1] = x.lengths[x.rank - 2];
      other.lengths[x.rank - 2] = pick (maker, 1, 9);
      other = add_input (maker, x.dtype, other.lengths, x.rank);
      return add_operator (maker, ARGS (other.tensor, x.tensor), "MatMul");
    }
  other = add_input (maker, x.dtype, (int[]){ x.lengths[x.rank - 1], pick (maker, 1, 9) }, 2);
  return add_operator (maker, ARGS (x.tensor, other.tensor), "MatMul");
}

static Array
step_window (const Maker *maker, Array x)
{
  int weights[MAX_RANK] = { x.lengths[1], 1 };
  int strides[MAX_RANK] = { 0 };
  const char *name = PICK_WORD (maker, "Conv", "ConvTranspose", "MaxPool");
  int groups = 1;

  if (x.rank < 3 || x.count == 0)
    return step_reshape (maker, x);

  x = as_small_numbers (maker, as_type (maker, x, is_float (x.dtype) ? x.dtype : "f32"));
  for (int axis = 2; axis < x.rank; axis++)
    {
      weights[axis] = pick (maker, 1, 3);
      strides[axis - 2] = pick (maker, 1, 2);
    }
  if (g_str_equal (name, "MaxPool"))
    return add_operator (maker, ARGS (x.tensor), "MaxPool auto_pad=SAME_UPPER kernel_shape=%s strides=%s",
                         join (weights + 2, x.rank - 2, ","), join (strides, x.rank - 2, ","));

  if (pick (maker, 0, 1))
    groups = x.lengths[1];
  else if (g_str_equal (name, "Conv"))
    memcpy (weights, (int[]){ pick (maker, 1, 5), x.lengths[1] }, 2 * sizeof (int));
  return add_operator (maker, ARGS (x.tensor, add_input (maker, x.dtype, weights, x.rank).tensor),
                       "%s auto_pad=SAME_LOWER group=%d strides=%s", name, groups, join (strides, x.rank - 2, ","));
}

/* Graphs */

static Array
add_step (const Maker *maker)
{
  static Array (*const steps[]) (const Maker *, Array) = {
    step_cast,    step_cast,      step_combine,   step_combine, step_combine, step_combine,  step_choose,
    step_reshape, step_reshape,   step_transpose, step_slice,   step_pad,     step_expand,   step_concat,
    step_gather,  step_transpose, step_reduce,    step_reduce,  step_window,  step_multiply,
  };
  Array x = maker->arrays[maker->n_arrays - 1];

  if (pick (maker, 0, 5) == 0)
    x = maker->arrays[pick (maker, 0, maker->n_arrays - 1)];
  if (x.rank == 0)
    return step_reshape (maker, x);
  if (x.count > MAX_ELEMENTS)
    return step_slice (maker, x);
  return steps[pick (maker, 0, G_N_ELEMENTS (steps) - 1)](maker, x);
}

/* Makes the graph of that seed, and gives its two outputs. */
static GPtrArray *
run_graph (guint seed, const char *device, GString *log)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  Maker maker = { .random = random, .options = keep (gsched_plan_options_new ()), .log = log };
  GPtrArray *outputs = keep_full (g_ptr_array_new (), (GDestroyNotify) g_ptr_array_unref);
  int lengths[MAX_RANK] = { 0 };
  int rank = pick (&maker, 1, 4);
  GschedRun *run;

  g_string_printf (log, "Graph %u on %s:\n", seed, device);
  g_set_object (&the_graph, keep (gsched_graph_new ()));
  for (int axis = 0; axis < rank; axis++)
    lengths[axis] = pick_length (&maker);
  maker.arrays[maker.n_arrays++] = add_input (&maker, dtypes[seed % G_N_ELEMENTS (dtypes)], lengths, rank);
  for (; maker.n_arrays <= N_STEPS; maker.n_arrays++)
    maker.arrays[maker.n_arrays] = add_step (&maker);

  OK (gsched_graph_expose (the_graph, "last", maker.arrays[N_STEPS].tensor, ERROR));
  OK (gsched_graph_expose (the_graph, "other", maker.arrays[pick (&maker, 1, N_STEPS)].tensor, ERROR));
  run = run_to_end (compile_pinned (device, maker.options));
  g_ptr_array_add (outputs, read_output (run, "last"));
  g_ptr_array_add (outputs, read_output (run, "other"));
  return outputs;
}

/* The reference is the CPU's, without fusion. */
static void
compare_graphs (guint n_graphs)
{
  g_autoptr (GPtrArray) results = g_ptr_array_new ();
  g_autoptr (GString) log = g_string_new (NULL);

  if (g_test_thorough ())
    n_graphs *= 20;
  for (guint seed = 0; seed < n_graphs; seed++)
    g_ptr_array_add (results, run_graph (seed, the_device, log));

  drop (the_context ());
  the_flags |= GSCHED_DEBUG_UNFUSED;
  for (guint seed = 0; seed < n_graphs; seed++)
    {
      const GPtrArray *expected = run_graph (seed, "cpu", log);
      const GPtrArray *got = results->pdata[seed];

      for (guint i = 0; i < expected->len; i++)
        assert_close (got->pdata[i], expected->pdata[i], 0, log->str);
    }
}

TEST (fusion_changes_no_result, ON_CPU) { compare_graphs (20 * G_N_ELEMENTS (dtypes)); }

/* On lavapipe the shaders of one graph take most of a second. */
TEST (a_gpu_agrees_with_the_cpu, ON_GPU) { compare_graphs (5); }
