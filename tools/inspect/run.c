/* The run command, which gives a plan its inputs, times its runs, and saves their outputs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-arithmetic.h"
#include "inspect.h"

/* A plan's submissions and recordings have settled by its third run. */
#define MAX_WARM_UPS 3
#define MAX_WARM_UP_US G_TIME_SPAN_SECOND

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
  const char *dtype = gsched_plan_get_dtype (job->plan, name, error);
  gsize rank;
  const gint64 *shape = gsched_plan_get_shape (job->plan, name, &rank, NULL);

  if (dtype == NULL)
    return FALSE;
  return check_savable (path, dtype, shape, rank, error);
}

static gboolean
save_output (const Job *job, GschedRun *run, const char *name, const char *path, GError **error)
{
  GschedBuffer *buffer = g_hash_table_lookup (job->inputs, name);

  if (buffer == NULL)
    buffer = gsched_run_get_output (run, name, error);
  if (buffer == NULL)
    return FALSE;
  return save_array (buffer, path, error);
}

static gboolean
make_input (const Job *job, const char *name, GError **error)
{
  gsize rank;
  const gint64 *shape = gsched_plan_get_shape (job->plan, name, &rank, NULL);
  GschedBuffer *buffer =
      make_random_array (job->context, gsched_plan_get_dtype (job->plan, name, NULL), shape, rank, error);

  if (buffer == NULL)
    return FALSE;
  g_hash_table_insert (job->inputs, g_strdup (name), buffer);
  return gsched_plan_bind (job->plan, name, buffer, error);
}

static gboolean
lacks_buffer (const Job *job, GschedTensor *tensor)
{
  if (gsched_tensor_get_role (tensor) != GSCHED_ROLE_INPUT || gsched_tensor_get_base (tensor) != NULL)
    return FALSE;
  return !g_hash_table_contains (job->inputs, gsched_tensor_get_name (tensor));
}

/* This comes before compiling, whose error would be about a dimension that the input was to give. */
static gboolean
check_inputs (const Job *job, const Arguments *arguments, GError **error)
{
  g_autoptr (GPtrArray) tensors = gsched_graph_list_tensors (job->graph);

  for (guint i = 0; !arguments->makes_inputs && i < tensors->len; i++)
    {
      const char *name = gsched_tensor_get_name (tensors->pdata[i]);

      if (lacks_buffer (job, tensors->pdata[i]))
        {
          g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_INVALID,
                       "%s: The input “%s” needs -i %s=FILE, or --random-inputs", arguments->operand, name, name);
          return FALSE;
        }
    }
  return TRUE;
}

static gboolean
make_inputs (const Job *job, GError **error)
{
  g_autoptr (GPtrArray) tensors = gsched_graph_list_tensors (job->graph);

  for (guint i = 0; i < tensors->len; i++)
    if (lacks_buffer (job, tensors->pdata[i]) && !make_input (job, gsched_tensor_get_name (tensors->pdata[i]), error))
      return FALSE;
  return TRUE;
}

static gboolean
bind_copy (const Job *job, GschedRunOptions *options, const char *name, GschedBuffer *buffer, GError **error)
{
  gsize rank;
  const gint64 *shape = gsched_buffer_get_shape (buffer, &rank);
  g_autoptr (GschedBuffer) copy =
      gsched_buffer_new (job->context, gsched_buffer_get_dtype (buffer), shape, rank, error);
  g_autoptr (GschedEvent) copied = NULL;

  if (copy == NULL)
    return FALSE;
  copied = gsched_buffer_copy_from (copy, buffer, error);
  if (copied == NULL)
    return FALSE;
  return gsched_run_options_bind (options, name, copy, error);
}

/* A run that leaves the inputs as they are, even those that carry state. */
static GschedRun *
rehearse (const Job *job, gboolean is_profiled, GError **error)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  g_autoptr (GschedRun) run = NULL;
  GHashTableIter iter;
  gpointer name, buffer;

  gsched_run_options_set_profiled (options, is_profiled);
  g_hash_table_iter_init (&iter, job->inputs);
  while (g_hash_table_iter_next (&iter, &name, &buffer))
    if (gsched_plan_writes (job->plan, name) && !bind_copy (job, options, name, buffer, error))
      return NULL;
  run = gsched_plan_submit_full (job->plan, options, NULL, error);
  if (run == NULL || !await_run (run, 0, 1, error))
    return NULL;
  return g_steal_pointer (&run);
}

typedef struct
{
  GArray *times;
  char *trace;
  GschedRun *last;
} Outcome;

static void
outcome_clear (Outcome *outcome)
{
  g_array_unref (outcome->times);
  g_free (outcome->trace);
  g_clear_object (&outcome->last);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Outcome, outcome_clear)

static gboolean
warm_up (const Job *job, GError **error)
{
  gint64 deadline_us = g_get_monotonic_time () + MAX_WARM_UP_US;

  for (int i = 0; i < MAX_WARM_UPS && g_get_monotonic_time () < deadline_us; i++)
    {
      g_autoptr (GschedRun) run = rehearse (job, FALSE, error);

      if (run == NULL)
        return FALSE;
    }
  return TRUE;
}

