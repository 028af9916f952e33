/* Loads and compiles a graph file as the command line asks.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

void
job_clear (Job *job)
{
  g_clear_pointer (&job->inputs, g_hash_table_unref);
  g_clear_object (&job->plan);
  g_clear_object (&job->options);
  g_clear_object (&job->graph);
  g_clear_object (&job->context);
}

char *
split_assignment (const char *text, const char *option, const char **value, GError **error)
{
  const char *equals = strchr (text, '=');

  if (equals == NULL || equals == text || equals[1] == '\0')
    {
      (void) usage_error (error, "%s takes a name, “=” and a value, and “%s” was given", option, text);
      return NULL;
    }
  *value = equals + 1;
  return g_strndup (text, equals - text);
}

static gboolean
parse_limit (const char *text, guint64 *limit, GError **error)
{
  static const char prefixes[] = "KMGT";
  const char *prefix;
  double bytes;
  char *end;

  *limit = G_MAXUINT64;
  if (text == NULL)
    return TRUE;

  bytes = g_ascii_strtod (text, &end);
  prefix = *end != '\0' ? strchr (prefixes, g_ascii_toupper (*end)) : NULL;
  if (prefix != NULL)
    {
      bytes *= (double) ((guint64) 1 << 10 * (prefix - prefixes + 1));
      end += end[1] == 'i' ? 2 : 1;
    }
  if (*end == 'B')
    end++;
  if (!g_ascii_isdigit (text[0]) || *end != '\0' || bytes >= 0x1p63)
    return usage_error (error, "--memory-limit takes bytes, as in 65536, 64M or 2G, and “%s” was given", text);
  *limit = (guint64) bytes;
  return TRUE;
}

static char **
split_devices (const Arguments *arguments)
{
  return arguments->devices != NULL ? g_strsplit (arguments->devices, ",", -1) : NULL;
}

/* With a machine file, the devices on the command line are that machine's. */
GschedContext *
open_context (const Arguments *arguments, GError **error)
{
  g_auto (GStrv) devices = arguments->machine == NULL ? split_devices (arguments) : NULL;
  guint64 limit;

  if (!parse_limit (arguments->memory_limit, &limit, error))
    return NULL;
  return g_initable_new (GSCHED_TYPE_CONTEXT, NULL, error, "devices", devices, "memory-limit", limit, NULL);
}

static gboolean
load_machine (Job *job, const Arguments *arguments, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (arguments->machine);
  g_autoptr (GschedMachine) whole = gsched_machine_new_from_file (file, interruption, error);
  g_autoptr (GschedMachine) limited = NULL;
  g_autoptr (GschedMachine) chosen = NULL;
  g_auto (GStrv) devices = split_devices (arguments);
  guint64 limit;

  if (whole == NULL || !parse_limit (arguments->memory_limit, &limit, error))
    return FALSE;

  limited = gsched_machine_with_memory_limit (whole, limit);
  if (devices != NULL)
    chosen = gsched_machine_with_devices (limited, (const char *const *) devices, error);
  else
    chosen = g_object_ref (limited);
  gsched_plan_options_set_machine (job->options, chosen);
  return chosen != NULL;
}

static gboolean
set_dim (Job *job, const char *name, const char *text, GError **error)
{
  gint64 value;

  if (!g_ascii_string_to_signed (text, 10, 0, G_MAXINT64, &value, NULL))
    return usage_error (error, "--dim takes a whole number that is not negative, and “%s” was given", text);
  return gsched_plan_options_set_dim (job->options, name, value, error);
}

static gboolean
set_param (Job *job, const char *name, const char *text, GError **error)
{
  g_auto (GValue) value = G_VALUE_INIT;

  g_value_set_string (g_value_init (&value, G_TYPE_STRING), text);
  return gsched_plan_options_set_param (job->options, name, &value, error);
}

static gboolean
set_input (Job *job, const char *name, const char *path, GError **error)
{
  GschedTensor *tensor = gsched_graph_get_tensor (job->graph, name, error);
  GschedBuffer *buffer;

  if (g_hash_table_contains (job->inputs, name))
    return usage_error (error, "The input “%s” is given twice", name);
  if (tensor == NULL)
    return FALSE;

  buffer = load_array (job->context, path, tensor, error);
  if (buffer == NULL)
    {
      g_prefix_error (error, "Tensor “%s”: ", name);
      return FALSE;
    }
  g_hash_table_insert (job->inputs, g_strdup (name), buffer);
  return gsched_plan_options_set_input (job->options, name, buffer, error);
}

