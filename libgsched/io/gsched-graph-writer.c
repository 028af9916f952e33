/* Saves a graph as a graph file.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-graph-file.h"

#include <gio/gio.h>

#include "base/gsched-files.h"
#include "graph/gsched-control-flow.h"
#include "graph/gsched-rectangle.h"
#include "io/gsched-graph-args.h"
#include "io/gsched-json-writer.h"
#include "io/gsched-npy.h"
#include "ops/gsched-op.h"

/* Hexadecimal digits of the checksum in a side file's name: 64 bits. */
#define DIGEST_LENGTH 16

typedef struct
{
  GschedJsonWriter json;
  GschedGraphDef *graph;
  GFile *file;
  GschedShaderForm form;
  GCancellable *cancellable;
  GHashTable *kernel_names; /* GschedKernelDef → its name in the file */
  GHashTable *taken;        /* owns those names */
  guint32 next;             /* the index of the node to write */
} Writer;

/* Writes the name of a side file, which lies beside the graph file, and returns the file for the caller to write. It is
 * named after its contents, so saving never changes one that an earlier graph file refers to. */
static GFile *
put_side_file (Writer *writer, const char *key, const char *kind, GBytes *bytes, const char *suffix)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  g_autoptr (GFile) folder = g_file_get_parent (writer->file);
  g_autofree char *base = g_file_get_basename (writer->file);
  g_autofree char *stem = g_utf8_make_valid (base, -1);
  g_autofree char *name = NULL;

  g_checksum_update (checksum, (const guchar *) kind, -1);
  g_checksum_update (checksum, g_bytes_get_data (bytes, NULL), (gssize) g_bytes_get_size (bytes));
  if (g_str_has_suffix (stem, ".json"))
    *strrchr (stem, '.') = '\0';
  name = g_strdup_printf ("%s.%.*s.%s", stem, DIGEST_LENGTH, g_checksum_get_string (checksum), suffix);
  gsched_json_put_string (&writer->json, key, name);
  return g_file_get_child (folder != NULL ? folder : writer->file, name);
}

/* Whether a later one of @defines has the name of the first, and so replaces it. */
static gboolean
is_defined_again (char **defines)
{
  gsize length = strcspn (defines[0], "=");

  for (char **later = defines + 1; *later != NULL; later++)
    if (strcspn (*later, "=") == length && strncmp (*later, defines[0], length) == 0)
      return TRUE;
  return FALSE;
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

      if (halves[0] != NULL && !is_defined_again (defines))
        gsched_json_put_string (json, halves[0], halves[1]);
    }
  gsched_json_close (json, '}');
}

static gboolean
write_kernel (Writer *writer, GschedKernelDef *kernel, GError **error)
{
  /* Two kernels may have the same name, and then the second gets a made-up one. */
  const char *wanted = g_hash_table_contains (writer->taken, kernel->name) ? NULL : kernel->name;
  char *name = gsched_claim_name (writer->taken, wanted, kernel->name, "kernel", NULL);
  GBytes *spirv = kernel->shader->module;
  g_autoptr (GFile) file = NULL;

  g_hash_table_add (writer->taken, name);
  g_hash_table_insert (writer->kernel_names, kernel, name);
  gsched_json_open (&writer->json, name, '{');
  if (writer->form == GSCHED_SAVE_GLSL && kernel->source != NULL && g_utf8_validate (kernel->source, -1, NULL))
    {
      gsched_json_put_string (&writer->json, "source", kernel->source);
      write_defines (&writer->json, kernel->defines);
    }
  else
    file = put_side_file (writer, "spirv", "", spirv, "spv");
  if (kernel->names_entry_point)
    gsched_json_put_string (&writer->json, "entry", kernel->shader->entry_point);
  if (kernel->shader->subgroup_size != 0)
    gsched_json_put_count (&writer->json, "subgroup_size", kernel->shader->subgroup_size);
  gsched_json_close (&writer->json, '}');
  if (file == NULL)
    return TRUE;
  return gsched_file_replace (file, g_bytes_get_data (spirv, NULL), g_bytes_get_size (spirv), writer->cancellable,
                              error);
}

