/* Reads the parameters of a graph file.
 *
 * A graph evaluates their defaults in the order in which they are added, and tools for JSON sort keys. So one whose
 * default names a later one waits for another pass.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-graph-reader.h"

/* It bounds the time. No file has so long a chain of defaults that each name a later one. */
#define MAX_PASSES 64

typedef struct
{
  GschedGraphDef *graph;
  JsonObject *awaited; /* the file's parameters, or NULL once none waits any longer */
  gboolean must_wait;  /* the one that is being read */
} ParamReader;

/* One end of a parameter's range. */
static gboolean
read_end (JsonObject *object, const char *key, gboolean *is_given, GschedNumber *end, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  *is_given = json_object_has_member (object, key);
  if (!*is_given)
    return TRUE;
  if (!gsched_json_get_value (object, key, &value, error))
    return FALSE;
  if (value.len != 1 || gsched_value_has_names (&value))
    return gsched_fail (error, INVALID, "“%s” takes one number", key);
  *end = value.data->number;
  return TRUE;
}

static gboolean
read_description (JsonObject *object, GschedValue *value, GschedParamInfo *info, GError **error)
{
  return gsched_json_check_keys (object, GSCHED_STRINGS ("default", "min", "max", "label", "description"), error) &&
         gsched_json_require (object, "default", error) && gsched_json_get_value (object, "default", value, error) &&
         read_end (object, "min", &info->has_minimum, &info->minimum, error) &&
         read_end (object, "max", &info->has_maximum, &info->maximum, error) &&
         gsched_json_get_string (object, "label", (const char **) &info->label, error) &&
         gsched_json_get_string (object, "description", (const char **) &info->description, error);
}

static gboolean
is_added (const ParamReader *reader, const char *name)
{
  return gsched_named_values_find (&reader->graph->params, name) != NULL;
}

static const char *
note_name (const char *name, gpointer data)
{
  ParamReader *reader = data;

  reader->must_wait |= json_object_has_member (reader->awaited, name) && !is_added (reader, name);
  return NULL;
}

static gboolean
names_later_param (ParamReader *reader, const GschedValue *value)
{
  reader->must_wait = FALSE;
  GSCHED_EACH (term, value)
    if (term->expression != NULL)
      g_free (gsched_expression_rewrite (term->expression, note_name, reader));
  return reader->must_wait;
}

static gboolean
read_param (gpointer data, const char *name, JsonNode *node, GError **error)
{
  ParamReader *reader = data;
  gboolean is_described = JSON_NODE_HOLDS_OBJECT (node);
  g_auto (GschedValue) value = { 0 };
  GschedParamInfo info = { 0 };
  gboolean is_read;

  if (is_added (reader, name))
    return TRUE;
  if (is_described)
    is_read = read_description (json_node_get_object (node), &value, &info, error);
  else
    is_read = gsched_json_as_value (node, &value, error);
  if (!is_read)
    return gsched_fail_in (error, "Parameter “%s”: ", name);
  if (reader->awaited != NULL && names_later_param (reader, &value))
    return TRUE;

  if (!gsched_graph_def_add_param (reader->graph, name, &value, error))
    return FALSE;
  return !is_described || gsched_graph_def_set_param_info (reader->graph, name, &info, error);
}

gboolean
gsched_read_params (GschedGraphDef *graph, JsonObject *top, GError **error)
{
  ParamReader reader = { .graph = graph };

  if (!gsched_json_get_object (top, "params", &reader.awaited, error))
    return FALSE;
  for (guint pass = 0; pass < MAX_PASSES; pass++)
    {
      guint32 n_added = graph->params.len;

      if (!gsched_json_each_member (top, "params", read_param, &reader, error))
        return FALSE;
      if (graph->params.len == n_added)
        break;
    }

  /* Those that are left name each other. That is an error when the graph is compiled, unless they get values. */
  reader.awaited = NULL;
  return gsched_json_each_member (top, "params", read_param, &reader, error);
}
