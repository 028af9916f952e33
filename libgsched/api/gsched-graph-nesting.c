/* Adds a copy of one graph into another.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"

typedef struct
{
  GschedGraph *whole;
  GschedGraph *part;
  const char *prefix;
  GHashTable *renames;        /* a name in the part's expressions → what stands for it in the whole */
  GschedTensor **connections; /* by the part's index */
  GschedTensor **tensors;     /* likewise */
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
connect_port (Nesting *nesting, const char *name, GschedTensor *outer, GError **error)
{
  GschedTensor *port = gsched_graph_get_tensor (nesting->part, name, error);
  g_auto (GStrv) dimensions = NULL;

  if (port == NULL || !gsched_graph_check_owns (nesting->whole, outer, error))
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
  return gsched_graph_declare_param (nesting->whole, g_hash_table_lookup (nesting->renames, param->name), &value,
                                     error);
}

static gboolean
copy_tensor (const Nesting *nesting, const GschedTensor *from, GschedAccess first_access, GError **error)
{
  GschedTensor *outer = nesting->connections[from->index], *to;
  g_autofree char *name = qualify (nesting, from->name);
  g_auto (GschedValue) shape = { 0 };
  g_auto (GschedValue) offset = { 0 };

  translate (nesting->renames, &from->shape, &shape);
  translate (nesting->renames, &from->offset, &offset);
  if (outer != NULL || from->base != NULL)
    to = gsched_graph_declare_view (nesting->whole, name, outer != NULL ? outer : nesting->tensors[from->base->index],
                                    &offset, &shape, error);
  else if (from->constant != NULL)
    to = gsched_graph_declare_constant (nesting->whole, name, from->constant, &shape, error);
  else
    to = gsched_graph_declare (nesting->whole, name, from->dtype, &shape, from->role, error);
  if (to == NULL)
    return FALSE;

  nesting->tensors[from->index] = to;
  to->is_port = from->is_port || outer != NULL;
  to->starts_as_zeros = from->starts_as_zeros && outer == NULL;
  if (outer == NULL || from->role != GSCHED_ROLE_OUTPUT ||
      !(from->starts_as_zeros || first_access == GSCHED_ACCESS_READ_WRITE))
    return TRUE;

  /* The outer tensor may hold something already. */
  return gsched_graph_append_fill (nesting->whole, NULL, to, &GSCHED_VALUE_OF (gsched_number_from_int (0)), error) !=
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

GschedOperation *
gsched_graph_append_copy (GschedGraph *self,
                          const char *name,
                          const GschedOperation *from,
                          const GschedArgument *args,
                          GHashTable *renames,
                          GError **error)
{
  GschedOperation *to = gsched_graph_append (self, name, NULL, from->kind, args, from->args.len, error);

  if (to == NULL)
    return NULL;
  to->code = from->code != NULL ? gsched_kernel_def_ref (from->code) : NULL;
  to->callback = from->callback != NULL ? gsched_callback_ref (from->callback) : NULL;
  to->callback_owner = from->callback != NULL ? gsched_callback_get_owner (from->callback) : NULL;
  if (to->callback_owner == self)
    g_clear_object (&to->callback_owner);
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
copy_operation (const Nesting *nesting, const GschedOperation *from, GError **error)
{
  g_autofree char *name = qualify (nesting, from->name);
  g_autofree GschedArgument *args = g_new0 (GschedArgument, from->args.len + 1);
  GschedOperation *to;

  for (guint32 i = 0; i < from->args.len; i++)
    args[i] = (GschedArgument){ nesting->tensors[from->args.data[i].tensor->index], from->args.data[i].access };
  to = gsched_graph_append_copy (nesting->whole, name, from, args, nesting->renames, error);
  if (to == NULL)
    return FALSE;
  gsched_operation_copy_hints (to, from, 1);
  GSCHED_EACH (earlier, &from->after)
    gsched_vector_push (&to->after, to->index - from->index + *earlier);
  return TRUE;
}

static gboolean
nest (Nesting *nesting, const char *const *ports, GschedTensor **tensors, gsize n_tensors, GError **error)
{
  GschedGraph *part = nesting->part;
  g_autofree GschedAccess *first_accesses = gsched_graph_find_first_accesses (part, NULL);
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
  GSCHED_EACH (operation, &part->operations)
    if (!copy_operation (nesting, *operation, error))
      return FALSE;
  return TRUE;
}

GschedGraph *
gsched_graph_copy (GschedGraph *self)
{
  g_autoptr (GHashTable) renames = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  g_autofree GschedTensor **slots = g_new0 (GschedTensor *, 2 * (gsize) self->tensors.len + 1);
  GschedGraph *copy = gsched_graph_new ();

  nest (&(Nesting){ copy, self, NULL, renames, slots, slots + self->tensors.len }, NULL, NULL, 0, NULL);
  gsched_named_values_copy (&copy->fixed, &self->fixed);
  return copy;
}

/**
 * gsched_graph_add_graph:
 * @self: a graph
 * @name: what the names of the part's tensors, operations and parameters start with, before a dot
 * @part: another graph
 * @ports: (array zero-terminated=1) (nullable): names of inputs and outputs of @part
 * @tensors: (array length=n_tensors) (nullable): for each port, the tensor of @self that takes its place
 * @n_tensors: their number
 * @error: return location for an error
 *
 * Adds a copy of every operation of @part. The result is planned as one graph.
 *
 * A named dimension of a port takes its value from the tensor that it is connected to; other
 * dimensions keep their names. An input or an output that is not connected becomes one of @self.
 *
 * Returns: whether the ports match
 */
gboolean
gsched_graph_add_graph (GschedGraph *self,
                        const char *name,
                        GschedGraph *part,
                        const char *const *ports,
                        GschedTensor **tensors,
                        gsize n_tensors,
                        GError **error)
{
  g_autoptr (GHashTable) renames = NULL;
  g_autofree GschedTensor **slots = NULL;
  guint32 n_own_tensors, n_operations, n_params;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && GSCHED_IS_GRAPH (part), FALSE);

  if (!gsched_check_name (name, "part", error))
    return FALSE;
  n_own_tensors = self->tensors.len;
  n_operations = self->operations.len;
  n_params = self->params.len;
  renames = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  slots = g_new0 (GschedTensor *, 2 * (gsize) part->tensors.len + 1);
  if (nest (&(Nesting){ self, part, name, renames, slots, slots + part->tensors.len }, ports, tensors, n_tensors,
            error))
    return TRUE;

  gsched_graph_truncate (self, n_own_tensors, n_operations, n_params);
  return gsched_fail_in (error, "Part “%s”: ", name);
}