static gboolean
has_shader (const GschedNodeDef *node)
{
  return node->kernel != NULL && node->kernel->shader != NULL;
}

static gboolean
write_tensor (Writer *writer, const GschedTensorDef *tensor, GError **error)
{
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
  if (tensor->is_port)
    gsched_json_put_boolean (json, "whole", TRUE);
  if (tensor->base == NULL && tensor->role != GSCHED_ROLE_TEMPORARY)
    gsched_json_put_string (json, "role", GSCHED_ROLE_NAMES[tensor->role]);
  if (tensor->starts_as_zeros)
    gsched_json_put_boolean (json, "zero", TRUE);
  if (tensor->constant != NULL)
    {
      g_autofree char *type = gsched_array_type_to_string (&tensor->constant->type);

      file = put_side_file (writer, "file", type, tensor->constant->bytes, "npy");
    }
  gsched_json_close (json, '}');
  if (file == NULL)
    return TRUE;
  return gsched_npy_save (file, tensor->constant, writer->cancellable, error);
}

/* Those that have @access, or all for GSCHED_ACCESS_NONE. */
static void
write_args (GschedJsonWriter *json, const char *key, const GschedNodeDef *node, GschedAccess access)
{
  gsched_json_open (json, key, '[');
  GSCHED_EACH_TENSOR_USE (use, node)
    if ((use.access & access) == access)
      gsched_json_put_string (json, NULL, use.tensor->name);
  gsched_json_close (json, ']');
}

static void
write_settings (GschedJsonWriter *json, const GschedSettings *settings)
{
  GSCHED_EACH (setting, settings)
    gsched_json_put_value (json, setting->field->name, &setting->value, FALSE);
}

static void
write_params (GschedJsonWriter *json, const GschedNodeDef *node)
{
  /* Addresses come last among the arguments. */
  gboolean has_addresses =
      node->args.len > 0 && gsched_node_def_get_arg_id (node, node->args.len - 1).index >= node->kernel->bindings->len;

  if (node->params.len == 0 && !has_addresses)
    return;

  gsched_json_open (json, "params", '{');
  write_settings (json, &node->params);
  for (guint32 i = 0; i < node->args.len; i++)
    {
      g_autofree char *name = gsched_node_def_name_address (node, i);
      const GschedArgument *arg = &node->args.data[i];

      if (name == NULL)
        continue;
      if (arg->yields_to_number)
        {
          gsched_json_put_string (json, name, arg->tensor->name);
          continue;
        }
      gsched_json_open (json, name, '{');
      gsched_json_put_string (json, "tensor", arg->tensor->name);
      gsched_json_close (json, '}');
    }
  gsched_json_close (json, '}');
}

static void
write_constants (GschedJsonWriter *json, const GschedNodeDef *node)
{
  if (node->constants.len == 0)
    return;

  gsched_json_open (json, "constants", '{');
  write_settings (json, &node->constants);
  gsched_json_close (json, '}');
}

static void
write_operator (GschedJsonWriter *json, const GschedNodeDef *node)
{
  gsched_json_put_string (json, "op", node->type->name);
  gsched_json_open (json, "args", '[');
  for (guint32 i = 0, place = 0; i < node->places.len; i++, place++)
    {
      /* An empty name stands for an argument that is left out. */
      for (; place < node->places.data[i]; place++)
        gsched_json_put_string (json, NULL, "");
      gsched_json_put_string (json, NULL, node->args.data[i].tensor->name);
    }
  gsched_json_close (json, ']');
  write_args (json, "results", node, GSCHED_ACCESS_WRITE);
  if (node->attributes.len == 0)
    return;
  gsched_json_open (json, "attributes", '{');
  GSCHED_EACH (attribute, &node->attributes)
    {
      g_autofree char *word = gsched_op_spell_attribute (node->type, attribute);

      if (word != NULL)
        gsched_json_put_string (json, attribute->name, word);
      else
        gsched_json_put_value (json, attribute->name, &attribute->value, FALSE);
    }
  gsched_json_close (json, '}');
}

