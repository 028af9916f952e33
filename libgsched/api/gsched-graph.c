/* The public class of a graph, around a GschedGraphDef.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"

#include "graph/gsched-graph-analysis.h"
#include "graph/gsched-nesting.h"

/**
 * GschedGraph:
 *
 * What to compute: tensors, and operations on them.
 *
 * A graph means that its operations run one by one, in the order added. Every plan of it gives that
 * result, whatever it runs at the same time, and wherever.
 *
 * ```c
 * const char *shape[] = { "n", NULL };
 * GschedTensor *args[] = {
 *   gsched_graph_add_input (graph, "x", "f32", shape, &error),
 *   gsched_graph_add_output (graph, "y", "f32", shape, &error),
 * };
 *
 * gsched_graph_add_kernel (graph, kernel, args, 2, "scale", &error);
 * ```
 *
 * A call that fails leaves the graph as it was. A graph belongs to no context, and is for one thread
 * at a time.
 */

G_DEFINE_FINAL_TYPE (GschedGraph, gsched_graph, G_TYPE_OBJECT)

static void
gsched_graph_finalize (GObject *object)
{
  gsched_graph_def_free (GSCHED_GRAPH (object)->def);
  G_OBJECT_CLASS (gsched_graph_parent_class)->finalize (object);
}

static void
gsched_graph_class_init (GschedGraphClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gsched_graph_finalize;
}

static void
own_def (GschedGraph *self, GschedGraphDef *def)
{
  gsched_assert (def->wrapper == NULL);

  self->def = def;
  def->wrapper = self;
  def->release_wrapper = g_object_unref;
}

static void
gsched_graph_init (GschedGraph *self)
{
  own_def (self, gsched_graph_def_new ());
}

GschedGraph *
gsched_graph_new_take (GschedGraphDef *def)
{
  GschedGraph *self;

  if (def == NULL)
    return NULL;
  self = gsched_graph_new ();
  gsched_graph_def_free (self->def);
  own_def (self, def);
  return self;
}

/**
 * gsched_graph_new:
 *
 * Makes an empty graph.
 *
 * Returns: (transfer full): the graph
 */
GschedGraph *
gsched_graph_new (void)
{
  return g_object_new (GSCHED_TYPE_GRAPH, NULL);
}

/**
 * gsched_graph_add_param:
 * @self: a graph
 * @name: a word of letters, digits, `_` and `.`
 * @value: the default: a number, a list, or an expression of dimensions and earlier parameters
 * @error: return location for an error
 *
 * Adds a named value that expressions can use, so that one [method@Gsched.Plan.set_param] feeds many
 * operations. Where the default is a float, later values are floats too.
 *
 * Returns: whether the name is free and the value well formed
 */
gboolean
gsched_graph_add_param (GschedGraph *self, const char *name, const GValue *value, GError **error)
{
  g_auto (GschedValue) given = { 0 };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), FALSE);

  if (!gsched_value_add_gvalue (&given, value, error))
    return FALSE;
  return gsched_graph_def_add_param (self->def, name, &given, error);
}

/**
 * gsched_graph_set_param_info:
 * @self: a graph
 * @name: one of the graph's own parameters
 * @label: (nullable): its name for people
 * @description: (nullable): what it does, as for a tooltip
 * @minimum: its lowest value; `-G_MAXDOUBLE` or minus infinity for none
 * @maximum: its highest value; `G_MAXDOUBLE` or infinity for none
 * @error: return location for an error
 *
 * Describes a parameter for the people who set it, in place of any earlier description. A value outside the range
 * is then an error: in [class@Gsched.PlanOptions] when the graph is compiled, in [method@Gsched.Plan.set_param], and in
 * [class@Gsched.RunOptions] when the run starts. The range holds for each number of a list.
 *
 * Returns: whether the graph has the parameter, and its default is in the range
 *
 * Since: 0.2
 */
gboolean
gsched_graph_set_param_info (GschedGraph *self,
                             const char *name,
                             const char *label,
                             const char *description,
                             double minimum,
                             double maximum,
                             GError **error)
{
  /* NaN counts as given, and is then refused. */
  GschedParamInfo info = {
    .label = (char *) label,
    .description = (char *) description,
    .has_minimum = !(minimum <= -G_MAXDOUBLE),
    .has_maximum = !(maximum >= G_MAXDOUBLE),
    .minimum = gsched_number_from_double (minimum),
    .maximum = gsched_number_from_double (maximum),
  };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && name != NULL, FALSE);

  return gsched_graph_def_set_param_info (self->def, name, &info, error);
}

