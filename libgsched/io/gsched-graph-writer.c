/* Saves a graph as a graph file.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-graph-file.h"

#include "api/gsched-graph-private.h"
#include "base/gsched-files.h"
#include "io/gsched-json-writer.h"

#define DIGEST_LENGTH 16

typedef struct
{
  GschedJsonWriter json;
  GschedGraph *graph;
  GFile *file;
  GCancellable *cancellable;
  GHashTable *kernel_names; /* GschedKernelDef → its name in the file */
  GHashTable *taken;        /* owns those names */
} Writer;

/* A side file is named after its contents, so saving never changes one that an earlier graph file refers to. */
static GFile *
put_side_file (Writer *writer, const char *key, const char *kind, GBytes *bytes, const char *suffix)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  g_autoptr (GFile) folder = g_file_get_parent (writer->file);
  g_autofree char *base = g_file_get_basename (writer->file), *stem = g_utf8_make_valid (base, -1), *name = NULL;

  g_checksum_update (checksum, (const guchar *) kind, -1);
  g_checksum_update (checksum, g_bytes_get_data (bytes, NULL), (gssize) g_bytes_get_size (bytes));
  if (g_str_has_suffix (stem, ".json"))
    *strrchr (stem, '.') = '\0';
  name = g_strdup_printf ("%s.%.*s.%s", stem, DIGEST_LENGTH, g_checksum_get_string (checksum), suffix);
  gsched_json_put_string (&writer->json, key, name);
  return g_file_get_child (folder != NULL ? folder : writer->file, name);
}

static void
write_defines (GschedJsonWriter *json, char **defines)
{
  if (defines == NULL || defines[0] == NULL)
    return;

  gsched_json_open (json, "defines", '{');
  for (; *defines != NULL; defines++)
    {
      g_auto (GStrv) halves = g_strsplit (*defines, "=", 2);

      if (halves[0] != NULL)
        gsched_json_put_string (json, halves[0], halves[1]);
    }
  gsched_json_close (json, '}');
}

static gboolean
write_kernel (Writer *writer, GschedKernelDef *code, GError **error)
{
  char *name = gsched_claim_name (writer->taken, g_hash_table_contains (writer->taken, code->name) ? NULL : code->name,
                                  code->name, "kernel", NULL);
  GBytes *spirv = code->shader->code;
  g_autoptr (GFile) file = NULL;

  g_hash_table_add (writer->taken, name);
  g_hash_table_insert (writer->kernel_names, code, name);
  gsched_json_open (&writer->json, name, '{');
  if (code->source != NULL && g_utf8_validate (code->source, -1, NULL))
    {
      gsched_json_put_string (&writer->json, "source", code->source);
      write_defines (&writer->json, code->defines);
    }
  else
    file = put_side_file (writer, "spirv", "", spirv, "spv");
  gsched_json_close (&writer->json, '}');
  return file == NULL || gsched_file_replace (file, g_bytes_get_data (spirv, NULL), g_bytes_get_size (spirv),
                                              writer->cancellable, error);
}

static gboolean
has_shader (const GschedOperation *operation)
{
  return operation->code != NULL && operation->code->shader != NULL;
}

static gboolean
write_tensor (Writer *writer, const GschedTensor *tensor, GError **error)
{
  g_autofree char *type = tensor->constant != NULL ? gsched_array_type_to_string (&tensor->constant->type) : NULL;
  GschedJsonWriter *json = &writer->json;
  g_autoptr (GFile) file = NULL;

  gsched_json_open (json, tensor->name, '{');
  if (tensor->base != NULL)
    gsched_json_put_string (json, "view", tensor->base->name);
  else
    gsched_json_put_string (json, "dtype", tensor->dtype->name);
  if (tensor->offset.len > 0)
    gsched_json_put_value (json, "offset", &tensor->offset, FALSE);
  gsched_json_put_value (json, "shape", &tensor->shape, TRUE);
  if (tensor->base == NULL && tensor->role != GSCHED_ROLE_TEMPORARY)
    gsched_json_put_string (json, "role", GSCHED_ROLE_NAMES[tensor->role]);
  if (tensor->starts_as_zeros)
    gsched_json_put_boolean (json, "zero", TRUE);
  if (tensor->constant != NULL)
    file = put_side_file (writer, "file", type, tensor->constant->bytes, "npy");
  gsched_json_close (json, '}');
  return file == NULL || gsched_npy_save (file, tensor->constant, writer->cancellable, error);
}

/* Those that have @access, or all for GSCHED_ACCESS_NONE. */
static void
write_args (GschedJsonWriter *json, const char *key, const GschedOperation *operation, GschedAccess access)
{
  gsched_json_open (json, key, '[');
  GSCHED_EACH (arg, &operation->args)
    if ((arg->access & access) == access)
      gsched_json_put_string (json, NULL, arg->tensor->name);
  gsched_json_close (json, ']');
}

static void
write_settings (GschedJsonWriter *json, const char *key, const GschedSettings *settings)
{
  if (settings->len == 0)
    return;

  gsched_json_open (json, key, '{');
  GSCHED_EACH (setting, settings)
    gsched_json_put_value (json, setting->field->name, &setting->value, FALSE);
  gsched_json_close (json, '}');
}