static void
put_tensor (GschedJsonWriter *json, const char *key, const GschedTensorDef *tensor)
{
  if (tensor != NULL)
    gsched_json_put_string (json, key, tensor->name);
}

static void
write_work (Writer *writer, const GschedNodeDef *node)
{
  GschedJsonWriter *json = &writer->json;

  if (has_shader (node))
    {
      gsched_json_put_string (json, "kernel", g_hash_table_lookup (writer->kernel_names, node->kernel));
      gsched_write_kernel_args (json, node);
      if (node->value.len > 0)
        gsched_json_put_value (json, "size", &node->value, TRUE);
      put_tensor (json, "size_from", node->size_from);
      write_params (json, node);
      write_constants (json, node);
      gsched_write_samplers (json, node);
    }
  else if (node->kind == GSCHED_NODE_LOOP)
    {
      gsched_json_put_value (json, "repeat", &node->value, FALSE);
      put_tensor (json, "while", node->flag);
      put_tensor (json, "index", node->round);
    }
  else if (node->kind == GSCHED_NODE_CONDITION)
    {
      put_tensor (json, "if", node->flag);
    }
  else if (node->kind == GSCHED_NODE_OPERATOR)
    {
      write_operator (json, node);
    }
  else if (gsched_node_def_copies_rectangle (node))
    {
      write_args (json, "copy_rectangle", node, GSCHED_ACCESS_NONE);
      GSCHED_EACH (attribute, &node->attributes)
        if (attribute->value.len > 0)
          gsched_json_put_value (json, attribute->name, &attribute->value, TRUE);
    }
  else if (node->kind == GSCHED_NODE_COPY)
    {
      write_args (json, "copy", node, GSCHED_ACCESS_NONE);
    }
  else if (node->kind == GSCHED_NODE_FILL)
    {
      gsched_json_put_string (json, "fill", node->args.data->tensor->name);
      gsched_json_put_value (json, "value", &node->value, FALSE);
    }
  else
    {
      /* A C function or a callback cannot be saved, so it becomes an opaque node. */
      write_args (json, "reads", node, GSCHED_ACCESS_READ);
      write_args (json, "writes", node, GSCHED_ACCESS_WRITE);
    }
}

static void
write_costs (GschedJsonWriter *json, const GschedNodeDef *node)
{
  gboolean by_device = node->costs.len > 0 && node->costs.data->device != NULL;

  if (by_device)
    gsched_json_open (json, "cost_us", '{');
  GSCHED_EACH (cost, &node->costs)
    gsched_json_put_amount (json, by_device ? cost->device : "cost_us", cost->cost_us);
  if (by_device)
    gsched_json_close (json, '}');
}

static gboolean
is_next_in (const Writer *writer, const GschedNodeDef *block, gboolean is_in_else)
{
  const GschedNodeDef *next;

  if (writer->next == writer->graph->nodes.len)
    return FALSE;
  next = writer->graph->nodes.data[writer->next];
  return next->parent == block && next->is_in_else == is_in_else;
}

static void write_node (Writer *writer, const GschedNodeDef *node);

/* Those of one branch of @block, or for NULL those of the graph. */
static void
write_nodes (Writer *writer, const GschedNodeDef *block, gboolean is_in_else)
{
  writer->json.wants_line = is_in_else;
  gsched_json_open (&writer->json, is_in_else ? "else" : "nodes", '[');
  while (is_next_in (writer, block, is_in_else))
    {
      writer->json.wants_line = TRUE;
      write_node (writer, writer->graph->nodes.data[writer->next++]);
    }
  gsched_json_close (&writer->json, ']');
}

