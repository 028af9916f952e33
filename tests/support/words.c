/* Short ways to build graphs, run them and check their results.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/words.h"

#include "api/gsched-device-private.h"

typedef GschedTensor *(*Declare) (GschedGraph *, const char *, const char *, const char *const *, GError **);

static void
declare (Declare add, const char *names, guint length)
{
  g_auto (GStrv) list = g_strsplit (names, " ", -1);
  g_autofree char *dimension = g_strdup_printf ("%u", length);

  for (char **name = list; *name != NULL; name++)
    OK (add (the_graph, *name, "u32", STRINGS (dimension), ERROR));
}

void
inputs (const char *names, guint length)
{
  declare (gsched_graph_add_input, names, length);
}

void
outputs (const char *names, guint length)
{
  declare (gsched_graph_add_output, names, length);
}

void
temporaries (const char *names, guint length)
{
  declare (gsched_graph_add_temporary, names, length);
}

void
view (const char *name, const char *base, guint offset, guint length)
{
  g_autofree char *first = g_strdup_printf ("%u", offset), *dimension = g_strdup_printf ("%u", length);

  OK (gsched_graph_add_view (the_graph, name, tensor (base), first, STRINGS (dimension), ERROR));
}

GschedTensor *
tensor (const char *name)
{
  return OK (gsched_graph_get_tensor (the_graph, name, ERROR));
}

static GPtrArray *
find_tensors (char **words)
{
  GPtrArray *tensors = g_ptr_array_new ();

  for (; *words != NULL; words++)
    if (strpbrk (*words, "@#=") == NULL)
      g_ptr_array_add (tensors, tensor (*words));
  return tensors;
}

static const char *
find_word (char **words, const char *prefix, const char *fallback)
{
  for (; *words != NULL; words++)
    if (g_str_has_prefix (*words, prefix))
      return *words + strlen (prefix);
  return fallback;
}

static GschedOperation *
pin (GschedOperation *operation, char **words)
{
  const char *id = find_word (words, "@", the_device);

  OK (gsched_operation_set_device (operation, g_str_equal (id, "any") ? NULL : id, ERROR));
  return operation;
}

GschedOperation *
launch (GschedKernel *kernel, const char *text)
{
  g_auto (GStrv) words = g_strsplit (text, " ", -1);
  g_autoptr (GPtrArray) args = find_tensors (words);
  GschedOperation *operation = OK (gsched_graph_add_kernel (the_graph, kernel, (GschedTensor **) args->pdata, args->len,
                                                            find_word (words, "#", NULL), ERROR));

  for (char **word = words; *word != NULL; word++)
    {
      g_auto (GStrv) halves = g_strsplit (*word, "=", 2);

      if (halves[1] != NULL)
        OK (gsched_operation_set_param (operation, halves[0], GSCHED_TEXT (halves[1]), ERROR));
    }
  return pin (operation, words);
}

static GschedOperation *
launch_test_kernel (const char *name, const char *rest, GschedTensor *first)
{
  g_autofree char *words = g_strconcat ("a=1 b=0 ", rest, NULL);
  g_auto (GStrv) size = gsched_tensor_dup_shape (first);
  GschedOperation *operation = launch (test_kernel (name), words);

  OK (gsched_operation_set_size (operation, (const char *const *) size, ERROR));
  return operation;
}

GschedOperation *
node (const char *format, ...)
{
  g_autoptr (GPtrArray) args = NULL;
  g_autofree char *text = NULL;
  g_auto (GStrv) words = NULL;
  const char *name;
  va_list list;

  va_start (list, format);
  text = g_strdup_vprintf (format, list);
  va_end (list);

  words = g_strsplit (text, " ", -1);
  args = find_tensors (words + 1);
  name = find_word (words, "#", NULL);
  if (g_str_equal (words[0], "copy"))
    return pin (OK (gsched_graph_add_copy (the_graph, args->pdata[0], args->pdata[1], name, ERROR)), words);
  if (g_str_equal (words[0], "fill"))
    return pin (OK (gsched_graph_add_fill (the_graph, args->pdata[0], GSCHED_TEXT (find_word (words, "value=", "0")),
                                           name, ERROR)),
                words);
  return launch_test_kernel (words[0], text + strlen (words[0]) + 1, args->pdata[0]);
}

GschedOperation *
callback (const char *reads, const char *writes, GschedCallbackFunc func, gpointer data)
{
  g_auto (GStrv) read_names = g_strsplit (reads, " ", -1), write_names = g_strsplit (writes, " ", -1);
  g_autoptr (GPtrArray) from = find_tensors (read_names), to = find_tensors (write_names);

  return OK (gsched_graph_add_callback (the_graph, (GschedTensor **) from->pdata, from->len,
                                        (GschedTensor **) to->pdata, to->len, NULL, func, data, NULL, ERROR));
}

GschedPlan *
try_compile (GError **error)
{
  return gsched_context_compile (the_context (), the_graph, NULL, NULL, error);
}

GschedPlan *
compile (void)
{
  return KEEP (try_compile (ERROR));
}

GBytes *
bytes_of (gconstpointer data, gsize size)
{
  return keep_full (g_bytes_new (data, size), (GDestroyNotify) g_bytes_unref);
}

GschedBuffer *
ramp (guint length, guint32 first, guint32 step)
{
  guint32 *values = g_new (guint32, length);
  g_autoptr (GBytes) bytes = NULL;

  for (guint i = 0; i < length; i++)
    values[i] = first + step * i;
  bytes = g_bytes_new_take (values, length * sizeof *values);
  return KEEP (gsched_buffer_new_from_bytes (the_context (), "u32", SHAPE (length), bytes, ERROR));
}

GschedBuffer *
feed (GschedPlan *plan, const char *name, guint32 first, guint32 step)
{
  gsize rank;
  GschedBuffer *buffer = ramp (OK (gsched_plan_get_shape (plan, name, &rank, ERROR))[0], first, step);

  OK (gsched_plan_bind (plan, name, buffer, ERROR));
  return buffer;
}

GschedRun *
submit (GschedPlan *plan)
{
  return KEEP (gsched_plan_submit (plan, ERROR));
}

void
finish (gpointer event)
{
  OK (gsched_event_wait (event, NULL, ERROR));
}

GschedRun *
run (GschedPlan *plan)
{
  GschedRun *started = submit (plan);

  finish (started);
  return started;
}

GschedRun *
submit_gated (GschedPlan *plan, GschedEvent **gate)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();

  *gate = keep (gsched_event_new_manual (the_context ()));
  gsched_run_options_add_after (options, *gate);
  return KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR));
}

void
open_gate (GschedEvent *gate)
{
  OK (gsched_event_complete (gate, ERROR));
}

GschedBuffer *
output (GschedRun *run, const char *name)
{
  return OK (gsched_run_get_output (run, name, ERROR));
}

GschedDevice *
device (const char *id)
{
  return OK (gsched_context_get_device (the_context (), id, ERROR));
}

GschedKernel *
glsl (const char *source)
{
  return KEEP (gsched_kernel_new_from_glsl ("test", source, ERROR));
}

JsonObject *
report (GschedPlan *plan)
{
  g_autofree char *json = gsched_plan_to_json (plan);

  return json_node_get_object (keep_full (OK (json_from_string (json, ERROR)), (GDestroyNotify) json_node_unref));
}

guint
count_in_report (GschedPlan *plan, const char *key)
{
  return json_array_get_length (json_object_get_array_member (report (plan), key));
}

guint
count_layers (GschedPlan *plan)
{
  JsonArray *chunks = json_object_get_array_member (report (plan), "chunks");
  guint count = 0;

  for (guint i = 0; i < json_array_get_length (chunks); i++)
    count += json_array_get_length (json_object_get_array_member (json_array_get_object_element (chunks, i), "layers"));
  return count;
}

guint64
statistic (const char *id, const char *counter)
{
  const GschedBackend *backend = device (id)->state->backend;

  if (backend == NULL)
    return 0;
  if (g_str_equal (counter, "n-submissions"))
    return backend->n_submissions;
  if (g_str_equal (counter, "n-recordings"))
    return backend->n_recordings;
  g_assert_cmpstr (counter, ==, "n-allocations");
  return backend->n_blocks;
}

gboolean
shares_memory (const char *id)
{
  gboolean value;

  g_object_get (device (id), "shares-memory", &value, NULL);
  return value;
}

gconstpointer
contents (GschedBuffer *buffer)
{
  return g_bytes_get_data (keep_full (OK (gsched_buffer_read (buffer, NULL, ERROR)), (GDestroyNotify) g_bytes_unref),
                           NULL);
}

GFile *
write_file (const char *name, gconstpointer data, gssize size)
{
  GFile *file = scratch_file (name);

  OK (g_file_set_contents (g_file_peek_path (file), data, size, ERROR));
  return file;
}

const char *
quoted (const char *format, ...)
{
  va_list list;
  char *text;

  va_start (list, format);
  text = g_strdup_vprintf (format, list);
  va_end (list);
  return keep_full (g_strdelimit (text, "'", '"'), g_free);
}

void
check_ramp (const char *place, GschedBuffer *buffer, guint32 first, guint32 step)
{
  g_autoptr (GBytes) bytes = gsched_buffer_read (buffer, NULL, ERROR);
  const guint32 *values;
  gsize size;

  harness_check (place, "reading", 0, 0, NULL);
  values = g_bytes_get_data (bytes, &size);
  g_assert_cmpuint (size, >, 0);
  for (guint32 i = 0; i < size / sizeof *values; i++)
    if (values[i] != first + step * i)
      g_error ("%s: element %u is %u, and should be %u", place, i, values[i], first + step * i);
}