static gboolean
take_trace (const Job *job, Outcome *outcome, GError **error)
{
  g_autoptr (GschedRun) run = rehearse (job, TRUE, error);

  if (run == NULL)
    return FALSE;
  outcome->trace = gsched_run_to_trace (run, error);
  return outcome->trace != NULL;
}

static gboolean
measure (const Job *job, const Arguments *arguments, Outcome *outcome, GError **error)
{
  gboolean is_traced = arguments->profiles || arguments->trace != NULL || arguments->html != NULL;

  if ((is_traced || arguments->repeat > 1) && !warm_up (job, error))
    return FALSE;
  if (is_traced && !take_trace (job, outcome, error))
    return FALSE;

  for (int i = 0; i < arguments->repeat; i++)
    {
      gint64 start_us;

      g_clear_object (&outcome->last);
      start_us = g_get_monotonic_time ();
      outcome->last = gsched_plan_submit (job->plan, error);
      if (outcome->last == NULL || !await_run (outcome->last, i, arguments->repeat, error))
        return FALSE;
      g_array_append_vals (outcome->times, &(double){ (double) (g_get_monotonic_time () - start_us) }, 1);
    }
  return TRUE;
}

/* Asking for the list of devices would load Vulkan, so only a report for programs has this. */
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

static int
compare_times (gconstpointer a, gconstpointer b)
{
  return GSCHED_COMPARE (*(const double *) a, *(const double *) b);
}

/* The nearest rank, among times that are sorted. */
static double
find_percentile (const GArray *times, guint64 percent)
{
  return g_array_index (times, double, MAX (gsched_divide_up (times->len * percent, 100), 1) - 1);
}

/* This and the next sort @times. */
static void
print_for_people (const Job *job, const Arguments *arguments, GArray *times, JsonArray *profile)
{
  g_array_sort (times, compare_times);
  print_tiles (job->plan, arguments);
  if (times->len == 1)
    print_line ("The run took %s.", format_time (find_percentile (times, 0)));
  else
    print_line ("%u runs: min %s, median %s, p99 %s", times->len, format_time (find_percentile (times, 0)),
                format_time (find_percentile (times, 50)), format_time (find_percentile (times, 99)));
  if (profile != NULL)
    print_profile (profile);
}

static void
print_for_programs (const Job *job, const Arguments *arguments, GArray *times, JsonArray *profile)
{
  g_autoptr (JsonObject) report = json_object_new ();
  JsonArray *list = json_array_new ();

  for (guint i = 0; i < times->len; i++)
    json_array_add_double_element (list, g_array_index (times, double, i));
  json_object_set_array_member (report, "run_us", list);

  g_array_sort (times, compare_times);
  json_object_set_double_member (report, "min_us", find_percentile (times, 0));
  json_object_set_double_member (report, "median_us", find_percentile (times, 50));
  json_object_set_double_member (report, "p99_us", find_percentile (times, 99));
  if (arguments->tiles != NULL)
    json_object_set_int_member (report, "tiles", gsched_plan_get_n_tiles (job->plan));
  json_object_set_object_member (report, "peak_bytes", collect_peaks (job->context));
  if (profile != NULL)
    json_object_set_array_member (report, "profile", json_array_ref (profile));
  print_json (report);
}

/* The outputs are checked here already, so that a wrong path wastes no long run. */
static gboolean
prepare (Job *job, const Arguments *arguments, GError **error)
{
  if (!job_load (job, arguments, error) || !check_inputs (job, arguments, error))
    return FALSE;
  if (!job_compile (job, arguments, error) || !make_inputs (job, error))
    return FALSE;
  return each_output (job, NULL, arguments, check_output, error);
}

static gboolean
save_files (const Job *job, const Arguments *arguments, const Outcome *outcome, GError **error)
{
  if (!each_output (job, outcome->last, arguments, save_output, error))
    return FALSE;
  if (arguments->trace != NULL && !save_text (arguments->trace, outcome->trace, error))
    return FALSE;
  if (arguments->html != NULL && !save_page (job, arguments, outcome->trace, error))
    return FALSE;
  return TRUE;
}

gboolean
command_run (const Arguments *arguments, GError **error)
{
  g_auto (Job) job = { 0 };
  g_auto (Outcome) outcome = { .times = g_array_new (FALSE, FALSE, sizeof (double)) };
  g_autoptr (JsonArray) profile = NULL;

  if (!prepare (&job, arguments, error))
    return FALSE;
  if (!measure (&job, arguments, &outcome, error))
    {
      g_prefix_error (error, "%s: ", arguments->operand);
      return FALSE;
    }
  hide_progress ();
  if (!save_files (&job, arguments, &outcome, error))
    return FALSE;

  if (arguments->profiles)
    {
      profile = read_profile (outcome.trace, error);
      if (profile == NULL)
        return FALSE;
    }
  if (arguments->json)
    print_for_programs (&job, arguments, outcome.times, profile);
  else
    print_for_people (&job, arguments, outcome.times, profile);
  return TRUE;
}
