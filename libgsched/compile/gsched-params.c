/* Changes parameters without planning again. A change copies the nodes' data, so runs keep theirs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-params.h"

typedef struct
{
  GschedCompilation *compilation;
  guint8 *data;
  GschedScope scope;
  guint8 *is_overridden;
} Change;

GschedParams *
gsched_params_new (GschedCompilation *compilation, GBytes *data, GHashTable *numbers)
{
  GschedParams *tuning = gsched_shared_new (GschedParams);

  *tuning =
      (GschedParams){ data, ++compilation->last_params_serial, numbers, g_malloc0 (compilation->node_params.len + 1) };
  return tuning;
}

static char *
name_component (const char *name, guint index, gboolean is_list)
{
  return is_list ? g_strdup_printf ("%s[%u]", name, index) : g_strdup (name);
}

static gboolean
append_component (const char *name, guint index, const GschedScope *scope, GschedValue *value)
{
  g_autofree char *component = name_component (name, index, TRUE);
  gpointer key, number;

  if (!g_hash_table_lookup_extended (scope->numbers, component, &key, &number))
    return FALSE;
  if (scope->used != NULL)
    g_hash_table_add (scope->used, key);
  gsched_value_add_number (value, *(GschedNumber *) number);
  return TRUE;
}

void
gsched_params_expand (const GschedValue *value, const GschedScope *scope, GschedValue *expanded)
{
  *expanded = (GschedValue){ 0 };
  GSCHED_EACH (term, value)
    {
      guint count = 0;

      if (term->expression != NULL && !g_hash_table_contains (scope->numbers, term->expression))
        while (append_component (term->expression, count, scope, expanded))
          count++;
      if (count == 0)
        gsched_vector_push (expanded, (GschedTerm){ g_strdup (term->expression), term->number });
    }
}

static gboolean
store_size (const GschedCompilation *compilation,
            guint32 node,
            const GschedValue *value,
            const GschedScope *scope,
            guint8 *data,
            GError **error)
{
  const GschedDeviceModel *device =
      compilation->node_devices != NULL ? &compilation->model->devices[compilation->node_devices[node]] : NULL;
  guint64 size[3] = { 1, 1, 1 };

  if (value->len > 3)
    return gsched_fail (error, INVALID, "A size has one to three numbers, and %u were given", value->len);
  if (!gsched_value_to_counts (value, scope, size, error))
    return gsched_fail_in (error, "Its size: ");
  if (!gsched_check_size (size, error))
    return FALSE;
  if (device != NULL && device->kind == GSCHED_DEVICE_KIND_GPU &&
      !gsched_footprint_check_size (&compilation->constraints.data[node].variant->footprint, size, &device->limits,
                                    error))
    return FALSE;

  memcpy (data, size, sizeof size);
  return TRUE;
}

gboolean
gsched_node_param_store (const GschedCompilation *compilation,
                         const GschedNodeParam *formula,
                         const GschedScope *scope,
                         guint8 *data,
                         GError **error)
{
  const GschedNodeConstraints *wish = &compilation->constraints.data[formula->node];
  g_auto (GschedValue) value = { 0 };

  gsched_params_expand (&formula->value, scope, &value);
  data += compilation->program->actions.data[formula->node].first_data;
  if (formula->field != NULL)
    return gsched_field_store (formula->field, &value, scope, data + GSCHED_SIZE_BYTES, error);
  if (wish->kind == GSCHED_NODE_FILL)
    return gsched_value_to_pattern (&value, wish->dtype, scope, data, error);
  return store_size (compilation, formula->node, &value, scope, data, error);
}

static gboolean
define_component (const GschedCompilation *compilation,
                  const char *name,
                  GschedNumber number,
                  const GschedScope *scope,
                  GError **error)
{
  const GschedNumber *earlier = g_hash_table_lookup (scope->numbers, name);

  /* JavaScript and many people write 2 for 2.0, and / would then round. */
  if (earlier != NULL && earlier->kind == GSCHED_NUMBER_FLOAT)
    number = gsched_number_from_double (gsched_number_to_double (number));
  if (earlier != NULL && g_hash_table_contains (compilation->fixed_numbers, name) &&
      gsched_number_to_double (*earlier) != gsched_number_to_double (number))
    return gsched_fail (error, INVALID,
                        "A shape or a specialization constant depends on it, so another value needs another plan");

  gsched_numbers_set (scope->numbers, name, number);
  return TRUE;
}

gboolean
gsched_params_define (GschedCompilation *compilation,
                      const char *name,
                      const GschedValue *value,
                      const GschedScope *scope,
                      GError **error)
{
  guint length = GPOINTER_TO_UINT (g_hash_table_lookup (compilation->param_lengths, name));
  g_auto (GschedValue) expanded = { 0 };

  gsched_params_expand (value, scope, &expanded);
  if (length == 0)
    g_hash_table_insert (compilation->param_lengths, g_strdup (name), GUINT_TO_POINTER (expanded.len));
  else if (length != expanded.len)
    return gsched_fail (error, INVALID, "Parameter “%s” takes %u numbers, and %u were given", name, length,
                        expanded.len);

  for (guint i = 0; i < expanded.len; i++)
    {
      g_autofree char *component = name_component (name, i, expanded.len > 1);
      GschedNumber number;

      if (!gsched_term_evaluate (&expanded.data[i], scope, &number, error) ||
          !define_component (compilation, component, number, scope, error))
        return gsched_fail_in (error, "Parameter “%s”: ", name);
    }
  return TRUE;
}

