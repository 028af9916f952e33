/* Sorts and scans of rows that are cut into parts. Each is compared with a plain loop.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "api/gsched-plan-private.h"
#include "support/operators.h"

#define LEAST_SHARED_BYTES 16384

/* A tensor whose rows lie along its middle axis. */
typedef struct
{
  const GschedDtype *dtype;
  gint64 n_before;
  gint64 length;
  gint64 n_after;
  guint8 *data;
} Rows;

static gint64
count_elements (const Rows *rows)
{
  return rows->n_before * rows->length * rows->n_after;
}

static gint64
find_index (const Rows *rows, gint64 row, gint64 column)
{
  return (row / rows->n_after * rows->length + column) * rows->n_after + row % rows->n_after;
}

static gpointer
get_element (const Rows *rows, gint64 index)
{
  return rows->data + index * gsched_dtype_size (rows->dtype);
}

static Rows
make_rows (const char *dtype, gint64 n_before, gint64 length, gint64 n_after)
{
  Rows rows = { OK (gsched_dtype_lookup (dtype, ERROR)), n_before, length, n_after };

  rows.data = keep_full (g_malloc0_n (count_elements (&rows), sizeof (guint64)), g_free);
  return rows;
}

/* Starts a graph whose one input has the rows. */
static GschedTensor *
start_graph (const Rows *rows, GschedPlanOptions *options)
{
  g_autoptr (GBytes) bytes = g_bytes_new (rows->data, count_elements (rows) * gsched_dtype_size (rows->dtype));
  GschedBuffer *buffer = KEEP (gsched_buffer_new_from_bytes (
      the_context (), rows->dtype->name, SHAPE (rows->n_before, rows->length, rows->n_after), bytes, ERROR));

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  OK (gsched_plan_options_set_input (options, "x", buffer, ERROR));
  return OK (gsched_graph_add_input (the_graph, "x", rows->dtype->name, STRINGS ("before", "length", "after"), ERROR));
}

/* With the shape of @like. */
static Rows
read_rows (GschedRun *run, const char *name, const Rows *like)
{
  GschedBuffer *buffer = OK (gsched_run_get_output (run, name, ERROR));
  Rows rows = *like;
  gsize size;

  rows.dtype = OK (gsched_dtype_lookup (gsched_buffer_get_dtype (buffer), ERROR));
  rows.data = keep_full (g_bytes_unref_to_data (OK (gsched_buffer_read (buffer, NULL, ERROR)), &size), g_free);
  g_assert_cmpuint (size, ==, count_elements (like) * gsched_dtype_size (rows.dtype));
  return rows;
}

static gboolean
is_on_cpu (void)
{
  return g_str_equal (the_device, "cpu");
}

static void
assert_same_shaders (GschedPlan *a, GschedPlan *b)
{
  g_assert_cmpuint (count_nodes (a), ==, count_nodes (b));
  for (guint i = 0; i < count_nodes (a); i++)
    {
      g_assert_nonnull (a->compilation->program->actions.data[i].shader);
      g_assert_true (a->compilation->program->actions.data[i].shader ==
                     b->compilation->program->actions.data[i].shader);
    }
}

/* Sorts */

typedef enum
{
  VALUES = 1 << 0,
  INDICES = 1 << 1,
  DESCENDING = 1 << 2,
} SortFlags;

/* Random bits, among which are many zeros, infinities and NaNs of both signs, and other repeats. */
static void
invent_keys (const Rows *rows)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (rows->length);
  guint64 sign = (guint64) 1 << (rows->dtype->bits - 1);
  guint64 infinity = sign - ((guint64) 1 << rows->dtype->fraction_bits);
  const guint64 special[] = { 0, 1, 0x100, infinity - 1, infinity, infinity + 1, sign - 1 };

  for (gint64 i = 0; i < count_elements (rows); i++)
    {
      guint64 bits = (guint64) g_rand_int (random) << 32 | g_rand_int (random);

      if (g_rand_int_range (random, 0, 4) == 0)
        bits = special[bits % G_N_ELEMENTS (special)] | (bits & sign);
      memcpy (get_element (rows, i), &bits, gsched_dtype_size (rows->dtype));
    }
}

