/* Gives a kernel's node its tensors by their ids, and decides between tensors and numbers of the same name.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-node-args.h"

#include "graph/gsched-graph-analysis.h"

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
    return GSCHED_COMPARE (a->index, b->index);
  return GSCHED_COMPARE (a->element, b->element);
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

/* Whether a tensor for @binding takes the place of @field, or of one of its components. */
static gboolean
is_replaced_by (const GschedField *field, const GschedBinding *binding)
{
  if (binding->param_bytes == 0)
    return FALSE;
  GSCHED_EACH (offset, &field->offsets)
    if (gsched_binding_has_param (binding, *offset))
      return TRUE;
  return FALSE;
}

/* The parameter that has the address @id. */
static const GschedField *
get_field (const GschedKernelDef *kernel, GschedArgId id)
{
  GSCHED_EACH (field, &kernel->params->fields)
    if (is_replaced_by (field, gsched_kernel_def_get_arg (kernel, id)))
      return field;
  g_assert_not_reached ();
}

static char *
name_address (const GschedBinding *address)
{
  if (address->is_array)
    return g_strdup_printf ("%s[%u]", address->name, address->element);
  return g_strdup (address->name);
}

char *
gsched_node_def_name_address (const GschedNodeDef *node, guint32 arg)
{
  const GschedBinding *binding = gsched_kernel_def_get_arg (node->kernel, gsched_node_def_get_arg_id (node, arg));

  return binding->kind == GSCHED_BINDING_ADDRESS ? name_address (binding) : NULL;
}

/* Returns whether @name is a parameter that may be given a tensor, or such an element of one, and then sets @id. */
static gboolean
find_address (const GschedNodeDef *node, const char *name, GschedArgId *id)
{
  const GschedShader *shader = node->kernel != NULL ? node->kernel->shader : NULL;
  const GschedField *field;

  if (shader == NULL || shader->addresses.len == 0)
    return FALSE;

  field = gsched_node_def_find_field (node, FALSE, name, NULL);
  for (guint32 i = 0; i < shader->addresses.len; i++)
    {
      const GschedBinding *address = &shader->addresses.data[i];
      g_autofree char *own_name = name_address (address);
      gboolean is_whole_field = field != NULL && !address->is_array && is_replaced_by (field, address);

      *id = (GschedArgId){ .index = node->kernel->bindings->len + i };
      if (is_whole_field || g_strcmp0 (own_name, name) == 0)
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

/* Fails if @field is a member of a uniform block that was given a tensor. */
static gboolean
check_not_in_block (const GschedNodeDef *node, const GschedField *field, GError **error)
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

static void
unset_addresses (GschedNodeDef *node, const GschedField *field)
{
  for (guint32 i = node->arg_settings.ids.len; i-- > 0;)
    {
      const GschedBinding *binding = gsched_kernel_def_get_arg (node->kernel, node->arg_settings.ids.data[i]);

      if (binding->kind == GSCHED_BINDING_ADDRESS && is_replaced_by (field, binding))
        remove_argument (node, i);
    }
}

gboolean
gsched_node_def_set_setting (
    GschedNodeDef *node, gboolean is_constant, const char *name, const GschedValue *value, GError **error)
{
  GschedSettings *settings = is_constant ? &node->constants : &node->params;
  GschedSetting given = { .field = gsched_node_def_find_field (node, is_constant, name, error) };

  if (given.field == NULL)
    return FALSE;
  if (!is_constant && !check_not_in_block (node, given.field, error))
    return FALSE;

  /* A name may stand for several numbers, so a value with names is checked when the graph is compiled. */
  if (!gsched_value_has_names (value) && !gsched_field_store (given.field, value, NULL, NULL, error))
    return FALSE;

  if (!is_constant)
    unset_addresses (node, given.field);
  gsched_value_copy (&given.value, value);
  GSCHED_EACH (setting, settings)
    if (setting->field == given.field)
      {
        gsched_value_clear (&setting->value);
        *setting = given;
        return TRUE;
      }
  gsched_vector_push (settings, given);
  return TRUE;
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
set_address (GschedNodeDef *node, GschedArgId id, GschedArgument arg, GError **error)
{
  const GschedField *field = get_field (node->kernel, id);

  if (!check_not_in_block (node, field, error) || !gsched_node_def_check_further_argument (node, &arg, error))
    return FALSE;

  unset_value (node, field);
  for (guint32 i = node->arg_settings.ids.len; i-- > 0;)
    if (node->arg_settings.ids.data[i].index == id.index)
      remove_argument (node, i);
  insert_argument (node, id, arg);
  return TRUE;
}

gboolean
gsched_node_def_set_address (GschedNodeDef *node, const char *name, GschedTensorDef *tensor, GError **error)
{
  GschedArgId id;

  if (find_address (node, name, &id))
    return set_address (node, id, make_argument (node, id, tensor), error);
  if (gsched_node_def_find_field (node, FALSE, name, error) == NULL)
    return FALSE;
  return gsched_fail (error, INVALID,
                      "The parameter “%s” is not one buffer reference or uint64_t, so it takes no tensor", name);
}

gboolean
gsched_graph_def_names_number (const GschedGraphDef *graph, char **dimensions, const char *name)
{
  return gsched_named_values_find (&graph->params, name) != NULL ||
         g_strv_contains ((const char *const *) dimensions, name);
}

gboolean
gsched_node_def_set_address_by_name (
    GschedNodeDef *node, const char *name, const char *text, gboolean *is_set, GError **error)
{
  GschedTensorDef *tensor = g_hash_table_lookup (node->graph->tensors_by_name, text);
  g_auto (GschedValue) value = { 0 };
  GschedArgument arg;
  GschedArgId id;

  *is_set = FALSE;
  if (tensor == NULL || !find_address (node, name, &id))
    return TRUE;

  /* A model may call a tensor "12", and that stays a number. */
  if (gsched_value_add_text (&value, text, NULL) && !gsched_value_has_names (&value))
    return TRUE;

  /* A tensor that does not suit is no fault where a number will win anyway. */
  arg = make_argument (node, id, tensor);
  arg.yields_to_number = gsched_expression_is_name (text) && !gsched_kernel_def_get_arg (node->kernel, id)->is_array;
  if (!gsched_node_def_check_further_argument (node, &arg, NULL))
    {
      g_auto (GStrv) dimensions = gsched_graph_def_list_dims (node->graph);

      if (gsched_graph_def_names_number (node->graph, dimensions, text))
        return TRUE;
    }

  *is_set = TRUE;
  return set_address (node, id, arg, error);
}

void
gsched_node_def_replace_by_number (GschedNodeDef *node, guint32 arg)
{
  GschedTerm name = { .expression = g_strdup (node->args.data[arg].tensor->name) };
  GschedSetting setting = { .field = get_field (node->kernel, gsched_node_def_get_arg_id (node, arg)) };

  gsched_vector_push (&setting.value, name);
  gsched_vector_push (&node->params, setting);
  remove_argument (node, arg);
}
