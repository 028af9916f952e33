/* Lengths with names keep their values as they are simplified, and stay short.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-dim.h"
#include "support/operators.h"

#define N_SAMPLES 24

/* A length, and what it must come to for each sample of the names. */
typedef struct
{
  GschedDim dim;
  gint64 values[N_SAMPLES];
} Sampled;

static char *
write_dim (GschedAlgebra *algebra, GschedDim dim)
{
  g_auto (GschedValue) value = { 0 };
  g_auto (GStrv) texts = NULL;

  gsched_dim_append_to (algebra, dim, &value);
  texts = gsched_value_to_texts (&value);
  return g_strdup (texts[0]);
}

static GschedDim
read_dim (GschedAlgebra *algebra, const char *text)
{
  return gsched_dim_from_term (algebra, &(GschedTerm){ .expression = (char *) text });
}

static gint64
evaluate (const char *text, gint64 a, gint64 b, gint64 c)
{
  g_autoptr (GHashTable) numbers = gsched_numbers_new ();
  GschedNumber result;

  gsched_numbers_set (numbers, "a", gsched_number_from_int (a));
  gsched_numbers_set (numbers, "b", gsched_number_from_int (b));
  gsched_numbers_set (numbers, "c", gsched_number_from_int (c));
  OK (gsched_expression_evaluate (text, &(GschedScope){ .numbers = numbers }, &result, ERROR));
  return result.i;
}

static const struct
{
  const char *text;
  GschedDim (*function) (GschedAlgebra *algebra, GschedDim a, GschedDim b);
  gboolean divides;
} operations[] = {
  { "a + b", gsched_dim_add },          { "a - b", gsched_dim_subtract },    { "a * b", gsched_dim_multiply },
  { "min(a, b)", gsched_dim_minimum },  { "max(a, b)", gsched_dim_maximum }, { "a / b", gsched_dim_divide, TRUE },
  { "a % b", gsched_dim_modulo, TRUE },
};

/* Returns FALSE where there is no result, or one that is too large to go on with. */
static gboolean
combine_at_random (GschedAlgebra *algebra, GRand *random, const Sampled *pool, guint count, Sampled *result)
{
  guint chosen = g_rand_int_range (random, 0, G_N_ELEMENTS (operations));
  Sampled a = pool[g_rand_int_range (random, 0, (int) count)];
  Sampled b = pool[g_rand_int_range (random, 0, (int) count)];

  if (g_rand_boolean (random))
    {
      b.dim = gsched_dim (g_rand_int_range (random, -4, 9));
      for (guint i = 0; i < N_SAMPLES; i++)
        b.values[i] = b.dim.addend;
    }
  for (guint i = 0; i < N_SAMPLES; i++)
    {
      if (operations[chosen].divides && b.values[i] <= 0)
        return FALSE;
      result->values[i] = evaluate (operations[chosen].text, a.values[i], b.values[i], 0);
      if (ABS (result->values[i]) > 100000)
        return FALSE;
      if (gsched_dim_is_at_most (algebra, a.dim, b.dim))
        g_assert_cmpint (a.values[i], <=, b.values[i]);
    }
  result->dim = operations[chosen].function (algebra, a.dim, b.dim);
  return gsched_algebra_check (algebra, NULL);
}

/* Also as another algebra reads it from its text. */
static void
check_samples (GschedAlgebra *algebra, const Sampled *names, const Sampled *sampled)
{
  g_autoptr (GschedAlgebra) other = gsched_algebra_new ();
  g_autofree char *text = write_dim (algebra, sampled->dim);
  g_autofree char *again = write_dim (other, read_dim (other, text));

  for (guint i = 0; i < N_SAMPLES; i++)
    {
      gint64 a = names[0].values[i];
      gint64 b = names[1].values[i];
      gint64 c = names[2].values[i];

      if (evaluate (text, a, b, c) != sampled->values[i] || evaluate (again, a, b, c) != sampled->values[i])
        g_error ("“%s” or “%s” is wrong for sample %u", text, again, i);
    }
}