/**
 * gsched_graph_get_param_info:
 * @self: a graph
 * @name: a name
 * @label: (out) (optional) (nullable) (transfer none): the parameter's name for people
 * @description: (out) (optional) (nullable) (transfer none): what it does
 * @minimum: (out) (optional): its lowest value, or `-G_MAXDOUBLE`
 * @maximum: (out) (optional): its highest value, or `G_MAXDOUBLE`
 *
 * Gets what a graph file or [method@Gsched.Graph.set_param_info] has said of a parameter. The results are set even if
 * nothing was said.
 *
 * Returns: whether the graph has a parameter of that name with a description
 *
 * Since: 0.2
 */
gboolean
gsched_graph_get_param_info (
    GschedGraph *self, const char *name, const char **label, const char **description, double *minimum, double *maximum)
{
  static const GschedParamInfo nothing = { 0 };
  const GschedParamInfo *info;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && name != NULL, FALSE);

  info = gsched_graph_def_get_param_info (self->def, name);
  if (info == NULL)
    info = &nothing;
  if (label != NULL)
    *label = info->label;
  if (description != NULL)
    *description = info->description;
  if (minimum != NULL)
    *minimum = info->has_minimum ? gsched_number_to_double (info->minimum) : -G_MAXDOUBLE;
  if (maximum != NULL)
    *maximum = info->has_maximum ? gsched_number_to_double (info->maximum) : G_MAXDOUBLE;
  return info != &nothing;
}

/**
 * gsched_graph_get_tensor:
 * @self: a graph
 * @name: a tensor's name
 * @error: return location for an error
 *
 * Finds a tensor.
 *
 * Returns: (transfer none): the tensor
 */
GschedTensor *
gsched_graph_get_tensor (GschedGraph *self, const char *name, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && name != NULL, NULL);

  return gsched_tensor_wrap (gsched_graph_def_find_tensor (self->def, name, error));
}

/**
 * gsched_graph_get_operation:
 * @self: a graph
 * @name: an operation's name
 * @error: return location for an error
 *
 * Finds an operation.
 *
 * Returns: (transfer none): the operation
 */
GschedOperation *
gsched_graph_get_operation (GschedGraph *self, const char *name, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && name != NULL, NULL);

  return gsched_operation_wrap (gsched_graph_def_find_node (self->def, name, error));
}

/**
 * gsched_graph_list_tensors:
 * @self: a graph
 *
 * Lists the tensors and views in the order added.
 *
 * Returns: (transfer container) (element-type GschedTensor): the tensors
 */
GPtrArray *
gsched_graph_list_tensors (GschedGraph *self)
{
  GPtrArray *list;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  list = g_ptr_array_sized_new (self->def->tensors.len);
  GSCHED_EACH (tensor, &self->def->tensors)
    g_ptr_array_add (list, gsched_tensor_wrap (*tensor));
  return list;
}

/**
 * gsched_graph_list_operations:
 * @self: a graph
 *
 * Lists the operations in the order added.
 *
 * Returns: (transfer container) (element-type GschedOperation): the operations
 */
GPtrArray *
gsched_graph_list_operations (GschedGraph *self)
{
  GPtrArray *list;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  list = g_ptr_array_sized_new (self->def->nodes.len);
  GSCHED_EACH (node, &self->def->nodes)
    g_ptr_array_add (list, gsched_operation_wrap (*node));
  return list;
}

/**
 * gsched_graph_list_params:
 * @self: a graph
 *
 * Lists the graph's own parameters.
 *
 * Returns: (transfer full): their names
 */
char **
gsched_graph_list_params (GschedGraph *self)
{
  char **names;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  names = g_new0 (char *, self->def->params.len + 1);
  for (guint32 i = 0; i < self->def->params.len; i++)
    names[i] = g_strdup (self->def->params.data[i].name);
  return names;
}

/**
 * gsched_graph_has_param:
 * @self: a graph
 * @name: a name
 *
 * Tells whether the graph, or one of its kernels, has a parameter of that name. [method@Gsched.Plan.set_param] takes
 * both kinds.
 *
 * Returns: whether it has
 *
 * Since: 0.2
 */
gboolean
gsched_graph_has_param (GschedGraph *self, const char *name)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && name != NULL, FALSE);

  GSCHED_EACH (node, &self->def->nodes)
    if ((*node)->kind == GSCHED_NODE_KERNEL && gsched_node_def_find_field (*node, FALSE, name, NULL) != NULL)
      return TRUE;
  return gsched_named_values_find (&self->def->params, name) != NULL;
}

/**
 * gsched_graph_list_dims:
 * @self: a graph
 *
 * Lists the named dimensions: the names in the graph's expressions that are not its parameters.
 *
 * Returns: (transfer full): the names
 */
char **
gsched_graph_list_dims (GschedGraph *self)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  return gsched_graph_def_list_dims (self->def);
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
  g_autofree GschedTensorDef **defs = NULL;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && GSCHED_IS_GRAPH (part), FALSE);

  defs = gsched_tensors_get_defs (tensors, n_tensors);
  return gsched_graph_def_nest (self->def, name, part->def, ports, defs, n_tensors, NULL, error);
}
