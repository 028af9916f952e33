/* Adds a copy of one graph, the part, into another, the whole.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-nesting.h"

#include "graph/gsched-constant-cache.h"
#include "graph/gsched-control-flow.h"
#include "graph/gsched-graph-analysis.h"
#include "graph/gsched-graph-builder.h"
#include "graph/gsched-late-node.h"

typedef struct
{
  GschedGraphDef *whole;
  const GschedGraphDef *part;
  const char *prefix;               /* of the part's names in the whole; NULL for none */
  GHashTable *renames;              /* a name in the part's expressions → what stands for it in the whole */
  GschedTensorDef **connections;    /* by the part's tensor: the whole's that it is connected to, or NULL */
  GschedTensorDef **tensors;        /* by the part's tensor: its copy */
  GschedNodeDef *block;             /* of the whole, into which the part goes; or NULL */
  gboolean is_in_else;              /* of that block */
  const char *const *shared_params; /* the part's that are the whole's; may be NULL */
} Nesting;

static Nesting
nesting_make (GschedGraphDef *whole, const GschedGraphDef *part, const char *prefix)
{
  return (Nesting){
    .whole = whole,
    .part = part,
    .prefix = prefix,
    .block = whole->open_block,
    .is_in_else = whole->is_in_else,
    .renames = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free),
    .connections = g_new0 (GschedTensorDef *, part->tensors.len + 1),
    .tensors = g_new0 (GschedTensorDef *, part->tensors.len + 1),
  };
}

static void
nesting_clear (Nesting *nesting)
{
  g_hash_table_unref (nesting->renames);
  g_free (nesting->connections);
  g_free (nesting->tensors);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Nesting, nesting_clear)

static char *
qualify (const Nesting *nesting, const char *name)
{
  return nesting->prefix != NULL ? g_strconcat (nesting->prefix, ".", name, NULL) : g_strdup (name);
}

/* The same, for a name that expressions hold, which a part's own name need not suit. */
static char *
qualify_length (const Nesting *nesting, const char *name)
{
  if (nesting->prefix == NULL)
    return g_strdup (name);
  return g_strdup_printf ("%s.%u", name, nesting->whole->nodes.len);
}

static const char *
find_rename (const char *name, gpointer renames)
{
  return g_hash_table_lookup (renames, name);
}

