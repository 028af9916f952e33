/* The run command.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

typedef gboolean (*OutputFunc) (const Job *job, GschedRun *run, const char *name, const char *path, GError **error);

static gboolean
each_output (const Job *job, GschedRun *run, const Arguments *arguments, OutputFunc func, GError **error)
{
  for (char **output = arguments->outputs; output != NULL && *output != NULL; output++)
    {
      const char *path;
      g_autofree char *name = split_assignment (*output, "-o", &path, error);

      if (name == NULL || !func (job, run, name, path, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
check_output (const Job *job, GschedRun *run, const char *name, const char *path, GError **error)
{
  g_autoptr (GError) cause = NULL;
  gsize rank;
  const gint64 *shape = gsched_plan_get_shape (job->plan, name, &rank, &cause);

  if (cause == NULL)
    return check_savable (path, gsched_tensor_get_dtype (gsched_graph_get_tensor (job->graph, name, NULL)), shape, rank,
                          error);
  g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}

static gboolean
save_output (const Job *job, GschedRun *run, const char *name, const char *path, GError **error)
{
  GschedBuffer *buffer = g_hash_table_lookup (job->inputs, name);

  if (buffer == NULL)
    buffer = gsched_run_get_output (run, name, error);
  return buffer != NULL && save_array (buffer, path, error);
}

/* Otherwise the first complaint would be about a dimension that the input was to give. */
static gboolean
check_inputs (const Job *job, const Arguments *arguments, GError **error)
{
  g_autoptr (GPtrArray) tensors = gsched_graph_list_tensors (job->graph);

  for (guint i = 0; i < tensors->len; i++)
    {
      const char *name = gsched_tensor_get_name (tensors->pdata[i]);

      if (gsched_tensor_get_role (tensors->pdata[i]) != GSCHED_ROLE_INPUT ||
          gsched_tensor_get_base (tensors->pdata[i]) != NULL || g_hash_table_contains (job->inputs, name))
        continue;
      g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_INVALID, "%s: The input “%s” needs a file: -i %s=FILE",
                   arguments->file, name, name);
      return FALSE;
    }
  return TRUE;
}

/* Returns the last run. */
static GschedRun *
run_repeatedly (const Job *job, const Arguments *arguments, GArray *times, GError **error)
{
  g_autoptr (GschedRun) run = NULL;

  for (int i = 0; i < arguments->repeat; i++)
    {
      gint64 start_us;
      double elapsed_us;

      g_clear_object (&run);
      start_us = g_get_monotonic_time ();
      run = gsched_plan_submit (job->plan, error);
      if (run == NULL || !gsched_event_wait (GSCHED_EVENT (run), NULL, error))
        {
          g_prefix_error (error, "%s: ", arguments->file);
          return NULL;
        }
      elapsed_us = (double) (g_get_monotonic_time () - start_us);
      g_array_append_val (times, elapsed_us);
    }
  return g_steal_pointer (&run);
}

static JsonObject *
collect_peaks (GschedContext *context)
{
  JsonObject *peaks = json_object_new ();

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (context)); i++)
    {
      g_autoptr (GschedDevice) device = g_list_model_get_item (G_LIST_MODEL (context), i);

      json_object_set_int_member (peaks, gsched_device_get_id (device),
                                  (gint64) gsched_memory_pool_get_peak (gsched_device_get_pool (device)));
    }
  return peaks;
}

static void
print_report (const Job *job, const GArray *times)
{
  g_autoptr (JsonNode) root = json_node_new (JSON_NODE_OBJECT);
  JsonObject *report = json_object_new ();
  JsonArray *list = json_array_new ();
  g_autofree char *json = NULL;

  for (guint i = 0; i < times->len; i++)
    json_array_add_double_element (list, g_array_index (times, double, i));
  json_object_set_array_member (report, "run_us", list);
  json_object_set_object_member (report, "peak_bytes", collect_peaks (job->context));
  json_node_take_object (root, report);
  json = json_to_string (root, TRUE);
  print_json (json);
}

static int
compare_times (gconstpointer a, gconstpointer b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

static void
print_summary (GArray *times)
{
  g_autofree char *first = format_time (g_array_index (times, double, 0)), *median = NULL;

  g_array_sort (times, compare_times);
  median = format_time (g_array_index (times, double, (times->len - 1) / 2));
  if (times->len == 1)
    print_line ("The run took %s.", first);
  else
    print_line ("The first run took %s, and the median of %u runs is %s.", first, times->len, median);
}

gboolean
command_run (const Arguments *arguments, GError **error)
{
  g_autoptr (GArray) times = g_array_new (FALSE, FALSE, sizeof (double));
  g_autoptr (GschedRun) run = NULL;
  g_auto (Job) job = { 0 };

  if (!job_load (&job, arguments, error) || !check_inputs (&job, arguments, error) ||
      !job_compile (&job, arguments, error) || !each_output (&job, NULL, arguments, check_output, error))
    return FALSE;

  run = run_repeatedly (&job, arguments, times, error);
  if (run == NULL || !each_output (&job, run, arguments, save_output, error))
    return FALSE;

  if (arguments->json)
    print_report (&job, times);
  else
    print_summary (times);
  return TRUE;
}
