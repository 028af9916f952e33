/* Gives a kernel's node its tensors by their ids, and decides between tensors and numbers of the same name.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-node-args.h"

#include "graph/gsched-graph-analysis.h"
#include "graph/gsched-graph-builder.h"
#include "graph/gsched-nesting.h"

GschedArgId
gsched_node_def_get_arg_id (const GschedNodeDef *node, guint32 arg)
{
  gsched_assert (node->kind == GSCHED_NODE_KERNEL && arg < node->args.len);

  if (node->arg_settings.is_named)
    return node->arg_settings.ids.data[arg];
  return (GschedArgId){ .index = arg };
}

static int
compare_given (gconstpointer first, gconstpointer second)
{
  const GschedArgId *a = &((const GschedGivenArg *) first)->id;
  const GschedArgId *b = &((const GschedGivenArg *) second)->id;

  if (a->index != b->index)
    return a->index < b->index ? -1 : 1;
  return (a->element > b->element) - (a->element < b->element);
}

static GschedArgument
make_argument (const GschedNodeDef *node, GschedArgId id, GschedTensorDef *tensor)
{
  return (GschedArgument){ .tensor = tensor, .access = gsched_kernel_def_get_arg (node->kernel, id)->access };
}

/* Inserts an argument before those with a greater index. */
static void
insert_argument (GschedNodeDef *node, GschedArgId id, GschedArgument arg)
{
  GschedArgSettings *settings = &node->arg_settings;
  guint32 at = node->args.len;

  for (guint32 i = 0; !settings->is_named && i < node->args.len; i++)
    gsched_vector_push (&settings->ids, (GschedArgId){ .index = i });
  settings->is_named = TRUE;

  gsched_vector_push (&settings->ids, id);
  gsched_vector_push (&node->args, arg);
  for (; at > 0 && settings->ids.data[at - 1].index > id.index; at--)
    {
      settings->ids.data[at] = settings->ids.data[at - 1];
      node->args.data[at] = node->args.data[at - 1];
    }
  settings->ids.data[at] = id;
  node->args.data[at] = arg;

  if (arg.access & GSCHED_ACCESS_WRITE)
    arg.tensor->root->is_known = FALSE;
}

gboolean
gsched_node_def_set_args (GschedNodeDef *node, GschedGivenArg *given, gsize n_given, GError **error)
{
  gsched_assert (node->kind == GSCHED_NODE_KERNEL && node->args.len == 0);

  if (n_given > 1)
    qsort (given, n_given, sizeof *given, compare_given);
  node->arg_settings.is_named = TRUE;
  for (gsize i = 0; i < n_given; i++)
    {
      GschedArgument arg = make_argument (node, given[i].id, given[i].tensor);

      if (arg.tensor == NULL)
        continue;
      if (!gsched_graph_def_check_argument (node->graph, &arg, error))
        return FALSE;
      insert_argument (node, given[i].id, arg);
    }
  return gsched_arg_settings_check (&node->arg_settings, node->kernel, error);
}

/* Whether @field lies in the parameters' bytes that a tensor for @binding takes the place of. */
static gboolean
is_replaced_by (const GschedField *field, const GschedBinding *binding)
{
  gboolean has_params = binding->kind == GSCHED_BINDING_ADDRESS || binding->kind == GSCHED_BINDING_UNIFORM_BUFFER;

  if (!has_params || field->offsets.len == 0)
    return FALSE;
  return field->offsets.data[0] >= binding->param_offset &&
         field->offsets.data[0] < binding->param_offset + binding->param_bytes;
}

const GschedField *
gsched_node_def_get_address (const GschedNodeDef *node, guint32 arg)
{
  const GschedBinding *binding = gsched_kernel_def_get_arg (node->kernel, gsched_node_def_get_arg_id (node, arg));

  if (binding->kind != GSCHED_BINDING_ADDRESS)
    return NULL;
  GSCHED_EACH (field, &node->kernel->params->fields)
    if (is_replaced_by (field, binding))
      return field;
  g_assert_not_reached ();
}