static gboolean
assign_each (Job *job,
             char **assignments,
             const char *option,
             gboolean (*assign) (Job *, const char *, const char *, GError **),
             GError **error)
{
  for (; assignments != NULL && *assignments != NULL; assignments++)
    {
      const char *value;
      g_autofree char *name = split_assignment (*assignments, option, &value, error);

      if (name == NULL || !assign (job, name, value, error))
        return FALSE;
    }
  return TRUE;
}

/* Before there is a graph, each input has the type of its file. */
static gboolean
offer_input (Job *job, const char *name, const char *path, GError **error)
{
  g_autoptr (GschedBuffer) buffer = NULL;

  /* A pipe can be read only once, which is left to set_input(). */
  if (g_file_test (path, G_FILE_TEST_IS_REGULAR))
    buffer = load_array (job->context, path, NULL, NULL);

  /* set_input() reports a file that cannot be read. */
  if (buffer == NULL)
    return TRUE;
  return gsched_plan_options_set_input (job->options, name, buffer, error);
}

gboolean
names_model (const char *path)
{
  g_autofree char *lower = g_ascii_strdown (path, -1);

  return g_str_has_suffix (lower, ".onnx");
}

static GschedGraph *
load_graph (Job *job, const Arguments *arguments, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (arguments->operand);

  if (!names_model (arguments->operand))
    return gsched_graph_new_from_file (file, interruption, error);
  if (!assign_each (job, arguments->inputs, "-i", offer_input, error))
    return NULL;
  return gsched_graph_new_from_onnx (file, job->options, interruption, error);
}

static gboolean
set_options (Job *job, const Arguments *arguments, GError **error)
{
  gsched_plan_options_set_keep_ir (job->options, arguments->shows_ir || arguments->shader_node != NULL);

  if (g_strcmp0 (arguments->effort, "max") == 0)
    gsched_plan_options_set_effort (job->options, GSCHED_EFFORT_MAX);
  else if (arguments->effort != NULL && !g_str_equal (arguments->effort, "default"))
    return usage_error (error, "--effort takes default or max, and “%s” was given", arguments->effort);

  if (g_strcmp0 (arguments->precision, "half") == 0)
    gsched_plan_options_set_precision (job->options, GSCHED_PRECISION_HALF);
  else if (arguments->precision != NULL && !g_str_equal (arguments->precision, "exact"))
    return usage_error (error, "--precision takes exact or half, and “%s” was given", arguments->precision);

  if (!assign_each (job, arguments->dims, "--dim", set_dim, error))
    return FALSE;
  if (!assign_each (job, arguments->params, "--set", set_param, error))
    return FALSE;
  return set_tiles (job->options, arguments, error);
}

/* Names the option that mends an error about a dimension without a value, and gives FALSE. The tool leaves the locale
 * of messages alone, so the library's are in English. */
static gboolean
suggest_dim (GError **error)
{
  char *message = (*error)->message;
  const char *end = strstr (message, "” is neither a dimension with a value");
  const char *quote = end != NULL ? g_strrstr_len (message, end - message, "“") : NULL;
  const char *name;

  if (quote == NULL)
    return FALSE;

  name = quote + strlen ("“");
  (*error)->message = g_strdup_printf ("%s\nIf it is a dimension, give it a value with --dim %.*s=N.", message,
                                       (int) (end - name), name);
  g_free (message);
  return FALSE;
}

gboolean
job_load (Job *job, const Arguments *arguments, GError **error)
{
  job->options = gsched_plan_options_new ();
  job->inputs = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_object_unref);
  if (!set_options (job, arguments, error))
    return FALSE;

  job->context = open_context (arguments, error);
  if (job->context == NULL)
    return FALSE;
  if (arguments->machine != NULL && !load_machine (job, arguments, error))
    return FALSE;

  job->graph = load_graph (job, arguments, error);
  if (job->graph == NULL)
    return suggest_dim (error);
  return assign_each (job, arguments->inputs, "-i", set_input, error);
}

gboolean
job_compile (Job *job, const Arguments *arguments, GError **error)
{
  job->plan = gsched_context_compile (job->context, job->graph, job->options, interruption, error);
  if (job->plan != NULL)
    return TRUE;

  g_prefix_error (error, "%s: ", arguments->operand);
  return suggest_dim (error);
}