static gboolean
is_nan (GschedNumber number)
{
  return number.kind == GSCHED_NUMBER_FLOAT && isnan (number.f);
}

static int
compare_numbers (GschedNumber a, GschedNumber b)
{
  if (is_nan (a) || is_nan (b))
    return is_nan (a) - is_nan (b);
  if (a.kind == GSCHED_NUMBER_FLOAT)
    return GSCHED_COMPARE (a.f, b.f);
  if (a.kind != b.kind)
    return a.kind == GSCHED_NUMBER_UNSIGNED ? 1 : -1;
  return GSCHED_COMPARE (a.i, b.i);
}

typedef struct
{
  GschedNumber number;
  gint64 column;
} Entry;

static int
compare_entries (gconstpointer a, gconstpointer b, gpointer flags)
{
  int order = compare_numbers (((const Entry *) a)->number, ((const Entry *) b)->number);

  return GPOINTER_TO_INT (flags) & DESCENDING ? -order : order;
}

static GArray *
sort_row (const Rows *rows, gint64 row, SortFlags flags)
{
  GArray *entries = g_array_new (FALSE, FALSE, sizeof (Entry));

  for (gint64 column = 0; column < rows->length; column++)
    {
      Entry entry = { gsched_number_load (rows->dtype, get_element (rows, find_index (rows, row, column))), column };

      g_array_append_val (entries, entry);
    }

  /* This sort is stable. */
  g_array_sort_with_data (entries, compare_entries, GINT_TO_POINTER (flags));
  return entries;
}

/* To the bit, but a narrow NaN only stays a NaN, since it passes through f32. */
static void
assert_same_element (const GschedDtype *dtype, gconstpointer got, gconstpointer expected)
{
  if (dtype->bits < 32 && is_nan (gsched_number_load (dtype, expected)))
    g_assert_true (is_nan (gsched_number_load (dtype, got)));
  else
    g_assert_cmpmem (got, gsched_dtype_size (dtype), expected, gsched_dtype_size (dtype));
}

static GschedPlan *
compile_sort (const Rows *x, SortFlags flags)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *input = start_graph (x, options);
  const char *const *attributes = STRINGS ("k=length", "axis=1", flags & DESCENDING ? "largest=1" : "largest=0");
  g_autoptr (GPtrArray) results = gsched_operation_list_results (
      OK (gsched_graph_add_operator (the_graph, "TopK", &input, 1, attributes, NULL, NULL, ERROR)));

  if (flags & VALUES)
    OK (gsched_graph_expose (the_graph, "values", results->pdata[0], ERROR));
  if (flags & INDICES)
    OK (gsched_graph_expose (the_graph, "indices", results->pdata[1], ERROR));
  return compile_pinned (the_device, options);
}

static GschedPlan *
check_sort (Rows x, SortFlags flags)
{
  Rows values = { 0 }, indices = { 0 };
  GschedPlan *plan;
  GschedRun *run;

  invent_keys (&x);
  plan = compile_sort (&x, flags);
  run = run_to_end (plan);
  if (flags & VALUES)
    values = read_rows (run, "values", &x);
  if (flags & INDICES)
    indices = read_rows (run, "indices", &x);

  for (gint64 row = 0; row < x.n_before * x.n_after; row++)
    {
      g_autoptr (GArray) entries = sort_row (&x, row, flags);

      for (gint64 column = 0; column < x.length; column++)
        {
          gint64 source = g_array_index (entries, Entry, column).column;
          gint64 index = find_index (&x, row, column);

          if (flags & VALUES)
            assert_same_element (x.dtype, get_element (&values, index), get_element (&x, find_index (&x, row, source)));
          if (flags & INDICES)
            g_assert_cmpint (*(gint64 *) get_element (&indices, index), ==, source);
        }
    }
  return plan;
}