/* Returns whether @field may be given a tensor's address, and then sets @id. */
static gboolean
find_address (const GschedKernelDef *kernel, const GschedField *field, GschedArgId *id)
{
  for (guint32 i = 0; kernel->shader != NULL && i < kernel->shader->addresses.len; i++)
    if (field->offsets.len == 1 && field->offsets.data[0] == kernel->shader->addresses.data[i].param_offset)
      {
        *id = (GschedArgId){ .index = kernel->bindings->len + i };
        return TRUE;
      }
  return FALSE;
}

/* The binding whose tensor takes the place of @field, or NULL. */
static const GschedBinding *
find_replacement (const GschedKernelDef *kernel, const GschedArgSettings *settings, const GschedField *field)
{
  guint32 n_given = settings->is_named ? settings->ids.len : kernel->bindings->len;

  for (guint32 i = 0; i < n_given; i++)
    {
      GschedArgId id = settings->is_named ? settings->ids.data[i] : (GschedArgId){ .index = i };
      const GschedBinding *binding = gsched_kernel_def_get_arg (kernel, id);

      if (is_replaced_by (field, binding))
        return binding;
    }
  return NULL;
}

static gboolean
fail_in_block (const GschedField *field, const GschedBinding *block, GError **error)
{
  return gsched_fail (error, INVALID,
                      "The parameter “%s” is a member of the uniform block “%s”, which was given a tensor; leave that "
                      "argument out to give its members as parameters",
                      field->name, block->name);
}

gboolean
gsched_check_takes_value (const GschedKernelDef *kernel,
                          const GschedArgSettings *settings,
                          const GschedField *field,
                          GError **error)
{
  const GschedBinding *replacement = find_replacement (kernel, settings, field);

  if (replacement == NULL)
    return TRUE;
  if (replacement->kind == GSCHED_BINDING_UNIFORM_BUFFER)
    return fail_in_block (field, replacement, error);
  return gsched_fail (error, INVALID, "The parameter “%s” is the address of a tensor, which a plan cannot change",
                      field->name);
}

gboolean
gsched_node_def_check_param (const GschedNodeDef *node, const GschedField *field, GError **error)
{
  const GschedBinding *replacement = find_replacement (node->kernel, &node->arg_settings, field);

  if (replacement != NULL && replacement->kind == GSCHED_BINDING_UNIFORM_BUFFER)
    return fail_in_block (field, replacement, error);
  return TRUE;
}

static void
remove_argument (GschedNodeDef *node, guint32 at)
{
  gsched_assert (node->arg_settings.is_named && at < node->args.len);

  for (; at + 1 < node->args.len; at++)
    {
      node->arg_settings.ids.data[at] = node->arg_settings.ids.data[at + 1];
      node->args.data[at] = node->args.data[at + 1];
    }
  node->arg_settings.ids.len--;
  node->args.len--;
}

void
gsched_node_def_unset_address (GschedNodeDef *node, const GschedField *field)
{
  GschedArgId id;

  if (!find_address (node->kernel, field, &id))
    return;
  for (guint32 i = 0; i < node->arg_settings.ids.len; i++)
    if (node->arg_settings.ids.data[i].index == id.index)
      {
        remove_argument (node, i);
        return;
      }
}

static void
unset_value (GschedNodeDef *node, const GschedField *field)
{
  guint32 n_kept = 0;

  GSCHED_EACH (setting, &node->params)
    {
      if (setting->field == field)
        gsched_value_clear (&setting->value);
      else
        node->params.data[n_kept++] = *setting;
    }
  node->params.len = n_kept;
}

