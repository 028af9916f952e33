/* Evaluates parameters into the nodes' data.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-params.h"

#include "base/gsched-value-names.h"
#include "graph/gsched-control-flow.h"

GschedParams *
gsched_params_new (GschedCompilation *compilation, GBytes *data, GHashTable *numbers)
{
  GschedParams *params = gsched_refcounted_new (GschedParams);

  *params = (GschedParams){
    .data = data,
    .serial = atomic_fetch_add (&compilation->last_params_serial, 1) + 1,
    .numbers = numbers,
    .is_overridden = g_malloc0 (compilation->node_params.len + 1),
  };
  return params;
}

static char *
name_component (const char *name, guint index, gboolean is_list)
{
  return is_list ? g_strdup_printf ("%s[%u]", name, index) : g_strdup (name);
}

guint
gsched_params_count_components (const GschedCompilation *compilation, const char *name)
{
  return GPOINTER_TO_UINT (g_hash_table_lookup (compilation->param_lengths, name));
}

GschedNumber *
gsched_params_get_component (const GschedCompilation *compilation, GHashTable *numbers, const char *name, guint index)
{
  g_autofree char *component = name_component (name, index, gsched_params_count_components (compilation, name) > 1);

  return g_hash_table_lookup (numbers, component);
}

/* Returns whether the list @name has a component at @index. */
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

      /* Only the components of a list have numbers, so a name without one may be a list's. */
      if (term->expression != NULL && !g_hash_table_contains (scope->numbers, term->expression))
        while (append_component (term->expression, count, scope, expanded))
          count++;
      if (count == 0)
        gsched_vector_push (expanded,
                            (GschedTerm){ .expression = g_strdup (term->expression), .number = term->number });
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
  const GschedVariant *variant = compilation->constraints.data[node].variant;
  const GschedDeviceModel *device = NULL;
  guint64 size[3] = { 1, 1, 1 };

  if (value->len > 3)
    return gsched_fail (error, INVALID, "A size has one to three numbers, and %u were given", value->len);
  if (!gsched_value_to_counts (value, scope, size, error))
    return gsched_fail_in (error, "Its size: ");
  if (!gsched_check_size (size, error))
    return FALSE;

  /* Before planning, the size decides which devices can run the node. After it, the size must suit the chosen one. */
  if (compilation->node_devices != NULL)
    device = &compilation->model->devices[compilation->node_devices[node]];
  if (device != NULL && device->kind == GSCHED_DEVICE_KIND_GPU &&
      !gsched_shader_check_size (variant->shader, &variant->footprint, size, &device->limits, error))
    return FALSE;

  memcpy (data, size, sizeof size);
  return TRUE;
}

static gboolean
store_count (const GschedValue *value, const GschedScope *scope, guint8 *data, GError **error)
{
  guint64 count;

  if (!gsched_value_to_rounds (value, scope, &count, error))
    return FALSE;
  memcpy (data, &count, sizeof count);
  return TRUE;
}

gboolean
gsched_node_param_store (const GschedCompilation *compilation,
                         const GschedNodeParam *param,
                         const GschedScope *scope,
                         guint8 *data,
                         GError **error)
{
  const GschedNodeConstraints *constraints = &compilation->constraints.data[param->node];
  const GschedValue *value = &param->value;
  g_auto (GschedValue) expanded = { 0 };

  if (gsched_value_has_names (value))
    {
      gsched_params_expand (value, scope, &expanded);
      value = &expanded;
    }

  data += compilation->program->actions.data[param->node].first_data;
  if (param->field != NULL)
    return gsched_field_store (param->field, value, scope, data + GSCHED_SIZE_BYTES, error);
  if (constraints->kind == GSCHED_NODE_FILL)
    return gsched_value_to_pattern (value, constraints->dtype, scope, data, error);
  if (constraints->kind == GSCHED_NODE_LOOP)
    return store_count (value, scope, data, error);
  return store_size (compilation, param->node, value, scope, data, error);
}

static gboolean
define_component (const GschedCompilation *compilation,
                  const char *name,
                  GschedNumber number,
                  const GschedScope *scope,
                  GError **error)
{
  GschedNumber *earlier = g_hash_table_lookup (scope->numbers, name);

  /* JavaScript and many people write 2 for 2.0, and / would then round. */
  if (earlier != NULL && earlier->kind == GSCHED_NUMBER_FLOAT)
    number = gsched_number_from_double (gsched_number_to_double (number));
  if (earlier != NULL && g_hash_table_contains (compilation->fixed_numbers, name) &&
      gsched_number_to_double (*earlier) != gsched_number_to_double (number))
    return gsched_fail (error, INVALID,
                        "A shape or a specialization constant depends on it, so another value needs another plan");

  if (earlier != NULL)
    *earlier = number;
  else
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
  guint length = gsched_params_count_components (compilation, name);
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

gboolean
gsched_params_check_range (const GschedCompilation *compilation, const char *name, GHashTable *numbers, GError **error)
{
  const GschedParamInfo *info = g_hash_table_lookup (compilation->param_infos, name);

  if (info == NULL)
    return TRUE;

  for (guint i = 0; i < gsched_params_count_components (compilation, name); i++)
    if (!gsched_param_info_check (info, *gsched_params_get_component (compilation, numbers, name, i), error))
      return gsched_fail_in (error, "Parameter “%s”: ", name);
  return TRUE;
}

static void
indices_free (gpointer data)
{
  GschedIndices *indices = data;

  gsched_vector_clear (indices);
  g_free (indices);
}

static void
add_user (GHashTable *users_by_name, const char *name, guint32 user)
{
  GschedIndices *users = g_hash_table_lookup (users_by_name, name);

  if (users == NULL)
    {
      users = g_new0 (GschedIndices, 1);
      g_hash_table_insert (users_by_name, g_strdup (name), users);
    }
  if (users->len == 0 || *gsched_vector_last (users) != user)
    gsched_vector_push (users, user);
}

GHashTable *
gsched_params_find_users (const GschedCompilation *compilation)
{
  GHashTable *users_by_name = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, indices_free);

  for (guint32 user = 0; user < compilation->node_params.len; user++)
    {
      g_auto (GStrv) names = gsched_value_list_names (&compilation->node_params.data[user].value);

      for (char **name = names; *name != NULL; name++)
        if (g_hash_table_contains (compilation->param_lengths, *name))
          add_user (users_by_name, *name, user);
    }
  return users_by_name;
}