static gboolean
apply (const Change *change, const GschedNodeParam *formula, GError **error)
{
  return gsched_node_param_store (change->compilation, formula, &change->scope, change->data, error) ||
         gsched_blame_node (error, change->compilation->program->actions.data[formula->node].name);
}

static gboolean
change_graph_param (const Change *change, const char *name, const GschedValue *value, GError **error)
{
  GschedCompilation *compilation = change->compilation;

  if (!gsched_params_define (compilation, name, value, &change->scope, error))
    return FALSE;
  for (guint32 i = 0; i < compilation->node_params.len; i++)
    if (!change->is_overridden[i] && !apply (change, &compilation->node_params.data[i], error))
      return FALSE;
  return TRUE;
}

/* @field is NULL for a fill's value. */
static gboolean
find_field (
    const GschedCompilation *compilation, guint32 node, const char *name, const GschedField **field, GError **error)
{
  const GschedAction *action = &compilation->program->actions.data[node];
  gboolean is_fill = compilation->constraints.data[node].kind == GSCHED_NODE_FILL && !action->is_inserted;

  *field = action->params != NULL ? gsched_layout_find (action->params, name, "parameter", error) : NULL;
  if (action->params != NULL)
    return *field != NULL;
  return (is_fill && g_str_equal (name, "value")) || gsched_fail (error, NOT_FOUND, "It has no parameter “%s”", name);
}

static int
compare_node (const void *node, const void *formula)
{
  return GSCHED_COMPARE (*(const guint32 *) node, ((const GschedNodeParam *) formula)->node);
}

static gboolean
change_field (const Change *change, guint32 node, const GschedField *field, const GschedValue *value, GError **error)
{
  const GschedNodeParam *formulas = change->compilation->node_params.data;
  guint32 count = change->compilation->node_params.len;
  const GschedNodeParam *formula = count > 0 ? bsearch (&node, formulas, count, sizeof *formulas, compare_node) : NULL;

  while (formula != NULL && formula > formulas && formula[-1].node == node)
    formula--;
  for (; formula != NULL && formula < formulas + count && formula->node == node; formula++)
    change->is_overridden[formula - formulas] |= formula->field == field;
  return apply (change, &(GschedNodeParam){ node, field, *value }, error);
}

static gboolean
fail_unknown (const GschedCompilation *compilation, const char *name, GError **error)
{
  g_autoptr (GHashTable) known = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autofree const char **own = (const char **) g_hash_table_get_keys_as_array (compilation->param_lengths, NULL);

  for (gsize i = 0; own[i] != NULL; i++)
    g_hash_table_add (known, g_strdup (own[i]));
  GSCHED_EACH (action, &compilation->program->actions)
    for (guint32 i = 0; action->params != NULL && i < action->params->fields.len; i++)
      g_hash_table_add (known, strchr (name, '.') != NULL
                                   ? g_strjoin (".", action->name, action->params->fields.data[i].name, NULL)
                                   : g_strdup (action->params->fields.data[i].name));
  return gsched_fail_near_key (error, name, known,
                               "“%s” is no parameter of the graph or of a node; a node's own is written node.parameter",
                               name);
}

static gboolean
change_everywhere (const Change *change, const char *name, const GschedValue *value, GError **error)
{
  gboolean is_known = FALSE;

  for (guint32 node = 0; node < change->compilation->constraints.len; node++)
    {
      const GschedField *field;

      if (!find_field (change->compilation, node, name, &field, NULL) || field == NULL)
        continue;
      if (!change_field (change, node, field, value, error))
        return FALSE;
      is_known = TRUE;
    }
  return is_known || fail_unknown (change->compilation, name, error);
}

/* The names of nodes and of parameters may both hold dots. */
static gboolean
change_node_param (const Change *change, const char *name, const GschedValue *value, GError **error)
{
  g_autoptr (GError) nearest = NULL;

  for (const char *dot = strchr (name, '.'); dot != NULL; dot = strchr (dot + 1, '.'))
    {
      g_autofree char *node_name = g_strndup (name, dot - name);
      guint32 node = GPOINTER_TO_UINT (g_hash_table_lookup (change->compilation->nodes_by_name, node_name)) - 1;
      const GschedField *field;

      if (node == GSCHED_NONE)
        continue;
      g_clear_error (&nearest);
      if (find_field (change->compilation, node, dot + 1, &field, &nearest))
        return change_field (change, node, field, value, error);
      g_prefix_error (&nearest, "Node “%s”: ", node_name);
    }
  return gsched_propagate_copy (error, nearest) && change_everywhere (change, name, value, error);
}

GschedParams *
gsched_params_change (GschedCompilation *compilation,
                      const GschedParams *from,
                      const char *name,
                      const GschedValue *value,
                      GError **error)
{
  gboolean is_graphs = g_hash_table_contains (compilation->param_lengths, name);
  gsize size = g_bytes_get_size (from->data);
  guint8 *data = g_memdup2 (g_bytes_get_data (from->data, NULL), size);
  g_autoptr (GschedParams) to = gsched_params_new (
      compilation, g_bytes_new_take (data, size), is_graphs ? gsched_numbers_new () : g_hash_table_ref (from->numbers));
  Change change = { compilation, data, { to->numbers }, to->is_overridden };

  memcpy (to->is_overridden, from->is_overridden, compilation->node_params.len);
  if (is_graphs)
    gsched_numbers_merge (to->numbers, from->numbers);
  return (is_graphs ? change_graph_param : change_node_param) (&change, name, value, error) ? g_steal_pointer (&to)
                                                                                            : NULL;
}