static void
write_node (Writer *writer, const GschedNodeDef *node)
{
  gboolean needs_host = node->callback != NULL || (node->kernel != NULL && !has_shader (node));
  GschedJsonWriter *json = &writer->json;

  gsched_json_open (json, NULL, '{');
  gsched_json_put_string (json, "name", node->name);
  write_work (writer, node);
  if (node->device != NULL || needs_host)
    gsched_json_put_string (json, "device", node->device != NULL ? node->device : "cpu");
  if (node->after.len > 0)
    {
      gsched_json_open (json, "after", '[');
      GSCHED_EACH (earlier, &node->after)
        gsched_json_put_string (json, NULL, writer->graph->nodes.data[*earlier]->name);
      gsched_json_close (json, ']');
    }
  write_costs (json, node);
  if (gsched_node_def_is_block (node))
    write_nodes (writer, node, FALSE);
  if (is_next_in (writer, node, TRUE))
    write_nodes (writer, node, TRUE);
  gsched_json_close (json, '}');
}

void
gsched_json_put_param_info (GschedJsonWriter *json, const GschedParamInfo *info)
{
  if (info->has_minimum)
    gsched_json_put_value (json, "min", &GSCHED_VALUE_OF (info->minimum), FALSE);
  if (info->has_maximum)
    gsched_json_put_value (json, "max", &GSCHED_VALUE_OF (info->maximum), FALSE);
  if (info->label != NULL)
    gsched_json_put_string (json, "label", info->label);
  if (info->description != NULL)
    gsched_json_put_string (json, "description", info->description);
}

static void
write_param (GschedJsonWriter *json, const char *name, const GschedValue *value, const GschedParamInfo *info)
{
  if (info == NULL)
    {
      gsched_json_put_value (json, name, value, FALSE);
      return;
    }

  gsched_json_open (json, name, '{');
  gsched_json_put_value (json, "default", value, FALSE);
  gsched_json_put_param_info (json, info);
  gsched_json_close (json, '}');
}

static gboolean
write_graph (Writer *writer, GError **error)
{
  GschedJsonWriter *json = &writer->json;
  GschedGraphDef *graph = writer->graph;

  gsched_json_put_count (json, "gsched", GSCHED_GRAPH_FILE_VERSION);
  gsched_json_open (json, "params", '{');
  GSCHED_EACH (param, &graph->params)
    write_param (json, param->name, &param->value, gsched_graph_def_get_param_info (graph, param->name));
  gsched_json_close (json, '}');

  gsched_json_open (json, "kernels", '{');
  GSCHED_EACH (node, &graph->nodes)
    {
      gboolean is_new = has_shader (*node) && !g_hash_table_contains (writer->kernel_names, (*node)->kernel);

      if (is_new && !write_kernel (writer, (*node)->kernel, error))
        return FALSE;
    }
  gsched_json_close (json, '}');

  gsched_json_open (json, "tensors", '{');
  GSCHED_EACH (tensor, &graph->tensors)
    if (!write_tensor (writer, *tensor, error))
      return FALSE;
  gsched_json_close (json, '}');

  write_nodes (writer, NULL, FALSE);
  gsched_assert (writer->next == graph->nodes.len);
  return TRUE;
}

gboolean
gsched_graph_file_write (
    GschedGraphDef *graph, GFile *file, GschedShaderForm form, GCancellable *cancellable, GError **error)
{
  g_autoptr (GHashTable) kernel_names = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) taken = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Writer writer = {
    .graph = graph,
    .file = file,
    .form = form,
    .cancellable = cancellable,
    .kernel_names = kernel_names,
    .taken = taken,
  };
  g_autofree char *text = NULL;

  if (!gsched_graph_def_check_closed (graph, error))
    return FALSE;
  gsched_json_open (&writer.json, NULL, '{');
  if (!write_graph (&writer, error))
    {
      g_string_free (writer.json.text, TRUE);
      return FALSE;
    }
  gsched_json_close (&writer.json, '}');
  text = gsched_json_finish (&writer.json);
  return gsched_file_replace (file, text, strlen (text), cancellable, error);
}
