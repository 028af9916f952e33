/* Helpers for the tests of operators.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/operators.h"

#include <math.h>

#include "api/gsched-context-private.h"
#include "api/gsched-plan-private.h"
#include "base/gsched-value.h"

static GBytes *
pack (const GschedDtype *dtype, const GschedValue *value)
{
  gsize size = gsched_dtype_size (dtype);
  guint8 *elements = g_malloc_n (value->len + 1, size);

  for (guint i = 0; i < value->len; i++)
    OK (gsched_number_store (value->data[i].number, dtype, elements + i * size, ERROR));
  return keep_full (g_bytes_new_take (elements, value->len * size), (GDestroyNotify) g_bytes_unref);
}

GschedTensor *
random_input (GschedPlanOptions *options, const char *text)
{
  g_auto (GStrv) halves = g_strsplit (text, ":", 2);
  g_auto (GStrv) shape = g_strsplit (halves[halves[1] != NULL] + (text[0] == '+' || text[0] == '~'), "x", -1);
  g_autoptr (GPtrArray) earlier = gsched_graph_list_tensors (the_graph);
  g_autoptr (GRand) random = g_rand_new_with_seed (earlier->len);
  g_autofree char *name = g_strdup_printf ("x%u", earlier->len);
  const char *float_name = text[0] == '~' ? "f16" : "f32";
  const GschedDtype *dtype = OK (gsched_dtype_lookup (halves[1] != NULL ? halves[0] : float_name, ERROR));
  g_auto (GschedValue) values = { 0 };
  gint64 lengths[GSCHED_MAX_RANK], count = 1;

  for (guint axis = 0; shape[axis] != NULL; axis++)
    count *= lengths[axis] = g_ascii_strtoll (shape[axis], NULL, 10);
  while (values.len < count)
    gsched_value_add_number (
        &values, halves[1] != NULL
                     ? gsched_number_from_int (g_rand_int_range (random, dtype->bits == 8 ? 0 : -255, 256))
                     : gsched_number_from_double (g_rand_double_range (random, text[0] == '+' ? 0.25 : -2, 2)));
  OK (gsched_plan_options_set_input (
      options, name,
      KEEP (gsched_buffer_new_from_bytes (the_context (), dtype->name, lengths, g_strv_length (shape),
                                          pack (dtype, &values), ERROR)),
      ERROR));
  return OK (gsched_graph_add_input (the_graph, name, dtype->name, (const char *const *) shape, ERROR));
}

GschedTensor *
input_from_text (GschedPlanOptions *options, const char *text, gboolean is_named)
{
  g_auto (GStrv) parts = g_strsplit (text, " ", 3);
  g_auto (GStrv) shape = g_strsplit (parts[1], "x", -1);
  g_autoptr (GPtrArray) earlier = gsched_graph_list_tensors (the_graph);
  g_autofree char *name = g_strdup_printf ("x%u", earlier->len);
  g_auto (GschedValue) values = { 0 };
  gint64 lengths[GSCHED_MAX_RANK];
  GBytes *bytes;

  for (guint axis = 0; shape[axis] != NULL; axis++)
    {
      lengths[axis] = g_ascii_strtoll (shape[axis], NULL, 10);
      if (!is_named)
        continue;
      g_free (shape[axis]);
      shape[axis] = g_strdup_printf ("%s_%u", name, axis);
    }
  if (parts[2][0] != '\0')
    OK (gsched_value_add_list (&values, parts[2], ERROR));
  bytes = pack (OK (gsched_dtype_lookup (parts[0], ERROR)), &values);
  OK (gsched_plan_options_set_input (
      options, name,
      KEEP (gsched_buffer_new_from_bytes (the_context (), parts[0], lengths, g_strv_length (shape), bytes, ERROR)),
      ERROR));
  return OK (gsched_graph_add_input (the_graph, name, parts[0], (const char *const *) shape, ERROR));
}

static GschedTensor *
constant_list (const char *text)
{
  g_auto (GStrv) halves = g_strsplit (text, "#", 2);
  g_auto (GschedValue) values = { 0 };

  OK (gsched_value_add_list (&values, halves[1], ERROR));
  return OK (gsched_graph_add_constant (the_graph, NULL, halves[0], SHAPE (values.len),
                                        pack (gsched_dtype_lookup (halves[0], NULL), &values), ERROR));
}

GschedTensor *
apply_text (GschedPlanOptions *options, GschedTensor *previous, const char *text)
{
  g_auto (GStrv) words = g_strsplit (text, " ", -1);
  g_autoptr (GPtrArray) args = g_ptr_array_new (), results = NULL;
  char **word = words + 1;

  for (; *word != NULL && strchr (*word, '=') == NULL; word++)
    g_ptr_array_add (args, **word == '$'                 ? previous
                           : strchr (*word, '#') != NULL ? constant_list (*word)
                                                         : random_input (options, *word));
  results = gsched_operation_list_results (OK (gsched_graph_add_operator (
      the_graph, words[0], (GschedTensor **) args->pdata, args->len, (const char *const *) word, NULL, NULL, ERROR)));
  return results->pdata[results->len - 1];
}

GschedTensor *
apply_chain (GschedPlanOptions *options, GschedTensor *previous, const char *chain)
{
  g_auto (GStrv) steps = g_strsplit (chain, "; ", -1);

  for (char **step = steps; *step != NULL; step++)
    previous = apply_text (options, previous, *step);
  return previous;
}

GschedPlanOptions *
graph_from_text (const char *text)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  OK (gsched_graph_expose (the_graph, "y", apply_chain (options, NULL, text), ERROR));
  gsched_plan_options_set_keep_ir (options, TRUE);
  return options;
}

GschedTensor *
apply (const char *op, GschedTensor *a, GschedTensor *b)
{
  return OK (gsched_graph_apply (the_graph, op, (GschedTensor *[]){ a, b }, b != NULL ? 2 : 1, NULL, ERROR));
}

GschedDeviceModel *
get_described_gpu (void)
{
  GschedMachineModel *model;

  OK (gsched_context_get_device (the_context (), the_device, ERROR));
  model = gsched_memory_manager_get_model (gsched_context_get_engine (the_context ())->memory);
  return &((GschedMachineModel *) keep_full (model, (GDestroyNotify) gsched_machine_model_unref))->devices[1];
}

void
plan_as_for_hardware (void)
{
  get_described_gpu ()->software = FALSE;
}

gboolean
find_matrices (void)
{
  if (get_described_gpu ()->limits.matrix.rows != 0)
    return TRUE;

  drop_everything ();
  the_flags &= ~GSCHED_DEBUG_VALIDATE;
  if (get_described_gpu ()->limits.matrix.rows != 0)
    return TRUE;

  g_assert_null (g_getenv ("GSCHED_TEST_MATRICES"));
  g_test_skip ("The GPU has no cooperative matrices");
  return FALSE;
}

gboolean
last_shader_has (GschedPlan *plan, const char *text)
{
  const GschedAction *last = gsched_vector_last (&plan->compilation->program->actions);
  g_autofree char *glsl = OK (gsched_plan_to_glsl (plan, last->name, ERROR));

  return strstr (glsl, text) != NULL;
}

void
pin_all (const char *device)
{
  g_autoptr (GPtrArray) operations = gsched_graph_list_operations (the_graph);

  for (guint i = 0; i < operations->len; i++)
    OK (gsched_operation_set_device (operations->pdata[i], device, ERROR));
}

GschedPlan *
compile_pinned (const char *device, GschedPlanOptions *options)
{
  pin_all (device);
  return KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
}

guint
count_nodes (GschedPlan *plan)
{
  return plan->compilation->program->actions.len;
}

GschedRun *
run_to_end (GschedPlan *plan)
{
  GschedRun *run = KEEP (gsched_plan_submit (plan, ERROR));

  OK (gsched_event_wait (GSCHED_EVENT (run), NULL, ERROR));
  return run;
}

GArray *
read_doubles (GschedBuffer *buffer)
{
  const GschedDtype *dtype = gsched_dtype_lookup (gsched_buffer_get_dtype (buffer), NULL);
  g_autoptr (GBytes) bytes = OK (gsched_buffer_read (buffer, NULL, ERROR));
  GArray *values = g_array_new (FALSE, FALSE, sizeof (double));

  for (gsize at = 0; at < g_bytes_get_size (bytes); at += gsched_dtype_size (dtype))
    g_array_append_vals (values,
                         &(double){ gsched_number_to_double (
                             gsched_number_load (dtype, (const guint8 *) g_bytes_get_data (bytes, NULL) + at)) },
                         1);
  return keep_full (values, (GDestroyNotify) g_array_unref);
}

GArray *
read_output (GschedRun *run, const char *name)
{
  return read_doubles (OK (gsched_run_get_output (run, name, ERROR)));
}

void
assert_close (const GArray *got, const GArray *expected, double share, const char *what)
{
  double largest = 0;

  g_assert_cmpuint (got->len, ==, expected->len);
  for (guint i = 0; i < expected->len; i++)
    if (isfinite (g_array_index (expected, double, i)))
      largest = MAX (largest, fabs (g_array_index (expected, double, i)));
  for (guint i = 0; i < expected->len; i++)
    {
      double a = g_array_index (got, double, i), b = g_array_index (expected, double, i);

      if (a != b && !(isnan (a) && isnan (b)) && !(fabs (a - b) <= share * largest))
        g_error ("%s: element %u is %.9g, and should be %.9g", what, i, a, b);
    }
}

void
assert_holds (GschedBuffer *buffer, const char *numbers)
{
  g_autoptr (GArray) expected = g_array_new (FALSE, FALSE, sizeof (double));
  g_auto (GStrv) texts = g_strsplit (numbers, ",", -1);

  for (char **text = texts; *text != NULL; text++)
    g_array_append_vals (expected, &(double){ g_ascii_strtod (*text, NULL) }, 1);
  assert_close (read_doubles (buffer), expected, 1e-6, numbers);
}
