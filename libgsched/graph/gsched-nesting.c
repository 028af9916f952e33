/* Adds a copy of one graph into another.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-nesting.h"

#include "graph/gsched-graph-analysis.h"
#include "graph/gsched-graph-builder.h"

typedef struct
{
  GschedGraphDef *whole;
  const GschedGraphDef *part;
  const char *prefix;
  GHashTable *renames;           /* a name in the part's expressions → what stands for it in the whole */
  GschedTensorDef **connections; /* by the part's index */
  GschedTensorDef **tensors;     /* likewise */
} Nesting;

static char *
qualify (const Nesting *nesting, const char *name)
{
  return nesting->prefix != NULL ? g_strconcat (nesting->prefix, ".", name, NULL) : g_strdup (name);
}

static const char *
find_rename (const char *name, gpointer renames)
{
  return renames != NULL ? g_hash_table_lookup (renames, name) : NULL;
}

static void
translate (GHashTable *renames, const GschedValue *from, GschedValue *to)
{
  *to = (GschedValue){ 0 };
  GSCHED_EACH (term, from)
    gsched_vector_push (to, (GschedTerm){ term->expression != NULL
                                              ? gsched_expression_rewrite (term->expression, find_rename, renames)
                                              : NULL,
                                          term->number });
}

static gboolean
connect_port (Nesting *nesting, const char *name, GschedTensorDef *outer, GError **error)
{
  GschedTensorDef *port = gsched_graph_def_find_tensor (nesting->part, name, error);
  g_auto (GStrv) dimensions = NULL;

  if (port == NULL || !gsched_graph_def_check_owns (nesting->whole, outer, error))
    return FALSE;
  if (port->base != NULL || (port->role != GSCHED_ROLE_INPUT && port->role != GSCHED_ROLE_OUTPUT))
    return gsched_fail (error, INVALID, "“%s” is neither an input nor an output", name);
  if (nesting->connections[port->index] != NULL)
    return gsched_fail (error, INVALID, "“%s” is connected twice", name);
  if (port->dtype != outer->dtype || port->shape.len != outer->shape.len)
    return gsched_fail (error, INVALID, "“%s” is %s with %u dimensions, and “%s” is %s with %u", name,
                        port->dtype->name, port->shape.len, outer->name, outer->dtype->name, outer->shape.len);

  nesting->connections[port->index] = outer;
  dimensions = gsched_value_to_texts (&outer->shape);
  for (guint axis = 0; axis < port->shape.len; axis++)
    {
      const char *own = port->shape.data[axis].expression;

      if (own != NULL && gsched_expression_is_name (own) && !g_hash_table_contains (nesting->renames, own))
        g_hash_table_insert (nesting->renames, (char *) own, g_strdup (dimensions[axis]));
    }
  return TRUE;
}

static gboolean
copy_param (const Nesting *nesting, const GschedNamedValue *param, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  translate (nesting->renames, &param->value, &value);
  return gsched_graph_def_add_param (nesting->whole, g_hash_table_lookup (nesting->renames, param->name), &value,
                                     error);
}

static gboolean
copy_tensor (const Nesting *nesting, const GschedTensorDef *from, GschedAccess first_access, GError **error)
{
  GschedTensorDef *outer = nesting->connections[from->index], *to;
  g_autofree char *name = qualify (nesting, from->name);
  g_auto (GschedValue) shape = { 0 };
  g_auto (GschedValue) offset = { 0 };

  translate (nesting->renames, &from->shape, &shape);
  translate (nesting->renames, &from->offset, &offset);
  if (outer != NULL || from->base != NULL)
    to = gsched_graph_def_add_view (nesting->whole, name, outer != NULL ? outer : nesting->tensors[from->base->index],
                                    &offset, &shape, error);
  else if (from->constant != NULL)
    to = gsched_graph_def_add_constant (nesting->whole, name, from->constant, &shape, error);
  else
    to = gsched_graph_def_add_tensor (nesting->whole, name, from->dtype, &shape, from->role, error);
  if (to == NULL)
    return FALSE;

  nesting->tensors[from->index] = to;
  to->is_port = from->is_port || outer != NULL;
  to->starts_as_zeros = from->starts_as_zeros && outer == NULL;
  if (outer == NULL || from->role != GSCHED_ROLE_OUTPUT ||
      !(from->starts_as_zeros || first_access == GSCHED_ACCESS_READ_WRITE))
    return TRUE;

  /* The outer tensor may hold something already. */
  return gsched_graph_def_add_fill (nesting->whole, NULL, to, &GSCHED_VALUE_OF (gsched_number_from_int (0)), error) !=
         NULL;
}

static void
copy_settings (GHashTable *renames, const GschedSettings *from, GschedSettings *to)
{
  GSCHED_EACH (setting, from)
    {
      gsched_vector_push (to, (GschedSetting){ setting->field });
      translate (renames, &setting->value, &gsched_vector_last (to)->value);
    }
}

static void
share_callback (GschedNodeDef *node, GschedCallbackDef *callback)
{
  gpointer owner = callback->klass->ref_owner (callback);

  node->callback = gsched_callback_def_ref (callback);

  /* A graph that held its own public object would never be freed. */
  if (owner != NULL && owner == node->graph->wrapper)
    callback->klass->unref_owner (owner);
  else
    node->callback_owner = owner;
}