static void
write_operator (GschedJsonWriter *json, const GschedOperation *operation)
{
  gsched_json_put_string (json, "op", operation->type->name);
  gsched_json_open (json, "args", '[');
  for (guint32 i = 0, place = 0; i < operation->places.len; place++)
    gsched_json_put_string (json, NULL,
                            operation->places.data[i] == place ? operation->args.data[i++].tensor->name : "");
  gsched_json_close (json, ']');
  write_args (json, "results", operation, GSCHED_ACCESS_WRITE);
  if (operation->attributes.len == 0)
    return;
  gsched_json_open (json, "attributes", '{');
  GSCHED_EACH (attribute, &operation->attributes)
    {
      g_autofree char *word = gsched_op_spell_attribute (operation->type, attribute);

      if (word != NULL)
        gsched_json_put_string (json, attribute->name, word);
      else
        gsched_json_put_value (json, attribute->name, &attribute->value, FALSE);
    }
  gsched_json_close (json, '}');
}

static void
write_work (Writer *writer, const GschedOperation *operation)
{
  GschedJsonWriter *json = &writer->json;

  if (has_shader (operation))
    {
      gsched_json_put_string (json, "kernel", g_hash_table_lookup (writer->kernel_names, operation->code));
      write_args (json, "args", operation, GSCHED_ACCESS_NONE);
      if (operation->value.len > 0)
        gsched_json_put_value (json, "size", &operation->value, TRUE);
      write_settings (json, "params", &operation->params);
      write_settings (json, "constants", &operation->constants);
    }
  else if (operation->kind == GSCHED_OPERATION_OPERATOR)
    {
      write_operator (json, operation);
    }
  else if (operation->kind == GSCHED_OPERATION_COPY)
    {
      write_args (json, "copy", operation, GSCHED_ACCESS_NONE);
    }
  else if (operation->kind == GSCHED_OPERATION_FILL)
    {
      gsched_json_put_string (json, "fill", operation->args.data->tensor->name);
      gsched_json_put_value (json, "value", &operation->value, FALSE);
    }
  else
    {
      write_args (json, "reads", operation, GSCHED_ACCESS_READ);
      write_args (json, "writes", operation, GSCHED_ACCESS_WRITE);
    }
}

static void
write_costs (GschedJsonWriter *json, const GschedOperation *operation)
{
  gboolean by_device = operation->costs.len > 0 && operation->costs.data->device != NULL;

  if (by_device)
    gsched_json_open (json, "cost_us", '{');
  GSCHED_EACH (cost, &operation->costs)
    gsched_json_put_amount (json, by_device ? cost->device : "cost_us", cost->cost_us);
  if (by_device)
    gsched_json_close (json, '}');
}

static void
write_node (Writer *writer, const GschedOperation *operation)
{
  gboolean needs_host = operation->callback != NULL || (operation->code != NULL && !has_shader (operation));
  GschedJsonWriter *json = &writer->json;

  gsched_json_open (json, NULL, '{');
  gsched_json_put_string (json, "name", operation->name);
  write_work (writer, operation);
  if (operation->device != NULL || needs_host)
    gsched_json_put_string (json, "device", operation->device != NULL ? operation->device : "cpu");
  if (operation->after.len > 0)
    {
      gsched_json_open (json, "after", '[');
      GSCHED_EACH (earlier, &operation->after)
        gsched_json_put_string (json, NULL, writer->graph->operations.data[*earlier]->name);
      gsched_json_close (json, ']');
    }
  write_costs (json, operation);
  gsched_json_close (json, '}');
}

static gboolean
write_graph (Writer *writer, GError **error)
{
  GschedJsonWriter *json = &writer->json;
  GschedGraph *graph = writer->graph;

  gsched_json_put_count (json, "gsched", GSCHED_GRAPH_FILE_VERSION);
  gsched_json_open (json, "params", '{');
  GSCHED_EACH (param, &graph->params)
    gsched_json_put_value (json, param->name, &param->value, FALSE);
  gsched_json_close (json, '}');

  gsched_json_open (json, "kernels", '{');
  GSCHED_EACH (operation, &graph->operations)
    if (has_shader (*operation) && !g_hash_table_contains (writer->kernel_names, (*operation)->code) &&
        !write_kernel (writer, (*operation)->code, error))
      return FALSE;
  gsched_json_close (json, '}');

  gsched_json_open (json, "tensors", '{');
  GSCHED_EACH (tensor, &graph->tensors)
    if (!write_tensor (writer, *tensor, error))
      return FALSE;
  gsched_json_close (json, '}');

  gsched_json_open (json, "nodes", '[');
  GSCHED_EACH (operation, &graph->operations)
    write_node (writer, *operation);
  gsched_json_close (json, ']');
  return TRUE;
}

gboolean
gsched_graph_file_write (GschedGraph *graph, GFile *file, GCancellable *cancellable, GError **error)
{
  g_autoptr (GHashTable) kernel_names = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) taken = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Writer writer = { { 0 }, graph, file, cancellable, kernel_names, taken };
  g_autofree char *text = NULL;
  gboolean is_whole;

  gsched_json_open (&writer.json, NULL, '{');
  is_whole = write_graph (&writer, error);
  gsched_json_close (&writer.json, '}');
  text = gsched_json_finish (&writer.json);
  return is_whole && gsched_file_replace (file, text, strlen (text), cancellable, error);
}