/* The radix sort starts above 1,024 elements. Its parts have 3,840 on a GPU, and 65,536 on the CPU. */
TEST (sorts_cross_their_parts, ON_CPU | ON_GPU)
{
  gint64 part = is_on_cpu () ? 65536 : 3840;

  check_sort (make_rows ("f32", 2, 1025, 1), VALUES | INDICES);
  check_sort (make_rows ("f32", 2, 3839, 1), VALUES | INDICES | DESCENDING);
  check_sort (make_rows ("f32", 2, 3840, 1), VALUES | INDICES);
  check_sort (make_rows ("f32", 2, part + 1, 1), VALUES | INDICES | DESCENDING);
}

TEST (sorts_take_any_axis, ON_CPU | ON_GPU) { check_sort (make_rows ("u8", 2, 4099, 3), INDICES); }

TEST (sorts_take_every_dtype, ON_CPU)
{
  static const char *const dtypes[] = { "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "f64" };

  for (guint i = 0; i < G_N_ELEMENTS (dtypes); i++)
    check_sort (make_rows (dtypes[i], 1, 1500, 1), VALUES | INDICES | (i % 3 == 0 ? DESCENDING : 0));
}

TEST (sorts_move_narrow_and_wide_elements, ON_GPU)
{
  check_sort (make_rows ("f16", 2, 4001, 1), VALUES);
  check_sort (make_rows ("f64", 2, 4001, 1), VALUES | DESCENDING);
  if (!g_test_thorough ())
    return;

  get_described_gpu ()->limits.features &= ~GSCHED_FEATURE_BIT (INT64);
  check_sort (make_rows ("i64", 2, 4001, 1), VALUES);
}

/* Each of four passes is a histogram, a scan, and a kernel for each of the elements and the indices that is needed. */
TEST (sorts_move_only_what_is_needed, ON_CPU)
{
  g_assert_cmpuint (count_nodes (check_sort (make_rows ("i32", 1, 2000, 1), VALUES)), ==, 12);
  g_assert_cmpuint (count_nodes (check_sort (make_rows ("i32", 1, 2000, 1), INDICES)), ==, 15);
}

/* These shaders are unrolled, and the scan of so many bins has parts itself. */
TEST (sorts_suit_hardware_at_any_size, ON_GPU)
{
  Rows other = make_rows ("i16", 1, 1 << 17, 1);

  plan_as_for_hardware ();
  get_described_gpu ()->limits.max_shared_bytes = LEAST_SHARED_BYTES;
  assert_same_shaders (check_sort (make_rows ("i16", 1, 30 * 3840 + 7, 1), VALUES),
                       compile_sort (&other, VALUES | DESCENDING));
}

/* Constants are folded by the CPU, in the parts of a GPU. */
TEST (sorts_of_constants_are_folded, ON_GPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *y = apply_text (options, NULL, "Tile i32#2,0,1 repeats=3000");
  GschedPlan *plan;
  GArray *indices;

  OK (gsched_graph_expose (the_graph, "y", apply_text (options, y, "TopK $ k=9000 largest=0"), ERROR));
  plan = compile_pinned (the_device, options);
  /* Only the copy into the output is left. */
  g_assert_cmpuint (count_nodes (plan), ==, 1);
  indices = read_output (run_to_end (plan), "y");
  for (guint i = 0; i < 9000; i++)
    g_assert_cmpint ((int) g_array_index (indices, double, i), ==, i % 3000 * 3 + (i / 3000 + 1) % 3);
}

/* Scans */

/* The terms are small integers, so every sum is exact. */
static GschedPlan *
check_scan (Rows x, gboolean is_reversed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (x.length);
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *y;
  GschedPlan *plan;
  Rows sums;

  for (gint64 i = 0; i < count_elements (&x); i++)
    OK (gsched_number_store (gsched_number_from_int (g_rand_int_range (random, -3, 4)), x.dtype, get_element (&x, i),
                             ERROR));
  y = apply_text (options, start_graph (&x, options), is_reversed ? "CumSum $ axis=1 reverse=1" : "CumSum $ axis=1");
  OK (gsched_graph_expose (the_graph, "y", y, ERROR));
  plan = compile_pinned (the_device, options);
  sums = read_rows (run_to_end (plan), "y", &x);

  for (gint64 row = 0; row < x.n_before * x.n_after; row++)
    {
      double sum = 0;

      for (gint64 done = 0; done < x.length; done++)
        {
          gint64 index = find_index (&x, row, is_reversed ? x.length - 1 - done : done);

          sum += gsched_number_to_double (gsched_number_load (x.dtype, get_element (&x, index)));
          g_assert_cmpfloat (gsched_number_to_double (gsched_number_load (x.dtype, get_element (&sums, index))), ==,
                             sum);
        }
    }
  return plan;
}

/* A GPU scans a part in two chunks. */
TEST (scans_take_three_kernels_at_any_size, ON_GPU)
{
  const gint64 part = 3584;
  GschedPlan *plan;

  plan_as_for_hardware ();
  plan = check_scan (make_rows ("f32", 1, 3 * part, 1), FALSE);
  g_assert_cmpuint (count_nodes (plan), ==, 3);
  assert_same_shaders (plan, check_scan (make_rows ("f32", 1, 3 * part + 1, 1), FALSE));
  assert_same_shaders (plan, check_scan (make_rows ("f32", 1, 4 * part - 1, 1), FALSE));
  assert_same_shaders (plan, check_scan (make_rows ("f32", 1, 9 * part + part / 2 + 1, 1), FALSE));
}

TEST (scans_take_any_axis_and_dtype, ON_GPU)
{
  plan_as_for_hardware ();
  get_described_gpu ()->limits.max_shared_bytes = LEAST_SHARED_BYTES;
  g_assert_cmpuint (count_nodes (check_scan (make_rows ("i64", 1, 7201, 11), FALSE)), ==, 3);
  check_scan (make_rows ("f16", 3, 4099, 1), TRUE);
}

TEST (the_cpu_shares_a_long_scan_among_workers, ON_CPU)
{
  g_assert_cmpuint (count_nodes (check_scan (make_rows ("f32", 2, 400003, 1), FALSE)), ==, 3);
  check_scan (make_rows ("i32", 1, 270001, 2), TRUE);
}

TEST (scans_take_in_a_cast_and_an_epilogue, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  Rows x = make_rows ("u8", 1, 300000, 1);
  GschedTensor *y;
  GschedPlan *plan;
  GArray *sums;

  memset (x.data, 200, x.length);
  y = apply_text (options, apply_text (options, start_graph (&x, options), "Cast $ to=i32"), "CumSum $ axis=1");
  OK (gsched_graph_expose (the_graph, "y", apply ("Neg", y, NULL), ERROR));
  plan = compile_pinned (the_device, options);
  g_assert_cmpuint (count_nodes (plan), ==, 3);
  sums = read_output (run_to_end (plan), "y");
  for (guint i = 0; i < sums->len; i++)
    g_assert_cmpfloat (g_array_index (sums, double, i), ==, -200.0 * (i + 1));
}

/* The product of the second part alone is beyond f32. */
TEST (the_cpu_keeps_wide_carries, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  Rows x = make_rows ("f32", 1, 400000, 1);
  float *factors = get_element (&x, 0);
  Rows products;

  for (gint64 i = 0; i < x.length; i++)
    factors[i] = 1;
  factors[0] = 0x1p-100F;
  factors[200000] = factors[200001] = 0x1p100F;
  OK (gsched_graph_expose (the_graph, "y", apply_text (options, start_graph (&x, options), "CumProd $ axis=1"), ERROR));
  products = read_rows (run_to_end (compile_pinned (the_device, options)), "y", &x);
  g_assert_cmpfloat (*(float *) get_element (&products, x.length - 1), ==, 0x1p100F);
}
