/* A filter's list of parameters, which follows its graph through reloads.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-filter-private.h"

#include "filter/gsched-parameter-private.h"

GPtrArray *
gsched_filter_list_parameters (GschedFilter *self)
{
  GPtrArray *parameters = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < gsched_filter_count_parts (self); i++)
    {
      GschedFilter *part = gsched_filter_get_part (self, i);
      GSCHED_LOCKED (&part->lock);

      g_ptr_array_extend (parameters, part->own_parameters, (GCopyFunc) (GCallback) g_object_ref, NULL);
    }
  return parameters;
}

static GschedParameter *
find_parameter (const GPtrArray *parameters, const char *name)
{
  for (guint i = 0; i < parameters->len; i++)
    if (g_str_equal (gsched_parameter_get_name (parameters->pdata[i]), name))
      return parameters->pdata[i];
  return NULL;
}

/* A list that stays the same says nothing, so a reload leaves the sliders alone. */
void
gsched_filter_show_parameters (GschedFilter *self, GPtrArray *parameters)
{
  GListModel *shown = G_LIST_MODEL (self->parameters);
  gboolean is_same = g_list_model_get_n_items (shown) == parameters->len;

  for (guint i = 0; is_same && i < parameters->len; i++)
    {
      g_autoptr (GschedParameter) parameter = g_list_model_get_item (shown, i);

      is_same = parameter == parameters->pdata[i];
    }
  if (!is_same)
    g_list_store_splice (self->parameters, 0, g_list_model_get_n_items (shown), parameters->pdata, parameters->len);
}

GPtrArray *
gsched_filter_make_parameters (GschedFilter *self, const GschedGraphDef *graph)
{
  GPtrArray *parameters = g_ptr_array_new_with_free_func (g_object_unref);

  GSCHED_EACH (param, &graph->params)
    {
      GschedParameter *parameter = find_parameter (self->own_parameters, param->name);

      if (!gsched_parameter_is_for_people (param))
        continue;
      if (parameter != NULL)
        {
          gsched_parameter_describe (g_object_ref (parameter), graph, param);
        }
      else
        {
          parameter = gsched_parameter_new (graph, param);
          g_signal_connect_object (parameter, "notify::value", G_CALLBACK (gsched_filter_emit_changed), self,
                                   G_CONNECT_SWAPPED);
        }
      g_ptr_array_add (parameters, parameter);
    }
  return parameters;
}

/**
 * gsched_filter_get_parameters:
 * @self: a filter
 *
 * Gets [property@Gsched.Filter:parameters].
 *
 * Returns: (transfer none): its parameters
 *
 * Since: 0.2
 */
GListModel *
gsched_filter_get_parameters (GschedFilter *self)
{
  g_return_val_if_fail (GSCHED_IS_FILTER (self), NULL);

  return G_LIST_MODEL (self->parameters);
}

static void
set_no_such_parameter (const GPtrArray *parameters, const char *name, GError **error)
{
  g_autofree const char **names = g_new0 (const char *, parameters->len + 1);

  for (guint i = 0; i < parameters->len; i++)
    names[i] = gsched_parameter_get_name (parameters->pdata[i]);
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, _ ("The filter has no parameter “%s”"), name);
  gsched_list_and_suggest (error, name, names);
}

/* Gives a reference, since a reload on another thread may drop the filter's. */
static GschedParameter *
dup_parameter (GschedFilter *self, const char *name, GError **error)
{
  g_autoptr (GPtrArray) parameters = gsched_filter_list_parameters (self);
  GschedParameter *parameter = find_parameter (parameters, name);

  if (parameter != NULL)
    return g_object_ref (parameter);
  set_no_such_parameter (parameters, name, error);
  return NULL;
}

/**
 * gsched_filter_get_parameter:
 * @self: a filter
 * @name: the name of one of its parameters
 * @error: return location for an error
 *
 * Finds a parameter. Of several in a chain that have the name, it is the first.
 *
 * Returns: (transfer none): the parameter
 *
 * Since: 0.2
 */
GschedParameter *
gsched_filter_get_parameter (GschedFilter *self, const char *name, GError **error)
{
  g_autoptr (GschedParameter) parameter = NULL;

  g_return_val_if_fail (GSCHED_IS_FILTER (self) && name != NULL, NULL);

  /* The filter still holds it. */
  parameter = dup_parameter (self, name, error);
  return parameter;
}

/**
 * gsched_filter_set_param:
 * @self: a filter
 * @name: as for [method@Gsched.Filter.get_parameter]
 * @value: its new value
 * @error: return location for an error
 *
 * Sets a parameter by its name. It refuses a value that [property@Gsched.Parameter:value] would round, or bring into
 * the range.
 *
 * Returns: whether the filter has the parameter, and that can have the value
 *
 * Since: 0.2
 */
gboolean
gsched_filter_set_param (GschedFilter *self, const char *name, double value, GError **error)
{
  g_autoptr (GschedParameter) parameter = NULL;

  g_return_val_if_fail (GSCHED_IS_FILTER (self) && name != NULL, FALSE);

  parameter = dup_parameter (self, name, error);
  if (parameter == NULL || !gsched_parameter_check_value (parameter, value, error))
    return FALSE;
  gsched_parameter_set_value (parameter, value);
  return TRUE;
}