GschedNodeDef *
gsched_graph_def_add_node_like (GschedGraphDef *graph,
                                const char *name,
                                const GschedNodeDef *from,
                                const GschedArgument *args,
                                GHashTable *renames,
                                GError **error)
{
  GschedNodeDef *to = gsched_graph_def_add_node (graph, name, NULL, from->kind, args, from->args.len, error);

  if (to == NULL)
    return NULL;
  to->kernel = from->kernel != NULL ? gsched_kernel_def_ref (from->kernel) : NULL;
  if (from->callback != NULL)
    share_callback (to, from->callback);
  to->type = from->type;
  translate (renames, &from->value, &to->value);
  copy_settings (renames, &from->params, &to->params);
  copy_settings (renames, &from->constants, &to->constants);
  GSCHED_EACH (place, &from->places)
    gsched_vector_push (&to->places, *place);
  GSCHED_EACH (attribute, &from->attributes)
    {
      gsched_vector_push (&to->attributes, (GschedNamedValue){ g_strdup (attribute->name) });
      translate (renames, &attribute->value, &gsched_vector_last (&to->attributes)->value);
    }
  return to;
}

static gboolean
copy_node (const Nesting *nesting, const GschedNodeDef *from, GError **error)
{
  g_autofree char *name = qualify (nesting, from->name);
  g_autofree GschedArgument *args = g_new0 (GschedArgument, from->args.len + 1);
  GschedNodeDef *to;

  for (guint32 i = 0; i < from->args.len; i++)
    args[i] = (GschedArgument){ nesting->tensors[from->args.data[i].tensor->index], from->args.data[i].access };
  to = gsched_graph_def_add_node_like (nesting->whole, name, from, args, nesting->renames, error);
  if (to == NULL)
    return FALSE;
  gsched_node_def_copy_hints (to, from, 1);
  GSCHED_EACH (earlier, &from->after)
    gsched_vector_push (&to->after, to->index - from->index + *earlier);
  return TRUE;
}

static gboolean
nest (Nesting *nesting, const char *const *ports, GschedTensorDef *const *tensors, gsize n_tensors, GError **error)
{
  const GschedGraphDef *part = nesting->part;
  g_autofree GschedAccess *first_accesses = gsched_graph_def_find_first_accesses (part, NULL);
  guint n_ports = ports != NULL ? g_strv_length ((char **) ports) : 0;

  if (part == nesting->whole)
    return gsched_fail (error, INVALID, "A graph cannot be added to itself");
  if (n_ports != n_tensors)
    return gsched_fail (error, INVALID, "%u ports and %zu tensors were given", n_ports, n_tensors);

  GSCHED_EACH (param, &part->params)
    g_hash_table_insert (nesting->renames, param->name, qualify (nesting, param->name));
  for (guint i = 0; i < n_ports; i++)
    if (!connect_port (nesting, ports[i], tensors[i], error))
      return FALSE;
  GSCHED_EACH (param, &part->params)
    if (!copy_param (nesting, param, error))
      return FALSE;
  GSCHED_EACH (tensor, &part->tensors)
    if (!copy_tensor (nesting, *tensor, first_accesses[(*tensor)->index], error))
      return FALSE;
  GSCHED_EACH (node, &part->nodes)
    if (!copy_node (nesting, *node, error))
      return FALSE;
  return TRUE;
}

GschedGraphDef *
gsched_graph_def_copy (const GschedGraphDef *graph)
{
  g_autoptr (GHashTable) renames = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  g_autofree GschedTensorDef **slots = g_new0 (GschedTensorDef *, 2 * (gsize) graph->tensors.len + 1);
  GschedGraphDef *copy = gsched_graph_def_new ();

  nest (&(Nesting){ copy, graph, NULL, renames, slots, slots + graph->tensors.len }, NULL, NULL, 0, NULL);
  gsched_named_values_copy (&copy->fixed, &graph->fixed);
  return copy;
}

gboolean
gsched_graph_def_nest (GschedGraphDef *graph,
                       const char *name,
                       const GschedGraphDef *part,
                       const char *const *ports,
                       GschedTensorDef *const *tensors,
                       gsize n_tensors,
                       GError **error)
{
  g_autoptr (GHashTable) renames = NULL;
  g_autofree GschedTensorDef **slots = NULL;
  guint32 n_own_tensors, n_nodes, n_params;

  if (!gsched_check_name (name, "part", error))
    return FALSE;
  n_own_tensors = graph->tensors.len;
  n_nodes = graph->nodes.len;
  n_params = graph->params.len;
  renames = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  slots = g_new0 (GschedTensorDef *, 2 * (gsize) part->tensors.len + 1);
  if (nest (&(Nesting){ graph, part, name, renames, slots, slots + part->tensors.len }, ports, tensors, n_tensors,
            error))
    return TRUE;

  gsched_graph_def_truncate (graph, n_own_tensors, n_nodes, n_params);
  return gsched_fail_in (error, "Part “%s”: ", name);
}