TEST (what_the_algebra_does_not_know_keeps_its_value, ONCE)
{
  static const char *const texts[] = {
    "pow(a, b)",     "clamp(a, b, c)",      "abs(b - a)",     "a<b", "1 + a > b", "a?min(b, c):1",
    "a ? b : c + 1", "floor(log(1.0 / a))", "max(a == b, 0)",
  };
  g_autoptr (GschedAlgebra) algebra = gsched_algebra_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    {
      GschedDim twice = gsched_dim_multiply (algebra, read_dim (algebra, texts[i]), gsched_dim (2));
      g_autofree char *text = write_dim (algebra, gsched_dim_maximum (algebra, twice, gsched_dim (0)));

      g_assert_cmpint (evaluate (text, 5, 2, 3), ==, MAX (2 * evaluate (texts[i], 5, 2, 3), 0));
    }
}

TEST (simplifying_keeps_values, ONCE)
{
  for (guint seed = 0; seed < 30; seed++)
    {
      g_autoptr (GschedAlgebra) algebra = gsched_algebra_new ();
      g_autoptr (GRand) random = g_rand_new_with_seed (seed);
      Sampled pool[40];
      guint count = 3;

      /* That c is at least 3 is what a tensor of the length c − 3 tells. */
      for (guint name = 0; name < count; name++)
        {
          pool[name].dim = read_dim (algebra, STRINGS ("a", "b", "c")[name]);
          for (guint i = 0; i < N_SAMPLES; i++)
            pool[name].values[i] = g_rand_int_range (random, 0, i % 2 == 0 ? 4 : 40) + (name == 2 ? 3 : 0);
        }
      gsched_algebra_assume_length (algebra, read_dim (algebra, "c - 3"));

      while (count < G_N_ELEMENTS (pool))
        if (combine_at_random (algebra, random, pool, count, &pool[count]))
          check_samples (algebra, pool, &pool[count++]);
    }
}

TEST (like_terms_cancel, ONCE)
{
  static const char *const pairs[][2] = {
    { "n / 2 + (m - n / 2)", "m" },
    { "n / 2 * 2 + n % 2", "n" },
    { "n + (32 - n % 32) % 32", "((n + 31) / 32) * 32" },
    { "(2 * n + 2) * m / (n + 1)", "m * 2" },
    { "max(max(n - 1, 0) - 1, 0)", "max(n - 2, 0)" },
    { "min(n / 2, n)", "n / 2" },
    { "max(h / 16, h / 32 * 2)", "h / 16" },
    { "max(max(n, m), n)", "max(m, n)" },
    { "n * 0.5", "(n * 0.5)" },
  };
  g_autoptr (GschedAlgebra) algebra = gsched_algebra_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (pairs); i++)
    {
      g_autofree char *text = write_dim (algebra, read_dim (algebra, pairs[i][0]));

      g_assert_cmpstr (text, ==, pairs[i][1]);
    }
}

static char *
dup_length (GschedTensor *tensor)
{
  g_auto (GStrv) shape = gsched_tensor_dup_shape (tensor);

  return g_strdup (shape[0]);
}

/* As the specification of Slice has it. */
static gint64
count_slice (gint64 length, gint64 start, gint64 end, gint64 step)
{
  start += start < 0 ? length : 0;
  end += end < 0 ? length : 0;
  if (length == 0)
    return 0;
  if (step > 0)
    return MAX ((CLAMP (end, 0, length) - CLAMP (start, 0, length) + step - 1) / step, 0);
  return MAX ((CLAMP (start, 0, length - 1) - CLAMP (end, -1, length - 1) - step - 1) / -step, 0);
}

static GschedTensor *
slice (GschedTensor *x, const int *bounds)
{
  g_autofree char *text = g_strdup_printf ("Slice $ starts=%d ends=%d steps=%d", bounds[0], bounds[1], bounds[2]);

  return apply_text (NULL, x, text);
}