/* Copies a value, and replaces the names in its expressions. */
static void
translate (GHashTable *renames, const GschedValue *from, GschedValue *to)
{
  *to = (GschedValue){ 0 };
  GSCHED_EACH (term, from)
    {
      GschedTerm copy = { .number = term->number };

      if (term->expression != NULL)
        copy.expression = gsched_expression_rewrite (term->expression, find_rename, renames);
      gsched_vector_push (to, copy);
    }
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

  /* A dimension of the port that is a bare name becomes the outer tensor's, unless an earlier port has decided it. */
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
is_shared (const Nesting *nesting, const GschedNamedValue *param)
{
  return nesting->shared_params != NULL && g_strv_contains (nesting->shared_params, param->name);
}

static gboolean
copy_param (const Nesting *nesting, const GschedNamedValue *param, GError **error)
{
  const GschedParamInfo *info = gsched_graph_def_get_param_info (nesting->part, param->name);
  const char *name = g_hash_table_lookup (nesting->renames, param->name);
  g_auto (GschedValue) value = { 0 };

  translate (nesting->renames, &param->value, &value);
  if (!gsched_graph_def_add_param (nesting->whole, name, &value, error))
    return FALSE;
  if (info == NULL)
    return TRUE;
  return gsched_graph_def_set_param_info (nesting->whole, name, info, error);
}

static gboolean
is_repeated (const Nesting *nesting)
{
  for (const GschedNodeDef *block = nesting->block; block != NULL; block = block->parent)
    if (block->kind == GSCHED_NODE_LOOP)
      return TRUE;
  return FALSE;
}

static gboolean
is_read (const GschedGraphDef *graph, const GschedTensorDef *root)
{
  GSCHED_EACH (node, &graph->nodes)
    GSCHED_EACH (arg, &(*node)->args)
      if (arg->tensor->root == root && (arg->access & GSCHED_ACCESS_READ))
        return TRUE;
  return FALSE;
}

/* For a connected output that starts as zeros. */
static gboolean
check_wipes_no_input (const Nesting *nesting, const GschedTensorDef *output, GError **error)
{
  GschedTensorDef *outer = nesting->connections[output->index];

  GSCHED_EACH (port, &nesting->part->tensors)
    {
      GschedTensorDef *other = nesting->connections[(*port)->index];

      if (other == NULL || (*port)->role != GSCHED_ROLE_INPUT)
        continue;
      if (gsched_tensor_skip_ports (other) == gsched_tensor_skip_ports (outer) && is_read (nesting->part, *port))
        return gsched_fail (error, INVALID, "“%s” starts as zeros, so “%s” cannot be both that and the input “%s”",
                            output->name, outer->name, (*port)->name);
    }
  return TRUE;
}

static gboolean
copy_tensor (const Nesting *nesting, const GschedTensorDef *from, gboolean needs_zeros, GError **error)
{
  GschedTensorDef *outer = nesting->connections[from->index];
  g_autofree char *name = qualify (nesting, from->name);
  g_auto (GschedValue) shape = { 0 };
  g_auto (GschedValue) offset = { 0 };
  GschedTensorDef *base = outer;
  GschedTensorDef *to;

  if (from->base != NULL)
    base = nesting->tensors[from->base->index];
  gsched_assert (from->base == NULL || (outer == NULL && base != NULL));

  translate (nesting->renames, &from->shape, &shape);
  translate (nesting->renames, &from->offset, &offset);
  if (base != NULL)
    to = gsched_graph_def_add_view (nesting->whole, name, base, &offset, &shape, error);
  else if (from->constant != NULL)
    to = gsched_graph_def_add_constant (nesting->whole, name, from->constant, &shape, error);
  else
    to = gsched_graph_def_add_tensor (nesting->whole, name, from->dtype, &shape, from->role, error);
  if (to == NULL)
    return FALSE;

  nesting->tensors[from->index] = to;
  to->is_port = from->is_port || outer != NULL;
  to->starts_as_zeros = from->starts_as_zeros && outer == NULL;
  to->is_handed_over = from->is_handed_over;
  if (!needs_zeros || (outer == NULL && !is_repeated (nesting)))
    return TRUE;
  if (outer != NULL && !check_wipes_no_input (nesting, from, error))
    return FALSE;

  /* An outer tensor may hold something already, and in a loop so may any, so one that counts on zeros gets a fill. */
  to->starts_as_zeros = outer == NULL && from->role == GSCHED_ROLE_OUTPUT;
  return gsched_graph_def_add_fill (nesting->whole, NULL, to, &GSCHED_VALUE_OF (gsched_number_from_int (0)), error) !=
         NULL;
}

static void
copy_settings (GHashTable *renames, const GschedSettings *from, GschedSettings *to)
{
  GSCHED_EACH (setting, from)
    {
      gsched_vector_push (to, (GschedSetting){ .field = setting->field });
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

/* Adds the work of @from, on @args. @renames maps the names in its expressions to new text. */
static GschedNodeDef *
add_node_like (GschedGraphDef *graph,
               const char *name,
               const GschedNodeDef *from,
               const GschedArgument *args,
               GHashTable *renames,
               GError **error)
{
  GschedNodeDef *to = gsched_graph_def_add_node (graph, name, NULL, from->kind, args, from->args.len, error);

  if (to == NULL)
    return NULL;
  if (from->kernel != NULL)
    to->kernel = gsched_kernel_def_ref (from->kernel);
  if (from->callback != NULL)
    share_callback (to, from->callback);
  to->type = from->type;
  translate (renames, &from->value, &to->value);
  copy_settings (renames, &from->params, &to->params);
  copy_settings (renames, &from->constants, &to->constants);
  gsched_arg_settings_copy (&to->arg_settings, &from->arg_settings);
  GSCHED_EACH (place, &from->places)
    gsched_vector_push (&to->places, *place);
  GSCHED_EACH (attribute, &from->attributes)
    {
      g_auto (GschedValue) value = { 0 };

      translate (renames, &attribute->value, &value);
      gsched_named_values_set (&to->attributes, attribute->name, &value);
    }
  return to;
}

static GschedTensorDef *
find_copy (const Nesting *nesting, const GschedTensorDef *tensor)
{
  return tensor != NULL ? nesting->tensors[tensor->index] : NULL;
}

/* Ends the copies of the blocks that end before @from. The part's nodes are copied in one run, so all of their indices
 * shift alike. */
static void
go_to_place_of (const Nesting *nesting, const GschedNodeDef *from)
{
  GschedGraphDef *whole = nesting->whole;
  guint32 shift = whole->nodes.len - from->index;

  if (from->parent != NULL)
    gsched_graph_def_return_to (whole, whole->nodes.data[from->parent->index + shift], from->is_in_else);
  else
    gsched_graph_def_return_to (whole, nesting->block, nesting->is_in_else);
}

static gboolean
copy_node (const Nesting *nesting, const GschedNodeDef *from, GError **error)
{
  g_autofree char *name = qualify (nesting, from->name);
  g_autofree GschedArgument *args = g_new0 (GschedArgument, from->args.len + 1);
  GschedNodeDef *to;

  for (guint32 i = 0; i < from->args.len; i++)
    args[i] = (GschedArgument){
      .tensor = nesting->tensors[from->args.data[i].tensor->index],
      .access = from->args.data[i].access,
      /* A part's names were decided in the part, whatever the whole calls its numbers. */
      .yields_to_number = from->args.data[i].yields_to_number && nesting->prefix == NULL,
    };
  go_to_place_of (nesting, from);
  to = add_node_like (nesting->whole, name, from, args, nesting->renames, error);
  if (to == NULL)
    return FALSE;
  gsched_node_def_copy_hints (to, from);
  GSCHED_EACH (earlier, &from->after)
    gsched_vector_push (&to->after, to->index - from->index + *earlier);

  to->flag = find_copy (nesting, from->flag);
  to->round = find_copy (nesting, from->round);
  to->size_from = find_copy (nesting, from->size_from);
  if (gsched_node_def_is_block (to) && !gsched_graph_def_open_block (nesting->whole, to, error))
    return gsched_blame_node (error, to->name);
  return TRUE;
}

/* A name that the part does not get from a port is the whole's too. */
static gboolean
copy_names_taken_as_lengths (const Nesting *nesting, GError **error)
{
  GHashTableIter iter;
  gpointer name;

  g_hash_table_iter_init (&iter, nesting->part->names_taken_as_lengths);
  while (g_hash_table_iter_next (&iter, &name, NULL))
    if (!g_hash_table_contains (nesting->renames, name) &&
        !gsched_graph_def_take_as_length (nesting->whole, name, error))
      return FALSE;
  return TRUE;
}

static gboolean
nest_part (Nesting *nesting, const char *const *ports, GschedTensorDef *const *tensors, gsize n_tensors, GError **error)
{
  const GschedGraphDef *part = nesting->part;
  g_autofree guint8 *needs_zeros = g_malloc0 (part->tensors.len + 1);
  guint n_ports = ports != NULL ? g_strv_length ((char **) ports) : 0;

  if (part == nesting->whole)
    return gsched_fail (error, INVALID, "A graph cannot be added to itself");
  if (n_ports != n_tensors)
    return gsched_fail (error, INVALID, "%u ports and %zu tensors were given", n_ports, n_tensors);

  /* What the part reads too early is an error only when the whole is compiled, since that may have written it. */
  if (nesting->prefix != NULL)
    (void) gsched_graph_def_check_writes (part, needs_zeros, NULL);

  /* All names are decided before any expression is copied. */
  GSCHED_EACH (param, &part->params)
    if (!is_shared (nesting, param))
      g_hash_table_insert (nesting->renames, param->name, qualify (nesting, param->name));
  for (guint i = 0; i < n_ports; i++)
    if (!connect_port (nesting, ports[i], tensors[i], error))
      return FALSE;

  GSCHED_EACH (node, &part->nodes)
    {
      const char *length = gsched_node_def_get_late_length (*node);

      /* Each use of a part finds its own. */
      if (length != NULL && !g_hash_table_contains (nesting->renames, length))
        g_hash_table_insert (nesting->renames, (char *) length, qualify_length (nesting, length));
    }

  GSCHED_EACH (param, &part->params)
    if (!is_shared (nesting, param) && !copy_param (nesting, param, error))
      return FALSE;
  GSCHED_EACH (tensor, &part->tensors)
    if (!copy_tensor (nesting, *tensor, needs_zeros[(*tensor)->index], error))
      return FALSE;
  GSCHED_EACH (node, &part->nodes)
    if (!copy_node (nesting, *node, error))
      return FALSE;
  gsched_graph_def_return_to (nesting->whole, nesting->block, nesting->is_in_else);
  return copy_names_taken_as_lengths (nesting, error);
}

GschedGraphDef *
gsched_graph_def_copy (const GschedGraphDef *graph)
{
  GschedGraphDef *copy = gsched_graph_def_new ();
  g_auto (Nesting) nesting = nesting_make (copy, graph, NULL);

  nest_part (&nesting, NULL, NULL, 0, NULL);
  gsched_assert (copy->tensors.len == graph->tensors.len && copy->nodes.len == graph->nodes.len);
  if (graph->open_block != NULL)
    copy->open_block = copy->nodes.data[graph->open_block->index];
  copy->is_in_else = graph->is_in_else;
  gsched_named_values_copy (&copy->fixed, &graph->fixed);
  gsched_constant_cache_unref (copy->constants);
  copy->constants = gsched_constant_cache_ref (graph->constants);
  return copy;
}

gboolean
gsched_graph_def_nest (GschedGraphDef *graph,
                       const char *name,
                       const GschedGraphDef *part,
                       const char *const *ports,
                       GschedTensorDef *const *tensors,
                       gsize n_tensors,
                       const char *const *shared_params,
                       GError **error)
{
  g_autoptr (GschedGraphDef) decided = part != graph ? gsched_graph_def_prefer_numbers (part, NULL) : NULL;
  g_auto (Nesting) nesting = nesting_make (graph, decided != NULL ? decided : part, name);
  guint32 n_own_tensors = graph->tensors.len;
  guint32 n_own_nodes = graph->nodes.len;
  guint32 n_own_params = graph->params.len;

  nesting.shared_params = shared_params;
  if (!gsched_check_name (name, "part", error))
    return FALSE;
  if (part != graph && !gsched_graph_def_check_closed (part, error))
    return gsched_fail_in (error, "Part “%s”: ", name);
  if (nest_part (&nesting, ports, tensors, n_tensors, error))
    return TRUE;

  gsched_graph_def_truncate (graph, n_own_tensors, n_own_nodes, n_own_params);
  return gsched_fail_in (error, "Part “%s”: ", name);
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
        if (!is_given && !gsched_graph_def_names_number (graph, dimensions, arg->tensor->name))
          continue;

        if (copy == NULL)
          copy = gsched_graph_def_copy (graph);
        gsched_node_def_replace_by_number (copy->nodes.data[(*node)->index], i);
      }
  return copy;
}