/* The argument replaces whatever the parameter had. */
static gboolean
set_address (GschedNodeDef *node, const GschedField *field, GschedArgId id, GschedArgument arg, GError **error)
{
  if (!gsched_node_def_check_param (node, field, error) || !gsched_graph_def_check_argument (node->graph, &arg, error))
    return FALSE;

  unset_value (node, field);
  gsched_node_def_unset_address (node, field);
  insert_argument (node, id, arg);
  return TRUE;
}

gboolean
gsched_node_def_set_address (GschedNodeDef *node, const char *name, GschedTensorDef *tensor, GError **error)
{
  const GschedField *field = gsched_node_def_find_field (node, FALSE, name, error);
  GschedArgId id;

  if (field == NULL)
    return FALSE;
  if (!find_address (node->kernel, field, &id))
    return gsched_fail (error, INVALID,
                        "The parameter “%s” is neither a buffer reference nor a uint64_t, so it takes no tensor", name);
  return set_address (node, field, id, make_argument (node, id, tensor), error);
}

/* Whether the graph has a parameter of that name, or it is among @dimensions. */
static gboolean
names_number (const GschedGraphDef *graph, char **dimensions, const char *name)
{
  return gsched_named_values_find (&graph->params, name) != NULL ||
         g_strv_contains ((const char *const *) dimensions, name);
}

gboolean
gsched_node_def_set_address_by_name (
    GschedNodeDef *node, const char *name, const char *text, gboolean *is_set, GError **error)
{
  GschedTensorDef *tensor = g_hash_table_lookup (node->graph->tensors_by_name, text);
  const GschedField *field = tensor != NULL ? gsched_node_def_find_field (node, FALSE, name, NULL) : NULL;
  g_auto (GschedValue) value = { 0 };
  GschedArgument arg;
  GschedArgId id;

  *is_set = FALSE;
  if (field == NULL || !find_address (node->kernel, field, &id))
    return TRUE;

  /* A model may call a tensor "12", and that stays a number. */
  if (gsched_value_add_text (&value, text, NULL) && !gsched_value_has_names (&value))
    return TRUE;

  /* A tensor that does not suit is no fault where a number will win anyway. */
  arg = make_argument (node, id, tensor);
  arg.yields_to_number = gsched_expression_is_name (text);
  if (!gsched_graph_def_check_argument (node->graph, &arg, NULL))
    {
      g_auto (GStrv) dimensions = gsched_graph_def_list_dims (node->graph);

      if (names_number (node->graph, dimensions, text))
        return TRUE;
    }

  *is_set = TRUE;
  return set_address (node, field, id, arg, error);
}

static void
replace_by_number (GschedNodeDef *node, guint32 arg)
{
  GschedTerm name = { .expression = g_strdup (node->args.data[arg].tensor->name) };
  GschedSetting setting = { .field = gsched_node_def_get_address (node, arg) };

  gsched_assert (setting.field != NULL);

  gsched_vector_push (&setting.value, name);
  gsched_vector_push (&node->params, setting);
  remove_argument (node, arg);
}

GschedGraphDef *
gsched_graph_def_prefer_numbers (const GschedGraphDef *graph, GHashTable *numbers)
{
  g_auto (GStrv) dimensions = NULL;
  GschedGraphDef *copy = NULL;

  /* Going backwards keeps the copy's arguments at the same indices as they are removed. */
  GSCHED_EACH (node, &graph->nodes)
    for (guint32 i = (*node)->arg_settings.ids.len; i-- > 0;)
      {
        const GschedArgument *arg = &(*node)->args.data[i];
        gboolean is_given;

        if (!arg->yields_to_number)
          continue;
        if (dimensions == NULL)
          dimensions = gsched_graph_def_list_dims (graph);
        is_given = numbers != NULL && g_hash_table_contains (numbers, arg->tensor->name);
        if (!is_given && !names_number (graph, dimensions, arg->tensor->name))
          continue;

        if (copy == NULL)
          copy = gsched_graph_def_copy (graph);
        replace_by_number (copy->nodes.data[(*node)->index], i);
      }
  return copy;
}