TEST (slices_of_a_named_dimension_have_the_right_length, ONCE)
{
  static const int places[] = { -G_MAXINT32, -7, -2, -1, 0, 1, 5, G_MAXINT32 };
  static const int steps[] = { -3, -1, 1, 2 };
  GschedTensor *x = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("a"), ERROR));

  for (guint i = 0; i < 8 * 8 * 4; i++)
    {
      int bounds[] = { places[i % 8], places[i / 8 % 8], steps[i / 64] };
      g_autofree char *text = dup_length (slice (x, bounds));

      for (gint64 length = 0; length < 12; length++)
        g_assert_cmpint (evaluate (text, length, 0, 0), ==, count_slice (length, bounds[0], bounds[1], bounds[2]));
    }
}

TEST (many_slices_stay_short, ONCE)
{
  static const int kinds[][3] = {
    { 1, G_MAXINT32, 1 },
    { 0, -1, 1 },
    { 1, -1, 1 },
    { 1, 900, 1 },
    { -900, G_MAXINT32, 1 },
    { -1, -G_MAXINT32, -1 },
    { -2, -G_MAXINT32, -1 },
    { -2, 0, -1 },
    { 900, 1, -1 },
    { 900, -950, -1 },
    { -900, -1, 1 },
    { -900, 950, 1 },
    { 1, G_MAXINT32, 2 },
  };
  GschedTensor *x = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("a"), ERROR));

  /* The last round takes the kinds in turn. */
  for (gsize kind = 0; kind <= G_N_ELEMENTS (kinds); kind++)
    {
      g_autofree char *text = NULL;
      GschedTensor *y = x;
      gint64 length = 1000;

      for (gsize depth = 0; depth < 20; depth++)
        {
          const int *bounds = kinds[kind < G_N_ELEMENTS (kinds) ? kind : depth % 8];

          y = slice (y, bounds);
          length = count_slice (length, bounds[0], bounds[1], bounds[2]);
        }
      text = dup_length (y);
      g_assert_cmpint (evaluate (text, 1000, 0, 0), ==, length);
      g_assert_cmpuint (strlen (text), <, 100);
    }
}

TEST (a_deep_network_of_splits_and_joins_keeps_its_length, ONCE)
{
  GschedTensor *x = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("a"), ERROR));
  g_autofree char *text = NULL;

  for (int layer = 0; layer < 100; layer++)
    {
      g_autoptr (GPtrArray) thirds = gsched_operation_list_results (
          OK (gsched_graph_add_operator (the_graph, "Split", &x, 1, STRINGS ("num_outputs=3"), NULL, NULL, ERROR)));

      x = apply (
          "Add", x,
          OK (gsched_graph_apply (the_graph, "Concat", (GschedTensor **) thirds->pdata, 3, STRINGS ("axis=0"), ERROR)));
    }
  text = dup_length (x);
  g_assert_cmpstr (text, ==, "a");
}

TEST (a_named_length_of_one_broadcasts, ON_CPU)
{
  GschedTensor *x = apply_text (NULL, NULL, "Range limit=n+1 start=1");
  GschedTensor *y = apply_text (NULL, NULL, "Range limit=10*m delta=20");

  OK (gsched_graph_expose (the_graph, "y", apply ("Add", x, y), ERROR));
  pin_all (the_device);
  for (int i = 0; i < 3; i++)
    {
      GschedPlanOptions *options = keep (gsched_plan_options_new ());

      OK (gsched_plan_options_set_dim (options, "n", i == 0 ? 1 : 3, ERROR));
      OK (gsched_plan_options_set_dim (options, "m", i == 1 ? 2 : 6, ERROR));
      assert_holds (
          gsched_run_get_output (
              run_to_end (KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR))), "y", NULL),
          STRINGS ("1,21,41", "1,2,3", "1,22,43")[i]);
    }
}
